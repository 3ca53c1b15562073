package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
)

const members = 3

// The steps of a start. Each lasts for stepPause, which adds up to about the time that a real one takes.
const (
	stepPodsMade = iota
	stepClaimsBound
	stepRunning
	stepReported
	stepInitializing
	stepPrimary
	stepCloning
	stepCatchingUp
	stepVoting
	stepStreaming
	stepReady

	stepPause = 700 * time.Millisecond
)

// config is what a simulated agent reads of its configuration.
type config struct {
	Revision string
	Settings struct{ Revision string }
}

// simulated is one cluster's members. The first is the primary.
type simulated struct {
	ctx       context.Context
	stop      func()
	key       cache.ObjectName
	began     time.Time
	firstNode int
	step      int
	token     []byte
	lease     types.UID
	members   [members]member
	// sent holds the last patch of each object.
	sent map[string]string
}

type member struct {
	name, address string
	claim, pod    types.UID
	// status is the agent's answer to a call.
	status atomic.Pointer[string]
}

// advance makes the cluster's objects look as they do at its step.
func (p *simulated) advance(c *fakes, set *appsv1.StatefulSet, cfg config) error {
	if err := p.prepare(c); err != nil {
		return err
	}
	for i := range p.members {
		if err := p.makeMember(c, set, i); err != nil {
			return err
		}
	}
	namespace, ready := p.key.Namespace, 0
	if p.step >= stepPrimary {
		if err := send(p, c.kube.CoordinationV1().Leases(namespace).Patch, p.key.Name+".primary", p.leasePatch()); err != nil {
			return err
		}
	}
	for i := range p.members {
		m := &p.members[i]
		if p.step >= stepClaimsBound {
			if err := send(p, c.kube.CoreV1().PersistentVolumeClaims(namespace).Patch, "data-"+m.name, claimBound, "status"); err != nil {
				return err
			}
		}
		if p.step >= stepRunning {
			if err := send(p, c.kube.CoreV1().Pods(namespace).Patch, m.name, p.podPatch(i, cfg), "status"); err != nil {
				return err
			}
		}
	}
	if p.step == stepReady {
		ready = members
	}
	return send(p, c.kube.AppsV1().StatefulSets(namespace).Patch, set.Name,
		fmt.Sprintf(`{"status": {"observedGeneration": %d, "replicas": %d, "readyReplicas": %d}}`, set.Generation, members, ready), "status")
}

func (p *simulated) prepare(c *fakes) error {
	if p.sent != nil {
		return nil
	}
	secret, err := c.kube.CoreV1().Secrets(p.key.Namespace).Get(p.ctx, p.key.Name+".agent", metav1.GetOptions{})
	if err != nil {
		return err
	}
	lease, err := c.kube.CoordinationV1().Leases(p.key.Namespace).Get(p.ctx, p.key.Name+".primary", metav1.GetOptions{})
	if err == nil {
		p.token, p.lease, p.sent = secret.Data["token"], lease.UID, map[string]string{}
	}
	return err
}

// send patches an object, unless that was its last patch.
func send[T any](p *simulated, call func(context.Context, string, types.PatchType, []byte, metav1.PatchOptions, ...string) (T, error),
	name, patch string, subresource ...string,
) error {
	if p.sent[name] == patch {
		return nil
	}
	_, err := call(p.ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	if err == nil {
		p.sent[name] = patch
	}
	return err
}

func (p *simulated) makeMember(c *fakes, set *appsv1.StatefulSet, i int) error {
	m, core := &p.members[i], c.kube.CoreV1()
	if m.address == "" {
		m.name = fmt.Sprint(set.Name, "-", i)
		m.status.Store(new(`{"report":{}}`))
		address, err := c.agents.serve(p.ctx, p.token, func() string { return *m.status.Load() })
		if err != nil {
			return err
		}
		m.address = address.String()
	}
	if m.claim == "" {
		claim, err := core.PersistentVolumeClaims(set.Namespace).Create(p.ctx, claimOf(set, m.name, nodeName(p.firstNode+i)), metav1.CreateOptions{})
		if err != nil {
			return err
		}
		m.claim = claim.UID
	}
	if m.pod == "" {
		pod, err := core.Pods(set.Namespace).Create(p.ctx, podOf(set, i, nodeName(p.firstNode+i)), metav1.CreateOptions{})
		if err != nil {
			return err
		}
		m.pod = pod.UID
	}
	return nil
}

func (p *simulated) voter(i int) string {
	return fmt.Sprintf(`{"member":%q,"id":%q}`, p.members[i].name, p.members[i].claim[:8])
}

func (p *simulated) record() string {
	revision, requiredStandbys, voters := 1, 0, []string{p.voter(0)}
	if p.step >= stepVoting {
		revision, requiredStandbys, voters = 2, 1, append(voters, p.voter(1), p.voter(2))
	}
	return fmt.Sprintf(`{"lease":%q,"revision":%d,"term":1,"primary":%s,"voters":[%s],"acks":%d,"systemID":"%d","cause":"Created"}`,
		p.lease, revision, voters[0], strings.Join(voters, ","), requiredStandbys, p.began.UnixNano())
}

func (p *simulated) leasePatch() string {
	return fmt.Sprintf(`{"metadata": {"annotations": {"howdah.dev/record": %q}}, "spec": {"holderIdentity": %q}}`,
		p.record(), p.members[0].name)
}

// podPatch holds what the kubelet and the agent say.
func (p *simulated) podPatch(i int, cfg config) string {
	m := &p.members[i]
	status, _ := json.Marshal(podStatus(m, p.began, p.step == stepReady)) // plain fields cannot fail
	if p.step < stepReported {
		return fmt.Sprintf(`{"status": %s}`, status)
	}
	state, role := "Waiting", "null"
	switch {
	case i == 0 && p.step >= stepPrimary:
		state, role = "Primary", `"primary"`
	case i == 0 && p.step >= stepInitializing:
		state = "Initializing"
	case p.step >= stepStreaming:
		state, role = "Streaming", `"standby"`
	case p.step >= stepCatchingUp:
		state = "CatchingUp"
	case p.step >= stepCloning:
		state = "Cloning"
	}
	peers := slices.Delete([]string{p.members[0].name, p.members[1].name, p.members[2].name}, i, i+1)
	report := fmt.Sprintf(`{"podUID":%q,"agentVersion":"simulated","labelsReads":true,"id":%q,"term":1,"state":%q,"serving":%t,"writable":%t,"hears":[%q,%q],`+
		`"postgresVersion":"17.10","revision":%q,"disk":{"sizeBytes":1073741824},"settings":{"supported":true,"revision":%q},"catalog":{"revision":%[8]q}}`,
		m.pod, m.claim[:8], state, p.step >= stepStreaming, i == 0 && p.step >= stepStreaming, peers[0], peers[1], cfg.Revision, cfg.Settings.Revision)
	m.status.Store(new(fmt.Sprintf(`{"report":%s,"record":%s,"position":{"timeline":1,"lsn":120562920}}`,
		report, p.record())))
	return fmt.Sprintf(`{"metadata": {"labels": {"howdah.dev/role": %s}, "annotations": {"howdah.dev/report": %q}}, "status": %s}`, role, report, status)
}

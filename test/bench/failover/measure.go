//go:build lab

package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/howdah-operator/howdah/test/framework/harness"
)

// system is a cluster of three members, one on each node.
type system interface {
	space() *harness.Space
	URI() string
	// awaitHealthy returns the primary.
	awaitHealthy() *corev1.Pod
	switchover(from *corev1.Pod) error
}

type contender struct {
	system
	name    string
	results map[string][]result
}

type result struct {
	// failing is how long some new connections failed, which can outlast the gap.
	gap, failing time.Duration
	lost         int
	// profile is set for Howdah only.
	profile []time.Duration
}

const switchover = "switchover"

// fault hits either the primary or its node.
type fault struct {
	name, title string
	primary     func(s system, primary *corev1.Pod)
	node        func(l *harness.Lab, node string) harness.Fault
}

var faults = []fault{
	{name: switchover, title: "Switchover", primary: func(s system, primary *corev1.Pod) {
		s.space().Must(s.switchover(primary))
	}},
	{name: "pod-delete", title: "Primary's pod deleted", primary: func(s system, primary *corev1.Pod) {
		space := s.space()
		space.Inject(space.DeletePod(primary))
		space.Await("the pod to go", func() error {
			return harness.Expect(!slices.ContainsFunc(space.Pods(), func(p *corev1.Pod) bool { return p.UID == primary.UID }), "it is there")
		})
	}},
	{name: "process-kill", title: "Primary's processes killed", primary: func(s system, primary *corev1.Pod) {
		s.space().Inject(s.space().Kill(primary, harness.All))
	}},
	{name: "node-kill", title: "Primary's node killed", node: (*harness.Lab).KillNode},
	{name: "node-isolate", title: "Primary's node cut off", node: (*harness.Lab).IsolateNode},
}

// measure runs one fault once. The gap counts until all members are back, so that a second outage while the old primary
// rejoins is not missed.
func (c *contender) measure(f fault, run int) {
	space := c.space()
	if f.name == "process-kill" {
		space.ReplaceRestarted()
	}
	primary, writer := c.awaitHealthy(), space.StartWriter(c.URI())
	h, isHowdah := c.system.(howdah)
	var stopTrace func() milestones
	if isHowdah {
		stopTrace = h.trace()
	}
	// kube-proxy can be slower for two seconds after any change, which the last run must not pass on to this one. The
	// random part keeps faults from always meeting the same phase of heartbeats and of the client.
	harness.Pause(space.Context(), 2500*time.Millisecond+rand.N(time.Second))

	struck := time.Now()
	if f.node == nil {
		f.primary(c.system, primary)
	} else {
		heal := space.Inject(f.node(space.Lab, primary.Spec.NodeName))
		writer.AwaitCommit()
		harness.Pause(space.Context(), 2*time.Second) // starting a node takes the cores, while the Service may still be moving
		heal()
	}
	writer.AwaitCommit()
	c.awaitHealthy()
	writer.AwaitCommit()
	outcome := result{gap: harness.Gap(writer.Attempts(), struck, time.Now()), failing: failing(writer.Since(struck))}
	writer.Stop()
	outcome.lost = len(writer.Lost())

	fmt.Printf("%s, run %d, %s: gap %.2f s, failing for %.2f s, %d lost\n",
		f.name, run+1, c.name, outcome.gap.Seconds(), outcome.failing.Seconds(), outcome.lost)
	if isHowdah {
		outcome.profile = stopTrace().profile(struck, writer.Attempts())
		if p := outcome.profile; p != nil {
			fmt.Printf("  open %.2f, claim %.2f, label %.2f, commit %.2f\n", p[0].Seconds(), p[1].Seconds(), p[2].Seconds(), p[3].Seconds())
		}
		for _, line := range h.steps(struck) {
			fmt.Println(" ", line)
		}
		if outcome.lost > 0 {
			space.Errorf("Howdah lost %d acknowledged commits", outcome.lost)
		}
	}
	c.results[f.name] = append(c.results[f.name], outcome)
}

// failing is the time from the first new connection that failed to the last.
func failing(attempts []harness.Attempt) time.Duration {
	var starts []time.Time
	for _, a := range attempts {
		if a.Fresh && !a.Acknowledged() {
			starts = append(starts, a.Start)
		}
	}
	if len(starts) == 0 {
		return 0
	}
	return slices.MaxFunc(starts, time.Time.Compare).Sub(slices.MinFunc(starts, time.Time.Compare))
}

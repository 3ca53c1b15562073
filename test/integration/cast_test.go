package integration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// The wire forms are spelled out here, so that a change to them breaks a test.

type agentConfig struct {
	Revision string `json:"revision"`
	Members  []struct {
		Name string `json:"name"`
		Zone string `json:"zone"`
	} `json:"members"`
	Required      bool `json:"required"`
	MayInitialize bool `json:"mayInitialize"`
}

type voter struct {
	Member string `json:"member"`
	ID     string `json:"id"`
}

type record struct {
	Lease    string  `json:"lease"`
	Revision int     `json:"revision"`
	Term     int     `json:"term"`
	Primary  voter   `json:"primary"`
	Open     bool    `json:"open"`
	Voters   []voter `json:"voters"`
	Acks     int     `json:"acks"`
	SystemID string  `json:"systemID"`
	Cause    string  `json:"cause"`
	Former   string  `json:"former"`
}

type problem struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

type catalog struct {
	Revision string `json:"revision"`
}

type report struct {
	PodUID          types.UID      `json:"podUID"`
	ID              string         `json:"id"`
	Term            int            `json:"term"`
	State           string         `json:"state"`
	Serving         bool           `json:"serving"`
	Writable        bool           `json:"writable"`
	Hears           []string       `json:"hears"`
	Position        map[string]int `json:"position,omitempty"`
	PostgresVersion string         `json:"postgresVersion"`
	Revision        string         `json:"revision"`
	Catalog         catalog        `json:"catalog"`
	CatalogVersion  int            `json:"catalogVersion"`
	Problem         *problem       `json:"problem,omitempty"`
	Warnings        []problem      `json:"warnings,omitempty"`
}

const (
	recordAnnotation = "howdah.dev/record"
	reportAnnotation = "howdah.dev/report"
	poolerAnnotation = "howdah.dev/pooler-report"
)

// cast plays the kubelet, the volume provisioner and the agents of the cluster shop, all in good health, except
// while it is paused. Pods are never bound to a node, so a deleted one is gone at once.
type cast struct {
	*site
	mutex sync.Mutex
}

func (s *site) play() *cast {
	c := &cast{site: s}
	var playing sync.WaitGroup
	playing.Go(func() {
		for ; s.Context().Err() == nil; time.Sleep(150 * time.Millisecond) {
			if c.mutex.TryLock() {
				_ = c.act(s.Context()) // objects come and go; the next round catches up
				c.mutex.Unlock()
			}
		}
	})
	s.Cleanup(playing.Wait)
	return c
}

func (c *cast) pause()  { c.mutex.Lock() }
func (c *cast) resume() { c.mutex.Unlock() }

func (s *site) readConfig(ctx context.Context) (config agentConfig, _ error) {
	configMap, err := kube.CoreV1().ConfigMaps(s.namespace).Get(ctx, "shop.config", metav1.GetOptions{})
	if err != nil {
		return config, err
	}
	return config, json.Unmarshal([]byte(configMap.Data["config.json"]), &config)
}

func (c *cast) act(ctx context.Context) error {
	config, err := c.readConfig(ctx)
	if err != nil {
		return err
	}
	pods, err := kube.CoreV1().Pods(c.namespace).List(ctx, metav1.ListOptions{LabelSelector: "howdah.dev/component!=pooler"})
	if err = errors.Join(err, c.playPoolers(ctx)); err != nil {
		return err
	}
	ids, err := c.bindClaims(ctx)
	if err != nil {
		return err
	}
	var voters []voter
	zones := map[string]string{}
	for _, m := range config.Members {
		zones[m.Name] = m.Zone
		if ids[m.Name] != "" {
			voters = append(voters, voter{m.Name, ids[m.Name]})
		}
	}
	if len(voters) == 0 {
		return nil
	}
	r, err := c.swap(ctx, func(r *record) {
		if r.Term == 0 {
			*r = record{Term: 1, Primary: voters[0], SystemID: "7000000000000000001", Cause: "Created"}
		}
		if !slices.Contains(voters, r.Primary) {
			r.Term, r.Former, r.Primary, r.Cause = r.Term+1, r.Primary.Member, voters[0], "PrimaryRemoved"
		}
		r.Voters, r.Acks = voters, len(voters)/2
		// With zones, every commit must leave the primary's.
		atHome := slices.DeleteFunc(slices.Clone(voters), func(v voter) bool { return zones[v.Member] != zones[r.Primary.Member] })
		if zones[r.Primary.Member] != "" && len(atHome) < len(voters) {
			r.Acks = max(r.Acks, len(atHome))
		}
	})
	if err != nil {
		return err
	}
	for _, pod := range pods.Items {
		said, role := report{ID: ids[pod.Name], Term: r.Term, State: "Streaming", Serving: true, PostgresVersion: "17.12", Revision: config.Revision}, "standby"
		if pod.Name == r.Primary.Member {
			said.State, said.Writable, role = "Primary", true, "primary"
		}
		for _, peer := range pods.Items {
			if peer.Name != pod.Name {
				said.Hears = append(said.Hears, peer.Name)
			}
		}
		said.PodUID, said.Catalog.Revision, said.CatalogVersion = pod.UID, config.Revision, 1
		text, _ := json.Marshal(said)
		if pod.Annotations[reportAnnotation] != string(text) || pod.Labels["howdah.dev/role"] != role {
			err = errors.Join(err, c.patchPod(ctx, pod.Name, fmt.Sprintf(
				`{"metadata": {"labels": {"howdah.dev/role": %q}, "annotations": {%q: %q}}, "status": %s}`, role, reportAnnotation, text, podRunning)))
		}
	}
	return err
}

// playPoolers plays those of the cluster, and no tenant's.
func (c *cast) playPoolers(ctx context.Context) error {
	pods, err := kube.CoreV1().Pods(c.namespace).List(ctx, metav1.ListOptions{LabelSelector: "howdah.dev/component=pooler,howdah.dev/cluster"})
	if err != nil || len(pods.Items) == 0 {
		return err
	}
	secret, err := kube.CoreV1().Secrets(c.namespace).Get(ctx, "shop-pooler.config", metav1.GetOptions{})
	if err != nil {
		return err
	}
	var config catalog
	err = json.Unmarshal(secret.Data["pooler.json"], &config)
	for _, pod := range pods.Items {
		if text := fmt.Sprintf(`{"podUID": %q, "revision": %q}`, pod.UID, config.Revision); pod.Annotations[poolerAnnotation] != text {
			err = errors.Join(err, c.patchPod(ctx, pod.Name, fmt.Sprintf(`{"metadata": {"annotations": {%q: %q}}, "status": %s}`, poolerAnnotation, text, podRunning)))
		}
	}
	return err
}

const podRunning = `{"phase": "Running", "podIP": "127.0.0.1", "conditions": [{"type": "Ready", "status": "True"}],
	"containerStatuses": [{"name": "postgres", "state": {"running": {}}}]}`

func (s *site) patchPod(ctx context.Context, name, patch string) error {
	_, err := kube.CoreV1().Pods(s.namespace).Patch(ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, "status")
	return err
}

// bindClaims gives each claim a volume, and returns each member's identity.
func (s *site) bindClaims(ctx context.Context) (map[string]string, error) {
	client := kube.CoreV1().PersistentVolumeClaims(s.namespace)
	claims, err := client.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	ids := map[string]string{}
	for _, claim := range claims.Items {
		if member, isData := strings.CutPrefix(claim.Name, "data-"); isData {
			ids[member] = string(claim.UID)[:8]
		}
		if claim.Status.Phase != corev1.ClaimBound {
			claim.Status.Phase = corev1.ClaimBound
			if _, err := client.UpdateStatus(ctx, &claim, metav1.UpdateOptions{}); err != nil {
				return nil, err
			}
		}
	}
	return ids, nil
}

// swap changes the record, as an agent would.
func (s *site) swap(ctx context.Context, change func(*record)) (r record, _ error) {
	leases := kube.CoordinationV1().Leases(s.namespace)
	lease, err := leases.Get(ctx, "shop.primary", metav1.GetOptions{})
	if err != nil {
		return r, err
	}
	_ = json.Unmarshal([]byte(lease.Annotations[recordAnnotation]), &r) // a new Lease has none
	change(&r)
	r.Lease = string(lease.UID)
	if text, _ := json.Marshal(r); string(text) == lease.Annotations[recordAnnotation] {
		return r, nil
	}
	r.Revision++
	text, _ := json.Marshal(r)
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, recordAnnotation, string(text))
	_, err = leases.Update(ctx, lease, metav1.UpdateOptions{})
	return r, err
}

// amend changes what a member's agent has reported.
func (s *site) amend(member string, change func(*report)) {
	s.Helper()
	pod := must(kube.CoreV1().Pods(s.namespace).Get(s.Context(), member, metav1.GetOptions{}))(s.T)
	var r report
	if err := json.Unmarshal([]byte(pod.Annotations[reportAnnotation]), &r); err != nil {
		s.Fatal(err)
	}
	change(&r)
	s.setPod(member, fmt.Sprintf(`{"metadata": {"annotations": {%q: %q}}}`, reportAnnotation, must(json.Marshal(r))(s.T)))
}

// setPod waits for a pod, and patches it as the kubelet or the scheduler would.
func (s *site) setPod(name, patch string) {
	s.Helper()
	s.eventually("pod "+name, func() bool {
		err := s.patchPod(s.Context(), name, patch)
		if err != nil && !apierrors.IsNotFound(err) {
			s.Fatal(err)
		}
		return err == nil
	})
}

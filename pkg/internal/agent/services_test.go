package agent

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// serviceChanges runs do, and lists the first n writes that add a pod to a Service or remove it, as in "+primary NAME".
func (c *cluster) serviceChanges(n int, do func()) (changes []string) {
	c.t.Helper()
	pods := c.kube.CoreV1().Pods(c.namespace)
	before, err := pods.List(c.t.Context(), metav1.ListOptions{})
	must(c.t, err)
	events, err := pods.Watch(c.t.Context(), metav1.ListOptions{ResourceVersion: before.ResourceVersion, TimeoutSeconds: new(int64(60))})
	must(c.t, err)
	defer events.Stop()
	services := func(pod *corev1.Pod) map[string]bool {
		return map[string]bool{
			"primary": pod.Labels[naming.LabelRole] == naming.RolePrimary, "standbys": pod.Labels[naming.LabelStandby] == naming.Standby,
		}
	}
	last := map[string]map[string]bool{}
	for _, pod := range before.Items {
		last[pod.Name] = services(&pod)
	}
	do()
	for len(changes) < n {
		pod, ok := (<-events.ResultChan()).Object.(*corev1.Pod)
		if !ok {
			c.t.Fatalf("the watch ended after %q", changes)
		}
		now, write := services(pod), ""
		for _, service := range []string{"primary", "standbys"} {
			if now[service] != last[pod.Name][service] {
				write += map[bool]string{true: "+", false: "-"}[now[service]] + service + " "
			}
		}
		if last[pod.Name] = now; write != "" {
			changes = append(changes, write+pod.Name)
		}
	}
	return changes
}

// kube-proxy applies one change at once, and the next only a second later.
func TestOrderOfChangesToServices(t *testing.T) {
	config := testConfig(3)
	config.DetectionTimeoutSeconds = 1
	c := newCluster(t, config)
	c.start()
	first := c.settled()
	c.write(first.app())

	// An agent that misses its turn is not a lost node, since its kernel still answers.
	term := c.record().Term
	must(t, first.agent.Process.Signal(syscall.SIGSTOP))
	time.Sleep(1500 * time.Millisecond)
	must(t, first.agent.Process.Signal(syscall.SIGCONT))
	if c.settled(); c.record().Term != term {
		t.Fatalf("there was an election: %+v", c.record())
	}

	second := c.others(first)[0]
	got := c.serviceChanges(3, func() {
		_, err := first.client().Switchover(t.Context(), agentapi.SwitchoverRequest{Term: term, To: second.name})
		must(t, err)
	})
	if want := []string{"-standbys " + second.name, "+primary " + second.name, "-primary " + first.name}; !slices.Equal(got, want) {
		t.Errorf("a switchover wrote %q, want %q", got, want)
	}
	eventually(t, func() error {
		if labels := first.object().Labels; labels[naming.LabelStandby] != naming.Standby {
			return fmt.Errorf("the former primary has the labels %v", labels)
		}
		return nil
	})
	c.write(c.settled().app())
	for p, steps := range map[*pod][]string{first: {"Steps of the handover", "shutdown "}, second: {"Took over", "Promote "}} {
		if log := p.logged(); !strings.Contains(log, steps[0]) || !strings.Contains(log, steps[1]) {
			t.Errorf("%s has not logged %q", p.name, steps)
		}
	}

	// The agent outlives its server here, and could remove its own label before the winner has set its.
	got = c.serviceChanges(3, func() {
		postmaster, _, _ := strings.Cut(second.read("volume/pgdata/postmaster.pid"), "\n")
		second.signal(postmaster, syscall.SIGKILL)
	})
	third := c.settled()
	slices.Sort(got[1:])
	if want := []string{"+primary " + third.name, "-primary " + second.name, "-standbys " + third.name}; !slices.Equal(got, want) {
		t.Errorf("a failover wrote %q, want %q", got, want)
	}
	c.write(third.app())
	c.awaitRows()
}

package pgcluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi/agentmeta"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

// agentsAnswer gives each of three pods an address at which its agent answers. Those named have lost the API server.
func (f *fixture) agentsAnswer(cutOff ...string) {
	statuses := map[string]agentapi.Status{}
	for i, name := range []string{m0, m1, m2} {
		edit(f, f.pods(), name, func(pod *corev1.Pod) {
			pod.Status.PodIP = "127.0.0." + strconv.Itoa(i+1)
			last, err := agentmeta.ReportOf(pod)
			f.check(err)
			report := ptr.Deref(last, agentapi.Report{PodUID: string(pod.UID)})
			if slices.Contains(cutOff, name) {
				report.Problem = &consensus.Problem{Reason: consensus.ReasonAPIUnreachable, Message: "failed at " + f.time.Now().String()}
			}
			statuses[pod.Status.PodIP+":7432"] = agentapi.Status{Report: report}
		})
	}
	f.askAgent = func(_ context.Context, agent *agentapi.StatusClient) (agentapi.Status, error) {
		return statuses[agent.Address], nil
	}
	f.settle()
}

// probeWakes runs the round of calls that is planned, and reports whether it asked for a sync.
func (f *fixture) probeWakes() bool {
	f.Queue = reconcile.NewQueue("test", f.sync)
	f.advance(f.pause)
	f.round()
	return f.Queue.Len() > 0
}

func (f *fixture) expectStatus(want, says string) {
	f.Helper()
	status := f.settle()
	if got, text := summary(status), fmt.Sprint(status.Conditions); got != want || !strings.Contains(text, says) {
		f.Errorf("got %q, want %q, saying %q: %s", got, want, says, text)
	}
}

func (f *fixture) expectSameStatusAfterRestart() {
	f.Helper()
	status := f.settle()
	f.perCluster.Forget(shopKey)
	if diff := gocmp.Diff(status, f.settle()); diff != "" {
		f.Errorf("a restart of the operator changes status:\n%s", diff)
	}
}

func TestProbesOfAnIdleClusterCostNothing(t *testing.T) {
	f := healthy(t, 3)
	f.agentsAnswer()
	f.advance(time.Minute)
	f.kube.ClearActions()
	for range 3 {
		if woke := f.probeWakes(); woke || f.pause < probeIdle || len(f.kube.Actions()) > 0 {
			t.Errorf("woke a sync: %t; next round in %v; requests: %v", woke, f.pause, f.kube.Actions())
		}
	}
	edit(f, f.pods(), m1, func(p *corev1.Pod) { p.Status.ContainerStatuses = []corev1.ContainerStatus{{RestartCount: 1}} })
	if f.settle(); f.pause != probeInDoubt {
		t.Errorf("after a restart, the next round is in %v", f.pause)
	}
	if f.perCluster.Forget(shopKey); f.round != nil {
		t.Error("calls outlast the cluster")
	}
}

func TestLostAPIServerIsNamed(t *testing.T) {
	for want, cutOff := range map[string][]string{
		"SyncFailed APIServerUnreachable + +":                    {m1},
		"SyncFailed APIServerUnreachable + APIServerUnreachable": {m1, m2},
	} {
		f := healthy(t, 3)
		f.agentsAnswer(cutOff...)
		f.advance(time.Minute)
		if !f.probeWakes() || f.pause != probeInDoubt {
			t.Errorf("no sync, or the next round is only in %v", f.pause)
		}
		f.expectStatus("Running + + +", "")
		f.advance(state.SettleTimeout)
		f.expectStatus(want, m1+" cannot report, because the path from agent to API server")
		if f.agentsAnswer(cutOff...); f.probeWakes() {
			t.Error("new words for the same failure woke a sync")
		}
		f.expectSameStatusAfterRestart()
		if f.agentsAnswer(); !f.probeWakes() {
			t.Error("the end of the failure woke no sync")
		}
		f.expectStatus("Running + + +", "")
	}
}

func TestSharedOutageBlamesNoAgent(t *testing.T) {
	f := healthy(t, 3)
	down := true
	f.kube.PrependReactor("get", "leases", func(clienttesting.Action) (bool, runtime.Object, error) { return down, nil, errors.New("down") })
	f.agentsAnswer(m0, m1, m2)
	f.probeWakes()
	f.settle()
	f.advance(time.Minute)
	down = false
	f.expectStatus("Running + + +", "")
}

func TestUnansweredCallMattersOnlyForAnUnreachableMember(t *testing.T) {
	f := healthy(t, 3)
	f.probeWakes()
	f.settle()
	f.advance(time.Minute)
	f.expectStatus("Running + + +", "")
	f.hears(m0, m1)
	f.hears(m1, m0)
	f.settle()
	f.advance(state.SettleTimeout)
	f.expectStatus("SyncFailed MemberUnreachable + NoQuorum", "The operator cannot reach its agent on port 7432")
	f.expectSameStatusAfterRestart()
}

func TestAgentThatNeverReportedIsExplained(t *testing.T) {
	for says, answers := range map[string]bool{
		"operator to agent, port 7432, is too: the call times out": false,
		"agent to API server is blocked":                           true,
	} {
		f := healthy(t, 3)
		f.restart(m2, runningStatus)
		if f.settle(); answers {
			f.agentsAnswer(m2)
		}
		f.advance(state.SettleTimeout)
		f.probeWakes()
		if text := fmt.Sprint(f.settle().Conditions); !strings.Contains(text, says) {
			t.Errorf("want %q in: %s", says, text)
		}
		f.expectSameStatusAfterRestart()
	}
}

func TestHungAgentHoldsUpNoSync(t *testing.T) {
	f := healthy(t, 1)
	called, hang, done := make(chan struct{}), make(chan struct{}), make(chan struct{})
	f.askAgent = func(context.Context, *agentapi.StatusClient) (agentapi.Status, error) {
		close(called)
		<-hang
		return agentapi.Status{}, context.DeadlineExceeded
	}
	round := f.round
	f.round = nil
	go func() { round(); close(done) }()
	<-called
	if f.settle(); f.round != nil {
		t.Error("a second round was planned during the first")
	}
	close(hang)
	<-done
}

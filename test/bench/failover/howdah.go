//go:build lab

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/howdah-operator/howdah/test/framework/harness"
)

type howdah struct{ *harness.Cluster }

func (h howdah) space() *harness.Space { return h.Space }

// URI leads through the poolers, if there are any.
func (h howdah) URI() string {
	if h.Manifest.Spec.Pooler != nil {
		return h.Credentials("pooler-uri")
	}
	return h.Cluster.URI()
}

func (h howdah) awaitHealthy() *corev1.Pod { return h.Pod(h.AwaitHealthy().Primary) }

func (h howdah) switchover(*corev1.Pod) error {
	_, err := h.Howdah(h.Context(), "switchover")
	return err
}

// steps returns the lines in which the agents have logged how long each step took. Those of a lost container are missing.
func (h howdah) steps(since time.Time) (lines []string) {
	for _, pod := range h.Pods() {
		var log string
		h.Await("the log of "+pod.Name, func() (err error) { // a kubelet that has just started may not serve it yet
			log, err = h.Kubectl(h.Context(), "", "logs", pod.Name, "--container="+harness.Container, "--since-time="+since.Format(time.RFC3339))
			return err
		})
		for line := range strings.Lines(log) {
			var entry struct{ Msg, Took, Steps string }
			if json.Unmarshal([]byte(line), &entry) == nil && entry.Steps != "" {
				lines = append(lines, fmt.Sprintf("%s: %s in %s: %s", pod.Name, entry.Msg, entry.Took, entry.Steps))
			}
		}
	}
	return lines
}

// milestones are the times at which watches showed the steps of a failover.
type milestones struct{ open, claim, label time.Time }

// trace watches for the next failover, until the function that it returns is called.
func (h howdah) trace() func() milestones {
	before := h.Record()
	ctx, cancel := context.WithCancel(h.Context())
	leases, pods := h.WatchLease(ctx), h.WatchPrimaryLabel(ctx)
	var m milestones
	var watching sync.WaitGroup
	first := func(at *time.Time, happened bool) {
		if happened && at.IsZero() {
			*at = time.Now()
		}
	}
	watching.Go(func() {
		for event := range leases {
			if lease, ok := event.Object.(*coordinationv1.Lease); ok {
				record, _ := harness.RecordOf(lease)
				first(&m.open, record.Term > before.Term)
				first(&m.claim, record.Term > before.Term && !record.Open)
			}
		}
	})
	watching.Go(func() {
		for event := range pods {
			pod, ok := event.Object.(*corev1.Pod)
			first(&m.label, ok && event.Type == watch.Added && pod.Name != before.Primary.Member)
		}
	})
	return func() milestones {
		cancel()
		watching.Wait()
		return m
	}
}

// profile returns the times from the fault to the start of the election, the win, the move of the label and the first
// commit after the win. It is nil if no other member took over.
func (m milestones) profile(fault time.Time, attempts []harness.Attempt) []time.Duration {
	if m.claim.IsZero() || m.label.IsZero() {
		return nil
	}
	for _, a := range attempts {
		if a.Fresh && a.Acknowledged() && a.End.After(m.claim) {
			return []time.Duration{m.open.Sub(fault), m.claim.Sub(fault), m.label.Sub(fault), a.End.Sub(fault)}
		}
	}
	return nil
}

// measureStress runs a stress that should cause no election, and returns a row of the table.
func (h howdah) measureStress(name string, stress func()) string {
	h.AwaitHealthy()
	before := h.Record()
	w := h.StartWriter(h.URI())
	start := time.Now()
	stress()
	h.AwaitHealthy()
	w.AwaitCommit()
	gap := harness.Gap(w.Attempts(), start, time.Now())
	w.Stop()
	failed, lost, elections := 0, len(w.Lost()), h.Record().Term-before.Term
	for _, a := range w.Since(start) {
		if !a.Acknowledged() {
			failed++
		}
	}
	if lost > 0 || elections > 0 {
		h.Errorf("%s: %d commits lost, %d elections", name, lost, elections)
	}
	row := fmt.Sprintf("| %s | %.2f s | %d of %d | %d | %d |", name, gap.Seconds(), failed, len(w.Since(start)), elections, lost)
	fmt.Println(row)
	return row
}

func (h howdah) stopAPIServer(period time.Duration) {
	heal := h.Inject(h.StopAPIServer())
	harness.Pause(h.Context(), period)
	heal()
}

package pgcluster

import (
	"context"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

func (f *fixture) expectPanicReported() {
	f.Helper()
	conditions, events := f.cluster().Status.Conditions, f.takeEvents()
	if ready := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady); ready.Reason != v1alpha1.ReasonInternalError ||
		!meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionDegraded) || len(events) == 0 || !strings.HasPrefix(events[0], "Warning InternalError") {
		f.Errorf("%+v, and the events %q", conditions, events)
	}
}

func TestPanicOutsideSubsystemsIsReportedOnce(t *testing.T) {
	f := healthy(t, 3)
	f.clock = nil
	ctx, stop := context.WithCancel(t.Context())
	var versions []string
	f.Queue.Add(shopKey)
	f.Queue.Run(ctx, 1, func(time.Duration, error) {
		if versions = append(versions, f.cluster().ResourceVersion); len(versions) == 2 {
			stop()
		}
	})
	f.expectPanicReported()
	if versions[0] != versions[1] {
		t.Error("the retry wrote status again")
	}
	f.clock = f.time
	if status := f.settle(); !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady) {
		t.Errorf("afterwards: %+v", status.Conditions)
	}
}

func TestPanicInAProbeIsReported(t *testing.T) {
	f := healthy(t, 3)
	f.askAgent = func(context.Context, *agentapi.StatusClient) (agentapi.Status, error) { panic("probe") }
	if !f.probeWakes() {
		t.Error("no sync was asked for")
	}
	f.settle()
	f.expectPanicReported()
	f.agentsAnswer()
	f.probeWakes()
	if status := f.settle(); !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady) {
		t.Errorf("afterwards: %+v", status.Conditions)
	}
}

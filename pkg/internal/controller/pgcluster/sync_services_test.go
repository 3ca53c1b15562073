package pgcluster

import (
	"maps"
	"testing"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

func TestReadsGoToThePrimaryWhileAnyAgentIsOld(t *testing.T) {
	f := healthy(t, 3)
	for _, step := range []struct {
		labelsReads bool
		want        map[string]string
	}{
		{false, map[string]string{"howdah.dev/cluster": "shop", "howdah.dev/role": "primary"}},
		{true, map[string]string{"howdah.dev/cluster": "shop", "howdah.dev/reads": "true"}},
	} {
		f.editReport(m1, func(r *agentapi.Report) { r.LabelsReads = step.labelsReads })
		f.settle()
		if got := read(f, f.clients.Core.Services("ns"), "shop-pods-ro").Spec.Selector; !maps.Equal(got, step.want) {
			t.Errorf("the selector is %v, want %v", got, step.want)
		}
	}
}

func TestStandbysAreSelectedByRoleWhileAnyAgentIsOld(t *testing.T) {
	f := healthy(t, 3)
	for _, step := range []struct {
		labelsReads bool
		want        map[string]string
	}{
		{false, map[string]string{"howdah.dev/cluster": "shop", "howdah.dev/role": "standby"}},
		{true, map[string]string{"howdah.dev/cluster": "shop", "howdah.dev/standby": "true"}},
	} {
		f.editReport(m1, func(r *agentapi.Report) { r.LabelsReads = step.labelsReads })
		f.settle()
		if got := read(f, f.clients.Core.Services("ns"), "shop-ro").Spec.Selector; !maps.Equal(got, step.want) {
			t.Errorf("the selector is %v, want %v", got, step.want)
		}
	}
}

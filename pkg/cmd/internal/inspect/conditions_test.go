package inspect

import (
	"testing"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/health"
)

func TestClaimOfARepositoryIsNotFiledUnderRacks(t *testing.T) {
	condition := health.Condition("RacksDegraded", true, v1alpha1.ReasonRepositoryClaim,
		"Claim b, which spec.backup.repository.volume.claimName names, does not exist")
	if causes, _ := subsystemCauses(state.SubsystemRacks, condition, true); causes[0].Subjects[0] != state.SubsystemRepository {
		t.Errorf("got %+v", causes)
	}
}

func TestRemedyOfABlockerIsItsFix(t *testing.T) {
	for _, remedy := range []string{"Let it catch up. Or drop the slot", "Turn failover on", "Drop it, or set spec.image", "Restart the cluster first"} {
		c := Cause{Subjects: []string{state.SubsystemUpgrade}, Failed: true, Message: "It is blocked. " + remedy}
		if c.advise(&Explanation{}, nil, OperatorUnknown); c.Fix != remedy {
			t.Errorf("got %q, want %q", c.Fix, remedy)
		}
	}
}

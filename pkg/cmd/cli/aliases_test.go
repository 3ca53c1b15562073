package cli

import (
	"testing"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/health"
)

func TestANameThatIsHeldIsShown(t *testing.T) {
	w := healthyWorld("expose: {aliases: [{name: shop-rw}]}")
	w.cluster.Status.Conditions = append(w.cluster.Status.Conditions, health.Condition(v1alpha1.ConditionAliasesReady, false,
		v1alpha1.ReasonNameHeld, "Service shop-rw belongs to Cluster/shop"))
	w.sync()
	w.expect(t, "why shop", "is Ready.$", "^Warning +Aliases: Service shop-rw belongs to Cluster/shop$")
	w.expect(t, "status shop", "^Aliases +Service shop-rw belongs to Cluster/shop$")
}

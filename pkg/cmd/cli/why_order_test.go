package cli

import (
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/inspect"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/health"
)

func TestWhyPutsCausesBeforeConsequences(t *testing.T) {
	const notTold = "it has not been told where the source's backups are. Check spec.bootstrap.restore.source"
	for name, c := range map[string]struct {
		condition, reason string
		// member is the problem of the only member. Without one, it has been waiting for longer than its deadline.
		member consensus.Reason
		want   []string
	}{
		"a restore's Secret": {
			"RepositoryDegraded", v1alpha1.ReasonRepositoryCredentials, agentapi.ReasonRepositoryUnavailable,
			[]string{"Repository", m0, "Leadership"},
		},
		"a second repository's Secret": {
			"SecondBackupDegraded", v1alpha1.ReasonRepositoryCredentials, agentapi.ReasonRepositoryUnavailable,
			[]string{"SecondBackup", m0, "Leadership"},
		},
		"a source with no backup yet": {
			"RepositoryProgressing", v1alpha1.ReasonRestoreSourceMissing, agentapi.ReasonRepositoryUnavailable,
			[]string{"Repository", m0, "Leadership"},
		},
		"a standby cluster's Secret": {
			"RepositoryDegraded", v1alpha1.ReasonSourceCredentials, consensus.ReasonInitdbFailed, []string{"Repository", m0, "Leadership"},
		},
		"a certificate":       {"CertificatesDegraded", v1alpha1.ReasonCertificateMissing, "", []string{"Certificates", m0, "Leadership"}},
		"a quota for Roles":   {"AccessDegraded", v1alpha1.ReasonQuotaExceeded, "", []string{"Access", m0, "Leadership"}},
		"a pooler that fails": {"PoolerDegraded", v1alpha1.ReasonPoolerFailed, consensus.ReasonStartFailed, []string{m0, "Pooler", "Leadership"}},
		"an overdue wait":     {"CredentialsDegraded", v1alpha1.ReasonWaitingForObject, consensus.ReasonStartFailed, []string{m0, "Credentials", "Leadership"}},
	} {
		w := healthyWorld("members: 1")
		report := w.reports[m0]
		report.State, report.Serving = consensus.StateWaiting, false
		if c.member != "" {
			report.Problem = &consensus.Problem{Reason: c.member, Message: notTold}
		}
		w.cluster.Status.Conditions = append(w.cluster.Status.Conditions, health.Condition(c.condition, true, c.reason, "It is missing. Create it"))
		w.sync()
		if waiting := meta.FindStatusCondition(w.cluster.Status.Conditions, "MembersProgressing"); waiting != nil {
			waiting.LastTransitionTime = ago(health.ProgressDeadline + time.Minute)
			w.sync()
		}
		causes := decode[inspect.Explanation](t, w.run("", "why", "shop", "-o", "json")).Causes
		var got []string
		for _, cause := range causes {
			got = append(got, cause.Subjects[0])
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		} else if c.member == agentapi.ReasonRepositoryUnavailable && (causes[0].Fix != "Create it" || causes[1].Fix != "Resolve the above first") {
			t.Errorf("%s: the fixes are %q and %q", name, causes[0].Fix, causes[1].Fix)
		}
	}
}

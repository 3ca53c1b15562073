package status

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/health"
)

// BackupProblem says why the cluster's present state could not be restored, or is not backed up as often as it should be.
func BackupProblem(s *state.State, name agentapi.RepositoryName) health.Problem {
	known := s.BackupIn(name)
	if !known.Overdue {
		return cmp.Or(s.ArchiveProblem(name), known.Missing)
	}
	// The cause is in a PGBackup, whose failures start no sync of the cluster.
	return health.Failure(v1alpha1.ReasonBackupOverdue, "%s. %s", known.Missing.Message, lastAttempt(s, known.Objects)).
		WakingAt(s.Now.Add(state.BackupStartTimeout / 3))
}

func lastAttempt(s *state.State, backups []*v1alpha1.PGBackup) string {
	for _, backup := range slices.Backward(backups) {
		if ready := meta.FindStatusCondition(backup.Status.Conditions, v1alpha1.ConditionReady); ready != nil {
			if ready.Status == metav1.ConditionTrue {
				break
			}
			return fmt.Sprintf("PGBackup %s: %s", backup.Name, ready.Message)
		}
	}
	return fmt.Sprintf("See: kubectl -n %s get pgbackups", s.Cluster.Namespace)
}

// DrillProblem reports the last restore drill, which may be nil, if it failed.
func DrillProblem(cluster *v1alpha1.PGCluster, name agentapi.RepositoryName, last *v1alpha1.DrillStatus) health.Problem {
	if last == nil || last.Result != v1alpha1.DrillFailed {
		return health.Problem{}
	}
	of, flag := "", ""
	if name == agentapi.SecondRepository {
		of, flag = " of the second repository", " --repository=Second"
	}
	return health.Failure(v1alpha1.ReasonDrillFailed, "The last restore drill%s failed: %s. A new backup starts another drill: "+
		"howdah backup %s -n %s --type=Full%s", of, last.Message, cluster.Name, cluster.Namespace, flag)
}

// bootstrap says where the cluster's data came from.
func bootstrap(s *state.State) *v1alpha1.BootstrapStatus {
	if s.Cluster.Spec.Branch != nil {
		return branchBootstrap(s)
	}
	previous := &s.Cluster.Status
	// A primary may serve a moment before it reports that it was restored. So Initdb can be corrected, and so can Import,
	// which is set before there is any data.
	correctable := previous.Bootstrap == nil || previous.Bootstrap.Method == v1alpha1.BootstrapInitdb ||
		previous.Bootstrap.Method == v1alpha1.BootstrapImport && previous.AppliedGeneration == 0
	if s.SystemID == "" || !correctable {
		return previous.Bootstrap
	}
	// An inherited Lease counts only in the first sync. If its record appears later, it was empty when it was inherited.
	inherited := s.LeaseInherited && previous.ObservedGeneration <= 0
	if previous.SystemID == "" && (inherited || s.RecordCopied || s.Record.Cause == consensus.CauseRestored) {
		return &v1alpha1.BootstrapStatus{
			Method:  v1alpha1.BootstrapRetainedVolumes,
			Message: "The volumes of an earlier cluster of this name were taken back, so spec.bootstrap had no effect",
		}
	}
	switch primary := s.Archiver(); {
	case s.Record.Standby:
		return &v1alpha1.BootstrapStatus{Method: v1alpha1.BootstrapStandby, Message: "Copied from the source in spec.standby"}
	case primary != nil && primary.Report.Backup.Restored != nil:
		r := primary.Report.Backup.Restored
		return &v1alpha1.BootstrapStatus{
			Method: v1alpha1.BootstrapRestore,
			Message: fmt.Sprintf("Restored from archive %s of %s/%s: %s", r.Archive, r.Namespace, r.Cluster,
				state.DescribeReplay(*r)),
		}
	case primary != nil && previous.Bootstrap == nil && previous.AppliedGeneration == 0 && s.Cluster.Spec.Bootstrap.Restore == nil:
		return &v1alpha1.BootstrapStatus{Method: v1alpha1.BootstrapInitdb}
	}
	return previous.Bootstrap
}

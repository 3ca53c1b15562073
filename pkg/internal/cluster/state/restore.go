package state

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/rollout"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/validation"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// Restore is spec.bootstrap.restore, resolved to an archive.
type Restore struct {
	agentapi.Restore
	// Spec is the repository as a spec gives it, at Path.
	Spec v1alpha1.Repository
	Path *field.Path
	// SecondSpec and SecondPath are set if the restore may use a second repository.
	SecondSpec *v1alpha1.Repository
	SecondPath *field.Path
	// chosen is set if the repositories were chosen by the source's status.
	chosen bool
}

// DiffersOnlyInChoice reports whether another restore is the same, but for which repositories status spoke for.
func (r Restore) DiffersOnlyInChoice(other agentapi.Restore) bool {
	return r.chosen && r.Archive == other.Archive && r.Target == other.Target && !reflect.DeepEqual(r.Restore, other)
}

// useTargets restores from repositories of a PGCluster in this namespace.
func (r *Restore) useTargets(cluster *v1alpha1.PGCluster, targets []resources.BackupTarget) error {
	path := func(t resources.BackupTarget) *field.Path {
		return field.NewPath("PGCluster " + r.Cluster + "'s " + t.Name.Field())
	}
	for _, t := range targets {
		if volume := t.Repository.Volume; volume != nil && !resources.MountsClaim(resources.RepositoryClaims(cluster), volume.ClaimName) {
			return health.Blocked(v1alpha1.ReasonRepositoryClaim, "%s is on claim %s, which this cluster does not mount. Name "+
				"the repository in spec.bootstrap.restore.source.archive, as this prints it: howdah restore %s -n %s",
				path(t), volume.ClaimName, r.Cluster, r.Namespace)
		}
	}
	r.Spec, r.Path = targets[0].Repository, path(targets[0])
	if len(targets) > 1 {
		r.SecondSpec, r.SecondPath = &targets[1].Repository, path(targets[1])
	}
	return nil
}

// ResolveRestore finds the archive that a cluster restores from, or says what it waits for. source is the cluster that
// has the source's name in this namespace, or nil, and backups are that cluster's. Whether the archive reaches the
// target is for the restoring member to say, because the operator never opens a repository.
func ResolveRestore(cluster, source *v1alpha1.PGCluster, backups []*v1alpha1.PGBackup,
) (r Restore, waiting health.Problem, _ error) {
	const missing = v1alpha1.ReasonRestoreSourceMissing
	target, errs := validation.Restore(cluster)
	if len(errs) > 0 {
		return r, waiting, health.InvalidSpec(errs)
	}
	from := cluster.Spec.Bootstrap.Restore.Source
	r.Namespace, r.Cluster, r.Target = cluster.Namespace, resources.RestoreSourceName(from), target

	switch {
	case from.Archive != nil:
		r.Namespace, r.Archive = cmp.Or(from.Archive.Namespace, cluster.Namespace), from.Archive.ID
	case source == nil:
		return r, waiting, health.Blocked(missing, "PGCluster %s, which spec.bootstrap.restore.source.clusterRef names, does "+
			"not exist. If it is gone, name its repository in source.archive", r.Cluster)
	case source.Spec.Backup == nil:
		return r, waiting, health.Blocked(missing, "PGCluster %s has no spec.backup, so there is nothing to restore from",
			r.Cluster)
	case predatesUpgrade(cluster, source):
		r.Archive = source.Status.Upgrade.FromArchive
	case !slices.ContainsFunc(resources.BackupTargets(source), resources.BackupTarget.HasBackup):
		return r, health.Waiting(missing, "PGCluster %s has no backup yet", r.Cluster).WithoutDeadline(), nil
	default:
		targets := resources.BackupTargets(source)
		r.Archive = targets[slices.IndexFunc(targets, resources.BackupTarget.HasBackup)].Status.Archive
	}
	if from.Archive != nil {
		r.Spec, r.Path = from.Archive.Repository, validation.RestoreRepositoryPath
		r.SecondSpec, r.SecondPath = from.Archive.SecondRepository, validation.RestoreSecondRepositoryPath
	} else {
		targets := resources.BackupTargets(source)
		if i := slices.IndexFunc(backups, func(b *v1alpha1.PGBackup) bool { return b.Name == target.Backup }); i >= 0 {
			targets = resources.Named(targets, resources.RepositoryOf(backups[i]))
		} else if target == (agentapi.RestoreTarget{}) && !predatesUpgrade(cluster, source) {
			targets, r.chosen = resources.ForLatestState(targets), len(targets) > 1
		}
		if err := r.useTargets(cluster, targets); err != nil {
			return r, waiting, err
		}
	}
	r.Repository = resources.Repository(r.Spec)
	if r.SecondSpec != nil {
		r.Second = new(resources.Repository(*r.SecondSpec))
	}

	// If no PGBackup has the target's name, the restoring member looks for that name in the repository.
	i := slices.IndexFunc(backups, func(b *v1alpha1.PGBackup) bool { return b.Name == target.Backup })
	if i < 0 || r.Namespace != cluster.Namespace || from.Archive != nil && r.Archive != "" &&
		r.Archive != backups[i].Status.Archive {
		return r, waiting, nil
	}
	switch backup, phase := backups[i], backups[i].Status.Phase; {
	case phase == v1alpha1.BackupCompleted:
		r.Archive, r.Target.Backup = backup.Status.Archive, backup.Status.ID
		if r.Second != nil && backup.Status.Attempts > 0 {
			r.Target.Backup = backup.Name // backups that began in the same second have the same ID in both repositories
		}
	case from.Archive != nil:
		// The PGBackup may have been applied again after a disaster, and then says nothing of the original backup.
	case phase == v1alpha1.BackupFailed, phase == v1alpha1.BackupExpired:
		return r, waiting, health.Blocked(missing, "PGBackup %s, which spec.bootstrap.restore.target.backupRef names, has %s. "+
			"Choose another", backup.Name, strings.ToLower(string(phase)))
	default:
		waiting = health.Waiting(missing, "PGBackup %s has not completed yet", backup.Name).WithoutDeadline()
	}
	return r, waiting, nil
}

// predatesUpgrade reports whether a restore is of the major version that its source had before its last upgrade.
func predatesUpgrade(cluster, source *v1alpha1.PGCluster) bool {
	u := source.Status.Upgrade
	return u != nil && u.FromArchive != "" && u.FromVersion != source.Status.MajorVersion &&
		int(u.FromVersion) == rollout.MajorOf(cluster.Spec.Version.String())
}

// NeedsFlush reports whether the source, which may be nil, may have commits that the restore wants and that it has not
// archived yet.
func (r Restore) NeedsFlush(source *v1alpha1.PGCluster) bool {
	return source != nil && source.Namespace == r.Namespace && !source.Spec.Hibernated && source.Status.Primary != "" &&
		source.Status.Backup != nil && (r.Archive == "" || r.Archive == source.Status.Backup.Archive) && r.Target.Backup == ""
}

// requestedRestore is nil once the cluster has been created, since spec.bootstrap then has no more effect.
func (s *State) requestedRestore() *agentapi.RequestedRestore {
	restore := s.Cluster.Spec.Bootstrap.Restore
	if restore == nil || s.Cluster.Status.AppliedGeneration > 0 {
		return nil
	}
	asked := &agentapi.RequestedRestore{
		Namespace: s.Cluster.Namespace, Cluster: resources.RestoreSourceName(restore.Source),
		Request: s.Cluster.Annotations[naming.AnnotationRestoreRequest],
	}
	if archive := restore.Source.Archive; archive != nil {
		asked.Namespace, asked.Archive = cmp.Or(archive.Namespace, asked.Namespace), archive.ID
	}
	asked.Target, _ = validation.RestoreTarget(restore.Target) // ResolveRestore reports the error
	scripts, _ := validation.CopyScripts(s.Cluster)
	asked.Scripts = agentapi.DigestOf(scripts)
	return asked
}

// Restoring says how far a member is with restoring a backup, or with copying the source of a standby cluster or an
// import. Every other member waits for that.
func (s *State) Restoring() health.Problem {
	live := s.Where((*Member).Live)
	for _, m := range live {
		if r := m.Report.Backup.Restoring; r != nil {
			step := "copying the files of"
			if r.Replaying {
				step = "replaying the WAL after"
			}
			return health.Waiting(v1alpha1.ReasonRestoring, "Member %s is %s backup %s of archive %s: %d%%",
				m.Name, step, r.Backup, r.Archive, r.Percent).WithoutDeadline()
		}
	}
	for _, m := range live {
		copies := s.IsStandby() || Imports(s.Cluster) || s.Cluster.Spec.Branch != nil
		if s.SystemID == "" && copies && m.Report.State == consensus.StateInitializing && m.Report.Problem == nil {
			return health.Waiting(v1alpha1.ReasonInitializing, "Member %s is copying the source", m.Name).WithoutDeadline()
		}
	}
	return health.Problem{}
}

// DescribeReplay says what a restore recovered.
func DescribeReplay(r agentapi.Restored) string {
	text := fmt.Sprintf("backup %s, and the WAL up to %s", r.Backup, r.LSN)
	if !r.LastCommit.IsZero() {
		text += ", with its last commit at " + r.LastCommit.UTC().Format(time.RFC3339Nano)
	}
	if !r.CompleteUntil.IsZero() {
		text += ". The archive was known to be complete until " + r.CompleteUntil.UTC().Format(time.RFC3339)
	}
	if r.Location != "" {
		text += ". It was read from " + r.Location
	}
	if len(r.InvalidDatabases) > 0 {
		text += fmt.Sprintf(". The databases %q are unusable, because their DROP DATABASE had begun by then. To get them, "+
			"restore to an earlier target", r.InvalidDatabases)
	}
	if len(r.PassedOver) > 0 {
		text += ". These archives were passed over, and may hold later data: " + strings.Join(r.PassedOver, ", ")
	}
	return text
}

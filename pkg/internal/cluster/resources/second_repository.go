package resources

import (
	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// BackupTarget is one of a cluster's own repositories, with what the spec and the status say of it.
type BackupTarget struct {
	Name       agentapi.RepositoryName
	Repository v1alpha1.Repository
	Schedule   string
	Dumps      *v1alpha1.Dumps
	// Status is nil until the operator has written one.
	Status *v1alpha1.BackupStatus
}

// BackupTargets lists the repositories in spec.backup.
func BackupTargets(cluster *v1alpha1.PGCluster) []BackupTarget {
	spec, status := cluster.Spec.Backup, &cluster.Status
	if spec == nil {
		return nil
	}
	targets := []BackupTarget{{agentapi.FirstRepository, spec.Repository, spec.Schedule, spec.Dumps, status.Backup}}
	if second := spec.Second; second != nil {
		targets = append(targets, BackupTarget{agentapi.SecondRepository, second.Repository, second.Schedule, second.Dumps, status.SecondBackup})
	}
	return targets
}

// HasBackup reports whether status shows anything that can be restored.
func (t BackupTarget) HasBackup() bool { return t.Status != nil && t.Status.RecoverableFrom != nil }

// UpToDate reports whether status shows that the latest commits can be restored.
func (t BackupTarget) UpToDate() bool { return t.HasBackup() && t.Status.RecoverableUntil == nil }

// ForLatestState leaves out a repository that status shows to be behind the other. A restore of the latest state waits
// until it has read every repository that it is given, and this one may be down.
func ForLatestState(targets []BackupTarget) []BackupTarget {
	for i, target := range targets {
		if len(targets) == 2 && target.UpToDate() && !targets[1-i].UpToDate() {
			return []BackupTarget{target}
		}
	}
	return targets
}

// Named keeps only the repository of that name, unless the spec no longer has it.
func Named(targets []BackupTarget, name agentapi.RepositoryName) []BackupTarget {
	for _, target := range targets {
		if target.Name == name {
			return []BackupTarget{target}
		}
	}
	return targets
}

// RepositoryOf says which repository a backup goes to.
func RepositoryOf(backup *v1alpha1.PGBackup) agentapi.RepositoryName {
	if backup.Spec.Repository == v1alpha1.RepositorySecond {
		return agentapi.SecondRepository
	}
	return agentapi.FirstRepository
}

package state

import (
	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/health"
)

// unknownRepositorySetting reports a member whose agent is too old for the repository. A standby counts, since it may
// be the primary at any moment.
func (s *State) unknownRepositorySetting(name agentapi.RepositoryName) health.Problem {
	if s.Cluster.Spec.Backup == nil {
		return health.Problem{}
	}
	repository := resources.Repository(resources.Named(resources.BackupTargets(s.Cluster), name)[0].Repository)
	return s.tooOldFor("spec.backup", func(version int) string {
		if name == agentapi.SecondRepository && version < agentapi.StorageVersion {
			return "a second repository"
		}
		return repository.LaterSetting(version)
	})
}

// UnknownSourceSetting reports a member whose agent is too old for the source that the spec has at that field.
func (s *State) UnknownSourceSetting(field string, source agentapi.Restore) health.Problem {
	return s.tooOldFor(field, source.LaterSetting)
}

// tooOldFor reports the first member for whose Report.StorageVersion laterSetting names a setting.
func (s *State) tooOldFor(field string, laterSetting func(version int) string) health.Problem {
	for _, m := range s.Where((*Member).Live) {
		if setting := laterSetting(m.Report.StorageVersion); setting != "" {
			return health.Failure(v1alpha1.ReasonArchivingUnsupported, "The agent of %s is from an earlier release, and "+
				"cannot use %s with %s. Run: howdah restart %s -n %s", m.Name, field, setting, s.Cluster.Name, s.Cluster.Namespace)
		}
	}
	return health.Problem{}
}

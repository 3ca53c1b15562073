package state

import (
	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/health"
)

// agentDumps is nil if spec is.
func agentDumps(spec *v1alpha1.Dumps, timeZone string) *agentapi.Dumps {
	if spec == nil {
		return nil
	}
	return &agentapi.Dumps{Databases: spec.Databases, Schedule: spec.Schedule, TimeZone: timeZone, RetentionDays: spec.RetentionDays}
}

// observeDumps leaves in status what was last known, until a primary has listed the dumps.
func (s *State) observeDumps(target resources.BackupTarget, status *v1alpha1.BackupStatus) {
	var said agentapi.DumpReport
	if primary := s.Archiver(); primary != nil {
		said = primary.Report.BackupIn(target.Name).Dumps
	}
	switch {
	case target.Dumps == nil || said.Listed && said.Last.IsZero():
		status.LastDumpTime = nil
	case said.Listed:
		status.LastDumpTime = roundedDown(said.Last)
	}
}

// DumpProblem says why a repository does not get its dumps. Having no primary is reported elsewhere.
func (s *State) DumpProblem(target resources.BackupTarget) health.Problem {
	primary := s.Archiver()
	if target.Dumps == nil || primary == nil {
		return health.Problem{}
	}
	if problem := primary.Report.BackupIn(target.Name).Dumps.Problem; problem != nil {
		return primary.ReportedProblem(*problem)
	}
	return s.tooOldFor("spec.backup", func(version int) string {
		if version < agentapi.StorageVersion {
			return "dumps"
		}
		return ""
	})
}

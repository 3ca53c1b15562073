package resources

import (
	"slices"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
)

// ArchiveReader chooses the member that reads history or dumps from the repository: a standby that is ready, so as to
// spare the primary. It is empty if there is no member.
func ArchiveReader(status *v1alpha1.PGClusterStatus) string {
	if i := slices.IndexFunc(status.Members, func(m v1alpha1.MemberStatus) bool { return m.Ready && m.Name != status.Primary }); i >= 0 {
		return status.Members[i].Name
	}
	if status.Primary == "" && len(status.Members) > 0 {
		return status.Members[0].Name // its agent may run, though PostgreSQL does not
	}
	return status.Primary
}

// ForDumps is the first repository, unless only the second gets dumps. targets must not be empty.
func ForDumps(targets []BackupTarget) BackupTarget {
	return targets[max(0, slices.IndexFunc(targets, func(t BackupTarget) bool { return t.Dumps != nil }))]
}

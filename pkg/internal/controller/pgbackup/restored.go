package pgbackup

import (
	"slices"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// isRestored reports whether the object is a copy of an earlier PGBackup. Having a new UID and no status, it looks like
// a request, but it only stands for the backup that the original asked for.
func isRestored(backup *v1alpha1.PGBackup) bool {
	return backup.Labels[naming.LabelVeleroRestore] != ""
}

// findRestored returns the latest backup that was taken under a restored object's name, if the object has none yet.
func (s *state) findRestored(backup *v1alpha1.PGBackup) *agentapi.BaseBackup {
	if !isRestored(backup) || !hasNoOutcome(backup) {
		return nil
	}
	for i, stored := range slices.Backward(s.list.Backups) {
		if stored.Name == backup.Name {
			return &s.list.Backups[i]
		}
	}
	return nil
}

func expiredMessage(backup *v1alpha1.PGBackup) string {
	if isRestored(backup) && backup.Status.ID == "" {
		return "Velero restored this object, and the cluster's present archive has no backup of that name. " +
			"To take a backup, create another PGBackup"
	}
	return "The repository no longer holds this backup"
}

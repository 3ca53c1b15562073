package cli

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
)

// archiveFor returns the archive in which, according to status, the recovery target can be reached. The new cluster
// checks that again against the repository, but by then --replace has stopped the old one. chosen may be empty.
func archiveFor(source *v1alpha1.PGCluster, backups []v1alpha1.PGBackup, chosen string, goal v1alpha1.RestoreTarget, now time.Time) (string, error) {
	backups = slices.DeleteFunc(slices.Clone(backups), func(b v1alpha1.PGBackup) bool {
		return b.Spec.ClusterRef.Name != source.Name || b.Status.Phase != v1alpha1.BackupCompleted || chosen != "" && b.Status.Archive != chosen
	})
	if goal.BackupRef != nil {
		i := slices.IndexFunc(backups, func(b v1alpha1.PGBackup) bool { return b.Name == goal.BackupRef.Name })
		if i < 0 {
			return "", fmt.Errorf("cluster %s has no completed backup %s. See: kubectl -n %s get pgbackups", source.Name, goal.BackupRef.Name, source.Namespace)
		}
		return backups[i].Status.Archive, nil
	}
	window := source.Status.Backup
	if chosen != "" && (window == nil || window.Archive != chosen) {
		// For an earlier archive, only its backups are known, and not where its WAL ends.
		window = &v1alpha1.BackupStatus{Archive: chosen}
		for _, b := range backups {
			if window.RecoverableFrom == nil || b.Status.CompletionTime.Before(window.RecoverableFrom) {
				window.RecoverableFrom = b.Status.CompletionTime
			}
		}
	}
	if window == nil || window.RecoverableFrom == nil {
		return "", fmt.Errorf("archive %q of cluster %s has no completed backup among the PGBackups%s", cmp.Or(chosen, ptr.Deref(window, v1alpha1.BackupStatus{}).Archive),
			source.Name, otherArchives(backups, ""))
	}
	switch {
	case goal.Time != "":
		instant, err := time.Parse(time.RFC3339Nano, goal.Time)
		if err != nil {
			return "", err
		}
		inGap := slices.ContainsFunc(window.Gaps, func(gap v1alpha1.RecoveryGap) bool {
			return instant.After(gap.From.Time) && instant.Before(gap.Until.Time)
		})
		if inGap || instant.Before(window.RecoverableFrom.Time) || instant.After(now) ||
			window.RecoverableUntil != nil && instant.After(window.RecoverableUntil.Time) {
			return "", fmt.Errorf("%s cannot be restored: %s%s", goal.Time, describeWindow(window), otherArchives(backups, window.Archive))
		}
	case goal.LSN != "":
		lsn, err := pgbackrest.ParseLSN(goal.LSN)
		if err != nil {
			return "", err
		}
		earliest := pgbackrest.LSN(math.MaxUint64)
		for _, b := range backups {
			if end, err := pgbackrest.ParseLSN(b.Status.EndLSN); err == nil && b.Status.Archive == window.Archive {
				earliest = min(earliest, end)
			}
		}
		if lsn < earliest {
			return "", fmt.Errorf("%s is before the end of the oldest backup, %s: %s", goal.LSN, earliest, describeWindow(window))
		}
	}
	return window.Archive, nil
}

func otherArchives(backups []v1alpha1.PGBackup, current string) string {
	others := sets.New[string]()
	for _, b := range backups {
		others.Insert(b.Status.Archive)
	}
	if others.Delete(current).Len() == 0 {
		return ""
	}
	return ". Earlier clusters of this name left others, for --archive: " + strings.Join(sets.List(others), ", ")
}

func describeWindow(window *v1alpha1.BackupStatus) string {
	format := func(t *metav1.Time) string {
		if t == nil {
			return "now"
		}
		return t.UTC().Format(time.RFC3339)
	}
	text := fmt.Sprintf("the recoverable window is from %s until %s", format(window.RecoverableFrom), format(window.RecoverableUntil))
	for _, gap := range window.Gaps {
		text += fmt.Sprintf(", but not from %s until %s", format(&gap.From), format(&gap.Until))
	}
	return text
}

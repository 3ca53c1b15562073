package status

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// withImport adds an import's progress to what is known of the data's origin, which may be nil.
func withImport(s *state.State, origin *v1alpha1.BootstrapStatus) *v1alpha1.BootstrapStatus {
	progress := s.ImportStatus()
	if progress == nil && !state.Imports(s.Cluster) {
		return origin
	}
	status := ptr.Deref(origin, v1alpha1.BootstrapStatus{Method: v1alpha1.BootstrapInitdb})
	switch status.Import = progress; {
	case status.Method == v1alpha1.BootstrapInitdb:
		status.Method = v1alpha1.BootstrapImport
	case status.Method == v1alpha1.BootstrapRestore && len(state.ImportSlots(s.Cluster)) == 0:
		status.Import = nil // spec.bootstrap.existingBackups has put a restore in its place
	}
	return &status
}

// importProgress is what an import has yet to do.
func importProgress(s *state.State) health.Problem {
	cluster, importer := s.Cluster, s.Importer()
	if !state.Imports(cluster) {
		return health.Problem{}
	}
	status := ptr.Deref(s.ImportStatus(), v1alpha1.ImportStatus{Message: "Waiting for a primary"})
	cause := ""
	if importer != nil && importer.Report.Import.Problem != nil {
		cause = importer.ReportedProblem(*importer.Report.Import.Problem).Message + ". "
	}
	switch left := len(status.Slots) > 0; {
	case cluster.DeletionTimestamp != nil && left:
		// The remedy comes first, since a long cause would cut it off.
		return health.Waiting(v1alpha1.ReasonImportSlotsLeft, "The deletion waits until a member has dropped the import's replication "+
			"slots, which keep WAL at the source. If none can, %s, and then: kubectl -n %s edit pgcluster %s, to remove the finalizer %s. %s",
			howToDropSlots(cluster), cluster.Namespace, cluster.Name, naming.FinalizerImport, cause,
		).FailedIf(cause != "" || !s.Any((*state.Member).Live))
	case cluster.DeletionTimestamp != nil, status.Phase == v1alpha1.ImportComplete && !left:
		return health.Problem{}
	case status.Phase == v1alpha1.ImportComplete:
		return health.Waiting(v1alpha1.ReasonImportSlotsLeft, "The import is complete, but its replication slots still keep WAL at the "+
			"source. The primary keeps trying to drop them. If it cannot, %s, and then remove spec.bootstrap.import. %s",
			howToDropSlots(cluster), cause).FailedIf(cause != "" || cluster.Spec.Hibernated)
	case cluster.Spec.Hibernated && left:
		return health.Failure(v1alpha1.ReasonImporting, "The import has stopped with the cluster, and its replication slots keep WAL at "+
			"the source until its disk is full: %s. Unset spec.hibernated", strings.Join(status.Slots, ", "))
	case cause != "" && s.SystemID != "": // during the copy, this is the member's own problem
		return importer.ReportedProblem(*importer.Report.Import.Problem)
	}
	return health.Waiting(v1alpha1.ReasonImporting, "%s", describeImport(cluster, status)).WithoutDeadline()
}

func describeImport(cluster *v1alpha1.PGCluster, status v1alpha1.ImportStatus) string {
	text := "The import is under way"
	if status.Message != "" {
		text += ". " + status.Message
	}
	if status.Percent > 0 {
		text += fmt.Sprintf(": %d%%", status.Percent)
	}
	if status.LagBytes > 0 {
		text += fmt.Sprintf(". At least %d MiB of its WAL are left", status.LagBytes>>20)
	}
	if status.CaughtUp && status.Phase == v1alpha1.ImportFollowing {
		text += fmt.Sprintf(". To end it, run: howdah cutover %s -n %s", cluster.Name, cluster.Namespace)
	}
	return text
}

func howToDropSlots(cluster *v1alpha1.PGCluster) string {
	return fmt.Sprintf("run this at the source: SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots "+
		"WHERE starts_with(slot_name, '%s'), drop the publications of the same names", naming.ImportSlotPrefix(string(cluster.UID)))
}

func importEvents(before, after *v1alpha1.BootstrapStatus) (events []health.Event) {
	of := func(bootstrap *v1alpha1.BootstrapStatus) v1alpha1.ImportStatus {
		return ptr.Deref(ptr.Deref(bootstrap, v1alpha1.BootstrapStatus{}).Import, v1alpha1.ImportStatus{})
	}
	was, now := of(before), of(after)
	add := func(eventType, reason, message string) {
		events = append(events, health.Event{Type: eventType, Reason: reason, Message: message})
	}
	if now.Phase != was.Phase && now.Phase != "" {
		add(corev1.EventTypeNormal, "Import"+string(now.Phase), strings.TrimSuffix("The import is in phase "+string(now.Phase)+". "+now.Message, ". "))
	}
	if slices.ContainsFunc(now.Slots, func(slot string) bool { return !slices.Contains(was.Slots, slot) }) {
		add(corev1.EventTypeNormal, "ImportSlots", "The import creates these replication slots at the source: "+strings.Join(now.Slots, ", "))
	}
	for _, warning := range now.Warnings {
		if !slices.Contains(was.Warnings, warning) {
			add(corev1.EventTypeWarning, "ImportDiffers", warning)
		}
	}
	return events
}

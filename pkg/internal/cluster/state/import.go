package state

import (
	"slices"

	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// LastImport is the import as the written status has it, or nil.
func LastImport(cluster *v1alpha1.PGCluster) *v1alpha1.ImportStatus {
	if bootstrap := cluster.Status.Bootstrap; bootstrap != nil {
		return bootstrap.Import
	}
	return nil
}

// Imports reports whether spec.bootstrap.import is in force. No edit ends one that has begun and is not complete, since
// clients would then be let in to part of the data.
func Imports(cluster *v1alpha1.PGCluster) bool {
	spec := cluster.Spec.Bootstrap
	if last := LastImport(cluster); last != nil {
		return spec.Import != nil || last.Phase != v1alpha1.ImportComplete
	}
	restored := ptr.Deref(cluster.Status.Bootstrap, v1alpha1.BootstrapStatus{}).Method == v1alpha1.BootstrapRestore
	return spec.Import != nil && spec.Restore == nil && !restored
}

// ImportSlots lists the slots that the written status has at an import's source. A deletion waits for them.
func ImportSlots(cluster *v1alpha1.PGCluster) []string {
	if last := LastImport(cluster); last != nil && Imports(cluster) {
		return last.Slots
	}
	return nil
}

// ImportOrder is what agents are told of an import, but for its server. It is nil once nothing is left to do.
func ImportOrder(cluster *v1alpha1.PGCluster) *agentapi.Import {
	last := ptr.Deref(LastImport(cluster), v1alpha1.ImportStatus{})
	complete := last.Phase == v1alpha1.ImportComplete
	if !Imports(cluster) || complete && len(last.Slots) == 0 {
		return nil
	}
	spec := ptr.Deref(cluster.Spec.Bootstrap.Import, v1alpha1.Import{Follow: true})
	deleting := cluster.DeletionTimestamp != nil
	return &agentapi.Import{
		Databases: spec.Databases, Follow: spec.Follow, CountsOnly: spec.Comparison == v1alpha1.ImportComparisonRowCounts,
		AcceptDataLoss: cluster.Annotations[naming.AnnotationAcceptDataLoss] == "true",
		SlotPrefix:     naming.ImportSlotPrefix(string(cluster.UID)), Slots: last.Slots, Complete: complete, Abandon: deleting,
		MayCreateSlots: !deleting && slices.Contains(cluster.Finalizers, naming.FinalizerImport),
	}
}

// Importer is the member that works on the import now, and has reported on it. It may be nil.
func (s *State) Importer() *Member {
	for _, m := range s.Where((*Member).Live) {
		copies := s.SystemID == "" && m.Report.State == consensus.StateInitializing
		if m.Report.Import != nil && (copies || s.Leads(m)) {
			return m
		}
	}
	return nil
}

// ImportStatus is how far the import is now. It is nil if there is none, or if retained volumes have yet to show one.
func (s *State) ImportStatus() *v1alpha1.ImportStatus {
	status := LastImport(s.Cluster).DeepCopy()
	switch {
	case !Imports(s.Cluster):
		if status != nil {
			status.Slots, status.Problem = nil, nil // by removing the import, the user has taken them on
		}
		return status
	case status == nil:
		status = &v1alpha1.ImportStatus{}
	}
	status.CaughtUp = false
	if importer := s.Importer(); importer != nil {
		applyImportReport(status, importer.Report.Import)
	} else if status.Phase == v1alpha1.ImportFollowing || status.Phase == v1alpha1.ImportFinishing {
		status.Message, status.Percent = "Waiting for a primary", 0
	}
	switch {
	case status.Phase != "":
	case s.SystemID == "":
		status.Phase, status.Message = v1alpha1.ImportChecking, "Waiting for the members to start"
	default:
		return nil
	}
	return status
}

// maxImportText is what the CRD allows a problem's message. An import's can list several blockers.
const maxImportText = 2000

func applyImportReport(status *v1alpha1.ImportStatus, report *agentapi.ImportReport) {
	// A slot leaves the list only on a member's word that it has dropped it. A new primary may just not know of it yet.
	slots := slices.Compact(slices.Sorted(slices.Values(slices.Concat(status.Slots, report.PlannedSlots))))
	status.Slots = slices.DeleteFunc(slots, func(slot string) bool { return slices.Contains(report.DroppedSlots, slot) })
	if len(status.Slots) == 0 {
		status.Slots = nil
	}
	status.Problem = nil
	if report.Problem != nil {
		status.Problem = &v1alpha1.Problem{Reason: Sanitize(*report.Problem).Reason, Message: health.Clip(report.Problem.Message, maxImportText)}
	}

	phase := v1alpha1.ImportPhase(report.Phase)
	copying := func(phase v1alpha1.ImportPhase) bool {
		return phase == v1alpha1.ImportChecking || phase == v1alpha1.ImportCopying
	}
	hasCopy := status.Phase != "" && !copying(status.Phase)
	switch {
	case status.Phase == v1alpha1.ImportComplete:
	case report.Problem != nil && report.Problem.Reason == agentapi.ReasonRetainedData:
		status.Phase = ""
	case phase == "", hasCopy && copying(phase): // the member that made the copy still says so when it becomes primary
	default:
		status.Phase, status.Message, status.Databases, status.Warnings = phase, report.Message, report.Databases, report.Warnings
		status.Percent, status.CaughtUp, status.LagBytes = report.Percent, report.CaughtUp, report.LagBytes
	}
}

// AwaitsImport reports whether the primary keeps clients out, or will, because an import is not complete.
func (s *State) AwaitsImport() bool {
	status := s.ImportStatus()
	return Imports(s.Cluster) && (status == nil || status.Phase != v1alpha1.ImportComplete)
}

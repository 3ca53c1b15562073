package naming

// Annotations that howdah cutover writes.
const (
	// AnnotationCutover, on a PGCluster, says how far the cutover is, and holds what is needed to resume or revert it.
	AnnotationCutover = "howdah.dev/cutover"
	// AnnotationSourceStoppedAt, on a standby cluster, is where the WAL of its source ends, which has been shut down. A
	// promotion takes it as proof if the cluster's WAL ends at the same position.
	AnnotationSourceStoppedAt = "howdah.dev/source-stopped-at"
	// AnnotationTakenOver, on a Service, holds what the Service was before it became an alias.
	AnnotationTakenOver = "howdah.dev/taken-over"
)

// The phases in AnnotationCutover that status tells from the others.
const (
	CutoverPausing  = "Pausing"
	CutoverComplete = "Complete"
)

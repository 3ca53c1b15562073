package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/validation"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// Warnings returns what is probably a mistake in an object that Check has returned, although nothing refuses it.
func Warnings(stored map[string]any) []FieldError {
	u := unstructured.Unstructured{Object: stored}
	warnings := metadataWarnings(&u)
	if u.GetKind() == "RemotePGCluster" {
		warnings = append(warnings, inTemplate(metadataWarnings(templateOf(&u)))...)
	}
	if u.GetKind() == "PGDatabase" {
		if database, err := Decode[v1alpha1.PGDatabase](stored); err == nil { // Check reports an error
			warnings = append(warnings, FieldErrors(templateWarnings(field.NewPath("spec", "secretTemplates"), database.Spec.SecretTemplates))...)
		}
	}
	return slices.Concat(warnings, checkSpec(&u, validation.MemoryWarnings), checkSpec(&u, roleTemplateWarnings),
		checkSpec(&u, validation.InitdbWarnings))
}

// ImageWarnings returns what a cluster's spec needs, and its default image lacks. They are for when no running member
// can be asked.
func ImageWarnings(stored map[string]any) []FieldError {
	return checkSpec(&unstructured.Unstructured{Object: stored}, validation.DefaultImageWarnings)
}

// checkSpec checks the spec of a PGCluster, or of the template for one.
func checkSpec(u *unstructured.Unstructured, check func(*v1alpha1.PGClusterSpec) field.ErrorList) []FieldError {
	if u.GetKind() == "RemotePGCluster" {
		return inTemplate(checkSpec(templateOf(u), check))
	}
	if u.GetKind() != "PGCluster" {
		return nil
	}
	cluster, err := Decode[v1alpha1.PGCluster](u.Object)
	if err != nil {
		return nil // Check reports it
	}
	return FieldErrors(check(&cluster.Spec))
}

// requestAnnotations are those by which a user asks for something, by the kind on which Howdah reads them.
var requestAnnotations = map[string][]string{
	"PGCluster": {
		naming.AnnotationRestart, naming.AnnotationRotateToken, naming.AnnotationIgnoreArchives, naming.AnnotationAcceptSlotLoss,
		naming.AnnotationAcceptDataLoss, naming.AnnotationAcceptCollations, naming.AnnotationRevokeClientCertificates,
		naming.AnnotationRefresh,
	},
	"PGDatabase":            {naming.AnnotationRotate},
	"RemotePGCluster":       {naming.AnnotationAcceptSystemID},
	"PersistentVolumeClaim": {naming.AnnotationRebuild},
}

// writtenAnnotations are those that Howdah itself puts on its resources. An exported manifest has them.
var writtenAnnotations = []string{
	naming.AnnotationRestoreRequest, naming.AnnotationReplacing, naming.AnnotationBackupID, naming.AnnotationRemoteOwner,
	naming.AnnotationRemoteOwnerName, naming.AnnotationTemplateLabels, naming.AnnotationTemplateAnnotations,
	naming.AnnotationHash, naming.AnnotationManagedFor, naming.AnnotationAppliedLabels, naming.AnnotationAppliedAnnotations,
	naming.AnnotationCutover, naming.AnnotationSourceStoppedAt, naming.AnnotationForBranch,
	naming.AnnotationArchiveRequest, naming.AnnotationArchiveReply,
}

func metadataWarnings(u *unstructured.Unstructured) (warnings []FieldError) {
	for _, key := range slices.Sorted(maps.Keys(u.GetAnnotations())) {
		if message := checkAnnotation(u.GetKind(), key); message != "" {
			warnings = append(warnings, FieldError{fmt.Sprintf("metadata.annotations[%q]", key), message})
		}
	}
	for _, key := range requestAnnotations[u.GetKind()] {
		if _, misplaced := u.GetLabels()[key]; misplaced {
			warnings = append(warnings, FieldError{fmt.Sprintf("metadata.labels[%q]", key),
				"has no effect as a label. Move it to metadata.annotations"})
		}
	}
	return warnings
}

// checkAnnotation says why Howdah ignores an annotation that seems meant for it, and is empty otherwise.
func checkAnnotation(kind, key string) string {
	known := requestAnnotations[kind]
	prefix, name, _ := strings.Cut(strings.ToLower(key), "/")
	group := v1alpha1.SchemeGroupVersion.Group
	if distance(prefix, group) > len(".dev") || slices.Contains(known, key) || slices.Contains(writtenAnnotations, key) {
		return ""
	}
	suggestion := ""
	if match := nearest(group+"/"+name, known, len(name)/3); match != "" {
		suggestion = ". Did you mean " + match + "?"
	}
	if prefix != group && suggestion == "" { // it may well be somebody else's
		return ""
	}
	for _, other := range slices.Sorted(maps.Keys(requestAnnotations)) {
		if slices.Contains(requestAnnotations[other], key) {
			return fmt.Sprintf("has no effect on a %s. Howdah reads it on a %s%s", kind, other, suggestion)
		}
	}
	return "unknown annotation, which Howdah ignores" +
		cmp.Or(suggestion, fmt.Sprintf(". On a %s it reads %s", kind, cmp.Or(strings.Join(known, ", "), "none")))
}

package resources

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// userKeys lists the labels and annotations that a pod got from the spec, so that they can be removed with the spec's.
type userKeys struct {
	Labels      []string `json:"labels,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
}

// CheckAnnotation says why a user cannot set that annotation, or returns "" if they can.
func CheckAnnotation(key, _ string) string {
	if strings.HasPrefix(key, "howdah.dev/") {
		return "Howdah sets this itself"
	}
	return strings.Join(utilvalidation.IsQualifiedName(strings.ToLower(key)), "; ")
}

// CheckLabel says why a user cannot set that label on a pod, or returns "" if they can.
func CheckLabel(key, value string) string {
	switch key {
	case naming.LabelManagedBy, appsv1.ControllerRevisionHashLabelKey, appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel:
		return "Howdah or Kubernetes sets this itself"
	}
	if cause := CheckAnnotation(key, value); cause != "" {
		return cause
	}
	return strings.Join(slices.Concat(utilvalidation.IsQualifiedName(key), utilvalidation.IsValidLabelValue(value)), "; ")
}

// allowedEntries leaves out the entries that fail the check. Validation reports those.
func allowedEntries(user map[string]string, check func(key, value string) string) map[string]string {
	user = maps.Clone(user)
	maps.DeleteFunc(user, func(key, value string) bool { return check(key, value) != "" })
	return user
}

// PodMetadata returns the labels and annotations that spec.commonMetadata and spec.pod give each member.
func PodMetadata(spec *v1alpha1.PGClusterSpec) metav1.ObjectMeta {
	common := CommonMetadata(spec.CommonMetadata)
	return withUserKeys(labels.Merge(common.Labels, allowedEntries(spec.Pod.Labels, CheckLabel)),
		labels.Merge(common.Annotations, allowedEntries(spec.Pod.Annotations, CheckAnnotation)))
}

// withUserKeys adds the annotation that lists the keys, if there are any.
func withUserKeys(userLabels, userAnnotations map[string]string) metav1.ObjectMeta {
	m := metav1.ObjectMeta{Labels: userLabels, Annotations: userAnnotations}
	if len(m.Labels)+len(m.Annotations) > 0 {
		text, _ := json.Marshal(userKeys{slices.Sorted(maps.Keys(m.Labels)), slices.Sorted(maps.Keys(m.Annotations))}) // strings cannot fail
		metav1.SetMetaDataAnnotation(&m, naming.AnnotationPodMetadata, string(text))
	}
	return m
}

// MetadataPatch returns the merge patch that gives a pod the wanted labels and annotations, or nil if it has them.
func MetadataPatch(pod *corev1.Pod, want metav1.ObjectMeta) []byte {
	var user userKeys
	_ = json.Unmarshal([]byte(pod.Annotations[naming.AnnotationPodMetadata]), &user) // without the annotation, nothing is removed
	user.Labels = slices.DeleteFunc(user.Labels, func(key string) bool { return CheckLabel(key, "") != "" })
	user.Annotations = slices.DeleteFunc(user.Annotations, func(key string) bool { return CheckAnnotation(key, "") != "" })
	changes := func(have, want map[string]string, removable []string) map[string]*string {
		changed := map[string]*string{}
		for _, key := range removable {
			_, wanted := want[key]
			if _, had := have[key]; had && !wanted {
				changed[key] = nil
			}
		}
		for key, value := range want {
			if old, had := have[key]; !had || old != value {
				changed[key] = &value
			}
		}
		return changed
	}
	patch := podPatch{
		UID:         pod.UID,
		Labels:      changes(pod.Labels, want.Labels, user.Labels),
		Annotations: changes(pod.Annotations, want.Annotations, append(user.Annotations, naming.AnnotationPodMetadata)),
	}
	if len(patch.Labels)+len(patch.Annotations) == 0 {
		return nil
	}
	return patch.encode()
}

// RemoveRackLabelPatch returns the merge patch that takes this very version of a pod out of its StatefulSet's selector.
func RemoveRackLabelPatch(pod *corev1.Pod) []byte {
	return podPatch{UID: pod.UID, ResourceVersion: pod.ResourceVersion, Labels: map[string]*string{naming.LabelRack: nil}}.encode()
}

// podPatch is a merge patch of a pod's metadata. A nil value removes its key.
type podPatch struct {
	UID             types.UID          `json:"uid"`
	ResourceVersion string             `json:"resourceVersion,omitempty"`
	Labels          map[string]*string `json:"labels,omitempty"`
	Annotations     map[string]*string `json:"annotations,omitempty"`
}

func (p podPatch) encode() []byte {
	text, _ := json.Marshal(map[string]podPatch{"metadata": p}) // strings cannot fail
	return text
}

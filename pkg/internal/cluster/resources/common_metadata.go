package resources

import (
	"fmt"
	"maps"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
)

// maxCommonAnnotationBytes leaves room for Howdah's own annotations on a StatefulSet.
const maxCommonAnnotationBytes = 1024

var (
	// kubernetesKey matches the keys that Kubernetes acts on. On the wrong kind of object they do harm: one binds a claim,
	// another takes a Service from kube-proxy, and a third lifts a pod's AppArmor profile.
	kubernetesKey = regexp.MustCompile(`(?i)^([^/]*[.])?(kubernetes|k8s)[.]io/`)
	// ingressKey matches the annotations that the CRD restricts in spec.expose.ingress.
	ingressKey = regexp.MustCompile(`(?i)(nginx|haproxy|ingress)[^/]*/`)
)

const keyOfOneKind = "is meant for one kind of object. Set it in the field for that kind, such as pod.labels or pod.annotations"

// CheckCommonLabel says why a label cannot be on every object, or returns "" if it can.
func CheckCommonLabel(key, value string) string {
	if kubernetesKey.MatchString(key) && !strings.HasPrefix(key, "app.kubernetes.io/") {
		return keyOfOneKind
	}
	return CheckLabel(key, value)
}

// CheckCommonAnnotation says why an annotation cannot be on every object, or returns "" if it can.
func CheckCommonAnnotation(key, value string) string {
	switch {
	case kubernetesKey.MatchString(key), ingressKey.MatchString(key):
		return keyOfOneKind
	case key == "argocd.argoproj.io/sync-options" &&
		(!strings.Contains(value, "Prune=false") || !strings.Contains(value, "Delete=false")):
		return "must include Prune=false and Delete=false, or Argo CD could delete the volumes"
	case len(value) > maxCommonAnnotationBytes:
		return fmt.Sprintf("must have at most %d bytes", maxCommonAnnotationBytes)
	}
	return CheckAnnotation(key, value)
}

// CommonMetadata returns the valid entries of spec.commonMetadata.
func CommonMetadata(common v1alpha1.CommonMetadata) v1alpha1.CommonMetadata {
	return v1alpha1.CommonMetadata{
		Labels:      allowedEntries(common.Labels, CheckCommonLabel),
		Annotations: allowedEntries(common.Annotations, CheckCommonAnnotation),
	}
}

// PoolerMetadata returns what spec.commonMetadata adds to a pooler's pod, in the form that MetadataPatch takes.
func PoolerMetadata(common v1alpha1.CommonMetadata, pod *v1alpha1.PoolerPod) metav1.ObjectMeta {
	common = CommonMetadata(common)
	except := func(entries, own map[string]string) map[string]string {
		maps.DeleteFunc(entries, func(key, _ string) bool { _, set := own[key]; return set })
		return entries
	}
	return withUserKeys(except(common.Labels, pod.Labels), except(common.Annotations, pod.Annotations))
}

// PodMonitorLabels returns the valid labels of spec.monitoring.podMonitor.
func PodMonitorLabels(spec *v1alpha1.PodMonitor) map[string]string {
	return allowedEntries(spec.Labels, CheckLabel)
}

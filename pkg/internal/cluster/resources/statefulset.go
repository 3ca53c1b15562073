package resources

import (
	"encoding/json"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// Rack is everything that one StatefulSet is built from, besides the cluster's spec.
type Rack struct {
	Name string
	// FirstOrdinal and Replicas select the members that run.
	FirstOrdinal, Replicas int32
	// Next are the inputs of the next pod that is created, and InUse those of the pods that exist.
	Next  PodInputs
	InUse []PodInputs
	// Old is the other version of PostgreSQL that the next pod needs for a major upgrade, if any.
	Old        OldVersion
	AgentImage string
	// ResolvedImage records which image was chosen for spec.version, as "version=image".
	ResolvedImage string
	Volumes       []Volume
}

// StatefulSet builds a rack's StatefulSet.
func StatefulSet(cluster *v1alpha1.PGCluster, r Rack) *appsv1.StatefulSet {
	selector := naming.RackLabels(cluster.Name, r.Name)
	podSpec := PodSpec(cluster, r.Next, r.AgentImage)
	volumes := VolumesIn(&podSpec, r.Volumes)
	var claims []corev1.PersistentVolumeClaim
	for _, volume := range volumes {
		claim := volume.ClaimTemplate()
		claim.Labels = selector
		claims = append(claims, claim)
	}

	history := PodHistory{r.Next.Revision(): r.Next}
	for _, in := range r.InUse {
		history[in.Revision()] = in
	}
	historyText, _ := json.Marshal(history) // it came from JSON

	pod := PodMetadata(&cluster.Spec)
	pod.Labels = labels.Merge(pod.Labels, selector)
	if IsMaskedCopy(cluster) { // for a NetworkPolicy, which cannot know the cluster's name
		pod.Labels[naming.LabelInterimCopyOf] = cluster.Spec.Branch.ClusterRef.Name
	}
	pod.Annotations = labels.Merge(labels.Set{
		naming.AnnotationPodRevision:              r.Next.Revision(),
		naming.AnnotationAgentImage:               r.AgentImage,
		"kubectl.kubernetes.io/default-container": naming.ContainerPostgres,
	}, pod.Annotations)
	if r.Next.restart != "" {
		pod.Annotations[naming.AnnotationRestart] = r.Next.restart
	}

	set := &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Name: naming.StatefulSet(cluster.Name, r.Name), Annotations: map[string]string{
			naming.AnnotationResolvedImage: r.ResolvedImage,
			naming.AnnotationStorage:       StorageRevision(volumes),
			naming.AnnotationPodShapes:     string(historyText),
		}},
		Spec: appsv1.StatefulSetSpec{
			Replicas:            &r.Replicas,
			ServiceName:         naming.PodsService(cluster.Name),
			Selector:            &metav1.LabelSelector{MatchLabels: selector},
			PodManagementPolicy: appsv1.ParallelPodManagement,
			UpdateStrategy:      appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
			PersistentVolumeClaimRetentionPolicy: &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{
				WhenDeleted: appsv1.RetainPersistentVolumeClaimRetentionPolicyType,
				WhenScaled:  appsv1.RetainPersistentVolumeClaimRetentionPolicyType,
			},
			Template:             corev1.PodTemplateSpec{ObjectMeta: pod, Spec: podSpec},
			VolumeClaimTemplates: claims,
		},
	}
	r.Old.addTo(&set.Spec.Template.Spec)
	template := &set.Spec.Template
	template.Annotations = platformLists(&cluster.Spec, &template.Spec).AddTo(template.Annotations)
	if r.FirstOrdinal > 0 {
		set.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: r.FirstOrdinal}
	}
	return set
}

// SameClaimTemplates reports whether two StatefulSets give their claims the same sizes and classes.
func SameClaimTemplates(a, b *appsv1.StatefulSet) bool {
	return slices.EqualFunc(a.Spec.VolumeClaimTemplates, b.Spec.VolumeClaimTemplates,
		func(a, b corev1.PersistentVolumeClaim) bool {
			return a.Spec.Resources.Requests.Storage().Equal(*b.Spec.Resources.Requests.Storage()) &&
				ptr.Equal(a.Spec.StorageClassName, b.Spec.StorageClassName)
		})
}

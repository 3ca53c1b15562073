package cnpg

import (
	"cmp"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/draft"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

func (c cluster) pod() {
	old, pod := c.Old, c.Spec.At("pod")
	c.CommonMetadata(old.At("inheritedMetadata"))
	c.affinity(old.At("affinity"))
	c.Spread(old.At("topologySpreadConstraints"))
	pod.At("priorityClassName").SetText(old.At("priorityClassName"))
	pod.At("imagePullSecrets").Copy(old.At("imagePullSecrets"))
	if scheduler := old.At("schedulerName"); scheduler.Peek() == "default-scheduler" {
		scheduler.Take()
	}
	c.securityContext(pod.At("securityContext"))
	for _, variable := range old.At("env").Items() {
		leaveForBarman(variable)
	}
	c.Environment(old.At("env"), old.At("envFrom"))
	if projected := old.At("projectedVolumeTemplate"); !projected.Empty() {
		pod.At("volumes").Named("projected", projected).At("projected").Copy(projected)
		pod.At("volumeMounts").Named("projected", projected).At("mountPath").Set("/projected", projected)
	}
	account, name := c.Spec.At("serviceAccount"), old.At("serviceAccountName")
	account.At("name").SetText(name)
	account.At("annotations").SetEntries(old.At("serviceAccountTemplate.metadata.annotations"))
	if name.Peek() != "" {
		name.Note(report.Before("add PGCluster/%s to that ServiceAccount's annotation %s. "+
			"Every pod that runs under it can then act as this cluster's superuser", c.NewName, naming.AnnotationUsableBy))
	}
}

func (c cluster) securityContext(into *draft.Node) {
	if given := c.Old.At("podSecurityContext"); !given.Empty() {
		into.Copy(given)
	}
	for _, id := range [][2]string{{"postgresUID", "runAsUser"}, {"postgresGID", "runAsGroup"}} {
		// 26 is that operator's default. Howdah's own works with any image.
		if n, ok := c.Old.At(id[0]).Number(); ok && n != 26 {
			into.At(id[1]).SetDefault(n, c.Old.At(id[0]))
		}
	}
	if profile := c.Old.At("seccompProfile"); profile.At("type").Peek() == "RuntimeDefault" {
		profile.Take()
	} else {
		into.At("seccompProfile").Copy(profile)
	}
}

func (c cluster) affinity(given *source.Field) {
	pod := c.Spec.At("pod")
	pod.At("nodeSelector").SetEntries(given.At("nodeSelector"))
	pod.At("tolerations").Copy(given.At("tolerations"))
	pod.At("affinity.nodeAffinity").Copy(given.At("nodeAffinity"))
	c.PodAffinity(pod.At("affinity.podAffinity"), given.At("additionalPodAffinity"))
	apart := pod.At("affinity.podAntiAffinity")
	c.PodAffinity(apart, given.At("additionalPodAntiAffinity"))

	kind, key := given.At("podAntiAffinityType"), given.At("topologyKey")
	required, topology := source.Defaults(kind.Text()) == "required", cmp.Or(key.Text(), "kubernetes.io/hostname")
	var term *draft.Node
	switch {
	case given.At("enablePodAntiAffinity").IsOff():
		given.At("enablePodAntiAffinity").Note(report.Changed("members prefer separate nodes and zones, and share one where they must"))
		return
	case required:
		term = apart.At("requiredDuringSchedulingIgnoredDuringExecution").Add()
	case apart.Absent() && (topology == "kubernetes.io/hostname" || topology == "topology.kubernetes.io/zone"):
		return // Howdah's default prefers both
	default:
		weighted := apart.At("preferredDuringSchedulingIgnoredDuringExecution").Add()
		weighted.At("weight").Set(int64(100), given)
		term = weighted.At("podAffinityTerm")
	}
	term.At("topologyKey").Set(topology, given)
	term.At("labelSelector.matchLabels").SetMap(naming.MemberSelector(c.NewName), given)
}

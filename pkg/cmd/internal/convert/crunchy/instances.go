package crunchy

import (
	"reflect"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/build"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/draft"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
)

func (c cluster) mapLabels() {
	for key, value := range map[string]string{"data": "postgres", "instance": build.AnyValue, "instance-set": build.AnyValue,
		"patroni": build.AnyValue, "crunchy-postgres-exporter": "true"} {
		c.MapLabel(group+"/"+key, value, build.MemberLabels())
	}
	c.MapLabel(group+"/role", "master", build.PrimaryLabels())
	c.MapLabel(group+"/role", "replica", build.StandbyLabels())
}

// instances adds up the sets, and makes all members like the first.
func (c cluster) instances() {
	sets := c.Old.At("instances").Items()
	if len(sets) == 0 {
		sets = []*source.Field{nil}
	}
	var counts []*source.Field
	for _, set := range sets {
		counts = append(counts, set.At("replicas"))
	}
	c.SetMembers(counts...)
	set, pod := sets[0], c.Spec.At("pod")
	size, class := c.claim(set.At("dataVolumeClaimSpec"), c.Spec.At("storage"))
	c.SetStorage("spec.instances[0].dataVolumeClaimSpec.resources.requests.storage", size, class)
	c.SetWALStorage(c.claim(set.At("walVolumeClaimSpec"), c.Spec.At("storage.wal")))
	build.SetResources(c.Spec, set.At("resources"))
	pod.At("labels").SetEntries(set.At("metadata.labels"))
	for _, label := range set.At("metadata.labels").Entries() {
		c.IdentifyBy(label.Key, label.Peek())
	}
	pod.At("annotations").SetEntries(set.At("metadata.annotations"))
	pod.At("priorityClassName").SetText(set.At("priorityClassName"))
	pod.At("imagePullSecrets").Copy(c.Old.At("imagePullSecrets"))
	pod.At("securityContext.supplementalGroups").Copy(c.Old.At("supplementalGroups"))
	pod.At("tolerations").Copy(set.At("tolerations"))
	pod.At("affinity.nodeAffinity").Copy(set.At("affinity.nodeAffinity"))
	c.PodAffinity(pod.At("affinity.podAffinity"), set.At("affinity.podAffinity"))
	c.PodAffinity(pod.At("affinity.podAntiAffinity"), set.At("affinity.podAntiAffinity"))
	c.Spread(set.At("topologySpreadConstraints"))
	c.Containers(pod.At("containers"), set.At("containers"), "postgres-data", "postgres-wal")
	if files := c.Old.At("config.files"); !files.Empty() {
		pod.At("volumes").Named("config-files", files).At("projected.sources").Copy(files)
		pod.At("volumeMounts").Named("config-files", files).At("mountPath").Set("/etc/postgres", files)
	}
	for _, other := range sets[1:] {
		for _, entry := range other.Entries() {
			if entry.Key == "name" || entry.Key == "replicas" || reflect.DeepEqual(entry.Value(), set.Child(entry.Key).Value()) {
				entry.Take()
			} else {
				entry.Leave(report.Dropped("all members are like the first set. To place some differently, use spec.racks"))
			}
		}
	}
}

// claim returns a claim's size and class. Its limit is how far the old operator lets it grow.
func (c cluster) claim(given *source.Field, into *draft.Node) (size, class *source.Field) {
	for _, key := range []string{"accessModes", "volumeMode", "autoGrow"} {
		given.At(key).Leave(report.Trivial("each member has a file system of its own, which grows only if storage.maxSize is set"))
	}
	build.LeaveVolumeName(given.At("volumeName"))
	into.Order("size maxSize")
	into.At("maxSize").SetText(given.At("resources.limits.storage"))
	return given.At("resources.requests.storage"), given.At("storageClassName")
}

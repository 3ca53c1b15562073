package build

import (
	"regexp"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
)

func (c *Cluster) metadata() {
	old, metadata := c.Document.Root.At("metadata"), c.root.At("metadata")
	metadata.At("name").Set(c.NewName, nil)
	metadata.At("namespace").SetText(old.At("namespace"))
	for _, kind := range []string{"labels", "annotations"} {
		for _, entry := range old.At(kind).Entries() {
			switch {
			case !entry.IsScalar(), c.peer.marks(entry.Key + ":" + entry.Peek()):
			case isTracking(entry.Key):
				entry.Leave(report.Trivial("it belongs to a tool that manages the old cluster, and might prune the new one"))
			default:
				metadata.At(kind).SetEntry(entry)
			}
		}
	}
}

// isTracking reports whether a label or an annotation is one by which a tool knows its own objects.
func isTracking(key string) bool {
	return regexp.MustCompile(`^(((kubectl|applyset)\.kubernetes\.io|(meta\.)?helm\.sh|kapp\.k14s\.io)/|\w+\.toolkit\.fluxcd\.io/name` +
		`|app\.kubernetes\.io/(instance|managed-by)$|argocd\.argoproj\.io/(instance|tracking-id)$)`).MatchString(key)
}

// CommonMetadata gives labels and annotations to all objects. Those that must not be on all go to the members' pods.
func (c *Cluster) CommonMetadata(given *source.Field) {
	carry := func(kind string, whyNotCommon func(key, value string) string) {
		for _, entry := range given.At(kind).Entries() {
			switch {
			case !entry.IsScalar():
			case entry.Key == "app.kubernetes.io/managed-by", c.peer.marks(entry.Key + ":" + entry.Peek()):
				entry.Leave(report.Trivial("Howdah sets its own"))
			case isTracking(entry.Key), whyNotCommon(source.Example(entry.Key), source.Example(entry.Peek())) != "":
				c.Spec.At("pod").Child(kind).SetEntry(entry)
				entry.Note(report.Changed("only the members' pods get it"))
			default:
				c.Spec.At("commonMetadata").Child(kind).SetEntry(entry)
			}
		}
	}
	for _, label := range given.At("labels").Entries() {
		c.IdentifyBy(label.Key, label.Peek())
	}
	carry("labels", resources.CheckCommonLabel)
	carry("annotations", resources.CheckCommonAnnotation)
}

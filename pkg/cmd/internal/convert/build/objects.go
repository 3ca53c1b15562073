package build

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// convertSelectors converts the user's own objects that select the old cluster's pods.
func (c *Cluster) convertSelectors() {
	var policies isolation
	for _, d := range c.input {
		given, isObject := d.Root.At("spec").Value().(map[string]any)
		if !isObject {
			continue
		}
		switch spec := runtime.DeepCopyJSON(given); {
		case d.Is("", "Service") && c.isNear(d):
			c.service(d, spec)
		case d.Is("monitoring.coreos.com", "PodMonitor"):
			c.podMonitor(d, spec)
		case d.Is("networking.k8s.io", "NetworkPolicy"):
			policies.add(c.networkPolicy(d, spec))
		case strings.HasSuffix(d.GetKind(), "NetworkPolicy"), d.GetKind() == "AuthorizationPolicy":
			c.otherPolicy(d)
		}
	}
	c.admitOwnTraffic(policies)
}

// addCopy adds a document with another name and spec to the result.
func (c *Cluster) addCopy(d *source.Document, name string, spec map[string]any) {
	d.UseWhole()
	metadata := c.addObject(d.GetAPIVersion(), d.GetKind(), name, spec)
	if delete(metadata, "namespace"); d.GetNamespace() != "" {
		metadata["namespace"] = d.GetNamespace()
	}
	for _, kind := range []string{"labels", "annotations"} {
		kept := map[string]any{}
		for _, entry := range d.Root.At("metadata").Child(kind).Entries() {
			if entry.IsScalar() && !isTracking(entry.Key) {
				kept[entry.Key] = entry.Peek()
			}
		}
		if len(kept) > 0 {
			metadata[kind] = kept
		}
	}
}

// copyName lets a copy stand beside the original, which the old cluster needs for as long as it runs.
func (c *Cluster) copyName(d *source.Document) string {
	name := d.GetName() + "-howdah"
	if d.Used() { // for another cluster too
		name = d.GetName() + "-" + c.NewName
	}
	return name
}

func plainLabels(labels map[string]string) map[string]any {
	plain := map[string]any{}
	for key, value := range labels {
		plain[key] = value
	}
	return plain
}

func matching(labels map[string]string) map[string]any {
	return map[string]any{"matchLabels": plainLabels(labels)}
}

func mappingsIn(list any) (mappings []map[string]any) {
	items, _ := list.([]any)
	for _, item := range items {
		if mapping, ok := item.(map[string]any); ok {
			mappings = append(mappings, mapping)
		}
	}
	return mappings
}

func (c *Cluster) podMonitor(d *source.Document, spec map[string]any) {
	labels, outcome := c.translate(spec["selector"])
	if outcome != translated || d.Root.At("metadata.ownerReferences") != nil || !c.isNear(d) && spec["namespaceSelector"] == nil {
		return
	}
	spec["selector"] = matching(labels)
	for _, endpoint := range mappingsIn(spec["podMetricsEndpoints"]) {
		for _, key := range []string{"targetPort", "portNumber", "path", "scheme", "tlsConfig"} {
			delete(endpoint, key)
		}
		endpoint["port"] = naming.PortNameMetrics
	}
	c.addCopy(d, c.copyName(d), spec)
	c.NoteMetrics()
}

// NoteMetrics is for a cluster whose metrics were scraped.
func (c *Cluster) NoteMetrics() {
	c.Note(report.After("replace the dashboards, alerts and relabelings that use the old operator's metrics, since Howdah's have other names"))
}

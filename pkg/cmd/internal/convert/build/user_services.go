package build

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/draft"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// service converts a Service of the user's own, if it selects the old cluster's pods. It may change spec.
func (c *Cluster) service(d *source.Document, spec map[string]any) {
	if d.Root.At("metadata.ownerReferences") != nil {
		return // the old operator's own
	}
	ports := mappingsIn(spec["ports"])
	labels, outcome := c.translate(map[string]any{"matchLabels": spec["selector"]})
	switch {
	// An application's pods may have the same labels of the user's.
	case outcome == unrelated, !c.peer.IsMentionedIn(d) && !slices.ContainsFunc(ports, leadsToPostgres):
		return
	case outcome == untranslatable:
		d.UseWhole()
		d.Note("spec.selector", report.Lost(report.Access, "it has a label of the old operator's that has no counterpart"))
		return
	}
	if len(labels) == 1 { // without this, it would lead to poolers and scratch pods too
		maps.Copy(labels, MemberLabels())
	}
	if c.Follow && c.fitsAlias(d, ports) && c.serviceAsAlias(d, labels) {
		return
	}
	for _, port := range ports {
		if target, isNumber := newPort(targetPort(port)).(int64); isNumber && target != targetPort(port) {
			port["targetPort"] = target
		}
	}
	spec["selector"] = plainLabels(labels)
	if !c.Follow {
		c.addCopy(d, d.GetName(), spec)
		d.Note("spec.selector", report.Changed("it selects the new cluster as soon as the manifest is applied"))
		return
	}
	// Applied with the cluster, it would lead clients to a copy that takes no writes.
	d.UseWhole()
	patch, _ := json.Marshal([]map[string]any{ // it came from JSON
		{"op": "add", "path": "/spec/selector", "value": spec["selector"]}, {"op": "add", "path": "/spec/ports", "value": spec["ports"]},
	})
	c.atCutover = append(c.atCutover, report.Move("run this at once, and make the same edit in that Service's manifest: "+
		"kubectl patch service %s%s --type=json -p '%s'", d.GetName(), c.namespaceFlag(), patch))
}

func targetPort(port map[string]any) any {
	if target := port["targetPort"]; target != nil {
		return target
	}
	return port["port"]
}

// newPort returns the port of the new pods that has the purpose of one of the old pods'. Any other stays as it is.
func newPort(old any) any {
	switch old {
	case int64(9187), int64(9127), "metrics", "exporter":
		return int64(naming.PortMetrics)
	case "postgresql", "pgbouncer", "postgres":
		return int64(naming.PortPostgres)
	}
	return old
}

func leadsToPostgres(port map[string]any) bool {
	return newPort(targetPort(port)) == int64(naming.PortPostgres)
}

// fitsAlias reports whether an alias can say all that a Service does.
func (c *Cluster) fitsAlias(d *source.Document, ports []map[string]any) bool {
	spec := d.Root.At("spec")
	// A load balancer's address or route may be chosen by a label, which the cutover removes.
	needsLabels := spec.At("type").Peek() == "LoadBalancer" &&
		slices.ContainsFunc(d.Root.At("metadata.labels").Entries(), func(label *source.Field) bool { return !isTracking(label.Key) })
	hasMore := slices.ContainsFunc(spec.Entries(), func(entry *source.Field) bool {
		return !slices.Contains([]string{"selector", "ports", "type", "loadBalancerSourceRanges"}, entry.Key)
	})
	return !needsLabels && !hasMore && c.Spec.At("expose.aliases").Lookup(d.GetName()) == nil &&
		len(ports) == 1 && ports[0]["port"] == int64(naming.PortPostgres) && ports[0]["nodePort"] == nil && leadsToPostgres(ports[0])
}

// serviceAsAlias has the cutover take a Service over, so that its clients wait no longer than the others. It reports
// whether an alias can lead to the pods that have some labels.
func (c *Cluster) serviceAsAlias(d *source.Document, labels map[string]string) bool {
	var target v1alpha1.AliasTarget
	switch component := labels[naming.LabelComponent]; {
	case labels[naming.LabelRole] != "":
		target = v1alpha1.AliasTargetPrimary
	case labels[naming.LabelStandby] != "":
		target = v1alpha1.AliasTargetStandbys
	case component == naming.ComponentMember:
		target = v1alpha1.AliasTargetAny
	case component == naming.ComponentPooler, component == naming.ComponentNamedPooler:
		target = v1alpha1.AliasTargetPooler
	default:
		return false
	}
	spec := d.Root.At("spec")
	alias := c.Alias(d.GetName(), target, spec)
	alias.At("poolerName").Set(labels[naming.LabelPooler], spec)
	Expose(alias, spec.At("type"), nil)
	alias.At("loadBalancerSourceRanges").Copy(spec.At("loadBalancerSourceRanges"))
	keepAnnotations(alias.At("annotations"), d)
	d.UseWhole()
	spec.Note(report.Before("the cutover takes this Service over, as an entry of spec.expose.aliases. " +
		"Remove its manifest in such a way that the Service stays, or suspend whatever applies it"))
	return true
}

func keepAnnotations(into *draft.Node, d *source.Document) {
	for _, entry := range d.Root.At("metadata.annotations").Entries() {
		if entry.IsScalar() && !isTracking(entry.Key) {
			into.SetEntry(entry)
		}
	}
}

package build

import (
	"slices"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/draft"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// Alias gives one of the old cluster's Services' names to the new one.
func (c *Cluster) Alias(name string, target v1alpha1.AliasTarget, from *source.Field) *draft.Node {
	alias := c.Spec.At("expose.aliases").Named(name, from)
	alias.At("target").Set(string(target), from)
	return alias
}

// Expose carries over a Service's type and annotations.
func Expose(alias *draft.Node, kind, annotations *source.Field) {
	if kind.Text() != "ClusterIP" {
		alias.At("type").SetText(kind)
	}
	alias.At("annotations").SetEntries(annotations)
}

// LeaveNodePort is for the number of a node port, which a spec cannot choose.
func (c *Cluster) LeaveNodePort(number *source.Field) {
	switch {
	case number.Peek() == "0":
		number.Take()
	case c.Follow:
		number.Leave(report.Changed("the Service keeps it at the cutover, but gets another if it is ever created again"))
	default:
		number.Leave(report.Lost(report.Access, "Kubernetes chooses the node port. A cutover keeps the old one, so convert with --follow"))
	}
}

// exposeOwnServices is for an alias that has the name of one of Howdah's own Services, whose type is set elsewhere.
func (c *Cluster) exposeOwnServices() {
	keys := []string{"type", "annotations", "loadBalancerSourceRanges"}
	for _, alias := range c.Spec.At("expose.aliases").Present() {
		if !slices.ContainsFunc(keys, func(key string) bool { return !alias.At(key).Absent() }) {
			continue
		}
		var own *draft.Node
		switch name, pooler := alias.Name(), alias.At("poolerName").Text(); {
		case name == naming.PrimaryService(c.NewName):
			own = c.Spec.At("expose.primary")
		case name == naming.StandbyService(c.NewName):
			own = c.Spec.At("expose.standbys")
		case name == naming.NamedPoolerService(c.NewName, pooler) && pooler != "":
			own = c.Spec.At("poolers").Lookup(pooler).At("expose")
		case name == naming.PoolerService(c.NewName) && alias == c.pooler.Alias:
			// The Service of spec.pooler has no such settings. As an entry of spec.poolers, the set leaves its name to the alias.
			settings := c.pooler.Spec
			c.namePooler(&c.pooler, "primary", settings.From)
			settings.MoveTo(c.pooler.Spec)
			continue
		default:
			continue
		}
		for _, key := range keys {
			alias.At(key).MoveTo(own.At(key))
		}
	}
}

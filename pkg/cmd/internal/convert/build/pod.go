package build

import (
	"slices"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/draft"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// Environment carries over the variables, except those that PostgreSQL would not get.
func (c *Cluster) Environment(variables, sources *source.Field) {
	ignored := func(name string) report.Finding {
		return report.Dropped("PostgreSQL gets no variable that starts with PG, LC_ or LANG, such as %s. "+
			"Use spec.parameters, or spec.bootstrap.initdb.locale", name)
	}
	for _, variable := range variables.Items() {
		if name := variable.At("name").Peek(); postgres.IgnoresVariable(name) && !variable.Taken() {
			variable.Leave(ignored(name))
		}
	}
	// Without its prefix alone, a source would set other variables than before.
	for _, given := range sources.Items() {
		if prefix := given.At("prefix").Peek(); postgres.IgnoresVariable(prefix) {
			given.Leave(ignored(prefix + "*"))
		}
	}
	c.Spec.At("pod.env").Copy(variables)
	c.Spec.At("pod.envFrom").Copy(sources)
}

// Spread drops the selectors, which match the old pods. Without one, a constraint counts the members.
func (c *Cluster) Spread(constraints *source.Field) {
	for _, constraint := range constraints.Items() {
		for _, key := range []string{"labelSelector", "matchLabelKeys"} {
			constraint.At(key).Leave(report.Trivial("the constraint counts the new cluster's members"))
		}
	}
	c.Spec.At("pod.topologySpreadConstraints").Copy(constraints)
}

// PodAffinity copies a podAffinity or a podAntiAffinity. What selects the old cluster's pods then selects the new one's.
func (c *Cluster) PodAffinity(into *draft.Node, given *source.Field) {
	into.Copy(given)
	terms := into.At("requiredDuringSchedulingIgnoredDuringExecution").Present()
	for _, weighted := range into.At("preferredDuringSchedulingIgnoredDuringExecution").Present() {
		terms = append(terms, weighted.At("podAffinityTerm"))
	}
	for _, term := range terms {
		selector := term.At("labelSelector")
		switch labels, outcome := c.translate(selector.Plain()); outcome {
		case translated:
			from := selector.From
			selector.Clear()
			selector.At("matchLabels").SetMap(labels, from)
		case untranslatable:
			selector.From.Note(report.Dropped("it selects pods by a label of the old operator's that has no counterpart"))
		}
	}
}

// Containers copies containers, without their mounts of the old operator's volumes.
func (c *Cluster) Containers(into *draft.Node, given *source.Field, ownVolumes ...string) {
	for _, container := range given.Items() {
		for _, mount := range container.At("volumeMounts").Items() {
			if slices.Contains(ownVolumes, mount.At("name").Peek()) {
				mount.Leave(report.Dropped("a member's volume is named data, and is laid out differently"))
			}
		}
	}
	into.Copy(given)
}

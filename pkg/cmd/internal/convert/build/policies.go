package build

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// isolation says in which directions NetworkPolicies restrict a cluster's pods.
type isolation struct {
	ingress, egress bool
	// scrapers are rules that admit Prometheus, from policies that are not copied.
	scrapers []any
}

func (i *isolation) add(other isolation) {
	i.ingress, i.egress = i.ingress || other.ingress, i.egress || other.egress
	i.scrapers = append(i.scrapers, other.scrapers...)
}

// networkPolicy copies a policy that selects the old cluster's pods, as its subject or as peers.
func (c *Cluster) networkPolicy(d *source.Document, spec map[string]any) (restricts isolation) {
	worst := unrelated
	convert := func(holder map[string]any) bool {
		labels, outcome := c.translate(holder["podSelector"])
		if worst = max(worst, outcome); outcome == translated {
			holder["podSelector"] = matching(labels)
		}
		return outcome == translated
	}
	isSubject := c.isNear(d) && convert(spec)
	for _, rule := range slices.Concat(mappingsIn(spec["ingress"]), mappingsIn(spec["egress"])) {
		for _, direction := range []string{"from", "to"} {
			peers, _ := rule[direction].([]any)
			for _, peer := range mappingsIn(peers) {
				// Without a label of the old operator's, it may select an application's pods too.
				original, mayBeNear := maps.Clone(peer), c.isNear(d) || peer["namespaceSelector"] != nil
				if mayBeNear && convert(peer) && !c.peer.marks(unquoted(original)) {
					peers = append(peers, original)
					rule[direction] = peers
				}
			}
		}
	}
	if worst == untranslatable {
		d.UseWhole()
		d.Note("", report.Lost(report.Access, "it has a label of the old operator's that has no counterpart"))
		return isolation{}
	}
	// A policy for the whole namespace applies to the new pods as it is.
	subject := d.Root.At("spec.podSelector")
	coversAll := c.isNear(d) && subject.At("matchLabels").Empty() && subject.At("matchExpressions").Empty()
	if isSubject || coversAll {
		types, stated := spec["policyTypes"].([]any)
		restricts = isolation{
			ingress: !stated || slices.Contains(types, "Ingress"),
			egress:  slices.Contains(types, "Egress") || !stated && spec["egress"] != nil,
		}
		if scrapers := convertPorts(mappingsIn(spec["ingress"])); coversAll {
			restricts.scrapers = scrapers
		}
	}
	if worst == translated {
		c.addCopy(d, c.copyName(d), spec)
	}
	return restricts
}

// convertPorts changes ingress rules to the new pods' ports, and returns those parts of them that are for metrics.
func convertPorts(rules []map[string]any) (scrapers []any) {
	for _, rule := range rules {
		for _, port := range mappingsIn(rule["ports"]) {
			if port["port"] == nil {
				continue
			}
			if port["port"] = newPort(port["port"]); port["port"] == int64(naming.PortMetrics) {
				scraper := maps.Clone(rule)
				scraper["ports"] = []any{port}
				scrapers = append(scrapers, scraper)
			}
		}
	}
	return scrapers
}

// otherPolicy reports a policy of a network plugin or a service mesh that selects the old cluster's pods, by its name or
// together with those of all clusters.
func (c *Cluster) otherPolicy(d *source.Document) {
	text := specText(d)
	namesSome := regexp.MustCompile(regexp.QuoteMeta(c.peer.ClusterLabel) + `(:|,operator:In|\s*==|\s+in\b)`).MatchString(text)
	if c.peer.IsMentionedIn(d) && (strings.Contains(text, c.OldName()) || !namesSome && c.isNear(d)) {
		d.UseWhole()
		d.Note("", report.Lost(report.Access, "only Kubernetes' own NetworkPolicy is converted. Add a copy that selects %s: %s, "+
			"and admits the members and Howdah's operator to port %d", naming.LabelCluster, c.NewName, naming.PortAgent))
	}
}

// admitOwnTraffic adds policies for the connections that Howdah needs, and that the user's policies know nothing of.
func (c *Cluster) admitOwnTraffic(restricted isolation) {
	if !restricted.ingress && !restricted.egress {
		return
	}
	pods := func(key, name string) map[string]any {
		return map[string]any{"podSelector": matching(map[string]string{key: name})}
	}
	rule := func(direction string, peer map[string]any, ports ...int64) any {
		var list []any
		for _, port := range ports {
			list = append(list, map[string]any{"port": port})
		}
		return map[string]any{direction: []any{peer}, "ports": list}
	}
	own, old := pods(naming.LabelCluster, c.NewName), pods(c.peer.ClusterLabel, c.OldName())
	spec := pods(naming.LabelCluster, c.NewName)
	var types []any
	if restricted.ingress {
		operator := map[string]any{"namespaceSelector": matching(map[string]string{"kubernetes.io/metadata.name": "howdah-system"})}
		ingress := []any{rule("from", own, naming.PortPostgres, naming.PortAgent), rule("from", operator, naming.PortAgent)}
		spec["ingress"], types = append(ingress, restricted.scrapers...), append(types, "Ingress")
		c.Note(report.Before("if Howdah's operator is not in the namespace howdah-system, correct NetworkPolicy %s-members", c.NewName))
	}
	if restricted.egress {
		egress := []any{rule("to", own, naming.PortPostgres, naming.PortAgent)}
		if c.Follow {
			egress = append(egress, rule("to", old, naming.PortPostgres))
		}
		spec["egress"], types = egress, append(types, "Egress")
	}
	spec["policyTypes"] = types
	c.addObject("networking.k8s.io/v1", "NetworkPolicy", c.NewName+"-members", spec)
	if c.Follow && restricted.ingress {
		spec := pods(c.peer.ClusterLabel, c.OldName())
		spec["policyTypes"], spec["ingress"] = []any{"Ingress"}, []any{rule("from", own, naming.PortPostgres)}
		c.addObject("networking.k8s.io/v1", "NetworkPolicy", c.NewName+"-source", spec)
	}
}

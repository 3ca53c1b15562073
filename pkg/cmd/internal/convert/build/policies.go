package build

import (
	"slices"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// isolation says in which directions NetworkPolicies restrict a cluster's pods.
type isolation struct{ ingress, egress bool }

func (i *isolation) add(other isolation) {
	i.ingress, i.egress = i.ingress || other.ingress, i.egress || other.egress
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
		for _, peer := range slices.Concat(mappingsIn(rule["from"]), mappingsIn(rule["to"])) {
			if c.isNear(d) || peer["namespaceSelector"] != nil {
				convert(peer)
			}
		}
	}
	switch worst {
	case unrelated:
		return isolation{}
	case untranslatable:
		d.UseWhole()
		d.Note("", report.Lost(report.Access, "it has a label of the old operator's that has no counterpart"))
		return isolation{}
	}
	c.addCopy(d, c.copyName(d), spec)
	if !isSubject {
		return isolation{}
	}
	for _, rule := range mappingsIn(spec["ingress"]) {
		for _, port := range mappingsIn(rule["ports"]) {
			switch port["port"] {
			case int64(9187), int64(9127), "metrics", "exporter":
				port["port"] = int64(naming.PortMetrics)
			case "postgresql", "pgbouncer":
				port["port"] = int64(naming.PortPostgres)
			}
		}
	}
	types, stated := spec["policyTypes"].([]any)
	return isolation{
		ingress: !stated || slices.Contains(types, "Ingress"),
		egress:  slices.Contains(types, "Egress") || !stated && spec["egress"] != nil,
	}
}

// admitOwnTraffic adds policies for the connections that Howdah needs, and that the copied policies know nothing of.
func (c *Cluster) admitOwnTraffic(restricted isolation) {
	if restricted == (isolation{}) {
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
		spec["ingress"] = []any{rule("from", own, naming.PortPostgres, naming.PortAgent), rule("from", operator, naming.PortAgent)}
		types = append(types, "Ingress")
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

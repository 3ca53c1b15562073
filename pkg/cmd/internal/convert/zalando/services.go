package zalando

import (
	"cmp"
	"strings"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/build"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/draft"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
)

func (c cluster) services() {
	old := c.Old
	primary := c.Alias(c.OldName(), v1alpha1.AliasTargetPrimary, nil)
	c.expose(primary, "Master", cmp.Or(old.At("enableMasterLoadBalancer"), old.At("useLoadBalancer")), old.At("masterServiceAnnotations"))
	standbys := c.Alias(c.OldName()+"-repl", v1alpha1.AliasTargetStandbys, nil)
	c.expose(standbys, "Replica", cmp.Or(old.At("enableReplicaLoadBalancer"), old.At("replicaLoadBalancer")), old.At("replicaServiceAnnotations"))
	c.IdentifyBy("cluster-name", c.OldName())
	c.MapLabel("team", old.At("teamId").Peek(), nil)
	c.MapLabel("application", "spilo", build.MemberLabels())
	c.MapLabel("spilo-role", "master", build.PrimaryLabels())
	c.MapLabel("spilo-role", "replica", build.StandbyLabels())
}

// expose takes the part of the fields' names that tells the Service, such as MasterPooler.
func (c cluster) expose(alias *draft.Node, which string, balancer, annotations *source.Field) {
	switch nodePort := c.Old.At("enable" + which + "NodePort"); {
	case nodePort.IsOn():
		alias.At("type").Set("NodePort", nodePort)
		balancer.Take()
		c.LeaveNodePort(c.Old.At(strings.ToLower(which[:1]) + which[1:] + "NodePort"))
	case balancer.IsOn():
		alias.At("type").Set("LoadBalancer", balancer)
		ranges := alias.At("loadBalancerSourceRanges")
		for _, network := range c.Old.At("allowedSourceRanges").Items() {
			ranges.Add().SetText(network)
		}
		if ranges.Absent() {
			ranges.Add().Set("127.0.0.1/32", balancer)
			balancer.Note(report.Changed("with no allowedSourceRanges it admits nobody, as before. List your networks in loadBalancerSourceRanges"))
		}
	}
	alias.At("annotations").SetEntries(c.Old.At("serviceAnnotations"))
	alias.At("annotations").SetEntries(annotations)
}

func (c cluster) poolers() {
	given, enabled := c.Old.At("connectionPooler"), c.Old.At("enableConnectionPooler")
	if on, set := enabled.Flag(); on || !set && given != nil {
		c.pooler("-pooler", "Master", v1alpha1.PoolerTargetPrimary, cmp.Or(enabled, given))
	}
	if enabled := c.Old.At("enableReplicaConnectionPooler"); enabled.IsOn() {
		c.pooler("-pooler-repl", "Replica", v1alpha1.PoolerTargetStandbys, enabled)
	}
}

func (c cluster) pooler(suffix, role string, target v1alpha1.PoolerTarget, from *source.Field) {
	given := c.Old.At("connectionPooler")
	pooler := c.AddPooler(c.OldName()+suffix, "repl", target, from)
	pooler.SetReplicas(given.At("numberOfInstances"), 2)
	pooler.SetMode(given.At("mode"), "transaction")
	// That operator's limit is for all pods together.
	total, set := given.At("maxDBConnections").Number()
	if !set {
		total = 60
		given.At("maxDBConnections").Leave(report.Dropped("it is no whole number. Set serverConnections, which is for each pod"))
	}
	replicas, _ := pooler.Spec.At("replicas").Value.(int64)
	pooler.Spec.At("serverConnections").Set(max(total/max(cmp.Or(replicas, 2), 1), 1), given.At("maxDBConnections"))
	for _, kind := range given.At("resources").Entries() {
		pooler.Spec.At("resources").Child(kind.Key).SetEntries(kind)
	}
	c.MapLabel("connection-pooler", c.OldName()+suffix, pooler.Labels)
	c.MapLabel("application", "db-connection-pooler", c.AnyPoolerLabels())
	c.expose(pooler.Alias, role+"Pooler", c.Old.At("enable"+role+"PoolerLoadBalancer"), c.Old.At(strings.ToLower(role)+"ServiceAnnotations"))
}

package crunchy

import (
	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/build"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/draft"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
)

func (c cluster) services() {
	checkPort(c.Old.At("port"))
	c.Alias(c.OldName()+"-primary", v1alpha1.AliasTargetPrimary, nil)
	c.expose(c.Alias(c.OldName()+"-ha", v1alpha1.AliasTargetPrimary, nil), c.Old.At("service"))
	c.expose(c.Alias(c.OldName()+"-replicas", v1alpha1.AliasTargetStandbys, nil), c.Old.At("replicaService"))
}

func checkPort(port *source.Field) {
	if port != nil && source.Defaults(port.Text()) != "5432" {
		port.Leave(report.Lost(report.Access, "every Service of Howdah's has the port 5432"))
	}
}

func (c cluster) expose(alias *draft.Node, service *source.Field) {
	build.Expose(alias, service.At("type"), service.At("metadata.annotations"))
	c.LeaveNodePort(service.At("nodePort"))
	for _, key := range []string{"externalTrafficPolicy", "internalTrafficPolicy"} {
		if policy := service.At(key); policy.Peek() == "Cluster" {
			policy.Take()
		}
	}
}

func (c cluster) pooler(given *source.Field) {
	if given == nil {
		return
	}
	checkPort(given.At("port"))
	pooler := c.AddPooler(c.OldName()+"-pgbouncer", "", v1alpha1.PoolerTargetPrimary, given)
	pooler.SetReplicas(given.At("replicas"), 1)
	pooler.SetMode(given.At("config.global.pool_mode"), "session")
	pooler.SetParameters(given.At("config.global"))
	build.SetResources(pooler.Spec, given.At("resources"))
	pooler.SetPod(given.At("metadata"), given)
	c.expose(pooler.Alias, given.At("service"))
	c.LeavePoolerCertificate(given.At("customTLSSecret"))
	given.At("config.databases").Leave(report.Lost(report.Access, "poolers serve every database, under its own name"))
	c.MapLabel(group+"/role", "pgbouncer", pooler.Labels)
}

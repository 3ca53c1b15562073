package cnpg

import (
	"cmp"
	"slices"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/build"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/draft"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
)

// services gives the new cluster the old one's Services, and says which of its pods have which old labels.
func (c cluster) services() {
	targets := map[string]v1alpha1.AliasTarget{"rw": v1alpha1.AliasTargetPrimary, "ro": v1alpha1.AliasTargetStandbys, "r": v1alpha1.AliasTargetAny}
	given := c.Old.At("managed.services")
	var disabled []string
	for _, kind := range given.At("disabledDefaultServices").Items() {
		disabled = append(disabled, kind.Text())
	}
	for _, kind := range []string{"rw", "ro", "r"} {
		if !slices.Contains(disabled, kind) {
			c.Alias(c.OldName()+"-"+kind, targets[kind], nil)
		}
	}
	for _, service := range given.At("additional").Items() {
		template := service.At("serviceTemplate")
		name, target := template.At("metadata.name").Text(), targets[service.At("selectorType").Text()]
		if name == "" || target == "" {
			service.Leave(report.Lost(report.Access, "it needs a name, and the selectorType rw, ro or r"))
			continue
		}
		c.expose(c.Alias(name, target, service), template)
	}
	c.IdentifyBy("postgresql", c.OldName())
	c.MapLabel("cnpg.io/podRole", "instance", build.MemberLabels())
	// An application's pods often have the cluster's name as their instance too, so that label identifies nothing.
	c.IdentifyBy("app.kubernetes.io/name", "postgresql")
	c.IdentifyBy("app.kubernetes.io/managed-by", "cloudnative-pg")
	c.IdentifyBy("app.kubernetes.io/component", "database")
	c.MapLabel("app.kubernetes.io/component", "database", build.MemberLabels())
	c.MapLabel("app.kubernetes.io/instance", c.OldName(), nil)
	for _, key := range []string{"role", "cnpg.io/instanceRole"} {
		c.MapLabel(key, "primary", build.PrimaryLabels())
		c.MapLabel(key, "replica", build.StandbyLabels())
	}
}

func (c cluster) expose(alias *draft.Node, template *source.Field) {
	build.Expose(alias, template.At("spec.type"), template.At("metadata.annotations"))
	alias.At("loadBalancerSourceRanges").Copy(template.At("spec.loadBalancerSourceRanges"))
	if policy := template.At("spec.externalTrafficPolicy"); policy.Peek() == "Cluster" {
		policy.Take()
	}
	for _, port := range template.At("spec.ports").Items() {
		switch source.Defaults(port.At("port").Peek()) {
		case "5432":
			c.LeaveNodePort(port.At("nodePort"))
			port.Take()
		case "9187", "9127":
			port.Leave(report.Dropped("an alias has no port for metrics"))
		default:
			port.Leave(report.Lost(report.Access, "every Service of Howdah's has the port 5432"))
		}
	}
	template.At("spec.loadBalancerIP").Leave(report.Lost(report.Access, "an alias has no such field. "+
		"Ask for the address with the annotation that your load balancer has for it"))
	if class := template.At("spec.loadBalancerClass"); class.Peek() != "" {
		alias.At("type").Clear()
		alias.At("loadBalancerSourceRanges").Clear()
		class.Leave(report.Lost(report.Access, "an alias has no class, and the default one may be public, so this alias has no "+
			"load balancer. Write a Service of your own for that"))
	}
}

func (c cluster) poolers() {
	rules := source.Rules{}.
		Add(report.Lost(report.Access, "poolers have no rules of their own. Put these in spec.hba"), "spec.pgbouncer.pg_hba").
		Add(report.Trivial("poolers get the passwords from Howdah"), `spec.pgbouncer.authQuery spec.pgbouncer.authQuerySecret
			spec.pgbouncer.serverTLSSecret spec.pgbouncer.serverCASecret`).
		Add(report.Trivial("poolers run Howdah's image, without privileges and under an account of their own"), `spec.pgbouncer.image
			spec.pgbouncer.imageCatalogRef spec.template.spec.containers[].image spec.template.spec.containers[].securityContext
			spec.template.spec.securityContext spec.template.spec.initContainers[].resources spec.serviceAccountName`).
		Add(report.Trivial("poolers are replaced one at a time, and paused for a switchover"), "spec.deploymentStrategy spec.pgbouncer.paused").
		Add(report.Trivial("it concerns the old operator's metrics"), "spec.monitoring")
	for _, d := range c.companions("Pooler", rules) {
		given := d.Root.At("spec")
		kind := cmp.Or(given.At("type").Text(), "rw")
		target := v1alpha1.PoolerTargetStandbys
		switch kind {
		case "rw":
			target = v1alpha1.PoolerTargetPrimary
		case "ro":
		case "r":
			given.At("type").Note(report.Changed("these poolers lead only to the standbys"))
		default:
			given.Leave(report.Lost(report.Access, "its type is none of rw, ro and r"))
			continue
		}
		pooler := c.AddPooler(d.GetName(), kind, target, given)
		pooler.SetReplicas(given.At("instances"), 1)
		pooler.SetMode(given.At("pgbouncer.poolMode"), "session")
		pooler.SetParameters(given.At("pgbouncer.parameters"))
		if given.At("pgbouncer.parameters.client_tls_sslmode") == nil {
			c.Note(report.Before("see that no client of a pooler has sslmode=disable, since Howdah's poolers require TLS"))
		}
		c.LeavePoolerCertificate(given.At("pgbouncer.clientTLSSecret"))
		pod := given.At("template.spec")
		container := pod.At("containers").Named("pgbouncer")
		container.At("name").Take()
		pod.At("initContainers").Named("bootstrap-controller").At("name").Take()
		build.SetResources(pooler.Spec, first(container.At("resources"), pod.At("resources")))
		pooler.SetPod(given.At("template.metadata"), pod)
		c.expose(pooler.Alias, given.At("serviceTemplate"))
		c.podMonitor(given.At("monitoring.enablePodMonitor"))
		c.MapLabel("cnpg.io/poolerName", d.GetName(), pooler.Labels)
		c.MapLabel("cnpg.io/podRole", "pooler", c.AnyPoolerLabels())
		c.MapLabel("app.kubernetes.io/component", "pooler", c.AnyPoolerLabels())
	}
}

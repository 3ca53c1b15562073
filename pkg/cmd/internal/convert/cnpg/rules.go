package cnpg

import (
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
)

func clusterRules() source.Rules {
	return source.Rules{}.
		Add(report.Lost(report.Access, "Howdah cannot read it"), "spec.postgresql.pg_hba spec.enableSuperuserAccess").
		Add(report.Lost(report.Access, "write it as a rule in spec.hba"), "spec.postgresql.ldap").
		Add(report.Lost(report.Access, "a member has no pg_ident.conf"), "spec.postgresql.pg_ident").
		Add(report.Lost(report.Access, "a listed role's password does not expire. Set login: false when it is due"), "spec.managed.roles[].validUntil").
		Add(report.Lost(report.Passwords, "Howdah cannot read it"), "spec.managed.roles[].passwordSecret spec.bootstrap.initdb.secret").
		Add(report.Lost(report.Extensions, "Howdah cannot read it"), "spec.postgresql.shared_preload_libraries").
		Add(report.Dropped("move the tables to the default tablespace first, or to one on the volume for data"), "spec.tablespaces").
		Add(report.Dropped("put the queries in a ConfigMap, and name that in spec.monitoring.queries"), "spec.monitoring.customQueriesSecret").
		Add(report.Dropped("only the members can be synchronous standbys"),
			"spec.postgresql.synchronous.standbyNamesPre spec.postgresql.synchronous.standbyNamesPost").
		Add(report.Dropped("set the variables in spec.pod.env. Howdah sets PROJ_DATA and GDAL_DATA itself"), "spec.postgresql.extensions[].env").
		Add(report.Trivial("the synchronous standbys follow from the members and their zones"),
			"spec.postgresql.synchronous spec.postgresql.syncReplicaElectionConstraint").
		Add(report.Trivial("a rollout always restarts the standbys, and then switches over"),
			"spec.primaryUpdateStrategy spec.primaryUpdateMethod spec.nodeMaintenanceWindow spec.enablePDB").
		Add(report.Trivial("Howdah has its own way to start, watch and stop PostgreSQL"),
			`spec.startDelay spec.stopDelay spec.smartShutdownTimeout spec.switchoverDelay spec.livenessProbeTimeout spec.probes
			spec.primaryLease spec.postgresql.promotionTimeout spec.ephemeralVolumesSizeLimit spec.imagePullPolicy spec.logLevel
			spec.postgresql.extensions[].image.pullPolicy`).
		Add(report.Trivial("members keep slots for each other, and carry logical slots over"), "spec.replicationSlots").
		Add(report.Trivial("Howdah authenticates its own connections"),
			"spec.certificates.replicationTLSSecret spec.certificates.clientCASecret spec.podSelectorRefs").
		Add(report.Trivial("containers always run without privileges"), "spec.securityContext").
		Add(report.Trivial("it concerns the old operator's metrics"), "spec.monitoring").
		Add(report.Trivial("the old operator ignores it"),
			"spec.serviceAccountTemplate.metadata.name spec.storage.pvcTemplate.metadata spec.walStorage.pvcTemplate.metadata").
		Add(report.Trivial("it is only a description"), "spec.description spec.managed.roles[].comment").
		Add(report.Trivial("enableSuperuserAccess is off"), "spec.superuserSecret").
		Add(report.Trivial("the password is always in the key password"), "spec.managed.roles[].passwordSecret.key").
		Add(report.Trivial("nothing here reads from it"), "spec.externalClusters").
		Add(report.Trivial("Howdah keeps its own Services as they are specified"), "spec.managed.services.additional[].updateStrategy").
		Add(report.Trivial("Howdah chooses the member that takes a backup"), "spec.backup.target").
		Add(report.Trivial("the cluster has no object store of this kind"), "spec.backup.retentionPolicy")
}

func unused(d *source.Document) report.Finding {
	if cluster := d.Root.At("spec.cluster.name").Peek(); cluster != "" && d.GetKind() != "Backup" {
		return report.Dropped("its cluster %s is not in the input, or is in another namespace", cluster)
	}
	return report.Trivial("no cluster here needs it any more")
}

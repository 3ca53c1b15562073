package convert_test

import (
	"testing"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
)

func cnpgCluster(spec string) string {
	return document("postgresql.cnpg.io/v1", "Cluster", "shop", "spec: {storage: {size: 1Gi}, "+spec+"}")
}

func cnpgCompanion(kind, name, spec string) string {
	return document("postgresql.cnpg.io/v1", kind, name, "spec: {cluster: {name: shop}, "+spec+"}")
}

func objectStore(name, spec string) string {
	return document("barmancloud.cnpg.io/v1", "ObjectStore", name, "spec: {"+spec+"}")
}

const (
	barman = "backup: {barmanObjectStore: {destinationPath: 's3://backups', "
	plugin = "plugins: [{name: barman-cloud.cloudnative-pg.io, isWALArchiver: true, parameters: {barmanObjectName: near}}]"
)

func TestCloudNativePGKeepsNamesAndDefaults(t *testing.T) {
	check(t, cnpgCluster, map[string]example{
		"Services, the Secret and the CA": {
			options: follow, whole: true,
			result: []string{
				"name: shop-rw target: Primary - name: shop-ro target: Standbys - name: shop-r target: Any",
				"passwordSecretName: shop-app secretAliases: - name: shop-app", "host: shop-rw port:",
				"uri: postgresql://$(user|uri):$(password|uri)@shop-rw.$(namespace):5432/app",
				"caSecretName: shop-ca caSecretAliases: - shop-ca", "host: shop-rw.prod.svc secretName: shop-replication", "!superuser",
			},
			notes: []string{"howdah cutover shop-howdah -n prod"},
		},
		"defaults that differ": {
			result: []string{`max_worker_processes: "32"`, "hba: - host all all all scram-sha-256", "locale: C", "members: 1"},
		},
		"a Secret of the user's is not taken over": {
			spec:   "bootstrap: {initdb: {secret: {name: shop-app}}}",
			result: []string{"passwordSecretName: shop-app secretName: shop-app-credentials", "!secretAliases"}, whole: true,
		},
		"a named Secret that the old cluster owns": {
			spec: "bootstrap: {initdb: {secret: {name: old}}}", options: follow, whole: true,
			more:   []string{"{apiVersion: v1, kind: Secret, metadata: {name: old, ownerReferences: [{kind: Cluster, name: shop}]}, stringData: {password: hush}}"},
			result: []string{"passwordSecretName: old secretAliases: - name: old", "!hush"}, notes: []string{"!hush"},
		},
		"the owner refers to the old operator's Secret": {
			spec: "managed: {roles: [{name: app, login: true, passwordSecret: {name: shop-app}}]}", whole: true,
			result: []string{"passwordSecretName: shop-app secretAliases: - name: shop-app", "!-credentials"},
		},
		"postgres": {
			spec: "enableSuperuserAccess: true, postgresql: {pg_hba: [hostssl all postgres 10.0.0.0/8 scram-sha-256]}", whole: true,
			result: []string{"superuser: passwordSecretName: shop-superuser secretAliases: - name: shop-superuser", "all postgres 10.0.0.0/8"},
		},
		"postgres as the owner": {
			spec:   "bootstrap: {initdb: {database: wiki, owner: postgres, secret: {name: mine}}}",
			result: []string{"superuser: passwordSecretName: mine databases: - name: wiki", "!owner", "!roles"}, whole: true,
		},
		"a role whose password was set with SQL": {
			spec: "managed: {roles: [{name: bob, login: true}]}", options: follow, whole: true,
			more:   []string{cnpgCompanion("Database", "d", "name: d, owner: alice")},
			result: []string{"owner: alice", "!name: bob", "!name: alice"},
		},
		"a Database with no name": {
			more: []string{cnpgCompanion("Database", "d", "owner: app")}, notes: []string{"dropped spec: it has no name", "!no counterpart"},
		},
		"a DatabaseRole": {
			more:   []string{cnpgCompanion("DatabaseRole", "r", "name: bob, login: true, createdb: true, inRoles: [pg_monitor], passwordSecret: {name: bob}")},
			result: []string{"name: bob createDatabase: true memberOf: - pg_monitor passwordSecretName: bob"}, whole: true,
		},
		"a password that expires": {spec: "managed: {roles: [{name: bob, validUntil: '2030-01-01T00:00:00Z'}]}", lost: []report.Loss{report.Access}},
		"rules that need more than a member has": {
			spec: `postgresql: {pg_hba: [local all all trust, hostssl all bob all cert, 'host all all ${podselector:web} md5', host all all all ident]}`,
			lost: []report.Loss{report.Access}, result: []string{"hba: - host all all all scram-sha-256"},
			notes: []string{"trivial spec.postgresql.pg_hba[0]", "lost spec.postgresql.pg_hba[1]", "lost spec.postgresql.pg_hba[2]", "lost spec.postgresql.pg_hba[3]"},
		},
		"a minimum that gives way":    {spec: "instances: 2, minSyncReplicas: 1, maxSyncReplicas: 1", result: []string{"durability: Preferred"}},
		"a minimum that does not":     {spec: "instances: 2, postgresql: {synchronous: {method: any, number: 1}}", result: []string{"durability: Required"}},
		"a delay of failover":         {spec: "failoverDelay: 30", result: []string{"detectionTimeoutSeconds: 30"}, whole: true},
		"a volume for WAL":            {spec: "walStorage: {size: 2Gi, storageClass: fast}", result: []string{"wal: size: 2Gi storageClassName: fast"}},
		"an unknown field":            {spec: "novelty: 1", notes: []string{"dropped spec.novelty"}},
		"a parameter that is managed": {spec: "postgresql: {parameters: {wal_level: replica, synchronous_commit: 'off'}}", whole: true, notes: []string{"changed spec.postgresql.parameters.synchronous_commit"}},
		"variables that PostgreSQL would not get": {
			spec: `env: [{name: LANG, value: C}, {name: TZ, value: UTC}, {name: LC_ALL, value: C}, {name: PGTZ, value: UTC}],
				envFrom: [{prefix: PG, secretRef: {name: dropped}}, {secretRef: {name: kept}}]`,
			result: []string{"env: - name: TZ value: UTC envFrom: - secretRef: name: kept", "!dropped"},
			notes:  []string{"spec.env[0]: PostgreSQL gets no", "such as LC_ALL", "such as PGTZ", "spec.envFrom[0]: PostgreSQL gets no"},
		},
		"a PodMonitor":  {spec: "monitoring: {enablePodMonitor: true}", result: []string{"monitoring: podMonitor: {}"}},
		"no PodMonitor": {spec: "monitoring: {enablePodMonitor: false}", result: []string{"!monitoring"}},
		"inherited metadata": {
			spec: `inheritedMetadata: {labels: {team: shop, app.kubernetes.io/instance: old},
				annotations: {owner: me, cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}}`,
			result: []string{"commonMetadata: labels: team: shop annotations: owner: me", "labels: app.kubernetes.io/instance: old annotations: cluster-autoscaler"},
			whole:  true,
		},
		"poolers": {
			more: []string{
				cnpgCompanion("Pooler", "pool", `pgbouncer: {poolMode: transaction, parameters: {default_pool_size: "7", log_stats: "0"}},
					template: {spec: {containers: [{name: pgbouncer, resources: {limits: {memory: 99Mi}}}], nodeSelector: {a: b}}},
					serviceTemplate: {spec: {type: LoadBalancer}}`),
				cnpgCompanion("Pooler", "reads", "type: ro, instances: 3, pgbouncer: {}"),
			},
			result: []string{
				"replicas: 1 mode: Transaction serverConnections: 7", "limits: memory: 99Mi", "nodeSelector: a: b",
				"name: pool target: Pooler type: LoadBalancer", "name: reads target: Pooler poolerName: ro",
				"name: ro target: Standbys replicas: 3 mode: Session",
			},
			whole: true,
		},
		"a pool's reserve and limit": {
			more: []string{
				cnpgCompanion("Pooler", "a", `pgbouncer: {parameters: {reserve_pool_size: "5", max_db_connections: "0"}}`),
				cnpgCompanion("Pooler", "b", `pgbouncer: {parameters: {default_pool_size: "40", reserve_pool_size: "5", max_db_connections: "30"}}`),
			},
			result: []string{"serverConnections: 25", "serverConnections: 30"}, whole: true,
		},
		"a pooler's timeouts beyond their bounds": {
			more:   []string{cnpgCompanion("Pooler", "a", `pgbouncer: {parameters: {query_wait_timeout: "15", server_lifetime: "7200", query_timeout: "0"}}`)},
			result: []string{`query_timeout: "0" query_wait_timeout: "30" server_lifetime: "3600"`}, whole: true,
			notes: []string{"changed spec.pgbouncer.parameters.query_wait_timeout: it is 30"},
		},
		"startup parameters that a pooler ignored": {
			more:  []string{cnpgCompanion("Pooler", "a", `pgbouncer: {parameters: {ignore_startup_parameters: "extra_float_digits,options"}}`)},
			notes: []string{"dropped spec.pgbouncer.parameters.ignore_startup_parameters: poolers refuse a client"},
		},
		"more synchronous standbys than a majority": {
			spec: "instances: 3, postgresql: {synchronous: {method: any, number: 2}}", notes: []string{"changed spec.postgresql.synchronous.number"},
		},
		"fields that had no effect": {
			spec: `serviceAccountTemplate: {metadata: {name: a}}, walStorage: {size: 1Gi, pvcTemplate: {metadata: {annotations: {a: b}}}},
				backup: {barmanObjectStore: {destinationPath: 'gs://backups', wal: {encryption: AES256}}}`,
			whole: true,
		},
		"a load balancer never loses all its ranges": {
			spec: `managed: {services: {additional: [{selectorType: rw,
				serviceTemplate: {metadata: {name: lb}, spec: {type: LoadBalancer, loadBalancerSourceRanges: [nonsense]}}}]}}`,
			result: []string{"!LoadBalancer"}, lost: []report.Loss{report.Access},
		},
	})
}

func TestCloudNativePGLosesNoWayIn(t *testing.T) {
	access := []report.Loss{report.Access}
	service := func(spec string) string {
		return "managed: {services: {additional: [{selectorType: rw, serviceTemplate: {metadata: {name: lb}, spec: {" + spec + "}}}]}}"
	}
	pooler := func(settings string) []string {
		return []string{cnpgCompanion("Pooler", "pool", "pgbouncer: {"+settings+"}")}
	}
	const nodePort = "type: NodePort, ports: [{port: 5432, nodePort: 30432}]"
	check(t, cnpgCluster, map[string]example{
		"another port":                     {spec: service("ports: [{port: 6432}]"), lost: access},
		"a node port":                      {spec: service(nodePort), lost: access},
		"a node port that a cutover keeps": {spec: service(nodePort), options: follow, whole: true},
		"an address":                       {spec: service("type: LoadBalancer, loadBalancerIP: 192.0.2.1"), lost: access},
		"a private load balancer does not become a public one": {
			spec: service("type: LoadBalancer, loadBalancerClass: private"), lost: access, result: []string{"name: lb", "!LoadBalancer"},
		},
		"a pooler that asks for certificates": {more: pooler("parameters: {client_tls_sslmode: verify-full}"), lost: access},
		"a pooler's own authentication":       {more: pooler("parameters: {auth_type: cert}"), lost: access},
		"a pooler like Howdah's":              {more: pooler("parameters: {auth_type: scram-sha-256, client_tls_sslmode: require}"), whole: true},
		"a pooler's own certificate":          {more: pooler("clientTLSSecret: {name: pool}"), lost: access},
		"passwords that are hashed with MD5": {
			spec: "imageName: 'ghcr.io/cloudnative-pg/postgresql:13.9'", options: convert.Options{Follow: true, Import: true},
			result: []string{"host all all all md5"},
		},
		"a Secret that holds a hash": {
			spec: "managed: {roles: [{name: bob, login: true, passwordSecret: {name: bob}}]}", lost: []report.Loss{report.Passwords},
			more:   []string{document("v1", "Secret", "bob", "stringData: {password: 'SCRAM-SHA-256$4096:hush$a:b'}")},
			result: []string{"!hush"}, notes: []string{"!hush"},
		},
		"an import of a whole server has no Secret for an application": {
			spec: "bootstrap: {initdb: {import: {type: monolith}}}", options: follow, result: []string{"!shop-app", "!name: app"},
		},
		"an empty cluster needs the old Secrets": {notes: []string{"before : keep the old cluster until the new one is ready"}},
		"unless the passwords are the user's":    {spec: "bootstrap: {initdb: {secret: {name: mine}}}", notes: []string{"!keep the old cluster until"}},
	})
}

func TestCloudNativePGImages(t *testing.T) {
	const reference = "imageCatalogRef: {kind: ClusterImageCatalog, name: all, major: 18}"
	catalog := document("postgresql.cnpg.io/v1", "ClusterImageCatalog", "all",
		"spec: {images: [{major: 17, image: 'a:17'}, {major: 18, image: 'a:18', extensions: [{name: postgis, image: {reference: 'gis:3'}}]}]}")
	check(t, cnpgCluster, map[string]example{
		"one named like the official": {
			spec:   "imageName: 'registry.example.com/acme/postgres:17.6-vectors@sha256:abc', postgresql: {shared_preload_libraries: [vectors.so]}",
			result: []string{"version: 17 image: registry.example.com/acme/postgres:17.6-vectors@sha256:abc", "libraries: vectors.so"}, whole: true,
		},
		"its own": {
			spec: "imageName: 'ghcr.io/cloudnative-pg/postgresql:16.4', postgresql: {parameters: {pgaudit.log: ddl}}", options: follow,
			result: []string{"image: ghcr.io/cloudnative-pg/postgresql:16.4", "libraries: pgaudit"}, notes: []string{"!time zones"}, whole: true,
		},
		"its default": {
			options: convert.Options{Version: 16}, result: []string{"image: ghcr.io/cloudnative-pg/postgresql:16-standard-trixie"},
			notes: []string{"before spec.imageName"},
		},
		"the user's choice": {spec: "imageName: 'a:17'", options: convert.Options{Image: "b:17"}, result: []string{"image: b:17"}, whole: true},
		"a catalog": {
			spec: reference + ", postgresql: {extensions: [{name: postgis}]}", more: []string{catalog},
			result: []string{"version: 18 image: a:18 extensionImages: - name: postgis image: gis:3"}, whole: true,
		},
		"a catalog that is missing": {spec: reference, lost: []report.Loss{report.Extensions}, notes: []string{"ClusterImageCatalog all", "time zones"}},
		"extension images": {
			spec:   "postgresql: {extensions: [{name: pg_cron, image: {reference: 'cron:18'}, ld_library_path: [system]}, {name: postgis}]}",
			result: []string{"version: 18", "name: pg-cron image: cron:18 ldLibraryPath: - system", "!postgis"}, lost: []report.Loss{report.Extensions},
		},
		"a version that is too new": {
			spec:   "imageName: 'ours:19', postgresql: {extensions: [{name: a, image: {reference: 'a:19'}}]}",
			result: []string{"version: 18", "!image", "!extensionImages"}, lost: []report.Loss{report.Extensions},
		},
		"an import needs postgres only in the old cluster": {
			spec: "imageName: 'ours:17'", options: convert.Options{Follow: true, Import: true}, whole: true,
			result: []string{"secretName: shop-superuser", "!superuser:"}, notes: []string{"set spec.enableSuperuserAccess in the old cluster"},
		},
		"an import to a later version": {
			spec:    "imageName: 'ghcr.io/cloudnative-pg/postgresql:14.9', enableSuperuserAccess: true",
			options: convert.Options{Follow: true, Import: true, Version: 18}, whole: true,
			result: []string{"version: 18", "postgresql:18-standard", "follow: true", "host: shop-rw.prod.svc secretName: shop-superuser", "!standby:"},
		},
	})
}

func TestCloudNativePGBackups(t *testing.T) {
	const azure = "backup: {barmanObjectStore: {destinationPath: 'https://shop.blob.core.windows.net/backups', "
	near := objectStore("near", `retentionPolicy: 2w, configuration: {destinationPath: 's3://near/db'},
		instanceSidecarConfiguration: {env: [{name: AWS_DEFAULT_REGION, value: garage}]}`)
	backups := []report.Loss{report.Backups}
	check(t, cnpgCluster, map[string]example{
		"keys under other names, and plain HTTP": {
			spec: barman + `endpointURL: 'http://minio.invalid:9000', endpointCA: {name: ca, key: tls.crt},
				s3Credentials: {accessKeyId: {name: s3, key: ID}, secretAccessKey: {name: s3, key: secretAccessKey}}}}`,
			result: []string{"endpoint: http://minio.invalid:9000", "secretName: s3 secretKeys: accessKeyID: ID", "!secretAccessKey", "retentionDays: 36500"},
			notes:  []string{"copy key tls.crt of Secret ca to key ca.crt of Secret s3", "!copy key ID", "!cloud identity"}, whole: true,
		},
		"the region in the environment": {spec: barman + "}}, env: [{name: AWS_DEFAULT_REGION, value: eu-west-1}]", result: []string{"region: eu-west-1"}},
		"the endpoint in the environment": {
			spec: barman + "}}, env: [{name: AWS_ENDPOINT_URL, value: 'https://s3.invalid'}]", result: []string{"endpoint: https://s3.invalid"},
		},
		"the endpoint in a Secret": {
			spec:   barman + "}}, env: [{name: AWS_ENDPOINT_URL, valueFrom: {secretKeyRef: {name: s3, key: url}}}]",
			result: []string{"!backup:"}, lost: backups,
		},
		"a key in Google's KMS": {
			spec: "backup: {barmanObjectStore: {destinationPath: 'gs://backups', data: {additionalCommandArgs: [--kms-key-name=ours]}}}", lost: backups,
		},
		"a key of Google's": {
			spec:   "backup: {barmanObjectStore: {destinationPath: 'gs://backups', googleCredentials: {applicationCredentials: {name: g, key: k}}}}",
			result: []string{"secretName: g secretKeys: serviceAccountKey: k"},
		},
		"an IAM role never becomes the node's": {
			spec:   barman + "s3Credentials: {inheritFromIAMRole: true}, endpointCA: {name: ca, key: ca.crt}}}",
			result: []string{"bucket: backups", "!identity", "!secretName"}, lost: backups,
			notes: []string{"ServiceAccount shop.agent", "set s3.identity to Node", "endpointCA: Howdah reads a CA only"},
		},
		"an identity of Azure's on the user's account": {
			spec:   "serviceAccountName: db, " + azure + "azureCredentials: {inheritFromAzureAD: true}}}",
			result: []string{"serviceAccount: name: db", "azure: account: shop", "!secretName"},
			notes:  []string{"identity of the ServiceAccount db,", "add PGCluster/shop to that ServiceAccount's annotation howdah.dev/usable-by"},
		},
		"a connection string does not become an identity": {
			spec:   azure + "azureCredentials: {connectionString: {name: az, key: c}}}}",
			result: []string{"secretName: az"}, notes: []string{"Copy its AccountKey", "!cloud identity"},
		},
		"a key in KMS": {
			spec: barman + `data: {encryption: 'aws:kms', additionalCommandArgs: [--sse-kms-key-id=alias/ours]},
				wal: {encryption: 'aws:kms', archiveAdditionalCommandArgs: [--sse-kms-key-id, alias/ours]}}}`,
			result: []string{"kmsKeyID: alias/ours"}, whole: true,
		},
		"two keys in KMS": {
			spec:   barman + "data: {encryption: 'aws:kms'}, wal: {encryption: 'aws:kms', archiveAdditionalCommandArgs: [--sse-kms-key-id=ours]}}}",
			result: []string{"kmsKeyID: alias/aws/s3"}, notes: []string{"wal.encryption: a repository has one key"},
		},
		"KMS with no key, outside Amazon": {
			spec:   barman + "endpointURL: 'https://s3.invalid', wal: {encryption: 'aws:kms'}}}",
			result: []string{"bucket: backups", "!kmsKeyID"}, notes: []string{"wal.encryption: it names no key"},
		},
		"WAL to one store, and a schedule to another": {
			spec: plugin, whole: true,
			more: []string{near, objectStore("far", "retentionPolicy: 90d, configuration: {destinationPath: 'gs://far'}"),
				cnpgCompanion("ScheduledBackup", "weekly", `schedule: '0 30 2 * * 0', method: plugin,
					pluginConfiguration: {name: barman-cloud.cloudnative-pg.io, parameters: {barmanObjectName: far}}`)},
			result: []string{"backup: retentionDays: 14 repository: s3: bucket: near path: db region: garage second: schedule: 30 2 * * 0 " +
				"retentionDays: 90 repository: gcs: bucket: far"},
		},
		"recovery from its own archive": {
			spec: plugin + ", bootstrap: {recovery: {source: old}}, externalClusters: [{name: old, plugin: {parameters: {barmanObjectName: near, serverName: v1}}}]",
			more: []string{near}, result: []string{"existingBackups: Restore"}, whole: true,
		},
		"recovery from another archive": {
			spec:   barman + "}}, bootstrap: {recovery: {source: old}}, externalClusters: [{name: old, barmanObjectStore: {destinationPath: 's3://other'}}]",
			result: []string{"!existingBackups"}, notes: []string{"dropped spec.bootstrap.recovery"},
		},
		"a store that is not in the input": {spec: plugin, lost: backups},
		"a store that Howdah refuses":      {spec: barman + "endpointURL: 'not a URL'}}", result: []string{"!backup:"}, lost: backups},
		"a template is one loss": {
			spec: "backup: {retentionPolicy: 3d, barmanObjectStore: {destinationPath: 's3://backups/{{ .Release.Name }}'}}", lost: backups,
			notes: []string{"barmanObjectStore: it holds a template", "!lost spec.backup.retentionPolicy"},
		},
		"another plugin":          {spec: "plugins: [{name: archiver.example.com, isWALArchiver: true}]", lost: backups},
		"only snapshots":          {spec: "backup: {volumeSnapshot: {className: csi}}", lost: backups},
		"a schedule and no store": {more: []string{cnpgCompanion("ScheduledBackup", "s", "schedule: '@daily'")}, lost: backups},
	})
}

func TestCloudNativePGSQL(t *testing.T) {
	check(t, cnpgCluster, map[string]example{
		"it runs where it did": {
			spec: `bootstrap: {initdb: {postInitApplicationSQL: [SELECT 3], postInitTemplateSQL: [SELECT 2], postInitSQL: [SELECT 1],
				postInitApplicationSQLRefs: {configMapRefs: [{name: more, key: sql}]}}}`,
			more: []string{configMap("more", "sql", "SELECT 4")}, whole: true,
			result: []string{"database: postgres sql: - SELECT 1 - database: template1 sql: - SELECT 2 - database: app sql: - SELECT 3 - SELECT 4"},
		},
		"none runs with an import": {
			spec: `bootstrap: {initdb: {import: {type: monolith, databases: ['*'], source: {externalCluster: old}}}},
				externalClusters: [{name: old, connectionParameters: {host: old}, password: {name: old, key: password}}]`,
			more:   []string{cnpgCompanion("Database", "few", "name: few, owner: app, connectionLimit: 3")},
			result: []string{"import: server: host: old", "!scripts"}, notes: []string{"no SQL runs at the creation of a cluster that imports"},
		},
		"ALTER SYSTEM": {
			spec:   `bootstrap: {initdb: {postInitSQL: ["SELECT ';'; alter system set search_path TO \"$user\", public; SELECT 2", "ALTER SYSTEM SET work_mem = '8MB'"]}}`,
			result: []string{`search_path: '"$user", public'`, "work_mem: 8MB", "- SELECT ';'; SELECT 2", "!ALTER", "!alter"}, whole: true,
		},
		"what it gave a listed role stays in a copy": {
			spec: `bootstrap: {initdb: {postInitSQL: ['ALTER USER "app" WITH SUPERUSER;', 'GRANT pg_monitor, Staff TO app']}}`, options: follow,
			result: []string{"superuser: true", "memberOf: - pg_monitor - staff", "!scripts"}, whole: true,
		},
		"it creates what the spec lists": {
			spec: `bootstrap: {initdb: {postInitApplicationSQL: [CREATE ROLE ro NOLOGIN, CREATE EXTENSION citext SCHEMA public, CREATE DATABASE d]}},
				managed: {roles: [{name: ro}]}`,
			more:   []string{cnpgCompanion("Database", "a", "name: app, extensions: [{name: citext}]"), cnpgCompanion("Database", "d", "name: d")},
			result: []string{"sql: - CREATE EXTENSION IF NOT EXISTS citext SCHEMA public;", "!CREATE ROLE", "!CREATE DATABASE"}, whole: true,
		},
		"an extension that is lost takes the rest along": {
			spec: `imageName: 'ours:14', bootstrap: {initdb: {postInitApplicationSQL: [SELECT 1, CREATE EXTENSION postgis, CREATE TABLE t (g geometry)]}}`,
			lost: []report.Loss{report.Extensions}, result: []string{"SELECT 1", "!postgis", "!geometry"},
			notes: []string{"lost spec.bootstrap.initdb.postInitApplicationSQL[1]", "dropped spec.bootstrap.initdb.postInitApplicationSQL[2]"},
		},
		"what a Database has and a spec lacks": {
			more: []string{cnpgCompanion("Database", "d", "name: d, owner: app, localeCollate: C, connectionLimit: 5, extensions: [{name: citext, schema: x}]")},
			result: []string{`CREATE DATABASE "d" LC_COLLATE 'C' TEMPLATE "template0" CONNECTION LIMIT 5`,
				`database: d sql: - CREATE SCHEMA IF NOT EXISTS "x" - CREATE EXTENSION IF NOT EXISTS "citext" SCHEMA "x" CASCADE`},
			whole: true,
		},
	})
}

func TestCloudNativePGSelectors(t *testing.T) {
	service := func(selector string) []string {
		return []string{document("v1", "Service", "outside", "spec: {type: LoadBalancer, ports: [{port: 5432}], selector: {"+selector+"}}")}
	}
	check(t, cnpgCluster, map[string]example{
		"a Service": {
			more:   service("cnpg.io/cluster: shop, role: primary"),
			result: []string{"name: outside", "selector: howdah.dev/cluster: shop howdah.dev/role: primary type: LoadBalancer", "!cnpg.io"}, whole: true,
		},
		"the cutover takes a Service over": {
			more: service("cnpg.io/cluster: shop, cnpg.io/instanceRole: replica"), options: follow, whole: true,
			result: []string{"name: outside target: Standbys type: LoadBalancer", "!kind: Service"}, notes: []string{"!kubectl patch"},
		},
		"a Service that no alias can describe is patched at the cutover": {
			more: []string{document("v1", "Service", "outside",
				"spec: {ports: [{port: 15432, targetPort: postgresql}], selector: {cnpg.io/cluster: shop, cnpg.io/instanceRole: replica}}")},
			options: follow, result: []string{"!outside"}, whole: true,
			notes: []string{"kubectl patch service outside -n prod", `{"howdah.dev/cluster":"shop-howdah","howdah.dev/standby":"true"}`, `"targetPort":5432`},
		},
		"a Service by inherited labels": {
			spec: "inheritedMetadata: {labels: {app: db}}", more: service("app: db, role: primary"), whole: true,
			result: []string{"selector: howdah.dev/cluster: shop howdah.dev/role: primary"},
		},
		"an application's Service with an inherited label": {
			spec: "inheritedMetadata: {labels: {app: shop}}", result: []string{"!kind: Service"},
			more: []string{document("v1", "Service", "web", "spec: {selector: {app: shop}, ports: [{port: 80}]}")},
		},
		"a Service for metrics": {
			more:   []string{document("v1", "Service", "m", "spec: {selector: {cnpg.io/cluster: shop}, ports: [{port: 9187}]}")},
			result: []string{"port: 9187 targetPort: 7434"},
		},
		"a NetworkPolicy for the whole namespace": {
			more: []string{document("networking.k8s.io/v1", "NetworkPolicy", "all",
				"spec: {podSelector: {}, ingress: [{from: [{podSelector: {matchLabels: {app: prometheus}}}], ports: [{port: 80}, {port: 9187}]}]}")},
			result: []string{"name: shop-members", "port: 7432", "app: prometheus ports: - port: 7434", "!all-howdah", "!port: 80"}, whole: true,
		},
		"a network plugin's policy": {
			more: []string{document("cilium.io/v2", "CiliumNetworkPolicy", "db", "spec: {endpointSelector: {matchLabels: {cnpg.io/cluster: shop}}}")},
			lost: []report.Loss{report.Access},
		},
		"a network plugin's policy for all clusters": {
			more: []string{document("cilium.io/v2", "CiliumNetworkPolicy", "db", "spec: {endpointSelector: {matchLabels: {cnpg.io/podRole: instance}}}")},
			lost: []report.Loss{report.Access},
		},
		"a network plugin's policy for another cluster": {
			more: []string{document("cilium.io/v2", "CiliumNetworkPolicy", "db", "spec: {endpointSelector: {matchLabels: {cnpg.io/cluster: other}}}")},
		},
		"a NetworkPolicy by the recommended labels": {
			more: []string{document("networking.k8s.io/v1", "NetworkPolicy", "db",
				"spec: {podSelector: {matchLabels: {app.kubernetes.io/name: postgresql, app.kubernetes.io/instance: shop}}}")},
			result: []string{"name: db-howdah", "name: shop-members"},
		},
		"a NetworkPolicy whose selector is spelled out as empty": {
			more:   []string{document("networking.k8s.io/v1", "NetworkPolicy", "all", "spec: {podSelector: {matchLabels: {}}}")},
			result: []string{"name: shop-members"},
		},
		"a NetworkPolicy still admits an application that has an inherited label": {
			spec: "inheritedMetadata: {labels: {app: shop}}",
			more: []string{document("networking.k8s.io/v1", "NetworkPolicy", "db",
				"spec: {podSelector: {matchLabels: {cnpg.io/cluster: shop}}, ingress: [{from: [{podSelector: {matchLabels: {app: shop}}}]}]}")},
			result: []string{"from: - podSelector: matchLabels: howdah.dev/cluster: shop - podSelector: matchLabels: app: shop"},
		},
		"alerts, and a Secret's label": {
			more: []string{
				document("monitoring.coreos.com/v1", "PrometheusRule", "r", "spec: {groups: [{rules: [{expr: cnpg_backends_total > 9}]}]}"),
				document("external-secrets.io/v1", "ExternalSecret", "s", "spec: {target: {template: {metadata: {labels: {cnpg.io/reload: 'true'}}}}}"),
			},
			notes: []string{"after : it uses the old operator's metrics", "!labels or resources"},
		},
		"a Service of one instance":   {more: service("cnpg.io/cluster: shop, cnpg.io/instanceName: shop-1"), lost: []report.Loss{report.Access}},
		"a Service of another":        {more: service("cnpg.io/cluster: other, role: primary"), result: []string{"!outside"}},
		"a Service of an application": {more: service("app: web, role: primary"), result: []string{"!outside"}, whole: true},
		"a PodMonitor": {
			more: []string{document("monitoring.coreos.com/v1", "PodMonitor", "db",
				"spec: {selector: {matchLabels: {cnpg.io/cluster: shop, cnpg.io/podRole: instance}}, podMetricsEndpoints: [{port: metrics, interval: 5s}]}")},
			result: []string{"name: db-howdah", "interval: 5s port: howdah-metrics", "howdah.dev/cluster: shop howdah.dev/component: member"}, whole: true,
		},
		"a NetworkPolicy": {
			more: []string{document("networking.k8s.io/v1", "NetworkPolicy", "db",
				"spec: {podSelector: {matchLabels: {cnpg.io/cluster: shop}}, ingress: [{from: [{podSelector: {matchLabels: {app: web}}}], ports: [{port: 9187}]}]}")},
			options: follow, whole: true,
			result: []string{"name: db-howdah", "app: web ports: - port: 7434", "name: shop-howdah-members", "port: 7432", "name: shop-howdah-source", "!Egress"},
		},
		"anti-affinity": {
			spec: `affinity: {additionalPodAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
				{topologyKey: rack, labelSelector: {matchExpressions: [{key: cnpg.io/cluster, operator: In, values: [shop]}]}}]}}`,
			result: []string{"matchLabels: howdah.dev/cluster: shop topologyKey: rack", "weight: 100", "!cnpg.io"}, whole: true,
		},
	})
}

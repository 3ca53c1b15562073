package convert_test

import (
	"strings"
	"testing"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
)

func crunchyCluster(spec string) string {
	if !strings.Contains(spec, "instances:") {
		spec = "instances: [{replicas: 2, dataVolumeClaimSpec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}], " + spec
	}
	return document("postgres-operator.crunchydata.com/v1beta1", "PostgresCluster", "shop", "spec: {postgresVersion: 17, "+spec+"}")
}

func TestCrunchy(t *testing.T) {
	const (
		bucket = "{name: repo1, s3: {bucket: b, endpoint: s3.example.com, region: r}"
		claim  = "{name: repo2, volume: {volumeClaimSpec: {resources: {requests: {storage: 9Gi}}, accessModes: "
	)
	check(t, crunchyCluster, map[string]example{
		"the default user": {
			whole: true,
			result: []string{
				"name: shop passwordSecretName: shop-pguser-shop", "dbname: shop", "name: shop owner: shop", "host: shop-primary.$(namespace).svc",
				"name: shop-primary target: Primary - name: shop-ha target: Primary - name: shop-replicas target: Standbys", `jit: "off"`, "!hba",
			},
		},
		"users": {
			spec: "users: [{name: postgres}, {name: a, databases: [d], options: CREATEDB CONNECTION LIMIT 5}, {name: b, databases: [d]}]", whole: true,
			result: []string{"superuser: passwordSecretName: shop-pguser-postgres", "createDatabase: true", "connectionLimit: 5", `GRANT ALL ON DATABASE "d" TO "b"`},
		},
		"a password that expires": {spec: `users: [{name: a, options: "VALID UNTIL '2030-01-01'"}]`, lost: []report.Loss{report.Access}},
		"a copy needs pgaudit":    {options: follow, lost: []report.Loss{report.Extensions}},
		"a copy with the image": {
			spec: "image: 'example.com/crunchy-postgres:ubi9-17.5-2520'", options: follow, whole: true,
			result: []string{"libraries: pgaudit", "secretName: shop-replication-cert caSecretName: shop-cluster-cert", "caSecretName: pgo-root-cacert", "!owner"},
		},
		"an import from a volume with a name": {
			spec:    "instances: [{dataVolumeClaimSpec: {volumeName: pv, resources: {requests: {storage: 1Gi}}}}]",
			options: convert.Options{Follow: true, Import: true}, whole: true,
			result: []string{"secretName: shop-pguser-postgres", "!superuser:"},
			notes:  []string{"add it to spec.users in the old cluster", "before spec.instances[0].dataVolumeClaimSpec.volumeName"},
		},
		"PostGIS": {spec: "postGISVersion: '3.4'", lost: []report.Loss{report.Extensions}},
		"PostGIS in an empty cluster": {
			spec: "postGISVersion: '3.4', image: 'gis:17'", whole: true, result: []string{"extensions: - name: postgis - name: postgis_topology"},
		},
		"a pooler's own names for databases": {spec: "proxy: {pgBouncer: {config: {databases: {a: dbname=b}}}}", lost: []report.Loss{report.Access}},
		"a pooler's own certificate":         {spec: "proxy: {pgBouncer: {customTLSSecret: {name: pool}}}", lost: []report.Loss{report.Access}},
		"a pooler with the cluster's certificate": {
			spec: "customTLSSecret: {name: ours}, proxy: {pgBouncer: {customTLSSecret: {name: ours}}}", whole: true,
		},
		"a node port": {spec: "service: {type: NodePort, nodePort: 30432}", lost: []report.Loss{report.Access}},
		"another of Azure's clouds": {
			spec: `backups: {pgbackrest: {global: {repo1-azure-account: shop, repo1-azure-endpoint: blob.example.com},
				repos: [{name: repo1, azure: {container: backups}}]}}`,
			result: []string{"endpoint: blob.example.com"}, whole: true,
		},
		"a bucket behind another host": {
			spec:   "backups: {pgbackrest: {global: {repo1-storage-host: proxy.example.com}, repos: [" + bucket + "}]}}",
			result: []string{"!backup:"}, lost: []report.Loss{report.Backups},
		},
		"sets of instances": {
			spec: `instances: [{name: a, replicas: 2, dataVolumeClaimSpec: &c {resources: {requests: {storage: 1Gi}, limits: {storage: 5Gi}}},
				walVolumeClaimSpec: *c}, {name: b, dataVolumeClaimSpec: *c, priorityClassName: low}]`,
			result: []string{"members: 3", "size: 1Gi maxSize: 5Gi wal: size: 1Gi maxSize: 5Gi"}, notes: []string{"dropped spec.instances[1].priorityClassName"},
		},
		"parameters and rules": {
			spec: `config: {parameters: {work_mem: 8MB}}, authentication: {rules: [{connection: hostssl, users: [a], method: password}]},
				patroni: {dynamicConfiguration: {synchronous_mode: true, postgresql: {parameters: {work_mem: 4MB, jit: on}, pg_hba: [host all b all md5]}}}`,
			result: []string{"durability: Preferred", `jit: "on" work_mem: 8MB`, `hostssl all "a" all scram-sha-256 - host all b all md5 - host all all all reject`},
			whole:  true,
		},
		"a pooler": {
			spec:   "proxy: {pgBouncer: {service: {type: LoadBalancer}, config: {global: {pool_mode: transaction}}}}",
			result: []string{"name: shop-pgbouncer target: Pooler type: LoadBalancer", "replicas: 1 mode: Transaction", "pgbouncer-uri:"}, whole: true,
		},
		"the exporter": {spec: "monitoring: {pgmonitor: {exporter: {}}}", notes: []string{"use the old operator's metrics"}, whole: true},
		"the old operator's own Service": {
			more: []string{`{apiVersion: v1, kind: Service, metadata: {name: shop-pods, ownerReferences: [{apiVersion: ` +
				`postgres-operator.crunchydata.com/v1beta1, kind: PostgresCluster, name: shop}]}, ` +
				`spec: {selector: {postgres-operator.crunchydata.com/cluster: shop}}}`},
			notes: []string{"the old operator has made it", "!refers to the old operator's labels"},
		},
		"another port": {spec: "port: 6432", lost: []report.Loss{report.Access}},
		"two repositories, and a restore from one": {
			spec: `backups: {pgbackrest: {global: {repo1-path: /p, repo1-s3-uri-style: path, repo1-retention-full: "30", repo1-retention-full-type: time,
				repo1-cipher-type: aes-256-cbc, repo2-retention-full: "2"}, repos: [` + bucket + `, schedules: {full: 0 1 * * 0, differential: 0 1 * * 1-6}}, ` +
				claim + `[ReadWriteMany]}}, schedules: {full: 0 2 * * 0}}]}}, dataSource: {pgbackrest: {global: {repo1-path: /p}, repo: ` + bucket + `}}}`,
			result: []string{
				"schedule: 0 1 * * * retentionDays: 30", "secretName: shop-repo1 path: p", "encryption: secretName: shop-repo1", "!VirtualHost",
				"second: schedule: 0 2 * * 0 retentionDays: 14 repository: volume: claimName: shop-repo2-backups", "kind: PersistentVolumeClaim",
				"existingBackups: Restore",
			},
			notes: []string{"copy repo1-s3-key to key accessKeyID", "repo1-cipher-pass to key passphrase"}, whole: true,
		},
		"a volume that one node mounts": {
			spec: "backups: {pgbackrest: {repos: [" + claim + "[ReadWriteOnce]}}}, " + bucket + "}]}}",
			lost: []report.Loss{report.Backups}, result: []string{"repository: s3:", "VirtualHost", "!second", "!PersistentVolumeClaim"},
		},
		"a file for psql": {
			spec: "databaseInitSQL: {name: init, key: sql}", whole: true,
			more:   []string{configMap("init", "sql", "CREATE DATABASE x;\n\\c x\nDO $a$ BEGIN PERFORM 1; END $a$;\nALTER ROLE shop CREATEDB;\n")},
			result: []string{`TO "shop" - database: postgres sql: - CREATE DATABASE x; - database: x sql: - DO $a$ BEGIN PERFORM 1; END $a$;`, "createDatabase: true"},
		},
	})
}

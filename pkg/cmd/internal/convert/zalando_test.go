package convert_test

import (
	"strings"
	"testing"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
)

func zalandoCluster(spec string) string {
	if !strings.Contains(spec, "postgresql:") {
		spec = `postgresql: {version: "17"}, ` + spec
	}
	return document("acid.zalan.do/v1", "postgresql", "shop", "spec: {volume: {size: 1Gi}, "+spec+"}")
}

func operatorConfiguration(settings string) string {
	return document("acid.zalan.do/v1", "OperatorConfiguration", "o", "configuration: {"+settings+"}")
}

func TestZalando(t *testing.T) {
	const cron = `postgresql: {version: "17", parameters: {shared_preload_libraries: "bg_mon,pg_cron"}}`
	backups := []report.Loss{report.Backups}
	check(t, zalandoCluster, map[string]example{
		"Services and Secrets": {
			spec: "users: {web_app: [createdb], staff: [nologin], standby: []}", options: follow, whole: true,
			result: []string{
				"name: shop target: Primary - name: shop-repl target: Standbys",
				"superuser: passwordSecretName: postgres.shop.credentials.postgresql.acid.zalan.do",
				"secretAliases: - name: web-app.shop.credentials.postgresql.acid.zalan.do templates: username: $(user) password: $(password)",
				"name: staff login: false - name", "!name: standby",
			},
		},
		"defaults that differ": {
			spec: "resources: {limits: {memory: 6Gi}}, enableConnectionPooler: true, enableReplicaConnectionPooler: true", whole: true,
			result: []string{`max_connections: "204"`, "locale: en_US.utf8", "mode: Transaction serverConnections: 30", "name: shop-pooler-repl target: Pooler poolerName: repl"},
		},
		"load balancers under Howdah's own names": {
			spec: `enableMasterLoadBalancer: true, allowedSourceRanges: [10.0.0.0/8], enableConnectionPooler: true, enableMasterPoolerLoadBalancer: true,
				enableReplicaConnectionPooler: true, enableReplicaPoolerLoadBalancer: true`,
			result: []string{
				"primary: type: LoadBalancer loadBalancerSourceRanges: - 10.0.0.0/8", "expose: type: LoadBalancer", "name: primary replicas: 2",
				"name: shop-pooler target: Pooler type: LoadBalancer", "! pooler: replicas",
			},
			whole: true,
		},
		"a pooler's mode": {spec: "connectionPooler: {mode: session}", result: []string{"mode: Session"}},
		"its rules replace the default": {
			spec:   "patroni: {pg_hba: [local all all trust, hostssl replication standby all md5, host all all 10.0.0.0/8 md5]}",
			result: []string{"hba: - host all all 10.0.0.0/8 md5 - host all all all reject"}, whole: true,
		},
		"Spilo of the cluster's version": {spec: cron + ", dockerImage: 'ghcr.io/zalando/spilo-17:4.0-p2'", result: []string{"spilo-17", "bg_mon,pg_cron"}, whole: true},
		"Spilo of a later version": {
			spec:   cron + ", dockerImage: 'ghcr.io/zalando/spilo-18:4.1-p2'",
			result: []string{"spilo-18", "name: PATH value: /usr/lib/postgresql/17/bin:", "!timescaledb,pg_cron"}, whole: true,
		},
		"an image of unknown content": {spec: "dockerImage: 'ours:latest'", result: []string{"!ours"}, lost: []report.Loss{report.Extensions}},
		"no image has no pg_cron":     {spec: cron, result: []string{"!spilo", "!pg_cron"}, lost: []report.Loss{report.Extensions}},
		"a copy runs Spilo, with its libraries": {
			options: follow, whole: true, notes: []string{"before spec.dockerImage"},
			result: []string{"image: ghcr.io/zalando/spilo-", "timescaledb,pg_cron", "extwlist.extensions: btree_gin", "/postgresql/17/bin"},
		},
		"the operator's image": {
			more:    []string{operatorConfiguration("docker_image: 'example.com/spilo-17:4.0-p3'")},
			options: follow, result: []string{"image: example.com/spilo-17:4.0-p3", "!PATH"}, notes: []string{"!before spec.dockerImage"},
		},
		"time zones": {notes: []string{"-Duser.timezone=Asia/Kolkata"}},
		"backups in the environment": {
			spec: `env: [{name: WAL_S3_BUCKET, value: wal}, {name: AWS_ENDPOINT, value: 'https://s3.example.com'}, {name: BACKUP_NUM_TO_RETAIN, value: "4"},
				{name: BACKUP_SCHEDULE, value: "0 2 * * 0"}, {name: AWS_ACCESS_KEY_ID, valueFrom: {secretKeyRef: {name: s3, key: id}}},
				{name: AWS_SECRET_ACCESS_KEY, value: hush}]`,
			result: []string{"schedule: 0 2 * * 0 retentionDays: 28", "bucket: wal endpoint: https://s3.example.com secretName: s3", "!hush", "!env:"},
			notes:  []string{"put its value in key secretAccessKey of Secret s3", "!hush"}, whole: true,
		},
		"backups in the operator's configuration": {
			more: []string{
				operatorConfiguration("kubernetes: {pod_environment_configmap: ops/pods}"),
				configMap("pods", "WALG_GS_PREFIX", "gs://wal/shop"),
			},
			result: []string{"gcs: bucket: wal path: shop"},
		},
		"the operator's variables in its own namespace": {
			more: []string{
				operatorConfiguration("kubernetes: {pod_environment_configmap: ops/pods}"),
				"{apiVersion: v1, kind: ConfigMap, metadata: {name: pods, namespace: ops}, data: {WAL_S3_BUCKET: wal}}",
			},
			result: []string{"s3: bucket: wal"},
		},
		"an operator that a ConfigMap configures": {
			more: []string{`{apiVersion: v1, kind: ConfigMap, metadata: {name: postgres-operator, namespace: ops},
				data: {wal_s3_bucket: wal, secret_name_template: "{cluster}-{username}", docker_image: "example.com/spilo-17:1"}}`},
			result: []string{"s3: bucket: wal", "passwordSecretName: shop-postgres", "image: example.com/spilo-17:1", "!credentials.postgresql"},
			notes:  []string{"dropped : it configures the old operator"},
		},
		"variables in a ConfigMap that is not in the input": {
			more: []string{operatorConfiguration("kubernetes: {pod_environment_configmap: pods}")}, lost: backups,
		},
		"variables in a Secret that is not in the input": {
			more: []string{operatorConfiguration("kubernetes: {pod_environment_secret: pods}")}, lost: backups,
		},
		"a Secret with no variable for backups": {
			more: []string{operatorConfiguration("kubernetes: {pod_environment_secret: pods}"), document("v1", "Secret", "pods", "stringData: {A: b}")},
		},
		"an endpoint in a Secret": {
			more: []string{
				operatorConfiguration("kubernetes: {pod_environment_secret: pods}, aws_or_gcp: {wal_s3_bucket: wal}"),
				document("v1", "Secret", "pods", "stringData: {AWS_ENDPOINT: hush}"),
			},
			lost: backups, result: []string{"!backup:", "!hush"}, notes: []string{"!hush"},
		},
		"backups in Azure":              {more: []string{operatorConfiguration("aws_or_gcp: {wal_az_storage_account: a}")}, lost: backups},
		"a schedule and no bucket":      {spec: "env: [{name: BACKUP_SCHEDULE, value: '0 1 * * *'}]", lost: backups},
		"backups that are switched off": {spec: "env: [{name: USE_WALG_BACKUP, value: 'false'}]", whole: true},
		"encrypted backups at Google":   {spec: "env: [{name: WAL_GS_BUCKET, value: wal}, {name: WALG_PGP_KEY_PATH, value: /k}]", lost: backups},
		"the user's own Spilo, of a version that is left behind": {
			spec: `postgresql: {version: "14"}, dockerImage: 'example.com/spilo-14:ours'`, lost: []report.Loss{report.Extensions},
		},
		"a node port": {spec: "enableMasterNodePort: true, masterNodePort: 30432", lost: []report.Loss{report.Access}},
		"a policy for the team's cluster": {
			spec: "teamId: acid", result: []string{"name: db-howdah"},
			more: []string{document("networking.k8s.io/v1", "NetworkPolicy", "db", "spec: {podSelector: {matchLabels: {cluster-name: shop, team: acid}}}")},
		},
		"a policy for the poolers": {
			spec: "enableConnectionPooler: true", result: []string{"name: pool-howdah", "howdah.dev/component: pooler"},
			more: []string{document("networking.k8s.io/v1", "NetworkPolicy", "pool", "spec: {podSelector: {matchLabels: {connection-pooler: shop-pooler}}}")},
		},
		"only logical backups": {spec: "enableLogicalBackup: true", lost: []report.Loss{report.Backups}},
		"a prepared database": {
			spec: "preparedDatabases: {ledger: {defaultUsers: true, schemas: {history: {}}}}", whole: true,
			result: []string{`search_path: '"$user", "history"'`, "name: history owner: ledger_history_owner", `GRANT SELECT ON TABLES TO "ledger_history_reader"`},
		},
		"Secrets in another namespace": {spec: "preparedDatabases: {ledger: {defaultUsers: true, secretNamespace: web}}", lost: []report.Loss{report.Passwords}},
		"a sidecar keeps its variables": {
			spec:   "sidecars: [{name: exporter, image: e, env: [{name: DSN, value: '$(POSTGRES_PASSWORD)'}]}]",
			result: []string{"name: shop-postgres key: password - name: DSN", "host all all 127.0.0.1/32 md5"}, whole: true,
		},
		"a volume is left out whole": {
			spec: `sidecars: [{name: dumper, image: dumper, volumeMounts: [{name: dumps, mountPath: /own}]}], additionalVolumes: [
				{name: dumps, mountPath: /dumps, targetContainers: [all], volumeSource: {nfs: {server: a.invalid, path: /}}},
				{name: scratch, mountPath: /scratch, volumeSource: {emptyDir: {}}}]`,
			result: []string{"/scratch", "!dumps"}, notes: []string{"dropped spec.additionalVolumes[0]"},
		},
		"a Service that selects only the cluster's name": {
			more:   []string{document("v1", "Service", "outside", "spec: {selector: {cluster-name: shop}, ports: [{port: 5432}]}")},
			result: []string{"howdah.dev/cluster: shop howdah.dev/component: member"}, whole: true,
		},
		"a Service": {
			more:   []string{document("v1", "Service", "outside", "spec: {selector: {application: spilo, cluster-name: shop, spilo-role: master, team: a}}")},
			result: []string{"howdah.dev/cluster: shop howdah.dev/component: member howdah.dev/role: primary", "!team"}, whole: true,
		},
	})
}

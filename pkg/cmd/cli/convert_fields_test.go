package cli

import (
	"strings"
	"testing"
)

func TestConvertFieldsOfCloudNativePG(t *testing.T) {
	const s3 = "backup: {barmanObjectStore: {destinationPath: 's3://backups', "
	const azure = "backup: {barmanObjectStore: {destinationPath: 'https://shop.blob.core.windows.net/backups', "
	// The spec and the notes are compared with all white space folded. A text that starts with ! must be absent.
	for name, c := range map[string]struct {
		spec          string
		result, notes []string
	}{
		"keys under other names, and plain HTTP": {
			spec: s3 + `endpointURL: 'http://minio.invalid:9000', endpointCA: {name: ca, key: tls.crt},
				s3Credentials: {accessKeyId: {name: s3, key: ID}, secretAccessKey: {name: s3, key: secretAccessKey}}}}`,
			result: []string{"endpoint: http://minio.invalid:9000", "secretName: s3 secretKeys: accessKeyID: ID", "!secretAccessKey", "!caCertificate"},
			notes:  []string{"copy key tls.crt of Secret ca to key ca.crt of Secret s3", "!copy key ID", "!cloud identity"},
		},
		"a key of Google's": {
			spec:   "backup: {barmanObjectStore: {destinationPath: 'gs://backups', googleCredentials: {applicationCredentials: {name: g, key: k}}}}",
			result: []string{"secretName: g secretKeys: serviceAccountKey: k"},
		},
		"an IAM role never becomes the node's": {
			spec:   s3 + "s3Credentials: {inheritFromIAMRole: true}, endpointCA: {name: ca, key: ca.crt}}}",
			result: []string{"bucket: backups", "!identity", "!secretName"},
			notes:  []string{"ServiceAccount a.agent", "set spec.backup.repository.s3.identity to Node", "endpointCA: Howdah reads a CA only"},
		},
		"an identity of Azure's on the user's account": {
			spec:   "serviceAccountName: db, " + azure + "azureCredentials: {inheritFromAzureAD: true}}}",
			result: []string{"serviceAccount: name: db", "azure: account: shop", "!secretName"},
			notes:  []string{"identity of the ServiceAccount db,", "add PGCluster/a to that ServiceAccount's annotation howdah.dev/usable-by"},
		},
		"a connection string does not become an identity": {
			spec:   azure + "azureCredentials: {connectionString: {name: az, key: c}}}}",
			result: []string{"secretName: az"},
			notes:  []string{"Copy its AccountKey", "!cloud identity"},
		},
		"a key in KMS": {
			spec: s3 + `data: {encryption: 'aws:kms', additionalCommandArgs: [--sse-kms-key-id=alias/ours]},
				wal: {encryption: 'aws:kms', archiveAdditionalCommandArgs: [--sse-kms-key-id, alias/ours]}}}`,
			result: []string{"kmsKeyID: alias/ours"},
			notes:  []string{"!encryption", "!CommandArgs"},
		},
		"two keys in KMS": {
			spec:   s3 + "data: {encryption: 'aws:kms'}, wal: {encryption: 'aws:kms', archiveAdditionalCommandArgs: [--sse-kms-key-id=ours]}}}",
			result: []string{"kmsKeyID: alias/aws/s3"},
			notes:  []string{"wal.encryption: a repository has one key"},
		},
		"KMS with no key, outside Amazon": {
			spec:   s3 + "endpointURL: 'https://s3.invalid', wal: {encryption: 'aws:kms'}}}",
			result: []string{"bucket: backups", "!kmsKeyID"},
			notes:  []string{"wal.encryption: it names no key"},
		},
		"variables that PostgreSQL would not get": {
			spec: `env: [{name: LANG, value: C}, {name: TZ, value: UTC}, {name: LC_ALL, value: C}, {name: PGTZ, value: UTC}],
				envFrom: [{prefix: PG, secretRef: {name: dropped}}, {secretRef: {name: kept}}]`,
			result: []string{"env: - name: TZ value: UTC envFrom: - secretRef: name: kept", "!dropped"},
			notes:  []string{"spec.env[0]: PostgreSQL gets no", "such as LC_ALL", "such as PGTZ", "spec.envFrom[0]: PostgreSQL gets no"},
		},
		"a PodMonitor":  {spec: "monitoring: {enablePodMonitor: true}", result: []string{"monitoring: podMonitor: {}"}},
		"no PodMonitor": {spec: "monitoring: {enablePodMonitor: false}", result: []string{"!monitoring"}, notes: []string{"!PodMonitor"}},
		"inherited metadata": {
			spec: `inheritedMetadata: {labels: {team: shop, app.kubernetes.io/instance: old},
				annotations: {owner: me, cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}}`,
			result: []string{"commonMetadata: labels: team: shop annotations: owner: me", "pod: annotations: cluster-autoscaler", "!instance"},
			notes:  []string{"instance: it belongs to a tool", "safe-to-evict: only the members' pods get it"},
		},
		"extension images": {
			spec: `postgresql: {shared_preload_libraries: [pg_cron, pgaudit], extensions: [
				{name: pg_cron, image: {reference: 'cron:18-trixie'}, ld_library_path: [system]},
				{name: pgvector, image: {reference: 'vector:18-bookworm'}}, {name: postgis}]},
				bootstrap: {initdb: {postInitApplicationSQL: [CREATE EXTENSION vector]}}`,
			result: []string{
				"version: 18 extensionImages: - name: pg-cron image: cron:18-trixie ldLibraryPath: - system - name: pgvector",
				"shared_preload_libraries: pg_cron", "CREATE EXTENSION vector", "!pgaudit", "!postgis",
			},
			notes: []string{"has no pgaudit", "extensions[2]: it names no image", "[1].image.reference: check that", "![0].image.reference"},
		},
		"a version that is too new": {
			spec:   "imageName: 'ours:19', postgresql: {extensions: [{name: a, image: {reference: 'a:19'}}]}",
			result: []string{"version: 18", "!image", "!extensionImages"},
			notes:  []string{"cannot run PostgreSQL 19", "extensions[0]: it is built for another version"},
		},
		"time zones on Debian 12":    {spec: "imageName: 'postgres:17-bookworm'", notes: []string{"-Duser.timezone=Asia/Kolkata"}},
		"time zones on Debian 13":    {spec: "imageName: 'postgres:17-trixie'", notes: []string{"!time zones"}},
		"time zones in a kept image": {spec: "imageName: 'ours:17'", notes: []string{"!time zones"}},
	} {
		t.Run(name, func(t *testing.T) {
			got := offline(cnpgCluster(c.spec), "convert", "-f", "-")
			if got.code != 0 {
				t.Fatalf("got %+v", got)
			}
			expectFolded(t, got.stdout, c.result)
			expectFolded(t, got.stderr, c.notes)
		})
	}
}

func TestConvertCannotFollowAVersionThatIsTooNew(t *testing.T) {
	got := offline(cnpgCluster("imageName: 'ours:19'"), "convert", "--follow", "-f", "-")
	if got.code == 0 || got.stdout != "" || !strings.Contains(got.stderr, "cannot run PostgreSQL 19") {
		t.Errorf("got %+v", got)
	}
}

func cnpgCluster(spec string) string {
	return "apiVersion: postgresql.cnpg.io/v1\nkind: Cluster\nmetadata: {name: a}\nspec: {storage: {size: 1Gi}, " + folded(spec) + "}"
}

func folded(text string) string { return strings.Join(strings.Fields(text), " ") }

func expectFolded(t *testing.T, output string, texts []string) {
	t.Helper()
	for _, text := range texts {
		if wanted, absent := strings.CutPrefix(text, "!"); strings.Contains(folded(output), wanted) == absent {
			t.Errorf("want %q in:\n%s", text, output)
		}
	}
}

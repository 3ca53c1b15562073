//go:build lab && slow

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/test/framework/harness"
)

func TestCommands(t *testing.T) {
	c := harness.Open(t).Prepare()
	u := newUser(t, c)
	c.GrantRepository()

	u.run(0, `howdah create shop --version 17 --dry-run | tee shop.yaml | howdah validate -f -`, `shop is valid`)
	u.run(0, `howdah plan -f shop.yaml`, `will be created`)
	u.run(0, `howdah create lost --members 1 --storage-class nosuch --wait=false`)
	u.run(0, `howdah create shop --version 17`, `shop-main-\d: Streaming`, `shop is Ready`, `Secret shop-app`)
	u.background(`howdah status shop --watch > watch.txt`)
	u.background(`howdah logs shop --follow --tail 0 > follow.txt`)
	u.run(0, `kubectl howdah status shop`, `Running`, `Standby +Streaming +node\d +zone-\w +\d.*B +\S+% of 1Gi`, `Failover +Ready`, `cluster was created`)
	u.run(0, `TERM=xterm NO_COLOR= script -qec 'timeout --foreground --preserve-status -s INT 3 howdah status shop --watch' /dev/null | cat -v`,
		`\^\[\[H`, `\^\[\[32mRunning`)
	u.run(0, `kubectl __complete howdah why sh`, `^shop$`)
	u.run(0, `howdah why shop`, `is Ready`)
	u.await(1, `howdah why lost`, `Claim .*StorageClass nosuch, which does not exist`, `Fix .*storageClassName`)
	u.run(0, `howdah status`, ` shop +Running +3/3`, ` lost +CreateFailed`)
	u.run(0, `kubectl delete pgcluster lost && howdah version`, `Operator +\S+$`)

	u.run(0, `echo 'CREATE TABLE t AS SELECT 42 n' | howdah psql shop && howdah psql shop -- -Atc 'SELECT current_database(), n FROM t'`, `^app\|42$`)
	u.run(0, `howdah psql shop --standby -c 'SELECT pg_is_in_recovery()'`, `^ t$`)
	u.run(3, `echo "ALTER ROLE nosuch PASSWORD 'typed-by-a-user'" | howdah psql shop -- --set ON_ERROR_STOP=1`, `does not exist`)
	u.run(0, `(sleep 2; echo 'SELECT 6 * 7;'; echo '\q') | script -qec 'howdah psql shop' /dev/null`, `app=# `, ` 42`)
	u.run(0, `howdah logs shop --level error`, `shop-main-\d +postgres +ERROR +role "nosuch" does not exist`)

	// What plan says is then what happens.
	u.run(0, `howdah plan -f shop.yaml`, `nothing changes`)
	u.run(1, `(cat shop.yaml; echo '  parameters: {work_mem: banana}') | howdah plan -f -`, `refused`, `work_mem: PostgreSQL refuses it`)
	u.run(0, `(cat shop.yaml; echo '  parameters: {work_mem: 8MB}') | howdah plan -f -`, `a reload, with no restart`)
	u.run(0, `sed 's/version: 17/version: 18/' shop.yaml | howdah plan -f -`, `a major upgrade`)
	repository := harness.Repository().S3
	u.run(0, fmt.Sprintf(`printf '  parameters: {max_connections: 120}\n  backup: {repository: {s3: {endpoint: "%s", bucket: %s, secretName: %s}}}\n' >> shop.yaml`,
		repository.Endpoint, repository.Bucket, repository.SecretName))
	before := c.Record()
	u.run(0, `howdah plan -f shop.yaml`, `a rolling restart, with a switchover`, `Switch over from `+before.Primary.Member)
	u.run(0, `kubectl apply -f shop.yaml`, `\Apgcluster.howdah.dev/shop configured`)
	u.await(0, `howdah status shop`, `Running`, `Recoverable +From .* until now`, `term 2, because .* was asked to switch over`, `Failover +Ready`)
	c.AwaitHealthy()

	// A standby whose PostgreSQL cannot start.
	broken := c.Standbys()[0]
	const control = "/var/lib/howdah/*/global/pg_control"
	shell(c, broken.Name, `kill -STOP $(head -1 /var/lib/howdah/*/postmaster.pid) && cd $(dirname `+control+`) && mv pg_control /tmp && head -c 8192 /dev/zero > pg_control`)
	c.Inject(c.Kill(broken, harness.Postmaster))
	u.await(1, `howdah why shop`, `^`+broken.Name+` +\w+`, `PostgreSQL FATAL, .*: database files are incompatible`, `Fix .*howdah rebuild `+broken.Name)
	u.run(0, `howdah rebuild `+broken.Name, `votes again`)
	c.AwaitHealthy()

	// The primary's node dies while there is no operator.
	c.Inject(c.StopOperator())
	primary := c.Primary()
	c.Inject(c.KillNode(primary.Spec.NodeName))
	u.await(0, `howdah status shop`, primary.Name+` +Standby +Unreachable`, `Primary +Primary`, `Failover +Not ready`, `Operator +Not running`, `PrimaryUnreachable`)
	u.run(0, `howdah status`, ` shop +SyncFailed +2/3`)
	u.run(1, `howdah why shop`, primary.Name+` +MemberUnreachable`, `OperatorNotRunning`)
	u.await(0, `howdah psql shop -c 'INSERT INTO t VALUES (1)'`, `INSERT 0 1`)
	u.run(0, `howdah logs shop --tail 3 --timeout 3s`, `Warning: .*`+primary.Name, `^\S+Z +shop-main-\d`)
	u.run(0, `howdah report -f report.tgz && mkdir report && tar -xzf report.tgz -C report --strip-components 1 && cd report && cat missing.txt && find . -type f`,
		`logs/`+primary.Name+`.jsonl: `, `status/shop.txt`, `objects/pods.yaml`)
	secrets := []string{"typed-by-a-user", c.Credentials("password"), string(c.RepositoryCredentials()["secretAccessKey"])}
	c.Must(os.WriteFile(filepath.Join(u.dir, "secrets"), []byte(strings.Join(secrets, "\n")), 0o600))
	u.run(1, `grep -rlFf secrets report`)
	u.run(3, `howdah status shop --as nobody`, `forbidden`)
	c.Await("the watch and the log to have followed it all", func() error {
		return errors.Join(matchAll(u.read("watch.txt"), `Failover +Ready`, `Unreachable`), matchAll(u.read("follow.txt"), broken.Name+` .*(?i:clon)`))
	})
	u.run(0, `tail -n 12 follow.txt`)
}

// applyConverted starts the conversion of old.yaml beside the old operator's Secrets, each with the password old-NAME.
// Then it deletes those, as the old cluster's deletion would, and waits until Howdah has published the same passwords.
func (u user) applyConverted(secrets ...string) {
	u.Helper()
	for _, name := range secrets {
		u.run(0, `kubectl create secret generic `+name+` --from-literal=password=old-`+name)
	}
	u.run(0, `howdah convert -f old.yaml | kubectl apply -f -`, `To do, in order`)
	u.await(0, `howdah why shop`)
	u.run(0, `kubectl delete secret --wait=false `+strings.Join(secrets, " "))
	for _, name := range secrets {
		u.await(0, `kubectl get secret `+name+` -o jsonpath={.data.password} | base64 -d`, `^old-`+name+`$`)
	}
}

// A converted manifest is one that comes up, with the roles and databases of the old one.
func TestConvertedClusterRuns(t *testing.T) {
	t.Parallel()
	c := harness.Open(t).Prepare()
	u := newUser(t, c)
	image, err := v1alpha1.DefaultImage("17")
	c.Must(err)
	c.Must(os.WriteFile(filepath.Join(u.dir, "old.yaml"), []byte(`
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata: {name: shop}
spec:
  instances: 1
  imageName: `+image+`
  storage: {size: 1Gi}
  enableSuperuserAccess: true
  postgresql:
    parameters: {wal_level: replica}
  bootstrap:
    initdb:
      database: wiki
      postInitSQL: [ALTER SYSTEM SET work_mem = '9MB', ALTER ROLE wiki CREATEDB]
      postInitTemplateSQL: [CREATE EXTENSION citext]
      postInitApplicationSQL: [CREATE TABLE pages (title citext), GRANT SELECT ON pages TO wiki]
`), 0o600))
	u.applyConverted("shop-app", "shop-superuser")
	// An application of the old cluster's has these Secrets, whose URIs lead to shop-rw.
	u.await(0, `psql "$(kubectl get secret shop-app -o jsonpath={.data.fqdn-uri} | base64 -d)" -Atc "SELECT 1"`)
	u.run(0, `psql "$(kubectl get secret shop-app -o jsonpath={.data.fqdn-uri} | base64 -d)" -Atc `+
		`"SELECT count(*), current_setting('work_mem'), (SELECT rolcreatedb FROM pg_roles WHERE rolname = user) FROM pages"`, `^0\|9MB\|t$`)
	u.run(0, `psql "$(kubectl get secret shop-superuser -o jsonpath={.data.fqdn-uri} | base64 -d)?dbname=wiki" -Atc "SELECT user"`, `^postgres$`)
}

func TestConvertedPreparedDatabaseKeepsItsRoles(t *testing.T) {
	t.Parallel()
	c := harness.Open(t).Prepare()
	u := newUser(t, c)
	c.Must(os.WriteFile(filepath.Join(u.dir, "old.yaml"), []byte(`
apiVersion: acid.zalan.do/v1
kind: postgresql
metadata: {name: shop}
spec:
  postgresql: {version: "17"}
  volume: {size: 1Gi}
  patroni: {initdb: {locale: C}}
  preparedDatabases:
    ledger: {defaultUsers: true, extensions: {citext: history}, schemas: {history: {defaultUsers: true}}}
`), 0o600))
	const suffix = ".shop.credentials.postgresql.acid.zalan.do"
	secrets := []string{"postgres" + suffix}
	for _, kind := range []string{"owner", "reader", "writer"} {
		secrets = append(secrets, "ledger-"+kind+"-user"+suffix, "ledger-history-"+kind+"-user"+suffix)
	}
	u.applyConverted(secrets...)
	as := func(role, sql string) string {
		return `PGPASSWORD=old-` + strings.ReplaceAll(role, "_", "-") + suffix +
			` psql -h shop.` + c.Namespace + `.svc -U ` + role + ` ledger -Atc "` + sql + `"`
	}
	u.await(0, as("ledger_history_owner_user", "CREATE TABLE entries (text citext)"))
	u.run(0, as("ledger_history_writer_user", "INSERT INTO entries VALUES ('a')"))
	u.run(0, as("ledger_reader_user", "SELECT count(*) FROM history.entries WHERE text = 'A'"), `^1$`)
	u.run(1, as("ledger_history_reader_user", "DELETE FROM entries"), `permission denied`)
}

package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

const (
	branchPassword = "password-of-the-branch"
	// unmasked is a value that masking must hide.
	unmasked = "ada.lovelace@example.org"
)

var maskPeople = agentapi.Script{Database: "app", SQL: []string{"UPDATE people SET email = 'user' || id"}, Field: "spec.branch"}

func configOf(members, major int) agentapi.Config {
	config := testConfig(members)
	config.MajorVersion = major
	config.Settings = agentapi.Settings{Revision: "1", Parameters: map[string]string{"max_prepared_transactions": "2"}}
	return config
}

func (c *cluster) addPeople(primary *pod) {
	c.sql(primary.app(), "CREATE TABLE people (id int PRIMARY KEY, email text UNIQUE); INSERT INTO people VALUES (1, '"+unmasked+"'); "+
		"CREATE MATERIALIZED VIEW emails AS SELECT email FROM people; ANALYZE people")
}

// newBranch makes a branch of a member's cluster, with a password of its own, and starts nothing.
func newBranch(of *pod, scripts ...agentapi.Script) *cluster {
	t, config := of.c.t, configOf(1, of.c.config.MajorVersion)
	config.Initdb, config.Scripts = agentapi.Initdb{}, scripts
	c := makeCluster(t, config)
	c.config.Branch = &agentapi.Branch{Request: c.namespace, Source: &agentapi.BranchSource{
		Namespace: of.c.namespace, Cluster: clusterName, Member: of.name, Address: of.ip,
	}}
	secrets := secretsData(c.token)
	secrets[naming.KeyPasswords] = []byte(`{"app":"` + branchPassword + `"}`)
	c.setSecret(naming.AgentSecret(clusterName), secrets)
	c.setCredentials(agentapi.RepositoryCredentials{Branch: agentapi.NewBranchKey(of.c.token, c.namespace, time.Now().Add(time.Hour))})
	c.tellAgents()
	return c
}

func (c *cluster) setCredentials(credentials agentapi.RepositoryCredentials) {
	text, err := json.Marshal(credentials)
	must(c.t, err)
	c.setSecret(naming.BackupSecret(clusterName), map[string][]byte{naming.KeyRepositories: text})
}

func (c *cluster) setSecret(name string, data map[string][]byte) {
	secrets, secret := c.kube.CoreV1().Secrets(c.namespace), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: data}
	_, err := secrets.Create(c.t.Context(), secret, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		_, err = secrets.Update(c.t.Context(), secret, metav1.UpdateOptions{})
	}
	must(c.t, err)
	writeFiles(c.t, c.members[0].path("inputs"), data)
}

func (c *cluster) tellAgents() {
	c.applyConfig()
	writeFiles(c.t, c.members[0].path("inputs"), configData(c.t, c.config))
}

// hold does the operator's part before a volume is cloned.
func (c *cluster) hold(primary, member *pod) {
	checkpoint, err := primary.client().Checkpoint(c.t.Context())
	must(c.t, err)
	backup, err := member.client().HoldForBranch(c.t.Context(), agentapi.BranchHold{
		Request: c.config.Branch.Request, Branch: c.namespace + "/" + clusterName, After: checkpoint.LSN,
	})
	must(c.t, err)
	must(c.t, member.client().RenewForBranch(c.t.Context(), backup))
	c.config.Branch.Backup = backup.ID
	c.tellAgents()
}

// copyVolume is the worst storage there is: it copies a running member's files one by one, and calls midway after the tables'.
func (p *pod) copyVolume(of *pod, midway func()) {
	root := of.path("volume")
	must(p.c.t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, root)
		to := p.path("volume") + name
		if name == "/pgdata/global" {
			midway()
		}
		var content []byte
		switch {
		case err != nil:
		case entry.IsDir():
			err = errors.Join(os.MkdirAll(to, 0o700), chownToAgent(to))
		case entry.Type() == fs.ModeSymlink:
			var target string
			if target, err = os.Readlink(path); err == nil {
				err = os.Symlink(target, to)
			}
		default:
			if content, err = os.ReadFile(path); err == nil {
				err = errors.Join(os.WriteFile(to, content, 0o600), chownToAgent(to))
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}))
}

// awaitBranched returns the member once it serves a copy that was made by that method.
func (c *cluster) awaitBranched(method agentapi.BranchMethod, fallback string) *pod {
	c.t.Helper()
	p := c.settled()
	status, err := p.client().Status(c.t.Context())
	must(c.t, err)
	if got := status.Report.Branched; got == nil || got.Method != method || !strings.Contains(got.Fallback, fallback) || fallback == "" && got.Fallback != "" {
		c.t.Fatalf("it reports %+v, want %s after %q", got, method, fallback)
	}
	return p
}

func (p *pod) logIn(role, password string) error {
	_, err := p.dial(fmt.Sprintf("user=%s sslmode=require password=%s host=%s", role, password, p.ip))
	return err
}

func (p *pod) expectSQL(sql, want string) {
	p.c.t.Helper()
	conn := p.superuser()
	if got := p.c.sql(conn, sql); got != want {
		p.c.t.Errorf("%s: got %q, want %q", sql, got, want)
	}
	must(p.c.t, conn.Close(p.c.t.Context()))
}

// filesWith lists the files of the volume that hold the text.
func (p *pod) filesWith(text string) (names []string) {
	must(p.c.t, filepath.WalkDir(p.path("volume"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		if bytes.Contains(content, []byte(text)) {
			names = append(names, path)
		}
		return err
	}))
	return names
}

func TestBranchFromACloneOfAStandby(t *testing.T) {
	source := newCluster(t, configOf(2, 17))
	source.start()
	primary := source.settled()
	standby, admin, writer := source.others(primary)[0], primary.superuser(), primary.app()
	port, _ := countCalls(t)
	source.addPeople(primary)
	source.sql(admin, "CREATE ROLE analyst LOGIN PASSWORD 'of-production'; CREATE FOREIGN DATA WRAPPER remote; "+
		"CREATE SERVER billing FOREIGN DATA WRAPPER remote; CREATE USER MAPPING FOR PUBLIC SERVER billing OPTIONS (password 'of-billing')")
	source.sql(admin, "CREATE DATABASE app_old")
	source.sql(admin, "ALTER DATABASE app_old SET howdah.copy = $$'app_old' is a copy of 'app'. $$") // as a restore leaves it
	source.sql(admin, pgCronCatalog)
	source.sql(admin, fmt.Sprintf(`CREATE EXTENSION dblink; CREATE EXTENSION file_fdw; CREATE EXTENSION postgres_fdw;
		CREATE VIEW linked AS SELECT * FROM dblink('host=127.0.0.1 port=%[1]d', 'SELECT 1') AS (n int);
		CREATE SERVER shell FOREIGN DATA WRAPPER file_fdw; CREATE FOREIGN TABLE piped (n int) SERVER shell OPTIONS (program 'echo 1');
		CREATE SERVER other FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', port '%[1]d');
		CREATE USER MAPPING FOR postgres SERVER other; CREATE FOREIGN TABLE mapped (n int) SERVER other`, port))
	source.sql(admin, fmt.Sprintf("CREATE SUBSCRIPTION orders CONNECTION 'host=127.0.0.1 port=%d password=of-orders' PUBLICATION orders "+
		"WITH (connect = false, slot_name = 'orders')", port))
	source.sql(admin, "ALTER SUBSCRIPTION orders ENABLE")
	source.sql(admin, "CREATE MATERIALIZED VIEW contacts AS TABLE emails; CREATE MATERIALIZED VIEW fetched AS TABLE piped")
	source.sql(writer, "BEGIN; UPDATE people SET email = 'late@example.org'; PREPARE TRANSACTION 'late'")
	source.write(writer)

	c := newBranch(standby, maskPeople)
	c.hold(primary, standby)
	c.members[0].copyVolume(standby, func() {
		// The copy gets a control file from after a restartpoint, and tables from before it.
		source.write(writer)
		source.sql(admin, "SELECT pg_switch_wal()")
		source.sql(admin, "CHECKPOINT")
		source.write(writer)
		source.awaitRows()
		source.sql(standby.superuser(), "CHECKPOINT")
	})
	c.acknowledged = source.acknowledged
	c.start()
	p := c.awaitBranched(agentapi.BranchFromVolume, "")
	c.awaitRows()

	p.expectSQL("SELECT email FROM people UNION ALL TABLE emails UNION ALL TABLE contacts", "user1 user1 user1")
	p.expectSQL("SELECT matviewname::text FROM pg_matviews WHERE NOT ispopulated", "fetched")
	p.expectSQL(`SELECT gid FROM pg_prepared_xacts UNION ALL SELECT srvname::text FROM pg_user_mappings UNION ALL SELECT jobid::text FROM cron.job
		WHERE active UNION ALL SELECT subname::text FROM pg_subscription WHERE subenabled OR subconninfo <> '' OR subslotname IS NOT NULL
		UNION ALL SELECT slot_name::text FROM pg_replication_slots UNION ALL SELECT datname::text FROM pg_database WHERE datname = 'app_old'`, "")
	c.sql(p.superuser(), "DROP SUBSCRIPTION orders") // this would fail if it called the publisher
	for sql, want := range map[string]string{
		"TABLE linked": "dblink is disabled in a branch", "SELECT dblink_connect('')": "dblink is disabled in a branch",
		"SELECT dblink_connect_u('')": "dblink is disabled in a branch", "SELECT dblink_exec('', '')": "dblink is disabled in a branch",
		"TABLE piped": "has no handler", "TABLE mapped": "user mapping not found",
	} {
		wantError(t, p.superuser().Exec(t.Context(), sql).Close(), want)
	}
	wantError(t, p.logIn("app", appPassword), "password authentication failed")
	wantError(t, p.logIn("analyst", "of-production"), "password authentication failed")
	must(t, p.logIn("app", branchPassword))
	if ours, theirs := c.record(), source.record(); ours.SystemID == theirs.SystemID || theirs.Has(ours.Primary) {
		t.Errorf("the branch has the record %+v, and its source %+v", ours, theirs)
	}

	// It is a cluster like any other, and has left nothing at its source.
	p.kill()
	c.start()
	c.write(c.settled().superuser())
	c.awaitRows()
	source.settled()
	primary.expectSQL("SELECT email FROM people", unmasked)
	standby.expectSQL("SELECT slot_name::text FROM pg_replication_slots WHERE temporary", "")
	if marks, _ := filepath.Glob(standby.path("volume/cloned-for-*")); len(marks) > 0 {
		t.Errorf("the standby still has %s", marks)
	}
}

func TestMaskedCopyPassesOnNoOldValue(t *testing.T) {
	source := newCluster(t, configOf(1, 15)) // which has no setting against event triggers
	source.start()
	primary := source.settled()
	source.addPeople(primary)
	source.sql(primary.superuser(), "CREATE DATABASE unlisted")
	source.sql(primary.app(), `CREATE TABLE people_old AS TABLE people; ALTER TABLE people_old ADD CONSTRAINT howdah_copy CHECK (true);
		COMMENT ON CONSTRAINT howdah_copy ON people_old IS $$'people_old' is a copy of 'people'. []$$`) // as a restore leaves it
	// Each of these ways out yields the old value. The server that dblink and postgres_fdw reach is the source.
	trace := primary.path("volume/trace")
	source.sql(primary.superuser(), fmt.Sprintf(`CREATE EXTENSION dblink; CREATE EXTENSION file_fdw; CREATE EXTENSION postgres_fdw;
		CREATE MATERIALIZED VIEW linked AS SELECT * FROM dblink('host=%[1]s dbname=app user=app password=%[2]s', 'SELECT email FROM people')
			AS (email text);
		CREATE MATERIALIZED VIEW indirect AS TABLE linked;
		CREATE SERVER other FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '%[1]s', dbname 'app');
		CREATE USER MAPPING FOR PUBLIC SERVER other OPTIONS (user 'app', password '%[2]s');
		CREATE FOREIGN TABLE remote (email text) SERVER other OPTIONS (table_name 'people'); CREATE MATERIALIZED VIEW mapped AS TABLE remote;
		CREATE TABLE parts (email text) PARTITION BY LIST (email); CREATE TABLE own PARTITION OF parts FOR VALUES IN ('own');
		INSERT INTO own VALUES ('own'); CREATE SERVER shell FOREIGN DATA WRAPPER file_fdw;
		CREATE FOREIGN TABLE part PARTITION OF parts DEFAULT SERVER shell OPTIONS (program 'echo ran >> %[3]s; cat %[3]s.email');
		COPY (SELECT email FROM people) TO '%[3]s.email'; CREATE MATERIALIZED VIEW piped AS TABLE parts;
		CREATE FUNCTION announce() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN
			IF tg_tag = 'DROP USER MAPPING' THEN RAISE 'an event trigger has fired'; END IF; END$$;
		CREATE EVENT TRIGGER announce ON ddl_command_start EXECUTE FUNCTION announce(); ALTER EVENT TRIGGER announce ENABLE ALWAYS`,
		primary.ip, appPassword, trace))
	must(t, os.Remove(trace))
	verifier := source.sql(primary.superuser(), "SELECT rolpassword FROM pg_authid WHERE rolname = 'app'")

	// Wherever the tenant's code runs, it fails if it could become a superuser. Its policy hides the row from its owner.
	tenant := string(naming.TenantOf("team", "crm"))
	conn, err := pgconn.Connect(t.Context(), archived{cluster: source, primary: primary}.ensureTenant("crm", 1, "citext", "dblink"))
	must(t, err)
	source.sql(conn, `CREATE FUNCTION humble(text) RETURNS text IMMUTABLE LANGUAGE plpgsql AS $$BEGIN
			IF (SELECT rolsuper FROM pg_roles WHERE rolname = session_user) AND current_query() !~ '^ANALYZE' THEN RAISE 'a superuser'; END IF;
			RETURN $1; END$$;
		CREATE TABLE leads (email citext CHECK (public.humble(email) <> '')); CREATE INDEX ON leads (humble(email));
		CREATE TABLE kinds (kind text) PARTITION BY LIST ((kind || humble(''))); INSERT INTO leads VALUES ('`+unmasked+`');
		ALTER TABLE leads ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY; ALTER DATABASE `+tenant+` CONNECTION LIMIT 0`)
	must(t, conn.Close(t.Context()))

	masked := newBranch(primary, maskPeople, agentapi.Script{Database: tenant, SQL: []string{"UPDATE leads SET email = 'lead'"}})
	masked.config.Branch.Rebuild, masked.config.Roles, masked.config.Databases = []string{"app", tenant}, nil, nil
	masked.hold(primary, primary)
	masked.members[0].copyVolume(primary, func() {})
	if len(masked.members[0].filesWith(unmasked)) == 0 || len(masked.members[0].filesWith(verifier)) == 0 {
		t.Fatal("the search does not find the old values where they are")
	}
	masked.start()

	c := newBranch(masked.awaitBranched(agentapi.BranchFromVolume, ""), agentapi.Script{Database: tenant, SQL: []string{"INSERT INTO leads VALUES ('new')"}})
	c.start()
	p := c.awaitBranched(agentapi.BranchFromBaseBackup, "")
	p.expectSQL("SELECT email FROM people UNION ALL SELECT email FROM emails", "user1 user1")
	p.expectSQL("SELECT datname::text FROM pg_database WHERE NOT datistemplate ORDER BY 1", "app postgres "+tenant)
	if got := c.sql(p.superuserIn(tenant), "SELECT email FROM leads ORDER BY 1"); got != "lead new" {
		t.Errorf("the tenant has the rows %q", got)
	}
	p.expectSQL("SELECT concat(rolcanlogin, rolbypassrls, datconnlimit) FROM pg_database JOIN pg_roles r ON r.oid = datdba WHERE datname = '"+tenant+"'", "ff0")
	p.expectSQL("SELECT tableowner::text FROM pg_tables WHERE tablename = 'people'", "app")
	p.expectSQL("SELECT matviewname::text FROM pg_matviews WHERE NOT ispopulated ORDER BY 1", "indirect linked mapped piped")
	p.expectSQL("SELECT DISTINCT tablename::text FROM pg_stats WHERE schemaname = 'public' ORDER BY 1", "emails own people")
	p.expectSQL("SELECT evtenabled::text FROM pg_event_trigger", "A")
	if _, err := os.Stat(trace); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a foreign table's program has run: %v", err)
	}
	must(t, p.logIn("app", branchPassword))
	p.stop()
	for _, old := range []string{unmasked, verifier} {
		if names := p.filesWith(old); len(names) > 0 {
			t.Errorf("%q is in %s", old, names)
		}
	}
}

func TestBranchKeyAllowsOnlyItsOwnBackup(t *testing.T) {
	source := newCluster(t, configOf(1, 17))
	source.start()
	p, ctx := source.settled(), t.Context()
	with := func(token, request string, valid time.Duration) agentapi.BranchClient {
		key := agentapi.NewBranchKey(token, request, time.Now().Add(valid))
		key.Agents = agentapi.NewBranchKey(source.token, request, time.Now()).Agents
		return agentapi.BranchClient{Address: agentapi.Address(p.ip), Dial: (&net.Dialer{}).DialContext, Key: func() agentapi.BranchKey { return key }}
	}
	_, err := with(source.token, "a", -time.Minute).Begin(ctx)
	wantError(t, err, "has not expired")
	_, err = with("another cluster's token", "a", time.Hour).Begin(ctx)
	wantError(t, err, "a branch's key of this cluster")

	own := with(source.token, "a", time.Hour)
	var start agentapi.CloneStart
	for range 10 { // each replaces the one before
		start, err = own.Begin(ctx)
		must(t, err)
	}
	_, err = with(source.token, "b", time.Hour).Finish(ctx, start.ID)
	wantError(t, err, "no longer running")
	end, err := own.Finish(ctx, start.ID)
	must(t, err)
	must(t, end.Close())
}

func TestSQLRunsOnARestoreAndOnABranchFromTheRepository(t *testing.T) {
	source, b := newCluster(t, configOf(1, 17)), newBucket(t)
	repository := b.repository(false)
	source.setBackup(agentapi.Backup{Repository: &repository}, b.credentials())
	source.start()
	primary := source.settled()
	source.addPeople(primary)
	primary.backUp("first", agentapi.BackupFull)
	from := &agentapi.Restore{Repository: repository, Namespace: source.namespace, Cluster: clusterName}

	restored := makeCluster(t, configOf(1, 17))
	ask := func(scripts ...agentapi.Script) {
		restored.config.Scripts = scripts
		restored.setBackup(agentapi.Backup{Restore: from, Requested: &agentapi.RequestedRestore{
			Namespace: source.namespace, Cluster: clusterName, Scripts: agentapi.DigestOf(scripts),
		}}, b.credentials())
	}
	ask(agentapi.Script{Database: "app", SQL: []string{"SELECT 1", "UPDATE\npeple SET email = ''"}, Field: "spec.bootstrap.restore"})
	restored.start()
	p := restored.members[0]
	p.awaitProblem(agentapi.ReasonScriptFailed, "spec.bootstrap.restore: sql[1] fails at character 8, on line 2")
	wantError(t, p.logIn("app", appPassword), "connection refused")
	ask(maskPeople)
	restored.settled().expectSQL("SELECT email FROM people", "user1")
	// Volumes on which other SQL has run are not what the spec asks for.
	ask(maskPeople, agentapi.Script{Database: "app", SQL: []string{"DELETE FROM people"}})
	p.awaitProblem(agentapi.ReasonRetainedData, "was not carried out")

	c := newBranch(primary, maskPeople)
	c.setBackup(agentapi.Backup{Restore: from}, b.credentials())
	c.start()
	p = c.awaitBranched(agentapi.BranchFromRepository, "")
	p.expectSQL("SELECT email FROM people", "user1")
	wantError(t, p.logIn("app", appPassword), "password authentication failed")
	if c.record().SystemID == source.record().SystemID {
		t.Error("the branch has its source's system identifier")
	}

	c = newBranch(primary)
	c.config.Backup.Restore = &agentapi.Restore{Repository: repository, Namespace: source.namespace, Cluster: "other"}
	c.setCredentials(agentapi.RepositoryCredentials{
		Source: b.credentials(), Branch: agentapi.NewBranchKey(source.token, c.namespace, time.Now().Add(time.Hour)),
	})
	c.tellAgents()
	c.start()
	c.awaitBranched(agentapi.BranchFromBaseBackup, "The repository could not be used")
}

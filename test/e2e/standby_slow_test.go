//go:build lab && slow

package e2e

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/template"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/test/framework/harness"
)

// startPatroni runs the failover benchmark's Patroni, in synchronous mode, with a role app that has the password too.
// It makes postgres the space's database.
func startPatroni(s *harness.Space, password string) *harness.Space {
	s.Helper()
	s.LoadImage("patroni")
	var manifest strings.Builder
	s.Must(template.Must(template.ParseFiles("../bench/failover/patroni.yaml")).Execute(&manifest, map[string]any{"Tuned": true, "Password": password}))
	_, err := s.Kubectl(s.Context(), manifest.String(), "create", "--filename=-")
	s.Must(err)
	s.Database = "postgres"
	s.SQL(awaitPatroni(s, "").Name, "CREATE ROLE app LOGIN PASSWORD '"+password+"'; CREATE DATABASE app OWNER app")
	return s
}

// awaitPatroni waits for a leader other than former, with a synchronous standby.
func awaitPatroni(s *harness.Space, former string) (leader *corev1.Pod) {
	s.Helper()
	s.Await("Patroni's leader", func() error {
		pods := s.Pods()
		i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return pod.Labels["role"] == "primary" && pod.Name != former })
		if i < 0 {
			return errors.New("there is none")
		}
		leader = pods[i]
		names, err := s.TrySQL(leader.Name, "SELECT string_agg(application_name, ' ') FROM pg_stat_replication WHERE sync_state <> 'async'")
		return errors.Join(err, harness.Expect(strings.HasPrefix(names, "db-") && !strings.Contains(names, "howdah"), "its synchronous standbys are %q", names))
	})
	return leader
}

// awaitFollowing waits until a standby cluster is whole, keeps up, and says what it is.
func awaitFollowing(c *harness.Cluster, afterTerm int64) {
	c.Helper()
	c.AwaitStatus("a standby cluster that keeps up", func(s v1alpha1.PGClusterStatus) error {
		for _, kind := range []string{v1alpha1.ConditionReady, v1alpha1.ConditionStandby, v1alpha1.ConditionCaughtUp, v1alpha1.ConditionFailoverReady} {
			if !meta.IsStatusConditionTrue(s.Conditions, kind) {
				return fmt.Errorf("%s is %+v", kind, meta.FindStatusCondition(s.Conditions, kind))
			}
		}
		return harness.Expect(s.Term > afterTerm && s.ReadyMembers == c.Manifest.Spec.Members, "%d members are ready in term %d", s.ReadyMembers, s.Term)
	})
}

func TestMoveFromPatroniUnderLoad(t *testing.T) {
	t.Parallel()
	lab, password := harness.Open(t), rand.Text()
	source := startPatroni(lab.NewSpace("patroni"), password)
	host := "db." + source.Namespace + ".svc"
	w := lab.StartWriter("postgresql://app:" + password + "@" + host + "/app?sslmode=disable&target_session_attrs=read-write")

	c := lab.Prepare(harness.WithBackups)
	c.Manifest.Spec.Standby = &v1alpha1.Standby{Server: &v1alpha1.StandbyServer{
		Host: host, SecretName: "old", MinimumSecurity: v1alpha1.ConnectionSecurityPlaintext, // this Patroni has no TLS
	}}
	c.GrantRepository()
	c.Apply()
	awaitSaid(c, "SourceCredentials", "Secret old")
	kubectl(c, "create", "secret", "generic", "old", "--from-literal=username=replicator", "--from-literal=password="+password)
	awaitFollowing(c, 0)
	reads := c.Config("postgresql://app:" + password + "@" + harness.Name + "-ro." + c.Namespace + ".svc/app?sslmode=require")
	awaitFreshRows := func() {
		t.Helper()
		w.AwaitCommit()
		attempts := w.Attempts()
		for _, a := range slices.Backward(attempts) {
			if a.Acknowledged() {
				c.AwaitQuery(reads, fmt.Sprintf("SELECT 1 / count(*) FROM ledger WHERE n = %d", a.Row))
				return
			}
		}
	}
	awaitFreshRows()

	t.Log("Losing the member that follows the source, with its volume")
	before := c.Record()
	c.Inject(c.WipeVolume(c.Primary()))
	awaitFollowing(c, before.Term)
	awaitFreshRows()

	t.Log("A failover at the source")
	leader := awaitPatroni(source, "")
	source.Inject(source.Kill(leader, harness.Postgres))
	leader = awaitPatroni(source, leader.Name)
	awaitFreshRows()
	awaitFollowing(c, 0)
	equal(c, "slots and roles at the source", source.SQL(leader.Name, `SELECT count(*) FROM pg_replication_slots WHERE slot_name !~ '^db_';
		SELECT count(*) FROM pg_roles WHERE rolname ~ 'howdah'`), "0\n0")

	t.Log("The cut-over")
	c.Edit(`{"standby": null}`)
	awaitSaid(c, v1alpha1.ReasonPromotionBlocked, "may still take writes")
	c.Edit(`{"standby": {"server": {"host": "` + host + `", "secretName": "old", "minimumSecurity": "Plaintext"}}}`)
	awaitFollowing(c, 0)
	w.Stop()
	source.SQL(leader.Name, serverReadOnly)
	stopped := time.Now()
	c.Edit(`{"standby": null}`)
	c.AwaitQuery(c.Config(c.URI()), "INSERT INTO ledger VALUES ('moved', 0)")
	t.Logf("From the edit to the first commit: %v", time.Since(stopped).Round(100*time.Millisecond))
	stored := map[int64]bool{}
	for _, row := range c.AwaitQuery(c.Config(c.URI()), "SELECT n FROM ledger") {
		n, err := strconv.ParseInt(row[0], 10, 64)
		c.Must(err)
		stored[n] = true
	}
	equal(c, fmt.Sprint("rows lost, of ", len(stored)), len(harness.Missing(w.Attempts(), stored)), 0)
	t.Logf("%d rows have moved", len(stored))
	source.Remove()

	awaitBackedUp(c)
	status := c.AwaitHealthy()
	equal(c, "synchronous standbys", status.SynchronousStandbys, 1)
	equal(c, "the condition Standby", meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionStandby), nil)
	_, err := c.Kubectl(c.Context(), "", "patch", "pgcluster", harness.Name, "--type=merge",
		`--patch={"spec": {"standby": {"server": {"host": "old", "secretName": "old"}}}}`)
	c.Must(harness.Expect(err != nil && strings.Contains(err.Error(), "writes of its own"), "adding standby again: %v", err))
	c.Switchover()
	c.AwaitHealthy()
	c.AwaitSameData(harness.Ledger)
}

func TestFollowAnArchive(t *testing.T) {
	t.Parallel()
	lab := harness.Open(t)
	source := lab.Prepare(harness.Members(2), harness.WithBackups)
	source.GrantRepository()
	source.Apply()
	theirs := awaitBackedUp(source)

	c := lab.Prepare(harness.Members(2), harness.WithBackups)
	c.Manifest.Spec.Standby = &v1alpha1.Standby{Archive: &v1alpha1.ArchiveSource{Namespace: source.Namespace, Cluster: harness.Name, Repository: harness.Repository()}}
	c.GrantRepository()
	c.Apply()
	awaitFollowing(c, 0)
	writeNumbers(source, 1, 100)
	source.Switchover()
	source.AwaitHealthy()
	writeNumbers(source, 101, 200)
	awaitArchived(source)
	c.AwaitSQL(c.Standbys()[0].Name, "SELECT count(*) FROM numbers", "200")

	// An edit restarts the members of a standby cluster in turn, like any others.
	before := c.Record()
	c.Edit(`{"pod": {"env": [{"name": "A", "value": "b"}]}}`)
	awaitFollowing(c, before.Term)

	writeNumbers(source, 201, 300)
	awaitArchived(source)
	source.Remove()
	c.Edit(`{"standby": null}`)
	awaitSaid(c, v1alpha1.ReasonPromoting, "the archive ends before")
	kubectl(c, "annotate", "pgcluster", harness.Name, "howdah.dev/accept-data-loss=true")
	equal(c, "the promoted cluster has an archive of its own", awaitBackedUp(c).Archive != theirs.Archive, true)
	expectNumbers(c, 300)
}

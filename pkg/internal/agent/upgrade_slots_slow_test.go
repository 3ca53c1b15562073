//go:build slow

package agent

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

func TestUpgradeKeepsALogicalSlot(t *testing.T) {
	config := testConfig(2)
	config.Required, config.MajorVersion = true, 17
	c := newCluster(t, config)
	c.former = filepath.Join(shared.scratch.dir, "former-17")
	must(t, os.Mkdir(c.former, 0o755))
	must(t, chownToAgent(c.former))
	stash := unprivileged(exec.Command(shared.program, "stash", c.former))
	stash.Dir, stash.Env = "/", []string{"PATH=" + programs(t, 17) + ":/usr/bin:/bin"}
	must(t, stash.Run())
	for _, p := range c.members {
		p.start(18)
	}
	primary := c.settled()
	standby, clones := c.others(primary)[0], c.clones()
	c.sql(primary.superuser(), "CREATE TABLE feed (word text PRIMARY KEY); CREATE PUBLICATION feed FOR TABLE feed")
	c.sql(primary.superuser(), "SELECT pg_create_logical_replication_slot('cdc', 'pgoutput', failover => true)")
	c.sql(primary.superuser(), "INSERT INTO feed VALUES ('written-before')")

	// The upgrade waits for the consumer, which then reconnects by itself.
	stops := primary.times(consensus.Stop{})
	c.config.Upgrade = consensus.Attempt{ID: "first", Major: 18}
	c.applyConfig()
	primary.when("initdb", primary.holds("upgraded/postgresql.auto.conf"))
	c.write(primary.app())
	if primary.times(consensus.Stop{}) != stops {
		t.Fatal("the primary has stopped, although the slot has no consumer")
	}
	consumer := unprivileged(exec.CommandContext(t.Context(), filepath.Join(programs(t, 18), "pg_recvlogical"),
		"--host", primary.path("run"), "--port", strconv.Itoa(naming.PortPostgres), "--username", "postgres", "--dbname", "app",
		"--slot", "cdc", "--start", "--status-interval=1", "--fsync-interval=1", "--file", primary.path("changes"),
		"--option", "proto_version=1", "--option", "publication_names=feed"))
	consumer.Dir = "/"
	must(t, consumer.Start())
	t.Cleanup(func() { _ = consumer.Wait() }) // the test's context kills it

	c.settledOn(18)
	c.sql(primary.superuser(), "INSERT INTO feed VALUES ('written-after')")
	eventually(t, func() error {
		changes := primary.read("changes")
		if before, after := strings.Count(changes, "written-before"), strings.Count(changes, "written-after"); before != 1 || after != 1 {
			return fmt.Errorf("the consumer got the first row %d times, and the second %d times", before, after)
		}
		return nil
	})
	onStandby := standby.superuser()
	eventually(t, func() error {
		if got := c.sql(onStandby, "SELECT count(*) FROM pg_replication_slots WHERE slot_name = 'cdc' AND synced"); got != "1" {
			return fmt.Errorf("the standby has %s copies of the slot", got)
		}
		return nil
	})
	if c.clones() != clones {
		t.Error("the only standby was cloned, and not upgraded in place")
	}
}

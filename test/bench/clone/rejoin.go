//go:build lab

package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/howdah-operator/howdah/test/bench/dataset"
	"github.com/howdah-operator/howdah/test/framework/harness"
)

// rejoinSteps are the agent's actions that begin each of the waits.
var rejoinSteps = []string{"Starting", "StartStandby", "PrepareCopy", "Stop", "Rewind", "Follow", "Admit"}

// rejoin kills a primary that has WAL which no standby has, and times its return as a standby.
func (b *bench) rejoin() string {
	b.settle()
	old, before := b.Primary(), b.Record()
	var writes strings.Builder
	for n := range min(b.tables, 100) {
		fmt.Fprintf(&writes, "UPDATE %s SET total = total + 1 WHERE id = 1;\n", dataset.Table(n))
	}
	b.SQL(old.Name, writes.String())

	heal := b.Inject(b.Block(old, "tcp sport 5432"))
	b.SQL(old.Name, "SET synchronous_commit = local; CREATE TABLE diverged ()")
	killed := time.Now()
	b.Inject(b.Kill(old, harness.All))
	winner := b.AwaitSuccessor(before).Primary.Member
	heal()

	// One session waits inside the new primary, since a new kubectl for each look would take CPU from the rewind.
	b.AwaitSQL(winner, "SELECT pg_is_in_recovery()", "f")
	b.Must(b.longSQL(winner, fmt.Sprintf(`DO $$ BEGIN
		WHILE NOT EXISTS (SELECT FROM pg_stat_replication
			WHERE client_addr = '%s' AND sync_state = 'quorum' AND state = 'streaming' AND replay_lsn >= sent_lsn)
		LOOP
			PERFORM pg_sleep(0.05), pg_stat_clear_snapshot();
		END LOOP; END $$`, old.Status.PodIP)))
	rejoined := time.Now()

	log, err := b.AgentLog(old.Name, killed)
	b.Must(err)
	_, err = harness.FindLogged(log, "Rewind")
	b.Must(err)
	b.AwaitHealthy()
	b.verify(old.Name)

	report := "\n| A crashed primary rejoins | Since the kill |\n|---|---|\n"
	for _, entry := range log {
		if slices.Contains(rejoinSteps, entry.Message) || entry.Message == "Clone" {
			report += fmt.Sprintf("| %s | %.1f s |\n", entry.Message, entry.Time.Sub(killed).Seconds())
		}
	}
	return report + fmt.Sprintf("| A synchronous standby that has replayed all | %.1f s |\n", rejoined.Sub(killed).Seconds())
}

package agent

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

func TestStandbyOfAPlainServer(t *testing.T) {
	c := newCluster(t, testConfig(3))
	source := newPlainServer(c, 15)
	c.write(source.conn)
	c.follow(source, "moving", "wrong")
	c.start()
	c.members[0].awaitProblem(agentapi.ReasonSourceUnreachable, "password authentication failed")
	c.follow(source, "moving", sourcePassword)
	first := c.followingSource()
	c.write(source.conn)
	c.awaitRows()
	const traces = `SELECT concat_ws(' ', (SELECT string_agg(slot_name || ':' || active, ',') FROM pg_replication_slots),
		(SELECT string_agg(sync_state, ',') FROM pg_stat_replication WHERE state = 'streaming'), (SELECT count(*) FROM pg_roles WHERE rolname ~ 'howdah'))`
	source.await(traces, "moving:true async 0")
	wantError(t, first.client().Promote(t.Context(), agentapi.PromoteRequest{Term: c.record().Term}), "remove spec.standby")

	first.kill()
	c.followingSource()
	c.write(source.conn)
	c.awaitRows()
	source.failOver("data", "data")
	c.write(source.conn)
	first.start(15)
	leader := c.followingSource()
	source.await(traces, "moving:true async 0")

	source.sql("CREATE SUBSCRIPTION orders CONNECTION 'host=" + source.ip + " port=1' PUBLICATION orders WITH (connect = false, slot_name = 'orders')")
	source.sql("ALTER SUBSCRIPTION orders ENABLE")

	c.awaitRemedy(leader, "Make it read-only: ALTER SYSTEM")
	source.makeReadOnly()
	c.awaitRemedy(leader, `writes. Stop the clients that have sessions there, even idle ones: role "postgres" in database "app"`)

	// The idle session writes after all, and nobody waits for its last row to arrive.
	source.sql("SET default_transaction_read_only = off")
	source.sql("CREATE TABLE bulk AS SELECT generate_series(1, 200000)")
	c.write(source.conn)
	source.disconnect()
	primary := c.promoted(consensus.CausePromoted)
	source.connect("app")
	c.write(primary.app())
	c.awaitRows()
	source.await(traces, "0")
	primary.awaitWarnings([]string{"ALTER SUBSCRIPTION orders ENABLE"}, nil)
	if got := c.sql(primary.superuser(), "SELECT subenabled::text FROM pg_subscription"); got != "false" {
		t.Error("the promoted cluster competes with its source for a publisher's slot")
	}
	for _, p := range c.members {
		if n := p.times(consensus.Recopy{}) + p.times(consensus.Rewind{}); n > 0 || p.times(consensus.Clone{}) > 1 {
			t.Errorf("%s was copied again", p.name)
		}
	}
}

// The source never answers again, so only the position can be the proof.
func TestStandbyIsPromotedAtItsSourcesShutdown(t *testing.T) {
	c := newCluster(t, testConfig(3))
	source := newPlainServer(c, 15)
	c.follow(source, "", sourcePassword)
	c.start()
	leader := c.followingSource()
	c.write(source.conn)

	stopping := time.Now()
	source.run("pg_ctl", "--pgdata=data", "--mode=fast", "stop")
	checkpoint := source.lastCheckpoint()
	var end consensus.Position
	eventually(t, func() error {
		status, err := leader.client().Status(t.Context())
		if end = (consensus.Position{Timeline: checkpoint.Timeline, LSN: status.Replayed}); end.LSN <= checkpoint.LSN {
			return errors.Join(err, fmt.Errorf("%s is replayed, and the shutdown checkpoint is at %s", end, checkpoint))
		}
		return nil
	})
	c.config.Standby.SourceStoppedAt = end
	t.Logf("The shutdown checkpoint has arrived after %v", time.Since(stopping))
	primary := c.promoted(consensus.CausePromoted)
	c.write(primary.app())
	t.Logf("From the source's shutdown to the first commit: %v", time.Since(stopping))
	c.awaitRows()
}

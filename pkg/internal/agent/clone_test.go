package agent

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
)

// lastClone is what the agent logged about its last clone.
func (p *pod) lastClone() (clone struct {
	From                   string
	CopiedBytes, KeptBytes int64
},
) {
	p.c.t.Helper()
	for _, line := range slices.Backward(strings.Split(p.logged(), "\n")) {
		if strings.Contains(line, `"msg":"Cloned"`) {
			must(p.c.t, json.Unmarshal([]byte(line), &clone))
			break
		}
	}
	return clone
}

func TestCloneOntoAnOldVolumeSparesThePrimary(t *testing.T) {
	c, primary := running(t)
	cloned, donor := c.others(primary)[0], c.others(primary)[1]

	// Without its signal file a standby counts as promoted by hand, and so is cloned.
	cloned.stop()
	must(t, os.Remove(cloned.path("volume/pgdata/standby.signal")))
	c.write(primary.app())
	cloned.start(15)
	c.write(c.settled().app())
	c.awaitRows()
	if clone := cloned.lastClone(); clone.From != donor.name || clone.CopiedBytes*4 > clone.KeptBytes {
		t.Errorf("want mostly kept data, and the rest from %s; got %+v", donor.name, clone)
	}

	// With a tablespace that is off the volume, pg_basebackup does the work, as it does for an agent of v0.1.0.
	// Here it then refuses that directory, which the members share.
	cloned.stop()
	must(t, os.Remove(cloned.path("volume/pgdata/standby.signal")))
	donor.stop()
	outside := primary.path("run/space")
	must(t, os.Mkdir(outside, 0o700))
	must(t, chownToAgent(outside))
	admin := primary.superuser()
	c.sql(admin, "SET synchronous_commit = local")
	c.sql(admin, "CREATE TABLESPACE space LOCATION '"+outside+"'")
	cloned.start(15)
	cloned.when("pg_basebackup", func() bool { return strings.Contains(cloned.logged(), "exists but is not empty") })
}

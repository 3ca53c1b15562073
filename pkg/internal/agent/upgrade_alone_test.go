package agent

import (
	"os"
	"testing"

	"github.com/howdah-operator/howdah/pkg/internal/agent/volume"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

func TestOnlyMemberRollsBackIfTheNewVersionDoesNotStart(t *testing.T) {
	rollBackAlone(t, newCluster(t, testConfig(1)))
}

func TestUpgradeRollsBackWithAWALVolume(t *testing.T) {
	c := newCluster(t, testConfig(1)).withWALVolumes()
	rollBackAlone(t, c)
	c.awaitWALOnVolumes()
}

func rollBackAlone(t *testing.T, c *cluster) {
	only := upgradable(c)
	before := c.record()
	c.orderUpgrade("first")
	only.when("the links", only.holds("pgdata/global/pg_control.old"))
	updates := only.times(consensus.UpdateLease{})
	c.proxy.shut.Store(true)
	c.proxy.server.CloseClientConnections()
	only.when("the end of pg_upgrade", func() bool { return only.times(consensus.UpdateLease{}) > updates })
	// No PostgreSQL since 12 starts with this file.
	must(t, os.WriteFile(only.path("volume/"+volume.UpgradedName+"/recovery.conf"), nil, 0o644))
	c.proxy.shut.Store(false)
	c.settledOn(15)
	if after := c.record(); after.SystemID != before.SystemID || after.Cause != consensus.CauseUpgradeUndone || only.times(consensus.RestorePreUpgrade{}) == 0 {
		t.Errorf("the record is %+v", after)
	}
	if _, err := os.Stat(only.path("volume/pgdata/recovery.conf")); err == nil {
		t.Error("the new data directory is still in place")
	}
}

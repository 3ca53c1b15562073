//go:build slow

package agent

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/howdah-operator/howdah/pkg/internal/agent/volume"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

func (p *pod) begins(action consensus.Action) func() bool {
	before := p.times(action)
	return func() bool { return p.times(action) > before }
}

// linking holds once a standby has begun to fill its new data directory.
func linking(p *pod) func() bool {
	began := p.begins(consensus.LinkUpgrade{})
	return func() bool { return began() && p.holds("pgdata/base/*")() }
}

// upgradeParts names the members by what they do in an upgrade. The rollback standby is the one whose name sorts last.
func upgradeParts(c *cluster, primary *pod) map[string]*pod {
	standbys := c.others(primary)
	parts := map[string]*pod{"primary": primary}
	if len(standbys) > 0 {
		parts["other standby"], parts["rollback standby"] = standbys[0], standbys[len(standbys)-1]
	}
	return parts
}

func TestUpgradeWithAKillAtEachStep(t *testing.T) {
	for name, tc := range map[string]struct {
		members int
		victim  string
		step    func(*pod) func() bool
	}{
		"initdb":           {3, "primary", func(p *pod) func() bool { return p.holds("upgraded/PG_VERSION") }},
		"the shutdown":     {3, "primary", func(p *pod) func() bool { return p.begins(consensus.Stop{}) }},
		"the dump":         {3, "primary", func(p *pod) func() bool { return p.holds("upgraded/pg_upgrade_output.d/*/dump/*") }},
		"the links":        {3, "primary", func(p *pod) func() bool { return p.holds("pgdata/global/pg_control.old") }},
		"the links, alone": {1, "primary", func(p *pod) func() bool { return p.holds("pgdata/global/pg_control.old") }},
		"the Lease update": {3, "primary", func(p *pod) func() bool {
			return func() bool { return strings.Contains(p.read("volume/state"), `"upgraded"`) }
		}},
		"the adoption":         {3, "primary", func(p *pod) func() bool { return p.begins(consensus.Adopt{}) }},
		"the adoption, alone":  {1, "primary", func(p *pod) func() bool { return p.begins(consensus.Adopt{}) }},
		"the promotion":        {3, "primary", func(p *pod) func() bool { return p.begins(consensus.Promote{}) }},
		"a standby's shutdown": {3, "other standby", func(p *pod) func() bool { return p.begins(consensus.Stop{}) }},
		"a standby's links":    {3, "other standby", linking},
		"a standby's release": {3, "other standby", func(p *pod) func() bool {
			return func() bool { return strings.Contains(p.read("volume/state"), `"released"`) }
		}},
		"erasing the pre-upgrade directory": {3, "other standby", func(p *pod) func() bool { return p.begins(consensus.ErasePreUpgrade{}) }},
		"keeping the pre-upgrade directory": {3, "rollback standby", func(p *pod) func() bool { return p.begins(consensus.KeepPreUpgrade{}) }},
		"the only standby's links":          {2, "rollback standby", linking},
	} {
		t.Run(name, func(t *testing.T) {
			config := testConfig(tc.members)
			config.Required = tc.members > 1
			c := newCluster(t, config)
			victim := upgradeParts(c, upgradable(c))[tc.victim]
			reached := tc.step(victim)
			c.orderUpgrade("first")
			victim.when(name, reached)
			victim.crash()
			victim.start(17)
			c.settledOn(17)
		})
	}
}

func TestUpgradeRollsBack(t *testing.T) {
	for name, tc := range map[string]struct {
		members int
		victim  string
	}{
		"without the new primary":        {3, "primary"},
		"without the only other standby": {3, "other standby"},
		"over the only standby's links":  {2, "primary"},
	} {
		t.Run(name, func(t *testing.T) {
			config := testConfig(tc.members)
			config.Required = true
			c := newCluster(t, config)
			parts := upgradeParts(c, upgradable(c))
			before, began := c.record(), linking(parts["other standby"])
			c.orderUpgrade("first")
			parts["other standby"].when("the links", began)
			parts[tc.victim].crash()
			parts["rollback standby"].when("the rollback", parts["rollback standby"].begins(consensus.RestorePreUpgrade{}))
			parts[tc.victim].start(17)
			if primary, after := c.settledOn(15), c.record(); primary != parts["rollback standby"] || after.SystemID != before.SystemID {
				t.Errorf("the record is %+v", after)
			}
			if got := c.sql(parts["rollback standby"].superuser(), "SELECT count(last_analyze) FROM pg_stat_user_tables"); got != "0" {
				t.Errorf("the statistics of %s of the old system's tables were replaced", got)
			}
			c.orderUpgrade("second")
			c.settledOn(17)
		})
	}
}

func TestStandbyWithAWALVolumeLinksAgainAfterARollback(t *testing.T) {
	config := testConfig(2)
	config.Required = true
	c := newCluster(t, config).withWALVolumes()
	parts := upgradeParts(c, upgradable(c))
	primary, standby := parts["primary"], parts["rollback standby"]
	began := linking(standby)
	c.orderUpgrade("first")
	standby.when("the links", began)
	primary.crash()
	standby.when("the rollback", standby.begins(consensus.RestorePreUpgrade{}))
	primary.start(17)
	c.settledOn(15)
	c.awaitWALOnVolumes()

	clones, began := c.clones(), linking(primary)
	c.orderUpgrade("second")
	primary.when("the links", began)
	primary.crash()
	primary.start(17)
	c.settledOn(17)
	c.awaitWALOnVolumes()
	if c.clones() != clones {
		t.Error("the standby was cloned, and not upgraded in place")
	}
}

func TestUpgradeClonesAStandbyThatCannotLink(t *testing.T) {
	config := testConfig(2)
	config.Required = true
	c := newCluster(t, config)
	parts := upgradeParts(c, upgradable(c))
	standby, clones := parts["rollback standby"], c.clones()
	kept := standby.begins(consensus.KeepPreUpgrade{})
	c.orderUpgrade("first")
	parts["primary"].when("the delta", parts["primary"].holds(volume.UpgradeDeltaName))
	must(t, os.Remove(parts["primary"].path("volume/"+volume.UpgradeDeltaName))) // an agent of v0.1.0 offers none either
	c.settledOn(17)
	if !kept() || c.clones() == clones || !strings.Contains(standby.logged(), "no delta to offer") {
		t.Error("the standby was not cloned beside its old data")
	}
}

func TestUpgradeThatPgUpgradeRefuses(t *testing.T) {
	c := newCluster(t, testConfig(2))
	first := upgradable(c)
	c.sql(first.superuser(), "CREATE TABLE odd (p regproc)")
	c.orderUpgrade("first")
	primary := c.settledOn(15)
	if status, err := first.client().Status(t.Context()); err != nil || !strings.Contains(status.Report.Upgrade.Failure, "public.odd.p") {
		t.Errorf("the report is %+v: %v", status.Report.Upgrade, err)
	}
	c.sql(primary.superuser(), "DROP TABLE odd")
	c.orderUpgrade("second")
	c.settledOn(17)
}

func TestUpgradeKeepsTheOldArchive(t *testing.T) {
	c, b := newCluster(t, testConfig(1)), newBucket(t)
	repository := b.repository(false)
	c.setBackup(agentapi.Backup{Repository: &repository}, b.credentials())
	primary := upgradable(c)
	primary.backUp("old", agentapi.BackupFull)
	c.write(primary.app())
	old, rows := archiveID(c.record()), slices.Clone(c.acknowledged)
	c.orderUpgrade("first")
	c.settledOn(17)
	primary.awaitBackupReport("a new archive", func(r agentapi.BackupReport) bool { return r.NeedsBackup && r.Archive != old })
	primary.backUp("new", agentapi.BackupFull)

	restored := makeCluster(t, testConfig(1))
	restored.setBackup(agentapi.Backup{Restore: &agentapi.Restore{Repository: repository, Namespace: c.namespace, Cluster: clusterName, Archive: old}}, b.credentials())
	restored.start()
	restored.settled()
	restored.acknowledged = rows
	restored.awaitRows()
}

func TestUpgradeCheck(t *testing.T) {
	c := newCluster(t, testConfig(2))
	scratch := c.members[1]
	c.members, c.config.Members = c.members[:1], c.config.Members[:1]
	c.applyConfig()
	c.start()
	primary := c.settled()
	admin := primary.superuser()
	c.sql(admin, `CREATE EXTENSION pg_trgm; CREATE TABLE words (w text COLLATE "C" PRIMARY KEY)`)
	for _, tc := range []struct {
		do, undo, words string
		want            consensus.Reason
	}{
		{"CREATE EXTENSION adminpack", "DROP EXTENSION adminpack", `"adminpack", which database "app"`, agentapi.ReasonExtensionMissing},
		{"CREATE TABLE odd (a aclitem)", "DROP TABLE odd", "public.odd.a", agentapi.ReasonUpgradeRefused},
		{"SELECT pg_create_logical_replication_slot('cdc', 'pgoutput')", "SELECT pg_drop_replication_slot('cdc')", "cdc", consensus.ReasonLogicalSlotAtRisk},
	} {
		c.sql(admin, tc.do)
		if got := scratch.checkUpgrade(primary); got.Passed || got.Blocker.Reason != tc.want || !strings.Contains(got.Blocker.Message, tc.words) {
			t.Errorf("after %s: got %+v, want %s with %q", tc.do, got.Blocker, tc.want, tc.words)
		}
		c.sql(admin, tc.undo)
	}
	if got := scratch.checkUpgrade(primary); !got.Passed {
		t.Errorf("got %+v\n%s", got.Blocker, scratch.logged())
	}
	c.config.Settings = agentapi.Settings{Revision: "1", Parameters: map[string]string{"old_snapshot_threshold": "60"}}
	writeFiles(t, scratch.path("inputs"), configData(t, c.config))
	if got := scratch.checkUpgrade(primary); got.Passed || got.Blocker.Reason != agentapi.ReasonParametersRefused {
		t.Errorf("with a parameter that has been removed, got %+v", got.Blocker)
	}
}

package agent

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/internal/agent/volume"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// newWALVolume gives a stopped member an empty volume for WAL.
func (p *pod) newWALVolume() {
	p.walDir = p.path("wal")
	must(p.c.t, errors.Join(os.RemoveAll(p.walDir), os.Mkdir(p.walDir, 0o700), chownToAgent(p.walDir)))
}

func (c *cluster) withWALVolumes() *cluster {
	for _, p := range c.members {
		p.newWALVolume()
	}
	return c
}

// awaitWALOnItsVolume waits until the volume holds the WAL of the data directory, and no other.
func (p *pod) awaitWALOnItsVolume() {
	p.c.t.Helper()
	data := postgres.DataDir(p.path("volume/pgdata"))
	eventually(p.c.t, func() error {
		all, errAll := filepath.Glob(p.path("wal/*"))
		linked, errLinked := data.WALLocations()
		if want := append(linked, p.path("wal/"+volume.StampName)); !slices.Equal(all, want) || len(want) != 2 || data.HoldsWAL() {
			return fmt.Errorf("the WAL volume of %s holds %v, want %v", p.name, all, want)
		}
		return errors.Join(errAll, errLinked)
	})
}

func (c *cluster) awaitWALOnVolumes() {
	c.t.Helper()
	for _, p := range c.members {
		p.awaitWALOnItsVolume()
	}
}

func (p *pod) voter() (voter consensus.Voter) {
	for _, v := range p.c.record().Voters {
		if v.Member == p.name {
			voter = v
		}
	}
	return voter
}

func (c *cluster) awaitNoVote(voter consensus.Voter) {
	c.t.Helper()
	eventually(c.t, func() error {
		if record := c.record(); record.Has(voter) {
			return fmt.Errorf("%v still votes in %+v", voter, record)
		}
		return nil
	})
}

func TestWALVolumeIsAddedAndLost(t *testing.T) {
	c, first := running(t)
	voters, clones := c.record().Voters, c.clones()
	for _, p := range append(c.others(first), first) {
		c.write(first.app())
		p.crash() // so that it needs its WAL
		p.newWALVolume()
		p.start(15)
		p.when("the move", func() bool { return p.times(consensus.MoveWAL{}) > 0 })
		p.crash()
		p.start(15)
		first = c.settled()
		p.awaitWALOnItsVolume()
	}
	c.write(first.app())
	c.awaitRows()
	if record := c.record(); c.clones() != clones || slices.ContainsFunc(voters, func(v consensus.Voter) bool { return !record.Has(v) }) {
		t.Errorf("a member was cloned, or lost its vote: %+v", record)
	}
	first.awaitMetrics(`howdah_volume_size_bytes{volume="wal"}`)
	c.config.WALVolumeBytes = 3 << 30
	c.applyConfig()
	eventually(t, func() error {
		if got := c.sql(first.superuser(), "SHOW max_slot_wal_keep_size"); got != "1GB" {
			return fmt.Errorf("a slot may hold %s of 3Gi", got)
		}
		return nil
	})

	// A standby gets an older volume.
	standby := c.others(first)[0]
	before := standby.voter()
	standby.stop()
	must(t, exec.Command("cp", "-a", standby.walDir, standby.path("snapshot")).Run())
	standby.start(15)
	c.write(c.settled().app())
	c.awaitRows()
	standby.crash()
	must(t, errors.Join(os.RemoveAll(standby.walDir), os.Rename(standby.path("snapshot"), standby.walDir)))
	standby.start(15)
	c.awaitNoVote(before)
	c.write(c.settled().app())

	// The primary gets an empty one.
	before = first.voter()
	first.crash()
	first.newWALVolume()
	first.start(15)
	c.awaitNoVote(before)
	c.write(c.settled().app())
	c.awaitRows()
	c.awaitWALOnVolumes()
	if clone := first.lastClone(); clone.CopiedBytes*4 > clone.KeptBytes {
		t.Errorf("the clone kept little of the data: %+v", clone)
	}

	// The other standby loses only its data.
	last := c.others(c.settled())[0]
	before = last.voter()
	last.crash()
	must(t, errors.Join(os.RemoveAll(last.path("volume")), os.Mkdir(last.path("volume"), 0o700), chownToAgent(last.path("volume"))))
	last.start(15)
	c.awaitNoVote(before)
	c.settled()
	c.awaitRows()
	last.awaitWALOnItsVolume()
}

func TestOnlyMemberWaitsForItsWALVolume(t *testing.T) {
	c := newCluster(t, testConfig(1)).withWALVolumes()
	c.members[0].renewClaim()
	c.start()
	only := c.settled()
	only.awaitWALOnItsVolume()
	only.stop()
	only.renewClaimNamed(naming.WALClaim(only.name))
	only.renew()
	only.start(15)
	c.write(c.settled().app())
	before := only.voter()
	only.crash()

	only.walDir = ""
	only.start(15)
	only.awaitProblem(consensus.ReasonWALVolumeLost, "Set spec.storage.wal")
	only.stop()

	must(t, os.Rename(only.path("wal"), only.path("detached")))
	only.newWALVolume()
	only.start(15)
	only.awaitProblem(consensus.ReasonWALVolumeLost, "bring the right volume back")
	only.stop()

	must(t, errors.Join(os.Remove(only.walDir), os.Rename(only.path("detached"), only.walDir)))
	only.start(15)
	c.write(c.settled().app())
	c.awaitRows()
	if only.voter() != before {
		t.Error("it is another voter")
	}

	// Under new claims, the volumes could be two snapshots from just before the crash.
	only.crash()
	only.renewClaim()
	only.renewClaimNamed(naming.WALClaim(only.name))
	claims := c.kube.CoreV1().PersistentVolumeClaims(c.namespace)
	claim, err := claims.Get(t.Context(), naming.WALClaim(only.name), metav1.GetOptions{})
	must(t, err)
	startWith := func(accepted string) {
		claim.Annotations = map[string]string{naming.AnnotationAcceptWAL: accepted}
		claim, err = claims.Update(t.Context(), claim, metav1.UpdateOptions{})
		must(t, err)
		c.renewObjects()
		c.start()
	}
	startWith("the-claim-that-was-copied")
	only.awaitProblem(consensus.ReasonWALVolumeLost, fmt.Sprintf("howdah.dev/accept-wal=%s && kubectl delete pod %s -n %s",
		claim.UID, only.name, c.namespace))
	only.stop()
	startWith(string(claim.UID))
	c.write(c.settled().app())
	c.awaitRows()
}

// hangWALVolume makes each write of its stamp block, as opening a pipe does.
func (p *pod) hangWALVolume() {
	pipe := p.path("pipe")
	must(p.c.t, errors.Join(syscall.Mkfifo(pipe, 0o600), chownToAgent(pipe), os.Rename(pipe, p.path("wal/"+volume.StampName))))
}

func TestPrimaryResignsIfItsWALVolumeHangs(t *testing.T) {
	// A primary that comes back to standbys which could elect another does not try to start.
	stopAll := func(c *cluster, primary *pod) {
		for _, p := range append(c.others(primary), primary) {
			p.stop()
		}
	}
	startOthers := func(c *cluster, primary *pod) {
		for _, p := range c.others(primary) {
			p.start(15)
		}
	}
	for name, hang := range map[string]func(*cluster, *pod){
		"while it serves": func(c *cluster, primary *pod) {
			stopAll(c, primary)
			primary.newWALVolume()
			primary.start(15)
			primary.awaitWALOnItsVolume()
			startOthers(c, primary)
			c.write(c.settled().app())
			primary.hangWALVolume()
		},
		"while it adopts the volume": func(c *cluster, primary *pod) {
			stopAll(c, primary)
			primary.newWALVolume()
			primary.renew()
			starts := func() int { return strings.Count(primary.logged(), `"msg":"Starting"`) }
			before := starts()
			c.proxy.shut.Store(true) // in a new pod, it waits for its claims
			primary.start(15)
			primary.when("the start", func() bool { return starts() > before })
			primary.hangWALVolume()
			c.proxy.shut.Store(false)
			primary.when("the adoption", func() bool { return primary.times(consensus.AdoptWAL{}) > 0 })
			startOthers(c, primary)
		},
		"while it moves its WAL": func(c *cluster, primary *pod) {
			stopAll(c, primary)
			primary.newWALVolume()
			endless := primary.path("volume/pgdata/pg_wal/endless")
			must(c.t, errors.Join(syscall.Mkfifo(endless, 0o600), chownToAgent(endless)))
			primary.start(15)
			primary.when("the move", func() bool { return primary.times(consensus.MoveWAL{}) > 0 })
			primary.hangWALVolume()
			startOthers(c, primary)
		},
	} {
		t.Run(name, func(t *testing.T) {
			config := testConfig(3)
			config.Required = true
			c := newCluster(t, config)
			c.start()
			first := c.settled()
			c.write(first.app())
			term := c.record().Term
			hang(c, first)
			c.awaitTerm(term + 1)
			if record := c.record(); record.Cause != consensus.CauseHung || record.Primary.Member == first.name {
				t.Fatalf("the record is %+v", record)
			}
			first.crash()
			c.write(c.settled().app())
			c.awaitRows()
		})
	}
}

func TestImportOntoWALVolumes(t *testing.T) {
	c := newImporting(t, 2)
	c.withWALVolumes()
	load := c.startLoad()
	c.start()
	c.permitSlots()
	primary := c.settled()
	load.awaitMore()
	load.stop()
	c.makeReadOnly()
	c.source.disconnect()
	c.edit(func(i *agentapi.Import) { i.Follow = false })
	c.awaitComplete()
	c.reconnect()
	c.expectEveryRow(c.awaitClient(primary))
	c.awaitWALOnVolumes()
}

func TestBackupsWithWALVolumes(t *testing.T) {
	config := testConfig(2)
	source, b := newCluster(t, config), newBucket(t)
	repository := b.repository(false)
	source.setBackup(agentapi.Backup{Repository: &repository, RetentionDays: 1}, b.credentials())
	source.start()
	primary := source.settled()
	backUp := func(name string, kind agentapi.BackupKind) {
		t.Helper()
		source.write(primary.app())
		if backup := primary.backUp(name, kind); !backup.FromStandby {
			t.Fatalf("the standby did not take %+v", backup)
		}
	}
	backUp("none", agentapi.BackupFull)
	// pgBackRest lists the primary's files and copies the standby's, so each layout meets the other.
	standby := source.others(primary)[0]
	standby.stop()
	standby.newWALVolume()
	standby.start(15)
	primary = source.settled()
	backUp("standby-only", agentapi.BackupIncremental)
	_, err := primary.client().Switchover(t.Context(), agentapi.SwitchoverRequest{Term: source.record().Term, To: standby.name})
	must(t, err)
	source.awaitTerm(2)
	primary, standby = source.settled(), primary
	backUp("primary-only", agentapi.BackupIncremental)
	standby.stop()
	standby.newWALVolume()
	standby.start(15)
	primary = source.settled()
	backUp("both", agentapi.BackupIncremental)
	source.awaitWALOnVolumes()
	source.write(primary.app())
	primary.flush()
	from := &agentapi.Restore{Repository: repository, Namespace: source.namespace, Cluster: clusterName}

	for name, withWAL := range map[string]bool{"a restore onto two volumes": true, "a restore onto one": false} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, testConfig(1))
			if withWAL {
				defer c.withWALVolumes().awaitWALOnVolumes()
			}
			c.setBackup(agentapi.Backup{Restore: from}, b.credentials())
			c.start()
			c.settled()
			c.acknowledged = slices.Clone(source.acknowledged)
			c.awaitRows()
		})
	}
	t.Run("a drill", func(t *testing.T) {
		c := newCluster(t, testConfig(1)).withWALVolumes()
		c.setBackup(source.config.Backup, b.credentials())
		p := c.members[0]
		if result := p.drill(source.namespace, "--wal-dir", primary.walDir); !strings.Contains(result.Failure, "would erase it") {
			t.Errorf("on a member's volume the result is %+v", result)
		}
		if result := p.drill(source.namespace, "--wal-dir", p.walDir); result.Failure != "" || postgres.DataDir(p.path("volume/pgdata")).HoldsWAL() {
			t.Errorf("the result is %+v, or the WAL was not on its volume", result)
		}
	})
}

func TestUpgradeWithWALVolumes(t *testing.T) {
	c := newCluster(t, testConfig(3)).withWALVolumes()
	upgradable(c)
	clones := c.clones()
	c.orderUpgrade("first")
	c.settledOn(17)
	if c.clones() != clones {
		t.Error("a standby was cloned, and not upgraded in place")
	}
	c.awaitWALOnVolumes()
}

func TestStandbyClusterWithWALVolumes(t *testing.T) {
	c := newCluster(t, testConfig(2)).withWALVolumes()
	source := newPlainServer(c, 15)
	c.follow(source, "moving", sourcePassword)
	c.start()
	c.followingSource()
	c.write(source.conn)
	source.makeReadOnly()
	source.disconnect()
	c.write(c.promoted(consensus.CausePromoted).app())
	c.awaitRows()
	c.awaitWALOnVolumes()
}

package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/agent/restore"
	"github.com/howdah-operator/howdah/pkg/internal/agent/snapshot"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agent/volume"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
	"github.com/howdah-operator/howdah/pkg/internal/system"
)

const (
	// maxTries ends an attempt that keeps killing the agent, as one that runs out of memory does.
	maxTries = 3
	// These are short, since clients wait while the old archive gets its last WAL, and a rollback standby is found.
	drainTimeout           = 5 * time.Second
	rollbackStandbyTimeout = 5 * time.Second
	analyzeRetryInterval   = 10 * time.Second
)

// Archiver pushes a stopped primary's last WAL. Drainer returns nil if the cluster has no repository.
type Archiver interface {
	Drainer(saved consensus.Saved, term consensus.Term) func(context.Context) ([]agentapi.RepositoryName, error)
}

type Peers interface {
	View() []consensus.Peer
	Hears(consensus.Peer) bool
}

// Job is a member's part in upgrades. Only one goroutine may use it.
type Job struct {
	db        postgres.Instance
	volume    volume.Volume
	pgUpgrade postgres.Upgrade
	inputs    config.Reader
	archiver  Archiver
	peers     Peers
	wake      syncutil.Signal

	// attempt is the one that is being prepared, and ready is set once it has been.
	preparing syncutil.Task[error]
	attempt   consensus.Attempt
	ready     bool
	analyzing syncutil.Task[error]
	analyzeAt time.Time
	report    agentapi.UpgradeReport

	flushing, tidying syncutil.Task[error]
	flushAt, tidyAt   time.Time
	left              leftovers
}

// NewJob starts nothing. The job raises wake when its background work finishes.
func NewJob(db postgres.Instance, vol volume.Volume, installations Installations, inputs config.Reader,
	archiver Archiver, peers Peers, wake syncutil.Signal,
) *Job {
	j := &Job{db: db, volume: vol, pgUpgrade: installations.pgUpgrade(db, vol), inputs: inputs, archiver: archiver, peers: peers, wake: wake}
	j.left = j.findLeftovers()
	return j
}

// Report says why the last attempt failed or what it warned of, and whether statistics have been gathered since an upgrade.
func (j *Job) Report() agentapi.UpgradeReport { return j.report }

// Ready returns the attempt that is requested and prepared, if any.
func (j *Job) Ready() consensus.Attempt {
	if j.ready && j.attempt == j.inputs.Get().Config.Upgrade {
		return j.attempt
	}
	return consensus.Attempt{}
}

func (j *Job) fail(attempt consensus.Attempt, err error) {
	j.report.Attempt, j.report.Failure = attempt.ID, diag.Brief(err.Error())
}

// Poll does in the background what a primary can do while it serves: initdb before an upgrade, and ANALYZE after one.
func (j *Job) Poll(ctx context.Context, record consensus.Record, slots []postgres.Slot) {
	if err, finished := j.preparing.Collect(); finished {
		j.ready = err == nil
		if err != nil {
			j.fail(j.attempt, err)
		}
	}
	if err, finished := j.analyzing.Collect(); finished {
		j.report.Analyzed, j.analyzeAt = err == nil, time.Now().Add(analyzeRetryInterval)
		if err != nil {
			j.db.Log.Warn("Cannot gather statistics after the upgrade; retrying", "err", err)
		}
	}
	asked := j.inputs.Get().Config.Upgrade
	isNew := asked != j.attempt && asked.ID != record.Attempt
	idle := !j.preparing.Running() && !j.tidying.Running() && !j.left.superseded
	if isNew && idle && asked.Major == j.pgUpgrade.New.Version.Major && asked.Major > j.db.Version.Major {
		j.attempt, j.ready = asked, false
		j.preparing.Start(j.wake, func() error { return j.prepare(ctx) })
	}
	// The upgrade check found no such slot, but that may have been days ago.
	i := slices.IndexFunc(slots, func(slot postgres.Slot) bool {
		return slot.Logical && !slot.Temporary && (slot.Lost || !j.db.Version.UpgradeKeepsSlots())
	})
	if j.ready && j.attempt == asked && i >= 0 {
		j.ready = false
		j.fail(asked, fmt.Errorf("it would lose the logical slot %s", slots[i].Name))
	}
	if !j.analyzing.Running() && record.Upgraded == record.SystemID && !j.report.Analyzed && time.Now().After(j.analyzeAt) {
		j.analyzing.Start(j.wake, func() error { return j.db.Analyze(ctx, record.SystemID) })
	}
}

func (j *Job) prepare(ctx context.Context) error {
	if err := j.pgUpgrade.Prepare(ctx); err != nil {
		return err
	}
	// Checkpoints only shorten the shutdown's. The second writes what clients have changed during the first.
	_ = j.db.Checkpoint(ctx)
	if err := j.awaitConsumers(ctx); err != nil {
		return err
	}
	_ = j.db.Checkpoint(ctx)
	return nil
}

// Run upgrades a stopped primary's data into volume.UpgradedName. After an error, the caller must call Undo.
func (j *Job) Run(ctx context.Context, attempt consensus.Attempt, saved consensus.Saved, settings postgres.Settings) (outcome consensus.Outcome, err error) {
	j.attempt, j.ready = consensus.Attempt{}, false
	if err = j.countTry(attempt, saved.Self.Member); err == nil {
		outcome, err = j.run(ctx, attempt, saved, settings)
	}
	if err != nil && ctx.Err() == nil {
		j.fail(attempt, err)
	}
	return outcome, err
}

func (j *Job) countTry(attempt consensus.Attempt, member string) error {
	path := j.volume.Path(volume.UpgradeTriesName)
	text, _ := system.ReadFile(path) // absent at first
	tries := strings.Count(string(text), attempt.ID+"\n")
	if tries >= maxTries {
		return fmt.Errorf("it was interrupted %d times on %s. If its container ran out of memory, raise spec.resources", tries, member)
	}
	return os.WriteFile(path, []byte(strings.Repeat(attempt.ID+"\n", tries+1)), 0o600)
}

func (j *Job) run(ctx context.Context, attempt consensus.Attempt, saved consensus.Saved, settings postgres.Settings,
) (outcome consensus.Outcome, _ error) {
	u := j.pgUpgrade
	u.Settings = settings
	old, err := u.ReadShutdown(ctx)
	if err != nil || !old.ShutDown {
		return outcome, cmp.Or(err, errors.New("PostgreSQL did not shut down in time. "+
			"It waits for its standbys, and for the consumers of logical slots to confirm all changes"))
	}
	if drain := j.archiver.Drainer(saved, saved.Record.Term); drain != nil {
		draining, cancel := context.WithTimeout(ctx, drainTimeout)
		if _, err := drain(draining); err != nil {
			j.db.Log.Warn("The old version's archive lacks its last WAL", "err", err)
		}
		cancel()
	}
	if origin := restore.ReadOrigin(u.Old.Data); origin != nil {
		if err := volume.WriteJSON(u.New.Data, restore.OriginName, origin); err != nil {
			return outcome, err
		}
	}
	warnings, err := u.Run(ctx)
	if err != nil {
		return outcome, err
	}
	if err := checkSlotsKept(u); err != nil {
		return outcome, err
	}
	j.report.Warned, j.report.Warnings = attempt.ID, describeWarnings(warnings, j.db.Log)
	upgraded, err := u.New.Control(ctx, u.New.Data)
	outcome.SystemID, outcome.Major, outcome.RollbackStandby = upgraded.SystemID, u.Old.Version.Major, saved.Self
	if err == nil && len(saved.Record.Voters) > 1 {
		outcome.RollbackStandby, err = j.findRollbackStandby(ctx, saved.Record, consensus.LSN(old.Checkpoint))
	}
	if err == nil && len(saved.Record.Voters) > 1 {
		if err := j.writeDelta(old, upgraded.SystemID); err != nil {
			j.db.Log.Warn("The standbys cannot be upgraded in place, and will be cloned", "err", err)
		}
	}
	return outcome, err
}

// findRollbackStandby returns a standby that has the primary's shutdown checkpoint, and so every commit.
func (j *Job) findRollbackStandby(ctx context.Context, record consensus.Record, checkpoint consensus.LSN) (consensus.Voter, error) {
	ctx, cancel := context.WithTimeout(ctx, rollbackStandbyTimeout)
	defer cancel()
	dial := (&net.Dialer{Timeout: time.Second}).DialContext
	for going := true; going; going = syncutil.Sleep(ctx, snapshot.HeartbeatInterval) {
		for _, p := range slices.Backward(j.peers.View()) {
			if !record.Has(p.Self) || !j.peers.Hears(p) || p.Stopping {
				continue
			}
			status, err := agentapi.NewClient(agentapi.Address(p.Address), j.inputs.Get().Token, dial).Status(ctx)
			at := status.Position
			if err == nil && status.Report.ID == p.Self.ID && at != nil && at.Timeline == record.Term && at.LSN > checkpoint {
				return p.Self, nil
			}
		}
	}
	return consensus.Voter{}, errors.New("no standby has all of the old version's WAL, so the upgrade could not be rolled back")
}

// Undo erases the new version's data directory, and lets the old one start again.
func (j *Job) Undo(ctx context.Context) error {
	return errors.Join(j.pgUpgrade.Undo(ctx), j.removeDelta())
}

// UndoInterrupted clears away an upgrade that an earlier agent did not finish.
func (j *Job) UndoInterrupted(ctx context.Context, saved consensus.Saved) error {
	if saved.Upgraded == nil && saved.Data != consensus.DataWithoutWAL && j.volume.Has(volume.UpgradedName) {
		return j.Undo(ctx)
	}
	return nil
}

// Adopt puts the upgraded data directory in place. The old one is kept only by a member that has no rollback standby.
func (j *Job) Adopt(ctx context.Context, saved consensus.Saved) error {
	if saved.KeepsOwnFallback() {
		return j.volume.AdoptUpgraded(ctx, j.db, volume.PreUpgradePrefix+saved.SystemID)
	}
	err := j.volume.AdoptUpgraded(ctx, j.db, volume.SupersededName)
	j.left = j.findLeftovers() // Tidy erases the old one, whose large files are hard links into the new one
	return err
}

func preUpgradeName(saved consensus.Saved) string {
	return volume.PreUpgradePrefix + saved.PreUpgrade.SystemID
}

// KeepPreUpgrade moves a standby's data directory out of the way of the new version's.
func (j *Job) KeepPreUpgrade(ctx context.Context, saved consensus.Saved) error {
	return j.volume.MoveAway(ctx, j.db, preUpgradeName(saved))
}

func (j *Job) RestorePreUpgrade(ctx context.Context, saved consensus.Saved) error {
	if err := j.volume.MoveBack(ctx, j.db, preUpgradeName(saved)); err != nil {
		return err
	}
	return j.db.Data.Reenable()
}

// ErasePreUpgrade gives up the possibility of a rollback.
func (j *Job) ErasePreUpgrade(ctx context.Context, saved consensus.Saved) error {
	return j.volume.Discard(ctx, j.db, preUpgradeName(saved))
}

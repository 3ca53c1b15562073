package backup

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/snapshot"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agent/wal"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const (
	pollInterval = time.Second
	// startDelay is how long the archiver waits for a new primary to serve, so as not to take CPU from a failover.
	startDelay = 5 * time.Second
	// A repository that has failed for failingAfter is a problem, and so is WAL that has waited for behindAfter.
	failingAfter = 10 * time.Second
	behindAfter  = 30 * time.Second
)

// primary is the archiver's work on a primary, in one term. One goroutine samples the server, one maintains the
// repository, and a third takes backups, so that a repository that hangs is still reported.
type primary struct {
	*connection
	began time.Time
	// start is where the primary's WAL ended when the work began.
	start postgres.Point
	state syncutil.Value[primaryState]

	sampleNow, maintainNow syncutil.Signal
	backupRequests         chan agentapi.BackupRequest
	// grant is set while a standby takes a backup.
	grant atomic.Pointer[tunnelGrant]
}

// primaryState is what those goroutines share.
type primaryState struct {
	// command is the archive_command, and client goes with it. Both are set once the archive exists.
	command string
	client  *pgbackrest.Client
	// loadedCommand is the archive_command that PostgreSQL was last seen to have.
	loadedCommand string
	// compared is set once the archive has been compared with this primary's WAL, and archiveAhead if it has more.
	compared, archiveAhead bool

	// archived is the LSN up to which WAL is archived. waitingSince is zero unless some WAL waits.
	archived     uint64
	waitingSince time.Time
	// nextMark could be written now, writtenMark has been, and reportedMark is where the last reported window ends.
	nextMark, writtenMark, reportedMark pgbackrest.Mark
	// flushWanted asks for a mark of that time or later, and listingWanted for a listing.
	flushWanted, listingWanted time.Time
	// recoveredAt is when the repository last worked again after a failure. PostgreSQL's archiver is then woken.
	recoveredAt time.Time

	listing  pgbackrest.Listing
	listedAt time.Time
	// digest identifies the set of backups in listing.
	digest      string
	windows     []agentapi.RecoveryWindow
	needsBackup bool
	// With two repositories, skippedUpTo is the end of the last WAL that was not kept for this one, and pushFailure is
	// the error of the last push.
	skippedUpTo pgbackrest.LSN
	pushFailure error

	failure      error
	failingSince time.Time
	problem      *consensus.Problem

	job backupJob
}

func (c *connection) runPrimary(ctx context.Context) {
	p := &primary{
		connection: c, began: time.Now(), sampleNow: syncutil.NewSignal(), maintainNow: syncutil.NewSignal(),
		backupRequests: make(chan agentapi.BackupRequest, 1),
	}
	if at := c.snapshots.Get().Status.Position; at != nil && at.Timeline == c.term {
		p.start = wal.Point(*at)
	}
	// A restore follows a new timeline only once the archive has one of its segments.
	p.state.Change(func(s *primaryState) { s.flushWanted = p.began })
	c.shown.lastAsPrimary.Store(c)
	c.shown.primary.Store(p)
	defer c.shown.primary.Store(nil)

	starting, cancel := context.WithTimeout(ctx, startDelay)
	c.snapshots.Await(starting, func(snap snapshot.Snapshot) bool { return snap.Status.Report.Serving })
	cancel()
	var work sync.WaitGroup
	work.Go(func() { p.runSampler(ctx) })
	work.Go(func() { p.runMaintenance(ctx) })
	work.Go(func() { p.runBackups(ctx) })
	if c.ledger != nil {
		work.Go(func() { p.runPusher(ctx) })
	}
	work.Wait()
}

func (p *primary) report() agentapi.BackupReport {
	s := p.state.Get()
	report := agentapi.BackupReport{
		Archive: p.archive, Problem: s.problem, Listing: s.digest, Windows: s.windows, NeedsBackup: s.needsBackup && !s.job.running,
	}
	if s.job.running {
		report.Running = s.job.request.ID
	}
	if n := len(s.listing.Backups); n > 0 {
		report.LastBackup = new(s.listing.Backups[n-1])
		report.DamagedBackup = damagedBackup(s.listing.Backups, p.snapshots.Get().Status.Record.Voters)
	}
	return report
}

// restorable reports whether a backup and unbroken WAL are known to lead to what has been archived.
func (s primaryState) restorable() bool { return s.digest != "" && !s.needsBackup }

// flushDue reports whether a mark can be written that somebody waits for.
func (s *primaryState) flushDue() bool {
	return s.writtenMark.Time.Before(s.flushWanted) && !s.nextMark.Time.Before(s.flushWanted)
}

// reportMark extends the last recoverable window to the written mark.
func (s *primaryState) reportMark() {
	if n := len(s.windows); n > 0 && !s.needsBackup && s.writtenMark.Time.After(s.windows[n-1].To) {
		s.windows = slices.Clone(s.windows) // earlier reports share the slice
		s.windows[n-1].To = s.writtenMark.Time.UTC()
	}
	s.reportedMark = s.writtenMark
}

// walWaited is how long WAL has waited for this primary to archive it.
func (p *primary) walWaited(s primaryState) time.Duration {
	if s.waitingSince.IsZero() {
		return 0
	}
	return min(time.Since(s.waitingSince), time.Since(p.began))
}

// flush waits until all commits so far are in the archive, and the mark says so.
func (p *primary) flush(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	asked := time.Now()
	p.state.Change(func(s *primaryState) { s.flushWanted = asked })
	p.sampleNow.Raise()
	if !p.state.Await(ctx, func(s primaryState) bool { return !s.writtenMark.Time.Before(asked) }) {
		return errors.Join(errors.New("the last WAL has not been archived yet"), p.state.Get().failure)
	}
	return nil
}

// freshListing waits for a new listing of the archive.
func (p *primary) freshListing(ctx context.Context) (pgbackrest.Listing, error) {
	asked := time.Now()
	p.state.Change(func(s *primaryState) { s.listingWanted = asked })
	p.maintainNow.Raise()
	p.state.Await(ctx, func(s primaryState) bool {
		return s.listedAt.After(asked) || s.failure != nil && time.Since(s.failingSince) > failingAfter
	})
	s := p.state.Get()
	if !s.listedAt.After(asked) {
		return s.listing, errors.Join(s.failure, context.Cause(ctx))
	}
	return s.listing, nil
}

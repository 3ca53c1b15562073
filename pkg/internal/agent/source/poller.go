package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agent/wal"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const (
	serverPollInterval  = 2 * time.Second
	archivePollInterval = 5 * time.Second
	queryTimeout        = 10 * time.Second
	// gapAfter is how long replay may stand still short of an archive's mark before a gap in the WAL is looked for.
	gapAfter = 30 * time.Second
)

// status is the result of the last poll.
type status struct {
	// settings make PostgreSQL follow the source. They are kept while it does not answer.
	settings postgres.Settings
	// polled is set once a poll has ended, with or without an error.
	polled bool
	// history is all the WAL that the source had at the time at. It is nil after a failure.
	history consensus.History
	at      time.Time
	// inRecovery is set if the source is a server that is itself a standby.
	inRecovery bool
	// closed is set if the source is a server that has no clients, and makes new ones read-only. Otherwise remedy says
	// what it takes. Both are found out only for a promotion.
	closed bool
	remedy string
	// These are for an archive. walGone is set if replay can only go on from a later backup.
	archive, historyFile string
	walGone              bool

	err          error
	failingSince time.Time
}

// poller is the goroutine that polls one source.
type poller struct {
	db       postgres.Instance
	host     pgbackrest.Host
	spec     spec
	self     consensus.Identity
	systemID string
	status   *syncutil.Value[status]
	replayed *atomic.Uint64
	wake     syncutil.Signal

	// The rest is for an archive. Replay has been at lastReplayed since movedAt.
	client       *pgbackrest.Client
	timeline     uint32
	lastReplayed uint64
	movedAt      time.Time
}

func (p *poller) run(ctx context.Context) {
	poll, interval := func(context.Context, *status) error { return errNoSource }, serverPollInterval
	switch {
	case p.spec.Server != nil:
		poll = p.pollServer
	case p.spec.Archive != nil:
		poll, interval = p.pollArchive, archivePollInterval
	}
	var errorLog diag.ErrorLog
	for going := true; going; going = syncutil.Sleep(ctx, interval) {
		s, began := p.status.Get(), time.Now()
		err := poll(ctx, &s)
		if ctx.Err() != nil {
			return
		}
		errorLog.Warn(p.db.Log, "Cannot follow the source", err)
		if s.err == nil {
			s.failingSince = began
		}
		s.err, s.polled = err, true
		if err != nil {
			s.history = nil
		}
		p.status.Change(func(current *status) { *current = s })
		p.wake.Raise()
	}
}

func queryServer(ctx context.Context, db postgres.Instance, remote postgres.Remote, systemID string) (postgres.SourceStatus, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	s, err := db.QuerySource(ctx, remote, func(s postgres.SourceStatus) error { return checkServer(s, db.Version.Major, systemID) })
	switch {
	case errors.Is(err, postgres.ErrNoTLS):
		err = refusef("%v. Turn on ssl there. To do without, give no ca.crt and set spec.standby.server.minimumSecurity to Plaintext", err)
	case errors.Is(err, postgres.ErrUnverified):
		err = refusef("%v. Give its ca.crt, or store the role's password with SCRAM. "+
			"To do without, set spec.standby.server.minimumSecurity to Encrypted", err)
	}
	return s, err
}

func (p *poller) pollServer(ctx context.Context, s *status) error {
	remote, asked := p.spec.remote(p.self), time.Now()
	answer, err := queryServer(ctx, p.db, remote, p.systemID)
	if isRefused(err) {
		s.settings = nil
	}
	if err != nil {
		return err
	}
	conninfo, err := p.db.RemoteConninfo(remote)
	s.settings = postgres.Settings{"primary_conninfo": conninfo, "primary_slot_name": remote.Slot, "wal_retrieve_retry_interval": "1s"}
	s.history, s.at, s.inRecovery = wal.History(answer.History), asked, answer.InRecovery
	s.closed, s.remedy = false, ""
	if p.spec.Promote && !answer.InRecovery {
		s.remedy = p.findWriters(ctx, remote)
		s.closed = s.remedy == ""
	}
	return err
}

// findWriters says what has to be done before the source can be left. It is empty if nothing has.
func (p *poller) findWriters(ctx context.Context, remote postgres.Remote) (remedy string) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	writers, err := p.db.ServerWriters(ctx, remote)
	if err != nil {
		return fmt.Sprintf("To list its sessions, role %q must be able to connect to its database postgres: %s",
			remote.User, diag.Brief(postgres.CauseOf(err)))
	}
	return writers.Remedy()
}

func (p *poller) openArchive(ctx context.Context, s *status) error {
	client, err := pgbackrest.Open(p.host, p.spec.Archive.Folder(), p.spec.credentials.Source)
	if err != nil {
		return err
	}
	id := cmp.Or(s.archive, ArchiveID(*p.spec.Archive, p.db.Data))
	if id == "" {
		plan, err := client.Plan(ctx, "", agentapi.RestoreTarget{})
		if err != nil {
			return err
		}
		id = plan.Archive
	}
	if err := checkArchive(id, p.systemID); err != nil {
		return err
	}
	p.client, s.archive = client, id
	s.settings = postgres.Settings{"restore_command": client.FollowCommand(id), "wal_retrieve_retry_interval": "3s"}
	return nil
}

func (p *poller) pollArchive(ctx context.Context, s *status) error {
	if p.client == nil {
		if err := p.openArchive(ctx, s); err != nil {
			return err
		}
	}
	mark, err := p.client.Mark(ctx, s.archive)
	if err != nil {
		return err
	}
	if mark.Timeline != p.timeline {
		text, err := p.client.History(ctx, s.archive, mark.Timeline)
		if err != nil {
			return err
		}
		p.timeline, s.historyFile = mark.Timeline, text
	}
	ancestors, err := postgres.ParseHistory(s.historyFile)
	s.history, s.at = wal.History(append(ancestors, postgres.Point{Timeline: mark.Timeline, LSN: uint64(mark.LSN)})), mark.Time
	switch replayed := p.replayed.Load(); {
	case replayed != p.lastReplayed || replayed == 0 || replayed >= uint64(mark.LSN):
		p.lastReplayed, p.movedAt, s.walGone = replayed, time.Now(), false
	case err == nil && time.Since(p.movedAt) > gapAfter:
		p.movedAt = time.Now()
		s.walGone, err = p.client.HasGapAfter(ctx, s.archive, pgbackrest.LSN(replayed))
	}
	return err
}

// Package backup archives a member's WAL and takes base backups. It runs beside the agent's loop, and knows the member
// only through the read-only snapshot.
//
// Every server runs with archive_mode=always, and so keeps each WAL segment until it is told that the archive has it. The
// primary's PostgreSQL pushes the segments. A standby's has no archive_command: its agent releases the segments that have
// appeared in the repository. So whoever wins an election holds all the WAL that the previous primary had not pushed.
//
// With two repositories, all of this happens once for each, so that neither waits for the other. The primary's agent then
// pushes the segments itself, and a ledger says when PostgreSQL may remove them.
//
// The primary also writes a small file to the archive, the mark, which says up to what time it holds every commit.
package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/restore"
	"github.com/howdah-operator/howdah/pkg/internal/agent/snapshot"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agent/tasks"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// Archiver is safe for concurrent use.
type Archiver struct {
	db         postgres.Instance
	repository config.Repository
	inputs     config.Reader
	snapshots  snapshot.Reader
	tasks      *tasks.Guard
	wake       syncutil.Signal
	log        *slog.Logger
	// allottedCPUs is the container's CPU limit or else its request, or 0.
	allottedCPUs func() int

	first, second repositoryState
	restored      atomic.Pointer[agentapi.Restored]
	// archivedTerm is the last term in which this agent let its primary archive.
	archivedTerm atomic.Uint64
}

// repositoryState is what the member's work on one repository shows to others.
type repositoryState struct {
	// primary is set while this member is the primary of a cluster with this repository.
	primary atomic.Pointer[primary]
	// lastAsPrimary is the connection of the last such work, and outlasts it.
	lastAsPrimary atomic.Pointer[connection]
	// maintenance is a problem that fills a volume or the repository, but loses no commit.
	maintenance atomic.Pointer[consensus.Problem]
}

func (a *Archiver) stateOf(name agentapi.RepositoryName) *repositoryState {
	if name == agentapi.SecondRepository {
		return &a.second
	}
	return &a.first
}

// primaries has the work on each repository, while this member is the primary.
func (a *Archiver) primaries() []*primary {
	return slices.DeleteFunc([]*primary{a.first.primary.Load(), a.second.primary.Load()}, func(p *primary) bool { return p == nil })
}

// New does nothing until Run. The archiver raises wake when its report or its archive_command changes.
func New(db postgres.Instance, repository config.Repository, inputs config.Reader, snapshots snapshot.Reader,
	guard *tasks.Guard, wake syncutil.Signal, allottedCPUs func() int,
) *Archiver {
	return &Archiver{
		db: db, repository: repository, inputs: inputs, snapshots: snapshots, tasks: guard, wake: wake, log: db.Log,
		allottedCPUs: allottedCPUs,
	}
}

// ArchiveID names the archive of the database that a leader record describes.
func ArchiveID(record consensus.Record) string {
	return pgbackrest.ArchiveID(record.SystemID, record.Lineage)
}

// ArchiveCommand is empty until an archive is ready for the primary of that term.
func (a *Archiver) ArchiveCommand(term consensus.Term) (command string) {
	for _, p := range a.primaries() {
		if p.term == term {
			command = cmp.Or(command, p.state.Get().command)
		}
	}
	return command
}

// Report is the part of the member's report about backups.
func (a *Archiver) Report() agentapi.BackupReport {
	report := a.first.report()
	report.Restored = a.restored.Load()
	return report
}

// SecondReport is the part about the second repository. It is zero if there is none.
func (a *Archiver) SecondReport() agentapi.BackupReport {
	if a.inputs.Get().Config.Backup.Second == nil {
		return agentapi.BackupReport{}
	}
	return a.second.report()
}

func (r *repositoryState) report() (report agentapi.BackupReport) {
	if p := r.primary.Load(); p != nil {
		report = p.report()
	}
	report.Supported, report.MaintenanceProblem = true, r.maintenance.Load()
	return report
}

// Findings are what a primary has learned about its archive.
type Findings struct {
	// ArchiveAhead is set if the archive, in either repository, has commits that this primary lacks.
	ArchiveAhead bool
	// NeedsBackup lists the repositories in which no base backup and unbroken WAL lead to the present.
	NeedsBackup []agentapi.RepositoryName
}

// Findings returns false unless this member is the primary of a cluster with a repository.
func (a *Archiver) Findings() (findings Findings, ok bool) {
	primaries := a.primaries()
	for _, p := range primaries {
		s := p.state.Get()
		findings.ArchiveAhead = findings.ArchiveAhead || s.archiveAhead
		if s.needsBackup {
			findings.NeedsBackup = append(findings.NeedsBackup, p.name)
		}
	}
	// The work on two repositories does not end at the same instant.
	return findings, len(primaries) > 0 && (primaries[0].ledger == nil || len(primaries) == 2)
}

// role is what the archiver has to do. Any change in it restarts the work.
type role struct {
	primary, standby bool
	term             consensus.Term
	// folderKey joins the keys of the repositories, and so is empty without a repository.
	folderKey, archive string
}

func (a *Archiver) roleFor(in config.Inputs, status agentapi.Status) role {
	if status.Record.Standby {
		return role{} // a standby cluster archives nothing until it is promoted
	}
	state := status.Report.State
	r := role{
		primary: state == consensus.StatePrimary, standby: state == consensus.StateStreaming || state == consensus.StateCatchingUp,
		term: status.Record.Term, archive: ArchiveID(status.Record),
	}
	for _, own := range a.repository.Own(in) {
		r.folderKey += own.Folder.Key()
	}
	return r
}

// Run does the work of the member's current role, until ctx ends.
func (a *Archiver) Run(ctx context.Context) {
	var current role
	stop := func() {}
	defer func() { stop() }()
	for ctx.Err() == nil {
		in, inputsChanged := a.inputs.Watch()
		snap, snapChanged := a.snapshots.Watch()
		if r := a.roleFor(in, snap.Status); r != current {
			stop()
			current, stop = r, a.start(ctx, r, in)
		}
		select {
		case <-ctx.Done():
		case <-inputsChanged:
		case <-snapChanged:
		}
	}
}

// start begins a role's work, and returns the function that ends it and waits for that.
func (a *Archiver) start(ctx context.Context, r role, in config.Inputs) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var work sync.WaitGroup
	if r.primary {
		work.Go(func() { a.tasks.RunOnPrimary(ctx) })
	} else if r.standby {
		a.tasks.Unmark()
	}
	work.Go(func() {
		a.restored.Store(nil)
		if r.primary {
			a.restored.Store(restore.ReadOrigin(a.db.Data))
		}
		if !r.primary && !r.standby {
			return
		}
		connections := a.connect(in, r.archive, r.term)
		if len(connections) > 1 {
			shared := newLedger(a, connections, r.primary)
			work.Go(func() { shared.run(ctx) })
		}
		for _, c := range connections {
			work.Go(func() {
				defer c.shown.maintenance.Store(nil)
				if r.primary {
					c.runPrimary(ctx)
				} else {
					c.runStandby(ctx)
				}
			})
		}
	})
	return func() {
		cancel()
		work.Wait()
	}
}

// connection is a member's access to its cluster's archive in one repository, during one term.
type connection struct {
	*Archiver
	name  agentapi.RepositoryName
	shown *repositoryState
	// ledger is nil unless there are two repositories.
	ledger *ledger
	// seenUpTo is the last segment of this term that the archive was seen to have.
	seenUpTo uint64
	// resumed is set if this member has archived in this term before, as when a repository has been added since.
	resumed bool

	folder  agentapi.Folder
	archive string
	term    consensus.Term

	// These cache the result of client, which only one goroutine may call.
	opened      *pgbackrest.Client
	credentials agentapi.StorageCredentials
}

func (a *Archiver) connect(in config.Inputs, archive string, term consensus.Term) (all []*connection) {
	for _, own := range a.repository.Own(in) {
		all = append(all, &connection{
			Archiver: a, name: own.Name, shown: a.stateOf(own.Name), folder: own.Folder, archive: archive, term: term,
			resumed: a.archivedTerm.Load() == uint64(term),
		})
	}
	return all
}

// client returns one that has the current credentials.
func (c *connection) client() (*pgbackrest.Client, error) {
	current, key := c.inputs.Get().Repositories.For(c.name)
	// An operator that knows of no second repository may not name the first.
	if key != c.folder.Repository.Key() && (key != "" || c.name == agentapi.SecondRepository) {
		return nil, errors.New("the repository's credentials have not arrived yet")
	}
	if c.opened == nil || current != c.credentials {
		client, err := pgbackrest.Open(c.repository.Host, c.folder, current)
		if err != nil {
			return nil, err
		}
		c.opened, c.credentials = client, current
	}
	return c.opened, nil
}

// unarchived lists the files that wait for this repository.
func (c *connection) unarchived() ([]postgres.Unarchived, error) {
	if c.ledger == nil {
		return c.db.Data.Unarchived()
	}
	return c.ledger.waitingFor(c.name)
}

// markArchived says that this repository has a file, or does not need it.
func (c *connection) markArchived(name string) error {
	if c.ledger == nil {
		return c.db.Data.Release(name)
	}
	c.ledger.record(c.name, name)
	return nil
}

// remedy says what to check when the repository fails.
func (c *connection) remedy() string {
	if c.folder.Repository.Claim != "" {
		return fmt.Sprintf("Check that the volume of %s answers, has room, and can be written by UID %d or the pod's groups",
			c.name.Field(), os.Getuid())
	}
	return "Check " + c.name.Field() + " and its Secret"
}

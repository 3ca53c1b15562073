package backup

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/agent/restore"
	"github.com/howdah-operator/howdah/pkg/internal/agent/snapshot"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agent/wal"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// If all of a cluster's volumes are restored from snapshots, only the archive shows that commits are missing. So a primary
// records in the mark what was acknowledged, and members compare their WAL with the archive before they serve or push.

// staleRecheckInterval spaces out the comparisons while a volume seems stale, so that the user's decision is noticed.
const staleRecheckInterval = 5 * time.Second

var errArchiveAhead = errors.New("the archive has later WAL than this primary")

// compareWithArchive keeps a primary that has gone back in time from overwriting its archive.
func (p *primary) compareWithArchive(ctx context.Context, client *pgbackrest.Client, archive pgbackrest.Archive) error {
	if s := p.state.Get(); s.archiveAhead {
		return errArchiveAhead
	} else if s.compared {
		return nil
	}
	listing, err := client.Listing(ctx, archive)
	if err != nil {
		return err
	}
	var own *agentapi.Heartbeat
	if !p.snapshots.Await(ctx, func(snap snapshot.Snapshot) bool {
		own = snap.Heartbeat
		return own != nil && len(own.History) > 0
	}) {
		return context.Cause(ctx)
	}
	end, err := p.ownWALEnd(ctx)
	if err != nil {
		return err
	}
	ahead := end != (postgres.Point{}) && listing.GoesBeyond(end) ||
		own.Record.Lacks(own.History, wal.Position(listing.Mark.Acknowledged))
	p.state.Change(func(s *primaryState) { s.compared, s.archiveAhead = true, ahead })
	p.wake.Raise()
	if ahead {
		return errArchiveAhead
	}
	p.archivedTerm.Store(uint64(p.term))
	return nil
}

// ownWALEnd is a position after which this primary has archived nothing. When the work resumes, that is not p.start:
// PostgreSQL keeps pushing with its previous archive_command until it has reloaded.
func (p *primary) ownWALEnd(ctx context.Context) (postgres.Point, error) {
	if !p.resumed {
		return p.start, nil
	}
	ctx, cancel := context.WithTimeout(ctx, sampleTimeout)
	defer cancel()
	session, err := p.db.Connect(ctx)
	if err != nil {
		return postgres.Point{}, err
	}
	defer session.Close()
	commits, err := session.Commits(ctx)
	return postgres.Point{Timeline: uint32(p.term), LSN: commits.Flushed}, err
}

// StaleCheck finds a volume that holds older data, or other data, than the user would expect. Only one goroutine may use it.
type StaleCheck struct {
	archiver *Archiver
	election electionCheck
}

// electionCheck is the comparison for one election among restored volumes.
type electionCheck struct {
	term      consensus.Term
	task      syncutil.Task[*consensus.Problem]
	checkedAt time.Time
	problem   *consensus.Problem
}

// NewStaleCheck compares with the archiver's repository.
func NewStaleCheck(archiver *Archiver) *StaleCheck { return &StaleCheck{archiver: archiver} }

// Poll compares the volume with the repository in the background, during an election among restored volumes. It returns
// true until this member is known to have all that the repository has.
func (c *StaleCheck) Poll(ctx context.Context, record consensus.Record, server consensus.Server) (mayBeStale bool) {
	e, in := &c.election, c.archiver.inputs.Get()
	repositories := c.archiver.repository.Own(in)
	if !record.Open || record.Cause != consensus.CauseRestored || len(repositories) == 0 {
		*e = electionCheck{}
		return false
	}
	if e.term != record.Term {
		*e = electionCheck{term: record.Term}
	}
	if problem, finished := e.task.Collect(); finished {
		e.problem, e.checkedAt = problem, time.Now()
	}
	due := e.checkedAt.IsZero() || e.problem != nil && time.Since(e.checkedAt) > staleRecheckInterval
	if due && !e.task.Running() && server.Fenced {
		e.task.Start(c.archiver.wake, func() *consensus.Problem {
			for _, repository := range repositories {
				if problem := c.archiver.findNewer(ctx, in, repository, record, server.Position); problem != nil {
					return problem
				}
			}
			return nil
		})
	}
	return e.checkedAt.IsZero() || e.problem != nil
}

// Problem says why this member's data must not be served, or is nil. systemID is that of the data.
func (c *StaleCheck) Problem(peers []consensus.Peer, server consensus.Server, systemID string) *consensus.Problem {
	a := c.archiver
	isAhead := func(p consensus.Peer) bool { return p.Report != nil && p.Report.Compare(server.Position) > 0 }
	primaries := a.primaries()
	overtaken := slices.IndexFunc(primaries, func(p *primary) bool { return p.state.Get().archiveAhead })
	switch asked := a.inputs.Get().Config.Backup.Requested; {
	case c.election.problem != nil && !slices.ContainsFunc(peers, isAhead):
		return c.election.problem
	case overtaken >= 0:
		return a.staleProblem(primaries[overtaken].archive, "see ExistingBackups in the runbooks")
	case asked != nil && server.AsPrimary && !asked.Produced(restore.ReadOrigin(a.db.Data)):
		return diag.Problemf(agentapi.ReasonRetainedData, "spec.bootstrap.restore was not carried out, since the volumes of an "+
			"earlier cluster of this name hold database system %s. To use that, remove spec.bootstrap.restore. To restore, "+
			"give the PGCluster another name", systemID)
	}
	return nil
}

func (a *Archiver) findNewer(ctx context.Context, in config.Inputs, repository config.Own, record consensus.Record,
	at consensus.Position,
) *consensus.Problem {
	ctx, cancel := context.WithTimeout(ctx, listingInterval)
	defer cancel()
	own, newer := pgbackrest.ArchiveID(record.SystemID, record.FormerLineage), ""
	client, err := pgbackrest.Open(a.repository.Host, repository.Folder, repository.Credentials)
	if err == nil {
		newer, err = client.Newer(ctx, own, wal.Point(at), in.Config.Backup.Ignored)
	}
	switch {
	case err != nil && !slices.Contains(in.Config.Backup.Ignored, own):
		return diag.Problemf(agentapi.ReasonRepositoryUnavailable, "its volume was restored without the leader record, and it cannot "+
			"see whether the repository has newer data: %s. Check %s and its Secret, or annotate the "+
			"PGCluster with %s=%s", diag.Brief(err.Error()), repository.Name.Field(), naming.AnnotationIgnoreArchives, own)
	case newer != "":
		return a.staleProblem(newer, "annotate the PGCluster with "+naming.AnnotationIgnoreArchives+"="+newer)
	}
	return nil
}

func (a *Archiver) staleProblem(archive, howToDiscard string) *consensus.Problem {
	return diag.Problemf(agentapi.ReasonExistingBackups, "its volume has gone back in time, and archive %s has later commits. "+
		"To get those, run: howdah restore %s -n %s --replace --archive %[1]s. To give them up, %[4]s",
		archive, a.repository.Cluster, a.repository.Namespace, howToDiscard)
}

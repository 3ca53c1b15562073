package branch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/agent/pgconf"
	"github.com/howdah-operator/howdah/pkg/internal/agent/restore"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agent/volume"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pgimport"
	"github.com/howdah-operator/howdah/pkg/internal/pgpartial"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const (
	// originName, in the data directory, says how the branch was made.
	originName  = "howdah.branched.json"
	dialTimeout = 5 * time.Second
)

// Copier creates a branch's database. Only Report is safe for concurrent use.
type Copier struct {
	restore.Restorer
	inputs  config.Reader
	library LibraryFinder
	// fallback says why a faster method has failed. The repository is tried again only while no member serves.
	fallback         string
	repositoryFailed bool
	origin           atomic.Pointer[agentapi.Branched]
}

// LibraryFinder returns the path of Howdah's library, or nothing if that PostgreSQL cannot load it.
type LibraryFinder func(context.Context, postgres.Instance) string

// NewCopier reads what an earlier agent has made.
func NewCopier(restorer restore.Restorer, inputs config.Reader, library LibraryFinder) *Copier {
	c := &Copier{Restorer: restorer, inputs: inputs, library: library}
	c.origin.Store(volume.ReadJSON[*agentapi.Branched](restorer.DB.Data, originName))
	return c
}

// Report is nil unless the operator waits to hear how the copy was made. Only a primary's is of its own copy.
func (c *Copier) Report() *agentapi.Branched {
	if c.inputs.Get().Config.Branch == nil {
		return nil
	}
	return c.origin.Load()
}

// attempt is one call of Copy.
type attempt struct {
	*Copier
	in     config.Inputs
	order  agentapi.Branch
	source agentapi.BranchClient
	// settings are those that the database will run with.
	settings postgres.Settings
	begun    func()
}

// Copy makes one attempt. It calls begun before the long work.
func (c *Copier) Copy(ctx context.Context, in config.Inputs, settings postgres.Settings, begun func()) (consensus.Outcome, *consensus.Problem) {
	order := *in.Config.Branch
	if order.Source == nil {
		return consensus.Outcome{}, diag.Problemf(agentapi.ReasonBranchFailed, "it waits until its source may be copied")
	}
	ctx, done := syncutil.CancelWhen(ctx, 0, func() bool { return supersedes(c.inputs.Get().Config, in.Config) })
	defer done()
	a := attempt{Copier: c, in: in, order: order, settings: settings, begun: begun, source: agentapi.BranchClient{
		Address: agentapi.Address(order.Source.Address), Dial: (&net.Dialer{Timeout: dialTimeout}).DialContext,
		Key: func() agentapi.BranchKey { return c.inputs.Get().Repositories.Branch },
	}}
	control, err := a.run(ctx)
	if err != nil {
		return consensus.Outcome{}, problemOf(*order.Source, err)
	}
	return consensus.Outcome{SystemID: control.SystemID, Timeline: consensus.Term(control.Timeline)}, nil
}

// supersedes reports whether a copy that began under the earlier configuration must not be served under this one.
func supersedes(now, earlier agentapi.Config) bool {
	return now.Branch == nil || now.Branch.Source == nil || !slices.Equal(now.Branch.Rebuild, earlier.Branch.Rebuild) ||
		agentapi.DigestOf(now.Scripts) != agentapi.DigestOf(earlier.Scripts)
}

func problemOf(source agentapi.BranchSource, err error) *consensus.Problem {
	if problem := restore.ScriptProblem(err); problem != nil {
		return problem
	}
	name := source.Namespace + "/" + source.Cluster
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return diag.Problemf(agentapi.ReasonSourceUnreachable, "it cannot reach member %s of %s: %v. If that has a NetworkPolicy, "+
			"admit the branch to port %d", source.Member, name, failure.Err, naming.PortAgent)
	}
	if refusal, ok := errors.AsType[*agentapi.RefusedError](err); ok && refusal.Code == http.StatusUnauthorized {
		return diag.Problemf(agentapi.ReasonBranchFailed, "the agents of %s are too old to be branched. Run: howdah restart %s -n %s",
			name, source.Cluster, source.Namespace)
	}
	return diag.Problemf(agentapi.ReasonBranchFailed, "it cannot copy %s: %s. It is retried automatically", name, diag.Brief(pgimport.Cause(err)))
}

func (a attempt) run(ctx context.Context) (postgres.Control, error) {
	origin, err := a.recoverCopy(ctx)
	if err != nil {
		return postgres.Control{}, err
	}
	var control postgres.Control
	if len(a.order.Rebuild) > 0 {
		control, err = a.adoptRebuilt(ctx)
	} else {
		control, err = a.DB.RenewSystemID(ctx)
	}
	if err != nil {
		return control, err
	}
	// They say where the source's data came from, and which parameters it ran with.
	inherited, _ := filepath.Glob(filepath.Join(string(a.DB.Data), "howdah.*.json")) // the pattern is well formed
	for _, path := range inherited {
		if err := os.Remove(path); err != nil {
			return control, err
		}
	}
	if err := errors.Join(volume.WriteJSON(a.DB.Data, originName, origin), a.DB.Data.Sync()); err != nil {
		return control, err
	}
	a.origin.Store(&origin)
	return control, nil
}

// recoverCopy leaves a database that has been promoted, prepared and shut down.
func (a attempt) recoverCopy(ctx context.Context) (agentapi.Branched, error) {
	method, err := a.provideFiles(ctx)
	if err != nil {
		return agentapi.Branched{}, err
	}
	origin := agentapi.Branched{Method: method, Fallback: a.fallback, Member: a.order.Source.Member}
	if method == agentapi.BranchFromRepository {
		origin.Member, origin.Fallback = "", ""
		err = a.restore(ctx)
	} else {
		_, err = a.DB.Recover(ctx, postgres.Recovery{
			Command: "exit 1", Libraries: a.in.PreloadLibraries(), Inspect: a.prepare, // all WAL is in place
			Settings: pgconf.Defaults(a.Volume.ForWAL().Size(), a.MemoryLimit),
		})
	}
	isLastMethod := method == agentapi.BranchFromBaseBackup || a.order.Source.Address == ""
	if err != nil && !isLastMethod && ctx.Err() == nil && !failsOnAnyCopy(err) {
		a.giveUp(method, err)
		return a.recoverCopy(ctx)
	}
	return origin, err
}

// failsOnAnyCopy reports whether an error has nothing to do with where the files came from.
func failsOnAnyCopy(err error) bool {
	return restore.ScriptProblem(err) != nil || errors.Is(err, errRebuild)
}

// giveUp notes that a method has failed, and is not to be tried again.
func (a attempt) giveUp(method agentapi.BranchMethod, cause error) {
	what := "The clone of the volume"
	if method == agentapi.BranchFromRepository {
		what, a.repositoryFailed = "The repository", true
	}
	a.fallback = what + " could not be used: " + diag.Brief(pgimport.Cause(cause))
	a.DB.Log.Warn("Falling back to a base backup", "cause", a.fallback)
}

// provideFiles makes the data directory a base backup, unless the method that it returns is the repository.
func (a attempt) provideFiles(ctx context.Context) (agentapi.BranchMethod, error) {
	backup, hasMember := a.Volume.ClonedDuring(), a.order.Source.Address != ""
	switch {
	case backup != "" && hasMember:
		err := a.DB.FinishCopy(ctx, a.source, backup, func() error { a.begun(); return a.Volume.ForgetClone() })
		refusal, refused := errors.AsType[*agentapi.RefusedError](err)
		if ended := refused && refusal.Code == http.StatusConflict; err == nil || !ended && a.Volume.ClonedDuring() != "" {
			return agentapi.BranchFromVolume, err // the source may yet answer
		}
		a.giveUp(agentapi.BranchFromVolume, err)
	case a.order.Backup != "" && backup == "" && a.fallback == "":
		a.fallback = "The volume held no unused clone of the source's"
	}
	fromRepository := a.in.Config.Backup.Restore != nil && (!a.repositoryFailed || !hasMember)
	if !fromRepository && !hasMember {
		return "", errors.New(strings.TrimSuffix("none of its members serves. "+a.fallback, ". "))
	}
	if fromRepository && a.in.Config.Backup.Restore.Cluster == "" {
		return "", errors.New("it has not been told where the backups are")
	}
	if err := a.Volume.ForgetClone(); err != nil {
		return "", err
	}
	if fromRepository {
		return agentapi.BranchFromRepository, nil
	}
	return agentapi.BranchFromBaseBackup, a.DB.CopyForBranch(ctx, a.source, a.begun)
}

func (a attempt) restore(ctx context.Context) error {
	job, err := a.PrepareAmong(ctx, *a.in.Config.Backup.Restore, restore.RequestedSources(a.in), nil)
	if err != nil {
		return err
	}
	a.begun()
	_, err = job.Run(ctx, func(agentapi.Restoring) {}, a.prepare)
	return err
}

// prepare runs while the server has no network and no background workers.
func (a attempt) prepare(ctx context.Context) error {
	if err := a.DB.Detach(ctx, a.in.PreloadLibraries()); err != nil {
		return fmt.Errorf("removing its passwords and connections: %w", err)
	}
	// A script that masks a table knows nothing of the copies that restores have left of it.
	if len(a.in.Config.Scripts) > 0 {
		if err := pgpartial.DropCopies(ctx, a.DB); err != nil {
			return err
		}
	}
	if err := a.DB.RunScripts(ctx, a.in.Config.Scripts); err != nil {
		return err
	}
	if len(a.order.Rebuild) > 0 {
		return a.rebuild(ctx)
	}
	return a.DB.RefreshViews(ctx, a.in.Config.Scripts)
}

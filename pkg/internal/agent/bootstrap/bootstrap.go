// Package bootstrap creates a cluster's database, on the one member that consensus has chosen for that: as a copy of a
// standby cluster's or a branch's source, from a backup, or by an import or initdb if that would hide no existing backups.
package bootstrap

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/agent/pgconf"
	"github.com/howdah-operator/howdah/pkg/internal/agent/restore"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agent/tasks"
	"github.com/howdah-operator/howdah/pkg/internal/agent/volume"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const (
	// recheckInterval spaces out the checks of a repository that cannot serve the restore. The target may come within reach.
	recheckInterval = 5 * time.Second
	// retryBackoff is added to the delay for each restore or copy that failed after it had begun, up to maxRetryDelay.
	retryBackoff  = 30 * time.Second
	maxRetryDelay = 15 * time.Minute
)

// Progress is the part of the member's report that a bootstrap may change.
type Progress struct {
	Problem   *consensus.Problem
	Restoring *agentapi.Restoring
}

type Bootstrapper struct {
	Restorer   restore.Restorer
	Repository config.Repository
	Inputs     config.Reader
	// CopySource copies a standby cluster's source. It calls begun before the long work.
	CopySource func(ctx context.Context, in config.Inputs, begun func()) (systemID string, _ *consensus.Problem)
	// Import does the same for spec.bootstrap.import. ImportEdited reports whether the user has changed that.
	Import       func(ctx context.Context, in config.Inputs, begun func()) (systemID string, _ *consensus.Problem)
	ImportEdited func(before, now config.Inputs) bool
	// Branch does the same for a branch.
	Branch func(ctx context.Context, in config.Inputs, begun func()) (consensus.Outcome, *consensus.Problem)
	// Show edits the published report, which the loop cannot update while it waits for Run.
	Show func(edit func(*Progress))
	Log  *slog.Logger
}

// result is that of one attempt to restore or copy.
type result struct {
	outcome consensus.Outcome
	problem *consensus.Problem
	// begun is set if the attempt got as far as the long work.
	begun bool
}

// Run creates the database. It retries a restore or a copy by itself until ctx ends: the cause may last for days, and
// returning to the loop would change the report at each attempt.
func (b Bootstrapper) Run(ctx context.Context) (consensus.Outcome, error) {
	for failed := 0; ; {
		in := b.Inputs.Get()
		var r result
		switch {
		case in.Config.Branch != nil:
			r.outcome, r.problem = b.Branch(ctx, in, b.onCopy(&r.begun, failed > 0))
		case in.Config.Standby != nil:
			r = b.copySource(ctx, in, failed > 0)
		case in.Config.Import != nil && in.Config.Import.Abandon:
			r = b.runImport(ctx, in, false)
		case in.Config.Backup.Restore != nil && in.Config.Import == nil:
			r = b.restore(ctx, *in.Config.Backup.Restore, restore.RequestedSources(in), failed)
		default:
			existing, problem := b.beforeInitdb(ctx, in)
			switch {
			case problem != nil:
				r.problem = problem
			case existing != nil:
				r = b.restore(ctx, *existing, b.Repository.Sources(in, nil), failed)
			case in.Config.Import != nil:
				r = b.runImport(ctx, in, failed > 0)
			default:
				return b.initdb(ctx)
			}
		}
		if r.problem == nil {
			return r.outcome, nil
		}
		if ctx.Err() != nil {
			return consensus.Outcome{}, context.Cause(ctx)
		}
		b.Show(func(p *Progress) {
			if p.Problem == nil || *p.Problem != *r.problem {
				b.Log.Warn("The database cannot be created yet", "reason", r.problem.Reason, "cause", r.problem.Message)
			}
			*p = Progress{Problem: r.problem}
		})
		if r.problem.Reason == agentapi.ReasonScriptFailed {
			// The same SQL would fail again, and each attempt copies all of the data.
			b.Inputs.Await(ctx, func(now config.Inputs) bool { return scriptsEdited(in.Config, now.Config) })
			failed = 0
			continue
		}
		delay := recheckInterval
		if r.begun {
			failed++
			delay = min(time.Duration(failed)*retryBackoff, maxRetryDelay)
		}
		if b.awaitEdit(ctx, in, delay) {
			failed = 0
		}
	}
}

// awaitEdit reports whether the user changes anything that the bootstrap depends on within the timeout.
func (b Bootstrapper) awaitEdit(ctx context.Context, before config.Inputs, timeout time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return b.Inputs.Await(ctx, func(now config.Inputs) bool {
		return !reflect.DeepEqual(now.Config.Backup, before.Config.Backup) || now.Repositories != before.Repositories ||
			!reflect.DeepEqual(now.Config.Standby, before.Config.Standby) || b.importEdited(before, now) ||
			!reflect.DeepEqual(now.Config.Branch, before.Config.Branch) || scriptsEdited(before.Config, now.Config)
	})
}

// scriptsEdited reports whether the scripts have changed, or anything else that decides whether they succeed.
func scriptsEdited(before, now agentapi.Config) bool {
	return !reflect.DeepEqual(now.Scripts, before.Scripts) || !reflect.DeepEqual(now.Backup.Requested, before.Backup.Requested) ||
		now.Settings.Revision != before.Settings.Revision || now.VolumeBytes != before.VolumeBytes || now.WALVolumeBytes != before.WALVolumeBytes
}

func (b Bootstrapper) importEdited(before, now config.Inputs) bool {
	return b.ImportEdited(before, now) || now.Config.Import != nil &&
		(now.Config.Settings.Revision != before.Config.Settings.Revision || now.Config.Initdb.Locale != before.Config.Initdb.Locale)
}

func (b Bootstrapper) initdb(ctx context.Context) (consensus.Outcome, error) {
	in := b.Inputs.Get()
	spec := in.Config.Initdb
	systemID, err := b.Restorer.DB.Initialize(ctx, postgres.InitdbOptions{
		Encoding: spec.Encoding, Locale: spec.Locale, Catalog: in.Catalog(),
		Scripts: spec.Scripts, SQL: spec.SQL, Parameters: in.Config.Settings.Parameters,
	})
	return consensus.Outcome{SystemID: systemID}, err
}

// copySource makes one attempt. If the long work has failed before, that problem stays in the report meanwhile.
func (b Bootstrapper) copySource(ctx context.Context, in config.Inputs, failedBefore bool) result {
	begun := false
	systemID, problem := b.CopySource(ctx, in, b.onCopy(&begun, failedBefore))
	return result{outcome: consensus.Outcome{SystemID: systemID, Standby: true}, problem: problem, begun: begun}
}

// runImport makes one attempt, like copySource.
func (b Bootstrapper) runImport(ctx context.Context, in config.Inputs, failedBefore bool) result {
	begun := false
	systemID, problem := b.Import(ctx, in, b.onCopy(&begun, failedBefore))
	return result{outcome: consensus.Outcome{SystemID: systemID}, problem: problem, begun: begun}
}

// onCopy returns what to call before the long work of a copy.
func (b Bootstrapper) onCopy(begun *bool, failedBefore bool) func() {
	return func() {
		b.Log.Info("Copying the source")
		*begun = true
		if !failedBefore {
			b.Show(func(p *Progress) { p.Problem = nil })
		}
	}
}

// restore makes one attempt, like copySource. failed counts the attempts that failed in the long work.
func (b Bootstrapper) restore(ctx context.Context, source agentapi.Restore, repositories []pgbackrest.Source, failed int) result {
	if failed%2 == 1 {
		slices.Reverse(repositories) // one copy may be damaged, so they take turns
	}
	if source.Cluster == "" {
		return result{problem: diag.Problemf(agentapi.ReasonRepositoryUnavailable,
			"it has not been told where the source's backups are. Check spec.bootstrap.restore.source")}
	}
	db, in := b.Restorer.DB, b.Inputs.Get()
	requested := in.Config.Backup.Restore
	job, err := b.Restorer.PrepareAmong(ctx, source, repositories, in.Config.Backup.Ignored)
	if err != nil {
		return result{problem: restoreProblem(source, err, agentapi.ReasonRepositoryUnavailable)}
	}
	planned, scripts := job, agentapi.DigestOf(in.Config.Scripts)
	if requested != nil {
		var problem *consensus.Problem
		if job, problem = b.beforeRestore(ctx, in, job); problem != nil {
			return result{problem: problem}
		}
	}

	// A user who corrects the target or the SQL need not wait for the restore of the wrong one.
	ctx, done := syncutil.CancelWhen(ctx, 0, func() bool {
		now := b.Inputs.Get().Config
		return !reflect.DeepEqual(now.Backup.Restore, requested) || agentapi.DigestOf(now.Scripts) != scripts
	})
	defer done()
	show := func(restoring agentapi.Restoring) {
		b.Show(func(p *Progress) {
			p.Restoring = &restoring
			if failed == 0 {
				p.Problem = nil
			}
		})
	}
	var disabled []postgres.Task
	recovered, err := job.Run(ctx, show, func(ctx context.Context) (err error) {
		// This server runs no background worker. The next one would start them before anything could stop it.
		if disabled, err = db.DisableTasks(ctx, job.Plan.Libraries); err != nil {
			return fmt.Errorf("disabling subscriptions and scheduled jobs: %w", err)
		}
		if earlier := restore.ReadOrigin(db.Data); job != planned && earlier != nil && earlier.Requested != nil &&
			earlier.Requested.Scripts == scripts {
			return nil // these are later backups of a cluster that has run the same scripts, and has taken writes since
		}
		return db.RunScripts(ctx, in.Config.Scripts)
	})
	if problem := restore.ScriptProblem(err); problem != nil {
		return result{problem: problem, begun: true}
	}
	if err == nil {
		origin := job.Origin(recovered)
		if asked := b.Inputs.Get().Config.Backup.Requested; asked != nil {
			origin.Requested = new(*asked)
			origin.Requested.Scripts = scripts // an edit of the last moment has not been carried out
		}
		err = errors.Join(
			volume.RemoveFile(db.Data, pgconf.LastGoodName), // those were the source's parameters
			volume.WriteJSON(db.Data, restore.OriginName, origin), tasks.RecordDisabled(db.Data, disabled), db.Data.Sync(),
		)
	}
	if err != nil {
		return result{problem: restoreProblem(job.Source, err, agentapi.ReasonRestoreFailed), begun: true}
	}
	return result{outcome: consensus.Outcome{SystemID: recovered.SystemID, Timeline: consensus.Term(recovered.Timeline)}}
}

func restoreProblem(source agentapi.Restore, err error, reason consensus.Reason) *consensus.Problem {
	name := source.Namespace + "/" + source.Cluster
	if refusal, ok := errors.AsType[*pgbackrest.RefusedError](err); ok {
		return diag.Problemf(agentapi.ReasonRestoreRefused, "it cannot restore %s: %s", name, refusal.Message)
	}
	remedy := "Check the source's repository and its Secret"
	if reason == agentapi.ReasonRestoreFailed {
		remedy = "If the backup or its WAL is damaged, choose an earlier target"
	}
	return diag.Problemf(reason, "it cannot restore %s: %s. %s; it is retried automatically", name, diag.Brief(err.Error()), remedy)
}

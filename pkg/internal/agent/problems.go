package agent

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/agent/instance"
	"github.com/howdah-operator/howdah/pkg/internal/agent/kubeclient"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agent/volume"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const (
	// stuckAfter is how long an action may keep failing before that is a problem.
	stuckAfter = 10 * time.Second
	// retriedWithin is the longest time between two failures of an action that is still being retried.
	retriedWithin = time.Minute
	// forgottenAfter is how soon the problem ends once the action is no longer tried.
	forgottenAfter = 10 * time.Second
)

// problem picks the root cause of whatever is wrong with this member. The cases are in order of priority.
func (a *agent) problem(view consensus.View, plan consensus.Plan, walVolumeFull bool) *consensus.Problem {
	saved, failed := a.member.Saved(), a.failures
	_, installed := a.installations.For(saved.Record.Major) // if so, the agent is about to start again with it
	if err := a.server.CheckVersion(); err != nil && !installed {
		return diag.Problemf(consensus.ReasonWrongVersion, "%v. The data is untouched. Set spec.image to an image of that "+
			"version: to upgrade to a new major version, raise spec.version, never the image alone", err)
	}
	access := cmp.Or(a.server.CollationProblem(), a.server.LoginProblem())
	stale := a.staleCheck.Problem(view.Peers, view.Server, saved.SystemID)
	copyErr := failed.of(consensus.PrepareCopy{}, consensus.Clone{}, consensus.Rewind{}, consensus.SetAside{})
	switch {
	case walVolumeFull:
		return diag.Problemf(consensus.ReasonDiskFull,
			"its volume for WAL is full. Raise spec.storage.wal.size, and PostgreSQL carries on by itself")
	case view.DiskFull:
		return diag.Problemf(consensus.ReasonDiskFull, "its volume is full. Raise spec.storage.size, and PostgreSQL carries on by itself")
	case access != nil:
		return access
	case errors.Is(failed.err, postgres.ErrStillRunning):
		return diag.Problemf(consensus.ReasonHung, "%s. Look at the node and its storage; deleting the pod ends its processes",
			diag.Brief(failed.err.Error()))
	case errors.Is(failed.err, volume.ErrNoRoomForBoth) && saved.OldCopy != "":
		return diag.Problemf(consensus.ReasonRebuildFailed, "it must be cloned again. No other standby has a copy, so it keeps its old "+
			"one meanwhile, and %v. Raise spec.storage.size, or give the old copy up: howdah rebuild %s", volume.ErrNoRoomForBoth, a.Pod)
	case plan.Problem != nil:
		return plan.Problem
	case stale != nil:
		return stale
	case failed.of(consensus.Initialize{}) != nil:
		return diag.Problemf(consensus.ReasonInitdbFailed, "the database cannot be created: %s. "+
			"Correct spec.bootstrap.initdb; it is retried automatically", diag.Brief(failed.err.Error()))
	case copyErr != nil && failed.count > 1 && plan.State != consensus.StateStreaming:
		return diag.Problemf(consensus.ReasonRebuildFailed, "it cannot copy the primary's data: %s. %s",
			diag.Brief(copyErr.Error()), copyRemedy(copyErr))
	}
	return cmp.Or(a.server.StartOrRolesProblem(view.Server.Mode), failed.stuck(time.Now()))
}

// warnings lists the risks that break nothing yet.
func (a *agent) warnings(view consensus.View, plan consensus.Plan, slots agentapi.SlotsReport) []consensus.Problem {
	warnings := slices.Concat(a.server.ImageWarnings(), a.server.WorkloadWarnings())
	if size := a.lock.UnmovedWAL(); size > 0 {
		warnings = append(warnings, *diag.Problemf(agentapi.ReasonWALNotMoved, "its WAL is still on the volume for data, because "+
			"%d MiB did not fit the volume for WAL. Raise spec.storage.wal.size, then run: howdah restart %s -n %s",
			size>>20, a.Cluster, a.Namespace))
	}
	if aside := a.disk.SetAsideDirs(plan.Action == consensus.SetAside{} || plan.Action == consensus.AdoptWAL{}); len(aside) > 0 {
		warnings = append(warnings, *diag.Problemf(consensus.ReasonDataSetAside, "%s may hold commits that the primary lacks. "+
			"Recover what you need from it, then delete it", diag.BriefList(aside)))
	}
	if view.Server.Mode == consensus.Primary {
		if location := a.db.Data.TablespaceOffVolume(); location != "" {
			warnings = append(warnings, *diag.Problemf(agentapi.ReasonTablespaceOffVolume, "the tablespace in %s is not on the member's "+
				"volume, so standbys, clones and restores can fail on it, and it may be lost with the pod. Move its tables to one "+
				"under %s, and drop it", diag.Brief(location), a.VolumeDir))
		}
		warnings = slices.Concat(warnings, a.tasks.Warnings(), a.server.SlotWarnings(slots))
	}
	if warning := a.server.CollationWarning(); warning != nil {
		warnings = append(warnings, *warning)
	}
	return warnings
}

// copyRemedy names a cause of a failed clone or rewind only if the error points to it.
func copyRemedy(err error) string {
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(strings.ToLower(err.Error()), phrase) })
	}
	switch {
	case says("no space left", "quota exceeded"):
		if says("pg_wal", "streaming wal", "write-ahead log") {
			return "Raise spec.storage.wal.size or, if WAL has no volume of its own, spec.storage.size"
		}
		return "Raise spec.storage.size"
	case says("exists but is not empty", "could not create directory"):
		return "That is a tablespace's location, which must be on the member's volume and hold nothing else"
	case says("has a wrong checksum"):
		return "That page is damaged on the primary. Repair or drop its relation, or restore a backup"
	case says(fmt.Sprintf(":%d", naming.PortAgent)):
		return fmt.Sprintf("Check that port %d is open between members, and that their agents run", naming.PortAgent)
	case says("connection refused", "timeout", "timed out", "no route to host", "unreachable", "connection reset"):
		return "Check that port 5432 is open between members"
	}
	return "Check its log and the primary's; it is retried automatically"
}

// failures remembers the last action that failed, until one of its kind succeeds.
type failures struct {
	kind  reflect.Type
	err   error
	count int
	// first and last are when the first and the last of an unbroken series of failures ended.
	first, last time.Time
}

// note records an action's result, and reports whether it is an error that has not been logged yet.
func (f *failures) note(action consensus.Action, err error) bool {
	kind, now := reflect.TypeOf(action), time.Now()
	if err == nil {
		if kind == f.kind {
			*f = failures{}
		}
		return false
	}
	if kind != f.kind {
		*f = failures{kind: kind}
	}
	isNew := f.err == nil || f.err.Error() != err.Error()
	if now.Sub(f.last) > retriedWithin {
		f.first = now
	}
	f.err, f.last, f.count = err, now, f.count+1
	return isNew
}

// of returns the error, if the action that failed is of one of these kinds.
func (f *failures) of(actions ...consensus.Action) error {
	if slices.ContainsFunc(actions, func(action consensus.Action) bool { return reflect.TypeOf(action) == f.kind }) {
		return f.err
	}
	return nil
}

// stuck reports an action that keeps failing, and has no more specific problem. Status would otherwise show only a state
// that looks temporary.
func (f *failures) stuck(now time.Time) *consensus.Problem {
	switch {
	case f.err == nil, f.last.Sub(f.first) < stuckAfter, now.Sub(f.last) > forgottenAfter:
		return nil
	case errors.Is(f.err, instance.ErrCheckpointing), errors.Is(f.err, syncutil.ErrSuperseded),
		errors.Is(f.err, kubeclient.ErrRecordChanged), apierrors.IsConflict(f.err):
		return nil
	case f.of(consensus.UpdateLease{}) != nil:
		return diag.Problemf(agentapi.ReasonLeaseUpdateFailed, "it cannot update the cluster's Lease, which an election needs: %s. "+
			"Check the admission webhooks and policies that match Leases", diag.Brief(f.err.Error()))
	}
	return diag.Problemf(agentapi.ReasonStepFailed, "its agent keeps failing at the step %s: %s. Its log has more",
		f.kind.Name(), diag.Brief(f.err.Error()))
}

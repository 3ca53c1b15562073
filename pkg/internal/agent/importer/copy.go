package importer

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agent/tasks"
	"github.com/howdah-operator/howdah/pkg/internal/agent/volume"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/pgimport"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// supersedes reports whether a copy that began under the earlier spec is of no use under this one. One that follows
// can go on after follow is unset, and is then ended like any other.
func (s spec) supersedes(earlier spec) bool {
	return s.Abandon || s.Follow && !earlier.Follow || !slices.Equal(s.Databases, earlier.Databases) || !reflect.DeepEqual(s.Server, earlier.Server)
}

// Copy makes one attempt to create the database, with the settings that it will run with. It calls begun before the
// long work. After a failure it leaves no slot, unless the source cannot be reached.
func (im *Importer) Copy(ctx context.Context, in config.Inputs, record consensus.Record, settings postgres.Settings, begun func(),
) (systemID string, _ *consensus.Problem) {
	s := specOf(in)
	if s.Abandon {
		problem := im.abandon(ctx, s)
		if problem == nil {
			problem = diag.Problemf(agentapi.ReasonImportFailed, "the import was given up, since the PGCluster is being deleted")
		}
		return "", problem
	}
	copying, done := syncutil.CancelWhen(ctx, 0, func() bool { return specOf(im.inputs.Get()).supersedes(s) })
	defer done()
	if im.report.Get() == nil {
		im.show(&agentapi.ImportReport{Phase: agentapi.ImportChecking, Message: "Checking the source"})
	}
	prefix := newAttempt(s, record)
	err := im.dropEarlierAttempts(copying, s, record)
	if err == nil {
		systemID, err = im.copy(copying, in, settings, prefix, begun)
	}
	if err == nil {
		return systemID, nil
	}
	// The credentials may have been corrected meanwhile.
	s.credentials = specOf(im.inputs.Get()).credentials
	_ = im.dropSlots(context.WithoutCancel(ctx), s, prefix) // the report lists any that are left, and the next attempt drops them
	problem := problemOf(err)
	if last := im.report.Get(); last == nil || !reflect.DeepEqual(last.Problem, problem) {
		im.logBlockers(err)
	}
	im.show(&agentapi.ImportReport{Phase: agentapi.ImportChecking, Message: "Waiting to try again", Problem: problem})
	return "", problem
}

// logBlockers names every object, of which status has room for a few.
func (im *Importer) logBlockers(err error) {
	if refusal, ok := errors.AsType[*pgimport.Refusal](err); ok {
		for _, o := range refusal.Blockers {
			im.db.Log.Warn("The source cannot be imported as it is", "cause", o.Cause, "objects", o.Objects, "remedy", o.Remedy)
		}
	}
}

func (im *Importer) copy(ctx context.Context, in config.Inputs, settings postgres.Settings, prefix string, begun func()) (string, error) {
	s := specOf(in)
	job, err := im.open(s)
	if err != nil {
		return "", err
	}
	plan, err := job.Check(ctx, pgimport.Options{
		Databases: s.Databases, Follow: s.Follow, Settings: settings, RoomBytes: max(int64(im.volume.Size())-2*volume.MinFreeBytes, 0),
		Initdb: postgres.InitdbOptions{Encoding: in.Config.Initdb.Encoding, Locale: in.Config.Initdb.Locale, Catalog: in.Catalog()},
	})
	if err != nil {
		return "", err
	}

	begun()
	show := func(message string, percent int32) {
		im.show(&agentapi.ImportReport{Phase: agentapi.ImportCopying, Message: message, Databases: plan.Names(), Percent: percent})
	}
	var slots []string
	if s.Follow {
		show("Waiting for the operator to list the replication slots in status", 0)
		if slots, err = im.announceSlots(ctx, prefix, len(plan.Names())); err != nil {
			return "", err
		}
	}
	show("Creating the roles and databases", 0)
	imported, err := job.Copy(ctx, plan, slots, func(p pgimport.Progress) {
		show(fmt.Sprintf("%s database %s", p.Step, p.Database), p.Percent)
	})
	if err != nil {
		return "", err
	}
	if err := errors.Join(tasks.RecordDisabled(im.db.Data, imported.Disabled), im.db.Data.Sync()); err != nil {
		return "", err
	}
	show("Starting the members", 100)
	return imported.SystemID, nil
}

// abandon drops the slots of a cluster that is being deleted.
func (im *Importer) abandon(ctx context.Context, s spec) (problem *consensus.Problem) {
	if err := im.dropSlots(ctx, s, s.SlotPrefix); err != nil {
		problem = problemOf(err)
	}
	im.show(&agentapi.ImportReport{Problem: problem})
	return problem
}

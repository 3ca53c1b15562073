// Package importer carries out spec.bootstrap.import. Copy makes the database, on the member that bootstraps the cluster.
// After that, whichever member is the primary follows the source, ends the import, and drops its slots.
//
// The import's state is a row in the database, and its position is that of its subscriptions. Both are replicated, so a
// new primary goes on where the last one stopped.
package importer

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/agent/snapshot"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agent/volume"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/pgimport"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// The bounds of how many tables are copied at a time. Each job also keeps a session busy at the source.
const minJobs, maxJobs = 4, 8

// Importer is safe for concurrent use.
type Importer struct {
	db        postgres.Instance
	volume    volume.Volume
	inputs    config.Reader
	snapshots snapshot.Reader
	cpus      func() int
	// changed is called when Report or HoldsClients may have a new answer.
	changed func()

	report syncutil.Value[*agentapi.ImportReport]
	slots  syncutil.Value[slotLedger]
	// completeIn is the term in which this member, as its primary, found the import complete.
	completeIn atomic.Uint64
}

// New starts nothing.
func New(db postgres.Instance, vol volume.Volume, inputs config.Reader, snapshots snapshot.Reader, cpus func() int, changed func()) *Importer {
	return &Importer{db: db, volume: vol, inputs: inputs, snapshots: snapshots, cpus: cpus, changed: changed}
}

// HoldsClients reports whether the primary of that term must keep clients out. Their writes would conflict with the
// source's, or take values from sequences that are behind. A setting that makes sessions read-only would not do, since any
// client can override it.
func (im *Importer) HoldsClients(term consensus.Term) bool {
	wanted := im.inputs.Get().Config.Import
	return wanted != nil && !wanted.Complete && im.completeIn.Load() != uint64(term)
}

// Report is nil unless this member works on an import.
func (im *Importer) Report() *agentapi.ImportReport {
	last, wanted := im.report.Get(), im.inputs.Get().Config.Import
	if last == nil || wanted == nil {
		return nil
	}
	report, slots := *last, im.slots.Get()
	report.PlannedSlots, report.DroppedSlots = slots.left(nil), slots.droppedOf(wanted.Slots)
	return &report
}

func (im *Importer) show(report *agentapi.ImportReport) {
	if report != nil {
		report.Percent -= report.Percent % 5
	}
	isNew := false
	im.report.Change(func(last **agentapi.ImportReport) {
		isNew = !reflect.DeepEqual(*last, report)
		*last = report
	})
	if isNew {
		im.changed()
	}
}

// spec is what the import is asked to do, without what changes as a result of its own reports.
type spec struct {
	agentapi.Import
	credentials agentapi.ServerCredentials
}

// specOf is the zero spec if there is no import.
func specOf(in config.Inputs) spec {
	if in.Config.Import == nil {
		return spec{}
	}
	s := spec{Import: *in.Config.Import, credentials: in.Repositories.Server}
	s.Slots, s.MayCreateSlots = nil, false
	return s
}

// Edited reports whether the import is asked to do something else now than before.
func Edited(before, now config.Inputs) bool { return !reflect.DeepEqual(specOf(before), specOf(now)) }

var errNoSource = errors.New("it has not been given the server and its credentials")

// open fails only while the source is not known. Its result can then still work on this server.
func (im *Importer) open(s spec) (pgimport.Import, error) {
	job := pgimport.Import{DB: im.db, Jobs: min(max(im.cpus(), minJobs), maxJobs)}
	if s.Server == nil || s.credentials.User == "" {
		return job, errNoSource
	}
	c := s.credentials
	job.Source = postgres.Remote{
		Host: s.Server.Host, Port: s.Server.Port, Name: "howdah-import",
		User: c.User, Password: c.Password, CA: c.CA, Certificate: c.Certificate, Key: c.Key,
		AllowUnverified: s.Server.AllowUnverified, AllowPlaintext: s.Server.AllowPlaintext,
	}
	return job, nil
}

// problemOf describes an error of a step that is tried again.
func problemOf(err error) *consensus.Problem {
	if refusal, ok := errors.AsType[*pgimport.Refusal](err); ok {
		return diag.Problemf(agentapi.ReasonImportRefused, "it cannot import the source as it is: %v", refusal)
	}
	cause := diag.Brief(pgimport.Cause(err))
	if _, login := errors.AsType[*pgimport.LoginError](err); login || errors.Is(err, errNoSource) {
		return diag.Problemf(agentapi.ReasonSourceUnreachable, "it cannot reach the import's source: %s. %s", cause, loginRemedy(err))
	}
	return diag.Problemf(agentapi.ReasonImportFailed, "the import has met an error: %s. It is retried automatically", cause)
}

func loginRemedy(err error) string {
	const field = "spec.bootstrap.import.server"
	switch {
	case errors.Is(err, postgres.ErrNoTLS):
		return "Turn on ssl there. To do without, give no ca.crt and set " + field + ".minimumSecurity to Plaintext"
	case errors.Is(err, postgres.ErrUnverified):
		return "Give its ca.crt, or store the role's password with SCRAM. To do without, set " + field + ".minimumSecurity to Encrypted"
	}
	return "Check " + field + ", its Secret, and the source's pg_hba.conf"
}

// ForgetSource keeps the subscriptions from logging in at the source until this member is a primary that can commit. A
// server that starts again may have applied a change that no standby has. Its worker would confirm that change at once,
// and after a failover the source would not send it again.
func (im *Importer) ForgetSource() {
	if err := im.db.ForgetRemote(); err != nil {
		im.db.Log.Warn("Cannot remove the credentials of the import's source", "err", err)
	}
}

// Run does the primary's part of an import whenever this member is the primary, until ctx ends.
func (im *Importer) Run(ctx context.Context) {
	var current consensus.Term
	stop := func() {}
	defer func() { stop() }()
	for ctx.Err() == nil {
		in, inputsChanged := im.inputs.Watch()
		snap, snapChanged := im.snapshots.Watch()
		var term consensus.Term
		if in.Config.Import != nil && snap.Status.Report.State == consensus.StatePrimary {
			term = snap.Status.Record.Term
		}
		if term != current {
			stop()
			current, stop = term, im.start(ctx, term)
		}
		select {
		case <-ctx.Done():
		case <-inputsChanged:
		case <-snapChanged:
		}
	}
}

// start begins the work of a term's primary, unless term is zero. It returns the function that ends that and waits for it.
func (im *Importer) start(ctx context.Context, term consensus.Term) (stop func()) {
	if term == 0 {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var work sync.WaitGroup
	work.Go(func() {
		defer im.show(nil)
		defer im.ForgetSource()
		for ctx.Err() == nil {
			im.lead(ctx, term, im.inputs.Get())
		}
	})
	return func() { cancel(); work.Wait() }
}

func warningsOf(state pgimport.State) []string {
	return slices.Concat(state.RoleWarnings, state.Warnings)
}

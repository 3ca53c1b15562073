package agent

import (
	"reflect"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/bootstrap"
	"github.com/howdah-operator/howdah/pkg/internal/agent/snapshot"
	"github.com/howdah-operator/howdah/pkg/internal/agent/upgrade"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/version"
)

// publish stores the snapshot for one decision. Watchers are notified unless only WAL positions have moved.
func (a *agent) publish(view consensus.View, plan consensus.Plan) {
	saved, server := a.member.Saved(), view.Server
	heartbeat := &agentapi.Heartbeat{Heartbeat: plan.Heartbeat, Addresses: map[string]string{}}
	status := agentapi.Status{Record: saved.Record, Report: a.report(view, plan), Replayed: server.Replayed}
	for _, p := range view.Peers {
		if a.peers.Hears(p) {
			status.Report.Hears = append(status.Report.Hears, p.Self.Member)
			heartbeat.Addresses[p.Self.Member] = p.Address
		}
	}
	status.Report.Standby, status.Lag = a.source.Report(a.Pod, server, a.failures.of(consensus.Recopy{}))
	if status.Lag != nil {
		status.Report.Standby.Promotion = a.member.PromotionWait()
	}
	switch {
	case server.Mode == consensus.Standby && server.History != nil:
		status.Position = new(server.History.End())
		if plan.State == consensus.StateFollowing {
			heartbeat.SlotPositions = a.server.SlotPositions(saved.Self.ID, *status.Position)
		}
	case server.Mode == consensus.Primary:
		status.Position = &server.Position
		heartbeat.SlotPositions = a.server.SlotPositions(saved.Self.ID, server.Position)
	case server.Fenced:
		status.Position = &server.Position
	case server.Received > 0:
		status.Position = &consensus.Position{Timeline: saved.Followed, LSN: server.Received}
	}
	if findings, ok := a.archiver.Findings(); ok {
		a.archiveFindings = findings
	}

	a.snapshots.Update(func(s *snapshot.Snapshot) bool {
		changed := snapshot.HeartbeatChanged(s.Heartbeat, heartbeat) || s.Role != plan.Role || !reflect.DeepEqual(s.Status.Report, status.Report)
		if before, now := s.Status.Report.Problem, status.Report.Problem; now != nil && (before == nil || *before != *now) {
			a.Log.Warn("This member has a problem", "reason", now.Reason, "cause", now.Message)
		}
		s.SetHeartbeat(heartbeat)
		s.Role, s.Ready, s.Status = plan.Role, plan.Ready, status
		return changed
	})
}

func (a *agent) baseReport() agentapi.Report {
	return agentapi.Report{
		PodUID: a.PodUID, AgentVersion: version.Version, PostgresVersion: a.db.Version.String(), State: consensus.StateWaiting,
		LabelsReads: true, StorageVersion: agentapi.StorageVersion,
	}
}

func (a *agent) report(view consensus.View, plan consensus.Plan) agentapi.Report {
	saved, server, in := a.member.Saved(), view.Server, a.inputs.Get()
	r := a.baseReport()
	r.CatalogVersion = agentapi.CatalogVersion
	r.ID, r.Term, r.State = saved.Self.ID, saved.Record.Term, plan.State
	r.Writable, r.Position, r.Revision = plan.Writable, plan.Heartbeat.Report, in.Config.Revision
	r.Serving = server.Admitting && (server.AsPrimary || plan.Role == consensus.RoleStandby || plan.State == consensus.StateFollowing)
	r.Settings, r.CheckingImage = a.server.SettingsReport(), !a.server.CollationsChecked()
	r.Monitoring = a.queries.Report()
	r.Disk, r.WALDisk = a.disk.Report()
	r.Backup, r.Upgrade = a.archiver.Report(), a.upgrade.Report()
	r.SecondBackup, r.Import = a.archiver.SecondReport(), a.importer.Report()
	r.Backup.Dumps, r.SecondBackup.Dumps = a.dumpers.first.Report(), a.dumpers.second.Report()
	if server.Mode == consensus.Primary && len(view.Config.Members) != 1 {
		r.Slots = a.server.SlotsAtRisk(view.Peers)
	}
	if server.Mode == consensus.Primary {
		r.Upgrade.LogicalSlots = upgrade.ValidLogicalSlots(a.server.Slots())
	}
	r.Problem, r.Warnings = a.problem(view, plan, r.WALDisk.Full), a.warnings(view, plan, r.Slots)
	// A primary confirms a rotation only once members can log in to it with the new token's password.
	if !server.AsPrimary || a.server.HasReplicationPassword(in.Token) {
		r.Tokens = in.Tokens().Digest()
	}
	if server.AsPrimary {
		r.Revision, r.Catalog = a.server.CatalogReport()
		r.Branched = a.branch.Report()
	}
	return r
}

// publishRefusal is the only snapshot of a member that has refused its volume.
func (a *agent) publishRefusal(refusal *consensus.Problem) {
	report := a.baseReport()
	report.Problem = refusal
	a.snapshots.Change(func(s *snapshot.Snapshot) {
		*s = snapshot.Snapshot{Role: consensus.RoleNone, Status: agentapi.Status{Report: report}}
	})
}

// The functions below let a subsystem change its part of the snapshot while the loop is blocked. Any goroutine may call them.

func (a *agent) publishHung(hung bool) {
	a.snapshots.Change(func(s *snapshot.Snapshot) { s.Hung = hung })
	a.Log.Warn("This member's health has changed", "hung", hung)
}

func (a *agent) publishBootstrap(edit func(*bootstrap.Progress)) {
	a.snapshots.Update(func(s *snapshot.Snapshot) bool {
		report := &s.Status.Report
		before := bootstrap.Progress{Problem: report.Problem, Restoring: report.Backup.Restoring}
		after := before
		edit(&after)
		report.Problem, report.Backup.Restoring = after.Problem, after.Restoring
		return !reflect.DeepEqual(before, after)
	})
}

// publishImport also wakes the loop, which may now admit clients, or may be about to publish an older report.
func (a *agent) publishImport() {
	a.snapshots.Change(func(s *snapshot.Snapshot) { s.Status.Report.Import = a.importer.Report() })
	a.wake.Raise()
}

func (a *agent) publishLag(lag time.Duration) {
	a.snapshots.Update(func(s *snapshot.Snapshot) bool {
		if last := s.Status.Lag; last != nil {
			s.Status.Lag = &agentapi.Lag{Seconds: lag.Seconds(), Bytes: last.Bytes, Connected: last.Connected}
		}
		return false
	})
}

// Package metrics turns the agent's snapshot into Prometheus metrics. Package exporter adds PostgreSQL's own.
package metrics

import (
	"context"
	"net/http"
	"os"
	"runtime"
	"runtime/metrics"
	"slices"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/pgconf"
	"github.com/howdah-operator/howdah/pkg/internal/agent/snapshot"
	"github.com/howdah-operator/howdah/pkg/internal/agent/volume"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/exporter"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// Handler answers scrapes from the latest snapshot, and through PostgreSQL sessions of its own, until ctx ends.
func Handler(ctx context.Context, db postgres.Instance, vol volume.Volume, snapshots snapshot.Reader,
	peers func() []consensus.Peer, apiServerError func() error, queries *exporter.UserQueries,
) http.Handler {
	limits := exporter.DefaultLimits()
	var walSpace func() (size, available uint64, err error)
	if vol.WALDir != "" {
		walSpace = vol.ForWAL().Measure
	}
	return exporter.New(ctx, exporter.Options{
		Database: db.Statistics(limits.Statement), Space: vol.Measure, WALSpace: walSpace, Limits: limits, Log: db.Log,
		Tables: db.CatalogVisitor(limits.Statement), UserQueries: queries,
		Facts: func() exporter.Facts {
			facts := factsOf(snapshots.Get(), peers(), apiServerError())
			facts.Families = append(facts.Families, processMetrics()...)
			return facts
		},
	})
}

// processMetrics would show a leak in the agent, which the container's figures hide behind PostgreSQL's.
func processMetrics() []exporter.Family {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(heap)
	families := []exporter.Family{
		exporter.Gauge("howdah_agent_goroutines", "The agent's goroutines.", float64(runtime.NumGoroutine())),
		exporter.Gauge("howdah_agent_heap_bytes", "What the agent's last garbage collection found in use.", float64(heap[0].Value.Uint64())),
	}
	if files, err := os.ReadDir("/proc/self/fd"); err == nil {
		families = append(families, exporter.Gauge("howdah_agent_open_files", "The agent's open files and connections.", float64(len(files))))
	}
	return families
}

func factsOf(snap snapshot.Snapshot, peers []consensus.Peer, errAPI error) exporter.Facts {
	facts := exporter.Facts{
		Families:  slices.Concat(memberMetrics(snap, errAPI), repositoryMetrics(snap.Status.Report), standbyMetrics(snap.Status.Lag)),
		Answering: snap.Status.Position != nil || snap.Heartbeat != nil && snap.Heartbeat.Electable,
		Serving:   snap.Status.Report.Serving,
		Members:   map[string]string{},
	}
	for _, peer := range peers {
		facts.Members[pgconf.SlotName(peer.Self.ID)] = peer.Self.Member
	}
	for _, voter := range snap.Status.Record.Voters {
		facts.Members[pgconf.SlotName(voter.ID)] = voter.Member
	}
	return facts
}

func memberMetrics(snap snapshot.Snapshot, errAPI error) []exporter.Family {
	report, record := snap.Report(), snap.Status.Record
	votes := slices.ContainsFunc(record.Voters, func(v consensus.Voter) bool { return v.ID == report.ID })
	var problems []consensus.Problem
	if report.Problem != nil {
		problems = append(problems, *report.Problem)
	}
	families := []exporter.Family{
		exporter.Gauge("howdah_member_info", "The versions that the member runs.", 1,
			"agent_version", report.AgentVersion, "postgres_version", report.PostgresVersion),
		exporter.Gauge("howdah_member_state", "What the member is doing.", 1, "state", string(report.State)),
		exporter.Flag("howdah_member_ready", "1 on the primary, and on a voter that has caught up.", snap.Ready),
		exporter.Flag("howdah_member_writable", "1 on a primary that can acknowledge a commit now.", report.Writable),
		exporter.Flag("howdah_member_voter", "1 if the member counts toward commits and elections.", votes),
		exporter.Gauge("howdah_member_peers_heard", "Other members whose heartbeats arrive.", float64(len(report.Hears))),
		exporter.Flag("howdah_member_api_server_reachable", "0 if the agent's last request for the leader record failed.", errAPI == nil),
		byReason("howdah_member_problem", "What keeps the member from doing its job.", problems),
		byReason("howdah_member_warning", "Risks that break nothing yet.", report.Warnings),
	}
	if !record.Exists() {
		return families
	}
	return append(families,
		exporter.Gauge("howdah_election_term", "The newest term that the member knows, and why it began.", float64(record.Term), "cause", string(record.Cause)),
		exporter.Flag("howdah_standby_cluster", "1 on every member of a standby cluster.", record.Standby),
		exporter.Flag("howdah_election_open", "1 while that term has no winner.", record.Open),
		exporter.Gauge("howdah_election_voters", "Voters in the leader record.", float64(len(record.Voters))),
		exporter.Gauge("howdah_synchronous_standbys", "Standbys that hold each commit before it is acknowledged.", float64(record.RequiredStandbys)),
	)
}

// byReason has one series for each reason, however many problems have it.
func byReason(name, help string, problems []consensus.Problem) exporter.Family {
	family := exporter.Family{Name: name, Help: help}
	for i, problem := range problems {
		if !slices.ContainsFunc(problems[:i], func(p consensus.Problem) bool { return p.Reason == problem.Reason }) {
			family.Series = append(family.Series, exporter.Series{Labels: []string{"reason", string(problem.Reason)}, Value: 1})
		}
	}
	return family
}

// repositoryMetrics labels only the series of a second repository, so that adding one leaves the others as they are.
func repositoryMetrics(report agentapi.Report) []exporter.Family {
	families := backupMetrics(report.Backup)
	for _, second := range backupMetrics(report.SecondBackup) {
		second.Series[0].Labels = []string{"repository", "second"}
		if i := slices.IndexFunc(families, func(f exporter.Family) bool { return f.Name == second.Name }); i >= 0 {
			families[i].Series = append(families[i].Series, second.Series...)
		} else {
			families = append(families, second)
		}
	}
	return families
}

// backupMetrics are those of a primary. All but one need it to have read its repository.
func backupMetrics(report agentapi.BackupReport) []exporter.Family {
	if report.Archive == "" && report.Listing == "" {
		return nil
	}
	upToDate := exporter.Flag("howdah_backup_up_to_date", "1 while archiving keeps up, and a backup leads up to that WAL.", report.UpToDate())
	if report.Listing == "" {
		return []exporter.Family{upToDate}
	}
	at := func(name, help string, t time.Time) exporter.Family {
		return exporter.Gauge(name, help, float64(t.Unix()))
	}
	families := []exporter.Family{
		upToDate,
		exporter.Flag("howdah_backup_running", "1 while a backup is being taken.", report.Running != ""),
		exporter.Flag("howdah_backup_needed", "1 if the present state cannot be restored, and no backup is running.", report.NeedsBackup),
	}
	if last := report.LastBackup; last != nil {
		families = append(families,
			at("howdah_backup_last_timestamp_seconds", "When the latest backup ended.", last.Finished),
			exporter.Gauge("howdah_backup_last_duration_seconds", "How long it took.", last.Finished.Sub(last.Started).Seconds()),
			exporter.Gauge("howdah_backup_last_stored_bytes", "What it added to the repository.", float64(last.StoredBytes)),
		)
	}
	if len(report.Windows) > 0 {
		window := report.Windows[len(report.Windows)-1]
		families = append(families,
			at("howdah_backup_recoverable_from_timestamp_seconds", "Where the latest period that can be restored without a gap begins.", window.From))
	}
	return families
}

// standbyMetrics are those of the member that follows a standby cluster's source.
func standbyMetrics(lag *agentapi.Lag) []exporter.Family {
	if lag == nil {
		return nil
	}
	return []exporter.Family{
		exporter.Gauge("howdah_standby_lag_seconds", "Age of the last moment at which all that the source had is known to have been replayed.", lag.Seconds),
		exporter.Gauge("howdah_standby_lag_bytes", "WAL that the source was last seen to have beyond what has been replayed.", float64(lag.Bytes)),
		exporter.Flag("howdah_standby_connected", "1 while the source is within reach.", lag.Connected),
	}
}

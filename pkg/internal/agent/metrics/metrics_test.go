package metrics

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/snapshot"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/test/framework/frozen"
)

func TestFactsForMetrics(t *testing.T) {
	voters := []consensus.Voter{{Member: "shop-main-0", ID: "a"}, {Member: "shop-main-1", ID: "b"}}
	record := consensus.Record{Revision: 1, Term: 4, Cause: consensus.CauseCrashed, SyncQuorum: consensus.SyncQuorum{Voters: voters, RequiredStandbys: 1}}
	atRisk := consensus.Problem{Reason: consensus.ReasonLogicalSlotAtRisk}
	primary := agentapi.Status{Record: record, Position: &consensus.Position{}, Report: agentapi.Report{
		ID: "a", State: consensus.StatePrimary, Writable: true, Warnings: []consensus.Problem{atRisk, atRisk},
		Backup: agentapi.BackupReport{
			Listing: "x", LastBackup: &agentapi.BaseBackup{Started: time.Unix(900, 0), Finished: time.Unix(1000, 0)},
			Windows: []agentapi.RecoveryWindow{{From: time.Unix(100, 0)}, {From: time.Unix(500, 0)}},
		},
		SecondBackup: agentapi.BackupReport{Archive: "7-a"},
	}}
	for name, tc := range map[string]struct {
		snap      snapshot.Snapshot
		answering bool
		// Each of want is there once, and nothing begins with any of absent.
		want, absent []string
	}{
		"before the first snapshot": {want: []string{"howdah_member_ready [] 0"}, absent: []string{"howdah_election", "howdah_backup", "howdah_member_problem"}},
		"primary": {snap: snapshot.Snapshot{Status: primary, Ready: true}, answering: true, want: []string{
			"howdah_member_writable [] 1", "howdah_member_voter [] 1", "howdah_election_term [cause PrimaryCrashed] 4", "howdah_synchronous_standbys [] 1",
			"howdah_member_warning [reason LogicalSlotAtRisk] 1", "howdah_backup_last_timestamp_seconds [] 1000",
			"howdah_backup_last_duration_seconds [] 100", "howdah_backup_recoverable_from_timestamp_seconds [] 500",
			"howdah_backup_up_to_date [] 1", "howdah_backup_up_to_date [repository second] 0",
		}},
		"hung primary": {snap: snapshot.Snapshot{Status: primary, Hung: true}, answering: true,
			want: []string{"howdah_member_writable [] 0", "howdah_member_problem [reason NotResponding] 1"}},
		"follower of a source": {
			snap: snapshot.Snapshot{Status: agentapi.Status{Record: consensus.Record{Revision: 1, Standby: true}, Lag: &agentapi.Lag{Seconds: 1.5, Bytes: 64, Connected: true}}},
			want: []string{"howdah_standby_cluster [] 1", "howdah_standby_lag_seconds [] 1.5", "howdah_standby_lag_bytes [] 64", "howdah_standby_connected [] 1"},
		},
		"standby that has received nothing": {
			snap:      snapshot.Snapshot{Status: agentapi.Status{Record: record, Report: agentapi.Report{ID: "c"}}, Heartbeat: &agentapi.Heartbeat{Heartbeat: consensus.Heartbeat{Electable: true}}},
			answering: true, want: []string{"howdah_member_voter [] 0"}, absent: []string{"howdah_backup", "howdah_standby_lag"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			facts, got := factsOf(tc.snap, nil, nil), map[string]int{}
			for _, family := range facts.Families {
				for _, series := range family.Series {
					got[fmt.Sprintf("%s %v %v", family.Name, series.Labels, series.Value)]++
					if slices.ContainsFunc(tc.absent, func(prefix string) bool { return strings.HasPrefix(family.Name, prefix) }) {
						t.Errorf("there is a %s", family.Name)
					}
				}
			}
			if facts.Answering != tc.answering || slices.ContainsFunc(tc.want, func(series string) bool { return got[series] != 1 }) {
				t.Errorf("answering is %t, with %v", facts.Answering, got)
			}
		})
	}
}

func TestFrozenMetrics(t *testing.T) {
	problem := consensus.Problem{Reason: consensus.ReasonDiskFull}
	facts := factsOf(snapshot.Snapshot{Status: agentapi.Status{Record: consensus.Record{Revision: 1}, Lag: &agentapi.Lag{}, Report: agentapi.Report{
		Problem: &problem, Warnings: []consensus.Problem{problem},
		Backup: agentapi.BackupReport{Listing: "x", LastBackup: &agentapi.BaseBackup{}, Windows: []agentapi.RecoveryWindow{{}}},
	}}}, nil, nil)
	var lines []string
	for _, family := range facts.Families {
		lines = append(lines, frozen.Metric(family.Name, family.Counter, family.Series[0].Labels...)...)
	}
	frozen.Names(t, "metrics-agent", lines)
}

package backup

import (
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

func TestStandbysFor(t *testing.T) {
	heartbeat := &agentapi.Heartbeat{Addresses: map[string]string{"a": "ip", "b": "ip", "c": "ip", "behind": "ip"}}
	heartbeat.CaughtUp = []consensus.Identity{"a", "b", "c", "silent"}
	for _, member := range []string{"primary", "c", "a", "b", "behind", "silent"} {
		heartbeat.Record.Voters = append(heartbeat.Record.Voters, consensus.Voter{Member: member, ID: consensus.Identity(member)})
	}
	for _, tc := range []struct {
		repository agentapi.RepositoryName
		last       agentapi.BaseBackup
		want       string
	}{
		{agentapi.FirstRepository, agentapi.BaseBackup{}, "a b c"},
		{agentapi.SecondRepository, agentapi.BaseBackup{}, "c b a"},
		{agentapi.FirstRepository, agentapi.BaseBackup{Member: "b"}, "b a c"},
		{agentapi.FirstRepository, agentapi.BaseBackup{Member: "behind"}, "a b c"},
		{agentapi.FirstRepository, agentapi.BaseBackup{Member: "a", Damaged: true}, "b c"},
	} {
		if got := strings.Join(standbysFor(heartbeat, tc.repository, tc.last), " "); got != tc.want {
			t.Errorf("%+v: got %q", tc, got)
		}
	}
}

func TestNeedsChecksums(t *testing.T) {
	alone, two := make([]consensus.Voter, 1), make([]consensus.Voter, 2)
	for name, tc := range map[string]struct {
		kind   agentapi.BackupKind
		last   agentapi.BaseBackup
		voters []consensus.Voter
		want   bool
	}{
		"a full backup":                   {agentapi.BackupFull, agentapi.BaseBackup{FromStandby: true}, two, false},
		"a single member":                 {agentapi.BackupIncremental, agentapi.BaseBackup{}, alone, false},
		"the standby has been removed":    {agentapi.BackupIncremental, agentapi.BaseBackup{FromStandby: true}, alone, true},
		"a standby's backup may be there": {agentapi.BackupIncremental, agentapi.BaseBackup{}, two, true},
	} {
		if got := needsChecksums(tc.kind, tc.last, tc.voters); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestDamageIsReportedUntilItsVolumeIsSoundOrGone(t *testing.T) {
	voters := []consensus.Voter{{Member: "a", ID: "a2"}, {Member: "b", ID: "b1"}}
	damaged := agentapi.BaseBackup{Label: "damaged", Volume: "b1", Damaged: true}
	for name, tc := range map[string]struct {
		backups []agentapi.BaseBackup
		want    bool
	}{
		"the last backup":                 {[]agentapi.BaseBackup{{Volume: "b1"}, damaged}, true},
		"another member has a sound one":  {[]agentapi.BaseBackup{damaged, {Volume: "a2"}}, true},
		"the same volume has a sound one": {[]agentapi.BaseBackup{damaged, {Volume: "b1"}}, false},
		"the member has been rebuilt":     {[]agentapi.BaseBackup{{Member: "a", Volume: "a1", Damaged: true}}, false},
	} {
		if got := damagedBackup(tc.backups, voters); (got != nil) != tc.want || tc.want && *got != damaged {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestTunnelClosesWhenTheStandbyStopsFollowing(t *testing.T) {
	for name, change := range map[string]func(*agentapi.Status){
		"":                     func(*agentapi.Status) {},
		"a later term":         func(s *agentapi.Status) { s.Record.Term++ },
		"an election":          func(s *agentapi.Status) { s.Record.Open = true },
		"another database":     func(s *agentapi.Status) { s.Record.SystemID = "8" },
		"it no longer streams": func(s *agentapi.Status) { s.Report.State = consensus.StateWaiting },
		"a silent primary":     func(s *agentapi.Status) { s.Report.Hears = []string{"other"} },
	} {
		status := agentapi.Status{
			Record: consensus.Record{Term: 3, SystemID: "7", Primary: consensus.Voter{Member: "primary"}},
			Report: agentapi.Report{State: consensus.StateStreaming, Hears: []string{"other", "primary"}},
		}
		request := agentapi.StandbyBackupRequest{Term: 3, Archive: ArchiveID(status.Record)}
		change(&status)
		conn, _ := net.Pipe()
		_ = conn.Close() // a write that gets through then fails with another error
		_, err := guardedTunnel{conn, func() bool { return followsPrimary(status, request) }}.Write([]byte("stop the backup"))
		if errors.Is(err, errNotFollowing) != (name != "") {
			t.Errorf("%q: got %v", name, err)
		}
	}
}

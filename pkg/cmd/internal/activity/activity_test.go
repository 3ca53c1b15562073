package activity

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

func waits(pid int32, blockers ...int32) Session {
	return Session{PID: pid, Lock: &LockWait{Waited: Seconds(100 - pid), BlockedBy: blockers}}
}

// sketch writes each node as PID/BLOCKS, with ! if it is deadlocked and ' if it is repeated.
func sketch(nodes []*Node) string {
	var parts []string
	for _, n := range nodes {
		text := fmt.Sprintf("%d/%d%s%s", n.PID, n.Blocks, map[bool]string{true: "!"}[n.Deadlocked], map[bool]string{true: "'"}[n.Repeated])
		if len(n.Waiters) > 0 {
			text += "(" + sketch(n.Waiters) + ")"
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, " ")
}

func TestBlockingTrees(t *testing.T) {
	for name, c := range map[string]struct {
		sessions []Session
		want     string
	}{
		"a wait that has just ended": {[]Session{waits(1)}, ""},
		"a queue stays flat":         {[]Session{waits(2, 1), waits(3, 1, 2), waits(4, 1, 2, 3)}, "1/3(2/2 3/1 4/0)"},
		"the worst comes first":      {[]Session{waits(2, 1), waits(4, 3), waits(5, 4)}, "3/2(4/1(5/0)) 1/1(2/0)"},
		"two blockers":               {[]Session{waits(3, 1, 2), waits(4, 3)}, "1/2(3/1(4/0)) 2/2(3/1')"},
		"a cycle with a tail":        {[]Session{waits(1, 3), waits(2, 3), waits(3, 2)}, "2/2!(3/2!(1/0))"},
		"a cycle behind a root":      {[]Session{waits(2, 1, 3), waits(3, 2)}, "1/2(2/1!(3/1!))"},
		"a cycle behind a cycle":     {[]Session{waits(1, 2, 3), waits(2, 1), waits(3, 4), waits(4, 3)}, "3/3!(1/1!(2/1!) 4/3!)"},
		"its own parallel worker":    {[]Session{waits(1, 1)}, "1/0!(1/0!')"},
	} {
		if got := sketch(blockingTrees(c.sessions)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestLockConflictsAreMutual(t *testing.T) {
	for _, a := range lockConflicts {
		for _, b := range lockConflicts {
			if Conflicts(a.mode, b.mode) != Conflicts(b.mode, a.mode) {
				t.Errorf("%s and %s", a.mode, b.mode)
			}
		}
	}
}

func TestWithoutLiterals(t *testing.T) {
	for statement, want := range map[string]string{
		"UPDATE t1\n SET a = 12.5e3, b = 0xFF, c = .5, d = $2": "UPDATE t1 SET a = ?, b = ?, c = .?, d = $2",
		`SELECT 'a\' , secret, 'b'`:                            "SELECT …",
		"DO $body$ secret $body$":                              "DO …",
		"/* a /* b */ it's */ SELECT a$b -- secret\nFROM t":    "SELECT a$b FROM t",
		`SELECT "it's", 1_000 /* cut off`:                      `SELECT "it's", ?`,
		`SELECT "cut`:                                          `SELECT "cut`,
	} {
		if got := WithoutLiterals(statement); got != want {
			t.Errorf("%s: got %s", statement, got)
		}
	}
}

func FuzzWithoutLiterals(f *testing.F) {
	f.Add("a", "")
	f.Add(`\`, "', '")
	f.Fuzz(func(t *testing.T, before, after string) {
		WithoutLiterals(before)
		for _, quote := range []string{"'", "E'", "$$", "$q$"} {
			if got := WithoutLiterals("SELECT " + quote + before + "secret" + after); !strings.HasSuffix(got, "…") || strings.Contains(got, "secret") {
				t.Errorf("got %s", got)
			}
		}
	})
}

func FuzzShellWord(f *testing.F) {
	for _, text := range []string{"app", "a b", `it's "$(false)" \x \\ !`, "`false`", "a\nb", Literal(`\'$`), ""} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "\x00") || len(text) > 1000 {
			return
		}
		if got, err := exec.Command("sh", "-c", "printf %s "+ShellWord(text)).Output(); err != nil || string(got) != text {
			t.Errorf("%s gave %q and %v", ShellWord(text), got, err)
		}
	})
}

func TestCostliestFindsANewcomerAndSurvivesAReset(t *testing.T) {
	counters := func(seconds ...Seconds) Counters {
		c := Counters{Totals: map[StatementKey]Cost{}}
		for i, s := range seconds {
			c.Totals[StatementKey{QueryID: int64(i)}] = Cost{Calls: int64(s), Time: s}
		}
		return c
	}
	describe := func(statements []Statement) (text string) {
		for _, s := range statements {
			text += fmt.Sprintf("%d:%d ", s.QueryID, s.Recent.Calls)
		}
		return text
	}
	partial := counters(900, 500)
	partial.Partial = true
	for want, got := range map[string][]Statement{
		"0:0 ":      Costliest(counters(900, 500), Counters{}, 1),
		"0:1 2:30 ": Costliest(counters(901, 502, 30), counters(900, 500), 1),
		"0:1 1:2 ":  Costliest(counters(901, 502, 30), partial, 1),
		"0:7 ":      Costliest(counters(7), counters(900), 1),
	} {
		if describe(got) != want {
			t.Errorf("got %s, want %s", describe(got), want)
		}
	}
}

func TestFindings(t *testing.T) {
	const mib = 1 << 20
	full := func(clients ...Client) Connections { return Connections{Used: 97, Limit: 97, Clients: clients} }
	limited := Connections{Used: 10, Limit: 97, Clients: []Client{{Sessions: 10, Idle: 10, LongIdle: 9, ReachedLimit: 10}}}
	brief := Session{PID: 2, Lock: &LockWait{Waited: 1, BlockedBy: []int32{1}}}
	for name, c := range map[string]struct {
		Reading
		pooled bool
		// want is the reason, and a part of the command.
		want Reason
		runs string
	}{
		"a brief wait": {Reading: Reading{Sessions: []Session{{PID: 1, State: StateActive}, brief}}},
		"brief waits behind an open transaction": {
			Reading: Reading{Sessions: []Session{{PID: 1, State: "idle in transaction", StateAge: 60}, brief}},
			want:    ReasonLockHeld, runs: "pg_terminate_backend(1)",
		},
		"a vacuum against wraparound": {
			Reading: Reading{Sessions: []Session{{PID: 1, Backend: BackendAutovacuum}, waits(2, 1)}}, want: ReasonLockHeld, runs: "pg_cancel_backend(2)",
		},
		"replay is never ended":       {Reading: Reading{Sessions: []Session{{PID: 1, Backend: BackendStartup}, waits(2, 1)}}, want: ReasonLockHeld},
		"busy clients are no leak":    {Reading: Reading{Connections: full(Client{Sessions: 97, Idle: 10})}, want: ReasonConnectionsBusy},
		"a leak of transactions":      {Reading: Reading{Connections: full(Client{Sessions: 90, IdleInTransaction: 80})}, want: ReasonConnectionLeak, runs: "idle in%"},
		"a leak up to a role's limit": {Reading: Reading{Connections: limited}, want: ReasonConnectionLeak, runs: "'idle'"},
		"a tenant's full pools":       {Reading: Reading{Connections: limited}, pooled: true},
		"slots that need nobody": {Reading: Reading{InRecovery: true, Slots: []Slot{
			{Name: "howdah_a", RetainedBytes: 900 * mib}, {Name: "copy", Synced: true, RetainedBytes: 900 * mib}, {Name: "small", RetainedBytes: mib},
			{Name: "busy", ActivePID: 1, RetainedBytes: 150 * mib}, {Name: "reconnecting", InactiveFor: new(Seconds(3)), RetainedBytes: mib},
		}}},
		"a slot just after a restart is named, and not dropped": {
			Reading: Reading{Slots: []Slot{{InactiveFor: new(Seconds(3)), RetainedBytes: 144 * mib}}}, want: ReasonSlotForgotten,
		},
		"a slot on a standby": {
			Reading: Reading{InRecovery: true, Slots: []Slot{{Name: "old", RetainedBytes: 150 * mib}}}, want: ReasonSlotForgotten, runs: "slot('old')",
		},
		"a slot that holds vacuum back": {Reading: Reading{Slots: []Slot{{Name: "old", XminAge: 1e8}}}, want: ReasonSlotForgotten, runs: "slot('old')"},
		"a slot in use is not dropped":  {Reading: Reading{Slots: []Slot{{ActivePID: 1, RetainedBytes: 220 * mib}}}, want: ReasonSlotConsumerBehind},
	} {
		c.Connections.Limit = 97
		c.Derive()
		found := Assemble(Scope{Pooled: c.pooled}, []Member{{Reading: &c.Reading, VolumeBytes: 1 << 30}}, time.Time{}).Findings
		expected := func(f Finding) bool {
			return f.Reason == c.want && strings.Contains(f.Command, c.runs) && (f.Command == "") == (c.runs == "")
		}
		if len(found) != min(len(c.want), 1) || len(found) > 0 && !slices.ContainsFunc(found, expected) {
			t.Errorf("%s: got %+v", name, found)
		}
	}
}

func TestATenantIsBlamedOnlyForItsOwnConnections(t *testing.T) {
	scope := Scope{Kind: "PGDatabase", Database: "mine", Cluster: "shop", ClusterNamespace: "ns", Pooled: true}
	for _, c := range []struct {
		Client
		message, fix string
	}{
		{Client{Sessions: 1}, "Database mine holds 1, and other databases hold the rest", "owner to run: howdah why shop -n ns"},
		{Client{Sessions: 10, Idle: 10}, "holds 10, and other databases hold the rest", "owner to run: howdah why shop -n ns"},
		{Client{Sessions: 30}, "The largest client holds 30", "owner to raise max_connections"},
	} {
		reading := Reading{Connections: Connections{Used: 35, Limit: 37, InScope: c.Sessions, Clients: []Client{c.Client}}}
		found := connections(scope, Member{Reading: &reading})
		if len(found) != 1 || !strings.HasSuffix(found[0].Message, c.message) || !strings.HasSuffix(found[0].Fix, c.fix) ||
			(len(found[0].Facts) > 0) != (c.Sessions == 30) {
			t.Errorf("%+v: got %+v", c.Client, found)
		}
	}
}

func TestLagOfAStandbyThatDoesNotStream(t *testing.T) {
	members := Assemble(Scope{}, []Member{
		{Slot: "a", Reading: &Reading{LSN: 5000, Senders: []Sender{{"b", Lag{Seconds: 3}}}}},
		{Slot: "b"},
		{Slot: "c", Reading: &Reading{InRecovery: true, LSN: 904, SinceReplayedCommit: 70}},
	}, time.Time{}).Members
	if got := members[1].ReplayLag.Text().Words + "; " + members[2].ReplayLag.Text().Words; got != "0 B; 4 KiB, 1m10s, not streaming" {
		t.Error(got)
	}
}

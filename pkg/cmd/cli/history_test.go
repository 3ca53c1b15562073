package cli

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/util/exec"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

const testArchive = "7591364802217340951-5f2a9c1e"

// sourceAnswering is a cluster whose first standby answers each query with a function.
func sourceAnswering(t *testing.T, answer func(query agentapi.ArchiveQuery, stdout, stderr io.Writer) error) *archiveSource {
	cluster := healthyWorld("backup: {repository: {gcs: {bucket: b}}}").cluster
	cluster.Namespace, cluster.Status.Backup = "default", &v1alpha1.BackupStatus{Archive: testArchive}
	return &archiveSource{
		cluster: cluster, repository: must(chooseRepository(cluster, "")), flush: func(context.Context) error { return nil },
		exec: func(_ context.Context, member string, argv []string, stdout, stderr io.Writer) error {
			var query agentapi.ArchiveQuery
			if err := json.Unmarshal([]byte(argv[len(argv)-1]), &query); err != nil || member != m1 {
				t.Errorf("it runs %q in %s: %v", argv, member, err)
			}
			return answer(query, stdout, stderr)
		},
	}
}

func testEvent(lsn consensus.LSN, age time.Duration, database string, changes ...agentapi.Change) agentapi.Event {
	return agentapi.Event{ID: agentapi.EventID(testArchive, lsn), Time: now.Add(-age), Database: database, DatabaseOID: 16400, Changes: changes}
}

func printed(t *testing.T, history agentapi.History, flushErr error) outcome {
	source := sourceAnswering(t, func(query agentapi.ArchiveQuery, stdout, _ io.Writer) error {
		if q := query.History; q.Archive != testArchive || !q.Current || !q.Since.Equal(now.Add(-24*time.Hour)) {
			t.Errorf("it asks for %+v", q)
		}
		encoder := json.NewEncoder(stdout)
		return errors.Join(encoder.Encode(agentapi.ArchiveAnswer{Total: 9}), encoder.Encode(agentapi.ArchiveAnswer{History: &history}))
	})
	source.flush = func(context.Context) error { return flushErr }
	o := historyOptions{since: "24h", query: agentapi.HistoryQuery{Limit: 50}}
	var stdout, stderr strings.Builder
	if err := errors.Join(o.complete(now), o.run(t.Context(), source, &stdout, &stderr)); err != nil {
		t.Fatal(err)
	}
	return outcome{stdout: stdout.String(), stderr: stderr.String()}
}

func TestHistoryIsPrintedAsInTheManual(t *testing.T) {
	o := printed(t, agentapi.History{
		Archive: testArchive, Periods: []agentapi.RecoveryWindow{{From: now.Add(-24 * time.Hour), To: now}},
		Events: []agentapi.Event{
			testEvent(0x4c01a2f8, 9*time.Hour, "reports", agentapi.Change{Action: agentapi.ActionTruncate, Schema: "public", Table: "daily_totals"}),
			testEvent(0x5e33b0c0, 41*time.Minute, "orders", agentapi.Change{Action: agentapi.ActionUpdate, Schema: "public", Table: "prices", Count: 18204}),
			testEvent(0x5f0007d8, 7*time.Minute, "orders", agentapi.Change{Action: agentapi.ActionDropSchema, Schema: "billing"},
				agentapi.Change{Action: agentapi.ActionDropTable, Schema: "billing", Table: "invoices"}),
		},
	}, nil)
	sample := "```\n$ howdah history shop\n" + o.stdout + o.stderr + "```\n"
	if !strings.Contains(string(must(os.ReadFile("../../../docs/history.md"))), sample) {
		t.Errorf("docs/history.md lacks:\n%s", sample)
	}
}

func TestHistorySaysWhatItDoesNotKnow(t *testing.T) {
	partial := testEvent(1, time.Hour, "", agentapi.Change{Action: agentapi.ActionDelete, Count: 500})
	partial.Partial = true
	many := testEvent(2, time.Hour, "Shop")
	for range 8 {
		many.Changes = append(many.Changes, agentapi.Change{Action: agentapi.ActionDropTable, Table: "a\"\n\x1b[2Jb"})
	}
	o := printed(t, agentapi.History{
		Periods: make([]agentapi.RecoveryWindow, 2), Events: []agentapi.Event{partial, many}, Omitted: 3, Warnings: []string{"It is locked"},
	}, errors.New("the bucket is down"))
	if err := matches(o, 0, `WAL is missing in between`, `\(OID 16400\) +DELETE \(name not known\): at least 500 rows$`,
		`Z +Shop +DROP TABLE \(schema not known\)\."a""\\n.\[2Jb"$`, `and 3 more`, `Not shown: 3 earlier events`, `^It is locked`,
		`may have its later name`, `latest commits may be missing.*the bucket is down`); err != nil {
		t.Error(err)
	}
	if err := matches(printed(t, agentapi.History{}, nil), 0, "is not known to hold all commits", "Found no drop", "!--before"); err != nil {
		t.Error(err)
	}
}

func TestHistoryLeadsToAnEarlierArchiveAndBack(t *testing.T) {
	if err := matches(printed(t, agentapi.History{OtherArchives: []string{"1-earlier"}}, nil), 0, `--archive:\s+1-earlier`); err != nil {
		t.Error(err)
	}
	source := sourceAnswering(t, func(query agentapi.ArchiveQuery, stdout, _ io.Writer) error {
		return json.NewEncoder(stdout).Encode(agentapi.ArchiveAnswer{History: &agentapi.History{
			Archive: query.History.Archive, Events: []agentapi.Event{testEvent(1, 0, "app", agentapi.Change{Action: agentapi.ActionDropDatabase})},
		}})
	})
	var out strings.Builder
	err := (&historyOptions{query: agentapi.HistoryQuery{Archive: "1-earlier"}}).run(t.Context(), source, &out, &out)
	if err := errors.Join(err, matches(outcome{stdout: out.String()}, 0, `--archive\s+1-earlier\s+--before\s+ID`)); err != nil {
		t.Error(err)
	}
}

func TestAMemberThatDoesNotAnswerIsNoEmptyHistory(t *testing.T) {
	for said, want := range map[string]string{
		`Error: unknown command "read-archive" for "howdah"`: "runs an earlier release of Howdah. Run: howdah restart shop",
		"Error: the repository does not answer\n":            m1 + ": the repository does not answer",
		"": "ended before it had answered",
	} {
		source := sourceAnswering(t, func(_ agentapi.ArchiveQuery, _, stderr io.Writer) error {
			if fmt.Fprint(stderr, said); said == "" {
				return nil
			}
			return exec.CodeExitError{Err: errors.New("exit 1"), Code: 1}
		})
		if err := new(historyOptions).run(t.Context(), source, io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestHistoryAndBeforeRefuseBadInput(t *testing.T) {
	id := agentapi.EventID(testArchive, 0x1_5e33b0c0)
	const restore = "restore shop -f - "
	for line, want := range map[string]struct {
		code int
		says string
	}{
		"history shop --since yesterday":                         {ExitUsage, "--since: it is no duration"},
		"history shop --since 1h --until 2h":                     {ExitUsage, "must be before"},
		"history shop --until 2026-12-24T17:30":                  {ExitUsage, "--until: .* is ambiguous"},
		"history shop --limit 0":                                 {ExitUsage, "--limit is 0"},
		restore + "--before=":                                    {ExitUsage, "is not an ID from howdah history"},
		restore + "--before 1/5E33B0C0":                          {ExitUsage, "is not an ID from howdah history"},
		restore + "--lsn 0/1 --before " + id:                     {ExitUsage, "before lsn"},
		restore + "--before " + id:                               {ExitNo, "with --archive"},
		restore + "--archive 1-other --before " + id:             {ExitNo, "is no event of archive 1-other"},
		restore + "--archive " + testArchive + " --before " + id: {0, `id: ` + testArchive + `$(?s:.*)lsn: 1/5E33B0C0$`},
	} {
		o := offline(shop("backup: {repository: {gcs: {bucket: b}}}"), strings.Split(line, " ")...)
		if err := matches(o, want.code, want.says); err != nil {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestBeforeFindsAnEarlierArchive(t *testing.T) {
	cluster := sourceAnswering(t, nil).cluster
	earlier := v1alpha1.PGBackup{Status: v1alpha1.PGBackupStatus{Archive: "1-earlier"}}
	earlier.Spec.ClusterRef.Name = cluster.Name
	for _, archive := range []string{testArchive, "1-earlier"} {
		o := restoreOptions{before: beforeFlag(agentapi.EventID(archive, 7))}
		if err := o.chooseArchive(cluster, []v1alpha1.PGBackup{earlier}); err != nil || o.archive != archive {
			t.Errorf("got %q and %v, want %s", o.archive, err, archive)
		}
	}
}

func TestDumpsAreListedAndDownloaded(t *testing.T) {
	const content = "PGDMP and more"
	dump := agentapi.Dump{ID: "id", Database: "orders", Time: now, Major: 17, Bytes: 3 << 20, SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(content)))}
	run := func(download, sent string) (string, error) {
		var out strings.Builder
		err := (&dumpsOptions{download: download}).run(t.Context(), sourceAnswering(t, func(q agentapi.ArchiveQuery, stdout, _ io.Writer) error {
			if q.Dumps != nil {
				return json.NewEncoder(stdout).Encode(agentapi.ArchiveAnswer{Dump: &dump})
			}
			_, err := io.WriteString(stdout, sent)
			return err
		}), &out)
		return out.String(), err
	}
	if out, err := run("", ""); err != nil || !strings.Contains(out, "id  2030-01-02T12:00:00Z  orders    17       3 MiB") {
		t.Errorf("got %v and:\n%s", err, out)
	}
	if out, err := run("id", content); err != nil || out != content {
		t.Errorf("got %q and %v", out, err)
	}
	if out, err := run("latest", content); err != nil || out != content {
		t.Errorf("the latest is %q: %v", out, err)
	}
	if _, err := chooseDump([]agentapi.Dump{dump, {Database: "billing"}}, "latest"); err == nil || !strings.Contains(err.Error(), "--database") {
		t.Errorf("among two databases it says %v", err)
	}
	for id, want := range map[string]string{"id": "is incomplete", "other": `has no dump "other"`} {
		if _, err := run(id, content[:5]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

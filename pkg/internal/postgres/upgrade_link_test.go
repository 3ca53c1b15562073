package postgres

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/process"
	"github.com/howdah-operator/howdah/pkg/internal/system"
)

// digests maps the files in a data directory to a hash of their content.
func digests(t *testing.T, d DataDir) map[string][sha256.Size]byte {
	t.Helper()
	found := map[string][sha256.Size]byte{}
	must(t, filepath.WalkDir(string(d), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		found[path] = sha256.Sum256(content)
		return err
	}))
	return found
}

// consume reads a logical slot until the server ends the stream.
func consume(t *testing.T, n *node, slot string) {
	t.Helper()
	cmd := n.Instance.client().command("pg_recvlogical", append(n.clientArguments(), "--dbname", adminDatabase, "--slot", slot, "--start",
		"--no-loop", "--file", n.runFile("changes"), "--option", "proto_version=1", "--option", "publication_names=everything")...)
	consumer, err := process.Start(cmd)
	must(t, err)
	t.Cleanup(func() { consumer.Signal(syscall.SIGKILL) })
}

func TestUpgradeInPlace(t *testing.T) {
	t.Parallel()
	ctx, from, to := t.Context(), releases["17"], releases["18"]
	primary, standby := newNode(t, from), emptyNode(t, from)
	for _, n := range []*node{primary, standby} {
		n.fixed["wal_level"], n.fixed["wal_log_hints"] = "logical", "on"
	}
	// Members have a tablespace at the same path, which servers on one machine cannot. So each copy gets its own.
	relocate := func(d DataDir, location string) {
		t.Helper()
		oid := subdirectories(d.path(parkedName), "")[0]
		must(t, system.Symlink(location, d.path(parkedName, oid, locationName)))
	}
	primary.start(false).addTablespace()
	primary.shutDown()
	must(t, primary.parkTablespaces())
	must(t, os.CopyFS(string(standby.Data), os.DirFS(string(primary.Data))))
	relocate(standby.Data, standby.volumePath("fast"))
	primary.start(false)
	standby.start(true).follow(primary)

	primary.sql(`CREATE TABLE public.big AS SELECT n, repeat(md5(n::text), 30) AS filler FROM generate_series(1, 8000) n;
		ALTER TABLE public.big ADD PRIMARY KEY (n);
		CREATE TABLE public.elsewhere TABLESPACE fast AS SELECT generate_series(1, 1000) n;
		CREATE UNLOGGED TABLE public.scratch AS SELECT generate_series(1, 1000) n;
		CREATE INDEX ON public.scratch (n);
		CREATE TABLE public.written AS SELECT 1 n;
		SELECT lo_from_bytea(4242, 'large');
		CREATE PUBLICATION everything FOR TABLE public.big`)
	primary.sql("VACUUM public.big")
	primary.sql("SELECT pg_create_logical_replication_slot('cdc', 'pgoutput', failover => true)")
	primary.sql("SELECT pg_create_physical_replication_slot('physical')")
	big, written := primary.sql("SELECT pg_relation_filepath('public.big')"), primary.sql("SELECT pg_relation_filepath('public.written')")

	slotIs := func(want UpgradeSlot) {
		t.Helper()
		eventually(t, "the slot's state", func() bool {
			slots, err := primary.UpgradeSlots(ctx)
			must(t, err)
			return slices.Equal(slots, []UpgradeSlot{want})
		})
	}
	slotIs(UpgradeSlot{Name: "cdc", Plugin: "pgoutput", Failover: true})
	consume(t, primary, "cdc")
	slotIs(UpgradeSlot{Name: "cdc", Plugin: "pgoutput", Failover: true, Consumed: true})

	standby.await("SELECT count(*) FROM public.written", "1")
	standby.shutDown()
	behind := DataDir(filepath.Join(standby.RunDir, "behind"))
	must(t, os.CopyFS(string(behind), os.DirFS(string(standby.Data))))
	standby.start(true)
	primary.sql("UPDATE public.big SET filler = 'last' WHERE n <= 10")
	standby.await("SELECT count(*) FROM public.big WHERE filler = 'last'", "10")
	const checksum = "SELECT sum(hashtext(big::text)) FROM public.big"
	rows := primary.sql(checksum)

	u := upgradeOf(primary, to, "10")
	must(t, u.Prepare(ctx))
	primary.shutDown()
	old, err := u.ReadShutdown(ctx)
	must(t, err)
	standby.await("SELECT pg_last_wal_replay_lsn() > '"+consensus.LSN(old.Checkpoint).String()+"'", "t")
	standby.shutDown()
	must(t, standby.parkTablespaces())
	_, err = u.Run(ctx)
	must(t, err)
	expectLost := func(want ...string) {
		t.Helper()
		if lost, err := u.LostSlots(); err != nil || !slices.Equal(lost, want) {
			t.Errorf("the lost slots are %q, want %q: %v", lost, want, err)
		}
	}
	expectLost()
	must(t, os.CopyFS(u.Old.Data.path("pg_replslot", "late"), os.DirFS(u.Old.Data.path("pg_replslot", "cdc"))))
	expectLost("late")
	content, err := os.ReadFile(u.New.Data.path(written))
	must(t, err)
	must(t, os.WriteFile(u.New.Data.path(written), content, 0o600)) // as a worker in one of pg_upgrade's servers might
	made, err := u.New.Control(ctx, u.New.Data)
	must(t, err)
	var delta bytes.Buffer
	must(t, u.WriteDelta(&delta, old, made.SystemID))

	linked := upgradeOf(standby, to, "10")
	linked.New.Data = DataDir(primary.volumePath("linked"))
	link := func(oldDir DataDir, delta []byte, systemID string) error {
		must(t, linked.New.Erase(t.Context()))
		l := linked
		l.Old.Data = oldDir
		return l.Link(ctx, bytes.NewReader(delta), systemID)
	}
	refused := func(err error, words string) {
		t.Helper()
		if wantError(t, err, words); !errors.Is(err, consensus.ErrCannotLink) {
			t.Errorf("%v does not lead to a clone", err)
		}
	}
	before := digests(t, standby.Data)
	refused(link(behind, delta.Bytes(), made.SystemID), "it stopped at the checkpoint")
	refused(link(standby.Data, delta.Bytes(), "1"), "the delta is of system")
	damaged := bytes.Clone(delta.Bytes())
	damaged[len(damaged)-5] ^= 1
	wantError(t, link(standby.Data, damaged, made.SystemID), "checksum")
	wantError(t, link(standby.Data, damaged[:len(damaged)/2], made.SystemID), "unexpected EOF")
	whole := standby.Data.path(big)
	must(t, os.Rename(whole, whole+".kept"))
	refused(link(standby.Data, delta.Bytes(), made.SystemID), "is missing, or shorter")
	must(t, os.WriteFile(whole, make([]byte, pageBytes), 0o600))
	refused(link(standby.Data, delta.Bytes(), made.SystemID), "is missing, or shorter")
	must(t, os.Rename(whole+".kept", whole))

	must(t, link(standby.Data, delta.Bytes(), made.SystemID))
	for path, want := range map[string]bool{big: true, big + "_vm": true, written: false} {
		ours, errOld := os.Stat(standby.Data.path(path))
		theirs, errNew := os.Stat(linked.New.Data.path(path))
		if must(t, errors.Join(errOld, errNew)); os.SameFile(ours, theirs) != want {
			t.Errorf("%s is linked: %t", path, !want)
		}
	}

	start := func(data DataDir) *node {
		n := emptyNode(t, to)
		n.Data, n.fixed["wal_level"], n.fixed["wal_log_hints"] = data, "logical", "on"
		n.fixed["max_wal_senders"] = "32"
		return n.start(true)
	}
	relocate(linked.New.Data, primary.volumePath("follower"))
	follower := start(linked.New.Data)
	follower.want(checksum, rows)
	follower.want("SELECT count(*) FROM pg_replication_slots", "0")
	follower.shutDown()
	if !maps.Equal(before, digests(t, standby.Data)) {
		t.Error("the old data directory has changed, although the new version had no upstream")
	}

	leader := start(u.New.Data)
	leader.promote(2)
	follower.start(true).follow(leader)
	leader.sql("INSERT INTO public.big VALUES (0, 'after'); INSERT INTO public.elsewhere VALUES (0)")
	follower.await("SELECT count(*) FROM public.elsewhere", "1001")
	follower.want(checksum, leader.sql(checksum))
	leader.want("SELECT failover FROM pg_replication_slots WHERE slot_name = 'cdc'", "t")
	// The slot yields the new transaction, and none of the old: a begin, the relation, the insert and a commit.
	leader.want(`SELECT string_agg(chr(get_byte(data, 0)), '') FROM pg_logical_slot_get_binary_changes('cdc', NULL, NULL,
		'proto_version', '1', 'publication_names', 'everything')`, "BRIC")

	follower.promote(3)
	follower.want("INSERT INTO public.scratch VALUES (1); SELECT count(*) FROM public.scratch", "1")
	follower.want("SELECT encode(lo_get(4242), 'escape') || n FROM public.written", "large1")
	follower.want("CREATE EXTENSION amcheck SCHEMA public; SELECT public.bt_index_check('public.big_pkey', true)", "")
}

func TestCheckPlugins(t *testing.T) {
	t.Parallel()
	u := upgradeOf(emptyNode(t, releases["17"]), releases["18"], "10")
	must(t, u.New.InitEmpty(t.Context(), true))
	must(t, u.CheckPlugins(t.Context(), []string{"pgoutput"}))
	err := u.CheckPlugins(t.Context(), []string{"pgoutput", "it's absent"})
	if failed, ok := errors.AsType[*PluginError](err); !ok || failed.Plugin != "it's absent" {
		t.Fatalf("got %v", err)
	}
	wantError(t, err, `could not access file "it's absent"`)
}

package postgres

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/filesync"
)

// localFiles serves a node's files without an agent. It calls the hooks that are set.
type localFiles struct {
	*node
	backup                *BaseBackup
	afterBegin, beforeEnd func()
}

func (f *localFiles) BeginClone(ctx context.Context, request agentapi.CloneRequest) (start agentapi.CloneStart, err error) {
	if f.backup, start, err = f.StartBaseBackup(ctx, request); err == nil {
		context.AfterFunc(ctx, f.backup.Close)
		if f.afterBegin != nil {
			f.afterBegin()
		}
	}
	return start, err
}

func (f *localFiles) ReadClone(ctx context.Context, request agentapi.CloneRead) (io.ReadCloser, error) {
	reader, writer := io.Pipe()
	go func(backup *BaseBackup) { writer.CloseWithError(backup.Send(ctx, writer, request)) }(f.backup)
	return reader, nil
}

func (f *localFiles) EndClone(ctx context.Context, _ agentapi.CloneID) (agentapi.CloneEnd, error) {
	if f.beforeEnd != nil {
		f.beforeEnd()
	}
	return f.backup.Stop(ctx)
}

func (n *node) tryCloneFiles(primary Source, from localFiles) (filesync.Totals, error) {
	must(n.t, n.Prepare(n.t.Context(), primary))
	return n.CloneFiles(n.t.Context(), primary, FileSource{FileServer: &from, Standby: from.host != primary.Host})
}

func (n *node) cloneFiles(primary Source, from localFiles) filesync.Totals {
	n.t.Helper()
	totals, err := n.tryCloneFiles(primary, from)
	must(n.t, err)
	return totals
}

const cloneQuery = `SELECT (SELECT count(*) || ' ' || sum(n) FROM public.t) || ' ' ||
	(SELECT string_agg(relname, ' ' ORDER BY relname) FROM pg_class WHERE relnamespace = 'public'::regnamespace)`

func TestCloneFiles(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		// The primary is on its second timeline, and has a tablespace.
		primary := newNode(t, r).start(true)
		primary.promote(2)
		must(t, os.Mkdir(primary.runFile("space"), 0o700))
		primary.sql("CREATE TABLESPACE space LOCATION '" + primary.runFile("space") + "'")
		primary.sql(`CREATE TABLE public.t TABLESPACE space AS SELECT generate_series(1, 50000) AS n;
			CREATE TABLE public.dropped AS SELECT 1 AS n; CREATE UNLOGGED TABLE public.unlogged AS SELECT 1 AS n`)
		source, standby, n := primary.source(), emptyNode(t, r), emptyNode(t, r)

		// A copy of a busy primary has all the WAL that it needs.
		standby.cloneFiles(source, localFiles{node: primary, afterBegin: func() {
			primary.sql("DROP TABLE public.dropped; CREATE TABLE public.created (); DELETE FROM public.t WHERE n > 40000")
			primary.sql("VACUUM public.t")
			primary.sql("SELECT pg_switch_wal()")
			primary.sql("CHECKPOINT")
		}})
		if !standby.Data.lacks(primary.sql("SELECT pg_relation_filepath('public.unlogged')")) {
			t.Error("an unlogged table was copied")
		}
		standby.start(true).want(cloneQuery, primary.sql(cloneQuery))
		standby.follow(primary)

		// So has a copy of a standby.
		first := n.cloneFiles(source, localFiles{node: standby, afterBegin: func() {
			primary.sql("UPDATE public.t SET n = -n WHERE n < 1000")
			standby.await(cloneQuery, primary.sql(cloneQuery))
			primary.sql("CHECKPOINT")
			standby.await("SELECT pg_last_wal_replay_lsn() >= '"+primary.sql("SELECT pg_current_wal_flush_lsn()")+"'", "t")
			standby.sql("CHECKPOINT")
		}})
		if n.Data.PromotedByHand() {
			t.Error("the copy looks promoted")
		}
		n.start(true).want(cloneQuery, primary.sql(cloneQuery))

		// The copy diverges. Cloning it again stops its server, and a failure leaves nothing that could start.
		n.promote(3)
		n.sql("DELETE FROM public.t; CREATE TABLE public.diverged ()")
		n.sql("CHECKPOINT")
		_, err := n.tryCloneFiles(source, localFiles{node: standby, beforeEnd: func() { standby.promote(3) }})
		wantError(t, err, "promoted during online backup")
		eventually(t, "the server to be killed", n.server.Exited)
		if _, err := n.Control(t.Context(), n.Data); err == nil {
			t.Error("half a copy has a control file")
		}
		_, err = n.tryCloneFiles(source, localFiles{node: standby})
		wantError(t, err, "no longer has the role")

		// Another member's files complete it.
		if again := n.cloneFiles(source, localFiles{node: primary}); again.Copied > first.Copied/4 {
			t.Errorf("resuming took %+v, and the first copy %+v", again, first)
		}
		n.start(true).follow(primary)
		primary.sql("INSERT INTO public.t VALUES (7)")
		n.await(cloneQuery, primary.sql(cloneQuery))
		n.shutDown()
		if out, err := n.run(t.Context(), 0, "pg_checksums", "--check", string(n.Data)); err != nil {
			t.Errorf("%v: %s", err, out)
		}

		// A damaged page is not passed on.
		file, err := os.OpenFile(primary.Data.path(primary.sql("SELECT pg_relation_filepath('public.t')")), os.O_WRONLY, 0)
		must(t, err)
		_, err = file.WriteAt([]byte("damage"), 50*pageBytes+4000)
		must(t, errors.Join(err, file.Close()))
		_, err = n.tryCloneFiles(source, localFiles{node: primary})
		wantError(t, err, "block 50 of "+file.Name()+" has a wrong checksum")
	})
}

func TestBaseBackupServesOnlyItsOwnFiles(t *testing.T) {
	t.Parallel()
	primary := newNode(t, releases["18"]).start(false)
	must(t, os.Symlink(primary.RunDir, primary.Data.path("link")))
	source := primary.source()
	backup, _, err := primary.StartBaseBackup(t.Context(), agentapi.CloneRequest{SystemID: source.SystemID, Timeline: source.Timeline})
	must(t, err)
	defer backup.Close()
	read := func(name string) error {
		return backup.Send(t.Context(), io.Discard, agentapi.CloneRead{Key: make([]byte, 32), Parts: []agentapi.ClonePart{{Path: name}}})
	}
	must(t, read("PG_VERSION"))
	for _, name := range []string{"link/pgpass", "postmaster.opts", "base"} {
		wantError(t, read(name), "is not a file of the base backup")
	}
}

// silentFiles never answers a request for files.
type silentFiles struct{ localFiles }

func (*silentFiles) ReadClone(ctx context.Context, _ agentapi.CloneRead) (io.ReadCloser, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestCloneFilesRefusals(t *testing.T) {
	t.Parallel()
	r := releases["18"]
	primary, n := newNode(t, r).start(false), newNode(t, r)
	source, files := primary.source(), FileSource{FileServer: &localFiles{node: primary}}
	refused := func(source Source, from FileSource, text string) error {
		t.Helper()
		_, err := n.CloneFiles(t.Context(), source, from)
		wantError(t, err, text)
		if n.Data.lacks(controlPath) {
			t.Fatal("the data was touched")
		}
		return err
	}
	wrong := source
	wrong.Timeline = 2
	_ = refused(wrong, files, "on timeline 2")
	_, _, err := primary.StartBaseBackup(t.Context(), agentapi.CloneRequest{SystemID: "42", Timeline: 1})
	wantError(t, err, "not 42")

	elsewhere := filepath.Join(n.RunDir, "elsewhere")
	must(t, os.Mkdir(elsewhere, 0o700))
	primary.sql("CREATE TABLESPACE space LOCATION '" + elsewhere + "'")
	if err := refused(source, files, "is not on the volume"); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("pg_basebackup would not be tried after %v", err)
	}
	primary.sql("DROP TABLESPACE space")

	must(t, os.Mkdir(primary.Data.path("inside"), 0o700))
	primary.sql("CREATE TABLESPACE space LOCATION '" + primary.Data.path("inside") + "'")
	if err := refused(source, files, "is inside the data directory"); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("pg_basebackup would not be tried after %v", err)
	}
	primary.sql("DROP TABLESPACE space")

	impatient := source
	impatient.Timeout = time.Second
	_, err = n.CloneFiles(t.Context(), impatient, FileSource{FileServer: &silentFiles{localFiles{node: primary}}})
	wantError(t, err, "made no progress")
	n.cloneFiles(source, localFiles{node: primary})
	n.start(true).want("SELECT pg_is_in_recovery()", "t")
}

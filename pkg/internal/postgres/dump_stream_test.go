package postgres

import (
	"context"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

func TestStreamDump(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		n := newNode(t, r).start(false)
		n.sql(`COMMENT ON ROLE app IS '` + tenantMark + "the-id\nwork_mem'")
		n.sql(`CREATE TABLE public.noise AS SELECT sha512(int4send(n)) FROM generate_series(1, 30000) n`)

		must(t, n.StreamDump(t.Context(), "app", func(_ context.Context, dump agentapi.Dump, content io.Reader) error {
			if dump.Tenant != "the-id" || dump.Owner != "app" || dump.Encoding != "UTF8" || !slices.Contains(dump.Roles, "app") {
				t.Errorf("it is described as %+v", dump)
			}
			_, err := io.Copy(io.Discard, content)
			return err
		}))
		if n.Version.Major >= 16 {
			n.sql(`CREATE DATABASE sorted TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'und' ICU_RULES '&b < a'`)
			must(t, n.StreamDump(t.Context(), "sorted", func(_ context.Context, dump agentapi.Dump, content io.Reader) error {
				if dump.LocaleProvider != "icu" || dump.Locale != "und" || dump.ICURules != "&b < a" {
					t.Errorf("it is described as %+v", dump)
				}
				_, err := io.Copy(io.Discard, content)
				return err
			}))
		}
		wantError(t, n.StreamDump(t.Context(), adminDatabase, func(context.Context, agentapi.Dump, io.Reader) error {
			return errors.New("the repository is full")
		}), "the repository is full")

		// A dump that is slow gives way to DDL, and what it has written does not end like a whole one.
		err := n.StreamDump(t.Context(), adminDatabase, func(_ context.Context, _ agentapi.Dump, content io.Reader) error {
			_, err := content.Read(make([]byte, 1))
			if err == nil {
				_, err = n.try(`ALTER TABLE public.noise ADD n int`)
			}
			if _, errRead := io.Copy(io.Discard, content); err != nil || errRead == nil {
				t.Errorf("ALTER TABLE ended with %v, and the dump with %v", err, errRead)
			}
			return nil
		})
		wantError(t, err, "waited for its lock on public.noise")
		n.await(`SELECT count(*) FROM pg_stat_activity WHERE application_name LIKE 'howdah dump%'`, "0")

		// It also gives way to a transaction that it waits for, whose statement would otherwise end in a deadlock.
		n.sql(`CREATE TABLE public.other ()`)
		migration, err := n.ConnectTo(t.Context(), adminDatabase)
		must(t, err)
		defer migration.Close()
		must(t, migration.exec(t.Context(), `SET deadlock_timeout = '30s'; SET lock_timeout = 0; BEGIN; LOCK public.other`))
		err = n.StreamDump(t.Context(), adminDatabase, func(context.Context, agentapi.Dump, io.Reader) error {
			// By then the dump has made its own check for a deadlock.
			n.await(`SELECT count(*) FROM pg_locks WHERE NOT granted AND waitstart < now() - interval '2 s'`, "1")
			if err := migration.exec(t.Context(), `LOCK public.noise; COMMIT`); err != nil {
				t.Errorf("the migration failed: %v", err)
			}
			return nil
		})
		wantError(t, err, "waited for its lock on public.noise")
	})
}

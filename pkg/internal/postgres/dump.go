package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// Dump runs pg_dump on a remote's database, and writes an archive for RestoreDump.
func (in Instance) Dump(ctx context.Context, r Remote, database, archive string, options ...string) error {
	conninfo, err := in.RemoteDatabaseConninfo(r, database)
	if err != nil {
		return err
	}
	args := []string{"--dbname", conninfo, "--no-password", "--format=custom", "--file", archive, "--no-sync", "--quote-all-identifiers"}
	_, err = in.run(ctx, 0, "pg_dump", append(args, options...)...)
	return err
}

// RestoreDump runs pg_restore as the superuser, until its first error.
func (in Instance) RestoreDump(ctx context.Context, database, archive string, options ...string) error {
	args := slices.Concat(in.clientArguments(), options, []string{
		"--dbname", Settings{"dbname": database}.conninfo(), "--exit-on-error", "--no-tablespaces", archive,
	})
	out, err := in.client().run(ctx, 0, "pg_restore", args...)
	// The first line names the object. The options of a user mapping, which may hold a password, are on later ones.
	if _, command, found := strings.Cut(out, "Command was: "); err != nil && found {
		first, _, _ := strings.Cut(strings.TrimSpace(command), "\n")
		return fmt.Errorf("%w, in: %.120s", err, first)
	}
	return err
}

package postgres

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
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

// RestoringAs returns the same instance, for which RestoreDump and RestorePrivileges log in as that role.
func (in Instance) RestoringAs(user string) Instance {
	in.restoreUser = user
	return in
}

// RestoreDump runs pg_restore, by default as the superuser, until its first error.
func (in Instance) RestoreDump(ctx context.Context, database, archive string, options ...string) error {
	_, err := in.restoreDump(ctx, database, archive, options...)
	return err
}

func (in Instance) restoreDump(ctx context.Context, database, archive string, options ...string) (output string, _ error) {
	run := ClientRun{Program: "pg_restore", Database: database, User: cmp.Or(in.restoreUser, Superuser), Application: "pg_restore"}
	out, err := in.RunClient(ctx, run, slices.Concat(options, []string{"--exit-on-error", "--no-tablespaces", archive})...)
	if command := FailedCommand(out); err != nil && command != "" {
		return out, fmt.Errorf("%w, in: %s", err, command)
	}
	return out, err
}

// FailedCommand finds in the output of pg_restore the statement that has failed, if any, and returns its first line. That
// names the object. The options of a user mapping, which may hold a password, are on later ones.
func FailedCommand(output string) string {
	_, command, _ := strings.Cut(output, "Command was: ")
	first, _, _ := strings.Cut(strings.TrimSpace(command), "\n")
	return fmt.Sprintf("%.120s", first)
}

var (
	// privilegesEntry is a line of pg_restore --list, and yields the entry's number.
	privilegesEntry = regexp.MustCompile(`(?m)^(\d+); \d+ \d+ ACL `)
	// missingObject is how pg_restore --verbose fails for lack of an object. It yields the entry's number and the object.
	missingObject = regexp.MustCompile(`(?m)^pg_restore: from TOC entry (\d+);.*\n.* ERROR:  ((?:function|relation|column) .*) does not exist$`)
)

// RestorePrivileges restores what RestoreDump has left out of those sections with --no-privileges. It skips the objects
// that do not exist here, and returns them. A dump has the privileges on objects of pg_catalog and of extensions, which
// a later version may lack, and which a cloud provider grants in a way that its users cannot revoke.
func (in Instance) RestorePrivileges(ctx context.Context, database, archive string, sections ...string) (missing []string, _ error) {
	list := archive + ".list"
	defer os.Remove(list)
	if _, err := in.run(ctx, 0, "pg_restore", slices.Concat(sections, []string{"--list", "--file", list, archive})...); err != nil {
		return nil, err
	}
	contents, err := os.ReadFile(list)
	if err != nil {
		return nil, err
	}
	var entries []string
	for _, match := range privilegesEntry.FindAllSubmatch(contents, -1) {
		entries = append(entries, string(match[1]))
	}
	for len(entries) > 0 {
		if err := os.WriteFile(list, []byte(strings.Join(entries, "\n")+"\n"), 0o600); err != nil {
			return nil, err
		}
		out, err := in.restoreDump(ctx, database, archive, "--use-list", list, "--verbose")
		failed := missingObject.FindStringSubmatch(out)
		if err == nil || failed == nil || !slices.Contains(entries, failed[1]) {
			return missing, err
		}
		missing, entries = append(missing, failed[2]), entries[slices.Index(entries, failed[1])+1:]
	}
	return missing, nil
}

// ClientRun is a run of pg_dump or pg_restore on one of this server's databases.
type ClientRun struct {
	Program, Database string
	// User logs in with the settings that suit it, and without a password.
	User, Application string
	// Watch, unless it is nil, is shown the output as it comes.
	Watch func([]byte)
}

// RunClient returns the end of what the program printed, even if it failed.
func (in Instance) RunClient(ctx context.Context, c ClientRun, args ...string) (string, error) {
	client := in.Installation
	client.options = in.settingsOf(c.User).options()
	if c.Watch != nil {
		client.watch = &outputWatcher{c.Watch}
	}
	conninfo := Settings{
		"host": in.RunDir, "port": strconv.Itoa(in.Port), "user": c.User, "dbname": c.Database, "application_name": c.Application,
	}.conninfo()
	return client.run(ctx, 0, c.Program, append([]string{"--dbname", conninfo, "--no-password"}, args...)...)
}

// ListArchive writes the table of contents of pg_dump's archive to a file.
func (in Instance) ListArchive(ctx context.Context, archive, file string) error {
	_, err := in.run(ctx, 0, "pg_restore", "--list", "--file", file, archive)
	return err
}

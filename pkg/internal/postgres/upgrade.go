package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/process"
	"github.com/howdah-operator/howdah/pkg/internal/system"
)

// Upgrade makes a data directory of a newer version from an older one, whose files it shares. Until the new one has run
// as a primary, the old one can still be used.
type Upgrade struct {
	// Old and New share one RunDir, which no running server uses.
	Old, New Instance
	// Settings are the old server's. Only those that pg_upgrade's servers need are used.
	Settings Settings
	// StallTimeout is how long pg_upgrade may make no progress.
	StallTimeout time.Duration
}

// InitEmpty erases the data directory and creates an empty system there. Its locale does not matter, since pg_upgrade
// brings that of the old one.
func (in Instance) InitEmpty(ctx context.Context, checksums bool) error {
	if err := in.Erase(ctx); err != nil {
		return err
	}
	if err := os.MkdirAll(in.RunDir, 0o700); err != nil {
		return err
	}
	share, err := in.shareWithoutHugePages(ctx)
	if err != nil {
		return err
	}
	args := []string{
		"--pgdata", string(in.Data), "-L", share, "--username", Superuser, "--auth=reject", "--encoding=UTF8", "--locale=C", "--no-sync", "--no-instructions",
	}
	if checksums {
		args = append(args, "--data-checksums")
	} else if in.Version.Major >= 18 {
		args = append(args, "--no-data-checksums")
	}
	if _, err := in.run(ctx, 0, "initdb", args...); err != nil {
		return err
	}
	return in.MoveWAL(ctx)
}

// Prepare does what can be done while the old server runs.
func (u Upgrade) Prepare(ctx context.Context) error {
	control, err := u.Old.Control(ctx, u.Old.Data)
	if err != nil {
		return err
	}
	if err := u.New.InitEmpty(ctx, control.Checksums); err != nil {
		return err
	}
	return u.New.Data.Sync() // otherwise Run would write it out while clients wait
}

// settings keep the limits, which a standby of either server has to match, and all WAL that has yet to be archived.
func (u Upgrade) settings() Settings {
	s := Settings{"huge_pages": "off", "wal_level": "logical", "wal_log_hints": "on", "timezone": "UTC", "log_timezone": "UTC"}
	for name, value := range u.Settings {
		if _, limit := StandbyLimits()[name]; limit || slices.Contains([]string{
			"shared_preload_libraries", "max_replication_slots", "max_wal_size", "min_wal_size", "dynamic_library_path",
		}, name) {
			s[name] = value
		}
	}
	return s
}

// Run runs pg_upgrade on an old server that has shut down, and makes the result durable.
func (u Upgrade) Run(ctx context.Context) (UpgradeWarnings, error) {
	if err := u.run(ctx); err != nil {
		return UpgradeWarnings{}, err
	}
	warnings, err := u.warnings()
	if err != nil {
		return warnings, err
	}
	if err := os.RemoveAll(u.New.Data.path(upgradeOutputDir)); err != nil {
		return warnings, err
	}
	return warnings, u.New.Data.Sync()
}

func (u Upgrade) run(ctx context.Context) error {
	run := u.New.RunDir
	if err := errors.Join(u.New.writeRunFile("postgresql.conf", u.settings().render()), u.New.writeRunFile("pg_hba.conf", "local all all trust\n")); err != nil {
		return err
	}
	options := "-c config_file=" + u.New.runFile("postgresql.conf") + " -c hba_file=" + u.New.runFile("pg_hba.conf")
	newOptions := options
	if limit, separate := u.New.Version.WithOriginLimit(u.settings())[originLimit]; separate {
		newOptions += " -c " + originLimit + "=" + bareNumber(limit) // the old server would refuse it in the file
	}
	program := u.New.Installation
	program.workDir, program.options = run, u.Old.SessionOptions()
	ctx, stopWatching := u.watchProgress(ctx)
	defer stopWatching()
	// Without --retain, it deletes the files that its warnings refer to.
	out, err := program.run(ctx, 0, "pg_upgrade", "--link", "--no-sync", "--retain", "--username", Superuser, "--socketdir", run,
		"--jobs", strconv.Itoa(min(system.Processors(), 8)),
		"--old-bindir", u.Old.binDir(), "--old-datadir", string(u.Old.Data), "--old-options", options+" -c archive_mode=always",
		"--new-bindir", u.New.binDir(), "--new-datadir", string(u.New.Data), "--new-options", newOptions)
	if err != nil && ctx.Err() == nil {
		u.New.Log.Warn("pg_upgrade failed", "output", out)
		return fmt.Errorf("pg_upgrade: %s", cmp.Or(upgradeError(out, u.details()), err.Error()))
	}
	return err
}

// bareNumber drops what cannot be part of a number. The options of pg_upgrade's servers pass through two shells.
func bareNumber(number string) string {
	return regexp.MustCompile(`[^0-9A-Za-z.+-]`).ReplaceAllString(number, "")
}

// details are the first of what pg_upgrade has left in its files: the objects that it objects to, or an error.
func (u Upgrade) details() string {
	lists, _ := filepath.Glob(u.New.Data.path(upgradeOutputDir, "*", "*.txt")) // the patterns are well formed
	logs, _ := filepath.Glob(u.New.Data.path(upgradeOutputDir, "*", "log", "*.log"))
	lists = slices.DeleteFunc(lists, func(path string) bool { return filepath.Base(path) == unicodeList }) // only a warning
	for _, path := range append(lists, logs...) {
		if strings.HasSuffix(path, ".txt") {
			text, _ := system.ReadPart(path, 200) // without it, pg_upgrade's own output is reported
			return strings.Join(strings.Fields(string(text)), " ")
		}
		text, _ := system.ReadPart(path, -1<<20) // a log grows with the schema, and ends soon after an error
		for _, found := range regexp.MustCompile(`(?:ERROR|FATAL): +(.*)`).FindAllStringSubmatch(string(text), -1) {
			if !strings.Contains(found[1], "due to administrator command") { // pg_upgrade stopped the server
				start, _ := system.ReadPart(path, 16<<10) // without it, no database is named
				return found[1] + restoreContext(string(start), string(text), found[1])
			}
		}
	}
	return ""
}

// upgradeError picks the sentence of pg_upgrade's output that follows the last step which succeeded.
func upgradeError(output, details string) string {
	// A step may also end in a warning's file, or in the spaces before the verdict that it never got.
	endOfStep := regexp.MustCompile(`(?m)( ok|fatal|\*failure\*|^-+|^Checking .*  |` + regexp.QuoteMeta(unicodeList) + `)$`)
	if steps := endOfStep.FindAllStringIndex(output, -1); steps != nil {
		output = output[steps[len(steps)-1][1]:]
	}
	sentence, _, _ := strings.Cut(strings.Join(strings.Fields(output), " "), ". ")
	sentence = strings.TrimSpace(strings.TrimSuffix(sentence, "Failure, exiting"))
	if details == "" || strings.HasPrefix(sentence, "Consult the last") {
		return cmp.Or(details, sentence)
	}
	return sentence + ": " + details
}

// Undo ends whatever pg_upgrade has started, makes the old directory startable again, and erases the new one.
func (u Upgrade) Undo(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*killTimeout)
	defer cancel()
	if err := cmp.Or(process.KillIn(ctx, u.New.program("pg_upgrade"), u.New.RunDir), u.Old.Kill(ctx), u.New.Kill(ctx)); err != nil {
		return err
	}
	if err := u.Old.Data.Reenable(); err != nil {
		return err
	}
	return u.New.Erase(ctx)
}

// Reenable lets a data directory start again that pg_upgrade has linked from. It leaves any other as it is.
func (d DataDir) Reenable() error {
	control := d.path("global", "pg_control")
	if err := os.Rename(control+".old", control); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return SyncDir(filepath.Dir(control))
}

// Analyze gathers the planner statistics that pg_upgrade does not copy, unless that has been done for this system. It
// records that in a comment on Howdah's own role, which survives a failover.
func (in Instance) Analyze(ctx context.Context, systemID string) error {
	session, err := in.Connect(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	note := "Statistics were gathered for system " + systemID
	var done bool
	err = session.conn.QueryRow(ctx, `SELECT shobj_description($1::regrole, 'pg_authid') IS NOT DISTINCT FROM $2`, Replicator, note).Scan(&done)
	if err != nil || done {
		return err
	}
	how := "--analyze-only"
	if in.Version.Major < 18 { // from 18 on, pg_upgrade copies most statistics
		how = "--analyze-in-stages"
	}
	if _, err := in.client().run(ctx, 0, "vacuumdb", append(in.clientArguments(), "--all", how, "--quiet")...); err != nil {
		return err
	}
	return session.exec(ctx, "COMMENT ON ROLE "+Replicator+" IS '"+note+"'")
}

// client is the installation for a program that connects to the local server.
func (in Instance) client() Installation {
	client := in.Installation
	client.options = in.SessionOptions()
	return client
}

func (in Instance) clientArguments() []string {
	return []string{"--host", in.RunDir, "--port", strconv.Itoa(in.Port), "--username", Superuser, "--no-password"}
}

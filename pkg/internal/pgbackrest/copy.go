package pgbackrest

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"regexp"
	"strconv"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// BackupOptions describe a backup to take.
type BackupOptions struct {
	ID, Name string
	Kind     agentapi.BackupKind
	// RetentionDays is how far back a restore must still be able to go afterwards. With 0 nothing expires.
	RetentionDays int32
	Libraries     string
	// Member and Volume identify this member, and AllottedCPUs is as in Resources.
	Member       string
	Volume       consensus.Identity
	AllottedCPUs int
	// Checksums has an incremental backup find changed files by their content, and not by their time.
	Checksums bool
	// Primary is set if the local server is a standby.
	Primary *Primary
}

func retention(days int32) []string {
	return []string{
		"--repo1-retention-full-type=time", fmt.Sprint("--repo1-retention-full=", days), fmt.Sprint("--repo1-retention-history=", days),
	}
}

// BackUp backs up the local server, and then expires what retention no longer needs.
func (c *Client) BackUp(ctx context.Context, id string, options BackupOptions, progress func(percent int32)) error {
	kind := map[agentapi.BackupKind]string{agentapi.BackupFull: "full", agentapi.BackupIncremental: "incr"}[options.Kind]
	processes := c.host.resources(options.AllottedCPUs).backupProcesses(options.Primary != nil)
	args := []string{"--log-level-console=detail", "--type=" + kind, fmt.Sprint("--process-max=", processes)}
	if options.Checksums {
		args = append(args, "--delta")
	}
	if options.RetentionDays > 0 {
		args = append(args, retention(options.RetentionDays)...)
	} else {
		args = append(args, "--no-expire-auto")
	}
	notes := map[string]string{
		noteID: options.ID, noteName: options.Name, noteLibraries: options.Libraries,
		noteMember: options.Member, noteVolume: string(options.Volume),
	}
	for note, value := range notes {
		if value != "" {
			args = append(args, "--annotation="+note+"="+value)
		}
	}
	if options.Primary != nil {
		return c.backUpStandby(ctx, id, *options.Primary, append(args, "--annotation="+noteStandby+"=y", "backup"), progress)
	}
	return c.run(ctx, readProgress(progress), c.online(id, append(args, "backup")...)...)
}

// Restore copies a plan's backup into the empty data directory, and checks every file against its checksum.
func (c *Client) Restore(ctx context.Context, plan Plan, progress func(percent int32)) error {
	processes := fmt.Sprint("--process-max=", c.host.resources(0).restoreProcesses(plan.Backup.DatabaseBytes))
	args := c.on(plan.Archive, "--log-level-console=detail", processes, "--set="+plan.Backup.Label, "--type=none", "restore")
	for _, oid := range plan.Excluded {
		args = append(args, fmt.Sprint("--db-exclude=", oid))
	}
	return c.flushingInBulk(ctx, func(c *Client) error { return c.run(ctx, readProgress(progress), args...) })
}

// RestoreCommand is the restore_command for a plan. It fetches ahead into spool, up to the given number of segments.
// With 0 it fetches each segment when it is asked for.
//
// PostgreSQL takes any exit code up to 125 for the end of the WAL, and would promote. So every failure other than "not
// found" exits with 255.
//
// Two of pgBackRest's background fetchers can race for their lock, and the segment that the loser was to bring then
// never comes. So a segment that is late is fetched directly.
func (c *Client) RestoreCommand(plan Plan, spool string, ahead int) string {
	const timelineDigits, timedOut = 8, "82"
	last := postgres.Segment{Number: uint64(plan.End)/postgres.SegmentBytes - 1}.Name()[timelineDigits:]
	mode := `--archive-timeout=5 --archive-get-queue-max=` + strconv.Itoa(ahead*postgres.SegmentBytes) + ` ` + quote("--spool-path="+spool)
	if ahead == 0 {
		mode = "--no-archive-async"
	}
	return `f=%f; [ "${f#????????}" \> ` + last + ` ] && exit 1; ` +
		`get() { ` + c.script(`"$@" archive-get %f %p`, c.on(plan.Archive)...) + `; }; ` +
		`get ` + mode + `; r=$?; ` +
		`[ $r = ` + timedOut + ` ] && { get --no-archive-async; r=$?; }; ` +
		`[ $r -le 1 ] && exit $r; ` + c.keepFailure() + `; exit 255`
}

// readProgress reads the progress from the line that is logged for each file.
func readProgress(progress func(percent int32)) func(io.Reader) error {
	return func(log io.Reader) error {
		pattern := regexp.MustCompile(`, (\d+)\.\d+%\)`)
		for lines := bufio.NewScanner(log); lines.Scan(); {
			if match := pattern.FindSubmatch(lines.Bytes()); match != nil {
				percent, _ := strconv.ParseInt(string(match[1]), 10, 32) // it is digits
				progress(int32(percent))
			}
		}
		return nil
	}
}

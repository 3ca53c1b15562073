package postgres

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

// Recovery says how to replay archived WAL on a restored backup.
type Recovery struct {
	// Command is the restore_command. It must give the same WAL each time.
	Command string
	// Timeline is the one to replay toward. Zero is the backup's own.
	Timeline uint32
	// Replay stops after the commits up to Time, before the record at LSN, or as soon as the data is consistent.
	// With none of the three, it takes all the WAL.
	Time      time.Time
	LSN       uint64
	Immediate bool
	// MayRunOut accepts WAL that ends before the target.
	MayRunOut bool
	// Known is how far the WAL must go if it is all replayed. PostgreSQL mistakes a damaged WAL record for the end.
	Known uint64
	// Libraries are preloaded if the image has them: they may have WAL records of their own.
	Libraries string
	// Settings size the server.
	Settings Settings
	// Inspect, unless it is nil, is called once the server has been promoted.
	Inspect func(context.Context) error
}

// Recovered is a database that has been replayed, promoted and shut down.
type Recovered struct {
	Control
	// End is where replay ended. LastCommit is zero if it replayed none.
	End        uint64
	LastCommit time.Time
}

// ErrRanOut is WAL that ended before the target.
var ErrRanOut = errors.New("the archive ends before the target")

const (
	// maxFetchFailures is how often a replay goes on after the restore_command has failed on one segment.
	maxFetchFailures = 3
	// shutdownTimeout is for the last checkpoint of a server that has no clients and runs with fsync off.
	shutdownTimeout = 10 * time.Minute
)

// Recover replays WAL on the backup in the data directory. Nothing listens on the network meanwhile. No background
// worker runs either, since one might act on other systems.
func (in Instance) Recover(ctx context.Context, r Recovery) (Recovered, error) {
	if err := os.WriteFile(in.Data.path("recovery.signal"), nil, 0o600); err != nil {
		return Recovered{}, err
	}
	// A server that stops goes on from its last restartpoint.
	var last Settings
	origins := in.Data.Origins()
	for failures := map[string]int{}; ; {
		needs, err := in.MinStandbyLimits(ctx, in.Data)
		if err != nil {
			return Recovered{}, err
		}
		settings := in.Version.WithRoomForOrigins(r.settings(needs), origins)
		server, err := in.Start(ctx, false, settings, Config{Settings: Settings{"timezone": "UTC", "log_timezone": "UTC"}})
		if err != nil {
			return Recovered{}, err
		}
		if err = server.await(ctx, func(context.Context) (bool, error) { return server.Accepting(), nil }); err == nil {
			return in.finishRecovery(ctx, server, r)
		}
		if errAbort := server.Abort(context.WithoutCancel(ctx)); errAbort != nil || ctx.Err() != nil {
			return Recovered{}, errors.Join(err, errAbort)
		}
		message := server.ExitMessage()
		failures[message]++
		switch {
		case strings.HasPrefix(message, "recovery ended before configured recovery target"):
			if !r.MayRunOut {
				return Recovered{}, ErrRanOut
			}
			r.Time, r.LSN, r.MayRunOut = time.Time{}, 0, false
		case r.Libraries != "" && (strings.HasPrefix(message, "could not access file") || strings.HasPrefix(message, "could not load library")):
			in.Log.Warn("Replaying without a library of the source", "cause", message)
			r.Libraries = withoutLibrary(r.Libraries, message)
		case strings.HasPrefix(message, "maximum number of prepared transactions") && !maps.Equal(needs, last):
			// The source raised the limit after the backup, and the control file has it now.
		case strings.HasPrefix(message, "could not find free replication state") && origins < maxOrigins:
			// The source made more origins after the backup. Neither the WAL nor the control file says what its limit was.
			origins = min(8*max(origins, 32), maxOrigins)
		case strings.HasPrefix(message, "could not restore file") && failures[message] < maxFetchFailures:
		case in.Data.ProvideLocation(message):
		default:
			return Recovered{}, errors.New(message)
		}
		last = needs
	}
}

// withoutLibrary drops the library that an error message names, or else all of them.
func withoutLibrary(libraries, message string) string {
	all := strings.Split(libraries, ",")
	if i := slices.IndexFunc(all, func(name string) bool { return strings.Contains(message, `"`+strings.Trim(name, ` "`)+`"`) }); i >= 0 {
		return strings.Join(slices.Delete(all, i, i+1), ",")
	}
	return ""
}

func (r Recovery) settings(needs Settings) Settings {
	s := Settings{}
	maps.Copy(s, r.Settings)
	maps.Copy(s, needs)
	maps.Copy(s, Settings{
		"listen_addresses": "", "huge_pages": "off", "fsync": "off", "wal_level": "logical", "autovacuum": "off", "restart_after_crash": "off",
		// Only a standby that answers queries needs limits as high as those of the source, which may rise in the WAL.
		"hot_standby": "off", "max_worker_processes": "0", "max_logical_replication_workers": "0",
		"shared_preload_libraries": r.Libraries, "restore_command": r.Command,
		"recovery_target_action": "promote", "recovery_target_timeline": "current",
	})
	if r.Timeline != 0 {
		s["recovery_target_timeline"] = strconv.FormatUint(uint64(r.Timeline), 10)
	}
	switch {
	case r.Immediate:
		s["recovery_target"] = "immediate"
	case !r.Time.IsZero():
		// PostgreSQL reads this before it knows the names of zones, and so refuses Z.
		s["recovery_target_time"] = r.Time.UTC().Format("2006-01-02 15:04:05.000000-07:00")
	case r.LSN != 0:
		s["recovery_target_lsn"], s["recovery_target_inclusive"] = consensus.LSN(r.LSN).String(), "off"
	}
	return s
}

func (in Instance) finishRecovery(ctx context.Context, server *Server, r Recovery) (recovered Recovered, err error) {
	session, err := in.Connect(ctx)
	if err == nil {
		var lastCommit *time.Time
		err = session.conn.QueryRow(ctx, `SELECT (pg_last_wal_replay_lsn() - '0/0')::int8, pg_last_xact_replay_timestamp()`).Scan(&recovered.End, &lastCommit)
		if session.Close(); lastCommit != nil {
			recovered.LastCommit = lastCommit.UTC()
		}
	}
	if all := !r.Immediate && r.Time.IsZero() && r.LSN == 0; err == nil && all && recovered.End < r.Known {
		err = fmt.Errorf("the archived WAL cannot be read beyond %s, and should go on to %s",
			consensus.LSN(recovered.End), consensus.LSN(r.Known))
	}
	if err == nil && r.Inspect != nil {
		err = r.Inspect(ctx)
	}
	if err != nil {
		return recovered, errors.Join(err, server.Abort(context.WithoutCancel(ctx)))
	}
	if err := errors.Join(server.ShutDown(context.WithoutCancel(ctx), shutdownTimeout), in.Data.Sync()); err != nil {
		return recovered, err
	}
	if recovered.Control, err = in.Control(ctx, in.Data); err == nil && !recovered.ShutDown {
		err = errors.New("the restored server did not shut down cleanly")
	}
	return recovered, err
}

// Replayed estimates how far a recovery from an archive has come.
func (d DataDir) Replayed() (lsn uint64) {
	entries, _ := os.ReadDir(d.path("pg_wal")) // without them it has not begun
	for _, entry := range entries {
		if segment, ok := ParseSegment(entry.Name()); ok {
			lsn = max(lsn, segment.Number*SegmentBytes)
		}
	}
	return lsn
}

// CheckRelations reads every table and B-tree index of every database, and checks them against each other. It installs
// the extension amcheck.
func (in Instance) CheckRelations(ctx context.Context, jobs int) error {
	if err := in.RepairLogins(ctx); err != nil {
		return err
	}
	server := Settings{"host": in.RunDir, "port": strconv.Itoa(in.Port), "user": Superuser, "dbname": adminDatabase, "options": in.SessionOptions()}
	out, err := in.run(ctx, 0, "pg_amcheck", "--all", "--install-missing", "--heapallindexed", "--jobs", strconv.Itoa(jobs),
		"--maintenance-db", server.conninfo())
	// A finding is a line that names the relation, and one that says what is wrong.
	if lines := strings.SplitN(out, "\n", 3); err != nil && ctx.Err() == nil && len(lines) > 1 {
		return fmt.Errorf("pg_amcheck: %s %s", lines[0], strings.TrimSpace(lines[1]))
	}
	return err
}

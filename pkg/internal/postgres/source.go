package postgres

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// Source is another member's server, to stream or copy from.
type Source struct {
	Host string
	// Identity is what it must turn out to be. An address alone may have passed to another pod.
	Identity
	// Slot is this member's slot there.
	Slot string
	// Timeout is how long a copy may make no progress.
	Timeout time.Duration
	// Relayed is set for a standby that is reached through the relay.
	Relayed bool
}

var passfileEscaper = strings.NewReplacer(`\`, `\\`, `:`, `\:`)

// SetReplicationPassword stores the password for all connections to a source. It is kept in a file because
// PostgreSQL logs primary_conninfo, and anyone can read a command line.
func (in Instance) SetReplicationPassword(password string) error {
	return in.writeRunFile("pgpass", "*:*:*:"+Replicator+":"+passfileEscaper.Replace(password)+"\n")
}

// sourceSettings is what every connection to a source has in common. With channel binding the server proves that it
// knows the password, on this very connection. No certificate is checked, so that an expired one cannot stop
// replication.
func (in Instance) sourceSettings(host string) Settings {
	return Settings{
		"host": host, "port": strconv.Itoa(in.Port), "user": Replicator, "dbname": adminDatabase,
		"passfile": in.runFile("pgpass"), "sslmode": "require", "channel_binding": "require", "connect_timeout": "3",
	}
}

func (in Instance) libpq(host string, kind sessionKind, extra Settings) string {
	options := in.sessionSettings(kind)
	// The sender gives up on a dead standby soon, since it holds that member's slot.
	options["wal_sender_timeout"] = "10s"
	settings := in.sourceSettings(host)
	maps.Copy(settings, extra)
	maps.Copy(settings, Settings{
		"options": options.options(),
		// The WAL receiver ignores connect_timeout; this covers its first packets too.
		"tcp_user_timeout": "3000", "keepalives_idle": "2", "keepalives_interval": "1", "keepalives_count": "3",
	})
	return settings.conninfo()
}

// Conninfo is the primary_conninfo that streams from host under the given name.
func (in Instance) Conninfo(host, name string) string {
	return in.libpq(host, streaming, Settings{"application_name": name})
}

func (in Instance) copyConninfo(source Source) string {
	return in.libpq(source.Host, unprivileged, Settings{"application_name": "howdah_copy", "target_session_attrs": "primary"})
}

// Prepare checks that source is the right primary and has this member's slot, and makes a checkpoint there, from which a
// standby's base backup can start.
//
// A rewind needs that checkpoint in every version. Without it, replay would begin at the last restartpoint that the source
// made as a standby. No slot retains that WAL, so the checkpoint that follows a promotion could remove it halfway through.
func (in Instance) Prepare(ctx context.Context, source Source) error {
	if source.Relayed {
		return in.prepareRelayed(ctx, source)
	}
	config, err := in.sourceConfig(source)
	if err != nil {
		return err
	}
	identity, err := identify(ctx, &config.Config)
	if err != nil {
		return err
	}
	if err := source.is(identity); err != nil {
		return err
	}
	session, err := connect(ctx, config)
	if err != nil {
		return err
	}
	defer session.Close()
	ready, err := poll(ctx, 2*time.Second, func(ctx context.Context) (ready bool, err error) {
		err = session.conn.QueryRow(ctx, `SELECT NOT pg_is_in_recovery()
			AND EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $1)`, source.Slot).Scan(&ready)
		return ready, err
	})
	if err != nil {
		return err
	}
	if !ready {
		return errors.New("the source is not a primary with a slot for this member")
	}
	return session.exec(ctx, "CHECKPOINT")
}

func (in Instance) sourceConfig(source Source) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(in.sourceSettings(source.Host).conninfo())
	if err != nil {
		return nil, err
	}
	config.RuntimeParams = in.sessionSettings(unprivileged)
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.DialFunc = (&net.Dialer{KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 2 * time.Second, Interval: time.Second, Count: 3}}).DialContext
	return config, nil
}

func (s Source) is(found Identity) error {
	if found != s.Identity {
		return fmt.Errorf("the source is system %s on timeline %d, not %s on timeline %d", found.SystemID, found.Timeline, s.SystemID, s.Timeline)
	}
	return nil
}

// Clone erases the data directory and copies the source's.
func (in Instance) Clone(ctx context.Context, source Source) error {
	if source.Relayed {
		return in.cloneRelayed(ctx, source)
	}
	if err := in.baseBackup(ctx, in.copyConninfo(source), source.Slot, source.Timeout); err != nil {
		return err
	}
	return in.acceptCopy(ctx, source)
}

// Rewind undoes what the source does not have. It reports whether it may have changed the data directory.
func (in Instance) Rewind(ctx context.Context, source Source) (changed bool, err error) {
	if control, err := in.Control(ctx, in.Data); err != nil || !control.ShutDown {
		return false, errors.Join(err, errors.New("the server was not shut down cleanly"))
	}
	conninfo, stopProxy, err := in.proxyRewind(ctx, source)
	if err != nil {
		return false, err
	}
	defer stopProxy()
	if err := remove(in.Data.path(autoConf)); err != nil { // pg_rewind could not overwrite it
		return false, err
	}
	_, err = in.run(ctx, source.Timeout, "pg_rewind", "--target-pgdata", string(in.Data), "--source-server", conninfo,
		"--no-ensure-shutdown", "--no-sync", "--progress")
	if err != nil {
		return true, err
	}
	if _, err := os.Stat(in.Data.path("backup_label")); errors.Is(err, fs.ErrNotExist) {
		return false, errors.New("pg_rewind found nothing to do")
	}
	return true, in.acceptCopy(ctx, source)
}

// acceptCopy checks where a copy really came from, and makes it durable.
func (in Instance) acceptCopy(ctx context.Context, source Source) error {
	control, err := in.Control(ctx, in.Data)
	if err != nil {
		return err
	}
	if err := source.is(Identity{SystemID: control.SystemID, Timeline: control.Timeline}); err != nil {
		return err
	}
	return in.Data.Sync()
}

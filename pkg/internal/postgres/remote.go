package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/howdah-operator/howdah/pkg/internal/system"
)

// Remote is a server outside the cluster. Following it takes only the replication protocol, which needs no privilege
// on any database.
type Remote struct {
	Host string
	Port int
	// Slot is empty for none. Name is what a standby calls itself there.
	Slot, Name     string
	User, Password string
	// CA, Certificate and Key are in PEM, and may be empty.
	CA, Certificate, Key string
	// Without a CA, AllowUnverified accepts a server that cannot be authenticated, and AllowPlaintext also one without
	// TLS.
	AllowUnverified, AllowPlaintext bool
}

// The ways in which a remote falls short of the security that is asked for.
var (
	ErrNoTLS      = errors.New("it does not offer TLS")
	ErrUnverified = errors.New("it does not prove that it knows the password, by SCRAM with channel binding")
)

// security returns the connection's TLS settings. With channel binding, a server proves that it holds both the
// password's verifier and the key of its certificate, whoever signed that. It is sent no password or hash before that.
func (r Remote) security() Settings {
	switch {
	case r.CA != "":
		return Settings{"sslmode": "verify-full"}
	case r.AllowPlaintext:
		return Settings{"sslmode": "prefer"}
	case r.AllowUnverified:
		return Settings{"sslmode": "require"}
	}
	return Settings{"sslmode": "require", "channel_binding": "require"}
}

// remoteSettings stores the remote's secrets in files, and returns the settings for connecting to it.
func (in Instance) remoteSettings(r Remote) (Settings, error) {
	s := Settings{
		"host": r.Host, "port": strconv.Itoa(r.Port), "user": r.User, "application_name": r.Name, "connect_timeout": "5",
	}
	maps.Copy(s, r.security())
	var err error
	for option, content := range map[string]string{
		"passfile": "*:*:*:*:" + passfileEscaper.Replace(r.Password), "sslrootcert": r.CA, "sslcert": r.Certificate, "sslkey": r.Key,
	} {
		if content != "" {
			s[option], err = in.runFile("source."+option), errors.Join(err, in.writeRunFile("source."+option, content+"\n"))
		}
	}
	return s, err
}

// ForgetRemote removes the files with a remote's secrets. Whatever next connects to it, or asks for a conninfo, stores
// them again.
func (in Instance) ForgetRemote() error {
	return errors.Join(remove(in.runFile("source.passfile")), remove(in.runFile("source.sslkey")))
}

// RemoteConninfo is the primary_conninfo that streams from a remote. Its timeouts allow for a path between two sites.
func (in Instance) RemoteConninfo(r Remote) (string, error) {
	s, err := in.remoteSettings(r)
	maps.Copy(s, Settings{
		// A dead member's connection holds the slot for that long.
		"options":          "-c wal_sender_timeout=15s",
		"tcp_user_timeout": "10000", "keepalives_idle": "5", "keepalives_interval": "2", "keepalives_count": "3",
	})
	return s.conninfo(), err
}

// RemoteDatabaseConninfo connects to one of a remote's databases. It names the files that hold the credentials, and
// holds none itself.
func (in Instance) RemoteDatabaseConninfo(r Remote, database string) (string, error) {
	s, err := in.remoteSettings(r)
	maps.Copy(s, Settings{"dbname": database, "keepalives_idle": "15", "keepalives_interval": "5", "keepalives_count": "3"})
	return s.conninfo(), err
}

// replication is a connection in the replication protocol.
type replication struct{ *pgconn.PgConn }

func dialReplication(ctx context.Context, s Settings) (replication, error) {
	config, err := pgconn.ParseConfig(s.conninfo())
	if err != nil {
		return replication{}, err
	}
	config.Database, config.RuntimeParams = "", map[string]string{"replication": "true", "application_name": "howdah"}
	config.MaxProtocolMessageBodyLen = system.MaxFileBytes // the longest is a timeline's history
	conn, err := pgconn.ConnectConfig(ctx, config)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		err = errors.New(refusal.Message)
	} else if failure, ok := errors.AsType[*net.OpError](err); ok {
		err = failure.Err // the rest names a port that changes with each try
	}
	return replication{conn}, err
}

func (in Instance) dialRemote(ctx context.Context, r Remote) (replication, error) {
	s, err := in.remoteSettings(r)
	if err != nil {
		return replication{}, err
	}
	conn, err := dialReplication(ctx, s)
	// pgconn has no types for these.
	switch text := fmt.Sprint(err); {
	case strings.Contains(text, "server refused TLS connection") && s["sslmode"] != "prefer":
		err = ErrNoTLS
	case strings.Contains(text, "channel binding required"):
		err = ErrUnverified
	}
	return conn, err
}

func (c replication) close() { _ = c.Close(context.Background()) } // it only writes a few bytes

// ask returns the first columns of a command's one row. A null is empty.
func (c replication) ask(ctx context.Context, command string, columns ...*string) error {
	results, err := c.Exec(ctx, command).ReadAll()
	if err != nil || len(columns) == 0 {
		return err
	}
	if len(results) == 0 || len(results[0].Rows) != 1 || len(results[0].Rows[0]) < len(columns) {
		return fmt.Errorf("%s gave no row", command)
	}
	for i, column := range columns {
		*column = string(results[0].Rows[0][i])
	}
	return nil
}

// SourceStatus is what a remote says of itself.
type SourceStatus struct {
	SystemID string
	Major    int
	// History is where each of its timelines ended. The last is how far it has flushed.
	History []Point
	// OddSegments is set if its WAL segments are not of SegmentBytes.
	OddSegments bool
	// CountsAny is set if its synchronous_standby_names has a *, so that any standby can acknowledge its commits.
	CountsAny bool
	// InRecovery is set if it is a standby itself.
	InRecovery bool
}

// QuerySource asks a remote for its status. If accept returns nil for that, it also makes sure that the slot exists.
func (in Instance) QuerySource(ctx context.Context, r Remote, accept func(SourceStatus) error) (s SourceStatus, err error) {
	conn, err := in.dialRemote(ctx, r)
	if err != nil {
		return s, err
	}
	defer conn.close()
	var timelineText, lsnText, version, segment, synchronous, standby, history string
	if err := cmp.Or(conn.ask(ctx, "IDENTIFY_SYSTEM", &s.SystemID, &timelineText, &lsnText), conn.ask(ctx, "SHOW server_version_num", &version),
		conn.ask(ctx, "SHOW wal_segment_size", &segment), conn.ask(ctx, "SHOW synchronous_standby_names", &synchronous)); err != nil {
		return s, err
	}
	number, errVersion := strconv.Atoi(version)
	timeline, errTimeline := strconv.ParseUint(timelineText, 10, 32)
	lsn, errLSN := ParseLSN(lsnText)
	if err = errors.Join(errVersion, errTimeline, errLSN); err == nil && timeline > 1 {
		err = conn.ask(ctx, fmt.Sprint("TIMELINE_HISTORY ", timeline), new(string), &history)
	}
	if err == nil && number >= 140000 { // an older one lacks the setting, and is refused for its version
		err = conn.ask(ctx, "SHOW in_hot_standby", &standby)
	}
	ancestors, errHistory := ParseHistory(history)
	if err := cmp.Or(err, errHistory); err != nil {
		return s, err
	}
	s.Major, s.OddSegments, s.CountsAny, s.InRecovery = number/10000, segment != "16MB", CountsAny(synchronous), standby == "on"
	s.History = append(ancestors, Point{Timeline: uint32(timeline), LSN: lsn})
	if err := accept(s); err != nil || r.Slot == "" {
		return s, err
	}
	return s, conn.ensureSlot(ctx, r.Slot)
}

// CountsAny reports whether the setting has a *, so that any standby can acknowledge commits.
func CountsAny(synchronousStandbyNames string) bool {
	return slices.Contains(strings.FieldsFunc(synchronousStandbyNames, func(c rune) bool { return strings.ContainsRune("(), \t\n\"", c) }), "*")
}

// ensureSlot replaces a slot that was invalidated, or has never been used: neither holds any WAL.
func (c replication) ensureSlot(ctx context.Context, name string) error {
	var kind, restart string
	err := c.ask(ctx, "READ_REPLICATION_SLOT "+identifier(name), &kind, &restart)
	if err == nil && kind != "" && restart == "" {
		err = c.ask(ctx, "DROP_REPLICATION_SLOT "+identifier(name))
	}
	if err == nil && restart == "" {
		err = c.ask(ctx, "CREATE_REPLICATION_SLOT "+identifier(name)+" PHYSICAL (RESERVE_WAL)")
	}
	return err
}

// DropRemoteSlot drops the slot at a remote, once nobody streams through it.
func (in Instance) DropRemoteSlot(ctx context.Context, r Remote) error {
	conn, err := in.dialRemote(ctx, r)
	if err != nil {
		return err
	}
	defer conn.close()
	return conn.ask(ctx, "DROP_REPLICATION_SLOT "+identifier(r.Slot)+" WAIT")
}

// CopyRemote erases the data directory and copies a remote's.
func (in Instance) CopyRemote(ctx context.Context, r Remote) error {
	const timeout = 10 * time.Minute // for the remote's checkpoint; TCP keepalives detect a dead remote
	conninfo, err := in.RemoteConninfo(r)
	if err != nil {
		return err
	}
	return in.baseBackup(ctx, conninfo, r.Slot, timeout)
}

func (in Instance) baseBackup(ctx context.Context, conninfo, slot string, timeout time.Duration) error {
	for {
		if err := in.tryBaseBackup(ctx, conninfo, slot, timeout); err == nil || !in.Data.clearLocation(err) {
			return err
		}
	}
}

func (in Instance) tryBaseBackup(ctx context.Context, conninfo, slot string, timeout time.Duration) error {
	if err := in.Erase(ctx); err != nil {
		return err
	}
	args := []string{
		"--pgdata", string(in.Data), "--dbname", conninfo,
		"--wal-method=stream", "--checkpoint=fast", "--no-manifest", "--no-sync", "--no-password", "--progress",
	}
	if slot != "" {
		args = append(args, "--slot", slot)
	}
	if in.WALDir != "" {
		args = append(args, "--waldir", in.newWALLocation())
	}
	_, err := in.run(ctx, timeout, "pg_basebackup", args...)
	return err
}

// LacksOwnLogin reports whether an error of Connect shows that the system has no role or database for Howdah's
// sessions.
func LacksOwnLogin(err error) bool {
	return hasCode(err, codeRoleRefused, codeNotPrivileged, codeNoSuchDatabase, codeDatabaseClosed)
}

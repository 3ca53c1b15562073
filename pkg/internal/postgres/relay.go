package postgres

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

// A standby cluster is a copy of another system, which has no role for members to log in to each other with. So a
// member connects to a local socket, and the agents relay the bytes to the socket of the other server.

func (in Instance) socketIn(dir string) string {
	return filepath.Join(dir, fmt.Sprint(".s.PGSQL.", in.Port))
}

func (in Instance) relaySettings(name string) Settings {
	return Settings{
		"host": in.runFile("relay"), "port": strconv.Itoa(in.Port), "user": Superuser, "application_name": name, "sslmode": "disable",
		"options": "-c wal_sender_timeout=10s",
	}
}

// RelayConninfo is the primary_conninfo that streams through the relay under the given name.
func (in Instance) RelayConninfo(name string) string { return in.relaySettings(name).conninfo() }

// ListenRelay opens the near end of the relay.
func (in Instance) ListenRelay() (net.Listener, error) {
	dir := in.runFile("relay")
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return nil, err
	}
	return net.Listen("unix", in.socketIn(dir))
}

// DialRelayed is the far end. It reads a client's first message, and passes it on only if that asks for physical
// replication, in which no SQL can run.
func (in Instance) DialRelayed(client io.Reader) (net.Conn, error) {
	const maxStartupBytes = 10000
	var length uint32
	if err := binary.Read(client, binary.BigEndian, &length); err != nil || length < 8 || length > maxStartupBytes {
		return nil, errors.Join(err, errors.New("there is no startup message"))
	}
	var startup pgproto3.StartupMessage
	body := make([]byte, length-4)
	_, err := io.ReadFull(client, body)
	if err = cmp.Or(err, startup.Decode(body)); err != nil {
		return nil, err
	}
	if startup.Parameters["replication"] != "true" {
		return nil, errors.New("only physical replication is relayed")
	}
	message, err := startup.Encode(nil)
	if err != nil {
		return nil, err
	}
	conn, err := net.Dial("unix", in.socketIn(in.RunDir))
	if err != nil {
		return nil, err
	}
	if _, err := conn.Write(message); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// prepareRelayed checks that the relay leads to the right system, with this member's slot.
func (in Instance) prepareRelayed(ctx context.Context, source Source) error {
	ctx, cancel := context.WithTimeout(ctx, source.Timeout)
	defer cancel()
	conn, err := dialReplication(ctx, in.relaySettings("howdah"))
	if err != nil {
		return err
	}
	defer conn.close()
	var systemID, kind string
	if err := conn.ask(ctx, "IDENTIFY_SYSTEM", &systemID); err != nil {
		return err
	}
	ready, err := poll(ctx, 2*time.Second, func(ctx context.Context) (bool, error) {
		err := conn.ask(ctx, "READ_REPLICATION_SLOT "+identifier(source.Slot), &kind)
		return kind != "", err
	})
	if err == nil && (!ready || systemID != source.SystemID) {
		return errors.New("the source is not a copy of this system with a slot for this member")
	}
	return err
}

// cloneRelayed erases the data directory and copies that of the standby at the other end of the relay.
func (in Instance) cloneRelayed(ctx context.Context, source Source) error {
	if err := in.baseBackup(ctx, in.RelayConninfo("howdah_copy"), source.Slot, source.Timeout); err != nil {
		return err
	}
	return in.Data.Sync()
}

// Through is the same server, as reached through a socket in another directory.
func (in Instance) Through(dir string) (Instance, net.Listener, error) {
	in.RunDir = dir
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return in, nil, err
	}
	listener, err := net.Listen("unix", in.socketIn(dir))
	return in, listener, err
}

// DialSocket connects to the server's socket, where any role logs in without a password.
func (in Instance) DialSocket(ctx context.Context) (net.Conn, error) {
	return (&net.Dialer{}).DialContext(ctx, "unix", in.socketIn(in.RunDir))
}

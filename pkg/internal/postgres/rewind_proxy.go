package postgres

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// pg_rewind copies all of the source's pg_wal, and has no option to leave anything out. That includes the segments that
// were recycled for future use, which hold no WAL and can add up to max_wal_size. So pg_rewind talks to the source
// through a proxy, which drops those from the list of files and passes on everything else unchanged.
//
// A segment that comes into use meanwhile is streamed afterwards, as is one that the source creates during a rewind.

// rewindProxy serves one connection.
type rewindProxy struct {
	source *pgconn.HijackedConn
	// lastSegment is the number of the last segment that pg_rewind gets to see.
	lastSegment uint64
}

// proxyRewind connects to the source, and returns the connection string by which pg_rewind takes over that session.
func (in Instance) proxyRewind(ctx context.Context, source Source) (conninfo string, stop func(), _ error) {
	proxy, err := in.dialRewindSource(ctx, source)
	if err != nil {
		return "", nil, err
	}
	dir := in.runFile("rewind")
	var listener net.Listener
	if err = errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err == nil {
		listener, err = net.Listen("unix", in.socketIn(dir))
	}
	if err != nil {
		return "", nil, errors.Join(err, proxy.source.Conn.Close())
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		if client, err := listener.Accept(); err == nil {
			proxy.serve(client)
		}
	})
	stop = func() {
		_, _ = listener.Close(), proxy.source.Conn.Close()
		serving.Wait()
	}
	return Settings{"host": dir, "port": strconv.Itoa(in.Port), "user": Replicator, "dbname": adminDatabase}.conninfo(), stop, nil
}

func (in Instance) dialRewindSource(ctx context.Context, source Source) (rewindProxy, error) {
	ctx, cancel := context.WithTimeout(ctx, source.Timeout)
	defer cancel()
	config, err := in.sourceConfig(source)
	if err != nil {
		return rewindProxy{}, err
	}
	config.RuntimeParams = in.sessionSettings(unprivileged)
	config.RuntimeParams["application_name"] = "howdah_copy"
	conn, err := pgconn.ConnectConfig(ctx, &config.Config)
	if err != nil {
		return rewindProxy{}, err
	}
	var text string
	var lsn uint64
	// A standby refuses this function, so it also shows that the source is a primary.
	if err = (replication{conn}).ask(ctx, "SELECT pg_current_wal_insert_lsn()", &text); err == nil {
		lsn, err = ParseLSN(text)
	}
	if err == nil {
		err = conn.SyncConn(ctx)
	}
	if err != nil {
		return rewindProxy{}, errors.Join(err, conn.Close(ctx))
	}
	hijacked, err := conn.Hijack()
	return rewindProxy{source: hijacked, lastSegment: lsn/SegmentBytes + 1}, err
}

// serve closes the client's connection after any error, which pg_rewind then reports.
func (p rewindProxy) serve(client net.Conn) {
	var sending sync.WaitGroup
	defer sending.Wait()
	defer client.Close()
	if p.greet(client) != nil {
		return
	}
	sending.Go(func() {
		_, _ = io.Copy(p.source.Conn, client)
		_ = p.source.Conn.Close()
	})
	const bufferBytes = 256 << 10
	from, to := bufio.NewReaderSize(p.source.Conn, bufferBytes), bufio.NewWriterSize(client, bufferBytes)
	for p.forward(to, from) == nil {
		if from.Buffered() == 0 && to.Flush() != nil {
			return
		}
	}
	_ = to.Flush() // the source's last message may say why it has gone
}

// greet answers the startup message. Only the server's own UID can reach the socket.
func (p rewindProxy) greet(client net.Conn) error {
	backend := pgproto3.NewBackend(client, client)
	if _, err := backend.ReceiveStartupMessage(); err != nil {
		return err
	}
	backend.Send(&pgproto3.AuthenticationOk{})
	for name, value := range p.source.ParameterStatuses {
		backend.Send(&pgproto3.ParameterStatus{Name: name, Value: value})
	}
	backend.Send(&pgproto3.BackendKeyData{ProcessID: p.source.PID, SecretKey: make([]byte, 4)})
	backend.Send(&pgproto3.ReadyForQuery{TxStatus: p.source.TxStatus})
	return backend.Flush()
}

// forward passes on one message, unless it is the row that lists an unused segment.
func (p rewindProxy) forward(to io.Writer, from *bufio.Reader) error {
	const headerBytes, maxListingBytes = 5, 128
	header, err := from.Peek(headerBytes)
	if err != nil {
		return err
	}
	length := 1 + int64(binary.BigEndian.Uint32(header[1:]))
	if header[0] == 'D' && length >= headerBytes && length <= maxListingBytes {
		message, err := from.Peek(int(length))
		if err != nil {
			return err
		}
		if p.listsUnusedSegment(message[headerBytes:]) {
			to = io.Discard
		}
	}
	for length > 0 {
		if _, err := from.Peek(1); err != nil {
			return err
		}
		piece, _ := from.Peek(int(min(length, int64(from.Buffered()))))
		if _, err := to.Write(piece); err != nil {
			return err
		}
		n, _ := from.Discard(len(piece))
		length -= int64(n)
	}
	return nil
}

// listsUnusedSegment goes by the columns of pg_rewind's list: the path, the size, the kind and a link's target.
func (p rewindProxy) listsUnusedSegment(body []byte) bool {
	var row pgproto3.DataRow
	if row.Decode(body) != nil || len(row.Values) != 4 {
		return false
	}
	name, inWAL := strings.CutPrefix(string(row.Values[0]), "pg_wal/")
	segment, isSegment := ParseSegment(name)
	return inWAL && isSegment && string(row.Values[1]) == strconv.Itoa(SegmentBytes) && segment.Number > p.lastSegment
}

package postgres

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

// codeObjectInUse is the error for a slot that another connection holds.
const codeObjectInUse = "55006"

// walStream writes a primary's WAL into a copy while its files are copied, so that the slot need not hold all of that.
type walStream struct {
	conn   replication
	source Source
	data   DataDir
	// flushed is the end of the primary's WAL when the connection was made.
	flushed uint64
	// written is the end of the WAL in the copy. segment is the file that it lies in, if that is begun.
	written atomic.Uint64
	segment *os.File
}

// dialWAL connects to the primary, and checks that it is the right one.
func (in Instance) dialWAL(ctx context.Context, source Source) (*walStream, error) {
	config, err := in.sourceConfig(source)
	if err != nil {
		return nil, err
	}
	// Under this name it is no synchronous standby. The timeout frees the slot of a member that has died.
	config.RuntimeParams = map[string]string{"replication": "true", "application_name": "howdah_copy", "wal_sender_timeout": "30s"}
	conn, err := pgconn.ConnectConfig(ctx, &config.Config)
	if err != nil {
		return nil, err
	}
	s := &walStream{conn: replication{conn}, source: source, data: in.Data}
	if err := s.identify(ctx); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *walStream) identify(ctx context.Context) error {
	var systemID, timelineText, lsnText, segmentSize string
	if err := s.conn.ask(ctx, "IDENTIFY_SYSTEM", &systemID, &timelineText, &lsnText); err != nil {
		return err
	}
	if err := s.conn.ask(ctx, "SHOW wal_segment_size", &segmentSize); err != nil {
		return err
	}
	if segmentSize != "16MB" {
		return fmt.Errorf("its WAL segments are of %s: %w", segmentSize, errors.ErrUnsupported)
	}
	timeline, errTimeline := strconv.ParseUint(timelineText, 10, 32)
	flushed, errLSN := ParseLSN(lsnText)
	s.flushed = flushed
	return cmp.Or(errTimeline, errLSN, s.source.is(Identity{SystemID: systemID, Timeline: uint32(timeline)}))
}

func (s *walStream) close() {
	s.conn.close()
	if s.segment != nil {
		_ = s.segment.Close() // only a failed copy gets here
	}
}

// start asks for the WAL from the beginning of the segment of lsn, and stores the timeline's history.
func (s *walStream) start(ctx context.Context, lsn uint64) error {
	if timeline := s.source.Timeline; timeline > 1 {
		var history string
		if err := s.conn.ask(ctx, fmt.Sprint("TIMELINE_HISTORY ", timeline), new(string), &history); err != nil {
			return err
		}
		if err := os.WriteFile(s.data.path("pg_wal", HistoryName(timeline)), []byte(history), 0o600); err != nil {
			return err
		}
		if err := s.markArchived(HistoryName(timeline)); err != nil {
			return err
		}
	}
	s.written.Store(lsn - lsn%SegmentBytes)
	var refusal error
	// The sender of the previous attempt may still be ending.
	_, err := poll(ctx, 2*time.Second, func(ctx context.Context) (bool, error) {
		refusal = s.request(ctx)
		return !hasCode(refusal, codeObjectInUse), nil
	})
	return cmp.Or(err, refusal)
}

func (s *walStream) request(ctx context.Context) (refusal error) {
	command := fmt.Sprintf("START_REPLICATION SLOT %s PHYSICAL %s TIMELINE %d",
		identifier(s.source.Slot), consensus.LSN(s.written.Load()), s.source.Timeline)
	if err := s.send(&pgproto3.Query{String: command}); err != nil {
		return err
	}
	for {
		message, err := s.conn.ReceiveMessage(ctx)
		switch message := message.(type) {
		case nil:
			return cmp.Or(refusal, err)
		case *pgproto3.CopyBothResponse:
			return nil
		case *pgproto3.ErrorResponse:
			refusal = pgconn.ErrorResponseToPgError(message)
		case *pgproto3.ReadyForQuery:
			return cmp.Or(refusal, errors.New("the primary has no WAL to send"))
		}
	}
}

func (s *walStream) send(message pgproto3.FrontendMessage) error {
	s.conn.Frontend().Send(message)
	return s.conn.Frontend().Flush()
}

// receive writes WAL until ctx ends, which is no error.
func (s *walStream) receive(ctx context.Context) error {
	const walHeaderBytes = 25 // the kind, where the data begins, the end of the primary's WAL, and a time
	var reportedAt time.Time
	for {
		message, err := s.conn.ReceiveMessage(ctx)
		switch message := message.(type) {
		case nil:
			if ctx.Err() != nil {
				return nil
			}
			return err
		case *pgproto3.ErrorResponse:
			return pgconn.ErrorResponseToPgError(message)
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			return errors.New("the primary has ended the stream")
		case *pgproto3.CopyData:
			isWAL := len(message.Data) >= walHeaderBytes && message.Data[0] == 'w'
			if isWAL {
				err = s.write(binary.BigEndian.Uint64(message.Data[1:]), message.Data[walHeaderBytes:])
			}
			if err == nil && (!isWAL || time.Since(reportedAt) > time.Second) {
				reportedAt, err = time.Now(), s.report()
			}
		}
		if err != nil {
			return err
		}
	}
}

// report advances the slot. The WAL need not be durable for that: a copy that is interrupted starts a new backup.
func (s *walStream) report() error {
	status := [34]byte{'r'} // then the LSNs written, flushed and replayed, a time, and whether to reply
	binary.BigEndian.PutUint64(status[1:], s.written.Load())
	binary.BigEndian.PutUint64(status[9:], s.written.Load())
	return s.send(&pgproto3.CopyData{Data: status[:]})
}

func (s *walStream) write(lsn uint64, wal []byte) (err error) {
	if want := s.written.Load(); lsn != want {
		return fmt.Errorf("the primary sent WAL at %s, not at %s", consensus.LSN(lsn), consensus.LSN(want))
	}
	for len(wal) > 0 {
		name := Segment{Timeline: s.source.Timeline, Number: lsn / SegmentBytes}.Name()
		if s.segment == nil {
			if s.segment, err = os.OpenFile(s.data.path("pg_wal", name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
				return err
			}
		}
		n, err := s.segment.Write(wal[:min(uint64(len(wal)), SegmentBytes-lsn%SegmentBytes)])
		if err != nil {
			return err
		}
		wal, lsn = wal[n:], lsn+uint64(n)
		if lsn%SegmentBytes == 0 {
			if err := errors.Join(s.closeSegment(), s.markArchived(name)); err != nil {
				return err
			}
		}
		s.written.Store(lsn)
	}
	return nil
}

// markArchived leaves a file to the primary's archiver, as pg_basebackup does.
func (s *walStream) markArchived(name string) error {
	return os.WriteFile(s.data.path("pg_wal", "archive_status", name+".done"), nil, 0o600)
}

func (s *walStream) closeSegment() error {
	segment := s.segment
	s.segment = nil
	return segment.Close()
}

// padSegment gives the last segment its full size, once receive has returned.
func (s *walStream) padSegment() error {
	if s.segment == nil {
		return nil
	}
	_, err := s.segment.Write(make([]byte, SegmentBytes-s.written.Load()%SegmentBytes))
	return errors.Join(err, s.closeSegment())
}

// Package poolers tells connected poolers which member is the primary, and has them hold their clients while the primary
// stops on purpose. It also looks up roles for them.
package poolers

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/snapshot"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

const (
	// ReplyTimeout is how long a pooler has to answer the warning of a stop. A switchover waits this long anyway, while
	// clients still write.
	ReplyTimeout = 1200 * time.Millisecond
	// drainTimeout is how long the poolers that answered get to finish their transactions. All clients wait meanwhile.
	drainTimeout = 5 * time.Second
	// maxStreams bounds the memory that the holder of one pooler key can take. It leaves room for dead connections.
	maxStreams   = 64
	writeTimeout = 10 * time.Second
)

// Set holds the poolers that are connected to this member. Only one goroutine may call Warn, Pause and Release.
type Set struct {
	member    string
	snapshots snapshot.Reader
	catalog   *Catalog
	stop      syncutil.Value[plannedStop]
	streams   syncutil.Value[map[*stream]agentapi.Answer]
	// stops counts the planned stops, so that an answer to an earlier one is not taken for an answer to this one.
	stops uint64
}

// plannedStop is zero while there is none.
type plannedStop struct {
	number   uint64
	warnedAt time.Time
	pause    bool
}

// stream is one pooler's connection.
type stream struct {
	name string
	// standbysOnly is set if it has no client on the primary.
	standbysOnly bool
}

// New returns an empty set for the named member.
func New(member string, snapshots snapshot.Reader, catalog *Catalog) *Set {
	return &Set{member: member, snapshots: snapshots, catalog: catalog}
}

// Login says how a role may log in now.
func (s *Set) Login(ctx context.Context, request agentapi.PoolerLoginRequest) (agentapi.PoolerLogin, error) {
	return s.catalog.Login(ctx, request)
}

// Warn tells the poolers that the primary will stop soon. Their answers show which of them are alive.
func (s *Set) Warn() {
	if s.stop.Get().number == 0 {
		s.stops++
		s.stop.Change(func(stop *plannedStop) { *stop = plannedStop{number: s.stops, warnedAt: time.Now()} })
	}
}

// Pause has the poolers hold their clients, and waits for that. It returns the names of those that it gave up on.
func (s *Set) Pause(ctx context.Context) (late []string) {
	s.Warn()
	s.stop.Change(func(stop *plannedStop) { stop.pause = true })
	stop := s.stop.Get()
	replyDeadline := time.After(ReplyTimeout - time.Since(stop.warnedAt))
	ctx, cancel := context.WithTimeout(ctx, drainTimeout)
	defer cancel()
	for {
		_, changed := s.streams.Watch()
		busy, silent := s.undrained(stop.number)
		if len(busy) == 0 && (len(silent) == 0 || replyDeadline == nil) || ctx.Err() != nil {
			return slices.Compact(slices.Sorted(slices.Values(append(busy, silent...))))
		}
		select {
		case <-changed:
		case <-replyDeadline:
			replyDeadline = nil
		case <-ctx.Done():
		}
	}
}

// Release ends a planned stop. Poolers then go by whether this member still serves.
func (s *Set) Release() {
	s.stop.Change(func(stop *plannedStop) { *stop = plannedStop{} })
}

func (s *Set) undrained(stop uint64) (busy, silent []string) {
	s.streams.Update(func(streams *map[*stream]agentapi.Answer) bool { // the map is read under the lock
		for stream, answer := range *streams {
			switch {
			case stream.standbysOnly:
			case answer.Stop != stop:
				silent = append(silent, stream.name)
			case !answer.Drained:
				busy = append(busy, stream.name)
			}
		}
		return false
	})
	return busy, silent
}

// add returns nil if the name already has maxStreams.
func (s *Set) add(name string, standbysOnly bool) (added *stream) {
	s.streams.Update(func(streams *map[*stream]agentapi.Answer) bool {
		sameName := 0
		for other := range *streams {
			if other.name == name {
				sameName++
			}
		}
		if *streams == nil {
			*streams = map[*stream]agentapi.Answer{}
		}
		if sameName < maxStreams {
			added = &stream{name: name, standbysOnly: standbysOnly}
			(*streams)[added] = agentapi.Answer{}
		}
		return false
	})
	return added
}

func (s *Set) noteAnswer(from *stream, answer agentapi.Answer) {
	s.streams.Change(func(streams *map[*stream]agentapi.Answer) { (*streams)[from] = answer })
}

// ServeStream takes over the connection of an authenticated pooler, and exchanges notices and answers on it.
func (s *Set) ServeStream(w http.ResponseWriter, r *http.Request, name string) {
	added := s.add(name, r.Header.Get(agentapi.HeaderStandbysOnly) != "")
	if added == nil {
		http.Error(w, "too many poolers use this key", http.StatusTooManyRequests)
		return
	}
	defer s.streams.Change(func(streams *map[*stream]agentapi.Answer) { delete(*streams, added) })
	conn, err := agentapi.SwitchProtocols(w, agentapi.PoolerProtocol)
	if err != nil {
		return
	}
	defer func() { _ = conn.Close() }()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	go s.sendNotices(ctx, conn, added.standbysOnly)
	for lines := bufio.NewScanner(io.LimitReader(conn, agentapi.MaxMessageBytes)); lines.Scan(); {
		var answer agentapi.Answer
		if json.Unmarshal(lines.Bytes(), &answer) != nil {
			return
		}
		s.noteAnswer(added, answer)
	}
}

// sendNotices writes a notice whenever it changes, and repeats it regularly.
func (s *Set) sendNotices(ctx context.Context, conn net.Conn, standbysOnly bool) {
	defer func() { _ = conn.Close() }()
	address, _, _ := net.SplitHostPort(conn.RemoteAddr().String()) // that of a TCP connection has a port
	tick := time.NewTicker(agentapi.NoticeInterval)
	defer tick.Stop()
	for sent := []byte(nil); ; {
		// The stop is read first. Otherwise a stop that is over could be paired with an older snapshot that still serves.
		stop, stopChanged := s.stop.Watch()
		snap, snapChanged := s.snapshots.Watch()
		notice := snap.Notice(s.member)
		notice.Stop, notice.Pause = stop.number, stop.pause
		if notice.Serves || standbysOnly && *notice.Standby {
			digests := s.catalog.recentDigests()
			notice.Defaults, notice.Revoked = digests.defaults, digests.revoked[address]
		}
		line, _ := json.Marshal(notice) // plain fields cannot fail
		if line = append(line, '\n'); !bytes.Equal(line, sent) {
			_ = conn.SetWriteDeadline(time.Now().Add(writeTimeout)) // if it fails, so does the write
			if _, err := conn.Write(line); err != nil {
				return
			}
			sent = line
		}
		select {
		case <-ctx.Done():
			return
		case <-stopChanged:
		case <-snapChanged:
		case <-tick.C:
			sent = nil
		}
	}
}

// Package watchdog detects a primary whose PostgreSQL or disk hangs. It depends on neither the agent's loop nor the
// disk, so that the member can still resign in its heartbeats when both are stuck.
package watchdog

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const (
	checkInterval = 500 * time.Millisecond
	// probeAfter is how long the WAL may stand still, or PostgreSQL not answer the loop, before the watchdog probes
	// the disk or the server itself.
	probeAfter = 2 * time.Second
)

// Watchdog is safe for concurrent use.
type Watchdog struct {
	inputs    config.Reader
	probeDisk func() error
	answers   func(context.Context) bool

	// writing is set during a short step that needs the disk.
	writing timestamp
	// primary is nil unless PostgreSQL runs as a primary.
	primary atomic.Pointer[liveness]
}

// liveness tracks one postmaster.
type liveness struct {
	server *postgres.Server
	lsn    atomic.Uint64
	// The first three are when each last happened. The others are since when each has been going on, if it is.
	answered, walGrew, flushed      timestamp
	suspended, flushing, connecting timestamp
}

// New takes the two probes: one that flushes a write, and one that connects to PostgreSQL.
func New(inputs config.Reader, probeDisk func() error, answers func(context.Context) bool) *Watchdog {
	return &Watchdog{inputs: inputs, probeDisk: probeDisk, answers: answers}
}

// WatchPrimary starts to watch a server that was started as a primary, or is being promoted.
func (w *Watchdog) WatchPrimary(server *postgres.Server) {
	l := &liveness{server: server}
	l.answered.set()
	l.walGrew.set()
	l.flushed.set()
	w.primary.Store(l)
}

// ServerStopped ends WatchPrimary.
func (w *Watchdog) ServerStopped() { w.primary.Store(nil) }

// ServerAnswered records that PostgreSQL has reported its WAL position.
func (w *Watchdog) ServerAnswered(lsn uint64) {
	if l := w.primary.Load(); l != nil {
		l.answered.set()
		if l.lsn.Swap(lsn) != lsn {
			l.walGrew.set()
		}
	}
}

// BeginWrite times a short step that needs the disk. It catches a hung disk while no primary runs, as in one's start.
func (w *Watchdog) BeginWrite() (end func()) {
	w.writing.set()
	return w.writing.clear
}

// ProbeDisk keeps timing writes until ctx ends. It is for a long step, during which the primary is stopped.
func (w *Watchdog) ProbeDisk(ctx context.Context) {
	for syncutil.Sleep(ctx, probeAfter) {
		end := w.BeginWrite()
		_ = w.probeDisk() // only a hang matters here: the step itself meets any error
		end()
	}
}

// Run calls changed whenever the member begins or ceases to hang, until ctx ends.
func (w *Watchdog) Run(ctx context.Context, changed func(hung bool)) {
	for wasHung := false; syncutil.Sleep(ctx, checkInterval); {
		timeout := w.inputs.Get().SilenceTimeout()
		hung := w.writing.age() > consensus.HungTimeout(timeout)
		if l := w.primary.Load(); l != nil {
			hung = w.check(ctx, l).Hung(timeout)
		}
		if hung != wasHung {
			wasHung = hung
			changed(hung)
		}
	}
}

// check starts the probes that are due, and returns how long each has been waiting.
func (w *Watchdog) check(ctx context.Context, l *liveness) consensus.Liveness {
	if !l.server.Suspended() {
		l.suspended.clear()
	} else if !l.suspended.isSet() {
		l.suspended.set()
	}
	if !l.flushing.isSet() && min(l.walGrew.age(), l.flushed.age()) > probeAfter {
		l.flushing.set()
		go func() {
			_ = w.probeDisk() // a disk that returns an error does not hang, and PostgreSQL will meet the error too
			l.flushed.set()
			l.flushing.clear()
		}()
	}
	if !l.connecting.isSet() && l.answered.age() > probeAfter {
		l.connecting.set()
		go func() {
			ctx, cancel := context.WithTimeout(ctx, time.Minute)
			defer cancel()
			if w.answers(ctx) {
				l.answered.set()
			}
			l.connecting.clear()
		}()
	}
	return consensus.Liveness{Stopped: l.suspended.age(), Silent: l.connecting.age(), Flushing: l.flushing.age(), Idle: l.walGrew.age()}
}

// timestamp is an atomic time. The zero value is unset, and has an age of zero.
type timestamp struct{ at atomic.Pointer[time.Time] }

func (t *timestamp) set()        { t.at.Store(new(time.Now())) }
func (t *timestamp) clear()      { t.at.Store(nil) }
func (t *timestamp) isSet() bool { return t.at.Load() != nil }

func (t *timestamp) age() time.Duration {
	if at := t.at.Load(); at != nil {
		return time.Since(*at)
	}
	return 0
}

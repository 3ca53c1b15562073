// Package exporter serves a member's metrics: PostgreSQL's statistics, the volume's space, and what the agent adds.
// It bounds what a scrape can cost. Between scrapes it does nothing, other than to check the user's own queries.
package exporter

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"
)

// Database is a session that may read statistics. Only one goroutine uses it at a time.
type Database interface {
	// Open makes sure of a working session, and returns the server's major version.
	Open(context.Context) (major int, err error)
	// Query returns rows as text, with nil for a null. The server must bound its time.
	Query(ctx context.Context, sql string) ([][][]byte, error)
	Close()
}

// Facts are what the agent knows without a query.
type Facts struct {
	Families []Family
	// Answering is set if PostgreSQL takes sessions. Trying one that does not would fill its log.
	Answering bool
	// Serving is set while clients are let in. Only then are their databases entered.
	Serving bool
	// Members maps the name of a replication slot to the member that it is for.
	Members map[string]string
}

// Limits bound a scrape.
type Limits struct {
	// Statement is the statement timeout, which the Database enforces. After Queries no further query is begun, and
	// after Answer the scrape is answered with what there is.
	Statement, Queries, Answer time.Duration
	// Reuse is how long a reading also serves later scrapes, and so bounds the load that anybody can cause.
	Reuse time.Duration
	// Idle is how long the session stays open after a scrape. It holds a connection slot, in case clients take all
	// others.
	Idle time.Duration
	// Rows is the most databases, slots or standbys to list.
	Rows int
	// Tables is the most tables to list, of all databases together.
	Tables int
	// The queries for tables, and the user's own, go from database to database in rounds that a scrape begins. A round
	// starts no query after its time, and is followed by a rest. The scrape waits no longer than Rounds for them, and
	// then answers with the results of the rounds before.
	TablesRound, TablesRest, UserRound, UserRest, Rounds time.Duration
}

// DefaultLimits fit Prometheus's default timeout of 10 seconds, and any interval below that of its staleness.
func DefaultLimits() Limits {
	return Limits{
		Statement: 2 * time.Second, Queries: 4 * time.Second, Answer: 7 * time.Second, Reuse: time.Second, Idle: 5 * time.Minute,
		Rows: 500, Tables: 500, TablesRound: 500 * time.Millisecond, TablesRest: 10 * time.Second,
		UserRound: 3 * time.Second, UserRest: 5 * time.Second, Rounds: 300 * time.Millisecond,
	}
}

const (
	maxScrapes = 4
	// writeTimeout ends a scrape whose client does not read, so that it no longer counts towards maxScrapes.
	writeTimeout = 10 * time.Second
)

// Options say what to export.
type Options struct {
	Database Database
	// Tables and UserQueries can be nil, to leave those metrics out.
	Tables      Visitor
	UserQueries *UserQueries
	// Space measures the volume, in bytes. It may hang.
	Space func() (size, available uint64, err error)
	// WALSpace is the same for the volume for WAL. It is nil if there is none.
	WALSpace func() (size, available uint64, err error)
	// Facts must not block.
	Facts  func() Facts
	Limits Limits
	Log    *slog.Logger
}

// Exporter answers scrapes.
type Exporter struct {
	options    Options
	scrapes    chan struct{}
	statistics shared[statistics]
	volume     shared[[]Family]
	tables     *tables

	// session guards the Database, sizes and idle.
	session sync.Mutex
	sizes   sizeCache
	idle    *time.Timer

	reporting sync.Mutex
	lastError string
}

// New starts nothing. Reads end with lifetime, not with the scrape that began them.
func New(lifetime context.Context, options Options) *Exporter {
	e := &Exporter{options: options, scrapes: make(chan struct{}, maxScrapes)}
	e.statistics = shared[statistics]{reuse: options.Limits.Reuse, read: func() (statistics, error) { return e.readStatistics(lifetime) }}
	e.volume = shared[[]Family]{reuse: options.Limits.Reuse, read: e.readVolume}
	if options.Tables != nil {
		e.tables = newTables(lifetime, options.Tables, options.Limits)
	}
	return e
}

func (e *Exporter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	select {
	case e.scrapes <- struct{}{}:
		defer func() { <-e.scrapes }()
	default:
		http.Error(w, fmt.Sprintf("%d scrapes are under way already", maxScrapes), http.StatusServiceUnavailable)
		return
	}
	families := e.Gather(r.Context())
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout)) // every server's writer has one
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	text := bufio.NewWriter(w)
	for _, family := range families {
		if family.write(text) != nil {
			return
		}
	}
	_ = text.Flush() // the scraper has gone
}

// Gather returns all that can be had within Limits.Answer.
func (e *Exporter) Gather(ctx context.Context) []Family {
	began := time.Now()
	waiting, cancel := context.WithTimeout(ctx, e.options.Limits.Answer)
	defer cancel()
	readingStatistics, readingVolume := e.statistics.start(), e.volume.start()
	visited, errRounds := e.visit(waiting)
	stats, errStats := readingStatistics.wait(waiting)
	volume, errVolume := readingVolume.wait(waiting)
	if errStats != nil {
		errStats = fmt.Errorf("PostgreSQL: %w", errStats)
	}
	if errVolume != nil {
		errVolume = fmt.Errorf("the volume: %w", errVolume)
	}
	err := errors.Join(errStats, stats.err, errVolume)
	if ctx.Err() == nil {
		// A server that is short of connections takes no visitor, and that alone does not make a scrape fail.
		e.report(errors.Join(err, errRounds))
	}
	return slices.Concat(e.options.Facts().Families, volume, stats.families, visited, []Family{
		Flag("pg_up", "1 if PostgreSQL answered the scrape.", stats.up),
		Flag("pg_exporter_last_scrape_error", "1 if any part of the scrape failed.", err != nil || !stats.up),
		Gauge("pg_exporter_last_scrape_duration_seconds", "How long the scrape took.", time.Since(began).Seconds()),
	})
}

// visit begins the rounds that are due, and returns the latest results once they have ended or Limits.Rounds has passed.
func (e *Exporter) visit(ctx context.Context) (families []Family, err error) {
	if facts := e.options.Facts(); !facts.Answering || !facts.Serving {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, e.options.Limits.Rounds)
	defer cancel()
	var userRound *reading[struct{}]
	user := e.options.UserQueries
	if user != nil && !user.Idle() {
		userRound = user.rounds.start()
	}
	if e.tables != nil {
		if _, errRound := e.tables.rounds.start().wait(ctx); errRound != nil && !errors.Is(errRound, errNoAnswer) {
			err = fmt.Errorf("tables: %w", errRound)
		}
		families = e.tables.families()
	}
	if userRound != nil {
		if _, errRound := userRound.wait(ctx); errRound != nil && !errors.Is(errRound, errNoAnswer) {
			err = errors.Join(err, fmt.Errorf("spec.monitoring.queries: %w", errRound))
		}
		families = append(families, user.latest.Load().families...)
	}
	return families, err
}

// report logs an error once, and again only when it has changed.
func (e *Exporter) report(err error) {
	e.reporting.Lock()
	defer e.reporting.Unlock()
	last := e.lastError
	if e.lastError = ""; err != nil {
		e.lastError = err.Error()
	}
	if err != nil && e.lastError != last {
		e.options.Log.Warn("Some metrics cannot be read", "err", err)
	}
}

func (e *Exporter) readStatistics(ctx context.Context) (statistics, error) {
	facts, limits := e.options.Facts(), e.options.Limits
	if !facts.Answering {
		return statistics{}, nil
	}
	e.session.Lock()
	defer e.session.Unlock()
	if e.idle != nil {
		e.idle.Stop()
	}
	defer func() { e.idle = time.AfterFunc(limits.Idle, e.closeSession) }()
	deadline := time.Now().Add(limits.Queries)
	major, err := e.options.Database.Open(ctx)
	if err != nil {
		return statistics{}, err
	}
	return collect(ctx, e.options.Database, queries(major, &e.sizes), facts.Members, limits.Rows, deadline), nil
}

func (e *Exporter) closeSession() {
	e.session.Lock()
	defer e.session.Unlock()
	e.options.Database.Close()
}

func (e *Exporter) readVolume() ([]Family, error) {
	size, available, err := e.options.Space()
	if err != nil {
		return nil, err
	}
	sizes := Gauge("howdah_volume_size_bytes", "Size of the member's file system.", float64(size))
	free := Gauge("howdah_volume_available_bytes", "Space there that PostgreSQL can still use.", float64(available))
	if e.options.WALSpace != nil {
		if size, available, err = e.options.WALSpace(); err == nil {
			wal := []string{"volume", "wal"}
			sizes.Series = append(sizes.Series, Series{Labels: wal, Value: float64(size)})
			free.Series = append(free.Series, Series{Labels: wal, Value: float64(available)})
		}
	}
	return []Family{sizes, free}, err
}

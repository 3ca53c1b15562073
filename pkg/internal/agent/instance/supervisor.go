// Package instance supervises a member's PostgreSQL: it starts, stops, configures, promotes and fences the server as the
// agent's loop tells it to, and observes the result. It decides nothing about failover, and only the loop may use it.
package instance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"syscall"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/pgconf"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agent/volume"
	"github.com/howdah-operator/howdah/pkg/internal/agent/watchdog"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const (
	// stableAfter is how long a server must answer before its earlier failures are forgotten.
	stableAfter = 10 * time.Second
	// A clean shutdown is aborted after these. A primary's is short because clients are waiting.
	primaryShutdownTimeout = 15 * time.Second
	standbyShutdownTimeout = 40 * time.Second
	// defaultArchiveTimeout bounds the commits that are lost if all of a cluster's volumes are.
	defaultArchiveTimeout = "60s"
)

// Archiver supplies the archive_command for the primary of a term. It is empty until the archive is ready for it.
type Archiver interface {
	ArchiveCommand(term consensus.Term) string
}

// Source is the source of a standby cluster.
type Source interface {
	// Settings make PostgreSQL follow it.
	Settings() postgres.Settings
	// NoteReplay is told how far this server has replayed, and which timelines it has history files for.
	NoteReplay(ctx context.Context, session *postgres.Session, replayed consensus.LSN, timelines []uint32) error
}

// Importer keeps clients out of the primary of a term until an import is complete. Standbys serve reads meanwhile.
type Importer interface {
	HoldsClients(term consensus.Term) bool
}

// Supervisor is this member's PostgreSQL, across its restarts. Only one goroutine may use it.
type Supervisor struct {
	db       postgres.Instance
	volume   volume.Volume
	options  config.Options
	inputs   config.Reader
	archiver Archiver
	source   Source
	importer Importer
	watchdog *watchdog.Watchdog
	wake     syncutil.Signal
	log      *slog.Logger

	// major and standbyCluster come from the leader record that Observe was last given.
	major          int
	standbyCluster bool
	// origins is how many replication origins the data had when the server last started.
	origins int

	// run is nil while no server runs.
	run *run
	// failures counts the runs that ended by themselves since one was stable, and exitMessage says how the last did.
	failures    int
	exitMessage string
	// shutDownAt is where the WAL ends, while a primary is stopped after a clean shutdown.
	shutDownAt consensus.Position
	// token is the one from which the stored replication password was derived.
	token            string
	archivingStopped bool
	awaitConsumers   bool

	settings pgconf.Tracker
	trial    syncutil.Task[trialResult]
	// trialFailedAt is when a trial last failed to run at all.
	trialFailedAt time.Time
	collations    collationCheck
	library       libraryCheck
	oom           oomWatch
	// retaining are the user's slots that held much WAL when a server last answered.
	retaining  []postgres.Slot
	statistics statisticsCheck
}

// run is the state of one postmaster, from its start to its exit.
type run struct {
	*postgres.Server
	session *postgres.Session

	// role is what the server was last told. admitting and enforced are the part of that known to be in effect.
	role      pgconf.Role
	admitting bool
	enforced  consensus.Enforce

	// upAt is when it first answered, and followedAt when it was last given an upstream.
	upAt, followedAt time.Time
	// quietAt is when a standby with no upstream was first seen to receive nothing.
	quietAt time.Time
	// fenced is a fenced standby's history, once its position is final. strayHistory is set if it also has the history
	// file of a later timeline.
	fenced           consensus.History
	laterHistoryFile bool
	// history caches a primary's timelines, and sourceHistory those of a member of a standby cluster. The last entry
	// has no LSN.
	history, sourceHistory consensus.History
	slots                  []postgres.Slot
	slotsAdvancedAt        time.Time
	// checkpoint is closed when the one that began under the current synchronous quorum is complete.
	checkpoint chan error

	login       loginState
	admission   admission
	revocations revocations
	restart     restartState
	catalog     catalogJob
}

// New starts nothing. The supervisor raises wake when the server exits, or background work finishes.
func New(db postgres.Instance, vol volume.Volume, options config.Options, inputs config.Reader,
	archiver Archiver, source Source, importer Importer, dog *watchdog.Watchdog, wake syncutil.Signal,
) *Supervisor {
	return &Supervisor{
		db: db, volume: vol, options: options, inputs: inputs, archiver: archiver, source: source, watchdog: dog,
		importer: importer, wake: wake, log: options.Log,
	}
}

// InspectData learns what it can from the data directory before the first start.
func (s *Supervisor) InspectData(ctx context.Context, saved consensus.Saved) {
	s.readShutdownPosition(ctx)
	if saved.Data == consensus.DataConsistent && saved.SystemID == saved.Record.SystemID {
		s.checkLibrary(ctx)
		s.checkStatementStatistics(ctx)
	}
}

// Running is true from a start until the server is stopped, or Observe finds that it has exited.
func (s *Supervisor) Running() bool { return s.run != nil }

// CheckVersion fails if the installation in use is not of the cluster's major version.
func (s *Supervisor) CheckVersion() error {
	if want := cmp.Or(s.major, s.inputs.Get().Config.MajorVersion); want != s.db.Version.Major {
		return fmt.Errorf("its image holds PostgreSQL %s, and spec.version is %d", s.db.Version, want)
	}
	return nil
}

// Preflight must pass before a server is started, or its data is created or copied.
func (s *Supervisor) Preflight() error { return errors.Join(s.CheckVersion(), s.refreshPassword()) }

// ResetFailures forgets the failed starts, when the data that caused them is about to be replaced.
func (s *Supervisor) ResetFailures() { s.failures = 0 }

func (s *Supervisor) refreshPassword() error {
	token := s.inputs.Get().Token
	if token == s.token {
		return nil
	}
	if err := s.db.SetReplicationPassword(agentapi.ReplicationPassword(token)); err != nil {
		return err
	}
	s.token = token
	return nil
}

// StartPrimary starts a primary under the given synchronous quorum. It admits no clients yet.
func (s *Supervisor) StartPrimary(ctx context.Context, self consensus.Identity, enforce consensus.Enforce) error {
	return s.start(ctx, &run{role: pgconf.Role{Self: self, Primary: true, Enforce: enforce}, enforced: enforce})
}

// StartStandby starts a standby. Only a standby cluster's leader starts with an upstream.
func (s *Supervisor) StartStandby(ctx context.Context, self consensus.Identity, upstream consensus.Upstream) error {
	return s.start(ctx, &run{role: pgconf.Role{Self: self, Upstream: upstream}})
}

func (s *Supervisor) start(ctx context.Context, r *run) error {
	err := s.Preflight()
	if err == nil && r.role.Primary {
		err = s.volume.MarkPrimary()
	}
	var fixed postgres.Settings
	if err == nil {
		fixed, err = s.prepareSettings(ctx, r)
	}
	if err == nil {
		s.oom.noteStart(s.options.CgroupDir, time.Now())
		r.Server, err = s.db.Start(ctx, !r.role.Primary, fixed, s.serverConfig(r.role))
	}
	if err != nil {
		s.failures, s.exitMessage = s.failures+1, err.Error()
		return err
	}
	s.run, s.shutDownAt = r, consensus.Position{}
	if r.role.Primary {
		s.watchdog.WatchPrimary(r.Server)
	}
	go func() {
		<-r.Done()
		s.wake.Raise()
	}()
	return nil
}

func (s *Supervisor) serverConfig(role pgconf.Role) postgres.Config {
	in := s.inputs.Get()
	settings := role.Settings(s.db, s.UserSettings())
	switch role.Upstream.Via {
	case consensus.ViaRelay:
		settings["primary_conninfo"] = s.db.RelayConninfo(pgconf.StandbyName(role.Self, role.Upstream.Term))
	case consensus.ViaSource:
		settings["primary_conninfo"], settings["primary_slot_name"], settings["wal_retrieve_retry_interval"] = "", "", "1s"
		maps.Copy(settings, s.source.Settings())
	}
	// The leader of a standby cluster is the one standby that the primary's Service is meant to lead to.
	if role.Upstream.Via != consensus.ViaSource {
		settings[postgres.PrimaryHostSetting] = s.hosts(naming.PrimaryService(s.options.Cluster), in.Config.Aliases.Primary)
	}
	settings[postgres.StandbyHostSetting] = s.hosts(naming.StandbyService(s.options.Cluster), in.Config.Aliases.Standbys)
	settings["archive_command"] = "true"
	if in.Config.Backup.Repository != nil && !s.standbyCluster { // a standby cluster's archive begins with its promotion
		if _, chosen := settings["archive_timeout"]; !chosen {
			settings["archive_timeout"] = defaultArchiveTimeout
		}
		settings["archive_command"] = "" // with this, PostgreSQL keeps its WAL
		if role.Primary && !s.archivingStopped {
			settings["archive_command"] = s.archiver.ArchiveCommand(role.Enforce.Term)
		}
	}
	admit := role.Admit && (!role.Primary || !s.importer.HoldsClients(role.Enforce.Term))
	return postgres.Config{
		Settings: settings, Admit: admit, Rules: s.clientRules(), Certificate: in.Certificate, Key: in.Key,
		ClientCertificates: in.Config.ClientCertificates, AdmitSuperuser: in.Config.Superuser != nil,
		// A member that lags may still connect to a former primary, and would follow it if somebody promoted that by hand.
		RefuseMembers: role.Enforce.Term == 0,
	}
}

// hosts lists a Service and its aliases, as Howdah's library takes them.
func (s *Supervisor) hosts(service string, aliases []string) string {
	hosts := naming.ServiceHost(service, s.options.Namespace)
	for _, alias := range aliases {
		hosts += "," + naming.ServiceHost(alias, s.options.Namespace)
	}
	return hosts
}

// configure gives the server its desired role. It does not wait for that to take effect.
func (s *Supervisor) configure(ctx context.Context) error {
	if err := s.refreshPassword(); err != nil {
		return err
	}
	return s.run.Configure(ctx, s.serverConfig(s.run.role))
}

// configureAndConfirm also waits until a new session shows the configuration.
func (s *Supervisor) configureAndConfirm(ctx context.Context) error {
	if err := s.configure(ctx); err != nil {
		return err
	}
	return s.run.Confirm(ctx)
}

// session returns the agent's own session. It stays open, so that the agent has one when clients take all others.
func (s *Supervisor) session(ctx context.Context) (*postgres.Session, error) {
	r := s.run
	if r.session == nil || r.session.Closed() {
		var err error
		if r.session, err = s.db.Connect(ctx); err != nil {
			return nil, err
		}
	}
	return r.session, nil
}

func (s *Supervisor) withSession(ctx context.Context, do func(*postgres.Session, context.Context) error) error {
	session, err := s.session(ctx)
	if err != nil {
		return err
	}
	return do(session, ctx)
}

// Reload makes a running server read its configuration again.
func (s *Supervisor) Reload() {
	if s.run != nil && s.run.Accepting() {
		s.run.Signal(syscall.SIGHUP)
	}
}

// StopArchiving clears the archive_command of a primary that is about to shut down, since the shutdown would wait for
// it. The remaining WAL is archived by the next primary, or by the agent before it exits.
func (s *Supervisor) StopArchiving(ctx context.Context) (resume func()) {
	s.archivingStopped = true
	if s.run != nil && s.run.role.Primary && s.run.Accepting() {
		s.run.role.PrimaryStopping = true // if it keeps running, Maintain undoes this
		_ = s.configure(ctx)              // the shutdown gives up on the archiver after a second anyway
	}
	return func() { s.archivingStopped = false }
}

// Abort stops the server, if one runs, with an immediate shutdown.
func (s *Supervisor) Abort(ctx context.Context) error {
	if s.run == nil {
		return nil
	}
	if err := s.run.Abort(ctx); err != nil {
		return err
	}
	s.forgetRun()
	return nil
}

// Stop stops the server, if one runs, cleanly.
func (s *Supervisor) Stop(ctx context.Context) error { return s.StopWaitingFor(ctx, nil) }

// StopWaitingFor is Stop for a switchover. A primary's shutdown waits for all its WAL senders, so this first ends those
// that might not finish: the senders of logical consumers and, unless standbys is nil, of any standby that is not listed.
func (s *Supervisor) StopWaitingFor(ctx context.Context, standbys []consensus.Identity) error {
	r, timeout := s.run, standbyShutdownTimeout
	if r == nil {
		return nil
	}
	if r.role.Primary {
		timeout = primaryShutdownTimeout
		ending, cancel := context.WithTimeout(ctx, 2*time.Second)
		err := s.withSession(ending, func(session *postgres.Session, ctx context.Context) error {
			return session.EndSenders(ctx, func(sender postgres.Sender) bool {
				id, isStandby := pgconf.StandbyOf(sender, r.role.Enforce.Term)
				return !isStandby && !s.isAwaitedConsumer(sender) || isStandby && standbys != nil && !slices.Contains(standbys, id)
			})
		})
		cancel()
		if err != nil && r.Accepting() {
			s.log.Warn("Shutting down with WAL senders that may not finish", "err", err)
		}
	}
	if r.session != nil {
		r.session.Close()
	}
	if err := r.ShutDown(ctx, timeout); err != nil {
		return err
	}
	s.forgetRun()
	if r.role.Primary {
		s.readShutdownPosition(ctx)
	}
	return nil
}

func (s *Supervisor) forgetRun() {
	if s.run.session != nil {
		s.run.session.Close()
	}
	s.run = nil
	s.watchdog.ServerStopped()
}

// readShutdownPosition reads where a stopped primary's WAL ends. After an error it counts as crashed, which is safe.
func (s *Supervisor) readShutdownPosition(ctx context.Context) {
	s.shutDownAt = consensus.Position{}
	if control, err := s.db.Control(ctx, s.db.Data); err == nil && control.ShutDown && !control.Recovering {
		s.shutDownAt = consensus.Position{Timeline: consensus.Term(control.Timeline), LSN: consensus.LSN(control.Checkpoint)}
	}
}

// Admit lets clients connect.
func (s *Supervisor) Admit(ctx context.Context) error {
	if err := s.checkRules(ctx); err != nil {
		return err
	}
	s.run.role.Admit = true
	err := s.configureAndConfirm(ctx)
	s.run.admitting = true // it may be admitting even after an error, and ShutOut must then undo that
	return err
}

// ShutOut refuses new clients, and disconnects the present ones.
func (s *Supervisor) ShutOut(ctx context.Context) error {
	s.run.role.Admit = false
	err := s.configureAndConfirm(ctx)
	if err == nil {
		err = s.withSession(ctx, (*postgres.Session).EndClients)
	}
	s.run.admitting = s.run.admitting && err != nil
	return err
}

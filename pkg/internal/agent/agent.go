// Package agent is PID 1 of a member's pod. It supervises PostgreSQL, and carries out what package consensus decides.
//
// This package is the loop, one goroutine that repeats four steps:
//
//  1. observe (loop.go): gather a consensus.View from the subsystems.
//  2. decide: ask consensus.Member for a plan.
//  3. publish (publish.go): store a snapshot for heartbeats, labels, reports and metrics, which run in other goroutines.
//  4. act (act.go): carry out the plan's action or, if it has none, do routine maintenance.
//
// Each subsystem is a package below this one, and none of them imports it. Only the loop holds the consensus.Member, the
// volume's state file, the Lease client and the instance.Supervisor, so no other code can change who is primary.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"k8s.io/client-go/rest"

	"github.com/howdah-operator/howdah/pkg/internal/agent/archivereader"
	"github.com/howdah-operator/howdah/pkg/internal/agent/backup"
	"github.com/howdah-operator/howdah/pkg/internal/agent/branch"
	"github.com/howdah-operator/howdah/pkg/internal/agent/clone"
	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/agent/dumps"
	"github.com/howdah-operator/howdah/pkg/internal/agent/httpapi"
	"github.com/howdah-operator/howdah/pkg/internal/agent/importer"
	"github.com/howdah-operator/howdah/pkg/internal/agent/instance"
	"github.com/howdah-operator/howdah/pkg/internal/agent/kubeclient"
	"github.com/howdah-operator/howdah/pkg/internal/agent/metrics"
	"github.com/howdah-operator/howdah/pkg/internal/agent/partial"
	"github.com/howdah-operator/howdah/pkg/internal/agent/peers"
	"github.com/howdah-operator/howdah/pkg/internal/agent/poolers"
	"github.com/howdah-operator/howdah/pkg/internal/agent/relay"
	"github.com/howdah-operator/howdah/pkg/internal/agent/restore"
	"github.com/howdah-operator/howdah/pkg/internal/agent/snapshot"
	"github.com/howdah-operator/howdah/pkg/internal/agent/source"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agent/tasks"
	"github.com/howdah-operator/howdah/pkg/internal/agent/tenants"
	"github.com/howdah-operator/howdah/pkg/internal/agent/upgrade"
	"github.com/howdah-operator/howdah/pkg/internal/agent/volume"
	"github.com/howdah-operator/howdah/pkg/internal/agent/watchdog"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/exporter"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
	"github.com/howdah-operator/howdah/pkg/internal/process"
)

type Options struct {
	config.Options
	Kubernetes *rest.Config
	// Reload makes PostgreSQL read its configuration again.
	Reload <-chan os.Signal
}

type agent struct {
	Options

	// These are set before the loop starts, and are safe for any goroutine.
	started   time.Time
	inputs    *config.Store
	kube      *kubeclient.Client
	peers     *peers.Set
	volume    volume.Volume
	db        postgres.Instance
	archiver  *backup.Archiver
	dumpers   struct{ first, second *dumps.Dumper }
	tasks     *tasks.Guard
	importer  *importer.Importer
	branch    *branch.Copier
	watchdog  *watchdog.Watchdog
	queries   *exporter.UserQueries
	snapshots syncutil.Value[snapshot.Snapshot]
	stopping  atomic.Bool
	wake      syncutil.Signal
	// calls are API requests that need the loop's state.
	calls chan func(context.Context, consensus.View)

	// The rest belongs to the loop.
	member        *consensus.Member
	lock          *volume.Lock
	server        *instance.Supervisor
	poolers       *poolers.Set
	relay         *relay.Relay
	source        *source.Follower
	installations upgrade.Installations
	upgrade       *upgrade.Job
	staleCheck    *backup.StaleCheck
	disk          volume.Monitor
	failures      failures
	maintenance   diag.ErrorLog
	termTimer     termTimer
	// archiveFindings are the archiver's from the last time that this member was primary.
	archiveFindings backup.Findings
}

// Run runs the member until stop ends and it has shut down.
func Run(stop context.Context, options Options) error {
	ctx, cancel := context.WithCancel(context.WithoutCancel(stop))
	defer cancel()
	if os.Getpid() == 1 {
		go process.Reap(ctx)
		emptySharedMemory(options.Log)
	}
	image, err := postgres.Find(ctx)
	if err != nil {
		return err
	}
	wake := syncutil.NewSignal()
	inputs, err := config.Load(options.InputsDir, wake, options.Log)
	if err != nil {
		return err
	}
	a, err := newAgent(options, image, inputs, wake)
	if err != nil {
		return err
	}
	defer context.AfterFunc(stop, func() {
		a.stopping.Store(true)
		a.wake.Raise()
	})()

	if a.lock, err = a.volume.Lock(); err != nil {
		return err
	}
	defer a.lock.Close()
	saved, refusal, err := a.loadVolume(ctx)
	if err != nil {
		return err
	}
	if refusal == nil {
		if err := a.chooseInstallation(ctx, saved); err != nil {
			return err
		}
	}
	a.createSubsystems()
	if refusal == nil {
		if err := a.upgrade.UndoInterrupted(ctx, saved); err != nil {
			return err
		}
		a.server.InspectData(ctx, saved)
	}
	a.Log.Info("Starting", "member", a.Pod, "identity", saved.Self.ID, "term", saved.Record.Term, "data", saved.Data,
		"postgres", a.db.Version.String())
	a.queries = metrics.StartUserQueries(ctx, a.db, a.inputs, &a.snapshots)
	if err := a.httpServer(ctx).Start(ctx, a.BindAddress); err != nil {
		return err
	}
	a.kube.Start(ctx, a.inputs)
	go a.kube.SyncReport(ctx, &a.snapshots)
	go a.kube.SyncLabels(ctx, &a.snapshots)
	go a.kube.SyncReadLabels(ctx, &a.snapshots)
	if refusal != nil {
		a.Log.Error("Refusing the volume", "reason", refusal.Reason, "cause", refusal.Message)
		a.publishRefusal(refusal)
		a.kube.WatchPods(ctx, []string{a.Pod})
		<-stop.Done()
		return nil
	}

	a.member = consensus.NewMember(saved)
	go a.kube.FindClaims(ctx, a.WALDir != "")
	go a.watchdog.Run(ctx, a.publishHung)
	go a.archiver.Run(ctx)
	a.importer.ForgetSource() // the files outlive a container
	go a.importer.Run(ctx)
	go a.dumpers.first.Run(ctx)
	go a.dumpers.second.Run(ctx)
	err = a.loop(ctx)
	if errors.Is(err, errOtherVersion) {
		return a.reexec()
	}
	if err := errors.Join(err, a.server.Abort(ctx)); err != nil {
		return err
	}
	err = a.lock.MarkStopped() // first, since the kubelet may not wait for the archive
	a.finishArchive(ctx)
	return err
}

// newAgent sets up what does not depend on the volume's content.
func newAgent(options Options, image postgres.Installation, inputs *config.Store, wake syncutil.Signal) (a *agent, err error) {
	a = &agent{
		Options: options, started: time.Now(), inputs: inputs, wake: wake,
		volume:        volume.Volume{Dir: options.VolumeDir, WALDir: options.WALDir},
		installations: upgrade.Installations{Image: image}, calls: make(chan func(context.Context, consensus.View)),
	}
	a.db = options.Postgres(image, a.volume.Data())
	a.peers = peers.New(agentapi.Listener{Member: a.Pod, Address: a.PodIP}, inputs, a.now, wake, a.Log)
	if a.kube, err = kubeclient.New(options.Kubernetes, options.Options, a.now, wake, a.peers.SuggestAddress); err != nil {
		return nil, fmt.Errorf("setting up the Kubernetes client: %w", err)
	}
	return a, nil
}

// loadVolume returns the member's saved state, or why it will not touch its volume.
func (a *agent) loadVolume(ctx context.Context) (consensus.Saved, *consensus.Problem, error) {
	refusal, err := a.lock.PrepareBranch(ctx, a.db, a.Namespace+"/"+a.Cluster, a.Pod, a.inputs.Get().Config.Branch)
	if refusal != nil || err != nil {
		return consensus.Saved{}, refusal, err
	}
	return a.lock.Load(ctx, a.Pod, a.db)
}

// chooseInstallation picks the version of PostgreSQL that the data needs. Every subsystem keeps a copy of the choice, so
// the agent starts again to change it.
func (a *agent) chooseInstallation(ctx context.Context, saved consensus.Saved) (err error) {
	if a.installations.Former, err = postgres.FindFormer(ctx, a.FormerDir); err != nil {
		return fmt.Errorf("the former version's programs do not run in this image: %w", err)
	}
	// If the pod lacks that version, the report will say so.
	a.db.Installation, _ = a.installations.For(cmp.Or(saved.Record.Major, a.inputs.Get().Config.MajorVersion))
	return nil
}

// createSubsystems wires the subsystems together, and starts none of them.
func (a *agent) createSubsystems() {
	a.disk = volume.Monitor{Volume: a.volume}
	a.poolers = poolers.New(a.Pod, &a.snapshots, poolers.NewCatalog(a.db, a.inputs))
	a.relay = relay.New(a.db, a.Pod, a.inputs, &a.snapshots)
	a.watchdog = watchdog.New(a.inputs, a.lock.Probe, a.db.Answers)
	a.tasks = tasks.New(a.db, a.volume, a.inputs, a.wake)
	a.archiver = backup.New(a.db, a.Repository(a.db), a.inputs, &a.snapshots, a.tasks, a.wake, a.kube.AllottedCPUs)
	a.dumpers.first, a.dumpers.second = a.dumper(agentapi.FirstRepository), a.dumper(agentapi.SecondRepository)
	a.staleCheck = backup.NewStaleCheck(a.archiver)
	a.source = source.New(a.restorer(), a.inputs, a.started, a.wake)
	a.upgrade = upgrade.NewJob(a.db, a.volume, a.installations, a.inputs, a.archiver, a.peers, a.wake)
	a.importer = importer.New(a.db, a.volume, a.inputs, &a.snapshots, a.kube.AllottedCPUs, a.publishImport)
	a.branch = branch.NewCopier(a.restorer(), a.inputs, instance.UsableLibrary)
	a.server = instance.New(a.db, a.volume, a.Options.Options, a.inputs, a.archiver, a.source, a.importer, a.watchdog, a.wake)
}

func (a *agent) dumper(name agentapi.RepositoryName) *dumps.Dumper {
	return &dumps.Dumper{Name: name, DB: a.db, Repository: a.Repository(a.db), Inputs: a.inputs, Snapshots: &a.snapshots, Wake: a.wake}
}

func (a *agent) restorer() restore.Restorer {
	return restore.Restorer{DB: a.db, Volume: a.volume, Host: a.Repository(a.db).Host, MemoryLimit: a.MemoryLimit}
}

func (a *agent) httpServer(ctx context.Context) *httpapi.Server {
	return &httpapi.Server{
		Inputs: a.inputs, Snapshots: &a.snapshots, APIServerError: a.kube.ReadError, PeerCalled: a.peers.SuggestAddress,
		ServePooler: a.poolers.ServeStream, PoolerLogin: a.poolers.Login,
		Member: a, Backups: a.archiver, Relay: a.relay,
		Partial: &partial.Service{
			DB: a.db, Volume: a.volume, Repository: a.Repository(a.db), Inputs: a.inputs, Snapshots: &a.snapshots, Flush: a.archiver.Flush,
		},
		Tenants:      tenants.New(a.db, a.Pod, &a.snapshots, a.Log),
		Clones:       clone.NewServer(a.db, &a.snapshots),
		Branches:     branch.NewServer(a.db, a.volume, &a.snapshots),
		UpgradeCheck: upgrade.CheckServer{DB: a.db, Volume: a.volume},
		ReadArchive:  archivereader.NewService(a.Options.Options).Read,
		UpgradeDelta: upgrade.DeltaHandler(a.volume),
		Metrics:      metrics.Handler(ctx, a.db, a.volume, &a.snapshots, a.peers.View, a.kube.ReadError, a.queries),
	}
}

// now is never zero, which consensus reads as "never".
func (a *agent) now() consensus.Time { return time.Since(a.started) + 1 }

// reexec replaces the process with a new agent, which stays PID 1. All files close, and so the volume is unlocked.
func (a *agent) reexec() error {
	a.Log.Info("Starting again", "major", a.member.Saved().Record.Major)
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return syscall.Exec(self, os.Args, os.Environ())
}

// emptySharedMemory frees what a killed server left in /dev/shm, which outlives the container and counts against its
// memory limit. Only PID 1 may call it, since only that knows that no server of this pod runs.
func emptySharedMemory(log *slog.Logger) {
	const dir = "/dev/shm"
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
	}
	if err != nil {
		log.Warn("Cannot empty "+dir, "err", err)
	}
}

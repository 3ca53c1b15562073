package sweep

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
	_ "unsafe"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	eventrecord "k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"

	"github.com/howdah-operator/howdah/pkg/internal/controller/operatorstatus"
	"github.com/howdah-operator/howdah/pkg/internal/controller/pgbackup"
	"github.com/howdah-operator/howdah/pkg/internal/controller/pgcluster"
	"github.com/howdah-operator/howdah/pkg/internal/controller/pgdatabase"
	"github.com/howdah-operator/howdah/pkg/internal/controller/pgrestore"
	"github.com/howdah-operator/howdah/pkg/internal/controller/remotepgcluster"
	"github.com/howdah-operator/howdah/pkg/internal/credentials"
	"github.com/howdah-operator/howdah/pkg/internal/kube"
	"github.com/howdah-operator/howdah/pkg/internal/operator"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

//go:linkname neverExitWatch k8s.io/client-go/tools/cache.neverExitWatch
var neverExitWatch <-chan time.Time

// TestMain removes the channel and the sleeping handler with which client-go would reach outside a bubble.
func TestMain(m *testing.M) {
	neverExitWatch, utilruntime.ErrorHandlers = nil, nil
	klog.SetSlogLogger(slog.New(slog.DiscardHandler))
	m.Run()
}

// inMemory runs the controllers in this process, on a clock that moves only when all goroutines wait.
func inMemory(t *testing.T, run func(*testing.T, environment)) {
	synctest.Test(t, func(t *testing.T) {
		defer time.Sleep(time.Minute) // for calls to time out
		s, n := newServer(), network{}
		run(t, environment{
			namespace: "sweep-ns", asAdmin: s, asOperator: s, host: "127.0.0.1", listen: n.listen, logsIn: true,
			lag: time.Second, turn: 200 * time.Millisecond, epoch: time.Now(),
			start:   func(w *world) func() { return startControllers(w, n) },
			version: func(*world) string { return s.version() },
			control: func(w *world) {
				s.collectGarbage()
				playStatefulSets(w)
			},
		})
	})
}

func startControllers(w *world, n network) (kill func()) {
	const resync = 10 * time.Minute
	ctx, stop := context.WithCancel(context.Background())
	transport := &http.Transport{DialContext: n.dial, MaxIdleConnsPerHost: 32}
	clients, events := must(kube.NewClients(&rest.Config{Host: w.proxyURL, Transport: transport})), &eventrecord.FakeRecorder{}
	clients.Dialer = n.dial
	caches := kube.NewCaches(clients, w.namespace)

	clusters := pgcluster.New(ctx, clients, caches, events, pgcluster.Options{
		AgentImage: "howdah:1", ClusterDomain: "cluster.local", ResyncPeriod: resync, IssueCertificates: true, DatabaseAccess: true,
	})
	databases := pgdatabase.New(ctx, clients, caches, events, pgdatabase.Options{
		OneNamespace: true, Image: "howdah:1", ClusterDomain: "cluster.local", ResyncPeriod: resync, DatabaseAccess: true,
		LogIn: func(_ context.Context, login credentials.Login) error {
			if !w.fakes.admits(login.Database, login.User, login.Password) {
				return errors.New("password authentication failed")
			}
			return nil
		},
	})
	backups, remotes := pgbackup.New(ctx, clients, caches, events), remotepgcluster.New(ctx, clients, caches, events, resync)
	restores := pgrestore.New(ctx, clients, caches, events, pgrestore.Options{DatabaseAccess: true, AdmittingCluster: databases.AdmittingCluster})
	queues := []*reconcile.Queue{clusters.Queue, databases.Queue, databases.Inventory, backups.Queue, restores.Queue, remotes.Queue}
	if w.scenario.reportsOnItself {
		reporter := must(operatorstatus.New(ctx, clients, caches, events, func() operator.State { return operator.State{Leading: true} },
			operatorstatus.Options{Namespace: w.namespace, ResyncPeriod: resync})).Reporter()
		reporter.Changed()
		queues = append(queues, reporter.Queue)
	}

	var running sync.WaitGroup
	for resource, notifier := range map[string]*kube.Notifier{"secrets": &caches.UserSecrets, "services": &caches.UserServices} {
		running.Go(func() {
			kube.RunNotifier(ctx, notifier, resource,
				clients.Metadata.Resource(corev1.SchemeGroupVersion.WithResource(resource)).Namespace(w.namespace))
		})
	}
	var filled []cache.InformerSynced
	for informer := range sets.New(slices.Concat(clusters.Informers(), databases.Informers(), backups.Informers(), restores.Informers(), remotes.Informers())...) {
		running.Go(func() { informer.RunWithContext(ctx) })
		filled = append(filled, informer.HasSynced)
	}
	for _, queue := range queues {
		running.Go(func() {
			cache.WaitForCacheSync(ctx.Done(), filled...)
			queue.Run(ctx, 1, func(_ time.Duration, err error) {
				if reconcile.IsPanic(err) {
					w.Error(err)
				}
			})
		})
	}
	return func() {
		stop()
		running.Wait()
		transport.CloseIdleConnections()
	}
}

// playStatefulSets does what their controller does under the strategy OnDelete.
func playStatefulSets(w *world) {
	pods := map[string]*corev1.Pod{}
	for _, pod := range list[*corev1.Pod](w, "pods", w.namespace) {
		pods[pod.Name] = pod
	}
	for _, set := range list[*appsv1.StatefulSet](w, "statefulsets", w.namespace) {
		owners := []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("StatefulSet"))}
		var first int32
		if set.Spec.Ordinals != nil {
			first = set.Spec.Ordinals.Start
		}
		for ordinal := range int32(10) {
			name, wanted := fmt.Sprint(set.Name, "-", ordinal), ordinal >= first && ordinal < first+*set.Spec.Replicas
			pod, at := pods[name], w.here("pods", name)
			if pod == nil {
				if wanted {
					createPod(w, set, name, owners)
				}
				continue
			}
			switch selected := labels.SelectorFromSet(set.Spec.Selector.MatchLabels).Matches(labels.Set(pod.Labels)); {
			case selected && len(pod.OwnerReferences) == 0:
				w.patch(at, "", "{metadata: {ownerReferences: %s}}", asJSON(owners))
			case !metav1.IsControlledBy(pod, set):
			case !selected:
				w.patch(at, "", "{metadata: {ownerReferences: null}}")
			case !wanted:
				w.remove(at)
			}
		}
		if set.Status.ObservedGeneration != set.Generation {
			w.patch(w.here("statefulsets", set.Name), "status", "{status: {observedGeneration: %d}}", set.Generation)
		}
	}
}

func createPod(w *world, set *appsv1.StatefulSet, name string, owners []metav1.OwnerReference) {
	for _, claim := range set.Spec.VolumeClaimTemplates {
		claim.APIVersion, claim.Kind, claim.Name = "v1", "PersistentVolumeClaim", claim.Name+"-"+name
		w.send(http.MethodPost, w.here("persistentvolumeclaims", ""), "", []byte(asJSON(claim)))
	}
	pod := corev1.Pod{ObjectMeta: set.Spec.Template.ObjectMeta, Spec: set.Spec.Template.Spec}
	pod.APIVersion, pod.Kind, pod.Name, pod.OwnerReferences = "v1", "Pod", name, owners
	w.send(http.MethodPost, w.here("pods", ""), "", []byte(asJSON(pod)))
}

// network connects through pipes, since a socket would stop the clock. All listen before any dials.
type network map[string]*listener

type listener struct {
	connections chan net.Conn
	closed      context.Context
	close       func()
}

func (n network) listen(address string) net.Listener {
	l := &listener{connections: make(chan net.Conn)}
	l.closed, l.close = context.WithCancel(context.Background())
	n[address] = l
	return l
}

func (n network) dial(_ context.Context, _, address string) (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case n[address].connections <- server:
		return client, nil
	case <-n[address].closed.Done():
		return nil, syscall.ECONNREFUSED
	}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.connections:
		return conn, nil
	case <-l.closed.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error   { l.close(); return nil }
func (l *listener) Addr() net.Addr { return &net.TCPAddr{} }

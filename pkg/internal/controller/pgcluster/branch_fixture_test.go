package pgcluster

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/cache"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi/agentmeta"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// branchFixture is one cluster besides the healthy source shop, whose agents answer the operator.
type branchFixture struct {
	*fixture
	key       cache.ObjectName
	snapshots *dynamicfake.FakeDynamicClient
	holds     *holds
}

type holds struct {
	sync.Mutex
	all []agentapi.BranchHold
}

func (h *holds) last() agentapi.BranchHold {
	h.Lock()
	defer h.Unlock()
	return h.all[len(h.all)-1]
}

func (h *holds) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.Lock()
	defer h.Unlock()
	var hold agentapi.BranchHold
	if r.URL.Path == agentapi.PathBranchHold && json.NewDecoder(r.Body).Decode(&hold) == nil {
		h.all = append(h.all, hold)
	}
	fmt.Fprintf(w, `{"lsn": 42, "id": "backup%d"}`, len(h.all))
}

// honourDryRun does what the fake clients do not.
func honourDryRun(action clienttesting.Action) (bool, runtime.Object, error) {
	create := action.(clienttesting.CreateActionImpl)
	return len(create.CreateOptions.DryRun) > 0, create.Object, nil
}

// newBranch creates the branch pr in that namespace, and does not sync it.
func newBranch(t *testing.T, namespace string, change func(*v1alpha1.PGCluster)) *branchFixture {
	f := &branchFixture{fixture: healthy(t, 2), key: cache.NewObjectName(namespace, "pr"), holds: &holds{}}
	f.snapshots = dynamicfake.NewSimpleDynamicClient(runtime.NewScheme())
	f.snapshots.PrependReactor("create", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		object := action.(clienttesting.CreateAction).GetObject()
		return len(object.(metav1.Object).GetOwnerReferences()) == 0, object, nil // only a dry run has no owner
	})
	f.clients.Dynamic = f.snapshots
	f.kube.PrependReactor("create", "persistentvolumeclaims", honourDryRun)

	certificate, err := agentapi.ServerCertificate(string(read(f.fixture, f.secrets(), "shop.agent").Data[naming.KeyToken]))
	f.check(err)
	server := httptest.NewUnstartedServer(f.holds)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{*certificate}}
	server.StartTLS()
	t.Cleanup(server.Close)
	f.agents = server.Listener

	for i, member := range []string{m0, m1} {
		edit(f.fixture, f.pods(), member, func(pod *corev1.Pod) { pod.Spec.NodeName = fmt.Sprint("node", i) })
		edit(f.fixture, f.claims(), naming.Claim(member), func(claim *corev1.PersistentVolumeClaim) {
			claim.Spec.StorageClassName, claim.Spec.VolumeName = new("fast"), "volume-of-"+member
		})
	}
	f.settle()
	_, err = f.clients.Core.Namespaces().Create(t.Context(),
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace, Labels: map[string]string{"team": namespace}}}, metav1.CreateOptions{})
	f.check(err)
	source := f.cluster()
	branch := &v1alpha1.PGCluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "pr", Generation: 1},
		Spec:       resources.BranchSpec(source, source.Spec.Storage.Size), Status: v1alpha1.PGClusterStatus{ObservedGeneration: -1},
	}
	change(branch)
	_, err = f.howdah.HowdahV1alpha1().PGClusters(namespace).Create(t.Context(), branch, metav1.CreateOptions{})
	f.check(err)
	return f
}

func asItIs(*v1alpha1.PGCluster) {}

// of is the same fixture for another cluster.
func (f *branchFixture) of(namespace, name string) *branchFixture {
	other := *f
	other.key = cache.NewObjectName(namespace, name)
	return &other
}

// branch is nil once it has been deleted.
func (f *branchFixture) branch() *v1alpha1.PGCluster {
	cluster, err := f.howdah.HowdahV1alpha1().PGClusters(f.key.Namespace).Get(f.Context(), f.key.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	f.check(err)
	return cluster
}

func (f *branchFixture) editBranch(change func(*v1alpha1.PGCluster)) {
	edit(f.fixture, f.howdah.HowdahV1alpha1().PGClusters(f.key.Namespace), f.key.Name, change)
}

func (f *branchFixture) syncBranch() {
	f.refreshCache()
	_, _ = f.sync(f.Context(), f.key) // errors show in status
	f.takeEvents()
}

// until syncs until done, which may depend on a call in the background.
func (f *branchFixture) until(what string, done func() bool) {
	f.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("never saw %s: %+v", what, f.branch())
		}
		f.syncBranch()
	}
}

func (f *branchFixture) untilSaid(reason, words string) {
	f.Helper()
	f.until(reason+" with "+words, func() bool {
		for _, c := range f.branch().Status.Conditions {
			if c.Reason == reason && strings.Contains(c.Message, words) {
				return true
			}
		}
		return false
	})
}

func (f *branchFixture) untilMethod(method v1alpha1.BranchMethod) {
	f.Helper()
	f.until(string(method), func() bool { return f.branch().Status.Branch != nil && f.branch().Status.Branch.Method == method })
}

// claimWith finds a claim that is being copied into, or else returns nil.
func (f *branchFixture) claimWith(kind string) *corev1.PersistentVolumeClaim {
	claims, err := f.clients.Core.PersistentVolumeClaims("ns").List(f.Context(), metav1.ListOptions{})
	f.check(err)
	for _, claim := range claims.Items {
		if source := claim.Spec.DataSource; source != nil && source.Kind == kind {
			return &claim
		}
	}
	return nil
}

// awaitClaim also gives the claim the phase that the API server would.
func (f *branchFixture) awaitClaim(kind string) *corev1.PersistentVolumeClaim {
	f.Helper()
	f.until("a claim from a "+kind, func() bool { return f.claimWith(kind) != nil })
	claim := f.claimWith(kind)
	f.setPhase(claim, corev1.ClaimPending, "")
	return claim
}

func (f *branchFixture) setPhase(claim *corev1.PersistentVolumeClaim, phase corev1.PersistentVolumeClaimPhase, volume string) {
	edit(f.fixture, f.clients.Core.PersistentVolumeClaims(claim.Namespace), claim.Name, func(claim *corev1.PersistentVolumeClaim) {
		claim.Status.Phase, claim.Spec.VolumeName = phase, volume
	})
}

func (f *branchFixture) hasStatefulSet() bool {
	_, err := f.clients.Apps.StatefulSets(f.key.Namespace).Get(f.Context(), f.key.Name+"-main", metav1.GetOptions{})
	return err == nil
}

func (f *branchFixture) told() (config agentapi.Config, credentials agentapi.RepositoryCredentials) {
	config = configIn(read(f.fixture, f.clients.Core.ConfigMaps(f.key.Namespace), naming.Config(f.key.Name)))
	if secret, err := f.clients.Core.Secrets(f.key.Namespace).Get(f.Context(), naming.BackupSecret(f.key.Name), metav1.GetOptions{}); err == nil {
		f.check(json.Unmarshal(secret.Data[naming.KeyRepositories], &credentials))
	}
	return config, credentials
}

// serve does what the StatefulSet controller, the kubelet and the branch's agent would.
func (f *branchFixture) serve(systemID string, made agentapi.Branched) {
	f.Helper()
	f.until("the StatefulSet", f.hasStatefulSet)
	namespace, voter := f.key.Namespace, consensus.Voter{Member: f.key.Name + "-main-0", ID: "own"}
	set := read(f.fixture, f.clients.Apps.StatefulSets(namespace), f.key.Name+"-main")
	pod, claim := &corev1.Pod{ObjectMeta: set.Spec.Template.ObjectMeta, Spec: set.Spec.Template.Spec}, &set.Spec.VolumeClaimTemplates[0]
	pod.Name, pod.Status, pod.Labels[naming.LabelRole] = voter.Member, runningStatus, naming.RolePrimary
	claim.Name, claim.Status.Phase = naming.Claim(voter.Member), corev1.ClaimBound
	_, err := f.clients.Core.Pods(namespace).Create(f.Context(), pod, metav1.CreateOptions{})
	f.check(err)
	if _, err = f.clients.Core.PersistentVolumeClaims(namespace).Create(f.Context(), claim, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		f.check(err)
	}
	edit(f.fixture, f.clients.Coordination.Leases(namespace), naming.Lease(f.key.Name), func(lease *coordinationv1.Lease) {
		agentmeta.SetRecord(lease, consensus.Record{
			Lease: string(lease.UID), Revision: 1, Term: 2, SystemID: systemID, Cause: consensus.CauseCreated, Primary: voter,
			SyncQuorum: consensus.SyncQuorum{Voters: []consensus.Voter{voter}},
		})
	})
	f.until("a branch that is Ready", func() bool {
		config, _ := f.told()
		edit(f.fixture, f.clients.Core.Pods(namespace), voter.Member, func(pod *corev1.Pod) {
			text, err := json.Marshal(agentapi.Report{
				PodUID: string(pod.UID), ID: voter.ID, Term: 2, State: consensus.StatePrimary, Serving: true, Writable: true, LabelsReads: true,
				Revision: config.Revision, Catalog: agentapi.CatalogReport{Revision: config.Revision}, Branched: &made,
			})
			f.check(err)
			pod.Annotations[naming.AnnotationReport] = string(text)
		})
		return config.Branch == nil && meta.IsStatusConditionTrue(f.branch().Status.Conditions, v1alpha1.ConditionReady)
	})
}

// cloned returns a branch in the source's namespace that is Ready.
func cloned(t *testing.T, change func(*v1alpha1.PGCluster)) *branchFixture {
	f := newBranch(t, "ns", change)
	f.setPhase(f.awaitClaim("PersistentVolumeClaim"), corev1.ClaimBound, "clone")
	f.serve("8", agentapi.Branched{Method: agentapi.BranchFromVolume, Member: m1})
	return f
}

package pgcluster

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	clienttesting "k8s.io/client-go/testing"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

func (f *branchFixture) admitStaging(masking ...v1alpha1.Script) {
	f.editCluster(func(c *v1alpha1.PGCluster) {
		c.Spec.Branching = v1alpha1.Branching{
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"team": "staging"}}, Masking: masking,
		}
	})
}

func TestBranchIsACloneOfAStandby(t *testing.T) {
	f := newBranch(t, "ns", func(c *v1alpha1.PGCluster) { c.Spec.Branch.SQL = []string{"own"} })
	f.admitStaging(v1alpha1.Script{Database: "app", SQL: []string{"masking"}})
	claim := f.awaitClaim("PersistentVolumeClaim")
	if hold := f.holds.last(); claim.Name != "data-pr-main-0" || claim.Spec.DataSource.Name != naming.Claim(m1) ||
		claim.Annotations[resources.AnnotationSelectedNode] != "node1" || *claim.Spec.StorageClassName != "fast" || hold.After != 42 || hold.Branch != "ns/pr" {
		t.Fatalf("after %+v, the claim is %+v", hold, claim)
	}
	f.untilSaid(v1alpha1.ReasonBranching, "The storage is copying")
	if config, _ := f.told(); f.hasStatefulSet() || config.Branch == nil || config.Branch.Source != nil {
		t.Fatalf("before the clone exists, there must be no pod, and no initdb. The agent is told %+v", config.Branch)
	}

	f.setPhase(claim, corev1.ClaimBound, "clone")
	f.until("the StatefulSet", f.hasStatefulSet)
	config, credentials := f.told()
	if b, scripts := config.Branch, config.Scripts; b.Backup != "backup1" || b.Source.Member != m1 || len(b.Rebuild) > 0 ||
		len(scripts) != 2 || scripts[0].SQL[0] != "masking" || scripts[1].SQL[0] != "own" || scripts[1].Database != "app" {
		t.Errorf("the agent is told %+v, and %+v", b, scripts)
	}
	if !strings.HasPrefix(credentials.Branch.Name, config.Branch.Request+".") {
		t.Errorf("the key is for %q", credentials.Branch.Name)
	}

	f.serve("8", agentapi.Branched{Method: agentapi.BranchFromVolume, Member: m1})
	status := f.branch().Status
	if status.Branch.Phase != v1alpha1.BranchComplete || status.Branch.Method != v1alpha1.BranchVolumeClone ||
		status.Bootstrap.Method != v1alpha1.BootstrapBranch || !strings.Contains(status.Bootstrap.Message, "volume of "+m1) {
		t.Errorf("status has %+v and %+v", status.Branch, status.Bootstrap)
	}
	if config, credentials := f.told(); len(config.Scripts) > 0 || credentials != (agentapi.RepositoryCredentials{}) {
		t.Errorf("the agent still has %+v and a key for %q", config.Scripts, credentials.Branch.Name)
	}
}

func TestBranchFallsBackAndSaysWhy(t *testing.T) {
	f := newBranch(t, "ns", asItIs)
	claim := f.awaitClaim("PersistentVolumeClaim")
	_, err := f.clients.Core.Events("ns").Create(t.Context(), &corev1.Event{
		ObjectMeta: named("refusal"), InvolvedObject: corev1.ObjectReference{UID: claim.UID}, Type: corev1.EventTypeWarning,
		Message: "CSI driver does not support clone operations",
	}, metav1.CreateOptions{})
	f.check(err)

	claim = f.awaitClaim("VolumeSnapshot")
	f.syncBranch()
	snapshots := f.snapshots.Resource(resources.VolumeSnapshots).Namespace("ns")
	snapshot, err := snapshots.Get(t.Context(), claim.Spec.DataSource.Name, metav1.GetOptions{})
	f.check(err)
	if of, _, _ := unstructured.NestedString(snapshot.Object, "spec", "source", "persistentVolumeClaimName"); of != naming.Claim(m1) ||
		snapshot.GetOwnerReferences()[0].UID != claim.UID || claim.Annotations[naming.AnnotationBranchBackup] != m1+"/backup2" {
		t.Fatalf("the snapshot is %+v, for %+v", snapshot, claim)
	}
	f.check(unstructured.SetNestedField(snapshot.Object, "cannot find default snapshot class", "status", "error", "message"))
	_, err = snapshots.Update(t.Context(), snapshot, metav1.UpdateOptions{})
	f.check(err)

	f.until("the StatefulSet", f.hasStatefulSet)
	if claim := f.claimWith("VolumeSnapshot"); claim != nil {
		t.Fatalf("the pod would wait for %+v", claim)
	}
	f.serve("8", agentapi.Branched{Method: agentapi.BranchFromBaseBackup, Member: m1})
	if got := f.branch().Status.Branch; got.Method != v1alpha1.BranchBaseBackup || !strings.Contains(got.Message, "does not support clone") ||
		!strings.Contains(got.Message, "default snapshot class") {
		t.Errorf("status has %+v", got)
	}
}

func TestBranchSaysWhenTheStorageIgnoredTheClone(t *testing.T) {
	f := newBranch(t, "ns", asItIs)
	f.setPhase(f.awaitClaim("PersistentVolumeClaim"), corev1.ClaimBound, "empty")
	f.serve("8", agentapi.Branched{Method: agentapi.BranchFromBaseBackup, Member: m1, Fallback: "The volume held no clone"})
	if got := f.branch().Status.Branch; got.Method != v1alpha1.BranchBaseBackup || got.Message != "The volume held no clone" {
		t.Errorf("status has %+v", got)
	}
}

func TestBranchOfAHibernatedSourceComesFromItsRepository(t *testing.T) {
	for namespace, usesRepository := range map[string]bool{"ns": true, "staging": false} {
		f := newBranch(t, namespace, asItIs)
		f.admitStaging()
		f.editCluster(func(c *v1alpha1.PGCluster) {
			c.Spec.Hibernated, c.Status.Members = true, nil
			c.Spec.Backup = &v1alpha1.Backup{Repository: v1alpha1.Repository{GCS: &v1alpha1.GCSRepository{Bucket: "backups"}}}
			c.Status.Backup = &v1alpha1.BackupStatus{Archive: "7-a", LastBackup: "first", RecoverableFrom: new(metav1.Now()), LastBackupTime: new(metav1.Now())}
		})
		if !usesRepository {
			f.untilSaid(v1alpha1.ReasonClusterNotAvailable, "No member of PGCluster ns/shop serves")
			continue
		}
		f.until("the StatefulSet", f.hasStatefulSet)
		if config, _ := f.told(); config.Backup.Restore == nil || config.Backup.Restore.Archive != "7-a" || config.Backup.Repository != nil {
			t.Errorf("the agent is told %+v", config.Backup)
		}
	}
}

func TestBranchIsRefused(t *testing.T) {
	for words, change := range map[string]func(*v1alpha1.PGCluster){
		"has data of PostgreSQL 17": func(c *v1alpha1.PGCluster) { c.Spec.Version = intstr.FromInt32(18) },
		"Secret shop-app holds a password": func(c *v1alpha1.PGCluster) {
			c.Spec.Roles = []v1alpha1.Role{{Name: "app", PasswordSecretName: "shop-app"}}
		},
		"Secret shop-app holds a password of": func(c *v1alpha1.PGCluster) {
			c.Spec.Superuser = &v1alpha1.Superuser{PasswordSecretName: "shop-app"}
		},
		"the spec is invalid": func(c *v1alpha1.PGCluster) {
			c.Spec.Branch.SQL = slices.Repeat([]string{strings.Repeat("x", 60_000)}, 3)
		},
	} {
		f := newBranch(t, "ns", change)
		f.until(words, func() bool {
			return slices.ContainsFunc(f.branch().Status.Conditions, func(c metav1.Condition) bool { return strings.Contains(c.Message, words) })
		})
		if f.hasStatefulSet() || f.claimWith("PersistentVolumeClaim") != nil {
			t.Errorf("%s: the copy has begun", words)
		}
	}
}

func TestBranchInAnotherNamespaceGetsTheCloneOnceAdmitted(t *testing.T) {
	f := newBranch(t, "staging", func(c *v1alpha1.PGCluster) { c.Spec.Storage.Size = resource.MustParse("100Ti") })
	f.untilSaid(v1alpha1.ReasonClusterNotFound, "does not exist, or does not admit namespace staging")
	if _, credentials := f.told(); credentials.Branch.Secret != "" || f.claimWith("PersistentVolumeClaim") != nil || f.hasStatefulSet() {
		t.Fatal("the branch got something of a source that does not admit it")
	}

	f.admitStaging()
	transfer := f.awaitClaim("PersistentVolumeClaim")
	if status := f.settle(); f.claimWith("PersistentVolumeClaim") == nil || status.Phase != v1alpha1.PhaseRunning {
		t.Fatalf("the source did not leave the claim alone: %+v", status)
	}
	volumes := f.clients.Core.PersistentVolumes()
	_, err := volumes.Create(t.Context(), &corev1.PersistentVolume{ObjectMeta: named("clone"), Spec: corev1.PersistentVolumeSpec{
		ClaimRef: &corev1.ObjectReference{Namespace: "ns", Name: transfer.Name, UID: transfer.UID},
	}}, metav1.CreateOptions{})
	f.check(err)
	f.setPhase(transfer, corev1.ClaimBound, "clone")
	f.untilSaid(v1alpha1.ReasonBranching, "being handed over")
	own := read(f.fixture, f.clients.Core.PersistentVolumeClaims("staging"), "data-pr-main-0")
	volume, err := volumes.Get(t.Context(), "clone", metav1.GetOptions{})
	f.check(err)
	if ref := volume.Spec.ClaimRef; ref.UID != own.UID || ref.Namespace != "staging" || own.Spec.VolumeName != "clone" || own.Spec.DataSource != nil {
		t.Fatalf("the volume refers to %+v, and the claim is %+v", ref, own)
	}
	if there, here := transfer.Spec.Resources.Requests.Storage(), own.Spec.Resources.Requests.Storage(); there.String() != "1Gi" || !here.Equal(*there) {
		t.Fatalf("the claim in the source's namespace asks for %s, and the branch's for %s", there, here)
	}

	f.setPhase(transfer, corev1.ClaimLost, "clone")
	f.setPhase(own, corev1.ClaimBound, "clone")
	f.until("the StatefulSet", f.hasStatefulSet)
	if config, _ := f.told(); config.Branch.Backup != "backup1" {
		t.Errorf("the agent is told %+v", config.Branch)
	}
	f.editCluster(func(c *v1alpha1.PGCluster) { c.Spec.Branching = v1alpha1.Branching{} })
	f.untilSaid(v1alpha1.ReasonClusterNotFound, "does not admit")
	if config, credentials := f.told(); config.Branch.Source != nil || credentials.Branch.Secret != "" {
		t.Errorf("after the source has withdrawn, the agent is told %+v", config.Branch.Source)
	}
	if f.settle(); f.claimWith("PersistentVolumeClaim") != nil {
		t.Error("the source's namespace still has the claim")
	}
}

func TestBranchWithoutAVolumeCopy(t *testing.T) {
	f := newBranch(t, "staging", asItIs)
	f.admitStaging()
	f.kube.PrependReactor("get", "persistentvolumes", func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, nil, apierrors.NewForbidden(corev1.Resource("persistentvolumes"), "", errors.New("no"))
	})
	for words, f := range map[string]*branchFixture{
		"may not hand":                f,
		"another StorageClass":        newBranch(t, "ns", func(c *v1alpha1.PGCluster) { c.Spec.Storage.StorageClassName = new("cheap") }),
		"more than spec.storage.size": newBranch(t, "ns", func(c *v1alpha1.PGCluster) { c.Spec.Storage.Size = resource.MustParse("512Mi") }),
	} {
		f.untilMethod(v1alpha1.BranchBaseBackup)
		if got := f.branch().Status.Branch.Message; !strings.Contains(got, words) {
			t.Errorf("the message is %q, without %q", got, words)
		}
	}
}

func TestMaskingRunsInTheSourcesNamespace(t *testing.T) {
	f := newBranch(t, "staging", asItIs)
	f.admitStaging(v1alpha1.Script{Database: "app", SQL: []string{"masking"}})
	f.untilSaid(v1alpha1.ReasonBranching, "masking is running")
	f.advance(3 * time.Hour)
	if f.syncBranch(); meta.IsStatusConditionTrue(f.branch().Status.Conditions, v1alpha1.ConditionDegraded) {
		t.Errorf("a long masking counts as a failure: %+v", f.branch().Status.Conditions)
	}
	f.refreshCache()
	source, _, err := f.admitBranch(t.Context(), f.branch())
	f.check(err)
	masked := f.of("ns", source.MaskedCopy)
	if _, credentials := f.told(); credentials.Branch.Secret != "" || f.hasStatefulSet() || masked.branch().Spec.Storage.Size.String() != "2Gi" {
		t.Fatalf("the branch has begun before %+v", masked.branch())
	}

	masked.setPhase(masked.awaitClaim("PersistentVolumeClaim"), corev1.ClaimBound, "clone")
	masked.until("the StatefulSet", masked.hasStatefulSet)
	if config, _ := masked.told(); !slices.Equal(config.Branch.Rebuild, []string{"app"}) || len(config.Scripts) != 1 || len(config.Databases) > 0 {
		t.Fatalf("the masked copy is told %+v", config)
	}
	if set := read(f.fixture, f.clients.Apps.StatefulSets("ns"), source.MaskedCopy+"-main"); set.Spec.Template.Labels[naming.LabelInterimCopyOf] != "shop" {
		t.Errorf("no NetworkPolicy can select a pod with the labels %v", set.Spec.Template.Labels)
	}
	masked.serve("8", agentapi.Branched{Method: agentapi.BranchFromVolume, Member: m1})

	f.until("the StatefulSet", f.hasStatefulSet)
	config, credentials := f.told()
	token := string(read(f.fixture, f.secrets(), naming.AgentSecret(source.MaskedCopy)).Data[naming.KeyToken])
	if config.Branch.Source.Cluster != source.MaskedCopy || config.Branch.Backup != "" || len(config.Scripts) > 0 ||
		credentials.Branch.Agents != agentapi.NewBranchKey(token, "", time.Time{}).Agents {
		t.Fatalf("the branch is told %+v, and %+v", config.Branch.Source, config.Scripts)
	}
	if masked.syncBranch(); masked.branch() == nil {
		t.Fatal("the masked copy went while it was needed")
	}
	f.serve("9", agentapi.Branched{Method: agentapi.BranchFromBaseBackup})
	masked.until("the end of the masked copy", func() bool { return masked.branch() == nil })
}

func TestBranchWaitsWhileItsSourceIsMaskedForTwoOthers(t *testing.T) {
	f := newBranch(t, "staging", asItIs)
	f.admitStaging(v1alpha1.Script{Database: "app", SQL: []string{"masking"}})
	branches := f.howdah.HowdahV1alpha1().PGClusters("staging")
	for _, name := range []string{"first", "second"} {
		other := &v1alpha1.PGCluster{ObjectMeta: metav1.ObjectMeta{Namespace: "staging", Name: name, Generation: 1}, Spec: f.branch().Spec}
		_, err := branches.Create(t.Context(), other, metav1.CreateOptions{})
		f.check(err)
		f.of("staging", name).untilSaid(v1alpha1.ReasonBranching, "masking is running")
	}
	f.untilSaid(v1alpha1.ReasonBranching, "masked for 2 other branches")

	f.refreshCache()
	source, _, err := f.admitBranch(t.Context(), f.of("staging", "first").branch())
	f.check(err)
	f.check(branches.Delete(t.Context(), "first", metav1.DeleteOptions{}))
	masked := f.of("ns", source.MaskedCopy)
	masked.until("the end of the masked copy", func() bool { return masked.branch() == nil })
	f.untilSaid(v1alpha1.ReasonBranching, "masking is running")
}

func TestBranchIsNotDeletedForItsLabels(t *testing.T) {
	f := cloned(t, asItIs)
	f.editBranch(func(c *v1alpha1.PGCluster) {
		c.Labels, c.Annotations = map[string]string{naming.LabelInterimCopyOf: "shop"}, map[string]string{naming.AnnotationForBranch: "staging/pr"}
	})
	if f.syncBranch(); f.branch() == nil {
		t.Fatal("it was taken for a masked copy")
	}
}

func TestRefreshKeepsServicesAndSecrets(t *testing.T) {
	f := cloned(t, asItIs)
	service, secret := read(f.fixture, f.clients.Core.Services("ns"), "pr"), read(f.fixture, f.secrets(), "pr-app")
	old, request := f.claimWith("PersistentVolumeClaim"), state.BranchRequest(f.branch())

	members := f.cluster().Status.Members
	f.editCluster(func(c *v1alpha1.PGCluster) { c.Status.Members = nil })
	f.editBranch(func(c *v1alpha1.PGCluster) { c.Annotations = map[string]string{naming.AnnotationRefresh: "1"} })
	f.untilSaid(v1alpha1.ReasonClusterNotAvailable, "keeps its data until it can be refreshed")
	f.syncBranch()
	if !f.hasStatefulSet() {
		t.Fatal("the data was discarded with nothing to replace it")
	}

	f.editCluster(func(c *v1alpha1.PGCluster) { c.Status.Members = members })
	f.until("the new copy", func() bool { return f.branch().Status.Branch.ObservedRefresh == "1" })
	if status := f.branch().Status; status.SystemID != "" || state.BranchRequest(f.branch()) == request {
		t.Fatalf("status still describes the old copy: %+v", status)
	}
	claim := f.awaitClaim("PersistentVolumeClaim")
	f.setPhase(claim, corev1.ClaimBound, "second-clone")
	f.until("the StatefulSet", f.hasStatefulSet)
	if config, _ := f.told(); claim.UID == old.UID || !config.MayInitialize || config.Branch.Backup != "backup2" {
		t.Fatalf("the agent is told %+v", config)
	}
	f.serve("9", agentapi.Branched{Method: agentapi.BranchFromVolume, Member: m1})
	now := read(f.fixture, f.secrets(), "pr-app")
	if f.branch().Status.SystemID != "9" || read(f.fixture, f.clients.Core.Services("ns"), "pr").UID != service.UID ||
		now.UID != secret.UID || string(now.Data["uri"]) != string(secret.Data["uri"]) {
		t.Error("the address or the password has changed")
	}

	f.editBranch(func(c *v1alpha1.PGCluster) { c.Annotations = nil })
	if f.syncBranch(); f.branch().Status.Branch.Phase != v1alpha1.BranchComplete {
		t.Error("removing the annotation refreshes the branch")
	}
}

func TestOnlyABranchExpires(t *testing.T) {
	withTTL := func(c *v1alpha1.PGCluster) { c.Spec.Branch.TTLSeconds = 3600 }
	f := cloned(t, withTTL)
	uid := f.branch().UID
	f.advance(time.Hour - time.Second)
	if f.syncBranch(); f.branch() == nil || !f.branch().Status.Branch.ExpirationTime.Time.Equal(f.time.Now().Add(time.Second)) {
		t.Fatalf("a second before its end, it is %+v", f.branch())
	}
	f.advance(time.Second)
	if f.syncBranch(); f.branch() != nil || f.claimWith("PersistentVolumeClaim").OwnerReferences[0].UID != uid {
		t.Fatal("the branch or its volume stays")
	}

	for name, change := range map[string]func(*v1alpha1.PGCluster){
		"paused":             func(c *v1alpha1.PGCluster) { c.Spec.Paused = true },
		"no longer a branch": func(c *v1alpha1.PGCluster) { c.Spec.Branch = nil },
	} {
		f := cloned(t, withTTL)
		f.editBranch(func(c *v1alpha1.PGCluster) {
			change(c)
			c.Annotations = map[string]string{naming.AnnotationRefresh: "1"}
		})
		f.advance(2 * time.Hour)
		for range 5 {
			f.syncBranch()
		}
		if f.branch() == nil || !f.hasStatefulSet() {
			t.Errorf("%s: its data is gone", name)
		}
	}
}

func TestBranchLeavesAnEarlierClustersDataAlone(t *testing.T) {
	for name, labels := range map[string]map[string]string{"data-pr-main-0": nil, "data-pr-east-2": naming.RackLabels("pr", "east")} {
		f := newBranch(t, "ns", func(c *v1alpha1.PGCluster) { c.Spec.Branch.TTLSeconds = 1 })
		retained, err := f.claims().Create(t.Context(),
			&corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}, metav1.CreateOptions{})
		f.check(err)
		f.untilSaid(v1alpha1.ReasonRetainedClaims, name)
		f.advance(time.Hour)
		f.editBranch(func(c *v1alpha1.PGCluster) { c.Annotations = map[string]string{naming.AnnotationRefresh: "1"} })
		for range 5 {
			f.syncBranch()
		}
		if now := read(f.fixture, f.claims(), name); now.ResourceVersion != retained.ResourceVersion || f.branch() == nil || f.hasStatefulSet() {
			t.Errorf("the claim has become %+v", now)
		}
	}
}

func TestBranchTakesNoPasswordFromAnAliasOfItsSource(t *testing.T) {
	f := newBranch(t, "ns", func(c *v1alpha1.PGCluster) { c.Spec.Superuser = &v1alpha1.Superuser{PasswordSecretName: "root"} })
	f.editCluster(func(c *v1alpha1.PGCluster) {
		c.Spec.Superuser = &v1alpha1.Superuser{SecretAliases: []v1alpha1.SecretAlias{{Name: "root"}}}
	})
	f.untilSaid(v1alpha1.ReasonBranchRefused, "Secret root holds a password")
}

// A GitOps tool does this to a branch that has expired.
func TestBranchIsCreatedAgainBeforeTheLastOneIsGone(t *testing.T) {
	f := cloned(t, asItIs)
	clusters, set := f.howdah.HowdahV1alpha1().PGClusters("ns"), read(f.fixture, f.clients.Apps.StatefulSets("ns"), "pr-main")
	again := &v1alpha1.PGCluster{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "pr", Generation: 1}, Spec: f.branch().Spec}
	f.check(clusters.Delete(t.Context(), "pr", metav1.DeleteOptions{}))
	f.syncBranch()
	_, err := clusters.Create(t.Context(), again, metav1.CreateOptions{})
	f.check(err)
	f.untilSaid(v1alpha1.ReasonWaitingForObject, "must be gone first")
	f.syncBranch()
	if status := f.branch().Status; status.SystemID != "" || status.Primary != "" || status.Branch != nil {
		t.Errorf("status describes the earlier branch: %+v", status)
	}
	if now := read(f.fixture, f.clients.Apps.StatefulSets("ns"), "pr-main"); now.ResourceVersion != set.ResourceVersion {
		t.Errorf("the earlier branch's StatefulSet now belongs to %+v", now.OwnerReferences)
	}
}

func TestOneFailedRequestDoesNotCancelACopy(t *testing.T) {
	f := newBranch(t, "staging", func(c *v1alpha1.PGCluster) {
		c.Spec.Storage.StorageClassName, c.Spec.Branch.SQL = new("cheap"), []string{"own"}
	})
	f.admitStaging()
	f.until("the StatefulSet", f.hasStatefulSet)
	config, credentials := f.told()
	f.kube.PrependReactor("get", "namespaces", func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, nil, apierrors.NewServiceUnavailable("later")
	})
	f.syncBranch()
	if now, keys := f.told(); config.Branch.Source == nil || now.Revision != config.Revision || keys != credentials {
		t.Errorf("the agent was told %+v, and is told %+v", config.Branch, now.Branch)
	}
}

func TestRestoreTellsAgentsItsSQL(t *testing.T) {
	f := newFixture(t, 1)
	restore := &v1alpha1.Restore{Source: v1alpha1.RestoreSource{Archive: &v1alpha1.ArchiveSource{
		Cluster: "old", Repository: v1alpha1.Repository{GCS: &v1alpha1.GCSRepository{Bucket: "backups"}},
	}}}
	restore.SQL, restore.Scripts = []string{"last"}, []v1alpha1.Script{{Database: "orders", SQL: []string{"first"}}}
	f.editCluster(func(c *v1alpha1.PGCluster) { c.Spec.Bootstrap.Restore = restore })
	f.settle()
	config := f.config()
	if s := config.Scripts; len(s) != 2 || s[0].Database != "orders" || s[1].Database != "app" || s[1].Field != "spec.bootstrap.restore" ||
		config.Backup.Requested.Scripts != agentapi.DigestOf(s) || config.Backup.Restore.Cluster != "old" {
		t.Fatalf("agents are told %+v", config)
	}
	f.editCluster(func(c *v1alpha1.PGCluster) {
		c.Spec.Bootstrap.Restore.SQL = slices.Repeat([]string{strings.Repeat("x", 60_000)}, 3)
	})
	f.expectCondition(v1alpha1.ConditionStalled, v1alpha1.ReasonInvalidSpec, "characters of SQL at most")
	if config := f.config(); config.MayInitialize || config.Backup.Restore.Cluster != "" {
		t.Errorf("agents would restore without the SQL: %+v", config.Backup.Restore)
	}
}

package cli

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	osexec "os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	kubefake "k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	howdahfake "github.com/howdah-operator/howdah/pkg/client/clientset/versioned/fake"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/inspect"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/manifest"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi/agentmeta"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/status"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/kube"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

var update = flag.Bool("update", false, "rewrite the files in testdata that hold expected output")

var now = time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)

const (
	m0, m1, m2 = "shop-main-0", "shop-main-1", "shop-main-2"
	agentToken = "t0ken-of-the-agents"
)

func ago(d time.Duration) metav1.Time { return metav1.NewTime(now.Add(-d)) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// shop is a manifest, with more lines of its spec.
func shop(more ...string) string {
	spec := map[string]string{"version": "17", "members": "3", "storage": "{size: 1Gi}"}
	text := "apiVersion: howdah.dev/v1alpha1\nkind: PGCluster\nmetadata: {name: shop}\nspec:\n"
	for _, line := range more {
		key, _, _ := strings.Cut(line, ":")
		delete(spec, key)
		text += "  " + line + "\n"
	}
	for _, key := range []string{"version", "members", "storage"} {
		if spec[key] != "" {
			text += "  " + key + ": " + spec[key] + "\n"
		}
	}
	return text
}

// world is a fake Kubernetes with one cluster, which a test changes before it runs a command.
type world struct {
	cluster *v1alpha1.PGCluster
	state.Objects
	record   consensus.Record
	reports  map[string]*agentapi.Report
	operator *coordinationv1.Lease
	// kube and howdah hold further objects.
	kube, howdah []runtime.Object
	// lag is absent for an agent that does not answer.
	lag map[string]consensus.LSN
	// replayLag is absent for an agent of v0.1.0.
	replayLag map[string]consensus.LSN
	logs      map[string]string
	forbidden []string
	// libraries are those that the primary has preloaded.
	libraries string
	// unlogged are the unlogged tables of the database app.
	unlogged []string
	// servers are the members' PostgreSQL, in a test that has real ones. pooler is the address of every pooler.
	servers map[string]*server
	pooler  string
	// writes are the requests that were not reads.
	writes []string
}

func healthyWorld(spec ...string) *world {
	stored, errs := manifest.Check(must(manifest.Read("", strings.NewReader(shop(spec...))))[0].Object, nil)
	if len(errs) > 0 {
		panic(fmt.Sprint(errs))
	}
	w := &world{
		cluster: must(manifest.Decode[v1alpha1.PGCluster](stored)),
		record:  consensus.Record{Lease: "lease", Revision: 1, Term: 1, SystemID: "7", Cause: consensus.CauseCreated},
		reports: map[string]*agentapi.Report{}, lag: map[string]consensus.LSN{}, logs: map[string]string{},
		replayLag: map[string]consensus.LSN{},
		operator: &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Namespace: "howdah-system", Name: "howdah"},
			Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("a"), LeaseDurationSeconds: new(int32(15)), RenewTime: &metav1.MicroTime{Time: now}},
		},
	}
	w.cluster.Namespace, w.cluster.UID, w.cluster.Generation = "ns", "shop", 1
	named := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: "ns", Name: name, UID: types.UID(name), Labels: naming.RackLabels("shop", "main"), CreationTimestamp: ago(time.Hour)}
	}
	image := must(v1alpha1.DefaultImage("17"))
	revision := func() map[string]string {
		return map[string]string{naming.AnnotationPodRevision: naming.Hash(map[string]string{"image": image})}
	}
	set := &appsv1.StatefulSet{ObjectMeta: named("shop-main"), Spec: appsv1.StatefulSetSpec{Replicas: new(w.cluster.Spec.Members)}}
	set.Spec.Template.Annotations = revision()
	w.Objects = state.Objects{
		Lease: &coordinationv1.Lease{ObjectMeta: named(naming.Lease("shop"))}, Account: &corev1.ServiceAccount{ObjectMeta: named(naming.Account("shop"))},
		StatefulSets: map[string]*appsv1.StatefulSet{set.Name: set}, Pods: map[string]*corev1.Pod{}, Claims: map[string]*corev1.PersistentVolumeClaim{},
	}
	w.Lease.UID = "lease"
	names := []string{m0, m1, m2}[:w.cluster.Spec.Members]
	for i, name := range names {
		id, size := consensus.Identity(fmt.Sprint("id", i)), corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
		w.record.Voters = append(w.record.Voters, consensus.Voter{Member: name, ID: id})
		w.Pods[name] = &corev1.Pod{
			ObjectMeta: named(name),
			Spec:       corev1.PodSpec{NodeName: fmt.Sprint("node", i+1), Containers: []corev1.Container{{Name: naming.ContainerPostgres}}},
			Status: corev1.PodStatus{
				Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
				ContainerStatuses: []corev1.ContainerStatus{{Name: naming.ContainerPostgres, Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}},
			},
		}
		w.Pods[name].Annotations = revision()
		w.Claims[naming.Claim(name)] = &corev1.PersistentVolumeClaim{
			ObjectMeta: named(naming.Claim(name)),
			Spec:       corev1.PersistentVolumeClaimSpec{StorageClassName: new("standard"), Resources: corev1.VolumeResourceRequirements{Requests: size}},
			Status:     corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, Capacity: size},
		}
		w.reports[name] = &agentapi.Report{PodUID: name, ID: id, Serving: true, Settings: agentapi.SettingsReport{Supported: true}, PostgresVersion: "17.6", Disk: agentapi.DiskReport{SizeBytes: 1 << 30, UsedPercent: 15}}
		w.lag[name] = consensus.LSN(i * i * 1536)
		w.replayLag[name] = w.lag[name]
		w.cluster.Status.Members = append(w.cluster.Status.Members, v1alpha1.MemberStatus{Name: name, Zone: "zone-" + string(rune('a'+i))})
	}
	w.record.RequiredStandbys = len(names) / 2
	w.elect(m0, names...)
	if w.record.Standby = w.cluster.Spec.Standby != nil; w.record.Standby {
		w.reports[m0].State, w.reports[m0].Writable, w.reports[m0].Standby.CaughtUp = consensus.StateFollowing, false, true
	}
	w.cluster.Status.ObservedGeneration = 1
	w.sync()
	return w
}

// elect has the members that are up follow a primary.
func (w *world) elect(primary string, up ...string) {
	for _, name := range up {
		report, role := w.reports[name], naming.RoleStandby
		report.Term, report.State, report.Writable, report.Hears = w.record.Term, consensus.StateStreaming, name == primary, nil
		if name == primary {
			w.record.Primary, report.State, role = consensus.Voter{Member: name, ID: report.ID}, consensus.StatePrimary, naming.RolePrimary
		}
		for _, peer := range up {
			if peer != name {
				report.Hears = append(report.Hears, peer)
			}
		}
		w.Pods[name].Labels[naming.LabelRole] = role
	}
}

// losePrimary kills its node, and has the others elect shop-main-1. Its pod goes on claiming to be the primary.
func (w *world) losePrimary() {
	delete(w.lag, m0)
	w.lag[m1], w.record.Term, w.record.Cause, w.record.Former = 0, 2, consensus.CauseSilent, m0
	w.elect(m1, m1, m2)
	w.kube = append(w.kube, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node1"}, Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{
		{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, LastTransitionTime: ago(time.Minute), Message: "Kubelet stopped posting node status."},
	}}})
}

func (w *world) stopOperator() { w.operator.Spec.RenewTime.Time = now.Add(-time.Hour) }

func (w *world) publish() {
	agentmeta.SetRecord(w.Lease, w.record)
	for name, report := range w.reports {
		w.Pods[name].Annotations[naming.AnnotationReport] = string(must(json.Marshal(report)))
	}
}

// sync does what a running operator would to status.
func (w *world) sync() {
	w.publish()
	_, w.cluster.Status = status.Assess(w.cluster, w.Objects, now)
}

func (w *world) event(about metav1.Object, eventType, reason, message string, age time.Duration) {
	w.kube = append(w.kube, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: "ns", Name: fmt.Sprint("event", len(w.kube))},
		InvolvedObject: corev1.ObjectReference{Name: about.GetName(), UID: about.GetUID()}, Type: eventType, Reason: reason, Message: message, LastTimestamp: ago(age),
	})
}

// log adds a line as the kubelet gives it.
func (w *world) log(pod string, age time.Duration, line string) {
	w.logs[pod] += ago(age).Format(time.RFC3339Nano) + " " + line + "\n"
}

func (w *world) open(*targetOptions) (inspect.Source, error) {
	w.publish()
	objects := append([]runtime.Object{w.operator, w.Lease, w.Account, w.StatefulSets["shop-main"], &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: naming.AgentSecret("shop"), Labels: naming.ClusterLabels("shop")},
		Data:       map[string][]byte{naming.KeyToken: []byte(agentToken), naming.KeyPasswords: []byte(`{"app": "pa55<word> of app"}`)},
	}}, w.kube...)
	for name, pod := range w.Pods {
		objects = append(objects, pod, w.Claims[naming.Claim(name)])
	}
	k, h := kubefake.NewSimpleClientset(objects...), howdahfake.NewSimpleClientset(append(w.howdah, w.cluster)...)
	for _, fake := range []*clienttesting.Fake{&k.Fake, &h.Fake} {
		fake.PrependReactor("*", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
			if verb := action.GetVerb(); verb != "get" && verb != "list" {
				w.writes = append(w.writes, verb+" "+action.GetResource().Resource)
			}
			return false, nil, nil
		})
		for _, name := range w.forbidden {
			fake.PrependReactor("*", name, func(action clienttesting.Action) (bool, runtime.Object, error) {
				return true, nil, apierrors.NewForbidden(action.GetResource().GroupResource(), "", errors.New("not for you"))
			})
		}
	}
	return inspect.Source{
		Clients: kube.Clients{
			Core: k.CoreV1(), Apps: k.AppsV1(), Policy: k.PolicyV1(), Coordination: k.CoordinationV1(), Storage: k.StorageV1(), Networking: k.NetworkingV1(), Howdah: h,
		},
		Namespace: "ns", Now: func() time.Time { return now },
		Ask: func(_ context.Context, pod *corev1.Pod, token string) (agentapi.Status, error) {
			lag, answers := w.lag[pod.Name]
			if !answers || token != agentToken {
				return agentapi.Status{}, context.DeadlineExceeded
			}
			status := agentapi.Status{Report: *w.reports[pod.Name], Position: &consensus.Position{LSN: 1<<30 - lag}}
			if behind, known := w.replayLag[pod.Name]; known {
				status.Replayed = 1<<30 - behind
			}
			if status.Report.State == consensus.StateFollowing {
				status.Lag = &agentapi.Lag{Bytes: 5 << 20, Connected: true}
			}
			return status, nil
		},
		Run: w.runProgram, Output: w.output, Dial: w.dial, Forward: w.forward,
		Log: func(_ context.Context, pod *corev1.Pod, _ *corev1.PodLogOptions) (io.ReadCloser, error) {
			if _, up := w.lag[pod.Name]; !up {
				return nil, errors.New("no route to host")
			}
			return io.NopCloser(strings.NewReader(w.logs[pod.Name])), nil
		},
	}, nil
}

// runProgram fakes psql, and runs the real postgres -C, which needs no server.
func (w *world) runProgram(ctx context.Context, pod *corev1.Pod, argv ...string) (string, error) {
	if _, up := w.lag[pod.Name]; !up {
		return "", errors.New("no route to host")
	} else if argv[0] == "psql" {
		return `{"work_mem": {"value": "4096"}, "max_connections": {"value": "100", "restart": true},
			"shared_buffers": {"value": "16384", "restart": true}, "shared_preload_libraries": {"value": "` + w.libraries + `", "restart": true}}`, nil
	} else if argv[0] == "env" {
		return w.answerLookup(argv[len(argv)-1]), nil
	}
	out, err := osexec.CommandContext(ctx, "../../../.deps/postgresql-17/bin/"+argv[0], argv[1:]...).CombinedOutput()
	return string(out), err
}

type outcome struct {
	code           int
	stdout, stderr string
}

func (w *world) run(stdin string, args ...string) outcome {
	var stdout, stderr strings.Builder
	code := Execute(newRootCommand(w.open), append([]string{"howdah"}, args...), strings.NewReader(stdin), &stdout, &stderr)
	return outcome{code, stdout.String(), stderr.String()}
}

// offline runs a command that must ask no Kubernetes: there is no cluster in this world to open.
func offline(stdin string, args ...string) outcome { return new(world).run(stdin, args...) }

// transcript is a series of commands, to compare with a file.
type transcript struct{ strings.Builder }

func (t *transcript) add(title string, o outcome) {
	fmt.Fprintf(t, "=== %s: exit %d\n%s", title, o.code, o.stdout)
	if o.stderr != "" {
		fmt.Fprintf(t, "--- stderr\n%s", o.stderr)
	}
	t.WriteString("\n")
}

func (t *transcript) compare(test *testing.T, name string) {
	test.Helper()
	path, got := filepath.Join("testdata", name+".txt"), strings.ReplaceAll(t.String(), must(v1alpha1.DefaultImage("17")), "IMAGE")
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			test.Fatal(err)
		}
	}
	if diff := cmp.Diff(string(must(os.ReadFile(path))), got); diff != "" {
		test.Errorf("%s (-want +got); if the change is right, run the test with -update:\n%s", path, diff)
	}
}

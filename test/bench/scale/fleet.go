package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	clientv1alpha1 "github.com/howdah-operator/howdah/pkg/client/clientset/versioned/typed/api/v1alpha1"
	"github.com/howdah-operator/howdah/test/framework/controlplane"
)

const (
	perNamespace = 10
	// nodes is a multiple of the three zones.
	nodes   = 30
	managed = "app.kubernetes.io/managed-by=howdah"
)

// fleet is a control plane of its own, with PGClusters in it.
type fleet struct {
	ctx    context.Context
	stop   func()
	size   int
	root   string
	plane  *controlplane.ControlPlane
	audit  *audit
	kube   kubernetes.Interface
	howdah clientv1alpha1.HowdahV1alpha1Interface

	operator *controlplane.Operator
	fakes    *fakes
	// oldAgents makes the simulated agents treat connections as those of v0.1.0 do.
	oldAgents bool
	// objects is how many the operator made for each cluster.
	objects int
	// empty is the usage of an operator that has no cluster.
	empty usage
	// edits counts those that have been made.
	edits int
}

// newFleet starts no operator.
func newFleet(ctx context.Context, size int, controllers ...string) (_ *fleet, err error) {
	f := &fleet{size: size}
	if f.root, err = controlplane.Root(); err != nil {
		return nil, err
	}
	if f.audit, err = newAudit(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	f.ctx, f.stop = ctx, sync.OnceFunc(func() {
		cancel()
		if f.plane != nil {
			f.plane.Stop()
		}
		_ = os.RemoveAll(f.audit.dir) // only temporary files are left behind
	})
	defer func() {
		if err != nil {
			f.stop()
		}
	}()
	f.plane, err = controlplane.Start(ctx, controlplane.Options{
		CRDs: []string{filepath.Join(f.root, "manifests", "install.yaml")}, Controllers: controllers, ServerFlags: f.audit.serverFlags(),
		OperatorEnv: []string{"GOGC=" + os.Getenv("GOGC")},
	})
	if err != nil {
		return nil, err
	}
	f.kube, f.howdah = kubernetes.NewForConfigOrDie(f.plane.Config), clientv1alpha1.NewForConfigOrDie(f.plane.Config)
	class := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: storageClass}, Provisioner: provisioner}
	if _, err := f.kube.StorageV1().StorageClasses().Create(ctx, class, metav1.CreateOptions{}); err != nil {
		return nil, err
	}
	if err := each(nodes, f.addNode); err != nil {
		return nil, err
	}
	if err := each(f.namespaces(), func(i int) error { return f.addNamespace(f.key(i).Namespace) }); err != nil {
		return nil, err
	}
	return f, each(size, func(i int) error { return f.addCluster(f.key(i), v1alpha1.DeletionPolicyRetain) })
}

// each calls do for 0 to n-1, with as many workers as the operator has.
func each(n int, do func(int) error) error {
	calls, failed := errgroup.WithContext(context.Background())
	calls.SetLimit(workers)
	for i := 0; i < n && failed.Err() == nil; i++ {
		calls.Go(func() error { return do(i) })
	}
	return calls.Wait()
}

func (f *fleet) namespaces() int { return max(1, f.size/perNamespace) }

func (f *fleet) key(i int) cache.ObjectName {
	return cache.NewObjectName(fmt.Sprint("team", i%f.namespaces()), fmt.Sprint("shop", i))
}

func nodeName(i int) string { return fmt.Sprint("node", i%nodes) }

func (f *fleet) addNode(i int) error {
	_, err := f.kube.CoreV1().Nodes().Create(f.ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{
		Name: nodeName(i), Labels: map[string]string{corev1.LabelTopologyZone: fmt.Sprint("zone", i%3)},
	}}, metav1.CreateOptions{})
	return err
}

func (f *fleet) addNamespace(name string) error {
	_, err := f.kube.CoreV1().Namespaces().Create(f.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	return err
}

func (f *fleet) addSecret(key cache.ObjectName, field string, value []byte) error {
	_, err := f.kube.CoreV1().Secrets(key.Namespace).Create(f.ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: key.Name}, Data: map[string][]byte{field: value},
	}, metav1.CreateOptions{})
	return err
}

func passwordOf(key cache.ObjectName) cache.ObjectName {
	return cache.NewObjectName(key.Namespace, key.Name+"-password")
}

func clusterSpec(policy v1alpha1.DeletionPolicy) v1alpha1.PGClusterSpec {
	return v1alpha1.PGClusterSpec{
		Version: intstr.FromInt32(17), Members: members, Storage: v1alpha1.Storage{Size: resource.MustParse("1Gi")}, DeletionPolicy: policy,
	}
}

// addCluster does what a user would: it puts a password in a Secret, and refers to that.
func (f *fleet) addCluster(key cache.ObjectName, policy v1alpha1.DeletionPolicy) error {
	if err := f.addSecret(passwordOf(key), "password", []byte("for "+key.Name)); err != nil {
		return err
	}
	spec := clusterSpec(policy)
	spec.Roles = []v1alpha1.Role{{Name: "app", PasswordSecretName: v1alpha1.SecretName(passwordOf(key).Name)}}
	_, err := f.howdah.PGClusters(key.Namespace).Create(f.ctx, &v1alpha1.PGCluster{ObjectMeta: metav1.ObjectMeta{Name: key.Name}, Spec: spec}, metav1.CreateOptions{})
	return err
}

// startOperator returns once the replica's caches are full.
func (f *fleet) startOperator(flags ...string) (*controlplane.Operator, error) {
	operator, err := f.plane.StartOperator(f.ctx, filepath.Join(f.root, "bin", "howdah"), flags...)
	if err != nil {
		return nil, err
	}
	return operator, controlplane.WaitFor(f.ctx, func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, operator.URL+"/readyz", nil)
		if err != nil {
			return err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("the operator answers %s", response.Status)
		}
		return nil
	}, operator.Process)
}

// await polls done, which must make no request to the API server.
func (f *fleet) await(what string, done func() bool) error {
	err := wait.PollUntilContextTimeout(f.ctx, 20*time.Millisecond, 15*time.Minute, true, func(context.Context) (bool, error) { return done(), nil })
	if err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}

// settle returns the operator's requests since they were last taken, once it has made none for a while.
func (f *fleet) settle() (requests, error) {
	all := requests{}
	return all, wait.PollUntilContextTimeout(f.ctx, 3*time.Second, 5*time.Minute, false, func(context.Context) (bool, error) {
		more, err := f.audit.take()
		for request, n := range more {
			all[request] += n
		}
		return len(more) == 0, err
	})
}

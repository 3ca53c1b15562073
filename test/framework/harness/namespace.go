//go:build lab

package harness

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
)

// Container is the name of the container that runs PostgreSQL.
const Container = "postgres"

// Space is a namespace that holds one database cluster, and no other pod.
type Space struct {
	*Lab
	Namespace string
	// Database is the one that TrySQL uses. The default is app.
	Database string
}

// NewSpace makes a namespace that enforces the restricted Pod Security Standard, and lasts as long as the test.
func (l *Lab) NewSpace(prefix string) *Space {
	l.Helper()
	created, err := l.Kube.CoreV1().Namespaces().Create(l.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: prefix + "-",
		Labels:       map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}, metav1.CreateOptions{})
	l.Must(err)
	s := &Space{Lab: l, Namespace: created.Name}
	l.Cleanup(func() {
		if l.Failed() {
			s.dump()
		}
		s.Remove()
	})
	return s
}

// Remove starts to delete the namespace, and does not let its pods linger.
func (s *Space) Remove() {
	ctx := context.Background()
	err := s.Kube.CoreV1().Namespaces().Delete(ctx, s.Namespace, metav1.DeleteOptions{})
	if err == nil {
		err = s.Kube.CoreV1().Pods(s.Namespace).DeleteCollection(ctx,
			metav1.DeleteOptions{GracePeriodSeconds: ptr.To[int64](1)}, metav1.ListOptions{})
	}
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		s.Errorf("removing namespace %s: %v", s.Namespace, err)
	}
}

// dump logs what is needed to understand a failure.
func (s *Space) dump() {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	if namespace, err := s.Kube.CoreV1().Namespaces().Get(ctx, s.Namespace, metav1.GetOptions{}); err != nil ||
		namespace.DeletionTimestamp != nil {
		s.Logf("namespace %s is removed or out of reach (error: %v)", s.Namespace, err)
		return
	}
	show := func(args ...string) {
		out, err := s.Kubectl(ctx, "", args...)
		if err != nil {
			out += err.Error()
		}
		s.Logf("kubectl -n %s %s\n%s", s.Namespace, strings.Join(args, " "), out)
	}
	show("get", "pods,persistentvolumeclaims", "--output=wide", "--show-labels")
	show("get", "pgclusters,leases", "--output=yaml")
	show("get", "events", "--sort-by=.lastTimestamp")
	pods, _ := s.Kube.CoreV1().Pods(s.Namespace).List(ctx, metav1.ListOptions{})
	for _, pod := range pods.Items {
		s.Logf("annotations of %s: %v", pod.Name, pod.Annotations)
		show("logs", pod.Name, "--all-containers", "--tail=100")
		if Restarts(&pod) > 0 {
			show("logs", pod.Name, "--all-containers", "--tail=30", "--previous")
		}
	}
}

// Kubectl runs kubectl in the namespace.
func (s *Space) Kubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	return Run(ctx, stdin, append([]string{"kubectl", "--kubeconfig=" + s.kubeconfig, "--namespace=" + s.Namespace}, args...)...)
}

// Exec runs a program in a pod.
func (s *Space) Exec(pod string, argv ...string) (string, error) {
	return s.Kubectl(s.Context(), "", append([]string{"exec", pod, "--container=" + Container, "--"}, argv...)...)
}

// TrySQL runs statements as the superuser in the database app, and returns their rows, with | between values.
func (s *Space) TrySQL(pod, sql string) (string, error) {
	ctx, cancel := context.WithTimeout(s.Context(), 30*time.Second)
	defer cancel()
	return s.Kubectl(ctx, sql, "exec", "--stdin", pod, "--container="+Container, "--",
		"psql", "-XAtq", "--dbname="+cmp.Or(s.Database, "app"), "--set=ON_ERROR_STOP=1")
}

// Script is TrySQL for scripts that are large and slow, and takes more flags for psql. The script is stored before it
// runs, because kubectl gives up on a connection whose pings wait behind input that nobody reads.
func (s *Space) Script(ctx context.Context, pod, script string, flags ...string) (string, error) {
	const run = `f=$(mktemp) && cat >"$f" && exec <"$f" && rm "$f" && exec psql -XAtq --set=ON_ERROR_STOP=1 "$@"`
	args := []string{"exec", "--stdin", pod, "--container=" + Container, "--", "sh", "-c", run, "sh", "--dbname=" + cmp.Or(s.Database, "app")}
	return s.Kubectl(ctx, script, append(args, flags...)...)
}

// SQL is TrySQL that must succeed.
func (s *Space) SQL(pod, sql string) string {
	s.Helper()
	out, err := s.TrySQL(pod, sql)
	s.Must(err)
	return out
}

// AwaitSQL waits until a query gives that answer.
func (s *Space) AwaitSQL(pod, sql, want string) {
	s.Helper()
	s.Await(fmt.Sprintf("%q from %s to: %s", want, pod, sql), func() error {
		got, err := s.TrySQL(pod, sql)
		if err != nil {
			return err
		}
		return Expect(got == want, "got %q", got)
	})
}

// ListPods returns the pods, by name. It leaves out those of poolers.
func (s *Space) ListPods() ([]*corev1.Pod, error) {
	const noPoolers = "howdah.dev/component notin (pooler,named-pooler)"
	list, err := s.Kube.CoreV1().Pods(s.Namespace).List(s.Context(), metav1.ListOptions{LabelSelector: noPoolers})
	if err != nil {
		return nil, err
	}
	pods := make([]*corev1.Pod, len(list.Items))
	for i := range pods {
		pods[i] = &list.Items[i]
	}
	return pods, nil
}

// Pods is ListPods that must succeed.
func (s *Space) Pods() []*corev1.Pod {
	s.Helper()
	pods, err := s.ListPods()
	s.Must(err)
	return pods
}

// Pod returns one pod.
func (s *Space) Pod(name string) *corev1.Pod {
	s.Helper()
	pod, err := s.Kube.CoreV1().Pods(s.Namespace).Get(s.Context(), name, metav1.GetOptions{})
	s.Must(err)
	return pod
}

// AwaitNoPods waits until all pods are gone.
func (s *Space) AwaitNoPods() {
	s.Helper()
	s.Await("the pods to go", func() error {
		pods := s.Pods()
		return Expect(len(pods) == 0, "%d are left", len(pods))
	})
}

// Restarts returns how often a pod's container has been restarted.
func Restarts(pod *corev1.Pod) (n int32) {
	for _, status := range pod.Status.ContainerStatuses {
		n += status.RestartCount
	}
	return n
}

// ReplaceRestarted deletes the pods whose next restart the kubelet would delay.
func (s *Space) ReplaceRestarted() {
	s.Helper()
	for _, pod := range s.Pods() {
		if Restarts(pod) > 0 {
			s.Inject(s.DeletePod(pod))
		}
	}
}

// CheckReplication passes if all pods are ready, and PostgreSQL itself says that the others stream from the primary.
func (s *Space) CheckReplication(pods []*corev1.Pod, primary string) error {
	want := sets.New[string]()
	for _, pod := range pods {
		ready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		})
		if !ready || pod.DeletionTimestamp != nil {
			return fmt.Errorf("pod %s is not ready, or is being deleted", pod.Name)
		}
		if pod.Name != primary {
			want.Insert(pod.Status.PodIP)
		}
	}
	// pg_current_wal_lsn fails on a standby.
	out, err := s.TrySQL(primary, `SELECT pg_current_wal_lsn();
		SELECT host(client_addr) FROM pg_stat_replication WHERE state = 'streaming'`)
	if err != nil {
		return err
	}
	missing := want.Delete(strings.Fields(out)...)
	return Expect(missing.Len() == 0, "%v do not stream from %s", sets.List(missing), primary)
}

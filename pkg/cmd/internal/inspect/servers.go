package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/activity"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/collect"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/credentials"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// Finder finds the ways to some servers, as they are at the time of the call.
type Finder func(context.Context) (collect.Target, error)

// ClusterFinder finds a cluster's members, or only the one that is named. With a database, nothing of any other is read.
func (s Source) ClusterFinder(cluster, member, database string) Finder {
	return func(ctx context.Context) (collect.Target, error) {
		l, err := s.lookAt(ctx, cluster)
		if err != nil {
			return collect.Target{}, err
		}
		target := s.clusterTarget(l, func(m v1alpha1.MemberStatus) bool { return member == "" || m.Name == member })
		if target.Scope.Database = database; len(target.Servers) == 0 {
			return target, fmt.Errorf("%s has no member %s", cluster, cmp.Or(member, "yet"))
		}
		return target, nil
	}
}

func (s Source) lookAt(ctx context.Context, name string) (*Look, error) {
	cluster, err := s.Howdah.HowdahV1alpha1().PGClusters(s.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return s.Look(ctx, cluster, false)
}

func (s Source) clusterTarget(l *Look, wanted func(v1alpha1.MemberStatus) bool) collect.Target {
	name, namespace := l.Cluster.Name, l.Cluster.Namespace
	target := collect.Target{
		Scope: activity.Scope{Kind: "PGCluster", Namespace: namespace, Name: name, Cluster: name, ClusterNamespace: namespace},
	}
	for _, m := range l.Status.Members {
		if wanted(m) {
			target.Servers = append(target.Servers, s.server(l, m))
		}
	}
	return target
}

func (s Source) server(l *Look, m v1alpha1.MemberStatus) collect.Server {
	server := collect.Server{Name: m.Name, Slot: l.slot(m.Name)}
	if size := cmp.Or(m.WALVolumeSize, m.VolumeSize); size != nil {
		server.VolumeBytes = size.Value()
	}
	if !runs(m) {
		server.Down = fmt.Errorf("it is in state %s", m.State)
		return server
	}
	// During a major upgrade, a member's version is not the cluster's.
	number, _, _ := strings.Cut(m.PostgresVersion, ".")
	major, _ := strconv.Atoi(number) // with zero, only settings that every version knows are used
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: l.Cluster.Namespace, Name: m.Name}}
	server.Querier = collect.Psql{Major: major, Run: func(ctx context.Context, stdin string, argv ...string) ([]byte, error) {
		return s.Output(ctx, pod, stdin, argv...)
	}}
	return server
}

// runs reports whether a member has a container to run psql in.
func runs(m v1alpha1.MemberStatus) bool {
	return !slices.Contains([]string{state.MemberMissing, state.MemberPending, state.MemberDown, state.MemberHibernated}, m.State)
}

// mayAnswer is false of a member that would only make a command wait, after its agent has done so.
func (l *Look) mayAnswer(m v1alpha1.MemberStatus) bool {
	return runs(m) && m.State != state.MemberUnreachable && !l.unanswered(m.Name)
}

// slot names the slot that a member streams from, or is empty.
func (l *Look) slot(member string) string {
	if report := l.Report(member); report != nil && report.ID != "" {
		return naming.SlotPrefix + string(report.ID)
	}
	return ""
}

// TenantFinder finds the servers of a tenant's database: all members if the user may exec into them, and otherwise the
// primary, with the tenant's own login. With an address, it uses the login there in any case.
func (s Source) TenantFinder(ctx context.Context, tenant *v1alpha1.PGDatabase, address string) (Finder, error) {
	scope := activity.Scope{
		Kind: "PGDatabase", Namespace: tenant.Namespace, Name: tenant.Name, Database: tenant.Status.DatabaseName,
		Cluster: tenant.Spec.ClusterRef.Name, ClusterNamespace: cmp.Or(tenant.Spec.ClusterRef.Namespace, tenant.Namespace),
		Pooled: tenant.Spec.Pooler != nil,
	}
	if scope.Database == "" {
		return nil, fmt.Errorf("PGDatabase %s has no database yet. See: howdah why pgdatabase/%[1]s -n %s", tenant.Name, tenant.Namespace)
	}
	owner := s.In(scope.ClusterNamespace)
	if address == "" {
		switch err := owner.tryExec(ctx, scope.Cluster); {
		case err == nil:
			return func(ctx context.Context) (collect.Target, error) {
				target, err := owner.ClusterFinder(scope.Cluster, "", "")(ctx)
				target.Scope = scope
				return target, err
			}, nil
		case !apierrors.IsForbidden(err):
			return nil, err
		}
	}
	return func(ctx context.Context) (collect.Target, error) {
		login, err := s.In(tenant.Namespace).tenantLogin(ctx, tenant, address)
		target := collect.Target{Scope: scope, Servers: []collect.Server{{Name: "primary", Querier: login}}}
		target.Scope.Login = login.User
		return target, err
	}, nil
}

// tryExec fails if the cluster cannot be read, or if the user may not run programs in its pods.
func (s Source) tryExec(ctx context.Context, cluster string) error {
	l, err := s.lookAt(ctx, cluster)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(l.Status.Members, l.mayAnswer)
	if i < 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, nodeTimeout)
	defer cancel()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: l.Status.Members[i].Name}}
	if _, err := s.Output(ctx, pod, "", "psql", "--version"); apierrors.IsForbidden(err) {
		return err
	}
	return nil
}

// tenantLogin needs only the tenant's namespace. It prefers the primary to a pooler, whose connections a lock queue can
// use up.
func (s Source) tenantLogin(ctx context.Context, tenant *v1alpha1.PGDatabase, address string) (collect.Login, error) {
	secret, err := s.Core.Secrets(s.Namespace).Get(ctx, naming.DatabaseSecret(tenant.Name), metav1.GetOptions{})
	if err != nil {
		return collect.Login{}, err
	}
	value := func(key string) string { return string(secret.Data[key]) }
	login := collect.Login{Database: tenant.Status.DatabaseName, User: value(credentials.KeyUser), Password: value(naming.KeyPassword)}
	if login.User == "" {
		return login, fmt.Errorf("the Secret %s has no login yet", secret.Name)
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = cmp.Or(address, value("direct-host"), value("host")), strconv.Itoa(naming.PortPostgres)
	}
	login.Routes = []collect.Route{{Name: net.JoinHostPort(host, port), Host: host, Dial: func(ctx context.Context) (net.Conn, error) {
		conn, err := s.Dial(ctx, net.JoinHostPort(host, port))
		if err != nil && address == "" && tenant.Spec.Pooler == nil {
			err = fmt.Errorf("%w. From outside Kubernetes, the PGDatabase needs a pooler, or howdah top needs --address", err)
		}
		return conn, err
	}}}
	if address == "" && tenant.Spec.Pooler != nil {
		login.Routes = append(login.Routes, collect.Route{Name: "a pooler", Dial: func(ctx context.Context) (net.Conn, error) {
			return s.dialPooler(ctx, tenant.Name)
		}})
	}
	return login, nil
}

func (s Source) dialPooler(ctx context.Context, tenant string) (net.Conn, error) {
	selector := labels.Set{naming.LabelDatabase: tenant, naming.LabelComponent: naming.ComponentPooler}
	pods, err := s.Core.Pods(s.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(pods.Items, isReady)
	if i < 0 {
		return nil, errors.New("none is ready")
	}
	address, err := s.Forward(ctx, &pods.Items[i], naming.PortPostgres)
	if err != nil {
		return nil, err
	}
	return s.Dial(ctx, address)
}

func isReady(pod corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

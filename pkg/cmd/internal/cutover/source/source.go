// Package source finds the cluster that a standby cluster follows, if CloudNativePG or Patroni runs it in the same
// Kubernetes. It shuts that cluster down so that nothing starts it again, and keeps its pods and volumes.
package source

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
)

// FieldManager is the author of every change. Flux would take over, and then remove, what "kubectl-howdah" had set.
const FieldManager = "howdah-cutover"

// Clients are the ways to a source.
type Clients struct {
	Core     corev1client.CoreV1Interface
	Metadata metadata.Interface
	Dynamic  dynamic.Interface
	// Exec runs a program in a server's container, and returns what it printed on stdout.
	Exec func(ctx context.Context, server Server, argv ...string) (string, error)
	// PollInterval is how often the source's manager is looked at while it does as it was told.
	PollInterval time.Duration
}

// Kind is what runs a source.
type Kind string

// The kinds of source. Zalando's and Crunchy's operators run Patroni.
const (
	CloudNativePG Kind = "CloudNativePG"
	Zalando       Kind = "Zalando"
	Crunchy       Kind = "Crunchy"
	Patroni       Kind = "Patroni"
)

// Cluster is a source as it was found. It is stored, since little can be found out about one that is down.
type Cluster struct {
	Kind      Kind   `json:"kind"`
	Namespace string `json:"namespace"`
	// Name is that of the operator's resource, or else Patroni's scope.
	Name string `json:"name"`
	// Labels are on the cluster's pods, Services and Secrets.
	Labels  map[string]string `json:"labels"`
	Primary Primary           `json:"primary"`
	// DCS is set unless the kind is CloudNativePG.
	DCS DCS `json:"dcs,omitzero"`
	// Controller names the one of Zalando's operators that the cluster is meant for, if it names any.
	Controller *string `json:"controller,omitempty"`
}

func (c *Cluster) String() string {
	return fmt.Sprintf("the %s cluster %s/%s", c.Kind, c.Namespace, c.Name)
}

// Owns reports whether an object is one of the cluster's.
func (c *Cluster) Owns(object metav1.Object) bool {
	ours := func(ref metav1.OwnerReference) bool { return isCNPGCluster(ref) && ref.Name == c.Name }
	return hasLabels(object, c.Labels) || c.Kind == CloudNativePG && slices.ContainsFunc(object.GetOwnerReferences(), ours)
}

// SelectsPoolers reports whether a Service's selector is for the PgBouncer of CloudNativePG, Zalando or Crunchy.
func SelectsPoolers(selector map[string]string) bool {
	return selector["cnpg.io/poolerName"] != "" || selector["connection-pooler"] != "" ||
		selector["postgres-operator.crunchydata.com/role"] == "pgbouncer"
}

// Reclaimer is the operator that takes a Service back unless it is paused, or empty. CloudNativePG leaves alone a Service
// that it does not own.
func Reclaimer(service *corev1.Service) Kind {
	switch {
	case service.Labels[crunchyLabel] != "":
		return Crunchy
	case service.Labels["application"] == "spilo", service.Labels["application"] == "db-connection-pooler":
		return Zalando
	}
	return ""
}

// Manager stops and starts a source through what runs it. Each method can be repeated.
type Manager interface {
	// Check refuses a cluster that someone else has paused, and one that the user may not change. It changes nothing.
	Check(context.Context) error
	// Resource reads the operator's resource, which holds the pause. It is nil for a Patroni that no operator runs.
	Resource(context.Context) (metav1.Object, error)
	// CheckWayBack fails if a member that lacks the last commits could become the primary after Resume. It takes the
	// primary's facts.
	CheckWayBack(context.Context, Facts) error
	// Pause stops failovers, restarts and the repair of Services. Clients notice nothing.
	Pause(context.Context) error
	// Stop begins a fast shutdown of the primary.
	Stop(context.Context) error
	// CheckStaysDown fails unless the cluster is still paused, and has no other primary.
	CheckStaysDown(context.Context) error
	// StopStandbys ends the sessions that would go on reading old data.
	StopStandbys(context.Context) error
	// Resume undoes all of that, and waits until a source that was shut down has a primary again.
	Resume(context.Context) error
}

// Manager returns the manager for a cluster.
func (c Clients) Manager(cluster *Cluster) Manager {
	if cluster.Kind == CloudNativePG {
		return cnpg{c, cluster}
	}
	return patroni{c, cluster}
}

// Follower is the standby cluster that looks for its source.
type Follower struct {
	Namespace, Host, SystemID string
	// ApplicationName is what its leader is called in the source's pg_stat_replication.
	ApplicationName string
}

// Find returns the cluster behind the follower's host, and what its primary says. It returns nil if that host is no
// Service.
func (c Clients) Find(ctx context.Context, follower Follower) (*Cluster, Facts, error) {
	service, err := c.findService(ctx, follower.Namespace, follower.Host)
	if service == nil {
		return nil, Facts{}, err
	}
	candidates, err := c.findCNPG(ctx, service)
	if err == nil && len(candidates) == 0 {
		candidates, err = c.findPatroni(ctx, service.Namespace, follower.SystemID)
	}
	if err == nil && len(candidates) == 0 {
		err = fmt.Errorf("behind Service %s is neither CloudNativePG, nor a Patroni that keeps its state in Kubernetes", service.Name)
	}
	// A clone has the same system identifier, so only the replication connection tells which is the source.
	for _, cluster := range candidates {
		var facts Facts
		if facts, err = c.Describe(ctx, cluster.Primary.Server); err != nil {
			continue
		}
		if err = facts.CheckStreamsTo(follower); err == nil {
			cluster.Primary.BinDir, cluster.Primary.DataDir = facts.BinDir, facts.DataDir
			return cluster, facts, nil
		}
		err = fmt.Errorf("pod %s of %s: %w", cluster.Primary.Pod, cluster, err)
	}
	return nil, Facts{}, err
}

// ServiceOf returns the Service that a host may stand for in a pod of that namespace. certain is false for a name of two
// labels, which can also be a domain.
func ServiceOf(namespace, host string) (service types.NamespacedName, certain bool) {
	switch parts := strings.Split(strings.ToLower(host), "."); {
	case net.ParseIP(host) != nil:
	case len(parts) == 1:
		return types.NamespacedName{Namespace: namespace, Name: parts[0]}, true
	case len(parts) == 2 || parts[2] == "svc":
		return types.NamespacedName{Namespace: parts[1], Name: parts[0]}, len(parts) > 2
	}
	return types.NamespacedName{}, false
}

func (c Clients) findService(ctx context.Context, namespace, host string) (*corev1.Service, error) {
	name, certain := ServiceOf(namespace, host)
	if name.Name == "" || name.Namespace == "" {
		return nil, nil
	}
	service, err := c.Core.Services(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	switch {
	case err == nil:
		return service, nil
	case apierrors.IsNotFound(err), apierrors.IsForbidden(err) && !certain:
		return nil, nil
	}
	return nil, err
}

func hasLabels(object metav1.Object, want map[string]string) bool {
	for key, value := range want {
		if object.GetLabels()[key] != value {
			return false
		}
	}
	return len(want) > 0
}

// DefaultPollInterval suits a real Kubernetes.
const DefaultPollInterval = 200 * time.Millisecond

func (c Clients) poll(ctx context.Context, check func(context.Context) error) error {
	return Await(ctx, c.PollInterval, func(ctx context.Context) (bool, error) { return false, check(ctx) })
}

// Await repeats check until it passes or fails for good. If ctx ends first, it returns the last error.
func Await(ctx context.Context, interval time.Duration, check func(context.Context) (final bool, _ error)) error {
	var last error
	for {
		final, err := check(ctx)
		if err == nil || final {
			return err
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return last
		case <-time.After(interval):
		}
	}
}

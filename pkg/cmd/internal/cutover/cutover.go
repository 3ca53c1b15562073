// Package cutover ends a move: it makes a standby cluster or an import the database that takes the writes.
//
// Two rules keep acknowledged commits safe. The cluster's agents promote it only with proof that everything has arrived,
// and that the source is down, or else read-only and without clients. And the old Services lead to it only after that,
// so until then the source can simply go on.
package cutover

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	howdahclient "github.com/howdah-operator/howdah/pkg/client/clientset/versioned/typed/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/cutover/source"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/inspect"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi/agentmeta"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// Timing is how long a run waits where nothing tells it to go on.
type Timing struct {
	// Quickly is how often something is looked at while clients wait, and Slowly how often at other times.
	Quickly, Slowly time.Duration
	// Withdrawal is how long the source stays down after a promotion has been called off, in case that was too late. If
	// the promotion happens later still, clients lose nothing, since the Services stay the source's.
	Withdrawal time.Duration
	// Routing is how long the nodes get to apply a change of an EndpointSlice, which they do not confirm. kube-proxy
	// usually needs up to a second.
	Routing time.Duration
}

// DefaultTiming suits a real Kubernetes.
func DefaultTiming() Timing {
	return Timing{Quickly: 50 * time.Millisecond, Slowly: 500 * time.Millisecond, Withdrawal: 3 * time.Second, Routing: 5 * time.Second}
}

// Options are what the user has chosen.
type Options struct {
	// StopSource lets a source be shut down, if it is of a kind that can be.
	StopSource bool
	// StopTimeout is how long it may be down before the promotion. Then it is started again.
	StopTimeout time.Duration
	// Revert asks for the way back.
	Revert bool
	// AcceptDataLoss allows a step that leaves commits behind.
	AcceptDataLoss bool
}

// Cutover is one run of the command. Only one goroutine may use it.
type Cutover struct {
	Options
	Timing
	Namespace, Name string

	source.Clients
	Clusters howdahclient.PGClusterInterface
	Leases   coordinationclient.LeaseInterface
	// Operator says whether Howdah's operator runs.
	Operator func(context.Context) inspect.OperatorState
	// AgentStatus asks a member's agent. It connects anew each time, since one reset connection ends a port forward for good.
	AgentStatus func(ctx context.Context, member string) (agentapi.Status, error)
	// Say tells the user of a step.
	Say func(text string)

	// progress is what this run has last read or written.
	progress progress
}

func (c *Cutover) cluster(ctx context.Context) (*v1alpha1.PGCluster, error) {
	return c.Clusters.Get(ctx, c.Name, metav1.GetOptions{})
}

func (c *Cutover) record(ctx context.Context) (consensus.Record, error) {
	lease, err := c.Leases.Get(ctx, naming.Lease(c.Name), metav1.GetOptions{})
	if err != nil {
		return consensus.Record{}, err
	}
	return agentmeta.RecordOf(lease)
}

// importOf is the zero value unless the cluster is an import.
func importOf(cluster *v1alpha1.PGCluster) v1alpha1.ImportStatus {
	if bootstrap := cluster.Status.Bootstrap; bootstrap != nil && bootstrap.Import != nil {
		return *bootstrap.Import
	}
	return v1alpha1.ImportStatus{}
}

// isImport tells an import from a standby cluster, on which bootstrap.import has no effect.
func isImport(cluster *v1alpha1.PGCluster) bool {
	bootstrap := cluster.Status.Bootstrap
	return cluster.Spec.Bootstrap.Import != nil && cluster.Spec.Standby == nil &&
		(bootstrap == nil || bootstrap.Method == v1alpha1.BootstrapImport)
}

// follows reports whether the spec has the cluster follow a source.
func follows(cluster *v1alpha1.PGCluster) bool {
	return cluster.Spec.Standby != nil || isImport(cluster) && cluster.Spec.Bootstrap.Import.Follow
}

// hasLeft reports whether the cluster has left its source for good: it is promoted, or its import is complete.
func hasLeft(cluster *v1alpha1.PGCluster, record consensus.Record) bool {
	if isImport(cluster) {
		return importOf(cluster).Phase == v1alpha1.ImportComplete
	}
	return record.SystemID != "" && !record.Standby
}

// await repeats check until it passes.
func await(ctx context.Context, interval time.Duration, check func(context.Context) error) error {
	return source.Await(ctx, interval, func(ctx context.Context) (bool, error) { return false, check(ctx) })
}

package operator

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/kube"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
	"github.com/howdah-operator/howdah/test/framework/frozen"
)

func TestFrozenMetrics(t *testing.T) {
	tracker, c := testTracker()
	tracker.update(func() { tracker.leading = true })
	conditions := []metav1.Condition{{Type: "Ready"}}
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }
	store := c.Resources.GetStore()
	err := errors.Join(
		store.Add(&v1alpha1.PGCluster{ObjectMeta: named("a"), Status: v1alpha1.PGClusterStatus{Phase: "Some", Conditions: conditions}}),
		store.Add(&v1alpha1.PGDatabase{ObjectMeta: named("b"), Status: v1alpha1.PGDatabaseStatus{Phase: "Some", Conditions: conditions}}),
		store.Add(&v1alpha1.RemotePGCluster{ObjectMeta: named("c"), Status: v1alpha1.RemotePGClusterStatus{Phase: "Some", Conditions: conditions}}),
		store.Add(&v1alpha1.PGBackup{ObjectMeta: named("d"), Status: v1alpha1.PGBackupStatus{Phase: "Some"}}),
		store.Add(&v1alpha1.PGRestore{ObjectMeta: named("e"), Status: v1alpha1.PGRestoreStatus{Phase: "Some"}}),
		store.Add(&v1alpha1.OperatorStatus{ObjectMeta: named("e"), Status: v1alpha1.OperatorStatusStatus{Conditions: conditions}}),
	)
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	clients, errClients := kube.NewClients(&rest.Config{Host: server.URL})
	if err := errors.Join(err, errClients); err != nil {
		t.Fatal(err)
	}

	// The others have no series before a sync that runs a subsystem and makes a request.
	e := newEndpoints(tracker, nil)
	ctx, stop := context.WithCancel(t.Context())
	queue := reconcile.NewQueue("frozen", func(ctx context.Context, _ cache.ObjectName) (time.Time, error) {
		defer stop()
		reconcile.RunSync(ctx, health.NewReport(1, time.Now()), "Some", func() (health.Problem, error) {
			_, err := clients.Core.Pods("team").Get(ctx, "absent", metav1.GetOptions{})
			return health.Problem{}, err
		})
		return time.Time{}, nil
	})
	queue.Add(cache.ObjectName{Name: "one"})
	queue.Run(ctx, 1, e.observer("frozen"))

	families, err := e.registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, family := range families {
		var labels []string
		for _, label := range family.Metric[0].Label {
			labels = append(labels, label.GetName(), label.GetValue())
		}
		if name := family.GetName(); !strings.HasPrefix(name, "go_") && !strings.HasPrefix(name, "process_") { // the library's own
			lines = append(lines, frozen.Metric(name, family.Metric[0].Counter != nil, labels...)...)
		}
	}
	frozen.Names(t, "metrics-operator", lines)
}

package source

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/retry"
)

var cnpgClusters = schema.GroupVersionResource{Group: "postgresql.cnpg.io", Version: "v1", Resource: "clusters"}

// Only the operator heeds cnpgReconciliation. The instance manager in each pod still heeds cnpgFenced: it shuts
// PostgreSQL down in fast mode, and keeps the pod. Hibernation would wait for clients, and delete the pods.
const (
	cnpgReconciliation, cnpgDisabled = "cnpg.io/reconciliationLoop", "disabled"
	cnpgFenced, cnpgAllInstances     = "cnpg.io/fencedInstances", `["*"]`
	// cnpgNoInstances lifts the fence, and shows an interrupted Resume that it has yet to see the primary run.
	cnpgNoInstances = "[]"
)

func isCNPGCluster(ref metav1.OwnerReference) bool {
	return ref.Kind == "Cluster" && strings.HasPrefix(ref.APIVersion, cnpgClusters.Group+"/")
}

func (c Clients) findCNPG(ctx context.Context, service *corev1.Service) ([]*Cluster, error) {
	owner := metav1.GetControllerOf(service)
	if owner == nil || !isCNPGCluster(*owner) {
		return nil, nil
	}
	object, err := c.resource(cnpgClusters, service.Namespace, owner.Name).get(ctx)
	if err != nil {
		return nil, err
	}
	primary := Server{Namespace: service.Namespace, Pod: stringAt(object, "status", "currentPrimary"), Container: "postgres"}
	return []*Cluster{{
		Kind: CloudNativePG, Namespace: service.Namespace, Name: owner.Name,
		Labels: map[string]string{"cnpg.io/cluster": owner.Name}, Primary: Primary{Server: primary},
	}}, nil
}

// cnpg manages a cluster of CloudNativePG.
type cnpg struct {
	clients Clients
	cluster *Cluster
}

func (m cnpg) resource() resource {
	return m.clients.resource(cnpgClusters, m.cluster.Namespace, m.cluster.Name)
}

func (m cnpg) Resource(ctx context.Context) (metav1.Object, error) {
	object, err := m.resource().get(ctx)
	if err != nil {
		return nil, err
	}
	return object, nil
}

// withSamePrimary reads the Cluster, and fails if its primary has changed or is about to.
func (m cnpg) withSamePrimary(ctx context.Context) (*unstructured.Unstructured, error) {
	object, err := m.resource().get(ctx)
	if err != nil {
		return nil, err
	}
	for _, field := range []string{"currentPrimary", "targetPrimary"} {
		if pod := stringAt(object, "status", field); pod != m.cluster.Primary.Pod {
			return nil, fmt.Errorf("the primary of %s is changing from %s to %q", m.cluster, m.cluster.Primary.Pod, pod)
		}
	}
	return object, nil
}

func (m cnpg) Check(ctx context.Context) error {
	object, err := m.withSamePrimary(ctx)
	if err != nil {
		return err
	}
	switch set := object.GetAnnotations(); {
	case set[cnpgReconciliation] == cnpgDisabled:
		return fmt.Errorf("%s is paused. Remove its annotation %s first", m.cluster, cnpgReconciliation)
	case set[cnpgFenced] != "" && set[cnpgFenced] != cnpgNoInstances:
		return fmt.Errorf("%s has fenced instances. Remove its annotation %s first", m.cluster, cnpgFenced)
	}
	patch := annotations(fields{cnpgReconciliation: cnpgDisabled, cnpgFenced: cnpgAllInstances})
	return m.resource().patch(ctx, patch, metav1.DryRunAll)
}

// CheckWayBack has nothing to check, since Resume lets no other instance become the primary.
func (cnpg) CheckWayBack(context.Context, Facts) error { return nil }

func (m cnpg) Pause(ctx context.Context) error {
	return m.resource().patch(ctx, annotations(fields{cnpgReconciliation: cnpgDisabled}))
}

// Stop fences all instances. An instance looks at the fence before it looks whether it is to be promoted, and each later
// version of the Cluster has the fence. So no other instance can become the primary.
func (m cnpg) Stop(ctx context.Context) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		object, err := m.withSamePrimary(ctx)
		if err != nil {
			return err
		}
		return m.resource().patch(ctx, annotationsIfUnchanged(object, fields{cnpgFenced: cnpgAllInstances}))
	})
}

func (m cnpg) CheckStaysDown(ctx context.Context) error {
	object, err := m.withSamePrimary(ctx)
	if err != nil {
		return err
	}
	if set := object.GetAnnotations(); set[cnpgFenced] != cnpgAllInstances || set[cnpgReconciliation] != cnpgDisabled {
		return fmt.Errorf("%s has lost the annotation %s or %s", m.cluster, cnpgFenced, cnpgReconciliation)
	}
	return nil
}

// StopStandbys has nothing to do, since they are fenced with the primary.
func (cnpg) StopStandbys(context.Context) error { return nil }

func (m cnpg) Resume(ctx context.Context) error {
	object, err := m.resource().get(ctx)
	if err != nil {
		return err
	}
	if object.GetAnnotations()[cnpgFenced] != "" {
		if err := m.startPrimary(ctx); err != nil {
			return fmt.Errorf("%w. Pod %s has the last commits, and has not started. To let another instance become the "+
				"primary without them, remove the annotations %s and %s from %s", err, m.cluster.Primary.Pod, cnpgFenced,
				cnpgReconciliation, m.cluster)
		}
	}
	return m.resource().patch(ctx, annotations(fields{cnpgReconciliation: nil, cnpgFenced: nil}))
}

// startPrimary never lets the operator see a primary that is neither fenced nor running. It would fail over, and the
// standbys were stopped at the same time as the primary, so they may lack its last commits.
func (m cnpg) startPrimary(ctx context.Context) error {
	primary := m.cluster.Primary
	hasPod := func(ctx context.Context) error {
		_, err := m.clients.Control(ctx, primary)
		return err
	}
	// Only the operator creates a pod again, and only while the other instances are ready.
	if hasPod(ctx) != nil {
		onlyPrimary := fmt.Sprintf("[%q]", primary.Pod)
		if err := m.resource().patch(ctx, annotations(fields{cnpgReconciliation: nil, cnpgFenced: onlyPrimary})); err != nil {
			return err
		}
		if err := m.clients.poll(ctx, hasPod); err != nil {
			return err
		}
	}
	if err := m.resource().patch(ctx, annotations(fields{cnpgReconciliation: cnpgDisabled, cnpgFenced: cnpgNoInstances})); err != nil {
		return err
	}
	return m.clients.poll(ctx, func(ctx context.Context) error { return m.clients.checkIsPrimary(ctx, primary.Server) })
}

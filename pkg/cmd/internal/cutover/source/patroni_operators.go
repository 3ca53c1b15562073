package source

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// An operator above Patroni must be paused too. Both would take their Services back, and Crunchy's also replaces
// Patroni's whole configuration, which would end the pause.

var (
	zalandoClusters = schema.GroupVersionResource{Group: "acid.zalan.do", Version: "v1", Resource: "postgresqls"}
	crunchyClusters = schema.GroupVersionResource{
		Group: "postgres-operator.crunchydata.com", Version: "v1beta1", Resource: "postgresclusters",
	}
)

const (
	// Zalando's operator ignores a cluster, and also its deletion, if this annotation names another operator.
	zalandoController, noController = "acid.zalan.do/controller", "none-after-howdah-cutover"
	crunchyLabel                    = "postgres-operator.crunchydata.com/cluster"
)

// findOperator fills in which operator, if any, runs a Patroni cluster.
func (c Clients) findOperator(ctx context.Context, cluster *Cluster) error {
	pod, err := c.Core.Pods(cluster.Namespace).Get(ctx, cluster.Primary.Pod, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if name := pod.Labels[crunchyLabel]; name != "" {
		cluster.Kind, cluster.Name, cluster.Labels = Crunchy, name, map[string]string{crunchyLabel: name}
		return nil
	}
	object, err := c.resource(zalandoClusters, cluster.Namespace, cluster.Name).get(ctx)
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	cluster.Kind = Zalando
	if controller, set := object.GetAnnotations()[zalandoController]; set {
		cluster.Controller = &controller
	}
	return nil
}

// operator returns the operator's resource, and the patches that pause and resume it.
func (m patroni) operator() (_ resource, pause, resume fields) {
	c := m.cluster
	if c.Kind == Crunchy {
		return m.clients.resource(crunchyClusters, c.Namespace, c.Name),
			fields{"spec": fields{"paused": true}}, fields{"spec": fields{"paused": nil}}
	}
	return m.clients.resource(zalandoClusters, c.Namespace, c.Name),
		annotations(fields{zalandoController: noController}), annotations(fields{zalandoController: c.Controller})
}

func (m patroni) Resource(ctx context.Context) (metav1.Object, error) {
	if m.cluster.Kind == Patroni {
		return nil, nil
	}
	resource, _, _ := m.operator()
	object, err := resource.get(ctx)
	if err != nil {
		return nil, err
	}
	return object, nil
}

func (m patroni) checkOperator(ctx context.Context) error {
	if m.cluster.Kind == Patroni {
		return nil
	}
	resource, pause, _ := m.operator()
	object, err := resource.get(ctx)
	if err != nil {
		return err
	}
	paused, _, _ := unstructured.NestedBool(object.Object, "spec", "paused")
	switch owner := metav1.GetControllerOf(object); {
	case paused:
		return fmt.Errorf("%s is paused. Remove its spec.paused first", m.cluster)
	case owner != nil:
		return fmt.Errorf("%s belongs to %s %s, whose controller would undo a pause", m.cluster, owner.Kind, owner.Name)
	}
	return resource.patch(ctx, pause, metav1.DryRunAll)
}

func (m patroni) pauseOperator(ctx context.Context) error {
	if m.cluster.Kind == Patroni {
		return nil
	}
	resource, pause, _ := m.operator()
	if err := resource.patch(ctx, pause); err != nil || m.cluster.Kind != Crunchy {
		return err
	}
	return m.clients.poll(ctx, func(ctx context.Context) error {
		object, err := resource.get(ctx)
		if err == nil && !crunchyHasPaused(object) {
			err = fmt.Errorf("the operator of %s has not confirmed the pause", m.cluster)
		}
		return err
	})
}

func crunchyHasPaused(object *unstructured.Unstructured) bool {
	conditions, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions")
	return slices.ContainsFunc(conditions, func(item any) bool {
		condition, _ := item.(fields)
		return condition["reason"] == "Paused" && condition["observedGeneration"] == object.GetGeneration()
	})
}

func (m patroni) resumeOperator(ctx context.Context) error {
	if m.cluster.Kind == Patroni {
		return nil
	}
	resource, _, resume := m.operator()
	return resource.patch(ctx, resume)
}

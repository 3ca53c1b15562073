package cutover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// awaitRoutes is for a source that still runs. A client that is started as soon as the Services have their selectors
// would reach the source through the nodes' old rules, where it cannot write.
func (c *Cutover) awaitRoutes(ctx context.Context, aliases []v1alpha1.ServiceAlias) error {
	if len(aliases) == 0 {
		return nil
	}
	c.Say("Giving the nodes time to route the Services here. Do not start the clients yet.")
	for _, alias := range aliases {
		if err := await(ctx, c.Slowly, func(ctx context.Context) error { return c.checkEndpoints(ctx, alias.Name) }); err != nil {
			return err
		}
	}
	select {
	case <-ctx.Done():
		return errors.New("the nodes may not route the Services here yet")
	case <-time.After(c.Routing):
		return nil
	}
}

// checkEndpoints fails while a Service has an endpoint that is not one of the cluster's pods.
func (c *Cutover) checkEndpoints(ctx context.Context, service string) error {
	pods, err := c.Core.Pods(c.Namespace).List(ctx, metav1.ListOptions{LabelSelector: labels.Set{naming.LabelCluster: c.Name}.String()})
	if err != nil {
		return err
	}
	ofService := metav1.ListOptions{LabelSelector: "kubernetes.io/service-name=" + service}
	list, err := c.Dynamic.Resource(endpointSlicesResource).Namespace(c.Namespace).List(ctx, ofService)
	if err != nil {
		return err
	}
	for _, slice := range list.Items {
		endpoints, _ := slice.Object["endpoints"].([]any)
		for _, item := range endpoints {
			endpoint, _ := item.(fields)
			name, _, _ := unstructured.NestedString(endpoint, "targetRef", "name")
			if !slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Name == name }) {
				return fmt.Errorf("the EndpointSlice %s still leads to the source", slice.GetName())
			}
		}
	}
	return nil
}

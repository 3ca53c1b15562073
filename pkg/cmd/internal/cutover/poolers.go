package cutover

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/cutover/source"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// A change of a Service does not end the connections that it has made. The source's shutdown ends those to PostgreSQL, but
// an old PgBouncer keeps its clients, and has each query wait for a server until query_wait_timeout, by default 2 minutes.

// formerSelector is what a Service selected before it was taken over.
func formerSelector(service corev1.Service) map[string]string {
	var former formerService
	if json.Unmarshal([]byte(service.Annotations[naming.AnnotationTakenOver]), &former) != nil {
		return service.Spec.Selector
	}
	return former.Spec.Selector
}

// poolerServices are the aliases that lead to another operator's PgBouncer, or did.
func poolerServices(o *observed) []corev1.Service {
	return slices.DeleteFunc(slices.Clone(o.services), func(service corev1.Service) bool {
		return !o.cluster.Spec.Expose.HasAlias(service.Name) || !source.SelectsPoolers(formerSelector(service))
	})
}

// restartOldPoolers deletes their pods. Their Deployment makes new ones, which serve the way back.
func (c *Cutover) restartOldPoolers(ctx context.Context, o *observed, dryRun ...string) error {
	pods := c.Core.Pods(c.Namespace)
	// With more time, PgBouncer would wait for its clients to leave.
	options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(1)), DryRun: dryRun}
	for _, service := range poolerServices(o) {
		list, err := pods.List(ctx, metav1.ListOptions{LabelSelector: labels.Set(formerSelector(service)).String()})
		if err != nil {
			return err
		}
		for _, pod := range list.Items {
			if pod.Labels[naming.LabelManagedBy] == naming.ManagedBy { // it has been given the old labels
				continue
			}
			if err := pods.Delete(ctx, pod.Name, options); err != nil && !apierrors.IsNotFound(err) {
				return fmt.Errorf("restarting the old pooler %s: %w", pod.Name, err)
			}
		}
	}
	return nil
}

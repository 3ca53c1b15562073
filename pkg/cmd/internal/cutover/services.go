package cutover

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/util/retry"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/cutover/source"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// A Service is taken over in place. A new one would have another address, which clients learn only when their DNS cache
// expires, and another load balancer.

// formerService is the value of naming.AnnotationTakenOver.
type formerService struct {
	Metadata metav1.ObjectMeta  `json:"metadata"`
	Spec     corev1.ServiceSpec `json:"spec"`
	// Endpoints is set for a Service that had no selector. Kubernetes overwrites them once it has one.
	Endpoints *formerEndpoints `json:"endpoints,omitempty"`
}

type formerEndpoints struct {
	Labels  map[string]string `json:"labels,omitempty"`
	Subsets json.RawMessage   `json:"subsets,omitempty"`
}

var (
	endpointsResource      = corev1.SchemeGroupVersion.WithResource("endpoints")
	endpointSlicesResource = schema.GroupVersionResource{Group: "discovery.k8s.io", Version: "v1", Resource: "endpointslices"}
)

// ownershipAnnotations begin the annotations by which a tool would take a Service for its own, and prune it.
var ownershipAnnotations = []string{"argocd.argoproj.io/", "meta.helm.sh/", "kubectl.kubernetes.io/", "cnpg.io/", "howdah.dev/"}

func isHandedTo(cluster string, service *corev1.Service) bool {
	return service.Labels[naming.LabelManagedBy] == naming.ManagedBy && service.Labels[naming.LabelCluster] == cluster
}

// heldServices are those with the name of an alias that are not yet the cluster's.
func heldServices(cluster *v1alpha1.PGCluster, services []corev1.Service) []corev1.Service {
	return slices.DeleteFunc(slices.Clone(services), func(service corev1.Service) bool {
		return !cluster.Spec.Expose.HasAlias(service.Name) || isHandedTo(cluster.Name, &service)
	})
}

// takenServices are those that can be given back.
func takenServices(cluster *v1alpha1.PGCluster, services []corev1.Service) []corev1.Service {
	return slices.DeleteFunc(slices.Clone(services), func(service corev1.Service) bool {
		ours := isHandedTo(cluster.Name, &service) || cluster.Spec.Expose.HasAlias(service.Name)
		return !ours || service.Annotations[naming.AnnotationTakenOver] == ""
	})
}

func isHeadless(spec corev1.ServiceSpec) bool { return spec.ClusterIP == corev1.ClusterIPNone }

// needsAddress is true of a headless Service, unless Howdah's of that name is headless too.
func needsAddress(service *corev1.Service, cluster string) bool {
	return isHeadless(service.Spec) && service.Name != naming.PodsService(cluster)
}

// withoutAddress is the step between a headless Service and one with an address. Kubernetes allows no direct change.
func withoutAddress(service *corev1.Service, cluster string) *corev1.Service {
	next := service.DeepCopy()
	next.Spec = corev1.ServiceSpec{
		Type: corev1.ServiceTypeExternalName, Ports: next.Spec.Ports,
		ExternalName: fmt.Sprintf("%s.%s.svc.cluster.local", naming.PrimaryService(cluster), service.Namespace),
	}
	return next
}

// handedOver has the cluster's labels and no owner, so the operator adopts it and gives it the alias's selector.
func handedOver(service *corev1.Service, cluster string) *corev1.Service {
	next := service.DeepCopy()
	next.Labels, next.OwnerReferences = naming.ClusterLabels(cluster), nil
	maps.DeleteFunc(next.Annotations, func(key, _ string) bool {
		marks := func(prefix string) bool { return strings.HasPrefix(key, prefix) }
		return key != naming.AnnotationTakenOver && slices.ContainsFunc(ownershipAnnotations, marks)
	})
	if next.Spec.Type == corev1.ServiceTypeExternalName {
		next.Spec = corev1.ServiceSpec{Type: corev1.ServiceTypeClusterIP}
	}
	// The port gets Howdah's name here, since a change of name by the operator would give it another node port.
	port := corev1.ServicePort{
		Name: "postgres", Protocol: corev1.ProtocolTCP, Port: naming.PortPostgres, TargetPort: intstr.FromInt32(naming.PortPostgres),
	}
	for _, old := range next.Spec.Ports {
		if old.Port == port.Port {
			port.NodePort = old.NodePort
		}
	}
	next.Spec.Ports = []corev1.ServicePort{port}
	return next
}

// remember adds naming.AnnotationTakenOver to a Service, unless an interrupted run has.
func (c *Cutover) remember(ctx context.Context, service *corev1.Service) error {
	if service.Annotations[naming.AnnotationTakenOver] != "" {
		return nil
	}
	former := formerService{Spec: service.Spec, Metadata: metav1.ObjectMeta{
		Labels: service.Labels, Annotations: service.Annotations, OwnerReferences: service.OwnerReferences,
	}}
	if len(service.Spec.Selector) == 0 {
		endpoints, err := c.Dynamic.Resource(endpointsResource).Namespace(c.Namespace).Get(ctx, service.Name, metav1.GetOptions{})
		if err == nil {
			former.Endpoints = &formerEndpoints{Labels: endpoints.GetLabels()}
			former.Endpoints.Subsets, err = json.Marshal(endpoints.Object["subsets"])
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	text, err := json.Marshal(former)
	metav1.SetMetaDataAnnotation(&service.ObjectMeta, naming.AnnotationTakenOver, string(text))
	return err
}

func (c *Cutover) updateService(ctx context.Context, service *corev1.Service, dryRun ...string) (*corev1.Service, error) {
	return c.Core.Services(c.Namespace).Update(ctx, service, metav1.UpdateOptions{FieldManager: source.FieldManager, DryRun: dryRun})
}

// takeOver hands one Service to the operator.
func (c *Cutover) takeOver(ctx context.Context, name string, dryRun ...string) error {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		service, err := c.Core.Services(c.Namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil || isHandedTo(c.Name, service) {
			return err
		}
		if err := c.remember(ctx, service); err != nil {
			return err
		}
		// In a dry run the first update would have no effect, and the second would be refused for that.
		if needsAddress(service, c.Name) && len(dryRun) == 0 {
			if service, err = c.updateService(ctx, withoutAddress(service, c.Name)); err != nil {
				return err
			}
		}
		_, err = c.updateService(ctx, handedOver(service, c.Name), dryRun...)
		return err
	})
	if err != nil && !apierrors.IsNotFound(err) { // the operator creates one that is missing
		return fmt.Errorf("taking over Service %s: %w", name, err)
	}
	return nil
}

// checkTakeOver finds out beforehand whether a Service can be taken over, since that comes after the promotion.
func (c *Cutover) checkTakeOver(ctx context.Context, name string) error {
	own := "kubernetes.io/service-name=" + name + ",endpointslice.kubernetes.io/managed-by notin " +
		"(endpointslice-controller.k8s.io,endpointslicemirroring-controller.k8s.io)"
	list, err := c.Metadata.Resource(endpointSlicesResource).Namespace(c.Namespace).List(ctx, metav1.ListOptions{LabelSelector: own})
	if err != nil {
		return err
	}
	if len(list.Items) > 0 {
		return fmt.Errorf("the EndpointSlice %s would go on sending clients of Service %s to the source. "+
			"Remove that alias, and add it again once you have deleted the Service", list.Items[0].Name, name)
	}
	return c.takeOver(ctx, name, metav1.DryRunAll)
}

// checkLeadsHere fails until the operator has given an alias its selector.
func (c *Cutover) checkLeadsHere(ctx context.Context, name string) error {
	service, err := c.Core.Services(c.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err == nil && service.Spec.Selector[naming.LabelCluster] != c.Name {
		return fmt.Errorf("the operator has not pointed Service %s at %s", name, c.Name)
	}
	return err
}

// giveBack makes a Service what it was. Its annotation goes last, so an interrupted run finds it again.
func (c *Cutover) giveBack(ctx context.Context, name string) error {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		service, err := c.Core.Services(c.Namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		text := service.Annotations[naming.AnnotationTakenOver]
		var former formerService
		if json.Unmarshal([]byte(text), &former) != nil {
			return errors.New("its annotation " + naming.AnnotationTakenOver + " cannot be read")
		}
		service.Labels, service.OwnerReferences = former.Metadata.Labels, former.Metadata.OwnerReferences
		service.Annotations = former.Metadata.Annotations
		metav1.SetMetaDataAnnotation(&service.ObjectMeta, naming.AnnotationTakenOver, text)
		if isHeadless(former.Spec) && !isHeadless(service.Spec) {
			if service, err = c.updateService(ctx, withoutAddress(service, c.Name)); err != nil {
				return err
			}
		}
		service.Spec = former.Spec
		if service, err = c.updateService(ctx, service); err != nil {
			return err
		}
		if err := c.restoreEndpoints(ctx, name, former.Endpoints); err != nil {
			return err
		}
		delete(service.Annotations, naming.AnnotationTakenOver)
		_, err = c.updateService(ctx, service)
		return err
	})
	if err != nil {
		return fmt.Errorf("giving back Service %s: %w", name, err)
	}
	return nil
}

// restoreEndpoints restores the labels too. Patroni keeps its leader lock in the Endpoints, and finds them by those.
func (c *Cutover) restoreEndpoints(ctx context.Context, name string, former *formerEndpoints) error {
	if former == nil {
		return nil
	}
	client := c.Dynamic.Resource(endpointsResource).Namespace(c.Namespace)
	endpoints, err := client.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	var subsets any
	if err := json.Unmarshal(former.Subsets, &subsets); err != nil {
		return err
	}
	endpoints.SetLabels(former.Labels)
	endpoints.Object["subsets"] = subsets
	_, err = client.Update(ctx, endpoints, metav1.UpdateOptions{FieldManager: source.FieldManager})
	return err
}

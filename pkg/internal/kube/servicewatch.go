package kube

import (
	corev1 "k8s.io/api/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
)

// ServiceWatches hold the Services whose names one resource waits for.
type ServiceWatches = Watches[corev1.Service]

// NewServiceWatches returns watches in a resource's namespace, which add it to the queue when a Service changes.
func NewServiceWatches(notifier *Notifier, client corev1client.ServicesGetter, queue enqueuer, resource cache.ObjectName,
) *ServiceWatches {
	return &ServiceWatches{
		notifier: notifier, queue: queue, resource: resource, get: client.Services(resource.Namespace).Get,
		admit: func(service *corev1.Service) error {
			service.ManagedFields = nil
			return nil
		},
		watches: map[string]*objectWatch[corev1.Service]{},
	}
}

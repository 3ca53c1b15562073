package naming

import (
	"crypto/sha256"
	"fmt"
	"strconv"
)

// Names inside a set of poolers.
const (
	// ComponentPooler is the value of LabelComponent on all objects of a cluster's or a tenant's spec.pooler.
	ComponentPooler = "pooler"
	// ComponentNamedPooler is that of an entry in spec.poolers, whose name is in LabelPooler. With the other value, the
	// Service of spec.pooler would select its pods.
	ComponentNamedPooler = "named-pooler"
	LabelPooler          = "howdah.dev/pooler"
	ContainerPooler      = "pooler"
	// AnnotationPoolerReport, on a pooler's pod, holds its last report.
	AnnotationPoolerReport = "howdah.dev/pooler-report"
	// KeyPoolerConfig, in PoolerSecret, is a pooler's whole configuration, as JSON.
	KeyPoolerConfig = "pooler.json"
)

// PoolerService names the Service that leads to a cluster's own poolers.
func PoolerService(cluster string) string { return cluster + "-pooler" }

// NamedPoolerService names the Service of an entry in a cluster's spec.poolers.
func NamedPoolerService(cluster, name string) string { return PoolerService(cluster) + "-" + name }

// PoolerLabels tell a set's objects from the others of its owner. name is that of an entry in spec.poolers, or empty.
func PoolerLabels(name string) map[string]string {
	if name != "" {
		return map[string]string{LabelComponent: ComponentNamedPooler, LabelPooler: name}
	}
	return map[string]string{LabelComponent: ComponentPooler}
}

// The other objects of a set of poolers are named after its Service.

// PoolerPeersService names the headless Service that gives each pooler a stable address.
func PoolerPeersService(service string) string { return service + "-pods" }

// PoolerSecret names the Secret that poolers watch.
func PoolerSecret(service string) string { return service + ".config" }

// PoolerAccount names the poolers' ServiceAccount, Role, RoleBinding and PodDisruptionBudget.
func PoolerAccount(service string) string { return service + ".pods" }

// PoolerStatefulSet names the poolers' StatefulSet, which has room for 52 characters.
func PoolerStatefulSet(service string) string {
	if len(service) <= 52 {
		return service
	}
	sum := sha256.Sum256([]byte(service))
	return fmt.Sprintf("%s%x%s", service[:37], sum[:4], service[len(service)-len("-pooler"):])
}

// PoolerPod names one pooler's pod.
func PoolerPod(service string, ordinal int32) string {
	return PoolerStatefulSet(service) + "-" + strconv.Itoa(int(ordinal))
}

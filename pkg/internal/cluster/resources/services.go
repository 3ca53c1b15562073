package resources

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pki"
)

// Services builds the Services of the primary, the standbys, reads and all pods. It leaves out node ports and cluster
// IPs, so that Apply keeps those that the API server chose. Unless the agents set the labels for reads and standbys, reads
// go to the primary, and standbys are selected by their role.
func Services(cluster string, expose v1alpha1.Expose, agentsLabelReads bool) []*corev1.Service {
	inRole := func(role string) map[string]string {
		return map[string]string{naming.LabelCluster: cluster, naming.LabelRole: role}
	}
	primary := service(naming.PrimaryService(cluster), inRole(naming.RolePrimary), expose.Primary)
	// Only the role label decides where clients go. Otherwise, a node that is marked NotReady during an outage of the
	// API server would take a working primary out of its Service.
	primary.Spec.PublishNotReadyAddresses = true
	pods := service(naming.PodsService(cluster), naming.MemberSelector(cluster), v1alpha1.ExposedService{})
	pods.Spec.ClusterIP, pods.Spec.PublishNotReadyAddresses = corev1.ClusterIPNone, true
	standbys := service(naming.StandbyService(cluster), inRole(naming.RoleStandby), expose.Standbys)
	reads := service(naming.ReadService(cluster), inRole(naming.RolePrimary), v1alpha1.ExposedService{})
	if agentsLabelReads {
		reads.Spec.Selector = map[string]string{naming.LabelCluster: cluster, naming.LabelReads: naming.Reads}
		standbys.Spec.Selector = map[string]string{naming.LabelCluster: cluster, naming.LabelStandby: naming.Standby}
	}
	return []*corev1.Service{primary, standbys, reads, pods}
}

func service(name string, selector map[string]string, exposed v1alpha1.ExposedService) *corev1.Service {
	return &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: exposed.Annotations}, Spec: corev1.ServiceSpec{
		Type:                     cmp.Or(exposed.Type, corev1.ServiceTypeClusterIP),
		LoadBalancerSourceRanges: exposed.LoadBalancerSourceRanges,
		Selector:                 selector,
		Ports: []corev1.ServicePort{{
			Name: "postgres", Protocol: corev1.ProtocolTCP, Port: naming.PortPostgres, TargetPort: intstr.FromInt32(naming.PortPostgres),
		}},
	}}
}

// Ingress passes TLS connections through to the primary's Service.
func Ingress(cluster string, spec *v1alpha1.Ingress) *networkingv1.Ingress {
	// Ingress has no field for passthrough, so each controller has an annotation of its own.
	passthrough := labels.Set{
		"nginx.ingress.kubernetes.io/ssl-passthrough": "true",
		"haproxy.org/ssl-passthrough":                 "true",
		"haproxy-ingress.github.io/ssl-passthrough":   "true",
	}
	service := naming.PrimaryService(cluster)
	return &networkingv1.Ingress{
		ObjectMeta: metav1.ObjectMeta{Name: service, Annotations: labels.Merge(passthrough, spec.Annotations)},
		Spec: networkingv1.IngressSpec{
			IngressClassName: spec.IngressClassName,
			TLS:              []networkingv1.IngressTLS{{Hosts: []string{spec.Host}}},
			Rules: []networkingv1.IngressRule{{Host: spec.Host, IngressRuleValue: networkingv1.IngressRuleValue{
				HTTP: &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{{
					Path: "/", PathType: ptr.To(networkingv1.PathTypePrefix),
					Backend: networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{
						Name: service, Port: networkingv1.ServiceBackendPort{Number: naming.PortPostgres},
					}},
				}}},
			}}},
		},
	}
}

// ServerNames lists the names that the server certificate covers: every spelling of the cluster's Services,
// aliases and members, and its external names. The poolers' Service is always included, so that adding poolers needs
// no new certificate.
func ServerNames(cluster *v1alpha1.PGCluster, domain string) []string {
	var names []string
	pods := naming.PodsService(cluster.Name)
	for _, service := range []string{
		naming.PrimaryService(cluster.Name), naming.StandbyService(cluster.Name), naming.PoolerService(cluster.Name), pods, "*." + pods,
	} {
		names = append(names, pki.ServiceNames(service, cluster.Namespace, domain)...)
	}
	names = append(names, pki.ServiceNames(naming.ReadService(cluster.Name), cluster.Namespace, domain)...)
	for _, service := range NamedPoolerServices(cluster) {
		names = append(names, pki.ServiceNames(service, cluster.Namespace, domain)...)
	}
	var further []string
	for _, alias := range AliasNames(cluster) {
		further = append(further, pki.ServiceNames(alias, cluster.Namespace, domain)...)
	}
	for _, name := range append(further, ExternalNames(cluster)...) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// NamedPoolerServices lists the Services of spec.poolers.
func NamedPoolerServices(cluster *v1alpha1.PGCluster) (services []string) {
	for _, named := range cluster.Spec.Poolers {
		services = append(services, naming.NamedPoolerService(cluster.Name, named.Name))
	}
	slices.Sort(services)
	return services
}

// ExternalNames lists the names by which clients outside Kubernetes reach the cluster.
func ExternalNames(cluster *v1alpha1.PGCluster) []string {
	names := slices.Clone(cluster.Spec.TLS.ExtraNames)
	if ingress := cluster.Spec.Expose.Ingress; ingress != nil {
		names = append(names, ingress.Host)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

package v1alpha1

import corev1 "k8s.io/api/core/v1"

// Expose says how clients outside the Kubernetes cluster reach the database.
type Expose struct {
	// Primary customizes the Service that leads to the primary.
	// +optional
	Primary ExposedService `json:"primary,omitzero"`
	// Standbys customizes the Service that leads to the standbys.
	// +optional
	Standbys ExposedService `json:"standbys,omitzero"`
	// Ingress passes TLS connections for a host name through to the primary. The server and its clients need PostgreSQL
	// 17 or later, and clients must set sslnegotiation=direct.
	// +optional
	Ingress *Ingress `json:"ingress,omitempty"`
	// Aliases are further Services, whose names are put in the certificate. While another Service has such a name, Howdah
	// waits for it.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=16
	Aliases []ServiceAlias `json:"aliases,omitempty"`
}

// ExposedService customizes a Service.
//
// +kubebuilder:validation:XValidation:rule="!has(self.loadBalancerSourceRanges) || size(self.loadBalancerSourceRanges) == 0 || (has(self.type) && self.type == 'LoadBalancer')",fieldPath=".loadBalancerSourceRanges",message="needs type LoadBalancer"
type ExposedService struct {
	// Type of the Service. The default is ClusterIP.
	// +optional
	// +kubebuilder:validation:Enum=ClusterIP;NodePort;LoadBalancer
	Type corev1.ServiceType `json:"type,omitempty"`
	// Annotations of the Service.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	Annotations map[string]string `json:"annotations,omitempty"`
	// LoadBalancerSourceRanges are the only networks that the load balancer admits. The default is all.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=49
	// +kubebuilder:validation:items:Format=cidr
	LoadBalancerSourceRanges []string `json:"loadBalancerSourceRanges,omitempty"`
}

// Ingress describes an Ingress for TLS passthrough.
type Ingress struct {
	// Host is the name that clients connect to. It is put in the certificate.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?[.])*[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="!self.matches('^[0-9.]+$')",message="must be a host name: TLS is routed by name, not by address"
	Host string `json:"host"`
	// IngressClassName is the class of the Ingress. The default is the Kubernetes cluster's default class.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	IngressClassName *string `json:"ingressClassName,omitempty"`
	// Annotations of the Ingress. They are merged over the defaults, which ask NGINX and HAProxy for TLS passthrough.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	Annotations map[string]string `json:"annotations,omitempty"`
}

// TLS says where PostgreSQL's certificate comes from.
//
// +kubebuilder:validation:XValidation:rule="!has(self.caSecretName) || size(self.caSecretName) == 0 || !has(self.secretName) || size(self.secretName) == 0",fieldPath=".caSecretName",message="cannot go with secretName, since Howdah then issues no certificate"
type TLS struct {
	// SecretName names a Secret in this namespace with tls.crt, tls.key and, for clients, ca.crt.
	// Without it the operator issues a certificate.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$`
	SecretName string `json:"secretName,omitempty"`

	// CASecretName names a Secret in this namespace with a root CA that issues the certificate: ca.crt and ca.key,
	// root.crt and root.key, or tls.crt and tls.key. Howdah keeps a copy, so the Secret may be deleted later.
	// +optional
	CASecretName SecretName `json:"caSecretName,omitempty"`

	// CASecretAliases name Secrets that Howdah creates with only ca.crt, for clients. While another Secret has such a name,
	// Howdah waits for it.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=4
	// +kubebuilder:validation:items:MinLength=1
	CASecretAliases []SecretName `json:"caSecretAliases,omitempty"`

	// ExtraNames are host names, wildcards such as *.db.example.com, and IP addresses that the certificate must
	// cover besides the names of the Services.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:XValidation:rule="isIP(self) || self.matches('^([*][.])?([A-Za-z0-9]([-A-Za-z0-9]*[A-Za-z0-9])?[.])*[A-Za-z0-9]([-A-Za-z0-9]*[A-Za-z0-9])?$')",message="must be a host name or an IP address"
	ExtraNames []string `json:"extraNames,omitempty"`
}

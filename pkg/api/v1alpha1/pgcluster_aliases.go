package v1alpha1

import "slices"

// ConditionAliasesReady is listed while the spec has an alias of a Service or a Secret. It is false while another holds
// one of those names, which keeps no cluster from being Ready.
const ConditionAliasesReady = "AliasesReady"

// ReasonNameHeld means that the name of an alias is not yet free for this cluster to take.
const ReasonNameHeld = "NameHeld"

// ServiceAlias is a further Service.
//
// +kubebuilder:validation:XValidation:rule="!has(self.poolerName) || self.target == 'Pooler'",fieldPath=".poolerName",message="needs target Pooler"
type ServiceAlias struct {
	// Name of the Service. If it is that of one of Howdah's own Services, that one waits for its name.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// Target says where the Service leads.
	// +optional
	// +kubebuilder:default=Primary
	Target AliasTarget `json:"target,omitempty"`

	// PoolerName names an entry of spec.poolers. Without it, the target Pooler is spec.pooler.
	// +optional
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:Pattern=`^[a-z][a-z0-9]*$`
	PoolerName string `json:"poolerName,omitempty"`

	ExposedService `json:",inline"`
}

// HasAlias reports whether the name of a Service is among the aliases.
func (e *Expose) HasAlias(name string) bool {
	return slices.ContainsFunc(e.Aliases, func(alias ServiceAlias) bool { return alias.Name == name })
}

// AliasTarget says where a Service leads.
//
// +kubebuilder:validation:Enum=Primary;Standbys;Any;Pooler
type AliasTarget string

// The targets of an alias.
const (
	AliasTargetPrimary AliasTarget = "Primary"
	// AliasTargetStandbys is the standbys that have caught up, and never the primary.
	AliasTargetStandbys AliasTarget = "Standbys"
	// AliasTargetAny is every member that is ready.
	AliasTargetAny    AliasTarget = "Any"
	AliasTargetPooler AliasTarget = "Pooler"
)

// SecretAlias is a further Secret with a role's credentials.
type SecretAlias struct {
	// Name of the Secret. If it is that of the role's own Secret, that one waits for its name, and gets these keys too.
	// +kubebuilder:validation:MinLength=1
	Name SecretName `json:"name"`

	// Templates are the Secret's keys, which may have any names. They can also use $(namespace) and $(cluster-domain).
	// +kubebuilder:validation:MinProperties=1
	Templates SecretTemplates `json:"templates"`
}

// HasSecretAlias reports whether the name of a Secret is among the role's aliases.
func (r *Role) HasSecretAlias(name SecretName) bool {
	return slices.ContainsFunc(r.SecretAliases, func(alias SecretAlias) bool { return alias.Name == name })
}

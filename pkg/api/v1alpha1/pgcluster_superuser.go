package v1alpha1

// Superuser describes the password and the Secrets of the role postgres.
type Superuser struct {
	// PasswordSecretName names a Secret in this namespace whose key password holds the password. Without it a password
	// is generated.
	// +optional
	PasswordSecretName SecretName `json:"passwordSecretName,omitempty"`
	// SecretName names the Secret that Howdah creates with the credentials. The default is CLUSTER-postgres.
	// +optional
	SecretName SecretName `json:"secretName,omitempty"`
	// SecretMetadata is added to that Secret, and to its aliases.
	// +optional
	SecretMetadata SecretMetadata `json:"secretMetadata,omitzero"`
	// SecretTemplates add keys to that Secret.
	// +optional
	SecretTemplates SecretTemplates `json:"secretTemplates,omitempty"`
	// SecretAliases are further Secrets, as for a role.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=4
	SecretAliases []SecretAlias `json:"secretAliases,omitempty"`
}

// Role returns the same settings as those of a role.
func (s *Superuser) Role() Role {
	return Role{
		Name: "postgres", Superuser: true, PasswordSecretName: s.PasswordSecretName, SecretName: s.SecretName,
		SecretMetadata: s.SecretMetadata, SecretTemplates: s.SecretTemplates, SecretAliases: s.SecretAliases,
	}
}

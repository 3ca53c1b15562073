package config

import (
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// Inputs is the last valid content of the ConfigMap and Secrets that the operator writes for agents.
type Inputs struct {
	Config                          agentapi.Config
	Token, NextToken, PreviousToken string
	Passwords                       map[string]string
	Certificate, Key                string
	Repositories                    agentapi.RepositoryCredentials
}

// Tokens are all that the agent accepts. There is more than one during a rotation.
func (in Inputs) Tokens() agentapi.Tokens {
	return agentapi.TokensOf(in.Token, in.NextToken, in.PreviousToken)
}

// SilenceTimeout is how long a member may be silent before it counts as failed.
func (in Inputs) SilenceTimeout() time.Duration {
	return consensus.SilenceTimeout(in.UnreachableTimeout())
}

// UnreachableTimeout is the same for a member that cannot be reached at all. It is never longer.
func (in Inputs) UnreachableTimeout() time.Duration {
	return time.Duration(in.Config.DetectionTimeoutSeconds) * time.Second
}

// PreloadLibraries is the user's shared_preload_libraries.
func (in Inputs) PreloadLibraries() string {
	return in.Config.Settings.Parameters["shared_preload_libraries"]
}

// Consensus is the part of the configuration that package consensus reads.
func (in Inputs) Consensus() consensus.Config {
	c := consensus.Config{
		Required: in.Config.Required, MayInitialize: in.Config.MayInitialize,
		Timeout: in.SilenceTimeout(), UnreachableTimeout: in.UnreachableTimeout(),
		Major: in.Config.MajorVersion, Zones: map[string]string{}, Nodes: map[string]string{},
	}
	for _, member := range in.Config.Members {
		c.Members = append(c.Members, member.Name)
		c.Zones[member.Name], c.Nodes[member.Name] = member.Zone, member.Node
	}
	return c
}

// Catalog lists the roles and databases that should exist. A password that has not arrived yet is left empty.
func (in Inputs) Catalog() postgres.Catalog {
	catalog := postgres.Catalog{ReplicationPassword: agentapi.ReplicationPassword(in.Token), Databases: in.Config.Databases}
	catalog.Queries = in.Config.Monitoring.Queries
	catalog.StatementStatistics = postgres.WantsStatementStatistics(in.Config.Settings.Parameters)
	for _, role := range in.Config.Roles {
		password, _ := in.password(role)
		catalog.Roles = append(catalog.Roles, postgres.Role{Name: role.Name, Password: password, Attributes: role.Attributes})
	}
	if superuser := in.Config.Superuser; superuser != nil {
		catalog.SuperuserPassword, _ = in.password(*superuser)
	}
	return catalog
}

// CatalogRevision is the configuration's revision, or empty until all of its passwords have arrived.
func (in Inputs) CatalogRevision() string {
	for _, role := range in.Config.Roles {
		if _, arrived := in.password(role); !arrived {
			return ""
		}
	}
	if superuser := in.Config.Superuser; superuser != nil {
		if _, arrived := in.password(*superuser); !arrived {
			return ""
		}
	}
	return in.Config.Revision
}

// password checks a role's password against its digest, because the Secret and the ConfigMap arrive separately.
func (in Inputs) password(role agentapi.Role) (password string, arrived bool) {
	password = agentapi.DecodePassword(in.Passwords[role.Name])
	switch {
	case role.PasswordDigest == "" && role.Attributes != nil:
		return "", true
	case role.PasswordDigest == "":
		return password, password != ""
	case role.PasswordDigest == agentapi.PasswordDigest(in.Token, password):
		return password, true
	}
	return "", false
}

package resources

import (
	"slices"

	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/credentials"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/parameters"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// Catalog is the roles and databases that a cluster should have.
type Catalog struct {
	// Roles end with postgres if spec.superuser is set.
	Roles     []CatalogRole
	Databases []agentapi.Database
}

// CatalogRole is a role in PostgreSQL.
type CatalogRole struct {
	Name string
	Spec v1alpha1.Role
	// Secret names the Secret with its credentials. It is empty if the role cannot log in.
	Secret string
	// Listed is false for the default role, whose attributes Howdah leaves as SQL has set them.
	Listed bool
}

// IsSuperuser reports whether this is the role postgres.
func (r CatalogRole) IsSuperuser() bool { return r.Name == postgres.Superuser }

// UsesSecret reports whether the role has its credentials in the Secret of that name, which may be an alias.
func (r CatalogRole) UsesSecret(name string) bool {
	return r.Secret == name || r.Spec.HasSecretAlias(v1alpha1.SecretName(name))
}

// HasCertificate reports whether the role logs in with a certificate, and never with a password.
func (r CatalogRole) HasCertificate() bool {
	return r.Secret != "" && r.Spec.Authentication == v1alpha1.AuthenticationCertificate
}

// maintenanceDatabase goes in the Secret of a role that has no other database to connect to.
const maintenanceDatabase = "postgres"

// CatalogOf returns a cluster's roles and databases, with the defaults filled in.
func CatalogOf(cluster *v1alpha1.PGCluster) (c Catalog) {
	spec := &cluster.Spec
	for _, d := range spec.Databases {
		database := agentapi.Database{
			Name: d.Name, Owner: string(d.Owner), Listed: true, Readers: roleNames(d.Readers), Writers: roleNames(d.Writers),
		}
		database.Extensions, database.PinnedExtensions = SplitExtensions(d.Extensions)
		for _, schema := range d.Schemas {
			database.Schemas = append(database.Schemas, agentapi.Schema{Name: schema.Name, Owner: string(schema.Owner)})
		}
		c.Databases = append(c.Databases, database)
	}
	// A user may list only the default role, or only its database, in order to adjust it. That must not lose the other.
	roles := spec.Roles
	if len(roles) == 0 && (len(c.Databases) == 0 || slices.ContainsFunc(c.Databases, ownedBy(naming.DefaultRole))) {
		roles = []v1alpha1.Role{{Name: naming.DefaultRole}}
	}
	for _, role := range roles {
		r := CatalogRole{Spec: role, Name: string(role.Name), Listed: len(spec.Roles) > 0}
		if ptr.Deref(role.Login, true) {
			r.Secret = credentials.RoleSecret(cluster.Name, role)
		}
		c.Roles = append(c.Roles, r)
		if r.Name == naming.DefaultRole && len(spec.Databases) == 0 {
			c.Databases = []agentapi.Database{{Name: naming.DefaultDatabase, Owner: naming.DefaultRole}}
		}
	}
	if spec.Superuser != nil {
		role := spec.Superuser.Role()
		c.Roles = append(c.Roles, CatalogRole{
			Name: postgres.Superuser, Spec: role, Secret: credentials.RoleSecret(cluster.Name, role), Listed: true,
		})
	}
	return c
}

// SplitExtensions returns extensions as agents take them.
func SplitExtensions(extensions []v1alpha1.Extension) (unpinned []string, pinned agentapi.PinnedExtensions) {
	for _, extension := range extensions {
		if extension.Version == "" {
			unpinned = append(unpinned, extension.Name)
			continue
		}
		if pinned == nil {
			pinned = agentapi.PinnedExtensions{}
		}
		pinned[extension.Name] = extension.Version
	}
	return unpinned, pinned
}

func roleNames(roles []v1alpha1.RoleName) (names []string) {
	for _, role := range roles {
		names = append(names, string(role))
	}
	return names
}

func ownedBy(roles ...string) func(agentapi.Database) bool {
	return func(d agentapi.Database) bool { return slices.Contains(roles, d.Owner) }
}

// usedBy matches a database in which one of the roles writes, reads or owns a schema.
func usedBy(roles ...string) func(agentapi.Database) bool {
	return func(d agentapi.Database) bool {
		users := slices.Concat(d.Writers, d.Readers)
		for _, schema := range d.Schemas {
			users = append(users, schema.Owner)
		}
		return slices.ContainsFunc(users, func(user string) bool { return slices.Contains(roles, user) })
	}
}

// Logins lists the roles that can log in.
func (c Catalog) Logins() []CatalogRole {
	return slices.DeleteFunc(slices.Clone(c.Roles), func(r CatalogRole) bool { return r.Secret == "" })
}

// UsesSecret reports whether a role has its credentials in the Secret of that name.
func (c Catalog) UsesSecret(name string) bool {
	return slices.ContainsFunc(c.Logins(), func(r CatalogRole) bool { return r.UsesSecret(name) })
}

// UsesCertificates reports whether any role logs in with a certificate.
func (c Catalog) UsesCertificates() bool {
	return slices.ContainsFunc(c.Roles, CatalogRole.HasCertificate)
}

// DatabaseOf picks the database to name in a role's Secret.
func (c Catalog) DatabaseOf(role CatalogRole) string {
	groups := roleNames(role.Spec.MemberOf)
	preferences := []func(agentapi.Database) bool{ownedBy(role.Name), usedBy(role.Name), ownedBy(groups...), usedBy(groups...)}
	for _, matches := range preferences {
		if i := slices.IndexFunc(c.Databases, matches); i >= 0 {
			return c.Databases[i].Name
		}
	}
	return c.DefaultDatabase()
}

// DefaultDatabase is the application's, if there is one.
func (c Catalog) DefaultDatabase() string {
	if len(c.Databases) > 0 {
		return c.Databases[0].Name
	}
	return maintenanceDatabase
}

// GroupsOf lists the roles that a role is a member of, directly or through other listed roles.
func (c Catalog) GroupsOf(role CatalogRole) []string {
	groups := roleNames(role.Spec.MemberOf)
	for i := 0; i < len(groups); i++ {
		if at := slices.IndexFunc(c.Roles, func(r CatalogRole) bool { return r.Name == groups[i] }); at >= 0 {
			for _, next := range roleNames(c.Roles[at].Spec.MemberOf) {
				if !slices.Contains(groups, next) {
					groups = append(groups, next)
				}
			}
		}
	}
	return groups
}

// AgentRoles returns the roles as they appear in the agents' configuration.
func (c Catalog) AgentRoles(k *Keys) (roles []agentapi.Role) {
	var specs []v1alpha1.Role
	for _, r := range c.Roles {
		specs = append(specs, r.Spec)
	}
	read := parameters.ReadRoles(specs)
	for i, r := range c.Roles {
		if r.IsSuperuser() {
			continue
		}
		role := agentapi.Role{Name: r.Name}
		if password := k.Password(r.Name); password != "" && r.Secret != "" && !r.HasCertificate() {
			role.PasswordDigest = agentapi.PasswordDigest(k.Token, password)
		}
		if spec := r.Spec; r.Listed {
			role.Attributes = &agentapi.RoleAttributes{
				Login: r.Secret != "", Superuser: spec.Superuser, CreateDatabase: spec.CreateDatabase, CreateRole: spec.CreateRole,
				Replication: spec.Replication, BypassRowSecurity: spec.BypassRowSecurity, Inherit: ptr.Deref(spec.Inherit, true),
				ConnectionLimit: ptr.Deref(spec.ConnectionLimit, -1), MemberOf: roleNames(spec.MemberOf),
				NoPassword: r.HasCertificate(), Parameters: read[i].Values, KeepParameters: len(read[i].Errs) > 0,
			}
		}
		roles = append(roles, role)
	}
	return roles
}

// AgentSuperuser returns nil unless postgres may log in over the network. Until it has a password from the spec it may not,
// since the data can hold an earlier one.
func (c Catalog) AgentSuperuser(k *Keys) *agentapi.Role {
	password := k.Password(postgres.Superuser)
	if password == "" || !slices.ContainsFunc(c.Roles, CatalogRole.IsSuperuser) {
		return nil
	}
	return &agentapi.Role{Name: postgres.Superuser, PasswordDigest: agentapi.PasswordDigest(k.Token, password)}
}

// ClientCertificates tells agents which roles log in with a certificate from that CA.
func (c Catalog) ClientCertificates(ca string) (certificates agentapi.ClientCertificates) {
	for _, r := range c.Roles {
		if r.HasCertificate() {
			certificates.CA = ca
			certificates.Roles = append(certificates.Roles, agentapi.CertificateRole{Name: r.Name, Groups: c.GroupsOf(r)})
		}
	}
	return certificates
}

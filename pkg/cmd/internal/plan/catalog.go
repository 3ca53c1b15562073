package plan

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/inspect"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/validation"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

var (
	specPath      = field.NewPath("spec")
	rolesPath     = specPath.Child("roles")
	databasesPath = specPath.Child("databases")
)

// roleUse is a field that names a role.
type roleUse struct {
	path *field.Path
	// place tells the field from others by names, since an edit can shift the indexes in path.
	place, role string
}

// unlistedRoles returns the fields that name a role which the spec does not create.
func unlistedRoles(cluster *v1alpha1.PGCluster) (uses []roleUse) {
	listed := resources.CatalogOf(cluster).Roles
	add := func(path *field.Path, place string, role v1alpha1.RoleName) {
		if role != "" && !slices.ContainsFunc(listed, func(r resources.CatalogRole) bool { return r.Name == string(role) }) {
			uses = append(uses, roleUse{path, place, string(role)})
		}
	}
	addAll := func(parent *field.Path, holder, child string, roles []v1alpha1.RoleName) {
		for i, role := range roles {
			add(parent.Child(child).Index(i), child+" of "+holder, role)
		}
	}
	for i, role := range cluster.Spec.Roles {
		addAll(rolesPath.Index(i), string(role.Name), "memberOf", role.MemberOf)
	}
	for i, database := range cluster.Spec.Databases {
		path := databasesPath.Index(i)
		add(path.Child("owner"), "owner of "+database.Name, database.Owner)
		addAll(path, database.Name, "readers", database.Readers)
		addAll(path, database.Name, "writers", database.Writers)
		for j, schema := range database.Schemas {
			add(path.Child("schemas").Index(j).Child("owner"), "schema "+schema.Name+" of "+database.Name, schema.Owner)
		}
	}
	return uses
}

// warnOfUnlistedRoles is for a new cluster, which has no PostgreSQL to ask.
func (p *Plan) warnOfUnlistedRoles(cluster *v1alpha1.PGCluster) {
	if cluster.Spec.Standby != nil || cluster.Spec.Bootstrap.Restore != nil || cluster.Spec.Bootstrap.Import != nil ||
		cluster.Spec.Branch != nil { // its roles come with its data
		return
	}
	for _, use := range unlistedRoles(cluster) {
		if !strings.HasPrefix(use.role, "pg_") {
			p.warn("%s: role %q is not in spec.roles. Correct the name, or list it, unless spec.bootstrap creates it", use.path, use.role)
		}
	}
}

// checkRoleUses refuses an edit that names a role which nothing creates. A mistake that is live already does not hold up
// other edits.
func (p *Plan) checkRoleUses(ctx context.Context, source inspect.Source, primary *corev1.Pod, live, edited *v1alpha1.PGCluster) {
	had := unlistedRoles(live)
	added := slices.DeleteFunc(unlistedRoles(edited), func(use roleUse) bool {
		return slices.ContainsFunc(had, func(old roleUse) bool { return old.place == use.place && old.role == use.role })
	})
	if len(added) == 0 {
		return
	}
	roles, err := lookUp(ctx, source, primary, postgres.FindRoles)
	for _, use := range added {
		if err != nil {
			p.warn("%s: role %q is not in spec.roles, and the primary could not be asked whether it exists: %v", use.path, use.role, err)
		} else if !slices.Contains(roles, use.role) {
			p.fault(true, use.path, "role %q is neither in spec.roles nor in PostgreSQL. Correct the name, or list the role", use.role)
		}
	}
}

// checkUpdatePaths checks the versions that an edit sets for the extensions of listed databases.
func (p *Plan) checkUpdatePaths(ctx context.Context, source inspect.Source, primary *corev1.Pod,
	was, next *v1alpha1.PGClusterSpec, certain bool,
) {
	for i, database := range next.Databases {
		var had []v1alpha1.Extension
		if j := slices.IndexFunc(was.Databases, func(d v1alpha1.Database) bool { return d.Name == database.Name }); j >= 0 {
			had = was.Databases[j].Extensions
		}
		for _, need := range validation.ExtensionNeeds(databasesPath.Index(i), database.Extensions) {
			if need.Extension.Version != "" && !slices.Contains(had, need.Extension) {
				p.checkUpdatePath(ctx, source, primary, database.Name, need, certain)
			}
		}
	}
}

// checkUpdatePath checks that a database which has an extension can get to the version that is needed. It reports whether
// the database is known to meet the need already.
func (p *Plan) checkUpdatePath(ctx context.Context, source inspect.Source, primary *corev1.Pod,
	database string, need validation.Need, certain bool,
) (met bool) {
	name, wanted := need.Extension.Name, need.Extension.Version
	versions, err := lookUp(ctx, source, primary, func(ctx context.Context, version postgres.Version, run postgres.Runner) ([]string, error) {
		return postgres.FindReachableVersions(ctx, version, run, database, name)
	})
	if err != nil {
		p.warn("%s: the primary could not be asked which version of %s the database has: %v", need.Path, name, err)
	}
	if len(versions) == 0 {
		return false
	}
	if wanted != "" && !slices.Contains(versions, wanted) {
		p.fault(certain, need.Path.Child("version"), "%s is at version %q, and the image has no update path from there to %q. "+
			"Set version to one of: %s", name, versions[0], wanted, strings.Join(versions, ", "))
	}
	return wanted == "" || wanted == versions[0]
}

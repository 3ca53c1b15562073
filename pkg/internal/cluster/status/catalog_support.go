package status

import (
	"slices"
	"strings"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/health"
)

// CatalogSupport names a member whose agent ignores a field that the spec uses. Every member checks logins, and only
// the primary applies the rest.
func CatalogSupport(s *state.State) health.Problem {
	for _, m := range s.Members {
		if !m.Live() || m.Report.CatalogVersion >= agentapi.CatalogVersion {
			continue
		}
		var fields []string
		switch m.Report.State {
		case consensus.StatePrimary:
			fields = append(loginFields(s.Catalog), primaryFields(s.Catalog)...)
		case consensus.StateStreaming, consensus.StateFollowing:
			fields = loginFields(s.Catalog)
		}
		if len(fields) > 0 {
			return health.Failure(v1alpha1.ReasonRolesUnsupported, "The agent of %s is from an earlier release, and ignores %s. "+
				"To update the agents, run: howdah restart %s -n %s", m.Name, strings.Join(fields, ", "), s.Cluster.Name, s.Cluster.Namespace)
		}
	}
	return health.Problem{}
}

func loginFields(catalog resources.Catalog) (fields []string) {
	if catalog.UsesCertificates() {
		fields = append(fields, "roles[].authentication")
	}
	if slices.ContainsFunc(catalog.Roles, resources.CatalogRole.IsSuperuser) {
		fields = append(fields, "superuser")
	}
	return fields
}

func primaryFields(catalog resources.Catalog) (fields []string) {
	note := func(field string, uses int) {
		if uses > 0 && !slices.Contains(fields, field) {
			fields = append(fields, field)
		}
	}
	for _, role := range catalog.Roles {
		note("roles[].parameters", len(role.Spec.Parameters))
	}
	for _, database := range catalog.Databases {
		note("databases[].writers", len(database.Writers))
		note("databases[].schemas", len(database.Schemas))
		note("the extensions that have a version", len(database.PinnedExtensions))
	}
	return fields
}

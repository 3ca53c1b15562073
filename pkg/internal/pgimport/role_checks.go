package pgimport

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/pgsession"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// checkPasswords refuses the roles that are in use, and would arrive with no password. It leaves out the agents of
// cloud providers, and the import's own role.
func (s *session) checkPasswords(ctx context.Context, plan Plan, refusal *Refusal) error {
	verifiers, err := s.readVerifiers(ctx)
	if err != nil || len(verifiers) > 0 {
		return err
	}
	// Any role may see these columns.
	inUse, err := s.Texts(ctx, `SELECT DISTINCT usename::text FROM pg_stat_activity
		WHERE datname = ANY($1::text[]) AND usename <> session_user AND usename !~ '^(rds|cloudsql|alloydb|azure)' ORDER BY 1`, plan.Names())
	for _, role := range inUse {
		if role != postgres.Superuser && !isReserved(role) && !isListed(plan.Initdb.Catalog.Roles, role) {
			refusal.add("these roles have sessions there, and their passwords cannot be read",
				"list them in spec.roles with a passwordSecretName, or let the import's role read pg_authid", role)
		}
	}
	return err
}

// RoleWarnings say how the roles here fall short of the source's, even after CopyRoles. It changes nothing.
func (im Import) RoleWarnings(ctx context.Context, database string, listed []postgres.Role) ([]string, error) {
	facts := roleFacts{listed: listed}
	err := im.withRoles(ctx, database, func(pair sessionPair) (err error) {
		if facts.roles, err = pair.source.listRoles(ctx); err != nil {
			return err
		}
		if facts.loginsHere, err = pair.local.Texts(ctx, `SELECT rolname::text FROM pg_roles WHERE rolcanlogin`); err != nil {
			return err
		}
		if facts.verifiersThere, err = pair.source.readVerifiers(ctx); err != nil {
			return err
		}
		if facts.verifiersHere, err = pair.local.readVerifiers(ctx); err != nil {
			return err
		}
		var names []string
		for _, role := range listed {
			names = append(names, role.Name)
		}
		facts.memberships, err = pgsession.Collect[membership](ctx, pair.source.Conn, listMemberships, names)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("comparing the roles: %w", err)
	}
	return facts.warnings(), nil
}

type roleFacts struct {
	// roles are the source's, and memberships those that the listed roles have there.
	roles                         []sourceRole
	memberships                   []membership
	verifiersThere, verifiersHere map[string]string
	listed                        []postgres.Role
	// loginsHere still has a role that was set to NOLOGIN at the source, to stop its writes.
	loginsHere []string
}

func (f roleFacts) warnings() (warnings []string) {
	var locked, reduced []string
	for _, role := range f.roles {
		i := slices.IndexFunc(f.listed, func(listed postgres.Role) bool { return listed.Name == role.Name })
		switch {
		case role.Name == postgres.Superuser && !role.Superuser:
			warnings = append(warnings, "The role postgres is a superuser here, and was none at the source. So its SECURITY DEFINER "+
				"functions have more privileges, its members were not made members here, and clients can use it only with spec.superuser")
		case role.Name == postgres.Superuser, isReserved(role.Name):
		case i < 0 && (role.Login || slices.Contains(f.loginsHere, role.Name)) && f.lacksPassword(role.Name):
			locked = append(locked, role.Name)
		case i >= 0 && f.listed[i].Attributes != nil:
			if lost := f.lostUnder(*f.listed[i].Attributes, role); len(lost) > 0 {
				reduced = append(reduced, role.Name+" ("+postgres.NameSome(lost)+")")
			}
		}
	}
	if len(locked) > 0 {
		warnings = append(warnings, fmt.Sprintf("These roles cannot log in by SCRAM, since their passwords could not be read or are MD5 "+
			"hashes: %s. List them in spec.roles with a passwordSecretName, or set their passwords", postgres.NameSome(locked)))
	}
	if len(reduced) > 0 {
		warnings = append(warnings, fmt.Sprintf("These roles have more at the source than spec.roles gives them: %s. "+
			"Add there what they need", postgres.NameSome(reduced)))
	}
	return warnings
}

func (f roleFacts) lacksPassword(role string) bool {
	verifier, readable := f.verifiersThere[role]
	return (!readable || isMD5(verifier)) && !strings.HasPrefix(f.verifiersHere[role], "SCRAM")
}

// lostUnder lists what a role has at the source, and not with the attributes of the spec.
func (f roleFacts) lostUnder(spec agentapi.RoleAttributes, role sourceRole) (lost []string) {
	for _, attribute := range []struct {
		name        string
		there, here bool
	}{
		{"LOGIN", role.Login, spec.Login},
		{"SUPERUSER", role.Superuser, spec.Superuser},
		{"CREATEDB", role.CreateDatabase, spec.CreateDatabase},
		{"CREATEROLE", role.CreateRole, spec.CreateRole},
		{"REPLICATION", role.Replication, spec.Replication},
		{"BYPASSRLS", role.BypassRowSecurity, spec.BypassRowSecurity},
	} {
		if attribute.there && !attribute.here {
			lost = append(lost, attribute.name)
		}
	}
	for _, m := range f.memberships {
		if m.Member == role.Name && (m.Inherit || m.Set) && !isReserved(m.Parent) && !slices.Contains(spec.MemberOf, m.Parent) {
			lost = append(lost, "member of "+m.Parent)
		}
	}
	return lost
}

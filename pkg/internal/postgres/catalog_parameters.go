package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// parametersMark is a setting of a role, which lists the parameters that Howdah has set for it. Only a superuser can
// change it, and it leaves the role's comment to the user.
const parametersMark = "howdah.parameters"

// ensureRoleParameters sets a role's parameters. It resets those that it had set before, and leaves alone those that were
// set with SQL.
func (s catalogSession) ensureRoleParameters(ctx context.Context, role Role) (errs []error) {
	var stored []string
	err := s.conn.QueryRow(ctx, `SELECT (SELECT setconfig FROM pg_db_role_setting JOIN pg_authid r ON r.oid = setrole
		WHERE setdatabase = 0 AND rolname = $1)`, role.Name).Scan(&stored)
	if err != nil {
		return []error{fmt.Errorf("parameters: %w", err)}
	}
	have, want := storedSettings(stored), role.Attributes.Parameters
	ours := strings.Fields(have[parametersMark])
	// A parameter and the mark change in one transaction. So one that is refused never comes to count as Howdah's.
	change := func(statement, name string, marked []string) {
		mark := `; ALTER ROLE %1$I SET %4$I = %5$L`
		if len(marked) == 0 {
			mark = `; ALTER ROLE %1$I RESET %4$I`
		}
		if err := s.execFormat(ctx, statement+mark, role.Name, name, want[name], parametersMark, strings.Join(marked, " ")); err != nil {
			errs = append(errs, fmt.Errorf("parameters: %s: %w", name, err))
			return
		}
		ours = marked
	}
	without := func(name string) []string {
		return slices.DeleteFunc(slices.Clone(ours), func(other string) bool { return other == name })
	}
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if value, set := have[name]; !set || value != want[name] || !slices.Contains(ours, name) {
			change(StoreSetting("ROLE", name), name, append(without(name), name))
		}
	}
	if len(errs) > 0 || role.Attributes.KeepParameters {
		return errs // a refused name may be a typo for one that would be reset
	}
	for _, name := range strings.Fields(have[parametersMark]) {
		if _, wanted := want[name]; !wanted {
			change(`ALTER ROLE %1$I RESET %2$I`, name, without(name))
		}
	}
	return errs
}

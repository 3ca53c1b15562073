package pgsession

import (
	"context"
	"strings"

	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// DatabaseLocale is what cannot be changed once a database has been created.
type DatabaseLocale struct {
	Encoding, Collate, CType string
	// Provider is libc, icu or builtin. Locale and Rules are that provider's.
	Provider, Locale, Rules string
}

// CreateDatabase makes an empty database. options are further clauses of the statement.
func (s *Session) CreateDatabase(ctx context.Context, name, owner string, l DatabaseLocale, options string) error {
	format := `CREATE DATABASE %1$I TEMPLATE template0 OWNER %2$I ENCODING %3$L LC_COLLATE %4$L LC_CTYPE %5$L LOCALE_PROVIDER %6$I`
	switch {
	case l.Provider == "icu" && l.Rules != "":
		format += ` ICU_LOCALE %7$L ICU_RULES %8$L`
	case l.Provider == "icu":
		format += ` ICU_LOCALE %7$L`
	case l.Provider == "builtin":
		format += ` BUILTIN_LOCALE %7$L`
	}
	return s.ExecFormat(ctx, format+` %9$s`, name, owner, l.Encoding, l.Collate, l.CType, l.Provider, l.Locale, l.Rules, options)
}

// SettingScope is what follows ALTER ROLE in a statement that stores a parameter. An empty name stands for all.
func SettingScope(role, database string) string {
	scope := "ALL"
	if role != "" {
		scope = Identifier(role)
	}
	if database != "" {
		scope += " IN DATABASE " + Identifier(database)
	}
	return scope
}

// StoreSetting takes a SettingScope, and a value as pg_db_role_setting has it.
func (s *Session) StoreSetting(ctx context.Context, scope, name, value string) error {
	return s.ExecFormat(ctx, strings.ReplaceAll(postgres.StoreSetting("ROLE", name), "%1$I", "%1$s"), scope, name, value)
}

package postgres

import (
	"slices"
	"strings"
)

// storedSettings reads a row of pg_db_role_setting. The names come out in lower case.
func storedSettings(setconfig []string) Settings {
	settings := Settings{}
	for _, setting := range setconfig {
		name, value, _ := strings.Cut(setting, "=")
		settings[strings.ToLower(name)] = value
	}
	return settings
}

// StoreSetting is the format of statements that store a parameter with a "ROLE" or a "DATABASE". Its arguments are the name
// of that, the parameter's name, and the value as postgresql.conf takes it.
func StoreSetting(kind, name string) string {
	if !slices.Contains([]string{"search_path", "temp_tablespaces", "session_preload_libraries"}, name) {
		return `ALTER ` + kind + ` %1$I SET %2$I = %3$L`
	}
	// SET would take the whole of such a list for one name.
	return `SELECT set_config(%2$L, %3$L, true); ALTER ` + kind + ` %1$I SET %2$I FROM CURRENT; RESET %2$I`
}

package postgres

import (
	"regexp"
	"slices"
	"strings"
)

// UpgradeContextMark separates the cause of a failure of pg_upgrade from where it happened, which quotes the user's names.
const UpgradeContextMark = ", while restoring "

// restoreContext says where pg_restore met an error, given the start and the end of its log. For any other log it is "".
func restoreContext(start, end, cause string) string {
	before, command, failed := strings.Cut(end, "\nCommand was:")
	objects := regexp.MustCompile(`(?m)^pg_restore: (?:creating|processing) (.*)$`).FindAllStringSubmatch(before, -1)
	if !failed || objects == nil {
		return ""
	}
	where := UpgradeContextMark + objects[len(objects)-1][1]
	if database := regexp.MustCompile(`(?m)^pg_restore: connecting to new database (".*")$`).FindStringSubmatch(start); database != nil {
		where += " in database " + database[1]
	}
	if statement := failingStatement(command, cause); statement != "" {
		where += ": " + statement
	}
	return where
}

// failingStatement picks, from those that restore one object, the only one or else the first with the name that the
// error quotes. Strings and function bodies are left out, since they can hold passwords.
func failingStatement(command, cause string) string {
	command = regexp.MustCompile(`"[^"]*"|--.*|(?:'[^']*')+|\$\w*\$(?s:.*)`).ReplaceAllStringFunc(command, func(token string) string {
		switch token[0] {
		case '"':
			return token
		case '-':
			return ""
		}
		return "'...'"
	})
	statements := slices.DeleteFunc(strings.Split(command, ";\n"), func(statement string) bool {
		return strings.TrimSpace(statement) == "" || strings.Contains(statement, "pg_catalog.binary_upgrade_")
	})
	if name := regexp.MustCompile(`"([^"]+)"`).FindStringSubmatch(cause); name != nil && len(statements) > 1 {
		statements = slices.DeleteFunc(statements, func(statement string) bool { return !strings.Contains(statement, name[1]) })
	} else if len(statements) > 1 {
		return ""
	}
	if len(statements) == 0 {
		return ""
	}
	const maxBytes = 200
	statement := strings.Join(strings.Fields(statements[0]), " ")
	if len(statement) > maxBytes {
		return strings.ToValidUTF8(statement[:maxBytes], "") + "..."
	}
	return statement
}

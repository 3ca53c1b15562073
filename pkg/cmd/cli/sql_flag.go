package cli

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
)

// maxSQLFile is what the CRD allows one item of SQL.
const maxSQLFile = 64 << 10

// psqlCommand matches a backslash that comes before any quote or block comment, and so cannot be SQL. PostgreSQL finds a later one.
var psqlCommand = regexp.MustCompile(`\A(?:--[^\n]*\n|-[^-'"$/\\]|[^-'"$/\\])*\\`)

// sqlFlag is the value of --sql: files that run on a copy before any client connects.
type sqlFlag []string

func (f *sqlFlag) addTo(command *cobra.Command) {
	command.Flags().StringArrayVar((*[]string)(f), "sql", nil,
		"run this file in the application's database before any client gets in; can be repeated")
	_ = command.MarkFlagFilename("sql", "sql") // it fails only for a flag that does not exist
}

// read returns each file's content. An empty file is refused, since a copy that it was to mask would be served as it is.
func (f sqlFlag) read() (sql []string, _ error) {
	for _, path := range f {
		content, err := os.ReadFile(path)
		text := strings.TrimPrefix(string(content), "\ufeff")
		switch {
		case err != nil:
			return nil, usageErrorf("--sql: %w", err)
		case strings.TrimSpace(text) == "":
			return nil, usageErrorf("--sql: %s is empty", path)
		case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
			return nil, usageErrorf("--sql: %s is not text in UTF-8", path)
		case psqlCommand.MatchString(text):
			return nil, usageErrorf("--sql: %s has a backslash command, which only psql knows. Leave only SQL in it", path)
		case utf8.RuneCountInString(text) > maxSQLFile:
			return nil, usageErrorf("--sql: %s has more than %d characters. Split it, and give --sql for each part", path, maxSQLFile)
		}
		sql = append(sql, text)
	}
	return sql, nil
}

// legend says which file each item of sql is, one a line.
func (f sqlFlag) legend() string {
	var text strings.Builder
	for i, path := range f {
		fmt.Fprintf(&text, "In spec.branch, sql[%d] is %s.\n", i, path)
	}
	return text.String()
}

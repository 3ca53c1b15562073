package postgres

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const namePart = `("(?:[^"]|"")+"|[A-Za-z_[:^ascii:]][\w$[:^ascii:]]*)`

var tableName = regexp.MustCompile(`^(?:` + namePart + `\.)?` + namePart + `$`)

// ParseTableName reads a table's name as SQL does. The default schema is public.
func ParseTableName(text string) (schema, table string, err error) {
	parts := tableName.FindStringSubmatch(text)
	if parts == nil {
		return "", "", errors.New(`must be one table, written as in SQL: invoices, billing.invoices or billing."Open Invoices"`)
	}
	schema, table = "public", unquoteName(parts[2])
	if parts[1] != "" {
		schema = unquoteName(parts[1])
	}
	if max(len(schema), len(table)) > maxNameBytes {
		return "", "", fmt.Errorf("a name has %d bytes at most", maxNameBytes)
	}
	return schema, table, nil
}

// unquoteName folds only ASCII letters, as PostgreSQL does in a multibyte encoding.
func unquoteName(part string) string {
	if part[0] == '"' {
		return strings.ReplaceAll(part[1:len(part)-1], `""`, `"`)
	}
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, part)
}

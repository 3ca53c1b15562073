package postgres

import (
	"fmt"
	"strings"
)

// NameSome lists the names of objects for a message, which must stay short.
func NameSome(names []string) string {
	const most = 8
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

package activity

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// The commands here are for people to paste into a shell. Names in them come from the database's users.

// EndSession is the command that ends a session, and rolls back its transaction.
func (s Scope) EndSession(m Member, pid int32) string {
	return s.command(m, "", fmt.Sprintf("SELECT pg_terminate_backend(%d)", pid))
}

// CancelStatement is the command that cancels a session's statement.
func (s Scope) CancelStatement(m Member, pid int32) string {
	return s.command(m, "", fmt.Sprintf("SELECT pg_cancel_backend(%d)", pid))
}

// RollBack is the command that rolls back a prepared transaction.
func (s Scope) RollBack(m Member, p Prepared) string {
	return s.command(m, p.Database, "ROLLBACK PREPARED "+Literal(p.GID))
}

// DropSlot is the command that drops a slot. It is empty for a tenant's login, which may not.
func (s Scope) DropSlot(m Member, slot Slot) string {
	if s.Login != "" {
		return ""
	}
	return s.command(m, "", "SELECT pg_drop_replication_slot("+Literal(slot.Name)+")")
}

// endIdle is the command that ends a client's idle sessions.
func (s Scope) endIdle(m Member, c Client) string {
	idle := "state = 'idle'"
	if c.IdleInTransaction > c.Idle {
		// Any transaction is idle for a moment between two statements.
		idle = "state LIKE 'idle in%' AND state_change < now() - interval '5s'"
	}
	return s.command(m, "", fmt.Sprintf("SELECT pg_terminate_backend(pid) FROM pg_stat_activity "+
		"WHERE datname = %s AND usename = %s AND application_name = %s AND %s",
		Literal(c.Database), Literal(c.User), Literal(c.Application), idle))
}

// command runs SQL on a member, in the database postgres unless another is given.
func (s Scope) command(m Member, database, sql string) string {
	if s.Login != "" {
		// A session belongs to the login, and a prepared transaction to the owner role that the login switches to.
		if database == "" {
			sql = "SET LOCAL ROLE NONE; " + sql
		}
		return `psql "$URI" -c ` + ShellWord(sql)
	}
	if database == "" {
		database = "postgres"
	}
	line := fmt.Sprintf("howdah psql %s -n %s -d %s -c %s", m.Name, s.ClusterNamespace, ShellWord(database), ShellWord(sql))
	if m.Reading != nil && m.Connections.ReservedExhausted {
		line += " -- replication=database"
	}
	return line
}

var (
	plainWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w.-]+$`) })
	// Within double quotes, a shell leaves these alone. That includes a backslash before an x.
	plainText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([\w .,:;/@()<=%'-]|\\x)*$`) })
)

// Literal quotes text for SQL. It escapes every byte that a shell or a terminal might act on, and means the same
// whatever standard_conforming_strings says.
func Literal(text string) string {
	var escaped strings.Builder
	prefix := ""
	for _, c := range []byte(text) {
		if c < 0x80 && (isLetter(c) || isDigit(c)) || strings.IndexByte(" .,:/@()-", c) >= 0 {
			escaped.WriteByte(c)
		} else {
			prefix = "E"
			fmt.Fprintf(&escaped, `\x%02x`, c)
		}
	}
	return prefix + "'" + escaped.String() + "'"
}

// ShellWord quotes text for a POSIX shell, in the most readable way that is safe.
func ShellWord(text string) string {
	switch {
	case plainWord().MatchString(text):
		return text
	case plainText().MatchString(text):
		return `"` + text + `"`
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

package build

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
)

// Identifier quotes a name for SQL.
func Identifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// String quotes a text for SQL.
func String(text string) string { return `'` + strings.ReplaceAll(text, `'`, `''`) + `'` }

// statement is one statement of SQL, or one of psql's commands.
type statement struct {
	// raw is as it was written, with the comments before it and the semicolon after it.
	raw string
	// code has neither, and no white space at its ends.
	code string
}

// split cuts SQL at the semicolons that end statements. A backslash begins a command of psql's, which its line ends.
func split(sql string) (statements []statement) {
	token := regexp.MustCompile(`(?s)^(--[^\n]*|/\*.*?\*/|[Ee]'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|\$\w*\$|\w[\w$]*|\\[^\n]*|.)`)
	var code strings.Builder
	start, depth := 0, 0
	end := func(at int) {
		statements = append(statements, statement{sql[start:at], strings.TrimSpace(code.String())})
		start = at
		code.Reset()
	}
	for at := 0; at < len(sql); {
		text := token.FindString(sql[at:])
		if len(text) > 1 && text[0] == '$' {
			body, _, _ := strings.Cut(sql[at+len(text):], text)
			text = sql[at:min(len(sql), at+2*len(text)+len(body))]
		}
		at += len(text)
		switch {
		case strings.HasPrefix(text, "--"), strings.HasPrefix(text, "/*"):
			code.WriteByte(' ')
			continue
		case text == ";" && depth == 0:
			end(at)
			continue
		// A rule's actions are in parentheses, and a function's body can be between BEGIN ATOMIC and END.
		case text == "(", strings.EqualFold(text, "atomic"), strings.EqualFold(text, "case"):
			depth++
		case text == ")", strings.EqualFold(text, "end"):
			depth = max(depth-1, 0)
		}
		code.WriteString(text)
		if text[0] == '\\' {
			end(at)
		}
	}
	if start < len(sql) {
		end(len(sql))
	}
	return statements
}

// namePattern matches a name in SQL, which may have variables.
const namePattern = `"(?:[^"]|"")+"|(?:[\w.]|\$\{[^{}]*\})+`

// match applies a pattern to the start of a statement. In it, a space is any white space, and NAME is a name to capture.
func (s statement) match(pattern string) []string {
	pattern = strings.NewReplacer(" ", `\s+`, "NAME", "("+namePattern+")").Replace(pattern)
	return regexp.MustCompile(`(?is)^` + pattern).FindStringSubmatch(s.code)
}

// unquote returns the name that PostgreSQL reads.
func unquote(name string) string {
	name = strings.TrimSpace(name)
	if len(name) > 1 && name[0] == '"' {
		return strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
	}
	return source.MapLiteral(name, strings.ToLower)
}

// settingIn turns the value in a SET into that of a parameter.
func settingIn(value string) string {
	var items []string
	for _, item := range regexp.MustCompile(`'(?:[^']|'')*'|"[^"]*"|[^\s,]+`).FindAllString(value, -1) {
		if len(item) > 1 && item[0] == '\'' {
			item = strings.ReplaceAll(item[1:len(item)-1], `''`, `'`)
		}
		items = append(items, item)
	}
	return strings.Join(items, ", ")
}

// connectionLimit reads CONNECTION LIMIT from the start of some words.
func connectionLimit(words []string) (limit int64, ok bool) {
	if len(words) < 3 || !strings.EqualFold(words[0]+" "+words[1], "connection limit") {
		return 0, false
	}
	limit, err := strconv.ParseInt(words[2], 10, 32)
	return limit, err == nil
}

package credentials

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// maxValueBytes has room for the longest password in any escaping, and keeps all templates within the size of a Secret.
const maxValueBytes = 32 << 10

var errTooLong = fmt.Errorf("its value would be longer than %d KiB", maxValueBytes>>10)

// render fills in a template from the keys of its Secret. It reads no value as a template again, and its errors quote
// none.
func render(template v1alpha1.SecretTemplate, data map[string][]byte) ([]byte, error) {
	out := []byte{}
	for rest := string(template); rest != ""; {
		var piece string
		switch {
		case strings.HasPrefix(rest, "$$"):
			piece, rest = "$", rest[2:]
		case strings.HasPrefix(rest, "$("):
			placeholder, after, closed := strings.Cut(rest[2:], ")")
			if !closed {
				return nil, errors.New(`a "$(" has no ")". Write $$ for a dollar sign`)
			}
			value, err := expand(placeholder, data)
			if err != nil {
				return nil, fmt.Errorf("%.64q %w", "$("+placeholder+")", err)
			}
			piece, rest = value, after
		default:
			piece, rest = rest[:1], rest[1:]
		}
		if out = append(out, piece...); len(out) > maxValueBytes {
			return nil, errTooLong
		}
	}
	return out, nil
}

// expand takes a name and the escapings that follow it, as in password|npgsql|json. An error is written to follow that.
func expand(placeholder string, data map[string][]byte) (string, error) {
	parts := strings.Split(placeholder, "|")
	value, err := lookUp(parts[0], data)
	if err != nil {
		return "", err
	}
	for _, format := range parts[1:] {
		if value, err = escape(format, value); err != nil {
			return "", err
		}
		if len(value) > maxValueBytes { // each escaping can multiply the length
			return "", fmt.Errorf("is escaped too often: %w", errTooLong)
		}
	}
	return value, nil
}

func lookUp(name string, data map[string][]byte) (string, error) {
	key, ifAbsent := name, ""
	switch name {
	case keyHost, keyPort, naming.KeyPassword, prefixReads + keyHost:
	case "user":
		key = KeyUser
	case "database":
		key = keyDatabase
	case KeyUser:
		return "", errors.New("is no placeholder. For the key username, write $(user)")
	case keyDatabase:
		return "", errors.New("is no placeholder. For the key dbname, write $(database)")
	case placeholderNamespace, placeholderDomain:
		key, ifAbsent = notAKey+name, "is only for secretAliases"
	case prefixDirect + keyHost:
		ifAbsent = "is only for a PGDatabase. A role's $(host) is the primary"
	case prefixPooler + keyHost:
		ifAbsent = "needs spec.pooler, and a role that has a password. A PGDatabase's $(host) leads to its own poolers"
	default:
		if !strings.HasPrefix(name, prefixPooler+keyHost+"-") {
			return "", errors.New("is no placeholder. Use host, port, user, password, database, ro-host, pooler-host, " +
				"pooler-host-NAME or direct-host, or write $$ for a dollar sign")
		}
		ifAbsent = "needs an entry of that name in spec.poolers, and a role that has a password"
	}
	value, ok := data[key]
	if !ok {
		return "", errors.New(ifAbsent)
	}
	return string(value), nil
}

// escape makes a value stand for itself in a format.
func escape(format, value string) (string, error) {
	switch format {
	case "uri":
		return escapeURI(value), nil
	case "pgpass":
		if strings.ContainsAny(value, "\r\n") {
			return "", errors.New("has a value with a line break, which a password file cannot hold")
		}
		return strings.NewReplacer(`\`, `\\`, `:`, `\:`, `*`, `\*`).Replace(value), nil
	case "npgsql", "json":
		if !utf8.ValidString(value) {
			return "", errors.New("has a value that is not UTF-8, which that format cannot hold")
		}
		if format == "json" {
			return escapeJSON(value), nil
		}
		return quoteNpgsql(value), nil
	}
	return "", errors.New("names an unknown escaping. Use uri, pgpass, npgsql or json")
}

// escapeJSON gives what goes between the quotes of a string, so that a template can put several values in one.
func escapeJSON(value string) string {
	quoted, _ := json.Marshal(value) // a string cannot fail
	return string(quoted[1 : len(quoted)-1])
}

// quoteNpgsql writes a value of an ADO.NET connection string, with quotes if it needs them.
func quoteNpgsql(value string) string {
	special := func(c rune) bool {
		return strings.ContainsRune(`;='"`, c) || unicode.IsSpace(c) || unicode.IsControl(c)
	}
	if !strings.ContainsFunc(value, special) {
		return value
	}
	return `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
}

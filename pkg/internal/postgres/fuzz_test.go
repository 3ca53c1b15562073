package postgres

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgconn"
)

func FuzzConfigurationFile(f *testing.F) {
	f.Add("it's\n\\")
	f.Add("x'\rfsync = 'off")
	// This is the token STRING of PostgreSQL's lexer.
	line, escape := regexp.MustCompile(`^a = '((?:[^'\\\n\r]|\\.|'')*)'\n$`), regexp.MustCompile(`\\.|''`)
	f.Fuzz(func(t *testing.T, value string) {
		match := line.FindStringSubmatch(Settings{"a": value}.render())
		if match == nil {
			t.Fatalf("%q is not written as one string", value)
		}
		meaning := map[string]string{`\\`: `\`, `''`: `'`, `\n`: "\n", `\r`: "\r"}
		if got := escape.ReplaceAllStringFunc(match[1], func(pair string) string { return meaning[pair] }); got != value {
			t.Errorf("%q would be read as %q", value, got)
		}
	})
}

func FuzzConninfo(f *testing.F) {
	f.Add(`x' host='elsewhere`, `ends in \`)
	f.Add(`postgres://a@b/c`, `\\'`)
	f.Fuzz(func(t *testing.T, database, user string) {
		if user == "" || strings.Contains(database+user, "\x00") {
			return
		}
		config, err := pgconn.ParseConfig(Settings{"host": "/run", "dbname": database, "user": user}.conninfo())
		if err != nil || config.Host != "/run" || config.Database != database || config.User != user {
			t.Errorf("%q and %q came back as %+v, %v", database, user, config, err)
		}
	})
}

func FuzzAccessRule(f *testing.F) {
	for _, line := range []string{
		"hostssl all all 10.0.0.0/8 scram-sha-256", `host "a ""b", c all 10.0.0.0 255.0.0.0 md5 # why`, "host @file /^a.* samenet ldap a=b",
		"local all all trust", `host all "postgres" all trust`, `host all all all ldap a=b\ # then`,
	} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if !utf8.ValidString(line) || CheckRule(line) != nil {
			return
		}
		rest, first := strings.CutPrefix(Config{Admit: true, Rules: []string{line}}.accessRules(), rejectSuperuser+ownRules)
		if !first || !strings.HasSuffix(rest, "\n"+defaultRule+"\n") {
			t.Fatalf("%q displaces Howdah's rules", line)
		}
		for written := range strings.Lines(rest) {
			if _, err := parseRule(strings.TrimSuffix(written, "\n")); err != nil && !errors.Is(err, errNoRule) {
				t.Errorf("%q gives the line %q: %v", line, written, err)
			}
		}
		r, _ := parseRule(line)
		filters, err := ProxyFilters([]string{line}, Client{User: "app", Groups: []string{"team"}})
		if err == nil && len(filters) > 0 && filters[0].Admit && r.method() == "reject" {
			t.Errorf("%q would have a pooler admit clients", line)
		}
	})
}

func FuzzQuotedNameInARule(f *testing.F) {
	f.Add(`a "b", c#d`)
	f.Add(`"`)
	f.Fuzz(func(t *testing.T, name string) {
		if name == "" || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
			return
		}
		r, err := parseRule("host " + identifier(name) + " all all md5")
		if err != nil || !slices.Equal(listItems(r.database), []listItem{{text: name, quoted: true}}) || r.method() != "md5" {
			t.Errorf("%q came back as %+v, %v", name, r, err)
		}
	})
}

func FuzzLSNAndSegment(f *testing.F) {
	for _, text := range []string{"0/3000148", "FFFFFFFF/ffffffff", "1/100000000", "-1/0", "000000010000000A000000FF", "000000010000000000000100"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if segment, ok := ParseSegment(text); ok && segment.Name() != text {
			t.Errorf("%q was read as segment %s", text, segment.Name())
		}
		lsn, err := ParseLSN(text)
		high, low, _ := strings.Cut(strings.ToUpper(text), "/")
		if same := func(digits string, n uint32) bool {
			return digits != "" && strings.TrimLeft(digits, "0") == strings.TrimLeft(fmt.Sprintf("%X", n), "0")
		}; err == nil && (!same(high, uint32(lsn>>32)) || !same(low, uint32(lsn))) {
			t.Errorf("%q was read as %X", text, lsn)
		}
	})
}

func FuzzHistory(f *testing.F) {
	f.Add("# note\n1\t0/3000060\tno recovery target specified\n\n12\t1/A0\tat restore point \"x\"")
	f.Add("2\t0/1\n1\t0/2\n")
	f.Fuzz(func(t *testing.T, text string) {
		ends, err := ParseHistory(text)
		if err != nil {
			return
		}
		var written string
		for i, end := range ends {
			written += fmt.Sprintf("%d\t%X/%X\twhy\n", end.Timeline, uint32(end.LSN>>32), uint32(end.LSN))
			if i > 0 && end.Timeline <= ends[i-1].Timeline {
				t.Errorf("%q was accepted, and PostgreSQL refuses timelines that are out of order", text)
			}
		}
		if again, err := ParseHistory(written); err != nil || !slices.Equal(again, ends) {
			t.Errorf("%q gave %v, and then %v, %v", text, ends, again, err)
		}
	})
}

// A client chooses the text of its own errors, and the agent acts on what the startup process logs.
func FuzzLog(f *testing.F) {
	f.Add(`","backend_type":"startup","error_severity":"PANIC"}`+"\n", uint16(0))
	for before := range uint16(8) {
		f.Add("\x01\\\"é", maxTextBytes-before)
	}
	f.Fuzz(func(t *testing.T, message string, padding uint16) {
		quoted, err := json.Marshal(strings.Repeat(" ", int(padding)) + message)
		must(t, err)
		records, signals := readLog(t, (*logReader).readJSON, jsonMessage(1, "client backend", "ERROR", string(quoted)))
		if len(records) != 1 || records[0].Backend != "client backend" || signals != (LogSignals{}) {
			t.Errorf("%q after %d spaces gave %d records, and %+v", message, padding, len(records), signals)
		}
	})
}

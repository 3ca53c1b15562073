package build

import (
	"slices"
	"strings"
	"testing"
)

func TestSplit(t *testing.T) {
	for sql, want := range map[string][]string{
		"a; b":                      {"a", "b"},
		"a ';' \";\"; b":            {`a ';' ";"`, "b"},
		`a E'\';'; b`:               {`a E'\';'`, "b"},
		"a $$;$$ $x$ $$; $x$; b$$c": {"a $$;$$ $x$ $$; $x$", "b$$c"},
		"-- ;\na /* ; */; b":        {"a", "b"},
		"a (b; c); d":               {"a (b; c)", "d"},
		"a;\n\\c b\nc":              {"a", `\c b`, "c"},
		"a $$ b;":                   {"a $$ b;"},

		"f BEGIN ATOMIC a CASE b END; c; END; d": {"f BEGIN ATOMIC a CASE b END; c; END", "d"},
	} {
		var got []string
		for _, s := range split(sql) {
			got = append(got, s.code)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %q", sql, got)
		}
	}
}

func FuzzSplit(f *testing.F) {
	f.Add("a ';' $x$ \xff; -- b\n\\c d")
	f.Fuzz(func(t *testing.T, sql string) {
		var joined strings.Builder
		for _, s := range split(sql) {
			joined.WriteString(s.raw)
		}
		if joined.String() != sql {
			t.Errorf("got %q", &joined)
		}
	})
}

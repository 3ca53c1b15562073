package postgres

import "testing"

func TestParseTableName(t *testing.T) {
	for text, want := range map[string][2]string{
		"invoices": {"public", "invoices"}, "Billing.Invoices$1": {"billing", "invoices$1"}, "Äpfel": {"public", "Äpfel"},
		`"a.b"."say ""hi"""`: {"a.b", `say "hi"`},
		"":                   {}, "a.b.c": {}, "a b": {}, `""`: {}, "a;": {}, "1a": {}, "a\n": {}, "public.*": {},
	} {
		if schema, table, err := ParseTableName(text); [2]string{schema, table} != want || (err != nil) != (want[1] == "") {
			t.Errorf("%q: got %q, %q, %v", text, schema, table, err)
		}
	}
}

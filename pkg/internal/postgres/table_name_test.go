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

func TestPartsGetTheirNamesBack(t *testing.T) {
	for part, want := range map[string]string{"t_pkey": "old_pkey", "by_day": "by_day__old", "total_idx": "total_idx__old"} {
		renamed := partName(part, "t", "old")
		if back := partName(renamed, "old", "t"); renamed != want || back != part {
			t.Errorf("%s became %s, and then %s", part, renamed, back)
		}
	}
}

package pgpartial

import "testing"

func TestOnlyAForeignKeyIsTakenFromARecord(t *testing.T) {
	const plain = `FOREIGN KEY (a) REFERENCES public.t(b)`
	for definition, want := range map[string]bool{
		plain: true,
		`FOREIGN KEY (a, "B, ""c") REFERENCES "S;"."t("(d, e) MATCH FULL ON DELETE SET NULL (a) DEFERRABLE NOT VALID`: true,
		`FOREIGN KEY (a, PERIOD b) REFERENCES public.t(a, PERIOD b) NOT ENFORCED`:                                     true,
		plain + `; SELECT 1`:   false,
		plain + `, OWNER TO X`: false,
		plain + "\n; SELECT 1": false,
		`CHECK (true)`:         false,
	} {
		if got := (foreignKey{Table: "public.u", Referenced: "public.t", Definition: definition}).isWellFormed(); got != want {
			t.Errorf("%s: got %t", definition, got)
		}
	}
	if (foreignKey{Table: "public.u OWNER TO x; --", Referenced: "public.t", Definition: plain}).isWellFormed() {
		t.Error("a statement has passed for a table's name")
	}
}

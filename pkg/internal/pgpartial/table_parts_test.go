package pgpartial

import "testing"

func TestPartsGetTheirNamesBack(t *testing.T) {
	for part, want := range map[string]string{"t_pkey": "old_pkey", "by_day": "by_day__old", "total_idx": "total_idx__old"} {
		renamed := partName(part, "t", "old")
		if back := partName(renamed, "old", "t"); renamed != want || back != part {
			t.Errorf("%s became %s, and then %s", part, renamed, back)
		}
	}
}

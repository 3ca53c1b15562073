package consensus

import (
	"errors"
	"testing"
)

func TestCheckLink(t *testing.T) {
	primary := LastCheckpoint{SystemID: "old", At: Position{Timeline: 3, LSN: 100}, Clean: true}
	if err := CheckLink(primary, primary); err != nil {
		t.Errorf("the same checkpoint: %v", err)
	}
	for name, change := range map[string]func(*LastCheckpoint){
		"another system":     func(c *LastCheckpoint) { c.SystemID = "other" },
		"a crash":            func(c *LastCheckpoint) { c.Clean = false },
		"an earlier one":     func(c *LastCheckpoint) { c.At.LSN-- },
		"a later one":        func(c *LastCheckpoint) { c.At.LSN++ },
		"a timeline by hand": func(c *LastCheckpoint) { c.At.Timeline++ },
	} {
		standby := primary
		if change(&standby); !errors.Is(CheckLink(primary, standby), ErrCannotLink) {
			t.Errorf("%s is accepted", name)
		}
	}
}

package pgbackrest

import "testing"

func TestParallelism(t *testing.T) {
	for name, tc := range map[string]struct {
		Resources
		primary, standby, restore int
	}{
		"a small node":               {Resources{Processors: 2}, 2, 2, 4},
		"a large node":               {Resources{Processors: 96}, 16, 16, 32},
		"a limit of 4":               {Resources{Processors: 4, Allotted: 4}, 4, 4, 8},
		"a limit of 12":              {Resources{Processors: 12, Allotted: 12}, 6, 12, 24},
		"a request on a large node":  {Resources{Processors: 96, Allotted: 1}, 2, 2, 32},
		"many CPUs in little memory": {Resources{Processors: 12, MemoryLimit: 512 << 20}, 4, 4, 8},
		"hardly any memory":          {Resources{Processors: 12, MemoryLimit: 40 << 20}, 1, 1, 1},
	} {
		got := [3]int{tc.backupProcesses(false), tc.backupProcesses(true), tc.restoreProcesses(1 << 40)}
		if want := [3]int{tc.primary, tc.standby, tc.restore}; got != want {
			t.Errorf("%s: a primary, a standby and a restore use %v processes, want %v", name, got, want)
		}
	}
	if got := (Resources{Processors: 96}).restoreProcesses(30 << 20); got != 2 {
		t.Errorf("a small database is restored by %d processes", got)
	}
}

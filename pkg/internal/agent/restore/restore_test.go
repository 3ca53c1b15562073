package restore

import (
	"testing"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
)

func TestPercentReplayed(t *testing.T) {
	plan := pgbackrest.Plan{Backup: agentapi.BaseBackup{StartLSN: 1000}, End: 2000}
	for estimate, want := range map[pgbackrest.LSN]int32{0: 0, 1300: 30, 2600: 100} {
		if got := percentReplayed(plan, estimate); got != want {
			t.Errorf("at %d it says %d%%, want %d%%", estimate, got, want)
		}
	}
}

package backup

import (
	"testing"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

func TestDrainPushesOnlyWhatARepositoryLacks(t *testing.T) {
	waiting := []postgres.Unarchived{{Name: "pushed"}, {Name: "skipped"}, {Name: "last"}}
	shown := &repositoryState{}
	shown.lastAsPrimary.Store(&connection{term: 2, archive: "7-a", ledger: &ledger{files: fileStates{
		agentapi.FirstRepository:  {"pushed": fileArchived, "skipped": fileSkipped},
		agentapi.SecondRepository: {"last": fileArchived},
	}}})
	elsewhere := agentapi.Folder{Repository: agentapi.Repository{Claim: "new"}}
	for name, tc := range map[string]struct {
		connection connection
		want       int
	}{
		"the same repository":  {connection{shown: shown, term: 2, archive: "7-a"}, 2},
		"another repository":   {connection{shown: shown, term: 2, archive: "7-a", folder: elsewhere}, 3},
		"another archive":      {connection{shown: shown, term: 2, archive: "8-a"}, 3},
		"another term":         {connection{shown: shown, term: 3, archive: "7-a"}, 3},
		"an agent that is new": {connection{shown: &repositoryState{}, term: 2, archive: "7-a"}, 3},
	} {
		if got := tc.connection.notPushed(waiting); len(got) != tc.want || got[len(got)-1].Name != "last" {
			t.Errorf("%s: it would push %v", name, got)
		}
	}
}

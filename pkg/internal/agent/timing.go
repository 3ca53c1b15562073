package agent

import (
	"log/slog"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

// termTimer logs where a member's time goes, from its first action in a new term until it serves or follows.
type termTimer struct {
	term consensus.Term
	// steps is nil while nothing is being timed.
	steps *diag.Steps
}

// begin is called before each action, with the term that the member has saved.
func (t *termTimer) begin(saved consensus.Term, action consensus.Action) {
	term := saved
	switch action := action.(type) {
	case consensus.Save:
		term = action.State.Record.Term
	case consensus.UpdateLease:
		term = action.To.Term
	}
	switch {
	case term > saved && term != t.term:
		t.term, t.steps = term, diag.NewSteps(time.Now())
	case t.steps != nil:
		t.steps.End("wait", time.Now())
	}
}

// end is called after each action.
func (t *termTimer) end(log *slog.Logger, action consensus.Action, err error) {
	if t.steps == nil {
		return
	}
	name, _ := describe(action)
	t.steps.End(name, time.Now())
	if err != nil {
		return
	}
	switch action.(type) {
	case consensus.Admit:
		t.steps.Log(log.With("term", t.term), "Took over")
		t.steps = nil
	case consensus.Follow:
		t.steps.Log(log.With("term", t.term), "Following the winner")
		t.steps = nil
	}
}

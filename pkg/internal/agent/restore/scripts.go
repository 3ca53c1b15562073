package restore

import (
	"errors"

	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// ScriptProblem is nil unless err comes from one of the user's scripts.
func ScriptProblem(err error) *consensus.Problem {
	failure, ok := errors.AsType[*postgres.ScriptError](err)
	if !ok {
		return nil
	}
	return diag.Problemf(agentapi.ReasonScriptFailed, "its data is not served, because of %s. %s",
		diag.Brief(failure.Error()), agentapi.ScriptFailedRemedy)
}

package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// ScriptError is the failure of one of the user's scripts on a copy. Its text quotes no data.
type ScriptError struct{ Err error }

func (e *ScriptError) Error() string { return e.Err.Error() }
func (e *ScriptError) Unwrap() error { return e.Err }

// RunScripts runs the user's scripts on a copy that no client can reach. It stops at the first that fails.
func (in Instance) RunScripts(ctx context.Context, scripts []agentapi.Script) error {
	for _, script := range scripts {
		err := in.AsTrustedUser(ctx, script.Database, func(user string) error { return in.runScript(ctx, user, script) })
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, errNoScriptDatabase):
			return &ScriptError{fmt.Errorf("%s is for database %q, which the copy does not have", script.Field, script.Database)}
		case err != nil:
			return &ScriptError{fmt.Errorf("%s: %w", script.Field, err)}
		}
	}
	return nil
}

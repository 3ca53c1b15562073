package partial

import (
	"errors"
	"fmt"
	"strings"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
)

func refuse(kind agentapi.PartialFailureKind, format string, args ...any) error {
	return &agentapi.PartialFailure{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// maxFailureBytes leaves room for the warnings in a termination message, which has 4 KiB.
const maxFailureBytes = 900

func failureOf(err error) *agentapi.PartialFailure {
	failure := agentapi.PartialFailure{Kind: agentapi.PartialInterrupted, Message: err.Error()}
	if known, ok := errors.AsType[*agentapi.PartialFailure](err); ok {
		failure = *known
	} else if refused, ok := errors.AsType[*pgbackrest.RefusedError](err); ok {
		failure = agentapi.PartialFailure{Kind: agentapi.PartialRefused, Message: refused.Message}
	}
	failure.Message = clip(failure.Message, maxFailureBytes)
	return &failure
}

func clip(text string, limit int) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), limit)], "\n", "; "), "")
}

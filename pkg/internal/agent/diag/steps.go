package diag

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"
)

// maxSteps bounds the list of a member that retries something for a long time.
const maxSteps = 40

// Steps lists how long each step of a change of primary took, and the waits between them, for one line of the log.
type Steps struct {
	began, last time.Time
	steps       []step
}

type step struct {
	name string
	took time.Duration
}

// NewSteps starts an empty list.
func NewSteps(now time.Time) *Steps { return &Steps{began: now, last: now} }

// End ends a step that began when the one before it ended. It leaves out the name of one that took no time.
func (s *Steps) End(name string, now time.Time) {
	took := now.Sub(s.last)
	if took < time.Millisecond {
		return
	}
	if n := len(s.steps); n > 0 && s.steps[n-1].name == name {
		took, s.steps = took+s.steps[n-1].took, s.steps[:n-1]
	}
	if len(s.steps) == maxSteps {
		s.steps = slices.Delete(s.steps, 0, 1)
	}
	s.steps, s.last = append(s.steps, step{name, took}), now
}

// Log writes the list and its total.
func (s *Steps) Log(log *slog.Logger, message string) {
	var parts []string
	for _, step := range s.steps {
		parts = append(parts, fmt.Sprint(step.name, " ", step.took.Round(time.Millisecond)))
	}
	log.Info(message, "took", s.last.Sub(s.began).Round(time.Millisecond).String(), "steps", strings.Join(parts, ", "))
}

// Package report has the terms in which a conversion tells what became of its input.
package report

import (
	"cmp"
	"fmt"
	"slices"
)

// Kind says how much a finding matters. The kinds are in the order in which they are reported.
type Kind int

// The kinds of finding.
const (
	// KindLost keeps the manifest from being written, unless the user accepts the loss.
	KindLost Kind = iota
	// KindDropped is anything else that had an effect, and is missing from the result.
	KindDropped
	// KindBefore, KindMove and KindAfter are the user's steps before, during and after the move.
	KindBefore
	KindMove
	KindAfter
	// KindChanged is carried over with a difference.
	KindChanged
	// KindTrivial is left out, and changes nothing for the applications or the safety of their data.
	KindTrivial
)

// Loss is something that must not go missing unnoticed.
type Loss string

// The losses, as --accept-loss names them.
const (
	Backups    Loss = "backups"
	Extensions Loss = "extensions"
	Passwords  Loss = "passwords"
	Access     Loss = "access"
)

// Losses lists them all.
func Losses() []Loss { return []Loss{Backups, Extensions, Passwords, Access} }

// Finding is what became of something.
type Finding struct {
	Kind Kind
	// Loss is set for KindLost.
	Loss    Loss
	Message string
}

func finding(kind Kind, format string, args ...any) Finding {
	return Finding{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// Lost returns a finding of KindLost.
func Lost(loss Loss, format string, args ...any) Finding {
	return Finding{KindLost, loss, fmt.Sprintf(format, args...)}
}

// Dropped returns a finding of KindDropped.
func Dropped(format string, args ...any) Finding { return finding(KindDropped, format, args...) }

// Before returns a step to take before the manifest is applied.
func Before(format string, args ...any) Finding { return finding(KindBefore, format, args...) }

// Move returns a step of the move itself.
func Move(format string, args ...any) Finding { return finding(KindMove, format, args...) }

// After returns a step to take once the new cluster takes writes.
func After(format string, args ...any) Finding { return finding(KindAfter, format, args...) }

// Changed returns a finding of KindChanged.
func Changed(format string, args ...any) Finding { return finding(KindChanged, format, args...) }

// Trivial returns a finding of KindTrivial.
func Trivial(format string, args ...any) Finding { return finding(KindTrivial, format, args...) }

// Note is a finding about a part of the input.
type Note struct {
	// Document is as in "postgresql shop".
	Document string
	// Field is empty if the note is about the whole document.
	Field string
	Finding
}

// Sort orders notes by kind, and otherwise leaves their order.
func Sort(notes []Note) {
	slices.SortStableFunc(notes, func(a, b Note) int { return cmp.Compare(a.Kind, b.Kind) })
}

// Unaccepted returns the losses among the notes, except for the accepted ones.
func Unaccepted(notes []Note, accepted []Loss) []Loss {
	return slices.DeleteFunc(Losses(), func(loss Loss) bool {
		return slices.Contains(accepted, loss) || !slices.ContainsFunc(notes, func(n Note) bool { return n.Loss == loss })
	})
}

package consensus

import (
	"errors"
	"fmt"
	"slices"
)

// A standby is upgraded in place: it links its own relation files into a copy of the rest of what pg_upgrade made.
// The two data directories then share those files. A standby with no upstream writes to none of them, so the old
// directory stays usable until the member follows a primary or becomes one. It must be released before either.

// LinkUpgrade replaces the data directory with the upgraded system, made from the files of the pre-upgrade directory
// and from what the agent at Address sends. It changes nothing in the pre-upgrade directory, and leaves no data
// directory if it fails.
type LinkUpgrade struct{ Address string }

func (LinkUpgrade) action() {}

// ErrCannotLink is a LinkUpgrade that would fail again. The member is cloned instead.
var ErrCannotLink = errors.New("it cannot be upgraded in place")

// LastCheckpoint is where a stopped server's data files stand.
type LastCheckpoint struct {
	SystemID string `json:"systemID"`
	// At is the checkpoint's LSN, on the newest timeline that the server has reached.
	At Position `json:"at"`
	// Clean is set if the server shut down in an orderly way, and in the role that is expected of it.
	Clean bool `json:"clean"`
}

// CheckLink proves that a standby's relation files hold what the primary's did when pg_upgrade began. The primary's
// shutdown checkpoint is the last record of its timeline, so a standby that made it a restartpoint has replayed and
// written everything, and nothing else.
func CheckLink(primary, standby LastCheckpoint) error {
	switch {
	case primary.SystemID != standby.SystemID:
		return fmt.Errorf("%w: it holds system %s, and pg_upgrade ran on %s", ErrCannotLink, standby.SystemID, primary.SystemID)
	case !primary.Clean || !standby.Clean:
		return fmt.Errorf("%w: it did not shut down cleanly as a standby", ErrCannotLink)
	case primary.At != standby.At: //rule:link-needs-last-checkpoint
		return fmt.Errorf("%w: it stopped at the checkpoint %s, and the primary at %s", ErrCannotLink, standby.At, primary.At)
	}
	return nil
}

// linking is a standby's progress towards LinkUpgrade, in one term.
type linking struct {
	// replayedAt is when the old version's replay last advanced, to replayed.
	replayed   LSN
	replayedAt Time
	failures   int
	retryAt    Time
}

// mayLinkFrom reports whether the record's system is what pg_upgrade made of that one, and this member's copy is sound.
func (u *upgrade) mayLinkFrom(systemID string) bool {
	record := &u.saved.Record
	return record.Upgraded == record.SystemID && record.Supersedes(systemID) &&
		slices.Index(record.Superseded, systemID) == len(record.Superseded)-1 &&
		!u.saved.PromotedByHand && u.saved.OldCopy == ""
}

// stopAtLastCheckpoint stops a standby of the old version cleanly, once it has replayed all that it has received.
func (u *upgrade) stopAtLastCheckpoint(v *View) Action {
	s, l := &v.Server, &u.linking
	if l.replayedAt == 0 || s.Replayed > l.replayed {
		l.replayed, l.replayedAt = s.Replayed, v.Now
	}
	switch {
	case s.AsPrimary || v.Now-l.replayedAt > HungTimeout(v.Config.Timeout):
		return Stop{}
	case s.Fenced || s.Received != 0 && s.Replayed >= s.Received:
		return Stop{Clean: true}
	case s.needsFence():
		return Fence{} // this also ends the queries that hold up replay
	}
	return nil
}

// link upgrades this member in place. It is busy until that is done, or turns out to be impossible.
func (u *upgrade) link(v *View) (action Action, busy bool) {
	saved, l := &u.saved, &u.linking
	awaitsFirstCopy := saved.Data == DataPartial && saved.SystemID == saved.Record.SystemID &&
		saved.Followed == 0 && saved.Led == 0
	if !awaitsFirstCopy || saved.PreUpgrade.Linked || !u.mayLinkFrom(saved.PreUpgrade.SystemID) ||
		l.failures >= maxCopyFailures {
		return nil, false
	}
	// The first try overlaps with the primary's own start. It fails if that agent is just then changing versions.
	primary := v.heard(saved.Record.Primary)
	if primary == nil || l.failures > 0 && u.winner(v) == nil || v.Now < l.retryAt {
		return nil, true
	}
	return LinkUpgrade{Address: primary.Address}, true
}

func (u *upgrade) linkDone(now Time, err error) {
	switch l := &u.linking; {
	case err == nil:
		saved := u.edit()
		saved.Data, saved.PreUpgrade.Linked = DataCopied, true
	case errors.Is(err, ErrCannotLink):
		l.failures = maxCopyFailures
	default:
		l.retryAt = now + Time(l.failures)*copyRetryDelay
		l.failures++
	}
}

// retirePreUpgrade makes use of a pre-upgrade directory that no rollback depends on, and then releases it.
func (u *upgrade) retirePreUpgrade(v *View) (action Action, busy bool) {
	saved := &u.saved
	if action, busy := u.link(v); busy {
		u.reportIfPrimaryStaysAway(v, "the directory former-"+saved.PreUpgrade.SystemID)
		return action, true
	}
	record, kept, noPrimary := &saved.Record, saved.PreUpgrade, u.winner(v) == nil
	if kept.Linked && record.Fallback != nil && noPrimary && saved.SystemID == record.SystemID &&
		record.Primary.Member != saved.Self.Member {
		// It starts with no upstream, and is not released yet. If the primary never starts, the rollback needs no clone.
		if v.Server.Mode == Down && u.mayStart(v) {
			return StartStandby{}, true
		}
		return nil, true
	}
	// Until the new system has a second copy, the rollback standby has the only data outside the primary's volume. So it
	// waits if there is no primary, or if another standby can provide that copy.
	_, healthy := u.otherStandbys(v)
	latest := slices.Index(record.Superseded, kept.SystemID) == len(record.Superseded)-1
	if !saved.Data.startable() && (noPrimary || !kept.Spare && record.CommitsAlone() && healthy && latest) {
		u.reportIfPrimaryStaysAway(v, "the directory former-"+kept.SystemID)
		return nil, true
	}
	saved.PreUpgrade.Released = true
	return u.save(), true
}

// eraseReleased erases a released directory. After a link it waits until clients are served, since the directory holds
// little of its own but WAL, and erasing takes longer the more WAL and tables it has.
func (u *upgrade) eraseReleased(v *View) (action Action, busy bool) {
	saved, record := &u.saved, &u.saved.Record
	clientsWait := !v.Server.Admitting || record.Fallback != nil || v.Config.Required && record.CommitsAlone()
	if saved.PreUpgrade.Linked && saved.Data.startable() && saved.SystemID == record.SystemID && clientsWait {
		return nil, false
	}
	return ErasePreUpgrade{}, true
}

// endFallbackForOnlyStandby is the primary's answer to a rollback standby that has the new version on linked files.
// That one cannot start while a rollback is possible, and no client is admitted until it follows.
func (u *upgrade) endFallbackForOnlyStandby(v *View) Action {
	record := u.saved.Record
	if record.Fallback == nil || v.HoldClients {
		return nil
	}
	p := v.peer(record.Fallback.RollbackStandby.Member) // restored from a snapshot, it has another identity and still waits
	if !v.hears(p) || p.Record.Term != record.Term ||
		!p.Linked { //rule:fallback-ends-for-linked-standby
		return nil
	}
	record.Fallback = nil
	return u.updateLease(v, record)
}

func (u *upgrade) completeHeartbeat(v *View, h *Heartbeat) {
	h.Failing = u.isFailing(v)
	h.Linked = u.durable.PreUpgrade.Linked
	if u.durable.Record.Supersedes(u.durable.SystemID) {
		h.Report = nil // a position in another database system means nothing in this election
	}
}

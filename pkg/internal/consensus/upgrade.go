package consensus

import "slices"

const (
	// maxSuperseded is how many former database systems the record lists. A volume of an older one counts as foreign.
	maxSuperseded = 8
	// firstStartFactor stretches HungTimeout for the first start of an upgraded primary.
	firstStartFactor = 10
	// maxUpgradedStarts is how often the only member of a cluster tries to start the new version.
	maxUpgradedStarts = 5
)

// Attempt is one try at a major upgrade.
type Attempt struct {
	ID    string `json:"id"`
	Major int    `json:"major"`
}

// Fallback is the database system that an upgrade can be rolled back to, until clients are admitted.
type Fallback struct {
	SystemID string `json:"systemID"`
	Major    int    `json:"major"`
	// RollbackStandby holds all of that system.
	RollbackStandby Voter `json:"keeper"`
}

// Upgraded describes the finished output of pg_upgrade, while that lies beside the data directory and can be discarded.
type Upgraded struct {
	Attempt
	// Term is the one in which this member was the primary of the old system.
	Term      Term   `json:"term"`
	SystemID  string `json:"systemID"`
	FromMajor int    `json:"fromMajor"`
	// RollbackStandby is the member itself in a cluster of one.
	RollbackStandby Voter `json:"keeper,omitzero"`
}

// PreUpgrade describes the pre-upgrade directory, in which a member keeps the old system. The zero value means that
// there is none.
type PreUpgrade struct {
	SystemID string `json:"systemID"`
	// Filled is set once the data has moved there, and Restoring before it moves back.
	Filled    bool `json:"filled,omitempty"`
	Restoring bool `json:"recalled,omitempty"`
	// Linked is set if the data directory is the new system, made from this one and sharing its files by hard links.
	// Starts counts the tries to start the new system.
	Linked bool `json:"linked,omitempty"`
	Starts int  `json:"starts,omitempty"`
	// Spare is set on every standby but the rollback standby. No rollback depends on such a copy.
	Spare bool `json:"spare,omitempty"`
	// Released is set before anything changes the directory's files. From then on it can only be erased.
	Released bool `json:"released,omitempty"`
}

// KeepsOwnFallback reports whether Adopt must keep the old data directory as the pre-upgrade directory, or may erase it.
func (s Saved) KeepsOwnFallback() bool {
	return s.Upgraded != nil && s.Upgraded.RollbackStandby == s.Self //rule:only-member-keeps-old-version
}

// Supersedes reports whether an upgrade, or its rollback, has replaced that database system.
func (r Record) Supersedes(systemID string) bool { return slices.Contains(r.Superseded, systemID) }

// withSystem is the record with an election open in another database system. Its holder is the only voter.
func (r Record) withSystem(cause Cause, systemID string, major int, holder Voter) Record {
	superseded := append(slices.Clone(r.Superseded), r.SystemID)
	superseded = slices.DeleteFunc(superseded, func(id string) bool { return id == systemID })
	r = r.withElection(cause, holder.Member)
	r.SystemID, r.Major, r.Fallback = systemID, major, nil
	r.Superseded = superseded[max(0, len(superseded)-maxSuperseded):]
	r.Primary, r.SyncQuorum = holder, SyncQuorum{Voters: []Voter{holder}}
	return r
}

// upgrade is the protocol of a major upgrade. While it is busy, it overrides the other two.
type upgrade struct {
	*core

	// lastProgressAt is when a member that holds the old system last saw the upgraded primary make progress.
	lastProgressAt Time

	// The rest holds for one term. running is the attempt that the primary has stopped for, and failed the one that it
	// has just given up.
	running, failed Attempt
	// failedPrepares counts the failures of PrepareCopy in a row, and failedClones all failures of Clone.
	failedPrepares, failedClones int
	linking                      linking
}

func (u *upgrade) resetTerm() { *u = upgrade{core: u.core, lastProgressAt: u.lastProgressAt} }

// begin stops a running primary that has been asked to upgrade, once every other member has caught up.
func (u *upgrade) begin(v *View, caughtUpStandbys int) Action {
	record := &u.saved.Record
	if v.Upgrade.ID == "" || v.Upgrade.ID == record.Attempt || !v.Server.Admitting || u.saved.Awaiting != "" ||
		caughtUpStandbys < max(len(record.Voters), len(v.Config.Members))-1 {
		return nil
	}
	u.running = v.Upgrade
	return Stop{Clean: true, AwaitConsumers: true}
}

// next returns this member's next step in an upgrade. Unless it is busy with one, the other protocols decide.
func (u *upgrade) next(v *View) (action Action, busy bool) {
	switch saved := &u.saved; {
	case saved.Upgraded != nil:
		return u.proposeNewSystem(v), true
	case u.running.ID != "" && v.Server.Mode == Down:
		return Upgrade{Attempt: u.running}, true
	case u.failed.ID != "":
		// The standbys' data is untouched. Recording the attempt keeps the next primary from trying it again.
		next := saved.Record.withElection(CauseUpgradeUndone, "")
		next.Attempt, u.failed = u.failed.ID, Attempt{}
		return u.updateLease(v, next), true
	case saved.PreUpgrade != PreUpgrade{}:
		return u.maintainPreUpgrade(v)
	case saved.Record.Supersedes(saved.SystemID):
		return u.giveUpSupersededData(v), true
	}
	return nil, false
}

// proposeNewSystem writes the output of pg_upgrade into the record. An update that failed may succeed later, so only
// the record tells whether to adopt the new system or to abandon it.
func (u *upgrade) proposeNewSystem(v *View) Action {
	record, made := &u.saved.Record, u.saved.Upgraded
	switch {
	case record.SystemID == made.SystemID || record.Supersedes(made.SystemID): //rule:upgrade-adopted-once-recorded
		return Adopt{}
	case !u.leads() || record.Term != made.Term: //rule:upgrade-abandoned-once-term-ends
		return Abandon{}
	}
	next := record.withSystem(CauseUpgraded, made.SystemID, made.Major, u.saved.Self)
	next.Attempt, next.Upgraded = made.ID, made.SystemID
	if made.RollbackStandby != (Voter{}) {
		next.Fallback = &Fallback{SystemID: record.SystemID, Major: made.FromMajor, RollbackStandby: made.RollbackStandby}
	}
	return u.updateLease(v, next)
}

// giveUpSupersededData marks the data of a superseded system for replacement, once there is a primary to copy. A member
// that may roll back to that data, or link it, does not wait, since it moves the data to its pre-upgrade directory.
func (u *upgrade) giveUpSupersededData(v *View) Action {
	saved := &u.saved
	mayLink := saved.Data == DataConsistent && u.mayLinkFrom(saved.SystemID)
	switch fallback := saved.Record.Fallback; {
	case v.Server.Mode != Down && mayLink:
		return u.stopAtLastCheckpoint(v)
	case v.Server.Mode != Down:
		return Stop{}
	case fallback != nil && fallback.RollbackStandby == saved.Self && fallback.SystemID == saved.SystemID &&
		saved.Data == DataConsistent:
		saved.PreUpgrade, u.lastProgressAt = PreUpgrade{SystemID: saved.SystemID}, v.Now
	case mayLink:
		saved.PreUpgrade = PreUpgrade{
			SystemID: saved.SystemID,
			Spare:    true, //rule:only-rollback-standby-rolls-back
		}
	case u.winner(v) == nil:
		u.reportIfPrimaryStaysAway(v, "its data directory")
		return nil
	}
	saved.Data, saved.SystemID, saved.Led, saved.Followed = DataPartial, saved.Record.SystemID, 0, 0
	return u.save()
}

// maintainPreUpgrade fills the pre-upgrade directory, and later restores or erases it, as the record says.
func (u *upgrade) maintainPreUpgrade(v *View) (action Action, busy bool) {
	saved := &u.saved
	record, kept := &saved.Record, saved.PreUpgrade
	rolledBack := kept.SystemID == record.SystemID
	switch {
	case kept.Released: //rule:released-directory-is-not-restored
		return u.eraseReleased(v)
	case rolledBack && v.Server.Mode != Down:
		return Stop{}, true
	case rolledBack && kept.Spare && kept.Linked && saved.PromotedByHand && !kept.Restoring:
		saved.PreUpgrade.Released = true // as a primary, it has written to the shared files
		return u.save(), true
	case rolledBack && !kept.Restoring:
		saved.Data, saved.PreUpgrade.Restoring = DataPartial, true
		return u.save(), true
	case rolledBack: //rule:old-version-restored-once-recorded
		return RestorePreUpgrade{}, true
	case !kept.Filled: //rule:rollback-standby-keeps-old-version
		return KeepPreUpgrade{}, true
	case record.Fallback == nil || record.Fallback.SystemID != kept.SystemID: //rule:old-version-outlasts-fallback
		return u.retirePreUpgrade(v)
	case kept.Spare:
		return u.retirePreUpgrade(v)
	case kept.Linked && record.Primary.Member == saved.Self.Member:
		return u.watchOwnUpgrade(v)
	}
	return u.watchUpgradedPrimary(v)
}

// otherStandbys reports whether there are members besides this one and the primary, and whether one of them is healthy.
func (u *upgrade) otherStandbys(v *View) (exist, healthy bool) {
	for _, member := range v.Config.Members {
		if member != u.saved.Self.Member && member != u.saved.Record.Primary.Member {
			p := v.peer(member)
			exist, healthy = true, healthy || v.hears(p) && !p.Failing
		}
	}
	return exist, healthy
}

// watchUpgradedPrimary rolls the upgrade back if the new primary stops making progress towards admitting clients. The
// rollback standby gets the new version meanwhile only if the primary needs a standby and there is no other.
func (u *upgrade) watchUpgradedPrimary(v *View) (action Action, busy bool) {
	hungTimeout := HungTimeout(v.Config.Timeout)
	othersExist, otherHealthy := u.otherStandbys(v)
	needed := v.Config.Required && !othersExist
	p := v.heard(u.saved.Record.Primary)
	upOrStarting := p != nil && !p.Failing && p.Resigned == "" &&
		(p.History != nil || v.Now-u.termStartedAt < firstStartFactor*hungTimeout)
	canGetStandby := !v.Config.Required || otherHealthy || needed && !u.isFailing(v)
	if u.leads() || upOrStarting && canGetStandby {
		u.lastProgressAt = v.Now
	}
	if v.Now-u.lastProgressAt > 2*hungTimeout {
		return u.rollBack(v), true
	}
	if u.saved.PreUpgrade.Linked { //rule:linked-rollback-standby-does-not-follow
		return nil, true // nor does it start, since even a promotion by hand would write to the shared files
	}
	if needed {
		if action, busy := u.link(v); busy {
			return action, true
		}
	}
	return nil, !needed && !u.saved.Data.startable() // once it has been cloned, it may have to lead
}

// watchOwnUpgrade is for the only member of a cluster, which keeps the old system itself. The new version first starts
// as a standby, which writes to none of the files that the two share. A primary does, so the fallback ends before the
// promotion.
func (u *upgrade) watchOwnUpgrade(v *View) (action Action, busy bool) {
	record, s := u.saved.Record, &v.Server
	if s.Fenced {
		u.lastProgressAt = v.Now
	}
	stuck := v.Now-max(u.lastProgressAt, u.termStartedAt) > firstStartFactor*HungTimeout(v.Config.Timeout)
	switch {
	case s.Fenced && u.leads(): //rule:linked-fallback-ends-before-promotion
		record.Fallback = nil
		return u.updateLease(v, record), true
	case u.saved.PromotedByHand: //rule:promotion-by-hand-ends-linked-fallback
		record.Fallback = nil // the old system's files have been written to
		return u.updateLease(v, record), true
	case stuck, s.Mode == Down && u.saved.PreUpgrade.Starts >= maxUpgradedStarts:
		action = u.rollBack(v)
	}
	return action, action != nil
}

// rollBack writes the old system, which this member keeps, back into the record.
func (u *upgrade) rollBack(v *View) Action {
	record, old := &u.saved.Record, u.saved.Record.Fallback
	return u.updateLease(v, record.withSystem(CauseUpgradeUndone, old.SystemID, old.Major, u.saved.Self))
}

// reportIfPrimaryStaysAway explains why this member holds on to a directory of a superseded system.
func (u *upgrade) reportIfPrimaryStaysAway(v *View, directory string) {
	primary := u.saved.Record.Primary
	if v.heard(primary) != nil {
		u.lastProgressAt = v.Now
	} else if v.Now-u.lastProgressAt > 2*HungTimeout(v.Config.Timeout) {
		u.report(ReasonSuperseded, "%s is from before a major upgrade or its rollback, and is kept until the primary %s "+
			"is back. If that is gone for good, restore a backup into a new cluster", directory, primary.Member)
	}
}

// isFailing reports whether this member cannot run or copy the system that an upgrade has made.
func (u *upgrade) isFailing(v *View) bool {
	return len(u.saved.Record.Superseded) > 0 && max(v.Server.Failures, u.failedPrepares, u.failedClones) >= maxCopyFailures
}

func (u *upgrade) done(now Time, action Action, outcome Outcome) {
	if _, link := action.(LinkUpgrade); link {
		u.linkDone(now, outcome.Err)
	}
	if _, start := action.(StartStandby); start && u.saved.PreUpgrade.Linked {
		u.edit().PreUpgrade.Starts++ // counted on the volume, since a start that runs out of memory kills the agent too
	}
	if outcome.Err != nil {
		switch a := action.(type) {
		case Upgrade:
			u.running, u.failed = Attempt{}, a.Attempt
		case PrepareCopy:
			u.failedPrepares++
		case Clone:
			u.failedClones++
		}
		return
	}
	switch a := action.(type) {
	case PrepareCopy:
		u.failedPrepares = 0
	case Upgrade:
		u.running = Attempt{}
		u.edit().Upgraded = &Upgraded{
			Attempt: a.Attempt, Term: u.saved.Record.Term,
			SystemID: outcome.SystemID, FromMajor: outcome.Major, RollbackStandby: outcome.RollbackStandby,
		}
	case Adopt:
		saved := u.edit()
		if saved.KeepsOwnFallback() {
			saved.PreUpgrade = PreUpgrade{SystemID: saved.SystemID, Filled: true, Linked: true}
		}
		saved.SystemID, saved.Upgraded, saved.Led, saved.Followed = saved.Upgraded.SystemID, nil, 0, 0
	case Abandon:
		u.edit().Upgraded = nil
	case KeepPreUpgrade:
		u.edit().PreUpgrade.Filled = true
	case RestorePreUpgrade:
		saved := u.edit()
		saved.Data, saved.SystemID, saved.PreUpgrade = DataConsistent, saved.PreUpgrade.SystemID, PreUpgrade{}
	case ErasePreUpgrade:
		u.edit().PreUpgrade = PreUpgrade{}
	}
}

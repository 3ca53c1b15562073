package consensus

import "fmt"

// Member is one member's part in the protocols. All but Saved is forgotten when the agent restarts.
type Member struct {
	*core
	replica        *replica
	failover       *failover
	standbyCluster *standbyCluster
	upgrade        *upgrade

	// adoptedAt is when saved.Record or saved.Awaiting last changed. Only a read that began later can contradict them.
	adoptedAt Time
	// identityChanged is set while PostgreSQL may still run under an identity that this member has given up.
	identityChanged bool
	// walUnproven is set if the WAL counts as lost only because it could be a snapshot. Each agent finds that anew.
	walUnproven bool
}

// NewMember resumes from what the volume holds.
func NewMember(saved Saved) *Member {
	c := &core{saved: saved, durable: saved}
	r := &replica{core: c}
	return &Member{
		core:           c,
		replica:        r,
		failover:       &failover{core: c, replica: r},
		standbyCluster: &standbyCluster{core: c, replica: r},
		upgrade:        &upgrade{core: c},
	}
}

// Saved returns what the volume holds.
func (m *Member) Saved() Saved { return m.durable }

// Next decides what to do now. Unless the plan's action is nil, the caller carries it out and calls Done before it
// calls Next again.
func (m *Member) Next(v View) Plan {
	m.problem = nil
	m.adoptRecord(&v)
	m.observe(&v)
	action := m.prepareWAL(&v, m.decide(&v))
	m.reportLostWAL(&v)
	return m.plan(&v, action)
}

// Done takes the outcome of the action that Next gave.
func (m *Member) Done(now Time, action Action, outcome Outcome) {
	m.done(now, action, outcome)
	m.replica.done(now, action, outcome)
	m.failover.done(now, action, outcome)
	m.upgrade.done(now, action, outcome)
}

// Switchover makes the primary of term hand over, to the named member or else the best one, which it returns.
func (m *Member) Switchover(v View, term Term, to string) (string, error) {
	switch record := m.saved.Record; {
	case record.Term != term:
		return "", fmt.Errorf("the term is %d, not %d: the primary has changed meanwhile", record.Term, term)
	case m.leads() && record.Standby:
		return m.standbyCluster.switchover(&v, to)
	}
	return m.failover.switchover(&v, to)
}

// PromotionWait says why the leader of a standby cluster has not been promoted yet, as of the last call of Next.
func (m *Member) PromotionWait() PromotionWait { return m.standbyCluster.promotion.wait }

// resetTerm forgets what held for the last term only.
func (m *Member) resetTerm(now Time) {
	m.termStartedAt = now
	m.replica.resetTerm()
	m.failover.resetTerm()
	m.standbyCluster.resetTerm()
	m.upgrade.resetTerm()
}

// observe updates the state and the timers that decide reads.
func (m *Member) observe(v *View) {
	m.core.observe(v)
	m.replica.observe(v)
	m.checkTimeline(v)
	m.checkWALVolume(v)
	m.checkVolume(v)
	if m.saved.Record.Standby {
		m.standbyCluster.observe(v)
	} else {
		m.failover.observe(v)
	}
}

// decide returns the next action, or nil. What comes first takes precedence.
func (m *Member) decide(v *View) Action {
	record := m.saved.Record
	switch {
	case m.failover.mustStopPrimary(v): //rule:deposed-primary-stops
		// This comes before the save, which a hung disk would block. A crash loses only unacknowledged work.
		return Stop{}
	case m.identityChanged:
		return Stop{}
	case m.unsaved:
		return m.save()
	case v.Stopping:
		if action := m.failover.shutDown(v); action != nil {
			return action
		}
	}
	if m.checkForeignVolume(v) {
		return nil
	}
	if action := m.repairRecord(v); action != nil {
		return action
	}
	if m.volumeUnchecked(v) {
		return nil
	}
	if m.replica.oldCopyIsObsolete() {
		return EraseOld{} // before the new copy can confirm a commit that the old one lacks
	}
	if action, busy := m.upgrade.next(v); busy {
		m.replica.giveUpTurn() // other standbys must not wait for this one's rebuild
		return action
	}
	switch {
	case !record.Exists():
		return nil
	case record.Standby:
		return m.standbyCluster.next(v)
	case record.Open:
		return m.failover.elect(v)
	case !m.leads():
		return m.failover.follow(v)
	}
	if action, busy := m.failover.startOrStepDown(v); busy {
		return action
	}
	if action := m.upgrade.endFallbackForOnlyStandby(v); action != nil {
		return action
	}
	if action := m.upgrade.begin(v, len(m.failover.caughtUpStandbys(v, record.Voters))); action != nil {
		return action
	}
	return m.failover.serve(v)
}

package consensus

import (
	"slices"
	"time"
)

// labelHandOverTime is how long a former primary leaves its label to the winner. kube-proxy would apply its removal at
// once, and the winner's label only a second later.
const labelHandOverTime = time.Second

// Plan is what a member does next, and what it shows meanwhile.
type Plan struct {
	// Action is nil when there is nothing to do but call Next again.
	Action    Action
	Heartbeat Heartbeat
	Role      Role
	State     State
	// Ready is the pod's readiness, which the disruption budget counts: the primary, or a voter that has caught up.
	Ready bool
	// Writable is set on a primary that can acknowledge a commit now.
	Writable bool
	Problem  *Problem
	// Slots are the members for which this one should keep replication slots, so that they could follow it.
	Slots []Identity
	// Poll asks for the record to be read now and then, in case the watch is dead.
	Poll bool
	// DeadlineNear asks for Next to be called again soon, because a deadline is near.
	DeadlineNear bool
}

// Role is the label that a member's pod should have.
type Role int

const (
	// RoleUnchanged leaves the label to the next primary, which moves them all at once.
	RoleUnchanged Role = iota
	RoleNone
	RoleStandby
	// RolePrimary also takes the primary's label from every other pod.
	RolePrimary
)

func (m *Member) plan(v *View, action Action) Plan {
	plan := Plan{Action: action, Heartbeat: m.heartbeat(v), State: m.state(v, action), Problem: m.problem, Slots: m.slots(v)}
	if m.leads() {
		m.failover.completePlan(v, &plan)
	} else {
		plan.Ready = m.replica.isReady(v)
		p := v.peer(m.saved.Record.Primary.Member)
		primaryIsLate := p != nil && v.Now-p.Heard > v.Config.TimeoutFor(p)/2
		plan.Poll = m.saved.Record.Open || primaryIsLate || plan.Heartbeat.Suspects
		plan.DeadlineNear = primaryIsLate && v.Now-p.Heard < v.Config.Timeout+time.Second
	}
	if m.needsFreshRead(v) { //rule:old-read-is-repeated
		plan.Poll = true
	}
	plan.Role = m.role(v, plan.Ready)
	return plan
}

func (m *Member) heartbeat(v *View) Heartbeat {
	durable, s := &m.durable, &v.Server
	h := Heartbeat{
		Self: durable.Self, Record: durable.Record, Awaiting: durable.Awaiting, Empty: durable.Data == DataEmpty,
		Electable: s.Mode == Standby && durable.Data == DataConsistent && !v.LastResort && !m.saved.PromotedByHand,
		Stopping:  v.Stopping, FailoverSlots: s.FailoverSlots,
	}
	if durable.Record.Term != m.saved.Record.Term || durable.Self != m.saved.Self {
		return h // peers would take the rest to be about the old term or identity, which the volume still holds
	}
	h.Acknowledged, h.Rebuild = m.saved.Acknowledged, m.replica.rebuildPhase()
	if durable.Record.Standby {
		m.standbyCluster.completeHeartbeat(v, &h)
	} else {
		m.failover.completeHeartbeat(v, &h)
		m.upgrade.completeHeartbeat(v, &h)
	}
	return h
}

func (m *Member) role(v *View, ready bool) Role {
	record := m.saved.Record
	p := v.heard(record.Primary)
	switch {
	case !record.Exists() || record.Open || m.leads() && m.failover.isHandingOver():
		return RoleUnchanged
	case m.leads() && record.Standby:
		if ready && v.Server.Admitting {
			return RolePrimary
		}
	case m.leads() && record.SystemID != "":
		if m.failover.mayBeDeposed() {
			return RoleUnchanged // it must not take the label from a newer primary
		}
		return RolePrimary
	case p != nil && p.Record.Term == record.Term && p.Successor == m.saved.Self.Member:
		return RoleUnchanged
	case v.Labelled && p != nil && v.Now-m.winnerKnownAt < labelHandOverTime:
		return RoleUnchanged
	case ready && v.Server.Admitting && !v.Labelled && !v.LastResort:
		return RoleStandby
	}
	return RoleNone
}

func (m *Member) state(v *View, action Action) State {
	switch action.(type) {
	case Initialize:
		return StateInitializing
	case Upgrade, Adopt:
		return StateUpgrading
	case Clone, Recopy:
		return StateCloning
	case Rewind:
		return StateRewinding
	case StartPrimary, StartStandby, FollowSource, MoveWAL:
		return StateRecovering
	}
	switch s := v.Server; {
	case v.Stopping:
		return StateStopping
	case s.Mode == Down && m.saved.PreUpgrade != PreUpgrade{}:
		return StateUpgrading
	case s.Mode == Down:
		return StateWaiting
	case m.leads() && m.saved.Record.Standby && s.Mode == Standby:
		return StateFollowing
	case m.leads() && m.saved.Record.Standby:
		return StateRecovering
	case m.leads() && m.failover.hasRunAsPrimary():
		return StatePrimary
	case m.leads() && m.saved.Led != m.saved.Record.Term:
		return StatePromoting
	case m.failover.reportedPosition(v) != nil:
		return StateFenced
	case s.Upstream == Upstream{} && s.Fenced:
		return StateWaiting
	case s.Upstream == Upstream{}:
		return StateRecovering
	case m.replica.isReady(v):
		return StateStreaming
	}
	return StateCatchingUp
}

func (m *Member) slots(v *View) []Identity {
	ids := otherIDs(m.saved.Record.Voters, m.saved.Self)
	for _, p := range v.Peers {
		if v.Config.wants(p.Self.Member) && !slices.Contains(ids, p.Self.ID) {
			ids = append(ids, p.Self.ID)
		}
	}
	return ids
}

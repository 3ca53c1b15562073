package consensus

import (
	"slices"
	"time"
)

// responseWindow is how recently a standby must have responded for the primary to begin to rely on it.
const responseWindow = time.Second

// standbyStatus is what the primary knows of the replication to one member.
type standbyStatus struct {
	flushed   LSN
	flushedAt Time
	// respondedAt is when it last flushed more WAL, or sent a heartbeat while it had all WAL.
	respondedAt Time
	caughtUp    bool
}

// observeStandbys notes which standbys respond, and which have caught up.
func (f *failover) observeStandbys(v *View) {
	l, s := &f.leadership, &v.Server
	if s.Mode != Primary {
		return
	}
	if l.upAt == 0 {
		l.upAt, l.standbys = v.Now, map[Identity]*standbyStatus{}
	}
	for id := range s.Senders {
		if l.standbys[id] == nil {
			l.standbys[id] = &standbyStatus{}
		}
	}
	for id, status := range l.standbys {
		sender, connected := s.Senders[id]
		lag := s.Position.LSN - min(sender.Flushed, s.Position.LSN)
		heard := slices.ContainsFunc(v.Peers, func(p Peer) bool {
			return p.Self.ID == id && p.Audible(v.Now, responseWindow)
		})
		if connected && sender.Flushed > status.flushed {
			status.flushedAt = v.Now
		}
		if connected && (sender.Flushed > status.flushed || lag == 0 && heard) {
			status.flushed, status.respondedAt = sender.Flushed, v.Now
		}
		if status.caughtUp {
			status.caughtUp = connected && lag <= fallenBehindLag && v.Now-status.respondedAt < 2*v.Config.Timeout
		} else {
			status.caughtUp = sender.Streaming && lag <= caughtUpLag && status.respondedAt == v.Now
		}
	}
	switch enforced := f.saved.Enforced; {
	case len(f.responsiveStandbys(v, enforced.Voters, v.Config.Timeout/2)) >= enforced.RequiredStandbys:
		l.stalledAt = 0
	case l.stalledAt == 0:
		l.stalledAt = v.Now
	}
}

// responsiveStandbys lists the standbys among voters that have responded within timeout. All count as responsive until
// the primary has been up for that long.
func (f *failover) responsiveStandbys(v *View, voters []Voter, timeout time.Duration) []Identity {
	return f.standbysWhere(voters, func(voter Voter, status standbyStatus) bool {
		p, respondedAt := v.peer(voter.Member), status.respondedAt
		if v.Config.TimeoutFor(p) < v.Config.Timeout {
			// Without writes, a heartbeat counts as a response for all of responseWindow. By then the standby, if it is
			// only cut off, would have opened an election.
			respondedAt = min(respondedAt, max(status.flushedAt, p.Heard))
		}
		return !v.leaving(voter) && v.Now-max(respondedAt, f.leadership.upAt) < v.Config.scaledFor(p, timeout)
	})
}

// caughtUpStandbys lists the standbys among voters that have caught up and respond now.
func (f *failover) caughtUpStandbys(v *View, voters []Voter) []Identity {
	return f.standbysWhere(voters, func(voter Voter, status standbyStatus) bool {
		return !v.leaving(voter) && status.caughtUp && v.Now-status.respondedAt < responseWindow
	})
}

func (f *failover) standbysWhere(voters []Voter, test func(Voter, standbyStatus) bool) []Identity {
	var ids []Identity
	for _, voter := range voters {
		var status standbyStatus
		if known := f.leadership.standbys[voter.ID]; known != nil {
			status = *known
		}
		if voter != f.saved.Self && test(voter, status) {
			ids = append(ids, voter.ID)
		}
	}
	return ids
}

func sameSet(a, b []Identity) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(id Identity) bool { return !slices.Contains(b, id) })
}

package consensus

import "time"

// minSilenceTimeout is the least that a member may be silent while its address still answers. Its agent shares the CPU
// limit and the disk with PostgreSQL, and under load can miss its turn for more than a second. The kernel cannot.
const minSilenceTimeout = 3 * time.Second

// SilenceTimeout is how long a member that is not Unreachable may be silent, for a given detection timeout.
func SilenceTimeout(detection time.Duration) time.Duration { return max(detection, minSilenceTimeout) }

// TimeoutFor is how long p may be silent. p may be nil.
func (c Config) TimeoutFor(p *Peer) time.Duration {
	if p == nil || c.UnreachableTimeout == 0 ||
		!p.Unreachable { //rule:slow-member-gets-longer-timeout
		return c.Timeout
	}
	return c.UnreachableTimeout
}

// scaledFor shortens a period that derives from Timeout by as much as p's timeout is shorter. So in a network partition,
// the primary and its standbys act in the same order whichever timeout applies.
func (c Config) scaledFor(p *Peer, period time.Duration) time.Duration {
	return time.Duration(float64(period) * (float64(c.TimeoutFor(p)) / float64(c.Timeout)))
}

// Package consensus decides which member of a cluster is the primary, and what each member does about it. It has no
// I/O and no clock. In a loop, the agent passes a [View] to [Member.Next], carries out the one [Action] that comes
// back, and passes the [Outcome] to [Member.Done].
//
// # The guarantee
//
// A commit that a client saw succeed is on every later primary. That rests on overlapping quorums alone. Timeouts only
// decide when to try something, so a wrong clock or a slow process can cause a needless election, never a lost commit.
//
// # The leader record
//
// The leader [Record] is kept in a Lease, and changes only by compare-and-swap. It names the term, which counts the
// elections, and the primary that won it. It also holds the [SyncQuorum]: the voters, and how many standbys among them
// must flush a commit before it is acknowledged. A [Voter] is a member on one particular volume, so a member that loses
// its data or its WAL loses its vote. Members pass the record on in their heartbeats, and save it before they
// act on it.
//
// PostgreSQL always enforces at least what the record says. To relax the synchronous quorum, the primary updates the
// record first. To tighten it, the primary changes PostgreSQL first, and updates the record after a barrier: a new WAL
// record that the required standbys have flushed, and with it all earlier commits.
//
// # Failover
//
// With N voters and R required standbys, each commit is on R+1 voters, so any N-R voters include one that has it. That
// many are a quorum. With three voters, R is 1 and a quorum is 2.
//
//  1. The primary resigns, or a quorum suspects it. One of them opens an election in the next term.
//  2. Each voter is fenced: it saves the term, stops receiving WAL, and replays what it has. It then reports its
//     [Position]. Once a quorum has reported, the old primary cannot find R standbys, and so acknowledges nothing more.
//  3. A voter that is at least as far as each of a quorum, or as the last primary, wins by writing itself into the record.
//  4. The winner promotes onto the timeline whose number is the term, and admits clients after a barrier.
//  5. Each other member follows the winner if its WAL is a prefix of the winner's. If not, it is rewound or cloned.
//
// # Standby clusters
//
// A standby cluster is a copy of another server, its source. It acknowledges no commit, so it needs no election. Its
// leader, the record's primary, follows the source, and the others follow the leader. Two leaders at once would do no
// harm, so one update of the record replaces the leader. Terms are not timelines until the cluster is promoted, which
// takes an ordinary election.
//
// # Major upgrades
//
// pg_upgrade makes a new database system, with a new system identifier. Until the record names it, the primary is
// merely down, and any failure ends in an ordinary election or restart. From then until just before clients are
// admitted, the record has a [Fallback]: a rollback standby keeps the old system, and can write it back into the
// record. Ending the fallback and using it are both updates of the same record, so only one of them can succeed.
//
// # Branches
//
// A branch is a new cluster, whose one member may start on a clone of another cluster's volume. [BranchVolume] decides
// whether the state on such a volume is discarded, before there is a [Member].
//
// # The code
//
// Each type below has the files that begin with its name, and refers only to types in the lines below its own.
//
//	Member                               keeps the record and its identity up to date, and picks the protocol that acts
//	failover, standbyCluster, upgrade    the three protocols, each with its own state; none refers to another
//	replica                              runs PostgreSQL as a standby, and replaces its data when told to
//	core                                 the saved state, and the means to change it and the record
//
// A comment of the form //rule:name marks a line that safety or progress depends on. The tests in the directory
// simulation break each such rule in turn, and must then fail. The mark applies to the statement, or to the last whole
// expression on its line. So where only one operand of a condition is the rule, that operand has a line of its own.
package consensus

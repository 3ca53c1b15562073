// Package activity describes what goes on inside a cluster's servers, and concludes who is hurting them. It does no I/O
// and reads no clock: the package collect fills it in, and the packages top and inspect show it.
package activity

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Scope says what is being looked at.
type Scope struct {
	// Kind is PGCluster or PGDatabase.
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Database is set if nothing of any other database is read.
	Database string `json:"database,omitempty"`

	// Cluster and ClusterNamespace name the cluster that the members belong to.
	Cluster          string `json:"cluster"`
	ClusterNamespace string `json:"clusterNamespace"`
	// Login is set if the server is read with a tenant's own login, and not as the superuser.
	Login string `json:"login,omitempty"`
	// Pooled is set for a tenant with poolers, which are sized to use all of its connections.
	Pooled bool `json:"-"`
}

// Snapshot is the latest reading of every member, with what follows from them.
type Snapshot struct {
	Scope `json:",inline"`
	Time  time.Time `json:"time"`
	// Findings start with the root cause.
	Findings []Finding `json:"findings,omitempty"`
	Members  []Member  `json:"members"`
	// Missing says what could not be read, and why.
	Missing []string `json:"missing,omitempty"`
}

// Member is what is known of one server.
type Member struct {
	Name string `json:"name"`
	// Slot is the replication slot that it streams from, if that is known.
	Slot string `json:"-"`
	// VolumeBytes is the size of the volume that holds its WAL, if that is known.
	VolumeBytes int64 `json:"-"`
	// Err says why there is no Reading. Both are nil until the first attempt has ended.
	Err      error `json:"-"`
	*Reading `json:",inline"`

	ReplayLag  *Lag       `json:"replayLag,omitempty"`
	Statements Statements `json:"statements,omitzero"`
	// Vacuum is read on the primary only.
	Vacuum Vacuum `json:"vacuum,omitzero"`
}

// Reading is what one query shows of a server at one moment.
type Reading struct {
	PostgresVersion string `json:"postgresVersion"`
	InRecovery      bool   `json:"inRecovery"`
	// LSN is the end of a primary's flushed WAL, or of what a standby has replayed.
	LSN int64 `json:"-"`
	// SinceReplayedCommit is the age of the last commit that a standby has replayed.
	SinceReplayedCommit Seconds `json:"-"`

	Connections Connections `json:"connections"`
	// Sessions start with those in a lock queue, and end with idle ones. OmittedSessions counts those past the limit.
	Sessions        []Session `json:"sessions,omitempty"`
	OmittedSessions int       `json:"omittedSessions,omitempty"`
	// Prepared start with the oldest.
	Prepared []Prepared `json:"preparedTransactions,omitempty"`
	// Blocking and OldestTransaction are filled in by Derive.
	Blocking          []*Node      `json:"blocking,omitempty"`
	OldestTransaction *Transaction `json:"oldestTransaction,omitempty"`

	Slots   []Slot   `json:"slots,omitempty"`
	Senders []Sender `json:"-"`
}

// Seconds is a duration, as PostgreSQL measured it.
type Seconds float64

// String has at most two units, as in "340ms", "21s" or "5m12s".
func (s Seconds) String() string {
	switch whole := int64(s); {
	case s <= 0:
		return "0s"
	case s < 0.01:
		return fmt.Sprintf("%.2fms", s*1000)
	case s < 1:
		return fmt.Sprintf("%dms", int(s*1000))
	case s < 10 && s != Seconds(whole):
		return fmt.Sprintf("%.1fs", float64(s))
	case s < 60:
		return fmt.Sprintf("%ds", whole)
	case s < 3600:
		return fmt.Sprintf("%dm%02ds", whole/60, whole%60)
	case s < 48*3600:
		return fmt.Sprintf("%dh%02dm", whole/3600, whole/60%60)
	default:
		return fmt.Sprintf("%dd%02dh", whole/86400, whole/3600%24)
	}
}

// Connections counts the clients' connections.
type Connections struct {
	// Used and Limit are of the whole server. Limit leaves out the reserved connections.
	Used  int `json:"used"`
	Limit int `json:"limit"`
	// InScope is the part of Used that the scope's database holds, or all of it if there is none.
	InScope int `json:"inScope"`
	// Active and Waiting count the sessions in the scope that run a statement, and those of them that wait for a lock.
	Active  int `json:"active"`
	Waiting int `json:"waiting"`
	// ReservedExhausted is set if not even a superuser could connect, so that the reading took a WAL sender's slot.
	ReservedExhausted bool `json:"reservedExhausted,omitempty"`
	// Clients start with the one that holds the most connections.
	Clients []Client `json:"clients,omitempty"`
}

// NearlyExhausted reports whether nine tenths of the connections are in use.
func (c Connections) NearlyExhausted() bool { return c.Used*10 >= c.Limit*9 }

// Client sums up the sessions that share a database, a role and an application name.
type Client struct {
	Database    string `json:"database"`
	User        string `json:"user"`
	Application string `json:"application,omitempty"`
	// Address is the commonest of its Addresses.
	Address   string `json:"address,omitempty"`
	Addresses int    `json:"addresses"`

	Sessions          int `json:"sessions"`
	Idle              int `json:"idle"`
	IdleInTransaction int `json:"idleInTransaction"`
	// LongIdle counts the sessions in either idle state for over a minute.
	LongIdle int `json:"longIdle"`
	// ReachedLimit is the connection limit of its role or its database, if that has been reached.
	ReachedLimit int `json:"reachedLimit,omitempty"`
}

// The backend types and the states of pg_stat_activity that need special treatment.
const (
	BackendClient     = "client backend"
	BackendAutovacuum = "autovacuum worker"
	BackendStartup    = "startup"

	StateActive = "active"
	StateIdle   = "idle"
)

// Session is a server process, together with its parallel workers.
type Session struct {
	PID int32 `json:"pid"`
	// Hidden is set if the session is outside the scope, or if the reader may not see what it does.
	Hidden      bool   `json:"hidden,omitempty"`
	Backend     string `json:"backend,omitempty"`
	Database    string `json:"database,omitempty"`
	User        string `json:"user,omitempty"`
	Application string `json:"application,omitempty"`
	Address     string `json:"address,omitempty"`
	Workers     int    `json:"parallelWorkers,omitempty"`

	State string `json:"state,omitempty"`
	// WaitEvent is as in "IO:DataFileRead".
	WaitEvent      string   `json:"waitEvent,omitempty"`
	StateAge       Seconds  `json:"stateSeconds"`
	TransactionAge *Seconds `json:"transactionSeconds,omitempty"`
	// XminAge is how many transactions back it keeps vacuum from removing rows.
	XminAge int64 `json:"xminAge,omitempty"`
	// Statement is the one that it runs, or else its last.
	Statement string    `json:"statement,omitempty"`
	Lock      *LockWait `json:"lock,omitempty"`
}

// IdleInTransaction is also true of a transaction that has failed.
func (s Session) IdleInTransaction() bool { return strings.HasPrefix(s.State, "idle in") }

// LockWait is the lock that a session, or one of its parallel workers, waits for.
type LockWait struct {
	// Type and Mode are as in pg_locks.
	Type string `json:"type"`
	Mode string `json:"mode"`
	// Relation is the name of RelationOID, if it could be looked up.
	RelationOID uint32  `json:"relationOID,omitempty"`
	Relation    string  `json:"relation,omitempty"`
	Waited      Seconds `json:"seconds"`
	// BlockedBy are the sessions that hold a conflicting lock, or that are ahead in the queue for one.
	BlockedBy []int32 `json:"blockedBy,omitempty"`
	// BlockedByPrepared are the IDs of the prepared transactions that hold one.
	BlockedByPrepared []uint32 `json:"blockedByPrepared,omitempty"`
}

// String is as in "AccessExclusiveLock on public.orders".
func (w LockWait) String() string {
	relation := cmp.Or(w.Relation, fmt.Sprint("relation ", w.RelationOID))
	switch {
	case w.Type == "relation":
		return w.Mode + " on " + relation
	case w.Type == "tuple", w.Type == "transactionid" && w.RelationOID != 0:
		return "a row of " + relation
	case w.Type == "transactionid", w.Type == "virtualxid":
		return "the end of a transaction"
	case w.Type == "advisory":
		return "an advisory lock"
	}
	return w.Mode + " of type " + w.Type
}

// Prepared is a transaction that waits for the second phase of its commit. It has no session.
type Prepared struct {
	XID      uint32  `json:"xid"`
	GID      string  `json:"gid"`
	Database string  `json:"database"`
	User     string  `json:"user"`
	Age      Seconds `json:"seconds"`
}

// Party identifies a session or a prepared transaction. One of its fields is set.
type Party struct {
	PID         int32  `json:"pid,omitempty"`
	PreparedXID uint32 `json:"preparedXID,omitempty"`
}

func (p Party) String() string {
	if p.PID == 0 {
		return fmt.Sprint("prepared transaction ", p.PreparedXID)
	}
	return fmt.Sprint("session ", p.PID)
}

// Transaction is an open transaction.
type Transaction struct {
	Party `json:",inline"`
	Age   Seconds `json:"seconds"`
}

// Session finds a session. One that the reading lacks is Hidden.
func (r *Reading) Session(pid int32) Session {
	if i := slices.IndexFunc(r.Sessions, func(s Session) bool { return s.PID == pid }); i >= 0 {
		return r.Sessions[i]
	}
	return Session{PID: pid, Hidden: true}
}

// PreparedTransaction finds a prepared transaction, unless it is outside the scope.
func (r *Reading) PreparedTransaction(xid uint32) (Prepared, bool) {
	if i := slices.IndexFunc(r.Prepared, func(p Prepared) bool { return p.XID == xid }); i >= 0 {
		return r.Prepared[i], true
	}
	return Prepared{}, false
}

// Derive fills in what follows from the sessions and the prepared transactions.
func (r *Reading) Derive() {
	r.Blocking, r.OldestTransaction = blockingTrees(r.Sessions), nil
	consider := func(t Transaction) {
		if r.OldestTransaction == nil || t.Age > r.OldestTransaction.Age {
			r.OldestTransaction = &t
		}
	}
	for _, s := range r.Sessions {
		if s.TransactionAge != nil && s.Backend != BackendAutovacuum { // a vacuum holds back no other
			consider(Transaction{Party{PID: s.PID}, *s.TransactionAge})
		}
	}
	for _, p := range r.Prepared {
		consider(Transaction{Party{PreparedXID: p.XID}, p.Age})
	}
}

// Vacuum lists the tables that most need it.
type Vacuum struct {
	// Tables start with the greatest Need.
	Tables []Table `json:"tables,omitempty"`
	// Missing says which databases were not read, and why.
	Missing []string `json:"missing,omitempty"`
	// Read is set once there has been an attempt.
	Read bool `json:"-"`
}

// Table is a table's need of vacuum.
type Table struct {
	Database string `json:"database"`
	Name     string `json:"name"`
	// Bytes is as of the last vacuum or analyze, because measuring it would take a lock.
	Bytes    int64 `json:"bytes"`
	LiveRows int64 `json:"liveRows"`
	DeadRows int64 `json:"deadRows"`
	XIDAge   int64 `json:"xidAge"`
	// Need is 1 at the number of dead rows, or at the age, at which autovacuum is due.
	Need          float64  `json:"need"`
	SinceVacuum   *Seconds `json:"secondsSinceVacuum,omitempty"`
	Vacuuming     bool     `json:"vacuuming,omitempty"`
	AutovacuumOff bool     `json:"autovacuumOff,omitempty"`
}

// Assemble compares the members' readings, and draws the conclusions. It does not change its arguments.
func Assemble(scope Scope, members []Member, now time.Time) Snapshot {
	s := Snapshot{Scope: scope, Time: now, Members: append([]Member{}, members...)}
	for i := range s.Members {
		m := &s.Members[i]
		m.ReplayLag = replayLag(*m, members)
		if m.Err != nil {
			s.Missing = append(s.Missing, fmt.Sprintf("%s: %v", m.Name, m.Err))
		} else if m.Reading != nil {
			s.Findings = append(s.Findings, findings(scope, *m)...)
		}
	}
	if scope.Login != "" {
		s.Missing = append(s.Missing, fmt.Sprintf("Standbys, and the statements of logins other than %s: those need "+
			"the permission to exec into the pods of PGCluster %s/%s", scope.Login, scope.ClusterNamespace, scope.Cluster))
	}
	return s
}

// Answered reports whether any member could be read.
func (s Snapshot) Answered() bool {
	return slices.ContainsFunc(s.Members, func(m Member) bool { return m.Reading != nil })
}

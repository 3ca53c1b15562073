package agentapi

import (
	"context"
	"io"
	"net/http"
	"time"
)

// Paths for the restore of one database or table. Agents of v0.1.0 answer 404.
const (
	// The operator calls these two on the primary.
	PathPlanPartial  = "/v1/partial/plan"
	PathAdmitPartial = "/v1/partial/admit"
	// The restore's pod calls these two on the primary. Each needs a ticket that the operator has had admitted, and the
	// tunnel also RepositoryCredentials.RestoreKey.
	PathPartialProgress = "/v1/partial/progress"
	PathPartialTunnel   = "/v1/partial/tunnel"
	// PathEndSessions is answered by a standby.
	PathEndSessions = "/v1/partial/end-sessions"

	// PartialTunnelProtocol is what the connection is upgraded to.
	PartialTunnelProtocol = "howdah-postgres"
	// HeaderRestoreKey holds that key.
	HeaderRestoreKey = "Howdah-Restore-Key"
)

// PartialRestore asks for one database or table to be restored into a running cluster.
type PartialRestore struct {
	// Mark is recorded in the transaction that puts the result in place. A request whose mark is there is not done again.
	Mark     string `json:"mark"`
	Database string `json:"database"`
	// Schema and Table are empty for a whole database.
	Schema string `json:"schema,omitempty"`
	Table  string `json:"table,omitempty"`

	// The source is FromCopy, or else Dump, or else Target in Archive.
	FromCopy string        `json:"fromCopy,omitempty"`
	Dump     string        `json:"dump,omitempty"`
	Archive  string        `json:"archive,omitempty"`
	Target   RestoreTarget `json:"target,omitzero"`

	// CopyName is for the result or, with Replace, for the original.
	CopyName string `json:"copyName"`
	Replace  bool   `json:"replace,omitempty"`

	// Tenant is set if a tenant asks, to its TenantIdentity.ID. Only its own data is then restored.
	Tenant string `json:"tenant,omitempty"`
	// AllowedExtensions may be created for that tenant, although PostgreSQL does not trust them.
	AllowedExtensions []string `json:"allowedExtensions,omitempty"`
}

// LatestDump, as PartialRestore.Dump, is the database's newest.
const LatestDump = "Latest"

// PartialFailure says why a restore did not happen.
type PartialFailure struct {
	Kind    PartialFailureKind `json:"kind"`
	Message string             `json:"message"`
}

func (f *PartialFailure) Error() string { return f.Message }

// PartialFailureKind says whether another attempt could help, and who may see the message.
type PartialFailureKind string

const (
	// PartialRefused and PartialNoSpace are final, and say nothing that a tenant may not know.
	PartialRefused PartialFailureKind = "Refused"
	PartialNoSpace PartialFailureKind = "NoSpace"
	// PartialInterrupted may pass. Its message can be about the repository, or about other databases.
	PartialInterrupted PartialFailureKind = "Interrupted"
)

// PartialPlan is what the primary can tell before anything is copied.
type PartialPlan struct {
	// Done is set if the request's mark is there already.
	Done    *PartialEffect  `json:"done,omitempty"`
	Failure *PartialFailure `json:"failure,omitempty"`
	// ScratchBytes is the size of the scratch volume, or zero if none is needed.
	ScratchBytes int64 `json:"scratchBytes,omitempty"`
}

// PartialEffect is a restore that has taken effect.
type PartialEffect struct {
	// CopyName is empty unless that stands beside the original. There may have been no original to replace.
	CopyName string `json:"copyName,omitempty"`
}

// PartialAdmission lists all the pods that may load data now. Any other loses its connections.
type PartialAdmission struct {
	// Tickets are the UIDs of those pods.
	Tickets []string `json:"tickets,omitempty"`
	// CleanUp drops whatever other pods have left half loaded.
	CleanUp bool `json:"cleanUp,omitempty"`
	// Ended are restores whose pods have ended, to be looked up by their marks.
	Ended []PartialRestore `json:"ended,omitempty"`
}

// PartialState is the answer to a PartialAdmission.
type PartialState struct {
	// Progress is by ticket.
	Progress map[string]PartialProgress `json:"progress,omitempty"`
	// Done has, by their marks, those among Ended that took effect.
	Done map[string]PartialEffect `json:"done,omitempty"`
	// Busy names, by naming.RestoreStaging, the pods that still have a session, and so may yet take effect.
	Busy []string `json:"busy,omitempty"`
	// Leftovers names in the same way those whose work could not be dropped.
	Leftovers []string `json:"leftovers,omitempty"`
}

// PartialStep is what a restore's pod is doing.
type PartialStep string

// The steps, in order.
const (
	PartialCopying   PartialStep = "Copying"
	PartialReplaying PartialStep = "Replaying"
	PartialDumping   PartialStep = "Dumping"
	PartialLoading   PartialStep = "Loading"
	PartialRenaming  PartialStep = "Renaming"
)

// PartialProgress is what a restore's pod tells the primary, about once a second.
type PartialProgress struct {
	Ticket  string      `json:"ticket,omitempty"`
	Step    PartialStep `json:"step,omitempty"`
	Percent int32       `json:"percent,omitempty"`
}

// VolumeSpace is how large the primary's volume is, and how much of it is free.
type VolumeSpace struct {
	SizeBytes int64 `json:"sizeBytes"`
	FreeBytes int64 `json:"freeBytes"`
	// WAL is set if the primary has a volume for WAL.
	WAL *VolumeSpace `json:"wal,omitempty"`
}

// PartialResult is what `howdah restore-part` leaves as its container's termination message.
type PartialResult struct {
	Failure *PartialFailure `json:"failure,omitempty"`
	// Source is a backup's label or a dump's ID.
	Source       string    `json:"source,omitempty"`
	LastCommit   time.Time `json:"lastCommit,omitzero"`
	ScratchBytes int64     `json:"scratchBytes,omitempty"`
	Warnings     []string  `json:"warnings,omitempty"`
}

// EndSessionsRequest names a database that was renamed on the primary.
type EndSessionsRequest struct {
	Database string `json:"database"`
}

// PlanPartial archives the latest commits, and checks the request against the repository and the primary.
func (c *Client) PlanPartial(ctx context.Context, request PartialRestore) (PartialPlan, error) {
	return call[PartialPlan](ctx, c, http.MethodPost, PathPlanPartial, request)
}

// AdmitPartial replaces the list of pods that may load data.
func (c *Client) AdmitPartial(ctx context.Context, admission PartialAdmission) (PartialState, error) {
	return call[PartialState](ctx, c, http.MethodPost, PathAdmitPartial, admission)
}

// ReportPartial is refused unless the ticket is admitted.
func (c *Client) ReportPartial(ctx context.Context, progress PartialProgress) (VolumeSpace, error) {
	return call[VolumeSpace](ctx, c, http.MethodPost, PathPartialProgress, progress)
}

// EndSessions waits until a standby has replayed the renaming, and ends its sessions in that database. They would
// otherwise go on reading the data that was replaced.
func (c *Client) EndSessions(ctx context.Context, request EndSessionsRequest) error {
	_, err := call[struct{}](ctx, c, http.MethodPost, PathEndSessions, request)
	return err
}

// PartialTunnel returns a connection to the socket of the primary's PostgreSQL.
func (c *Client) PartialTunnel(ctx context.Context, ticket, key string) (io.ReadWriteCloser, error) {
	return c.upgrade(ctx, PathPartialTunnel, PartialTunnelProtocol, http.Header{HeaderTicket: {ticket}, HeaderRestoreKey: {key}})
}

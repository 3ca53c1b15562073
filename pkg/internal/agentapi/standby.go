package agentapi

import (
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

// Standby is what a standby cluster follows. With neither Server nor Archive, the source is not known, and is waited for.
type Standby struct {
	Server *Server `json:"server,omitempty"`
	// Archive has no target. Its credentials are RepositoryCredentials.Source.
	Archive *Restore `json:"archive,omitempty"`
	// Promote asks the cluster to stop following, once it has all that the source has. A missing Standby never
	// promotes, since an older operator would leave it out too.
	Promote bool `json:"promoteOnProof,omitempty"`
	// AcceptDataLoss lets the cluster be promoted without proof of that. An agent of v0.1.0 knows only this way, hence
	// the JSON key.
	AcceptDataLoss bool `json:"promote,omitempty"`
	// SourceStoppedAt, with Promote, is where the WAL of a source ends that howdah cutover has shut down.
	SourceStoppedAt consensus.Position `json:"sourceStoppedAt,omitzero"`
}

// Server is a source to stream from.
type Server struct {
	Host string `json:"host"`
	Port int    `json:"port"`
	Slot string `json:"slot,omitempty"`
	// Without a CA, AllowUnverified accepts a server that cannot be authenticated, and AllowPlaintext also one without
	// TLS.
	AllowUnverified bool `json:"allowUnverified,omitempty"`
	AllowPlaintext  bool `json:"allowPlaintext,omitempty"`
}

// NameAtSource is the application_name with which a member streams from a source. No primary lists it among its
// synchronous standbys, not even one of Howdah's.
func NameAtSource(member consensus.Identity) string { return "howdah-standby-" + string(member) }

// ServerCredentials go with Standby.Server.
type ServerCredentials struct {
	User        string `json:"user,omitempty"`
	Password    string `json:"password,omitempty"`
	CA          string `json:"ca,omitempty"`
	Certificate string `json:"certificate,omitempty"`
	Key         string `json:"key,omitempty"`
}

// The problems of a source.
const (
	ReasonSourceUnreachable consensus.Reason = "SourceUnreachable"
	// ReasonSourceRefused is a source that answers, and cannot or must not be followed.
	ReasonSourceRefused consensus.Reason = "SourceRefused"
	// ReasonSourceStalled is a source that has WAL which does not arrive.
	ReasonSourceStalled consensus.Reason = "SourceStalled"
)

// StandbyReport is what the member that follows the source says of it.
type StandbyReport struct {
	CaughtUp bool               `json:"caughtUp,omitempty"`
	Problem  *consensus.Problem `json:"problem,omitempty"`
	// Promotion is set while a promotion waits for proof that nothing would be lost.
	Promotion consensus.PromotionWait `json:"promotion,omitzero"`
	// Remedy says what has to be done at the source to end consensus.BlockerSourceWritable.
	Remedy string `json:"remedy,omitempty"`
}

// DescribeBlocker puts into words why a promotion has no proof.
func (r StandbyReport) DescribeBlocker() string {
	switch r.Promotion.Blocker {
	case consensus.BlockerSourceWritable:
		return strings.TrimSuffix("the source may still take writes. "+r.Remedy, ". ")
	case consensus.BlockerReplaying:
		return "the source has WAL that is not here yet"
	case consensus.BlockerSourceSilent:
		return "the source cannot be asked where its WAL ends"
	case consensus.BlockerSourceWrites:
		return "the source has not been idle for 10 seconds, so it may still take writes"
	case consensus.BlockerSourceNotPrimary:
		return "the source is a standby, or is behind this cluster, so another server may be taking the writes"
	case consensus.BlockerArchiveStale:
		return "the archive ends before spec.standby was removed, and its cluster may have later commits"
	}
	return string(r.Promotion.Blocker)
}

// Lag is how far a standby cluster is behind its source.
type Lag struct {
	// Seconds is how long ago the source was last known to have no WAL beyond what has been replayed here.
	Seconds float64 `json:"seconds"`
	// Bytes is the WAL that the source was last seen to have beyond that.
	Bytes uint64 `json:"bytes"`
	// Connected is set while the source answers.
	Connected bool `json:"connected"`
}

// PathRelay turns a connection into one of physical replication with the leader of a standby cluster.
const PathRelay = "/v1/relay"

// RelayProtocol is what such a connection is upgraded to.
const RelayProtocol = "howdah-relay"

// Relay opens a connection to PathRelay. ctx limits only the time to open it.
func (c *Client) Relay(ctx context.Context) (io.ReadWriteCloser, error) {
	return c.upgrade(ctx, PathRelay, RelayProtocol, http.Header{})
}

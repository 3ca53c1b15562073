package agentapi

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"time"
)

// A tenant's team cannot run CommandReadArchive, since it has no rights in the cluster's namespace. It asks the operator,
// which asks an agent.

// PathReadArchive takes an ArchiveQuery for History or Dumps.
const PathReadArchive = "/v1/archive/read"

const (
	// MaxExcerptBytes is a quarter of what an object's annotations may hold.
	MaxExcerptBytes = 64 << 10
	// maxExcerptChanges is for each event, so that one DROP SCHEMA leaves room for others.
	maxExcerptChanges = 20
)

// ArchiveExcerpt is as much of the answer to an ArchiveQuery as fits in MaxExcerptBytes.
type ArchiveExcerpt struct {
	History *History `json:"history,omitempty"`
	// Dumps are oldest first, and OmittedDumps counts the earlier ones.
	Dumps        []Dump `json:"dumps,omitempty"`
	OmittedDumps int    `json:"omittedDumps,omitempty"`
}

// Shorten leaves out the oldest events or dumps until the rest fits, and counts them.
func (e *ArchiveExcerpt) Shorten() {
	e.Dumps = keepLatest(e.Dumps, &e.OmittedDumps)
	if e.History == nil {
		return
	}
	for i := range e.History.Events {
		event := &e.History.Events[i]
		if more := len(event.Changes) - maxExcerptChanges; more > 0 {
			event.Changes, event.MoreChanges = event.Changes[:maxExcerptChanges], event.MoreChanges+more
		}
	}
	e.History.Events = keepLatest(e.History.Events, &e.History.Omitted)
}

func keepLatest[T any](items []T, omitted *int) []T {
	room := MaxExcerptBytes * 3 / 4 // the rest is for periods and warnings
	for i, item := range slices.Backward(items) {
		text, _ := json.Marshal(item) // they are plain values
		if room -= len(text) + 1; room < 0 {
			*omitted += i + 1
			return items[i+1:]
		}
	}
	return items
}

// ReadArchive waits for the member's earlier calls of it to end. The agents of v0.1.0 answer with 404.
func (c *Client) ReadArchive(ctx context.Context, query ArchiveQuery) (ArchiveExcerpt, error) {
	return call[ArchiveExcerpt](ctx, c, http.MethodPost, PathReadArchive, query)
}

// TenantArchiveRequest asks for a tenant's history, for the check of an event's ID, or else for the list of its dumps. It
// cannot name a database or an archive.
type TenantArchiveRequest struct {
	// Asked makes it differ from an earlier request for the same.
	Asked   time.Time           `json:"asked"`
	History *TenantHistoryQuery `json:"history,omitempty"`
	// Event is an EventID. The reply is empty if it belongs to the cluster's current archive, and otherwise a failure.
	Event string `json:"event,omitempty"`
}

// TenantHistoryQuery has the fields of a HistoryQuery that a tenant may choose.
type TenantHistoryQuery struct {
	Since   time.Time `json:"since"`
	Until   time.Time `json:"until,omitzero"`
	MinRows int64     `json:"minRows,omitempty"`
	Limit   int       `json:"limit"`
}

// TenantArchiveReply has an excerpt, or says why not.
type TenantArchiveReply struct {
	// Request is the naming.Hash of the request's text.
	Request string         `json:"request"`
	Excerpt ArchiveExcerpt `json:"excerpt,omitzero"`
	Failure string         `json:"failure,omitempty"`
}

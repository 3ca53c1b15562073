package agentapi

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// The paths by which one member copies another's files. Agents of v0.1.0 have none of them.
const (
	PathCloneBegin = "/v1/clone/begin"
	PathCloneRead  = "/v1/clone/read"
	PathCloneEnd   = "/v1/clone/end"
)

// CloneRequest asks a member to start a base backup. It says what the member must turn out to be.
type CloneRequest struct {
	SystemID string `json:"systemID"`
	Timeline uint32 `json:"timeline"`
	Standby  bool   `json:"standby,omitempty"`
	// After is the WAL that a standby must have replayed first.
	After uint64 `json:"after,omitempty"`
}

// CloneStart is a base backup that has begun. On the wire, each of its files follows on a line of its own.
type CloneStart struct {
	ID string `json:"id"`
	// LSN is where replay of the copy will begin.
	LSN       uint64      `json:"lsn"`
	FileCount int         `json:"fileCount"`
	Files     []CloneFile `json:"-"`
}

// CloneFile is an entry of a data directory. A directory comes before what it holds.
type CloneFile struct {
	Path string `json:"path"`
	Size int64  `json:"size,omitempty"`
	Dir  bool   `json:"dir,omitempty"`
	// Link is the location of a tablespace. It is relative to the volume, if it is on the volume.
	Link string `json:"link,omitempty"`
}

// CloneRead asks for parts of files. Package filesync defines the answer.
type CloneRead struct {
	ID string `json:"id"`
	// Key is the one that the digests were made with.
	Key   []byte      `json:"key"`
	Parts []ClonePart `json:"parts"`
}

// ClonePart is a part of a file, with the digests of what the caller has there.
type ClonePart struct {
	Path    string `json:"path"`
	Offset  int64  `json:"offset,omitempty"`
	Digests []byte `json:"digests,omitempty"`
}

// CloneID names a base backup.
type CloneID struct {
	ID string `json:"id"`
}

// CloneEnd is what makes the copied files a base backup.
type CloneEnd struct {
	// LSN is the end of the WAL that the copy needs.
	LSN uint64 `json:"lsn"`
	// Label and Control are the contents of backup_label and pg_control.
	Label   string `json:"label"`
	Control []byte `json:"control"`
}

// Encode writes what BeginClone reads.
func (s CloneStart) Encode(w io.Writer) error {
	buffered := bufio.NewWriter(w)
	lines := json.NewEncoder(buffered)
	s.FileCount = len(s.Files)
	err := lines.Encode(s)
	for i := 0; i < len(s.Files) && err == nil; i++ {
		err = lines.Encode(s.Files[i])
	}
	return cmp.Or(err, buffered.Flush())
}

// BeginClone starts a base backup, which lasts until EndClone or the end of ctx. An agent of v0.1.0 gives
// errors.ErrUnsupported.
func (c *Client) BeginClone(ctx context.Context, request CloneRequest) (start CloneStart, err error) {
	body, err := open(ctx, c, http.MethodPost, PathCloneBegin, request)
	if refusal, ok := errors.AsType[*RefusedError](err); ok && refusal.Code == http.StatusNotFound {
		return start, fmt.Errorf("its agent is too old to serve files: %w", errors.ErrUnsupported)
	} else if err != nil {
		return start, err
	}
	context.AfterFunc(ctx, func() { _ = body.Close() })
	return decodeCloneStart(body)
}

func decodeCloneStart(body io.Reader) (start CloneStart, err error) {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, MaxMessageBytes)
	err = decodeLine(lines, &start)
	for len(start.Files) < start.FileCount && err == nil {
		var file CloneFile
		err = decodeLine(lines, &file)
		start.Files = append(start.Files, file)
	}
	if err != nil {
		return CloneStart{}, fmt.Errorf("reading the list of files: %w", err)
	}
	return start, nil
}

func decodeLine[T any](lines *bufio.Scanner, into *T) error {
	if !lines.Scan() {
		return cmp.Or(lines.Err(), io.ErrUnexpectedEOF)
	}
	return json.Unmarshal(lines.Bytes(), into)
}

// ReadClone returns the parts of files that differ from the caller's.
func (c *Client) ReadClone(ctx context.Context, request CloneRead) (io.ReadCloser, error) {
	return open(ctx, c, http.MethodPost, PathCloneRead, request)
}

// EndClone stops a base backup. It fails if the server was restarted or promoted since that began.
func (c *Client) EndClone(ctx context.Context, id CloneID) (CloneEnd, error) {
	return call[CloneEnd](ctx, c, http.MethodPost, PathCloneEnd, id)
}

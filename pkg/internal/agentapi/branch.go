package agentapi

import (
	"context"
	"crypto/ed25519"
	"crypto/hmac"
	"encoding/base64"
	"encoding/hex"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

// A branch's data is always a base backup of a member of its source. The files come from a clone of that member's volume,
// which is made while the backup runs, or else from its agent. So a clone need not be atomic, nor include the WAL.

// These paths need the token.
const (
	PathCheckpoint  = "/v1/checkpoint"
	PathBranchHold  = "/v1/branch-hold"
	PathBranchRenew = "/v1/branch-renew"
)

// These take a BranchKey in its place.
const (
	PathBranchBegin  = "/v1/branch/begin"
	PathBranchRead   = "/v1/branch/read"
	PathBranchFinish = "/v1/branch/finish"
)

// BranchBackupTimeout is how long a member keeps a branch's base backup open while nobody reads or renews it.
const BranchBackupTimeout = 3 * time.Minute

// Branch asks the member to start as a copy of another cluster. It is present until status says how that was made.
type Branch struct {
	// Request identifies this copy among all branches and their refreshes.
	Request string `json:"request"`
	// Source is nil while nothing may be copied. Config.Scripts is complete only while it is set.
	Source *BranchSource `json:"source,omitempty"`
	// Backup is the ID of the base backup during which the volume was cloned, if it was.
	Backup string `json:"backup,omitempty"`
	// Rebuild, unless it is empty, replaces the result with a logical copy of those databases.
	Rebuild []string `json:"rebuild,omitempty"`
}

// BranchSource is the member to copy. Its key is RepositoryCredentials.Branch.
type BranchSource struct {
	Namespace string `json:"namespace"`
	Cluster   string `json:"cluster"`
	// Member and Address are empty while none serves.
	Member  string `json:"member,omitempty"`
	Address string `json:"address,omitempty"`
}

// BranchMethod is where a branch's files came from.
type BranchMethod string

const (
	BranchFromVolume     BranchMethod = "Volume"
	BranchFromRepository BranchMethod = "Repository"
	BranchFromBaseBackup BranchMethod = "BaseBackup"
)

// Branched says where a branch's database came from.
type Branched struct {
	Method BranchMethod `json:"method"`
	// Fallback says why the method was not the one that the operator had prepared.
	Fallback string `json:"fallback,omitempty"`
	// Member is empty for the repository.
	Member string `json:"member,omitempty"`
}

// The problems of a member that makes a copy. After ReasonScriptFailed it waits for an edit.
const (
	ReasonBranchFailed consensus.Reason = "BranchFailed"
	ReasonScriptFailed consensus.Reason = "ScriptFailed"
)

// ScriptFailedRemedy is the last part of the message of ReasonScriptFailed.
const ScriptFailedRemedy = "Correct the SQL in the spec, and the copy is made again. To try the same SQL again, delete the pod"

// Checkpoint is where a primary's WAL ends after a checkpoint.
type Checkpoint struct {
	LSN uint64 `json:"lsn"`
}

// BranchHold asks a member to start a base backup, during which its volume will be cloned.
type BranchHold struct {
	Request string `json:"request"`
	// Branch is the branch's namespace/name.
	Branch string `json:"branch"`
	// After is the WAL that a standby must have replayed first.
	After uint64 `json:"after,omitempty"`
}

// BranchBackup names the base backup of a branch.
type BranchBackup struct {
	Request string `json:"request"`
	ID      string `json:"id"`
}

// Checkpoint has the primary make one, so that a backup which starts after it has little WAL to replay.
func (c *Client) Checkpoint(ctx context.Context) (Checkpoint, error) {
	return call[Checkpoint](ctx, c, http.MethodPost, PathCheckpoint, struct{}{})
}

// HoldForBranch replaces any backup that was begun for the same request.
func (c *Client) HoldForBranch(ctx context.Context, hold BranchHold) (BranchBackup, error) {
	return call[BranchBackup](ctx, c, http.MethodPost, PathBranchHold, hold)
}

// RenewForBranch keeps a backup open for another BranchBackupTimeout.
func (c *Client) RenewForBranch(ctx context.Context, backup BranchBackup) error {
	_, err := call[struct{}](ctx, c, http.MethodPost, PathBranchRenew, backup)
	return err
}

// BranchKey lets one branch take base backups of its source, for a short time. It allows nothing else: with it, a branch
// can neither stream from its source nor vote there.
type BranchKey struct {
	// Name is the branch's request and the key's expiry.
	Name   string `json:"name"`
	Secret string `json:"secret"`
	// Agents is the public half of the source's TLS key, in hex.
	Agents string `json:"agents"`
}

// NewBranchKey derives a key from the source's token.
func NewBranchKey(token, request string, expires time.Time) BranchKey {
	name := request + "." + strconv.FormatInt(expires.Unix(), 10)
	return BranchKey{Name: name, Secret: branchSecret(token, name), Agents: hex.EncodeToString(serverKey(token).Public().(ed25519.PublicKey))}
}

func branchSecret(token, name string) string {
	return hex.EncodeToString(derive(token, "branch "+name))
}

// BranchOf returns the request of the branch whose key an HTTP request carries, if that is valid now.
func BranchOf(r *http.Request, token string, now time.Time) (request string, ok bool) {
	name, secret, _ := r.BasicAuth()
	request, expiry, _ := strings.Cut(name, ".")
	seconds, err := strconv.ParseInt(expiry, 10, 64)
	return request, err == nil && now.Unix() < seconds && hmac.Equal([]byte(secret), []byte(branchSecret(token, name)))
}

// BranchClient calls the agent of a branch's source.
type BranchClient struct {
	// Address is a host and port.
	Address string
	// Key is asked at each call, since a copy can outlast many keys.
	Key  func() BranchKey
	Dial Dialer
}

func (b BranchClient) client() *Client {
	key := b.Key()
	agents := make(ed25519.PublicKey, ed25519.PublicKeySize)
	decoded, _ := hex.DecodeString(key.Agents) // no agent matches a damaged key
	copy(agents, decoded)
	authorization := "Basic " + base64.StdEncoding.EncodeToString([]byte(key.Name+":"+key.Secret))
	return newClient(b.Address, authorization, pinnedTLS(agents, "it is not an agent of the source"), b.Dial)
}

// Begin starts a base backup, in place of any earlier one of this branch.
func (b BranchClient) Begin(ctx context.Context) (CloneStart, error) {
	body, err := open(ctx, b.client(), http.MethodPost, PathBranchBegin, struct{}{})
	if err != nil {
		return CloneStart{}, err
	}
	defer func() { _ = body.Close() }()
	return decodeCloneStart(body)
}

// Read returns the parts of files that differ from the caller's.
func (b BranchClient) Read(ctx context.Context, request CloneRead) (io.ReadCloser, error) {
	return open(ctx, b.client(), http.MethodPost, PathBranchRead, request)
}

// Finish stops a backup. It returns a tar archive of what makes the files consistent: the WAL, the label, and last of
// all the control file.
func (b BranchClient) Finish(ctx context.Context, id string) (io.ReadCloser, error) {
	return open(ctx, b.client(), http.MethodPost, PathBranchFinish, CloneID{ID: id})
}

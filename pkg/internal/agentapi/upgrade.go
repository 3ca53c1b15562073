package agentapi

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

// UpgradeReport is what a member says of major upgrades.
type UpgradeReport struct {
	// Failure says why the attempt of that ID went wrong on this member.
	Attempt string `json:"attempt,omitempty"`
	Failure string `json:"failure,omitempty"`
	// Warnings are pg_upgrade's, from the attempt that it last carried through on this member, which is Warned.
	Warned   string              `json:"warned,omitempty"`
	Warnings []consensus.Problem `json:"warnings,omitempty"`
	// Analyzed is set on the primary of an upgraded system that has its statistics.
	Analyzed bool `json:"analyzed,omitempty"`
	// LogicalSlots are a primary's permanent logical slots that are valid. It is nil, and not empty, if they are unknown,
	// as with agents of v0.1.0.
	LogicalSlots []string `json:"logicalSlots,omitzero"`
}

// Paths for the upgrade check, which tries an upgrade on a copy of the schema.
const (
	PathInventory = "/v1/upgrade/inventory"
	PathSchema    = "/v1/upgrade/schema"
)

// PathUpgradeDelta is where a primary that has run pg_upgrade offers its standbys what that has made.
const PathUpgradeDelta = "/v1/upgrade/delta"

// UpgradeDelta opens the delta of the member's last upgrade. It is refused if there is none, as by agents of v0.1.0.
func (c *Client) UpgradeDelta(ctx context.Context) (io.ReadCloser, error) {
	return open(ctx, c, http.MethodGet, PathUpgradeDelta, struct{}{})
}

// Inventory is what an upgrade depends on, other than the schema.
type Inventory struct {
	// Extensions maps each one that is installed to a database that has it.
	Extensions map[string]string `json:"extensions"`
	// Collations maps those in use to their versions in this image.
	Collations    map[string]string `json:"collations"`
	LogicalSlots  []string          `json:"logicalSlots,omitempty"`
	Subscriptions []string          `json:"subscriptions,omitempty"`
	// ConsumedSlots are the logical slots that pg_upgrade could carry over, since their consumers keep up. FailoverSlots
	// are those that survive a switchover.
	ConsumedSlots []string `json:"consumedSlots,omitempty"`
	FailoverSlots []string `json:"failoverSlots,omitempty"`
	// SlotPlugins maps the logical slots' output plugins to a slot that uses each.
	SlotPlugins map[string]string `json:"slotPlugins,omitempty"`
	// UnreadySubscriptions are in the middle of a table's first copy, or lack their replication origin.
	UnreadySubscriptions []string `json:"unreadySubscriptions,omitempty"`
	PreparedTransactions int64    `json:"preparedTransactions,omitempty"`
	// InstallUser is the role that ran initdb.
	InstallUser string `json:"installUser"`
	Bytes       int64  `json:"bytes"`
	// FreeBytes is the free space on the volume.
	FreeBytes int64 `json:"freeBytes"`
	// WALFreeBytes is that on the volume for WAL, and nil if there is none.
	WALFreeBytes *int64 `json:"walFreeBytes,omitempty"`
}

// The blockers that the upgrade check finds, besides ReasonLocaleMissing, ReasonCollationMismatch and
// consensus.ReasonWrongVersion.
const (
	ReasonExtensionMissing  consensus.Reason = "ExtensionMissing"
	ReasonParametersRefused consensus.Reason = "ParametersRefused"
	ReasonNotEnoughSpace    consensus.Reason = "NotEnoughSpace"
	// ReasonUpgradeRefused is any other blocker.
	ReasonUpgradeRefused consensus.Reason = "UpgradeRefused"
)

// ReasonUnicodeChanged is pg_upgrade's warning of relations that depend on the version of Unicode.
const ReasonUnicodeChanged consensus.Reason = "UnicodeChanged"

// UpgradeCheckResult is what `howdah rehearse` leaves as its container's termination message.
type UpgradeCheckResult struct {
	Passed   bool                `json:"passed,omitempty"`
	Blocker  *consensus.Problem  `json:"obstacle,omitempty"`
	Warnings []consensus.Problem `json:"warnings,omitempty"`
}

// Inventory asks what an upgrade of the member's data depends on.
func (c *Client) Inventory(ctx context.Context) (Inventory, error) {
	return call[Inventory](ctx, c, http.MethodGet, PathInventory, struct{}{})
}

// Schema writes a script that creates the member's roles, databases and their objects, without any rows.
func (c *Client) Schema(ctx context.Context, to io.Writer) error {
	body, err := open(ctx, c, http.MethodGet, PathSchema, struct{}{})
	if err != nil {
		return err
	}
	_, err = io.Copy(to, body)
	return errors.Join(err, body.Close())
}

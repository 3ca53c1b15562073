// Package agentapi is the contract between agents and everyone else: the configuration that they read, the record and
// reports that they write, and their HTTPS API. Agents and operators of different versions meet here, so a field is
// never renamed or given a new meaning, and unknown fields are ignored. It defines every type that it sends, except those
// of package consensus, so that editing the wrapper of a program cannot change the protocol.
package agentapi

import (
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// Config is what the operator tells a cluster's agents.
type Config struct {
	// Revision identifies the content of this configuration and of the passwords that go with it. The primary reports
	// it back once its roles and databases match.
	Revision string `json:"revision"`
	// Members are the members that the cluster should have. One that is left out hands over if it is primary,
	// and is then dropped from the voters.
	Members []Member `json:"members"`
	// Required forbids acknowledging a commit that is on one disk only.
	Required bool `json:"required"`
	// DetectionTimeoutSeconds is how long a primary may be silent before an election.
	DetectionTimeoutSeconds int32 `json:"detectionTimeoutSeconds"`
	// MajorVersion is the PostgreSQL version of the data, unless the record says another.
	MajorVersion int `json:"majorVersion"`

	// MayInitialize is set while the operator sees no sign of an earlier initdb. Agents still require that there is no
	// leader record and that every member's volume is empty.
	MayInitialize bool   `json:"mayInitialize,omitempty"`
	Initdb        Initdb `json:"initdb"`
	// Scripts run in order on the data of a restore or a branch, before it is served.
	Scripts []Script `json:"scripts,omitempty"`
	Branch  *Branch  `json:"branch,omitempty"`

	// Roles can log in, with their passwords from the agent Secret.
	Roles     []Role     `json:"roles"`
	Databases []Database `json:"databases"`

	// Superuser is the role postgres, with no attributes. It is nil unless that role may log in over the network.
	Superuser *Role `json:"superuser,omitempty"`
	// Aliases name the further Services whose clients need a certain role.
	Aliases Aliases `json:"aliases,omitzero"`

	ClientCertificates ClientCertificates `json:"clientCertificates,omitzero"`

	// AcceptCollations makes an image that sorts text differently a warning, rather than a problem.
	AcceptCollations bool `json:"acceptCollations,omitempty"`

	// AcceptSlotLoss names the logical slots that a switchover may lose.
	AcceptSlotLoss []string `json:"acceptSlotLoss,omitempty"`
	// VolumeBytes is what a member's claim asks for. The file system may report far more.
	VolumeBytes int64 `json:"volumeBytes,omitempty"`
	// WALVolumeBytes is the same for the volume for WAL, if there is one.
	WALVolumeBytes int64 `json:"walVolumeBytes,omitempty"`

	Settings Settings `json:"settings,omitzero"`
	Backup   Backup   `json:"backup,omitzero"`

	Monitoring Monitoring `json:"monitoring,omitzero"`

	Standby *Standby `json:"standby,omitempty"`
	Import  *Import  `json:"import,omitempty"`
	// Upgrade asks the primary to upgrade now. Every member's pod holds both versions.
	Upgrade consensus.Attempt `json:"upgrade,omitzero"`
}

// Member is one pod of the cluster.
type Member struct {
	Name string `json:"name"`
	// Zone is empty where it is not known.
	Zone string `json:"zone,omitempty"`
	// Node is empty unless some members share one.
	Node string `json:"node,omitempty"`
}

// Initdb holds the options for a new database.
type Initdb struct {
	// Encoding defaults to UTF8.
	Encoding string `json:"encoding,omitempty"`
	// Locale is a locale of the image's C library. The default does not depend on that library.
	Locale string `json:"locale,omitempty"`
	// SQL runs once, in order, as the superuser, in the first of the databases, before any client connects.
	SQL []string `json:"sql,omitempty"`
	// Scripts run before SQL.
	Scripts []Script `json:"scripts,omitempty"`
}

// Script is SQL for one database of a new cluster.
type Script struct {
	Database string   `json:"database"`
	SQL      []string `json:"sql"`
	// Field is where a spec has it, for messages.
	Field string `json:"field,omitempty"`
}

// DigestOf identifies what scripts do. It is empty if there are none.
func DigestOf(scripts []Script) string {
	if len(scripts) == 0 {
		return ""
	}
	return naming.Hash(scripts)
}

// Aliases are names of Services in the cluster's namespace.
type Aliases struct {
	Primary  []string `json:"primary,omitempty"`
	Standbys []string `json:"standbys,omitempty"`
}

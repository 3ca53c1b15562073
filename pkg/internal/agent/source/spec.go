package source

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"reflect"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/agent/volume"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// FollowedName, in the data directory, stores Followed.
const FollowedName = "howdah.followed.json"

// Followed records which archive a standby cluster was copied from.
type Followed struct {
	// Folder is the key of the folder that Archive is in.
	Folder  string `json:"folder"`
	Archive string `json:"archive"`
}

// ArchiveID says which of the source's archives to follow, or is empty if neither the spec nor the data says. The data
// remembers it, so that a later cluster with the source's name is not followed by mistake.
func ArchiveID(source agentapi.Restore, data postgres.DataDir) string {
	if followed := volume.ReadJSON[Followed](data, FollowedName); followed.Folder == source.Folder().Key() {
		return cmp.Or(source.Archive, followed.Archive)
	}
	return source.Archive
}

// spec is spec.standby, with the credentials for its source.
type spec struct {
	agentapi.Standby
	credentials agentapi.RepositoryCredentials
}

func specOf(in config.Inputs) spec {
	in.Repositories.Own, in.Repositories.OwnFor = agentapi.StorageCredentials{}, ""
	return spec{Standby: ptr.Deref(in.Config.Standby, agentapi.Standby{}), credentials: in.Repositories}
}

// sameSource reports whether two specs differ at most in the request to promote.
func (s spec) sameSource(other spec) bool {
	s.Promote, s.AcceptDataLoss, s.SourceStoppedAt = other.Promote, other.AcceptDataLoss, other.SourceStoppedAt
	return reflect.DeepEqual(s, other)
}

func (s spec) remote(self consensus.Identity) postgres.Remote {
	c := s.credentials.Server
	return postgres.Remote{
		Host: s.Server.Host, Port: s.Server.Port, Slot: s.Server.Slot, Name: agentapi.NameAtSource(self),
		User: c.User, Password: c.Password, CA: c.CA, Certificate: c.Certificate, Key: c.Key,
		AllowUnverified: s.Server.AllowUnverified, AllowPlaintext: s.Server.AllowPlaintext,
	}
}

// refusedError says why a source that can be reached must not be followed.
type refusedError string

func (r refusedError) Error() string { return string(r) }

func refusef(format string, args ...any) error { return refusedError(fmt.Sprintf(format, args...)) }

func isRefused(err error) bool {
	_, refused := errors.AsType[refusedError](err)
	return refused
}

var errNoSource = errors.New("spec.standby names neither a server nor an archive")

// problem describes a failure to reach or to follow the source.
func (s spec) problem(err error) *consensus.Problem {
	name, remedy := "the source", "Check spec.standby"
	switch {
	case s.Server != nil:
		name = "the source " + net.JoinHostPort(s.Server.Host, strconv.Itoa(s.Server.Port))
		remedy = "Check spec.standby.server, its Secret, and that the source's pg_hba.conf lets that role replicate"
	case s.Archive != nil:
		name, remedy = "the archive of "+s.Archive.Namespace+"/"+s.Archive.Cluster, "Check spec.standby.archive and its Secret"
	}
	if _, unrestorable := errors.AsType[*pgbackrest.RefusedError](err); unrestorable || isRefused(err) {
		return diag.Problemf(agentapi.ReasonSourceRefused, "it cannot follow %s: %s", name, diag.Brief(err.Error()))
	}
	return diag.Problemf(agentapi.ReasonSourceUnreachable, "it cannot read from %s: %s. %s", name, diag.Brief(err.Error()), remedy)
}

// checkServer refuses a server that cannot be followed. systemID is empty until there is a copy.
func checkServer(s postgres.SourceStatus, major int, systemID string) error {
	switch {
	case s.Major != major:
		return refusef("it is PostgreSQL %d, and spec.version is %d. A standby must match its source; upgrade after the promotion", s.Major, major)
	case systemID != "" && s.SystemID != systemID:
		return refusef("it is database system %s, and this cluster is a copy of %s. Nothing is erased. "+
			"To follow it, create a new cluster", s.SystemID, systemID)
	case s.OddSegments:
		return refusef("its wal_segment_size is not 16MB. Move its data with pg_dump")
	case s.CountsAny:
		return refusef("its synchronous_standby_names has a *, so its commits would count on this cluster. Name its standbys there")
	}
	return nil
}

func checkArchive(id, systemID string) error {
	if systemID != "" && !strings.HasPrefix(id, systemID+"-") {
		return refusef("archive %s is of another database system than %s, of which this cluster is a copy. Nothing is erased. "+
			"Set spec.standby.archive.id, or create a new cluster", id, systemID)
	}
	return nil
}

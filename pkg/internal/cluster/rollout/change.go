package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
)

// Change is what an edit does to the database as a whole. The zero value is nothing.
type Change struct {
	// From and To are the major versions of an upgrade, and otherwise zero.
	From, To int
	// CallsOff is set if it withdraws an upgrade that has not happened yet.
	CallsOff bool
	// Promotes is set if it promotes a standby cluster.
	Promotes bool
	// Refusal is set if the edit is not accepted.
	Refusal *field.Error
}

// MajorOf returns the major version of a text such as 17 or 17.6, or zero.
func MajorOf(version string) int {
	text, _, _ := strings.Cut(version, ".")
	major, _ := strconv.Atoi(text)
	return major
}

// ChangeOf says what it would mean to give a live cluster the spec next. It refuses what the CRD refuses.
func ChangeOf(live *v1alpha1.PGCluster, next *v1alpha1.PGClusterSpec) Change {
	was, wanted := MajorOf(live.Spec.Version.String()), MajorOf(next.Version.String())
	data, hasData := cmp.Or(int(live.Status.MajorVersion), was), live.Status.SystemID != ""
	refuse := func(child, format string, args ...any) Change {
		return Change{Refusal: field.Forbidden(field.NewPath("spec", child), fmt.Sprintf(format, args...))}
	}
	switch upgrade := live.Status.Upgrade; {
	case next.Standby != nil && live.Spec.Standby == nil && hasData &&
		!meta.IsStatusConditionTrue(live.Status.Conditions, v1alpha1.ConditionStandby):
		return refuse("standby", "cannot be added to a cluster that has taken writes of its own")
	case !hasData && startsAsCopy(&live.Spec) && !startsAsCopy(next):
		return refuse("standby", "and spec.bootstrap.restore cannot be removed before the first copy has ended")
	case next.Bootstrap.Import != nil && hasData &&
		(live.Spec.Bootstrap.Import == nil || !slices.Equal(live.Spec.Bootstrap.Import.Databases, next.Bootstrap.Import.Databases)):
		return refuse("bootstrap", "import cannot be added, nor its databases changed, once the cluster has been created")
	case next.Bootstrap.Import == nil && live.Spec.Bootstrap.Import != nil && (!hasData || isImporting(live.Status.Bootstrap)):
		return refuse("bootstrap", "import cannot be removed before it is complete. To end it, set import.follow to false")
	case next.Storage.WAL == nil && live.Spec.Storage.WAL != nil &&
		slices.ContainsFunc(live.Status.Members, func(m v1alpha1.MemberStatus) bool { return m.WALVolumeSize != nil }):
		return refuse("storage.wal", "cannot be removed once a member has a volume for WAL")
	case wanted < min(was, data) && (next.Standby == nil || hasData):
		return refuse("version", "cannot be lowered: the data is of PostgreSQL %d", data)
	case wanted != was && upgrade != nil && upgrade.Phase == v1alpha1.UpgradeUpgrading:
		return refuse("version", "cannot change while pg_upgrade is at work")
	case wanted > was && next.Standby != nil && hasData:
		return refuse("version", "cannot move to another major version in a standby cluster, which must match its source")
	}
	change := Change{Promotes: live.Spec.Standby != nil && next.Standby == nil && hasData, CallsOff: was > data && wanted == data}
	if wanted > data && hasData {
		change.From, change.To = data, wanted
	}
	return change
}

func isImporting(status *v1alpha1.BootstrapStatus) bool {
	return status != nil && status.Import != nil && status.Import.Phase != v1alpha1.ImportComplete
}

func startsAsCopy(spec *v1alpha1.PGClusterSpec) bool {
	return spec.Standby != nil || spec.Bootstrap.Restore != nil
}

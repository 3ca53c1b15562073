package state

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/rollout"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/validation"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// BranchSource is a source that a branch may copy.
type BranchSource struct {
	*v1alpha1.PGCluster
	// MaskedCopy, unless it is empty, names the cluster that the branch must copy in its place.
	MaskedCopy string
	// Scripts run in the branch. Rebuild lists the databases of which it then keeps a logical copy, if it is a masked copy.
	Scripts []agentapi.Script
	Rebuild []string
}

// SourceOf names a branch's source.
func SourceOf(branch *v1alpha1.PGCluster) types.NamespacedName {
	ref := branch.Spec.Branch.ClusterRef
	return types.NamespacedName{Namespace: cmp.Or(ref.Namespace, branch.Namespace), Name: ref.Name}
}

// AdmitBranch says what a branch may copy, or why nothing. source is nil if it does not exist. namespace has the labels of the
// branch's namespace, and is nil if those are not known.
func AdmitBranch(branch, source *v1alpha1.PGCluster, namespace labels.Labels) (BranchSource, health.Problem) {
	refuse := func(reason, format string, args ...any) (BranchSource, health.Problem) {
		return BranchSource{}, health.Failure(reason, format, args...)
	}
	name := SourceOf(branch)
	local := name.Namespace == branch.Namespace
	switch {
	case source == nil && local:
		return refuse(v1alpha1.ReasonClusterNotFound, "PGCluster %s, which spec.branch.clusterRef names, does not exist", name)
	case source == nil || !local && !AdmitsBranches(source, namespace):
		// The two cases read alike, so that a namespace learns nothing of a cluster that does not admit it.
		return refuse(v1alpha1.ReasonClusterNotFound, "PGCluster %s does not exist, or does not admit namespace %s. Check "+
			"spec.branch.clusterRef, or ask the cluster's owner to set spec.branching", name, branch.Namespace)
	}
	masking, invalidMasking := validation.Masking(&source.Spec)
	own, _ := validation.CopyScripts(branch)
	switch major, shared := rollout.MajorOf(branch.Spec.Version.String()), sharedPassword(branch, source); {
	case len(validation.Branches(branch)) > 0:
		return refuse(v1alpha1.ReasonBranchRefused, "No copy is made while the spec is invalid")
	case len(invalidMasking) > 0:
		return refuse(v1alpha1.ReasonBranchRefused, "The masking of PGCluster %s is invalid. Its status says why", name)
	case source.Status.SystemID == "":
		return BranchSource{}, health.Waiting(v1alpha1.ReasonClusterNotAvailable, "PGCluster %s has no database yet", name).WithoutDeadline()
	case major != int(source.Status.MajorVersion):
		return refuse(v1alpha1.ReasonBranchRefused, "spec.version is %d, and PGCluster %s has data of PostgreSQL %d. "+
			"Set that version, or create another branch", major, name, source.Status.MajorVersion)
	case local && shared != "":
		return refuse(v1alpha1.ReasonBranchRefused, "Secret %s holds a password of PGCluster %s, which must not work on a branch. "+
			"Remove that passwordSecretName", shared, name)
	}

	admitted := BranchSource{PGCluster: source, Scripts: slices.Concat(masking, own)}
	switch {
	case len(masking) > 0 && !local:
		admitted.Scripts = own
		admitted.MaskedCopy = naming.MaskedCopy(naming.Hash([]string{BranchRequest(branch), string(source.UID), agentapi.DigestOf(masking)}))
	case resources.IsMaskedCopy(branch) && len(masking) == 0:
		return refuse(v1alpha1.ReasonBranchRefused, "PGCluster %s no longer has masking", name)
	case resources.IsMaskedCopy(branch):
		admitted.Rebuild = maskedDatabases(source)
	}
	return admitted, health.Problem{}
}

// maskedDatabases are those that a branch in another namespace gets.
func maskedDatabases(source *v1alpha1.PGCluster) (names []string) {
	for _, script := range source.Spec.Branching.Masking {
		names = append(names, script.Database)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// AdmitsBranches reports whether another namespace, whose labels may be nil, may branch a cluster.
func AdmitsBranches(source *v1alpha1.PGCluster, namespace labels.Labels) bool {
	selector, err := metav1.LabelSelectorAsSelector(source.Spec.Branching.NamespaceSelector)
	return err == nil && namespace != nil && selector.Matches(namespace)
}

// sharedPassword names a Secret that has a password of the source's, and from which the branch would take one.
func sharedPassword(branch, source *v1alpha1.PGCluster) string {
	var theirs []string
	for _, role := range resources.CatalogOf(source).Logins() {
		theirs = append(theirs, role.Secret, string(role.Spec.PasswordSecretName))
		for _, alias := range role.Spec.SecretAliases {
			theirs = append(theirs, string(alias.Name))
		}
	}
	for _, role := range resources.CatalogOf(branch).Logins() {
		if name := string(role.Spec.PasswordSecretName); name != "" && slices.Contains(theirs, name) {
			return name
		}
	}
	return ""
}

// MemberToCopy chooses a member that serves: the preferred one, else a standby that has caught up, else the primary. It is nil
// if there is none.
func MemberToCopy(source *v1alpha1.PGCluster, preferred string) *v1alpha1.MemberStatus {
	members := source.Status.Members
	for _, suits := range []func(v1alpha1.MemberStatus) bool{
		func(m v1alpha1.MemberStatus) bool { return m.Name == preferred },
		func(m v1alpha1.MemberStatus) bool { return m.State == string(consensus.StateStreaming) && !m.Leaving },
		func(m v1alpha1.MemberStatus) bool { return m.Name == source.Status.Primary },
	} {
		if i := slices.IndexFunc(members, func(m v1alpha1.MemberStatus) bool { return m.Ready && suits(m) }); i >= 0 {
			return &members[i]
		}
	}
	return nil
}

// HasRepositoryFor reports whether a branch could restore the source's backups. One in another namespace never gets their credentials.
func (b BranchSource) HasRepositoryFor(branch *v1alpha1.PGCluster) bool {
	if b.Namespace != branch.Namespace {
		return false
	}
	_, waiting, err := ResolveRestore(asRestore(branch), b.PGCluster, nil)
	return err == nil && !waiting.Exists()
}

package resources

import (
	"cmp"
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/accounts"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// AccountName names the ServiceAccount that the spec gives the members.
func AccountName(cluster *v1alpha1.PGCluster) string {
	return cmp.Or(cluster.Spec.ServiceAccount.Name, naming.Account(cluster.Name))
}

// Accounts describes the members' accounts, before any has been looked up.
func Accounts(cluster *v1alpha1.PGCluster) accounts.Set {
	return accounts.Set{
		Owner: "PGCluster/" + cluster.Name, Default: naming.Account(cluster.Name), Undotted: naming.UndottedAccount(cluster.Name),
	}
}

// ServiceAccount builds one of the accounts that Howdah creates for the members.
func ServiceAccount(cluster *v1alpha1.PGCluster, name string) *corev1.ServiceAccount {
	return &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{
		Name: name, Annotations: allowedEntries(cluster.Spec.ServiceAccount.Annotations, CheckAnnotation),
	}}
}

// RoleBinding gives the agents' Role to those accounts.
func RoleBinding(cluster *v1alpha1.PGCluster, granted []string) *rbacv1.RoleBinding {
	name := naming.Account(cluster.Name)
	return &rbacv1.RoleBinding{
		ObjectMeta: named(name),
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name},
		Subjects:   accounts.Subjects(cluster.Namespace, granted),
	}
}

// IsMemberOf recognizes a member's pod by its spec, which cannot lose its marks as its metadata can. A user's account
// proves nothing, since other pods may share it.
func IsMemberOf(cluster string, pod *corev1.PodSpec) bool {
	return pod.ServiceAccountName == naming.Account(cluster) || slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool {
		return c.Name == naming.ContainerPostgres && slices.Contains(c.Command, "--cluster="+cluster)
	})
}

// Role grants every permission by name, so that an agent reaches only its own cluster's objects. Agents read only
// the members' claims.
func Role(cluster string, members []string, volumes []Volume) *rbacv1.Role {
	members = slices.Sorted(slices.Values(members))
	var claims []string
	for _, member := range members {
		for _, volume := range volumes {
			claims = append(claims, volume.Role.ClaimName(member))
		}
	}
	read := []string{"get", "list", "watch"}
	rule := func(group, resource string, verbs []string, names ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs, ResourceNames: names}
	}
	return &rbacv1.Role{ObjectMeta: named(naming.Account(cluster)), Rules: []rbacv1.PolicyRule{
		rule(corev1.GroupName, "configmaps", read, naming.Config(cluster)),
		rule(corev1.GroupName, "secrets", read, naming.AgentSecret(cluster), naming.ServerSecret(cluster),
			naming.BackupSecret(cluster)),
		rule(coordinationv1.GroupName, "leases", slices.Concat(read, []string{"update"}), naming.Lease(cluster)),
		rule(corev1.GroupName, "pods", read, members...),
		rule(corev1.GroupName, "pods/status", []string{"patch"}, members...),
		rule(corev1.GroupName, "persistentvolumeclaims", []string{"get"}, claims...),
	}}
}

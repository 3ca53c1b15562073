package operatorstatus

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	authorizationv1client "k8s.io/client-go/kubernetes/typed/authorization/v1"

	"github.com/howdah-operator/howdah/manifests"
	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/health"
)

const roleName = "howdah"

var clusterRoles = rbacv1.SchemeGroupVersion.WithResource("clusterroles")

// leaseFailure explains a leader Lease that the API server forbids. It returns nil for nil.
func leaseFailure(err error) error {
	if err == nil {
		return nil
	}
	return health.Blocked(v1alpha1.ReasonPermissionsFailed, "No replica can lead, so nothing is synced: %v", err)
}

// permission is one verb on one resource, in one namespace or in all.
type permission struct{ namespace, group, resource, name, verb string }

// neededPermissions lists the permissions of the ClusterRole in rbac.yaml, except those that the operator can do without.
func neededPermissions(namespace, ownStatus string) ([]permission, error) {
	file, err := manifests.Files.Open("operator/rbac.yaml")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var role rbacv1.ClusterRole
	for documents := yaml.NewYAMLToJSONDecoder(file); role.Kind != "ClusterRole" || role.Name != roleName; {
		role = rbacv1.ClusterRole{}
		if err := documents.Decode(&role); err != nil {
			return nil, fmt.Errorf("looking for ClusterRole %s in rbac.yaml: %w", roleName, err)
		}
	}

	var needed []permission
	for _, rule := range role.Rules {
		names := rule.ResourceNames
		if len(names) == 0 {
			names = []string{""}
		}
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				scope := namespace
				switch base, _, _ := strings.Cut(resource, "/"); base {
				case "nodes", "storageclasses", "clusterroles", "podmonitors", "persistentvolumes", "volumesnapshots":
					continue
				case "namespaces":
					if namespace != "" {
						continue
					}
				case "operatorstatuses", "customresourcedefinitions":
					scope = metav1.NamespaceAll
				}
				for _, name := range names {
					if resource == "operatorstatuses/status" {
						name = ownStatus
					}
					for _, verb := range rule.Verbs {
						needed = append(needed, permission{scope, group, resource, name, verb})
					}
				}
			}
		}
	}
	return needed, nil
}

// permissions lists what an operator with these options needs.
func (o Options) permissions() ([]permission, error) {
	ownStatus := statusName(o.Namespace)
	needed, err := neededPermissions(o.Namespace, ownStatus)
	if err != nil || len(o.Namespaces) == 0 {
		return needed, err
	}
	// It reads the namespaces themselves too, since a tenant may be in another than its cluster.
	needed = slices.DeleteFunc(needed, func(p permission) bool { return p.resource != "namespaces" })
	for _, namespace := range o.Namespaces {
		more, err := neededPermissions(namespace, ownStatus)
		if err != nil {
			return nil, err
		}
		needed = append(needed, more...)
	}
	return needed, nil
}

// checkPermissions asks for the operator's rules, which is one request, and then about each permission that they do
// not show: an authorizer other than RBAC may grant it, and lists no rules.
func checkPermissions(ctx context.Context, client authorizationv1client.AuthorizationV1Interface, needed []permission) error {
	rules := map[string][]authorizationv1.ResourceRule{}
	var missing []permission
	for _, p := range needed {
		if _, asked := rules[p.namespace]; !asked {
			review := &authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: p.namespace}}
			if p.namespace == metav1.NamespaceAll {
				// A review needs a namespace. None can have this name, so only rules that hold everywhere come back.
				review.Spec.Namespace = "all.namespaces"
			}
			review, err := client.SelfSubjectRulesReviews().Create(ctx, review, metav1.CreateOptions{})
			if err != nil {
				return unanswered{fmt.Errorf("asking for the operator's permissions: %w", err)}
			}
			rules[p.namespace] = review.Status.ResourceRules
		}
		if slices.ContainsFunc(rules[p.namespace], p.grantedBy) {
			continue
		}
		resource, subresource, _ := strings.Cut(p.resource, "/")
		review, err := client.SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
			Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
				Namespace: p.namespace, Group: p.group, Resource: resource, Subresource: subresource, Name: p.name, Verb: p.verb,
			}},
		}, metav1.CreateOptions{})
		if err != nil {
			return unanswered{fmt.Errorf("asking for the operator's permissions: %w", err)}
		}
		if !review.Status.Allowed {
			missing = append(missing, p)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	if namespaces := namespacesOf(missing); len(namespaces) > 0 && len(namespacesOf(needed)) > 1 {
		return health.Blocked(v1alpha1.ReasonPermissionsFailed,
			"The operator lacks permissions in these namespaces: %s. Upgrade its chart to grant them, or take the namespaces "+
				"off its list. It may not %s", strings.Join(namespaces, ", "), describe(missing))
	}
	return health.Blocked(v1alpha1.ReasonPermissionsFailed,
		"The operator may not %s. Grant it the ClusterRole %s from this version's install.yaml", describe(missing), roleName)
}

func namespacesOf(permissions []permission) (namespaces []string) {
	for _, p := range permissions {
		if p.namespace != metav1.NamespaceAll && !slices.Contains(namespaces, p.namespace) {
			namespaces = append(namespaces, p.namespace)
		}
	}
	return namespaces
}

func (p permission) grantedBy(rule authorizationv1.ResourceRule) bool {
	has := func(list []string, want string) bool {
		return slices.Contains(list, want) || slices.Contains(list, "*")
	}
	return has(rule.APIGroups, p.group) && has(rule.Resources, p.resource) && has(rule.Verbs, p.verb) &&
		(len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, p.name))
}

// describe gives text such as "create, update secrets; list statefulsets.apps".
func describe(permissions []permission) string {
	verbs := map[string][]string{}
	for _, p := range permissions {
		resource := strings.TrimSuffix(p.resource+"."+p.group, ".")
		if !slices.Contains(verbs[resource], p.verb) {
			verbs[resource] = append(verbs[resource], p.verb)
		}
	}
	var parts []string
	for _, resource := range slices.Sorted(maps.Keys(verbs)) {
		parts = append(parts, strings.Join(verbs[resource], ", ")+" "+resource)
	}
	return strings.Join(parts, "; ")
}

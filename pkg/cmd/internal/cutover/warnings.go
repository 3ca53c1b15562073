package cutover

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/cutover/source"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// warnings say what will differ after a cutover that has not begun.
func warnings(o *observed) []string {
	return slices.Concat(dataWarnings(o), serviceWarnings(o), loginWarnings(o), toolWarnings(o))
}

func dataWarnings(o *observed) (all []string) {
	for _, warning := range importOf(o.cluster).Warnings {
		all = append(all, sentence(warning))
	}
	for _, unlogged := range o.unlogged {
		tables := "unlogged tables"
		if names := unlogged.Relations; len(names) > 0 {
			tables = named("unlogged table", names[:min(len(names), 8)])
		}
		all = append(all, fmt.Sprintf("The rows of %s in database %q are not replicated. "+
			"To keep them, first run ALTER TABLE ... SET LOGGED.", tables, unlogged.Database))
	}
	if slots := o.sourceFacts.LogicalSlots; len(slots) > 0 {
		all = append(all, sentence(named("logical slot", slots)+" will not move. "+
			"Create each in the new cluster before its first write, or have its consumer start anew"))
	}
	if subscriptions := o.ownFacts.Subscriptions; len(subscriptions) > 0 {
		all = append(all, sentence(named("subscription", subscriptions)+" will be disabled in the new cluster"))
	}
	if o.cluster.Spec.Backup == nil {
		all = append(all, o.cluster.Name+" has no spec.backup, so what it commits will be in no backup.")
	}
	return all
}

func selects(selector, podLabels map[string]string) bool {
	return len(selector) > 0 && labels.SelectorFromSet(selector).Matches(labels.Set(podLabels))
}

// oldPodLabels has the labels of each of the source's pods in the cluster's namespace. A source that is not shut down
// is known only by the Service that the cluster follows.
func oldPodLabels(o *observed) (all []map[string]string) {
	var host string
	if standby := standbyOf(o); standby != nil && standby.Server != nil {
		host = standby.Server.Host
	} else if isImport(o.cluster) {
		host = o.cluster.Spec.Bootstrap.Import.Server.Host
	}
	followed, _ := source.ServiceOf(o.cluster.Namespace, host)
	var selector map[string]string
	for _, service := range o.services {
		if service.Namespace == followed.Namespace && service.Name == followed.Name {
			selector = formerSelector(service)
		}
	}
	for _, pod := range o.pods {
		if pod.Labels[naming.LabelManagedBy] != naming.ManagedBy && (ofSource(o, &pod) || selects(selector, pod.Labels)) {
			all = append(all, pod.Labels)
		}
	}
	return all
}

func ofSource(o *observed, object metav1.Object) bool {
	return o.source != nil && o.source.Namespace == object.GetNamespace() && o.source.Owns(object)
}

// staying are the Services that clients may use to reach the source, and that no alias takes over.
func staying(o *observed) []corev1.Service {
	pods := oldPodLabels(o)
	return slices.DeleteFunc(slices.Clone(o.services), func(service corev1.Service) bool {
		leadsThere := slices.ContainsFunc(pods, func(pod map[string]string) bool { return selects(service.Spec.Selector, pod) })
		if ofSource(o, &service) {
			leadsThere = !isHeadless(service.Spec) || strings.HasSuffix(service.Name, "-primary") // Crunchy's is for clients
		} else if o.source != nil && o.source.Namespace == service.Namespace {
			// No pod may have the role that it selects just now.
			leadsThere = leadsThere || selects(o.source.Labels, service.Spec.Selector)
		}
		return !leadsThere || o.cluster.Spec.Expose.HasAlias(service.Name) || isHandedTo(o.cluster.Name, &service)
	})
}

func serviceWarnings(o *observed) (all []string) {
	c, held, left := o.cluster, heldServices(o.cluster, o.services), staying(o)
	if len(left) > 0 {
		fate := "find no server"
		if o.source == nil {
			fate = "stay with the source"
		}
		all = append(all, fmt.Sprintf("Clients of %s will %s, since spec.expose.aliases does not have such a name.",
			describeServices(left), fate))
	}
	if len(held) == 0 && (len(left) == 0 || o.source == nil) {
		all = append(all, fmt.Sprintf("No Service is taken over, so clients must change their host to %s.%s.svc.",
			naming.PrimaryService(c.Name), c.Namespace))
	}
	for _, service := range held {
		i := slices.IndexFunc(c.Spec.Expose.Aliases, func(alias v1alpha1.ServiceAlias) bool { return alias.Name == service.Name })
		was, next := service.Spec.Type, cmp.Or(c.Spec.Expose.Aliases[i].Type, corev1.ServiceTypeClusterIP)
		if was != next && (was == corev1.ServiceTypeLoadBalancer || was == corev1.ServiceTypeNodePort) {
			all = append(all, fmt.Sprintf("Service %s will change from %s to %s. Set the type of its alias.", service.Name, was, next))
		}
		if needsAddress(&service, c.Name) || was == corev1.ServiceTypeExternalName {
			all = append(all, fmt.Sprintf("Service %s will get a new address, which clients learn when their DNS cache expires.",
				service.Name))
		}
		for _, port := range service.Spec.Ports {
			if port.Port != naming.PortPostgres {
				all = append(all, fmt.Sprintf("Service %s will have only port %d, and not %d.", service.Name, naming.PortPostgres, port.Port))
			}
		}
	}
	return all
}

// generatedPasswords names the roles that the spec gives a password of Howdah's making.
func generatedPasswords(spec *v1alpha1.PGClusterSpec) (names []string) {
	roles := slices.Clone(spec.Roles)
	ownedByDefault := func(d v1alpha1.Database) bool { return d.Owner == naming.DefaultRole }
	if len(roles) == 0 && (len(spec.Databases) == 0 || slices.ContainsFunc(spec.Databases, ownedByDefault)) {
		roles = []v1alpha1.Role{{Name: naming.DefaultRole}}
	}
	if spec.Superuser != nil {
		roles = append(roles, spec.Superuser.Role())
	}
	for _, role := range roles {
		if ptr.Deref(role.Login, true) && role.PasswordSecretName == "" {
			names = append(names, string(role.Name))
		}
	}
	return names
}

func loginWarnings(o *observed) (all []string) {
	spec := &o.cluster.Spec
	changed := slices.DeleteFunc(generatedPasswords(spec), func(name string) bool {
		return !slices.Contains(o.ownFacts.PasswordRoles, name)
	})
	if len(changed) > 0 {
		all = append(all, "The password of "+named("role", changed)+" will change. To keep it, set passwordSecretName.")
	}
	if spec.Superuser == nil && slices.Contains(o.sourceFacts.RemoteRoles, "postgres") {
		all = append(all, "A client of the source logs in as postgres, which needs spec.superuser here.")
	}
	admitsPlaintext := slices.ContainsFunc(spec.HBA, func(rule string) bool {
		words := strings.Fields(rule)
		return len(words) > 0 && (words[0] == "host" || words[0] == "hostnossl")
	})
	if roles := o.sourceFacts.PlaintextRoles; len(roles) > 0 && !admitsPlaintext {
		all = append(all, "Clients with "+named("role", roles)+" connect to the source without TLS, which needs a rule in spec.hba here.")
	}
	if o.source != nil && (o.source.Kind == source.CloudNativePG || o.source.Kind == source.Crunchy) &&
		spec.TLS.CASecretName == "" && spec.TLS.SecretName == "" {
		all = append(all, "The certificate will be from another CA. If clients verify it, set spec.tls.caSecretName.")
	}
	return all
}

// toolOf names the tool that applies an object again and again. It is empty if there is no sign of one.
func toolOf(object metav1.Object) string {
	switch labels := object.GetLabels(); {
	case labels["kustomize.toolkit.fluxcd.io/name"] != "", labels["helm.toolkit.fluxcd.io/name"] != "":
		return "Flux"
	case object.GetAnnotations()["argocd.argoproj.io/tracking-id"] != "", labels["argocd.argoproj.io/instance"] != "":
		return "Argo CD"
	case labels[naming.LabelManagedBy] == "Helm":
		return "Helm"
	}
	return ""
}

func toolWarnings(o *observed) (all []string) {
	if tool := toolOf(o.cluster); tool != "" && tool != "Helm" {
		all = append(all, fmt.Sprintf("%s applies %s. Suspend that first, or it may call the cutover off.", tool, o.cluster.Name))
	}
	if o.sourceResource != nil {
		if tool := toolOf(o.sourceResource); tool != "" && tool != "Helm" {
			all = append(all, fmt.Sprintf("%s applies %s, and may end its pause, which starts it again. "+
				"Suspend that until you have deleted the old cluster.", tool, o.source))
		}
	}
	for _, service := range heldServices(o.cluster, o.services) {
		if operator := source.Reclaimer(&service); operator != "" && o.source == nil {
			all = append(all, fmt.Sprintf("%s's operator would point Service %s at the source again. Pause it for that cluster first.",
				operator, service.Name))
		}
		// An operator's Service only inherits such labels.
		if tool := toolOf(&service); tool != "" && metav1.GetControllerOf(&service) == nil {
			all = append(all, fmt.Sprintf("%s applies Service %s, and would point it at the source again. "+
				"Suspend that first, and remove the Service from it afterwards.", tool, service.Name))
		}
	}
	return all
}

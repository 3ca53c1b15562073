package cutover

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/cutover/source"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// Leftovers says what is left to do after a plan has been carried out, in order.
func (c *Cutover) Leftovers(ctx context.Context, plan *Plan) ([]string, error) {
	if c.Revert {
		return afterRevert(plan.observed), nil
	}
	o, err := c.observe(ctx)
	if err != nil {
		return nil, err
	}
	o.sourceGone = plan.observed.sourceGone
	var secrets []string
	if o.source != nil && !o.sourceGone {
		client := c.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(o.source.Namespace)
		list, err := client.List(ctx, metav1.ListOptions{})
		if apierrors.IsForbidden(err) {
			return append(afterCutover(o, nil), "Check which Secrets go with the old cluster. You may not list them."), nil
		} else if err != nil {
			return nil, err
		}
		for _, secret := range list.Items {
			if o.source.Owns(&secret) && secret.Labels[naming.LabelManagedBy] != naming.ManagedBy {
				secrets = append(secrets, secret.Name)
			}
		}
	}
	return afterCutover(o, secrets), nil
}

// afterCutover takes the names of the old cluster's Secrets.
func afterCutover(o *observed, secrets []string) []string {
	c := o.cluster
	where := c.Name + " -n " + c.Namespace
	edit := "remove spec.standby from"
	if isImport(c) {
		edit = "set spec.bootstrap.import.follow to false in"
	}
	git := fmt.Sprintf("In Git, or wherever you keep it, %s the manifest of %s.", edit, c.Name)
	if tool := toolOf(c); tool != "" {
		git += " Do that before " + tool + " applies it again."
	}
	steps := []string{git}
	if o.source == nil {
		steps = append(steps, "Stop the source, or close it to clients. One that connects anew can override a read-only default.")
	}
	if left := staying(o); len(left) > 0 || len(c.Spec.Expose.Aliases) == 0 {
		clients := "the clients"
		if len(left) > 0 {
			clients = "any clients of " + describeServices(left)
		}
		steps = append(steps, fmt.Sprintf("Point %s at %s.%s.svc.", clients, naming.PrimaryService(c.Name), c.Namespace))
	}
	if slots := importOf(c).Slots; len(slots) > 0 {
		// The import's own attempts no longer reach the source if its host is a Service that has been taken over.
		steps = append(steps, "Drop "+named("replication slot", slots)+" at the source, with pg_drop_replication_slot. "+
			"Howdah could not, and a slot retains WAL there.")
	}
	backups := "whether the first backup has ended"
	if c.Spec.Backup == nil {
		steps, backups = append(steps, "Set spec.backup. The cluster has no backups."), "whether all is well"
	}
	steps = append(steps, fmt.Sprintf("See %s, and whether subscriptions or pg_cron jobs wait to be enabled:\n  howdah status %s",
		backups, where))
	if o.sourceGone {
		return steps
	}
	steps = append(steps, fmt.Sprintf("Keep the old cluster for as long as you may want to go back, without what %s has "+
		"committed:\n  howdah cutover %s --revert --accept-data-loss", c.Name, where))
	if o.source == nil {
		return append(steps, "Then delete the old cluster.")
	}
	kept, needed, gone := sortSecrets(c, o.source, secrets)
	if len(needed) > 0 {
		steps = append(steps, fmt.Sprintf("Copy %s, and name the copy in the spec of %s. It goes with the old cluster.",
			named("Secret", needed), c.Name))
	}
	return append(steps, deletionStep(o.source, kept, gone))
}

// sortSecrets divides the old cluster's Secrets: Howdah creates those that are kept anew, and its spec refers to those
// that are needed.
func sortSecrets(c *v1alpha1.PGCluster, old *source.Cluster, secrets []string) (kept, needed, gone []string) {
	if old.Namespace != c.Namespace {
		return nil, nil, secrets
	}
	roles := slices.Clone(c.Spec.Roles)
	if c.Spec.Superuser != nil {
		roles = append(roles, c.Spec.Superuser.Role())
	}
	for _, name := range secrets {
		secret := v1alpha1.SecretName(name)
		aliased := func(role v1alpha1.Role) bool { return role.HasSecretAlias(secret) }
		read := func(role v1alpha1.Role) bool { return role.PasswordSecretName == secret }
		switch {
		case slices.ContainsFunc(roles, aliased), slices.Contains(c.Spec.TLS.CASecretAliases, secret):
			kept = append(kept, name)
		case slices.ContainsFunc(roles, read), c.Spec.TLS.SecretName == name:
			needed = append(needed, name)
		default:
			gone = append(gone, name)
		}
	}
	return kept, needed, gone
}

func deletionStep(old *source.Cluster, kept, gone []string) string {
	where := old.Name + " -n " + old.Namespace
	// The second term spares whatever of Howdah's has been given the old labels.
	rest := fmt.Sprintf("kubectl delete -n %s -l '%s,%s!=%s' ", old.Namespace, labels.Set(old.Labels), naming.LabelManagedBy, naming.ManagedBy)
	lines := map[source.Kind][]string{
		source.CloudNativePG: {
			"Also remove its Poolers and ScheduledBackups.",
			"  kubectl delete clusters.postgresql.cnpg.io " + where,
		},
		source.Crunchy: {"", "  kubectl delete postgresclusters.postgres-operator.crunchydata.com " + where},
		source.Zalando: {
			"Leave its annotation acid.zalan.do/controller, or Zalando's operator deletes the Services by their names.",
			"  kubectl patch postgresqls.acid.zalan.do " + where + ` --type=merge -p '{"metadata": {"finalizers": null}}'`,
			"  kubectl delete postgresqls.acid.zalan.do " + where,
			"  " + rest + "statefulset,deployment,cronjob,pdb,service,endpoints,configmap,secret,pvc",
		},
		source.Patroni: {"Spare the Services that have been taken over."},
	}[old.Kind]
	lines[0] = strings.TrimSpace("Then remove the old cluster from Git, and delete it with its volumes. " + lines[0])
	if len(kept) > 0 {
		lines = append(lines, "Howdah then creates "+named("Secret", kept)+" anew, with the same credentials.")
	}
	if len(gone) > 0 {
		lines = append(lines, sentence(named("Secret", gone)+" will be gone"))
	}
	return strings.Join(lines, "\n")
}

// writableStep undoes what the user has done at a source that was not shut down.
func writableStep(o *observed) string {
	undo := "ALTER SYSTEM RESET " + postgres.ReadOnlyParameter + ", and reload"
	if isImport(o.cluster) {
		var statements []string
		for _, database := range importOf(o.cluster).Databases {
			statements = append(statements, "ALTER DATABASE "+pgx.Identifier{database}.Sanitize()+" RESET "+postgres.ReadOnlyParameter)
		}
		undo = cmp.Or(strings.Join(statements, "; "), "ALTER DATABASE ... RESET "+postgres.ReadOnlyParameter) +
			" from another database, before its clients connect"
	}
	return "If you have made the source read-only, run " + undo + "."
}

// afterRevert takes what was observed before the revert.
func afterRevert(o *observed) (steps []string) {
	if o.source == nil {
		steps = append(steps, writableStep(o))
	}
	if !o.hasLeft() {
		return steps
	}
	name := o.cluster.Name
	if server := cmp.Or(standbyOf(o), &v1alpha1.Standby{}).Server; server != nil && server.SlotName != "" && o.source != nil {
		steps = append(steps, fmt.Sprintf("Drop the replication slot %s at the source, where it retains WAL.", server.SlotName))
	}
	return append(steps,
		fmt.Sprintf("Point the clients that use the Services of %s by their own names at the source.", name),
		fmt.Sprintf("To read what %s has committed, set its spec.hibernated to false. The old Services stay with the source.", name),
		fmt.Sprintf("To move again, delete %s with its volumes, and create it anew.", name))
}

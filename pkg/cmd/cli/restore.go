package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/manifest"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
	"github.com/howdah-operator/howdah/pkg/internal/schedule"
)

type restoreOptions struct {
	targetOptions
	name, file, archive  string
	time, lsn, backup    string
	before               beforeFlag
	repository           repositoryFlag
	sql                  sqlFlag
	replace, dryRun, yes bool
	output               format
	part                 partOptions
	asUser               string
	flags                *pflag.FlagSet
}

func newRestoreCommand() *cobra.Command {
	o := restoreOptions{targetOptions: targetOptions{timeout: 24 * time.Hour}, output: formatYAML}
	command := &cobra.Command{
		Use:   "restore CLUSTER|PGDATABASE",
		Short: "Restore a table, a database or a tenant, or write the manifest that restores a whole cluster",
		Example: `  howdah restore shop --database orders --table invoices --time "2026-12-24 17:30:00+01" --as invoices_before
  howdah restore checkout --time "2026-12-24 17:30:00+01" --replace    # a tenant
  howdah restore shop --time "2026-12-24 17:30:00+01" | kubectl apply -f -
  howdah restore shop --before 3000148-1a2b3c | kubectl apply -f -    # an ID from howdah history
  howdah restore shop --filename shop.yaml --name shop    # the cluster is gone
  howdah restore shop --backup before-migration --replace`,
		Args: cobra.ExactArgs(1),
		RunE: o.withTimeout(func(ctx context.Context, command *cobra.Command, args []string) error {
			return o.run(ctx, command, args[0])
		}),
	}
	flags := command.Flags()
	o.flags = flags
	o.addFlags(flags)
	o.output.addFlag(command)
	o.sql.addTo(command)
	flags.StringVar(&o.time, "time", "", "keep the commits up to this time, which needs an offset from UTC (default the latest state)")
	flags.StringVar(&o.lsn, "lsn", "", "keep the WAL up to this position")
	flags.StringVar(&o.backup, "backup", "", "stop at the end of this PGBackup")
	flags.StringVar(&o.archive, "archive", "", "use this archive of an earlier cluster of that name (default the current one)")
	o.repository.addTo(command, "use only this repository, First or Second (default whichever reaches the target)")
	flags.StringVar(&o.name, "name", "", "name of the new cluster (default CLUSTER-restored), or of the PGRestore")
	flags.StringVarP(&o.file, "filename", "f", "", "read the source's manifest from this file, or - for stdin, and ask no Kubernetes")
	flags.BoolVar(&o.replace, "replace", false, "restore under the same name, and keep the original. A whole cluster is stopped, and its volumes set aside")
	flags.BoolVar(&o.dryRun, "dry-run", false, "print the manifest, and change nothing")
	flags.BoolVarP(&o.yes, "yes", "y", false, "do not ask before replacing a whole cluster")
	o.before.addTo(command)
	command.MarkFlagsMutuallyExclusive("time", "lsn", "backup")
	flags.StringVar(&o.asUser, "as-user", "", "user to impersonate, as with kubectl --as")
	o.part.addTo(command)
	command.MarkFlagsMutuallyExclusive("replace", "filename")
	return command
}

func (o *restoreOptions) run(ctx context.Context, command *cobra.Command, cluster string) error {
	in, out := command.InOrStdin(), command.OutOrStdout()
	goal, err := o.goal()
	if err != nil {
		return err
	}
	if err := refuseEmpty(o.flags, "database", "table", "from", "dump", "time", "lsn", "backup"); err != nil {
		return err
	}
	// Only for a whole cluster does --as impersonate, as it does in every other command.
	as := *o.kubectl.Impersonate
	*o.kubectl.Impersonate = o.asUser
	cluster, tenant, err := o.isTenant(ctx, cluster)
	if err != nil {
		return err
	}
	if tenant || o.part != (partOptions{}) {
		return o.restorePart(ctx, out, cluster, as, tenant, goal)
	}
	*o.kubectl.Impersonate = cmp.Or(o.asUser, as)
	if o.replace && o.name != "" {
		return usageErrorf("--replace keeps the cluster's name, so it takes no --name")
	}
	sql, err := o.sql.read()
	if err != nil {
		return err
	}
	name := cmp.Or(o.name, cluster+"-restored")
	if o.file != "" {
		source, err := readCluster(o.file, in, cluster)
		if err != nil {
			return err
		}
		if err := o.chooseArchive(source, nil); err != nil {
			return err
		}
		// The archive is filed under the source's namespace, wherever the new cluster goes.
		namespace := cmp.Or(*o.kubectl.Namespace, source.Namespace)
		if source.Namespace == "" && namespace != "" {
			source.Namespace = namespace
			fmt.Fprintf(command.ErrOrStderr(), "Warning: the manifest has no metadata.namespace, so the backups are taken to be those of "+
				"a cluster in %s. If it ran elsewhere, add that field.\n", namespace)
		}
		restored, err := restoredCluster(source, name, goal)
		if err != nil {
			return err
		}
		targets, err := o.repository.targets(source)
		if err != nil {
			return err
		}
		restoreFrom(restored.Spec.Bootstrap.Restore.Source.Archive, targets)
		restored.Spec.Bootstrap.Restore.SQL = sql
		restored.Namespace, restored.Spec.Bootstrap.Restore.Source.Archive.ID = namespace, o.archive
		return o.output.print(out, restored, nil)
	}

	t, err := o.connect(cluster)
	if err != nil {
		return err
	}
	source, err := t.clusters.Get(ctx, cluster, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("%w. If it is gone, give its manifest with --filename", err)
	}
	if o.replace {
		name = cluster
	} else if name == cluster {
		return fmt.Errorf("cluster %s exists. To restore under its name, use --replace", cluster)
	}
	restored, err := restoredCluster(source, name, goal)
	if err != nil {
		return err
	}
	backups, err := t.backups.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	if err := o.chooseArchive(source, backups.Items); err != nil {
		return err
	}
	targets, err := o.repository.targets(source)
	if err != nil {
		return err
	}
	restore := restored.Spec.Bootstrap.Restore
	restore.Source.Archive.ID, restore.SQL = o.archive, sql
	if !o.leavesCheckToRepository(source, backups.Items) {
		restore.Source.Archive.ID, targets, err = archiveAmong(source, targets, backups.Items, o.archive, goal, time.Now())
		if err != nil {
			return err
		}
	}
	restoreFrom(restore.Source.Archive, targets)
	if !o.replace {
		return o.output.print(out, restored, nil)
	}
	return o.replaceCluster(ctx, command, source, restored, backups.Items)
}

func (o *restoreOptions) goal() (v1alpha1.RestoreTarget, error) {
	goal := v1alpha1.RestoreTarget{LSN: o.lsn}
	switch {
	case o.time != "":
		instant, err := schedule.ParseInstant(o.time)
		if err != nil {
			return goal, usageErrorf("--time: %w", err)
		}
		goal.Time = instant.Format(time.RFC3339Nano)
	case o.lsn != "":
		if _, err := pgbackrest.ParseLSN(o.lsn); err != nil {
			return goal, usageErrorf("--lsn: %w", err)
		}
	case o.before != "":
		return o.before.target()
	case o.backup != "":
		goal.BackupRef = &v1alpha1.LocalReference{Name: o.backup}
	}
	return goal, nil
}

// leavesCheckToRepository reports whether Kubernetes cannot tell if --archive reaches the target. The PGBackups of an earlier
// archive may have gone with their namespace. A cluster is replaced from such a one only if a member can check it first.
func (o *restoreOptions) leavesCheckToRepository(source *v1alpha1.PGCluster, backups []v1alpha1.PGBackup) bool {
	switch {
	case o.archive == "":
		return false
	case hasGoneBack(source): // its volumes are older than its archive, so it has no primary, and its status lists no archives
		return true
	}
	serves := meta.IsStatusConditionTrue(source.Status.Conditions, v1alpha1.ConditionAvailable)
	return o.backup == "" && (serves || !o.replace) && !slices.Contains(archivesOf(source, backups), o.archive)
}

// chooseArchive sets --archive to the archive that the event of --before is in.
func (o *restoreOptions) chooseArchive(source *v1alpha1.PGCluster, backups []v1alpha1.PGBackup) (err error) {
	switch {
	case o.before == "":
	case o.archive != "":
		_, err = o.before.findArchive(o.archive)
	default:
		o.archive, err = o.before.findArchive(archivesOf(source, backups)...)
	}
	return err
}

// readCluster finds a PGCluster among the documents of a file.
func readCluster(path string, stdin io.Reader, name string) (*v1alpha1.PGCluster, error) {
	documents, err := manifest.Load([]string{path}, stdin)
	if err != nil {
		return nil, err
	}
	for _, d := range documents {
		if d.GetKind() == "PGCluster" && d.GetName() == name {
			cluster, err := manifest.Decode[v1alpha1.PGCluster](d.Object)
			if err != nil {
				return nil, fmt.Errorf("%s: %s: %w", d.File, d.Title(), err)
			}
			return cluster, nil
		}
	}
	return nil, fmt.Errorf("%s holds no PGCluster %s", path, name)
}

// restoredCluster returns a copy of source that bootstraps from its backups, and does not otherwise depend on it.
func restoredCluster(source *v1alpha1.PGCluster, name string, goal v1alpha1.RestoreTarget) (*v1alpha1.PGCluster, error) {
	if source.Spec.Backup == nil {
		return nil, fmt.Errorf("cluster %s has no spec.backup, so there is nothing to restore from", source.Name)
	}
	restored := &v1alpha1.PGCluster{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.SchemeGroupVersion.String(), Kind: "PGCluster"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: source.Namespace},
		Spec:       *source.Spec.DeepCopy(),
	}
	spec := &restored.Spec
	spec.Hibernated, spec.Paused, spec.Branch = false, false, nil
	// The source's volumes may have grown automatically, so its data may not fit the size in its spec.
	spec.Storage.Size = state.GrownSize(source)
	// It would put later backups before this target.
	spec.Bootstrap.ExistingBackups = ""
	spec.Bootstrap.Restore = &v1alpha1.Restore{Target: goal, Source: v1alpha1.RestoreSource{Archive: &v1alpha1.ArchiveSource{
		Cluster: source.Name, Namespace: source.Namespace, Repository: source.Spec.Backup.Repository,
	}}}
	if name == source.Name {
		// Helm and similar tools recognize their objects by these. The rest of bootstrap stays too: once the cluster has
		// been created, the old manifest could not add it back.
		restored.Labels, restored.Annotations, restored.OwnerReferences = source.Labels, source.Annotations, source.OwnerReferences
		return restored, nil
	}
	if goal == (v1alpha1.RestoreTarget{}) {
		restored.Annotations = map[string]string{naming.AnnotationRestoreRequest: time.Now().UTC().Format(time.RFC3339)}
	}
	// A copy in the source's namespace must not use the source's addresses, certificate or Secrets.
	spec.Bootstrap = v1alpha1.Bootstrap{Restore: spec.Bootstrap.Restore}
	spec.Expose, spec.TLS = v1alpha1.Expose{}, v1alpha1.TLS{}
	// A restored cluster stays at its recovery target, even if its source was a standby cluster.
	spec.Standby = nil
	for i, role := range spec.Roles {
		spec.Roles[i] = withOwnSecret(role)
	}
	if spec.Superuser != nil {
		role := withOwnSecret(spec.Superuser.Role())
		spec.Superuser = &v1alpha1.Superuser{PasswordSecretName: role.PasswordSecretName, SecretTemplates: role.SecretTemplates}
	}
	return restored, nil
}

// withOwnSecret keeps a copy from waiting for the source's Secrets, which it would take as soon as one is deleted.
func withOwnSecret(role v1alpha1.Role) v1alpha1.Role {
	if role.HasSecretAlias(role.PasswordSecretName) { // the source writes that Secret
		role.PasswordSecretName = ""
	}
	role.SecretName, role.SecretMetadata, role.SecretAliases = "", v1alpha1.SecretMetadata{}, nil
	return role
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	howdahclient "github.com/howdah-operator/howdah/pkg/client/clientset/versioned/typed/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/activity"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// partOptions are the flags of restore that only a PGRestore has.
type partOptions struct {
	database, table, from, dump string
	noWait                      bool
}

// onceFlag is a string flag that cannot be repeated. The flags of pg_restore that have the same names can.
type onceFlag struct{ value *string }

func (f onceFlag) Type() string   { return "string" }
func (f onceFlag) String() string { return *f.value }

func (f onceFlag) Set(value string) error {
	if *f.value != "" {
		return errors.New("a restore takes only one. Run the command for each, and for a table that others refer to first")
	}
	*f.value = value
	return nil
}

// dumpIDPattern is that of the field in a PGRestore.
var dumpIDPattern = regexp.MustCompile(`^((?i:latest)|[0-9]{8}-[0-9]{6}-[0-9a-f]{16})$`)

func (p *partOptions) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.Var(onceFlag{&p.database}, "database", "restore only this database, into the cluster as it runs")
	flags.Var(onceFlag{&p.table}, "table", "restore only this table, written as in SQL")
	// This is kubectl's flag for impersonation, and stays that for a whole cluster.
	as := flags.Lookup("as")
	as.Usage, as.Hidden = "name of the restored database or table, or with --replace of the replaced one (default made from the "+
		"original's). For a whole cluster, the user to impersonate", false
	flags.StringVar(&p.from, "from", "", "with --replace, swap in this copy that is there already, which undoes a replacement")
	flags.StringVar(&p.dump, "dump", "", "restore from this logical dump: its ID, or latest")
	flags.BoolVar(&p.noWait, "no-wait", false, "return once the PGRestore has been created")
	command.MarkFlagsMutuallyExclusive("time", "before", "lsn", "backup", "from", "dump")
}

// refuseEmpty catches a script's unset variable. Without the flag, more would be restored, or from another moment.
func refuseEmpty(flags *pflag.FlagSet, names ...string) error {
	for _, name := range names {
		if flag := flags.Lookup(name); flag.Changed && flag.Value.String() == "" {
			return usageErrorf("--%s is empty", name)
		}
	}
	return nil
}

// isTenant reports whether the argument of restore means a PGDatabase, and returns the name without its kind.
func (o *restoreOptions) isTenant(ctx context.Context, argument string) (name string, tenant bool, _ error) {
	if kind, name, qualified := strings.Cut(argument, "/"); qualified {
		if kind = strings.ToLower(kind); kind != "pgcluster" && kind != "pgdatabase" {
			return "", false, usageErrorf("%s must be a name, pgcluster/NAME or pgdatabase/NAME", argument)
		}
		return name, kind == "pgdatabase", nil
	}
	if o.file != "" || o.part.database != "" {
		return argument, false, nil
	}
	t, err := o.connect(argument)
	if err != nil {
		return argument, false, nil // it fails again, unless only --as was missing from --as-group
	}
	// Whoever may see only one of the two kinds means that one.
	if _, err := t.howdah.PGDatabases(t.namespace).Get(ctx, argument, metav1.GetOptions{}); apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return argument, false, nil
	} else if err != nil {
		return "", false, err
	}
	switch _, err := t.clusters.Get(ctx, argument, metav1.GetOptions{}); {
	case apierrors.IsNotFound(err), apierrors.IsForbidden(err), o.part != partOptions{}:
		return argument, true, nil
	case err == nil && o.replace:
		return "", false, usageErrorf("%s is both a cluster and a tenant. Say pgcluster/%[1]s or pgdatabase/%[1]s", argument)
	default:
		return argument, false, err
	}
}

// partialRestore builds the PGRestore that the flags ask for.
func (o *restoreOptions) partialRestore(name, as string, tenant bool, goal v1alpha1.RestoreTarget) (*v1alpha1.PGRestore, error) {
	p := &o.part
	switch {
	case tenant && p.database != "":
		return nil, usageErrorf("--database is for a cluster: a tenant has one database")
	case !tenant && p.database == "":
		return nil, usageErrorf("--database is needed with --table, --from, --dump and --no-wait, since there is no PGDatabase %s", name)
	case o.file != "" || o.archive != "" || o.repository != "" || o.flags.Changed("sql"):
		return nil, usageErrorf("--filename, --archive, --repository and --sql are for a whole cluster")
	case p.from != "" && !o.replace:
		return nil, usageErrorf("--from needs --replace")
	case o.replace && goal == (v1alpha1.RestoreTarget{}) && p.from == "" && p.dump == "":
		return nil, usageErrorf("--replace needs --time, --before, --lsn, --backup, --dump or --from. The latest state has the mistake too")
	case p.dump != "" && !dumpIDPattern.MatchString(p.dump):
		return nil, usageErrorf("--dump must be latest, or an ID from: howdah dumps %s", name)
	case strings.HasPrefix(as, "system:"):
		return nil, usageErrorf("here --as names the copy. To impersonate %s, use --as-user", as)
	}
	if p.table != "" {
		if _, _, err := postgres.ParseTableName(p.table); err != nil {
			return nil, usageErrorf("--table %w", err)
		}
	}
	restore := &v1alpha1.PGRestore{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.SchemeGroupVersion.String(), Kind: "PGRestore"},
		ObjectMeta: metav1.ObjectMeta{Name: cmp.Or(o.name, naming.DatedBackup(name, time.Now())+"-"+rand.String(3))},
		Spec: v1alpha1.PGRestoreSpec{
			Database: v1alpha1.PostgresName(p.database), Table: p.table, Target: goal, Dump: p.dump,
			FromCopy: v1alpha1.PostgresName(p.from), CopyName: v1alpha1.PostgresName(as), Replace: o.replace,
		},
	}
	if strings.EqualFold(p.dump, v1alpha1.LatestDump) {
		restore.Spec.Dump = v1alpha1.LatestDump
	}
	if tenant {
		restore.Spec.DatabaseRef = &v1alpha1.LocalReference{Name: name}
	} else {
		restore.Spec.ClusterRef = &v1alpha1.LocalReference{Name: name}
	}
	return restore, nil
}

func (o *restoreOptions) restorePart(ctx context.Context, out io.Writer, name, as string, tenant bool, goal v1alpha1.RestoreTarget) error {
	restore, err := o.partialRestore(name, as, tenant, goal)
	if err != nil {
		return err
	}
	t, err := o.connect(name)
	if err != nil {
		return err
	}
	restore.Namespace = t.namespace
	if !o.dryRun || o.before != "" {
		if err := o.checkSubject(ctx, t, tenant); err != nil {
			return err
		}
	}
	if o.dryRun {
		return o.output.print(out, restore, nil)
	}
	restores := t.howdah.PGRestores(t.namespace)
	if name, err = o.startRestore(ctx, out, restores, restore); err != nil || o.part.noWait {
		return err
	}
	return followRestore(ctx, out, restores, name, o.repeatedFlags(t.namespace))
}

// startRestore returns the name of the PGRestore to follow.
func (o *restoreOptions) startRestore(ctx context.Context, out io.Writer, restores howdahclient.PGRestoreInterface, restore *v1alpha1.PGRestore,
) (string, error) {
	if o.name == "" {
		earlier, err := findRepeated(ctx, restores, restore.Spec)
		switch {
		case err != nil:
			return "", err
		case earlier != nil && earlier.Status.Phase == v1alpha1.RestoreCompleted:
			printRestored(out, earlier, o.repeatedFlags(restore.Namespace))
			return "", fmt.Errorf("nothing was changed now, since PGRestore %s has done that. To replace once more, add a --name", earlier.Name)
		case earlier != nil:
			fmt.Fprintf(out, "PGRestore %s is doing this already. It goes on without this command; delete it to cancel.\n", earlier.Name)
			return earlier.Name, nil
		}
	}
	if _, err := restores.Create(ctx, restore, metav1.CreateOptions{}); err != nil {
		return "", err
	}
	fmt.Fprintf(out, "Created PGRestore %s. It goes on without this command; delete it to cancel.\n", restore.Name)
	return restore.Name, nil
}

// repeatedFlags are those that take a command that is printed to the same place, as the same user. None holds a secret.
func (o *restoreOptions) repeatedFlags(namespace string) string {
	words := []string{"-n", namespace}
	for _, name := range []string{"kubeconfig", "context", "cluster", "server", "user", "as-user"} {
		if flag := o.flags.Lookup(name); flag != nil && flag.Changed {
			words = append(words, "--"+name, activity.ShellWord(flag.Value.String()))
		}
	}
	return strings.Join(words, " ")
}

// checkSubject catches a mistyped name, for which a PGRestore would wait, and an event that is not in the cluster's present
// archive.
func (o *restoreOptions) checkSubject(ctx context.Context, t *target, tenant bool) error {
	if tenant {
		tenants := t.howdah.PGDatabases(t.namespace)
		found, err := tenants.Get(ctx, t.cluster, metav1.GetOptions{})
		if err != nil || o.before == "" {
			return err
		}
		return (&tenantArchive{client: tenants, tenant: found}).checkEvent(ctx, o.before)
	}
	cluster, err := t.clusters.Get(ctx, t.cluster, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		if _, err := t.howdah.PGDatabases(t.namespace).Get(ctx, t.cluster, metav1.GetOptions{}); err == nil {
			return usageErrorf("%s is a tenant, which has one database and takes no --database", t.cluster)
		}
	}
	if err == nil && o.before != "" {
		_, err = o.before.findArchive(archivesOf(cluster, nil)...)
	}
	return err
}

// followRestore prints each change of a restore's status until it has ended.
func followRestore(ctx context.Context, out io.Writer, restores howdahclient.PGRestoreInterface, name, flags string) error {
	var said string
	var failure error
	err := awaitStep(ctx, "the restore, which goes on", func(ctx context.Context) error {
		restore, err := restores.Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			failure = err
			return nil
		} else if err != nil {
			return err
		}
		status := restore.Status
		now := ptr.Deref(meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionAvailable), metav1.Condition{})
		message := now.Message
		switch {
		case status.Phase == "":
			return errors.New("the operator has not answered")
		case status.Phase == v1alpha1.RestoreCompleted:
			printRestored(out, restore, flags)
			return nil
		case status.Phase == v1alpha1.RestoreFailed:
			failure = errors.New(message)
			return nil
		case status.Step != "" && now.Reason == v1alpha1.ReasonRestoring:
			message = strings.TrimSuffix(fmt.Sprintf("%s: %d%%", status.Step, status.PercentDone), ": 0%")
		}
		if message != said {
			said = message
			fmt.Fprintln(out, message)
		}
		return errors.New(message)
	})
	return cmp.Or(err, failure)
}

func printRestored(out io.Writer, restore *v1alpha1.PGRestore, flags string) {
	spec, status := &restore.Spec, &restore.Status
	fmt.Fprintln(out, ptr.Deref(meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionAvailable), metav1.Condition{}).Message+".")
	if status.LastCommitTime != nil {
		fmt.Fprintf(out, "It has the commits up to %s, from %s.\n", status.LastCommitTime.UTC().Format(time.RFC3339), status.SourceID)
	}
	for _, warning := range status.Warnings {
		fmt.Fprintf(out, "Warning: %s.\n", warning)
	}
	if !spec.Replace || status.CopyName == "" {
		return
	}
	var undo []string
	if spec.DatabaseRef != nil {
		undo = []string{"pgdatabase/" + spec.DatabaseRef.Name}
	} else {
		undo = []string{spec.ClusterRef.Name, "--database", activity.ShellWord(string(spec.Database))}
	}
	if spec.Table != "" {
		undo = append(undo, "--table", activity.ShellWord(spec.Table))
	}
	fmt.Fprintf(out, "To undo this: howdah restore %s %s --from %s --replace\n", strings.Join(undo, " "), flags, activity.ShellWord(status.CopyName))
}

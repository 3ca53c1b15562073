package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	retryutil "k8s.io/client-go/util/retry"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	howdahclient "github.com/howdah-operator/howdah/pkg/client/clientset/versioned/typed/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/inspect"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/screen"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

type branchOptions struct {
	targetOptions
	name, namespace       string
	sql                   sqlFlag
	ttl                   ttlFlag
	refresh, dryRun, wait bool
	output                format
}

func newBranchCommand(open opener) *cobra.Command {
	o := branchOptions{targetOptions: targetOptions{timeout: 24 * time.Hour}}
	command := &cobra.Command{
		Use:   "branch CLUSTER",
		Short: "Make a disposable copy of a running cluster, and wait until it is Ready",
		Example: `  howdah branch shop --name pr-42 --to-namespace staging --sql mask.sql --ttl 48h
  howdah branch shop --name pr-42 --to-namespace staging --refresh`,
		Args: cobra.ExactArgs(1),
		RunE: o.withTimeout(func(ctx context.Context, command *cobra.Command, args []string) error {
			return o.run(ctx, command.OutOrStdout(), command.ErrOrStderr(), open, bareName(args[0]))
		}),
	}
	flags := command.Flags()
	o.addFlags(flags)
	o.output.addFlag(command)
	o.sql.addTo(command)
	flags.StringVar(&o.name, "name", "", "name of the branch (default CLUSTER-branch)")
	flags.StringVar(&o.namespace, "to-namespace", "", "namespace of the branch (default the source's)")
	flags.Var(&o.ttl, "ttl", "delete the branch this long after its creation or its last refresh, as in 90m, 48h or 7d (default never)")
	flags.BoolVar(&o.refresh, "refresh", false, "discard the data of a branch that exists, and copy the source again")
	flags.BoolVar(&o.dryRun, "dry-run", false, "only print the manifest")
	flags.BoolVar(&o.wait, "wait", true, "wait until the branch is Ready")
	command.MarkFlagsMutuallyExclusive("refresh", "dry-run")
	return command
}

func (o *branchOptions) run(ctx context.Context, out, errOut io.Writer, open opener, cluster string) error {
	if o.name != "" && len(utilvalidation.IsDNS1035Label(o.name)) > 0 {
		return usageErrorf("--name is %q. It must have only lower-case letters, digits and hyphens, and start with a letter", o.name)
	}
	sql, err := o.sql.read()
	if err != nil {
		return err
	}
	kube, err := open(&o.targetOptions)
	if err != nil {
		return err
	}
	source, err := kube.Howdah.HowdahV1alpha1().PGClusters(kube.Namespace).Get(ctx, cluster, metav1.GetOptions{})
	if err != nil {
		return noCluster(ctx, err, kube, cluster)
	}
	branch := &v1alpha1.PGCluster{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.SchemeGroupVersion.String(), Kind: "PGCluster"},
		ObjectMeta: metav1.ObjectMeta{Name: cmp.Or(o.name, cluster+"-branch"), Namespace: cmp.Or(o.namespace, source.Namespace)},
		Spec:       resources.BranchSpec(source, state.GrownSize(source)),
	}
	branch.Spec.Branch.SQL, branch.Spec.Branch.TTLSeconds = sql, int32(o.ttl)
	if branch.Name == source.Name && branch.Namespace == source.Namespace {
		return usageErrorf("--name is that of the source. Choose another, or add --to-namespace")
	}
	if o.dryRun {
		printed := cmp.Or(o.output, formatYAML)
		return printed.print(out, branch, nil)
	}
	if err := checkAdmitted(ctx, kube, source, branch.Namespace); err != nil {
		return err
	}

	clusters, did := kube.Howdah.HowdahV1alpha1().PGClusters(branch.Namespace), "Created"
	if o.refresh {
		did = "Refreshing"
		branch, err = requestRefresh(ctx, clusters, branch, kube.Now())
	} else if branch, err = clusters.Create(ctx, branch, metav1.CreateOptions{}); apierrors.IsAlreadyExists(err) {
		err = fmt.Errorf("%w. Choose another --name or, to discard a branch's data and copy the source again, add --refresh", err)
	}
	if err != nil {
		return err
	}
	progress := out
	if o.output != "" {
		progress = errOut
	}
	fmt.Fprintf(progress, "%s branch %s in namespace %s. The copy goes on without this command.\n", did, branch.Name, branch.Namespace)
	if o.wait {
		ready, err := awaitBranch(ctx, progress, kube, branch)
		if err != nil {
			return o.explain(err, branch)
		}
		branch = ready
	}
	branch.SetGroupVersionKind(v1alpha1.SchemeGroupVersion.WithKind("PGCluster"))
	branch.ManagedFields = nil
	return o.output.print(out, branch, func(screen.Screen) {
		if o.wait {
			describeBranch(out, branch)
		}
	})
}

// explain says what has become of a branch that did not get Ready.
func (o *branchOptions) explain(err error, branch *v1alpha1.PGCluster) error {
	failure, inScript := errors.AsType[scriptFailure](err)
	logs := fmt.Sprintf("For PostgreSQL's message, run: howdah logs %s -n %s --level error", branch.Name, branch.Namespace)
	switch {
	case inScript && strings.Contains(failure.cause(), "because of spec.branch:"):
		return fmt.Errorf("%s.\n%s%s\nThe branch stays, and admits nobody. To give it corrected files, repeat this command with --refresh",
			failure.cause(), o.sql.legend(), logs)
	case inScript:
		return fmt.Errorf("%w.\n%s", err, logs)
	case apierrors.IsNotFound(err) && branch.Spec.Branch.TTLSeconds > 0:
		return fmt.Errorf("branch %s has expired or was deleted before it was Ready. Its TTL includes the time that the copy takes", branch.Name)
	case apierrors.IsNotFound(err):
		return fmt.Errorf("branch %s was deleted before it was Ready", branch.Name)
	}
	return fmt.Errorf("%w. The branch stays. See: howdah why %s -n %s", err, branch.Name, branch.Namespace)
}

// checkAdmitted spares the user a branch that can only wait. If the namespace cannot be read, the operator decides.
func checkAdmitted(ctx context.Context, kube inspect.Source, source *v1alpha1.PGCluster, name string) error {
	if name == source.Namespace {
		return nil
	}
	namespace, err := kube.Core.Namespaces().Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return err
	}
	if source.Spec.Branching.NamespaceSelector == nil || err == nil && !state.AdmitsBranches(source, labels.Set(namespace.Labels)) {
		return fmt.Errorf("cluster %s does not admit branches in namespace %s. Its owner can set spec.branching.namespaceSelector", source.Name, name)
	}
	return nil
}

// requestRefresh also gives the branch what the source's data now needs. It keeps the SQL and the TTL, unless fresh has those.
func requestRefresh(ctx context.Context, clusters howdahclient.PGClusterInterface, fresh *v1alpha1.PGCluster, now time.Time,
) (branch *v1alpha1.PGCluster, _ error) {
	err := retryutil.RetryOnConflict(retryutil.DefaultBackoff, func() (err error) {
		if branch, err = clusters.Get(ctx, fresh.Name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			return fmt.Errorf("namespace %s has no branch %s. Check --name and --to-namespace, or leave out --refresh to create it",
				fresh.Namespace, fresh.Name)
		} else if err != nil {
			return err
		}
		spec, given := &branch.Spec, fresh.Spec.Branch
		if spec.Branch == nil || state.SourceOf(branch) != state.SourceOf(fresh) {
			return fmt.Errorf("PGCluster %s in namespace %s is not a branch of %s, so its data is not discarded", branch.Name,
				branch.Namespace, state.SourceOf(fresh))
		}
		spec.Version, spec.Image, spec.ExtensionImages = fresh.Spec.Version, fresh.Spec.Image, fresh.Spec.ExtensionImages
		if size := fresh.Spec.Storage.Size; spec.Storage.Size.Cmp(size) < 0 {
			spec.Storage.Size, spec.Storage.MaxSize = size, fresh.Spec.Storage.MaxSize
		}
		if len(given.SQL) > 0 {
			spec.Branch.SQL = given.SQL
		}
		spec.Branch.TTLSeconds = cmp.Or(given.TTLSeconds, spec.Branch.TTLSeconds)
		metav1.SetMetaDataAnnotation(&branch.ObjectMeta, naming.AnnotationRefresh, now.UTC().Format(time.RFC3339Nano))
		branch, err = clusters.Update(ctx, branch, metav1.UpdateOptions{})
		return err
	})
	return branch, err
}

// scriptFailure is the message of the reason ScriptFailed.
type scriptFailure string

func (f scriptFailure) Error() string { return string(f) }

// cause leaves out the remedy, which is for those who edit the spec.
func (f scriptFailure) cause() string {
	cause, _, _ := strings.Cut(string(f), ". "+agentapi.ScriptFailedRemedy)
	return cause
}

// awaitBranch gives up at once on what only a person can fix.
func awaitBranch(ctx context.Context, out io.Writer, kube inspect.Source, branch *v1alpha1.PGCluster) (*v1alpha1.PGCluster, error) {
	asked := branch.ResourceVersion
	return awaitReadyWhen(ctx, out, kube, branch, func(latest *v1alpha1.PGCluster) (current bool, _ error) {
		current = state.BranchPhase(latest) != "" && !state.RefreshDue(latest)
		degraded := meta.FindStatusCondition(latest.Status.Conditions, v1alpha1.ConditionDegraded)
		if degraded == nil || degraded.Status != metav1.ConditionTrue || latest.ResourceVersion == asked {
			return current, nil
		}
		switch degraded.Reason {
		case v1alpha1.ReasonBranchRefused, v1alpha1.ReasonClusterNotFound, v1alpha1.ReasonRetainedClaims, v1alpha1.ReasonMaskingFailed:
			return false, errors.New(screen.Clean(degraded.Message))
		case string(agentapi.ReasonScriptFailed):
			return false, scriptFailure(screen.Clean(degraded.Message))
		}
		return current, nil
	})
}

func describeBranch(out io.Writer, branch *v1alpha1.PGCluster) {
	fmt.Fprintln(out)
	if made := branch.Status.Bootstrap; made != nil {
		fmt.Fprintf(out, "%s.\n", screen.Clean(made.Message))
	}
	if status := branch.Status.Branch; status != nil {
		if status.Message != "" {
			fmt.Fprintf(out, "%s.\n", screen.Clean(status.Message))
		}
		if status.ExpirationTime != nil {
			fmt.Fprintf(out, "It will be deleted at %s.\n", status.ExpirationTime.UTC().Format(time.RFC3339))
		}
	}
	for _, role := range branch.Status.Roles {
		fmt.Fprintf(out, "Role %s connects with the key uri of Secret %s.\n", screen.Clean(role.Name), role.SecretName)
	}
}

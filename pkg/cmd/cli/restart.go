package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

type restartOptions struct{ requestOptions }

func newRestartCommand() *cobra.Command {
	var o restartOptions
	command := &cobra.Command{
		Use:   "restart CLUSTER",
		Short: "Give every member a new pod, one at a time and the primary last",
		Long: "Give every member a new pod, one at a time and the primary last.\n" +
			"It does not wait for the maintenance window, and applies the edits that do. Agents move to the operator's version.\n" +
			"With more than one member there is a switchover, which empties unlogged tables.",
		Args: cobra.ExactArgs(1),
		RunE: o.withTimeout(func(ctx context.Context, command *cobra.Command, args []string) error {
			return o.run(ctx, command.OutOrStdout(), args[0])
		}),
	}
	o.addFlags(command.Flags())
	return command
}

func (o *restartOptions) run(ctx context.Context, out io.Writer, name string) error {
	t, err := o.connect(name)
	if err != nil {
		return err
	}
	cluster, err := t.clusters.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("finding cluster %s in namespace %s: %w", name, t.namespace, err)
	}
	if err := checkAwake(cluster); err != nil {
		return err
	}
	if cluster.Spec.Members > 1 && cluster.Spec.Standby == nil {
		o.warnOfUnlogged(ctx, out, cluster.Status.Primary)
	}
	before, request := cluster.Annotations[naming.AnnotationRestart], time.Now().UTC().Format(time.RFC3339Nano)
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, naming.AnnotationRestart, request)
	if _, err := t.clusters.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return err
	}
	fmt.Fprintf(out, "Asked for a restart of %s.\n", name)
	if !o.wait {
		return nil
	}
	err = t.follow(ctx, out, func(ctx context.Context, cluster *v1alpha1.PGCluster) bool {
		// If somebody else has made a later request, carrying that out satisfies this one too.
		if latest := cluster.Annotations[naming.AnnotationRestart]; latest != "" && latest != before {
			request = latest
		}
		status := &cluster.Status
		available := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionAvailable)
		return available != nil && (available.Status == metav1.ConditionTrue || available.Reason == v1alpha1.ReasonImporting) &&
			!slices.ContainsFunc(status.Members, func(m v1alpha1.MemberStatus) bool {
				if !m.Ready || m.Outdated {
					return true
				}
				pod, err := t.core.Pods(t.namespace).Get(ctx, m.Name, metav1.GetOptions{})
				return err != nil || pod.Annotations[naming.AnnotationRestart] != request
			})
	})
	if err == nil {
		fmt.Fprintf(out, "Every member of %s has restarted.\n", name)
	}
	return err
}

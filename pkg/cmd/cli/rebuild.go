package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi/agentmeta"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

type rebuildOptions struct {
	requestOptions
	acceptDataLoss bool
}

func newRebuildCommand() *cobra.Command {
	var o rebuildOptions
	command := &cobra.Command{
		Use:   "rebuild [CLUSTER] MEMBER",
		Short: "Delete a member's volume, and clone the primary onto a new one",
		Long: "Delete a member's volume, and clone the primary onto a new one, of the size and class in the spec.\n" +
			"A volume for WAL is replaced with it.\n" +
			"That also moves the member off a dead node. The primary hands over first, which empties unlogged tables.",
		Args: cobra.RangeArgs(1, 2),
		RunE: o.withTimeout(func(ctx context.Context, command *cobra.Command, args []string) error {
			member := args[len(args)-1]
			cluster, err := clusterOf(member)
			if err != nil {
				return err
			}
			if len(args) == 2 && args[0] != cluster {
				return fmt.Errorf("%s is not a member of %s", member, args[0])
			}
			return o.run(ctx, command.OutOrStdout(), cluster, member)
		}),
	}
	o.addFlags(command.Flags())
	command.Flags().BoolVar(&o.acceptDataLoss, "accept-data-loss", false, "go ahead although the volume holds data that the primary lacks")
	return command
}

// clusterOf finds a cluster's name in a member's. That works because a rack's name has no hyphen.
func clusterOf(member string) (string, error) {
	parts := strings.Split(member, "-")
	cluster := strings.Join(parts[:max(len(parts)-2, 0)], "-")
	if _, _, ok := naming.ParseMember(cluster, member); !ok || cluster == "" {
		return "", fmt.Errorf("%q is not the name of a member, such as shop-main-1", member)
	}
	return cluster, nil
}

func (o *rebuildOptions) run(ctx context.Context, out io.Writer, name, member string) error {
	t, err := o.open(ctx, name)
	if err != nil {
		return err
	}
	cluster, err := t.clusters.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if err := checkRebuild(cluster, member, o.acceptDataLoss); err != nil {
		return err
	}
	// If the primary died with no peer left to notice, status can be a minute out of date.
	primary, err := t.status(ctx, cluster.Status.Primary)
	if err != nil {
		return fmt.Errorf("%s keeps its volume, which may hold the only other copy of a commit, while the primary does not answer: %w", member, err)
	}
	if err := checkCloneSource(cluster.Status.Primary, primary.Report.State); err != nil {
		return fmt.Errorf("%s keeps its volume until there is a working primary. %w", member, err)
	}

	if member == cluster.Status.Primary && cluster.Spec.Standby == nil {
		o.warnOfUnlogged(ctx, out, member)
	}
	claims := t.core.PersistentVolumeClaims(t.namespace)
	old, err := claims.Get(ctx, naming.Claim(member), metav1.GetOptions{})
	if err != nil {
		return err
	}
	accepted := "null"
	if o.acceptDataLoss {
		accepted = fmt.Sprintf(`"%d"`, primary.Record.Term)
	}
	patch := fmt.Appendf(nil, `{"metadata": {"uid": %q, "annotations": {%q: %[1]q, %[3]q: %s}}}`,
		old.UID, naming.AnnotationRebuild, naming.AnnotationAcceptDataLoss, accepted)
	if _, err := claims.Patch(ctx, old.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return err
	}
	fmt.Fprintf(out, "Asked for a new volume for %s.\n", member)
	if !o.wait {
		return nil
	}
	err = t.follow(ctx, out, func(ctx context.Context, cluster *v1alpha1.PGCluster) bool {
		claim, errClaim := claims.Get(ctx, old.Name, metav1.GetOptions{})
		return errClaim == nil && claim.UID != old.UID && t.streams(ctx, member) &&
			slices.ContainsFunc(cluster.Status.Members, func(m v1alpha1.MemberStatus) bool { return m.Name == member && m.Ready })
	})
	if err == nil {
		fmt.Fprintf(out, "%s votes again, on a new volume.\n", member)
	}
	return err
}

// streams reports whether the member's present pod is streaming. It asks the agent, since status may still describe the
// old pod.
func (t *target) streams(ctx context.Context, member string) bool {
	pod, err := t.core.Pods(t.namespace).Get(ctx, member, metav1.GetOptions{})
	if err != nil {
		return false
	}
	report, err := agentmeta.ReportOf(pod)
	return err == nil && report != nil && report.Serving
}

func checkRebuild(cluster *v1alpha1.PGCluster, member string, acceptDataLoss bool) error {
	if err := checkAwake(cluster); err != nil {
		return err
	}
	members := cluster.Status.Members
	i := slices.IndexFunc(members, func(m v1alpha1.MemberStatus) bool { return m.Name == member })
	switch {
	case i < 0:
		var names []string
		for _, m := range members {
			names = append(names, m.Name)
		}
		return fmt.Errorf("%s is not a member; the members are %s", member, strings.Join(names, ", "))
	case members[i].Leaving:
		return fmt.Errorf("%s is leaving the cluster", member)
	case len(members) == 1:
		return fmt.Errorf("%s holds the only copy of the data. Raise spec.members first", member)
	case cluster.Status.Primary == "":
		return fmt.Errorf("%s has no primary to clone, and its election may need %s's volume", cluster.Name, member)
	}
	problems := members[i].Warnings
	if problem := members[i].Problem; problem != nil {
		problems = append(slices.Clone(problems), *problem)
	}
	for _, problem := range problems {
		if consensus.Reason(problem.Reason).ImpliesUniqueData() && !acceptDataLoss {
			return fmt.Errorf("%s holds data that the primary lacks: %s. To delete that too, add --accept-data-loss", member, problem.Message)
		}
	}
	return nil
}

func checkCloneSource(primary string, state consensus.State) error {
	if state != consensus.StatePrimary && state != consensus.StateFollowing {
		return fmt.Errorf("%s is in state %s", primary, state)
	}
	return nil
}

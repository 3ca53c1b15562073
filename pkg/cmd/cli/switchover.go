package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/plan"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/screen"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

type switchoverOptions struct {
	targetOptions
	to     string
	dryRun bool
}

func newSwitchoverCommand() *cobra.Command {
	var o switchoverOptions
	command := &cobra.Command{
		Use:   "switchover CLUSTER",
		Short: "Move the primary to a standby",
		Long: "Move the primary to a standby. No commit is lost, but unlogged tables are emptied, since they are not replicated.\n" +
			"The command names those that it finds. To see them first, use --dry-run.",
		Args: cobra.ExactArgs(1),
		RunE: o.withTimeout(func(ctx context.Context, command *cobra.Command, args []string) error {
			return o.run(ctx, command.OutOrStdout(), args[0])
		}),
	}
	o.addFlags(command.Flags())
	command.Flags().StringVar(&o.to, "to", "", "member to become primary (default the furthest standby)")
	command.Flags().BoolVar(&o.dryRun, "dry-run", false, "name the unlogged tables that would be emptied, and change nothing")
	return command
}

func (o *switchoverOptions) run(ctx context.Context, out io.Writer, cluster string) error {
	t, err := o.open(ctx, cluster)
	if err != nil {
		return err
	}
	before, err := t.record(ctx)
	if err != nil {
		return err
	}
	if !before.Exists() || before.Open {
		return fmt.Errorf("%s has no primary just now. See: howdah why %[1]s -n %s", cluster, t.namespace)
	}
	if !before.Standby {
		o.warnOfUnlogged(ctx, out, before.Primary.Member)
	}
	if o.dryRun {
		fmt.Fprintf(out, "%s is the primary, and has not been asked to hand over.\n", before.Primary.Member)
		return nil
	}
	primary, err := t.agent(ctx, before.Primary.Member)
	if err != nil {
		return err
	}
	begun, err := primary.Switchover(ctx, agentapi.SwitchoverRequest{Term: before.Term, To: o.to})
	if err != nil {
		return fmt.Errorf("%s does not hand over: %w", before.Primary.Member, err)
	}
	fmt.Fprintf(out, "%s is handing over to %s.\n", before.Primary.Member, begun.To)
	after, err := t.awaitPrimary(ctx, before.Term, hasTakenOver)
	if err != nil {
		return err
	}
	if after.Primary.Member != begun.To {
		return fmt.Errorf("%s could not take over, and %s is the primary. No commit was lost", begun.To, after.Primary.Member)
	}
	fmt.Fprintf(out, "%s is the primary, in term %d.\n", after.Primary.Member, after.Term)
	return nil
}

// warnOfUnlogged names the tables that a switchover from the primary empties. A failure to find them stops nothing.
func (o *targetOptions) warnOfUnlogged(ctx context.Context, out io.Writer, primary string) {
	source, err := o.source()
	if err != nil {
		return // the command has connected with the same options
	}
	pod, err := source.Core.Pods(source.Namespace).Get(ctx, primary, metav1.GetOptions{})
	switch {
	case primary == "":
		pod = nil
	case err != nil: // the pod tells only its version, and exec will say if it is gone
		pod = &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: source.Namespace, Name: primary}}
	}
	if warning := plan.UnloggedWarning(ctx, source, pod); warning != "" {
		screenOf(out).Paragraph(screen.Wary.Of("Warning: "), screen.Plain.Of(warning))
	}
}

// hasTakenOver allows for the primary of a standby cluster, which is never writable.
func hasTakenOver(report *agentapi.Report) bool {
	return report.Writable || report.State == consensus.StateFollowing && report.Serving
}

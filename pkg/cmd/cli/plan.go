package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/manifest"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/plan"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/screen"
)

type planOptions struct {
	targetOptions
	files  []string
	output format
}

func newPlanCommand(open opener) *cobra.Command {
	var o planOptions
	command := &cobra.Command{
		Use:   "plan -f FILE",
		Short: "Say what applying a manifest would do",
		Long: "Say what applying a manifest would do: nothing, a reload, a rolling restart, an upgrade, or a refusal.\n" +
			"It changes nothing. The exit code is 1 for a refusal.",
		Example: `  howdah plan -f shop.yaml && kubectl apply -f shop.yaml`,
		Args:    filesByFlag,
		RunE: o.withTimeout(func(ctx context.Context, command *cobra.Command, _ []string) error {
			return o.run(ctx, command, open)
		}),
	}
	o.addFlags(command.Flags())
	addFileFlag(command, &o.files)
	o.output.addFlag(command)
	return command
}

func (o *planOptions) run(ctx context.Context, command *cobra.Command, open opener) error {
	all, err := manifest.Load(o.files, command.InOrStdin())
	if err != nil {
		return err
	}
	documents, err := selectOurs(all)
	if err != nil {
		return err
	}
	source, err := open(&o.targetOptions)
	if err != nil {
		return err
	}
	var plans []*plan.Plan
	for _, d := range documents {
		if own, given := d.GetNamespace(), *o.kubectl.Namespace; own != "" && given != "" && own != given {
			return usageErrorf("%s is in namespace %s, but --namespace is %s", d.Title(), own, given)
		}
		p, err := plan.Make(ctx, source, d, all)
		if err != nil {
			return fmt.Errorf("%s: %w", d.Title(), err)
		}
		plans = append(plans, p)
	}
	err = o.output.print(command.OutOrStdout(), plans, func(out screen.Screen) {
		for i, p := range plans {
			if i > 0 {
				out.Line()
			}
			p.Print(out)
		}
	})
	if err == nil && slices.ContainsFunc(plans, func(p *plan.Plan) bool { return p.Effect == plan.Refusal }) {
		return exitError{code: ExitNo}
	}
	return err
}

package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/cutover"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/cutover/source"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/inspect"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/screen"
)

// checkTimeout limits the looks before and after a cutover, which --timeout does not cover.
const checkTimeout = 2 * time.Minute

type cutoverOptions struct {
	targetOptions
	cutover.Options
	yes, dryRun bool
}

func newCutoverCommand() *cobra.Command {
	o := cutoverOptions{targetOptions: targetOptions{timeout: time.Hour}}
	command := &cobra.Command{
		Use:   "cutover CLUSTER",
		Short: "End a move: make a standby cluster or an import take the writes",
		Long: "Make a standby cluster or an import take the writes, once it has all that its source has, and point the old\n" +
			"Services at it. It checks first, shows its plan and asks. A source that CloudNativePG or Patroni runs in this\n" +
			"Kubernetes is shut down, and keeps its volumes. At any other source, it waits until you have stopped the clients\n" +
			"and made the source read-only.\n" +
			"If it fails before the promotion, it undoes what it did. If it is killed, run it again.",
		Example: `  howdah cutover shop-howdah --dry-run
  howdah cutover shop-howdah
  howdah cutover shop-howdah --revert`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error { return o.run(command, bareName(args[0])) },
	}
	flags := command.Flags()
	o.addFlags(flags)
	flags.BoolVarP(&o.yes, "yes", "y", false, "do not ask")
	flags.BoolVar(&o.dryRun, "dry-run", false, "only check, and show the plan")
	flags.BoolVar(&o.StopSource, "stop-source", true, "shut down a source that CloudNativePG or Patroni runs")
	flags.DurationVar(&o.StopTimeout, "stop-timeout", time.Minute, "start the source again if the promotion takes longer than this")
	flags.BoolVar(&o.Revert, "revert", false, "go back to the source")
	flags.BoolVar(&o.AcceptDataLoss, "accept-data-loss", false, "go on, although the plan says that commits are left behind")
	return command
}

func (o *cutoverOptions) run(command *cobra.Command, name string) error {
	if o.StopTimeout <= 0 {
		return usageErrorf("--stop-timeout must be more than 0")
	}
	out := screenOf(command.OutOrStdout())
	c, err := o.newCutover(name, out)
	if err != nil {
		return err
	}
	plan, err := planCutover(command.Context(), c)
	if err != nil {
		return err
	}
	printCutoverPlan(out, plan)
	switch {
	case len(plan.Blockers) > 0:
		return errors.New("nothing was changed")
	case len(plan.Steps) == 0:
	case o.dryRun:
		return nil
	default:
		if plan, err = o.agree(command, c, plan); err != nil {
			return err
		}
		out.Line()
		if err := o.carryOut(command.Context(), c, plan); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(command.Context(), checkTimeout)
	defer cancel()
	leftovers, err := c.Leftovers(ctx, plan)
	if err != nil {
		return fmt.Errorf("the cutover is complete. To see what is left to do, run this command again: %w", err)
	}
	printList(out, screen.Strong.Of("Left to do"), leftovers, true)
	return nil
}

func planCutover(ctx context.Context, c *cutover.Cutover) (*cutover.Plan, error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	plan, err := c.Plan(ctx)
	if err != nil {
		return nil, notFound(err, inspect.Source{Namespace: c.Namespace}, "PGCluster", c.Name)
	}
	return plan, nil
}

// agree returns the plan to carry out. After a question it checks everything again, since the answer can take any time.
func (o *cutoverOptions) agree(command *cobra.Command, c *cutover.Cutover, shown *cutover.Plan) (*cutover.Plan, error) {
	if o.yes {
		return shown, nil
	}
	if !confirm(command) {
		return nil, errors.New("nothing was changed. To go ahead without being asked, add --yes")
	}
	plan, err := planCutover(command.Context(), c)
	if err == nil && !plan.SameAs(shown) {
		return nil, errors.New("nothing was changed, since that plan no longer holds. Run this command again")
	}
	return plan, err
}

// carryOut turns the first interrupt into an orderly end. A second one kills the program.
func (o *cutoverOptions) carryOut(ctx context.Context, c *cutover.Cutover, plan *cutover.Plan) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop)
	// A pipe that is closed, as by the same interrupt, must not kill the program while the source is down.
	signal.Ignore(syscall.SIGPIPE)
	ctx, cancel := context.WithTimeout(ctx, o.timeout)
	defer cancel()
	return c.Run(ctx, plan)
}

func (o *cutoverOptions) newCutover(name string, out screen.Screen) (*cutover.Cutover, error) {
	t, errTarget := o.connect(name)
	if errTarget != nil {
		return nil, errTarget
	}
	kubernetes, err := o.source()
	if err != nil {
		return nil, err
	}
	config := rest.CopyConfig(t.config)
	config.WarningHandler = rest.NoWarnings{} // that Endpoints are deprecated
	client, err := dynamic.NewForConfig(config)
	return &cutover.Cutover{
		Options: o.Options, Timing: cutover.DefaultTiming(), Namespace: t.namespace, Name: name, Clusters: t.clusters, Leases: t.leases,
		Clients: source.Clients{
			Core: t.core, Metadata: kubernetes.Metadata, Dynamic: client, Exec: t.execBeside, PollInterval: source.DefaultPollInterval,
		},
		Operator: func(ctx context.Context) inspect.OperatorState {
			state, _ := kubernetes.Operator(ctx)
			return state
		},
		AgentStatus: t.status,
		Say: func(text string) {
			out.Paragraph(screen.Faint.Of(time.Now().Format(time.TimeOnly)+"  "), screen.Plain.Of(text))
		},
	}, err
}

// execBeside runs a program in the container of any PostgreSQL server.
func (t *target) execBeside(ctx context.Context, server source.Server, argv ...string) (string, error) {
	var stdout, stderr sharedBuffer
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: server.Namespace, Name: server.Pod}}
	err := t.execIn(ctx, pod, server.Container, argv, remotecommand.StreamOptions{Stdout: &stdout, Stderr: &stderr})
	if cause := strings.Join(strings.Fields(stderr.String()), " "); err != nil && cause != "" {
		return "", fmt.Errorf("%s (%w)", screen.Clean(cause), err)
	}
	return stdout.String(), err
}

// confirm asks only at a terminal.
func confirm(command *cobra.Command) bool {
	if _, typed := terminal(command.InOrStdin()); !typed {
		return false
	}
	fmt.Fprint(command.ErrOrStderr(), "\nGo ahead? [y/N] ")
	answer, _ := bufio.NewReader(command.InOrStdin()).ReadString('\n') // no answer is a no
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}

func printCutoverPlan(out screen.Screen, plan *cutover.Plan) {
	out.Line(screen.Strong.Of(plan.Title))
	printList(out, screen.Strong.Of("Plan"), plan.Steps, true)
	printList(out, screen.Wary.Of("Warnings"), plan.Warnings, false)
	printList(out, screen.Bad.Of("Blocked"), plan.Blockers, false)
}

// printList breaks no line that is indented, since that is a command to copy.
func printList(out screen.Screen, heading screen.Text, items []string, numbered bool) {
	if len(items) == 0 {
		return
	}
	out.Line()
	out.Line(heading)
	for i, item := range items {
		label := "  - "
		if numbered {
			label = fmt.Sprintf("  %d. ", i+1)
		}
		for line := range strings.SplitSeq(item, "\n") {
			to := out
			if strings.HasPrefix(line, " ") {
				to.Width = 0
			}
			to.Paragraph(screen.Plain.Of(label), screen.Plain.Of(line))
			label = strings.Repeat(" ", len(label))
		}
	}
}

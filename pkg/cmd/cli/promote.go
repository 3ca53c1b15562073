package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

type promoteOptions struct {
	targetOptions
	acceptDataLoss bool
}

func newPromoteCommand() *cobra.Command {
	var o promoteOptions
	command := &cobra.Command{
		Use:   "promote CLUSTER MEMBER",
		Short: "Make a member primary without a quorum, which may lose acknowledged commits",
		Long: "Make a member primary when the voters that an election needs are gone for good.\n" +
			"In a standby cluster whose promotion waits for proof that it has all of its source's commits, go on without.\n" +
			"Without --accept-data-loss it only shows what may be lost.",
		Args: cobra.ExactArgs(2),
		RunE: o.withTimeout(func(ctx context.Context, command *cobra.Command, args []string) error {
			return o.run(ctx, command.OutOrStdout(), args[0], args[1])
		}),
	}
	o.addFlags(command.Flags())
	command.Flags().BoolVar(&o.acceptDataLoss, "accept-data-loss", false, "promote, after showing what may be lost")
	return command
}

func (o *promoteOptions) run(ctx context.Context, out io.Writer, cluster, member string) error {
	t, err := o.open(ctx, cluster)
	if err != nil {
		return err
	}
	candidate, err := t.status(ctx, member)
	if err != nil {
		return err
	}
	others := map[consensus.Voter]agentapi.Status{}
	for _, voter := range candidate.Record.Voters {
		if voter.Member == member {
			continue
		}
		if status, err := t.status(ctx, voter.Member); err == nil && status.Report.ID == voter.ID {
			others[voter] = status
		}
	}
	if primary := others[candidate.Record.Primary]; primary.Report.Writable || candidate.Report.Writable {
		return fmt.Errorf("%s is a working primary. Use howdah switchover, which loses nothing", candidate.Record.Primary.Member)
	}
	fmt.Fprint(out, describeLoss(member, candidate, others))
	if !o.acceptDataLoss {
		return errors.New("nothing was changed. To go ahead, add --accept-data-loss")
	}

	agent, err := t.agent(ctx, member)
	if err != nil {
		return err
	}
	if err := agent.Promote(ctx, agentapi.PromoteRequest{Term: candidate.Record.Term}); err != nil {
		return fmt.Errorf("%s was not promoted: %w", member, err)
	}
	after, err := t.awaitPrimary(ctx, candidate.Record.Term, func(report *agentapi.Report) bool { return report.State == consensus.StatePrimary })
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "\n%s is the primary, in term %d. Under durability Required it lets clients in once a standby has caught up;\n"+
		"if none can run, set spec.durability to Preferred.\n", after.Primary.Member, after.Term)
	return nil
}

// describeLoss says what promoting member may lose. others holds the voters that answered from their own volumes.
func describeLoss(member string, candidate agentapi.Status, others map[consensus.Voter]agentapi.Status) string {
	record := candidate.Record
	if record.Standby {
		return describeStandbyLoss(member, candidate)
	}
	var b strings.Builder
	where := func(status agentapi.Status) string {
		if status.Position == nil {
			return "cannot tell where its WAL ends"
		}
		return "has WAL up to " + status.Position.String()
	}
	fmt.Fprintf(&b, "%s %s.\nEvery acknowledged commit is on %d of these %d voters:\n", member, where(candidate), record.RequiredStandbys+1, len(record.Voters))
	var further, unknown []string
	for _, voter := range record.Voters {
		status, answered := others[voter]
		switch {
		case voter.ID == candidate.Report.ID:
			fmt.Fprintf(&b, "  %s is to be promoted\n", voter.Member)
			continue
		case !answered:
			fmt.Fprintf(&b, "  %s does not answer, or has lost its volume\n", voter.Member)
		default:
			fmt.Fprintf(&b, "  %s %s\n", voter.Member, where(status))
		}
		if status.Position == nil || candidate.Position == nil {
			unknown = append(unknown, voter.Member)
		} else if status.Position.Compare(*candidate.Position) > 0 {
			further = append(further, voter.Member)
		}
	}
	if len(further) > 0 {
		fmt.Fprintf(&b, "%s has more, which would be lost: consider promoting it instead.\n", strings.Join(further, ", "))
	}
	if len(unknown) > 0 {
		fmt.Fprintf(&b, "Acknowledged commits that reached only %s may be lost. How many cannot be known.\n", strings.Join(unknown, ", "))
	}
	if record.Primary.Member != member {
		fmt.Fprintf(&b, "The old primary %s is not fenced: if it still runs, it may go on acknowledging commits. Make sure that it is off.\n", record.Primary.Member)
	}
	b.WriteString("A member that comes back with diverged data sets it aside on its volume, and is cloned.\n")
	return b.String()
}

// describeStandbyLoss says what promoting a standby cluster may lose.
func describeStandbyLoss(member string, candidate agentapi.Status) string {
	if leader := candidate.Record.Primary.Member; leader != member {
		return fmt.Sprintf("This is a standby cluster. Only %s, which follows the source, can be promoted.\n", leader)
	}
	var b strings.Builder
	if report := candidate.Report.Standby; report.Promotion.Blocker != "" {
		fmt.Fprintf(&b, "The promotion waits, since %s.\n", report.DescribeBlocker())
	}
	if lag := candidate.Lag; lag != nil {
		fmt.Fprintf(&b, "%s has all that the source had %.0f s ago, and lacks %d bytes of the WAL that it was last seen to have.\n", member, lag.Seconds, lag.Bytes)
	}
	b.WriteString("It takes what it can still get. Any other commit of the source is lost.\n" +
		"The source is not fenced: if it still runs, it may go on acknowledging commits. Make sure that it takes no writes.\n")
	return b.String()
}

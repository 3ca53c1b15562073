package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/screen"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/schedule"
)

type historyOptions struct {
	targetOptions
	since, until string
	query        agentapi.HistoryQuery
	repository   repositoryFlag
	output       format
}

func newHistoryCommand() *cobra.Command {
	o := historyOptions{targetOptions: targetOptions{timeout: 6 * time.Hour}}
	command := &cobra.Command{
		Use:   "history CLUSTER|PGDATABASE",
		Short: "List drops, truncates and unusually large transactions, to restore to just before one",
		Long: "List the drops, truncates and unusually large transactions in the archived WAL. Give the ID of one to --before,\n" +
			"in place of --time. A standby reads all of the period's WAL, so a shorter period is quicker.",
		Example: `  howdah history shop
  howdah history shop --since 72h --database orders
  howdah history shop --since 20m --min-rows 1
  howdah history checkout    # a tenant`,
		Args: cobra.ExactArgs(1),
		RunE: o.withTimeout(func(ctx context.Context, command *cobra.Command, args []string) error {
			if err := o.complete(time.Now()); err != nil {
				return err
			}
			cluster, tenant, err := o.findSubject(ctx, args[0])
			if err != nil {
				return err
			} else if tenant != nil {
				return o.runForTenant(ctx, tenant, command.OutOrStdout())
			}
			source, err := o.openArchive(cluster, o.repository)
			if err != nil {
				return err
			}
			return o.run(ctx, source, command.OutOrStdout(), command.ErrOrStderr())
		}),
	}
	flags := command.Flags()
	o.addFlags(flags)
	o.output.addFlag(command)
	flags.StringVar(&o.since, "since", "24h", "begin this long ago, or at this time, which needs an offset from UTC")
	flags.StringVar(&o.until, "until", "", "end this long ago, or at this time (default now)")
	flags.StringVar(&o.query.Database, "database", "", "show only this database")
	flags.Int64Var(&o.query.MinRows, "min-rows", 0, "show every transaction that changed this many rows (default the unusually large ones)")
	flags.IntVar(&o.query.Limit, "limit", 50, "show at most this many, the latest")
	flags.StringVar(&o.query.Archive, "archive", "", "read this archive of an earlier cluster of that name (default the current one)")
	o.repository.addTo(command, "read this repository, First or Second (default one that is up to date)")
	return command
}

func (o *historyOptions) complete(now time.Time) (err error) {
	q := &o.query
	if q.Since, err = parseMoment(o.since, now); err != nil {
		return usageErrorf("--since: %w", err)
	}
	if o.until != "" {
		if q.Until, err = parseMoment(o.until, now); err != nil {
			return usageErrorf("--until: %w", err)
		}
	}
	switch {
	case !q.Since.Before(cmp.Or(q.Until, now)):
		return usageErrorf("--since is %s, and must be before %s", screen.Time(q.Since), screen.Time(cmp.Or(q.Until, now)))
	case q.Limit < 1:
		return usageErrorf("--limit is %d, and must be 1 or more", q.Limit)
	case q.MinRows < 0:
		return usageErrorf("--min-rows is %d, and must not be negative", q.MinRows)
	}
	return nil
}

// parseMoment reads how long ago, or a time.
func parseMoment(text string, now time.Time) (time.Time, error) {
	if ago, err := time.ParseDuration(text); err == nil {
		return now.Add(-ago), nil
	}
	moment, err := schedule.ParseInstant(text)
	if err != nil {
		return moment, fmt.Errorf("it is no duration such as 30m or 72h, and %w", err)
	}
	return moment, nil
}

func (o *historyOptions) run(ctx context.Context, source *archiveSource, out, progress io.Writer) error {
	query, current := o.query, ""
	if status := source.repository.Status; status != nil {
		current = status.Archive
	}
	query.Archive = cmp.Or(query.Archive, current)
	query.Current = query.Archive == current
	if query.Archive == "" {
		return fmt.Errorf("cluster %s has archived nothing yet. See: howdah why %[1]s -n %s", source.cluster.Name, source.cluster.Namespace)
	}
	// The mistake may be a few seconds old.
	if query.Current && source.cluster.Status.Primary != "" && !source.cluster.Spec.Hibernated {
		if err := source.flush(ctx); err != nil {
			fmt.Fprintln(progress, "Warning: The latest commits may be missing, because the primary did not archive them:", screen.Clean(err.Error()))
		}
	}

	var history *agentapi.History
	_, live := terminal(progress)
	err := source.ask(ctx, agentapi.ArchiveQuery{History: &query}, func(answer agentapi.ArchiveAnswer) {
		if history = cmp.Or(answer.History, history); live && answer.Total > 0 {
			fmt.Fprintf(progress, "\rRead %d of %s of WAL", answer.Read, screen.Count(answer.Total, "segment"))
		}
	})
	if live {
		fmt.Fprint(progress, "\r\x1b[K")
	}
	if err != nil {
		return err
	} else if history == nil {
		return errors.New("the connection to the member ended before it had answered")
	}
	return o.output.print(out, history, func(s screen.Screen) { printHistory(s, *history, query, source.cluster) })
}

func (o *historyOptions) runForTenant(ctx context.Context, archive *tenantArchive, out io.Writer) error {
	query := o.query
	if query.Database != "" || query.Archive != "" || o.repository != "" {
		return usageErrorf("--database, --archive and --repository are for a PGCluster")
	}
	excerpt, err := archive.ask(ctx, agentapi.TenantArchiveRequest{
		History: &agentapi.TenantHistoryQuery{Since: query.Since, Until: query.Until, MinRows: query.MinRows, Limit: query.Limit},
	})
	if err != nil {
		return err
	} else if excerpt.History == nil {
		return errors.New("the operator's reply has no history")
	}
	query.Current = true
	return o.output.print(out, excerpt.History, func(s screen.Screen) { printHistory(s, *excerpt.History, query, archive.tenant) })
}

package cli

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/screen"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
)

type dumpsOptions struct {
	targetOptions
	database, download string
	repository         repositoryFlag
	output             format
}

func newDumpsCommand() *cobra.Command {
	o := dumpsOptions{targetOptions: targetOptions{timeout: 24 * time.Hour}}
	command := &cobra.Command{
		Use:   "dumps CLUSTER|PGDATABASE",
		Short: "List the logical dumps in the repository, or download one",
		Example: `  howdah dumps shop --database orders
  howdah dumps shop --download 20261224-010000-1c168adb00d208e4 > orders.dump`,
		Args: cobra.ExactArgs(1),
		RunE: o.withTimeout(func(ctx context.Context, command *cobra.Command, args []string) error {
			if _, shown := terminal(command.OutOrStdout()); shown && o.download != "" {
				return usageErrorf("a dump is not text. Send it to a file, or to pg_restore")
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
			return o.run(ctx, source, command.OutOrStdout())
		}),
	}
	flags := command.Flags()
	o.addFlags(flags)
	o.output.addFlag(command)
	flags.StringVar(&o.database, "database", "", "show only this database")
	flags.StringVar(&o.download, "download", "", "print the dump with this ID, or the latest, in pg_dump's custom format")
	o.repository.addTo(command, "read this repository, First or Second (default the first that gets dumps)")
	command.MarkFlagsMutuallyExclusive("download", "output")
	return command
}

func (o *dumpsOptions) run(ctx context.Context, source *archiveSource, out io.Writer) error {
	if o.repository == "" {
		source.repository = resources.ForDumps(resources.BackupTargets(source.cluster))
	}
	dumps := []agentapi.Dump{}
	query := agentapi.ArchiveQuery{Dumps: &agentapi.DumpsQuery{Database: o.database}}
	err := source.ask(ctx, query, func(answer agentapi.ArchiveAnswer) {
		if answer.Dump != nil {
			dumps = append(dumps, *answer.Dump)
		}
	})
	if err != nil {
		return err
	}
	if o.download == "" {
		none := "Found no dump in " + source.repository.Name.Field() + "."
		if o.database != "" {
			none = fmt.Sprintf("Found no dump of a database %q in %s. Leave out --database to list all.", o.database, source.repository.Name.Field())
		} else if source.repository.Dumps == nil {
			none += " To take them, set dumps beside it."
		}
		return o.print(out, dumpList{Dumps: dumps}, none)
	}
	dump, err := chooseDump(dumps, o.download)
	if err != nil {
		return fmt.Errorf("%s %w", source.repository.Name.Field(), err)
	}
	// The checksum is verified here too, because an exec that is cut off can end as if it had succeeded.
	sum := sha256.New()
	if err := source.run(ctx, agentapi.ArchiveQuery{Download: dump.ID}, io.MultiWriter(out, sum)); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != dump.SHA256 {
		return fmt.Errorf("the download of dump %s is incomplete, so discard it and try again", dump.ID)
	}
	return nil
}

// chooseDump finds a dump by its ID, or the latest if all are of one database. They are oldest first.
func chooseDump(dumps []agentapi.Dump, id string) (agentapi.Dump, error) {
	if strings.EqualFold(id, agentapi.LatestDump) && len(dumps) > 0 {
		last := dumps[len(dumps)-1]
		if slices.ContainsFunc(dumps, func(dump agentapi.Dump) bool { return dump.Database != last.Database }) {
			return last, errors.New("has dumps of several databases. Choose one with --database")
		}
		return last, nil
	}
	if i := slices.IndexFunc(dumps, func(dump agentapi.Dump) bool { return dump.ID == id }); i >= 0 {
		return dumps[i], nil
	}
	return agentapi.Dump{}, fmt.Errorf("has no dump %q. Leave out --download to list them", id)
}

func (o *dumpsOptions) runForTenant(ctx context.Context, archive *tenantArchive, out io.Writer) error {
	if o.database != "" || o.download != "" || o.repository != "" {
		return usageErrorf("--database, --download and --repository are for a PGCluster")
	}
	excerpt, err := archive.ask(ctx, agentapi.TenantArchiveRequest{})
	if err != nil {
		return err
	}
	list := dumpList{Dumps: append([]agentapi.Dump{}, excerpt.Dumps...), Omitted: excerpt.OmittedDumps}
	return o.print(out, list, "Found no dump of this tenant. The cluster's owner chooses which databases get dumps.")
}

// dumpList is what -o prints. Omitted counts the earlier dumps that a reply to a tenant has no room for.
type dumpList struct {
	Dumps   []agentapi.Dump `json:"dumps"`
	Omitted int             `json:"omitted,omitempty"`
}

func (o *dumpsOptions) print(out io.Writer, list dumpList, none string) error {
	return o.output.print(out, list, func(s screen.Screen) { printDumps(s, list, none) })
}

func printDumps(s screen.Screen, list dumpList, none string) {
	if len(list.Dumps) == 0 {
		s.Line(screen.Plain.Of(none))
		return
	}
	var rows [][]screen.Text
	for _, dump := range list.Dumps {
		details := []screen.Text{
			screen.Plain.Of(databaseArgument(dump.Database)), screen.Plain.Of(strconv.Itoa(dump.Major)), screen.Plain.Of(screen.Bytes(dump.Bytes)),
		}
		if dump.Unreadable {
			details = []screen.Text{screen.Wary.Of("(unreadable)"), screen.Plain.Of("-"), screen.Plain.Of("-")}
		}
		rows = append(rows, append([]screen.Text{screen.Strong.Of(dump.ID), screen.Plain.Of(screen.Time(dump.Time))}, details...))
	}
	s.Table("ID TIME DATABASE VERSION SIZE", rows)
	if list.Omitted > 0 {
		s.Line(screen.Wary.Of("Not shown: " + screen.Count(list.Omitted, "earlier dump") + ", which the cluster's owner can list."))
	}
}

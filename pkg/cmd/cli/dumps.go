package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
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
			source, err := o.openArchive(ctx, args[0], o.repository)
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
	flags.StringVar(&o.download, "download", "", "print the dump with this ID, in pg_dump's custom format")
	o.repository.addTo(command, "read this repository, First or Second (default the first that gets dumps)")
	command.MarkFlagsMutuallyExclusive("download", "output")
	return command
}

func (o *dumpsOptions) run(ctx context.Context, source *archiveSource, out io.Writer) error {
	if source.database != "" && o.database != "" {
		return usageErrorf("--database is for a PGCluster. A PGDatabase has only one")
	}
	if o.repository == "" {
		source.repository = dumpRepository(source.cluster)
	}
	dumps := []agentapi.Dump{}
	query := agentapi.ArchiveQuery{Dumps: &agentapi.DumpsQuery{Database: cmp.Or(source.database, o.database)}}
	err := source.ask(ctx, query, func(answer agentapi.ArchiveAnswer) {
		if answer.Dump != nil {
			dumps = append(dumps, *answer.Dump)
		}
	})
	if err != nil {
		return err
	}
	if o.download == "" {
		list := struct {
			Dumps []agentapi.Dump `json:"dumps"`
		}{dumps}
		return o.output.print(out, list, func(s screen.Screen) { printDumps(s, dumps, source.repository) })
	}
	i := slices.IndexFunc(dumps, func(dump agentapi.Dump) bool { return dump.ID == o.download })
	if i < 0 {
		return fmt.Errorf("%s has no dump %q. Leave out --download to list them", source.repository.Name.Field(), o.download)
	}
	// The checksum is verified here too, because an exec that is cut off can end as if it had succeeded.
	sum := sha256.New()
	if err := source.run(ctx, agentapi.ArchiveQuery{Download: o.download}, io.MultiWriter(out, sum)); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != dumps[i].SHA256 {
		return fmt.Errorf("the download of dump %s is incomplete, so discard it and try again", o.download)
	}
	return nil
}

// dumpRepository is the first repository, unless only the second gets dumps. The cluster must have spec.backup.
func dumpRepository(cluster *v1alpha1.PGCluster) resources.BackupTarget {
	targets := resources.BackupTargets(cluster)
	return targets[max(0, slices.IndexFunc(targets, func(t resources.BackupTarget) bool { return t.Dumps != nil }))]
}

func printDumps(s screen.Screen, dumps []agentapi.Dump, repository resources.BackupTarget) {
	if len(dumps) == 0 {
		hint := ""
		if repository.Dumps == nil {
			hint = " To take them, set spec.backup.dumps."
		}
		s.Line(screen.Plain.Of("Found no dump in " + repository.Name.Field() + "." + hint))
		return
	}
	var rows [][]screen.Text
	for _, dump := range dumps {
		rows = append(rows, []screen.Text{
			screen.Strong.Of(dump.ID), screen.Plain.Of(screen.Time(dump.Time)), screen.Plain.Of(sqlName(dump.Database)),
			screen.Plain.Of(strconv.Itoa(dump.Major)), screen.Plain.Of(screen.Bytes(dump.Bytes)),
		})
	}
	s.Table("ID TIME DATABASE VERSION SIZE", rows)
}

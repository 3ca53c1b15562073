package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/inspect"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/screen"
)

type reportOptions struct {
	targetOptions
	report.Options
	file string
}

func newReportCommand(open opener) *cobra.Command {
	o := reportOptions{targetOptions: targetOptions{timeout: 5 * time.Minute}}
	command := &cobra.Command{
		Use:   "report [CLUSTER]",
		Short: "Write a support archive, with no secret in it",
		Long: "Write a tar.gz with the status, objects, events and logs of a cluster, or of all in the namespace, and of the operator.\n" +
			"It holds no Secret, no value of an environment variable, and no statement or row from PostgreSQL's log.",
		Example: `  howdah report shop`,
		Args:    cobra.MaximumNArgs(1),
		RunE: o.withTimeout(func(ctx context.Context, command *cobra.Command, args []string) error {
			if o.LogLines < 0 {
				return usageErrorf("--tail must not be negative")
			} else if _, shown := terminal(command.OutOrStdout()); shown && o.file == "-" {
				return usageErrorf("an archive cannot go to a terminal")
			}
			source, err := open(&o.targetOptions)
			if err != nil {
				return err
			}
			if len(args) > 0 {
				o.Cluster = bareName(args[0])
			}
			return o.run(ctx, command.OutOrStdout(), command.ErrOrStderr(), source)
		}),
	}
	flags := command.Flags()
	o.addFlags(flags)
	flags.StringVarP(&o.file, "filename", "f", "", "where to write it, or - for stdout (default howdah-report-TIME.tar.gz)")
	flags.Int64Var(&o.LogLines, "tail", 5000, "lines to take of each log")
	return command
}

func (o *reportOptions) run(ctx context.Context, out, errOut io.Writer, source inspect.Source) error {
	o.Progress = func(stage string) { fmt.Fprintln(errOut, stage+".") }
	gathered, err := report.Gather(ctx, source, o.Options)
	if err != nil {
		return noCluster(ctx, err, source, o.Cluster)
	}
	if len(gathered.Missing) > 0 {
		fmt.Fprintf(errOut, "Could not read %s, which missing.txt lists.\n", screen.Count(len(gathered.Missing), "part"))
	}
	top := "howdah-report-" + source.Now().UTC().Format("20060102-150405")
	switch o.file {
	case "-":
		return gathered.Write(out, top)
	case "":
		o.file = top + ".tar.gz"
	}
	file, err := os.OpenFile(o.file, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(gathered.Write(file, top), file.Close()); err != nil {
		return err
	}
	fmt.Fprintf(out, "Wrote %s. It holds names and addresses, so look it over before you share it.\n", o.file)
	return nil
}

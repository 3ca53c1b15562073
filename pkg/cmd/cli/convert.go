package cli

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/manifest"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/screen"
)

type convertOptions struct {
	targetOptions
	convert.Options
	files    []string
	output   format
	accepted []string
}

func newConvertCommand() *cobra.Command {
	var o convertOptions
	command := &cobra.Command{
		Use:   "convert -f FILE",
		Short: "Turn a cluster of CloudNativePG, Zalando or Crunchy into a PGCluster",
		Long: "Turn a CloudNativePG Cluster, a Zalando postgresql or a Crunchy PostgresCluster into a valid PGCluster, on stdout.\n" +
			"It keeps the names of the old Services and Secrets, and needs no Kubernetes. stderr has what is lost, and what to do.\n" +
			"If backups, an extension, a password or an access rule would be lost, it writes no manifest, and exits with 4.",
		Example: `  howdah convert -f old/ > new.yaml
  kubectl get clusters.postgresql.cnpg.io,scheduledbackups,objectstores -o yaml | howdah convert --follow -f -`,
		Args: o.checkArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return o.run(command.InOrStdin(), command.OutOrStdout(), command.ErrOrStderr())
		},
	}
	flags := command.Flags()
	o.addKubectlFlags(flags)
	flags.Lookup("namespace").Usage = "namespace of documents that name none"
	verbose := flags.Lookup("v")
	verbose.Usage, verbose.Hidden, verbose.NoOptDefVal = "also list the fields that make no difference", false, "1"
	addFileFlag(command, &o.files)
	o.output.addFlag(command)
	flags.BoolVar(&o.Follow, "follow", false, "make the new cluster a standby of the old one, under another name")
	flags.BoolVar(&o.Import, "import", false, "like --follow, but by logical replication, which can change the version and the image")
	flags.StringVar(&o.Name, "name", "", "name of the new cluster (default the old one's, or with --follow that and -howdah)")
	flags.StringVar(&o.Image, "image", "", "image of the new cluster (default the old one's)")
	flags.Int64Var(&o.Version, "version", 0, "major version of PostgreSQL, for a manifest that names none, or to move to with --import")
	flags.StringSliceVar(&o.accepted, "accept-loss", nil, "write the manifest although these are lost: "+joinLosses(report.Losses(), ", "))
	completeFlag(command, "accept-loss", strings.Fields(joinLosses(report.Losses(), " "))...)
	return command
}

// checkArgs takes none, except for the level in "-v 2", which every other command takes too.
func (o *convertOptions) checkArgs(command *cobra.Command, args []string) error {
	if _, err := strconv.Atoi(strings.Join(args, " ")); err == nil && o.verbosity > 0 {
		return nil
	}
	return filesByFlag(command, args)
}

func joinLosses(losses []report.Loss, separator string) string {
	var words []string
	for _, loss := range losses {
		words = append(words, string(loss))
	}
	return strings.Join(words, separator)
}

func (o *convertOptions) run(in io.Reader, out, errOut io.Writer) error {
	var accepted []report.Loss
	for _, word := range o.accepted {
		if accepted = append(accepted, report.Loss(word)); !slices.Contains(report.Losses(), report.Loss(word)) {
			return usageErrorf("--accept-loss has %q, and takes only %s", word, joinLosses(report.Losses(), ", "))
		}
	}
	documents, err := manifest.Load(o.files, in)
	if err != nil {
		return err
	}
	for _, d := range documents {
		if namespace := *o.kubectl.Namespace; namespace != "" && d.GetNamespace() == "" {
			d.SetNamespace(namespace)
		}
	}
	o.Follow = o.Follow || o.Import
	result, err := convert.Convert(documents, o.Options)
	if err != nil {
		return err
	}
	printNotes(screenOf(errOut), result.Notes, o.verbosity > 0)
	if lost := report.Unaccepted(result.Notes, accepted); len(lost) > 0 {
		return exitError{ExitLoss, fmt.Errorf("no manifest is written, because of what is lost. To go on without that, add --accept-loss=%s",
			joinLosses(lost, ","))}
	}
	return o.write(out, result)
}

func (o *convertOptions) write(out io.Writer, result convert.Result) error {
	var texts [][]byte
	var objects []any
	for _, m := range result.Manifests {
		texts, objects = append(texts, m.YAML), append(objects, m.Object)
	}
	switch {
	case o.output != formatJSON:
		_, err := out.Write(bytes.Join(texts, []byte("---\n")))
		return err
	case len(objects) == 1:
		return o.output.print(out, objects[0], nil)
	}
	return o.output.print(out, map[string]any{"apiVersion": "v1", "kind": "List", "items": objects}, nil)
}

// printNotes takes notes in the order of their kinds.
func printNotes(out screen.Screen, notes []report.Note, verbose bool) {
	toDo := screen.Strong.Of("To do, in order:")
	headings := map[report.Kind]screen.Text{
		report.KindLost: screen.Bad.Of("Lost:"), report.KindDropped: screen.Wary.Of("Not carried over:"),
		report.KindBefore: toDo, report.KindMove: toDo, report.KindAfter: toDo,
		report.KindChanged: screen.Strong.Of("Changed:"), report.KindTrivial: screen.Faint.Of("Left out, and making no difference:"),
	}
	var last screen.Text
	steps, trivia := 0, 0
	for _, note := range notes {
		if note.Kind == report.KindTrivial && !verbose {
			trivia++
			continue
		}
		if heading := headings[note.Kind]; heading != last {
			last = heading
			out.Line(heading)
		}
		label := "  "
		if last == toDo {
			steps++
			label = fmt.Sprintf("  %d. ", steps)
		} else if note.Kind == report.KindLost {
			label = fmt.Sprintf("  [%s] ", note.Loss)
		}
		subject := strings.TrimSuffix(note.Document+", "+note.Field, ", ")
		out.Paragraph(screen.Plain.Of(label), screen.Plain.Of(subject+": "+note.Message))
	}
	if trivia > 0 {
		out.Line(screen.Faint.Of("Left out, and making no difference: " + screen.Count(trivia, "field") + ". -v lists them."))
	}
}

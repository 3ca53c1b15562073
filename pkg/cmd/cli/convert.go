package cli

import (
	"bytes"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/manifest"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/screen"
)

type convertOptions struct {
	targetOptions
	convert.Options
	files  []string
	output format
}

func newConvertCommand() *cobra.Command {
	var o convertOptions
	command := &cobra.Command{
		Use:   "convert -f FILE",
		Short: "Turn a cluster of Zalando's operator or of CloudNativePG into a PGCluster",
		Long: "Turn a Zalando postgresql or a CloudNativePG Cluster into a valid PGCluster, on stdout. It needs no Kubernetes.\n" +
			"Every field that is changed or not carried over is listed on stderr.",
		Example: `  howdah convert -f old.yaml > new.yaml
  kubectl get clusters.postgresql.cnpg.io,scheduledbackups -o yaml | howdah convert --follow -f -`,
		Args: filesByFlag,
		RunE: func(command *cobra.Command, _ []string) error {
			return o.run(command.InOrStdin(), command.OutOrStdout(), command.ErrOrStderr())
		},
	}
	flags := command.Flags()
	o.addKubectlFlags(flags)
	flags.Lookup("namespace").Usage = "namespace of documents that name none"
	addFileFlag(command, &o.files)
	o.output.addFlag(command)
	flags.BoolVar(&o.Follow, "follow", false, "make the new cluster a standby of the old one, under another name")
	flags.StringVar(&o.Name, "name", "", "name of the new cluster (default the old one's, or with --follow that and -howdah)")
	flags.Int64Var(&o.Version, "version", 0, "major version of PostgreSQL, for a manifest that names none")
	return command
}

func (o *convertOptions) run(in io.Reader, out, errOut io.Writer) error {
	documents, err := manifest.Load(o.files, in)
	if err != nil {
		return err
	}
	for _, d := range documents {
		if namespace := *o.kubectl.Namespace; namespace != "" && d.GetNamespace() == "" {
			d.SetNamespace(namespace)
		}
	}
	clusters, notes, err := convert.Convert(documents, o.Options)
	if err != nil {
		return err
	}
	var texts [][]byte
	var objects []any
	for _, cluster := range clusters {
		texts, objects = append(texts, cluster.YAML), append(objects, cluster.Object)
	}
	switch {
	case o.output != formatJSON:
		_, err = out.Write(bytes.Join(texts, []byte("---\n")))
	case len(objects) == 1:
		err = o.output.print(out, objects[0], nil)
	default:
		err = o.output.print(out, map[string]any{"apiVersion": "v1", "kind": "List", "items": objects}, nil)
	}
	printNotes(screenOf(errOut), notes)
	return err
}

func printNotes(out screen.Screen, notes []convert.Note) {
	for _, kind := range []convert.NoteKind{convert.NotCarried, convert.Changed, convert.ToDo} {
		var heading string
		for _, note := range notes {
			if note.Kind != kind {
				continue
			}
			if heading != note.Document {
				heading = note.Document
				out.Line(screen.Wary.Of(string(kind) + ", of " + heading + ":"))
			}
			out.Paragraph(screen.Plain.Of("  "), screen.Plain.Of(strings.TrimPrefix(note.Field+": "+note.Message, ": ")))
		}
	}
}

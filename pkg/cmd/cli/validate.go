package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/manifest"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/screen"
)

type validateOptions struct {
	targetOptions
	files  []string
	output format
}

// validationResult is the result of howdah validate for one resource.
type validationResult struct {
	File      string         `json:"file"`
	Kind      string         `json:"kind"`
	Namespace string         `json:"namespace,omitempty"`
	Name      string         `json:"name"`
	Valid     bool           `json:"valid"`
	Errors    []locatedError `json:"faults,omitempty"`
	Warnings  []locatedError `json:"warnings,omitempty"`
}

type locatedError struct {
	Line                int `json:"line"`
	manifest.FieldError `json:",inline"`
}

func newValidateCommand() *cobra.Command {
	var o validateOptions
	command := &cobra.Command{
		Use:   "validate -f FILE",
		Short: "Check manifests, without Kubernetes",
		Long: "Check manifests with the CRDs' own schema and rules, and the operator's own checks. It needs no Kubernetes.\n" +
			"Objects that are not Howdah's are skipped. The exit code is 1 for an error, and 0 if there are only warnings.",
		Example: `  howdah validate -f shop.yaml
  helm template . | howdah validate -f -`,
		Args: filesByFlag,
		RunE: func(command *cobra.Command, _ []string) error {
			return o.run(command.InOrStdin(), command.OutOrStdout(), command.ErrOrStderr())
		},
	}
	o.addKubectlFlags(command.Flags())
	addFileFlag(command, &o.files)
	o.output.addFlag(command)
	return command
}

// selectOurs returns the documents that are Howdah's resources. It is an error if there are none.
func selectOurs(all []manifest.Document) ([]manifest.Document, error) {
	documents := slices.Clone(all)
	for _, d := range documents {
		if d.GetKind() == "" && !d.Ours() { // it may be one of ours whose header was lost to bad indentation
			return nil, fmt.Errorf("%s: line %d: the document has no kind", d.File, d.Line(""))
		}
	}
	if documents = slices.DeleteFunc(documents, func(d manifest.Document) bool { return !d.Ours() }); len(documents) == 0 {
		return nil, errors.New("found none of Howdah's resources, whose apiVersion is howdah.dev/v1alpha1")
	}
	return documents, nil
}

func (o *validateOptions) run(in io.Reader, out, errOut io.Writer) error {
	all, err := manifest.Load(o.files, in)
	if err != nil {
		return err
	}
	documents, err := selectOurs(all)
	if err != nil {
		return err
	}
	var results []validationResult
	for _, d := range documents {
		stored, errs := manifest.Check(d.Object, nil)
		v := validationResult{
			File: d.File, Kind: d.GetKind(), Namespace: d.GetNamespace(), Name: d.GetName(),
			Valid: len(errs) == 0, Errors: locate(d, errs),
		}
		if v.Valid {
			v.Warnings = locate(d, slices.Concat(manifest.Warnings(stored), manifest.ImageWarnings(stored)))
		}
		results = append(results, v)
	}
	err = o.output.print(out, results, func(out screen.Screen) {
		stderr := screenOf(errOut)
		out.Width, stderr.Width = 0, 0 // one line for each error, so that editors can parse them
		for i, v := range results {
			at := func(e locatedError) screen.Text {
				return screen.Plain.Of(fmt.Sprintf("%s:%d: %s: ", v.File, e.Line, documents[i].Title()))
			}
			for _, warning := range v.Warnings {
				stderr.Paragraph(at(warning), screen.Wary.Of("warning: "+warning.String()))
			}
			if v.Valid {
				out.Paragraph(screen.Plain.Of(v.File+": "), screen.Good.Of(documents[i].Title()+" is valid"))
			}
			for _, invalid := range v.Errors {
				stderr.Paragraph(at(invalid), screen.Bad.Of(invalid.String()))
			}
		}
	})
	if err == nil && slices.ContainsFunc(results, func(v validationResult) bool { return !v.Valid }) {
		return exitError{code: ExitNo}
	}
	return err
}

// locate gives each error its line, and sorts them by that.
func locate(d manifest.Document, errs []manifest.FieldError) (located []locatedError) {
	for _, e := range errs {
		located = append(located, locatedError{d.Line(e.Field), e})
	}
	slices.SortStableFunc(located, func(a, b locatedError) int { return cmp.Compare(a.Line, b.Line) })
	return located
}

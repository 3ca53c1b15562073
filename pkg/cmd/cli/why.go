package cli

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/inspect"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/manifest"
)

type whyOptions struct {
	targetOptions
	output format
}

func newWhyCommand(open opener) *cobra.Command {
	o := whyOptions{targetOptions: targetOptions{timeout: time.Minute}}
	command := &cobra.Command{
		Use:   "why RESOURCE",
		Short: "Find out why a resource is not Ready, and what to do",
		Long: "Follow a resource that is not Ready down to its pods, claims, events and logs, and print the fix.\n" +
			"Also name a blocker, a connection leak or a forgotten replication slot, even if the resource is Ready.\n" +
			"RESOURCE is a name, KIND/NAME or KIND NAME. The exit code is 1 unless it is Ready.",
		Example: `  howdah why shop
  howdah why pgdatabase/checkout -n checkout`,
		Args: cobra.RangeArgs(1, 2),
		RunE: o.withTimeout(func(ctx context.Context, command *cobra.Command, args []string) error {
			source, err := open(&o.targetOptions)
			if err != nil {
				return err
			}
			return o.run(ctx, command.OutOrStdout(), source, strings.Join(args, "/"))
		}),
	}
	o.addFlags(command.Flags())
	o.output.addFlag(command)
	return command
}

func (o *whyOptions) run(ctx context.Context, out io.Writer, source inspect.Source, resource string) error {
	object, err := findResource(ctx, source, resource)
	if err != nil {
		return err
	}
	explanation, err := source.Why(ctx, object)
	if err == nil {
		err = o.output.print(out, explanation, explanation.Print)
	}
	if err == nil && !explanation.Ready {
		return exitError{code: ExitNo}
	}
	return err
}

// kindOf accepts a kind as kubectl does, and also without the prefix PG. It returns "" for any other word.
func kindOf(word string) string {
	word, _, _ = strings.Cut(strings.ToLower(word), ".")
	for _, kind := range manifest.Kinds() {
		for _, name := range []string{strings.ToLower(kind), strings.ToLower(strings.TrimPrefix(kind, "PG"))} {
			if word == name || word == name+"s" || word == name+"es" {
				return kind
			}
		}
	}
	return ""
}

// findResource tries a bare name as a cluster or a member first, and then as each other kind.
func findResource(ctx context.Context, source inspect.Source, resource string) (metav1.Object, error) {
	resource = bareName(resource)
	if word, name, ok := strings.Cut(resource, "/"); ok {
		kind := kindOf(word)
		if kind == "" {
			return nil, usageErrorf("%s is not one of %s", word, strings.Join(manifest.Kinds(), ", "))
		}
		object, err := source.Get(ctx, kind, name)
		return object, notFound(err, source, kind, name)
	}
	cluster, _, first := findCluster(ctx, source, resource)
	if first == nil {
		return cluster, nil
	}
	for _, kind := range manifest.Kinds()[1:] {
		if object, err := source.Get(ctx, kind, resource); !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
			return object, err
		}
	}
	return nil, first
}

package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/inspect"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// lister finds the candidates for a word. args are the words before it.
type lister func(ctx context.Context, source inspect.Source, args []string) []string

// addCompletion sets up shell completion from the placeholders in a command's usage line.
func addCompletion(command *cobra.Command, open opener) {
	ask := func(list lister) cobra.CompletionFunc {
		return func(command *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
			source, err := open(targetOf(command))
			if err != nil || list == nil {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			ctx, cancel := context.WithTimeout(command.Context(), 3*time.Second)
			defer cancel()
			return slices.DeleteFunc(list(ctx, source, args), func(word string) bool { return !strings.HasPrefix(word, prefix) }), cobra.ShellCompDirectiveNoFileComp
		}
	}
	listers := map[string]lister{"CLUSTER": listClusters, "MEMBER": listMembers, "PGDATABASE": listDatabases, "RESOURCE": listResources}
	command.ValidArgsFunction = func(command *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		places := strings.Fields(command.Use)[1:]
		return ask(func(ctx context.Context, source inspect.Source, args []string) (words []string) {
			for _, place := range places[min(len(args), len(places)):min(len(args)+1, len(places))] {
				for kind := range strings.SplitSeq(strings.Trim(place, "[]"), "|") {
					if list := listers[kind]; list != nil {
						words = append(words, list(ctx, source, args)...)
					}
				}
			}
			return words
		})(command, args, prefix)
	}
	// A command that lacks one of these flags has nothing to complete.
	_ = command.RegisterFlagCompletionFunc("to", ask(listMembers))
	_ = command.RegisterFlagCompletionFunc("namespace", ask(func(ctx context.Context, source inspect.Source, _ []string) []string {
		return namesIn(source.Core.Namespaces().List(ctx, metav1.ListOptions{}))
	}))
	_ = command.RegisterFlagCompletionFunc("context", func(command *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		config, _ := targetOf(command).kubectl.ToRawKubeConfigLoader().RawConfig() // no kubeconfig, no contexts
		return sets.List(sets.KeySet(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
	})
}

func completeFlag(command *cobra.Command, flag string, words ...string) {
	_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

// namesIn returns no names after an error, since shell completion cannot show one.
func namesIn(list runtime.Object, err error) (names []string) {
	if err == nil {
		_ = meta.EachListItem(list, func(item runtime.Object) error {
			names = append(names, item.(metav1.Object).GetName())
			return nil
		})
	}
	return names
}

func listClusters(ctx context.Context, source inspect.Source, _ []string) []string {
	return namesIn(source.Howdah.HowdahV1alpha1().PGClusters(source.Namespace).List(ctx, metav1.ListOptions{}))
}

func listDatabases(ctx context.Context, source inspect.Source, _ []string) []string {
	return namesIn(source.Howdah.HowdahV1alpha1().PGDatabases(source.Namespace).List(ctx, metav1.ListOptions{}))
}

func listMembers(ctx context.Context, source inspect.Source, args []string) []string {
	members := namesIn(source.Core.Pods(source.Namespace).List(ctx, metav1.ListOptions{LabelSelector: naming.LabelComponent + "=" + naming.ComponentMember}))
	return slices.DeleteFunc(members, func(member string) bool {
		cluster, _ := clusterOf(member)
		return len(args) > 0 && cluster != args[0]
	})
}

func listResources(ctx context.Context, source inspect.Source, args []string) []string {
	words, client := listClusters(ctx, source, args), source.Howdah.HowdahV1alpha1()
	for kind, names := range map[string][]string{
		"pgdatabase":      listDatabases(ctx, source, args),
		"pgbackup":        namesIn(client.PGBackups(source.Namespace).List(ctx, metav1.ListOptions{})),
		"pgrestore":       namesIn(client.PGRestores(source.Namespace).List(ctx, metav1.ListOptions{})),
		"remotepgcluster": namesIn(client.RemotePGClusters(source.Namespace).List(ctx, metav1.ListOptions{})),
	} {
		for _, name := range names {
			words = append(words, kind+"/"+name)
		}
	}
	return slices.Sorted(slices.Values(words))
}

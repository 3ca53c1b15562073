// Package cli holds the commands that a user runs on a workstation, one to a file. They use the packages under
// pkg/internal/cluster and call agents, and never import a controller or the agent.
package cli

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/howdah-operator/howdah/pkg/internal/version"
)

// NewCommand returns the command howdah, with the commands of this package under it.
func NewCommand() *cobra.Command { return newRootCommand((*targetOptions).source) }

func newRootCommand(open opener) *cobra.Command {
	root := &cobra.Command{
		Use:          "howdah",
		Short:        "Run PostgreSQL on Kubernetes",
		Version:      version.Version,
		SilenceUsage: true,
	}
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			addCompletion(command, open)
			root.AddCommand(command)
		}
	}
	group("Look", newStatusCommand(open), newWhyCommand(open), newTopCommand(open), newLogsCommand(open),
		newHistoryCommand(), newDumpsCommand(), newPsqlCommand(open), newReportCommand(open), newVersionCommand(open))
	group("Write manifests", newCreateCommand(open), newValidateCommand(), newPlanCommand(open), newConvertCommand())
	group("Operate", newSwitchoverCommand(), newRestartCommand(), newRebuildCommand(), newPromoteCommand(), newCutoverCommand(),
		newBackupCommand(), newRestoreCommand(), newBranchCommand(open), newRotateCommand(), newRotateTokenCommand())
	root.SetUsageTemplate(root.UsageTemplate() + `{{if .Flags.Lookup "token"}}
kubectl's other flags work too, such as --as, --server, --token and --request-timeout.
{{end}}`)
	return root
}

// invoke passes the arguments to the root command. The program's name shows whether it runs as a kubectl plugin, or as
// that plugin's completion.
func invoke(root *cobra.Command, args []string) {
	name, args := strings.TrimSuffix(filepath.Base(args[0]), ".exe"), args[1:]
	if name == "kubectl_complete-howdah" {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	if name == "kubectl-howdah" {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl howdah"}
		for _, command := range root.Commands() {
			command.Example = strings.ReplaceAll(command.Example, " howdah ", " kubectl howdah ")
		}
	}
	root.SetArgs(args)
}

package pod

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/howdah-operator/howdah/pkg/internal/agent/archivereader"
	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/system"
)

// readerMemoryBytes is the heap above which the reader collects garbage eagerly. It shares PostgreSQL's memory limit.
const readerMemoryBytes = 64 << 20

func newReadArchiveCommand() *cobra.Command {
	var o config.Options
	command := &cobra.Command{
		Use:    agentapi.CommandReadArchive + " QUERY",
		Short:  "Read a cluster's history or its dumps from the repository, in a member's pod",
		Args:   cobra.ExactArgs(1),
		Hidden: true,
		RunE: func(command *cobra.Command, args []string) error {
			if o.Namespace = os.Getenv(naming.EnvPodNamespace); o.Cluster == "" || o.Namespace == "" {
				return errors.New("--cluster and the environment variable " + naming.EnvPodNamespace + " are required")
			}
			var query agentapi.ArchiveQuery
			if err := json.Unmarshal([]byte(args[0]), &query); err != nil {
				return fmt.Errorf("reading the query: %w", err)
			}
			debug.SetMemoryLimit(readerMemoryBytes)
			system.LowerPriority()
			// SIGPIPE comes when the workstation has gone. Like the others, it must leave no credentials behind.
			ctx, release := signal.NotifyContext(command.Context(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGPIPE)
			defer release()
			return archivereader.Answer(ctx, o, query, command.OutOrStdout())
		},
	}
	addPodFlags(command.Flags(), &o)
	return command
}

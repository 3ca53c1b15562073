package pod

import (
	"github.com/spf13/cobra"

	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
)

func newBackupTunnelCommand() *cobra.Command {
	return &cobra.Command{
		Use:    pgbackrest.TunnelCommand + " SOCKET COMMAND",
		Short:  "Connect a standby's pgBackRest to the primary, through the agent",
		Args:   cobra.ExactArgs(2),
		Hidden: true,
		RunE: func(command *cobra.Command, args []string) error {
			return pgbackrest.Tunnel(args[0], args[1], command.InOrStdin(), command.OutOrStdout())
		},
	}
}

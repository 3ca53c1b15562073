package pod

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/partial"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

type restorePartOptions struct {
	config.Options
	primary, request, resultFile string
}

func newRestorePartCommand() *cobra.Command {
	var o restorePartOptions
	command := &cobra.Command{
		Use:    "restore-part",
		Short:  "Restore one database or table into a running cluster, from a scratch pod",
		Args:   cobra.NoArgs,
		Hidden: true,
		RunE: runInPod(func(stop context.Context, log *slog.Logger) (err error) {
			o.Log, o.PodUID = log, os.Getenv(naming.EnvPodUID)
			if o.Cluster == "" || o.Namespace == "" || o.primary == "" || o.PodUID == "" {
				return errors.New("--cluster, --namespace, --primary and the variable " + naming.EnvPodUID + " are required")
			}
			var request agentapi.PartialRestore
			if err := json.Unmarshal([]byte(o.request), &request); err != nil {
				return fmt.Errorf("--request: %w", err)
			}
			if o.MemoryLimit, err = podMemoryLimit(); err != nil {
				return err
			}
			result := partial.Run(stop, o.Options, o.primary, request)
			err = writeResult(o.resultFile, result)
			if result.Failure != nil {
				err = errors.Join(result.Failure, err)
			}
			return err
		}),
	}
	flags := command.Flags()
	addPodFlags(flags, &o.Options)
	flags.StringVar(&o.Namespace, "namespace", "", "namespace of the PGCluster")
	flags.StringVar(&o.primary, "primary", "", "address of the primary's pod")
	flags.StringVar(&o.request, "request", "", "what to restore, in JSON")
	addResultFlag(flags, &o.resultFile)
	return command
}

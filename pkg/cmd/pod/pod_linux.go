package pod

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// Commands returns the commands of this package.
func Commands() []*cobra.Command {
	return []*cobra.Command{
		newAgentCommand(), newPoolerCommand(), newDrillCommand(), newInstallCommand(), newStashCommand(), newUpgradeCheckCommand(),
		newCopyExtensionCommand(), newLinkExtensionsCommand(), newBackupTunnelCommand(), newReadArchiveCommand(), newRestorePartCommand(),
	}
}

// runInPod calls run with a context that ends when the pod is asked to stop. It has everything logged as JSON, including
// the error that run returns.
func runInPod(run func(stop context.Context, log *slog.Logger) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, _ []string) error {
		log := slog.New(slog.NewJSONHandler(command.OutOrStdout(), nil))
		klog.SetSlogLogger(log.With("logger", "client-go"))
		// The official image asks to be stopped with SIGINT.
		stop, release := signal.NotifyContext(command.Context(), syscall.SIGTERM, syscall.SIGINT)
		defer release()
		err := run(stop, log)
		if err != nil {
			log.Error("Exiting after an error", "command", command.Name(), "err", err)
			command.SilenceErrors = true
		}
		return err
	}
}

// podKubeconfig is that of the pod's service account, unless a file is named.
func podKubeconfig(file string) (*rest.Config, error) {
	if file == "" {
		return rest.InClusterConfig()
	}
	return clientcmd.BuildConfigFromFlags("", file)
}

// addPodFlags adds those that a member and a drill share.
func addPodFlags(flags *pflag.FlagSet, o *config.Options) {
	flags.StringVar(&o.Cluster, "cluster", "", "name of the PGCluster")
	flags.StringVar(&o.PgBackRest, "pgbackrest", naming.PathPgBackRest, "the pgBackRest program")
	flags.StringVar(&o.CARoots, "ca-roots", naming.PathCARoots, "the CA certificates to trust for a repository that names none")
	flags.StringVar(&o.VolumeDir, "volume-dir", naming.DirVolume, "where the member's volume is mounted")
	flags.StringVar(&o.WALDir, "wal-dir", "", "where the member's volume for WAL is mounted, if it has one")
	flags.StringVar(&o.RepositoriesDir, "repositories-dir", naming.DirRepositories, "where the volumes of repositories are mounted")
	flags.StringVar(&o.InputsDir, "inputs-dir", naming.DirInputs, "where the cluster's configuration and secrets are mounted")
	flags.StringVar(&o.FormerDir, "former-dir", naming.DirFormer, "where the PostgreSQL from before a major upgrade is, if anywhere")
	flags.StringVar(&o.RunDir, "run-dir", naming.DirRun, "directory for PostgreSQL's socket and configuration")
}

// podMemoryLimit is zero in a pod that has none.
func podMemoryLimit() (int64, error) {
	limit, err := strconv.ParseInt(cmp.Or(os.Getenv(naming.EnvMemoryLimit), "0"), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("the environment variable %s: %w", naming.EnvMemoryLimit, err)
	}
	return limit, nil
}

func addResultFlag(flags *pflag.FlagSet, file *string) {
	flags.StringVar(file, "result-file", corev1.TerminationMessagePathDefault, "where to leave the result, in JSON")
}

func writeResult(file string, result any) error {
	text, err := json.Marshal(result)
	if err != nil {
		return err
	}
	return os.WriteFile(file, text, 0o600)
}

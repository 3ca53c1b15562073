package pod

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pooler"
)

type poolerOptions struct {
	pooler.Options
	kubeconfig string
}

func newPoolerCommand() *cobra.Command {
	var o poolerOptions
	command := &cobra.Command{
		Use:    "pooler",
		Short:  "Supervise PgBouncer in a pooler's pod",
		Args:   cobra.NoArgs,
		Hidden: true,
		RunE: runInPod(func(stop context.Context, log *slog.Logger) error {
			o.Log = log
			if err := o.complete(); err != nil {
				return err
			}
			return pooler.Run(stop, o.Options)
		}),
	}
	flags := command.Flags()
	flags.StringVar(&o.Secret, "secret", "", "name of the Secret with the pooler's configuration")
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "kubeconfig to use in place of the pod's service account")
	flags.StringVar(&o.Listen, "bind-address", "", "address to listen on (default all)")
	flags.StringVar(&o.ConfigFile, "config", filepath.Join(naming.DirInputs, naming.KeyPoolerConfig), "where that configuration is mounted")
	flags.StringVar(&o.Dir, "run-dir", naming.DirRun, "directory for PgBouncer's socket and configuration")
	flags.StringVar(&o.Program, "pgbouncer", naming.PathPgBouncer, "path of PgBouncer")
	return command
}

func (o *poolerOptions) complete() (err error) {
	o.Pod, o.Namespace, o.PodUID = os.Getenv(naming.EnvPodName), os.Getenv(naming.EnvPodNamespace), os.Getenv(naming.EnvPodUID)
	if o.Secret == "" || o.Namespace == "" || o.PodUID == "" {
		return fmt.Errorf("--secret and the environment variables %s and %s are required", naming.EnvPodNamespace, naming.EnvPodUID)
	}
	if o.Ordinal, err = strconv.Atoi(o.Pod[strings.LastIndex(o.Pod, "-")+1:]); err != nil {
		return fmt.Errorf("the environment variable %s must end in an ordinal, and is %q", naming.EnvPodName, o.Pod)
	}
	o.Port = naming.PortPostgres
	config, err := podKubeconfig(o.kubeconfig)
	if err != nil {
		return err
	}
	config.ContentType, config.UserAgent = runtime.ContentTypeProtobuf, "howdah-pooler"
	o.Core, err = coreclient.NewForConfig(config)
	return err
}

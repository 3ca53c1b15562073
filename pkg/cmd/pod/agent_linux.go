package pod

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/howdah-operator/howdah/pkg/internal/agent"
	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

type agentOptions struct {
	config.Options
	kubeconfig string
}

func newAgentCommand() *cobra.Command {
	var o agentOptions
	command := &cobra.Command{
		Use:    "agent",
		Short:  "Supervise PostgreSQL in a member's pod",
		Args:   cobra.NoArgs,
		Hidden: true,
		RunE: runInPod(func(stop context.Context, log *slog.Logger) error {
			o.Log = log
			return o.run(stop)
		}),
	}
	flags := command.Flags()
	addPodFlags(flags, &o.Options)
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "kubeconfig to use in place of the pod's service account")
	flags.StringVar(&o.BindAddress, "bind-address", "", "address to listen on (default all)")
	flags.StringVar(&o.CgroupDir, "cgroup-dir", "/sys/fs/cgroup", "where the container's own cgroup is mounted")
	flags.BoolVar(&o.HugePages, "huge-pages", false, "let PostgreSQL use huge pages, which the pod must request")
	return command
}

func (o *agentOptions) complete() (err error) {
	if o.Cluster == "" {
		return errors.New("--cluster is required")
	}
	for name, value := range map[string]*string{
		naming.EnvPodName: &o.Pod, naming.EnvPodNamespace: &o.Namespace, naming.EnvPodUID: &o.PodUID, naming.EnvPodIP: &o.PodIP,
	} {
		if *value = os.Getenv(name); *value == "" {
			return fmt.Errorf("the environment variable %s is required", name)
		}
	}
	o.MemoryLimit, err = podMemoryLimit()
	return err
}

func (o *agentOptions) run(stop context.Context) error {
	if err := o.complete(); err != nil {
		return err
	}
	kubernetes, err := podKubeconfig(o.kubeconfig)
	if err != nil {
		return err
	}
	reload := make(chan os.Signal, 1)
	signal.Notify(reload, syscall.SIGHUP)
	return agent.Run(stop, agent.Options{Options: o.Options, Kubernetes: kubernetes, Reload: reload})
}

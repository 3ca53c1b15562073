package cli

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"log/slog"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
)

// Without a kubeconfig, cli-runtime would send requests to localhost:8080 and report only that they failed.
func init() { clientcmd.ClusterDefaults.Server = "" }

// targetOptions say which Kubernetes and namespace a command acts on, and how long it waits.
type targetOptions struct {
	kubectl   *genericclioptions.ConfigFlags
	password  string
	verbosity int
	timeout   time.Duration
}

func (o *targetOptions) addFlags(flags *pflag.FlagSet) {
	o.addKubectlFlags(flags)
	flags.DurationVar(&o.timeout, "timeout", cmp.Or(o.timeout, 2*time.Minute), "how long to wait")
}

// withTimeout makes a command's RunE, which calls run with a context that ends after --timeout.
func (o *targetOptions) withTimeout(run func(context.Context, *cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		ctx, cancel := context.WithTimeout(command.Context(), o.timeout)
		defer cancel()
		return run(ctx, command, args)
	}
}

// addKubectlFlags adds kubectl's flags. Help shows only the three most used.
func (o *targetOptions) addKubectlFlags(flags *pflag.FlagSet) {
	kubectl := pflag.NewFlagSet("", pflag.ContinueOnError)
	o.kubectl = genericclioptions.NewConfigFlags(false)
	o.kubectl.Username = new(string)
	o.kubectl.AddFlags(kubectl)
	// v0.1.0 has this flag, so it stays. With cli-runtime's own, a kubeconfig without credentials would cause a prompt.
	kubectl.StringVar(&o.password, "password", "", "password for basic authentication to the API server")
	kubectl.IntVarP(&o.verbosity, "v", "v", 0, "level of logging, up to 7")
	shown := map[string]string{
		"kubeconfig": "path of the kubeconfig file",
		"context":    "kubeconfig context to use",
		"namespace":  "namespace to work in",
	}
	kubectl.VisitAll(func(f *pflag.Flag) {
		f.Usage, f.Hidden = cmp.Or(shown[f.Name], f.Usage), shown[f.Name] == ""
	})
	kubeconfig := kubectl.Lookup("kubeconfig")
	kubeconfig.Value = kubeconfigFlag{kubeconfig.Value, o}
	flags.AddFlagSet(kubectl)
}

// kubeconfigFlag is the value of --kubeconfig. Through it, a command's options can be found from the command.
type kubeconfigFlag struct {
	pflag.Value
	options *targetOptions
}

func targetOf(command *cobra.Command) *targetOptions {
	return command.Flag("kubeconfig").Value.(kubeconfigFlag).options
}

// load reads the kubeconfig, without making a request.
func (o *targetOptions) load() (config *rest.Config, namespace string, err error) {
	if o.verbosity > 7 {
		return nil, "", usageErrorf("-v must be 7 or less: above that, the log would hold the contents of Secrets")
	}
	logFlags := flag.NewFlagSet("", flag.ContinueOnError)
	klog.InitFlags(logFlags)
	if o.verbosity == 0 {
		klog.SetSlogLogger(slog.New(slog.DiscardHandler)) // port forwarding would log the errors that it also returns
	} else if err := logFlags.Set("v", strconv.Itoa(o.verbosity)); err != nil {
		return nil, "", err
	}
	loader := o.kubectl.ToRawKubeConfigLoader()
	if config, err = loader.ClientConfig(); clientcmd.IsEmptyConfig(err) {
		err = errors.New("no Kubernetes is configured. Set KUBECONFIG, or give --kubeconfig")
	}
	if err == nil {
		config.QPS = -1
		if config.Username != "" {
			config.Password = cmp.Or(o.password, config.Password)
		}
		namespace, _, err = loader.Namespace()
	}
	if err != nil {
		return nil, "", exitError{ExitNoAccess, err}
	}
	return config, namespace, nil
}

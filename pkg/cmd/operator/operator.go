// Package operator is the command howdah operator: its flags, and the wiring of the controllers.
package operator

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	eventrecord "k8s.io/client-go/tools/record"
	cliflag "k8s.io/component-base/cli/flag"
	"k8s.io/klog/v2"

	howdahscheme "github.com/howdah-operator/howdah/pkg/client/clientset/versioned/scheme"
	"github.com/howdah-operator/howdah/pkg/internal/controller/operatorstatus"
	"github.com/howdah-operator/howdah/pkg/internal/controller/pgbackup"
	"github.com/howdah-operator/howdah/pkg/internal/controller/pgcluster"
	"github.com/howdah-operator/howdah/pkg/internal/controller/pgdatabase"
	"github.com/howdah-operator/howdah/pkg/internal/controller/pgrestore"
	"github.com/howdah-operator/howdah/pkg/internal/controller/remotepgcluster"
	"github.com/howdah-operator/howdah/pkg/internal/kube"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/operator"
	"github.com/howdah-operator/howdah/pkg/internal/version"
)

const (
	gateCertificates = "AutomaticTLSCertificates"
	publishedImage   = "ghcr.io/howdah-operator/howdah:latest"
	// maxNamespaces bounds the watches, of which each namespace takes one for each kind.
	maxNamespaces = 64
)

type operatorOptions struct {
	kubeconfig string
	namespace  string
	namespaces []string
	gates      map[string]bool
	process    operator.Options
	clusters   pgcluster.Options
}

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	o := &operatorOptions{}
	command := &cobra.Command{
		Use:   "operator",
		Short: "Turn Howdah's resources into Kubernetes objects, and report their status",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := o.validate(); err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(command.Context(), syscall.SIGTERM, os.Interrupt)
			defer stop()
			defer klog.Flush()
			return o.run(ctx)
		},
	}
	flags := command.Flags()
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "path of a kubeconfig (default: $KUBECONFIG, ~/.kube/config, or the pod's own account)")
	flags.StringVar(&o.namespace, "namespace", "", "the only namespace to watch (default: all)")
	flags.StringSliceVar(&o.namespaces, "namespaces", nil, "list of the only namespaces to watch, in place of an operator for all")
	flags.IntVar(&o.process.Workers, "workers", 8, "number of resources of a kind to sync at once")
	flags.DurationVar(&o.clusters.ResyncPeriod, "resync-period", 10*time.Minute, "how often to sync a resource that has not changed")
	flags.Var(cliflag.NewMapStringBool(&o.gates), "feature-gates", "list of NAME=true|false; "+gateCertificates+" is on by default")
	flags.BoolVar(&o.clusters.DatabaseAccess, "database-access", true, "keep the roles and databases that clusters list")
	flags.StringVar(&o.clusters.AgentImage, "image", "", "Howdah's image, from which members copy their agent (default: that of the operator's pod)")
	flags.StringVar(&o.clusters.ClusterDomain, "cluster-domain", "", "DNS domain of the Kubernetes cluster (default: from /etc/resolv.conf)")
	flags.StringVar(&o.process.Address, "http-address", ":8080", "where to serve /healthz, /readyz and /metrics")
	flags.StringVar(&o.process.Lease.Namespace, "leader-election-namespace", "", "namespace of the leader lease (default: that of the operator's pod)")
	flags.DurationVar(&o.process.LeaseDuration, "leader-election-lease-duration", 15*time.Second, "how long a dead leader keeps the lease")

	logFlags := flag.NewFlagSet("", flag.ContinueOnError)
	klog.InitFlags(logFlags)
	flags.AddGoFlag(logFlags.Lookup("v"))
	return command
}

func (o *operatorOptions) validate() error {
	var errs []error
	refuse := func(format string, args ...any) { errs = append(errs, fmt.Errorf(format, args...)) }
	if o.process.Workers < 1 || o.process.Workers > 1000 {
		refuse("--workers must be from 1 to 1000")
	}
	if o.clusters.ResyncPeriod < time.Second {
		refuse("--resync-period must be 1s or more")
	}
	if o.process.LeaseDuration < operator.MinLeaseDuration {
		refuse("--leader-election-lease-duration must be %s or more", operator.MinLeaseDuration)
	}
	if name := o.namespace; name != "" && len(validation.IsDNS1123Label(name)) > 0 {
		refuse("--namespace: %q is not the name of a namespace", name)
	}
	if o.namespace != "" && len(o.namespaces) > 0 {
		refuse("set --namespace or --namespaces, not both")
	}
	if len(o.namespaces) > maxNamespaces {
		refuse("--namespaces takes at most %d. Watch all namespaces instead", maxNamespaces)
	}
	for i, name := range o.namespaces[:min(len(o.namespaces), maxNamespaces)] {
		if len(validation.IsDNS1123Label(name)) > 0 {
			refuse("--namespaces: %q is not the name of a namespace", name)
		} else if slices.Contains(o.namespaces[:i], name) {
			refuse("--namespaces: %q is listed twice", name)
		}
	}
	if name := o.clusters.ClusterDomain; name != "" && len(validation.IsDNS1123Subdomain(name)) > 0 {
		refuse("--cluster-domain: %q is not a domain such as cluster.local", name)
	}
	if klog.V(8).Enabled() {
		refuse("-v must be 7 or less: from 8 on, the log would hold the contents of Secrets")
	}
	for gate := range o.gates {
		if gate != gateCertificates {
			refuse("--feature-gates: there is no gate %q, only %s", gate, gateCertificates)
		}
	}
	return errors.Join(errs...)
}

func (o *operatorOptions) run(ctx context.Context) error {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = o.kubeconfig
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
	if err != nil {
		return fmt.Errorf("finding the API server: %w", err)
	}
	clients, err := kube.NewClients(config)
	if err != nil {
		return err
	}
	if err := o.complete(ctx, clients.Core); err != nil {
		return err
	}
	klog.InfoS("Starting", "version", version.Version, "image", o.clusters.AgentImage, "clusterDomain", o.clusters.ClusterDomain)

	// The default allowance, 25 events and then one in five minutes, would drop the events of a second failover.
	events := eventrecord.NewBroadcaster(eventrecord.WithCorrelatorOptions(eventrecord.CorrelatorOptions{BurstSize: 200, QPS: 1, MaxEvents: 100}))
	events.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: clients.Core.Events(metav1.NamespaceAll)})
	defer events.Shutdown()

	recorder := events.NewRecorder(howdahscheme.Scheme, corev1.EventSource{Component: "howdah"})
	watched := o.namespaces
	if len(watched) == 0 {
		watched = []string{o.namespace}
	}
	caches := kube.NewCaches(clients, watched...)
	for resource, notifier := range map[string]*kube.Notifier{
		"secrets": &caches.UserSecrets, "configmaps": &caches.UserConfigMaps, "services": &caches.UserServices,
	} {
		metadata := clients.Metadata.Resource(corev1.SchemeGroupVersion.WithResource(resource))
		go kube.RunNotifier(ctx, notifier, resource, kube.InNamespaces(metadata.Namespace, watched))
	}
	o.clusters.PlatformAssignsIDs = kube.DetectOpenShift(clients.Core.RESTClient())
	clusters := pgcluster.New(ctx, clients, caches, recorder, o.clusters)
	databases := pgdatabase.New(ctx, clients, caches, recorder, pgdatabase.Options{
		OneNamespace: o.namespace != "", Image: o.clusters.AgentImage, ClusterDomain: o.clusters.ClusterDomain,
		ResyncPeriod: o.clusters.ResyncPeriod, DatabaseAccess: o.clusters.DatabaseAccess,
	})
	backups := pgbackup.New(ctx, clients, caches, recorder)
	restores := pgrestore.New(ctx, clients, caches, recorder, pgrestore.Options{
		DatabaseAccess: o.clusters.DatabaseAccess, AdmittingCluster: databases.AdmittingCluster, TenantInformers: databases.Informers(),
	})
	remotes := remotepgcluster.New(ctx, clients, caches, recorder, o.clusters.ResyncPeriod)
	replica := operator.New(o.process,
		operator.Controller{Name: "pgcluster", Informers: clusters.Informers(), Resources: caches.ClusterInformer, Queue: clusters.Queue},
		operator.Controller{Name: "pgbackup", Informers: backups.Informers(), Resources: caches.BackupInformer, Queue: backups.Queue},
		operator.Controller{Name: "pgdatabase", Informers: databases.Informers(), Resources: caches.DatabaseInformer, Queue: databases.Queue},
		operator.Controller{Name: "census", Informers: databases.Informers(), Queue: databases.Inventory},
		operator.Controller{Name: "pgrestore", Informers: restores.Informers(), Resources: caches.RestoreInformer, Queue: restores.Queue},
		operator.Controller{Name: "remotepgcluster", Informers: remotes.Informers(), Resources: caches.RemoteInformer, Queue: remotes.Queue},
	)
	status, err := operatorstatus.New(ctx, clients, caches, recorder, replica.State,
		operatorstatus.Options{Namespace: o.namespace, Namespaces: o.namespaces, ResyncPeriod: o.clusters.ResyncPeriod})
	if err != nil {
		return err
	}
	return replica.Run(ctx, clients.Coordination, status.Reporter())
}

// complete fills in the defaults that depend on where the operator runs.
func (o *operatorOptions) complete(ctx context.Context, core corev1client.CoreV1Interface) (err error) {
	pod, namespace := os.Getenv(naming.EnvPodName), os.Getenv(naming.EnvPodNamespace)
	if o.clusters.AgentImage == "" && pod != "" {
		if o.clusters.AgentImage, err = operator.OwnImage(ctx, core.Pods(namespace), pod); err != nil {
			return fmt.Errorf("reading the operator's own pod, because --image is not set: %w", err)
		}
	}
	o.clusters.AgentImage = cmp.Or(o.clusters.AgentImage, publishedImage)

	resolvConf, _ := os.ReadFile("/etc/resolv.conf") // without it, the default stands
	o.clusters.ClusterDomain = cmp.Or(o.clusters.ClusterDomain, operator.ClusterDomain(string(resolvConf)), "cluster.local")

	on, set := o.gates[gateCertificates]
	o.clusters.IssueCertificates = on || !set

	// Operators that watch different namespaces must not compete.
	o.process.Lease.Name = strings.TrimSuffix("howdah-"+o.namespace, "-")
	o.process.Lease.Namespace = cmp.Or(o.process.Lease.Namespace, namespace, o.namespace, "howdah-system")
	return nil
}

package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/inspect"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/manifest"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/screen"
)

type createOptions struct {
	targetOptions
	version, image, size, class, database, dryRun string
	members                                       int64
	wait                                          bool
	output                                        format
}

func newCreateCommand(open opener) *cobra.Command {
	o := createOptions{targetOptions: targetOptions{timeout: 10 * time.Minute}}
	command := &cobra.Command{
		Use:   "create NAME",
		Short: "Create a cluster, and wait until it is Ready",
		Example: `  howdah create shop
  howdah create shop --members 2 --size 20Gi --dry-run > shop.yaml`,
		Args: cobra.ExactArgs(1),
		RunE: o.withTimeout(func(ctx context.Context, command *cobra.Command, args []string) error {
			return o.run(ctx, command.OutOrStdout(), command.ErrOrStderr(), open, args[0])
		}),
	}
	flags := command.Flags()
	o.addFlags(flags)
	o.output.addFlag(command)
	flags.StringVar(&o.version, "version", "",
		"version of PostgreSQL, such as 18 or 18.6 (default 18; with --image, the one in its tag, or else 17)")
	flags.StringVar(&o.image, "image", "", "image of that version (default the official one)")
	flags.Int64Var(&o.members, "members", 3, "number of servers, the primary included")
	flags.StringVar(&o.size, "size", "1Gi", "size of each member's volume")
	flags.StringVar(&o.class, "storage-class", "", "class of the volumes (default Kubernetes' own)")
	flags.StringVar(&o.database, "database", "", "name of the database, and of the role that owns it (default app)")
	flags.StringVar(&o.dryRun, "dry-run", "none", "only print the manifest; with =server, once the API server has accepted it")
	flags.Lookup("dry-run").NoOptDefVal = "client"
	completeFlag(command, "dry-run", "none", "client", "server")
	flags.BoolVar(&o.wait, "wait", true, "wait until the cluster is Ready")
	return command
}

// majorInTag matches only where the number must be PostgreSQL's version, as in postgres:18.6 or timescaledb:2.29-pg18.
var majorInTag = regexp.MustCompile(`(?:(?:^|/)postgres(?:ql)?:|:(?:[^/]*-)?pg)(1[5-9])(?:[-.@][^/]*)?$`)

// defaultVersion is the version when none is given. image may be empty.
func defaultVersion(image string) string {
	if image == "" {
		return strconv.Itoa(v1alpha1.NewestMajorVersion)
	}
	if match := majorInTag.FindStringSubmatch(image); match != nil {
		return match[1]
	}
	return "17" // the default of v0.1.0, on which scripts that give only an image rely
}

// manifest holds only what was asked for, as a person would write it.
func (o *createOptions) manifest(name string) map[string]any {
	type object = map[string]any
	metadata, storage := object{"name": name}, object{"size": o.size}
	version := cmp.Or(o.version, defaultVersion(o.image))
	spec := object{"version": version, "members": o.members, "storage": storage}
	if major, err := strconv.ParseInt(version, 10, 32); err == nil {
		spec["version"] = major
	}
	set := func(into object, key, given string, value any) {
		if given != "" {
			into[key] = value
		}
	}
	set(metadata, "namespace", *o.kubectl.Namespace, *o.kubectl.Namespace)
	set(storage, "storageClassName", o.class, o.class)
	set(spec, "image", o.image, o.image)
	set(spec, "roles", o.database, []any{object{"name": o.database}})
	set(spec, "databases", o.database, []any{object{"name": o.database, "owner": o.database}})
	return object{"apiVersion": v1alpha1.SchemeGroupVersion.String(), "kind": "PGCluster", "metadata": metadata, "spec": spec}
}

func (o *createOptions) run(ctx context.Context, out, errOut io.Writer, open opener, name string) error {
	given := o.manifest(name)
	if _, errs := manifest.Check(given, nil); len(errs) > 0 {
		return usageErrorf("%s", strings.NewReplacer("metadata.name", "NAME", "spec.storage.size", "--size", "spec.storage.storageClassName", "--storage-class",
			"spec.databases[0].name", "--database", "spec.roles[0].name", "--database", "spec.version", "--version", "spec.members", "--members",
			"spec.image", "--image").Replace(errs[0].String()))
	}
	var options metav1.CreateOptions
	printed := cmp.Or(o.output, formatYAML)
	switch o.dryRun {
	case "client":
		return printed.print(out, given, nil)
	case "server":
		options.DryRun = []string{metav1.DryRunAll}
	case "none":
	default:
		return usageErrorf("--dry-run is %q, and must be none, client or server", o.dryRun)
	}
	source, err := open(&o.targetOptions)
	if err != nil {
		return err
	}
	cluster, err := manifest.Decode[v1alpha1.PGCluster](given)
	if err != nil {
		return err
	}
	applied, _ := json.Marshal(given) // it has just been decoded
	metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, corev1.LastAppliedConfigAnnotation, string(applied))
	if cluster, err = source.Howdah.HowdahV1alpha1().PGClusters(source.Namespace).Create(ctx, cluster, options); err != nil {
		return err
	} else if options.DryRun != nil {
		return printed.print(out, given, nil)
	}
	progress := out
	if o.output != "" {
		progress = errOut
	}
	fmt.Fprintf(progress, "Created PGCluster %s in namespace %s.\n", name, source.Namespace)
	if o.wait {
		if cluster, err = awaitReady(ctx, progress, source, cluster); err != nil {
			return fmt.Errorf("%w. The cluster stays. See: howdah why %s -n %s", err, name, source.Namespace)
		}
	}
	cluster.SetGroupVersionKind(v1alpha1.SchemeGroupVersion.WithKind("PGCluster"))
	cluster.ManagedFields = nil
	return o.output.print(out, cluster, func(screen.Screen) {
		for _, role := range cluster.Status.Roles {
			fmt.Fprintf(out, "\nApplications connect with the key uri of Secret %s. For a session of your own:\n  howdah psql %s -n %s\n", role.SecretName, name, source.Namespace)
		}
	})
}

// awaitReady prints each member's progress, and each new failure.
func awaitReady(ctx context.Context, out io.Writer, source inspect.Source, cluster *v1alpha1.PGCluster) (*v1alpha1.PGCluster, error) {
	return awaitReadyWhen(ctx, out, source, cluster, func(*v1alpha1.PGCluster) (bool, error) { return true, nil })
}

// awaitReadyWhen heeds a status only if current says that it is about what was asked for. An error of that ends the wait.
func awaitReadyWhen(ctx context.Context, out io.Writer, source inspect.Source, cluster *v1alpha1.PGCluster,
	current func(*v1alpha1.PGCluster) (bool, error),
) (*v1alpha1.PGCluster, error) {
	start, said := source.Now(), map[string]string{}
	say := func(subject, text string) {
		if text != "" && said[subject] != text {
			said[subject] = text
			fmt.Fprintf(out, "%5.0fs  %s\n", source.Now().Sub(start).Seconds(), screen.Clean(text))
		}
	}
	err := wait.PollUntilContextCancel(ctx, 500*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		latest, err := source.Howdah.HowdahV1alpha1().PGClusters(cluster.Namespace).Get(ctx, cluster.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return false, err
		} else if err != nil {
			return false, nil // the API server may come back
		}
		cluster = latest
		conditions := cluster.Status.Conditions
		if len(conditions) == 0 && source.Now().Sub(start) > 5*time.Second {
			say("", "The operator has not answered. Is it running?")
		}
		if isCurrent, err := current(cluster); !isCurrent || err != nil {
			return false, err
		}
		for _, m := range cluster.Status.Members {
			if slices.Contains([]string{"Pending", "Initializing", "Primary", "Cloning", "Streaming"}, m.State) { // other states pass too quickly to be worth a line
				say(m.Name, m.Name+": "+m.State)
			}
		}
		if degraded := meta.FindStatusCondition(conditions, v1alpha1.ConditionDegraded); degraded != nil {
			say("", degraded.Message)
		}
		if meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionStalled) {
			return false, errors.New("the operator refuses the spec")
		}
		return meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionReady), nil
	})
	if wait.Interrupted(err) {
		return nil, errors.New("gave up waiting")
	} else if err == nil {
		say("", fmt.Sprintf("%s is Ready, on PostgreSQL %s.", cluster.Name, cluster.Status.PostgresVersion))
	}
	return cluster, err
}

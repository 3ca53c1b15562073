package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	howdahclient "github.com/howdah-operator/howdah/pkg/client/clientset/versioned/typed/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

func newRotateCommand() *cobra.Command {
	var o targetOptions
	command := &cobra.Command{
		Use:   "rotate PGDATABASE",
		Short: "Give a tenant a new login, and keep the old one valid for its grace period",
		Args:  cobra.ExactArgs(1),
		RunE: o.withTimeout(func(ctx context.Context, command *cobra.Command, args []string) error {
			databases, err := o.databases()
			if err != nil {
				return err
			}
			return rotate(ctx, command.OutOrStdout(), databases, args[0])
		}),
	}
	o.addFlags(command.Flags())
	command.Flags().Lookup("namespace").Usage = "namespace of the PGDatabase"
	command.Flags().Lookup("timeout").Usage = "how long to wait for the new login"
	return command
}

// databases needs no permission on any PGCluster.
func (o *targetOptions) databases() (howdahclient.PGDatabaseInterface, error) {
	config, namespace, err := o.load()
	if err != nil {
		return nil, err
	}
	client, err := howdahclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return client.PGDatabases(namespace), nil
}

func rotate(ctx context.Context, out io.Writer, databases howdahclient.PGDatabaseInterface, name string) error {
	request := time.Now().UTC().Format(time.RFC3339Nano)
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, naming.AnnotationRotate, request)
	database, err := databases.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	if err != nil {
		return err
	}
	err = wait.PollUntilContextCancel(ctx, 200*time.Millisecond, false, func(ctx context.Context) (bool, error) {
		latest, err := databases.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		database = latest
		// If somebody else has made a later request, carrying that out satisfies this one too.
		done := database.Status.Rotation.ObservedRequest
		return done == request || done != "" && done == database.Annotations[naming.AnnotationRotate], nil
	})
	if err != nil {
		cause := "Is the operator running?"
		if ready := meta.FindStatusCondition(database.Status.Conditions, v1alpha1.ConditionReady); ready != nil && ready.Message != "" {
			cause = ready.Message
		}
		return fmt.Errorf("gave up waiting: %w. The request stands, and the old login stays valid meanwhile. %s", err, cause)
	}
	fmt.Fprintf(out, "Secret %s has a new login.\n", database.Status.SecretName)
	if end := database.Status.Rotation.GraceEndTime; end != nil {
		fmt.Fprintf(out, "The old one stays valid until %s.\n", end.UTC().Format(time.RFC3339))
	}
	return nil
}

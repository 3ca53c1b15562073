package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

func newRotateTokenCommand() *cobra.Command {
	var o targetOptions
	command := &cobra.Command{
		Use:   "rotate-token CLUSTER",
		Short: "Replace the agents' token and the replication password, with no failover",
		Args:  cobra.ExactArgs(1),
		RunE: o.withTimeout(func(ctx context.Context, command *cobra.Command, args []string) error {
			t, err := o.connect(args[0])
			if err != nil {
				return err
			}
			return t.rotateToken(ctx, command.OutOrStdout())
		}),
	}
	o.addFlags(command.Flags())
	return command
}

func (t *target) rotateToken(ctx context.Context, out io.Writer) error {
	secrets, name := t.core.Secrets(t.namespace), naming.AgentSecret(t.cluster)
	before, err := secrets.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, naming.AnnotationRotateToken, time.Now().UTC().Format(time.RFC3339Nano))
	if _, err := t.clusters.Patch(ctx, t.cluster, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return err
	}
	err = awaitStep(ctx, "the rotation, which goes on", func(ctx context.Context) error {
		secret, errSecret := secrets.Get(ctx, name, metav1.GetOptions{})
		cluster, errCluster := t.clusters.Get(ctx, t.cluster, metav1.GetOptions{})
		if err := errors.Join(errSecret, errCluster); err != nil {
			return err
		}
		begun := string(secret.Data[naming.KeyRotation])
		switch c := meta.FindStatusCondition(cluster.Status.Conditions, "Token"+v1alpha1.ConditionProgressing); {
		case c != nil && c.Status == metav1.ConditionTrue:
			return errors.New(c.Message)
		case begun == string(before.Data[naming.KeyRotation]) || begun != cluster.Annotations[naming.AnnotationRotateToken],
			len(secret.Data[naming.KeyNextToken])+len(secret.Data[naming.KeyPreviousToken]) > 0:
			return errors.New("the operator has not answered. Check that it runs, and that the cluster is not paused")
		}
		return nil
	})
	if err == nil {
		fmt.Fprintf(out, "%s has a new token, and refuses the old one.\n", t.cluster)
	}
	return err
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	howdahclient "github.com/howdah-operator/howdah/pkg/client/clientset/versioned/typed/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

type backupOptions struct {
	targetOptions
	name, kind string
	repository repositoryFlag
	wait       bool
}

func newBackupCommand() *cobra.Command {
	o := backupOptions{targetOptions: targetOptions{timeout: 24 * time.Hour}}
	command := &cobra.Command{
		Use:   "backup CLUSTER",
		Short: "Take a backup now, and show its progress",
		Args:  cobra.ExactArgs(1),
		RunE: o.withTimeout(func(ctx context.Context, command *cobra.Command, args []string) error {
			return o.run(ctx, command.OutOrStdout(), args[0])
		}),
	}
	flags := command.Flags()
	o.addFlags(flags)
	flags.StringVar(&o.name, "name", "", "name of the PGBackup (default the cluster's, with the time)")
	flags.StringVar(&o.kind, "type", "", "Full or Incremental (default chosen)")
	completeFlag(command, "type", "Full", "Incremental")
	o.repository.addTo(command, "First or Second (default First)")
	flags.BoolVar(&o.wait, "wait", true, "wait until the backup has ended")
	return command
}

func (o *backupOptions) run(ctx context.Context, out io.Writer, name string) error {
	kind, known := map[string]v1alpha1.BackupType{"": "", "full": v1alpha1.BackupFull, "incremental": v1alpha1.BackupIncremental}[strings.ToLower(o.kind)]
	if !known {
		return usageErrorf("--type is %q, and must be Full or Incremental", o.kind)
	}
	t, err := o.connect(name)
	if err != nil {
		return err
	}
	cluster, err := t.clusters.Get(ctx, name, metav1.GetOptions{})
	switch {
	case err != nil:
		return err
	case cluster.Spec.Backup == nil:
		return fmt.Errorf("cluster %s has no spec.backup, so there is nowhere to put a backup", name)
	case cluster.Spec.Hibernated:
		return fmt.Errorf("cluster %s is hibernated. Set spec.hibernated to false first", name)
	}
	targets, err := o.repository.targets(cluster)
	if err != nil {
		return err
	}
	spec := v1alpha1.PGBackupSpec{ClusterRef: v1alpha1.LocalReference{Name: name}, Type: kind}
	dated := naming.DatedBackup(name, time.Now())
	if targets[0].Name == agentapi.SecondRepository {
		spec.Repository, dated = v1alpha1.RepositorySecond, dated+naming.SecondBackupSuffix
	}
	backup, err := t.backups.Create(ctx, &v1alpha1.PGBackup{
		// With these labels, the PGBackup is deleted when its backup expires.
		ObjectMeta: metav1.ObjectMeta{Name: cmp.Or(o.name, dated), Labels: naming.ClusterLabels(name)},
		Spec:       spec,
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "Created PGBackup %s.\n", backup.Name)
	if !o.wait {
		return nil
	}
	return followBackup(ctx, out, t.backups, backup.Name)
}

// followBackup prints each change of a backup's status until it has ended.
func followBackup(ctx context.Context, out io.Writer, backups howdahclient.PGBackupInterface, name string) error {
	var said string
	var failure error
	err := awaitStep(ctx, "the backup, which goes on", func(ctx context.Context) error {
		backup, err := backups.Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			failure = err
			return nil
		} else if err != nil {
			return err
		}
		status := backup.Status
		message := ptr.Deref(meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady), metav1.Condition{}).Message
		switch status.Phase {
		case "":
			return errors.New("the operator has not answered")
		case v1alpha1.BackupCompleted:
			const mebibyte = 1 << 20
			fmt.Fprintf(out, "%s backup %s is complete: %.1f MiB of database, %.1f MiB added to the repository.\n",
				status.Type, name, float64(status.DatabaseBytes)/mebibyte, float64(status.StoredBytes)/mebibyte)
			if message != "" {
				failure = errors.New(message)
			}
			return nil
		case v1alpha1.BackupFailed, v1alpha1.BackupExpired:
			failure = fmt.Errorf("backup %s: %s", name, message)
			return nil
		case v1alpha1.BackupRunning:
			message = fmt.Sprintf("%s: %d%%", message, status.PercentDone)
		}
		if message != said {
			said = message
			fmt.Fprintln(out, message)
		}
		return errors.New(message)
	})
	return cmp.Or(err, failure)
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// replaceCluster checks the replacement of source, and carries it out.
func (o *restoreOptions) replaceCluster(ctx context.Context, command *cobra.Command, source, restored *v1alpha1.PGCluster,
	backups []v1alpha1.PGBackup,
) error {
	cluster, restore, progress := source.Name, restored.Spec.Bootstrap.Restore, command.ErrOrStderr()
	if window := behindWindow(source, restore); wantsLatest(source, restore) && window != nil && !hasGoneBack(source) {
		return fmt.Errorf("archiving is behind, so the latest commits would be left out: %s. Fix that, resuming the cluster if it is hibernated, or choose a --time", describeWindow(window))
	}
	t, err := o.open(ctx, cluster)
	if err != nil {
		return err
	}
	if !o.dryRun {
		if err := o.agreeToReplace(command, cluster); err != nil {
			return err
		}
	}
	r := &replacement{target: t, progress: progress, flags: o.repeatedFlags(t.namespace)}
	archives, err := r.check(ctx, source, restored)
	if err != nil {
		return fmt.Errorf("nothing was changed, because %w", err)
	}
	ignoreArchives(restored, archives, backups)
	if err := o.output.print(command.OutOrStdout(), restored, nil); err != nil {
		return err
	}
	if o.dryRun {
		fmt.Fprintln(progress, "Nothing was changed. "+wholeReplacement(cluster))
		return nil
	}
	return r.run(ctx, source, restored)
}

func wholeReplacement(cluster string) string {
	return "--replace without --database stops cluster " + cluster + ", and restores all of its databases and tenants."
}

// agreeToReplace asks at a terminal. A script is not asked, but with --before it must say --yes: an event is about one
// database, so --database has more likely been forgotten.
func (o *restoreOptions) agreeToReplace(command *cobra.Command, cluster string) error {
	if _, typed := terminal(command.InOrStdin()); o.yes || !typed && o.before == "" {
		return nil
	}
	fmt.Fprintln(command.ErrOrStderr(), wholeReplacement(cluster))
	if !confirm(command) {
		return errors.New("nothing was changed. Add --database to restore only that, or --yes to replace the whole cluster")
	}
	return nil
}

// replacement restores a cluster under its own name. No step destroys data, and until the old resource is deleted the
// command can simply be run again.
type replacement struct {
	*target
	progress io.Writer
	// flags are for the command that undoes it.
	flags string
}

// run carries out the replacement. check must have passed.
func (r *replacement) run(ctx context.Context, old, restored *v1alpha1.PGCluster) error {
	if err := r.stop(ctx); err != nil {
		return fmt.Errorf("%w. Nothing is lost: run this command again", err)
	}
	if err := r.confirmArchived(ctx, restored.Spec.Bootstrap.Restore); err != nil && !hasGoneBack(old) {
		wasHibernated := old.Spec.Hibernated && old.Annotations[naming.AnnotationReplacing] == ""
		undo := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: null}}, "spec": {"hibernated": %t}}`, naming.AnnotationReplacing, wasHibernated)
		_, errUndo := r.clusters.Patch(ctx, r.cluster, types.MergePatchType, undo, metav1.PatchOptions{})
		return errors.Join(err, errUndo)
	}
	if err := r.vacate(ctx); err != nil {
		return fmt.Errorf("%w. Nothing is lost: run this command again", err)
	}
	if err := r.recreate(ctx, old, restored); err != nil {
		return fmt.Errorf("%w. Once PGCluster %s is gone, apply the manifest that was printed", err, old.Name)
	}
	fmt.Fprintf(r.progress, "Restoring %s. Its subscriptions and pg_cron jobs start disabled: howdah status lists any, with the SQL to enable them.\n", old.Name)
	if backup := old.Status.Backup; backup != nil && backup.Archive != "" {
		fmt.Fprintf(r.progress, "To undo this afterwards: howdah restore pgcluster/%s %s --archive %s --replace\n", old.Name, r.flags, backup.Archive)
	}
	return r.awaitRestored(ctx)
}

func (r *replacement) members() metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: labels.Set(naming.MemberSelector(r.cluster)).String()}
}

// stop stops the members, which archives their last WAL.
func (r *replacement) stop(ctx context.Context) error {
	fmt.Fprintf(r.progress, "Stopping %s.\n", r.cluster)
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: "true"}}, "spec": {"hibernated": true}}`, naming.AnnotationReplacing)
	if _, err := r.clusters.Patch(ctx, r.cluster, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return err
	}
	return awaitStep(ctx, "the members to stop", func(ctx context.Context) error {
		cluster, err := r.clusters.Get(ctx, r.cluster, metav1.GetOptions{})
		if err != nil {
			return err
		}
		pods, err := r.core.Pods(r.namespace).List(ctx, r.members())
		switch {
		case err != nil:
			return err
		case cluster.Status.ObservedGeneration != cluster.Generation:
			return errors.New("the operator has not answered")
		case len(pods.Items) > 0:
			return fmt.Errorf("pod %s is still there", pods.Items[0].Name)
		}
		return nil
	})
}

// vacate removes everything through which the new cluster would find the stopped members' data.
func (r *replacement) vacate(ctx context.Context) error {
	claims, err := r.core.PersistentVolumeClaims(r.namespace).List(ctx, r.members())
	if err != nil {
		return err
	}
	for _, claim := range claims.Items {
		if err := r.setAside(ctx, &claim); err != nil {
			return fmt.Errorf("setting claim %s aside: %w", claim.Name, err)
		}
	}
	if err := r.leases.Delete(ctx, naming.Lease(r.cluster), metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

func asideClaim(cluster string, claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	aside := &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{
			Name: naming.AsideClaim(claim.Name, string(claim.UID)), Labels: map[string]string{naming.LabelSetAsideFrom: cluster},
		},
		Spec: *claim.Spec.DeepCopy(),
	}
	// A claim that requests more than the volume has so far would not bind to it.
	if size, ok := claim.Status.Capacity[corev1.ResourceStorage]; ok {
		aside.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: size}
	}
	return aside
}

// setAside frees a claim's name. Its volume moves straight to another claim, so it is never released and its reclaim
// policy never applies.
func (r *replacement) setAside(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	claims := r.core.PersistentVolumeClaims(r.namespace)
	if claim.Spec.VolumeName != "" {
		if err := r.rebind(ctx, claim); err != nil {
			return err
		}
	}
	err := claims.Delete(ctx, claim.Name, metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(claim.UID))})
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	return awaitStep(ctx, "the claim to go", func(ctx context.Context) error {
		_, err := claims.Get(ctx, claim.Name, metav1.GetOptions{})
		return errorUnlessGone(err)
	})
}

func (r *replacement) rebind(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	claims, volumes := r.core.PersistentVolumeClaims(r.namespace), r.core.PersistentVolumes()
	volume, err := volumes.Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	want := asideClaim(r.cluster, claim)
	aside, err := claims.Create(ctx, want, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		aside, err = claims.Get(ctx, want.Name, metav1.GetOptions{})
	}
	if err != nil {
		return err
	}
	if ref := volume.Spec.ClaimRef; ref != nil && ref.UID != claim.UID && ref.UID != aside.UID {
		return fmt.Errorf("its volume %s belongs to claim %s/%s", volume.Name, ref.Namespace, ref.Name)
	}
	patch := fmt.Appendf(nil, `{"spec": {"claimRef": {"namespace": %q, "name": %q, "uid": %q, "resourceVersion": null}}}`, r.namespace, aside.Name, aside.UID)
	if _, err := volumes.Patch(ctx, volume.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return err
	}
	if err := awaitStep(ctx, "claim "+aside.Name+" to be bound", func(ctx context.Context) error {
		aside, err := claims.Get(ctx, aside.Name, metav1.GetOptions{})
		if err == nil && aside.Status.Phase != corev1.ClaimBound {
			return fmt.Errorf("it is %s", aside.Status.Phase)
		}
		return err
	}); err != nil {
		return err
	}
	fmt.Fprintf(r.progress, "The volume of claim %s is kept as claim %s.\n", claim.Name, aside.Name)
	return nil
}

// recreate deletes the old PGCluster and creates the new one. It leaves the Services and Secrets for the new one to
// adopt, whatever the deletion policy.
func (r *replacement) recreate(ctx context.Context, old, restored *v1alpha1.PGCluster) error {
	if err := r.clusters.Delete(ctx, old.Name, metav1.DeleteOptions{
		PropagationPolicy: ptr.To(metav1.DeletePropagationOrphan), Preconditions: metav1.NewUIDPreconditions(string(old.UID)),
	}); err != nil {
		return err
	}
	if err := awaitStep(ctx, "the old PGCluster to go", func(ctx context.Context) error {
		cluster, err := r.clusters.Get(ctx, old.Name, metav1.GetOptions{})
		if err == nil && cluster.UID != old.UID {
			return nil // if something else has taken the name, the create will fail
		}
		return errorUnlessGone(err)
	}); err != nil {
		return err
	}
	_, err := r.clusters.Create(ctx, restored, metav1.CreateOptions{})
	return err
}

func (r *replacement) awaitRestored(ctx context.Context) error {
	var said string
	var refusal error
	err := awaitStep(ctx, "the restore, which goes on", func(ctx context.Context) error {
		cluster, err := r.clusters.Get(ctx, r.cluster, metav1.GetOptions{})
		if err != nil {
			return err
		}
		conditions := cluster.Status.Conditions
		if meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionAvailable) {
			fmt.Fprintf(r.progress, "%s is restored, and %s is its primary.\n", r.cluster, cluster.Status.Primary)
			return nil
		}
		ready := ptr.Deref(meta.FindStatusCondition(conditions, v1alpha1.ConditionReady), metav1.Condition{})
		message := ready.Message
		if ready.Reason == string(agentapi.ReasonRestoreRefused) || meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionStalled) {
			refusal = fmt.Errorf("%s. To try again: kubectl -n %s edit pgcluster %s", message, r.namespace, r.cluster)
			return nil
		}
		if message != said {
			said = message
			fmt.Fprintln(r.progress, message)
		}
		return errors.New(message)
	})
	return cmp.Or(err, refusal)
}

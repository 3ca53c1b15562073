package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/inspect"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/manifest"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/screen"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/rollout"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/status"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/validation"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

func (p *Plan) newCluster(ctx context.Context, source inspect.Source, stored map[string]any) error {
	cluster, err := manifest.Decode[v1alpha1.PGCluster](stored)
	if err != nil {
		return err
	}
	cluster.Namespace = p.Namespace
	look, err := source.Look(ctx, cluster, false)
	if err != nil {
		return err
	}
	created, _ := status.Assess(cluster, state.Objects{NamedAccounts: look.NamedAccounts}, source.Now())
	// This is only a warning, since the account may be among the manifests that are applied with the cluster.
	for _, refusal := range validation.AccountName(cluster, created.Accounts.Set) {
		p.warn("%s.", refusal.Detail)
	}
	p.step(Create, "Create %s from %s, with %s each and durability %s.",
		state.JoinNames(created.Members), created.Image.Name, describeVolumes(cluster.Spec.Storage), resources.Durability(&cluster.Spec))
	switch spec := &cluster.Spec; {
	case spec.Branch != nil && (len(look.Claims) > 0 || look.Lease != nil):
		p.warn("An earlier cluster of this name has left its data, which a branch would discard, so this one would not start. Give it another name.")
	case spec.Branch != nil:
		p.step(Create, "Copy %s, and remove its passwords and its connections to other servers.", state.SourceOf(cluster))
	case len(look.Claims) > 0:
		p.step(Create, "Take back the data in %s that an earlier cluster of this name left.", screen.Count(len(look.Claims), "claim"))
		if initdb := spec.Bootstrap.Initdb; initdb != nil && len(initdb.SQL)+len(initdb.Scripts) > 0 {
			p.warn("The SQL in spec.bootstrap.initdb will not run, since that data exists.")
		}
	case look.Lease != nil:
		p.warn("Lease %s records an earlier cluster of this name, whose volumes are gone, so this one would report DataLost and not start. "+
			"To start afresh, first run: kubectl -n %s delete lease %[1]s", look.Lease.Name, p.Namespace)
	case spec.Standby != nil:
		p.step(Create, "Copy the source, and follow it.")
	case spec.Bootstrap.Restore != nil:
		p.step(Create, "Restore the backup.")
	case spec.Bootstrap.Import != nil:
		p.step(Create, "Check the source, and import its roles and databases.")
	}
	p.checkClass(ctx, source, cluster.Spec.Storage, false)
	if wal := cluster.Spec.Storage.WAL; wal != nil {
		p.checkClass(ctx, source, v1alpha1.Storage{StorageClassName: wal.StorageClassName}, false)
	}
	p.warnOfUnlistedRoles(cluster)
	p.checkReferences(ctx, source, &cluster.Spec)
	p.checkCA(ctx, source, string(cluster.Spec.TLS.CASecretName))
	return nil
}

func (p *Plan) editCluster(ctx context.Context, source inspect.Source, live, edited *v1alpha1.PGCluster) error {
	look, err := source.Look(ctx, live, false)
	if err == nil {
		err = look.Denied
	}
	if err != nil {
		return err
	}
	was, next := &live.Spec, &edited.Spec
	before, _ := status.Assess(live, look.Objects, source.Now())
	if err := source.FindAccounts(ctx, edited, &look.Objects); err != nil {
		return err
	}
	after, _ := status.Assess(edited, look.Objects, source.Now())
	change := rollout.ChangeOf(live, next)
	if change.Refusal != nil {
		p.Errors = []manifest.FieldError{{Field: change.Refusal.Field, Message: change.Refusal.Detail}}
		return nil
	}
	if p.Errors = manifest.FieldErrors(after.Invalid.Pod); len(p.Errors) > 0 {
		return nil
	}
	if next.Paused {
		p.warn("spec.paused is set, so none of this happens until it is removed.")
	}
	if next.DeletionPolicy == v1alpha1.DeletionPolicyDelete && was.DeletionPolicy != next.DeletionPolicy {
		p.warn("Deleting the cluster will delete its volumes and credentials.")
	}
	if state.RefreshDue(edited) {
		p.warn("The annotation %s has a new value, so the branch's data is discarded, and its source is copied again.", naming.AnnotationRefresh)
	}
	if was.Backup != nil && next.Backup == nil {
		p.warn("Archiving and backups stop, so nothing from now on can be restored.")
	} else if was.Backup != nil && was.Backup.Second != nil && next.Backup.Second == nil {
		p.warn("Archiving and backups to the second repository stop. What it holds stays there.")
	}
	if from, to := resources.Durability(was), resources.Durability(next); from != to {
		p.step(Update, "Change durability from %s to %s.", from, to)
		if to == v1alpha1.DurabilityPreferred {
			p.warn("With no standby left, commits will be acknowledged from one disk.")
		}
	}
	if change.CallsOff {
		p.step(Update, "Call off the upgrade.")
	}
	if change.Promotes {
		p.step(Promote, "Stop following the source, and take writes.")
		p.warn("What the source commits afterwards never arrives. Stop its clients first: the promotion waits until it is idle.")
	}
	p.editStorage(ctx, source, look, next)

	newImage, upgrades := before.Image.Name != after.Image.Name, change.To > 0
	sameExtensions := p.editExtensionImages(was.ExtensionImages, next.ExtensionImages, newImage, upgrades)
	sameImage := !newImage && !upgrades && sameExtensions
	p.editModules(ctx, source, before, next, sameImage)

	primary := look.Pods[look.Status.Primary]
	p.checkRoleUses(ctx, source, primary, live, edited)
	p.checkSessionParameters(ctx, source, primary, changedRoleParameters(was.Roles, next.Roles), refusalForRole, sameImage)
	if sameImage {
		p.checkUpdatePaths(ctx, source, primary, was, next, !p.mayGainModules(before))
	}
	p.checkReferences(ctx, source, next)
	p.editAccess(ctx, source, live, edited)
	p.warnOfLockouts(ctx, source, was.Tenants.NamespaceSelector, next.Tenants.NamespaceSelector)

	var restarts restarts
	if !next.Hibernated {
		restarts = p.editSettings(ctx, source, look, next, sameImage)
	}
	switch {
	case next.Hibernated && was.Hibernated:
		p.warn("The cluster is hibernated, so its members apply this when it resumes.")
	case next.Hibernated:
		p.step(Hibernate, "Stop the standbys, and then the primary. Volumes, Services and credentials stay.")
	case was.Hibernated:
		p.step(Resume, "Start the primary, and then the standbys. Then roll out the edits that were made meanwhile.")
	case change.To > 0:
		p.upgrade(change, after)
		p.warnOfUpgradeSlots(ctx, source, look, change.From, int(next.Members))
	case live.Status.SystemID == "":
		p.step(Update, "Go on creating the cluster, from this spec.")
	default:
		p.roll(before.Rollout, after, restarts)
		p.warnOfRollout(look, after)
	}
	// An upgrade empties unlogged tables as a switchover does, even with one member. A standby cluster has no rows in them.
	if (p.switchover || p.Effect == Upgrade) && was.Standby == nil && len(p.Errors) == 0 {
		if warning := UnloggedWarning(ctx, source, primary); warning != "" {
			if next.Members == 1 && !p.switchover {
				warning = "A major upgrade acts on unlogged tables as a switchover does. " + warning
			}
			p.warn("%s", warning)
		}
	}
	p.editPooler(was.Pooler, next.Pooler)
	p.editNamedPoolers()
	return nil
}

func (p *Plan) upgrade(change rollout.Change, after *state.Plan) {
	p.step(Upgrade, "Check the upgrade from PostgreSQL %d to %d, while %[1]d still serves. If the check fails, it stops here, and the edit can be reverted.", change.From, change.To)
	if after.Rollout.Window == rollout.WindowClosed {
		p.awaitWindow(after)
	}
	p.step(Upgrade, "Give each member in turn a pod that holds both versions.")
	p.step(Upgrade, "Stop the primary, run pg_upgrade, and start the new version. Clients cannot connect meanwhile.")
	p.step(Upgrade, "Upgrade the standbys in place, or clone any that cannot be. Gather statistics.")
	p.warn("Once the new version has served, there is no way back but a restore.")
}

func (p *Plan) awaitWindow(after *state.Plan) {
	p.step(Update, "Wait for the maintenance window, which opens at %s.", screen.Time(after.Window.Changes))
}

// roll simulates the rollout: it asks the operator's planner for one step after another, and assumes that each
// succeeds.
func (p *Plan) roll(before rollout.Cluster, after *state.Plan, restarts restarts) {
	c := after.Rollout
	c.Members, c.Undecided = slices.Clone(c.Members), false
	var added []string
	for i := range c.Members {
		m := &c.Members[i]
		if !m.Leaving && !m.Voter && !slices.ContainsFunc(before.Members, func(old rollout.Member) bool { return old.Name == m.Name && !old.Leaving }) {
			added, *m = append(added, m.Name), rollout.Member{Name: m.Name, Rack: m.Rack, Health: rollout.Up, Voter: true}
			continue
		}
		// A standby cannot lower a limit until the primary has.
		m.Reconfigured = m.Reconfigured || len(restarts.names) > len(restarts.lowered) || m.Primary && len(restarts.lowered) > 0
		m.InPlace = m.InPlace || m.Primary && len(restarts.lowered) > 0
	}
	if len(added) > 0 {
		p.step(Scale, "Add %s, cloned from the primary.", strings.Join(added, ", "))
	}
	index := func(name string) int {
		return slices.IndexFunc(c.Members, func(m rollout.Member) bool { return m.Name == name })
	}
	alone := func() bool {
		return !slices.ContainsFunc(c.Members, func(m rollout.Member) bool { return !m.Primary && !m.Leaving })
	}
	handOver := func(m *rollout.Member) {
		p.switchover, m.Primary = true, false
		if i := slices.IndexFunc(c.Members, func(other rollout.Member) bool { return other.Name != m.Name && !other.Leaving }); i >= 0 {
			c.Members[i].Primary = true
		}
	}
	for range 10 * len(c.Members) { // far more than any member needs
		step := rollout.Next(c)
		i := index(cmp.Or(step.Blocker, step.Member))
		if step.Do == rollout.Finish || i < 0 {
			return
		}
		switch m := &c.Members[i]; step.Do {
		case rollout.Restart, rollout.Rebuild:
			switch {
			case step.Do == rollout.Rebuild:
				p.step(RollingRestart, "Give %s a new volume, as was asked for earlier.", m.Name)
			case m.Primary && alone():
				p.step(Restart, "Restart %s, the only member. Clients cannot connect meanwhile.", m.Name)
			default:
				p.step(RollingRestart, "Restart %s.", m.Name)
			}
			*m = rollout.Member{Name: m.Name, Rack: m.Rack, Health: rollout.Up, Voter: true, Primary: m.Primary, Leaving: m.Leaving, Outdated: m.Outdated && !step.Update}
		case rollout.RestartInPlace:
			p.step(map[bool]Effect{true: Restart, false: RollingRestart}[alone()], "Restart PostgreSQL on the primary, %s, in place. Clients cannot connect meanwhile.", m.Name)
			for j := range c.Members {
				c.Members[j].Reconfigured, c.Members[j].InPlace = j != i, false
			}
		case rollout.SwitchOver:
			p.step(RollingRestart, "Switch over from %s to a standby. Writes pause, and sessions on the primary end.", m.Name)
			handOver(m)
		case rollout.Remove:
			if m.Primary {
				p.step(Scale, "Switch over from %s to a member that stays. Writes pause, and sessions on the primary end.", m.Name)
				handOver(m)
			}
			if after.Cluster.Spec.Storage.WAL == nil {
				p.step(Scale, "Remove %s. Its claim, %s, is kept.", m.Name, naming.Claim(m.Name))
			} else {
				p.step(Scale, "Remove %s. Its claims, %s and %s, are kept.", m.Name, naming.Claim(m.Name), naming.WALClaim(m.Name))
			}
			c.Members = slices.Delete(c.Members, i, i+1)
		case rollout.AwaitMember:
			if m.Leaving {
				c.Members = slices.Delete(c.Members, i, i+1)
			} else {
				p.step(Update, "Wait until %s is ready, which it is not now.", m.Name)
				m.Health, m.Voter, m.Gone = rollout.Up, true, false
			}
		case rollout.AwaitWindow:
			p.awaitWindow(after)
			c.Window = rollout.WindowOpen
		case rollout.AwaitSlots:
			p.step(Update, "Wait until every standby has a copy of each logical slot, or the annotation %s names it.", naming.AnnotationAcceptSlotLoss)
			c.SlotsUncopied = false
		default:
			p.step(RollingRestart, "Wait until there is a primary, and a standby to take over from it. Then restart the members in turn.")
			return
		}
	}
}

func (p *Plan) warnOfRollout(look *inspect.Look, after *state.Plan) {
	if report := look.Report(look.Status.Primary); p.switchover && report != nil && len(report.Slots.AtRisk) > 0 {
		p.warn("The logical slot %s is not copied to standbys, so the switchover loses it once that is accepted.", strings.Join(report.Slots.AtRisk, ", "))
	}
	if p.Effect == RollingRestart && len(after.Rollout.Members) == 2 && resources.Durability(&after.Cluster.Spec) == v1alpha1.DurabilityRequired {
		p.warn("With two members and durability Required, commits wait during each restart.")
	}
}

// describeVolumes gives the sizes of a member's volumes.
func describeVolumes(storage v1alpha1.Storage) string {
	if storage.WAL == nil {
		return storage.Size.String()
	}
	return fmt.Sprintf("%s for data and %s for WAL", &storage.Size, &storage.WAL.Size)
}

func (p *Plan) editStorage(ctx context.Context, source inspect.Source, look *inspect.Look, spec *v1alpha1.PGClusterSpec) {
	before, reclassed := resources.Volumes(&look.Cluster.Spec), ""
	for _, next := range resources.Volumes(spec) {
		was, existed := resources.VolumeOf(before, next.Role)
		if !existed {
			p.step(Update, "Give each member a volume of %s for WAL, to which it moves its WAL when it restarts.", &next.Size)
			p.warn("Once a member has that volume, spec.storage.wal cannot be removed. " +
				"By default, a replication slot may hold a third of it, and is invalidated beyond that.")
			p.checkClass(ctx, source, next.Spec, false)
			continue
		}
		switch next.Size.Cmp(was.Size) {
		case 1:
			p.step(Update, "Grow each %s to %s.", next.Noun(), &next.Size)
			if claim := look.Claims[next.Role.ClaimName(look.Status.Primary)]; claim != nil {
				p.checkClass(ctx, source, v1alpha1.Storage{StorageClassName: claim.Spec.StorageClassName}, true)
			}
		case -1:
			p.warn("Volumes never shrink. Only a new member, or one that you rebuild, gets %s.", &next.Size)
		}
		if !ptr.Equal(was.Spec.StorageClassName, next.Spec.StorageClassName) && next.ClassField != reclassed {
			reclassed = next.ClassField
			p.warn("Only new volumes get the new class. To move a member, run: howdah rebuild MEMBER")
			p.checkClass(ctx, source, next.Spec, false)
		}
	}
}

// checkClass says nothing to a user who may not read classes.
func (p *Plan) checkClass(ctx context.Context, source inspect.Source, storage v1alpha1.Storage, mustGrow bool) {
	name := ptr.Deref(storage.StorageClassName, "")
	if name == "" {
		return
	}
	switch class, err := source.Storage.StorageClasses().Get(ctx, name, metav1.GetOptions{}); {
	case apierrors.IsNotFound(err):
		p.warn("StorageClass %s does not exist.", name)
	case err == nil && mustGrow && !ptr.Deref(class.AllowVolumeExpansion, false):
		p.warn("StorageClass %s does not allow expansion, so the volumes will not grow.", name)
	}
}

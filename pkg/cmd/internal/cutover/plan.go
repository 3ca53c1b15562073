package cutover

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/cutover/source"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/inspect"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// Plan is what a run would do.
type Plan struct {
	Title string
	// Blockers keep it from running.
	Blockers []string
	Warnings []string
	// Steps is empty if the cutover is complete.
	Steps []string

	observed *observed
}

// SameAs reports whether a user who has agreed to one plan has agreed to the other.
func (p *Plan) SameAs(other *Plan) bool {
	return p.Title == other.Title && slices.Equal(p.Steps, other.Steps) && slices.Equal(p.Blockers, other.Blockers)
}

func makePlan(o *observed, options Options) *Plan {
	p := &Plan{observed: o}
	name := o.cluster.Namespace + "/" + o.cluster.Name
	for _, err := range o.failures {
		p.Blockers = append(p.Blockers, sentence(err.Error()))
	}
	switch phase := o.progress.Phase; {
	case options.Revert:
		p.Title = "Going back from " + name + " to " + sourceName(o)
		p.planRevert(options)
	case phase == reverting:
		p.Title = "The cutover of " + name + " is being reverted"
		p.block("An earlier run did not end. Run this command with --revert.")
	case phase == complete:
		p.Title = "The cutover of " + name + " is complete"
		if errors.Is(o.notDown, errStarted) {
			p.lose(options, fmt.Sprintf("The source may have taken writes, which %s will never see: %v.", o.cluster.Name, o.notDown))
		} else if o.notDown != nil && !o.sourceGone {
			p.warn("The source may take writes again, which %s will never see: %v.", o.cluster.Name, o.notDown)
		}
	case o.hasLeft():
		p.Title = "Finishing the cutover from " + sourceName(o) + " to " + name
		p.planSwitch(options)
	case phase == notBegun:
		p.Title = "Cutover from " + sourceName(o) + " to " + name
		if p.Blockers = append(clusterBlockers(o), p.Blockers...); len(p.Blockers) == 0 {
			p.Warnings, p.Steps = warnings(o), slices.Concat(promotionSteps(o, options), switchSteps(o))
			if followsArchive(o) {
				p.lose(options, "An archive does not show whether its cluster still has clients, and what they commit later is lost. "+
					"Follow that cluster with spec.standby.server instead, or make sure that it has none.")
			}
		}
	default:
		p.Title = "Resuming the cutover from " + sourceName(o) + " to " + name
		p.Steps = slices.Concat(promotionSteps(o, options), switchSteps(o))
	}
	return p
}

func (p *Plan) block(format string, args ...any) {
	p.Blockers = append(p.Blockers, fmt.Sprintf(format, args...))
}

func (p *Plan) warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

// lose is a blocker, or a warning if the user has accepted the loss.
func (p *Plan) lose(options Options, loss string) {
	if options.AcceptDataLoss {
		p.warn("%s", loss)
	} else {
		p.block("%s To go on, add --accept-data-loss.", loss)
	}
}

// standbyOf is nil for an import, and for a cluster that was promoted without this command.
func standbyOf(o *observed) *v1alpha1.Standby {
	if o.progress.Standby != nil {
		return o.progress.Standby
	}
	return o.cluster.Spec.Standby
}

func followsArchive(o *observed) bool {
	standby := standbyOf(o)
	return standby != nil && standby.Archive != nil
}

func sourceName(o *observed) string {
	switch standby := standbyOf(o); {
	case o.source != nil:
		return o.source.String()
	case standby != nil && standby.Server != nil:
		return "the server " + standby.Server.Host
	case standby != nil:
		return "the cluster " + standby.Archive.Cluster
	case isImport(o.cluster):
		return "the server " + o.cluster.Spec.Bootstrap.Import.Server.Host
	}
	return "its source"
}

// clusterBlockers say why a cluster is not ready for a cutover to begin.
func clusterBlockers(o *observed) []string {
	c := o.cluster
	why := fmt.Sprintf("See: howdah why %s -n %s", c.Name, c.Namespace)
	one := func(format string, args ...any) []string { return []string{fmt.Sprintf(format, args...)} }
	switch imported := importOf(c); {
	case c.Annotations[naming.AnnotationRemoteOwner] != "":
		return one("RemotePGCluster %s would undo the edit. Delete that with deletionPolicy Retain first.",
			c.Annotations[naming.AnnotationRemoteOwnerName])
	case c.Spec.Paused || c.Spec.Hibernated || c.DeletionTimestamp != nil:
		return one("%s is paused, hibernated or being deleted.", c.Name)
	case !follows(c) && o.record.Standby:
		return one("spec.standby has been removed, so a promotion is under way. To leave it to this command, put that back.")
	case !follows(c):
		return one("%s follows no source: it has neither spec.standby nor spec.bootstrap.import.follow.", c.Name)
	case c.Annotations[naming.AnnotationAcceptDataLoss] == "true":
		return one("With the annotation %s, the cluster would not wait for proof. Remove it.", naming.AnnotationAcceptDataLoss)
	case o.operator == inspect.OperatorDown || o.operator == inspect.OperatorNotWatching:
		return one("No operator of Howdah is at work in this namespace. %s", why)
	case c.Status.ObservedGeneration != c.Generation:
		return one("The operator has not seen the last edit of %s yet.", c.Name)
	case !isImport(c):
		return conditionBlockers(c, why)
	case imported.Problem != nil:
		return one("The import has a problem: %s %s", sentence(imported.Problem.Message), why)
	case imported.Phase != v1alpha1.ImportFollowing:
		return one("The import does not follow its source yet. %s", why)
	case !imported.CaughtUp:
		return one("The import has not caught up with its source. %s", why)
	}
	return nil
}

// conditionBlockers ask for a whole cluster, since commits may wait for a standby right after the promotion.
func conditionBlockers(c *v1alpha1.PGCluster, why string) []string {
	for _, kind := range []string{v1alpha1.ConditionCaughtUp, v1alpha1.ConditionReady} {
		if !meta.IsStatusConditionTrue(c.Status.Conditions, kind) {
			text := c.Name + " is not " + kind + "."
			if condition := meta.FindStatusCondition(c.Status.Conditions, kind); condition != nil {
				text += " " + sentence(condition.Message)
			}
			return []string{text + " " + why}
		}
	}
	return nil
}

func pauseStep(old *source.Cluster) string {
	what := map[source.Kind]string{
		source.CloudNativePG: "CloudNativePG's reconciliation of " + old.Name,
		source.Zalando:       "Patroni, and have Zalando's operator ignore " + old.Name,
		source.Crunchy:       "Crunchy's reconciliation of " + old.Name + ", and Patroni",
		source.Patroni:       "Patroni",
	}
	return "Pause " + what[old.Kind] + ". The source has no failover from here on."
}

func promotionSteps(o *observed, options Options) []string {
	name := o.cluster.Name
	switch {
	case isImport(o.cluster):
		return []string{
			"Set spec.bootstrap.import.follow to false.",
			"Wait until you have stopped the source's clients, and have run this for each imported database:\n" +
				"  ALTER DATABASE ... SET " + postgres.ReadOnlyParameter + " = on;",
			"Apply the last changes, copy the sequences, compare the tables, and drop the slots at the source.",
		}
	case o.source == nil:
		wait := "Wait until you have stopped the source's clients, and have made it read-only:\n" +
			"  ALTER SYSTEM SET " + postgres.ReadOnlyParameter + " = on;\n  SELECT pg_reload_conf();"
		if followsArchive(o) {
			wait = "Wait until the source's archive shows no more writes. You must stop its clients."
		}
		return []string{
			"Remove spec.standby.", wait,
			"Promote " + name + " once the source has written no WAL for 10 seconds, and all of its WAL has arrived.",
		}
	}
	steps := []string{
		pauseStep(o.source),
		fmt.Sprintf("Shut down its primary, %s. Writes stop here. Its pods and volumes stay.", o.source.Primary.Pod),
		"Wait until the shutdown checkpoint, which is its last WAL record, has been replayed in " + name + ".",
		fmt.Sprintf("Remove spec.standby, which promotes %s. If that has not happened after %s, start the source again.",
			name, options.StopTimeout),
	}
	return steps[map[phase]int{stopping: 1, promoting: 3}[o.progress.Phase]:]
}

func switchSteps(o *observed) (steps []string) {
	if held := heldServices(o.cluster, o.services); len(held) > 0 {
		steps = append(steps, fmt.Sprintf("Point %s at %s.", describeServices(held), o.cluster.Name))
	}
	if poolers := poolerServices(o); len(poolers) > 0 {
		steps = append(steps, "Restart the old poolers behind "+describeServices(poolers)+", so that their clients connect again.")
	}
	steps = append(steps, "Wait until "+o.cluster.Name+" takes writes.")
	if o.source != nil && o.source.Kind != source.CloudNativePG && !o.sourceGone {
		steps = append(steps, "Shut down the source's standbys, so that nobody goes on reading old data.")
	}
	return steps
}

// planSwitch is for a cluster that had left its source before this run. The Services may have led to the source since.
func (p *Plan) planSwitch(options Options) {
	o := p.observed
	held := heldServices(o.cluster, o.services)
	switch {
	case len(held) == 0 && o.progress.Phase == notBegun:
		p.block("%s follows no source, and waits for no Service. There is nothing to cut over.", o.cluster.Name)
	case o.sourceGone:
	case o.notDown != nil:
		p.lose(options, fmt.Sprintf("The source may have taken writes since the promotion, which are not here: %v.", o.notDown))
	case o.progress.Checkpoint == 0 && len(held) > 0:
		p.lose(options, fmt.Sprintf("%s no longer follows a source, so it lacks whatever clients have written since through %s.",
			o.cluster.Name, describeServices(held)))
	}
	p.Steps = switchSteps(o)
}

func (p *Plan) planRevert(options Options) {
	o, name := p.observed, p.observed.cluster.Name
	switch {
	case o.progress.Phase == notBegun:
		p.block("%s has no cutover to revert.", name)
		return
	case o.sourceGone:
		p.block("The source has been deleted.")
		return
	case o.hasLeft():
		p.lose(options, fmt.Sprintf("%s has left its source. What it has committed since then stays on its volumes, "+
			"and the source will not have it.", name))
		p.Steps = []string{"Hibernate " + name + ", so that it takes no more writes."}
	default:
		p.Steps = []string{"Have " + name + " follow its source again."}
	}
	if taken := takenServices(o.cluster, o.services); len(taken) > 0 {
		p.Steps = append(p.Steps, "Give back "+describeServices(taken)+".")
	}
	if o.source != nil {
		p.Steps = append(p.Steps, "End the pause of "+o.source.String()+", which starts it again.")
	}
}

func describeServices(services []corev1.Service) string {
	var names []string
	for _, service := range services {
		names = append(names, service.Name)
	}
	return named("Service", names)
}

// named is as in "the Services a, b and c".
func named(noun string, names []string) string {
	if last := len(names) - 1; last > 0 {
		return fmt.Sprintf("the %ss %s and %s", noun, strings.Join(names[:last], ", "), names[last])
	}
	return "the " + noun + " " + strings.Join(names, "")
}

// sentence gives a message a capital and a full stop, unless it ends in a command.
func sentence(text string) string {
	if text = strings.TrimSuffix(text, "."); text == "" {
		return ""
	}
	if first, _, _ := strings.Cut(text, " "); !strings.ContainsAny(first, "-./") { // which would be a name
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	if strings.Contains(text, ": howdah ") {
		return text
	}
	return text + "."
}

package cutover

import (
	"context"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/cutover/source"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

var (
	stoppable = []source.Kind{source.CloudNativePG, source.Zalando, source.Crunchy, source.Patroni}
	goingBack = Options{Revert: true, AcceptDataLoss: true}
)

func forEach(t *testing.T, kinds []source.Kind, test func(*testing.T, source.Kind)) {
	for _, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) { test(t, kind) })
	}
}

func (w *world) expectMoved() {
	w.Helper()
	w.with(func() {
		w.step()
		cluster := w.cluster()
		if p := must(progressOf(cluster)); p.Phase != complete || follows(cluster) || cluster.Annotations[naming.AnnotationSourceStoppedAt] != "" {
			w.Errorf("the cluster has the annotations %v, and the spec %+v", cluster.Annotations, cluster.Spec)
		}
		if service := w.service(w.host); !w.left || service.Spec.Selector[naming.LabelCluster] != newName || isHeadless(service.Spec) {
			w.Errorf("the Service is %+v, and the cluster is promoted: %t", service.Spec, w.left)
		}
		if stops := w.kind != plain && w.kind != imported; w.replayed != w.end || w.running[oldPrimary] == stops || w.running[oldStandby] == stops {
			w.Errorf("the source ends at %s, %s is replayed, and these run: %v", w.end, w.replayed, w.running)
		}
	})
}

// expectSourceBack takes a snapshot from before the cutover.
func (w *world) expectSourceBack(before map[string]any) {
	w.Helper()
	w.with(func() {
		w.step()
		if diff := cmp.Diff(before, w.snapshot()); diff != "" {
			w.Errorf("(-before +after):\n%s", diff)
		}
		cluster := w.cluster()
		if !w.running[oldPrimary] || !w.running[oldStandby] || len(cluster.Annotations) > 0 || follows(cluster) == w.left || cluster.Spec.Hibernated != w.left {
			w.Errorf("these run: %v, and the cluster has the annotations %v and the spec %+v", w.running, cluster.Annotations, cluster.Spec)
		}
	})
}

func TestCutoverAndBack(t *testing.T) {
	forEach(t, append(stoppable, plain, imported), func(t *testing.T, kind source.Kind) {
		w := newWorld(t, kind)
		before, service := w.snapshot(), w.service(w.host)
		w.plan(usual)
		w.expectSourceBack(before)

		w.run(usual)
		w.expectMoved()
		after := w.service(w.host)
		if after.UID != service.UID || !isHeadless(service.Spec) && after.Spec.ClusterIP != service.Spec.ClusterIP ||
			after.Spec.Ports[0].NodePort != service.Spec.Ports[0].NodePort || after.Annotations["lb"] != service.Annotations["lb"] {
			t.Errorf("the Service was %+v, and is %+v", service, after)
		}
		if again := w.plan(usual); len(again.Steps)+len(again.Blockers)+len(again.Warnings) > 0 {
			t.Errorf("a second run has the plan %+v", again)
		}

		w.expectError(try(t.Context(), w.cutover(Options{Revert: true}, nil)), "the source will not have it", "--accept-data-loss")
		w.run(goingBack)
		w.expectSourceBack(before)
	})
}

func TestCutoverOutlastsALostConnectionToTheAgent(t *testing.T) {
	w := newWorld(t, source.CloudNativePG)
	c, failures := w.cutover(usual, nil), 0
	c.Say = func(text string) {
		if strings.HasPrefix(text, "Shutting down") {
			failures = 2
		}
	}
	c.AgentStatus = func(ctx context.Context, _ string) (agentapi.Status, error) {
		if failures--; failures >= 0 {
			return agentapi.Status{}, syscall.ECONNRESET
		}
		return w.Status(ctx)
	}
	if err := try(t.Context(), c); err != nil {
		t.Fatal(err)
	}
	w.expectMoved()
}

func TestKilledCutoverIsResumedOrReverted(t *testing.T) {
	forEach(t, []source.Kind{source.CloudNativePG, source.Crunchy}, func(t *testing.T, kind source.Kind) {
		for n, killed := 1, true; killed; n++ {
			t.Run(fmt.Sprint("resumed at change ", n), func(t *testing.T) {
				w := newWorld(t, kind)
				killed = false
				killed = w.runUntilKilled(usual, n)
				w.run(usual)
				w.expectMoved()
			})
			if !killed || n == 1 {
				continue
			}
			t.Run(fmt.Sprint("reverted at change ", n), func(t *testing.T) {
				w := newWorld(t, kind)
				before := w.snapshot()
				if !w.runUntilKilled(usual, n) {
					t.Log("This run has needed fewer changes")
				}
				w.run(goingBack)
				w.expectSourceBack(before)
			})
		}
	})
}

func TestKilledRevertIsResumed(t *testing.T) {
	for n, killed := 1, true; killed; n++ {
		t.Run(fmt.Sprint("at change ", n), func(t *testing.T) {
			killed = false
			w := newWorld(t, source.Crunchy)
			before := w.snapshot()
			w.run(usual)
			if killed = w.runUntilKilled(goingBack, n); killed {
				if n > 1 {
					w.expectError(try(t.Context(), w.cutover(usual, nil)), "with --revert")
				}
				w.run(goingBack)
			}
			w.expectSourceBack(before)
		})
	}
}

// interruptAt returns a run, and a context that ends a moment after the run has said something.
func (w *world) interruptAt(words string) (context.Context, *Cutover) {
	ctx, cancel := context.WithCancel(w.Context())
	w.Cleanup(cancel)
	c := w.cutover(usual, nil)
	c.Say = func(text string) {
		if strings.Contains(text, words) {
			time.AfterFunc(time.Second, cancel)
		}
	}
	return ctx, c
}

func TestWithoutProofTheSourceIsStartedAgain(t *testing.T) {
	forEach(t, []source.Kind{source.CloudNativePG, source.Zalando}, func(t *testing.T, kind source.Kind) {
		for name, arrange := range map[string]func(*world){
			"its last WAL does not arrive": func(w *world) { w.lastWALIsLost = true },
			"it crashes":                   func(w *world) { w.crashes = true },
			"the operator does nothing":    func(w *world) { w.noOperator = true },
		} {
			t.Run(name, func(t *testing.T) {
				w := newWorld(t, kind)
				before := w.snapshot()
				w.with(func() { arrange(w) })
				w.expectError(try(t.Context(), w.cutover(Options{StopSource: true, StopTimeout: 2 * time.Second}, nil)), "is called off")
				if w.expectSourceBack(before); w.left {
					t.Error("it was promoted")
				}
			})
		}
	})
}

func TestSourceThatCannotBeStoppedIsWaitedFor(t *testing.T) {
	w := newWorld(t, plain)
	before := w.snapshot()
	w.with(func() { w.writing = true })
	w.expectError(try(w.interruptAt("may still take writes")), "may still take writes. Stop role web", "is called off", "ALTER SYSTEM RESET")
	w.expectSourceBack(before)

	c := w.cutover(usual, nil)
	c.Say = func(text string) {
		w.with(func() { w.writing = w.writing && !strings.Contains(text, "may still take writes") })
	}
	if err := try(t.Context(), c); err != nil {
		t.Fatal(err)
	}
	w.expectMoved()
}

func TestServiceMustStopLeadingToASourceThatRuns(t *testing.T) {
	w := newWorld(t, plain)
	const endpoint = "endpoints: [{addresses: [192.0.2.1], targetRef: {kind: Pod, name: %s}}]"
	w.create("EndpointSlice", "metadata: {name: shop-x, labels: {kubernetes.io/service-name: shop, "+
		"endpointslice.kubernetes.io/managed-by: endpointslice-controller.k8s.io}}, addressType: IPv4, "+endpoint, oldPrimary)
	c := w.cutover(usual, nil)
	w.expectError(c.checkEndpoints(t.Context(), w.host), "shop-x still leads to the source")
	moved := false
	c.Say = func(text string) {
		if strings.Contains(text, "route the Services") {
			w.patch("EndpointSlice", "shop-x", fmt.Sprintf(endpoint, leaderPod))
			moved = true
		}
	}
	if err := try(t.Context(), c); err != nil || !moved {
		t.Fatalf("it has waited for the endpoints: %t: %v", moved, err)
	}
	w.expectMoved()
}

func TestEditThatIsUndoneCallsTheCutoverOff(t *testing.T) {
	w := newWorld(t, source.CloudNativePG)
	before := w.snapshot()
	w.with(func() { w.noOperator = true })
	c := w.cutover(usual, nil)
	c.Say = func(text string) {
		if strings.Contains(text, "Promoting") {
			w.patch("PGCluster", newName, "spec: {standby: {server: {host: shop-rw, secretName: old}}}")
		}
	}
	w.expectError(try(t.Context(), c), "Flux or Argo CD", "is called off")
	w.expectSourceBack(before)
}

func TestPromotionThatComesLateIsCarriedThrough(t *testing.T) {
	w := newWorld(t, source.CloudNativePG)
	w.with(func() { w.noOperator = true })
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	c := w.cutover(usual, func() {
		if ctx.Err() != nil { // just as the run calls the cutover off
			w.with(func() { w.noOperator = false; w.step() })
		}
	})
	c.Say = func(text string) {
		if strings.Contains(text, "Promoting") {
			interrupt()
		}
	}
	if err := try(ctx, c); err != nil {
		t.Fatal(err)
	}
	w.expectMoved()
}

func TestRunThatIsOvertakenLeavesTheSourceRunning(t *testing.T) {
	w := newWorld(t, source.CloudNativePG)
	before := w.snapshot()
	c := w.cutover(usual, nil)
	c.Say = func(text string) {
		if strings.Contains(text, "Shutting down") {
			w.run(Options{Revert: true})
		}
	}
	if err := try(t.Context(), c); err == nil {
		t.Fatal("it goes on")
	}
	w.expectSourceBack(before)
}

// awaitPromoted leaves the cluster promoted, with the Services still the source's.
func (w *world) awaitPromoted() {
	promoted := make(chan struct{})
	c := w.cutover(usual, func() {
		if p := must(progressOf(w.cluster())); p.Phase == promoting {
			close(promoted)
			select {}
		}
	})
	go func() { _ = try(w.Context(), c) }() // it never ends
	<-promoted
}

func TestServicesStayWithASourceThatMayHaveTakenWrites(t *testing.T) {
	t.Run("it was never stopped", func(t *testing.T) {
		w := newWorld(t, plain)
		w.awaitPromoted()
		w.expectError(try(t.Context(), w.cutover(usual, nil)), "lacks whatever clients have written", "--accept-data-loss")
		w.run(Options{AcceptDataLoss: true})
		w.expectMoved()
	})
	t.Run("it was started and stopped again", func(t *testing.T) {
		w := newWorld(t, source.CloudNativePG)
		w.awaitPromoted()
		w.with(func() { w.setRunning(oldPrimary, true); w.setRunning(oldPrimary, false) })
		w.expectError(try(t.Context(), w.cutover(usual, nil)), "has been started since", "--accept-data-loss")
	})
	t.Run("it is started after the plan was made", func(t *testing.T) {
		w := newWorld(t, source.CloudNativePG)
		w.awaitPromoted()
		c := w.cutover(usual, nil)
		plan := must(c.Plan(t.Context()))
		w.with(func() { w.annotate("Cluster", "shop", "cnpg.io/fencedInstances", nil); w.step() })
		w.expectError(c.Run(t.Context(), plan), "may have taken writes", "has been started since")
		if isHandedTo(newName, w.service(w.host)) || plan.SameAs(w.plan(usual)) {
			t.Error("the Service is taken over, or the plan still holds")
		}
	})
}

func TestSourceThatIsStartedAfterTheTakeOverIsReported(t *testing.T) {
	w := newWorld(t, source.CloudNativePG)
	c := w.cutover(usual, nil)
	c.Say = func(text string) {
		if strings.Contains(text, "Pointed") {
			w.with(func() { w.annotate("Cluster", "shop", "cnpg.io/fencedInstances", nil); w.step() })
		}
	}
	w.expectError(try(t.Context(), c), "may have taken writes")
	w.expectError(try(t.Context(), w.cutover(usual, nil)), "blocked: ", "--accept-data-loss")
}

func TestSourceThatIsStartedAfterTheEndFailsTheNextRun(t *testing.T) {
	w := newWorld(t, source.CloudNativePG)
	w.run(usual)
	w.with(func() {
		w.kind = plain // its pod outlasts its resource
		if err := w.client("Cluster").Delete(t.Context(), "shop", metav1.DeleteOptions{}); err != nil {
			t.Fatal(err)
		}
		w.setRunning(oldPrimary, true)
	})
	w.expectError(try(t.Context(), w.cutover(usual, nil)), "blocked: ", "has been started since")
}

func TestArchiveCannotShowThatTheSourceHasNoClients(t *testing.T) {
	w := newWorld(t, plain)
	o := w.plan(usual).observed
	o.cluster.Spec.Standby = &v1alpha1.Standby{Archive: &v1alpha1.ArchiveSource{Cluster: "shop"}}
	if said := strings.Join(makePlan(o, usual).Blockers, " "); !strings.Contains(said, "still has clients") {
		t.Errorf("it is blocked by: %s", said)
	}
	if blockers := makePlan(o, Options{AcceptDataLoss: true}).Blockers; len(blockers) > 0 {
		t.Errorf("with the loss accepted, it is blocked by %q", blockers)
	}
}

func TestSourceIsMadeReadOnlyAndWritableAgain(t *testing.T) {
	for kind, statement := range map[source.Kind]string{plain: "ALTER SYSTEM", imported: "ALTER DATABASE ..."} {
		w := newWorld(t, kind)
		if steps := strings.Join(w.plan(usual).Steps, " "); !strings.Contains(steps, statement+" SET default_transaction_read_only = on") {
			t.Errorf("the plan is: %s", steps)
		}
		w.run(usual)
		if left := afterRevert(w.plan(goingBack).observed); !strings.Contains(left[0], statement+" RESET default_transaction_read_only") {
			t.Errorf("after going back, it says: %q", left)
		}
	}
}

func TestToolThatAppliesTheSourceIsWarnedOf(t *testing.T) {
	for kind, resource := range map[source.Kind]string{
		source.CloudNativePG: "Cluster", source.Zalando: "postgresql", source.Crunchy: "PostgresCluster",
	} {
		w := newWorld(t, kind)
		for _, step := range []struct{ tool, metadata string }{
			{"", "{}"},
			{"Argo CD", "{annotations: {argocd.argoproj.io/tracking-id: shop}}"},
			{"Flux", "{labels: {kustomize.toolkit.fluxcd.io/name: apps}}"},
		} {
			w.patch(resource, "shop", "metadata: "+step.metadata)
			said := strings.Join(w.plan(usual).Warnings, " ")
			if strings.Contains(said, step.tool+" applies the "+string(kind)+" cluster") != (step.tool != "") {
				t.Errorf("with %s it warns: %s", step.metadata, said)
			}
		}
	}
}

func TestWayBackWaitsForTheSourcesPrimary(t *testing.T) {
	t.Run("whose pod is gone", func(t *testing.T) {
		w := newWorld(t, source.CloudNativePG)
		before := w.snapshot()
		w.run(usual)
		w.with(func() { w.evicted = true })
		w.run(goingBack)
		w.expectSourceBack(before)
	})
	forEach(t, []source.Kind{source.CloudNativePG, source.Patroni}, func(t *testing.T, kind source.Kind) {
		w := newWorld(t, kind)
		before := w.snapshot()
		w.run(usual)
		w.with(func() { w.broken = true })
		ctx, c := w.interruptAt("Ending the pause")
		c.Options = goingBack
		w.expectError(try(ctx, c), "the source may still be down")
		w.with(func() { w.broken = false })
		w.run(goingBack)
		w.expectSourceBack(before)
	})
}

func TestPromotionAfterTheSourceIsBackLeavesItTheServices(t *testing.T) {
	w := newWorld(t, source.CloudNativePG)
	w.with(func() { w.noOperator = true })
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	c := w.cutover(usual, nil)
	c.Say = func(text string) {
		switch {
		case strings.Contains(text, "Promoting"):
			w.with(func() { w.detached = true })
			interrupt()
		case strings.Contains(text, "Ending the pause"):
			w.with(func() { w.left = true; w.publish(agentapi.Report{Writable: true, Serving: true}) })
		}
	}
	w.expectError(try(ctx, c), "has left its source", "may have taken writes")
	if isHandedTo(newName, w.service(w.host)) {
		t.Error("the Service is taken over")
	}
}

func TestBlockers(t *testing.T) {
	for want, test := range map[string]struct {
		kind    source.Kind
		arrange func(*world)
	}{
		"is not CaughtUp": {plain, func(w *world) { w.patch("PGCluster", newName, "status: {conditions: []}", "status") }},
		"has not caught up": {imported, func(w *world) {
			w.patch("PGCluster", newName, "status: {bootstrap: {import: {caughtUp: false}}}", "status")
		}},
		"The import has a problem: DDL.": {imported, func(w *world) {
			w.patch("PGCluster", newName, "status: {bootstrap: {import: {problem: {reason: R, message: DDL}}}}", "status")
		}},
		"is paused, hibernated":    {plain, func(w *world) { w.patch("PGCluster", newName, "spec: {paused: true}") }},
		"a promotion is under way": {source.Patroni, func(w *world) { w.patch("PGCluster", newName, "spec: {standby: null}") }},
		"would not wait for proof": {plain, func(w *world) { w.annotate("PGCluster", newName, naming.AnnotationAcceptDataLoss, "true") }},
		"would undo the edit":      {plain, func(w *world) { w.annotate("PGCluster", newName, naming.AnnotationRemoteOwner, "uid") }},
		"does not stream from it":  {source.Patroni, func(w *world) { w.facts.Standbys = []string{"another"} }},
		"another server takes the": {source.CloudNativePG, func(w *world) { w.facts.InRecovery = true }},
		"is changing from shop-1":  {source.CloudNativePG, func(w *world) { w.patch("Cluster", "shop", "status: {targetPrimary: shop-2}", "status") }},
		"has fenced instances":     {source.CloudNativePG, func(w *world) { w.annotate("Cluster", "shop", "cnpg.io/fencedInstances", `["shop-2"]`) }},
		"patronictl resume":        {source.Patroni, func(w *world) { w.annotate("Endpoints", "shop-config", "config", `{"pause":true}`) }},
		"Remove its spec.paused":   {source.Crunchy, func(w *world) { w.patch("PostgresCluster", "shop", "spec: {paused: true}") }},
		"reads the logical slot a": {source.CloudNativePG, func(w *world) { w.facts.ActiveLogicalSlots = []string{"a"} }},
		"shop-2 does not stream":   {source.Zalando, func(w *world) { w.facts.Standbys = []string{agentapi.NameAtSource("id")} }},
		"add --stop-source=false":  {source.Patroni, func(w *world) { w.annotate("Endpoints", "shop-config", "initialize", nil) }},
		"of an earlier release":    {source.CloudNativePG, func(w *world) { w.left, w.replayed = true, 0 }},
		"EndpointSlice by-hand": {plain, func(w *world) {
			w.create("EndpointSlice", "metadata: {name: by-hand, labels: {kubernetes.io/service-name: shop}}, addressType: IPv4, endpoints: []")
		}},
	} {
		t.Run(want, func(t *testing.T) {
			w := newWorld(t, test.kind)
			w.with(func() { test.arrange(w) })
			err := try(t.Context(), w.cutover(usual, func() { t.Error("it changes something") }))
			w.expectError(err, "blocked: ", want)
		})
	}
}

func TestPlanShowsTheWarningsOfAnImport(t *testing.T) {
	w := newWorld(t, imported)
	w.patch("PGCluster", newName, "status: {bootstrap: {import: {warnings: [Role web has no password]}}}", "status")
	if said := strings.Join(w.plan(usual).Warnings, " "); !strings.Contains(said, "Role web has no password.") {
		t.Errorf("it warns: %s", said)
	}
}

func TestOldPoolersLetTheirClientsGo(t *testing.T) {
	w := newWorld(t, source.CloudNativePG)
	w.with(func() {
		for _, name := range []string{"aliased", "left"} {
			w.create("Service", "metadata: {name: %s}, spec: {selector: {cnpg.io/poolerName: %[1]s}, ports: [{port: 5432}]}", name)
			w.create("Pod", "metadata: {name: %s, labels: {cnpg.io/poolerName: %[1]s}}, spec: {containers: [{name: c, image: i}]}", name)
		}
		w.patch("PGCluster", newName, "spec: {expose: {aliases: [{name: shop-rw}, {name: aliased}]}}")
		w.step()
	})
	exists := func(pod string) bool {
		_, err := w.client("Pod").Get(t.Context(), pod, metav1.GetOptions{})
		return err == nil
	}
	if steps := strings.Join(w.plan(usual).Steps, " "); !strings.Contains(steps, "poolers behind the Service aliased,") || !exists("aliased") {
		t.Fatalf("the plan is %q, and the pooler's pod exists: %t", steps, exists("aliased"))
	}
	w.run(usual)
	if exists("aliased") || !exists("left") || !exists(oldPrimary) {
		t.Error("it has not deleted exactly the pod behind the alias")
	}
}

func TestOperatorThatIsNotPausedIsWarnedOf(t *testing.T) {
	forEach(t, []source.Kind{source.Zalando, source.Crunchy}, func(t *testing.T, kind source.Kind) {
		w := newWorld(t, kind)
		for _, stop := range []bool{true, false} {
			said := strings.Join(w.plan(Options{StopSource: stop}).Warnings, " ")
			if strings.Contains(said, string(kind)+"'s operator would point Service") == stop {
				t.Errorf("with --stop-source=%t it warns: %s", stop, said)
			}
		}
	})
}

func TestServiceOfTheUsersWithoutAnAliasIsWarnedOf(t *testing.T) {
	w := newWorld(t, source.CloudNativePG)
	w.patch("Pod", oldPrimary, "metadata: {labels: {team: shop}}")
	for name, selector := range map[string]string{
		"by-role": "{cnpg.io/cluster: shop, cnpg.io/instanceRole: replica}", "by-team": "{team: shop}", "unrelated": "{team: web}",
	} {
		w.create("Service", "metadata: {name: %s}, spec: {selector: %s, ports: [{port: 5432}]}", name, selector)
	}
	for stop, want := range map[bool]string{
		true: "Services by-role, by-team and shop-ro will find no server", false: "Services by-team and shop-ro will stay with the source",
	} {
		if said := strings.Join(w.plan(Options{StopSource: stop}).Warnings, " "); !strings.Contains(said, want) {
			t.Errorf("with --stop-source=%t it warns: %s", stop, said)
		}
	}
	w.run(usual)
	left := strings.Join(must(w.cutover(usual, nil).Leftovers(t.Context(), w.plan(usual))), " ")
	if !strings.Contains(left, "Services by-role, by-team and shop-ro at new") {
		t.Errorf("it leaves to do: %s", left)
	}
}

func TestWayBackNamesTheImportedDatabases(t *testing.T) {
	w := newWorld(t, imported)
	o := w.plan(usual).observed
	o.cluster.Status.Bootstrap.Import.Databases = []string{"shop", `a"b`}
	const want = `ALTER DATABASE "shop" RESET default_transaction_read_only; ALTER DATABASE "a""b" RESET`
	if got := writableStep(o); !strings.Contains(got, want) {
		t.Errorf("it says: %s", got)
	}
}

func TestOldNameLeadsToTheNewOne(t *testing.T) {
	w := newWorld(t, source.CloudNativePG)
	c := w.cutover(usual, nil)
	c.Name = "shop"
	w.expectError(try(t.Context(), c), "has no PGCluster shop", "follows the source: new")
}

func TestInterruptIsNamedAsSuch(t *testing.T) {
	w := newWorld(t, source.CloudNativePG)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	w.expectError(try(ctx, w.cutover(usual, interrupt)), "interrupted. The cutover is called off")
}

func TestAnnotationOfAnotherClusterIsIgnored(t *testing.T) {
	w := newWorld(t, source.CloudNativePG)
	w.annotate("PGCluster", newName, naming.AnnotationCutover, `{"uid": "another", "phase": "Complete"}`)
	w.run(usual)
	w.expectMoved()
}

func TestWhatItSays(t *testing.T) {
	w := newWorld(t, source.CloudNativePG, `roles: [
		{name: app, passwordSecretName: shop-app, secretAliases: [{name: shop-app, templates: {password: $(password)}}]},
		{name: reader, passwordSecretName: shop-reader}, {name: writer}, {name: newcomer}]`)
	w.patch("PGCluster", newName, "metadata: {labels: {kustomize.toolkit.fluxcd.io/name: apps}}")
	w.with(func() {
		w.facts = source.Facts{
			LogicalSlots: []string{"a", "b"}, Subscriptions: []string{"feed"}, PasswordRoles: []string{"app", "reader", "writer"},
			RemoteRoles: []string{"postgres"}, PlaintextRoles: []string{"app"},
		}
	})
	c := w.cutover(usual, nil)
	plan := must(c.Plan(t.Context()))
	if err := c.Run(t.Context(), plan); err != nil {
		t.Fatal(err)
	}
	got := strings.Join([]string{
		plan.Title, strings.Join(plan.Steps, "\n"), strings.Join(plan.Warnings, "\n"), strings.Join(must(c.Leftovers(t.Context(), plan)), "\n"),
	}, "\n\n")
	const want = `Cutover from the CloudNativePG cluster ns/shop to ns/new

Pause CloudNativePG's reconciliation of shop. The source has no failover from here on.
Shut down its primary, shop-1. Writes stop here. Its pods and volumes stay.
Wait until the shutdown checkpoint, which is its last WAL record, has been replayed in new.
Remove spec.standby, which promotes new. If that has not happened after 5m0s, start the source again.
Point the Service shop-rw at new.
Wait until new takes writes.

The logical slots a and b will not move. Create each in the new cluster before its first write, or have its consumer start anew.
The subscription feed will be disabled in the new cluster.
new has no spec.backup, so what it commits will be in no backup.
Clients of the Service shop-ro will find no server, since spec.expose.aliases does not have such a name.
The password of the role writer will change. To keep it, set passwordSecretName.
A client of the source logs in as postgres, which needs spec.superuser here.
Clients with the role app connect to the source without TLS, which needs a rule in spec.hba here.
The certificate will be from another CA. If clients verify it, set spec.tls.caSecretName.
Flux applies new. Suspend that first, or it may call the cutover off.

In Git, or wherever you keep it, remove spec.standby from the manifest of new. Do that before Flux applies it again.
Point any clients of the Service shop-ro at new.ns.svc.
Set spec.backup. The cluster has no backups.
See whether all is well, and whether subscriptions or pg_cron jobs wait to be enabled:
  howdah status new -n ns
Keep the old cluster for as long as you may want to go back, without what new has committed:
  howdah cutover new -n ns --revert --accept-data-loss
Copy the Secret shop-reader, and name the copy in the spec of new. It goes with the old cluster.
Then remove the old cluster from Git, and delete it with its volumes. Also remove its Poolers and ScheduledBackups.
  kubectl delete clusters.postgresql.cnpg.io shop -n ns
Howdah then creates the Secret shop-app anew, with the same credentials.
The Secret shop-ca will be gone.`
	if diff := cmp.Diff(want, strings.ReplaceAll(got, w.namespace, "ns")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}

	w.with(func() {
		w.kind = plain
		if err := w.client("Cluster").Delete(t.Context(), "shop", metav1.DeleteOptions{}); err != nil {
			t.Fatal(err)
		}
	})
	plan = must(c.Plan(t.Context()))
	if left := strings.Join(must(c.Leftovers(t.Context(), plan)), "\n"); len(plan.Warnings) > 0 || strings.Contains(left, "old cluster") {
		t.Errorf("once the old cluster is gone, it warns of %q, and says:\n%s", plan.Warnings, left)
	}
	w.expectError(try(t.Context(), w.cutover(goingBack, nil)), "has been deleted")
}

func TestEndOfSource(t *testing.T) {
	down := postgres.Control{SystemID: systemID, ShutDown: true, Timeline: 3, Checkpoint: 1000}
	but := func(edit func(*postgres.Control)) postgres.Control { control := down; edit(&control); return control }
	for name, test := range map[string]struct {
		timeline consensus.Term
		replayed consensus.LSN
		control  postgres.Control
		refusal  string
	}{
		"the checkpoint is replayed":    {3, 1120, down, ""},
		"all but the checkpoint":        {3, 1000, down, "has not been replayed"},
		"as far on an earlier timeline": {2, 1120, down, "has not been replayed"},
		"as far on a later timeline":    {4, 1120, down, "beyond"},
		"far beyond":                    {3, 9000, down, "beyond"},
		"it runs, or has crashed":       {3, 1120, but(func(c *postgres.Control) { c.ShutDown = false }), "not shut down"},
		"it was shut down as a standby": {3, 1120, but(func(c *postgres.Control) { c.Recovering = true }), "a standby"},
		"it is another database":        {3, 1120, but(func(c *postgres.Control) { c.SystemID = "1" }), "database system 1"},
	} {
		position := consensus.Position{Timeline: test.timeline, LSN: test.replayed}
		end, err := endOfSource(systemID, &position, test.replayed, test.control)
		if test.refusal == "" && (err != nil || end != position) || !strings.Contains(fmt.Sprint(err), test.refusal) {
			t.Errorf("%s: got %s: %v", name, end, err)
		}
	}
}

package sweep

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// restoreHash is the part of a restore's pod's name that comes from a UID.
var restoreHash = regexp.MustCompile(`-restore-[0-9a-f]{8}`)

// stableNames makes the names of pods the same in every run.
func stableNames(text string) string { return restoreHash.ReplaceAllString(text, "-restore-") }

// fakeRestores is what the primary knows of restores.
type fakeRestores struct {
	admitted []string
	// staged has the pods whose work is half loaded, with their requests.
	staged map[string]agentapi.PartialRestore
	marks  map[string]agentapi.PartialEffect
}

func (c *fakes) serveRestores(mux *http.ServeMux) {
	r := &c.restores
	handle(c, mux, agentapi.PathPlanPartial, func(request agentapi.PartialRestore) agentapi.PartialPlan {
		if effect, done := r.marks[request.Mark]; done {
			return agentapi.PartialPlan{Done: &effect}
		}
		return agentapi.PartialPlan{ScratchBytes: 1 << 30}
	})
	handle(c, mux, agentapi.PathAdmitPartial, func(admission agentapi.PartialAdmission) agentapi.PartialState {
		state := agentapi.PartialState{Done: r.marks, Progress: map[string]agentapi.PartialProgress{}}
		r.admitted = admission.Tickets
		for ticket := range r.staged {
			if slices.Contains(r.admitted, ticket) {
				state.Progress[ticket] = agentapi.PartialProgress{Step: agentapi.PartialLoading}
			} else if admission.CleanUp {
				delete(r.staged, ticket)
				c.done["clean up"]++
			}
		}
		return state
	})
}

// playRestore starts a restore's pod, which loads once it is admitted, and goes on until endRestore.
func (c *fakes) playRestore(pod *corev1.Pod) {
	if pod.Status.Phase != corev1.PodRunning && len(pod.Status.ContainerStatuses) == 0 {
		c.patch(c.here("pods", pod.Name), "status", "{status: {phase: Running, containerStatuses: [{name: %s, state: {running: {}}}]}}",
			naming.ContainerPostgres)
	}
	if slices.Contains(c.restores.admitted, string(pod.UID)) {
		var request agentapi.PartialRestore
		command := pod.Spec.Containers[0].Command
		must(0, json.Unmarshal([]byte(strings.TrimPrefix(command[len(command)-1], "--request=")), &request))
		c.restores.staged[string(pod.UID)] = request
	}
}

// endRestore ends the pod that is loading.
func endRestore(takesEffect bool) func(*world) {
	return func(w *world) {
		for _, pod := range list[corev1.Pod](w, "pods", w.namespace) {
			if pod.Labels[naming.LabelComponent] != naming.ComponentRestore {
				continue
			}
			end := "{exitCode: 137}"
			if takesEffect {
				end = "{exitCode: 0, message: '{}'}"
				w.fakes.change(func() {
					request := w.fakes.restores.staged[string(pod.UID)]
					w.fakes.restores.marks[request.Mark] = agentapi.PartialEffect{CopyName: request.CopyName}
				})
			}
			w.patch(w.here("pods", pod.Name), "status", "{status: {containerStatuses: [{name: %s, state: {terminated: %s}}]}}",
				naming.ContainerPostgres, end)
		}
	}
}

func restorePods(w *world) int {
	return len(slices.DeleteFunc(list[corev1.Pod](w, "pods", w.namespace), func(pod corev1.Pod) bool {
		return pod.Labels[naming.LabelComponent] != naming.ComponentRestore
	}))
}

func restoreLoads(name string, attempt int32) func(*world) bool {
	return func(w *world) bool {
		status := get[v1alpha1.PGRestore](w, w.here("pgrestores", name)).Status
		return status.Attempts == attempt && status.Step == v1alpha1.RestoreLoading && restorePods(w) == 1
	}
}

func restoreCompleted(w *world) bool {
	return get[v1alpha1.PGRestore](w, w.here("pgrestores", "undo")).Status.Phase == v1alpha1.RestoreCompleted && restorePods(w) == 0
}

var createReplacement = creation("pgrestores", "PGRestore", "undo", "clusterRef: {name: shop}, database: app, replace: true, copyName: old")

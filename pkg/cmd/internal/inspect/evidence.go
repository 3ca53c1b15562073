package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/screen"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// Evidence is one fact behind a cause. What the user may not read is simply absent.
type Evidence struct {
	// Source is Node, Pod, Container, Claim, Event, PostgreSQL, Agent or Log, or that of an activity.Fact.
	Source  string `json:"source"`
	Message string `json:"message"`
}

const sourceNode, sourceEvent = "Node", "Event"

func fact(source, format string, args ...any) Evidence {
	return Evidence{source, health.Clip(strings.TrimRight(fmt.Sprintf(format, args...), ": \n"), 600)}
}

func (s Source) firstUnready(ctx context.Context, selector labels.Set) []Evidence {
	pods, err := s.Core.Pods(s.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return nil
	}
	for i, pod := range pods.Items {
		if !isReady(pod) {
			return s.podEvidence(ctx, &pods.Items[i])
		}
	}
	return nil
}

func (s Source) podEvidence(ctx context.Context, pod *corev1.Pod) []Evidence {
	if pod.Spec.NodeName == "" {
		return append([]Evidence{fact("Pod", "%s is %s, on no node", pod.Name, pod.Status.Phase)}, s.warnings(ctx, pod)...)
	}
	if node, err := s.Core.Nodes().Get(ctx, pod.Spec.NodeName, metav1.GetOptions{}); err == nil {
		for _, c := range node.Status.Conditions {
			if c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue { // the pod's status is then out of date
				return []Evidence{fact(sourceNode, "%s stopped being Ready %s: %s", node.Name, screen.Ago(c.LastTransitionTime.Time, s.Now()), c.Message)}
			}
		}
	}
	found := []Evidence{fact("Pod", "%s is %s, on node %s", pod.Name, pod.Status.Phase, pod.Spec.NodeName)}
	var logged []Evidence
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := c.State.Waiting; waiting != nil && waiting.Reason != "PodInitializing" {
			found = append(found, fact("Container", "%s waits, in %s: %s", c.Name, waiting.Reason, waiting.Message))
		}
		ended := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
		// Readiness lags behind the agent's report, so PostgreSQL's log is read in any case.
		if c.Ready && c.Name != naming.ContainerPostgres || ended == nil && c.State.Running == nil {
			continue
		}
		if ended != nil && !c.Ready {
			found = append(found, fact("Container", "%s last ended with code %d (%s), and has had %s", c.Name, ended.ExitCode, ended.Reason, screen.Count(c.RestartCount, "restart")))
		}
		logged = append(logged, s.lastErrors(ctx, pod, c)...)
	}
	return slices.Concat(found, s.warnings(ctx, pod), logged)
}

// claimEvidence also reports whether the claim's class is missing.
func (s Source) claimEvidence(ctx context.Context, claim *corev1.PersistentVolumeClaim) (_ []Evidence, missing bool) {
	text := fmt.Sprintf("%s is %s", claim.Name, claim.Status.Phase)
	if class := ptr.Deref(claim.Spec.StorageClassName, ""); class == "" {
		text += ", and has no StorageClass"
	} else {
		_, err := s.Storage.StorageClasses().Get(ctx, class, metav1.GetOptions{})
		if text, missing = text+", and asks for StorageClass "+class, apierrors.IsNotFound(err); missing {
			text += ", which does not exist"
		}
	}
	return append([]Evidence{fact("Claim", "%s", text)}, s.warnings(ctx, claim)...), missing
}

// warnings returns an object's last two warning events. It leaves out failed readiness probes, which only repeat that
// the pod is not ready.
func (s Source) warnings(ctx context.Context, object metav1.Object) (found []Evidence) {
	var reasons []string
	for _, event := range slices.Backward(s.events(ctx, object)) {
		pod, isPod := object.(*corev1.Pod)
		over := event.Reason == "FailedScheduling" && isPod && pod.Spec.NodeName != ""
		if event.Type == corev1.EventTypeWarning && event.Reason != "Unhealthy" && !over && !slices.Contains(reasons, event.Reason) && len(found) < 2 {
			reasons = append(reasons, event.Reason)
			found = append(found, fact(sourceEvent, "%s, %s: %s", event.Reason, screen.Ago(timeOf(event), s.Now()), event.Message))
		}
	}
	return found
}

// lastErrors finds PostgreSQL's last fatal line and the agent's last error, or another container's last line.
func (s Source) lastErrors(ctx context.Context, pod *corev1.Pod, c corev1.ContainerStatus) (found []Evidence) {
	ctx, cancel := context.WithTimeout(ctx, nodeTimeout)
	defer cancel()
	var fatal, failure, last *Entry
	options := corev1.PodLogOptions{Container: c.Name, TailLines: ptr.To[int64](1000), Previous: c.State.Waiting != nil}
	if c.Ready { // it has recovered from any older error
		options.SinceSeconds = ptr.To[int64](60)
	}
	_ = s.ReadLog(ctx, pod, options, func(e Entry) { // what was read until an error still counts
		switch last = &e; {
		case e.Logger == "postgres":
			// A FATAL line from a client's session ends only that session.
			if e.Severity == "PANIC" || e.Severity == "FATAL" && slices.Contains([]string{"postmaster", "startup", "walreceiver"}, e.Backend) {
				fatal = &e
			}
		case e.Level == "ERROR":
			failure = &e
		}
	})
	if fatal != nil {
		found = append(found, fact("PostgreSQL", "%s, %s: %s", fatal.Severity, screen.Ago(fatal.Time, s.Now()), fatal.Message))
	}
	if failure != nil && c.Name == naming.ContainerPostgres {
		found = append(found, fact("Agent", "%s: %s", screen.Ago(failure.Time, s.Now()), failure.Text()))
	} else if last != nil && c.Name != naming.ContainerPostgres {
		found = append(found, fact("Log", "%s: %s", c.Name, last.Text()))
	}
	return found
}

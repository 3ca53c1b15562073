package pgrestore

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

func interrupted(format string, args ...any) *agentapi.PartialFailure {
	return &agentapi.PartialFailure{Kind: agentapi.PartialInterrupted, Message: fmt.Sprintf(format, args...)}
}

// resultOf is nil while a pod may still succeed. It goes by the container, since an injected proxy may keep the pod running.
func (s *state) resultOf(pod *corev1.Pod) *agentapi.PartialResult {
	container := mainContainer(pod)
	var said agentapi.PartialResult
	if end := container.Terminated; end != nil && json.Unmarshal([]byte(end.Message), &said) == nil && (said.Failure != nil || end.ExitCode == 0) {
		return &said
	}
	switch {
	case container.Terminated != nil:
		said.Failure = interrupted("pod %s ended with code %d (%s)", pod.Name, container.Terminated.ExitCode, container.Terminated.Reason)
	case pod.DeletionTimestamp != nil:
		said.Failure = interrupted("pod %s was deleted", pod.Name)
	case pod.Status.Phase == corev1.PodFailed:
		said.Failure = interrupted("pod %s has failed: %s", pod.Name, whyNotRunning(pod))
	case pod.Annotations[naming.AnnotationRestorePrimary] != string(s.primary.UID):
		said.Failure = interrupted("the primary has changed")
	case container.Running == nil && s.now.Sub(pod.CreationTimestamp.Time) > health.ProgressDeadline:
		said.Failure = interrupted("pod %s has not started: %s", pod.Name, whyNotRunning(pod))
	default:
		return nil
	}
	return &said
}

func mainContainer(pod *corev1.Pod) corev1.ContainerState {
	for _, c := range pod.Status.ContainerStatuses {
		if c.Name == naming.ContainerPostgres {
			return c.State
		}
	}
	return corev1.ContainerState{}
}

func whyNotRunning(pod *corev1.Pod) string {
	causes := []string{pod.Status.Message}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled {
			causes = append(causes, c.Message)
		}
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if c.State.Waiting != nil {
			causes = append(causes, c.State.Waiting.Message)
		}
	}
	return health.Clip(cmp.Or(causes...), 512)
}

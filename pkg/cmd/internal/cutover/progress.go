package cutover

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/cutover/source"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// phase is the step that a cutover is in. It is stored before that step changes anything.
type phase string

// The phases, in order. A cutover that does not stop the source begins with promoting.
const (
	notBegun  phase = ""
	pausing   phase = naming.CutoverPausing
	stopping  phase = "Stopping"
	promoting phase = "Promoting"
	// In switching, the cluster has left its source, and the Services are taken over.
	switching phase = "Switching"
	complete  phase = naming.CutoverComplete
	reverting phase = "Reverting"
)

// progress is the value of naming.AnnotationCutover. Package status reads UID, Phase and Source too.
type progress struct {
	// UID is the PGCluster's, so that the annotation has no effect on a copy.
	UID   types.UID `json:"uid"`
	Phase phase     `json:"phase"`
	// Standby is what spec.standby was. It is nil for an import.
	Standby *v1alpha1.Standby `json:"standby,omitempty"`
	// Source is nil unless the cutover shuts the source down.
	Source *source.Cluster `json:"source,omitempty"`
	// Checkpoint is where the source's shutdown checkpoint begins, once it has arrived.
	Checkpoint consensus.LSN `json:"checkpoint,omitempty"`
}

func progressOf(cluster *v1alpha1.PGCluster) (p progress, _ error) {
	text, found := cluster.Annotations[naming.AnnotationCutover]
	if !found {
		return p, nil
	}
	if err := json.Unmarshal([]byte(text), &p); err != nil {
		return p, fmt.Errorf("the annotation %s of %s cannot be read: %w", naming.AnnotationCutover, cluster.Name, err)
	}
	if p.UID != cluster.UID {
		return progress{}, nil
	}
	return p, nil
}

func (p progress) in(next phase) progress {
	p.Phase = next
	return p
}

// fields are a part of a merge patch, in which nil removes a field.
type fields = map[string]any

// change is an edit of the PGCluster that must come with a phase, or not at all.
type change struct {
	spec      fields
	stoppedAt *consensus.Position
}

// followingSpec is the edit that has a cluster follow its source, or leave it.
func (p progress) followingSpec(cluster *v1alpha1.PGCluster, follow bool) fields {
	switch {
	case isImport(cluster):
		return fields{"bootstrap": fields{"import": fields{"follow": follow}}}
	case follow:
		return fields{"standby": p.Standby}
	}
	return fields{"standby": nil}
}

func patchFor(cluster *v1alpha1.PGCluster, next progress, edit change) ([]byte, error) {
	annotations := fields{naming.AnnotationCutover: nil, naming.AnnotationSourceStoppedAt: nil}
	if next.Phase != notBegun {
		text, err := json.Marshal(next)
		if err != nil {
			return nil, err
		}
		annotations[naming.AnnotationCutover] = string(text)
	}
	if edit.stoppedAt != nil {
		text, err := json.Marshal(edit.stoppedAt)
		if err != nil {
			return nil, err
		}
		annotations[naming.AnnotationSourceStoppedAt] = string(text)
	}
	patch := fields{"metadata": fields{"annotations": annotations, "resourceVersion": cluster.ResourceVersion}}
	if edit.spec != nil {
		patch["spec"] = edit.spec
	}
	return json.Marshal(patch)
}

var errOtherRun = errors.New("another run of howdah cutover has taken a step meanwhile, so this one ends")

// advance stores the next phase, unless another run has stored one since this one looked. So one run cannot start the
// source again while another asks for the promotion. The phase notBegun removes the annotation.
func (c *Cutover) advance(ctx context.Context, next progress, edit change) error {
	if next.Phase == notBegun {
		next = progress{}
	}
	err := c.patchCluster(ctx, next, edit)
	if err == nil {
		c.progress = next
	}
	return err
}

func (c *Cutover) patchCluster(ctx context.Context, next progress, edit change, dryRun ...string) error {
	backoff := retry.DefaultRetry
	backoff.Steps = 20 // the operator writes the status often during a promotion
	return retry.RetryOnConflict(backoff, func() error {
		cluster, err := c.cluster(ctx)
		if err != nil {
			return err
		}
		stored, err := progressOf(cluster)
		if err != nil {
			return err
		}
		if !reflect.DeepEqual(stored, c.progress) && !reflect.DeepEqual(stored, next) {
			return errOtherRun
		}
		patch, err := patchFor(cluster, next, edit)
		if err != nil {
			return err
		}
		options := metav1.PatchOptions{FieldManager: source.FieldManager, DryRun: dryRun}
		_, err = c.Clusters.Patch(ctx, c.Name, types.MergePatchType, patch, options)
		return err
	})
}

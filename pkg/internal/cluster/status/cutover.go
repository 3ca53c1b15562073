package status

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/types"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// cutover is a part of naming.AnnotationCutover. Nothing there shows whether the command still runs.
type cutover struct {
	UID   types.UID `json:"uid"`
	Phase string    `json:"phase"`
	// Source is nil unless the cutover shuts the source down.
	Source *struct{} `json:"source"`
}

// unfinishedCutover is the zero value if there is none.
func unfinishedCutover(cluster *v1alpha1.PGCluster) cutover {
	var c cutover
	err := json.Unmarshal([]byte(cluster.Annotations[naming.AnnotationCutover]), &c)
	if err != nil || c.UID != cluster.UID || c.Phase == naming.CutoverComplete {
		return cutover{}
	}
	return c
}

func (c cutover) exists() bool { return c.Phase != "" }

func (c cutover) mayHaveStoppedSource() bool {
	return c.Source != nil && c.Phase != naming.CutoverPausing
}

// cutoverProgress says how to end a cutover whose command has been killed.
func cutoverProgress(s *state.State) health.Problem {
	c := unfinishedCutover(s.Cluster)
	if !c.exists() || s.Cluster.DeletionTimestamp != nil {
		return health.Problem{}
	}
	effect := "Clients of the old Services may be unable to write"
	switch {
	case c.mayHaveStoppedSource():
		effect = "It shuts the source down, so clients of the old Services may have no server"
	case c.Source != nil:
		effect = "It pauses the source, which then has no failover"
	}
	problem := health.Waiting(v1alpha1.ReasonCutoverUnfinished, "A cutover is unfinished, at the step %s. %s. If its command "+
		"no longer runs, run: howdah cutover %s -n %s. To go back to the source, add --revert",
		health.Clip(c.Phase, 32), effect, s.Cluster.Name, s.Cluster.Namespace)
	// With any other source, it waits for the administrator to stop the clients.
	problem.NoDeadline = c.Source == nil && (s.Record.Standby || s.AwaitsImport())
	return problem.FailedIf(c.mayHaveStoppedSource() && s.Record.Standby && lagProblem(s).Failed)
}

package pgdatabase

import (
	"fmt"
	"math"
	"strings"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
)

// tempFileLimit is what one process of a tenant may write to temporary files. It is empty if the cluster has a limit of its
// own.
//
// A tenth of the volume holds a query with its two parallel workers to 30%. That fits beside the WAL, which may take a quarter.
func tempFileLimit(cluster *v1alpha1.PGCluster) string {
	for name := range cluster.Spec.Parameters {
		if strings.EqualFold(name, "temp_file_limit") {
			return ""
		}
	}
	volume := state.GrownSize(cluster)
	const mostMB = math.MaxInt32 >> 10 // PostgreSQL counts it in kB
	return fmt.Sprintf("%dMB", min(max(volume.Value()/10>>20, 1), mostMB))
}

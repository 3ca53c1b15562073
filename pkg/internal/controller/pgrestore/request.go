package pgrestore

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/validation"
	"github.com/howdah-operator/howdah/pkg/internal/health"
)

// requestOf says what a restore asks of its cluster.
func requestOf(restore *v1alpha1.PGRestore, cluster *v1alpha1.PGCluster) (agentapi.PartialRestore, error) {
	r, invalid := validation.PartialRestore(restore, markOf(restore))
	for _, target := range resources.BackupTargets(cluster) {
		if target.Status != nil {
			r.Archive = cmp.Or(r.Archive, target.Status.Archive)
		}
	}
	if r.Tenant != "" {
		r.AllowedExtensions = cluster.Spec.Tenants.AllowedExtensions
	}
	return r, health.InvalidSpec(invalid)
}

// markOf identifies a restore in PostgreSQL. A replacement goes by its name and spec, and not by its UID. Otherwise a
// manifest in Git would turn the database back once more whenever the resource was created anew.
func markOf(restore *v1alpha1.PGRestore) string {
	identity := []byte(restore.UID)
	if restore.Spec.Replace {
		spec, _ := json.Marshal(restore.Spec) // plain fields cannot fail
		identity = fmt.Appendf(nil, "%s/%s %s", restore.Namespace, restore.Name, spec)
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(identity))
}

// subjectOf names what is restored, to begin a sentence.
func subjectOf(r agentapi.PartialRestore) string {
	if r.Table != "" {
		return fmt.Sprintf("Table %s.%s of database %s", r.Schema, r.Table, r.Database)
	}
	return "Database " + r.Database
}

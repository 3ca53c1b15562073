package validation

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
)

// Dumps checks the dumps of both repositories.
func Dumps(cluster *v1alpha1.PGCluster) (errs field.ErrorList) {
	for _, target := range resources.BackupTargets(cluster) {
		if target.Dumps == nil {
			continue
		}
		path := specPath.Child("backup", "dumps")
		if target.Name == agentapi.SecondRepository {
			path = specPath.Child("backup", "second", "dumps")
		}
		_, inSchedule := parseSchedule(path.Child("schedule"), target.Dumps.Schedule, cluster.Spec.TimeZone)
		errs = append(errs, inSchedule...)
		for i, name := range target.Dumps.Databases {
			const maxNameBytes = 63
			switch at := path.Child("databases").Index(i); {
			case len(name) > maxNameBytes || strings.ContainsAny(name, "\x00\r\n"):
				errs = append(errs, invalid(at, "must have %d bytes at most, with no line break and no NUL", maxNameBytes)...)
			case name == "template0":
				errs = append(errs, invalid(at, "template0 takes no connections, and holds no data of yours")...)
			}
		}
	}
	return errs
}

package validation

import (
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// maxInitdbSQL keeps the SQL within the agents' ConfigMap. The CRD has the same limit for initdb.sql alone, and cannot
// sum over the scripts.
const maxInitdbSQL = 128 << 10

// Initdb returns spec.bootstrap.initdb as agents take it. With an error, no database may be created.
func Initdb(spec *v1alpha1.PGClusterSpec) (agentapi.Initdb, field.ErrorList) {
	given := spec.Bootstrap.Initdb
	if given == nil {
		return agentapi.Initdb{}, nil
	}
	initdb := agentapi.Initdb{Encoding: given.Encoding, Locale: given.Locale, SQL: given.SQL}
	total := characters(given.SQL)
	for _, script := range given.Scripts {
		total += characters(script.SQL)
		initdb.Scripts = append(initdb.Scripts, agentapi.Script{Database: script.Database, SQL: script.SQL})
	}
	if total > maxInitdbSQL {
		return agentapi.Initdb{}, invalid(specPath.Child("bootstrap", "initdb", "scripts"),
			"must have %d characters at most in all, together with sql. Run the rest once the cluster is Ready", maxInitdbSQL)
	}
	return initdb, nil
}

func characters(texts []string) (total int) {
	for _, text := range texts {
		total += utf8.RuneCountInString(text)
	}
	return total
}

package validation

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
)

// CopyScripts returns the SQL of a restore or a branch as agents take it. With an error, no copy may be made.
func CopyScripts(cluster *v1alpha1.PGCluster) ([]agentapi.Script, field.ErrorList) {
	var given v1alpha1.CopyScripts
	var path *field.Path
	switch spec := &cluster.Spec; {
	case spec.Branch != nil:
		given, path = spec.Branch.CopyScripts, specPath.Child("branch")
	case spec.Bootstrap.Restore != nil:
		given, path = spec.Bootstrap.Restore.CopyScripts, specPath.Child("bootstrap", "restore")
	default:
		return nil, nil
	}
	scripts := agentScripts(path.Child("scripts"), given.Scripts)
	if len(given.SQL) > 0 {
		last := agentapi.Script{Database: "postgres", SQL: given.SQL, Field: path.String()}
		if databases := resources.CatalogOf(cluster).Databases; len(databases) > 0 {
			last.Database = databases[0].Name
		}
		scripts = append(scripts, last)
	}
	return scripts, scriptsFit(path, scripts)
}

// Masking returns the scripts that run on every branch of a cluster.
func Masking(spec *v1alpha1.PGClusterSpec) ([]agentapi.Script, field.ErrorList) {
	scripts := agentScripts(field.NewPath("the source's spec").Child("branching", "masking"), spec.Branching.Masking)
	return scripts, scriptsFit(specPath.Child("branching", "masking"), scripts)
}

func agentScripts(path *field.Path, given []v1alpha1.Script) (scripts []agentapi.Script) {
	for i, script := range given {
		scripts = append(scripts, agentapi.Script{Database: script.Database, SQL: script.SQL, Field: path.Index(i).String()})
	}
	return scripts
}

func scriptsFit(path *field.Path, scripts []agentapi.Script) field.ErrorList {
	total := 0
	for _, script := range scripts {
		total += characters(script.SQL)
	}
	if total > maxInitdbSQL {
		return invalid(path, "must have %d characters of SQL at most in all", maxInitdbSQL)
	}
	return nil
}

// Branches checks spec.branch, spec.branching, and the SQL of a restore.
func Branches(cluster *v1alpha1.PGCluster) field.ErrorList {
	_, scripts := CopyScripts(cluster)
	_, masking := Masking(&cluster.Spec)
	errs := slices.Concat(scripts, masking)
	if _, err := metav1.LabelSelectorAsSelector(cluster.Spec.Branching.NamespaceSelector); err != nil {
		errs = append(errs, invalid(specPath.Child("branching", "namespaceSelector"), "%v", err)...)
	}
	if branch := cluster.Spec.Branch; branch != nil && branch.ClusterRef.Name == cluster.Name &&
		(branch.ClusterRef.Namespace == "" || branch.ClusterRef.Namespace == cluster.Namespace) {
		errs = append(errs, invalid(specPath.Child("branch", "clusterRef"), "names the branch itself")...)
	}
	return errs
}

// InitdbWarnings says which of the SQL for initdb will not run, since the cluster starts as a copy.
func InitdbWarnings(spec *v1alpha1.PGClusterSpec) (warnings field.ErrorList) {
	initdb := spec.Bootstrap.Initdb
	var why string
	switch {
	case initdb == nil:
		return nil
	case spec.Bootstrap.Restore != nil:
		why = "will not run, since the cluster starts from a backup. SQL for the restored data goes in spec.bootstrap.restore.%s"
	case spec.Standby != nil:
		why = "will not run, since a standby cluster is a copy of its source. Remove initdb.%s, and run it at the source"
	default:
		return nil
	}
	if len(initdb.Scripts) > 0 {
		warnings = invalid(specPath.Child("bootstrap", "initdb", "scripts"), why, "scripts")
	}
	if len(initdb.SQL) > 0 {
		warnings = append(warnings, invalid(specPath.Child("bootstrap", "initdb", "sql"), why, "sql")...)
	}
	return warnings
}

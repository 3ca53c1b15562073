// Package validation finds the errors in a PGCluster's spec that its CRD cannot. Where checking a field means parsing
// it, the function also returns the parsed value, so that nothing reads a field without checking it.
//
// An error's Detail is written to follow its field and a colon. Its BadValue is not set.
package validation

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/credentials"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/parameters"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

var specPath = field.NewPath("spec")

func invalid(path *field.Path, format string, args ...any) field.ErrorList {
	return field.ErrorList{field.Invalid(path, field.OmitValueType{}, fmt.Sprintf(format, args...))}
}

// Cluster returns every error that shows in the resource alone, which those of PodCanRun do not. The cluster must have
// the CRD's defaults.
func Cluster(cluster *v1alpha1.PGCluster) field.ErrorList {
	spec, catalog := &cluster.Spec, resources.CatalogOf(cluster)
	_, image := ResolveImage(cluster, nil)
	_, settings := Settings(spec)
	_, window := MaintenanceWindow(spec)
	_, backups := BackupSchedule(spec)
	_, drills := DrillSchedule(spec)
	errs := slices.Concat(image, Pod(cluster), settings, TimeZone(spec), window, TLSSecretName(cluster, catalog), Tenants(spec),
		backups, drills, parameters.CheckPoolers(spec))
	errs = slices.Concat(errs, Catalog(spec), Metadata(spec.CommonMetadata, spec.Monitoring.PodMonitor))
	for _, role := range catalog.Logins() {
		errs = slices.Concat(errs, RoleSecretName(cluster, catalog, role), NewSecretName(cluster, role))
	}
	errs = append(errs, credentials.CheckRoleTemplates(cluster)...)
	_, initdb := Initdb(spec)
	errs = slices.Concat(errs, aliases(cluster, catalog), CASecretName(cluster, catalog), initdb)
	if spec.Backup != nil {
		errs = append(errs, Repository(BackupRepositoryPath, spec.Backup.Repository)...)
	}
	errs = slices.Concat(errs, secondRepositories(cluster), Dumps(cluster), Branches(cluster))
	if spec.Standby != nil && spec.Standby.Archive != nil {
		errs = append(errs, Repository(StandbyRepositoryPath, spec.Standby.Archive.Repository)...)
	}
	if restore := spec.Bootstrap.Restore; restore != nil && cluster.Status.SystemID == "" {
		_, restoreErrs := Restore(cluster)
		if restoreErrs == nil && restore.Source.Archive != nil {
			restoreErrs = Repository(RestoreRepositoryPath, restore.Source.Archive.Repository)
		}
		errs = append(errs, restoreErrs...)
	}
	return errs
}

// Tenants checks the selector of the namespaces that may have tenants.
func Tenants(spec *v1alpha1.PGClusterSpec) field.ErrorList {
	if _, err := metav1.LabelSelectorAsSelector(spec.Tenants.NamespaceSelector); err != nil {
		return invalid(specPath.Child("tenants", "namespaceSelector"), "%v", err)
	}
	return nil
}

// Settings returns the spec's parameters and access rules as agents take them.
func Settings(spec *v1alpha1.PGClusterSpec) (agentapi.Settings, field.ErrorList) {
	values, rules, errs := parameters.Read(spec)
	errs = append(errs, clientTrust(spec)...)
	if len(errs) > 0 {
		return agentapi.Settings{}, errs
	}
	return withRevision(agentapi.Settings{Parameters: values, HBA: rules}), nil
}

// RejectAll returns settings that admit no client. A new cluster gets them while its own access rules are invalid.
func RejectAll() agentapi.Settings {
	return withRevision(agentapi.Settings{HBA: []string{postgres.RejectAll}})
}

func withRevision(settings agentapi.Settings) agentapi.Settings {
	settings.Revision = naming.Hash(settings)
	return settings
}

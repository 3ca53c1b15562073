package pgcluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/validation"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/kube"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

// sourcesWithCredentials are where agents archive, restore and replicate from, with the credentials for each.
type sourcesWithCredentials struct {
	state.Sources
	credentials agentapi.RepositoryCredentials
}

// syncRepository resolves the cluster's sources, and gives agents the credentials for them. While a source is invalid
// or lacks its credentials, the last good one stays in use.
func (c *Controller) syncRepository(ctx context.Context, s *state.State, branch branchCopy, configMaps configMapSet, secrets secretSet,
	userSecrets *kube.SecretWatches, flush *reconcile.Call[struct{}], report *health.Report,
) (_ state.Sources, waiting health.Problem, _ error) {
	next, name := sourcesWithCredentials{Sources: s.UnresolvedSources()}, naming.BackupSecret(s.Cluster.Name)
	if next.Backup.Repository == nil && next.Backup.Restore == nil && next.Standby == nil && next.Import == nil && next.Branch == nil {
		secret := secrets.Items[name]
		if secret == nil {
			return next.Sources, waiting, nil
		}
		delete(secrets.Items, name)
		return next.Sources, waiting, secrets.Delete(ctx, secret)
	}
	last, err := lastSources(ctx, s.Cluster.Name, configMaps, secrets)
	if err != nil {
		return next.Sources, waiting, err
	}
	restoring := s
	if next.Branch != nil {
		branch.addTo(&next, last)
		restoring = s.AsRestore()
	}

	var backupErr, restoreErr error
	if next.Backup.Repository != nil {
		backupErr = resolveBackup(ctx, s, userSecrets, &next, last)
		next.credentials.RestoreKey = cmp.Or(last.credentials.RestoreKey, rand.Text())
	}
	if next.Backup.Second != nil {
		report.Fail(state.SubsystemSecondBackup, resolveSecondBackup(ctx, s, userSecrets, &next, last))
	}
	if next.Backup.Restore != nil {
		waiting, restoreErr = c.resolveRestore(ctx, restoring, userSecrets, flush, &next, last)
	}
	if next.Standby != nil {
		report.Fail(state.SubsystemStandby, resolveStandby(ctx, s, userSecrets, &next, last))
	}
	if next.Import != nil {
		report.Fail(state.SubsystemImport, resolveImport(ctx, s, userSecrets, &next, last))
	}
	if source := next.Backup.Restore; source != nil {
		report.Add(state.SubsystemRepository, s.UnknownSourceSetting("spec.bootstrap.restore.source", *source))
	}
	if next.Standby != nil && next.Standby.Archive != nil {
		report.Add(state.SubsystemStandby, s.UnknownSourceSetting("spec.standby.archive", *next.Standby.Archive))
	}

	text, _ := json.Marshal(next.credentials) // strings cannot fail
	err = secrets.Owned().Apply(ctx,
		&corev1.Secret{ObjectMeta: named(name), Data: map[string][]byte{naming.KeyRepositories: text}})
	return next.Sources, waiting, errors.Join(backupErr, restoreErr, err)
}

// lastSources reads what agents were last given. Whatever cannot be parsed counts as never given.
func lastSources(ctx context.Context, cluster string, configMaps configMapSet,
	secrets secretSet) (last sourcesWithCredentials, _ error) {
	published, configErr := configMaps.Lookup(ctx, naming.Config(cluster))
	secret, secretErr := secrets.Lookup(ctx, naming.BackupSecret(cluster))
	config := configIn(published)
	last.Backup, last.Standby, last.Import = config.Backup, config.Standby, config.Import
	last.Branch, last.Scripts = config.Branch, config.Scripts
	_ = json.Unmarshal(valueIn(secret, naming.KeyRepositories), &last.credentials)
	return last, errors.Join(configErr, secretErr)
}

// resolveBackup adds the credentials of the cluster's own repository to next.
func resolveBackup(ctx context.Context, s *state.State, userSecrets *kube.SecretWatches, next *sourcesWithCredentials,
	last sourcesWithCredentials,
) (err error) {
	cluster := s.Cluster
	next.credentials.Own, err = repositoryCredentials(ctx, cluster.Namespace, validation.BackupRepositoryPath,
		cluster.Spec.Backup.Repository, userSecrets)
	// With no repository, agents discard WAL. That is right only for a cluster that is known never to have archived.
	neverArchived := cluster.Status.AppliedGeneration > 0 && (cluster.Status.Backup == nil || cluster.Status.Backup.Archive == "")
	if err != nil && s.SystemID != "" && (last.Backup.Repository != nil || neverArchived) {
		next.Backup.Repository, next.credentials.Own = last.Backup.Repository, last.credentials.Own
	}
	if next.Backup.Repository != nil {
		next.credentials.OwnFor = next.Backup.Repository.Key()
	}
	return err
}

// repositoryCredentials checks the repository at that path of a spec, and reads its credentials.
func repositoryCredentials(ctx context.Context, namespace string, path *field.Path, spec v1alpha1.Repository,
	userSecrets *kube.SecretWatches,
) (c agentapi.StorageCredentials, _ error) {
	if errs := validation.Repository(path, spec); len(errs) > 0 {
		return c, health.InvalidSpec(errs)
	}
	var names []string
	var errs []error
	for _, wanted := range resources.RepositorySecrets(spec, &c) {
		names = append(names, wanted.Name)
		errs = append(errs, readRepositorySecret(ctx, namespace, path, wanted, userSecrets))
	}
	if err := errors.Join(errs...); err != nil {
		return agentapi.StorageCredentials{}, err
	}
	c.NodeIdentity = resources.UsesNodeIdentity(spec)
	if err := pgbackrest.ValidateCredentials(resources.Repository(spec), c); err != nil {
		return agentapi.StorageCredentials{}, health.Blocked(v1alpha1.ReasonRepositoryCredentials, "Secret %s cannot open %s: %v",
			strings.Join(slices.Compact(names), " with "), path, err)
	}
	return c, nil
}

func readRepositorySecret(ctx context.Context, namespace string, path *field.Path, wanted resources.RepositorySecret,
	userSecrets *kube.SecretWatches,
) error {
	secret, err := userSecrets.Read(ctx, wanted.Name)
	if err != nil {
		return err
	} else if secret == nil {
		return health.Blocked(v1alpha1.ReasonRepositoryCredentials,
			"Secret %s, which %s names, does not exist. Create it in namespace %s", wanted.Name, path, namespace)
	}
	if err := wanted.Fill(secret.Data); err != nil {
		return health.Blocked(v1alpha1.ReasonRepositoryCredentials, "Secret %s cannot open %s: %v", wanted.Name, path, err)
	}
	return nil
}

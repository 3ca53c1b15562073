package pgcluster

import (
	"context"
	"encoding/json"
	"reflect"

	corev1 "k8s.io/api/core/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/kube"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

// resolveImport adds an import's source, and its credentials, to next. After an error, the last source stays in use.
func resolveImport(ctx context.Context, s *state.State, userSecrets *kube.SecretWatches, next *sourcesWithCredentials,
	last sourcesWithCredentials,
) (err error) {
	spec := s.Cluster.Spec.Bootstrap.Import
	if spec != nil {
		server := &v1alpha1.StandbyServer{
			Host: spec.Server.Host, Port: spec.Server.Port, SecretName: spec.Server.SecretName, CASecretName: spec.Server.CASecretName,
			MinimumSecurity: spec.Server.MinimumSecurity,
		}
		next.Import.Server = resources.SourceServer(server)
		next.credentials.Server, err = serverCredentials(ctx, s.Cluster.Namespace, "spec.bootstrap.import.server", server, userSecrets)
	}
	if spec == nil || err != nil {
		next.Import.Server, next.credentials.Server = nil, last.credentials.Server
		if last.Import != nil {
			next.Import.Server = last.Import.Server
		}
	}
	return err
}

// syncImportFinalizer keeps a finalizer on a cluster for as long as its status lists slots at an import's source. It
// returns the cluster as it is afterwards.
func (c *Controller) syncImportFinalizer(ctx context.Context, cluster *v1alpha1.PGCluster) (*v1alpha1.PGCluster, error) {
	wanted := len(state.ImportSlots(cluster)) > 0
	if wanted && (cluster.DeletionTimestamp != nil || cluster.Spec.Paused) {
		return cluster, nil // no agent creates a slot without it
	}
	return reconcile.SetFinalizer(ctx, c.clients.Howdah.HowdahV1alpha1().PGClusters(cluster.Namespace), cluster, naming.FinalizerImport, wanted)
}

// renewImportCredentials passes a corrected Secret on while a deletion waits for the slots, when no subsystem runs.
func renewImportCredentials(ctx context.Context, s *state.State, configMaps configMapSet, secrets secretSet,
	userSecrets *kube.SecretWatches,
) error {
	name := naming.BackupSecret(s.Cluster.Name)
	if len(state.ImportSlots(s.Cluster)) == 0 || secrets.Items[name] == nil {
		return nil
	}
	last, err := lastSources(ctx, s.Cluster.Name, configMaps, secrets)
	if err != nil || last.Import == nil {
		return err
	}
	next := last
	next.Import = new(*last.Import)
	_ = resolveImport(ctx, s, userSecrets, &next, last) // the Secret may have been deleted with the cluster, and the last one stays in use
	// The slots are at the last server, which must not be sent another's password.
	if next.credentials.Server == last.credentials.Server || !reflect.DeepEqual(next.Import.Server, last.Import.Server) {
		return nil
	}
	text, _ := json.Marshal(next.credentials) // strings cannot fail
	return secrets.Owned().Apply(ctx, &corev1.Secret{ObjectMeta: named(name), Data: map[string][]byte{naming.KeyRepositories: text}})
}

// abandonImport tells the agents of a cluster that is being deleted to drop its slots. The operator does not connect to the
// source itself, since a spec could then aim it at any address.
func abandonImport(ctx context.Context, cluster *v1alpha1.PGCluster, configMaps configMapSet) error {
	name, order := naming.Config(cluster.Name), state.ImportOrder(cluster)
	config := configIn(configMaps.Items[name])
	if order == nil || config.Import == nil {
		return nil
	}
	order.Server, order.Databases = config.Import.Server, config.Import.Databases
	config.Import = order
	text, err := json.Marshal(config)
	if err != nil {
		return err
	}
	return configMaps.Apply(ctx, &corev1.ConfigMap{ObjectMeta: named(name), Data: map[string]string{naming.KeyConfig: string(text)}})
}

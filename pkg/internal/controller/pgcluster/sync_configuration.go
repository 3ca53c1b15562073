package pgcluster

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/status"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/validation"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// syncConfiguration writes the ConfigMap that agents read, and returns its revision. keys and queries may be
// nil.
func syncConfiguration(ctx context.Context, plan *state.Plan, keys *resources.Keys, ca roleCA, sources state.Sources,
	queries *state.Queries, configMaps configMapSet, secrets secretSet, report *health.Report,
) (revision string, _ health.Problem, _ error) {
	cluster := plan.Cluster
	if keys == nil {
		// A Secret that cannot be updated just now must not hold up a change of members.
		keys = resources.KeysIn(secrets.Items[naming.AgentSecret(cluster.Name)])
	}
	if keys == nil {
		return "", awaitObject(report, "Secret "+naming.AgentSecret(cluster.Name)), nil
	}
	settings, err := settingsToPublish(ctx, plan.State, configMaps)
	if err != nil {
		return "", health.Problem{}, errors.Join(health.InvalidSpec(plan.Invalid.Settings), err)
	}
	name := naming.Config(cluster.Name)
	monitoring := queriesToPublish(queries, configMaps.Items[name])
	config := plan.AgentConfig(keys, settings, sources, ca.trusted(plan.Catalog, configMaps.Items[name]), monitoring)
	text, err := json.Marshal(config)
	if err != nil {
		return "", health.Problem{}, err
	}

	invalid := slices.Concat(plan.Invalid.Settings, plan.Invalid.TimeZone, validation.StandbyForData(&cluster.Spec, plan.Record))
	_, invalidInitdb := validation.Initdb(&cluster.Spec)
	invalid = append(invalid, invalidInitdb...)
	waiting, refused := status.SettingsProgress(plan.State)
	return config.Revision, waiting, errors.Join(health.InvalidSpec(invalid), refused,
		configMaps.Apply(ctx, &corev1.ConfigMap{ObjectMeta: named(name), Data: map[string]string{naming.KeyConfig: string(text)}}),
		configMaps.Prune(ctx, name))
}

// settingsToPublish returns the spec's settings. While those are invalid it returns the last ones, so that the rest of
// the spec can still be applied.
func settingsToPublish(ctx context.Context, s *state.State, configMaps configMapSet) (agentapi.Settings, error) {
	if len(s.Invalid.Settings) == 0 {
		return s.Settings, nil
	}
	// The cache may hold settings from before the last, which must not be put back in force.
	published, err := configMaps.Live(ctx, naming.Config(s.Cluster.Name))
	last := configIn(published).Settings
	if last.Revision == "" && s.SystemID == "" && len(s.Cluster.Spec.HBA) > 0 {
		return validation.RejectAll(), err // a new cluster must not admit clients that its rules were meant to keep out
	}
	return last, err
}

// queriesToPublish keeps the last queries while the user's ConfigMaps cannot be read.
func queriesToPublish(queries *state.Queries, published *corev1.ConfigMap) agentapi.Monitoring {
	if queries == nil {
		return configIn(published).Monitoring
	}
	return queries.Usable
}

// configIn returns the zero configuration if the ConfigMap is nil or cannot be read.
func configIn(published *corev1.ConfigMap) (config agentapi.Config) {
	if published != nil {
		_ = json.Unmarshal([]byte(published.Data[naming.KeyConfig]), &config)
	}
	return config
}

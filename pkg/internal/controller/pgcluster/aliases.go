package pgcluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/status"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/validation"
	"github.com/howdah-operator/howdah/pkg/internal/credentials"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/kube"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

// addressReleaseTime is how long the API server gets to free the cluster IP of a Service that it has deleted.
const addressReleaseTime = time.Second

// aliasAddress is the cluster IP that a Service with an alias's name had last. The next gets the same if it can, because
// clients and DNS caches remember it.
type aliasAddress struct {
	ip        string
	refusedAt time.Time
}

// aliases stands before Apply, for one sync. It holds back an alias while another object has its name, and notes why.
// Any other object passes through.
type aliases struct {
	s             *state.State
	otherServices *kube.ServiceWatches
	otherSecrets  *kube.SecretWatches
	addresses     map[string]*aliasAddress
	secretNames   []string

	// These have entries such as "Service shop-rw".
	holders  map[string]string
	reserved []string
}

func newAliases(s *state.State, kept *perCluster) *aliases {
	maps.DeleteFunc(kept.addresses, func(name string, _ *aliasAddress) bool { return !s.Cluster.Spec.Expose.HasAlias(name) })
	return &aliases{
		s: s, otherServices: kept.userServices, otherSecrets: kept.userSecrets, addresses: kept.addresses,
		secretNames: resources.SecretAliasNames(s.Cluster, s.Catalog), holders: map[string]string{},
	}
}

// serviceApplier applies a Service of that set.
type serviceApplier = func(context.Context, serviceSet, *corev1.Service) error

// forServices returns the way to apply Services. While the source is reached by one of the aliases, none is created. The
// cluster would follow itself, or take a name that the source's operator is about to use again.
func (a *aliases) forServices(sources state.Sources) serviceApplier {
	isAlias := func(host string) bool { return resources.IsAliasHost(a.s.Cluster, host) }
	leaveToSource := slices.ContainsFunc(a.s.SourceHosts(sources), isAlias)
	return func(ctx context.Context, services serviceSet, want *corev1.Service) error {
		if !a.s.Cluster.Spec.Expose.HasAlias(want.Name) {
			return services.Apply(ctx, want)
		}
		alias := "Service " + want.Name
		have, holder, err := findHolder(ctx, services, a.otherServices, want.Name)
		if err != nil {
			return fmt.Errorf("reading %s: %w", alias, err)
		}
		if have != nil && have.Spec.ClusterIP != corev1.ClusterIPNone {
			a.addresses[want.Name] = &aliasAddress{ip: have.Spec.ClusterIP}
		}
		switch {
		case holder != "":
			a.holders[alias] = holder
			return nil
		case have != nil:
			return retryConflict(alias, services.Apply(ctx, want))
		case leaveToSource:
			a.reserved = append(a.reserved, alias)
			return nil
		}
		return retryConflict(alias, a.createService(ctx, services, want))
	}
}

func (a *aliases) createService(ctx context.Context, services serviceSet, want *corev1.Service) error {
	last := a.addresses[want.Name]
	if last == nil || want.Spec.ClusterIP != "" {
		return services.Apply(ctx, want)
	}
	atLastAddress := want.DeepCopy()
	atLastAddress.Spec.ClusterIP = last.ip
	err := services.Apply(ctx, atLastAddress)
	if !apierrors.IsInvalid(err) && !apierrors.IsForbidden(err) {
		return err
	}
	if last.refusedAt.IsZero() {
		last.refusedAt = a.s.Now
	}
	if a.s.Now.Sub(last.refusedAt) < addressReleaseTime {
		return fmt.Errorf("the last address of Service %s is not free yet: %w", want.Name, health.ErrStale)
	}
	delete(a.addresses, want.Name)
	return services.Apply(ctx, want)
}

// applySecret applies the Secret that build makes from the one that is published, which may be nil. It calls build even
// while another has the name.
func (a *aliases) applySecret(ctx context.Context, secrets secretSet, name string,
	build func(published *corev1.Secret) (*corev1.Secret, error),
) (err error) {
	alias, isAlias := "Secret "+name, slices.Contains(a.secretNames, name)
	published, holder := secrets.Items[name], ""
	if isAlias {
		if published, holder, err = findHolder(ctx, secrets, a.otherSecrets, name); err != nil {
			return err
		}
	}
	if holder != "" {
		a.holders[alias] = holder
		_, err = build(nil)
		return err
	}
	want, err := build(published)
	if err != nil {
		return err
	}
	if err = secrets.Apply(ctx, want); !isAlias {
		return err
	}
	return retryConflict(alias, err)
}

// findHolder returns the object of that name, if there is one, and its owner if that is not this cluster. A change to
// another's object starts a sync.
func findHolder[T any, P interface {
	*T
	reconcile.Object
}](ctx context.Context, own *reconcile.Objects[P], others *kube.Watches[T], name string) (object P, holder string, err error) {
	if object = own.Items[name]; object == nil {
		if object, err = others.Read(ctx, name); object == nil {
			return nil, "", err
		}
	}
	return object, own.OtherOwner(object), nil
}

// retryConflict takes the outcome of an Apply. A conflict there means that another has just taken the name, which is no failure.
func retryConflict(alias string, err error) error {
	if health.HasReason(err, v1alpha1.ReasonNameConflict) {
		return fmt.Errorf("%s has just been created by another: %w", alias, health.ErrStale)
	}
	return err
}

// problem is that of the condition AliasesReady, once every subsystem has run. It goes by the objects, since a subsystem
// may have failed before it came to an alias that is in place.
func (a *aliases) problem(o *objects) *health.Problem {
	cluster := a.s.Cluster
	var missing []string
	valid, _ := validation.ServiceAliases(cluster) // the subsystem Services reports the errors
	inEffect := v1alpha1.Expose{Aliases: valid}
	for _, alias := range cluster.Spec.Expose.Aliases {
		if !inEffect.HasAlias(alias.Name) || !isWritten(o.services, alias.Name) && !isWritten(o.poolers.Services, alias.Name) {
			missing = append(missing, "Service "+alias.Name)
		}
	}
	for _, role := range a.s.Catalog.Logins() {
		for i := range role.Spec.SecretAliases {
			alias := credentials.Alias{Cluster: cluster, Role: role.Spec, Index: i}
			if !isWritten(o.secrets, alias.Name()) || !alias.IsInForce(o.secrets.Items[alias.Name()]) {
				missing = append(missing, "Secret "+alias.Name())
			}
		}
	}
	for i, name := range cluster.Spec.TLS.CASecretAliases {
		if !isWritten(o.secrets, string(name)) || len(validation.CASecretAlias(cluster, a.s.Catalog, i)) > 0 {
			missing = append(missing, "Secret "+string(name))
		}
	}
	return new(status.AliasProblem(a.holders, a.reserved, missing))
}

// isWritten reports whether Apply has written that object. A Service that was only handed over still leads to the old cluster.
func isWritten[T reconcile.Object](own *reconcile.Objects[T], name string) bool {
	object, exists := own.Items[name]
	return exists && own.OtherOwner(object) == "" && object.GetDeletionTimestamp() == nil &&
		object.GetAnnotations()[naming.AnnotationHash] != ""
}

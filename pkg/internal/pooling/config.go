package pooling

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/credentials"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/parameters"
	"github.com/howdah-operator/howdah/pkg/internal/pgbouncer"
	"github.com/howdah-operator/howdah/pkg/internal/pki"
	"github.com/howdah-operator/howdah/pkg/internal/pooler"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// applyConfig writes the poolers' Secret, and returns the revision that it holds.
func (o Objects) applyConfig(ctx context.Context, plan Plan, size int32, state *State) (string, error) {
	name := naming.PoolerSecret(plan.Service)
	secret, err := o.Secrets.Lookup(ctx, name)
	if err != nil {
		return "", err
	}
	var stored map[string][]byte
	if secret != nil {
		stored = secret.Data
	}
	before, _ := pooler.ReadConfig(stored[naming.KeyPoolerConfig]) // if it is absent or damaged, there is nothing to keep
	data := map[string][]byte{}
	if plan.Certificate == nil {
		ca, err := pki.CurrentCA(pki.ReadCA(stored), nil, plan.Service+"."+plan.Namespace, plan.Now)
		if err == nil {
			plan.Certificate, err = ca.Serve([]byte(before.Pools.Certificate), []byte(before.Pools.Key),
				pki.ServiceNames(plan.Service, plan.Namespace, plan.ClusterDomain), plan.Now)
		}
		if err != nil {
			return "", fmt.Errorf("issuing the poolers' certificate: %w", err)
		}
		maps.Copy(data, ca.Data())
		for _, deadline := range append(ca.Deadlines(), plan.Certificate.RenewAt()) {
			state.wakeAt(deadline, plan.Now)
		}
		defer func() { // only a CA that was stored may be published
			if secret := o.Secrets.Items[name]; secret != nil && pki.ReadCA(secret.Data) != nil {
				state.CA = pki.ReadCA(secret.Data).Bundle(plan.Now)
			}
		}()
	}
	config := desiredConfig(plan, size, before)
	if data[naming.KeyPoolerConfig], err = json.Marshal(config); err != nil {
		return "", err
	}
	if err := o.Secrets.Apply(ctx, &corev1.Secret{ObjectMeta: plan.meta(name), Data: data}); err != nil {
		return "", err
	}
	return config.Revision, nil
}

func (s *State) wakeAt(t, now time.Time) {
	if t.After(now) && (s.Progress.Wake.IsZero() || t.Before(s.Progress.Wake)) {
		s.Progress.Wake = t
	}
}

func desiredConfig(plan Plan, size int32, before pooler.Config) pooler.Config {
	cluster := plan.Cluster
	config := pooler.Config{
		Primary:  ownHost(cluster, naming.PrimaryService(cluster.Name)),
		Members:  ownHost(cluster, naming.PodsService(cluster.Name)),
		AgentKey: agentapi.NewPoolerKey(plan.AgentToken, plan.Namespace+"/"+plan.Service),
		Pools: pgbouncer.Config{
			Session:           plan.Spec.Mode != v1alpha1.PoolModeTransaction,
			ServerConnections: perPod(plan.Spec, plan.ConnectionLimit, size),
			ClientConnections: plan.Spec.ClientConnections,
			Database:          plan.Database,
			Certificate:       string(plan.Certificate.CertificatePEM),
			Key:               string(plan.Certificate.KeyPEM),
			Parameters:        before.Pools.Parameters,
		},
	}
	if values, errs := parameters.ReadPooler(plan.Name, plan.Spec); len(errs) == 0 { // or else the last good ones stay
		config.Pools.Parameters = values
	}
	if plan.Standbys {
		config.Standbys = ownHost(cluster, naming.StandbyService(cluster.Name))
	}
	if plan.LookUp {
		config.Lookups = &pooler.Lookups{Key: agentapi.NewLookupKey(plan.AgentToken), Excluded: plan.Excluded, Pods: size + plan.Neighbours}
	}
	if hasRoot(plan.ClusterCA) {
		config.Pools.ServerCA = string(plan.ClusterCA)
	}
	for ordinal := range size {
		config.Pools.Peers = append(config.Pools.Peers,
			naming.PoolerPod(plan.Service, ordinal)+"."+credentials.Host(naming.PoolerPeersService(plan.Service), plan.Namespace))
	}
	for _, login := range plan.Logins {
		config.Pools.Logins = append(config.Pools.Logins, pgbouncer.Login{
			Name: login.Name, Password: login.Password, ServerConnections: pooler.Share(login.ConnectionLimit, size+plan.Neighbours),
			Rules: rulesFor(plan, login, before.Pools.Logins),
		})
	}
	// The keys are part of it, so the revision is of no help in guessing a password.
	config.Revision = naming.Hash(config)
	return config
}

// ownHost names one of a cluster's Services in a way that cannot lead to another cluster.
func ownHost(cluster *v1alpha1.PGCluster, service string) string {
	if cluster.Spec.Expose.HasAlias(service) {
		service = naming.Substitutes(cluster.Name)[service]
	}
	return credentials.Host(service, cluster.Namespace)
}

// rulesFor gives a login only the access rules that apply to it, so a tenant learns nothing of other roles. While the
// cluster's rules are invalid, PostgreSQL keeps its last good ones, and so does each login here. A new login is refused
// until then.
func rulesFor(plan Plan, login Login, before []pgbouncer.Login) (rules []pgbouncer.Rule) {
	filters, err := postgres.ProxyFilters(plan.Cluster.Spec.HBA, postgres.Client{User: login.Name, Groups: login.MemberOf, Database: plan.Database})
	if err != nil {
		if i := slices.IndexFunc(before, func(l pgbouncer.Login) bool { return l.Name == login.Name }); i >= 0 {
			return before[i].Rules
		}
		return []pgbouncer.Rule{{Admit: false}}
	}
	for _, filter := range filters {
		rules = append(rules, pgbouncer.Rule(filter))
	}
	return rules
}

// hasRoot reports whether a bundle could verify anything: OpenSSL wants a chain to end in a self-signed certificate.
func hasRoot(bundle []byte) bool {
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil && bytes.Equal(certificate.RawIssuer, certificate.RawSubject) {
			return true
		}
	}
	return false
}

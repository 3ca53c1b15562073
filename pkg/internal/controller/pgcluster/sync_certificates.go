package pgcluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/validation"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/kube"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pki"
)

// certificates is the result of syncCertificates.
type certificates struct {
	// ca is the content of the Secret with Howdah's CA. It is nil if the user supplies the certificate, or after an error.
	ca map[string][]byte
	// clientCA is the bundle with which clients verify the server. It is empty if there is no certificate yet.
	clientCA []byte
}

// serverCertificate is a certificate for PostgreSQL, from either source.
type serverCertificate struct {
	certificates
	pair *pki.Pair
	// until is when it expires, or must be renewed.
	until time.Time
}

// issuedCertificates caches a sync that found Howdah's own certificates in order. Parsing and verifying them again
// would be a third of the work of a sync that changes nothing.
type issuedCertificates struct {
	certificates
	inputs string
	until  time.Time
}

// syncCertificates puts the server certificate in one Secret for the pods, whoever issued it, so that a change of issuer
// restarts nothing. After an error, the last good certificate stays in use.
func (c *Controller) syncCertificates(ctx context.Context, s *state.State, secrets secretSet, userSecrets *kube.SecretWatches,
	cached *issuedCertificates,
) (_ certificates, problem health.Problem, err error) {
	supplied := readSuppliedCA(ctx, s, userSecrets)
	inputs := certificateInputs(s.Cluster, secrets, supplied)
	if inputs != "" && inputs == cached.inputs && s.Now.Before(cached.until) {
		return cached.certificates, problem.WakingAt(cached.until), nil
	}
	*cached = issuedCertificates{}

	var server serverCertificate
	if s.Cluster.Spec.TLS.SecretName == "" {
		server, problem, err = c.issueCertificate(ctx, s, secrets, supplied)
	} else {
		server, problem, err = userCertificate(ctx, s, userSecrets)
	}
	name := naming.ServerSecret(s.Cluster.Name)
	if err == nil {
		err = secrets.Owned().Apply(ctx, &corev1.Secret{ObjectMeta: named(name), Data: map[string][]byte{
			corev1.TLSCertKey: server.pair.CertificatePEM, corev1.TLSPrivateKeyKey: server.pair.KeyPEM, naming.KeyCACertificate: server.clientCA,
		}})
	}
	if err != nil {
		server.clientCA = valueIn(secrets.Items[name], naming.KeyCACertificate)
	} else if !problem.Exists() && inputs == certificateInputs(s.Cluster, secrets, supplied) {
		*cached = issuedCertificates{server.certificates, inputs, server.until}
	}
	return server.certificates, problem.WakingAt(server.until), err
}

// certificateInputs identifies everything that issueCertificate depends on, except the time. It is "" if the user
// supplies the certificate, or a Secret is missing or cannot be read.
func certificateInputs(cluster *v1alpha1.PGCluster, secrets secretSet, supplied suppliedCA) string {
	if supplied.err != nil {
		return ""
	}
	inputs := slices.Concat(resources.ExternalNames(cluster), []string{"/"}, resources.NamedPoolerServices(cluster),
		[]string{"/"}, resources.AliasNames(cluster), []string{"/", supplied.version()})
	for _, name := range []string{naming.CASecret(cluster.Name), naming.RecoverySecret(cluster.Name), naming.ServerSecret(cluster.Name)} {
		secret := secrets.Items[name]
		if secret == nil || cluster.Spec.TLS.SecretName != "" {
			return ""
		}
		inputs = append(inputs, secret.ResourceVersion)
	}
	return strings.Join(inputs, " ")
}

func userCertificate(ctx context.Context, s *state.State, userSecrets *kube.SecretWatches,
) (server serverCertificate, problem health.Problem, _ error) {
	if errs := validation.TLSSecretName(s.Cluster, s.Catalog); len(errs) > 0 {
		return server, problem, health.InvalidSpec(errs)
	}
	name := s.Cluster.Spec.TLS.SecretName
	secret, err := userSecrets.Read(ctx, name)
	if err != nil {
		return server, problem, err
	} else if secret == nil {
		return server, problem, health.Blocked(v1alpha1.ReasonCertificateMissing,
			"Secret %s, which spec.tls.secretName names, does not exist. Create it, with tls.crt and tls.key", name)
	}
	pair, err := pki.Parse(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		// The parser's error can quote the key's PEM headers, but never its content.
		return server, problem, health.Blocked(v1alpha1.ReasonCertificateInvalid,
			"Secret %s, which spec.tls.secretName names, must hold a certificate in tls.crt and its key in tls.key: %v", name, err)
	}
	if !s.Now.Before(pair.Expiry()) {
		return server, problem, health.Blocked(v1alpha1.ReasonCertificateInvalid,
			"The certificate in Secret %s expired at %s. Renew it", name, pair.Expiry().Format(time.RFC3339))
	}
	// A certificate that lacks a name is used all the same, since the last one may be about to expire.
	if missing := slices.DeleteFunc(resources.ExternalNames(s.Cluster), pair.Serves); len(missing) > 0 {
		problem = health.Failure(v1alpha1.ReasonCertificateInvalid, "The certificate in Secret %s does not cover %s. "+
			"Issue it for spec.expose.ingress.host and spec.tls.extraNames too", name, strings.Join(missing, ", "))
	}
	server.pair, server.until, server.clientCA = pair, pair.Expiry(), secret.Data[naming.KeyCACertificate]
	if len(server.clientCA) == 0 {
		server.clientCA = pair.TopPEM()
	}
	return server, problem, nil
}

func (c *Controller) issueCertificate(ctx context.Context, s *state.State, secrets secretSet, supplied suppliedCA,
) (server serverCertificate, problem health.Problem, _ error) {
	if !c.options.IssueCertificates {
		return server, problem, health.InvalidSpec(validation.TLSSecretRequired())
	}
	ca, problem, err := c.syncCA(ctx, s, secrets, supplied)
	if err != nil {
		return server, problem, err
	}
	server.ca = ca.Data()
	secret, err := secrets.Lookup(ctx, naming.ServerSecret(s.Cluster.Name))
	if err != nil {
		return server, problem, err
	}
	server.pair, err = ca.Serve(valueIn(secret, corev1.TLSCertKey), valueIn(secret, corev1.TLSPrivateKeyKey),
		resources.ServerNames(s.Cluster, c.options.ClusterDomain), s.Now)
	if err != nil {
		return server, problem, fmt.Errorf("issuing a certificate: %w", err)
	}
	server.clientCA, server.until = ca.Bundle(s.Now), server.pair.RenewAt()
	for _, deadline := range ca.Deadlines() {
		if deadline.After(s.Now) && deadline.Before(server.until) {
			server.until = deadline
		}
	}
	return server, problem, nil
}

// syncCA accepts any working CA in the Secret, so that a user can put their own there. spec.tls.caSecretName goes before that.
func (c *Controller) syncCA(ctx context.Context, s *state.State, secrets secretSet, supplied suppliedCA,
) (ca *pki.CA, problem health.Problem, _ error) {
	name := naming.CASecret(s.Cluster.Name)
	stored, err := readCA(ctx, secrets, name)
	if err != nil {
		return nil, problem, err
	}
	copied, err := readCA(ctx, secrets, naming.RecoverySecret(s.Cluster.Name))
	if err != nil {
		return nil, problem, err
	}
	if supplied.name != "" {
		if ca, problem, err = supplied.keep(stored, copied, secrets, s.Now); err != nil {
			return nil, problem, err
		}
	} else if ca, err = pki.CurrentCA(stored, copied, s.Cluster.Name, s.Now); err != nil {
		return nil, problem, fmt.Errorf("making a certificate authority: %w", err)
	}
	if err := secrets.Apply(ctx, &corev1.Secret{ObjectMeta: named(name), Data: ca.Data()}); err != nil {
		return nil, problem, err
	}
	if supplied.name == "" && pki.SuppliedCAIsTooOld(stored, copied, s.Now) {
		c.events.Eventf(s.Cluster, corev1.EventTypeWarning, v1alpha1.ReasonCertificateInvalid,
			"The CA that was put in Secret %s is past two thirds of its life, so the former one was put back. Supply a newer one", name)
	}
	return ca, problem, nil
}

func readCA(ctx context.Context, secrets secretSet, name string) (*pki.CA, error) {
	secret, err := secrets.Lookup(ctx, name)
	if secret == nil {
		return nil, err
	}
	return pki.ReadCA(secret.Data), nil
}

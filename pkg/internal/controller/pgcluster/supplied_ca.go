package pgcluster

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/validation"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/kube"
	"github.com/howdah-operator/howdah/pkg/internal/pki"
)

// suppliedCA is the Secret that spec.tls.caSecretName names. It is zero if that is not set.
type suppliedCA struct {
	name string
	// secret is nil if there is none, or after an error.
	secret *corev1.Secret
	err    error
}

func readSuppliedCA(ctx context.Context, s *state.State, userSecrets *kube.SecretWatches) suppliedCA {
	supplied := suppliedCA{name: string(s.Cluster.Spec.TLS.CASecretName)}
	if supplied.err = health.InvalidSpec(validation.CASecretName(s.Cluster, s.Catalog)); supplied.name != "" && supplied.err == nil {
		supplied.secret, supplied.err = userSecrets.Read(ctx, supplied.name)
	}
	return supplied
}

func (s suppliedCA) version() string {
	if s.secret == nil {
		return s.name
	}
	return s.name + "@" + s.secret.ResourceVersion
}

// keep returns the CA to use now. Once Howdah has a copy, the Secret may go, or become an alias that has no key. Until
// then no other CA may take its place, since clients would refuse it.
func (s suppliedCA) keep(stored, copied *pki.CA, secrets secretSet, now time.Time) (_ *pki.CA, problem health.Problem, _ error) {
	if s.err != nil {
		return nil, problem, s.err
	}
	pair, unusable := pki.ReadRootCA(dataOf(s.secret))
	released := s.secret == nil || secrets.OtherOwner(s.secret) == ""
	switch hasCopy := stored.IsFrom(s.name) || copied.IsFrom(s.name); {
	case unusable == nil, hasCopy && released:
	case hasCopy:
		problem = health.Failure(v1alpha1.ReasonCertificateInvalid, "Secret %s, which spec.tls.caSecretName names, %v. "+
			"Howdah goes on with the CA that it held before. Correct the Secret, or delete it", s.name, unusable)
	case s.secret == nil:
		return nil, problem, health.Blocked(v1alpha1.ReasonCertificateMissing, "Secret %s, which spec.tls.caSecretName names, "+
			"does not exist. Create it, with ca.crt and ca.key, or remove that field to get a CA of Howdah's", s.name)
	default:
		return nil, problem, health.Blocked(v1alpha1.ReasonCertificateInvalid, "Secret %s, which spec.tls.caSecretName names, %v. "+
			"Supply a root CA with its key, or a server's certificate in spec.tls.secretName", s.name, unusable)
	}
	ca, err := pki.KeptCA(s.name, pair, stored, copied, now)
	if err != nil {
		return nil, problem, fmt.Errorf("taking the certificate authority of Secret %s: %w", s.name, err)
	}
	return ca, problem, nil
}

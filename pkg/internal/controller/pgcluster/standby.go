package pgcluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/validation"
	"github.com/howdah-operator/howdah/pkg/internal/credentials"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/kube"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// resolveStandby adds a standby cluster's source, and its credentials, to next. After an error, the last source stays
// in use. It also does once spec.standby is removed, because a promotion first takes all the WAL that the source has.
func resolveStandby(ctx context.Context, s *state.State, userSecrets *kube.SecretWatches, next *sourcesWithCredentials,
	last sourcesWithCredentials,
) (err error) {
	spec, namespace, standby := s.Cluster.Spec.Standby, s.Cluster.Namespace, agentapi.Standby{}
	switch {
	case spec == nil:
	case spec.Server != nil:
		standby.Server = resources.SourceServer(spec.Server)
		next.credentials.Server, err = serverCredentials(ctx, namespace, "spec.standby.server", spec.Server, userSecrets)
	case spec.Archive != nil:
		a := spec.Archive
		standby.Archive = &agentapi.Restore{
			Repository: resources.Repository(a.Repository), Namespace: cmp.Or(a.Namespace, namespace),
			Cluster: a.Cluster, Archive: a.ID,
		}
		next.credentials.Source, err = repositoryCredentials(ctx, namespace, validation.StandbyRepositoryPath, a.Repository,
			userSecrets)
	}
	if spec == nil || err != nil {
		standby = ptr.Deref(last.Standby, agentapi.Standby{})
		next.credentials.Server, next.credentials.Source = last.credentials.Server, last.credentials.Source
	}
	standby.Promote, standby.AcceptDataLoss = spec == nil, spec == nil && s.AcceptsDataLoss()
	standby.SourceStoppedAt = s.SourceStoppedAt()
	next.Standby = &standby
	return err
}

// serverCredentials reads the Secrets of the server at that path of a spec.
func serverCredentials(ctx context.Context, namespace, path string, spec *v1alpha1.StandbyServer, userSecrets *kube.SecretWatches,
) (none agentapi.ServerCredentials, _ error) {
	unusable := func(fieldName, name, why string) error {
		return health.Blocked(v1alpha1.ReasonSourceCredentials, "Secret %s, which %s.%s names, %s", name, path, fieldName, why)
	}
	read := func(fieldName, name string) (*corev1.Secret, error) {
		secret, err := userSecrets.Read(ctx, name)
		if err == nil && secret == nil {
			err = unusable(fieldName, name, "does not exist. Create it in namespace "+namespace)
		}
		return secret, err
	}
	secret, err := read("secretName", spec.SecretName)
	if err != nil {
		return none, err
	}
	c, err := readServerCredentials(secret.Data)
	if err != nil {
		return none, unusable("secretName", spec.SecretName, err.Error())
	}
	if spec.CASecretName != "" {
		if secret, err = read("caSecretName", spec.CASecretName); err != nil {
			return none, err
		}
		c.CA = string(secret.Data[naming.KeyCACertificate])
		if !x509.NewCertPool().AppendCertsFromPEM([]byte(c.CA)) {
			return none, unusable("caSecretName", spec.CASecretName, "has no certificate in ca.crt")
		}
	}
	if c.CA == "" && c.Password == "" && !resources.SourceServer(spec).AllowUnverified {
		return none, unusable("secretName", spec.SecretName, "has neither ca.crt nor a password, so the source cannot be "+
			"verified. Add ca.crt or set caSecretName. To do without, set minimumSecurity to Encrypted")
	}
	return c, nil
}

// readServerCredentials never quotes a value in an error.
func readServerCredentials(data map[string][]byte) (agentapi.ServerCredentials, error) {
	// A Secret made from a file ends in a newline.
	line := func(key string) string { return strings.TrimRight(string(data[key]), "\r\n") }
	c := agentapi.ServerCredentials{
		User: line(credentials.KeyUser), Password: line(naming.KeyPassword), CA: line(naming.KeyCACertificate),
		Certificate: line(corev1.TLSCertKey), Key: line(corev1.TLSPrivateKeyKey),
	}
	if c.Certificate+c.Key != "" {
		pair, err := tls.X509KeyPair([]byte(c.Certificate), []byte(c.Key))
		if err != nil {
			return agentapi.ServerCredentials{}, fmt.Errorf(
				"must hold a certificate in tls.crt and its key in tls.key, or neither: %w", err)
		}
		c.User = cmp.Or(c.User, pair.Leaf.Subject.CommonName)
	}
	switch text := c.User + c.Password; {
	case c.User == "" || c.Password == "" && c.Key == "":
		return agentapi.ServerCredentials{}, errors.New("needs username and password, or tls.crt and tls.key")
	case strings.ContainsAny(text, "\r\n\x00") || !utf8.ValidString(text):
		return agentapi.ServerCredentials{}, errors.New("must have one line of UTF-8 each in username and password")
	case c.CA != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(c.CA)):
		return agentapi.ServerCredentials{}, errors.New("has no certificate in ca.crt. Put the source's CA there, or remove the key")
	}
	return c, nil
}

package pgcluster

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/state"
	"github.com/howdah-operator/howdah/pkg/internal/credentials"
	"github.com/howdah-operator/howdah/pkg/internal/health"
	"github.com/howdah-operator/howdah/pkg/internal/kube"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// maxPasswordBytes keeps the passwords of all roles within the size of one Secret.
const maxPasswordBytes = 4096

// syncToken stores the agents' token and the roles' passwords. It returns them only once they are stored, so that
// nothing is given a credential that could be lost.
func syncToken(ctx context.Context, s *state.State, secrets secretSet, userSecrets *kube.SecretWatches,
	newTokenSince *time.Time,
	report *health.Report,
) (*resources.Keys, health.Problem, error) {
	stored, err := findKeys(ctx, s.Cluster.Name, secrets)
	if err != nil {
		return nil, health.Problem{}, err
	}
	step := s.RotateToken(*stored, rand.Text(), *newTokenSince)
	keys := &step.Keys
	*newTokenSince = step.AllUsingSince

	// The passwords of roles that have left the spec stay, so that a role which comes back has the same one.
	for _, role := range s.Catalog.Logins() {
		password, err := passwordFor(ctx, role, keys.Passwords[role.Name], secrets, userSecrets)
		report.Fail(state.SubsystemCredentials, err)
		if password != "" {
			keys.Passwords[role.Name] = password
		}
	}
	if err := secrets.Apply(ctx, keys.Secret(naming.AgentSecret(s.Cluster.Name))); err != nil {
		return nil, health.Problem{}, err
	}
	return keys, step.Waiting, nil
}

// findKeys returns the first intact copy of the keys, or new ones that keep a token if either copy still has one.
func findKeys(ctx context.Context, cluster string, secrets secretSet) (*resources.Keys, error) {
	var token string
	for _, name := range []string{naming.AgentSecret(cluster), naming.RecoverySecret(cluster)} {
		secret, err := secrets.Lookup(ctx, name)
		if err != nil {
			return nil, err
		}
		if keys := resources.KeysIn(secret); keys != nil {
			return keys, nil
		}
		token = cmp.Or(token, string(valueIn(secret, naming.KeyToken)))
	}
	return &resources.Keys{Token: cmp.Or(token, rand.Text()), Passwords: map[string]string{}}, nil
}

// passwordFor returns the encoded password that a role should have. With an error, it is the one that the role had, if any.
func passwordFor(ctx context.Context, role resources.CatalogRole, stored string, secrets secretSet,
	userSecrets *kube.SecretWatches,
) (string, error) {
	if stored == "" {
		// If both copies of the keys were lost, applications still use the password in the role's Secret.
		published, err := secrets.Lookup(ctx, role.Secret)
		if err != nil {
			return "", err
		}
		password := valueIn(published, naming.KeyPassword)
		if len(password) > 0 && string(valueIn(published, credentials.KeyUser)) == role.Name {
			stored = agentapi.EncodePassword(password)
		}
	}
	name := string(role.Spec.PasswordSecretName)
	if name == "" {
		return cmp.Or(stored, rand.Text()), nil
	}

	secret, err := userSecrets.Read(ctx, name)
	password := valueIn(secret, naming.KeyPassword)
	// An alias supplies the password only while it is another's. After that, Howdah's copy is the original.
	released := role.Spec.HasSecretAlias(role.Spec.PasswordSecretName) && (secret == nil || secrets.OtherOwner(secret) == "")
	switch {
	case err != nil:
		return stored, err
	case released && stored != "":
		return stored, nil
	case released && secret == nil:
		return "", health.Blocked(v1alpha1.ReasonPasswordMissing, "Secret %s, the passwordSecretName of role %q, does not exist, "+
			"and Howdah has no copy of its password. Create it, with the key password, or remove passwordSecretName to have one "+
			"generated", name, role.Name)
	case secret == nil:
		return stored, health.Blocked(v1alpha1.ReasonPasswordMissing,
			"Secret %s, the passwordSecretName of role %q, does not exist. Create it, with the key password", name, role.Name)
	case len(password) == 0:
		return stored, health.Blocked(v1alpha1.ReasonPasswordMissing,
			"Secret %s, the passwordSecretName of role %q, has nothing under the key password. Put the password there", name, role.Name)
	case len(password) > maxPasswordBytes || bytes.IndexByte(password, 0) >= 0:
		return stored, health.Blocked(v1alpha1.ReasonPasswordInvalid, "The password in Secret %s, for role %q, must have %d bytes "+
			"at most, and no zero byte. Choose another", name, role.Name, maxPasswordBytes)
	}
	return agentapi.EncodePassword(password), nil
}

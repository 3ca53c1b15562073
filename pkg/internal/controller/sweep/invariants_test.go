package sweep

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/credentials"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// invariants checks every version of what the operator writes against what must always be true.
type invariants struct {
	*world
	mutex sync.Mutex
	// immutable has the values that must never change, in any object: a password, a key, the identity of a volume.
	immutable map[string]string
	// users has the logins that each Secret has held, in order.
	users map[string][]string
	// bootstrapped is set once agents have been told that they may not run initdb any more.
	bootstrapped bool
}

func newInvariants(w *world) *invariants {
	return &invariants{world: w, immutable: map[string]string{}, users: map[string][]string{}}
}

func (l *invariants) fact(name, value, where string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if known := l.immutable[name]; known == "" {
		l.immutable[name] = value
	} else if known != value {
		l.Errorf("%s has changed or lost %s", where, name)
	}
}

// inspect follows a write.
func (l *invariants) inspect(at address) {
	switch at.resource {
	case "secrets":
		if secret := get[corev1.Secret](l.world, at); secret != nil {
			l.inspectSecret(secret)
		}
	case "configmaps":
		if config := l.fakes.config(clusterName); config != nil {
			l.mutex.Lock()
			defer l.mutex.Unlock()
			if l.bootstrapped && config.MayInitialize {
				l.Error("agents are told again that they may run initdb")
			}
			l.bootstrapped = !config.MayInitialize
		}
	}
}

func (l *invariants) inspectSecret(secret *corev1.Secret) {
	where := "Secret " + secret.Name
	owner, _, _ := strings.Cut(secret.Name, ".")
	for _, key := range []string{naming.KeyToken, naming.KeyCAKey} {
		value := string(secret.Data[key])
		if l.fact(key+" in "+secret.Name, value, where); value != "" {
			l.fact(key+" of "+owner, value, where)
		}
	}
	if bundle := string(secret.Data[naming.KeyCACertificate]); owner != secret.Name {
		l.fact("the authority in "+secret.Name, bundle, where)
	}

	var repositories agentapi.RepositoryCredentials
	if json.Unmarshal(secret.Data[naming.KeyRepositories], &repositories) == nil {
		l.fact("the key of restores", repositories.RestoreKey, where)
	}

	// A Secret that lacks one of these keys has nothing to note.
	var passwords map[string]string
	var logins []struct {
		Serial                     int32
		Password, ReadOnlyPassword string
	}
	_ = json.Unmarshal(secret.Data[naming.KeyPasswords], &passwords)
	_ = json.Unmarshal(secret.Data[naming.KeyLogins], &logins)
	for role, password := range passwords {
		l.password(role, agentapi.DecodePassword(password), where)
	}
	for _, login := range logins {
		tenant := naming.TenantOf(secret.Namespace, owner)
		l.password(tenant.Login(login.Serial), login.Password, where)
		l.password(tenant.ReadOnlyLogin(login.Serial), login.ReadOnlyPassword, where)
	}
	if user := string(secret.Data[credentials.KeyUser]); user != "" {
		l.password(user, string(secret.Data[naming.KeyPassword]), where)
		l.mutex.Lock()
		defer l.mutex.Unlock()
		held := slices.Compact(append(l.users[secret.Name], user))
		if l.users[secret.Name] = held; slices.Index(held, user) < len(held)-1 {
			l.Errorf("%s has gone back to an earlier login: %q", where, held)
		}
	}
}

func (l *invariants) password(role, password, where string) {
	l.fact(fmt.Sprintf("the password of %q", role), password, where)
}

// inspectTenant follows a request to the primary, which revokes every login that it does not list.
func (l *invariants) inspectTenant(tenant agentapi.Tenant) {
	for _, login := range tenant.Logins {
		l.password(login.Name, login.Password, "A request to the primary")
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, user := range l.users[naming.DatabaseSecret(tenantName)] {
		if !slices.ContainsFunc(tenant.Logins, func(login agentapi.TenantLogin) bool { return login.Name == user }) {
			l.Errorf("the primary is told to end %s, which applications have", user)
		}
	}
}

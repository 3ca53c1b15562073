package sweep

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pki"
)

const withAliases = `members: 1, tls: {caSecretName: shop-ca, caSecretAliases: [shop-ca]},
  expose: {aliases: [{name: shop-rw}, {name: shop-ro, target: Standbys}]},
  roles: [{name: app, passwordSecretName: shop-app, secretAliases: [{name: shop-app, templates: {host: shop-rw}}]}]`

// createOldCluster also tells the invariants of the password and the CA, so that no others may ever appear.
func (w *world) createOldCluster() {
	ca := must(pki.NewCA("old", time.Now()))
	w.invariants.password("app", "sesame", "The old cluster")
	w.invariants.fact(naming.KeyCAKey+" of "+clusterName, string(ca.KeyPEM), "The old cluster")
	w.createSecret("shop-app", map[string]string{naming.KeyPassword: "sesame"})
	w.createSecret("shop-ca", map[string]string{naming.KeyCACertificate: string(ca.CertificatePEM), naming.KeyCAKey: string(ca.KeyPEM)})
	for _, name := range []string{"shop-rw", "shop-ro"} {
		w.create("services", w.namespace, "{apiVersion: v1, kind: Service, metadata: {name: "+name+"}, spec: {ports: [{port: 5432}]}}")
	}
}

func (w *world) removeOldCluster() {
	w.remove(w.here("secrets", "shop-app"))
	w.remove(w.here("secrets", "shop-ca"))
	w.remove(w.here("services", "shop-rw"))
	w.remove(w.here("services", "shop-ro"))
}

func aliasesAre(reason string) func(*world) bool {
	return func(w *world) bool {
		if !clusterReady(w) {
			return false
		}
		conditions := get[resource](w, w.here("pgclusters", clusterName)).Status.Conditions
		condition := meta.FindStatusCondition(conditions, v1alpha1.ConditionAliasesReady)
		return condition != nil && condition.Reason == reason
	}
}

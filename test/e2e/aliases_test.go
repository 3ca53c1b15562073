//go:build lab && slow

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/yaml"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/test/framework/harness"
)

const aliasesSpec = `
expose:
  aliases: [{name: shop-rw}, {name: shop-ro, target: Standbys}, {name: shop-r, target: Any}, {name: bouncer, target: Pooler}]
roles:
  - name: app
    passwordSecretName: shop-app
    secretAliases:
      - {name: shop-app, templates: {uri: "postgresql://$(user):$(password|uri)@shop-rw.$(namespace).svc/$(database)"}}
superuser:
  passwordSecretName: shop-superuser
  secretAliases: [{name: shop-superuser, templates: {password: $(password)}}]
tls: {caSecretName: shop-ca, caSecretAliases: [shop-ca]}
bootstrap:
  initdb:
    scripts: [{database: template1, sql: [CREATE EXTENSION pg_trgm]}]
`

// agingCA has 10 of its 90 days left.
func agingCA(c *harness.Cluster) map[string][]byte {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	c.Must(err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "old"}, NotBefore: time.Now().AddDate(0, 0, -80), NotAfter: time.Now().AddDate(0, 0, 10),
		KeyUsage: x509.KeyUsageCertSign, IsCA: true, BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	c.Must(err)
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	c.Must(err)
	return map[string][]byte{"ca.crt": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), "ca.key": keyPEM}
}

func TestAliases(t *testing.T) {
	t.Parallel()
	lab := harness.Open(t)
	c := lab.Prepare(harness.Members(2), harness.Pooled, func(spec *v1alpha1.PGClusterSpec) {
		lab.Must(yaml.UnmarshalStrict([]byte(aliasesSpec), spec))
	})

	// The old cluster's objects go when their owner does.
	core, ca := c.Kube.CoreV1(), agingCA(c)
	old, err := core.ConfigMaps(c.Namespace).Create(c.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "old"}},
		metav1.CreateOptions{})
	c.Must(err)
	owned := func(name string) metav1.ObjectMeta {
		owner := metav1.NewControllerRef(old, corev1.SchemeGroupVersion.WithKind("ConfigMap"))
		return metav1.ObjectMeta{Name: name, OwnerReferences: []metav1.OwnerReference{*owner}}
	}
	for _, name := range []string{"shop-rw", "shop-ro", "shop-r"} {
		service := &corev1.Service{ObjectMeta: owned(name), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 5432}}}}
		_, err := core.Services(c.Namespace).Create(c.Context(), service, metav1.CreateOptions{})
		c.Must(err)
	}
	for name, data := range map[string]map[string][]byte{
		"shop-ca": ca, "shop-app": {"password": []byte("old-app")}, "shop-superuser": {"password": []byte("old-postgres")},
	} {
		_, err := core.Secrets(c.Namespace).Create(c.Context(), &corev1.Secret{ObjectMeta: owned(name), Data: data}, metav1.CreateOptions{})
		c.Must(err)
	}
	c.Apply()
	c.AwaitCondition(v1alpha1.ConditionReady, metav1.ConditionTrue)
	c.AwaitCondition(v1alpha1.ConditionAliasesReady, metav1.ConditionFalse)

	kubectl(c, "delete", "configmap", "old")
	c.AwaitCondition(v1alpha1.ConditionAliasesReady, metav1.ConditionTrue)
	c.AwaitHealthy()
	login := func(service, role string) *pgconn.Config {
		host := service + "." + c.Namespace + ".svc"
		config := c.Config(fmt.Sprintf("host=%s user=%s password=old-%[2]s dbname=app sslmode=require", host, role))
		config.TLSConfig = &tls.Config{RootCAs: x509.NewCertPool(), ServerName: host}
		config.TLSConfig.RootCAs.AppendCertsFromPEM(ca["ca.crt"])
		return config
	}
	for _, role := range []string{"app", "postgres"} {
		for service, inRecovery := range map[string]string{"shop-rw": "f", "bouncer": "f", "shop-ro": "t"} {
			equal(c, "recovery behind "+service, c.AwaitQuery(login(service, role), "SELECT pg_is_in_recovery()")[0][0], inRecovery)
		}
		c.AwaitQuery(login("shop-r", role), "SELECT similarity('a', 'b')")
	}

	writer := c.StartWriter(c.Credentials("uri"))
	c.Switchover()
	writer.AwaitCommit()
	writer.Verify()
}

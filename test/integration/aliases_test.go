package integration

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
)

// Nothing is retried while a name is held, so only the watches can show that it is free.
func TestAliasesAreTakenOnceTheyAreFree(t *testing.T) {
	s := newSite(t)
	services, secrets := kube.CoreV1().Services(s.namespace), kube.CoreV1().Secrets(s.namespace)
	addresses := map[string]string{}
	for _, name := range []string{"shop-rw", "shop-ro"} {
		old := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 5432}}}}
		addresses[name] = must(services.Create(t.Context(), old, metav1.CreateOptions{}))(t).Spec.ClusterIP
	}
	must(secrets.Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "shop-app"}, Type: corev1.SecretTypeBasicAuth, StringData: map[string]string{"password": "old"},
	}, metav1.CreateOptions{}))(t)

	s.startOperator()
	s.play()
	s.kubectl(manifest("shop", `version: 17, storage: {size: 1Gi}, expose: {aliases: [{name: shop-rw}, {name: shop-ro, target: Standbys}]},
  roles: [{name: app, passwordSecretName: shop-app, secretAliases: [{name: shop-app, templates: {host: shop-rw}}]}]`), "apply", "-f", "-")
	s.awaitPhase(v1alpha1.PhaseRunning)
	s.awaitCondition(v1alpha1.ConditionAliasesReady, metav1.ConditionFalse, v1alpha1.ReasonNameHeld, "Secret shop-app belongs to")

	s.kubectl("", "delete", "secret", "shop-app")
	s.eventually("the Secret, with the old password", func() bool {
		secret, err := secrets.Get(t.Context(), "shop-app", metav1.GetOptions{})
		return err == nil && string(secret.Data["password"]) == "old" && string(secret.Data["host"]) == "shop-rw"
	})
	s.kubectl("", "delete", "--wait=false", "service", "shop-rw", "shop-ro")
	s.awaitCondition(v1alpha1.ConditionAliasesReady, metav1.ConditionTrue, v1alpha1.ReasonAsExpected, "")
	for name, address := range addresses {
		spec := must(services.Get(t.Context(), name, metav1.GetOptions{}))(t).Spec
		if spec.ClusterIP != address || spec.Selector["howdah.dev/cluster"] != "shop" {
			t.Errorf("Service %s was at %s, and is %+v", name, address, spec)
		}
		if err := s.verifyServer(name + "." + s.namespace); err != nil {
			t.Error(err)
		}
	}
	s.awaitPhase(v1alpha1.PhaseRunning)
}

// The next operator has seen none of the old Secrets, so it can only go by the copies.
func TestPasswordsAndCAOutlastTheOldClusterAndTheOperator(t *testing.T) {
	s := newSite(t)
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	root := must(cert.NewSelfSignedCACert(cert.Config{CommonName: "old"}, key))(t)
	ca := pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: root.Raw})
	old := map[string]map[string][]byte{
		"shop-app": {"password": []byte("old-app")}, "shop-superuser": {"password": []byte("old-postgres")},
		"shop-ca": {"ca.crt": ca, "ca.key": must(keyutil.MarshalPrivateKeyToPEM(key))(t)},
	}
	owner := metav1.OwnerReference{APIVersion: "example.com/v1", Kind: "Cluster", Name: "shop", UID: "old", Controller: new(true)}
	for name, data := range old {
		must(kube.CoreV1().Secrets(s.namespace).Create(t.Context(), &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: name, OwnerReferences: []metav1.OwnerReference{owner}}, Data: data,
		}, metav1.CreateOptions{}))(t)
	}

	first := s.startOperator()
	s.play()
	s.kubectl(manifest("shop", `version: 17, storage: {size: 1Gi}, tls: {caSecretName: shop-ca, caSecretAliases: [shop-ca]},
  roles: [{name: app, passwordSecretName: shop-app, secretAliases: [{name: shop-app, templates: {user: $(user)}}]}],
  superuser: {passwordSecretName: shop-superuser, secretAliases: [{name: shop-superuser, templates: {password: $(password)}}]}`),
		"apply", "-f", "-")
	s.awaitPhase(v1alpha1.PhaseRunning)

	first.Kill()
	s.kubectl("", "delete", "secret", "shop-app", "shop-superuser", "shop-ca")
	s.kubectl("", "delete", "lease/howdah-"+s.namespace, "--namespace=howdah-system")
	s.startOperator()
	expectKept := func(host string) {
		t.Helper()
		s.edit(`{"expose": {"aliases": [{"name": "` + host + `"}]}}`) // which takes a new certificate
		s.awaitCondition(v1alpha1.ConditionAliasesReady, metav1.ConditionTrue, v1alpha1.ReasonAsExpected, "")
		s.awaitPhase(v1alpha1.PhaseRunning)
		for name, key := range map[string]string{"shop-app": "password", "shop-superuser": "password", "shop-ca": "ca.crt"} {
			if got := s.secret(name)[key]; !bytes.Equal(got, old[name][key]) {
				t.Errorf("%s of %s is %q, and was %q", key, name, got, old[name][key])
			}
		}
		if err := s.verifyServer(host); err != nil || !bytes.Equal(s.secret("shop-app")["ca.crt"], ca) {
			t.Errorf("the old CA has not issued a certificate for %s: %v", host, err)
		}
	}
	expectKept("shop-rw")

	s.edit(`{"tls": {"caSecretName": null}, "superuser": {"passwordSecretName": null}}`)
	expectKept("shop-writes")
}

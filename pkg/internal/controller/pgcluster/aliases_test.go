package pgcluster

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	clienttesting "k8s.io/client-go/testing"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pki"
)

const aliasesReady = v1alpha1.ConditionAliasesReady

func (f *fixture) services() corev1client.ServiceInterface { return f.clients.Core.Services("ns") }

func ofOldOperator(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, OwnerReferences: []metav1.OwnerReference{
		{APIVersion: "example.com/v1", Kind: "Cluster", Name: "shop", UID: "old", Controller: new(true)},
	}}
}

// holdService and holdSecret give the old operator an object, in place of any that Howdah has made.
func (f *fixture) holdService(name, address string) {
	_ = f.services().Delete(f.Context(), name, metav1.DeleteOptions{})
	_, err := f.services().Create(f.Context(), &corev1.Service{ObjectMeta: ofOldOperator(name), Spec: corev1.ServiceSpec{
		ClusterIP: address, Selector: map[string]string{"old": "true"},
	}}, metav1.CreateOptions{})
	f.check(err)
}

func (f *fixture) holdSecret(name string, data map[string][]byte) {
	_ = f.secrets().Delete(f.Context(), name, metav1.DeleteOptions{})
	_, err := f.secrets().Create(f.Context(), &corev1.Secret{ObjectMeta: ofOldOperator(name), Data: data}, metav1.CreateOptions{})
	f.check(err)
}

func (f *fixture) expectReadyAndIdle() {
	f.Helper()
	f.applyCatalog()
	f.expectCause(v1alpha1.ConditionReady, v1alpha1.ReasonAsExpected, "")
	if writes := f.writesOfSync(); len(writes) > 0 {
		f.Errorf("another sync wrote %q", writes)
	}
}

func (f *fixture) expectKeys(secret string, want map[string]string) {
	f.Helper()
	for key, value := range want {
		if got := f.secretValue(secret, key); got != value {
			f.Errorf("%s of %s is %q, want %q", key, secret, got, value)
		}
	}
}

func TestServiceAliasesWaitForTheirNames(t *testing.T) {
	f := healthy(t, 3)
	addresses := map[string]string{"shop-rw": "192.0.2.1", "shop-ro": "192.0.2.2", "shop-r": "192.0.2.3"}
	for name, address := range addresses {
		f.holdService(name, address)
	}
	f.listCatalog(`expose: {aliases: [{name: shop-rw}, {name: shop-ro, target: Standbys}, {name: shop-r, target: Any},
  {name: free, target: Standbys, type: NodePort}]}`)
	f.expectReadyAndIdle()
	f.advance(time.Hour)
	f.expectReadyAndIdle()
	f.expectCause(aliasesReady, v1alpha1.ReasonNameHeld, "Service shop-ro belongs to Cluster/shop; Service shop-rw belongs to")
	for name := range addresses {
		if service := read(f, f.services(), name); len(service.Labels) > 0 || service.Spec.Selector["old"] == "" {
			t.Errorf("the old operator's Service was changed: %+v", service)
		}
		if !f.verifies(f.secretValue("shop-app", "ca.crt"), read(f, f.secrets(), "shop.tls"), name+".ns.svc.corp.example") {
			t.Errorf("the certificate lacks %s", name)
		}
	}
	want := agentapi.Aliases{Primary: []string{"shop-rw"}, Standbys: []string{"shop-pods-standby", "free"}}
	if diff := cmp.Diff(want, f.config().Aliases); diff != "" {
		t.Error(diff)
	}

	f.remove(f.services(), slices.Collect(maps.Keys(addresses))...)
	f.expectCause(aliasesReady, v1alpha1.ReasonAsExpected, "")
	f.expectReadyAndIdle()
	for name, label := range map[string]string{
		"shop-rw": naming.LabelRole, "shop-ro": naming.LabelStandby, "free": naming.LabelStandby, "shop-r": naming.LabelComponent,
	} {
		spec := read(f, f.services(), name).Spec
		if len(spec.Selector) != 2 || spec.Selector[label] == "" || spec.ClusterIP != addresses[name] ||
			spec.PublishNotReadyAddresses != (name == "shop-rw") || (spec.Type == corev1.ServiceTypeNodePort) != (name == "free") {
			t.Errorf("Service %s is %+v", name, spec)
		}
	}

	f.listCatalog(`expose: {aliases: [{name: shop-rw, target: Pooler}]}`)
	f.expectCause("ServicesDegraded", v1alpha1.ReasonInvalidSpec, "spec.expose.aliases[0].target")
	if selector := read(f, f.services(), "shop-rw").Spec.Selector; selector[naming.LabelRole] != naming.RolePrimary {
		t.Errorf("a mistake has changed the Service: %v", selector)
	}
	f.listCatalog(`expose: {aliases: null}`)
	f.expectCause(aliasesReady, "", "")
	if list, err := f.services().List(t.Context(), metav1.ListOptions{}); err != nil || len(list.Items) != 4 {
		t.Errorf("got %v, %v, want only Howdah's four Services", list, err)
	}
}

func TestAnAliasGivesUpAnAddressThatStaysTaken(t *testing.T) {
	f := healthy(t, 1)
	f.holdService("shop-rw", "192.0.2.1")
	f.listCatalog(`expose: {aliases: [{name: shop-rw}]}`)
	f.settle()
	f.kube.PrependReactor("create", "services", func(action clienttesting.Action) (bool, runtime.Object, error) {
		taken := action.(clienttesting.CreateAction).GetObject().(*corev1.Service).Spec.ClusterIP != ""
		return taken, nil, apierrors.NewInvalid(schema.GroupKind{Kind: "Service"}, "shop-rw", nil)
	})
	f.remove(f.services(), "shop-rw")
	f.expectCause(aliasesReady, v1alpha1.ReasonWaitingForObject, "Service shop-rw")
	f.expectCause("ServicesDegraded", "", "")
	f.advance(addressReleaseTime)
	f.expectCause(aliasesReady, v1alpha1.ReasonAsExpected, "")
}

func TestAServiceCanBeHandedOverInPlace(t *testing.T) {
	f := healthy(t, 1)
	f.holdService("shop-rw", "192.0.2.1")
	f.listCatalog(`expose: {aliases: [{name: shop-rw}]}`)
	f.expectCause(aliasesReady, v1alpha1.ReasonNameHeld, "")
	before := read(f, f.services(), "shop-rw")
	edit(f, f.services(), "shop-rw", func(s *corev1.Service) {
		s.OwnerReferences, s.Annotations = nil, map[string]string{naming.AnnotationManagedFor: "PGCluster/shop"}
	})
	f.expectCause(aliasesReady, v1alpha1.ReasonAsExpected, "")
	after := read(f, f.services(), "shop-rw")
	if after.UID != before.UID || after.Spec.ClusterIP != "192.0.2.1" || !metav1.IsControlledBy(after, f.cluster()) ||
		!maps.Equal(after.Spec.Selector, read(f, f.services(), "shop").Spec.Selector) {
		t.Errorf("got %+v", after)
	}
}

func TestAliasesReadyGoesByWhatClientsGet(t *testing.T) {
	const withTemplate = `roles: [{name: app, secretAliases: [{name: old, templates: {password: $(password), user: $(%s)}}]}]`
	for spec, missing := range map[string]string{
		`expose: {aliases: [{name: shop-ro}]}`:      "Service shop-ro",
		`expose: {aliases: [{name: shop-pods-ro}]}`: "Service shop-pods-ro",
		`tls: {caSecretAliases: [shop-app]}`:        "Secret shop-app",
		fmt.Sprintf(withTemplate, "usr"):            "Secret old",
	} {
		f := healthy(t, 1)
		f.listCatalog(spec)
		f.expectCause(aliasesReady, v1alpha1.ReasonWaitingForObject, missing)
	}
	refuseUpdates := func(f *fixture, resource string) {
		f.kube.PrependReactor("update", resource, func(action clienttesting.Action) (bool, runtime.Object, error) {
			object := action.(clienttesting.UpdateAction).GetObject().(metav1.Object)
			return object.GetAnnotations()[naming.AnnotationHash] != "", nil, apierrors.NewServiceUnavailable("a webhook is down")
		})
	}

	t.Run("a Service that is handed over, and keeps its selector", func(t *testing.T) {
		f := healthy(t, 1)
		f.holdService("shop-rw", "192.0.2.1")
		f.listCatalog(`expose: {aliases: [{name: shop-rw}]}`)
		edit(f, f.services(), "shop-rw", func(s *corev1.Service) { s.OwnerReferences, s.Labels = nil, naming.ClusterLabels("shop") })
		refuseUpdates(f, "services")
		f.expectCause(aliasesReady, v1alpha1.ReasonWaitingForObject, "Service shop-rw")
	})
	t.Run("a sync that fails before it comes to the aliases", func(t *testing.T) {
		f := withTwoPoolers(t)
		f.listCatalog(`{expose: {aliases: [{name: shop-pooler, target: Pooler}]}, ` + fmt.Sprintf(withTemplate, "user") + `}`)
		f.expectCause(aliasesReady, v1alpha1.ReasonAsExpected, "")
		edit(f, f.secrets(), "shop.agent", func(s *corev1.Secret) { s.Data = nil })
		refuseUpdates(f, "secrets")
		f.expectCause(aliasesReady, v1alpha1.ReasonAsExpected, "")
	})
}

func TestAStandbyClusterLeavesItsSourcesNamesAlone(t *testing.T) {
	for host, taken := range map[string]bool{
		"shop-rw": false, "shop-rw.ns.svc.corp.example.": false, "shop-rw.elsewhere.svc": true, "shop-rw.ns.example.com": true,
	} {
		f := newFixture(t, 1)
		f.holdSecret("source", map[string][]byte{"username": []byte("a"), "password": []byte("b")})
		f.listCatalog(`{expose: {aliases: [{name: shop-rw}]}, standby: {server: {secretName: source, host: "` + host + `"}}}`)
		f.settle()
		if _, err := f.services().Get(t.Context(), "shop-rw", metav1.GetOptions{}); (err == nil) != taken {
			t.Errorf("with the source at %s: %v", host, err)
		}
		if !taken {
			f.expectCause(aliasesReady, v1alpha1.ReasonNameHeld, "stopped following it: Service shop-rw")
		}
	}
	const withoutItsSecret = `{server: {secretName: source, host: shop-rw}}`
	for _, source := range []string{`standby: ` + withoutItsSecret, `bootstrap: {import: ` + withoutItsSecret + `}`} {
		f := newFixture(t, 1)
		f.listCatalog(`{expose: {aliases: [{name: shop-rw}]}, ` + source + `}`)
		f.expectCause(aliasesReady, v1alpha1.ReasonNameHeld, "stopped following it: Service shop-rw")
	}
}

func TestPoolersNeverFallBackOnTheOldClustersServices(t *testing.T) {
	f := withTwoPoolers(t)
	for _, name := range []string{"shop", "shop-pods", "shop-pooler"} {
		f.holdService(name, "")
	}
	f.listCatalog(`expose: {aliases: [{name: shop}, {name: shop-pods, target: Any}, {name: shop-pooler, target: Pooler},
  {name: bouncer, target: Pooler}]}`)
	f.expectCause(aliasesReady, v1alpha1.ReasonNameHeld, "Service shop-pooler belongs to")
	f.expectCause(v1alpha1.ConditionDegraded, v1alpha1.ReasonAsExpected, "")
	if config := f.poolerConfig(); config.Primary != "shop-pods-primary.ns.svc" || config.Members != "shop-pods-all.ns.svc" {
		t.Errorf("the poolers use %s and %s", config.Primary, config.Members)
	}

	f.remove(f.services(), "shop", "shop-pods", "shop-pooler")
	f.settle() // the poolers' Service counts once the cache has it
	f.expectCause(aliasesReady, v1alpha1.ReasonAsExpected, "")
	for name, like := range map[string]string{"shop-pods-primary": "shop", "shop-pods-all": "shop-pods", "bouncer": "shop-pooler"} {
		got, want := read(f, f.services(), name).Spec, read(f, f.services(), like).Spec
		if got.Type = want.Type; !cmp.Equal(got, want) {
			t.Errorf("%s differs from %s: %s", name, like, cmp.Diff(want, got))
		}
	}
}

const oldKeys = `templates: {username: $(user), user: $(user), password: $(password), host: shop-rw,
  jdbc-uri: "jdbc:postgresql://shop-rw.$(namespace).svc.$(cluster-domain)/$(database|uri)?password=$(password|uri)"}`

func TestSecretAliasesKeepTheOldKeysAndPassword(t *testing.T) {
	for name, isOwn := range map[string]bool{"shop-app": true, "old-app": false} {
		f := healthy(t, 1)
		f.holdSecret(name, map[string][]byte{"password": []byte("first")})
		list := func(more string) {
			f.listCatalog(`roles: [{name: app, secretMetadata: {labels: {a: b}}, ` + more + `}]`)
		}
		list(`passwordSecretName: ` + name + `, secretAliases: [{name: ` + name + `, ` + oldKeys + `}]`)
		f.expectReadyAndIdle()
		f.expectCause(aliasesReady, v1alpha1.ReasonNameHeld, "Secret "+name+" belongs to Cluster/shop")
		edit(f, f.secrets(), name, func(s *corev1.Secret) { s.Data["password"] = []byte("a@b") })
		f.settle()
		if held := read(f, f.secrets(), name); len(held.Data) != 1 || len(held.Labels) > 0 {
			t.Errorf("the old operator's Secret was changed: %+v", held)
		}

		want := map[string]string{
			"username": "app", "user": "app", "password": "a@b", "host": "shop-rw",
			"jdbc-uri": "jdbc:postgresql://shop-rw.ns.svc.corp.example/app?password=a%40b",
		}
		for _, step := range []func(){
			func() { f.remove(f.secrets(), name) },
			func() { edit(f, f.secrets(), name, func(s *corev1.Secret) { s.Data["password"] = []byte("edited") }) },
			func() { f.remove(f.secrets(), name, "shop.agent") },
		} {
			step()
			f.expectCause(aliasesReady, v1alpha1.ReasonAsExpected, "")
			f.expectReadyAndIdle()
			f.expectKeys(name, want)
			f.expectKeys("shop-app", map[string]string{"password": "a@b"})
		}
		if secret := read(f, f.secrets(), name); (len(secret.Data) > len(want)) != isOwn || secret.Labels["a"] != "b" {
			t.Errorf("Secret %s is %+v", name, secret)
		}

		// A mistake takes no key away, and the keys still follow the password.
		f.supplyPassword("next")
		list(`passwordSecretName: mine, secretAliases: [{name: ` + name + `, templates: {user: $(usr)}}]`)
		f.expectCause("CredentialsDegraded", v1alpha1.ReasonInvalidSpec, `spec.roles[0].secretAliases[0].templates["user"]`)
		f.expectKeys(name, map[string]string{"user": "app", "password": "next", "host": "shop-rw"})

		list(``)
		f.expectReadyAndIdle()
		if isOwn {
			f.expectKeys(name, map[string]string{"user": "", "password": "next", "host": "shop.ns.svc"})
		} else {
			f.expectKeys(name, map[string]string{"user": "app", "password": "next", "host": "shop-rw"})
		}
	}
}

func TestNoPasswordIsMadeUpInPlaceOfTheOldOne(t *testing.T) {
	f := healthy(t, 1)
	f.listCatalog(`superuser: {passwordSecretName: old, secretAliases: [{name: old, ` + oldKeys + `}]}`)
	f.expectCause("CredentialsDegraded", v1alpha1.ReasonPasswordMissing, "Howdah has no copy of its password")
	f.expectCause(aliasesReady, v1alpha1.ReasonWaitingForObject, "Secret old")
	if f.config().Superuser != nil {
		t.Error("postgres is admitted with whatever password the data holds")
	}
}

func TestSuperuser(t *testing.T) {
	f := healthy(t, 1)
	if f.config().Superuser != nil {
		t.Fatal("postgres is admitted by default")
	}
	f.listCatalog(`superuser: {secretTemplates: {PGUSER: $(user)}}`)
	f.expectCause("RolesDegraded", v1alpha1.ReasonRolesUnsupported, "ignores superuser")
	f.editReport(m0, func(r *agentapi.Report) { r.CatalogVersion = agentapi.CatalogVersion })
	f.expectReadyAndIdle()
	f.expectKeys("shop-postgres", map[string]string{"username": "postgres", "PGUSER": "postgres", "dbname": "app"})
	digest := agentapi.PasswordDigest(f.secretValue("shop.agent", naming.KeyToken), f.secretValue("shop-postgres", "password"))
	if config := f.config(); config.Superuser == nil || config.Superuser.PasswordDigest != digest ||
		len(config.Roles) != 1 || config.Roles[0].Name != "app" {
		t.Errorf("agents get %+v and %+v", config.Superuser, config.Roles)
	}

	f.listCatalog(`superuser: null`)
	if f.expectReadyAndIdle(); f.config().Superuser != nil {
		t.Error("postgres is still admitted")
	}
}

func TestTheOldCAIsKept(t *testing.T) {
	f := newFixture(t, 1)
	f.listCatalog(`{tls: {caSecretName: shop-ca, caSecretAliases: [shop-ca]}, expose: {aliases: [{name: shop-rw}]}}`)
	f.expectCause("CertificatesDegraded", v1alpha1.ReasonCertificateMissing, "Secret shop-ca")
	old, err := pki.NewCA("old", f.time.Now().AddDate(-9, 0, 0))
	f.check(err)
	f.holdSecret("shop-ca", map[string][]byte{"ca.crt": old.CertificatePEM})
	f.expectCause("CertificatesDegraded", v1alpha1.ReasonCertificateInvalid, "has no ca.key")
	if _, err := f.secrets().Get(t.Context(), "shop.tls", metav1.GetOptions{}); err == nil {
		t.Fatal("a certificate was issued by another CA")
	}

	expectTrusted := func(when, reason string, trusted func() string) {
		t.Helper()
		f.settle()
		f.expectCause("CertificatesDegraded", reason, "")
		if !f.verifies(trusted(), read(f, f.secrets(), "shop.tls"), "shop-rw.ns") {
			t.Errorf("%s, clients refuse the certificate", when)
		}
		if writes := f.writesOfSync(); len(writes) > 0 {
			t.Errorf("%s, another sync wrote %q", when, writes)
		}
	}
	original := func() string { return string(old.CertificatePEM) }
	f.holdSecret("shop-ca", map[string][]byte{"ca.crt": old.CertificatePEM, "ca.key": old.KeyPEM})
	expectTrusted("at first", "", original)
	edit(f, f.secrets(), "shop-ca", func(s *corev1.Secret) { s.Data["ca.key"] = []byte("damaged") })
	expectTrusted("with a damaged Secret", v1alpha1.ReasonCertificateInvalid, original)
	f.remove(f.secrets(), "shop-ca", "shop.ca", "shop.tls")
	expectTrusted("without the Secrets", "", original)

	alias := read(f, f.secrets(), "shop-ca").Data
	if len(alias) != 1 {
		t.Errorf("the alias has %v, want only ca.crt", slices.Collect(maps.Keys(alias)))
	}
	f.advance(3 * 365 * 24 * time.Hour)
	expectTrusted("after the original has expired", "", func() string { return string(alias["ca.crt"]) })
}

func TestScriptsThatAreTooLongCreateNoDatabase(t *testing.T) {
	f := newFixture(t, 1)
	script := v1alpha1.Script{Database: "postgres", SQL: []string{strings.Repeat("é", 64<<10)}}
	for _, count := range []int{3, 2} {
		f.editCluster(func(c *v1alpha1.PGCluster) {
			c.Spec.Bootstrap.Initdb = &v1alpha1.Initdb{Scripts: slices.Repeat([]v1alpha1.Script{script}, count)}
		})
		if count == 3 {
			f.expectCause(v1alpha1.ConditionStalled, v1alpha1.ReasonInvalidSpec, "spec.bootstrap.initdb.scripts")
		} else {
			f.expectCause(v1alpha1.ConditionStalled, "", "")
		}
		if config := f.config(); config.MayInitialize != (count == 2) || (len(config.Initdb.Scripts) == 2) != (count == 2) {
			t.Errorf("of %d scripts, agents get %d, and MayInitialize is %t", count, len(config.Initdb.Scripts), config.MayInitialize)
		}
	}
}

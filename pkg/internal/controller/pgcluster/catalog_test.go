package pgcluster

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

// listCatalog replaces the spec's roles and databases with those in a manifest's words.
func (f *fixture) listCatalog(text string) {
	f.editCluster(func(c *v1alpha1.PGCluster) {
		c.Spec.Roles, c.Spec.Databases = nil, nil
		f.check(yaml.UnmarshalStrict([]byte(text), &c.Spec))
	})
}

func (f *fixture) secretValue(name, key string) string {
	f.Helper()
	return string(read(f, f.secrets(), name).Data[key])
}

// applyCatalog does what the primary's agent would.
func (f *fixture) applyCatalog(failures ...agentapi.CatalogFailure) {
	f.settle()
	revision := f.config().Revision
	f.editReport(m0, func(r *agentapi.Report) {
		r.Revision, r.Catalog = revision, agentapi.CatalogReport{Revision: revision, Failures: failures}
	})
}

// expectCause syncs, and requires a condition's reason and a part of its message. One that is not listed has neither.
func (f *fixture) expectCause(conditionType, reason, message string) {
	f.Helper()
	conditions := f.settle().Conditions
	got := ptr.Deref(meta.FindStatusCondition(conditions, conditionType), metav1.Condition{})
	if got.Reason != reason || !strings.Contains(got.Message, message) {
		f.Fatalf("want %s with %s and %q, got %+v", conditionType, reason, message, conditions)
	}
}

func TestEachRoleGetsASecretOfItsOwn(t *testing.T) {
	f := healthy(t, 1)
	former := f.secretValue("shop-app", "password")
	f.listCatalog(`roles: [{name: app_rw}, {name: app-rw}, {name: App}, {name: ca}, {name: 密码}, {name: team, login: false},
  {name: named, secretName: mine, superuser: true, secretMetadata: {labels: {a: b}, annotations: {c: d}}}]`)
	status, passwords := f.settle(), map[string]bool{former: true}
	for _, role := range status.Roles {
		password := f.secretValue(role.SecretName, "password")
		if len(validation.IsDNS1123Subdomain(role.SecretName)) > 0 || f.secretValue(role.SecretName, "username") != role.Name ||
			passwords[password] || len(password) < 20 || strings.Trim(password, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789") != "" {
			t.Errorf("role %+v has the password %q", role, password)
		}
		passwords[password] = true
	}
	roles := f.config().Roles
	if len(status.Roles) != 6 || !roles[0].Attributes.Login || roles[0].Attributes.Superuser || roles[5].Attributes.Login || !roles[6].Attributes.Superuser {
		t.Errorf("status has %v, and agents are told %+v", status.Roles, roles)
	}
	if mine := read(f, f.secrets(), "mine"); mine.Labels["a"] != "b" || mine.Annotations["c"] != "d" {
		t.Errorf("the Secret has %+v", mine.ObjectMeta)
	}
	if writes := f.writesOfSync(); len(writes) > 0 {
		t.Errorf("the second sync wrote %q", writes)
	}

	// The Secret of a role that has left the list stays, and follows the CA.
	before := read(f, f.secrets(), "mine")
	f.listCatalog(`{}`)
	f.advance(7 * 365 * 24 * time.Hour)
	f.settle()
	after := read(f, f.secrets(), "mine")
	if !bytes.Equal(after.Data["uri"], before.Data["uri"]) || after.Labels["a"] != "b" || after.Annotations["c"] != "d" ||
		bytes.Equal(after.Data["ca.crt"], before.Data["ca.crt"]) || string(after.Data["ca.crt"]) != f.secretValue("shop.tls", "ca.crt") {
		t.Errorf("(-before +after):\n%s", gocmp.Diff(before, after))
	}
	if f.secretValue("shop-app", "password") != former {
		t.Error("a role that came back has another password")
	}
}

func TestSecretsOfferThePooler(t *testing.T) {
	f := healthy(t, 1)
	if uri := f.secretValue("shop-app", "pooler-uri"); uri != "" {
		t.Errorf("without poolers there is the pooler-uri %s", uri)
	}
	for _, step := range []struct {
		pooler *v1alpha1.Pooler
		host   string
	}{{&v1alpha1.Pooler{}, "shop-pooler.ns.svc"}, {nil, "shop.ns.svc"}} {
		f.editCluster(func(c *v1alpha1.PGCluster) { c.Spec.Pooler = step.pooler })
		f.settle()
		for _, key := range []string{"host", "uri", "jdbc-uri"} {
			direct, pooled := f.secretValue("shop-app", key), f.secretValue("shop-app", "pooler-"+key)
			if !strings.Contains(direct, "shop.ns.svc") || pooled != strings.Replace(direct, "shop.ns.svc", step.host, 1) {
				t.Errorf("%s is %s, and for %s it is %s", key, direct, step.host, pooled)
			}
		}
	}
}

func TestSuppliedPasswords(t *testing.T) {
	f := healthy(t, 1)
	f.listCatalog(`roles: [{name: own, passwordSecretName: mine}, {name: other}]`)
	f.expectCause("CredentialsDegraded", v1alpha1.ReasonPasswordMissing, `Secret mine, the passwordSecretName of role "own", does not exist`)
	if roles := f.config().Roles; roles[0].PasswordDigest != "" || roles[1].PasswordDigest == "" || f.secretValue("shop-other", "password") == "" {
		t.Errorf("agents are told %+v", roles)
	}
	_, err := f.secrets().Create(t.Context(), &corev1.Secret{ObjectMeta: named("mine")}, metav1.CreateOptions{})
	f.check(err)
	f.expectCause("CredentialsDegraded", v1alpha1.ReasonPasswordMissing, "has nothing under the key password")

	supply := func(password string) {
		edit(f, f.secrets(), "mine", func(s *corev1.Secret) { s.Data = map[string][]byte{"password": []byte(password)} })
	}
	inForce := func(password string) bool {
		k := resources.KeysIn(read(f, f.secrets(), "shop.agent"))
		return k.Password("own") == password && f.secretValue("shop-own", "password") == password &&
			f.config().Roles[0].PasswordDigest == agentapi.PasswordDigest(k.Token, password)
	}
	for _, password := range []string{`a,b=c@d/e%f'g+ h`, "not UTF-8 \xff\n"} {
		supply(password)
		if f.expectCause("CredentialsDegraded", "", ""); !inForce(password) {
			t.Errorf("%q is not in force", password)
		}
	}
	for _, bad := range []string{"zero\x00byte", strings.Repeat("x", maxPasswordBytes+1)} {
		supply(bad)
		f.expectCause("CredentialsDegraded", v1alpha1.ReasonPasswordInvalid, "Secret mine")
		if !inForce("not UTF-8 \xff\n") {
			t.Error("the last good password was lost")
		}
	}
}

func TestRolesTakeNoSecretOver(t *testing.T) {
	for spec, want := range map[string][2]string{
		`{name: a, secretName: shop.ca}`:  {v1alpha1.ReasonInvalidSpec, "are Howdah's own"},
		`{name: a, secretName: shop-app}`: {v1alpha1.ReasonInvalidSpec, `roles "a" and "app" would share Secret shop-app`},
		`{name: a, secretName: theirs}`:   {v1alpha1.ReasonNameConflict, `give role "a" another secretName`},
	} {
		f := healthy(t, 1)
		_, err := f.secrets().Create(t.Context(), &corev1.Secret{ObjectMeta: named("theirs")}, metav1.CreateOptions{})
		f.check(err)
		f.listCatalog(`roles: [` + spec + `, {name: app}, {name: good}]`)
		f.refreshCache()
		writes := slices.DeleteFunc(f.writesOfSync(), func(write string) bool {
			return !strings.Contains(write, " secrets ") || write == "create secrets theirs"
		})
		if diff := gocmp.Diff([]string{"update secrets shop.agent", "update secrets shop.recovery", "create secrets shop-good"}, writes); diff != "" {
			t.Errorf("%s: writes (-want +got):\n%s", spec, diff)
		}
		f.expectCause("CredentialsDegraded", want[0], want[1])
	}
}

func TestStatusReportsRolesThatThePrimaryCouldNotApply(t *testing.T) {
	f := healthy(t, 1)
	f.listCatalog(`{roles: [{name: a}], databases: [{name: d}]}`)
	f.expectCause(v1alpha1.ConditionReady, v1alpha1.ReasonConfigurationPending, "")
	f.editReport(m0, func(r *agentapi.Report) { r.State = consensus.StateStreaming }) // as just after it has won
	f.expectCause("RolesProgressing", "", "")
	f.editReport(m0, func(r *agentapi.Report) { r.State = consensus.StatePrimary })
	f.applyCatalog(agentapi.CatalogFailure{Role: "a", Cause: "one"}, agentapi.CatalogFailure{Database: "d", Cause: "two"})
	f.expectCause("RolesDegraded", v1alpha1.ReasonRoleFailed, `Role "a" is not as listed: one • Database "d" is not as listed: two`)
	if status := f.cluster().Status; status.Phase != v1alpha1.PhaseUpdateFailed || !status.Members[0].Ready {
		t.Errorf("status is %+v", status)
	}
	f.applyCatalog()
	f.expectCause(v1alpha1.ConditionReady, v1alpha1.ReasonAsExpected, "")
}

func TestDatabaseAccessOff(t *testing.T) {
	f := healthy(t, 1)
	f.options.DatabaseAccess = false
	f.listCatalog(`{roles: [{name: a}, {name: b, passwordSecretName: absent}], databases: [{name: d}]}`)
	f.refreshCache()
	if diff := gocmp.Diff([]string{"update configmaps shop.config"}, f.writesOfSync()); diff != "" {
		t.Errorf("writes (-want +got):\n%s", diff)
	}
	f.applyCatalog()
	f.expectCause(v1alpha1.ConditionRolesManaged, v1alpha1.ReasonDatabaseAccessOff, "--database-access=false")
	if config, status := f.config(), f.cluster().Status; len(config.Roles)+len(config.Databases)+len(status.Roles) > 0 || status.Phase != v1alpha1.PhaseRunning {
		t.Errorf("agents are told %+v, and status is %+v", config, status)
	}
}

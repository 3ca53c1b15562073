package validation

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
)

func TestNamesFromAnotherOperator(t *testing.T) {
	const keys = `templates: {password: $(password)}`
	for spec, want := range map[string]string{
		`expose: {aliases: [{name: shop}, {name: shop-ro, target: Standbys}, {name: shop-pods, target: Any}]}`:                      "",
		`expose: {aliases: [{name: shop-rw, type: LoadBalancer}, {name: shop-r, target: Any}]}`:                                     "",
		`{pooler: {replicas: 1}, expose: {aliases: [{name: shop-pooler, target: Pooler}, {name: shop-pooler-rw, target: Pooler}]}}`: "",

		`expose: {aliases: [{name: shop-ro}]}`:                               "spec.expose.aliases[0].target: must be Standbys",
		`expose: {aliases: [{name: shop, type: NodePort}]}`:                  "spec.expose.aliases[0]: can have no type",
		`expose: {aliases: [{name: shop-pods-ro}]}`:                          "spec.expose.aliases[0].name: Howdah needs",
		`expose: {aliases: [{name: shop-pods-primary}]}`:                     "spec.expose.aliases[0].name: Howdah needs",
		`expose: {aliases: [{name: a, target: Pooler}]}`:                     "spec.expose.aliases[0].target: cannot be Pooler",
		`expose: {aliases: [{name: a, target: Pooler, poolerName: b}]}`:      "spec.expose.aliases[0].poolerName: names no entry",
		`{poolers: [{name: b}], expose: {aliases: [{name: shop-pooler-b}]}}`: "spec.expose.aliases[0].target: must be Pooler, with the poolerName b",

		`roles: [{name: app, passwordSecretName: shop-app, secretAliases: [{name: shop-app, ` + keys + `}]}]`:          "",
		`roles: [{name: app, secretName: a, passwordSecretName: a, secretAliases: [{name: a, ` + keys + `}]}]`:         "",
		`roles: [{name: shop, secretAliases: [{name: shop.shop.credentials.postgresql.acid.zalan.do, ` + keys + `}]}]`: "",
		`roles: [{name: a, secretAliases: [{name: b, templates: {password: $(user), ca.crt: $(namespace)}}]}]`:         "",

		`roles: [{name: a, secretAliases: [{name: shop.agent, ` + keys + `}]}]`:                          "spec.roles[0].secretAliases[0].name: Howdah needs",
		`roles: [{name: a, secretAliases: [{name: shop-pooler.config, ` + keys + `}]}]`:                  "spec.roles[0].secretAliases[0].name: Howdah needs",
		`roles: [{name: a, secretAliases: [{name: shop-b, ` + keys + `}]}, {name: b}]`:                   `spec.roles[0].secretAliases[0].name: role "b" uses`,
		`roles: [{name: a, secretAliases: [{name: c, ` + keys + `}]}, {name: b, passwordSecretName: c}]`: `spec.roles[0].secretAliases[0].name: role "b" uses`,
		`roles: [{name: a, secretAliases: [{name: shop-a, templates: {password: x}}]}]`:                  `spec.roles[0].secretAliases[0].templates["password"]: can only be`,
		`roles: [{name: a, secretTemplates: {NS: $(namespace)}}]`:                                        `spec.roles[0].secretTemplates["NS"]: "$(namespace)" is only for`,
		`superuser: {secretAliases: [{name: b, templates: {a: $(pasword)}}]}`:                            `spec.superuser.secretAliases[0].templates["a"]`,
		`superuser: {secretAliases: [{name: shop-app, ` + keys + `}]}`:                                   `spec.superuser.secretAliases[0].name: role "app" uses`,
		`superuser: {secretName: a, passwordSecretName: a}`:                                              "spec.superuser.secretName: Secret a is",
		`{superuser: {}, hba: ["hostssl all postgres 10.0.0.0/8 scram-sha-256"]}`:                        "",
		`hba: ["hostssl all postgres 10.0.0.0/8 scram-sha-256"]`:                                         "spec.hba[0]: postgres cannot",

		`tls: {caSecretName: shop-ca, caSecretAliases: [shop-ca]}`: "",
		`tls: {caSecretName: shop.ca}`:                             "spec.tls.caSecretName: Howdah needs",
		`tls: {caSecretAliases: [shop-app]}`:                       `spec.tls.caSecretAliases[0]: role "app" uses`,
		`tls: {secretName: a, caSecretAliases: [a]}`:               "spec.tls.caSecretAliases[0]: Secret a is spec.tls.secretName",
	} {
		cluster := &v1alpha1.PGCluster{ObjectMeta: metav1.ObjectMeta{Name: "shop", Namespace: "ns"}}
		for _, text := range []string{`{version: 17, members: 1, storage: {size: 1Gi}}`, spec} {
			if err := yaml.UnmarshalStrict([]byte(text), &cluster.Spec); err != nil {
				t.Fatalf("%s: %v", spec, err)
			}
		}
		var got string
		for _, err := range Cluster(cluster) {
			got += err.Field + ": " + err.Detail + "\n"
		}
		if !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", spec, got, want)
		}
	}
}

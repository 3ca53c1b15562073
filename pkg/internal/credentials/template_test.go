package credentials

import (
	"strings"
	"testing"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
)

func TestRender(t *testing.T) {
	login := Login{Host: "shop.ns.svc", Database: "my db", User: "*", Password: `a:b\c;"d'$(host)`}
	for template, want := range map[v1alpha1.SecretTemplate]string{
		"":                                      "",
		"$$(host) $$$(port) $HOME ${x} é 5$":    "$(host) $5432 $HOME ${x} é 5$",
		"$(password) $(ro-host) $(direct-host)": `a:b\c;"d'$(host) shop-pods-ro.ns.svc shop.ns.svc`,
		"x://$(user|uri):$(password|uri)@$(host)/$(database|uri)": "x://%2A:a%3Ab%5Cc%3B%22d%27%24%28host%29@shop.ns.svc/my%20db",
		"$(user|pgpass):$(password|pgpass)":                       `\*:a\:b\\c;"d'$(host)`,
		"$(host|npgsql);$(database|npgsql);$(password|npgsql)":    `shop.ns.svc;"my db";"a:b\c;""d'$(host)"`,
		`"Password=$(password|npgsql|json)"`:                      `"Password=\"a:b\\c;\"\"d'$(host)\""`,
	} {
		if got, err := render(template, login.TenantData(shop())); got == nil || string(got) != want {
			t.Errorf("%s: got %q, %v, want %q", template, got, err, want)
		}
	}
}

func TestTemplateErrors(t *testing.T) {
	data := Login{Password: "hunter2\n\xff" + strings.Repeat("x", 4000)}.RoleData(shop(), v1alpha1.Role{}, nil)
	for _, tc := range []struct{ key, template, want string }{
		{"URL", "$(hots)", `spec.secretTemplates["URL"]: "$(hots)" is no placeholder`},
		{"URL", "$(ca.crt)", `"$(ca.crt)" is no placeholder`},
		{"URL", "$(\x1b[2J)", `"$(\x1b[2J)" is no placeholder`},
		{"URL", "$(username|uri)", "write $(user)"},
		{"URL", "$(dbname)", "write $(database)"},
		{"URL", "a$(host", `has no ")"`},
		{"URL", "$(host|url)", `"$(host|url)" names an unknown escaping`},
		{"URL", "$(pooler-host)", "spec.pooler"},
		{"URL", "$(pooler-host-bi)", "spec.poolers"},
		{"URL", "$(direct-host)", "only for a PGDatabase"},
		{"URL", "$(password|pgpass)", "line break"},
		{"URL", "$(password|json)", "not UTF-8"},
		{"URL", strings.Repeat("$(password)", 9), "longer than 32 KiB"},
		{"uri", "", "Howdah's own"},
		{"pooler-uri-later", "", "Howdah's own"},
		{"tls.key", "", "Howdah's own"},
		{"a/b\n", "", `["a/b\n"]: a Secret's key has`},
	} {
		values, errs := furtherKeys(data).renderAll(TenantTemplatesPath, v1alpha1.SecretTemplates{tc.key: v1alpha1.SecretTemplate(tc.template)})
		if len(errs) != 1 || len(values) > 0 {
			t.Fatalf("%+v: got %v", tc, errs)
		}
		if got := errs[0].Field + ": " + errs[0].Detail; !strings.Contains(got, tc.want) || strings.Contains(got, "hunter2") {
			t.Errorf("%+v: got %s", tc, got)
		}
	}
	doubling := v1alpha1.SecretTemplate("$(password" + strings.Repeat("|json", 400) + ")")
	if _, err := render(doubling, Login{Password: `\`}.TenantData(shop())); err == nil || !strings.Contains(err.Error(), "too often") {
		t.Errorf("an escaping that doubles a value 400 times: %v", err)
	}
}

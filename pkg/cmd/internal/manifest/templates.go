package manifest

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/credentials"
)

var (
	// foreignPlaceholder has only the names of a login's values, since an application may expand others itself.
	foreignPlaceholder = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(?:\$\{|\{\{-?)\s*\.?` +
			`((?:ro-|direct-)?host|pooler-host[-a-z0-9]*|port|user|username|password|database|dbname)(?:[\s|:][^{}]*)?\}\}?`)
	})
	// passwordInURI captures the escapings.
	passwordInURI = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`://[^\s"']*?\$\(password([|a-z]*)\)`) })
)

func roleTemplateWarnings(spec *v1alpha1.PGClusterSpec) (warnings field.ErrorList) {
	for _, role := range credentials.Roles(spec) {
		path := credentials.RolePath(spec, role.Name)
		warnings = append(warnings, templateWarnings(path.Child("secretTemplates"), role.SecretTemplates)...)
		for i, alias := range role.SecretAliases {
			warnings = append(warnings, templateWarnings(path.Child("secretAliases").Index(i).Child("templates"), alias.Templates)...)
		}
	}
	return warnings
}

// templateWarnings finds the templates of a role or a tenant that are valid, but hardly give what was meant.
func templateWarnings(parent *field.Path, templates v1alpha1.SecretTemplates) (warnings field.ErrorList) {
	for _, key := range slices.Sorted(maps.Keys(templates)) {
		warn := func(message string) {
			path := parent.Key(fmt.Sprintf("%.64q", key))
			warnings = append(warnings, field.Invalid(path, field.OmitValueType{}, message))
		}
		text := strings.ReplaceAll(string(templates[key]), "$$", "_") // a doubled dollar sign starts nothing
		if match := foreignPlaceholder().FindStringSubmatch(text); match != nil {
			name := strings.NewReplacer("username", "user", "dbname", "database").Replace(strings.ToLower(match[1]))
			warn(fmt.Sprintf("%.64q is no placeholder, and goes into the Secret as it is. Write $(%s)", match[0], name))
		}
		if slices.ContainsFunc(passwordInURI().FindAllStringSubmatch(text, -1), func(match []string) bool {
			return !strings.Contains(match[1], "|uri")
		}) {
			warn("a password with a character such as @, / or % would break this URI. Write $(password|uri)")
		}
	}
	return warnings
}

package validation

import (
	"fmt"
	"strings"
	"testing"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
)

func TestMetadata(t *testing.T) {
	for _, tc := range []struct{ key, value, asLabel, asAnnotation string }{
		{key: "team", value: "data"},
		{key: "example.com/kubernetes.io", value: "x"},
		{key: "team", value: "two words", asLabel: "valid label"},
		{key: "team", value: strings.Repeat("x", 1025), asLabel: "63", asAnnotation: "1024 bytes"},
		{key: "howdah.dev/role", asLabel: "Howdah sets", asAnnotation: "Howdah sets"},
		{key: "app.kubernetes.io/part-of", asAnnotation: "one kind"},
		{key: "app.kubernetes.io/managed-by", asLabel: "sets this itself", asAnnotation: "one kind"},
		{key: "service.kubernetes.io/service-proxy-name", asLabel: "one kind", asAnnotation: "one kind"},
		{key: "container.apparmor.security.beta.kubernetes.io/postgres", asLabel: "one kind", asAnnotation: "one kind"},
		{key: "haproxy.org/backend-config-snippet", asAnnotation: "one kind"},
		{key: "argocd.argoproj.io/sync-options", value: "x", asAnnotation: "Prune=false"},
	} {
		entries := map[string]string{tc.key: tc.value}
		check := func(common v1alpha1.CommonMetadata, want string) {
			errs := Metadata(common, nil)
			if (len(errs) > 0) != (want != "") || !strings.Contains(fmt.Sprint(errs), want) {
				t.Errorf("%.100v: want the complaint %q, got %v", common, want, errs)
			}
		}
		check(v1alpha1.CommonMetadata{Labels: entries}, tc.asLabel)
		check(v1alpha1.CommonMetadata{Annotations: entries}, tc.asAnnotation)
	}
}

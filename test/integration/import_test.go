package integration

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
)

func TestEditsThatWouldLoseAnImportAreRefused(t *testing.T) {
	s := newSite(t)
	const created = "version: 18, storage: {size: 1Gi}, "
	const source = "import: {server: {host: old, secretName: old}}"
	s.expect(manifest("shop", created+"bootstrap: {"+source+", initdb: {locale: C}}"), "", "")
	s.expect(manifest("shop", created+"bootstrap: {"+source+", initdb: {sql: [SELECT]}}"), "", "import cannot go with")
	s.expect(manifest("shop", created+"bootstrap: {"+source+", initdb: {scripts: [{database: app, sql: [SELECT]}]}}"), "", "import cannot go with")
	s.expect(manifest("shop", created+"bootstrap: {"+source+"}, standby: {server: {host: old, secretName: old}}"), "", "import cannot go with")

	s.create(func(spec *v1alpha1.PGClusterSpec) {
		spec.Bootstrap.Import = &v1alpha1.Import{Server: v1alpha1.ImportServer{Host: "old", SecretName: "old"}, Follow: true}
	})
	const (
		remove, choose = "bootstrap: null", "bootstrap: {import: {databases: [shop]}}"
		move, end      = "bootstrap: {import: {server: {port: 5433}}}", "bootstrap: {import: {follow: false}}"
	)
	slots := []string{"howdah_import_1"}
	for _, step := range []struct {
		systemID   string
		status     v1alpha1.ImportStatus
		complaints map[string]string
	}{
		{"", v1alpha1.ImportStatus{Phase: v1alpha1.ImportChecking}, map[string]string{remove: "before it is complete", choose: "", move: "", end: ""}},
		{"", v1alpha1.ImportStatus{Phase: v1alpha1.ImportCopying, Slots: slots}, map[string]string{choose: "", move: "cannot move", end: ""}},
		{"1", v1alpha1.ImportStatus{Phase: v1alpha1.ImportFollowing, Slots: slots}, map[string]string{
			remove: "before it is complete", choose: "nor its databases changed", move: "", end: "",
		}},
		{"1", v1alpha1.ImportStatus{Phase: v1alpha1.ImportComplete}, map[string]string{remove: "", end: ""}},
	} {
		cluster := s.cluster()
		cluster.Status.SystemID = step.systemID
		cluster.Status.Bootstrap = &v1alpha1.BootstrapStatus{Method: v1alpha1.BootstrapImport, Import: &step.status}
		must(s.clusters.UpdateStatus(t.Context(), cluster, metav1.UpdateOptions{}))(t)
		for edit, complaint := range step.complaints {
			s.expect(manifest("shop", edit), "shop", complaint)
		}
	}

	cluster := s.cluster()
	cluster.Spec.Bootstrap.Import = nil
	must(s.clusters.Update(t.Context(), cluster, metav1.UpdateOptions{}))(t)
	s.expect(manifest("shop", "bootstrap: {"+source+"}"), "shop", "import cannot be added")
}

package integration

import (
	"strings"
	"testing"
)

func restoreManifest(name, spec string) string {
	return "{apiVersion: howdah.dev/v1alpha1, kind: PGRestore, metadata: {name: " + name + "}, spec: {" + spec + "}}"
}

func TestPGRestoresInTheSchema(t *testing.T) {
	s := newSite(t)
	const orders, tenant = "clusterRef: {name: shop}, database: orders", "databaseRef: {name: checkout}"
	for spec, complaint := range map[string]string{
		orders: "", tenant: "",
		orders + ", table: invoices, target: {time: '2026-12-24 17:30:00+01'}, copyName: Before": "",
		tenant + ", dump: Latest, replace: true":                                                 "",
		tenant + ", fromCopy: old, replace: true":                                                "",

		"":                                "exactly one of clusterRef and databaseRef",
		orders + ", " + tenant:            "exactly one of clusterRef and databaseRef",
		"clusterRef: {name: shop}":        "spec.database",
		tenant + ", database: of_another": "spec.database",
		tenant + ", fromCopy: old":        "needs replace",
		tenant + ", dump: Latest, target: {lsn: 0/1}":      "at most one of target, dump and fromCopy",
		tenant + ", dump: yesterday":                       "spec.dump",
		tenant + ", target: {time: '2026-12-24 17:30:00'}": "ambiguous",
	} {
		_, err := plane.Kubectl(t.Context(), restoreManifest("r", spec), "create", "--namespace", s.namespace, "--dry-run=server", "--filename=-")
		if (err == nil) != (complaint == "") || err != nil && !strings.Contains(err.Error(), complaint) {
			t.Errorf("%s: want the complaint %q, got %v", spec, complaint, err)
		}
	}
}

func TestTheOperatorAnswersARestore(t *testing.T) {
	s, _, _ := running(t)
	for name, tc := range map[string]struct{ spec, said string }{
		"absent":     {"clusterRef: {name: absent}, database: app", "Pending ClusterNotFound"},
		"no-tenant":  {"databaseRef: {name: absent}", "Pending ClusterNotFound"},
		"no-backups": {"clusterRef: {name: shop}, database: app", "Failed RestoreRefused"},
	} {
		s.kubectl(restoreManifest(name, tc.spec), "create", "--filename=-")
		s.eventually(name+" to be "+tc.said, func() bool {
			return s.kubectl("", "get", "pgrestore", name, "-o", `jsonpath={.status.phase} {.status.conditions[?(@.type=="Ready")].reason}`) == tc.said
		})
	}
}

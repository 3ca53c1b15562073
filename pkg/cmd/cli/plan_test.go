package cli

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// answerLookup stands for the primary. Package postgres tests the queries against real servers.
func (w *world) answerLookup(query string) string {
	rows := []string{}
	switch {
	case strings.Contains(query, "pg_available_extension_versions"):
		rows = []string{"pg_stat_statements.so", "citext--1.6", "vector--0.8.0"}
	case strings.Contains(query, "pg_replication_slots"):
		for _, name := range w.reports[m0].Slots.AtRisk {
			rows = append(rows, `{"Name": "`+name+`", "Failover": false, "Consumed": false}`)
		}
	case len(w.unlogged) == 0:
	case strings.Contains(query, "relpersistence"):
		rows = w.unlogged
	default:
		rows = []string{"app"}
	}
	return string(must(json.Marshal(rows)))
}

func TestPlan(t *testing.T) {
	const resources, window = "resources: {limits: {memory: 1Gi}}", `maintenanceWindow: {schedule: "0 2 * * 6"}`
	const postgis = "databases: [{name: app, extensions: [{name: citext}, {name: postgis}]}]"
	const postgisImage = "extensionImages: [{name: postgis, image: example.com/postgis}]"
	const mount = "pod: {volumeMounts: [{name: vault, mountPath: /vault}]}"
	type lines = []string
	var all transcript
	for _, tc := range []struct {
		name       string
		live, edit lines
		change     func(*world)
	}{
		{name: "the same in other words", edit: lines{`version: "17"`, "storage: {size: 1024Mi}", "pod: null"}},
		{name: "a reload", edit: lines{"parameters: {work_mem: 8MB}", "hba: [hostssl all bob all reject]"}},
		{name: "a parameter at the value that is in force", edit: lines{"parameters: {shared_buffers: 128MB}"}},
		{name: "a parameter that needs a restart", edit: lines{"parameters: {max_connections: 200, work_mem: 8MB}"}},
		{name: "a lower limit", edit: lines{"parameters: {max_connections: 50}"}},
		{name: "what only PostgreSQL can refuse", edit: lines{"parameters: {work_mem: banana, nosuch: 1, shared_preload_libraries: 'pg_stat_statements, nosuch'}"}},
		{name: "a primary that cannot be asked", edit: lines{"parameters: {shared_buffers: 1GB, work_mem: 8MB}"}, change: func(w *world) { delete(w.lag, m0) }},
		{name: "new pods in the next window", edit: lines{resources, window}, change: func(w *world) { w.reports[m0].Slots.AtRisk = lines{"debezium"} }},
		{name: "new pods with a member down", edit: lines{resources}, change: func(w *world) { w.reports[m2].State = consensus.StateCatchingUp }},
		{name: "unlogged tables", edit: lines{resources}, change: func(w *world) { w.unlogged = lines{"public.cache", "public.\"a\x1b\""} }},
		{name: "unlogged tables, and no switchover", edit: lines{"members: 4"}, change: func(w *world) { w.unlogged = lines{"public.cache"} }},
		{name: "more shared memory than the limit", edit: lines{"resources: {limits: {memory: 640Mi}}", "parameters: {shared_buffers: 2GB}"}},
		{name: "a limit below the shared memory", live: lines{"parameters: {shared_buffers: 2GB}"}, edit: lines{resources, "parameters: {shared_buffers: 2GB}"}},
		{name: "a tiny limit", edit: lines{"resources: {limits: {memory: 32Mi}}"}},
		{name: "a mount of no volume", edit: lines{mount}},
		{name: "a mount that a webhook has been providing for", edit: lines{mount}, change: func(w *world) {
			w.StatefulSets["shop-main"].Spec.Template.Spec.Containers = []corev1.Container{{VolumeMounts: []corev1.VolumeMount{{Name: "vault"}}}}
		}},
		{name: "an extension that the image lacks", edit: lines{postgis}},
		{name: "an extension that was listed before", live: lines{postgis}, edit: lines{postgis, "members: 4"}},
		{name: "an extension with its image", live: lines{"members: 1"}, edit: lines{"members: 1", postgis, "image: example.com/postgis:17"}},
		{name: "an extension with an extension image", live: lines{"members: 1"}, edit: lines{"members: 1", postgis, postgisImage}},
		{name: "an extension image less", live: lines{"members: 1", postgisImage}, edit: lines{"members: 1", postgis}, change: func(w *world) {
			w.Pods[m0].Annotations[naming.AnnotationPodRevision] = "with the extension image"
		}},
		{name: "an extension, and nobody to ask", edit: lines{postgis}, change: func(w *world) { delete(w.lag, m0) }},
		{name: "an extension of this image only, at another version", edit: lines{"databases: [{name: app, extensions: [{name: vector, version: '9'}]}]"}},
		{name: "a cluster of one", live: lines{"members: 1"}, edit: lines{"members: 1", resources}},
		{name: "more members", edit: lines{"members: 5", "roles: [{name: bob}]"}},
		{name: "fewer members", edit: lines{"members: 2"}},
		{name: "another rack", edit: lines{"racks: [{name: a}]"}},
		{name: "a volume that cannot grow", edit: lines{"storage: {size: 2Gi}"}, change: func(w *world) {
			w.kube = append(w.kube, &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "standard"}})
		}},
		{name: "hibernation", edit: lines{"hibernated: true"}},
		{name: "an upgrade", edit: lines{"version: 18"}},
		{name: "an upgrade with a logical slot", edit: lines{"version: 18"}, change: func(w *world) { w.reports[m0].Slots.AtRisk = lines{"cdc"} }},
		{name: "an upgrade with a logical slot, and nobody to ask", edit: lines{"version: 18"}, change: func(w *world) {
			w.reports[m0].Slots.AtRisk = lines{"cdc"}
			delete(w.lag, m0)
		}},
		{name: "an upgrade without the extension image", live: lines{postgisImage}, edit: lines{"version: 18", "image: example.com/postgis:18"}},
		{name: "an image for the extension image", live: lines{postgisImage}, edit: lines{"image: example.com/postgis:17"}},
		{name: "a lower version", edit: lines{"version: 16"}},
		{name: "a parameter of Howdah's, and a typo", edit: lines{"parameters: {fsync: off}", "member: 5"}},
		{name: "a standby of a cluster with data", edit: lines{"standby: {server: {host: old, secretName: old}}"}},
		{name: "a promotion", live: lines{"standby: {server: {host: old, secretName: old}}"}},
		{name: "a field that kubectl apply did not set", live: lines{"parameters: {work_mem: 8MB}"}, change: func(w *world) {
			w.cluster.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: `{"spec": {"version": 17}}`}
		}},
		{name: "a field that is removed", live: lines{"parameters: {work_mem: 8MB}"}},
	} {
		w := healthyWorld(tc.live...)
		if tc.change != nil {
			tc.change(w)
		}
		all.add(tc.name, w.run(shop(tc.edit...), "plan", "-f", "-"))
		if len(w.writes) > 0 {
			t.Errorf("%s: wrote %q", tc.name, w.writes)
		}
	}
	all.add("a new cluster", healthyWorld().run(strings.Replace(shop(), "shop", "other", 1), "plan", "-f", "-", "-o", "json"))
	all.add("a mistyped annotation", healthyWorld().run(annotated(shop(), "howdah.dev/restrat"), "plan", "-f", "-"))
	all.add("a tenant's extension", healthyWorld().run(`{apiVersion: howdah.dev/v1alpha1, kind: PGDatabase, metadata: {name: a},
		spec: {clusterRef: {name: shop}, extensions: [{name: vector}, {name: postgis}]}}`, "plan", "-f", "-"))
	w := healthyWorld()
	w.cluster.Name, w.Pods = "another", nil
	w.reports = nil
	all.add("a Lease that an earlier cluster left", w.run(shop(), "plan", "-f", "-"))
	all.compare(t, "plan")
}

func TestPlanKnowsThatTheAgentAddsStatementStatistics(t *testing.T) {
	const listed = "parameters: {shared_preload_libraries: pg_stat_statements}"
	const untracked = "parameters: {shared_preload_libraries: pg_stat_statements, pg_stat_statements.track: none}"
	for _, tc := range []struct {
		name, live, edit, loaded string
		oldAgent, restart        bool
	}{
		{name: "removed", live: listed, edit: "parameters: {}", loaded: "pg_stat_statements"},
		{name: "listed", live: "parameters: {}", edit: listed, loaded: "pg_stat_statements"},
		{name: "listed, and not yet loaded", live: "parameters: {}", edit: listed, restart: true},
		{name: "removed under v0.1.0", live: listed, edit: "parameters: {}", loaded: "pg_stat_statements", oldAgent: true, restart: true},
		{
			name: "removed while it is off", live: untracked, edit: "parameters: {pg_stat_statements.track: none}",
			loaded: "pg_stat_statements", restart: true,
		},
	} {
		w := healthyWorld(tc.live)
		w.libraries, w.reports[m0].Monitoring.Supported = tc.loaded, !tc.oldAgent
		got := w.run(shop(tc.edit), "plan", "-f", "-")
		if got.code != 0 || strings.Contains(got.stdout, "reads only when it starts") != tc.restart {
			t.Errorf("%s: want a restart: %t, got %+v", tc.name, tc.restart, got)
		}
	}
}

package cli

import (
	"context"
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/collect"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/inspect"
)

// planOn plans a manifest, with a real server as the primary.
func (w *world) planOn(primary *server, manifest string) (code int, text string) {
	open := func(o *targetOptions) (inspect.Source, error) {
		source, err := w.open(o)
		source.Run = func(ctx context.Context, _ *corev1.Pod, argv ...string) (string, error) {
			out, err := primary.exec(ctx, "", argv...)
			exit, _ := errors.AsType[collect.ExitError](err)
			return string(out) + exit.Stderr, err
		}
		return source, err
	}
	var out strings.Builder
	code = Execute(newRootCommand(open), []string{"howdah", "plan", "-f", "-"}, strings.NewReader(manifest), &out, &out)
	return code, strings.Join(strings.Fields(out.String()), " ")
}

func TestPlanForeseesWhatFailsAfterApplying(t *testing.T) {
	primary := newServer(t, "17")
	primary.sql("", "CREATE ROLE legacy", "CREATE DATABASE app")
	primary.sql("dbname=app", "CREATE EXTENSION pg_trgm VERSION '1.6'", "CREATE EXTENSION citext VERSION '1.5'", "CREATE EXTENSION pageinspect")

	tenant := func(name, spec string) string {
		return "apiVersion: howdah.dev/v1alpha1\nkind: PGDatabase\nmetadata: {name: " + name + "}\nspec: {clusterRef: {namespace: ns, name: shop}, " + spec + "}\n"
	}
	role := func(spec string) string { return shop("roles: [{name: a, " + spec + "}]") }
	database := func(spec string) string { return shop("databases: [{name: app, " + spec + "}]") }
	const admitted = "tenants: {namespaceSelector: {matchLabels: {team: a}}}"
	for _, tc := range []struct {
		live, edit, forbidden string
		// want is empty if the plan must have no warning.
		want string
		code int
	}{
		{edit: database("writers: [legacy, improter]"), code: 1, want: `spec.databases[0].writers[1]: role "improter" is neither`},
		{edit: database("readers: [x]"), code: 1, want: "spec.databases[0].readers[0]: role"},
		{edit: database("owner: order"), code: 1, want: "spec.databases[0].owner: role"},
		{edit: database("schemas: [{name: s, owner: x}]"), code: 1, want: "spec.databases[0].schemas[0].owner: role"},
		{edit: role("memberOf: [pg_moniter]"), code: 1, want: "spec.roles[0].memberOf[0]: role"},
		{edit: shop("roles: [{name: a, memberOf: [pg_monitor, legacy]}]", "databases: [{name: app, owner: a}]")},
		{live: "databases: [{name: app, owner: order}]", edit: database("owner: order, readers: [legacy]")},
		{edit: strings.Replace(database("owner: order"), "shop", "other", 1), want: `owner: role "order" is not in spec.roles`},

		{edit: role("parameters: {statement_time_out: 5min}"), code: 1, want: "spec.roles[0].parameters.statement_time_out: PostgreSQL refuses it"},
		{edit: role("parameters: {statement_timeout: 5 minutes}"), code: 1, want: "statement_timeout: PostgreSQL refuses it: invalid value"},
		{edit: role("parameters: {shared_buffers: 1GB}"), code: 1, want: "shared_buffers: cannot be set for a role"},
		{edit: role(`parameters: {statement_timeout: 5min, TimeZone: Europe/Paris, log_statement: all, app.region: eu, search_path: "a, b",
      default_text_search_config: english, default_transaction_read_only: true, client_encoding: UTF8, temp_buffers: 16MB}`)},

		{edit: database("extensions: [{name: pg_trgm, version: '1.5'}]"), code: 1, want: `extensions[0].version: pg_trgm is at version "1.6"`},
		{edit: database("extensions: [{name: pg_trgm, version: '1.6'}, {name: citext, version: '1.6'}, {name: hstore, version: '1.7'}]")},
		{edit: shop("databases: [{name: new, extensions: [{name: pg_trgm, version: '1.5'}]}]")},

		{edit: tenant("new", "parameters: {work_mem: lots}"), code: 1, want: "spec.parameters.work_mem: PostgreSQL refuses it"},
		{edit: tenant("old", "parameters: {log_statement: all}"), code: 1, want: "log_statement: only the cluster's owner"},
		{edit: tenant("old", "parameters: {app.region: eu}"), code: 1, want: "app.region: the server lists no such parameter"},
		{edit: tenant("new", "extensions: [{name: dblink}]"), code: 1, want: "spec.extensions[0].name: dblink is not allowed"},
		{edit: tenant("new", "extensions: [{name: dblink}]") + "---\n" + shop(), want: "Warning: spec.extensions[0].name: dblink"},
		{live: "tenants: {allowedExtensions: [dblink]}", edit: tenant("new", "extensions: [{name: dblink}]")},
		{edit: tenant("old", "extensions: [{name: pg_trgm, version: '1.5'}]"), code: 1, want: "spec.extensions[0].version: pg_trgm is at"},
		{edit: tenant("old", "parameters: {work_mem: 8MB}, extensions: [{name: pageinspect}, {name: pgcrypto}, {name: pg_stat_statements}]")},
		{edit: tenant("new", "parameters: {work_mem: 8MB}"), forbidden: "pods", want: "could not be asked"},
		{edit: strings.Replace(tenant("new", ""), "shop", "shpo", 1), want: "spec.clusterRef: PGCluster ns/shpo does not exist"},

		{edit: role("passwordSecretName: absent"), want: "spec.roles[0].passwordSecretName: Secret absent does not exist"},
		{edit: role("passwordSecretName: absent") + "---\n{apiVersion: v1, kind: Secret, metadata: {name: absent}}"},
		{edit: role("passwordSecretName: absent"), forbidden: "secrets"},
		{edit: shop("monitoring: {queries: [{configMapName: absent}]}"), want: "queries[0].configMapName: ConfigMap absent does not exist"},
		{edit: shop("monitoring: {queries: [{configMapName: queries, key: b}]}"), want: "queries[0].key: ConfigMap queries has nothing"},
		{edit: shop("monitoring: {queries: [{configMapName: queries, key: a}]}")},

		{live: admitted, edit: shop("tenants: {namespaceSelector: {matchLabels: {team: b}}}"), want: "no longer admits PGDatabase team/far. Their"},
		{live: admitted, edit: shop(), want: "no longer admits PGDatabase team/far. Their"},
		{live: admitted, edit: shop(), forbidden: "namespaces", want: "The tenants could not be checked"},
		{live: admitted, edit: shop("tenants: {namespaceSelector: {}}")},

		{edit: shop("superuser: {passwordSecretName: absent}"), want: "spec.superuser.passwordSecretName: Secret absent does not exist"},
		{edit: shop("superuser: {}"), want: "1. Let postgres log in over the network."},
		{live: "superuser: {}", edit: shop(), want: "1. Keep postgres off the network."},
		{live: "expose: {aliases: [{name: shop}, {name: shop-rw}]}", edit: shop(), want: "1. Remove the alias shop-rw, with its Service."},
		{edit: shop("tls: {caSecretName: absent}"), want: "spec.tls.caSecretName: Secret absent does not exist"},
		{edit: shop("tls: {caSecretName: empty}"), want: "spec.tls.caSecretName: Secret empty has no ca.key"},
		{live: "tls: {caSecretName: absent}", edit: shop("tls: {caSecretName: absent, extraNames: [a]}")},

		{live: "pooler: {}", edit: shop(), want: "1. Remove the poolers, with their Service."},
		{edit: shop("pooler: {}"), want: "1. Create the poolers, with their Service."},
	} {
		w := healthyWorld(tc.live)
		w.forbidden = strings.Fields(tc.forbidden)
		w.kube = append(w.kube,
			&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team", Labels: map[string]string{"team": "a"}}},
			&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "empty"}},
			&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "queries"}, Data: map[string]string{"a": "{}"}})
		for namespace, name := range map[string]string{"ns": "old", "team": "far"} {
			w.howdah = append(w.howdah, &v1alpha1.PGDatabase{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
				Spec:       v1alpha1.PGDatabaseSpec{ClusterRef: v1alpha1.ClusterReference{Namespace: "ns", Name: "shop"}},
				Status:     v1alpha1.PGDatabaseStatus{ClusterUID: "shop", DatabaseName: "app"},
			})
		}
		code, text := w.planOn(primary, tc.edit)
		if code != tc.code || !strings.Contains(text, tc.want) || tc.want == "" && strings.Contains(text, "Warning") || len(w.writes) > 0 {
			t.Errorf("%s\nwant exit %d and %q, got exit %d, the writes %q and: %s", tc.edit, tc.code, tc.want, code, w.writes, text)
		}
	}
}

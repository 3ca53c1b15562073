//go:build lab && slow

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/test/framework/harness"
	"github.com/howdah-operator/howdah/test/framework/loopback"
	"github.com/howdah-operator/howdah/test/framework/monitoring"
)

// TestMonitoring has a real Prometheus scrape the lab, with the PodMonitors, the rules and the dashboard as shipped.
func TestMonitoring(t *testing.T) {
	t.Parallel()
	lab := harness.Open(t)
	files, err := monitoring.Load("../..")
	lab.Must(err)
	c := lab.Prepare(harness.WithBackups, harness.AdmitAll, harness.Pooled)
	c.GrantRepository()
	c.Apply()
	p := startPrometheus(c.Lab, t.TempDir(), files)

	// One resource of each kind. The remote cluster has no kubeconfig, which is a state like any other.
	c.ApplyTenant("checkout", v1alpha1.PGDatabaseSpec{ClusterRef: c.Reference()})
	remote := &v1alpha1.RemotePGCluster{ObjectMeta: metav1.ObjectMeta{Name: "far"}}
	remote.Spec.Kubeconfig.SecretName, remote.Spec.Template.Spec = "absent", c.Manifest.Spec
	_, err = c.API.HowdahV1alpha1().RemotePGClusters(c.Namespace).Create(t.Context(), remote, metav1.CreateOptions{})
	c.Must(err)
	awaitBackedUp(c)
	standby := lab.Prepare(harness.Members(1), func(spec *v1alpha1.PGClusterSpec) {
		spec.Standby = &v1alpha1.Standby{Archive: &v1alpha1.ArchiveSource{Namespace: c.Namespace, Cluster: harness.Name, Repository: harness.Repository()}}
	})
	standby.GrantRepository()
	standby.Apply()
	writeNumbers(c, 1, 1000)
	c.AwaitQuery(c.Config(c.Credentials("pooler-uri")), "SELECT 1")

	ours := fmt.Sprintf(`namespace=%q, pgcluster=%q`, c.Namespace, harness.Name)
	p.await(`count(pg_exporter_last_scrape_error{job="howdah-member", ` + ours + `} == 0) == 3`)
	p.await(`count(up{job="howdah-operator", operator="howdah"} == 1) == 2 and sum(howdah_operator_leader) == 1`)
	p.await(fmt.Sprintf(`pg_database_size_bytes{%s, datname=~".*checkout"}`, ours))
	for _, pod := range c.Standbys() {
		p.await(fmt.Sprintf(`howdah_replication_synchronous{%s, pod=%q, member=%q} == 1`, ours, c.Primary().Name, pod.Name))
	}
	// A standby cluster may lack the role, and is read all the same.
	p.await(fmt.Sprintf(`pg_exporter_last_scrape_error{namespace=%q} == 0 and howdah_standby_cluster == 1`, standby.Namespace))

	// Each query must have data for one of the two clusters, and so must each metric that it names.
	var queries []string
	for _, rule := range files.Rules.All() {
		queries = append(queries, rule.Expr)
	}
	for _, panel := range files.Dashboard.Panels {
		for _, target := range panel.Targets {
			expand := func(namespace string) string {
				return strings.NewReplacer("$namespace", namespace, "$pgcluster", harness.Name, "$__rate_interval", "1m").Replace(target.Expr)
			}
			p.await(fmt.Sprintf("(%s) or (%s)", expand(c.Namespace), expand(standby.Namespace)))
			queries = append(queries, target.Expr)
		}
	}
	for _, metric := range monitoring.Metrics(strings.Join(queries, "\n")) {
		if !strings.HasPrefix(metric, "pg_stat_bgwriter_") { // the lab has PostgreSQL 17
			p.await(fmt.Sprintf(`%s{namespace=~"%s|%s|howdah-system"}`, metric, c.Namespace, standby.Namespace))
		}
	}
	for _, variable := range files.Dashboard.Templating.List {
		if variable.Type == "query" {
			call := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).FindStringSubmatch(strings.ReplaceAll(variable.Query, "$namespace", c.Namespace))
			p.await(fmt.Sprintf(`count by (%s) (%s) and on (%[1]s) up{%[3]s}`, call[2], call[1], ours))
		}
	}
	exported, err := p.query(`count by (__name__) ({__name__=~"(howdah|pg|pgbouncer|workqueue|rest_client)_.*"})`)
	c.Must(err)
	for _, series := range exported {
		equal(c, "docs/monitoring.md lists "+series["__name__"], files.Documents(series["__name__"]), true)
	}
	t.Logf("%d queries had data, and %d metrics are exported", len(queries)-len(files.Rules.All()), len(exported))

	// Of the healthy resources, no rule has anything to say. Of the one that is not, its own has.
	c.AwaitHealthy()
	standby.AwaitCondition(v1alpha1.ConditionReady, metav1.ConditionTrue)
	p.await(fmt.Sprintf(`ALERTS{alertname="HowdahRemoteClusterDegraded", namespace=%q} and on () count(ALERTS{namespace=~"%[1]s|%s|howdah-system"}) == 1`,
		c.Namespace, standby.Namespace))
	for _, pod := range c.Pods() {
		equal(c, "the scraper's sessions on "+pod.Name,
			c.SQL(pod.Name, `SELECT usename, datname FROM pg_stat_activity WHERE application_name = 'howdah_monitor'`), "howdah_monitor|postgres")
		t.Logf("the agent of %s: %s", pod.Name, strings.Fields(shell(c, pod.Name, `grep -E 'VmRSS|RssAnon' /proc/1/status`)))
	}

	for _, block := range regexp.MustCompile("(?s)```sql\n(.*?)```").FindAllStringSubmatch(files.Runbooks, -1) {
		c.SQL(c.Standbys()[0].Name, block[1])
	}

	// The alert looks back in steps of 30 s, one of which must have seen the first term.
	p.await(`count_over_time(howdah_election_term{` + ours + `}[15m:30s])`)
	before := c.Record()
	c.Inject(c.Kill(c.Primary(), harness.Postgres))
	c.AwaitSuccessor(before)
	p.await(`ALERTS{alertname="HowdahFailedOver", alertstate="firing", cause="PrimaryCrashed", ` + ours + `}`)
	p.await(fmt.Sprintf(`count(howdah_replication_synchronous{%s, pod=%q} == 1) == 2 and count(pg_up{%[1]s} == 1) == 3`, ours, c.AwaitHealthy().Primary))
	p.await(`sum(prometheus_rule_evaluation_failures_total) == 0`)
}

type prometheus struct {
	*harness.Lab
	address string
}

// startPrometheus runs it on the loopback of the lab's network, until the test ends.
func startPrometheus(lab *harness.Lab, dir string, files monitoring.Files) prometheus {
	lab.Helper()
	free, err := loopback.Reserve()
	lab.Must(err)
	p := prometheus{Lab: lab, address: free.String()}
	write := func(name string, content any) string {
		text, err := json.Marshal(content) // which is YAML too
		lab.Must(errors.Join(err, os.WriteFile(filepath.Join(dir, name), text, 0o600)))
		return filepath.Join(dir, name)
	}
	itself := map[string]any{"job_name": "prometheus", "static_configs": []any{map[string]any{"targets": []string{p.address}}}}
	config := write("prometheus.yaml", map[string]any{
		"global":         map[string]string{"scrape_interval": "4s", "evaluation_interval": "4s"},
		"rule_files":     []string{write("rules.yaml", files.Rules)},
		"scrape_configs": append(files.ScrapeConfigs(os.Getenv("KUBECONFIG")), itself),
	})
	var output strings.Builder
	cmd := exec.CommandContext(lab.Context(), "prometheus", "--config.file="+config, "--web.listen-address="+p.address,
		"--storage.tsdb.path="+filepath.Join(dir, "data"), "--log.level=warn")
	cmd.Stdout, cmd.Stderr = &output, &output
	lab.Must(cmd.Start())
	lab.Cleanup(func() {
		_ = cmd.Wait() // the end of the test has killed it
		if lab.Failed() {
			lab.Logf("Prometheus said:\n%s", &output)
		}
	})
	return p
}

// query returns the labels of each series that has a number.
func (p prometheus) query(query string) (series []map[string]string, err error) {
	client := http.Client{Timeout: 30 * time.Second}
	response, err := client.PostForm("http://"+p.address+"/api/v1/query", url.Values{"query": {query}})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  struct {
			Result []struct {
				Metric map[string]string
				Value  [2]any
			}
		}
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return nil, err
	}
	for _, result := range answer.Data.Result {
		if result.Value[1] != "NaN" {
			series = append(series, result.Metric)
		}
	}
	return series, harness.Expect(answer.Error == "", "%s", answer.Error)
}

// await waits until a query has data.
func (p prometheus) await(query string) {
	p.Helper()
	p.Await("data from "+query, func() error {
		series, err := p.query(query)
		if err != nil || len(series) > 0 {
			return err
		}
		amiss, err := p.query(`ALERTS or up == 0 or howdah_scrape_query_success == 0`)
		return errors.Join(fmt.Errorf("there is none. Alerts, and what fails: %v", amiss), err)
	})
}

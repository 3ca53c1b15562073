//go:build lab

package e2e

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/test/framework/harness"
)

const realEmail = "ada.lovelace@example.org"

func addCustomer(c *harness.Cluster) {
	c.SQL(c.Primary().Name, "SET ROLE app; CREATE TABLE customers (id int PRIMARY KEY, email text); INSERT INTO customers VALUES (1, '"+realEmail+"')")
}

// expectBranch waits for the branch shop, and requires that it was made in that way.
func expectBranch(branch, source *harness.Cluster, method v1alpha1.BranchMethod, message string) {
	branch.Helper()
	status := branch.AwaitHealthy()
	branch.Must(harness.Expect(status.Branch.Method == method && strings.Contains(status.Branch.Message, message), "status has %+v", status.Branch))
	equal(branch, "it has a system identifier of its own", status.SystemID != source.Record().SystemID, true)

	uri, err := url.Parse(branch.URI())
	branch.Must(err)
	uri.User = url.UserPassword("app", source.Credentials("password"))
	branch.Await("production's password to be refused", func() error {
		_, err := harness.Run(branch.Context(), "", "psql", "-XAt", uri.String(), "-c", "SELECT 1")
		return harness.Expect(err != nil && strings.Contains(err.Error(), "password authentication failed"), "logging in ended with %v", err)
	})
}

// awaitOnlyItsOwn waits until branches have left nothing in the source's namespace.
func awaitOnlyItsOwn(source *harness.Cluster) {
	source.Helper()
	source.Await("what was made for branches to go", func() error {
		names := kubectl(source, "get", "pgclusters,pods,persistentvolumeclaims", "--output=name")
		return harness.Expect(!regexp.MustCompile(`/(branch|masked|pr-|data-masked|data-pr)`).MatchString(names), "there are:\n%s", names)
	})
}

func TestBranchIsClonedRefreshedAndExpires(t *testing.T) {
	t.Parallel()
	lab := harness.Open(t)
	source, branch := lab.Create(harness.Members(2), harness.OnCloningStorage), lab.Prepare()
	u, standby := newUser(t, source), source.Standbys()[0].Name
	writer := source.StartWriter(source.URI())
	addCustomer(source)
	writeNumbers(source, 1, 100)
	source.Must(os.WriteFile(filepath.Join(u.dir, "mask.sql"), []byte("UPDATE customers SET email = 'masked'"), 0o600))

	u.run(0, "howdah branch shop --name pr-1 --sql mask.sql", "by a copy of the volume of "+standby)
	equal(source, "the branch's email", source.SQL("pr-1-main-0", "SELECT email FROM customers"), "masked")
	kubectl(source, "delete", "pgcluster", "pr-1")

	command := "howdah branch shop --name shop --to-namespace " + branch.Namespace
	u.run(1, command, "does not admit")
	mergeSpec(source, "branching: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}}", branch.Namespace)
	u.run(0, command+" --sql mask.sql --ttl 1h", "by a copy of the volume of "+standby, "It will be deleted at")
	expectBranch(branch, source, v1alpha1.BranchVolumeClone, "")
	expectNumbers(branch, 100)
	awaitOnlyItsOwn(source)

	uri, service := branch.URI(), kubectl(branch, "get", "service", "shop", "--output=jsonpath={.spec.clusterIP}")
	writeNumbers(branch, 101, 105)
	writeNumbers(source, 101, 200)
	u.run(0, command+" --refresh", "by a copy of the volume")
	expectBranch(branch, source, v1alpha1.BranchVolumeClone, "")
	expectNumbers(branch, 200)
	equal(branch, "the email after the refresh", branch.SQL("shop-main-0", "SELECT email FROM customers"), "masked")
	equal(branch, "the URI", branch.URI(), uri)
	equal(branch, "the address", kubectl(branch, "get", "service", "shop", "--output=jsonpath={.spec.clusterIP}"), service)

	mergeSpec(branch, "branch: {ttlSeconds: 1}")
	branch.Await("the branch to go, with its volume", func() error {
		left := kubectl(branch, "get", "pgclusters,pods,persistentvolumeclaims,secrets,leases", "--output=name")
		volumes := kubectl(branch, "get", "persistentvolumes", "--output=jsonpath={.items[*].spec.claimRef.namespace}")
		return harness.Expect(left == "" && !strings.Contains(volumes, branch.Namespace), "there are %q, and volumes of %s", left, volumes)
	})
	awaitOnlyItsOwn(source)
	writer.Stop()
	writer.Verify()
	equal(source, "the source's term", source.AwaitHealthy().Term, 1)
	equal(source, "the source's email", source.SQL(standby, "SELECT email FROM customers"), realEmail)
}

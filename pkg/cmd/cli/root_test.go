package cli

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

func TestCommandLine(t *testing.T) {
	var all transcript
	w := healthyWorld()
	for _, line := range []string{
		"stauts", "status a b", "status -o wide", "validate", "validate -f nosuch.yaml", "logs shop --level loud", "backup shop --type Some",
		"validate shop.yaml", "plan a.yaml b.yaml", "convert shop.yaml",
		"create Shop", "create a --size 10", "create a --version 17.6 --database orders -n b --dry-run", "create a --wait=false", "create shop",
		"-n ns --as bob why shop", "__complete status s", "__complete promote shop ", "__complete why ", "__complete switchover shop --to shop-main-1", "__complete status -o ",
	} {
		all.add(line, w.run("", strings.Split(line, " ")...))
	}
	all.compare(t, "root")
}

func TestEveryCommandHasKubectlsFlags(t *testing.T) {
	manual := string(must(os.ReadFile("../../../docs/commands.md")))
	for _, command := range newRootCommand(nil).Commands() {
		for _, name := range strings.Fields("kubeconfig context namespace cluster user as as-group server token request-timeout insecure-skip-tls-verify") {
			if command.Flags().Lookup(name) == nil {
				t.Errorf("%s lacks --%s", command.Name(), name)
			}
		}
		if !strings.Contains(manual, "`"+command.Name()) {
			t.Errorf("docs/commands.md lacks %s", command.Name())
		}
	}
}

func TestAsPlugin(t *testing.T) {
	for want, args := range map[string][]string{
		"Usage:\n  kubectl howdah status [CLUSTER]": {"/bin/kubectl-howdah.exe", "status", "--help"},
		"\n  kubectl howdah status shop --watch":    {"kubectl-howdah", "status", "--help"},
		"switchover\t":                              {"kubectl_complete-howdah", "sw"},
	} {
		var out strings.Builder
		if code := Execute(newRootCommand(nil), args, nil, &out, &out); code != 0 || !strings.Contains(out.String(), want) {
			t.Errorf("%q: exit %d, and no %q in:\n%s", args, code, want, &out)
		}
	}
}

func TestExitCodesOfARealClient(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Impersonate-User") == "bob" {
			w.WriteHeader(http.StatusForbidden)
		} else {
			http.NotFound(w, r)
		}
	}))
	check := func(code int, says string, args ...string) {
		t.Helper()
		var out strings.Builder
		args = append([]string{"howdah", "--kubeconfig=" + os.DevNull}, args...)
		if got := Execute(newRootCommand((*targetOptions).source), args, nil, &out, &out); got != code || !strings.Contains(out.String(), says) {
			t.Errorf("%q: got %d and %q, want %d and %q", args, got, &out, code, says)
		}
	}
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	check(ExitNo, "does not have Howdah installed", "status", "shop", "-s", server.URL)
	check(ExitNoAccess, "pgclusters", "restart", "shop", "-s", server.URL, "--as=bob")
	check(ExitUsage, "Secrets", "status", "-s", server.URL, "-v=8")
	check(ExitNoAccess, "no Kubernetes is configured", "status")
	server.Close()
	check(ExitNoAccess, "refused", "why", "shop", "-s", server.URL)
	check(0, "Client", "version", "-s", server.URL)
}

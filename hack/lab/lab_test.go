//go:build lab

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/howdah-operator/howdah/hack/lab/internal/disk"
	"github.com/howdah-operator/howdah/hack/lab/internal/process"
	"github.com/howdah-operator/howdah/hack/lab/internal/site"
)

// TestLab takes one lab through its life. Each step builds on those before it.
func TestLab(t *testing.T) {
	must(t, "lab down")
	before := observeMachine(t)
	t.Cleanup(func() { must(t, "lab down") })

	var node, volume, path string
	const psql = "psql -XAt 'host=db.trial user=postgres connect_timeout=2' -c"
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"up", func(t *testing.T) {
			must(t, "lab up && lab up && test -e $(lab kubeconfig)")
			want(t, "lab exec -- ip route show default", "")
			want(t, "lab exec -- kubectl get nodes -o jsonpath='{..labels.topology\\.kubernetes\\.io/zone}'", "zone-a zone-b zone-c")
			if now := observeMachine(t); now.Sysctls != before.Sysctls || now.Mounts != before.Mounts {
				t.Errorf("the lab changed the machine (-before +now):\n%s", cmp.Diff(before, now))
			}
		}},
		{"exec passes input and status through, nested", func(t *testing.T) {
			want(t, `echo in | lab exec -- sh -c '$HOWDAH_LAB_BIN exec --node node2 -- sh -c "cat; exit 7"'; echo $?`, "in\n7")
			want(t, "lab node run node2 -- hostname", "node2")
		}},
		{"mistakes are refused", func(t *testing.T) {
			for _, args := range []string{"node kill node4", "node kil node1", "volume freeze nothing", "exec -- lab down", "boot node1", "hub"} {
				want(t, "lab "+args+" 2>/dev/null; echo $?", "1")
			}
		}},
		{"pods run on volumes, behind a Service", func(t *testing.T) {
			must(t, "lab exec -- kubectl apply -f testdata/databases.yaml")
			must(t, kubectlTrial+"rollout status statefulset/db --timeout=2m")
			node = must(t, kubectlTrial+"get pod db-0 -o jsonpath={.spec.nodeName}")
			volume = must(t, kubectlTrial+"get pvc data-db-0 -o jsonpath={.spec.volumeName}")
			path = must(t, "lab volume path "+volume)
			eventually(t, "lab exec -- "+psql+" 'select datcollate from pg_database limit 1'", "en_US.utf8")
			want(t, kubectlTrial+"exec db-0 -- id -u", "4242")
			must(t, kubectlTrial+"logs db-0 | grep 'ready to accept connections'")
			address := must(t, kubectlTrial+"get service db -o jsonpath={.status.loadBalancer.ingress[0].ip}")
			eventually(t, "lab exec -- psql -XAt -U postgres -h "+address+" -c 'select 1'", "1")
		}},
		{"S3 has its bucket, and wants credentials", func(t *testing.T) {
			const secret = "lab exec -- kubectl -n storage get secret s3-credentials -o go-template="
			must(t, secret+`'{{index .data "ca.crt" | base64decode}}' | cmp - `+site.CACert)
			const user = secret + `'user={{.data.accessKeyID | base64decode}}:{{.data.secretAccessKey | base64decode}}' | `
			const curl = "lab exec -- curl -sS --cacert " + site.CACert + " https://s3.storage.svc:8333/backups/key "
			const signed = user + curl + "--config - --aws-sigv4 aws:amz:us-east-1:s3 -H x-amz-content-sha256:UNSIGNED-PAYLOAD "
			want(t, signed+"-X PUT -H content-type:text/plain -d value -w %{http_code}", "200")
			want(t, signed, "value")
			want(t, curl+"-o /dev/null -w %{http_code}", "403")
		}},
		{"a volume has its size, and grows", func(t *testing.T) {
			const fill = kubectlTrial + "exec db-0 -- sh -c 'fallocate -l 600M /data/big 2>/dev/null; echo $?; rm /data/big'"
			want(t, fill, "1")
			must(t, kubectlTrial+`patch pvc data-db-0 -p '{"spec": {"resources": {"requests": {"storage": "1Gi"}}}}'`)
			eventually(t, kubectlTrial+"get pvc data-db-0 -o jsonpath={.status.capacity.storage}", "1Gi")
			want(t, fill, "0")
		}},
		{"an isolated node keeps running", func(t *testing.T) {
			address := must(t, kubectlTrial+"get pod db-0 -o jsonpath={.status.podIP}")
			eventually(t, "lab exec --node "+node+" -- "+psql+" 'select 1'", "1")
			must(t, "lab node isolate "+node)
			must(t, "lab exec -- "+psql+" 'select 1' 2>&1 | grep 'timeout expired'")
			want(t, "lab exec --node "+node+" -- psql -XAt -U postgres -h "+address+" -c 'select 1'", "1")
			must(t, "lab node heal "+node)
			eventually(t, "lab exec -- "+psql+" 'select 1'", "1")
		}},
		{"a frozen volume holds commits", func(t *testing.T) {
			must(t, "lab volume freeze "+volume)
			want(t, "lab exec -- timeout 1 "+psql+" 'create table held ()'; echo $?", "124")
			want(t, kubectlTrial+"exec db-0 -- cat /data/postgres/PG_VERSION", "17")
			must(t, "lab volume thaw "+volume)
			must(t, "lab exec -- "+psql+" 'create table kept as select 42'")
		}},
		{"a power cut loses only what was not synced", func(t *testing.T) {
			must(t, "lab node run "+node+" -- sh -c 'echo lost >"+path+"/unsynced' && lab node kill "+node)
			must(t, "lab exec -- "+psql+" 'select 1' 2>&1 | grep 'timeout expired'")
			must(t, "lab exec -- lab node start "+node)
			want(t, "lab node run "+node+" -- cat "+path+"/unsynced 2>/dev/null || true", "")
			eventually(t, "lab exec -- "+psql+" 'table kept'", "42")
		}},
		{"a power cut ends a freeze", func(t *testing.T) {
			must(t, "lab volume freeze "+volume)
			want(t, "lab exec -- timeout 1 "+psql+" 'create table held2 ()'; echo $?", "124")
			must(t, "lab node kill "+node+" && lab node start "+node)
			eventually(t, "lab exec -- "+psql+" 'insert into kept values (43)'", "INSERT 0 1")
		}},
		{"Services outlive the API server", func(t *testing.T) {
			must(t, "lab apiserver stop && ! "+kubectlTrial+"get pods")
			want(t, "lab exec -- "+psql+" 'select 1'", "1")
			must(t, "lab apiserver start && "+kubectlTrial+"get pod db-0")
		}},
		{"a released volume is deleted", func(t *testing.T) {
			released := must(t, kubectlTrial+"get pvc data-db-2 -o jsonpath={.spec.volumeName}")
			must(t, kubectlTrial+"scale statefulset/db --replicas=2 && "+kubectlTrial+"delete pvc data-db-2")
			eventually(t, kubectlTrial+"get pv --ignore-not-found "+released, "")
			eventually(t, "losetup --list | grep -c "+site.Name+"/node", "2")
		}},
		{"down clears a crashed lab with a frozen volume and a client", func(t *testing.T) {
			must(t, "lab exec -- sh -c 'sleep 600 >/dev/null 2>&1 &' && lab volume freeze "+volume)
			want(t, "lab exec -- timeout 1 "+psql+" 'create table held3 ()'; echo $?", "124")
			pid, err := site.HubPID()
			if err != nil {
				t.Fatal(err)
			}
			if err := unix.Kill(pid, unix.SIGKILL); err != nil {
				t.Fatal(err)
			}
			must(t, "lab down && test ! -e "+site.Dir)
			if diff := cmp.Diff(before, observeMachine(t)); diff != "" {
				t.Errorf("left behind (-before +after):\n%s", diff)
			}
		}},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
}

const kubectlTrial = "lab exec -- kubectl --namespace=trial "

type machineState struct {
	Sysctls, Mounts, Cgroups, Attached string
	LoopDevices                        []string
	// Processes are those in a network other than the machine's own.
	Processes []string
}

func observeMachine(t *testing.T) machineState {
	t.Helper()
	devices, devicesErr := disk.Devices()
	links, linksErr := filepath.Glob("/proc/[0-9]*/ns/net")
	own, ownErr := os.Readlink("/proc/self/ns/net")
	if err := errors.Join(devicesErr, linksErr, ownErr); err != nil {
		t.Fatal(err)
	}
	state := machineState{
		Sysctls:     must(t, "grep . "+strings.Join(site.KubeletSysctls, " ")),
		Mounts:      must(t, "findmnt --list --output TARGET,SOURCE"),
		Cgroups:     must(t, "find /sys/fs/cgroup -ignore_readdir_race -name '"+site.Name+"*' -prune"),
		Attached:    must(t, "losetup --list"),
		LoopDevices: devices,
	}
	for _, link := range links {
		if network, err := os.Readlink(link); err == nil && network != own {
			state.Processes = append(state.Processes, link)
		}
	}
	return state
}

// shell runs a script in which `lab` is bin/lab, and returns its output.
func shell(ctx context.Context, script string) (string, error) {
	bin, err := filepath.Abs("../../bin")
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", script)
	var stderr strings.Builder
	cmd.Env, cmd.Stderr, cmd.WaitDelay = append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH")), &stderr, time.Second
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", script, err, out, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

func must(t *testing.T, script string) string {
	t.Helper()
	out, err := shell(context.Background(), script)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func want(t *testing.T, script, output string) {
	t.Helper()
	if got := must(t, script); got != output {
		t.Fatalf("%s: got %q, want %q", script, got, output)
	}
}

func eventually(t *testing.T, script, output string) {
	t.Helper()
	err := process.Await(t.Context(), strconv.Quote(output), func(context.Context) error {
		got, err := shell(t.Context(), script)
		if err == nil && got != output {
			return fmt.Errorf("%s: got %q", script, got)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

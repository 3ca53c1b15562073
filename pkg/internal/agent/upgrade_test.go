package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/volume"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

// formerVersion is PostgreSQL 15, as the init container of a pod with two versions leaves it.
var formerVersion struct {
	once sync.Once
	dir  string
	err  error
}

func formerDir(t *testing.T) string {
	t.Helper()
	old := programs(t, 15)
	formerVersion.once.Do(func() {
		formerVersion.dir = filepath.Join(shared.scratch.dir, "former")
		stash := unprivileged(exec.Command(shared.program, "stash", formerVersion.dir))
		stash.Dir, stash.Env = "/", []string{"PATH=" + old + ":/usr/bin:/bin"}
		if formerVersion.err = errors.Join(os.Mkdir(formerVersion.dir, 0o755), chownToAgent(formerVersion.dir)); formerVersion.err == nil {
			if out, err := stash.CombinedOutput(); err != nil {
				formerVersion.err = fmt.Errorf("stashing: %w\n%s", err, out)
			}
		}
	})
	must(t, formerVersion.err)
	return formerVersion.dir
}

// upgradable starts version 15 in pods that also hold 17, and returns the primary.
func upgradable(c *cluster) *pod {
	c.former = formerDir(c.t)
	for _, p := range c.members {
		p.start(17)
	}
	primary := c.settled()
	c.write(primary.app())
	return primary
}

func (c *cluster) orderUpgrade(attempt string) {
	c.config.Upgrade = consensus.Attempt{ID: attempt, Major: 17}
	c.applyConfig()
}

// settledOn waits until the attempt has ended with all members on that version, and every row there.
func (c *cluster) settledOn(major int) *pod {
	c.t.Helper()
	eventually(c.t, func() error {
		if record := c.record(); record.Major != major || record.Attempt != c.config.Upgrade.ID || record.Fallback != nil {
			return fmt.Errorf("want version %d, and the record is %+v", major, record)
		}
		return nil
	})
	primary := c.settled()
	c.write(primary.app())
	c.awaitRows()
	for _, p := range c.members {
		if got := c.sql(p.superuser(), "SHOW server_version"); !strings.HasPrefix(got, fmt.Sprint(major, ".")) {
			c.t.Errorf("%s runs %s", p.name, got)
		}
		eventually(c.t, func() error {
			for _, name := range []string{volume.UpgradedName, volume.SupersededName, volume.UpgradeDeltaName, volume.PreUpgradePrefix} {
				if left, _ := filepath.Glob(p.path("volume/" + name + "*")); len(left) > 0 && (name != volume.UpgradedName || major == 17 && p == primary) {
					return fmt.Errorf("%s is left", left)
				}
			}
			return nil
		})
	}
	return primary
}

func (c *cluster) clones() (count int) {
	for _, p := range c.members {
		count += p.times(consensus.Clone{})
	}
	return count
}

// crash ends all of a member's processes at once, as the end of its container does.
func (p *pod) crash() {
	p.c.t.Helper()
	must(p.c.t, p.agent.Process.Kill())
	_ = p.agent.Wait() // it was killed
	p.agent = nil
	for left := true; left; time.Sleep(10 * time.Millisecond) {
		left = false
		links, _ := filepath.Glob("/proc/[0-9]*/cwd")
		for _, link := range links {
			// Those that work in this member's directory, which only its agent's children do.
			if dir, _ := os.Readlink(link); strings.HasPrefix(dir, p.dir+"/") {
				pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(link)))
				left, _ = true, syscall.Kill(pid, syscall.SIGKILL)
			}
		}
	}
}

// when waits for a condition. It polls often, to catch a step that lasts only a moment.
func (p *pod) when(what string, happened func() bool) {
	p.c.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !happened(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.c.t.Fatalf("%s never came to: %s", p.name, what)
		}
	}
}

func (p *pod) holds(pattern string) func() bool {
	return func() bool {
		found, _ := filepath.Glob(p.path("volume/" + pattern))
		return len(found) > 0
	}
}

// checkUpgrade runs an upgrade check in the place of a member that has never run.
func (p *pod) checkUpgrade(primary *pod) (result agentapi.UpgradeCheckResult) {
	t := p.c.t
	t.Helper()
	cmd := unprivileged(exec.CommandContext(t.Context(), shared.program, "rehearse", "--primary", primary.ip, "--major", "17", "--former-dir", formerDir(t),
		"--result-file", p.path("result"), "--volume-dir", p.path("volume"), "--inputs-dir", p.path("inputs"), "--run-dir", p.path("run")))
	cmd.Dir, cmd.Env = p.dir, []string{"PATH=" + programs(t, 17) + ":/usr/bin:/bin"}
	out, err := cmd.CombinedOutput()
	writeFiles(t, p.dir, map[string][]byte{"log": out})
	must(t, err)
	must(t, json.Unmarshal([]byte(p.read("result")), &result))
	return result
}

func TestUpgrade(t *testing.T) {
	c := newCluster(t, testConfig(3))
	first := upgradable(c)
	before := c.record()
	c.sql(first.superuser(), `CREATE EXTENSION pg_trgm; CREATE TABLE words WITH (autovacuum_enabled = off) AS SELECT md5(n::text) FROM generate_series(1, 1000) n;
		CREATE INDEX ON words USING gin (md5 gin_trgm_ops); ALTER DATABASE app SET statement_timeout = '1min'`)
	clones := c.clones()
	c.orderUpgrade("first")
	primary := c.settledOn(17)
	if c.clones() != clones {
		t.Error("a standby was cloned, and not upgraded in place")
	}
	for _, p := range c.members {
		if got := c.sql(p.superuser(), "SELECT count(DISTINCT md5) FROM words"); got != "1000" {
			t.Errorf("%s has %s words", p.name, got)
		}
	}
	if !strings.Contains(first.logged(), `"fallback":{"systemID":"`+before.SystemID) {
		t.Error("there was no rollback standby")
	}
	if after := c.record(); primary != first || after.SystemID == before.SystemID || after.Cause != consensus.CauseUpgraded {
		t.Errorf("after the upgrade, the record is %+v", after)
	}
	primary.when("statistics", func() bool {
		status, _ := primary.client().Status(t.Context())
		return status.Report.Upgrade.Analyzed
	})
	if got := c.sql(primary.superuser(), "SELECT count(*) FROM pg_stats WHERE tablename = 'words'"); got != "1" {
		t.Errorf("%s columns have statistics", got)
	}
}

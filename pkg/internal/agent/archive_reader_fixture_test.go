package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// readArchive runs the command that a workstation runs in a member's pod.
func (p *pod) readArchive(query agentapi.ArchiveQuery) ([]byte, error) {
	t := p.c.t
	t.Helper()
	text, err := json.Marshal(query)
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	cmd := unprivileged(exec.CommandContext(ctx, shared.program, agentapi.CommandReadArchive, "--cluster", clusterName,
		"--pgbackrest", pgBackRestProgram(t), "--inputs-dir", p.path("inputs"), "--run-dir", p.path("run"), string(text)))
	var stderr strings.Builder
	cmd.Args, cmd.Dir, cmd.Stderr = append(cmd.Args, p.c.args...), p.dir, &stderr
	cmd.Env = []string{"PATH=" + programs(t, p.c.config.MajorVersion) + ":/usr/bin:/bin", naming.EnvPodNamespace + "=" + p.c.namespace}
	out, err := cmd.Output()
	if left, _ := filepath.Glob(p.path("run/read-*")); len(left) > 0 {
		t.Errorf("it left %s, with the repository's credentials", left)
	}
	if err != nil {
		return out, fmt.Errorf("%w: %s", err, &stderr)
	}
	return out, nil
}

func (p *pod) askArchive(query agentapi.ArchiveQuery) (answers []agentapi.ArchiveAnswer) {
	p.c.t.Helper()
	out, err := p.readArchive(query)
	must(p.c.t, err)
	for line := range bytes.Lines(out) {
		var answer agentapi.ArchiveAnswer
		must(p.c.t, json.Unmarshal(line, &answer))
		answers = append(answers, answer)
	}
	return answers
}

func (p *pod) superuserIn(database string) *pgconn.PgConn {
	p.c.t.Helper()
	conn, err := pgconn.Connect(p.c.t.Context(), fmt.Sprintf("user=postgres host=%s port=%d dbname=%s", p.path("run"), naming.PortPostgres, database))
	must(p.c.t, err)
	p.c.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/internal/agent/backup"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi/agentmeta"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

func pgBackRestProgram(t *testing.T) string {
	t.Helper()
	program, err := filepath.EvalSymlinks("../../../.deps/bin/pgbackrest")
	if err == nil {
		program, err = filepath.Abs(program)
	}
	if err != nil {
		t.Fatalf("pgBackRest is missing: run hack/deps.sh test: %v", err)
	}
	return program
}

const restoreKey = "the-key-of-restores"

// setBackup tells the agents, through the API server and through their files.
func (c *cluster) setBackup(backup agentapi.Backup, credentials agentapi.StorageCredentials) {
	c.t.Helper()
	all := agentapi.RepositoryCredentials{Own: credentials, Source: credentials, SecondSource: credentials, RestoreKey: restoreKey}
	if backup.Dumps != nil {
		all.OwnFor = backup.Repository.Key()
	}
	if backup.Second != nil {
		all.Second, all.SecondFor = credentials, backup.Second.Repository.Key()
	}
	text, err := json.Marshal(all)
	must(c.t, err)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: naming.BackupSecret(clusterName)}, Data: map[string][]byte{naming.KeyRepositories: text}}
	secrets := c.kube.CoreV1().Secrets(c.namespace)
	if _, err = secrets.Create(c.t.Context(), secret, metav1.CreateOptions{}); apierrors.IsAlreadyExists(err) {
		_, err = secrets.Update(c.t.Context(), secret, metav1.UpdateOptions{})
	}
	must(c.t, err)
	c.config.Backup = backup
	c.applyConfig()
	for _, p := range c.members {
		writeFiles(c.t, p.path("inputs"), configData(c.t, c.config), secret.Data)
	}
}

// awaitBackupReport waits for a report on the pod that passes the test.
func (p *pod) awaitBackupReport(what string, test func(agentapi.BackupReport) bool) (found agentapi.BackupReport) {
	p.c.t.Helper()
	eventually(p.c.t, func() error {
		object := p.object()
		report, err := agentmeta.ReportOf(object)
		if report == nil || !test(report.Backup) {
			return errors.Join(err, fmt.Errorf("want %s, and %s reports %s", what, p.name, object.Annotations[naming.AnnotationReport]))
		}
		found = report.Backup
		return nil
	})
	return found
}

func needsBackup(r agentapi.BackupReport) bool { return r.NeedsBackup }

// tryBackup asks until the request has ended.
func (p *pod) tryBackup(request agentapi.BackupRequest) (progress agentapi.BackupProgress) {
	p.c.t.Helper()
	eventually(p.c.t, func() (err error) {
		if progress, err = p.client().Backup(p.c.t.Context(), request); err == nil && progress.Backup == nil && progress.Failure == "" {
			time.Sleep(200 * time.Millisecond) // each call is a TLS handshake
			return fmt.Errorf("the backup stands at %+v", progress)
		}
		return err
	})
	return progress
}

func (p *pod) backUp(name string, want agentapi.BackupKind) agentapi.BaseBackup {
	p.c.t.Helper()
	progress := p.tryBackup(agentapi.BackupRequest{ID: "id-of-" + name, Name: name})
	if b := progress.Backup; b == nil || b.Kind != want || b.Name != name || b.DatabaseBytes == 0 || b.StoredBytes == 0 {
		p.c.t.Fatalf("the backup %s ended as %+v (%+v), want one of kind %s", name, progress, b, want)
	}
	return *progress.Backup
}

func (p *pod) flush() {
	p.c.t.Helper()
	eventually(p.c.t, func() error { return p.client().FlushArchive(p.c.t.Context()) })
}

// drill runs a drill in the place of a member that has never run.
func (p *pod) drill(namespace string, flags ...string) (result agentapi.DrillResult) {
	t := p.c.t
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := unprivileged(exec.CommandContext(ctx, shared.program, "drill", "--cluster", clusterName, "--namespace", namespace,
		"--pgbackrest", pgBackRestProgram(t), "--result-file", p.path("result"),
		"--volume-dir", p.path("volume"), "--inputs-dir", p.path("inputs"), "--run-dir", p.path("run")))
	cmd.Args = append(cmd.Args, flags...)
	cmd.Dir, cmd.Env = p.dir, []string{"PATH=" + programs(t, p.c.config.MajorVersion) + ":/usr/bin:/bin"}
	out, err := cmd.CombinedOutput()
	writeFiles(t, p.dir, map[string][]byte{"log": out})
	must(t, json.Unmarshal([]byte(p.read("result")), &result))
	if (err == nil) != (result.Failure == "") {
		t.Errorf("the drill ended with %v, and says %+v", err, result)
	}
	return result
}

// archiveID spares the tests an import of package backup, whose name they use for variables.
var archiveID = backup.ArchiveID

package source

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// Server is a container that runs PostgreSQL, and in which psql logs in as postgres without a password.
type Server struct {
	Namespace string `json:"namespace"`
	Pod       string `json:"pod"`
	Container string `json:"container"`
}

// ServerIn returns the server in a pod.
func ServerIn(pod *corev1.Pod) Server {
	usual := func(c corev1.Container) bool { return c.Name == "postgres" || c.Name == "database" }
	container := pod.Spec.Containers[max(0, slices.IndexFunc(pod.Spec.Containers, usual))]
	return Server{Namespace: pod.Namespace, Pod: pod.Name, Container: container.Name}
}

// Primary is a source's primary, with what is needed to read its control file while it is down.
type Primary struct {
	Server
	BinDir  string `json:"binDir"`
	DataDir string `json:"dataDir"`
}

// Facts are what a running server says of itself.
type Facts struct {
	SystemID        string
	InRecovery      bool
	BinDir, DataDir string
	// Standbys are the application names of those that stream from it.
	Standbys []string
	// Subscriptions are those that are enabled.
	LogicalSlots, Subscriptions []string
	// ActiveLogicalSlots have a consumer connected.
	ActiveLogicalSlots []string
	// PasswordRoles can log in, and have a password.
	PasswordRoles []string
	// RemoteRoles have sessions from another host, and PlaintextRoles have such a session without TLS.
	RemoteRoles, PlaintextRoles []string
}

const factsQuery = `WITH remote AS (
	SELECT usename, ssl FROM pg_stat_activity JOIN pg_stat_ssl USING (pid)
	WHERE backend_type = 'client backend' AND NOT client_addr <<= '127.0.0.0/8' AND client_addr <> '::1'
) SELECT json_build_object(
	'SystemID', (SELECT system_identifier::text FROM pg_control_system()), 'InRecovery', pg_is_in_recovery(),
	'BinDir', (SELECT setting FROM pg_config WHERE name = 'BINDIR'), 'DataDir', current_setting('data_directory'),
	'Standbys', ARRAY(SELECT application_name FROM pg_stat_replication WHERE state = 'streaming' ORDER BY 1),
	'LogicalSlots', ARRAY(SELECT slot_name FROM pg_replication_slots WHERE slot_type = 'logical' ORDER BY 1),
	'ActiveLogicalSlots', ARRAY(SELECT slot_name FROM pg_replication_slots WHERE slot_type = 'logical' AND active ORDER BY 1),
	'Subscriptions', ARRAY(SELECT subname FROM pg_subscription WHERE subenabled ORDER BY 1),
	'PasswordRoles', ARRAY(SELECT rolname FROM pg_authid WHERE rolcanlogin AND rolpassword IS NOT NULL ORDER BY 1),
	'RemoteRoles', ARRAY(SELECT DISTINCT usename FROM remote ORDER BY 1),
	'PlaintextRoles', ARRAY(SELECT DISTINCT usename FROM remote WHERE NOT ssl ORDER BY 1))`

// CheckStreamsTo fails unless the server is the primary from which the follower streams.
func (f Facts) CheckStreamsTo(follower Follower) error {
	switch {
	case f.SystemID != follower.SystemID:
		return fmt.Errorf("it is database system %s, and the new cluster is a copy of %s", f.SystemID, follower.SystemID)
	case f.InRecovery:
		return errors.New("it is a standby, so another server takes the writes")
	case !slices.Contains(f.Standbys, follower.ApplicationName):
		return errors.New("the new cluster does not stream from it")
	}
	return nil
}

func (c Clients) runner(server Server) postgres.Runner {
	return func(ctx context.Context, argv ...string) (string, error) {
		out, err := c.Exec(ctx, server, append([]string{"env", "LC_ALL=C", "PGUSER=postgres"}, argv...)...)
		if err != nil {
			return "", fmt.Errorf("in pod %s: %w", server.Pod, err)
		}
		return out, nil
	}
}

func (c Clients) psql(ctx context.Context, server Server, sql string) (string, error) {
	out, err := c.runner(server)(ctx, "PGDATABASE=postgres", "PGOPTIONS="+postgres.Installation{}.SessionOptions(),
		"psql", "--no-psqlrc", "--no-password", "--quiet", "--no-align", "--tuples-only", "--command="+sql)
	return strings.TrimSpace(out), err
}

// Describe asks a running server for its facts.
func (c Clients) Describe(ctx context.Context, server Server) (facts Facts, _ error) {
	out, err := c.psql(ctx, server, factsQuery)
	if err != nil {
		return facts, err
	}
	if err := json.Unmarshal([]byte(out), &facts); err != nil {
		return facts, fmt.Errorf("reading what psql printed in pod %s: %w", server.Pod, err)
	}
	return facts, nil
}

// checkIsPrimary fails unless a server runs, and takes writes.
func (c Clients) checkIsPrimary(ctx context.Context, server Server) error {
	facts, err := c.Describe(ctx, server)
	if err == nil && facts.InRecovery {
		return fmt.Errorf("pod %s is in recovery", server.Pod)
	}
	return err
}

// Unlogged lists a running server's unlogged tables.
func (c Clients) Unlogged(ctx context.Context, server Server) ([]postgres.Unlogged, error) {
	return postgres.FindUnlogged(ctx, postgres.Version{}, c.runner(server))
}

// Checkpoint has a server write its dirty buffers. On a standby, that is a restartpoint.
func (c Clients) Checkpoint(ctx context.Context, server Server) error {
	_, err := c.psql(ctx, server, "CHECKPOINT")
	return err
}

// Control reads the primary's control file.
func (c Clients) Control(ctx context.Context, primary Primary) (postgres.Control, error) {
	// env would take a path with = in it for a variable, and run its next argument.
	if !path.IsAbs(primary.BinDir) || strings.Contains(primary.BinDir, "=") {
		return postgres.Control{}, fmt.Errorf("%q is not a directory of programs", primary.BinDir)
	}
	out, err := c.runner(primary.Server)(ctx, path.Join(primary.BinDir, "pg_controldata"), "--pgdata="+primary.DataDir)
	if err != nil {
		return postgres.Control{}, err
	}
	// Before PostgreSQL 17, it prints a file that is just being written, with only a warning.
	if strings.Contains(out, "CRC checksum does not match") {
		return postgres.Control{}, fmt.Errorf("the control file in pod %s has a wrong checksum", primary.Pod)
	}
	return postgres.ParseControl(out)
}

// shutDown begins a fast shutdown. pg_ctl refuses to run as root, which is the user of Spilo's container. The process ID
// comes through the server, so it is never that of a file that a crash has left.
func (c Clients) shutDown(ctx context.Context, server Server) error {
	out, err := c.psql(ctx, server, `SELECT split_part(pg_read_file('postmaster.pid'), chr(10), 1)`)
	if err != nil {
		return err
	}
	if pid, err := strconv.Atoi(out); err != nil || pid < 1 {
		return fmt.Errorf("postmaster.pid in pod %s begins with %q", server.Pod, out)
	}
	_, err = c.runner(server)(ctx, "sh", "-c", `kill -INT "$1"`, "sh", out)
	return err
}

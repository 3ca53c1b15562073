package agent

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

func TestAnApplicationKeepsItsHostAndItsSuperuser(t *testing.T) {
	config := testConfig(3)
	config.Settings.Revision, config.Settings.Parameters = "1", map[string]string{"max_connections": "15"}
	config.Aliases = agentapi.Aliases{Primary: []string{"old-rw"}, Standbys: []string{"old-repl"}}
	config.Initdb.Scripts = []agentapi.Script{{Database: "template1", SQL: []string{"CREATE TABLE inherited ()"}}}
	c := newCluster(t, config)
	c.start()
	first := c.settled()
	c.sql(first.superuser(), "TABLE inherited")
	for _, p := range c.members {
		for alias, admitted := range map[string]bool{"old-rw": p == first, "old-repl": p != first} {
			if _, err := p.dialThrough(alias); admitted && err != nil || !admitted && sqlState(err) != cannotConnectNow {
				t.Errorf("%s through %s: %v", p.name, alias, err)
			}
		}
	}

	// The configuration arrives before the password does.
	dial := func(p *pod) (*pgconn.PgConn, error) {
		return p.dial("user=postgres password=old sslmode=require host=" + p.ip)
	}
	c.config.Superuser = &agentapi.Role{Name: "postgres", PasswordDigest: agentapi.PasswordDigest(c.token, "old")}
	c.applyConfig()
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: naming.AgentSecret(clusterName)}, Data: secretsData(c.token)}
	secret.Data[naming.KeyPasswords] = []byte(`{"app": "` + appPassword + `", "postgres": "old"}`)
	_, err := c.kube.CoreV1().Secrets(c.namespace).Update(t.Context(), secret, metav1.UpdateOptions{})
	must(t, err)

	sessions := map[*pod][]*pgconn.PgConn{}
	for _, p := range c.members {
		eventually(t, func() error {
			conn, err := dial(p)
			for ; err == nil; conn, err = dial(p) {
				sessions[p] = append(sessions[p], conn)
			}
			if len(sessions[p]) == 0 || sqlState(err) != "53300" {
				return fmt.Errorf("%s: %w", p.name, err)
			}
			return nil
		})
		eventually(t, func() error { // as pgBackRest connects
			conn, err := p.dialSuperuser()
			if err != nil {
				return err
			}
			return conn.Close(t.Context())
		})
	}
	first.kill()
	c.awaitWritable()

	c.config.Superuser = nil
	c.applyConfig()
	for _, p := range c.others(first) {
		for _, conn := range sessions[p] {
			c.awaitEnded(conn)
		}
		eventually(t, func() error {
			if _, err := dial(p); sqlState(err) != "28000" {
				return fmt.Errorf("%s answers postgres with the SQLSTATE %q", p.name, sqlState(err))
			}
			return nil
		})
	}
}

//go:build slow

package agent

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/internal/agent/volume"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi/agentmeta"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

func (p *pod) awaitSourceProblem(reason consensus.Reason, text string) {
	p.c.t.Helper()
	eventually(p.c.t, func() error {
		status, err := p.client().Status(p.c.t.Context())
		if said := status.Report.Standby; said.CaughtUp || said.Problem == nil || said.Problem.Reason != reason || !strings.Contains(said.Problem.Message, text) {
			return errors.Join(err, fmt.Errorf("want %s with %q, and %s says %v", reason, text, p.name, said.Problem))
		}
		return nil
	})
}

func TestStandbyOfASourceThatLosesCommits(t *testing.T) {
	config := testConfig(2)
	config.MajorVersion = 17
	c := newCluster(t, config)
	source := newPlainServer(c, 17)
	c.write(source.conn)
	c.follow(source, "", sourcePassword)
	c.start()
	leader := c.followingSource()

	source.sql("ALTER SYSTEM SET synchronous_standby_names = 'ANY 1 (*)'")
	source.sql("SELECT pg_reload_conf()")
	leader.awaitSourceProblem(agentapi.ReasonSourceRefused, "synchronous_standby_names")
	source.await("SELECT count(*) FROM pg_stat_replication WHERE state = 'streaming'", "0")
	source.sql("ALTER SYSTEM RESET synchronous_standby_names")
	source.sql("SELECT pg_reload_conf()")

	source.run("pg_basebackup", "--pgdata=lagging", "--host="+source.dir, "--username=postgres", "--checkpoint=fast", "--no-sync")
	c.write(source.conn)
	c.awaitRows()
	source.failOver("data", "lagging")
	c.acknowledged = c.acknowledged[:1]
	source.sql("INSERT INTO rows VALUES (2), (3)")
	c.acknowledged = append(c.acknowledged, "2", "3")
	eventually(t, func() error {
		if leader.times(consensus.Recopy{}) == 0 || c.others(leader)[0].times(consensus.Clone{}) < 2 {
			return errors.New("the members have not been copied anew")
		}
		return nil
	})
	c.followingSource()
	c.awaitRows()

	_, err := leader.client().Switchover(t.Context(), agentapi.SwitchoverRequest{Term: c.record().Term})
	must(t, err)
	c.awaitTerm(2)
	leader = c.followingSource()
	source.run("pg_ctl", "--pgdata=lagging", "--mode=immediate", "stop")
	leader.awaitSourceProblem(agentapi.ReasonSourceUnreachable, "connection refused")
	c.awaitPromotionBlocked(leader, consensus.BlockerSourceSilent)

	// A standby of the source answers, and has no more than this cluster. Its primary may have.
	writeFiles(t, filepath.Join(source.dir, "lagging"), map[string][]byte{"standby.signal": nil})
	source.run("pg_ctl", "--pgdata=lagging", "--log=log", "start")
	c.awaitPromotionBlocked(leader, consensus.BlockerSourceNotPrimary)
	c.config.Standby.AcceptDataLoss = true
	c.write(c.promoted(consensus.CauseSourceLost).app())
	c.awaitRows()
}

func TestStandbyOfAnArchive(t *testing.T) {
	source, b := newCluster(t, testConfig(2)), newBucket(t)
	repository := b.repository(true)
	source.setBackup(agentapi.Backup{Repository: &repository}, b.credentials())
	source.start()
	primary := source.settled()
	source.write(primary.app())
	primary.backUp("first", agentapi.BackupFull)

	c := makeCluster(t, testConfig(2))
	c.config.Backup.Repository = &repository
	c.setStandby(&agentapi.Standby{Archive: &agentapi.Restore{Repository: repository, Namespace: source.namespace, Cluster: clusterName}},
		agentapi.RepositoryCredentials{Own: b.credentials(), Source: b.credentials()})
	c.start()
	leader := c.followingSource()
	catchUp := func() {
		t.Helper()
		source.write(primary.app())
		primary.flush()
		c.acknowledged = slices.Clone(source.acknowledged)
		c.awaitRows()
	}
	catchUp()

	// A term whose winner never promotes leaves a hole among the timelines.
	for _, p := range source.members {
		p.kill()
	}
	lease, err := source.kube.CoordinationV1().Leases(source.namespace).Get(t.Context(), naming.Lease(clusterName), metav1.GetOptions{})
	must(t, err)
	record := source.record()
	record.Revision, record.Term, record.Open = record.Revision+1, record.Term+3, true
	agentmeta.SetRecord(lease, record)
	_, err = source.kube.CoordinationV1().Leases(source.namespace).Update(t.Context(), lease, metav1.UpdateOptions{})
	must(t, err)
	source.start()
	primary = source.settled()
	catchUp()

	leader.kill()
	c.followingSource()
	catchUp()
	leader.start(15)
	c.followingSource()
	if keys := b.keys(c.namespace); len(keys) > 0 {
		t.Errorf("a standby cluster wrote %q", keys)
	}
	promoted := c.promoted(consensus.CausePromoted)
	c.write(promoted.app())
	c.awaitRows()
	promoted.backUp("own", agentapi.BackupFull)
	if archiveID(c.record()) == archiveID(source.record()) {
		t.Error("the promoted cluster has no archive of its own")
	}
}

// TestStandbyByCertificateThatMissesWAL has one certificate play the CA, the server and the client.
func TestStandbyByCertificateThatMissesWAL(t *testing.T) {
	c := newCluster(t, testConfig(1))
	source, only := newPlainServer(c, 15), c.members[0]
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	own := &x509.Certificate{
		Subject: pkix.Name{CommonName: sourceUser}, IPAddresses: []net.IP{net.ParseIP(source.ip)}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	der, errCertificate := x509.CreateCertificate(rand.Reader, own, own, key.Public(), key)
	keyDER, errKey := x509.MarshalPKCS8PrivateKey(key)
	must(t, errors.Join(errCertificate, errKey))
	certificate, keyPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})
	writeFiles(t, filepath.Join(source.dir, "data"), map[string][]byte{
		"server.crt": certificate, "server.key": keyPEM, "pg_hba.conf": []byte("local all all trust\nhostssl replication all all cert\n"),
	})
	for _, sql := range []string{"ALTER SYSTEM SET ssl_ca_file = 'server.crt'", "SELECT pg_reload_conf()"} {
		source.sql(sql)
	}
	c.write(source.conn)
	trust := func(ca []byte) {
		c.setStandby(&agentapi.Standby{Server: &agentapi.Server{Host: source.ip, Port: naming.PortPostgres}}, agentapi.RepositoryCredentials{
			Server: agentapi.ServerCredentials{User: sourceUser, CA: string(ca), Certificate: string(certificate), Key: string(keyPEM)},
		})
	}
	trust(certificateData(t, time.Now())["tls.crt"])
	c.start()
	only.awaitProblem(agentapi.ReasonSourceUnreachable, "unknown authority")
	trust(certificate)
	c.followingSource()
	c.awaitRows()

	only.stop()
	for range 3 {
		c.write(source.conn)
		source.sql("SELECT pg_switch_wal(); CHECKPOINT")
	}
	only.start(15)
	only.when("a new copy", func() bool { return only.times(consensus.Recopy{}) > 0 })
	c.followingSource()
	c.awaitRows()
	if !only.holds(volume.AsidePrefix + "*")() {
		t.Error("the only copy was not set aside")
	}

	t.Log("A source whose sessions cannot be listed is not taken to have none")
	source.makeReadOnly()
	source.disconnect()
	c.awaitRemedy(only, "must be able to connect to its database postgres")
}

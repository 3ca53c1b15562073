package agent

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pgbouncer"
)

// The test plays the server, so that it can reload the pooler in the middle of a TLS handshake.
func TestPoolersReloadDuringAHandshake(t *testing.T) {
	c := newPooled(t, 1, 0)
	elsewhere := strings.TrimSuffix(c.members[0].ip, "1") + "200"
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(elsewhere), Port: naming.PortPostgres})
	must(t, err)
	defer listener.Close()
	c.given.Primary, c.given.Members = elsewhere, elsewhere
	p := c.addPooler()
	// Freed memory is overwritten, so that PgBouncer crashes each time that it would otherwise only by chance.
	c.run(p, "GLIBC_TUNABLES=glibc.malloc.perturb=165:glibc.malloc.tcache_count=0")
	c.change(func(*pgbouncer.Config) {})

	certificate, err := tls.X509KeyPair([]byte(c.given.Pools.Certificate), []byte(c.given.Pools.Key))
	must(t, err)
	loginDuring := func(edit func(*pgbouncer.Config)) error {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		go func() { // it gets no further than making the pooler connect
			_, _ = pgconn.Connect(ctx, "postgres://app@"+net.JoinHostPort(p.ip, strconv.Itoa(naming.PortPostgres))+
				"/app?sslmode=require&password="+appPassword)
		}()
		deadline, _ := ctx.Deadline()
		must(t, listener.SetDeadline(deadline))
		conn, err := listener.Accept()
		must(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		_, errRead := io.ReadFull(conn, make([]byte, 8)) // SSLRequest
		_, errWrite := conn.Write([]byte("S"))
		must(t, errors.Join(errRead, errWrite, conn.SetDeadline(deadline)))
		secure := tls.Server(conn, &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			c.change(edit)
			return &certificate, nil
		}})
		_, err = pgproto3.NewBackend(secure, secure).ReceiveStartupMessage()
		return errors.Join(err, conn.Close())
	}

	if err := loginDuring(func(p *pgbouncer.Config) { p.ClientConnections++ }); err != nil {
		t.Fatalf("the login has not gone on after a change of the settings: %v", err)
	}
	if log := p.logged(); strings.Contains(log, `"ERROR"`) || strings.Contains(log, "RELOAD failed") {
		t.Error("a reload that worked has logged an error")
	}

	renewed, err := c.ca.Issue([]string{"renewed"}, time.Now())
	must(t, err)
	renew := func(p *pgbouncer.Config) {
		p.Certificate, p.Key = string(renewed.CertificatePEM), string(renewed.KeyPEM)
	}
	if loginDuring(renew) == nil {
		t.Error("a handshake has outlived the TLS configuration that it started with")
	}
	c.change(func(p *pgbouncer.Config) { p.ClientConnections++ }) // it still runs
}

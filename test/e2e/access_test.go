//go:build lab

package e2e

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/yaml"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/test/framework/harness"
	"github.com/howdah-operator/howdah/test/framework/loopback"
)

const oddPassword = `a,b=c@d/e%f'g+ h`

// accessSpec has a role whose Secret is missing at first, and an extension that does not exist.
const accessSpec = `
roles:
  - {name: app, passwordSecretName: mine}
  - {name: app_rw, memberOf: [app]}
  - {name: app-rw, connectionLimit: 10, secretMetadata: {labels: {team: commerce}}}
  - {name: App}
  - {name: ca}
databases:
  - {name: app, owner: app, readers: [app-rw], extensions: [{name: nosuch}, {name: pg_trgm}]}
  - {name: Other one, owner: App}
`

func TestAccess(t *testing.T) {
	t.Parallel()
	lab := harness.Open(t)
	shared := lab.Prepare(harness.Members(2), func(spec *v1alpha1.PGClusterSpec) { lab.Must(yaml.UnmarshalStrict([]byte(accessSpec), spec)) })
	shared.Apply()
	for _, step := range []struct {
		name string
		run  func(*testing.T, *harness.Cluster)
	}{
		{"FailuresHoldUpNothing", failuresHoldUpNothing},
		{"SuppliedPassword", suppliedPasswordTakesEffect},
		{"Readers", readersReadTheirDatabase},
		{"LoadBalancer", loadBalancerComesAndGoes},
		{"Ingress", ingressPassesTLSThrough},
		{"Certificates", certificatesChangeUnderClients},
		{"Drift", driftIsRepaired},
	} {
		if !t.Run(step.name, func(t *testing.T) { step.run(t, shared.For(t)) }) {
			return
		}
	}
}

func patchAccess(c *harness.Cluster, spec string) {
	c.Helper()
	kubectl(c, "patch", "pgcluster", harness.Name, "--type=merge", `--patch={"spec": `+spec+`}`)
}

// secretOf returns a role's Secret, by the name that status gives.
func secretOf(c *harness.Cluster, role string) (secret *corev1.Secret) {
	c.Helper()
	c.AwaitStatus("the Secret of role "+role, func(status v1alpha1.PGClusterStatus) (err error) {
		for _, r := range status.Roles {
			if r.Name == role {
				secret, err = c.Kube.CoreV1().Secrets(c.Namespace).Get(c.Context(), r.SecretName, metav1.GetOptions{})
				return err
			}
		}
		return fmt.Errorf("status lists %v", status.Roles)
	})
	return secret
}

func loginOf(c *harness.Cluster, role string) *pgconn.Config {
	c.Helper()
	return c.Config(string(secretOf(c, role).Data["uri"]))
}

func failuresHoldUpNothing(_ *testing.T, c *harness.Cluster) {
	awaitSaid(c, v1alpha1.ReasonPasswordMissing, "Secret mine")
	awaitSaid(c, `Database "app"`, `extension "nosuch" is not available`)
	for role, database := range map[string]string{"app_rw": "app", "app-rw": "app", "App": "Other one", "ca": "app"} {
		rows := c.AwaitQuery(loginOf(c, role), "SELECT current_user, current_database(), current_setting('is_superuser')")
		equal(c, "role, database and superuser", fmt.Sprint(rows), fmt.Sprint([][]string{{role, database, "off"}}))
	}
	c.AwaitQuery(loginOf(c, "ca"), "SELECT similarity('a', 'b')")
	equal(c, "the user's label", secretOf(c, "app-rw").Labels["team"], "commerce")
	kubectl(c, "patch", "pgcluster", harness.Name, "--type=json", `--patch=[{"op": "remove", "path": "/spec/databases/0/extensions/0"}]`)
}

func suppliedPasswordTakesEffect(_ *testing.T, c *harness.Cluster) {
	secrets := c.Kube.CoreV1().Secrets(c.Namespace)
	mine, err := secrets.Create(c.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "mine"}, StringData: map[string]string{"password": "the first one"},
	}, metav1.CreateOptions{})
	c.Must(err)
	c.AwaitHealthy()
	first := c.Config(c.URI())
	equal(c, "the first password", first.Password, "the first one")
	c.AwaitQuery(first, "SELECT 1")

	mine.Data["password"] = []byte(oddPassword)
	_, err = secrets.Update(c.Context(), mine, metav1.UpdateOptions{})
	c.Must(err)
	c.Await("the new password to be published", func() error { return harness.Expect(c.Credentials("password") == oddPassword, "it is not") })
	c.AwaitQuery(c.Config(c.URI()), "SELECT 1")
	c.Await("the first password to be refused", func() error {
		_, err := harness.Query(c.Context(), first, "SELECT 1")
		return harness.Expect(sqlState(err) == "28P01", "got %v", err)
	})
	shown := kubectl(c, "logs", c.Primary().Name, "--container="+harness.Container) + kubectl(c, "get", "pgclusters,pods,configmaps,events", "--output=json")
	for _, secret := range []string{"the first one", "c@d/e", "SCRAM-SHA-256$"} {
		c.Must(harness.Expect(!strings.Contains(shown, secret), "a log or an object shows %q", secret))
	}
}

func readersReadTheirDatabase(_ *testing.T, c *harness.Cluster) {
	c.AwaitQuery(loginOf(c, "app_rw"), "CREATE TABLE IF NOT EXISTS orders AS SELECT 'tea'")
	c.AwaitQuery(loginOf(c, "App"), "CREATE TABLE IF NOT EXISTS orders AS SELECT 'coffee'")
	reader := loginOf(c, "app-rw")
	equal(c, "a new table", fmt.Sprint(c.AwaitQuery(reader, "TABLE orders")), "[[tea]]")
	for database, sql := range map[string]string{"app": "DELETE FROM orders", "Other one": "TABLE orders"} {
		reader.Database = database
		c.Await(sql+" to be denied in "+database, func() error {
			_, err := harness.Query(c.Context(), reader, sql)
			return harness.Expect(sqlState(err) == "42501", "got %v", err)
		})
	}
}

func loadBalancerComesAndGoes(t *testing.T, c *harness.Cluster) {
	patchAccess(c, `{"expose": {"primary": {"type": "LoadBalancer", "loadBalancerSourceRanges": ["10.0.0.0/8"]}, "standbys": {"type": "LoadBalancer"}}}`)
	addresses := map[string]string{}
	for _, service := range []string{"shop", "shop-ro"} {
		c.Await("an address for "+service, func() error {
			addresses[service] = kubectl(c, "get", "service", service, "--output=jsonpath={.status.loadBalancer.ingress[0].ip}")
			return harness.Expect(addresses[service] != "", "it has none")
		})
	}
	patchAccess(c, fmt.Sprintf(`{"tls": {"extraNames": [%q, %q]}}`, addresses["shop"], addresses["shop-ro"]))
	for service, standby := range map[string]string{"shop": "[[f]]", "shop-ro": "[[t]]"} {
		equal(c, "recovery behind "+service, fmt.Sprint(c.AwaitQuery(verifyFull(t, c, addresses[service]), "SELECT pg_is_in_recovery()")), standby)
	}

	patchAccess(c, `{"expose": null}`)
	c.AwaitHealthy()
	equal(c, "types and addresses", kubectl(c, "get", "service", "shop", "shop-ro",
		"--output=jsonpath={range .items[*]}{.spec.type}{.status.loadBalancer.ingress}{end}"), "ClusterIPClusterIP")
}

// directTLS runs a query through libpq, which starts with TLS and trusts only the given authorities.
func directTLS(t *testing.T, c *harness.Cluster, authorities, address, sql string) (string, error) {
	ca := filepath.Join(t.TempDir(), "ca.crt")
	c.Must(os.WriteFile(ca, []byte(authorities), 0o600))
	psql := exec.CommandContext(c.Context(), "psql", "-XAtqw", "--command="+sql,
		address+" user=app dbname=app connect_timeout=10 sslnegotiation=direct sslmode=verify-full sslrootcert="+ca)
	psql.Env = append(os.Environ(), "PGPASSWORD="+c.Credentials("password"))
	out, err := psql.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

// startIngressController runs Traefik, which reads the namespace's Ingresses as NGINX's controller does, and returns its port.
func startIngressController(t *testing.T, c *harness.Cluster) int {
	free, err := loopback.Reserve()
	c.Must(err)
	ctx, stop := context.WithCancel(c.Context())
	traefik := exec.CommandContext(ctx, "traefik", "--global.checknewversion=false", "--log.level=INFO",
		"--entrypoints.tls.address="+free.String(), "--providers.kubernetesingressnginx.watchnamespace="+c.Namespace,
		"--providers.kubernetesingressnginx.watchingresswithoutclass=true")
	var log bytes.Buffer
	traefik.Stdout, traefik.Stderr = &log, &log
	c.Must(traefik.Start())
	t.Cleanup(func() {
		stop()
		if err := traefik.Wait(); t.Failed() {
			t.Logf("Traefik ended with %v:\n%s", err, &log)
		}
	})
	return free.Port
}

func ingressPassesTLSThrough(t *testing.T, c *harness.Cluster) {
	const host = "shop.db.example.com"
	patchAccess(c, `{"expose": {"ingress": {"host": "`+host+`"}}}`)
	port := strconv.Itoa(startIngressController(t, c))
	through := func(name string) (string, error) {
		return directTLS(t, c, c.Credentials("ca.crt"), "hostaddr=127.0.0.1 port="+port+" host="+name, "SELECT host(inet_server_addr())")
	}
	awaitPrimary := func() {
		c.Await("the primary behind the proxy", func() error {
			got, err := through(host)
			return harness.Expect(got == c.Primary().Status.PodIP, "got %q, %v", got, err)
		})
	}
	awaitPrimary()
	// The certificate has this name too, so only the proxy's choice by name can refuse it.
	_, err := through(c.Credentials("host"))
	c.Must(harness.Expect(err != nil, "a name that the Ingress lacks got through"))
	c.AwaitHealthy()
	c.Switchover()
	awaitPrimary()
}

// presented returns the name of the authority that signed what a member presents.
func presented(c *harness.Cluster, pod *corev1.Pod) (string, error) {
	dialer := tls.Dialer{
		NetDialer: &net.Dialer{Timeout: 5 * time.Second},
		Config:    &tls.Config{InsecureSkipVerify: true, NextProtos: []string{"postgresql"}},
	}
	conn, err := dialer.DialContext(c.Context(), "tcp", net.JoinHostPort(pod.Status.PodIP, "5432"))
	if err != nil {
		return "", err
	}
	defer conn.Close()
	return conn.(*tls.Conn).ConnectionState().PeerCertificates[0].Issuer.CommonName, nil
}

func certificatesChangeUnderClients(t *testing.T, c *harness.Cluster) {
	c.AwaitHealthy()
	host, oldBundle, term := c.Credentials("host"), c.Credentials("ca.crt"), c.Record().Term
	var held *harness.Session
	c.Await("a session", func() (err error) {
		held, err = harness.Connect(c.Context(), verifyFull(t, c, host))
		return err
	})
	defer held.Close()

	secrets := c.Kube.CoreV1().Secrets(c.Namespace)
	authority, err := secrets.Get(c.Context(), "shop.ca", metav1.GetOptions{})
	c.Must(err)
	own := ownAuthority(c)
	maps.Copy(authority.Data, own)
	_, err = secrets.Update(c.Context(), authority, metav1.UpdateOptions{})
	c.Must(err)
	for _, pod := range c.Pods() {
		c.Await(pod.Name+" to present the new certificate", func() error {
			issuer, err := presented(c, pod)
			return harness.Expect(issuer == "own", "its issuer is %q: %v", issuer, err)
		})
	}
	c.Await("both authorities to be published", func() error {
		return harness.Expect(c.Credentials("ca.crt") == string(own["ca.crt"])+oldBundle, "ca.crt is %s", c.Credentials("ca.crt"))
	})
	for _, bundle := range []string{oldBundle, string(own["ca.crt"]), c.Credentials("ca.crt")} {
		_, err := directTLS(t, c, bundle, "host="+host, "SELECT 1")
		c.Must(err)
	}
	_, err = held.Query(c.Context(), harness.Patience, "SELECT 1")
	c.Must(err)
	equal(c, "the term", c.Record().Term, term)
}

func ownAuthority(c *harness.Cluster) map[string][]byte {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	c.Must(err)
	certificate, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "own"}, key)
	c.Must(err)
	certificatePEM, err := cert.EncodeCertificates(certificate)
	c.Must(err)
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	c.Must(err)
	return map[string][]byte{"ca.crt": certificatePEM, "ca.key": keyPEM}
}

// driftIsRepaired runs on the second primary. The edit is through before the drift, so only a resync can repair that.
func driftIsRepaired(_ *testing.T, c *harness.Cluster) {
	departed := loginOf(c, "App")
	patchAccess(c, `{"roles": [{"name": "app", "passwordSecretName": "mine"}], "databases": [{"name": "app", "owner": "app"}]}`)
	primary := c.AwaitHealthy().Primary
	equal(c, "the table of a role and database that left the list", fmt.Sprint(c.AwaitQuery(departed, "TABLE orders")), "[[coffee]]")
	c.SQL(primary, "ALTER ROLE app SUPERUSER PASSWORD NULL; GRANT pg_monitor TO app")
	c.AwaitSQL(primary, "SELECT pg_has_role('app', 'pg_monitor', 'MEMBER')", "f")
	c.AwaitQuery(c.Config(c.URI()), "SELECT 1")
}

// Package pgbouncer configures and controls one PgBouncer process, of version 1.26.1 or later.
package pgbouncer

import (
	"cmp"
	"fmt"
	"net/netip"
	"path/filepath"
	"strconv"
	"strings"
)

// Config is what can change while PgBouncer runs. Operators and poolers of different versions exchange it as JSON.
type Config struct {
	// Session gives a client its server connection until it leaves, and not just for a transaction.
	Session bool `json:"session,omitempty"`
	// ServerConnections limits the connections to each database, of all logins together.
	ServerConnections int32 `json:"serverConnections"`
	ClientConnections int32 `json:"clientConnections"`
	// Database is the only one that clients may ask for. If it is empty, the server decides.
	Database string  `json:"database,omitempty"`
	Logins   []Login `json:"logins"`
	// Certificate and Key, in PEM, are shown to clients.
	Certificate string `json:"certificate"`
	Key         string `json:"key"`
	// ServerCA verifies the server. Without it the connection is encrypted, but the server is not verified.
	ServerCA string `json:"serverCA,omitempty"`
	// Peers are the hosts of all poolers that share clients, by ordinal. A cancel request may come to any of them.
	Peers []string `json:"peers,omitempty"`
	// Parameters are the user's, which CheckParameter has passed.
	Parameters map[string]string `json:"parameters,omitempty"`
	// LookUp sends the roles that have no password in Logins to ServeLookups.
	LookUp bool `json:"-"`
}

// Login is a role that may connect.
type Login struct {
	Name     string `json:"name"`
	Password string `json:"password"`
	// ServerConnections limits its connections to all databases together. Zero is no limit.
	ServerConnections int32 `json:"serverConnections,omitempty"`
	// Rules are tried in order. A client that none matches is admitted.
	Rules []Rule `json:"rules,omitempty"`
	// LookedUp is set if the password is not known. Password is then its verifier, or empty to ask ServeLookups for that.
	LookedUp bool `json:"-"`
}

// Rule admits a login's clients, or turns them away.
type Rule struct {
	// Databases is empty for all, and Network is zero for any address.
	Databases []string     `json:"databases,omitempty"`
	Network   netip.Prefix `json:"network,omitzero"`
	Admit     bool         `json:"admit,omitempty"`
}

// StartOptions are what cannot change while PgBouncer runs.
type StartOptions struct {
	Program string
	// Dir holds the configuration and the console's socket.
	Dir string
	// Listen is an address, or empty for all.
	Listen string
	// Port is that of PgBouncer, its peers and the server alike.
	Port    int
	Ordinal int
}

const (
	fileSettings    = "pgbouncer.ini"
	filePasswords   = "passwords"
	fileAccess      = "access"
	fileCertificate = "server.pem"
	fileServerCA    = "ca.pem"

	// unlimited stands in for zero, which PgBouncer takes for its global setting.
	unlimited = 1 << 20
	// maxPassword is the longest that PgBouncer reads. At a longer one it gives up on the rest of the file.
	maxPassword = 2047
)

func (o StartOptions) path(name string) string { return filepath.Join(o.Dir, name) }

// files renders the configuration for a server at host.
func (o StartOptions) files(c Config, host string) map[string]string {
	var passwords, access strings.Builder
	if c.LookUp {
		fmt.Fprintf(&access, "host %s all all reject\n", lookupName)
	}
	for _, login := range c.Logins {
		if login.LookedUp && login.Password == "" && fitsLine(login.Name) {
			access.WriteString(login.access(c.Database))
		}
		if login.Password == "" || len(login.Password) > maxPassword || !fitsLine(login.Name) ||
			strings.Contains(login.Password, "\x00") {
			continue
		}
		fmt.Fprintf(&passwords, "%s %s\n", quote(login.Name), quote(login.Password))
		access.WriteString(login.access(c.Database))
	}
	return map[string]string{
		fileSettings: o.settings(c, host), filePasswords: passwords.String(), fileAccess: access.String(),
		fileCertificate: c.Certificate + "\n" + c.Key, fileServerCA: c.ServerCA,
	}
}

func fitsLine(name string) bool { return !strings.ContainsAny(name, "\n\x00") }

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// access names the login on every line. PgBouncer remembers a login that was removed, with an empty password, so a
// line for all users would let that in.
func (l Login) access(only string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "local all %s scram-sha-256\n", quote(l.Name))
	for _, rule := range append(l.Rules[:len(l.Rules):len(l.Rules)], Rule{Admit: true}) {
		var databases []string
		for _, name := range rule.Databases {
			switch {
			case only != "" && name != only:
			case fitsLine(name):
				databases = append(databases, quote(name))
			case !rule.Admit: // the name cannot be written in the file, so reject all databases
				databases = append(databases, "all")
			}
		}
		if len(rule.Databases) == 0 && only != "" {
			databases = []string{quote(only)}
		} else if len(rule.Databases) == 0 {
			databases = []string{"all"}
		}
		network, method := "all", "reject"
		if rule.Network.IsValid() {
			network = rule.Network.String()
		}
		if rule.Admit {
			method = "scram-sha-256"
		}
		if len(databases) > 0 {
			fmt.Fprintf(&b, "hostssl %s %s %s %s\n", strings.Join(databases, ","), quote(l.Name), network, method)
		}
	}
	return b.String()
}

// isKey reports whether a name can stand on the left in the settings file, which has no quoting.
func isKey(name string) bool {
	return strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-") == ""
}

func (o StartOptions) settings(c Config, host string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "[databases]\n* = host=%s port=%d\n", host, o.Port)
	if c.LookUp {
		fmt.Fprintf(&b, "%s = host='%s' port=%d pool_size=4 max_db_connections=4 min_pool_size=0\n", lookupName, o.Dir, o.lookupPort())
	}
	b.WriteString("[peers]\n")
	for ordinal, peer := range c.Peers {
		fmt.Fprintf(&b, "%d = host=%s port=%d pool_size=20\n", ordinal+1, peer, o.Port)
	}
	b.WriteString("[users]\n")
	// The logins that cannot be named here share the lowest of their limits.
	others := int32(unlimited)
	for _, login := range c.Logins {
		if limit := cmp.Or(login.ServerConnections, unlimited); isKey(login.Name) {
			fmt.Fprintf(&b, "%s = max_user_connections=%d\n", login.Name, limit)
		} else {
			others = min(others, limit)
		}
	}
	mode, verify, caFile := "transaction", "verify-ca", o.path(fileServerCA)
	if c.Session {
		mode = "session"
	}
	if c.ServerCA == "" {
		verify, caFile = "require", ""
	}
	number := func(n int32) string { return strconv.Itoa(int(n)) }
	if c.LookUp {
		fmt.Fprintf(&b, "%s = max_user_connections=%d\n", lookupName, unlimited)
	}
	b.WriteString("[pgbouncer]\n")
	if c.LookUp {
		fmt.Fprintf(&b, "auth_user = %[1]s\nauth_dbname = %[1]s\n", lookupName)
	}
	for _, setting := range append(parameterSettings(c.Parameters), [][2]string{
		{"listen_addr", cmp.Or(o.Listen, "*")}, {"listen_port", strconv.Itoa(o.Port)}, {"listen_backlog", "4096"},
		{"unix_socket_dir", o.Dir}, {"unix_socket_mode", "0700"},
		{"peer_id", strconv.Itoa(o.Ordinal + 1)},
		// A peer that is replaced keeps its name and not its address.
		{"dns_max_ttl", "1"}, {"dns_nxdomain_ttl", "1"},

		{"auth_type", "hba"}, {"auth_file", o.path(filePasswords)}, {"auth_hba_file", o.path(fileAccess)},
		{"client_tls_sslmode", "require"},
		{"client_tls_cert_file", o.path(fileCertificate)}, {"client_tls_key_file", o.path(fileCertificate)},
		{"server_tls_sslmode", verify}, {"server_tls_ca_file", caFile},

		{"pool_mode", mode},
		{"server_reset_query", resetQuery}, {"server_reset_query_always", "1"},
		{"default_pool_size", number(c.ServerConnections)}, {"max_db_connections", number(c.ServerConnections)},
		{"max_user_connections", number(others)}, {"max_client_conn", number(c.ClientConnections)},
		// Each database name that a client asks for takes memory until this timeout.
		{"autodb_idle_timeout", "60"},

		// Drivers send the first by default, and the second because the URIs of v0.1.0 have it. Any other parameter that
		// PgBouncer cannot keep for each client is refused.
		{"ignore_startup_parameters", "extra_float_digits,tcp_user_timeout"},
		// pg_dump sets these before its transaction. Without them it could silently leave out rows, or round numbers.
		{"track_extra_parameters", "row_security,extra_float_digits"},

		{"server_login_retry", "0.2"},
		{"tcp_keepalive", "1"}, {"tcp_keepidle", "15"}, {"tcp_keepintvl", "5"}, {"tcp_keepcnt", "3"}, {"tcp_user_timeout", "30000"},

		{"log_connections", "0"}, {"log_disconnections", "0"}, {"log_stats", "0"},
	}...) {
		fmt.Fprintf(&b, "%s = %s\n", setting[0], setting[1])
	}
	return b.String()
}

package postgres

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// PoolerCatalog reads what poolers need to know of roles. It creates nothing, so it works on a standby too. It is for one
// goroutine.
type PoolerCatalog struct{ session catalogSession }

// OpenPoolerCatalog opens a superuser's session.
func (in Instance) OpenPoolerCatalog(ctx context.Context) (*PoolerCatalog, error) {
	session, err := in.connectCatalog(ctx, adminDatabase)
	if err != nil {
		return nil, err
	}
	return &PoolerCatalog{session}, nil
}

// Close ends the session.
func (c *PoolerCatalog) Close() { c.session.Close() }

// selectLogin makes the checks of a login. Like pg_hba.conf, it follows every membership, and none that being a
// superuser implies. The name is compared as text too, since a cast to name cuts it short.
const selectLogin = `SELECT rolpassword, r.oid, CASE WHEN rolsuper THEN 0 ELSE greatest(rolconnlimit, 0) END,
		ARRAY(WITH RECURSIVE groups (id) AS (
				SELECT r.oid UNION SELECT roleid FROM pg_auth_members JOIN groups ON member = id
			) SELECT pg_get_userbyid(id)::text FROM groups WHERE id <> r.oid ORDER BY 1),
		ARRAY(SELECT datname::text FROM pg_database d
			WHERE NOT datallowconn OR NOT has_database_privilege(r.oid, d.oid, 'CONNECT') ORDER BY 1),
		ARRAY(SELECT datname::text FROM pg_database d LEFT JOIN pg_authid tenant ON tenant.rolname = datname
			WHERE datallowconn AND NOT datistemplate AND NOT has_database_privilege(r.oid, d.oid, 'CONNECT')
				AND NOT coalesce(starts_with(shobj_description(tenant.oid, 'pg_authid'), $2), false) ORDER BY 1 LIMIT 20)
	FROM pg_authid r
	WHERE rolname = $1::text::name AND rolname::text = $1::text AND rolcanlogin AND (rolsuper OR rolconnlimit <> 0)
		AND coalesce(rolvaliduntil >= now(), true) AND starts_with(rolpassword, 'SCRAM-SHA-256$')
		AND NOT coalesce(starts_with(shobj_description(r.oid, 'pg_authid'), $2), false)`

// selectRefusal says why selectLogin has passed over a role that exists.
const selectRefusal = `SELECT coalesce((SELECT CASE
		WHEN starts_with(shobj_description(oid, 'pg_authid'), $2) THEN 'it belongs to a tenant'
		WHEN NOT rolcanlogin THEN 'it has NOLOGIN'
		WHEN rolvaliduntil < now() THEN 'its password has expired (VALID UNTIL)'
		WHEN rolconnlimit = 0 AND NOT rolsuper THEN 'it has CONNECTION LIMIT 0'
		WHEN NOT coalesce(starts_with(rolpassword, 'SCRAM-SHA-256$'), false) THEN 'it has no SCRAM password'
	END FROM pg_authid WHERE rolname = $1::text::name AND rolname::text = $1::text), '')`

// Login says how a role may log in now, under those access rules. It has no verifier for a role that may not, for
// Howdah's own roles and for tenants'.
func (c *PoolerCatalog) Login(ctx context.Context, role string, rules []string) (agentapi.PoolerLogin, error) {
	if role == Superuser || strings.HasPrefix(role, ownPrefix) || strings.Contains(role, "\x00") {
		return agentapi.PoolerLogin{}, nil
	}
	var login agentapi.PoolerLogin
	var groups, closed, revoked []string
	err := c.session.conn.QueryRow(ctx, selectLogin, role, tenantMark).
		Scan(&login.Verifier, &login.OID, &login.ConnectionLimit, &groups, &closed, &revoked)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		err = c.session.conn.QueryRow(ctx, selectRefusal, role, tenantMark).Scan(&login.Refusal)
		return login, err
	case err != nil:
		return agentapi.PoolerLogin{}, err
	case slices.Contains(groups, TenantsRole):
		return agentapi.PoolerLogin{Refusal: "it belongs to a tenant"}, nil
	case len(revoked) > 0:
		login.Refusal = "it lacks CONNECT on " + strings.Join(revoked, ", ")
	}
	filters, err := ProxyFilters(rules, Client{User: role, Groups: groups})
	if err != nil {
		return agentapi.PoolerLogin{}, err
	}
	if len(closed) > 0 {
		login.Rules = []agentapi.PoolerRule{{Databases: closed}}
	}
	for _, filter := range filters {
		login.Rules = append(login.Rules, agentapi.PoolerRule(filter))
	}
	return login, nil
}

// DefaultsDigest changes with any default, of the server, a database or a role, of the parameters that poolers keep for
// each client.
func (c *PoolerCatalog) DefaultsDigest(ctx context.Context) (digest string, err error) {
	kept := []string{
		"application_name", "client_encoding", "datestyle", "default_transaction_read_only", "extra_float_digits",
		"intervalstyle", "row_security", "search_path", "standard_conforming_strings", "timezone",
	}
	err = c.session.conn.QueryRow(ctx, `SELECT coalesce(bit_xor(hashtextextended(entry, 0)), 0)::text FROM (
			SELECT concat_ws(' ', setdatabase, setrole, setting) FROM pg_db_role_setting, unnest(setconfig) AS setting
				WHERE lower(split_part(setting, '=', 1)) = ANY($1::text[])
			UNION SELECT lower(name) || '=' || setting FROM pg_file_settings WHERE applied AND lower(name) = ANY($1::text[])
		) AS defaults (entry)`, kept).Scan(&digest)
	return digest, err
}

// RevokedSessions returns, for each client address, a digest of its sessions that could not log in again.
func (c *PoolerCatalog) RevokedSessions(ctx context.Context) (digests map[string]string, err error) {
	err = c.session.conn.QueryRow(ctx, `SELECT coalesce(json_object_agg(address, digest), '{}') FROM (
			SELECT host(client_addr), bit_xor(hashint4extended(pid, 0))::text
			FROM pg_stat_activity JOIN pg_database d ON d.oid = datid LEFT JOIN pg_authid r ON r.oid = usesysid
			WHERE backend_type = 'client backend' AND client_addr IS NOT NULL AND usesysid IS NOT NULL
				AND (r.oid IS NULL OR NOT rolcanlogin OR rolvaliduntil < now() OR rolconnlimit = 0 AND NOT rolsuper
					OR NOT datallowconn OR NOT has_database_privilege(r.oid, d.oid, 'CONNECT'))
			GROUP BY 1
		) AS revoked (address, digest)`).Scan(&digests)
	return digests, err
}

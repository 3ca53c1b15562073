package postgres

import "context"

// EndWithdrawnSessions ends the sessions of the given roles, and of tenants' logins, if they may no longer log in.
// PostgreSQL checks that only at the start of a session. It also ends the Superuser's over the network, unless that is admitted.
func (s *Session) EndWithdrawnSessions(ctx context.Context, roles []string, admitSuperuser bool) error {
	return s.exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_get_activity(NULL) JOIN pg_roles r ON r.oid = usesysid
		WHERE client_addr IS NOT NULL AND (rolname = $3 AND NOT $4 OR NOT rolcanlogin
			AND (rolname = ANY($1::text[]) OR starts_with(shobj_description(r.oid, 'pg_authid'), $2)))`,
		roles, tenantMark, Superuser, admitSuperuser)
}

// EndClientsOf ends the clients' sessions in those databases.
func (s *Session) EndClientsOf(ctx context.Context, databases []string) error {
	return s.exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE client_addr IS NOT NULL AND datname = ANY($1::text[]) AND usename <> $2`, databases, Replicator)
}

// EndReplication ends the sessions of the Replicator. Members connect again at once, with the present password.
func (s *Session) EndReplication(ctx context.Context) error {
	return s.exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = $1`, Replicator)
}

// EndSessionsIn waits until a standby has a database of that name, and ends the sessions in it.
func (in Instance) EndSessionsIn(ctx context.Context, database string) error {
	s, err := in.Connect(ctx)
	if err != nil {
		return err
	}
	defer s.Close()
	_, err = poll(ctx, forever, func(ctx context.Context) (replayed bool, err error) {
		err = s.conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_database WHERE datname = $1)`, database).Scan(&replayed)
		return replayed, err
	})
	if err != nil {
		return err
	}
	return s.EndClientsOf(ctx, []string{database})
}

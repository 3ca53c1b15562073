package pgpartial

import (
	"cmp"
	"context"
	"maps"

	"github.com/jackc/pgx/v5"

	"github.com/howdah-operator/howdah/pkg/internal/pgsession"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const adminDatabase = "postgres"

// login is who a restore's session logs in as.
type login struct {
	user string
	// role, unless it is empty, owns what the session creates.
	role string
}

var asSuperuser = login{user: postgres.Superuser}

// session is a connection to either server.
type session struct{ pgsession.Session }

// withSession calls work in a session that DropStaging can find by its application name.
func (a Attempt) withSession(ctx context.Context, in postgres.Instance, database string, as login, work func(*session) error) error {
	config, err := in.ConfigOf(as.user, database)
	if err != nil {
		return err
	}
	maps.Copy(config.RuntimeParams, postgres.Settings{"application_name": cmp.Or(a.Staging, "howdah"), "client_encoding": "UTF8", "lock_timeout": "10s"})
	config.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	s := &session{pgsession.Session{Conn: conn}}
	defer s.Close()
	return work(s)
}

package postgres

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// ensureParameters sets the tenant's parameters on its database, where they hold for every login. It resets those
// that it had set before, and leaves alone those that the tenant has set by hand.
func (s *tenantSession) ensureParameters(ctx context.Context, before, stored []string) error {
	have := storedSettings(stored)
	var ours []string
	keep := s.KeepParameters
	return pgx.BeginFunc(ctx, s.conn, func(tx pgx.Tx) error {
		for _, name := range slices.Sorted(maps.Keys(s.Parameters)) {
			key := strings.ToLower(name)
			refusal, err := s.parameterRefusal(ctx, key)
			if value, set := have[key]; refusal == "" && err == nil && (!set || value != s.Parameters[name]) {
				// A savepoint keeps one bad value from undoing the rest.
				refusal, err = RefusalIn(pgx.BeginFunc(ctx, tx, func(pgx.Tx) error { return s.setParameter(ctx, key, s.Parameters[name]) }))
			}
			if err != nil {
				return err
			}
			if refusal != "" {
				s.addProblem(agentapi.TenantParameterRefused, name, refusal)
				keep = true // the name may be a typo for one that would be reset
			}
			if refusal == "" || slices.Contains(before, key) {
				ours = append(ours, key)
			}
		}
		for _, name := range before {
			switch _, set := have[name]; {
			case !set || slices.Contains(ours, name):
			case keep:
				ours = append(ours, name)
			default:
				if err := s.change(ctx, `ALTER DATABASE %I RESET %I`, s.Database, name); err != nil {
					return err
				}
			}
		}
		if slices.Equal(ours, before) {
			return nil
		}
		return s.change(ctx, `COMMENT ON ROLE %I IS %L`, s.Database, strings.Join(append([]string{tenantMark + s.ID}, ours...), "\n"))
	})
}

// parameterRefusal says why a tenant may not set a parameter, if so. A name that the server does not know could
// belong to a library that is not loaded yet, and need a superuser there.
func (s *tenantSession) parameterRefusal(ctx context.Context, name string) (string, error) {
	var who string
	err := s.conn.QueryRow(ctx, `SELECT coalesce((SELECT context FROM pg_settings WHERE lower(name) = $1), '')`, name).Scan(&who)
	switch {
	case err != nil:
		return "", err
	case who == "":
		return "the server lists no such parameter in pg_settings", nil
	case who != "user", name == "local_preload_libraries":
		return "only the cluster's owner can set it", nil
	}
	return "", nil
}

func (s *tenantSession) setParameter(ctx context.Context, name, value string) error {
	return s.change(ctx, `SET LOCAL ROLE %4$I; `+StoreSetting("DATABASE", name)+`; RESET ROLE`, s.Database, name, value, s.Owner)
}

// tempFileLimitMark is a setting of a tenant's database, which repeats the temp_file_limit that Howdah gave it.
const tempFileLimitMark = "howdah.temp_file_limit"

// ensureTempFileLimit sets the limit on the database, where only a superuser can change or override it. A limit that a
// superuser has given this database stays.
func (s *tenantSession) ensureTempFileLimit(ctx context.Context, have Settings) error {
	switch limit := have["temp_file_limit"]; {
	case limit == s.TempFileLimit, limit != "" && limit != have[tempFileLimitMark]:
		return nil
	case s.TempFileLimit == "":
		return s.change(ctx, `ALTER DATABASE %1$I RESET temp_file_limit; ALTER DATABASE %1$I RESET %2$I`, s.Database, tempFileLimitMark)
	}
	return s.change(ctx, `ALTER DATABASE %1$I SET temp_file_limit = %3$L; ALTER DATABASE %1$I SET %2$I = %3$L`,
		s.Database, tempFileLimitMark, s.TempFileLimit)
}

// RefusalIn returns the server's message if it refuses a statement for good. It returns the error itself if the
// statement may work the next time.
func RefusalIn(err error) (string, error) {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	const lockNotAvailable = "55P03"
	if !ok || refusal.Code == lockNotAvailable || isTransient(refusal) || strings.HasPrefix(refusal.Message, "tuple concurrently") {
		return "", err
	}
	return strings.TrimRight(refusal.Message+". "+refusal.Hint, ". "), nil
}

package pgimport

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// The SQLSTATE codes with which PostgreSQL refuses a login.
const (
	codeRoleRefused    = "28000"
	codeNotPrivileged  = "42501"
	codeNoSuchDatabase = "3D000"
	codeDatabaseClosed = "55000"
)

func hasCode(err error, codes ...string) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains(codes, refusal.Code)
}

// LoginError is a failure to connect to an import's source, or to log in there.
type LoginError struct {
	Database string
	Err      error
}

// Unwrap gives postgres.ErrUnverified and postgres.ErrNoTLS for the driver's errors, which have no types.
func (e *LoginError) Unwrap() error {
	switch cause := postgres.CauseOf(e.Err); {
	case hasAnyCode(e.Err):
	case strings.Contains(cause, "channel binding required"):
		return postgres.ErrUnverified
	case strings.Contains(cause, "server refused TLS connection"):
		return postgres.ErrNoTLS
	}
	return e.Err
}

// Error leaves out the driver's text, which names a port that changes with each try.
func (e *LoginError) Error() string {
	cause := postgres.CauseOf(e.Err)
	switch failure, isNetwork := errors.AsType[*net.OpError](e.Err); {
	case hasAnyCode(e.Err):
	case errors.Is(e, postgres.ErrUnverified), errors.Is(e, postgres.ErrNoTLS):
		cause = e.Unwrap().Error()
	case isNetwork:
		cause = failure.Err.Error()
	}
	return fmt.Sprintf("connecting to database %q: %s", e.Database, cause)
}

func hasAnyCode(err error) bool {
	_, answered := errors.AsType[*pgconn.PgError](err)
	return answered
}

// Cause is an import's error as status may show it. The message of a data exception can quote a row.
func Cause(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && strings.HasPrefix(refusal.Code, "22") {
		return strings.Replace(err.Error(), refusal.Error(), "a value is refused (SQLSTATE "+refusal.Code+"; the log has the message)", 1)
	}
	if _, login := errors.AsType[*LoginError](err); login {
		return err.Error()
	}
	return postgres.CauseOf(err)
}

func inDatabase(name string, err error) error {
	if _, named := errors.AsType[*LoginError](err); err == nil || named {
		return err
	}
	return fmt.Errorf("database %q: %w", name, err)
}

// Blocker is a reason why some of the source would not arrive.
type Blocker struct {
	// Cause is followed by a colon and Objects, if there are any.
	Cause   string
	Objects []string
	Remedy  string
}

// Refusal lists all that keeps an import from beginning.
type Refusal struct{ Blockers []Blocker }

func (r *Refusal) Error() string {
	var texts []string
	for _, o := range r.Blockers {
		text := o.Cause
		if len(o.Objects) > 0 {
			text += ": " + postgres.NameSome(o.Objects)
		}
		texts = append(texts, text+" ("+o.Remedy+")")
	}
	return strings.Join(texts, "; ")
}

func (r *Refusal) add(cause, remedy string, objects ...string) {
	if i := slices.IndexFunc(r.Blockers, func(o Blocker) bool { return o.Cause == cause }); i >= 0 {
		r.Blockers[i].Objects = append(r.Blockers[i].Objects, objects...)
	} else {
		r.Blockers = append(r.Blockers, Blocker{Cause: cause, Objects: objects, Remedy: remedy})
	}
}

func (r *Refusal) orNil() error {
	if len(r.Blockers) == 0 {
		return nil
	}
	return r
}

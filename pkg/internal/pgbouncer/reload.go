package pgbouncer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/howdah-operator/howdah/pkg/internal/system"
)

// RELOAD frees PgBouncer's TLS configuration, although the handshakes under way still read it. So PgBouncer 1.26.1 can
// crash if a login to the server is at that stage. Each of the two reloads here avoids that in its own way.

// tlsFiles is the part of a Config that goes into PgBouncer's TLS configuration.
type tlsFiles struct{ certificate, key, serverCA string }

func (c Config) tls() tlsFiles { return tlsFiles{c.Certificate, c.Key, c.ServerCA} }

// reloadWithTLS reloads during a pause, when there are no logins to the server. A pause closes the idle server
// connections, which is too costly for every reload.
func (p *Process) reloadWithTLS(ctx context.Context) error {
	wasPaused := p.paused
	err := p.Pause(ctx, !wasPaused)
	if err == nil {
		_, err = p.ask(ctx, "RELOAD")
	}
	if wasPaused {
		return err
	}
	return errors.Join(err, p.Resume(ctx))
}

// reloadKeepingTLS reloads all but the TLS configuration. It leaves out the key file, since PgBouncer keeps the
// configuration that it has if the new one is incomplete.
//
// RELOAD then fails, whatever became of the other settings. So the file ends with one that has no effect, and shows
// whether PgBouncer got that far.
func (p *Process) reloadKeepingTLS(ctx context.Context, settings string) error {
	p.reloads++
	marker := fmt.Sprint("reload-", p.reloads)
	settings += "client_tls_key_file =\nsyslog_ident = " + marker + "\n"
	if err := system.WritePrivate(p.options.path(fileSettings), []byte(settings)); err != nil {
		return err
	}
	_, err := p.ask(ctx, "RELOAD")
	if _, refused := errors.AsType[*pgconn.PgError](err); err != nil && !refused {
		return err
	}
	loaded, err := p.ask(ctx, "SHOW CONFIG")
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(loaded, func(s Row) bool { return s["key"] == "syslog_ident" && s["value"] == marker }) {
		return errors.New("PgBouncer has refused its settings; its log has the cause")
	}
	return nil
}

// isAboutKeptTLS reports whether a line of the log is one of the three that reloadKeepingTLS always causes. A reload that
// really fails logs its cause in other lines.
func isAboutKeptTLS(line string) bool {
	return strings.HasPrefix(line, "To allow TLS connections from clients") ||
		strings.HasPrefix(line, "TLS configuration could not be reloaded") ||
		strings.Contains(line, " pgbouncer/pgbouncer@unix") && strings.Contains(line, "pooler error: RELOAD failed")
}

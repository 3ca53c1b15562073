package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/system"
)

// InitdbOptions describe a new database system.
type InitdbOptions struct {
	Encoding, Locale string
	Catalog          Catalog
	// Scripts run in order, as the superuser. SQL runs after them, in the first of the catalog's databases.
	Scripts []agentapi.Script
	SQL     []string
	// Parameters are the user's, of which those for libraries apply while the SQL runs.
	Parameters Settings
}

// localeArguments default to a collation that no change of the C library can alter.
func localeArguments(version Version, encoding, locale string) []string {
	args := []string{"--encoding=" + cmp.Or(encoding, "UTF8")}
	utf8 := encoding == "" || strings.EqualFold(strings.ReplaceAll(encoding, "-", ""), "UTF8")
	switch {
	case locale != "":
		return append(args, "--locale="+locale)
	case !utf8:
		return append(args, "--locale=C")
	case version.Major >= 17:
		args = append(args, "--locale-provider=builtin", "--builtin-locale=C.UTF-8")
	}
	return append(args, "--locale=C", "--lc-ctype=C.UTF-8")
}

// Initialize erases the data directory, makes a new database system there, and returns its identifier.
// Nothing listens on the network meanwhile.
func (in Instance) Initialize(ctx context.Context, options InitdbOptions) (systemID string, err error) {
	if err := in.Erase(ctx); err != nil {
		return "", err
	}
	share, err := in.shareWithoutHugePages(ctx)
	if err != nil {
		return "", err
	}
	args := append(localeArguments(in.Version, options.Encoding, options.Locale), "--pgdata", string(in.Data), "-L", share,
		"--username", Superuser, "--auth=reject", "--data-checksums", "--no-sync", "--no-instructions")
	if _, err := in.run(ctx, 0, "initdb", args...); err != nil {
		return "", err
	}
	if err := in.MoveWAL(ctx); err != nil {
		return "", err
	}
	server, err := in.Start(ctx, false, Settings{"listen_addresses": "", "huge_pages": "off", "fsync": "off", "wal_level": "logical"},
		Config{Settings: options.settings()})
	if err != nil {
		return "", err
	}
	err = server.await(ctx, func(context.Context) (bool, error) { return server.Accepting(), nil })
	if err == nil {
		err = in.populate(ctx, options)
	}
	if err = errors.Join(err, server.ShutDown(context.WithoutCancel(ctx), time.Minute), in.Data.Sync()); err != nil {
		return "", err
	}
	control, err := in.Control(ctx, in.Data)
	return control.SystemID, err
}

// shareWithoutHugePages mirrors initdb's input files, with huge pages turned off in the sample configuration. On a
// node that has huge pages, a pod that asked for none is killed when it touches one, and version 15 has no initdb -c.
func (in Instance) shareWithoutHugePages(ctx context.Context) (string, error) {
	const sample = "postgresql.conf.sample"
	out, err := in.run(ctx, 0, "initdb", "--show", "--username", Superuser, "--pgdata", string(in.Data))
	if err != nil {
		return "", err
	}
	_, share, _ := strings.Cut(out, "\nshare_path=")
	share, _, _ = strings.Cut(share, "\n")
	entries, err := os.ReadDir(share)
	if err != nil {
		return "", fmt.Errorf("finding initdb's input files: %w", err)
	}
	mirror := in.runFile("share")
	text, err := system.ReadFile(filepath.Join(share, sample))
	err = errors.Join(err, os.RemoveAll(mirror), os.Mkdir(mirror, 0o700),
		os.WriteFile(filepath.Join(mirror, sample), append(text, "\nhuge_pages = off\n"...), 0o600))
	for _, entry := range entries {
		if entry.Name() != sample {
			err = errors.Join(err, os.Symlink(filepath.Join(share, entry.Name()), filepath.Join(mirror, entry.Name())))
		}
	}
	return mirror, err
}

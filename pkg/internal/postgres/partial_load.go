package postgres

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Load creates the staging database or schema on the primary, and restores the extract into it. After any error,
// DropStaging removes what is there.
func (p Partial) Load(ctx context.Context, d Destination, e *Extract, progress func(percent int32)) error {
	if p.Table == "" {
		return p.loadDatabase(ctx, p.Live, p.Staging, d, e, progress)
	}
	if err := p.createLoader(ctx, p.Live, d.database); err != nil {
		return err
	}
	as := p.loaderOf(d.database)
	err := p.session(ctx, p.Live, p.Database, asSuperuser, func(s *Session) error {
		return s.execFormat(ctx, `CREATE SCHEMA %I AUTHORIZATION %I`, p.Staging, cmp.Or(as.role, Superuser))
	})
	if err != nil {
		return err
	}
	contents, err := p.Live.readContents(ctx, e.archive)
	if err != nil {
		return err
	}
	if err := p.restoreEntries(ctx, p.Live, p.Database, as, e.archive, slices.DeleteFunc(contents, archiveEntry.isSchema), progress); err != nil {
		return err
	}
	return p.session(ctx, p.Live, p.Database, as, func(s *Session) error {
		if err := s.revokeAddedGrants(ctx, p.Staging, e.table.grants); err != nil {
			return err
		}
		return s.execGenerated(ctx, `SELECT format('ANALYZE %s', oid::regclass) FROM pg_class
			WHERE relnamespace = to_regnamespace($1) AND relkind IN ('r', 'p') AND NOT relispartition`, p.Staging)
	})
}

func (p Partial) loaderOf(d *databaseProperties) login {
	if d.tenant == "" {
		return asSuperuser
	}
	return login{user: p.Staging, role: d.Owner}
}

// createLoader creates the role by which DropStaging finds this attempt. For a tenant it is also the one that logs in.
// The tenant's SQL could give it a password, but cannot make that valid.
func (p Partial) createLoader(ctx context.Context, in Instance, d *databaseProperties) error {
	format := `CREATE ROLE %1$I VALID UNTIL '-infinity'; COMMENT ON ROLE %1$I IS %2$L`
	if d.tenant != "" {
		format += `; ALTER ROLE %1$I LOGIN; GRANT %3$I, %4$I TO %1$I`
	}
	stagedIn := ""
	if p.Table != "" && in.RunDir == p.Live.RunDir {
		stagedIn = p.Database
		if d.tenant != "" {
			format += `; GRANT CONNECT ON DATABASE %2$I TO %1$I; GRANT SET ON PARAMETER ` + marksSetting + ` TO %1$I`
		}
	}
	return p.session(ctx, in, adminDatabase, asSuperuser, func(s *Session) error {
		return s.execFormat(ctx, format, p.Staging, stagedIn, d.Owner, d.tenantGroup())
	})
}

func (p Partial) loadDatabase(ctx context.Context, in Instance, name string, d Destination, e *Extract, progress func(percent int32)) error {
	if err := p.checkExtensions(d, e); err != nil {
		return err
	}
	if err := p.createLoader(ctx, in, e.database); err != nil {
		return err
	}
	as := p.loaderOf(e.database)
	err := p.session(ctx, in, adminDatabase, asSuperuser, func(s *Session) error {
		// Nobody gets in before PUBLIC has lost its privileges. Place sets the owner of a database that is no tenant's.
		empty := e.database.sourceDatabase
		empty.Name, empty.Owner, empty.ConnectionLimit, empty.Template, empty.Comment = name, cmp.Or(as.role, Superuser), 0, false, ""
		if err := s.createDatabase(ctx, empty, ""); err != nil {
			return err
		}
		owner := e.database.Owner
		if d.database != nil {
			owner = d.database.Owner
		}
		return s.execFormat(ctx, `REVOKE ALL ON DATABASE %1$I FROM PUBLIC; ALTER DATABASE %1$I OWNER TO %2$I;
			ALTER DATABASE %1$I CONNECTION LIMIT %3$s`, name, owner, as.connectionLimit())
	})
	if err != nil {
		return err
	}
	contents, err := in.readContents(ctx, e.archive)
	if err != nil {
		return err
	}
	if as != asSuperuser {
		contents = withoutExtensionRows(contents)
	}
	// pg_dump would create each extension at its default version, and as whoever restores. So they are created here, after
	// their schemas and before any of the database's own code exists.
	if err := p.createGuardedSchemas(ctx, in, name, as, e.extensions); err != nil {
		return err
	}
	schemas := slices.DeleteFunc(slices.Clone(contents), func(entry archiveEntry) bool { return !entry.isSchema() })
	if err := p.restoreEntries(ctx, in, name, as, e.archive, schemas, func(int32) {}); err != nil {
		return err
	}
	for _, extension := range e.extensions {
		if err := p.createExtension(ctx, in, name, as, extension); err != nil {
			return refusalOr(err, "creating extension "+extension.Name)
		}
	}
	if err := p.restoreEntries(ctx, in, name, as, e.archive, slices.DeleteFunc(contents, archiveEntry.isSchema), progress); err != nil {
		return err
	}
	return p.session(ctx, in, name, as, func(s *Session) error {
		return s.execGenerated(ctx, `SELECT format('ANALYZE %s', oid::regclass) FROM pg_class
			WHERE oid >= 16384 AND relkind IN ('r', 'p', 'm') AND NOT relispartition AND pg_has_role(relowner, 'USAGE')`)
	})
}

// connectionLimit is that of a database while it is loaded. A superuser is exempt from it, and the access rules keep a
// tenant's own logins out.
func (l login) connectionLimit() string {
	if l == asSuperuser {
		return "0"
	}
	return "-1"
}

// checkExtensions keeps a tenant from getting back an extension that the cluster's owner has taken from it.
func (p Partial) checkExtensions(d Destination, e *Extract) error {
	allowed := slices.Concat(p.AllowedExtensions, d.extensions, []string{statementStatistics})
	for _, extension := range e.extensions {
		if p.Tenant != "" && extension.Guarded && !extension.Trusted && !slices.Contains(allowed, extension.Name) {
			return refusePartial("it had the extension %s, which the cluster does not allow. "+
				"Ask the cluster's owner to add it to spec.tenants.allowedExtensions, or restore one table", extension.Name)
		}
	}
	return nil
}

// createGuardedSchemas makes the schemas in which a tenant cannot create objects. Howdah's library then skips what the
// dump says of them.
func (p Partial) createGuardedSchemas(ctx context.Context, in Instance, database string, as login, extensions []extractedExtension) error {
	for _, extension := range extensions {
		if as == asSuperuser || !extension.GuardedSchema {
			continue
		}
		err := p.session(ctx, in, database, asSuperuser, func(s *Session) error {
			return s.execFormat(ctx, `CREATE SCHEMA IF NOT EXISTS %1$I; GRANT USAGE ON SCHEMA %1$I TO PUBLIC`, extension.Schema)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (p Partial) createExtension(ctx context.Context, in Instance, database string, as login, extension extractedExtension) error {
	format := `CREATE EXTENSION IF NOT EXISTS %1$I SCHEMA %2$I CASCADE`
	if extension.Version != "" {
		format += ` VERSION %3$L`
	}
	if extension.Guarded {
		as = asSuperuser
	} else if as != asSuperuser {
		format = `SET ROLE %4$I; ` + format
	}
	return p.session(ctx, in, database, as, func(s *Session) error {
		return s.execFormat(ctx, format, extension.Name, extension.Schema, extension.Version, as.role)
	})
}

// archiveEntry is a line of an archive's table of contents. catalog and oid identify the object in its source.
type archiveEntry struct{ id, catalog, oid, description string }

// The OIDs of the catalogs pg_namespace, pg_class and pg_extension.
const schemaCatalog, relationCatalog, extensionCatalog = "2615", "1259", "3079"

func (e archiveEntry) isSchema() bool { return e.catalog == schemaCatalog }

var contentsLine = regexp.MustCompile(`(?m)^(\d+); (\d+) (\d+) (.*)$`)

func (in Instance) readContents(ctx context.Context, archive string) (entries []archiveEntry, _ error) {
	list := archive + ".list"
	if _, err := in.run(ctx, 0, "pg_restore", "--list", "--file", list, archive); err != nil {
		return nil, err
	}
	text, err := os.ReadFile(list)
	for _, line := range contentsLine.FindAllStringSubmatch(string(text), -1) {
		entries = append(entries, archiveEntry{line[1], line[2], line[3], line[4]})
	}
	return entries, err
}

// withoutExtensionRows leaves out the rows of extensions' own tables. A tenant can neither have written nor load them.
func withoutExtensionRows(entries []archiveEntry) []archiveEntry {
	defined := map[string]bool{}
	for _, entry := range entries {
		if entry.catalog == relationCatalog {
			defined[entry.oid] = true
		}
	}
	return slices.DeleteFunc(entries, func(entry archiveEntry) bool {
		return entry.catalog == "0" && strings.HasPrefix(entry.description, "TABLE DATA ") && !defined[entry.oid]
	})
}

func (p Partial) restoreEntries(ctx context.Context, in Instance, database string, as login, archive string, entries []archiveEntry,
	progress func(percent int32),
) error {
	if len(entries) == 0 {
		return nil
	}
	var list strings.Builder
	for _, entry := range entries {
		list.WriteString(entry.id + ";\n")
	}
	if err := os.WriteFile(archive+".list", []byte(list.String()), 0o600); err != nil {
		return err
	}
	done := 0
	in.watch = &outputWatcher{func(output []byte) {
		done += bytes.Count(output, []byte("processing item ")) + bytes.Count(output, []byte("finished item "))
		progress(percentOf(int64(done), int64(len(entries))))
	}}
	return p.runRestore(ctx, in, database, as, "--use-list", archive+".list", archive)
}

// serverError finds the server's own message in that of pg_restore. One that ends a session is FATAL instead.
var serverError = regexp.MustCompile(`ERROR:  ?(.*)`)

func (p Partial) runRestore(ctx context.Context, in Instance, database string, as login, args ...string) error {
	client := in.Installation
	client.options = as.settings(in).options()
	// Row security must not make the refresh of a materialized view fail. It is enabled only after a table's rows are in.
	common := []string{
		"--host", in.RunDir, "--port", strconv.Itoa(in.Port), "--username", as.user, "--no-password",
		"--dbname", Settings{"dbname": database, "application_name": p.Staging}.conninfo(), "--jobs", strconv.Itoa(max(p.Jobs, 2)),
		"--exit-on-error", "--verbose", "--no-tablespaces", "--enable-row-security",
	}
	if as.role != "" {
		common = append(common, "--role", as.role)
	}
	out, err := client.run(ctx, 0, "pg_restore", append(common, args...)...)
	match := serverError.FindStringSubmatch(out)
	if err == nil || match == nil || strings.Contains(out, "No space left") || strings.Contains(out, "deadlock detected") {
		return err
	}
	// The first line names the object. The options of a user mapping, which may hold a password, are on later ones.
	cause := match[1]
	if _, command, found := strings.Cut(out, "Command was: "); found {
		first, _, _ := strings.Cut(strings.TrimSpace(command), "\n")
		cause = fmt.Sprintf("%s, in: %.120s", cause, first)
	}
	if as != asSuperuser && regexp.MustCompile(`^(must be|permission denied)`).MatchString(cause) {
		cause += ". A tenant's database is loaded without privileges, so what a superuser has put there cannot be restored. Restore its tables one by one"
	}
	return refusePartial("loading it: %s", cause)
}

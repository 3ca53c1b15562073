package pgpartial

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// Load creates the staging database or schema on the primary, and restores the extract into it. After any error,
// DropStaging removes what is there.
func (a Attempt) Load(ctx context.Context, d Destination, e *Extract, progress func(percent int32)) error {
	if a.Table == "" {
		return a.loadDatabase(ctx, a.Live, a.Staging, d, e, progress)
	}
	if err := a.createLoader(ctx, a.Live, d.database); err != nil {
		return err
	}
	as := a.loaderOf(d.database)
	err := a.withSession(ctx, a.Live, a.Database, asSuperuser, func(s *session) error {
		return s.ExecFormat(ctx, `CREATE SCHEMA %I AUTHORIZATION %I`, a.Staging, cmp.Or(as.role, postgres.Superuser))
	})
	if err != nil {
		return err
	}
	contents, err := readContents(ctx, a.Live, e.archive)
	if err != nil {
		return err
	}
	if err := a.restoreObjects(ctx, a.Live, a.Database, as, e.archive, contents, progress); err != nil {
		return err
	}
	return a.withSession(ctx, a.Live, a.Database, as, func(s *session) error {
		if err := s.revokeAddedGrants(ctx, a.Staging, e.table.grants); err != nil {
			return err
		}
		return s.ExecGenerated(ctx, `SELECT format('ANALYZE %s', oid::regclass) FROM pg_class
			WHERE relnamespace = to_regnamespace($1) AND relkind IN ('r', 'p') AND NOT relispartition`, a.Staging)
	})
}

func (a Attempt) loaderOf(d *databaseProperties) login {
	if d.tenant == "" {
		return asSuperuser
	}
	return login{user: a.Staging, role: d.Owner}
}

// createLoader creates the role by which DropStaging finds this attempt. For a tenant it is also the one that logs in.
// The tenant's SQL could give it a password, but cannot make that valid.
func (a Attempt) createLoader(ctx context.Context, in postgres.Instance, d *databaseProperties) error {
	format := `CREATE ROLE %1$I VALID UNTIL '-infinity'; COMMENT ON ROLE %1$I IS %2$L`
	if d.tenant != "" {
		format += `; ALTER ROLE %1$I LOGIN; GRANT %3$I, %4$I TO %1$I`
	}
	stagedIn := ""
	if a.Table != "" && in.RunDir == a.Live.RunDir {
		stagedIn = a.Database
		if d.tenant != "" {
			format += `; GRANT CONNECT ON DATABASE %2$I TO %1$I; GRANT SET ON PARAMETER ` + marksSetting + ` TO %1$I`
		}
	}
	return a.withSession(ctx, in, adminDatabase, asSuperuser, func(s *session) error {
		return s.ExecFormat(ctx, format, a.Staging, stagedIn, d.Owner, d.tenantGroup())
	})
}

func (a Attempt) loadDatabase(ctx context.Context, in postgres.Instance, name string, d Destination, e *Extract, progress func(percent int32)) error {
	if err := a.checkExtensions(d, e); err != nil {
		return err
	}
	if err := a.createLoader(ctx, in, e.database); err != nil {
		return err
	}
	as := a.loaderOf(e.database)
	err := a.withSession(ctx, in, adminDatabase, asSuperuser, func(s *session) error {
		owner := cmp.Or(d.database, e.database).Owner
		if err := s.createClosedDatabase(ctx, name, owner, e.database.DatabaseLocale); err != nil || as == asSuperuser {
			return err
		}
		// The access rules keep the tenant's own logins out.
		return s.ExecFormat(ctx, `ALTER DATABASE %I CONNECTION LIMIT -1`, name)
	})
	if err != nil {
		return err
	}
	contents, err := readContents(ctx, in, e.archive)
	if err != nil {
		return err
	}
	if as != asSuperuser {
		contents = withoutExtensionRows(contents)
	}
	// pg_dump would create each extension at its default version, and as whoever restores. So they are created here, after
	// their schemas and before any of the database's own code exists.
	if err := a.createGuardedSchemas(ctx, in, name, as, e.extensions); err != nil {
		return err
	}
	schemas := slices.DeleteFunc(slices.Clone(contents), func(entry archiveEntry) bool { return !entry.isSchema() })
	if err := a.restoreEntries(ctx, in, name, as, e.archive, schemas, func(int32) {}); err != nil {
		return err
	}
	for _, extension := range e.extensions {
		if err := a.createExtension(ctx, in, name, as, extension); err != nil {
			return refusalOr(err, "creating extension "+extension.Name)
		}
	}
	if err := a.restoreObjects(ctx, in, name, as, e.archive, contents, progress); err != nil {
		return err
	}
	return a.withSession(ctx, in, name, as, func(s *session) error {
		return s.ExecGenerated(ctx, `SELECT format('ANALYZE %s', oid::regclass) FROM pg_class
			WHERE oid >= 16384 AND relkind IN ('r', 'p', 'm') AND NOT relispartition AND pg_has_role(relowner, 'USAGE')`)
	})
}

// checkExtensions keeps a tenant from getting back an extension that the cluster's owner has taken from it.
func (a Attempt) checkExtensions(d Destination, e *Extract) error {
	allowed := slices.Concat(a.AllowedExtensions, d.extensions, []string{"pg_stat_statements"})
	for _, extension := range e.extensions {
		if a.Tenant != "" && extension.Guarded && !extension.Trusted && !slices.Contains(allowed, extension.Name) {
			return refuse("it had the extension %s, which the cluster does not allow. "+
				"Ask the cluster's owner to add it to spec.tenants.allowedExtensions, or restore one table", extension.Name)
		}
	}
	return nil
}

// createGuardedSchemas makes the schemas in which a tenant cannot create objects. Howdah's library then skips what the
// dump says of them.
func (a Attempt) createGuardedSchemas(ctx context.Context, in postgres.Instance, database string, as login, extensions []extractedExtension) error {
	for _, extension := range extensions {
		if as == asSuperuser || !extension.GuardedSchema {
			continue
		}
		err := a.withSession(ctx, in, database, asSuperuser, func(s *session) error {
			return s.ExecFormat(ctx, `CREATE SCHEMA IF NOT EXISTS %1$I; GRANT USAGE ON SCHEMA %1$I TO PUBLIC`, extension.Schema)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (a Attempt) createExtension(ctx context.Context, in postgres.Instance, database string, as login, extension extractedExtension) error {
	format := `CREATE EXTENSION IF NOT EXISTS %1$I SCHEMA %2$I CASCADE`
	if extension.Version != "" {
		format += ` VERSION %3$L`
	}
	if extension.Guarded {
		as = asSuperuser
	} else if as != asSuperuser {
		format = `SET ROLE %4$I; ` + format
	}
	return a.withSession(ctx, in, database, as, func(s *session) error {
		return s.ExecFormat(ctx, format, extension.Name, extension.Schema, extension.Version, as.role)
	})
}

// archiveEntry is a line of an archive's table of contents. catalog and oid identify the object in its source.
type archiveEntry struct{ id, catalog, oid, description string }

// The OIDs of the catalogs pg_namespace, pg_class and pg_extension.
const schemaCatalog, relationCatalog, extensionCatalog = "2615", "1259", "3079"

func (e archiveEntry) isSchema() bool { return e.catalog == schemaCatalog }

var contentsLine = regexp.MustCompile(`(?m)^(\d+); (\d+) (\d+) (.*)$`)

func readContents(ctx context.Context, in postgres.Instance, archive string) (entries []archiveEntry, _ error) {
	list := archive + ".list"
	if err := in.ListArchive(ctx, archive, list); err != nil {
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

// restoreObjects restores all but the schemas. Row security can apply to a tenant's loader. With several sessions, pg_restore
// may enable it before it checks a foreign key, which would then miss rows. So that comes last, with the materialized views,
// which must not hold what it hides.
func (a Attempt) restoreObjects(ctx context.Context, in postgres.Instance, database string, as login, archive string, contents []archiveEntry,
	progress func(percent int32),
) error {
	var first, last []archiveEntry
	for _, entry := range contents {
		late := strings.HasPrefix(entry.description, "ROW SECURITY ") || strings.HasPrefix(entry.description, "MATERIALIZED VIEW DATA ")
		switch {
		case entry.isSchema():
		case late && entry.catalog == "0" && as != asSuperuser:
			last = append(last, entry)
		default:
			first = append(first, entry)
		}
	}
	if err := a.restoreEntries(ctx, in, database, as, archive, first, progress); err != nil {
		return err
	}
	return a.restoreEntries(ctx, in, database, as, archive, last, func(int32) {})
}

func (a Attempt) restoreEntries(ctx context.Context, in postgres.Instance, database string, as login, archive string, entries []archiveEntry,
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
	watch := func(output []byte) {
		done += bytes.Count(output, []byte("processing item ")) + bytes.Count(output, []byte("finished item "))
		progress(int32(min(done*100/len(entries), 100)))
	}
	return a.runRestore(ctx, in, database, as, watch, "--use-list", archive+".list", archive)
}

// serverError finds the server's own message in that of pg_restore. One that ends a session is FATAL instead.
var serverError = regexp.MustCompile(`ERROR:  ?(.*)`)

func (a Attempt) runRestore(ctx context.Context, in postgres.Instance, database string, as login, watch func([]byte), args ...string) error {
	// Row security must not make the refresh of a materialized view fail.
	common := []string{"--jobs", strconv.Itoa(max(a.Jobs, 2)), "--exit-on-error", "--verbose", "--no-tablespaces", "--enable-row-security"}
	if as.role != "" {
		common = append(common, "--role", as.role)
	}
	client := postgres.ClientRun{Program: "pg_restore", Database: database, User: as.user, Application: a.Staging, Watch: watch}
	out, err := in.RunClient(ctx, client, append(common, args...)...)
	match := serverError.FindStringSubmatch(out)
	if err == nil || match == nil || strings.Contains(out, "No space left") || strings.Contains(out, "deadlock detected") {
		return err
	}
	cause := match[1]
	if command := postgres.FailedCommand(out); command != "" {
		cause += ", in: " + command
	}
	if as != asSuperuser && (strings.HasPrefix(cause, "must be") || strings.HasPrefix(cause, "permission denied")) {
		cause += ". A tenant's database is loaded without privileges, so what a superuser has put there cannot be restored. Restore its tables one by one"
	}
	return refuse("loading it: %s", cause)
}

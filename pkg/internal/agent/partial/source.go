package partial

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
	"github.com/howdah-operator/howdah/pkg/internal/pgpartial"
)

// backupSource is the backup that reaches a request's target.
type backupSource struct {
	pgbackrest.Choice
	manifest pgbackrest.Manifest
}

func findBackup(ctx context.Context, host pgbackrest.Host, sources []pgbackrest.Source, request agentapi.PartialRestore,
) (b backupSource, err error) {
	if len(sources) == 0 {
		return b, refuse(agentapi.PartialRefused, "the cluster has no spec.backup")
	}
	if b.Choice, err = pgbackrest.PlanAmong(ctx, host, sources, request.Archive, request.Target, nil); err != nil {
		return b, hideLocations(err, sources, request)
	}
	if b.Major != host.Major {
		return b, refuse(agentapi.PartialRefused, "the backup is of PostgreSQL %d, and the cluster runs %d", b.Major, host.Major)
	}
	b.manifest, err = b.Client.Manifest(ctx, b.Plan)
	return b, err
}

// hideLocations keeps the names of buckets out of a refusal, which a tenant gets to see.
func hideLocations(err error, sources []pgbackrest.Source, request agentapi.PartialRestore) error {
	refused, ok := errors.AsType[*pgbackrest.RefusedError](err)
	if !ok || request.Tenant == "" {
		return err
	}
	message := refused.Message
	for _, source := range sources {
		message = strings.ReplaceAll(message, "in "+source.Folder.Repository.Location()+",", "in one repository,")
	}
	return refuse(agentapi.PartialRefused, "%s", message)
}

func named(name string) func(pgbackrest.BackedUpDatabase) bool {
	return func(d pgbackrest.BackedUpDatabase) bool { return d.Name == name }
}

// walBytes is the most WAL that is replayed.
func (b backupSource) walBytes() int64 {
	return max(int64(cmp.Or(b.ReplayEnd, b.End))-int64(b.Backup.StartLSN), 0)
}

// dumpSource is a logical dump, and the repository that has it.
type dumpSource struct {
	agentapi.Dump
	store *pgbackrest.Dumps
}

// findDump takes the newest of what the repositories have. It cannot tell which that is while one does not answer.
func findDump(ctx context.Context, host pgbackrest.Host, sources []pgbackrest.Source, request pgpartial.Attempt, d pgpartial.Destination,
) (found dumpSource, _ error) {
	id := request.Dump
	if id == agentapi.LatestDump {
		id = ""
	}
	absent := refuse(agentapi.PartialRefused, "the cluster has no spec.backup")
	var unread error
	for _, source := range sources {
		var dump agentapi.Dump
		store, err := pgbackrest.OpenDumps(host, source.Folder, source.Credentials)
		if err == nil {
			dump, err = store.Find(ctx, request.Database, id)
		}
		switch _, refused := errors.AsType[*pgbackrest.RefusedError](err); {
		case refused:
			absent = refuse(agentapi.PartialRefused, "the repository has no such dump of database %s", request.Database)
		case err != nil:
			unread = err
		case found.store == nil || dump.Time.After(found.Time):
			found = dumpSource{dump, store}
		}
	}
	switch {
	case unread != nil && (found.store == nil || id == ""):
		return found, unread
	case found.store == nil:
		return found, absent
	case found.Major > host.Major:
		return found, refuse(agentapi.PartialRefused, "the dump is of PostgreSQL %d, and the cluster runs the older %d", found.Major, host.Major)
	}
	return found, request.CheckDump(found.Dump, d)
}

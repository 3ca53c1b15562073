// Package archivereader answers questions about the repository's WAL and dumps. It runs in a member's pod, which has the
// credentials, but as a process of its own, so that reading much WAL cannot hold up the agent. It only reads.
package archivereader

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// Answer writes what agentapi.CommandReadArchive prints.
func Answer(ctx context.Context, options config.Options, query agentapi.ArchiveQuery, out io.Writer) error {
	var in config.Inputs
	installation, errFind := postgres.Find(ctx)
	errConfig := config.ReadKey(&in, config.ParseConfig, options.InputsDir, naming.KeyConfig)
	errCredentials := config.ReadKey(&in, config.ParseRepositories, options.InputsDir, naming.KeyRepositories)
	if err := errors.Join(errFind, errConfig, errCredentials); err != nil {
		return err
	}
	db := options.Postgres(installation, "")
	repository := options.Repository(db)
	sources := repository.Sources(in, &query.Repository)
	if len(sources) == 0 {
		return errors.New("this member has not been told of " + query.Repository.Field() + " yet")
	}
	// The mounted credentials may be older than the agent's, so they must not replace its configuration of pgBackRest.
	host, source := repository.Host, sources[0]
	var err error
	if host.RunDir, err = os.MkdirTemp(options.RunDir, "read-"); err != nil {
		return err
	}
	defer os.RemoveAll(host.RunDir)

	send := func(answer agentapi.ArchiveAnswer) error { return json.NewEncoder(out).Encode(answer) }
	if query.History != nil {
		client, err := pgbackrest.Open(host, source.Folder, source.Credentials)
		if err != nil {
			return err
		}
		return readHistory(ctx, client, db, *query.History, send)
	}
	dumps, err := pgbackrest.OpenDumps(host, source.Folder, source.Credentials)
	switch {
	case err != nil:
		return err
	case query.Dumps != nil:
		return listDumps(ctx, dumps, *query.Dumps, send)
	case query.Download != "":
		dump, err := dumps.Find(ctx, "", query.Download)
		if err != nil {
			return err
		}
		return dumps.Read(ctx, dump, out)
	}
	return errors.New("the member's release of Howdah does not know this query")
}

func listDumps(ctx context.Context, dumps *pgbackrest.Dumps, query agentapi.DumpsQuery, send func(agentapi.ArchiveAnswer) error) error {
	all, err := dumps.List(ctx, query.Database)
	if err != nil {
		return err
	}
	for _, dump := range all {
		if dump.Time.Before(query.Since) {
			continue
		}
		if err := send(agentapi.ArchiveAnswer{Dump: &dump}); err != nil {
			return err
		}
	}
	return nil
}

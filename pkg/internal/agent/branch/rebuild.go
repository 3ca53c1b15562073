package branch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"github.com/howdah-operator/howdah/pkg/internal/agent/volume"
	"github.com/howdah-operator/howdah/pkg/internal/pgimport"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
	"github.com/howdah-operator/howdah/pkg/internal/system"
)

// Masking leaves the old values in dead rows, indexes, statistics and WAL. So what goes to another namespace is a base backup
// of a new database system, into which only the masked rows were ever loaded.

var errRebuild = errors.New("making the logical copy")

// rebuild imports the running server's databases into a second data directory.
func (a attempt) rebuild(ctx context.Context) error {
	rebuilt := a.DB.At(a.Volume.DataDir(volume.RebuiltName))
	rebuilt.RunDir = filepath.Join(a.DB.RunDir, volume.RebuiltName)
	if err := os.MkdirAll(rebuilt.RunDir, 0o700); err != nil {
		return err
	}
	job := pgimport.Import{
		DB: rebuilt, Jobs: min(system.Processors(), 4), Isolated: true,
		Source: postgres.Remote{Host: a.DB.RunDir, Port: a.DB.Port, User: postgres.Superuser, Name: "howdah", AllowPlaintext: true},
	}
	settings := maps.Clone(a.settings)
	if library := a.library(ctx, a.DB); library != "" { // a tenant needs it to load its extensions
		settings["shared_preload_libraries"] = postgres.WithLibrary(settings["shared_preload_libraries"], library)
	}
	plan, err := job.Check(ctx, pgimport.Options{
		Databases: a.order.Rebuild, Settings: settings,
		Initdb: postgres.InitdbOptions{Catalog: postgres.Catalog{ReplicationPassword: a.in.Catalog().ReplicationPassword}},
	})
	if err == nil {
		_, err = job.Copy(ctx, plan, nil, func(pgimport.Progress) {})
	}
	if refusal, ok := errors.AsType[*pgimport.Refusal](err); ok {
		for i := range refusal.Blockers { // the remedies are for an import
			refusal.Blockers[i].Remedy = "change the source's spec.branching.masking"
		}
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errRebuild, err)
	}
	return nil
}

// adoptRebuilt replaces the masked data directory with its logical copy.
func (a attempt) adoptRebuilt(ctx context.Context) (postgres.Control, error) {
	if err := a.Volume.MoveBack(ctx, a.DB, volume.RebuiltName); err != nil {
		return postgres.Control{}, err
	}
	return a.DB.Control(ctx, a.DB.Data)
}

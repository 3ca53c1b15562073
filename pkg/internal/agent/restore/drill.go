package restore

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/agent/volume"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
	"github.com/howdah-operator/howdah/pkg/internal/process"
	"github.com/howdah-operator/howdah/pkg/internal/system"
)

// Drill restores the latest state of an archive onto a scratch volume, and checks its tables and indexes. It runs in a pod
// of its own, and only reads the repository.
func Drill(ctx context.Context, options config.Options, repository agentapi.RepositoryName, archive string) agentapi.DrillResult {
	if os.Getpid() == 1 {
		go process.Reap(ctx)
	}
	result := agentapi.DrillResult{Started: time.Now().UTC()}
	var err error
	if result.Restored, err = drill(ctx, options, repository, archive); err != nil {
		result.Failure = diag.Brief(err.Error())
	}
	result.Finished = time.Now().UTC()
	return result
}

func drill(ctx context.Context, options config.Options, repository agentapi.RepositoryName, archive string,
) (none agentapi.Restored, _ error) {
	var in config.Inputs
	installation, errFind := postgres.Find(ctx)
	errConfig := config.ReadKey(&in, config.ParseConfig, options.InputsDir, naming.KeyConfig)
	errCredentials := config.ReadKey(&in, config.ParseRepositories, options.InputsDir, naming.KeyRepositories)
	scratch := volume.Volume{Dir: options.VolumeDir, WALDir: options.WALDir}
	switch err := errors.Join(errFind, errConfig, errCredentials); {
	case err != nil:
		return none, err
	case scratch.Has(volume.StateName), scratch.ForWAL().Has(volume.StampName):
		return none, errors.New("its volume is a member's, and a drill would erase it")
	}
	db := options.Postgres(installation, scratch.Data())
	restorer := Restorer{DB: db, Volume: scratch, Host: options.Repository(db).Host, MemoryLimit: options.MemoryLimit}
	sources := options.Repository(db).Sources(in, &repository)
	if len(sources) == 0 {
		return none, errors.New("the cluster has no " + repository.Field())
	}
	source := agentapi.Restore{Namespace: options.Namespace, Cluster: options.Cluster, Archive: archive}
	job, err := restorer.PrepareAmong(ctx, source, sources, nil)
	if err != nil {
		return none, err
	}
	recovered, err := job.Run(ctx, func(agentapi.Restoring) {}, func(ctx context.Context) error {
		return db.CheckRelations(ctx, min(system.Processors(), 4))
	})
	return job.Origin(recovered), err
}

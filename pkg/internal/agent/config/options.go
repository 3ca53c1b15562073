// Package config holds what the agent is told: the Options of its pod, which are fixed, and the Inputs that the
// operator writes for it, which change while it runs.
package config

import (
	"log/slog"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// Options come from the pod's flags and environment.
type Options struct {
	Cluster, Namespace string
	Pod, PodUID, PodIP string
	// BindAddress is the address to listen on. Empty means all.
	BindAddress string
	// HugePages is set if this pod requests huge pages.
	HugePages bool
	// MemoryLimit is this container's, in bytes, or 0 if it has none.
	MemoryLimit                  int64
	VolumeDir, InputsDir, RunDir string
	// WALDir is empty unless the pod has a volume for WAL.
	WALDir string
	// RepositoriesDir has a mount for each repository on a volume.
	RepositoriesDir string
	// CgroupDir is where the container's own cgroup is mounted. It is only read.
	CgroupDir string
	// FormerDir holds the previous major version's programs during an upgrade. It does not exist otherwise.
	FormerDir string
	// PgBackRest is the path of that program, and CARoots of a file of public CA certificates.
	PgBackRest, CARoots string
	Log                 *slog.Logger
}

// Postgres describes this pod's PostgreSQL.
func (o Options) Postgres(installation postgres.Installation, data postgres.DataDir) postgres.Instance {
	return postgres.Instance{
		Installation: installation, Data: data, WALDir: o.WALDir, RunDir: o.RunDir, Port: naming.PortPostgres, Log: o.Log,
	}
}

// Repository is the fixed part of what it takes to open the cluster's backup repository. Inputs have the rest.
type Repository struct {
	Host               pgbackrest.Host
	Namespace, Cluster string
}

// Repository describes how pgBackRest runs for db.
func (o Options) Repository(db postgres.Instance) Repository {
	return Repository{Namespace: o.Namespace, Cluster: o.Cluster, Host: pgbackrest.Host{
		Program: o.PgBackRest, CARoots: o.CARoots, RunDir: db.RunDir, Data: string(db.Data), Port: db.Port,
		User: postgres.Superuser, Major: db.Version.Major, SessionOptions: db.SessionOptions(), MountsDir: o.RepositoriesDir,
		MemoryLimit: o.MemoryLimit,
	}}
}

// Own is one of the cluster's own repositories.
type Own struct {
	Name agentapi.RepositoryName
	pgbackrest.Source
}

// Own returns the cluster's folder in each of its repositories, of which it has none, one or two.
func (r Repository) Own(in Inputs) (all []Own) {
	add := func(name agentapi.RepositoryName, repository agentapi.Repository) {
		credentials, _ := in.Repositories.For(name)
		folder := agentapi.Folder{Repository: repository, Namespace: r.Namespace, Cluster: r.Cluster}
		all = append(all, Own{Name: name, Source: pgbackrest.Source{Folder: folder, Credentials: credentials}})
	}
	if backup := in.Config.Backup; backup.Repository != nil {
		add(agentapi.FirstRepository, *backup.Repository)
		if backup.Second != nil {
			add(agentapi.SecondRepository, backup.Second.Repository)
		}
	}
	return all
}

// Sources are the same repositories, as a restore takes them. Unless only is nil, it chooses one.
func (r Repository) Sources(in Inputs, only *agentapi.RepositoryName) (sources []pgbackrest.Source) {
	for _, own := range r.Own(in) {
		if only == nil || own.Name == *only {
			sources = append(sources, own.Source)
		}
	}
	return sources
}

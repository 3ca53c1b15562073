package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
)

// beforeFlag is the ID of an event that howdah history has listed. It is empty unless it was given.
type beforeFlag string

// addTo adds --before, in place of the other recovery targets that the command already has.
func (f *beforeFlag) addTo(command *cobra.Command) {
	command.Flags().Var(f, "before", "stop just before this event of howdah history")
	for _, other := range []string{"time", "lsn", "backup"} {
		if command.Flags().Lookup(other) != nil {
			command.MarkFlagsMutuallyExclusive("before", other)
		}
	}
}

func (f *beforeFlag) String() string { return string(*f) }
func (f *beforeFlag) Type() string   { return "ID" }

// Set also refuses an empty ID, as from a script that found none. It would otherwise mean the latest state.
func (f *beforeFlag) Set(id string) error {
	*f = beforeFlag(id)
	_, err := agentapi.EventLSN(id)
	return err
}

// target does not show that the ID is of the cluster's archive. findArchive does.
func (f beforeFlag) target() (v1alpha1.RestoreTarget, error) {
	lsn, err := agentapi.EventLSN(string(f))
	if err != nil {
		return v1alpha1.RestoreTarget{}, usageErrorf("--before: %w", err)
	}
	return v1alpha1.RestoreTarget{LSN: lsn.String()}, nil
}

// findArchive returns the one among the archives that the event is in.
func (f beforeFlag) findArchive(archives ...string) (string, error) {
	lsn, err := agentapi.EventLSN(string(f))
	if err != nil {
		return "", usageErrorf("--before: %w", err)
	}
	for _, archive := range archives {
		if agentapi.EventID(archive, lsn) == string(f) {
			return archive, nil
		}
	}
	if len(archives) == 0 {
		return "", errors.New("--before needs the cluster's archive, which its status does not name. Give the one " +
			"that howdah history printed with --archive")
	}
	return "", fmt.Errorf("%s is no event of archive %s. It is mistyped, or is from another cluster, or from before this one "+
		"was restored or upgraded. For an earlier archive, restore the whole cluster with --archive", string(f), strings.Join(archives, " or "))
}

// archivesOf lists the archives that a cluster's status and its PGBackups know of.
func archivesOf(cluster *v1alpha1.PGCluster, backups []v1alpha1.PGBackup) []string {
	archives := sets.New[string]()
	for _, target := range resources.BackupTargets(cluster) {
		if target.Status != nil {
			archives.Insert(target.Status.Archive)
		}
	}
	for _, b := range backups {
		if b.Spec.ClusterRef.Name == cluster.Name {
			archives.Insert(b.Status.Archive)
		}
	}
	return sets.List(archives.Delete(""))
}

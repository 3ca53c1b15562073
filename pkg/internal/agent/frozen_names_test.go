package agent

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/howdah-operator/howdah/pkg/internal/agent/pgconf"
	"github.com/howdah-operator/howdah/pkg/internal/agent/source"
	"github.com/howdah-operator/howdah/pkg/internal/agent/volume"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
	"github.com/howdah-operator/howdah/pkg/internal/pooler"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
	"github.com/howdah-operator/howdah/test/framework/frozen"
)

func TestFrozenFormats(t *testing.T) {
	frozen.Names(t, "formats", slices.Concat(
		frozen.Fields[consensus.Record]("record"), frozen.Fields[agentapi.Report]("report"),
		frozen.Fields[agentapi.Config]("config"), frozen.Fields[agentapi.RepositoryCredentials]("repositories"),
		frozen.Fields[pooler.Config]("pooler-config"), frozen.Fields[pooler.Report]("pooler-report"),
		frozen.Fields[volume.StateBlock]("state"), frozen.Fields[pgconf.LastGood]("last-good"),
		frozen.Fields[source.Followed]("followed"), frozen.Fields[pgbackrest.Mark]("mark"), frozen.Fields[agentapi.Dump]("dump"),
		frozen.Fields[agentapi.Status]("status"), frozen.Fields[agentapi.Heartbeat]("heartbeat"), frozen.Fields[agentapi.Listener]("listener"),
		frozen.Fields[agentapi.Notice]("notice"), frozen.Fields[agentapi.Answer]("answer"), frozen.Fields[agentapi.PromoteRequest]("promote"),
		frozen.Fields[agentapi.SwitchoverRequest]("switchover"), frozen.Fields[agentapi.SwitchoverResponse]("switchover-answer"),
		frozen.Fields[agentapi.BackupRequest]("backup"), frozen.Fields[agentapi.BackupProgress]("backup-answer"),
		frozen.Fields[agentapi.BackupsRequest]("backups"), frozen.Fields[agentapi.BackupList]("backups-answer"),
		frozen.Fields[agentapi.TenantRequest]("tenant"), frozen.Fields[agentapi.TenantResponse]("tenant-answer"), frozen.Fields[agentapi.Tenancy]("tenancy"),
		frozen.Fields[agentapi.Inventory]("inventory"), frozen.Fields[agentapi.DrillResult]("drill"), frozen.Fields[agentapi.UpgradeCheckResult]("rehearsal"),
		frozen.Fields[agentapi.PartialPlan]("partial-plan"), frozen.Fields[agentapi.PartialAdmission]("partial-admission"),
		frozen.Fields[agentapi.PartialState]("partial-state"), frozen.Fields[agentapi.PartialResult]("partial-result"),
		frozen.Fields[agentapi.VolumeSpace]("volume-space"), frozen.Fields[agentapi.EndSessionsRequest]("end-sessions"),
	))
}

// Members of two versions must work out the same keys and names, and find the same files.
func TestFrozenDerivations(t *testing.T) {
	const token = "TOKEN"
	key := agentapi.NewPoolerKey(token, "ns/shop-pooler")
	lines := []string{
		"replication password: " + agentapi.ReplicationPassword(token), "password digest: " + agentapi.PasswordDigest(token, "password"),
		fmt.Sprintf("binary password: %q", agentapi.EncodePassword([]byte{0xff})), fmt.Sprintf("pooler key: %s %x", key.Secret, key.Agents),
		"slot: " + pgconf.SlotName("id"), "standby: " + pgconf.StandbyName("id", 2), "archive: " + pgbackrest.ArchiveID("7", "lineage"),
		"roles: " + strings.Join([]string{postgres.Superuser, postgres.Replicator, postgres.Monitor, postgres.TenantsRole}, " "),
	}
	for what, repository := range map[string]agentapi.Repository{
		"s3":    {S3: &agentapi.S3{Bucket: "b", Endpoint: "e", Region: "r", PathStyle: true, WorkloadIdentity: true}, Path: "p", Encrypted: true},
		"gcs":   {GCS: &agentapi.GCS{Bucket: "b"}},
		"azure": {Azure: &agentapi.Azure{Account: "a", Container: "c"}},
	} {
		lines = append(lines, "key of a repository in "+what+": "+repository.Key())
	}
	for what, name := range map[string]string{
		"data": volume.DataName, "state": volume.StateName, "lock": volume.LockName, "led": volume.WasPrimaryName,
		"set aside": volume.AsidePrefix,
		"upgraded":  volume.UpgradedName, "superseded": volume.SupersededName,
		"shelf": volume.PreUpgradePrefix, "tries": volume.UpgradeTriesName,
	} {
		lines = append(lines, "on the volume, "+what+": "+name)
	}
	frozen.Names(t, "derived-agent", lines)
}

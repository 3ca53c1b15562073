package backup

import (
	"slices"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

// standbysFor lists the members that may take a backup, the best first, from the primary's heartbeat. They are the
// voters that it hears and that have caught up. last is the repository's latest backup, or zero.
func standbysFor(heartbeat *agentapi.Heartbeat, repository agentapi.RepositoryName, last agentapi.BaseBackup) (members []string) {
	for _, voter := range heartbeat.Record.Voters {
		// Another member may have sound copies of the pages that were damaged.
		damaged := last.Damaged && last.Member == voter.Member
		if slices.Contains(heartbeat.CaughtUp, voter.ID) && heartbeat.Addresses[voter.Member] != "" && !damaged {
			members = append(members, voter.Member)
		}
	}
	slices.Sort(members)
	if repository == agentapi.SecondRepository {
		slices.Reverse(members) // two backups at once then load two members, and hold two copies of the data
	}
	// Members' files differ in hint bits and free space, so an incremental backup is smallest on the same member.
	if i := slices.Index(members, last.Member); i > 0 {
		members = slices.Insert(slices.Delete(members, i, i+1), 0, last.Member)
	}
	return members
}

// needsChecksums reports whether a backup that builds on last must compare every file's content. pgBackRest otherwise
// goes by the times of the primary's files, which is right only if the primary takes both backups:
//   - A standby's copy of a file may lack a change that the primary had already written. Only that backup's own WAL
//     makes up for it, and a later backup does not replay that.
//   - last may not be what pgBackRest builds on. It also finds the backup of a standby that died before it could list it.
//   - A standby's backup would inherit the primary's damaged pages, and they would be blamed on the standby.
func needsChecksums(kind agentapi.BackupKind, last agentapi.BaseBackup, voters []consensus.Voter) bool {
	return kind == agentapi.BackupIncremental && (last.FromStandby || len(voters) > 1)
}

// damagedBackup returns a backup that found damaged pages on a volume that is still in use, and is the latest from that
// volume. A sound backup from another member does not repair them. backups are oldest first.
func damagedBackup(backups []agentapi.BaseBackup, voters []consensus.Voter) *agentapi.BaseBackup {
	for _, voter := range voters {
		for i := len(backups) - 1; i >= 0; i-- {
			if backups[i].Volume != voter.ID {
				continue
			}
			if backups[i].Damaged {
				return new(backups[i])
			}
			break
		}
	}
	return nil
}

// followsPrimary reports whether a standby's files hold nothing but the WAL of the primary that asks, and that primary is
// still heard.
func followsPrimary(status agentapi.Status, request agentapi.StandbyBackupRequest) bool {
	record, state := status.Record, status.Report.State
	return record.Term == request.Term && !record.Open && !record.Standby && ArchiveID(record) == request.Archive &&
		(state == consensus.StateStreaming || state == consensus.StateCatchingUp) &&
		slices.Contains(status.Report.Hears, record.Primary.Member)
}

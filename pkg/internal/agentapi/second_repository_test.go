package agentapi

import (
	"testing"

	"github.com/howdah-operator/howdah/pkg/internal/consensus"
)

func TestOneRepositoryThatWorksIsEnough(t *testing.T) {
	windows, problem := []RecoveryWindow{{}}, &consensus.Problem{Reason: ReasonArchivingFailing}
	var none BackupReport
	good, down := BackupReport{Windows: windows}, BackupReport{Windows: windows, Problem: problem}
	for name, tc := range map[string]struct {
		one, other        BackupReport
		behind, backingUp bool
	}{
		"no repository":               {one: none, other: none},
		"the only one works":          {one: good, other: none},
		"the only one is down":        {one: down, other: none, behind: true},
		"one of two is down":          {one: down, other: good},
		"both are down":               {one: down, other: down, behind: true},
		"the other has a gap":         {one: down, other: BackupReport{Windows: windows, NeedsBackup: true}, behind: true},
		"the other has no backup yet": {one: down, other: BackupReport{Running: "a"}, behind: true, backingUp: true},
		"a backup hangs":              {one: BackupReport{Problem: problem, Running: "a"}, other: good},
	} {
		for _, r := range []Report{{Backup: tc.one, SecondBackup: tc.other}, {Backup: tc.other, SecondBackup: tc.one}} {
			if r.ArchivingBehind() != tc.behind || r.BackingUp() != tc.backingUp {
				t.Errorf("%s: behind is %t, and backing up %t", name, r.ArchivingBehind(), r.BackingUp())
			}
		}
	}
}

func TestSourceSettingsThatAnOldAgentLacks(t *testing.T) {
	encrypted := Repository{S3: &S3{Bucket: "b", KMSKeyID: "key"}}
	for want, source := range map[string]Restore{
		"":                            {Repository: encrypted},
		"a second repository":         {Repository: encrypted, Second: &encrypted},
		"a volume":                    {Repository: Repository{Claim: "nfs"}},
		"an s3.endpoint with http://": {Repository: Repository{S3: &S3{Endpoint: "http://store.example", KMSKeyID: "key"}}},
	} {
		if old, current := source.LaterSetting(0), source.LaterSetting(StorageVersion); old != want || current != "" {
			t.Errorf("an old agent lacks %q, want %q, and a current one %q", old, want, current)
		}
	}
	if encrypted.S3.KMSKeyID == "" {
		t.Error("the question changed the repository")
	}
}

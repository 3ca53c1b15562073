package pgbackup

import (
	"testing"
	"time"
)

func TestStatusNamesTheMemberThatTakesTheBackup(t *testing.T) {
	f := backedUp(t)
	f.primary.choosing = true
	f.ask("one")
	if status := f.expectMessage("one", "The backup is starting"); status.Member != "" {
		t.Errorf("before the primary has chosen, the member is %s", status.Member)
	}
	f.primary.choosing = false
	for _, member := range []string{"shop-main-2", "shop-main-0", "shop-main-1"} {
		f.primary.member = member
		f.run(2 * time.Second)
		f.run(2 * time.Second)
		status := f.expectMessage("one", member+" is taking the backup")
		if status.Attempts != 1 || status.Member != member || status.Primary != "shop-main-0" {
			t.Errorf("got %+v", status)
		}
	}
	// That the standby has become the primary does not carry its backup on.
	f.cluster.Status.Primary, f.cluster.Status.Term = "shop-main-1", 2
	f.run(0)
	f.expectMessage("one", "shop-main-0 stopped being the primary")
}

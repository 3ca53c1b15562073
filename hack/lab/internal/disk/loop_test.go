package disk

import (
	"testing"

	"github.com/howdah-operator/howdah/hack/lab/internal/site"
)

func TestBackedBy(t *testing.T) {
	disks := site.Node(1).Disks()
	for name, tc := range map[string]struct {
		backing, path string
		want          bool
	}{
		"the file itself":         {disks + "/a\n", disks + "/a", true},
		"below the directory":     {disks + "/a\n", disks, true},
		"deleted":                 {disks + "/a (deleted)\n", disks + "/a", true},
		"without its mount point": {"/howdah-lab/node1/disks/a\n", site.Dir, true},
		"in the pool":             {site.Node(1).PooledDisks() + "/a\n", disks + "/a", true},
		"in the pool, elsewhere":  {site.Node(2).PooledDisks() + "/a\n", disks, false},
		"the pool, with the lab":  {site.PoolFile + "\n", site.Dir, true},
		"the pool, with a node":   {site.PoolFile + "\n", disks, false},
		"a longer name":           {disks + "/ab\n", disks + "/a", false},
		"another node's":          {site.Node(2).Disks() + "/a\n", disks, false},
		"not the lab's":           {"/var/lib/snapd/snaps/core.snap\n", site.Dir, false},
		"in a clone of that name": {"/home/me/howdah-lab/disk.img\n", site.Dir, false},
	} {
		if got := backedBy(tc.backing, tc.path); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

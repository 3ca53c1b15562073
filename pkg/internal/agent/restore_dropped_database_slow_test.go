//go:build slow

package agent

import (
	"testing"
	"time"
)

func TestRestoreToOtherTimesAroundADropDatabase(t *testing.T) {
	d := archiveADropDatabase(t)
	t.Run("the repository's clock is behind", func(t *testing.T) {
		behind := d.withSegments(t, func(key string, o object) (string, object) {
			return key, object{content: o.content, stored: o.stored.Add(-time.Hour)}
		})
		behind.wantRestored(t, d.before, "7", "")
	})
	t.Run("the target is within a drop", func(t *testing.T) { d.wantRestored(t, d.withinAnother, "", "doomed") })
	t.Run("the search fails, and was not needed", func(t *testing.T) { d.unsearchable(t).wantRestored(t, d.after, "", "") })
}

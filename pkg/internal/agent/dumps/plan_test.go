package dumps

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
	"github.com/howdah-operator/howdah/pkg/internal/schedule"
)

const day = 24 * time.Hour

var now = time.Date(2030, 3, 1, 12, 0, 0, 0, time.UTC)

// stored spells the ID out, since dumps that are in repositories have it.
func stored(database string, age time.Duration, complete bool) pgbackrest.StoredDump {
	taken := now.Add(-age)
	id := fmt.Sprintf("%s-%.8x", taken.Format("20060102-150405"), sha256.Sum256([]byte(database)))
	return pgbackrest.StoredDump{ID: id, Time: taken, Complete: complete}
}

func TestExpired(t *testing.T) {
	abandoned := stored("orders", 2*time.Minute, false)
	var all []pgbackrest.StoredDump
	var want []string
	for _, tc := range []struct {
		dump    pgbackrest.StoredDump
		expires bool
	}{
		{stored("failing", 50*day, true), true},
		{stored("failing", 40*day, true), false},
		{stored("unlisted", 35*day, true), true},
		{stored("orders", 31*day, true), true},
		{stored("orders", 29*day, true), false},
		{stored("another unlisted", 29*day, true), false},
		{stored("orders", day, true), false},
		{stored("failing", 2*time.Hour, false), true},
		{abandoned, true},
		{stored("orders", time.Minute, false), false},
	} {
		if all = append(all, tc.dump); tc.expires {
			want = append(want, tc.dump.ID)
		}
	}
	var got []string
	for _, s := range expired(all, agentapi.Dumps{Databases: []string{"orders", "failing"}, RetentionDays: 30}, abandoned.ID, now) {
		got = append(got, s.ID)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	// An error can come after the description was stored.
	whole := []pgbackrest.StoredDump{stored("orders", time.Minute, true)}
	if got := expired(whole, agentapi.Dumps{RetentionDays: 30}, whole[0].ID, now); len(got) > 0 {
		t.Errorf("it removes %+v", got)
	}
}

func TestExpiredElsewhere(t *testing.T) {
	var all []pgbackrest.StoredDump
	var want []string
	for _, tc := range []struct {
		archive string
		dump    pgbackrest.StoredDump
		expires bool
	}{
		{"earlier", stored("dropped", 60*day, true), true},
		{"earlier", stored("dropped", 50*day, true), false},
		{"earlier", stored("unlisted", 45*day, true), true},
		{"earlier", stored("orders", 40*day, true), true},
		{"earlier", stored("orders", 39*day, false), true},
		{"own", stored("orders", 35*day, true), false},
		{"another", stored("orders", 29*day, true), false},
		{"another", stored("orders", day, false), false},
	} {
		tc.dump.Archive = tc.archive
		if all = append(all, tc.dump); tc.expires {
			want = append(want, tc.dump.ID)
		}
	}
	var got []string
	for _, s := range expiredElsewhere(all, "own", agentapi.Dumps{Databases: []string{"orders", "dropped"}, RetentionDays: 30}, now) {
		got = append(got, s.ID)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSchedule(t *testing.T) {
	times, err := schedule.Parse("0 1 * * *", time.FixedZone("", 3600))
	if err != nil {
		t.Fatal(err)
	}
	all := []pgbackrest.StoredDump{stored("missed", 5*day, true), stored("orders", 12*time.Hour, true), stored("missed", time.Hour, false)}
	for database, want := range map[string]time.Time{"orders": now.Add(12 * time.Hour), "missed": now.Add(-5*day + 12*time.Hour), "new": {}} {
		if got := dueAt(all, database, times); !got.Equal(want) {
			t.Errorf("%s is due at %s, want %s", database, got, want)
		}
	}
	if last := lastOfAll(all, []string{"orders", "missed"}); !last.Equal(now.Add(-5 * day)) {
		t.Errorf("all have been dumped since %s", last)
	}
	if last := lastOfAll(all, []string{"new", "orders"}); !last.IsZero() {
		t.Errorf("one has no dump, and it says %s", last)
	}
}

func TestRetries(t *testing.T) {
	f := failure{}.after(errors.New("no"), now)
	if f.isProblem() || f.retryAt() != now.Add(10*time.Second) {
		t.Errorf("after one failure: %+v", f)
	}
	for range 20 {
		f = f.after(errors.New("no"), now)
	}
	if !f.isProblem() || f.retryAt() != now.Add(time.Hour) || f.after(nil, now) != (failure{}) {
		t.Errorf("after many failures: %+v", f)
	}
}

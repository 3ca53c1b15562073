package postgres

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

func TestCountsAny(t *testing.T) {
	for setting, want := range map[string]bool{"": false, `"db-1"`: false, "ANY 1 (a, b)": false, "*": true, "FIRST 1 (a,*)": true, `2 ("*")`: true} {
		if got := CountsAny(setting); got != want {
			t.Errorf("%q: got %t", setting, got)
		}
	}
}

func TestLearnHistory(t *testing.T) {
	d := DataDir(t.TempDir())
	const first, second = "1\t0/3000000\tno reason\n", "\n3\t0/5000000\tno reason\n"
	if err := errors.Join(os.Mkdir(d.path("pg_wal"), 0o700), d.LearnHistory(5, first+second)); err != nil {
		t.Fatal(err)
	}
	for timeline, want := range map[uint32]int{2: 0, 3: 1, 4: 0, 5: 2} {
		if got, err := d.Ancestors(timeline); err != nil || len(got) != want {
			t.Errorf("timeline %d has the ancestors %v: %v", timeline, got, err)
		}
	}
}

func TestRelayCarriesNoSQL(t *testing.T) {
	for _, replication := range []string{"", "database"} {
		startup := pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": Superuser, "replication": replication}}
		message, err := startup.Encode(nil)
		if err == nil {
			_, err = Instance{RunDir: t.TempDir()}.DialRelayed(bytes.NewReader(message))
		}
		if err == nil || !strings.Contains(err.Error(), "only physical replication") {
			t.Errorf("replication=%s: %v", replication, err)
		}
	}
}

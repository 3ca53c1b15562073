//go:build lab

package main

import (
	"fmt"
	"strconv"
	"time"

	"github.com/howdah-operator/howdah/test/framework/harness"
)

// cloned is a clone that has ended.
type cloned struct {
	harness.LogEntry
	took time.Duration
}

// clone times a member's copy by its agent's log, from the start of the backup until the copy is durable.
func (b *bench) clone(cause func(), pod string) cloned {
	b.settle()
	since := time.Now()
	cause()
	end := b.AwaitLogged(stepTimeout, pod, since, "Cloned")
	start := b.AwaitLogged(stepTimeout, pod, since, "Clone")
	b.AwaitHealthy()
	b.verify(pod)
	return cloned{LogEntry: end, took: end.Time.Sub(start.Time)}
}

func (b *bench) add(what string, c cloned, baseline time.Duration) {
	row := fmt.Sprintf("| %s | %.1f s | %.2f | %s | %d of %d MiB |\n", what, c.took.Seconds(), baseline.Seconds()/c.took.Seconds(),
		c.From, c.CopiedBytes/mebibyte, (c.CopiedBytes+c.KeptBytes)/mebibyte)
	fmt.Print(row)
	b.report.WriteString(row)
}

// baseBackupScript prints nanoseconds. It makes no manifest and syncs the file system once, which is pg_basebackup's
// quickest way to a durable copy.
const baseBackupScript = `set -e
start=$(date +%s%N)
pg_basebackup --pgdata="$1" --dbname="$2" --wal-method=stream --checkpoint=fast --no-manifest --no-sync --no-password
sync --file-system "$1"
echo $(($(date +%s%N) - start)) >"$1.time"
rm -r "$1"`

// baseBackup copies the primary to a standby's volume, over the same network as a clone and also with TLS.
func (b *bench) baseBackup(pod string) time.Duration {
	const dir = volumeDir + "/baseline"
	b.settle()
	conninfo := fmt.Sprintf("host=%s user=howdah_replication passfile=/run/howdah/pgpass sslmode=require", b.Primary().Status.PodIP)
	b.Must(b.exec(pod, "sh", "-c", baseBackupScript, "sh", dir, conninfo))
	out, err := b.Exec(pod, "cat", dir+".time")
	b.Must(err)
	nanoseconds, err := strconv.ParseInt(out, 10, 64)
	b.Must(err)
	return time.Duration(nanoseconds)
}

//go:build lab

package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// baselineDir is beside the source's data. That spares pg_basebackup the network, TLS and the S3 server, which share
// the machine's processors with Howdah's backups.
const baselineDir = volumeDir + "/baseline"

// backup is a backup that has been taken.
type backup struct {
	took  time.Duration
	bytes int64
}

// baseBackup makes its checkpoint at once, as Howdah does, and has the WAL that it needs.
func (b *bench) baseBackup(level int) backup {
	took := b.timed("pg_basebackup", func() {
		b.run("pg_basebackup", "--pgdata="+baselineDir, "--format=tar", fmt.Sprint("--compress=client-gzip:", level),
			"--wal-method=stream", "--checkpoint=fast")
	})
	total, _, _ := strings.Cut(b.run("du", "--summarize", "--bytes", baselineDir), "\t")
	bytes, err := strconv.ParseInt(total, 10, 64)
	b.Must(err)
	return backup{took: took, bytes: bytes}
}

// unpackScript ends when the server takes writes. PostgreSQL syncs the files before it replays.
const unpackScript = `set -e
cd "$1"
mkdir -m 700 data
tar -xzf base.tar.gz -C data
tar -xzf pg_wal.tar.gz -C data/pg_wal
printf "listen_addresses = ''\nunix_socket_directories = '%s'\n" "$1" >data/postgresql.conf
echo "local all all trust" >data/pg_hba.conf
pg_ctl start --pgdata="$1/data" --log=log --wait --timeout=600 || { cat log >&2; exit 1; }`

// unpack restores what baseBackup made, as a second server in the source's pod, and then removes it all.
func (b *bench) unpack() time.Duration {
	took := b.timed("Unpacking and recovering pg_basebackup's copy", func() { b.run("sh", "-c", unpackScript, "sh", baselineDir) })
	b.expectAllRows("pg_basebackup's copy", b.checksumsOf(b.Cluster, b.pod, "--host="+baselineDir))
	b.run("pg_ctl", "stop", "--pgdata="+baselineDir+"/data", "--mode=immediate", "--wait")
	b.run("rm", "-r", baselineDir)
	return took
}

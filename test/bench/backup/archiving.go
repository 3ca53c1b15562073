//go:build lab

package main

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/howdah-operator/howdah/test/framework/harness"
)

// sample is the archiver at one moment. archived, failed and position only ever rise.
type sample struct {
	waiting, oldestSeconds     int64
	archived, failed, position int64
}

// sampleQuery gives the fields of a sample, in their order.
const sampleQuery = `SELECT waiting, oldest, archived_count, failed_count, pg_current_wal_lsn() - '0/0'
FROM pg_stat_archiver, (
	SELECT count(*), coalesce(extract(epoch FROM clock_timestamp() - min(modification)), 0)::int
	FROM pg_ls_archive_statusdir() WHERE name LIKE '%.ready'
) backlog (waiting, oldest)`

// archiving is what was seen during one run of pgbench.
type archiving struct {
	clients int
	tps     string
	// samples are a second apart.
	samples []sample
}

// archiveUnderLoad samples from one session, since a kubectl for each sample would slow pgbench.
func (b *bench) archiveUnderLoad(seconds, clients int) archiving {
	b.run("pgbench", "--initialize", "--quiet", "--scale=50", "app")
	var report, lines string
	limit := time.Duration(seconds)*time.Second + harness.Patience
	b.timed("pgbench", func() {
		var both errgroup.Group
		both.Go(func() (err error) {
			report, err = b.try(limit, "", "pgbench", "--no-vacuum", "--protocol=prepared", "--jobs=2",
				fmt.Sprint("--client=", clients), fmt.Sprint("--time=", seconds), "app")
			return err
		})
		both.Go(func() (err error) {
			lines, err = b.try(limit, fmt.Sprintf("%s\n\\watch interval=1 count=%d\n", sampleQuery, seconds), "psql", "-XAtq", "--set=ON_ERROR_STOP=1")
			return err
		})
		b.Must(both.Wait())
	})

	tps := regexp.MustCompile(`(?m)^tps = (\d+)`).FindStringSubmatch(report)
	b.Must(harness.Expect(tps != nil, "pgbench gave no rate: %s", report))
	a := archiving{clients: clients, tps: tps[1]}
	for line := range strings.FieldsSeq(lines) {
		var s sample
		_, err := fmt.Sscanf(line, "%d|%d|%d|%d|%d", &s.waiting, &s.oldestSeconds, &s.archived, &s.failed, &s.position)
		b.Must(harness.Expect(err == nil, "the sample %q: %v", line, err))
		a.samples = append(a.samples, s)
	}
	b.Must(harness.Expect(len(a.samples) == seconds, "there are %d samples, not %d", len(a.samples), seconds))

	window := b.AwaitHealthy().Backup
	b.Must(harness.Expect(window != nil && len(window.Gaps) == 0 && window.RecoverableUntil == nil, "afterwards status.backup is %+v", window))
	return a
}

// worst has the longest backlog of the samples, and the longest wait.
func worst(samples []sample) (w sample) {
	for _, s := range samples {
		w.waiting, w.oldestSeconds = max(w.waiting, s.waiting), max(w.oldestSeconds, s.oldestSeconds)
	}
	return w
}

// print shows the halves of the run apart: an archiver that falls behind has the longer backlog in the second.
func (a archiving) print() {
	const segmentBytes = 16 * mebibyte
	n := len(a.samples)
	first, last := a.samples[0], a.samples[n-1]
	fmt.Printf("\n| Archiving under pgbench, %d clients at full speed for %d s | Result |\n|---|---|\n", a.clients, n)
	fmt.Printf("| Transactions | %s a second |\n", a.tps)
	fmt.Printf("| WAL written | %.1f MiB a second |\n", float64(last.position-first.position)/mebibyte/float64(n-1))
	fmt.Printf("| Segments filled | %d |\n", last.position/segmentBytes-first.position/segmentBytes)
	fmt.Printf("| Segments archived | %d, with %d failures |\n", last.archived-first.archived, last.failed-first.failed)
	fmt.Printf("| Most segments waiting | %d in the first half, %d in the second |\n", worst(a.samples[:n/2]).waiting, worst(a.samples[n/2:]).waiting)
	fmt.Printf("| Segments waiting at the end | %d |\n", last.waiting)
	fmt.Printf("| Longest wait of a segment | %d s |\n", worst(a.samples).oldestSeconds)
}

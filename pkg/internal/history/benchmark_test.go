package history

import (
	"syscall"
	"testing"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// BenchmarkScan reads WAL of small records, which cost the most for their size, from local files.
func BenchmarkScan(b *testing.B) {
	s := newServer(b, 18)
	s.in("postgres", "CREATE TABLE accounts (n int PRIMARY KEY, balance int)")
	first := s.begin()
	s.in("postgres", "INSERT INTO accounts SELECT generate_series(1, 200000), 0",
		"DO $$ BEGIN FOR i IN 1..200000 LOOP UPDATE accounts SET balance = 1 WHERE n = i; COMMIT; END LOOP; END $$")
	end := s.nextSegment()
	size, before := (end-first)*postgres.SegmentBytes, cpuTime(b)
	for b.Loop() {
		scanner := NewScanner(agentapi.HistoryQuery{Limit: 50}, s.major, noCatalog{})
		scanner.Begin(0)
		s.readUntil(first, end, scanner.Add)
		if events := scanner.Finish().Events; len(events) != 1 {
			b.Fatalf("it finds %+v", events)
		}
	}
	b.ReportMetric(float64(size>>20), "MiB")
	b.ReportMetric(float64(size>>20)*float64(b.N)/(cpuTime(b)-before).Seconds(), "MiB/CPU-s")
}

// cpuTime is that of this process, and so leaves out the server.
func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

package main

import (
	"fmt"
	"log"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/howdah-operator/howdah/test/framework/controlplane"
)

const (
	mebibyte     = 1 << 20
	scrapePeriod = 30 * time.Second
)

// usage is what the kernel has counted for a process. Anonymous memory is the process's own. Resident memory adds the
// pages of the program's file, which the kernel can drop and read again.
type usage struct{ anonymousMiB, residentMiB, peakMiB, cpuSeconds float64 }

func usageOf(operator *controlplane.Operator) (usage, error) {
	process, err := procfs.NewProc(operator.PID())
	if err != nil {
		return usage{}, err
	}
	status, err := process.NewStatus()
	if err != nil {
		return usage{}, err
	}
	stat, err := process.Stat()
	return usage{
		anonymousMiB: float64(status.RssAnon) / mebibyte, residentMiB: float64(status.VmRSS) / mebibyte,
		peakMiB: float64(status.VmHWM) / mebibyte, cpuSeconds: stat.CPUTime(),
	}, err
}

// watchUsage returns the usage at the end, but with the most memory of any second. It scrapes the operator
// as Prometheus would.
func (f *fleet) watchUsage(duration time.Duration) (u usage, err error) {
	var most usage
	for passed := time.Duration(0); passed < duration && err == nil; passed += time.Second {
		if passed%scrapePeriod == 0 {
			if _, err := f.operator.Scrape(f.ctx); err != nil {
				return u, err
			}
		}
		time.Sleep(time.Second)
		u, err = usageOf(f.operator)
		most.anonymousMiB, most.residentMiB = max(most.anonymousMiB, u.anonymousMiB), max(most.residentMiB, u.residentMiB)
	}
	u.anonymousMiB, u.residentMiB = most.anonymousMiB, most.residentMiB
	return u, err
}

// measureEmpty runs an operator for a namespace that holds nothing.
func (f *fleet) measureEmpty() (err error) {
	if f.operator, err = f.startOperator("--namespace=default", "--leader-election-namespace=howdah-system"); err != nil {
		return err
	}
	defer f.operator.Kill()
	if _, err := f.settle(); err != nil {
		return err
	}
	if f.empty, err = f.watchUsage(5 * time.Second); err != nil {
		return err
	}
	_, err = f.audit.take()
	return err
}

// probeRound is the time in which the operator calls every agent once.
func (f *fleet) probeRound() time.Duration {
	return max(36*time.Second, time.Duration(f.size)*60*time.Millisecond)
}

func (f *fleet) measureIdle(results *table) error {
	// An agent's first call belongs to its start.
	agents := &f.fakes.agents
	if err := f.await("a call to every agent", func() bool { return agents.called.Load() == int64(f.size*members) }); err != nil {
		return err
	}
	duration, calls, connections := f.probeRound(), agents.calls.Load(), agents.connections.Load()
	before, err := usageOf(f.operator)
	if err != nil {
		return err
	}
	after, err := f.watchUsage(duration)
	if err != nil {
		return err
	}
	seen, err := f.audit.take()
	log.Print(seen)
	results.add("Requests when idle", "%d in %.0f s", seen.total(), duration.Seconds())
	results.add("Calls to agents when idle", "%d, with %d new connections",
		agents.calls.Load()-calls, agents.connections.Load()-connections)
	results.add("CPU when idle", "%.2f%% of a core", 100*(after.cpuSeconds-before.cpuSeconds)/duration.Seconds())
	results.add("Anonymous memory when idle", "%.1f MiB", after.anonymousMiB)
	results.add("The same, less an empty operator's", "%.0f KiB a cluster", (after.anonymousMiB-f.empty.anonymousMiB)*1024/float64(f.size))
	results.add("Resident memory when idle", "%.1f MiB", after.residentMiB)
	results.add("Peak resident memory since the start", "%.0f MiB", after.peakMiB)
	return err
}

// replaceOperator ends the one that runs before it starts another.
func (f *fleet) replaceOperator(flags ...string) (err error) {
	if err := f.operator.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	<-f.operator.Done()
	next, err := f.startOperator(flags...)
	if err == nil {
		f.operator = next
	}
	return err
}

// restart starts an operator that syncs everything again every few seconds, so that resyncs are measured too.
func (f *fleet) restart(results *table) error {
	if err := f.replaceOperator("--resync-period=10s"); err != nil {
		return err
	}
	seen, err := f.settle()
	if err != nil {
		return err
	}
	log.Print(seen)
	results.add("Writes after a restart", "%d", seen.writes())
	syncsBefore, tookBefore, err := f.syncs()
	if err != nil {
		return err
	}
	time.Sleep(25 * time.Second)
	syncs, took, err := f.syncs()
	if err != nil {
		return err
	}
	if seen, err = f.audit.take(); err != nil {
		return err
	}
	log.Print(seen)
	results.add("Requests in two full resyncs", "%d", seen.total())
	results.add("A sync that changes nothing", "%.2f ms, of %d", 1000*(took-tookBefore)/float64(syncs-syncsBefore), syncs-syncsBefore)
	u, err := usageOf(f.operator)
	results.add("Peak resident memory since the restart", "%.0f MiB", u.peakMiB)
	return err
}

// syncs returns the number of PGClusters' syncs, and their seconds.
func (f *fleet) syncs() (count uint64, seconds float64, _ error) {
	metrics, err := f.operator.Scrape(f.ctx)
	for _, m := range metrics["howdah_operator_sync_duration_seconds"].GetMetric() {
		if m.GetLabel()[0].GetValue() == "pgcluster" {
			count, seconds = count+m.GetHistogram().GetSampleCount(), seconds+m.GetHistogram().GetSampleSum()
		}
	}
	return count, seconds, err
}

// addUnrelated compares an operator before unrelated objects are added, the same one after, and one that starts with them there.
func (f *fleet) addUnrelated(results *table, n int) error {
	if n == 0 {
		return nil
	}
	var resident, anonymous []float64
	for _, step := range []func() error{
		func() error { return f.replaceOperator() },
		func() error { return each(n, f.addUnrelatedObjects) },
		func() error { return f.replaceOperator() },
	} {
		if err := step(); err != nil {
			return err
		}
		time.Sleep(scrapePeriod) // for the work of starting to end
		u, err := f.watchUsage(15 * time.Second)
		if err != nil {
			return err
		}
		resident, anonymous = append(resident, u.residentMiB), append(anonymous, u.anonymousMiB)
	}
	results.add(fmt.Sprintf("Anonymous memory before %d unrelated Secrets and as many Pods, after, and after a restart", n),
		"%.1f, %.1f, %.1f MiB", anonymous[0], anonymous[1], anonymous[2])
	results.add("Resident memory at the same times", "%.1f, %.1f, %.1f MiB", resident[0], resident[1], resident[2])
	return nil
}

func (f *fleet) addUnrelatedObjects(i int) error {
	key := cache.NewObjectName(f.key(i).Namespace, fmt.Sprint("other", i))
	if err := f.addSecret(key, "value", make([]byte, 4<<10)); err != nil {
		return err
	}
	_, err := f.kube.CoreV1().Pods(key.Namespace).Create(f.ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: key.Name}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web"}}},
	}, metav1.CreateOptions{})
	return err
}

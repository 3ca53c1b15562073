//go:build lab

// Command upgrade measures the gap in writes during a major upgrade, by size and by durability. It then checks that
// every member holds the rows that were there before.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/test/bench/dataset"
	"github.com/howdah-operator/howdah/test/framework/harness"
)

const header = "\n| Size | Durability | Gap | Against the first size | Of the gap, until the new system is recorded | " +
	"From the edit to Completed | Standbys upgraded in place |\n|---|---|---|---|---|---|---|\n"

// shape is the cluster of one run.
type shape struct {
	mib, tables, members int
	durability           string
}

type result struct {
	size                          string
	gap, untilRecorded, completed time.Duration
	inPlace                       int
}

func main() {
	sizes := flag.String("sizes", "100,1024", "sizes of the database, in MiB")
	modes := flag.String("durabilities", "Required,Preferred", "values of spec.durability")
	tables := flag.Int("tables", 20, "how many tables hold the rows, at every size")
	members := flag.Int("members", 3, "how many members the cluster has")
	flag.Parse()
	harness.Main(func(lab *harness.Lab) {
		lab.Must(harness.Expect(*tables >= 1 && *tables <= 20_000, "-tables must be from 1 to 20000"))
		lab.Must(harness.Expect(*members >= 2 && *members <= 5, "-members must be from 2 to 5"))
		lab.LoadImage("postgres-15")
		table, firstGap := header, map[string]time.Duration{}
		for size := range strings.SplitSeq(*sizes, ",") {
			mib, err := strconv.Atoi(size)
			lab.Must(errors.Join(err, harness.Expect(mib > 0 && mib <= 16384, "-sizes must be from 1 to 16384")))
			for mode := range strings.SplitSeq(*modes, ",") {
				r := measure(lab, shape{mib: mib, tables: *tables, members: *members, durability: mode})
				if firstGap[mode] == 0 {
					firstGap[mode] = r.gap
				}
				row := fmt.Sprintf("| %s | %s | %.1f s | %.2f | %.1f s | %.0f s | %d of %d |\n", r.size, mode, r.gap.Seconds(),
					r.gap.Seconds()/firstGap[mode].Seconds(), r.untilRecorded.Seconds(), r.completed.Seconds(), r.inPlace, *members-1)
				fmt.Print(row)
				table += row
			}
		}
		fmt.Print(table)
	})
}

// bench is a cluster whose steps may take longer than the harness allows.
type bench struct {
	*harness.Cluster
	shape
}

func (b bench) patience() time.Duration {
	return harness.Patience * time.Duration(2+b.mib/1024+b.tables/1000)
}

func (b bench) psql(pod, script string) string {
	ctx, cancel := context.WithTimeout(b.Context(), b.patience())
	defer cancel()
	out, err := b.Script(ctx, pod, script)
	b.Must(err)
	return out
}

func (b bench) checksums(pod string) string {
	var script strings.Builder
	for n := range b.tables {
		script.WriteString(dataset.Checksum(n) + ";\n")
	}
	return b.psql(pod, script.String())
}

// load adds the standbys last, since cloning the rows is quicker than streaming them.
func load(lab *harness.Lab, s shape) bench {
	b := bench{shape: s, Cluster: lab.Create(harness.Version15, harness.Members(1), func(spec *v1alpha1.PGClusterSpec) {
		spec.Storage.Size = *resource.NewQuantity(int64(1024+s.mib*3/2+s.tables/10)<<20, resource.BinarySI)
	})}
	statements := append(dataset.Statements(int64(s.mib)<<20, s.tables), dataset.Vacuum, "CHECKPOINT;")
	b.psql(b.Primary().Name, strings.Join(statements, ";\n"))
	b.Edit(fmt.Sprintf(`{"members": %d, "durability": %q}`, s.members, s.durability))
	b.AwaitWithin(b.patience(), "the standbys to be cloned", func() error {
		cluster, err := b.Get()
		if err != nil {
			return err
		}
		return harness.Expect(int(cluster.Status.ReadyMembers) == s.members, "%d members are ready", cluster.Status.ReadyMembers)
	})
	return b
}

func measure(lab *harness.Lab, s shape) (r result) {
	b := load(lab, s)
	before := b.AwaitHealthy()
	r.size = b.SQL(before.Primary, "SELECT pg_size_pretty(pg_database_size('app'))")
	rows, inodes := b.checksums(before.Primary), b.Inodes(dataset.Table(0))

	w := b.StartWriter(b.URI())
	edited := time.Now()
	b.RaiseVersion()
	b.AwaitUpgrade(v1alpha1.UpgradeUpgrading)
	b.AwaitRecord("the new system", func(r harness.Record) bool { return r.SystemID != before.SystemID })
	recorded := time.Now()
	stopped := edited
	for _, a := range w.Attempts() {
		if a.Fresh && a.Acknowledged() && a.End.Before(recorded) {
			stopped = a.End
		}
	}
	b.AwaitUpgrade(v1alpha1.UpgradeCompleted)
	r.untilRecorded, r.completed = recorded.Sub(stopped), time.Since(edited)
	w.AwaitCommit()
	r.gap = harness.Gap(w.Attempts(), edited, time.Now())
	w.Stop()
	w.Verify()

	b.AwaitSameData(harness.Ledger)
	for _, pod := range b.Pods() {
		b.Must(harness.Expect(b.checksums(pod.Name) == rows, "the rows of %s are not those from before the upgrade", pod.Name))
	}
	after := b.Inodes(dataset.Table(0))
	for _, pod := range b.Standbys() {
		if after[pod.Name] == inodes[pod.Name] {
			r.inPlace++
		}
	}
	b.Remove()
	b.AwaitNoPods()
	return r
}

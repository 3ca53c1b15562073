//go:build lab

// Command clone times the cloning of a member beside pg_basebackup, and the return of a primary that has crashed.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/test/bench/dataset"
	"github.com/howdah-operator/howdah/test/framework/harness"
)

const (
	mebibyte, gibibyte = 1 << 20, 1 << 30
	// bytesPerTable is what even an empty table takes, with its indexes, its maps and its rows in the catalog.
	bytesPerTable = 100 << 10
	volumeDir     = "/var/lib/howdah"
	// stepTimeout ends a step that is stuck.
	stepTimeout = time.Hour
)

type bench struct {
	*harness.Cluster
	tables int
	// report is the rows of the table of results.
	report strings.Builder
}

func main() {
	sizeText := flag.String("size", "1Gi", "size of the rows, from 64Mi to 16Gi")
	tables := flag.Int("tables", 2000, "how many tables hold them, up to 50000")
	primaryOnly := flag.Bool("primary-only", false, "only clone the primary, which needs room for 3 copies and not 4")
	flag.Parse()
	harness.Main(func(lab *harness.Lab) {
		quantity, err := resource.ParseQuantity(*sizeText)
		size := quantity.Value()
		lab.Must(harness.Expect(err == nil && size >= 64*mebibyte && size <= 16*gibibyte, "-size must be from 64Mi to 16Gi"))
		lab.Must(harness.Expect(*tables >= 1 && *tables <= 50_000, "-tables must be from 1 to 50000"))

		b := load(lab, size, *tables)
		primary := b.Primary().Name
		second := b.clone(func() { b.Scale(2) }, memberName(primary, 1))
		baseline := b.baseBackup(memberName(primary, 1))
		fmt.Fprintf(&b.report, "| `pg_basebackup` | %.1f s | 1 | | |\n", baseline.Seconds())
		b.add("A new member, from the primary", second, baseline)
		var rejoined string
		if !*primaryOnly {
			third := memberName(primary, 2)
			b.add("A new member, from a standby", b.clone(func() { b.Scale(3) }, third), baseline)
			b.add("Onto an old volume", b.clone(func() { b.Inject(b.PromoteByHand(b.Pod(third))) }, third), baseline)
			rejoined = b.rejoin()
		}
		fmt.Printf("\n| %s in %d tables | Time | Times as fast | From | Copied |\n|---|---|---|---|---|\n%s%s",
			b.SQL(b.Primary().Name, "SELECT pg_size_pretty(pg_database_size('app'))"), *tables, &b.report, rejoined)
	})
}

func memberName(first string, ordinal int) string {
	return strings.TrimSuffix(first, "0") + strconv.Itoa(ordinal)
}

// load makes a cluster of one member, whose tables have been vacuumed and so have their maps.
func load(lab *harness.Lab, size int64, tables int) *bench {
	// A volume also takes the WAL, and pg_basebackup's copy.
	volume := resource.NewQuantity(5*(size+int64(tables)*bytesPerTable)/2/mebibyte*mebibyte+gibibyte, resource.BinarySI)
	c := lab.Create(harness.Members(1), func(spec *v1alpha1.PGClusterSpec) { spec.Storage.Size = *volume })
	b, primary, scripts := &bench{Cluster: c, tables: tables}, c.Primary().Name, dataset.Statements(size, tables)
	var loading sync.WaitGroup
	var errs [2]error
	for i, half := range [][]string{scripts[:tables/2], scripts[tables/2:]} {
		loading.Go(func() { errs[i] = b.longSQL(primary, "SET synchronous_commit = off;\n"+strings.Join(half, ";\n")) })
	}
	loading.Wait()
	b.Must(errors.Join(errs[:]...))
	b.Must(b.longSQL(primary, dataset.Vacuum))
	return b
}

// exec runs a program in a pod, which may take longer than the harness allows one.
func (b *bench) exec(pod string, argv ...string) error {
	ctx, cancel := context.WithTimeout(b.Context(), stepTimeout)
	defer cancel()
	args := []string{"exec", pod, "--container=" + harness.Container, "--"}
	_, err := b.Kubectl(ctx, "", append(args, argv...)...)
	return err
}

func (b *bench) longSQL(pod, sql string) error {
	ctx, cancel := context.WithTimeout(b.Context(), stepTimeout)
	defer cancel()
	_, err := b.Script(ctx, pod, sql)
	return err
}

// settle writes out what earlier steps left in memory, so that no step pays for another. It reads the files too, so
// that every copy finds them equally cached.
func (b *bench) settle() {
	for _, pod := range b.Pods() {
		b.Must(b.longSQL(pod.Name, "CHECKPOINT"))
		b.Must(b.exec(pod.Name, "sync", "--file-system", volumeDir))
		b.Must(b.exec(pod.Name, "sh", "-c", `find "$1" -path '*/base/*' -type f -exec cat {} + >/dev/null`, "sh", volumeDir))
	}
}

// verify compares the rows of some tables, spread over all of them, with the primary's.
func (b *bench) verify(pod string) {
	const samples = 20
	for n := 0; n < b.tables; n += max(b.tables/samples, 1) {
		b.AwaitSQL(pod, dataset.Checksum(n), b.SQL(b.Primary().Name, dataset.Checksum(n)))
	}
}

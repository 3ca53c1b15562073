//go:build lab

// Command restore times the restore of one database, and measures its scratch space: first with the database alone in its
// cluster, and then with ten times as much data in another.
package main

import (
	"context"
	"flag"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/test/bench/dataset"
	"github.com/howdah-operator/howdah/test/framework/harness"
)

const (
	mebibyte, gibibyte = 1 << 20, 1 << 30
	tables             = 10
)

type bench struct {
	*harness.Cluster
	// stepTimeout ends a step that is stuck.
	stepTimeout time.Duration
}

func main() {
	sizeText := flag.String("size", "256Mi", "size of the restored database, from 16Mi to 2Gi")
	factor := flag.Int64("factor", 10, "how many times as much data the other database gets")
	runs := flag.Int("runs", 3, "how often each restore is timed")
	flag.Parse()
	harness.Main(func(lab *harness.Lab) {
		quantity, err := resource.ParseQuantity(*sizeText)
		size := quantity.Value()
		lab.Must(harness.Expect(err == nil && size >= 16*mebibyte && size <= 2*gibibyte, "-size must be from 16Mi to 2Gi"))
		lab.Must(harness.Expect(*factor >= 1 && *factor <= 20, "-factor must be from 1 to 20"))
		lab.Must(harness.Expect(*runs >= 1 && *runs <= 20, "-runs must be from 1 to 20"))

		c := lab.Prepare(harness.Members(1), harness.WithBackups, func(spec *v1alpha1.PGClusterSpec) {
			spec.Storage.Size = *resource.NewQuantity(2*(*factor+2)*size+2*gibibyte, resource.BinarySI)
		})
		c.GrantRepository()
		c.Apply()
		c.AwaitHealthy()
		b := bench{c, harness.Patience * time.Duration(2+*factor*size/gibibyte)}
		b.load("orders", size)
		alone := b.measure("alone", *runs)
		b.load("others", *factor*size)
		beside := b.measure("beside", *runs)

		fmt.Printf("\n| A database of %d MiB | The cluster's backup | From the command to its end | Scratch space used | Scratch volume |\n|---|---|---|---|---|\n", size/mebibyte)
		fmt.Printf("| Alone | %s |\n| Beside %d times as much | %s |\n", alone, *factor, beside)
	})
}

func (b bench) psql(database string, statements ...string) string {
	ctx, cancel := context.WithTimeout(b.Context(), b.stepTimeout)
	defer cancel()
	out, err := b.Kubectl(ctx, strings.Join(statements, ";\n"), "exec", "--stdin", b.Primary().Name, "--container="+harness.Container, "--",
		"psql", "-XAtq", "--dbname="+database, "--set=ON_ERROR_STOP=1")
	b.Must(err)
	return out
}

func (b bench) howdah(command string, args ...string) {
	ctx, cancel := context.WithTimeout(b.Context(), b.stepTimeout)
	defer cancel()
	_, err := b.Howdah(ctx, command, args...)
	b.Must(err)
}

func (b bench) load(database string, bytes int64) {
	b.psql("postgres", "CREATE DATABASE "+database)
	b.psql(database, append(dataset.Statements(bytes, tables), dataset.Vacuum)...)
}

func (b bench) checksums(database string) string {
	var queries []string
	for n := range tables {
		queries = append(queries, dataset.Checksum(n))
	}
	return b.psql(database, queries...)
}

// measure takes a backup, restores the latest state from it, and returns the cells of a row. The time is the median.
func (b bench) measure(name string, runs int) string {
	b.howdah("backup", "--name="+name, "--type=Full")
	backup, err := b.API.HowdahV1alpha1().PGBackups(b.Namespace).Get(b.Context(), name, metav1.GetOptions{})
	b.Must(err)
	want := b.checksums("orders")
	var times []time.Duration
	var status v1alpha1.PGRestoreStatus
	for run := range runs {
		b.psql("postgres", "CHECKPOINT")
		restoreName, start := fmt.Sprint(name, run), time.Now()
		b.howdah("restore", "--database=orders", "--as=restored", "--name="+restoreName)
		times = append(times, time.Since(start))
		restore, err := b.API.HowdahV1alpha1().PGRestores(b.Namespace).Get(b.Context(), restoreName, metav1.GetOptions{})
		b.Must(err)
		status = restore.Status
		b.Must(harness.Expect(b.checksums("restored") == want && status.Attempts == 1, "the rows differ, or it took %d attempts", status.Attempts))
		fmt.Printf("%s: %.1f s\n", restoreName, times[run].Seconds())
		b.psql("postgres", "DROP DATABASE restored WITH (FORCE)")
		// The next run must not replay the WAL of this one's load.
		if run < runs-1 {
			b.howdah("backup", "--name="+restoreName, "--type=Incremental")
		}
	}
	return fmt.Sprintf("%d MiB | %.1f s | %d MiB | %s", backup.Status.DatabaseBytes/mebibyte, harness.Median(times).Seconds(),
		status.ScratchUsed.Value()/mebibyte, status.ScratchSize)
}

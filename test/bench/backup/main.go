//go:build lab

// Command backup times a full backup and its restore, beside pg_basebackup with gzip on the same server. Then it
// watches how much WAL waits to be archived while pgbench runs at full speed.
package main

import (
	"context"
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

const (
	mebibyte, gibibyte = 1 << 20, 1 << 30
	// bytesPerTable is what a table's files and its rows in the catalogs take at least.
	bytesPerTable = 64 << 10
	// volumeDir is where a member's volume is mounted.
	volumeDir = "/var/lib/howdah"
)

// bench is the cluster that is backed up. It has one member, so no standby uses CPU or slows commits.
type bench struct {
	*harness.Cluster
	pod    string
	tables int
	// checksums are those of the source's tables.
	checksums string
	// stepTimeout ends a step that is stuck.
	stepTimeout time.Duration
}

func main() {
	sizeText := flag.String("size", "1Gi", "size of the database, from 64Mi to 16Gi")
	tables := flag.Int("tables", 2000, "how many tables it has, each with two indexes")
	standby := flag.Bool("standby", false, "also add a standby, and time a full backup on that")
	level := flag.Int("gzip-level", 6, "pg_basebackup's level of compression; 6 is that of its --gzip")
	seconds := flag.Int("seconds", 60, "how long pgbench runs; 0 leaves archiving out")
	clients := flag.Int("clients", 8, "how many clients pgbench has")
	flag.Parse()
	harness.Main(func(lab *harness.Lab) {
		quantity, err := resource.ParseQuantity(*sizeText)
		size := quantity.Value()
		lab.Must(harness.Expect(err == nil && size >= 64*mebibyte && size <= 16*gibibyte, "-size must be from 64Mi to 16Gi"))
		lab.Must(harness.Expect(*level >= 1 && *level <= 9, "-gzip-level must be from 1 to 9"))
		lab.Must(harness.Expect(*seconds == 0 || *seconds >= 10 && *seconds <= 600, "-seconds must be 0, or from 10 to 600"))
		lab.Must(harness.Expect(*tables >= 1 && *tables <= 50_000, "-tables must be from 1 to 50000"))
		lab.Must(harness.Expect(*clients >= 1 && *clients <= 64, "-clients must be from 1 to 64"))

		b := load(lab, size, *tables)
		// The first backup starts the lab's S3, and leaves both sides the same warm cache.
		b.enableBackups()
		theirs := b.baseBackup(*level)
		ours, databaseBytes := b.backUp(backupName, b.pod)
		unpacked := b.unpack()
		fromApply, fromStart := b.restore()

		fmt.Printf("\n| %d MiB in %d tables | Howdah, with S3 | pg_basebackup, gzip level %d, with a local volume | Times as fast |\n|---|---|---|---|\n",
			databaseBytes/mebibyte, *tables, *level)
		compare("Full backup, from the command to its end", ours.took, theirs.took)
		compare("Restore, from a running container to a server that takes writes", fromStart, unpacked)
		fmt.Printf("| Restore, from apply, with a new pod and volume | %.1f s | – | – |\n", fromApply.Seconds())
		fmt.Printf("| Size of the backup | %d MiB | %d MiB | – |\n", ours.bytes/mebibyte, theirs.bytes/mebibyte)
		if *seconds > 0 {
			b.archiveUnderLoad(*seconds, *clients).print()
		}
		if *standby {
			took := b.backUpOnStandby().took
			fmt.Printf("\nA full backup on a standby took %.1f s, %.2f times as long as on the primary.\n", took.Seconds(), took.Seconds()/ours.took.Seconds())
		}
	})
}

func compare(what string, ours, theirs time.Duration) {
	fmt.Printf("| %s | %.1f s | %.1f s | %.2f |\n", what, ours.Seconds(), theirs.Seconds(), theirs.Seconds()/ours.Seconds())
}

// load makes a cluster with that many bytes in that many tables. It has no backups yet, so the load is not archived.
func load(lab *harness.Lab, size int64, tables int) *bench {
	// The volume also takes the WAL, and pg_basebackup's copy, packed and unpacked.
	volume := resource.NewQuantity(3*(size+int64(tables)*bytesPerTable)+4*gibibyte, resource.BinarySI)
	c := lab.Create(harness.Members(1), func(spec *v1alpha1.PGClusterSpec) { spec.Storage.Size = *volume })
	b := &bench{
		Cluster: c, pod: c.Primary().Name, tables: tables,
		stepTimeout: harness.Patience * time.Duration(2+size/gibibyte+int64(tables)/2000),
	}
	statements := append(dataset.Statements(size, tables), dataset.Vacuum)
	b.timed("Loading", func() { b.psql(c, b.pod, strings.Join(statements, ";\n")) })
	b.checksums = b.checksumsOf(c, b.pod)
	return b
}

// try runs a program in the source's pod, which may take longer than the harness allows one.
func (b *bench) try(limit time.Duration, stdin string, argv ...string) (string, error) {
	ctx, cancel := context.WithTimeout(b.Context(), limit)
	defer cancel()
	args := []string{"exec", b.pod, "--container=" + harness.Container, "--stdin=" + strconv.FormatBool(stdin != ""), "--"}
	return b.Kubectl(ctx, stdin, append(args, argv...)...)
}

func (b *bench) run(argv ...string) string {
	out, err := b.try(b.stepTimeout, "", argv...)
	b.Must(err)
	return out
}

// timed first writes out what earlier steps left in memory, so that no step pays for another.
func (b *bench) timed(what string, step func()) time.Duration {
	b.run("psql", "-Xq", "--command=CHECKPOINT")
	b.run("sync", "--file-system", volumeDir)
	start := time.Now()
	step()
	took := time.Since(start)
	fmt.Printf("%s: %.1f s\n", what, took.Seconds())
	return took
}

// psql runs a script in the database app, from a pod of either cluster.
func (b *bench) psql(c *harness.Cluster, pod, script string, flags ...string) string {
	ctx, cancel := context.WithTimeout(c.Context(), b.stepTimeout)
	defer cancel()
	out, err := c.Script(ctx, pod, script, flags...)
	c.Must(err)
	return out
}

func (b *bench) checksumsOf(c *harness.Cluster, pod string, flags ...string) string {
	var script strings.Builder
	for n := range b.tables {
		script.WriteString(dataset.Checksum(n) + ";\n")
	}
	return b.psql(c, pod, script.String(), flags...)
}

// expectAllRows takes the checksums of a restored server.
func (b *bench) expectAllRows(server, checksums string) {
	b.Must(harness.Expect(checksums == b.checksums, "the rows of %s are not the source's", server))
}

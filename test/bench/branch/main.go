//go:build lab

// Command branch times a branch from the command to Ready, on volumes that can be cloned, beside a restore of the same cluster.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/test/bench/dataset"
	"github.com/howdah-operator/howdah/test/framework/harness"
)

const (
	mebibyte, gibibyte = 1 << 20, 1 << 30
	tables             = 40
)

// bench is the source, which has a standby and a full backup.
type bench struct {
	*harness.Cluster
	// checksum is that of the last table.
	checksum string
	// stepTimeout ends a step that is stuck.
	stepTimeout time.Duration
}

func main() {
	sizes := flag.String("sizes", "1Gi,10Gi", "sizes of the database, each from 64Mi to 16Gi")
	runs := flag.Int("runs", 3, "how many branches to time at each size, in the source's namespace and in another")
	flag.Parse()
	harness.Main(func(lab *harness.Lab) {
		lab.Must(harness.Expect(*runs >= 1 && *runs <= 20, "-runs must be from 1 to 20"))
		table := "\n| Database | Branch | Branch in another namespace | Restore | Restore ÷ branch |\n|---|---|---|---|---|\n"
		for text := range strings.SplitSeq(*sizes, ",") {
			size, err := resource.ParseQuantity(text)
			lab.Must(harness.Expect(err == nil && size.Value() >= 64*mebibyte && size.Value() <= 16*gibibyte, "-sizes must each be from 64Mi to 16Gi"))
			b := load(lab, size.Value())
			other := lab.NewSpace("branch")
			var here, there []time.Duration
			for run := range *runs {
				name := fmt.Sprint("branch", run)
				here, there = append(here, b.branch(b.Space, name)), append(there, b.branch(other, name))
			}
			restore := b.restore()
			table += fmt.Sprintf("| %s | %s | %s | %.1f s | %.1f |\n", text, spread(here), spread(there), restore.Seconds(),
				restore.Seconds()/harness.Median(here).Seconds())
			b.Remove()
			b.AwaitNoPods()
		}
		fmt.Print(table)
	})
}

func spread(times []time.Duration) string {
	return fmt.Sprintf("%.1f s (%.1f–%.1f)", harness.Median(times).Seconds(), slices.Min(times).Seconds(), slices.Max(times).Seconds())
}

// load fills one member before it adds the standby and the backups, so that the load is neither streamed nor archived.
func load(lab *harness.Lab, size int64) *bench {
	c := lab.Create(harness.Members(1), harness.OnCloningStorage, harness.AdmitBranches, func(spec *v1alpha1.PGClusterSpec) {
		spec.Storage.Size = *resource.NewQuantity(size+size/2+4*gibibyte, resource.BinarySI)
	})
	b := &bench{Cluster: c, stepTimeout: harness.Patience * time.Duration(2+size/gibibyte)}
	b.psql(c.Space, c.Primary().Name, strings.Join(append(dataset.Statements(size, tables), dataset.Vacuum, "CHECKPOINT"), ";\n"))
	b.checksum = b.psql(c.Space, c.Primary().Name, dataset.Checksum(tables-1))
	c.GrantRepository()
	harness.WithBackups(&c.Manifest.Spec)
	c.Scale(2)
	b.await(c, "the standby", func(status v1alpha1.PGClusterStatus) bool { return status.ReadyMembers == 2 })
	patch, err := json.Marshal(map[string]any{"spec": map[string]any{"backup": c.Manifest.Spec.Backup}})
	c.Must(err)
	b.kubectl(c.Space, "patch", "pgcluster", harness.Name, "--type=merge", "--patch="+string(patch))
	b.await(c, "the first backup", func(status v1alpha1.PGClusterStatus) bool {
		return status.Backup != nil && status.Backup.LastBackup != ""
	})
	c.AwaitHealthy()
	return b
}

func (b *bench) await(c *harness.Cluster, what string, done func(v1alpha1.PGClusterStatus) bool) {
	c.AwaitWithin(b.stepTimeout, what, func() error {
		cluster, err := c.Get()
		if err != nil {
			return err
		}
		return harness.Expect(done(cluster.Status), "it is %+v", meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConditionReady))
	})
}

func (b *bench) kubectl(in *harness.Space, args ...string) {
	_, err := in.Kubectl(b.Context(), "", args...)
	b.Must(err)
}

func (b *bench) psql(in *harness.Space, pod, script string) string {
	ctx, cancel := context.WithTimeout(b.Context(), b.stepTimeout)
	defer cancel()
	out, err := in.Kubectl(ctx, script, "exec", "--stdin", pod, "--container="+harness.Container, "--", "psql", "-XAtq", "--dbname=app", "--set=ON_ERROR_STOP=1")
	b.Must(err)
	return out
}

// timed first writes out what earlier steps left in memory, so that no step pays for another.
func (b *bench) timed(what string, step func()) time.Duration {
	_, err := harness.Run(b.Context(), "", "sync")
	b.Must(err)
	start := time.Now()
	step()
	took := time.Since(start)
	fmt.Printf("%s: %.1f s\n", what, took.Seconds())
	return took
}

// branch times the command, which returns once the branch is Ready, and then deletes the branch.
func (b *bench) branch(in *harness.Space, name string) time.Duration {
	took := b.timed("howdah branch, into "+in.Namespace, func() {
		ctx, cancel := context.WithTimeout(b.Context(), b.stepTimeout)
		defer cancel()
		_, err := b.Howdah(ctx, "branch", "--name="+name, "--to-namespace="+in.Namespace)
		b.Must(err)
	})
	branch, err := b.API.HowdahV1alpha1().PGClusters(in.Namespace).Get(b.Context(), name, metav1.GetOptions{})
	b.Must(err)
	b.Must(harness.Expect(branch.Status.Branch.Method == v1alpha1.BranchVolumeClone, "the branch is %+v", branch.Status.Branch))
	b.expectRows(in, branch.Status.Primary)
	b.kubectl(in, "delete", "pgcluster", name, "--cascade=foreground")
	return took
}

// restore times a cluster of one member on the same storage, from the backup and the little WAL after it.
func (b *bench) restore() time.Duration {
	c := b.Prepare(harness.Members(1), harness.OnCloningStorage, func(spec *v1alpha1.PGClusterSpec) {
		spec.Storage.Size = b.Manifest.Spec.Storage.Size
		spec.Bootstrap.Restore = &v1alpha1.Restore{Source: v1alpha1.RestoreSource{
			Archive: &v1alpha1.ArchiveSource{Namespace: b.Namespace, Cluster: harness.Name, Repository: harness.Repository()},
		}}
	})
	c.GrantRepository()
	took := b.timed("The restore", func() {
		c.Apply()
		b.await(c, "the restore", func(status v1alpha1.PGClusterStatus) bool {
			return meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady)
		})
	})
	b.expectRows(c.Space, c.Primary().Name)
	c.Remove()
	c.AwaitNoPods()
	return took
}

func (b *bench) expectRows(in *harness.Space, pod string) {
	b.Must(harness.Expect(b.psql(in, pod, dataset.Checksum(tables-1)) == b.checksum, "the rows of %s are not the source's", pod))
}

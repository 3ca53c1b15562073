//go:build lab

package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
)

// LoadImage builds one of the lab's optional images, if that has not been done, and loads it into the nodes.
func (l *Lab) LoadImage(name string) {
	l.Helper()
	ctx, cancel := context.WithTimeout(l.Context(), 10*time.Minute)
	defer cancel()
	_, err := Run(ctx, "", l.binary, "image", name)
	l.Must(err)
}

// Version15 runs a cluster on the image postgres-15, which has to be loaded.
func Version15(spec *v1alpha1.PGClusterSpec) { OnImage("15")(spec) }

// Edit merges JSON into the spec.
func (c *Cluster) Edit(spec string) {
	c.Helper()
	_, err := c.API.HowdahV1alpha1().PGClusters(c.Namespace).Patch(c.Context(), Name, types.MergePatchType,
		[]byte(`{"spec": `+spec+`}`), metav1.PatchOptions{})
	c.Must(err)
}

// RaiseVersion asks for version 17, in its default image.
func (c *Cluster) RaiseVersion() {
	c.Helper()
	c.Edit(`{"version": 17, "image": null}`)
}

// AwaitUpgrade waits until an upgrade is in one of some phases. It ends the test at one that is stuck in another.
func (c *Cluster) AwaitUpgrade(phases ...v1alpha1.UpgradePhase) (upgrade v1alpha1.UpgradeStatus) {
	c.Helper()
	c.AwaitWithin(3*Patience, fmt.Sprint("the upgrade to be in one of the phases ", phases), func() error {
		cluster, err := c.Get()
		if err != nil || cluster.Status.Upgrade == nil || cluster.Status.ObservedGeneration != cluster.Generation {
			return cmp.Or(err, errors.New("the operator has not taken it up"))
		}
		upgrade = *cluster.Status.Upgrade
		err = Expect(slices.Contains(phases, upgrade.Phase), "it is in phase %s, with the problem %v", upgrade.Phase, upgrade.Problem)
		if upgrade.Problem != nil {
			c.Must(err)
		}
		return err
	})
	return upgrade
}

// Inodes identifies a table's first file on each member, by its inode and the time of its creation. An upgrade in place
// keeps that file, and a clone does not.
func (c *Cluster) Inodes(table string) map[string]string {
	c.Helper()
	inodes := map[string]string{}
	for _, pod := range c.Pods() {
		path := c.SQL(pod.Name, "SELECT current_setting('data_directory') || '/' || pg_relation_filepath('"+table+"')")
		inode, err := c.Kubectl(c.Context(), "", "exec", pod.Name, "--container="+Container, "--", "stat", "--format=%i %w", path)
		c.Must(err)
		inodes[pod.Name] = inode
	}
	return inodes
}

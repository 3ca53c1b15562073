// Package volume provisions a node's PersistentVolumes, each a filesystem of its own.
package volume

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/howdah-operator/howdah/hack/lab/internal/disk"
	"github.com/howdah-operator/howdah/hack/lab/internal/process"
	"github.com/howdah-operator/howdah/hack/lab/internal/site"
)

// Find returns the node that has a volume, and the file behind it. It needs no API server.
func Find(name string) (site.Node, string, error) {
	for _, node := range site.Nodes {
		if names, _ := disks(node); slices.Contains(names, name) {
			return node, file(node, name), nil
		}
	}
	return 0, "", fmt.Errorf("no node has a volume %q: give the name of a PersistentVolume, not of its claim", name)
}

func file(node site.Node, name string) string { return filepath.Join(node.Disks(), name) }

func disks(node site.Node) ([]string, error) {
	entries, err := os.ReadDir(node.Disks())
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

// MountAll mounts the volumes of a node that is starting.
func MountAll(node site.Node) error {
	names, err := disks(node)
	for _, name := range names {
		err = errors.Join(err, disk.Mount(file(node, name), site.VolumePath(name)))
	}
	return err
}

type provisioner struct {
	node    site.Node
	client  kubernetes.Interface
	claims  corelisters.PersistentVolumeClaimLister
	volumes corelisters.PersistentVolumeLister
}

// Run serves the claims that the scheduler assigns to a node. It runs inside that node, until ctx ends.
func Run(ctx context.Context, client kubernetes.Interface, node site.Node) error {
	claims := coreinformers.NewPersistentVolumeClaimInformer(client, metav1.NamespaceAll, 0, nil)
	volumes := coreinformers.NewPersistentVolumeInformer(client, 0, nil)
	loop := process.NewLoop()
	for _, informer := range []cache.SharedIndexInformer{claims, volumes} {
		if _, err := informer.AddEventHandler(loop); err != nil {
			return err
		}
		go informer.RunWithContext(ctx)
	}
	if cache.WaitForCacheSync(ctx.Done(), claims.HasSynced, volumes.HasSynced) {
		p := provisioner{
			node:    node,
			client:  client,
			claims:  corelisters.NewPersistentVolumeClaimLister(claims.GetIndexer()),
			volumes: corelisters.NewPersistentVolumeLister(volumes.GetIndexer()),
		}
		loop.Run(ctx, p.sync)
	}
	return ctx.Err()
}

func (p provisioner) sync(ctx context.Context) error {
	claims, claimsErr := p.claims.List(labels.Everything())
	volumes, volumesErr := p.volumes.List(labels.Everything())
	names, disksErr := disks(p.node)
	err := errors.Join(claimsErr, volumesErr, disksErr)
	if err != nil {
		return err
	}
	w := plan(p.node.String(), claims, volumes, names)
	for _, claim := range w.provision {
		err = errors.Join(err, p.provision(ctx, claim))
	}
	for _, claim := range w.grow {
		err = errors.Join(err, p.grow(ctx, claim))
	}
	for _, v := range w.release {
		if e := p.client.CoreV1().PersistentVolumes().Delete(ctx, v.Name, metav1.DeleteOptions{}); !apierrors.IsNotFound(e) {
			err = errors.Join(err, e)
		}
	}
	for _, name := range w.erase {
		err = errors.Join(err, p.erase(name))
	}
	return err
}

func (p provisioner) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	class, err := p.client.StorageV1().StorageClasses().Get(ctx, ptr.Deref(claim.Spec.StorageClassName, ""), metav1.GetOptions{})
	if err != nil {
		return err
	}
	name := volumeName(claim)
	pooled := class.Parameters[ParameterClones] == "true"
	original, err := p.originalOf(claim, pooled)
	if err != nil {
		return p.refuse(ctx, claim, err)
	}
	if err := p.createDisk(name, size(claim), pooled, original); err != nil {
		return err
	}
	_, err = p.client.CoreV1().PersistentVolumes().Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{annotationProvisionedBy: Provisioner}},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:                      corev1.ResourceList{corev1.ResourceStorage: *capacity(claim)},
			AccessModes:                   claim.Spec.AccessModes,
			StorageClassName:              class.Name,
			PersistentVolumeReclaimPolicy: *class.ReclaimPolicy,
			ClaimRef: &corev1.ObjectReference{
				APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID,
			},
			// Unlike hostPath, a local volume gets the pod's fsGroup.
			PersistentVolumeSource: corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: site.VolumePath(name)}},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
					{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{p.node.String()}},
				}}},
			}},
		},
	}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func capacity(claim *corev1.PersistentVolumeClaim) *resource.Quantity {
	return resource.NewQuantity(size(claim), resource.BinarySI)
}

// createDisk leaves a disk under its name only if it is formatted and mounted, whenever the power is cut. It is a clone of
// the file original, unless that is empty.
func (p provisioner) createDisk(name string, size int64, pooled bool, original string) error {
	final, partial := file(p.node, name), filepath.Join(p.node.Dir(), "partial-disk")
	if _, err := os.Stat(final); err == nil {
		return nil
	}
	publish := os.Rename
	if pooled {
		partial, publish = pooledFile(p.node, name), os.Symlink
	}
	if err := os.MkdirAll(filepath.Dir(partial), 0o700); err != nil {
		return err
	}
	var err error
	if original == "" {
		err = disk.Create(partial, size)
	} else {
		err = disk.Clone(original, partial, size)
	}
	if err != nil {
		return err
	}
	if err := publish(partial, final); err != nil {
		return err
	}
	if err = disk.Mount(final, site.VolumePath(name)); err == nil && original != "" {
		err = disk.Fill(site.VolumePath(name))
	}
	if err != nil {
		return errors.Join(err, p.erase(name))
	}
	return nil
}

func (p provisioner) grow(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	name := claim.Spec.VolumeName
	if err := disk.Grow(file(p.node, name), site.VolumePath(name), size(claim)); err != nil {
		return err
	}
	// The volume comes last: its old capacity is what makes the next pass try again.
	const patch = `{%q: {"capacity": {"storage": %q}}}`
	_, err := p.client.CoreV1().PersistentVolumeClaims(claim.Namespace).Patch(ctx, claim.Name, types.MergePatchType,
		fmt.Appendf(nil, patch, "status", capacity(claim)), metav1.PatchOptions{}, "status")
	if err != nil {
		return err
	}
	_, err = p.client.CoreV1().PersistentVolumes().Patch(ctx, name, types.MergePatchType,
		fmt.Appendf(nil, patch, "spec", capacity(claim)), metav1.PatchOptions{})
	return err
}

func (p provisioner) erase(name string) error {
	if err := disk.Unmount(file(p.node, name), site.VolumePath(name)); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(pooledFile(p.node, name)), os.Remove(file(p.node, name)))
}

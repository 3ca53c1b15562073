//go:build lab

package harness

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ClaimName returns the name of a member's claim.
func ClaimName(pod *corev1.Pod) string {
	for _, v := range pod.Spec.Volumes {
		if v.PersistentVolumeClaim != nil {
			return v.PersistentVolumeClaim.ClaimName
		}
	}
	return ""
}

// Claim reads a member's claim.
func (l *Lab) Claim(pod *corev1.Pod) (*corev1.PersistentVolumeClaim, error) {
	return l.Kube.CoreV1().PersistentVolumeClaims(pod.Namespace).Get(l.Context(), ClaimName(pod), metav1.GetOptions{})
}

// FreezeVolume is a hung disk.
func (l *Lab) FreezeVolume(pod *corev1.Pod) Fault {
	claim, err := l.Claim(pod)
	if err != nil {
		return Fault{Name: "freeze the volume of " + pod.Name, Begin: func() error { return err }}
	}
	f := l.labFault("volume", "freeze", "thaw", claim.Spec.VolumeName)
	f.Name += " of " + pod.Name
	return f
}

// FillVolume leaves no free space on a member's volume, for as long as the volume lasts.
func (l *Lab) FillVolume(pod *corev1.Pod) Fault {
	return Fault{Name: "fill the volume of " + pod.Name, Begin: func() error {
		return l.onVolume(pod, `spare=$(($(df --output=avail -B1M "$1" | tail -n 1) - 8))
			[ "$spare" -le 0 ] || fallocate -l "${spare}M" "$(mktemp -p "$1" filler.XXXXXX)"
			dd if=/dev/zero of="$(mktemp -p "$1" filler.XXXXXX)" bs=4k count=8192 || true`)
	}}
}

// onVolume runs a script on a member's node, with the volume's mount point as $1.
func (l *Lab) onVolume(pod *corev1.Pod, script string) error {
	claim, err := l.Claim(pod)
	if err != nil {
		return err
	}
	path, err := l.command("volume", "path", claim.Spec.VolumeName)
	if err != nil {
		return err
	}
	_, err = l.OnNode(pod.Spec.NodeName, `set -e; mountpoint -q "$1"; `+script, path)
	return err
}

// RollBackVolume takes a snapshot of a member's volume. It ends, once the cluster is healthy, by putting that back under
// a new pod. The claim and the PersistentVolume stay the same, so Kubernetes shows nothing.
func (c *Cluster) RollBackVolume(pod *corev1.Pod) Fault {
	return Fault{
		Name: "roll back the volume of " + pod.Name,
		Begin: func() error {
			freeze := c.Freeze(pod, All)
			return errors.Join(freeze.Begin(), c.onVolume(pod, `tar -C "$1" --sparse -cf "$1.snapshot" .`), freeze.End())
		},
		End: func() error {
			if c.Context().Err() != nil {
				return nil
			}
			c.AwaitHealthy()
			current := c.Pod(pod.Name)
			current.Spec.Volumes = pod.Spec.Volumes // the caller may have chosen one of them
			if err := c.Freeze(current, All).Begin(); err != nil {
				return err
			}
			err := c.onVolume(current, `find "$1" -mindepth 1 -delete; tar -C "$1" -xf "$1.snapshot"; rm "$1.snapshot"`)
			err = errors.Join(err, c.ForceDeletePod(current).Begin())
			_ = c.signal(current, All, "KILL") // the kubelet may have been quicker
			return err
		},
	}
}

// WipeVolume destroys a member with its volume, and gives it no chance to switch over. An empty one takes its place.
func (l *Lab) WipeVolume(pod *corev1.Pod) Fault {
	return Fault{Name: "wipe the volume of " + pod.Name, Begin: func() error {
		old, err := l.Claim(pod)
		if err != nil {
			return err
		}
		if err := l.Kube.CoreV1().PersistentVolumeClaims(pod.Namespace).Delete(l.Context(), old.Name, metav1.DeleteOptions{}); err != nil {
			return err
		}
		if err := l.signal(pod, All, "KILL"); err != nil && !errors.Is(err, errNoProcess) {
			return err
		}
		if err := l.ForceDeletePod(pod).Begin(); err != nil {
			return err
		}
		l.Await(fmt.Sprintf("a new claim %s", old.Name), func() error {
			claim, err := l.Claim(pod)
			if err != nil {
				return err
			}
			return Expect(claim.UID != old.UID, "the old one is still there")
		})
		return nil
	}}
}

//go:build lab

package main

import (
	"flag"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/howdah-operator/howdah/test/framework/harness"
)

// peerFlags describe another operator's cluster that already runs in the lab.
type peerFlags struct{ uri, namespace, primary, switchover string }

func (f *peerFlags) register() {
	flag.StringVar(&f.uri, "peer-uri", "", "the address of a running peer's primary Service; give the password in PGPASSWORD")
	flag.StringVar(&f.namespace, "peer-namespace", "", "the peer's namespace, which must hold its three members and no other pod")
	flag.StringVar(&f.primary, "peer-primary", "", "the label selector of the peer's primary")
	flag.StringVar(&f.switchover, "peer-switchover", "", "a shell command that makes the peer's pod $1 its primary")
}

// peer is such a cluster. The benchmark neither creates nor removes it.
type peer struct {
	*harness.Space
	flags   peerFlags
	primary labels.Selector
}

func findPeer(lab *harness.Lab, flags peerFlags) *peer {
	primary, err := labels.Parse(flags.primary)
	lab.Must(harness.Expect(err == nil, "-peer-primary: %v", err))
	return &peer{Space: &harness.Space{Lab: lab, Namespace: flags.namespace}, flags: flags, primary: primary}
}

func (p *peer) space() *harness.Space { return p.Space }

func (p *peer) URI() string { return p.flags.uri }

func (p *peer) isPrimary(pod *corev1.Pod) bool { return p.primary.Matches(labels.Set(pod.Labels)) }

func (p *peer) awaitHealthy() (primary *corev1.Pod) {
	p.AwaitWithin(3*harness.Patience, "a healthy peer in "+p.Namespace, func() error {
		pods := p.Pods()
		primaries := slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return !p.isPrimary(pod) })
		if err := harness.Expect(len(pods) == 3 && len(primaries) == 1, "%d of %d pods match -peer-primary", len(primaries), len(pods)); err != nil {
			return err
		}
		primary = primaries[0]
		return p.CheckReplication(pods, primary.Name)
	})
	return primary
}

func (p *peer) switchover(*corev1.Pod) error {
	to := slices.DeleteFunc(p.Pods(), p.isPrimary)[0].Name
	if _, err := harness.Run(p.Context(), "", "sh", "-c", p.flags.switchover, "sh", to); err != nil {
		return err
	}
	// The command may only ask for it.
	p.Await(to+" to be the primary", func() error { return harness.Expect(p.isPrimary(p.Pod(to)), "it is not") })
	return nil
}

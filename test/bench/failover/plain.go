//go:build lab

package main

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"text/template"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	discoveryclient "k8s.io/client-go/kubernetes/typed/discovery/v1"

	"github.com/howdah-operator/howdah/test/framework/harness"
)

//go:embed plain.yaml
var plainTemplate string

// plain is PostgreSQL with no agent, and the floor for a switchover. A script moves its primary, with no election, no TLS
// and one write to the Service's EndpointSlice.
type plain struct {
	*harness.Space
	primary string
	slices  discoveryclient.EndpointSliceInterface
}

func plainManifest() (string, error) {
	var manifest strings.Builder
	err := template.Must(template.New("plain").Parse(plainTemplate)).Execute(&manifest, []string{"a", "b", "c"})
	return manifest.String(), err
}

func startPlain(lab *harness.Lab) *plain {
	p := &plain{Space: lab.NewSpace("plain"), primary: "db-a"}
	p.slices = p.Kube.DiscoveryV1().EndpointSlices(p.Namespace)
	manifest, err := plainManifest()
	p.Must(err)
	_, err = p.Kubectl(p.Context(), manifest, "create", "--filename=-")
	p.Must(err)
	p.AwaitSQL(p.primary, "SELECT pg_is_in_recovery()", "f")
	p.Await("the primary's address", func() error { return harness.Expect(p.Pod(p.primary).Status.PodIP != "", "it has none") })
	_, err = p.slices.Create(p.Context(), sliceFor(p.Pod(p.primary)), metav1.CreateOptions{})
	p.Must(err)
	return p
}

func sliceFor(primary *corev1.Pod) *discoveryv1.EndpointSlice {
	return &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Name: "db", Labels: map[string]string{discoveryv1.LabelServiceName: "db"}},
		AddressType: discoveryv1.AddressTypeIPv4,
		Endpoints:   []discoveryv1.Endpoint{{Addresses: []string{primary.Status.PodIP}}},
		Ports:       []discoveryv1.EndpointPort{{Name: new("postgres"), Port: new(int32(5432))}},
	}
}

func (p *plain) space() *harness.Space { return p.Space }

func (p *plain) URI() string {
	return fmt.Sprintf("postgresql://app@db.%s.svc:5432/app?sslmode=disable", p.Namespace)
}

func (p *plain) awaitHealthy() *corev1.Pod {
	p.Await("the plain standbys to stream", func() error { return p.CheckReplication(p.Pods(), p.primary) })
	return p.Pod(p.primary)
}

// switchover opens its sessions first, since starting a program in a pod would add to the gap.
func (p *plain) switchover(from *corev1.Pod) error {
	standbys := slices.DeleteFunc(p.Pods(), func(pod *corev1.Pod) bool { return pod.Name == from.Name })
	to := standbys[0]
	old, successor, other := p.superuser(from), p.superuser(to), p.superuser(standbys[1])
	defer old.Close()
	defer successor.Close()
	defer other.Close()
	follow := fmt.Sprintf("ALTER SYSTEM SET primary_conninfo = 'host=%s user=postgres'", to.Status.PodIP)
	if err := runAll(p.Context(), old, follow, "CHECKPOINT"); err != nil {
		return err
	}
	if err := runAll(p.Context(), other, follow); err != nil { // it takes effect at the reload
		return err
	}

	steps, ctx := errgroup.WithContext(p.Context())
	steps.Go(func() error {
		_, err := p.Exec(from.Name, "pg_ctl", "stop", "--mode=fast", "--no-wait")
		return err
	})
	steps.Go(func() error {
		if err := awaitEndOfWAL(ctx, other); err != nil {
			return err
		}
		return runAll(ctx, other, "SELECT pg_reload_conf()")
	})
	steps.Go(func() error {
		if err := awaitEndOfWAL(ctx, successor); err != nil {
			return err
		}
		if err := runAll(ctx, successor, "SELECT pg_promote(wait => false)"); err != nil {
			return err
		}
		_, err := p.slices.Update(ctx, sliceFor(to), metav1.UpdateOptions{})
		return err
	})
	p.primary = to.Name
	return steps.Wait()
}

func (p *plain) superuser(pod *corev1.Pod) *harness.Session {
	session, err := harness.Connect(p.Context(), p.Config("postgresql://postgres@"+pod.Status.PodIP+":5432/app?sslmode=disable"))
	p.Must(err)
	return session
}

func runAll(ctx context.Context, session *harness.Session, statements ...string) error {
	for _, sql := range statements {
		if _, err := session.Query(ctx, harness.Patience, sql); err != nil {
			return fmt.Errorf("%s: %w", sql, err)
		}
	}
	return nil
}

// awaitEndOfWAL waits until a standby stops streaming. A primary that shuts down first sends it all WAL.
func awaitEndOfWAL(ctx context.Context, standby *harness.Session) error {
	ctx, cancel := context.WithTimeout(ctx, harness.Patience)
	defer cancel()
	for harness.Pause(ctx, 5*time.Millisecond) {
		rows, err := standby.Query(ctx, harness.Patience, "SELECT pid FROM pg_stat_wal_receiver WHERE status = 'streaming'")
		if err != nil || len(rows) == 0 {
			return err
		}
	}
	return ctx.Err()
}

package agent

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// renewClaim puts a stopped member's volume under a new claim.
func (p *pod) renewClaim() { p.renewClaimNamed(naming.Claim(p.name)) }

func (p *pod) renewClaimNamed(name string) {
	t, claims := p.c.t, p.c.kube.CoreV1().PersistentVolumeClaims(p.c.namespace)
	if old, err := claims.Get(t.Context(), name, metav1.GetOptions{}); err == nil {
		old.Finalizers = nil
		_, err = claims.Update(t.Context(), old, metav1.UpdateOptions{})
		must(t, err)
		must(t, claims.Delete(t.Context(), old.Name, metav1.DeleteOptions{}))
	}
	_, err := claims.Create(t.Context(), &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
		},
	}, metav1.CreateOptions{})
	must(t, err)
}

func TestCopyFromSnapshotsDoesNotActAsTheOriginal(t *testing.T) {
	c := newCluster(t, testConfig(1))
	p := c.members[0]
	p.renewClaim()
	c.start()
	port, _ := countCalls(t)
	admin := c.settled().superuser()
	c.sql(admin, fmt.Sprintf("CREATE SUBSCRIPTION orders CONNECTION 'host=127.0.0.1 port=%d' PUBLICATION orders "+
		"WITH (connect = false, slot_name = 'orders')", port))
	c.sql(admin, "ALTER SUBSCRIPTION orders ENABLE")
	enabledAfter := func(change func()) string {
		p.stop()
		change()
		c.renewObjects()
		c.start()
		return c.sql(c.settled().superuser(), "SELECT subenabled::text FROM pg_subscription")
	}
	if got := enabledAfter(func() {}); got != "true" {
		t.Fatalf("with only the Lease lost, enabled is %s", got)
	}
	if got := enabledAfter(p.renewClaim); got != "false" {
		t.Fatalf("under a new claim, enabled is %s", got)
	}
	p.awaitWarnings([]string{"ALTER SUBSCRIPTION orders ENABLE"}, nil)
}

package pgcluster

import (
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/pki"
)

func (f *fixture) followOld() {
	f.editCluster(func(c *v1alpha1.PGCluster) {
		c.Spec.Standby = &v1alpha1.Standby{Server: &v1alpha1.StandbyServer{Host: "old", SecretName: "old"}}
	})
	_, err := f.secrets().Create(f.Context(), &corev1.Secret{
		ObjectMeta: named("old"), Data: map[string][]byte{"username": []byte("standby"), "password": []byte("secret\n")},
	}, metav1.CreateOptions{})
	f.check(err)
}

func TestStandbyStatusAndPromotion(t *testing.T) {
	f := healthy(t, 3)
	f.setRecord(func(r *consensus.Record) { r.Standby, r.RequiredStandbys = true, 0 })
	f.followOld()
	say := func(said agentapi.StandbyReport) {
		f.settle()
		f.allUp()
		f.editReport(m0, func(r *agentapi.Report) { r.State, r.Writable, r.Standby = consensus.StateFollowing, false, said })
	}
	say(agentapi.StandbyReport{})
	f.expectStatus("Updating BehindSource + +", "behind the source")
	say(agentapi.StandbyReport{CaughtUp: true})
	f.expectStatus("Running + + +", "")
	say(agentapi.StandbyReport{Problem: &consensus.Problem{Reason: agentapi.ReasonSourceUnreachable, Message: "it is down"}})
	f.expectStatus("SyncFailed SourceUnreachable + +", "it is down")
	if conditions := f.cluster().Status.Conditions; !meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionStandby) ||
		!meta.IsStatusConditionFalse(conditions, v1alpha1.ConditionCaughtUp) {
		t.Errorf("the conditions are %v", conditions)
	}

	f.editCluster(func(c *v1alpha1.PGCluster) { c.Spec.Standby = nil })
	f.remove(f.secrets(), "old")
	f.expectStatus("UpdateFailed SourceUnreachable + +", "--accept-data-loss")
	say(agentapi.StandbyReport{CaughtUp: true})
	f.expectStatus("Updating Promoting + +", "is promoted once")
	writes := consensus.PromotionWait{Blocker: consensus.BlockerSourceWrites}
	say(agentapi.StandbyReport{CaughtUp: true, Promotion: writes})
	f.expectStatus("Updating Promoting + +", "may still take writes")
	writable := consensus.PromotionWait{Blocker: consensus.BlockerSourceWritable}
	say(agentapi.StandbyReport{CaughtUp: true, Promotion: writable, Remedy: "Stop the clients"})
	f.expectStatus("Updating Promoting + +", "may still take writes. Stop the clients")
	writes.Overdue = true
	say(agentapi.StandbyReport{CaughtUp: true, Promotion: writes})
	f.expectStatus("UpdateFailed PromotionBlocked + +", "howdah.dev/accept-data-loss=true")
	for _, value := range []string{"false", "true"} {
		f.editCluster(func(c *v1alpha1.PGCluster) { c.Annotations = map[string]string{naming.AnnotationAcceptDataLoss: value} })
		if f.settle(); f.config().Standby.AcceptDataLoss != (value == "true") {
			t.Errorf("with the annotation %s, agents are told %+v", value, f.config().Standby)
		}
	}
	told, given := f.config().Standby, string(read(f, f.secrets(), "shop.backup").Data[naming.KeyRepositories])
	if !told.Promote || *told.Server != (agentapi.Server{Host: "old", Port: 5432}) || !strings.Contains(given, `"password":"secret"`) {
		t.Errorf("agents cannot take the source's last WAL with %+v", told)
	}
	f.setRecord(func(r *consensus.Record) { r.Standby, r.RequiredStandbys = false, 1 })
	if status := f.settle(); f.config().Standby != nil || meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionStandby) != nil {
		t.Errorf("after the promotion, status is %+v", status)
	}
}

func TestStatusNamesAnUnfinishedCutover(t *testing.T) {
	f := healthy(t, 3)
	f.setRecord(func(r *consensus.Record) { r.Standby, r.RequiredStandbys = true, 0 })
	f.followOld()
	f.settle()
	f.allUp()
	f.editReport(m0, func(r *agentapi.Report) {
		r.State, r.Writable = consensus.StateFollowing, false
		r.Standby.Problem = &consensus.Problem{Reason: agentapi.ReasonSourceUnreachable, Message: "it is down. Check pg_hba.conf"}
	})
	expect := func(uid, phase string, unfinished bool) {
		t.Helper()
		f.editCluster(func(c *v1alpha1.PGCluster) {
			c.Annotations = map[string]string{naming.AnnotationCutover: `{"uid": "` + uid + `", "phase": "` + phase + `", "source": {"name": "old"}}`}
		})
		conditions := f.settle().Conditions
		ready := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady)
		named := ready.Reason == v1alpha1.ReasonCutoverUnfinished && strings.Contains(ready.Message, "run: howdah cutover shop -n ")
		if named != unfinished {
			t.Errorf("in phase %s, Ready is %+v", phase, ready)
		}
		for _, c := range conditions {
			for _, advice := range []string{"Remove spec.standby", "put spec.standby back", "pg_hba.conf", "accept-data-loss"} {
				if unfinished && strings.Contains(c.Message, advice) {
					t.Errorf("in phase %s, %s says: %s", phase, c.Type, c.Message)
				}
			}
		}
	}
	uid := string(f.cluster().UID)
	expect("another", "Stopping", false)
	expect(uid, "Stopping", true)
	expect(uid, "Reverting", true)
	f.editCluster(func(c *v1alpha1.PGCluster) { c.Spec.Standby = nil })
	expect(uid, "Promoting", true)
	f.setRecord(func(r *consensus.Record) { r.Standby, r.RequiredStandbys = false, 1 })
	f.settle()
	f.allUp()
	expect(uid, "Switching", true)
	expect(uid, "Complete", false)
}

func TestAgentsLearnWhereTheSourceStopped(t *testing.T) {
	f := healthy(t, 3)
	f.setRecord(func(r *consensus.Record) { r.Standby, r.RequiredStandbys = true, 0 })
	f.followOld()
	expect := func(annotation string, want consensus.Position) {
		t.Helper()
		f.editCluster(func(c *v1alpha1.PGCluster) {
			c.Annotations = map[string]string{naming.AnnotationSourceStoppedAt: annotation}
		})
		if f.settle(); f.config().Standby.SourceStoppedAt != want {
			t.Errorf("with the annotation %s, agents are told %+v", annotation, f.config().Standby)
		}
	}
	const position = `{"timeline":2,"lsn":4096}`
	expect(position, consensus.Position{})
	f.editCluster(func(c *v1alpha1.PGCluster) { c.Spec.Standby = nil })
	expect(position, consensus.Position{Timeline: 2, LSN: 4096})
	expect(`{"timeline":2,"lsn":"all"}`, consensus.Position{})
}

func TestVolumesWithWritesOfTheirOwnFollowNothing(t *testing.T) {
	f := healthy(t, 3)
	f.followOld()
	if status := f.settle(); status.Phase != v1alpha1.PhaseInvalid || f.config().Standby != nil {
		t.Errorf("status is %+v, and agents are told %+v", status, f.config().Standby)
	}
}

func TestReadServerCredentials(t *testing.T) {
	ca, errCA := pki.NewCA("test", time.Now())
	pair, err := ca.Issue([]string{"streaming_replica"}, time.Now())
	if err := errors.Join(errCA, err); err != nil {
		t.Fatal(err)
	}
	got, err := readServerCredentials(map[string][]byte{"tls.crt": pair.CertificatePEM, "tls.key": pair.KeyPEM})
	if err != nil || got.User != "streaming_replica" {
		t.Errorf("from a certificate: the user %q: %v", got.User, err)
	}
	for want, data := range map[string]map[string][]byte{
		"needs username and password": {"username": []byte("u")},
		"one line":                    {"username": []byte("u"), "password": []byte("a\nb")},
		"its key in tls.key":          {"tls.crt": pair.CertificatePEM},
		"no certificate in ca.crt":    {"username": []byte("u"), "password": []byte("p"), "ca.crt": []byte("junk")},
	} {
		if _, err := readServerCredentials(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSourceWithOnlyAClientCertificateNeedsACAOrAnExplicitField(t *testing.T) {
	ca, errCA := pki.NewCA("test", time.Now())
	pair, err := ca.Issue([]string{"streaming_replica"}, time.Now())
	if err := errors.Join(errCA, err); err != nil {
		t.Fatal(err)
	}
	for name, tc := range map[string]struct {
		server     v1alpha1.StandbyServer
		want       agentapi.Server
		refusal    string
		verifiesCA bool
	}{
		"neither":        {refusal: "neither ca.crt nor a password"},
		"a CA":           {server: v1alpha1.StandbyServer{CASecretName: "ca"}, verifiesCA: true},
		"an absent CA":   {server: v1alpha1.StandbyServer{CASecretName: "other"}, refusal: "caSecretName names, does not exist"},
		"no CA in there": {server: v1alpha1.StandbyServer{CASecretName: "old"}, refusal: "no certificate in ca.crt"},
		"Encrypted":      {server: v1alpha1.StandbyServer{MinimumSecurity: "Encrypted"}, want: agentapi.Server{AllowUnverified: true}},
		"Plaintext":      {server: v1alpha1.StandbyServer{MinimumSecurity: "Plaintext"}, want: agentapi.Server{AllowUnverified: true, AllowPlaintext: true}},
	} {
		t.Run(name, func(t *testing.T) {
			f := healthy(t, 3)
			f.setRecord(func(r *consensus.Record) { r.Standby, r.RequiredStandbys = true, 0 })
			for secret, data := range map[string]map[string][]byte{
				"old": {"tls.crt": pair.CertificatePEM, "tls.key": pair.KeyPEM}, "ca": {"ca.crt": pair.CertificatePEM},
			} {
				_, err := f.secrets().Create(f.Context(), &corev1.Secret{ObjectMeta: named(secret), Data: data}, metav1.CreateOptions{})
				f.check(err)
			}
			tc.server.Host, tc.server.SecretName, tc.want.Host, tc.want.Port = "old", "old", "old", 5432
			f.editCluster(func(c *v1alpha1.PGCluster) { c.Spec.Standby = &v1alpha1.Standby{Server: &tc.server} })
			degraded, told := meta.FindStatusCondition(f.settle().Conditions, v1alpha1.ConditionDegraded), f.config().Standby.Server
			if tc.refusal != "" {
				if told != nil || !strings.Contains(degraded.Message, tc.refusal) {
					t.Errorf("agents are told %+v, and status says %q", told, degraded.Message)
				}
				return
			}
			given := string(read(f, f.secrets(), "shop.backup").Data[naming.KeyRepositories])
			if told == nil || *told != tc.want || strings.Contains(given, `"ca":`) != tc.verifiesCA {
				t.Errorf("agents are told %+v, and status says %q", told, degraded.Message)
			}
		})
	}
}

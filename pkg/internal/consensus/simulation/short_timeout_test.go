package simulation_test

import (
	"testing"
	"time"

	. "github.com/howdah-operator/howdah/pkg/internal/consensus"
)

// detectInOneSecond is detectionTimeoutSeconds: 1.
func (w *world) detectInOneSecond() { w.config.UnreachableTimeout = second }

func TestShortDetectionTimeout(t *testing.T) {
	scripts{
		"a lost node is replaced before the default timeout": func(w *world) {
			a, _, _ := w.trio(required)
			w.detectInOneSecond()
			a.powerOff(forever)
			w.within(timeout-second, "an election opens", func() bool { return w.record().Term == 2 })
			w.commitsResume(timeout, 2)
			w.termIs(2, CauseSilent)
			w.recovers()
		},
		"a primary that is short of CPU stays": func(w *world) {
			a, _, _ := w.trio(required)
			w.detectInOneSecond()
			for range 5 {
				a.pause(2 * second)
				w.run(4 * second)
			}
			w.expect("there was no election", w.record().Term == 1)
		},
		"a primary that stays frozen is replaced": func(w *world) {
			a, _, _ := w.trio(required)
			w.detectInOneSecond()
			a.pause(forever)
			w.commitsResume(timeout+3*second, 2)
			w.recovers()
		},
		"one of two members that loses the other keeps serving": func(w *world) {
			_, b := w.pair(preferred)
			w.detectInOneSecond()
			b.powerOff(forever)
			w.within(1400*time.Millisecond, "the primary goes on alone", func() bool { return w.record().RequiredStandbys == 0 })
			w.commitsResume(timeout, 1)
			w.recovers()
		},
		"a standby cluster replaces its lost leader as soon": func(w *world) {
			leader := w.startStandbyCluster(3)
			w.detectInOneSecond()
			leader.powerOff(forever)
			w.within(timeout-700*time.Millisecond, "another member leads", func() bool { return w.record().Primary.Member != leader.name })
		},
	}.test(t)
}

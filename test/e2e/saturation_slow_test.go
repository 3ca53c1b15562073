//go:build lab && slow

package e2e

import (
	"flag"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/howdah-operator/howdah/test/framework/harness"
)

var saturation = flag.Duration("saturation", 10*time.Minute, "how long each case of TestShortestTimeoutUnderLoad saturates CPU and disk")

func TestShortestTimeoutUnderLoad(t *testing.T) {
	for name, options := range map[string][]harness.Option{
		"NoLimit":  nil,
		"CPULimit": {harness.CPULimit(resource.MustParse("250m"))},
	} {
		t.Run(name, func(t *testing.T) {
			series(t, []step{
				{"NoElection", func(r *trial) {
					r.Saturate(*saturation)
					r.HoldTerm(r.before, longEnough)
				}},
				{"LostNodeIsReplaced", func(r *trial) {
					heal := r.Inject(r.IsolateNode(r.primary.Spec.NodeName))
					r.awaitFailover()
					heal()
				}},
			}, append(options, harness.OnePerNode, harness.DetectionTimeout(1))...)
		})
	}
}

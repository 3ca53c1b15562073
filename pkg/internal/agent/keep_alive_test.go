package agent

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"testing"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/snapshot"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

func TestStatusConnectionOutlastsTheRequestTimeout(t *testing.T) {
	t.Parallel()
	a := idleAgent(t, "ours")
	a.BindAddress = fmt.Sprintf("127.%d.%d.201", 1+rand.N(254), rand.N(256))
	must(t, a.httpServer(t.Context()).Start(t.Context(), a.BindAddress))
	dials := 0
	client := agentapi.NewStatusClient(agentapi.Address(a.BindAddress), "ours",
		func(ctx context.Context, network, address string) (net.Conn, error) {
			dials++
			return (&net.Dialer{}).DialContext(ctx, network, address)
		})
	defer client.Close()
	_, err := client.Status(t.Context(), time.Minute)
	must(t, err)

	time.Sleep(11 * time.Second)
	a.snapshots.Change(func(s *snapshot.Snapshot) { s.Status.Report.PodUID = "changed" })
	if status, err := client.Status(t.Context(), time.Minute); status.Report.PodUID != "changed" || dials != 1 {
		t.Errorf("after %d dials: got %+v, %v", dials, status, err)
	}

	a.inputs.Change(func(in *config.Inputs) { in.Token = "rotated" })
	_, err = client.Status(t.Context(), time.Minute)
	wantError(t, err, "does not hold this cluster's token")
}

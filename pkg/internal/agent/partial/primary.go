package partial

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

const (
	reportInterval = 500 * time.Millisecond
	callTimeout    = 10 * time.Second
	// silenceTimeout is how long the primary may refuse or ignore the pod. The operator admits a pod only once it has seen
	// it, and again after the agent has restarted.
	silenceTimeout = 3 * time.Minute
)

// primary is the agent of the cluster's primary, as a restore's pod sees it.
type primary struct {
	client      *agentapi.Client
	ticket, key string
	log         *slog.Logger
	progress    syncutil.Value[agentapi.PartialProgress]
}

func (p *primary) show(step agentapi.PartialStep, percent int32) {
	if p.progress.Get().Step != step {
		p.log.Info(string(step))
	}
	p.progress.Change(func(progress *agentapi.PartialProgress) { progress.Step, progress.Percent = step, percent })
}

// report returns once the primary has taken the pod's progress.
func (p *primary) report(ctx context.Context) (agentapi.VolumeSpace, error) {
	for began := time.Now(); ; {
		progress := p.progress.Get()
		progress.Ticket = p.ticket
		call, cancel := context.WithTimeout(ctx, callTimeout)
		space, err := p.client.ReportPartial(call, progress)
		cancel()
		if err == nil {
			return space, nil
		}
		if time.Since(began) > silenceTimeout || !syncutil.Sleep(ctx, reportInterval) {
			return space, fmt.Errorf("calling the primary's agent: %w", err)
		}
	}
}

// watch reports until ctx ends. It returns earlier if the restore must stop.
func (p *primary) watch(ctx context.Context) error {
	for syncutil.Sleep(ctx, reportInterval) {
		space, err := p.report(ctx)
		if err != nil {
			return err
		}
		if err := checkReserve(space); err != nil && p.progress.Get().Step == agentapi.PartialLoading {
			return err
		}
	}
	return nil
}

// forward passes each connection on to the primary's PostgreSQL, until the listener is closed.
func (p *primary) forward(listener net.Listener) {
	for {
		local, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
			defer cancel()
			remote, err := p.client.PartialTunnel(ctx, p.ticket, p.key)
			if err != nil {
				p.log.Warn("Cannot reach the primary's PostgreSQL", "err", err)
				_ = local.Close() // the client reports that
				return
			}
			syncutil.Splice(local, remote)
		}()
	}
}

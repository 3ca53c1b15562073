package backup

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"net"
	"net/http"
	"slices"
	"sync"

	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/pgbackrest"
)

// backUp has a standby take the backup, and takes it here if none can. Either way the primary decides when a backup runs,
// and expires the old ones, so that the list of backups has one writer at a time.
func (p *primary) backUp(ctx context.Context, client *pgbackrest.Client, listing pgbackrest.Listing, options pgbackrest.BackupOptions) error {
	var last agentapi.BaseBackup
	if n := len(listing.Backups); n > 0 {
		last = listing.Backups[n-1]
	}
	heartbeat := p.snapshots.Get().Heartbeat // a primary that serves has one
	options.Checksums = needsChecksums(options.Kind, last, heartbeat.Record.Voters)
	for _, member := range standbysFor(heartbeat, p.name, last) {
		err := p.delegate(ctx, client, member, heartbeat.Addresses[member], options)
		if err == nil {
			return client.Expire(ctx, p.archive, options.RetentionDays)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		p.log.Warn("A standby did not take the backup", "name", options.Name, "standby", member, "err", err)
		if _, refused := errors.AsType[*agentapi.RefusedError](err); refused {
			continue
		}
		// Only the standby's answer may have been lost.
		if listing, err = p.freshListing(ctx); err != nil {
			return err
		}
		if findBackup(options.ID, listing.Backups) != nil {
			return client.Expire(ctx, p.archive, options.RetentionDays)
		}
		break // the attempt may have taken hours, and the primary is the likeliest to succeed
	}
	options.Member, options.Volume, options.AllottedCPUs = heartbeat.Self.Member, heartbeat.Self.ID, p.allottedCPUs()
	return client.BackUp(ctx, p.archive, options, p.showProgressOf(options.Member))
}

// showProgressOf notes that a member begins the backup, and returns the function that notes how far it is.
func (p *primary) showProgressOf(member string) func(percent int32) {
	show := func(percent int32) {
		p.state.Change(func(s *primaryState) { s.job.member, s.job.percent = member, percent })
	}
	show(0)
	return show
}

// delegate has one standby take the backup. When it returns, that standby has stopped.
func (p *primary) delegate(ctx context.Context, client *pgbackrest.Client, member, address string, options pgbackrest.BackupOptions) error {
	calling, done := syncutil.CancelWhen(ctx, 0, func() bool { return !slices.Contains(p.snapshots.Get().Status.Report.Hears, member) })
	grant := &tunnelGrant{ticket: rand.Text(), client: client, lifetime: calling}
	p.grant.Store(grant)
	in := p.inputs.Get()
	standby := agentapi.NewClient(agentapi.Address(address), in.Token, (&net.Dialer{}).DialContext)
	end, err := standby.StandbyBackup(calling, agentapi.StandbyBackupRequest{
		ID: options.ID, Name: options.Name, Kind: options.Kind, Libraries: options.Libraries, Checksums: options.Checksums,
		Term: p.term, Archive: p.archive, Repository: p.name, FolderKey: p.folder.Key(),
		PrimaryData: string(p.db.Data), Ticket: grant.ticket,
	}, p.showProgressOf(member))
	p.grant.Store(nil)
	done()
	grant.awaitUnused()

	if _, refused := errors.AsType[*agentapi.RefusedError](err); err != nil && !refused {
		// A standby that is cut off stops once it has not heard this primary for the silence timeout, at the latest.
		syncutil.Sleep(ctx, 2*in.SilenceTimeout())
	}
	if end.Failure != "" {
		return errors.New(end.Failure)
	}
	return err
}

// tunnelGrant lets the standby that was sent the ticket run pgBackRest on this primary, for one backup. That gives it the
// superuser's rights, which the agents' token alone does not.
type tunnelGrant struct {
	ticket   string
	client   *pgbackrest.Client
	lifetime context.Context
	// inUse is held for reading by each tunnel.
	inUse sync.RWMutex
}

// awaitUnused waits for the tunnels' processes to end, and so to release pgBackRest's lock. The lifetime must have ended.
func (g *tunnelGrant) awaitUnused() {
	g.inUse.Lock()
	defer g.inUse.Unlock()
}

// ServeBackupTunnel is the primary's end of agentapi.PathBackupTunnel.
func (a *Archiver) ServeBackupTunnel(w http.ResponseWriter, r *http.Request) {
	ticket := []byte(r.Header.Get(agentapi.HeaderTicket))
	for _, p := range a.primaries() {
		if grant := p.grant.Load(); grant != nil && subtle.ConstantTimeCompare(ticket, []byte(grant.ticket)) == 1 {
			p.serveTunnel(w, r, grant)
			return
		}
	}
	http.Error(w, "this needs the ticket of a backup that a standby is taking", http.StatusForbidden)
}

func (p *primary) serveTunnel(w http.ResponseWriter, r *http.Request, grant *tunnelGrant) {
	grant.inUse.RLock()
	defer grant.inUse.RUnlock()
	if grant.lifetime.Err() != nil {
		http.Error(w, "the backup has ended", http.StatusForbidden)
		return
	}
	conn, err := agentapi.SwitchProtocols(w, agentapi.BackupTunnelProtocol)
	if err != nil {
		return
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(grant.lifetime, func() { _ = conn.Close() })()
	err = grant.client.ServeStandby(grant.lifetime, p.archive, r.Header.Get(agentapi.HeaderRemoteCommand), conn)
	if err != nil && grant.lifetime.Err() == nil {
		p.log.Warn("Cannot serve a standby's backup", "err", err)
	}
}

package upgrade

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/volume"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const (
	// deltaStallTimeout is how long a standby waits for more of the delta.
	deltaStallTimeout = 30 * time.Second
	// restartpointInterval spaces out a standby's restartpoints while an upgrade is asked for.
	restartpointInterval = 500 * time.Millisecond
)

// writeDelta saves what the standbys need to be upgraded in place. It is not synced: a standby verifies its checksum.
func (j *Job) writeDelta(old postgres.Shutdown, systemID string) error {
	file, err := os.OpenFile(j.volume.Path(volume.UpgradeDeltaName), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(j.pgUpgrade.WriteDelta(file, old, systemID), file.Close()); err != nil {
		return errors.Join(err, j.removeDelta())
	}
	return nil
}

func (j *Job) removeDelta() error { return os.RemoveAll(j.volume.Path(volume.UpgradeDeltaName)) }

// DeltaHandler serves the delta of the last upgrade on a volume.
func DeltaHandler(vol volume.Volume) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeFile(w, r, vol.Path(volume.UpgradeDeltaName))
	})
}

// Link carries out consensus.LinkUpgrade.
func (j *Job) Link(ctx context.Context, primary string, saved consensus.Saved) error {
	return j.volume.RebuildData(ctx, j.db, func() error { return j.link(ctx, primary, saved) })
}

func (j *Job) link(ctx context.Context, primary string, saved consensus.Saved) error {
	u := j.pgUpgrade
	if u.Old.Version.Major == 0 {
		return fmt.Errorf("%w: its pod no longer has the old version's programs", consensus.ErrCannotLink)
	}
	u.Old.Data, u.New.Data = j.volume.DataDir(preUpgradeName(saved)), j.db.Data

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(deltaStallTimeout, func() { cancel(errors.New("the primary has stopped sending the delta")) })
	defer stall.Stop()
	dial := (&net.Dialer{Timeout: time.Second}).DialContext
	delta, err := agentapi.NewClient(agentapi.Address(primary), j.inputs.Get().Token, dial).UpgradeDelta(ctx)
	if refused, ok := errors.AsType[*agentapi.RefusedError](err); ok && refused.Code == http.StatusNotFound {
		return fmt.Errorf("%w: the primary has no delta to offer", consensus.ErrCannotLink)
	} else if err != nil {
		return err
	}
	defer delta.Close()
	return u.Link(ctx, watchedReader{delta, stall}, saved.Record.SystemID)
}

// watchedReader puts off a timer whenever it is read.
type watchedReader struct {
	io.Reader
	stall *time.Timer
}

func (r watchedReader) Read(p []byte) (int, error) {
	r.stall.Reset(deltaStallTimeout)
	return r.Reader.Read(p)
}

// PollStandby makes a restartpoint of each of the primary's checkpoints while an upgrade is asked for. The standby then
// writes its buffers while pg_upgrade runs, and not afterwards in its own shutdown, which clients would wait for.
func (j *Job) PollStandby(ctx context.Context, record consensus.Record) {
	if _, finished := j.flushing.Collect(); finished { // a failure only makes the shutdown longer
		j.flushAt = time.Now().Add(restartpointInterval)
	}
	asked := j.inputs.Get().Config.Upgrade
	if asked.Major > j.db.Version.Major && asked.ID != record.Attempt && !j.flushing.Running() && time.Now().After(j.flushAt) {
		j.flushing.Start(j.wake, func() error { return j.db.Checkpoint(ctx) })
	}
}

package volume

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// Lock is an agent's exclusive hold on its volume, and the only way to the state file.
type Lock struct {
	volume Volume
	file   *os.File
	state  *stateFile
	wal    walVolume
}

// Lock fails if another agent uses the volume.
func (v Volume) Lock() (*Lock, error) {
	file, err := os.OpenFile(v.Path(LockName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		_ = file.Close() // nothing was written
		return nil, fmt.Errorf("another agent still uses the volume at %s: %w", v.Dir, err)
	}
	return &Lock{volume: v, file: file}, nil
}

// Load returns member's saved state, and creates it on a new volume. A volume that is not member's is refused, and left
// untouched.
func (l *Lock) Load(ctx context.Context, member string, db postgres.Instance) (saved consensus.Saved, refusal *consensus.Problem, err error) {
	// A server that still runs here was started by an agent that died, and would go on streaming with nobody to fence it.
	if err := db.Kill(ctx); err != nil {
		return saved, nil, err
	}
	if refusal, err := l.volume.checkRoles(); refusal != nil || err != nil {
		return saved, refusal, err
	}
	empty, err := l.volume.Data().Empty()
	if err != nil {
		return saved, nil, err
	}
	if !l.volume.Has(StateName) {
		if !empty {
			return saved, consensus.ForeignVolume("its volume holds a data directory, and no file %q that says which member owns it", StateName), nil
		}
		if err := errors.Join(l.Probe(), createStateFile(l.volume.Path(StateName), newState(member))); err != nil {
			return saved, nil, err
		}
	}
	l.state, saved, err = openStateFile(l.volume.Path(StateName))
	switch {
	case errors.Is(err, errUnreadableState):
		return saved, consensus.ForeignVolume("the file %q on its volume is damaged", StateName), nil
	case err != nil:
		return saved, nil, err
	case saved.Self.Member != member:
		return saved, consensus.ForeignVolume("its volume belongs to %s", saved.Self.Member), nil
	}
	l.wal.stamper.cluster.Store(new(saved.Record.Cluster()))
	matches, refusal, err := l.inspectWAL(member, cmp.Or(saved.BeforeWALLoss, &saved).Data)
	if refusal != nil || err != nil {
		return saved, refusal, err
	}
	// The data directory is checked while it counts as usable: after its WAL has come back, and before that is found lost.
	stored := saved
	if matches {
		saved = saved.WithWAL(true, "")
	}
	if saved, refusal = l.checkData(ctx, saved, empty, db); refusal != nil {
		return stored, refusal, nil
	}
	if saved = saved.WithWAL(matches, NewIdentity()); saved.Self == stored.Self {
		return saved, nil, nil
	}
	return saved, nil, l.Save(saved)
}

// checkData returns the state that goes with what the data directory really holds.
func (l *Lock) checkData(ctx context.Context, saved consensus.Saved, empty bool, db postgres.Instance,
) (consensus.Saved, *consensus.Problem) {
	switch {
	case saved.Data != consensus.DataConsistent && saved.Data != consensus.DataCopied, saved.Upgraded != nil:
		return saved, nil
	case empty:
		// Somebody erased the data, and with it the commits that this voter had confirmed. It must vote as a new one.
		wiped := newState(saved.Self.Member)
		wiped.Record, wiped.Awaiting = saved.Record, saved.Awaiting
		return wiped, nil
	}
	// If the control file cannot be read, PostgreSQL reports that when it starts.
	if control, err := db.Control(ctx, l.volume.Data()); err == nil && control.SystemID != saved.SystemID {
		return saved, consensus.ForeignVolume("its data directory is database system %s, in place of %s", control.SystemID, saved.SystemID)
	}
	return saved, nil
}

// Save durably replaces the saved state. Load must have accepted the volume.
func (l *Lock) Save(state consensus.Saved) error {
	l.wal.stamper.cluster.Store(new(state.Record.Cluster()))
	return l.state.save(state)
}

// Probe writes to the disks that are in use, and waits for the flush. Any goroutine may call it.
func (l *Lock) Probe() error {
	if _, err := l.file.WriteAt([]byte{'\n'}, 0); err != nil {
		return err
	}
	return errors.Join(unix.Fdatasync(int(l.file.Fd())), l.wal.stamper.renew())
}

// Close releases the volume.
func (l *Lock) Close() {
	if l.state != nil {
		_ = l.state.file.Close() // every save was flushed
	}
	_ = l.file.Close()
}

// NewIdentity returns a random identity for a volume.
func NewIdentity() consensus.Identity { return consensus.Identity(strings.ToLower(rand.Text()[:16])) }

func newState(member string) consensus.Saved {
	return consensus.Saved{Self: consensus.Voter{Member: member, ID: NewIdentity()}, Data: consensus.DataEmpty}
}

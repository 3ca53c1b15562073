package volume

import (
	"errors"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
	"github.com/howdah-operator/howdah/pkg/internal/system"
)

// A member's two volumes each have a stamp, to which its agent keeps writing a new random token: first on the WAL
// volume, and then on the data volume. So the tokens are the same, or the WAL volume is one ahead, only if the two are
// at most two stamps apart. What is closer than that is left to consensus, which goes by the claims.

// stampBytes is one sector, which is overwritten in place. Like pg_control, it relies on that write being atomic.
const stampBytes = 512

type stamp struct {
	Member   string              `json:"member"`
	Cluster  consensus.ClusterID `json:"cluster,omitzero"`
	Token    string              `json:"token"`
	Previous string              `json:"previous,omitempty"`
	// Stopped is set on the last stamp of an agent, which it writes once PostgreSQL has ended.
	Stopped bool `json:"stopped,omitempty"`
}

// goesWith reports whether a WAL volume with this stamp has all the WAL of the data volume with that one.
func (s stamp) goesWith(data stamp) bool {
	return data.Token != "" && (s.Token == data.Token || s.Previous == data.Token)
}

// readStamp returns the zero value for a stamp that is missing or damaged.
func (v Volume) readStamp() (s stamp, _ error) {
	block, err := system.ReadFile(v.Path(StampName))
	if errors.Is(err, fs.ErrNotExist) {
		return stamp{}, nil
	} else if err != nil || !decodeChecked(block, &s) {
		return stamp{}, err
	}
	return s, nil
}

func (v Volume) writeStamp(s stamp) error {
	block, err := encodeChecked(s, stampBytes)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(v.Path(StampName), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if _, err = file.WriteAt(block, 0); err == nil {
		err = unix.Fdatasync(int(file.Fd()))
	}
	return errors.Join(err, file.Close())
}

func (v Volume) flushStamp() error {
	file, err := os.Open(v.Path(StampName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func (v Volume) createOrWriteStamp(s stamp) error {
	if v.Has(StampName) {
		return v.writeStamp(s)
	}
	block, err := encodeChecked(s, stampBytes)
	if err != nil {
		return err
	}
	if err := system.WritePrivate(v.Path(StampName), block); err != nil {
		return err
	}
	return postgres.SyncDir(v.Dir)
}

// stamper renews both stamps. Any goroutine may use it.
type stamper struct {
	volume Volume
	member string
	// cluster and begun are read without the mutex, which a disk that hangs holds for ever.
	cluster atomic.Pointer[consensus.ClusterID]
	begun   atomic.Bool

	mutex sync.Mutex
	// last is the token on the data volume. next may be there too, after a write that failed, so it is used again.
	last, next string
	ended      bool
}

// begin makes the two volumes partners.
func (s *stamper) begin() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	// The last agent may have died before it flushed the token that the next stamp is about to name as its previous.
	if err := s.volume.flushStamp(); err != nil {
		return err
	}
	if err := s.write(Volume.createOrWriteStamp, false); err != nil {
		return err
	}
	s.begun.Store(true)
	return nil
}

// renew does nothing before begin, or after end.
func (s *stamper) renew() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !s.begun.Load() || s.ended {
		return nil
	}
	return s.write(Volume.writeStamp, false)
}

// end writes a token that no snapshot from while PostgreSQL ran can have.
func (s *stamper) end() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !s.begun.Load() {
		return nil
	}
	s.ended = true
	if s.next != "" {
		if err := s.write(Volume.writeStamp, false); err != nil {
			return err
		}
	}
	return s.write(Volume.writeStamp, true)
}

func (s *stamper) write(put func(Volume, stamp) error, stopped bool) error {
	if s.next == "" {
		s.next = string(NewIdentity())
	}
	next := stamp{Member: s.member, Cluster: *s.cluster.Load(), Token: s.next, Previous: s.last, Stopped: stopped}
	for _, v := range []Volume{s.volume.ForWAL(), s.volume} {
		if err := put(v, next); err != nil {
			return err
		}
	}
	s.last, s.next = s.next, ""
	return nil
}

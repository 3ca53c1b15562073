package volume

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/howdah-operator/howdah/pkg/internal/agent/diag"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// checkRoles refuses a volume that was last used for the other purpose, as when two claims are bound the wrong way round.
// The stamps would not show that, and the member would seem to have no data.
func (v Volume) checkRoles() (refusal *consensus.Problem, _ error) {
	if v.WALDir != "" && v.ForWAL().Has(StateName) {
		return consensus.ForeignVolume("its claim for WAL is bound to a volume for data"), nil
	}
	if v.Has(StateName) {
		return nil, nil
	}
	names, err := v.walDirectories()
	if len(names) > 0 {
		refusal = consensus.ForeignVolume("its claim for data is bound to a volume for WAL")
	}
	return refusal, err
}

// inspectWAL reports whether the WAL is the one that the data directory, of that state, was last used with.
func (l *Lock) inspectWAL(member string, data consensus.Data) (matches bool, refusal *consensus.Problem, _ error) {
	v := l.volume
	if v.WALDir == "" && !v.Has(StampName) {
		return true, nil, nil
	}
	links, err := v.walLinks()
	if err != nil {
		return false, nil, err
	}
	if v.WALDir == "" {
		if len(links) > 0 {
			refusal = diag.Problemf(consensus.ReasonWALVolumeLost,
				"its WAL is on a volume that its pod does not have. Nothing has been changed. Set spec.storage.wal")
		}
		return true, refusal, nil
	}
	ours, errData := v.readStamp()
	theirs, errWAL := v.ForWAL().readStamp()
	if err := errors.Join(errData, errWAL); err != nil {
		return false, nil, err
	}
	if theirs.Member != "" && theirs.Member != member {
		return false, consensus.ForeignVolume("its volume for WAL belongs to %s", theirs.Member), nil
	}
	l.wal.stamper.volume, l.wal.stamper.member, l.wal.stamper.last = v, member, ours.Token
	l.wal.found = consensus.WALVolume{Mounted: true, UsedBy: theirs.Cluster}

	// Until WAL has been moved, a volume that turns out to be faulty or too small can be replaced by an empty one.
	needed := slices.ContainsFunc(links, func(link walLink) bool { return !link.from.WALInside() })
	if !needed && (ours.Token == "" || theirs.Token == "") {
		return true, nil, nil
	}
	l.wal.found.Interrupted = !ours.Stopped
	// An unfinished copy may lack its WAL without harm to the directories that are kept beside it.
	erased := (data == consensus.DataConsistent || data == consensus.DataCopied) && v.Data().WALMissing()
	return theirs.goesWith(ours) && !erased, nil, nil
}

// walLink leads from a data directory to a directory of that name on the WAL volume.
type walLink struct {
	from postgres.DataDir
	name string
}

// walLinks lists the links of all data directories on the volume, whatever their names.
func (v Volume) walLinks() (links []walLink, _ error) {
	entries, err := os.ReadDir(v.Dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		dir := v.DataDir(entry.Name())
		locations, err := dir.WALLocations()
		othersOwn := errors.Is(err, fs.ErrPermission) && dir != v.Data() // such as lost+found
		if err != nil && !othersOwn {
			return nil, err
		}
		for _, location := range locations {
			links = append(links, walLink{from: dir, name: filepath.Base(location)})
		}
	}
	return links, nil
}

// walDirectories names the directories of WAL on this volume, except those that were set aside.
func (v Volume) walDirectories() (names []string, _ error) {
	entries, err := os.ReadDir(v.Dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), postgres.WALPrefix) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// unusedWAL names the directories on the WAL volume that no data directory links to.
func (v Volume) unusedWAL() ([]string, error) {
	names, errWAL := v.ForWAL().walDirectories()
	links, errData := v.walLinks()
	if err := errors.Join(errWAL, errData); err != nil {
		return nil, err
	}
	for _, link := range links {
		names = slices.DeleteFunc(names, func(name string) bool { return name == link.name })
	}
	return names, nil
}

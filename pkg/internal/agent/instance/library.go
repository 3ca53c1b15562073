package instance

import (
	"context"
	"os"
	"path/filepath"

	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// libraryCheck says whether PostgreSQL can load Howdah's library. It changes only while no server runs, and is zero until
// there has been a data directory to try it on.
type libraryCheck struct {
	// path is set if it can, and cause if it cannot.
	path, cause string
	// final is unset if the trial failed to run. Any other result stands, since the image cannot change.
	final bool
}

// LibraryMissing is true if PostgreSQL runs without the library. A commit that is cancelled while it waits for the
// standbys then succeeds all the same.
func (s *Supervisor) LibraryMissing() bool { return s.library.cause != "" }

func (s *Supervisor) checkLibrary(ctx context.Context) {
	if empty, _ := s.db.Data.Empty(); s.library.final || empty {
		return
	}
	s.library = tryLibrary(ctx, s.db)
	if s.LibraryMissing() {
		s.log.Warn("PostgreSQL does not load Howdah's library", "cause", s.library.cause)
	}
}

// UsableLibrary returns the path of Howdah's library, or nothing if that PostgreSQL cannot load it.
func UsableLibrary(ctx context.Context, db postgres.Instance) string { return tryLibrary(ctx, db).path }

func tryLibrary(ctx context.Context, db postgres.Instance) libraryCheck {
	program, err := os.Executable()
	if err != nil {
		return libraryCheck{cause: err.Error()}
	}
	path := db.LibraryIn(filepath.Join(filepath.Dir(program), naming.DirNameLibraries))
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	switch objection, err := db.TryLibrary(ctx, path); {
	case err != nil:
		return libraryCheck{cause: "it could not be tried: " + err.Error()}
	case objection != "":
		return libraryCheck{cause: objection, final: true}
	}
	return libraryCheck{path: path, final: true}
}

// makeSubscriptionsSynchronous does on a primary without the library, a moment late, what the library does at once.
func (s *Supervisor) makeSubscriptionsSynchronous(ctx context.Context, primary bool) error {
	if !primary || !s.LibraryMissing() {
		return nil
	}
	return s.withSession(ctx, (*postgres.Session).MakeSubscriptionsSynchronous)
}

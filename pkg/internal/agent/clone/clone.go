// Package clone copies one member's data to another through their agents: it has the side that serves files, the choice
// of whom to copy, and the side that tries those in turn.
//
// It never decides that data may be replaced. Consensus does, and marks the data as partial until Run has succeeded.
package clone

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agent/syncutil"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

const dialTimeout = 5 * time.Second

// Job is one clone.
type Job struct {
	DB      postgres.Instance
	Inputs  config.Reader
	Primary postgres.Source
	// Sources ends with the primary.
	Sources []Source
	// Silent returns a condition that holds once a member is no longer heard.
	Silent func(member string) func() bool
}

// Run makes the data directory a base backup. Each source goes on from what the one before has left.
func (j Job) Run(ctx context.Context) (err error) {
	if j.Primary.Relayed {
		return j.DB.Clone(ctx, j.Primary) // a standby cluster's timeline can change during the copy
	}
	for _, source := range j.Sources {
		err = j.copyFrom(ctx, source)
		if err == nil || ctx.Err() != nil {
			return err
		}
		if source.Standby {
			j.DB.Log.Warn("Cannot clone a standby; trying another member", "err", err)
		}
	}
	if !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	j.DB.Log.Info("Cloning with pg_basebackup", "cause", err)
	return j.DB.Clone(ctx, j.Primary)
}

func (j Job) copyFrom(ctx context.Context, source Source) error {
	if source.Standby { // a silent primary ends in a new term, which cancels the whole job
		var done func()
		ctx, done = syncutil.CancelWhen(ctx, 0, j.Silent(source.Member))
		defer done()
	}
	began := time.Now()
	client := agentapi.NewClient(agentapi.Address(source.Address), j.Inputs.Get().Token, (&net.Dialer{Timeout: dialTimeout}).DialContext)
	totals, err := j.DB.CloneFiles(ctx, j.Primary, postgres.FileSource{FileServer: client, Standby: source.Standby})
	if err != nil {
		return fmt.Errorf("copying the files of %s: %w", source.Member, err)
	}
	j.DB.Log.Info("Cloned", "from", source.Member, "copiedBytes", totals.Copied, "keptBytes", totals.Kept,
		"seconds", time.Since(began).Seconds())
	return nil
}

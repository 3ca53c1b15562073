package archivereader

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/howdah-operator/howdah/pkg/internal/agent/config"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/process"
)

// Service runs agentapi.CommandReadArchive for the operator, which asks on behalf of tenants.
type Service struct {
	options config.Options
	// turn lets one run at a time, however many tenants ask.
	turn chan struct{}
}

// NewService takes the agent's options.
func NewService(options config.Options) *Service {
	return &Service{options: options, turn: make(chan struct{}, 1)}
}

// Read answers a query for history or for the list of dumps.
func (s *Service) Read(ctx context.Context, query agentapi.ArchiveQuery) (excerpt agentapi.ArchiveExcerpt, _ error) {
	if query.History == nil && query.Dumps == nil {
		return excerpt, errors.New("the query must have history or dumps")
	}
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return excerpt, context.Cause(ctx)
	}
	out, err := s.run(ctx, query)
	if err != nil {
		return excerpt, err
	}
	for line := range bytes.Lines(out) {
		var answer agentapi.ArchiveAnswer
		if err := json.Unmarshal(line, &answer); err != nil {
			return excerpt, err
		}
		if excerpt.History = cmp.Or(answer.History, excerpt.History); answer.Dump != nil {
			excerpt.Dumps = append(excerpt.Dumps, *answer.Dump)
		}
	}
	excerpt.Shorten()
	return excerpt, nil
}

func (s *Service) run(ctx context.Context, query agentapi.ArchiveQuery) ([]byte, error) {
	self, errSelf := os.Executable()
	text, errText := json.Marshal(query)
	if err := errors.Join(errSelf, errText); err != nil {
		return nil, err
	}
	o := s.options
	cmd := exec.Command(self, agentapi.CommandReadArchive, "--cluster="+o.Cluster, "--pgbackrest="+o.PgBackRest, "--ca-roots="+o.CARoots,
		"--repositories-dir="+o.RepositoriesDir, "--inputs-dir="+o.InputsDir, "--run-dir="+o.RunDir, string(text))
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	child, err := process.Start(cmd)
	if err != nil {
		return nil, err
	}
	// It must be able to remove its copy of the credentials.
	defer context.AfterFunc(ctx, func() { child.Signal(syscall.SIGTERM) })()
	if err := child.Wait(); err != nil {
		return nil, errors.New(cmp.Or(strings.TrimPrefix(strings.TrimSpace(stderr.String()), "Error: "), err.Error()))
	}
	return stdout.Bytes(), nil
}

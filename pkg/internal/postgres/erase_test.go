package postgres

import (
	"context"
	"errors"
	"os"
	"testing"
)

// A context that has ended stands in for a hung disk: the processes are not seen to die.
func TestDataStaysWhilePostgresMayRun(t *testing.T) {
	t.Parallel()
	for name, replace := range map[string]func(context.Context, Instance) error{
		"erase": func(ctx context.Context, in Instance) error { return in.Erase(ctx) },
		"move":  func(ctx context.Context, in Instance) error { return in.Move(ctx, in.Data+"-moved") },
		"clone": func(ctx context.Context, in Instance) error { return in.Clone(ctx, Source{Host: "127.0.0.1"}) },
		"delta": func(ctx context.Context, in Instance) error { return in.beginOverwrite(ctx, nil) },
		"blank": func(ctx context.Context, in Instance) error { return in.InitEmpty(ctx, true) },
		"initdb": func(ctx context.Context, in Instance) error {
			_, err := in.Initialize(ctx, testInitdb)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t, releases[majors[0]]).start(false)
			ended, cancel := context.WithCancel(t.Context())
			cancel()
			if err := replace(ended, n.Instance); !errors.Is(err, ErrStillRunning) {
				t.Errorf("got %v, want %v", err, ErrStillRunning)
			}
			_, err := os.Stat(n.Data.path("global", "pg_control"))
			must(t, err)
		})
	}
}

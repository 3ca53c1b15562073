package postgres

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"
)

// WithPrivateServer runs a server for as long as work takes. It has no network and no background worker, and flushes
// nothing. logging holds the settings for WAL.
func (in Instance) WithPrivateServer(ctx context.Context, settings, logging Settings, work func() error) error {
	fixed := Settings{
		"listen_addresses": "", "huge_pages": "off", "fsync": "off", "autovacuum": "off", "archive_mode": "off",
		"max_worker_processes": "0", "max_logical_replication_workers": "0",
	}
	if in.Version.Major >= 17 {
		fixed["summarize_wal"] = "off"
	}
	maps.Copy(fixed, logging)
	server, err := in.Start(ctx, false, fixed, Config{Settings: in.Version.WithOriginLimit(settings)})
	if err != nil {
		return err
	}
	if err = server.await(ctx, func(context.Context) (bool, error) { return server.Accepting(), nil }); err == nil {
		err = work()
	}
	if err != nil {
		return errors.Join(err, server.Abort(context.WithoutCancel(ctx)))
	}
	// With fsync and WAL off, only a clean shutdown leaves a system that can be trusted.
	defer context.AfterFunc(ctx, func() { _ = in.Kill(context.WithoutCancel(ctx)) })() // the control file then shows it
	if err := server.ShutDown(context.WithoutCancel(ctx), time.Hour); err != nil {
		return err
	}
	control, err := in.Control(ctx, in.Data)
	if err == nil && !control.ShutDown {
		return fmt.Errorf("PostgreSQL did not shut down cleanly: %s", server.ExitMessage())
	}
	return err
}

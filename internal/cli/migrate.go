package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/schema"
	"github.com/pgtags/pgtags/migrations"
)

type migrateCommand struct {
	upstreamFlag

	Up      migrateUpCommand      `cmd:"" help:"Install the functions, or bring them up to date."`
	Down    migrateDownCommand    `cmd:"" help:"Remove the functions and schema pgtags."`
	Version migrateVersionCommand `cmd:"" help:"Print the installed and the latest schema version."`
}

// ProvideUpstream is called by kong, for the Run methods of the subcommands.
func (c *migrateCommand) ProvideUpstream() (*pgx.ConnConfig, error) {
	return parseUpstream(c.Upstream)
}

type migrateUpCommand struct{}

func (migrateUpCommand) Run(ctx context.Context, streams Streams, upstream *pgx.ConnConfig) error {
	if err := schema.Up(ctx, upstream); err != nil {
		return err
	}
	return migrateVersionCommand{}.Run(ctx, streams, upstream)
}

type migrateDownCommand struct {
	Force bool `env:"PGTAGS_FORCE_DOWN" help:"Delete stored models and the history of activations and backfills too."`
}

func (c *migrateDownCommand) Run(ctx context.Context, streams Streams, upstream *pgx.ConnConfig) error {
	down := schema.Down
	if c.Force {
		down = schema.ForceDown
	}
	if err := down(ctx, upstream); errors.Is(err, migrations.ErrHoldsData) {
		return fmt.Errorf("%w; add --force to delete them", err)
	} else if err != nil {
		return err
	}
	return migrateVersionCommand{}.Run(ctx, streams, upstream)
}

type migrateVersionCommand struct{}

func (migrateVersionCommand) Run(ctx context.Context, streams Streams, upstream *pgx.ConnConfig) error {
	installed, err := schema.Version(ctx, upstream)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(streams.Out, "installed: %d\nlatest: %d\n", installed, migrations.Latest())
	return err
}

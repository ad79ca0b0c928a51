package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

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

type migrateUpCommand struct {
	ServiceRole     string `placeholder:"NAME" help:"Give this role what serve needs, so that serve need not log in as the owner."`
	ServicePassword string `placeholder:"PASSWORD" help:"Create --service-role with this password, if it does not exist. Prefer the variable."`
}

func (c *migrateUpCommand) Run(ctx context.Context, streams Streams, upstream *pgx.ConnConfig) error {
	upstream = withWarnings(upstream, func(warning string) { fmt.Fprintln(streams.Err, "pgtags: warning:", warning) })
	var err error
	if c.ServiceRole == "" {
		err = schema.Up(ctx, upstream)
	} else {
		err = schema.UpFor(ctx, upstream, schema.ServiceRole{Name: c.ServiceRole, Password: c.ServicePassword})
	}
	if errors.Is(err, schema.ErrNoSuchRole) {
		return fmt.Errorf("%w: create it with LOGIN, or give --service-password to have it created", err)
	} else if err != nil {
		return err
	}
	return migrateVersionCommand{}.Run(ctx, streams, upstream)
}

// withWarnings returns a copy of config that calls warn with each WARNING from Postgres.
func withWarnings(config *pgx.ConnConfig, warn func(string)) *pgx.ConnConfig {
	config = config.Copy()
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) {
		if notice.SeverityUnlocalized == "WARNING" {
			warn(strings.TrimSpace(notice.Message + ". " + notice.Hint))
		}
	}
	return config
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

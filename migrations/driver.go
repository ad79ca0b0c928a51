package migrations

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/golang-migrate/migrate/v4/database"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// transactionDriver runs golang-migrate inside one transaction. Its stock driver commits
// each step, so a failure would leave half a schema and a dirty version to mend by hand.
type transactionDriver struct {
	ctx context.Context // the interface's methods take none
	tx  pgx.Tx
}

func (d transactionDriver) Run(migration io.Reader) error {
	script, err := io.ReadAll(migration)
	if err != nil {
		return err
	}
	return exec(d.ctx, d.tx, string(script))
}

func (d transactionDriver) SetVersion(version int, dirty bool) error {
	if version == database.NilVersion && !dirty {
		return exec(d.ctx, d.tx, "DROP TABLE pgtags.schema_migrations; DROP SCHEMA pgtags")
	}
	// IF NOT EXISTS would need CREATE on the database even where a DBA has made the schema.
	return exec(d.ctx, d.tx, fmt.Sprintf(`DO $$ BEGIN IF to_regnamespace('pgtags') IS NULL THEN CREATE SCHEMA pgtags; END IF; END $$;
		CREATE TABLE IF NOT EXISTS pgtags.schema_migrations (version bigint PRIMARY KEY, dirty boolean NOT NULL DEFAULT false);
		DELETE FROM pgtags.schema_migrations;
		INSERT INTO pgtags.schema_migrations VALUES (%d, %t);
		ALTER TABLE pgtags.schema_migrations ALTER version SET DEFAULT %[1]d`, version, dirty))
}

// recoverVersion refills the version table after a restore without data, from the
// column's default, which is part of the schema.
func (d transactionDriver) recoverVersion() error {
	if exists, err := d.hasVersionTable(); err != nil || !exists {
		return err
	}
	return FillIfEmpty(d.ctx, d.tx, "pgtags.schema_migrations")
}

// FillIfEmpty gives a table its one row, of defaults. It writes only if it must, so that it passes on a standby.
func FillIfEmpty(ctx context.Context, tx pgx.Tx, table string) error {
	return exec(ctx, tx, fmt.Sprintf("DO $$ BEGIN IF NOT EXISTS (SELECT FROM %s) THEN INSERT INTO %[1]s DEFAULT VALUES; END IF; END $$", table))
}

func (d transactionDriver) hasVersionTable() (exists bool, err error) {
	// to_regclass could answer from a cache filled before the lock was won.
	const query = "SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'pgtags' AND tablename = 'schema_migrations')"
	err = d.tx.QueryRow(d.ctx, query).Scan(&exists)
	return exists, err
}

func (d transactionDriver) Version() (version int, dirty bool, err error) {
	if exists, err := d.hasVersionTable(); err != nil || !exists {
		return database.NilVersion, false, err
	}
	err = d.tx.QueryRow(d.ctx, "SELECT version, dirty FROM pgtags.schema_migrations").Scan(&version, &dirty)
	if errors.Is(err, pgx.ErrNoRows) {
		return database.NilVersion, false, nil
	}
	return version, dirty, err
}

func exec(ctx context.Context, tx pgx.Tx, script string) error {
	_, err := tx.Exec(ctx, script)
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Detail != "" {
		return fmt.Errorf("%w: %s", err, failure.Detail)
	}
	return err
}

// The transaction has its lock already.
func (transactionDriver) Lock() error   { return nil }
func (transactionDriver) Unlock() error { return nil }
func (transactionDriver) Close() error  { return nil }
func (transactionDriver) Drop() error   { return errors.ErrUnsupported }

func (transactionDriver) Open(string) (database.Driver, error) { return nil, errors.ErrUnsupported }

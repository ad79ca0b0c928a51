// Package schema readies a database for this program: it runs the migrations, and adds the rows
// that the functions need. Each call has its own connection, and does all or nothing.
package schema

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/internal/registry"
	"github.com/pgtags/pgtags/migrations"
)

// Up installs or upgrades the schema. It also mends a restore without data. A role that may not
// change the schema passes if it is current.
func Up(ctx context.Context, config *pgx.ConnConfig) error {
	return inTransaction(ctx, config, func(tx pgx.Tx) error { return up(ctx, tx) })
}

func up(ctx context.Context, tx pgx.Tx) error {
	var otherOwner string
	err := tx.QueryRow(ctx, `
		SELECT coalesce(min(tableowner), '') FROM pg_catalog.pg_tables
		WHERE schemaname = 'pgtags' AND tablename = 'secret' AND NOT pg_catalog.pg_has_role(tableowner, 'member')`).Scan(&otherOwner)
	if err != nil {
		return err
	}
	if otherOwner != "" {
		err = migrations.Check(ctx, tx)
		if errors.Is(err, migrations.ErrOutdated) {
			err = fmt.Errorf(`%w: run "pgtags migrate up" as role %s, which owns it`, err, otherOwner)
		}
		return err
	}
	// After an error, the transaction can no longer say what is missing.
	var grants string
	if err := tx.QueryRow(ctx, missingGrants).Scan(&grants); err != nil {
		return err
	}
	if err := migrations.Up(ctx, tx); isDenied(err) && grants != "" {
		return fmt.Errorf("%w: have an administrator run: %s", err, grants)
	} else if err != nil {
		return err
	}
	if err := registry.RecordStarter(ctx, tx); err != nil {
		return err
	}
	if err := migrations.FillIfEmpty(ctx, tx, "pgtags.active"); err != nil {
		return err
	}
	return migrations.FillIfEmpty(ctx, tx, "pgtags.secret")
}

// missingGrants writes the statements that let the schema's owner, or else this role, install it.
const missingGrants = `
	SELECT pg_catalog.concat_ws('; ',
		CASE WHEN pg_catalog.to_regnamespace('pgtags') IS NULL AND NOT pg_catalog.has_database_privilege(owner, database, 'CREATE')
		     THEN pg_catalog.format('GRANT CREATE ON DATABASE %I TO %I', database, owner) END,
		(SELECT pg_catalog.string_agg(pg_catalog.format('GRANT USAGE, CREATE ON SCHEMA %I TO %I', nspname, owner), '; ') FROM pg_catalog.pg_namespace
		 WHERE nspname IN ('pgtags', 'public')
		   AND NOT (pg_catalog.has_schema_privilege(owner, oid, 'USAGE') AND pg_catalog.has_schema_privilege(owner, oid, 'CREATE'))))
	FROM pg_catalog.current_database() AS database,
	     coalesce((SELECT tableowner FROM pg_catalog.pg_tables WHERE schemaname = 'pgtags' AND tablename = 'secret'), current_user) AS owner`

func isDenied(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == pgerrcode.InsufficientPrivilege
}

// Down removes the schema. It fails with [migrations.ErrHoldsData] if that holds models or history.
func Down(ctx context.Context, config *pgx.ConnConfig) error {
	return inTransaction(ctx, config, func(tx pgx.Tx) error { return migrations.Down(ctx, tx, false) })
}

// ForceDown is like [Down], but deletes stored models and history too.
func ForceDown(ctx context.Context, config *pgx.ConnConfig) error {
	return inTransaction(ctx, config, func(tx pgx.Tx) error { return migrations.Down(ctx, tx, true) })
}

// Version gives the schema's version, or 0 if it is missing.
func Version(ctx context.Context, config *pgx.ConnConfig) (installed uint, err error) {
	err = inTransaction(ctx, config, func(tx pgx.Tx) error {
		installed, err = migrations.Installed(ctx, tx)
		return err
	})
	return installed, err
}

// Check fails unless the schema is the one that this program speaks to. It changes nothing.
func Check(ctx context.Context, config *pgx.ConnConfig) error {
	return inTransaction(ctx, config, func(tx pgx.Tx) error { return migrations.Check(ctx, tx) })
}

func inTransaction(ctx context.Context, config *pgx.ConnConfig, work func(pgx.Tx) error) error {
	conn, err := registry.Connect(ctx, config)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(context.WithoutCancel(ctx)) }()
	return pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, work)
}

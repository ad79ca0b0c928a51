package migrations

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/golang-migrate/migrate/v4"
	"github.com/golang-migrate/migrate/v4/source"
	"github.com/golang-migrate/migrate/v4/source/iofs"
	"github.com/jackc/pgx/v5"
)

var (
	//go:embed *.up.sql *.down.sql
	numbered embed.FS
	//go:embed grants.sql
	grants string
	//go:embed remove.sql
	remove string
)

const (
	// oldestServer is the first Postgres with SQL-standard function bodies.
	oldestServer = 14
	// lockTimeout keeps a migration from queueing all of a database's calls behind one long one.
	lockTimeout = 10 * time.Second
)

// ErrOutdated says that the schema is missing, or older than this program needs.
var ErrOutdated = errors.New("schema pgtags is missing or outdated")

// ErrHoldsData says that [Down] would delete stored models or history.
var ErrHoldsData = errors.New("schema pgtags holds data that would be lost")

// Up installs or upgrades the schema. It writes nothing if the schema is current, and so passes
// on a standby. The transaction must be READ COMMITTED, and must not be inside a savepoint.
func Up(ctx context.Context, tx pgx.Tx) error {
	installed, err := begin(ctx, tx)
	if err != nil {
		return err
	}
	current, err := functionsAreCurrent(ctx, tx)
	if err != nil {
		return err
	}
	_, needDefaults, err := lackingDefaults(ctx, tx)
	if err != nil || current && installed == Latest() && len(needDefaults) == 0 {
		return err
	}
	return upgrade(ctx, tx)
}

func upgrade(ctx context.Context, tx pgx.Tx) error {
	const noteExisting = `
		SELECT set_config('pgtags.existing', ARRAY(
			SELECT oid FROM pg_namespace WHERE nspname = 'pgtags'
			UNION ALL SELECT oid FROM pg_class WHERE relnamespace = to_regnamespace('pgtags')
			UNION ALL SELECT oid FROM pg_proc WHERE pronamespace IN (to_regnamespace('pgtags'), to_regnamespace('public'))
			UNION ALL SELECT oid FROM pg_type WHERE typnamespace = to_regnamespace('pgtags'))::text, true)`
	if err := exec(ctx, tx, noteExisting); err != nil {
		return err
	}
	if err := runNumbered(ctx, tx, (*migrate.Migrate).Up); err != nil {
		return err
	}
	if err := replaceFunctions(ctx, tx); err != nil {
		return err
	}
	return exec(ctx, tx, grants)
}

// Down removes the schema. It fails if a user's object depends on it, and unless it is forced,
// with [ErrHoldsData] if the schema holds models or history. The transaction is as for [Up].
func Down(ctx context.Context, tx pgx.Tx, force bool) error {
	installed, err := begin(ctx, tx)
	if err != nil || installed == 0 {
		return err
	}
	// Upgrade first, so that remove.sql needs to know only the latest version.
	if err := upgrade(ctx, tx); err != nil {
		return err
	}
	if !force {
		if err := checkEmpty(ctx, tx); err != nil {
			return err
		}
	}
	if err := exec(ctx, tx, remove); err != nil {
		return err
	}
	return runNumbered(ctx, tx, (*migrate.Migrate).Down)
}

func checkEmpty(ctx context.Context, tx pgx.Tx) error {
	if err := exec(ctx, tx, "LOCK pgtags.stored_models, pgtags.activations, pgtags.backfills, pgtags.proposed_tags"); err != nil {
		return err
	}
	var held string
	err := tx.QueryRow(ctx, `SELECT concat_ws(', ',
		(SELECT 'stored models' FROM pgtags.stored_models WHERE file IS NOT NULL LIMIT 1),
		(SELECT 'the history of activations' FROM pgtags.activations LIMIT 1),
		(SELECT 'backfill history' FROM pgtags.backfills WHERE state <> 'undone' LIMIT 1),
		(SELECT 'decisions on tags' FROM pgtags.proposed_tags WHERE decided_at IS NOT NULL LIMIT 1))`).Scan(&held)
	if err == nil && held != "" {
		return fmt.Errorf("%w: %s", ErrHoldsData, held)
	}
	return err
}

// Installed gives the schema's version, or 0 if it is missing.
func Installed(ctx context.Context, tx pgx.Tx) (uint, error) {
	version, _, err := transactionDriver{ctx, tx}.Version()
	return uint(max(version, 0)), err
}

// Latest is the version that [Up] installs.
func Latest() uint {
	names, _ := fs.Glob(numbered, "*.up.sql") // the pattern is valid
	var latest uint
	for _, name := range names {
		if migration, err := source.Parse(name); err == nil {
			latest = max(latest, migration.Version)
		}
	}
	return latest
}

// Check fails unless the schema is the one that this program speaks to. It changes nothing.
func Check(ctx context.Context, tx pgx.Tx) error {
	database := tx.Conn().Config().Database
	installed, err := Installed(ctx, tx)
	switch {
	case err != nil:
		return err
	case installed < Latest():
		return fmt.Errorf("%w: database %q has version %d, and this program needs %d", ErrOutdated, database, installed, Latest())
	case installed > Latest():
		return errNewer(installed)
	}
	current, err := functionsAreCurrent(ctx, tx)
	if err == nil && !current {
		return fmt.Errorf("%w: database %q has the functions of another build of pgtags", ErrOutdated, database)
	}
	return err
}

func errNewer(installed uint) error {
	return fmt.Errorf("schema pgtags has version %d, newer than this program's %d: upgrade pgtags", installed, Latest())
}

// begin readies a transaction to change the schema, waits for any other that does, and gives the installed version.
func begin(ctx context.Context, tx pgx.Tx) (installed uint, err error) {
	var server int
	if err := tx.QueryRow(ctx, "SELECT pg_catalog.current_setting('server_version_num')::int / 10000").Scan(&server); err != nil {
		return 0, err
	}
	if server < oldestServer {
		return 0, fmt.Errorf("pgtags needs Postgres %d or later, and this is %d", oldestServer, server)
	}
	// Function bodies bind their names now, so no other schema may supply one. An administrator who
	// upgrades acts as the schema's owner, so that all of it keeps one owner.
	err = exec(ctx, tx, fmt.Sprintf(`
		SET LOCAL search_path = pg_catalog, pg_temp;
		SET LOCAL standard_conforming_strings = on;
		SET LOCAL lock_timeout = %d;
		SELECT pg_advisory_xact_lock(hashtext('pgtags.schema_migrations'));
		SELECT set_config('role', tableowner, true) FROM pg_tables
		WHERE schemaname = 'pgtags' AND tablename = 'schema_migrations' AND tableowner <> current_user AND pg_has_role(tableowner, 'member')`,
		lockTimeout.Milliseconds()))
	if err != nil {
		return 0, err
	}
	if err := (transactionDriver{ctx, tx}).recoverVersion(); err != nil {
		return 0, err
	}
	installed, err = Installed(ctx, tx)
	if installed > Latest() {
		return 0, errNewer(installed)
	}
	return installed, err
}

func runNumbered(ctx context.Context, tx pgx.Tx, direction func(*migrate.Migrate) error) error {
	scripts, err := iofs.New(numbered, ".")
	if err != nil {
		return err
	}
	migrator, err := migrate.NewWithInstance("embedded", scripts, "postgres", transactionDriver{ctx, tx})
	if err != nil {
		return err
	}
	if err := direction(migrator); !errors.Is(err, migrate.ErrNoChange) {
		return err
	}
	return nil
}

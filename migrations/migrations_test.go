package migrations_test

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/schema"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/migrations"
	"github.com/pgtags/pgtags/vectorize/geo"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func migrated(t *testing.T) (*pgx.ConnConfig, *pgx.Conn) {
	t.Helper()
	config := pgtest.NewDatabase(t)
	if err := schema.Up(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	return config, pgtest.Connect(t, config)
}

func holds(t *testing.T, conn *pgx.Conn, condition string) bool {
	t.Helper()
	var result bool
	if err := conn.QueryRow(t.Context(), "SELECT "+condition).Scan(&result); err != nil {
		t.Fatal(err)
	}
	return result
}

func TestUpAndDownLeaveNothingBehind(t *testing.T) {
	config := pgtest.NewDatabase(t)
	conn := pgtest.Connect(t, config)
	const clean = "to_regnamespace('pgtags') IS NULL AND NOT EXISTS (SELECT FROM pg_proc WHERE pronamespace = 'public'::regnamespace)"
	if err := schema.Check(t.Context(), config); !errors.Is(err, migrations.ErrOutdated) || !holds(t, conn, clean) {
		t.Fatalf("Check of an empty database = %v, want ErrOutdated and no change", err)
	}

	var racers sync.WaitGroup
	for range 3 {
		racers.Go(func() {
			if err := schema.Up(t.Context(), config); err != nil {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	if err := schema.Check(t.Context(), config); err != nil {
		t.Fatal(err)
	}

	for range 2 {
		if err := schema.Down(t.Context(), config); err != nil || !holds(t, conn, clean) {
			t.Fatalf("Down = %v, want a clean database", err)
		}
	}
}

func TestFailedDownChangesNothing(t *testing.T) {
	config, conn := migrated(t)
	pgtest.Exec(t, conn, "CREATE VIEW suggested AS SELECT complete_tags('x', NULL, NULL, NULL)")
	if err := schema.Down(t.Context(), config); err == nil || !strings.Contains(err.Error(), "view public.suggested") {
		t.Errorf("Down = %v, want the view named", err)
	}
	if err := schema.Check(t.Context(), config); err != nil {
		t.Error(err)
	}
}

func TestUpMendsARestoreWithoutData(t *testing.T) {
	config, conn := migrated(t)
	pgtest.Exec(t, conn, "TRUNCATE pgtags.secret, pgtags.schema_migrations")
	if err := schema.Check(t.Context(), config); !errors.Is(err, migrations.ErrOutdated) {
		t.Errorf("Check = %v, want ErrOutdated", err)
	}
	if err := errors.Join(schema.Up(t.Context(), config), schema.Up(t.Context(), config), schema.Check(t.Context(), config)); err != nil {
		t.Fatal(err)
	}
	if !holds(t, conn, "array_agg(length(key)) = '{32}' FROM pgtags.secret") {
		t.Error("there is not exactly one secret")
	}
}

func TestUpNeedsNoUsualSettings(t *testing.T) {
	config := pgtest.NewDatabase(t)
	config.RuntimeParams["standard_conforming_strings"] = "off"
	if err := schema.Up(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	config.RuntimeParams["default_transaction_read_only"] = "on"
	if err := schema.Up(t.Context(), config); err != nil {
		t.Errorf("Up of a current schema, read-only: %v", err)
	}
}

func TestUpWorksInAnyEncoding(t *testing.T) {
	config := pgtest.NewDatabase(t)
	conn := pgtest.Connect(t, config)
	for _, encoding := range []string{"LATIN2", "ISO_8859_6", "SQL_ASCII"} {
		other := config.Copy()
		other.Database += strings.ToLower(encoding)
		pgtest.Exec(t, conn, "CREATE DATABASE "+other.Database+" TEMPLATE template0 LOCALE 'C' ENCODING "+encoding)
		if err := errors.Join(schema.Up(t.Context(), other), schema.Up(t.Context(), other)); err != nil {
			t.Errorf("%s: %v", encoding, err)
		}
	}
}

func TestNewerSchemaIsRefused(t *testing.T) {
	config, conn := migrated(t)
	pgtest.Exec(t, conn, "UPDATE pgtags.schema_migrations SET version = 999")
	for _, err := range []error{schema.Check(t.Context(), config), schema.Up(t.Context(), config)} {
		if err == nil || !strings.Contains(err.Error(), "upgrade pgtags") {
			t.Errorf("got %v, want advice to upgrade", err)
		}
	}
}

func TestOrdinaryOwnerMigratesAndKeepsTheSecret(t *testing.T) {
	config := pgtest.NewDatabase(t)
	conn := pgtest.Connect(t, config)
	pgtest.Exec(t, conn, "CREATE ROLE keeper LOGIN PASSWORD 'pw'; CREATE ROLE reader; ALTER DATABASE "+config.Database+" OWNER TO keeper;"+
		"ALTER DEFAULT PRIVILEGES FOR ROLE keeper GRANT SELECT ON TABLES TO reader, PUBLIC")
	config = config.Copy()
	config.User, config.Password = "keeper", "pw"
	if err := schema.Up(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	if holds(t, conn, "has_table_privilege('reader', 'pgtags.secret', 'select')") {
		t.Error("default privileges exposed the secret")
	}
}

// The proxy cannot raise an error for a streamed row, so SQL must pass it only valid ones.
func TestStreamedCulturesAreValid(t *testing.T) {
	_, conn := migrated(t)
	rows, _ := conn.Query(t.Context(), `SELECT culture FROM generate_series(32, 126) a, generate_series(32, 126) b, concat(chr(a), chr(b)) culture
		WHERE pgtags.is_country_code(culture)`)
	cultures, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil || len(cultures) != 4*len(geo.Countries()) {
		t.Fatalf("%d cultures stream (%v), want each country in every letter case", len(cultures), err)
	}
	for _, culture := range cultures {
		if _, err := geo.ParseCulture(culture); err != nil {
			t.Error(err)
		}
	}
	for _, arguments := range []string{"'NaN', 0, 0.5, 1", "0, '-Infinity', 0.5, 1", "0, 0, 'NaN', 1", "0, 0, 1.0000000000000002, 1", "0, 0, -1e-300, 1", "0, 0, 0.5, -1"} {
		if holds(t, conn, "pgtags.is_usual(NULL, NULL, "+arguments+", NULL, NULL)") {
			t.Errorf("is_usual accepts %s", arguments)
		}
	}
}

func TestEditedFunctionsReachAnExistingDatabase(t *testing.T) {
	config, conn := migrated(t)
	pgtest.Exec(t, conn, `
		CREATE VIEW suggested AS SELECT best_tag('x', NULL, NULL, NULL);
		CREATE ROLE trusted; GRANT INSERT ON pgtags.models TO trusted;
		REVOKE SELECT ON pgtags.tags FROM PUBLIC;
		REVOKE EXECUTE ON FUNCTION best_tag, pgtags.parse_hours FROM PUBLIC;
		CREATE OR REPLACE FUNCTION pgtags.deny() RETURNS boolean LANGUAGE sql AS 'SELECT true -- of another build';
		CREATE OR REPLACE FUNCTION pgtags.functions_checksum() RETURNS text LANGUAGE sql AS $$ SELECT 'another' $$`)
	if err := schema.Check(t.Context(), config); !errors.Is(err, migrations.ErrOutdated) {
		t.Errorf("Check = %v, want ErrOutdated", err)
	}
	if err := errors.Join(schema.Up(t.Context(), config), schema.Check(t.Context(), config)); err != nil {
		t.Fatal(err)
	}
	for _, condition := range []string{
		"NOT EXISTS (SELECT FROM pg_proc WHERE prosrc LIKE '%of another build')",
		"to_regclass('suggested') IS NOT NULL",
		"has_table_privilege('trusted', 'pgtags.models', 'insert')",
		"NOT has_table_privilege('trusted', 'pgtags.tags', 'select')",
		"NOT has_function_privilege('trusted', 'best_tag'::regproc, 'execute')",
		"NOT has_function_privilege('trusted', 'pgtags.parse_hours'::regproc, 'execute')",
	} {
		if !holds(t, conn, condition) {
			t.Errorf("after the upgrade, this is false: %s", condition)
		}
	}
}

func TestUsersOwnFunctionsAreNeitherReplacedNorDropped(t *testing.T) {
	config := pgtest.NewDatabase(t)
	conn := pgtest.Connect(t, config)
	pgtest.Exec(t, conn, `CREATE FUNCTION best_tag(name text, hours text, lat float8, lon float8, culture text, model text) RETURNS text RETURN 'mine'`)
	if err := schema.Up(t.Context(), config); err == nil || !strings.Contains(err.Error(), "its own function public.best_tag") {
		t.Fatalf("Up = %v, want the function named", err)
	}
	pgtest.Exec(t, conn, "ALTER FUNCTION best_tag RENAME TO mine; CREATE FUNCTION best_tag(integer) RETURNS text RETURN 'mine'")
	if err := errors.Join(schema.Up(t.Context(), config), schema.Down(t.Context(), config)); err != nil {
		t.Fatal(err)
	}
	if !holds(t, conn, "best_tag(1) = mine('', '', 0, 0, '', '')") {
		t.Error("the user's functions have changed")
	}
}

func TestAdministratorsUpgradeKeepsTheOwner(t *testing.T) {
	admin := pgtest.NewDatabase(t)
	conn := pgtest.Connect(t, admin)
	pgtest.Exec(t, conn, "CREATE ROLE holder LOGIN PASSWORD 'pw'; ALTER DATABASE "+admin.Database+" OWNER TO holder")
	owner := admin.Copy()
	owner.User, owner.Password = "holder", "pw"
	if err := schema.Up(t.Context(), owner); err != nil {
		t.Fatal(err)
	}
	pgtest.Exec(t, conn, "DROP FUNCTION pgtags.functions_checksum, pgtags.model_file")
	if err := schema.Up(t.Context(), admin); err != nil {
		t.Fatal(err)
	}
	if !holds(t, conn, "bool_and(proowner = 'holder'::regrole) FROM pg_proc WHERE pronamespace = 'pgtags'::regnamespace") {
		t.Error("a new function belongs to the administrator")
	}
}

func TestUsersOwnShortFunctionKeepsItsCalls(t *testing.T) {
	config := pgtest.NewDatabase(t)
	conn := pgtest.Connect(t, config)
	up := func() {
		t.Helper()
		if err := schema.Up(t.Context(), config); err != nil {
			t.Fatal(err)
		}
	}
	pgtest.Exec(t, conn, "CREATE FUNCTION best_tag(name text) RETURNS text RETURN 'mine'")
	up()
	pgtest.Exec(t, conn, "EXPLAIN SELECT complete_tags('x'), best_tag('x', NULL, NULL, NULL)")
	if !holds(t, conn, "best_tag('x') = 'mine'") {
		t.Error("the call no longer reaches the user's function")
	}
	pgtest.Exec(t, conn, "DROP FUNCTION best_tag(text)")
	up()
	pgtest.Exec(t, conn, "EXPLAIN SELECT best_tag('x')")

	// Defaults cannot be taken away, so a function that comes later must not stop an upgrade.
	pgtest.Exec(t, conn, "CREATE FUNCTION best_tag(integer) RETURNS text RETURN 'mine'; DROP FUNCTION pgtags.functions_checksum")
	up()
}

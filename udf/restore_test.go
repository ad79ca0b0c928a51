package udf_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/test/pgtest"
)

// The rows of schema app come before those of pgtags in a dump.
func TestTableWhoseConstraintsCallTheFunctionsRestoresWhole(t *testing.T) {
	t.Parallel()
	const place = "name, NULL, NULL, NULL"
	for name, c := range map[string]struct{ active, constraint string }{
		"comparisons": {"a", "best_tag(" + place + ") = 'a' AND (name IS NULL OR complete_tags(" + place + ", threshold => 0, model => 'b') = '{b}')"},
		"not null":    {"a", "best_tag(" + place + ") IS NOT NULL"},
		"both":        {"starter", "best_tag(" + place + ") IS NOT NULL AND app.is_bank(name)"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStack(t)
			s.push("a", "b")
			s.activate(c.active)
			s.connect().run(`
				CREATE SCHEMA app;
				CREATE DOMAIN app.hours AS text CHECK (pgtags.parse_hours(VALUE) <> '');
				CREATE FUNCTION app.is_bank(name text) RETURNS boolean LANGUAGE plpgsql
				AS $$ BEGIN RETURN public.best_tag(` + place + `) IS NOT DISTINCT FROM 'Bank'; END $$;
				CREATE TABLE app.checked (name text CHECK (` + c.constraint + `), hours app.hours);
				INSERT INTO app.checked SELECT 'National Savings Bank', '24/7' FROM generate_series(1, 20);
				DROP TABLE places`)
			if name != "both" {
				s.connect().run("DROP FUNCTION app.is_bank")
			}
			for _, way := range []struct{ dump, restore []string }{
				{[]string{"--format=plain"}, []string{"psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file"}},
				{[]string{"--format=custom", "--inserts"}, []string{"pg_restore", "--single-transaction"}},
				{[]string{"--format=custom"}, []string{"pg_restore", "--exit-on-error", "--jobs=3"}},
			} {
				archive := filepath.Join(t.TempDir(), "archive")
				runTool(t, s.proxied, s.direct.Database, "pg_dump", append(way.dump, "--file", archive)...)
				target := s.proxied.Copy()
				target.Database = pgtest.NewDatabase(t).Database
				runTool(t, s.proxied, target.Database, way.restore[0], append(way.restore[1:], archive)...)
				connect(t, target, "").expect("SELECT count(*) FROM app.checked WHERE "+c.constraint, "20")
			}
		})
	}
}

func TestOnlyARestoreGetsAnswersWithoutTheSchemasRows(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	pgtest.Exec(t, s.admin, "TRUNCATE pgtags.active; CREATE TABLE t (name text CHECK (best_tag(name, NULL, NULL, NULL) = 'Bank')); GRANT ALL ON t TO PUBLIC")
	const insert = "INSERT INTO t VALUES ('Pizzeria Roma')"
	owner, other := s.connect(), connect(t, s.proxied, s.newRole("guest"))
	owner.expectError(insert, "55000")
	for _, c := range []*client{owner, other} {
		c.run("SET check_function_bodies = off")
		c.expectError(asked, "55000")
	}
	other.expectError(insert, "55000")
}

func runTool(t *testing.T, login *pgx.ConnConfig, database, program string, arguments ...string) {
	t.Helper()
	command := exec.Command(pgtest.Shared(t).Program(program), append(arguments, "--dbname", login.ConnString()+"&dbname="+database)...)
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s %q: %v\n%s", program, arguments, err, output)
	}
}

func TestSecondSecretOfARestoreOfDataDoesNoHarm(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	pgtest.Exec(t, s.admin, `INSERT INTO pgtags.secret VALUES (sha256('a')), ('\x00' || sha256('b'))`)
	s.connect().expect(asked, "Bank")
}

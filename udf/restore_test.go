package udf_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/proxy"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/internal/test/proxytest"
)

// The rows of schema app come before those of pgtags in a dump, and those of schema shop after them.
func TestTablesWhoseConstraintsCallTheFunctionsRestoreWhole(t *testing.T) {
	t.Parallel()
	const place = "name, NULL, NULL, NULL"
	for active, constraints := range map[string][]string{
		"a": {
			"best_tag(" + place + ") = 'a' AND (name IS NULL OR complete_tags(" + place + ", threshold => 0, model => 'b') = '{b}')",
			"best_tag(" + place + ") IS NOT NULL AND best_tag(" + place + ", model => 'b') = 'b'",
		},
		"starter": {"best_tag(" + place + ") <> 'Hotel'", "best_tag(" + place + ") IS NOT NULL AND app.is_bank(name)"},
	} {
		t.Run(active, func(t *testing.T) {
			t.Parallel()
			s := newStack(t)
			s.push("a", "b")
			s.activate(active)
			service := s.direct.Copy()
			service.User, service.Password = s.newRole("service"), "pw"
			pgtest.Exec(t, s.admin, "GRANT SELECT ON pgtags.secret TO "+service.User)
			proxied := proxytest.Start(t, proxy.Config{Upstream: service})
			proxied.User, proxied.Password = s.direct.User, s.direct.Password

			c := s.connect()
			c.run(`DROP TABLE places; CREATE SCHEMA app; CREATE SCHEMA shop;
				CREATE DOMAIN app.hours AS text CHECK (pgtags.parse_hours(VALUE) <> '');
				CREATE FUNCTION app.is_bank(name text) RETURNS boolean LANGUAGE plpgsql
				AS $$ BEGIN RETURN public.best_tag(` + place + `) IS NOT DISTINCT FROM 'Bank'; END $$`)
			var counts []string
			for _, schema := range []string{"app", "shop"} {
				for i, constraint := range constraints {
					table := fmt.Sprintf(`%s."Checked %d"`, schema, i)
					c.run("CREATE TABLE " + table + " (name text CHECK (" + constraint + "), hours app.hours);" +
						"INSERT INTO " + table + " SELECT 'National Savings Bank', '24/7' FROM generate_series(1, 10)")
					counts = append(counts, "(SELECT count(*) FROM "+table+" WHERE "+constraint+")")
				}
			}
			for _, way := range []struct{ dump, restore []string }{
				{[]string{"--format=plain"}, []string{"psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file"}},
				{[]string{"--format=custom", "--inserts"}, []string{"pg_restore", "--single-transaction"}},
				{[]string{"--format=custom"}, []string{"pg_restore", "--exit-on-error", "--jobs=4"}},
			} {
				archive := filepath.Join(t.TempDir(), "archive")
				runTool(t, proxied, "pg_dump", append(way.dump, "--file", archive)...)
				target := proxied.Copy()
				target.Database = pgtest.NewDatabase(t).Database
				runTool(t, target, way.restore[0], append(way.restore[1:], archive)...)
				connect(t, target, "").expect("SELECT "+strings.Join(counts, " + "), "40")
			}
		})
	}
}

func TestOnlyARestoreGetsAnswersWithoutTheSchemasRows(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	pgtest.Exec(t, s.admin, "TRUNCATE pgtags.active; CREATE TABLE t (name text CHECK (best_tag(name, NULL, NULL, NULL) = 'Bank')); GRANT ALL ON t TO PUBLIC")
	const insert = "INSERT INTO public.t VALUES ('Pizzeria Roma')"
	owner, other := s.connect(), connect(t, s.proxied, s.newRole("guest"))
	owner.expectError(insert, "55000")
	for _, c := range []*client{owner, other} {
		c.run("SET check_function_bodies = off; SET row_security = off")
		c.expectError(asked, "55000")
	}
	other.expectError(insert, "55000")
}

func runTool(t *testing.T, login *pgx.ConnConfig, program string, arguments ...string) {
	t.Helper()
	command := exec.Command(pgtest.Shared(t).Program(program), append(arguments, "--dbname", login.ConnString()+"&dbname="+login.Database+"&user="+login.User+"&password="+login.Password)...)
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

//go:build compat

package compat

import (
	"bytes"
	_ "embed"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/registry"
	"github.com/pgtags/pgtags/internal/schema"
	"github.com/pgtags/pgtags/internal/test/compat/stack"
	"github.com/pgtags/pgtags/internal/test/pgtest"
)

//go:embed testdata/dependents.sql
var dependents string

// pg_dump makes up a new key for these lines each time.
var restrictLine = regexp.MustCompile(`(?m)^\\(un)?restrict .*$`)

func TestDumpAndRestore(t *testing.T) {
	direct := pgtest.NewDatabase(t)
	s := newSite(t, direct, stack.Serve(t, stack.Build(t), direct.ConnString()))
	pgtest.Exec(t, pgtest.Connect(t, s.login), dependents)
	// The active model is a stored copy of the starter, so the answers are the same.
	file, err := registry.Pull(t.Context(), s.direct, registry.Starter)
	stack.Check(t, err)
	stack.Check(t, registry.Push(t.Context(), s.direct, "copy", file))
	stack.Check(t, registry.Activate(t.Context(), s.direct, "copy"))

	t.Run("same as a direct dump", func(t *testing.T) {
		dump := func(login *pgx.ConnConfig) []byte {
			return restrictLine.ReplaceAll(runTool(t, login, "pg_dump"), nil)
		}
		if !bytes.Equal(dump(s.login), dump(direct)) {
			t.Error("the dumps differ")
		}
	})

	for _, c := range []struct {
		name          string
		dump, restore []string
	}{
		{"plain", nil, []string{"psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file"}},
		{"custom", []string{"--format=custom"}, []string{"pg_restore", "--exit-on-error"}},
		{"parallel", []string{"--format=directory", "--jobs=3"}, []string{"pg_restore", "--exit-on-error", "--jobs=3"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			archive := filepath.Join(t.TempDir(), "archive")
			runTool(t, s.login, "pg_dump", append(c.dump, "--file", archive)...)
			target := s.proxies[0].Config(t, pgtest.NewDatabase(t).ConnString())
			s.inBulk(t, "restore", places, func() error {
				runTool(t, target, c.restore[0], append(c.restore[1:], archive, "--dbname", target.Database)...)
				return nil
			})
			s.checkRestored(t, target)
		})
	}

	t.Run("over the original", func(t *testing.T) {
		archive := filepath.Join(t.TempDir(), "archive")
		runTool(t, s.login, "pg_dump", "--format=custom", "--file", archive)
		runTool(t, s.login, "pg_restore", "--exit-on-error", "--clean", "--dbname", s.login.Database, archive)
		s.checkRestored(t, s.login)
	})

	// The proxy cannot read a secret that is not committed, so the REFRESH has to come apart.
	t.Run("one transaction", func(t *testing.T) {
		archive := filepath.Join(t.TempDir(), "archive")
		runTool(t, s.login, "pg_dump", "--format=custom", "--file", archive)
		target := s.proxies[0].Config(t, pgtest.NewDatabase(t).ConnString())
		restore := []string{"--single-transaction", "--dbname", target.Database, archive}
		output, err := clientCommand(t, target, pgtest.Shared(t).Program("pg_restore"), restore...).CombinedOutput()
		if err == nil || !bytes.Contains(output, []byte("committed")) {
			t.Fatalf("want an error that names the cause, got %v\n%s", err, output)
		}
		runTool(t, target, "pg_restore", append(restore, "--section=pre-data", "--section=data")...)
		runTool(t, target, "pg_restore", append(restore, "--section=post-data")...)
		s.checkRestored(t, target)
	})

	// Test and staging databases are often made this way.
	t.Run("schema only", func(t *testing.T) {
		archive := filepath.Join(t.TempDir(), "archive")
		runTool(t, s.login, "pg_dump", "--format=custom", "--schema-only", "--file", archive)
		target := s.proxies[0].Config(t, pgtest.NewDatabase(t).ConnString())
		runTool(t, target, "pg_restore", "--exit-on-error", "--dbname", target.Database, archive)
		const insert = "INSERT INTO arrivals (id, name) VALUES (1, 'Bäckerei')"
		conn := pgtest.Connect(t, target)
		_, err := conn.Exec(t.Context(), insert)
		wantCode(t, err, pgerrcode.ObjectNotInPrerequisiteState)
		stack.Check(t, schema.Up(t.Context(), target))
		pgtest.Exec(t, conn, insert)
	})
}

func (s *site) checkRestored(t *testing.T, login *pgx.ConnConfig) {
	t.Helper()
	stack.Check(t, schema.Check(t.Context(), login))
	conn := pgtest.Connect(t, login)
	if name, _, err := registry.Resolve(t.Context(), conn, ""); err != nil || name != "copy" {
		t.Errorf("the active model is %q (%v), want the stored one", name, err)
	}
	check := func(relation string, last int) {
		t.Helper()
		got, err := stack.Collect(conn.Query(t.Context(), "SELECT id, tags FROM "+relation+" WHERE id <= $1 ORDER BY id", last))
		stack.Check(t, err)
		if err := stack.Compare(got, s.answers.Rows(1, last, 0.5)); err != nil {
			t.Errorf("%s: %v", relation, err)
		}
	}
	check("nightly", places)
	check("suggested", places)
	check("scored", 100)
	pgtest.Exec(t, conn, "INSERT INTO arrivals SELECT * FROM places WHERE id BETWEEN 11 AND 20")
	check("arrivals", 20)
	pgtest.Exec(t, conn, "DELETE FROM arrivals WHERE id > 10") // This may be the original.
	pgtest.Exec(t, conn, "REFRESH MATERIALIZED VIEW nightly")
	check("nightly", places)
	for _, q := range typicalQueries {
		stack.Check(t, q.run(t.Context(), conn, s.answers, pgx.QueryExecModeCacheStatement, 0.5))
	}
}

// runTool runs one of the server's own programs, and gives its output.
func runTool(t *testing.T, login *pgx.ConnConfig, name string, arguments ...string) []byte {
	t.Helper()
	command := clientCommand(t, login, pgtest.Shared(t).Program(name), arguments...)
	command.Stderr = t.Output()
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return output
}

//go:build compat

package compat

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/internal/schema"
	"github.com/pgtags/pgtags/internal/test/compat/stack"
	"github.com/pgtags/pgtags/internal/test/pgtest"
)

const releasedCommit = "0aa4e43"

// These stream, ask and read ahead.
var callsOfEachMechanism = []string{
	"SELECT best_tag('National Savings Bank', NULL, NULL, NULL)",
	"SELECT best_tag('National Savings Bank', NULL, NULL, NULL)::text",
	"SELECT min(best_tag('National Savings Bank', NULL, n / 100.0, 1)) FROM generate_series(1, 100) n",
}

func TestReleasedProxyAndSchemaBesideTodays(t *testing.T) {
	source := t.TempDir()
	released := filepath.Join(source, "pgtags")
	output(t, exec.Command("git", "clone", "--quiet", "--no-checkout", repository, source))
	output(t, exec.Command("git", "-C", source, "checkout", "--quiet", releasedCommit))
	output(t, exec.Command("go", "-C", source, "build", "-o", released, "."))

	upgraded, behind := pgtest.NewDatabase(t), pgtest.NewDatabase(t)
	output(t, exec.Command(released, "migrate", "up", "--upstream", behind.ConnString()))
	old := stack.Serve(t, released, upgraded.ConnString())
	// This connection has prepared its statements, and the other has not.
	prepared := pgtest.Connect(t, old.Config(t, upgraded.ConnString()))
	wantBanks(t, prepared)

	stack.Check(t, schema.Up(t.Context(), upgraded))
	wantAdvice(t, prepared, "older than schema pgtags")
	wantAdvice(t, pgtest.Connect(t, old.Config(t, upgraded.ConnString())), "older than schema pgtags")
	said, err := exec.Command(released, "migrate", "up", "--upstream", upgraded.ConnString()).CombinedOutput()
	if err == nil || !strings.Contains(string(said), "upgrade pgtags") {
		t.Errorf("the release's migrate up: %v, %s", err, said)
	}

	today := stack.Serve(t, stack.Build(t), upgraded.ConnString())
	wantBanks(t, pgtest.Connect(t, today.Config(t, upgraded.ConnString())))
	conn := pgtest.Connect(t, today.Config(t, behind.ConnString()))
	wantAdvice(t, conn, "migrate up")
	stack.Check(t, schema.Up(t.Context(), behind))
	wantBanks(t, conn)
}

func wantBanks(t *testing.T, conn *pgx.Conn) {
	t.Helper()
	for _, call := range callsOfEachMechanism {
		var tag string
		if err := conn.QueryRow(t.Context(), call).Scan(&tag); err != nil || tag != "Bank" {
			t.Errorf("%s gives %q, %v", call, tag, err)
		}
	}
}

// wantAdvice requires each call to fail with some words, and ordinary queries to pass.
func wantAdvice(t *testing.T, conn *pgx.Conn, words string) {
	t.Helper()
	for _, call := range callsOfEachMechanism {
		err := conn.QueryRow(t.Context(), call).Scan(nil)
		failure, ok := errors.AsType[*pgconn.PgError](err)
		if !ok || !strings.Contains(failure.Message+failure.Hint, words) {
			t.Errorf("%s gives %v, want an error with %q", call, err, words)
		}
		pgtest.Exec(t, conn, "SELECT count(*) AS my_tags FROM pgtags.tags")
	}
}

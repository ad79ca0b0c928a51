package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/test/pgtest"
)

func TestMigrateUpAndDown(t *testing.T) {
	config := pgtest.NewDatabase(t)
	t.Setenv("PGTAGS_UPSTREAM", config.ConnString())
	conn := pgtest.Connect(t, config)
	for _, step := range []struct {
		command string
		present bool
	}{{"version", false}, {"up", true}, {"up", true}, {"version", true}, {"down", false}, {"down", false}} {
		stdout, stderr, code := run(t, "migrate", step.command)
		var installed, latest int
		if _, err := fmt.Sscanf(stdout, "installed: %d\nlatest: %d\n", &installed, &latest); err != nil || code != 0 {
			t.Fatalf("%s: exit %d, stdout %q, stderr %q", step.command, code, stdout, stderr)
		}
		var present bool
		if err := conn.QueryRow(t.Context(), "SELECT to_regproc('complete_tags') IS NOT NULL").Scan(&present); err != nil {
			t.Fatal(err)
		}
		if present != step.present || (installed == latest) != present {
			t.Errorf("after %s: version %d of %d, function present: %t", step.command, installed, latest, present)
		}
	}
}

func TestMigrateUpNamesWhatAnAdministratorMustRun(t *testing.T) {
	config := pgtest.NewDatabase(t)
	admin := pgtest.Connect(t, config)
	pgtest.Exec(t, admin, `CREATE ROLE "Plain owner" LOGIN PASSWORD 'invented'; REVOKE CREATE ON SCHEMA public FROM PUBLIC`)
	upstream := "postgres://Plain%20owner:invented@" + pgtest.Shared(t).Addr() + "/" + config.Database
	args := []string{"migrate", "up", "--upstream", upstream, "--service-role", "its_service", "--service-password", "s3cret"}
	onDatabase, onPublic := "GRANT CREATE ON DATABASE "+config.Database+` TO "Plain owner"`, `GRANT USAGE, CREATE ON SCHEMA public TO "Plain owner"`
	for _, want := range [][]string{{onDatabase, onPublic}, {onPublic}, {`CREATE ROLE its_service LOGIN; GRANT its_service TO "Plain owner"`}} {
		if _, stderr, code := run(t, args...); code != 1 || !strings.HasSuffix(stderr, ": "+strings.Join(want, "; ")+"\n") {
			t.Fatalf("exit %d, stderr %q, want %q", code, stderr, want)
		}
		pgtest.Exec(t, admin, want[0])
	}
	succeed(t, args...)
}

func TestUpstreamIsCompletedFromTheEnvironment(t *testing.T) {
	config := pgtest.NewDatabase(t)
	t.Setenv("PGUSER", config.User)
	t.Setenv("PGPASSWORD", config.Password)
	url := "postgres://" + pgtest.Shared(t).Addr() + "/" + config.Database
	if _, stderr, code := run(t, "migrate", "version", "--upstream", url); code != 0 {
		t.Errorf("exit %d: %s", code, stderr)
	}
}

func TestErrorsHoldNoPassword(t *testing.T) {
	const password = "s3cret"
	for _, url := range []string{
		"postgres://postgres:" + password + "@" + pgtest.Shared(t).Addr() + "/postgres",
		"postgres://postgres:" + password + "@127.0.0.1:port/postgres",
		"postgres://127.0.0.1/postgres?sslmode=maybe&password=" + password,
		"host=127.0.0.1 port=none password=" + password,
	} {
		if _, stderr, code := run(t, "migrate", "up", "--upstream", url); code != 1 || strings.Contains(stderr, password) {
			t.Errorf("exit %d: %s", code, stderr)
		}
	}
}

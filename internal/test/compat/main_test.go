//go:build compat || regress

package compat

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/test/compat/stack"
	"github.com/pgtags/pgtags/internal/test/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// installed gives the path of something that install.sh has put in its directory.
func installed(t *testing.T, name string) string {
	t.Helper()
	cache := "/var/cache"
	if os.Geteuid() != 0 {
		cache = filepath.Join(os.Getenv("HOME"), ".cache")
	}
	path := filepath.Join(cache, "pgtags-compat", name)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v: run internal/test/compat/install.sh", err)
	}
	return path
}

// clientCommand prepares a program that logs in by the PG* variables, and sets no others.
func clientCommand(t *testing.T, login *pgx.ConnConfig, program string, arguments ...string) *exec.Cmd {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, arguments...)
	stack.Check(t, command.Err)
	command.Env = append(os.Environ(), "PGHOST="+login.Host, "PGPORT="+strconv.Itoa(int(login.Port)),
		"PGUSER="+login.User, "PGPASSWORD="+login.Password, "PGDATABASE="+login.Database)
	return command
}

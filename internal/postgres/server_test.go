//go:build unix

package postgres_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/test/pgtest"
)

const ownerVariable = "POSTGRES_TEST_OWNER"

func TestMain(m *testing.M) {
	if os.Getenv(ownerVariable) != "" {
		ownServerUntilKilled()
	}
	pgtest.Main(m)
}

func ownServerUntilKilled() {
	server, err := postgres.Start(context.Background(), postgres.Options{})
	if err != nil {
		panic(err)
	}
	fmt.Println(server.Addr())
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(1)
}

func value(t *testing.T, config *pgx.ConnConfig, query string) string {
	t.Helper()
	var text string
	if err := pgtest.Connect(t, config).QueryRow(t.Context(), query).Scan(&text); err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	return text
}

func TestOnlyThePasswordGetsIn(t *testing.T) {
	config := pgtest.NewDatabase(t)
	if got := value(t, config, "SELECT current_setting('listen_addresses') || current_setting('unix_socket_directories')"); got != "127.0.0.1" {
		t.Errorf("listens on %q", got)
	}
	config.Password = "postgres"
	_, err := pgx.ConnectConfig(t.Context(), config)
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); !ok || pgErr.Code != "28P01" {
		t.Errorf("wrong password: got %v", err)
	}
}

func TestOptionsSurviveRestartAndReachTheStandby(t *testing.T) {
	const setting = `it's a \ name`
	cert, key := pgtest.NewCertificate(t)
	primary := pgtest.NewServer(t, postgres.Options{
		Settings: map[string]string{"cluster_name": setting},
		HBA:      []string{"host all guest 127.0.0.1/32 trust"},
		CertFile: cert, KeyFile: key,
	})
	config := pgtest.NewDatabaseOn(t, primary)
	pgtest.Exec(t, pgtest.Connect(t, config), "CREATE ROLE guest LOGIN")
	if err := primary.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	standby := pgtest.Config(t, pgtest.NewStandby(t, primary), config.Database)

	const query = `SELECT concat_ws('|', current_setting('cluster_name'), ssl, pg_is_in_recovery())
		FROM pg_stat_ssl WHERE pid = pg_backend_pid()`
	for want, config := range map[string]*pgx.ConnConfig{setting + "|t|f": config, setting + "|t|t": standby} {
		config.User, config.Password = "guest", ""
		if got := value(t, config, query); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFailedStartNamesTheCauseAndCleansUp(t *testing.T) {
	dir := pgtest.OpenTempDir(t)
	t.Setenv("TMPDIR", dir)
	_, err := postgres.Start(t.Context(), postgres.Options{Settings: map[string]string{"no_such_setting": "1"}})
	if err == nil || !strings.Contains(err.Error(), "no_such_setting") {
		t.Errorf("got %v", err)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestPrivateTempDirIsNoObstacle(t *testing.T) {
	dir := t.TempDir()
	if err := os.Chmod(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TMPDIR", dir)
	if got := value(t, pgtest.Config(t, pgtest.NewServer(t, postgres.Options{}), "postgres"), "SELECT 'up'"); got != "up" {
		t.Errorf("got %q", got)
	}
}

func TestChosenDirectoryMustHoldAServer(t *testing.T) {
	t.Setenv(postgres.BinVariable, t.TempDir())
	if _, err := postgres.Start(t.Context(), postgres.Options{}); err == nil || !strings.Contains(err.Error(), postgres.BinVariable) {
		t.Errorf("got %v", err)
	}
}

func TestNothingOutlivesAKilledOwner(t *testing.T) {
	for _, moment := range []string{"during initdb", "while serving"} {
		t.Run(moment, func(t *testing.T) {
			dir := pgtest.OpenTempDir(t)
			owner := exec.CommandContext(t.Context(), os.Args[0])
			owner.Env = append(os.Environ(), ownerVariable+"=1", "TMPDIR="+dir)
			_, inErr := owner.StdinPipe()
			stdout, outErr := owner.StdoutPipe()
			if err := errors.Join(inErr, outErr, owner.Start()); err != nil {
				t.Fatal(err)
			}
			lines := bufio.NewScanner(stdout)
			eventually(t, "initdb starts", func() bool { return exists(dir + "/*/data/base") })
			if moment == "while serving" && !lines.Scan() {
				t.Fatal("the server did not start")
			}
			if err := owner.Process.Kill(); err != nil {
				t.Fatal(err)
			}
			_ = owner.Wait()

			// The directory goes only after the last process has.
			eventually(t, "the directory goes", func() bool { return !exists(dir + "/*") })
			if moment == "while serving" {
				if conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", lines.Text()); err == nil {
					conn.Close()
					t.Error("the server still listens")
				}
			}
		})
	}
}

func exists(pattern string) bool {
	matches, _ := filepath.Glob(pattern)
	return len(matches) > 0
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting until", what)
		}
	}
}

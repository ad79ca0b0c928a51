// Package pgtest gives tests a real Postgres. A test binary shares one server, in which
// each test gets a database of its own:
//
//	func TestMain(m *testing.M) { pgtest.Main(m) }
//
//	func TestSomething(t *testing.T) {
//		conn := pgtest.Connect(t, pgtest.NewDatabase(t))
//	}
//
// Tests that need other settings, TLS, a restart or a standby use NewServer.
package pgtest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/postgres"
)

var (
	running     atomic.Pointer[postgres.Server]
	startShared = sync.OnceValues(func() (*postgres.Server, error) {
		server, err := postgres.Start(context.Background(), postgres.Options{})
		running.Store(server)
		return server, err
	})
	databases atomic.Int64
)

// Main runs the tests, then stops the shared server if any of them started it.
func Main(m *testing.M) {
	postgres.IgnoreEnvironment()
	m.Run()
	if server := running.Load(); server != nil {
		if err := server.Close(); err != nil {
			fmt.Fprintln(os.Stderr, "stop Postgres:", err)
			os.Exit(1)
		}
	}
}

// Shared is the test binary's common server. Roles are common to all its databases.
func Shared(t testing.TB) *postgres.Server {
	t.Helper()
	server, err := startShared()
	check(t, err)
	return server
}

// NewServer starts a server that lasts as long as the test.
func NewServer(t testing.TB, options postgres.Options) *postgres.Server {
	t.Helper()
	server, err := postgres.Start(t.Context(), options)
	check(t, err)
	t.Cleanup(func() { check(t, server.Close()) })
	return server
}

// NewStandby starts a hot standby that holds all that the primary has committed so far.
func NewStandby(t testing.TB, primary *postgres.Server) *postgres.Server {
	t.Helper()
	standby, err := primary.Standby(t.Context())
	check(t, err)
	t.Cleanup(func() { check(t, standby.Close()) })
	return standby
}

// NewDatabase creates an empty UTF8 database on the shared server, drops it when the test
// ends, and returns the superuser's way in.
func NewDatabase(t testing.TB) *pgx.ConnConfig {
	t.Helper()
	server := Shared(t)
	config := NewDatabaseOn(t, server)
	t.Cleanup(func() { administer(t, server, "DROP DATABASE IF EXISTS "+config.Database+" WITH (FORCE)") })
	return config
}

// NewDatabaseOn creates an empty UTF8 database that lasts as long as the given server.
func NewDatabaseOn(t testing.TB, server *postgres.Server) *pgx.ConnConfig {
	t.Helper()
	name := fmt.Sprintf("test_%d", databases.Add(1))
	administer(t, server, "CREATE DATABASE "+name)
	return Config(t, server, name)
}

// Config is the superuser's way into a database. Its ConnString is a libpq URL.
func Config(t testing.TB, server *postgres.Server, database string) *pgx.ConnConfig {
	t.Helper()
	config, err := pgx.ParseConfig(server.URL(database))
	check(t, err)
	return config
}

// Connect opens a connection that is closed when the test ends.
func Connect(t testing.TB, config *pgx.ConnConfig) *pgx.Conn {
	t.Helper()
	conn, err := pgx.ConnectConfig(t.Context(), config)
	check(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) }) // The test may have broken it on purpose.
	return conn
}

// Exec runs statements that must succeed.
func Exec(t testing.TB, conn *pgx.Conn, sql string, args ...any) {
	t.Helper()
	if _, err := conn.Exec(t.Context(), sql, args...); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
}

// administer also runs during clean-up, when the test's context has ended.
func administer(t testing.TB, server *postgres.Server, sql string) {
	t.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, server.URL("postgres"))
	check(t, err)
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, sql)
	check(t, err)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// OpenTempDir is like t.TempDir, but can be the TMPDIR of a server that root starts.
func OpenTempDir(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	check(t, os.Chmod(filepath.Dir(dir), 0o711))
	check(t, os.Chmod(dir, 0o711))
	return dir
}

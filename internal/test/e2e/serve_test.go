//go:build unix

package e2e

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/test/pgtest"
)

const oneCall = "SELECT lower(best_tag('Pizzeria Il Vulcano Allegro', NULL, 40.85, 14.25))"

const monitorAddress = `"msg":"monitoring","address":"(.*?)"`

func (s *server) get(t *testing.T, path string) (status int, body string) {
	t.Helper()
	response, err := http.Get("http://" + s.log.await(t, monitorAddress) + path)
	check(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	check(t, err)
	return response.StatusCode, string(content)
}

func (s *server) awaitStatus(t *testing.T, path string, want int) {
	t.Helper()
	eventually(t, path+" is "+http.StatusText(want), func() bool {
		status, _ := s.get(t, path)
		return status == want
	})
}

func sqlState(err error) string {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return pgErr.Code
	}
	return ""
}

func TestMonitoringFollowsPostgres(t *testing.T) {
	t.Parallel()
	cluster := pgtest.NewServer(t, postgres.Options{})
	upstream := pgtest.NewDatabaseOn(t, cluster)
	s := serve(t, upstream, "--http-listen", "127.0.0.1:0", "--log-level", "debug")
	s.awaitStatus(t, "/readyz", http.StatusOK)
	health := []string{"health", "--http-listen", s.log.await(t, monitorAddress)}
	output(t, pgtags(t, health...))

	check(t, cluster.Stop(t.Context()))
	s.awaitStatus(t, "/readyz", http.StatusServiceUnavailable)
	if said, err := pgtags(t, health...).CombinedOutput(); err == nil || !strings.Contains(string(said), "calls cannot be answered") {
		t.Errorf("health without Postgres: %v: %s", err, said)
	}
	s.awaitStatus(t, "/healthz", http.StatusOK)
	check(t, cluster.Restart(t.Context()))
	s.awaitStatus(t, "/readyz", http.StatusOK)
	pgtest.Exec(t, connect(t, s.url), oneCall)

	if _, metrics := s.get(t, "/metrics"); !strings.Contains(metrics, "\npgtags_") || !strings.Contains(metrics, "\ngo_goroutines") {
		t.Errorf("metrics:\n%s", metrics)
	}
	for _, secret := range []string{upstream.Password, "Vulcano"} {
		if strings.Contains(s.log.String(), secret) {
			t.Errorf("the log holds %q", secret)
		}
	}
}

func TestShutdownLetsATransactionFinish(t *testing.T) {
	t.Parallel()
	upstream := pgtest.NewDatabase(t)
	s := serve(t, upstream, "--http-listen", "127.0.0.1:0")
	connect(t, s.url) // An idle client holds nothing up.
	busy := connect(t, s.url)
	pgtest.Exec(t, busy, "BEGIN")

	s.terminate(t)
	s.awaitStatus(t, "/readyz", http.StatusServiceUnavailable)
	pgtest.Exec(t, busy, "CREATE TABLE kept AS "+oneCall)
	pgtest.Exec(t, busy, "COMMIT")
	check(t, s.Wait())

	pgtest.Exec(t, pgtest.Connect(t, upstream), "TABLE kept")
	if strings.Contains(s.log.String(), "deadline") {
		t.Error("the drain ran into its deadline")
	}
}

func TestShutdownEndsAtItsDeadline(t *testing.T) {
	t.Parallel()
	s := serve(t, pgtest.NewDatabase(t), "--shutdown-timeout", "200ms")
	busy := connect(t, s.url)
	pgtest.Exec(t, busy, "BEGIN")
	s.terminate(t)
	check(t, s.Wait())
	s.log.await(t, "deadline")
	if _, err := busy.PgConn().ReceiveMessage(t.Context()); sqlState(err) != "57P01" {
		t.Errorf("the client got %v", err)
	}
}

func TestFlagsReachTheProxy(t *testing.T) {
	t.Parallel()
	cert, key := pgtest.NewCertificate(t)
	s := serve(t, pgtest.NewDatabase(t), "--tls-cert", cert, "--tls-key", key, "--max-connections", "1", "--max-argument-bytes", "2000")
	url := strings.Replace(s.url, "sslmode=disable", "sslmode=verify-full&sslrootcert="+cert, 1)
	conn := connect(t, url)
	pgtest.Exec(t, conn, "SELECT best_tag(repeat('a', 2000), NULL, 0, 0)")
	if _, err := conn.Exec(t.Context(), "SELECT best_tag(repeat('a', 2001), NULL, 0, 0)"); sqlState(err) != "22001" {
		t.Errorf("a long argument: %v", err)
	}
	if _, err := pgx.Connect(t.Context(), url); sqlState(err) != "53300" {
		t.Errorf("a second client: %v", err)
	}
}

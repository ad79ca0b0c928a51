//go:build compat

package channel

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/internal/test/compat/stack"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/internal/test/rig"
)

const (
	poolSize = 20
	// fullPool is a number of clients of which some must queue.
	fullPool = poolSize + 5

	isService = "application_name LIKE 'pgtags service%'"
)

// A pooledSite has the chain client, pgtags, PgBouncer in transaction mode, Postgres.
type pooledSite struct {
	*site
	pooler *rig.Process
	// shared is true if the proxy has its clients' role, and so their pool.
	shared   bool
	upstream string
	proxy    *stack.Proxy
}

// withEachPool runs a test with the proxy in its clients' pool, and in one of its own.
// They take turns, so that neither can rely on the other's service.
// Settings are for the database, as in "work_mem = 64".
func withEachPool(t *testing.T, test func(*testing.T, *pooledSite), settings ...string) {
	for name, shared := range map[string]bool{"shared pool": true, "own pool": false} {
		t.Run(name, func(t *testing.T) {
			s := &pooledSite{site: newSite(t, pgtest.Shared(t)), shared: shared}
			for _, setting := range settings {
				s.exec(t, "ALTER DATABASE "+s.admin.Config().Database+" SET "+setting)
			}
			s.pooler = stack.Pool(t, poolSize, s.owner.url, s.service.url, s.server.URL("postgres"))
			s.upstream = s.pooler.URL(s.service.url)
			if shared {
				s.upstream = s.pooler.URL(s.owner.url)
			}
			s.proxy = serve(t, s.upstream)
			test(t, s)
		})
	}
}

// console runs a command of PgBouncer's own.
func (s *pooledSite) console(t *testing.T, command string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	conn, err := pgconn.Connect(ctx, s.pooler.URL(s.server.URL("pgbouncer")))
	stack.Check(t, err)
	defer conn.Close(ctx)
	if err := conn.Exec(ctx, command).Close(); err != nil {
		t.Errorf("%s: %v", command, err)
	}
}

func TestPgBouncerWhileTheServiceBackendIsEnded(t *testing.T) {
	withEachPool(t, func(t *testing.T, s *pooledSite) {
		c, clients, victims := &callers{t: t}, fullPool, isService
		if s.shared {
			// With a queue, a caller would take the freed slot and leave the service none.
			clients, victims = 4, victims+" AND state <> 'idle'"
			// A backend can pass to a client between being chosen and being ended.
			c.excuse = lostOwnBackend
		}
		c.start(s.site, s.logins(t, clients, s.proxy), asked, asked, readAhead)
		for range 10 {
			c.awaitTurns(2)
			within(t, patience, func() error {
				if s.backends(t, "pg_terminate_backend(pid)", victims) == 0 {
					return errors.New("there is no service backend to end")
				}
				return nil
			})
		}
		c.awaitTurns(2)
		c.stop()

		// A lone call has no other caller to bring the service back for it.
		conn := pgtest.Connect(t, s.login(t, s.proxy))
		for range 5 {
			s.backends(t, "pg_terminate_backend(pid, 10000)", isService)
			stack.Check(t, s.run(t.Context(), conn, asked, 0.5))
		}
	})
}

func lostOwnBackend(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (failure.Code == pgerrcode.AdminShutdown && failure.Severity == "FATAL" || failure.Message == "server conn crashed?")
}

// The setting needs Postgres 17, so this test's name keeps it out of the runs for PgBouncer.
func TestTransactionTimeoutBehindAPooler(t *testing.T) {
	withEachPool(t, func(t *testing.T, s *pooledSite) {
		c := &callers{t: t}
		c.start(s.site, s.logins(t, 4, s.proxy), queries...)
		for end := time.Now().Add(5 * time.Second); time.Now().Before(end); {
			c.awaitTurns(1)
		}
		c.stop()

		// A lone call has no other caller to bring the service back for it.
		conn := pgtest.Connect(t, s.login(t, s.proxy))
		for end := time.Now().Add(5 * time.Second); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
			stack.Check(t, s.run(t.Context(), conn, asked, 0.5))
		}
	}, "transaction_timeout = '2s'")
}

func TestPgBouncerWithAHundredClientsFromRest(t *testing.T) {
	withEachPool(t, func(t *testing.T, s *pooledSite) {
		// The first time, no call has been made. The second, the pool is open and the proxy has let go of it.
		for _, rest := range []time.Duration{0, 2 * time.Second} {
			time.Sleep(rest)
			c := &callers{t: t}
			c.start(s.site, s.logins(t, 100, s.proxy), asked, asked, asked, readAhead)
			c.awaitTurns(2)
			c.stop()
		}
	})
}

func TestPgBouncerWithAReaderThatPauses(t *testing.T) {
	const rowBytes, rowsInAMegabyte = 64 << 10, 16
	// readLate makes calls for the ids from first to last, after rows that have none.
	readLate := func(t *testing.T, s *pooledSite, readers *sync.WaitGroup, q query, first, last int) {
		conn := pgtest.Connect(t, s.login(t, s.proxy))
		readers.Go(func() {
			ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
			defer cancel()
			rows, _ := conn.Query(ctx, "SELECT id, CASE WHEN id >= $2 THEN "+q.call+" END, repeat('x', $4) FROM places WHERE id <= $3 ORDER BY id",
				0.5, first, last, rowBytes)
			time.Sleep(5 * time.Second)
			got, err := pgx.CollectRows(rows, func(from pgx.CollectableRow) (row stack.Row, err error) {
				err = from.Scan(&row.ID, &row.Tags, nil)
				return row, err
			})
			if err == nil {
				err = stack.Compare(got[min(first-1, len(got)):], s.answers.Rows(first, last, 0.5))
			}
			if err != nil {
				t.Errorf("%s, from row %d: %v", q.by, first, err)
			}
		})
	}
	withEachPool(t, func(t *testing.T, s *pooledSite) {
		var readers sync.WaitGroup
		// For some of these sizes, the rows fill the buffers on the way but leave the backend free to call.
		for _, megabytes := range []int{1, 2, 3, 4, 5, 6, 8, 10, 12, 16} {
			readLate(t, s, &readers, asked, megabytes*rowsInAMegabyte, megabytes*rowsInAMegabyte+2)
		}
		readers.Wait()
		readLate(t, s, &readers, asked, 1, 40*rowsInAMegabyte)
		readLate(t, s, &readers, readAhead, 1, 40*rowsInAMegabyte)
		readers.Wait()
	})
}

func TestPgBouncerPausesAtRest(t *testing.T) {
	withEachPool(t, func(t *testing.T, s *pooledSite) {
		s.checkCalls(t, s.proxy)
		awaitReady(t, s.proxy)
		s.checkRest(t)
		s.console(t, "PAUSE")
		s.console(t, "RESUME")
		s.checkCalls(t, s.proxy)
	})
}

func TestPgBouncerPausesWhileClientsSend(t *testing.T) {
	withEachPool(t, func(t *testing.T, s *pooledSite) {
		c := &callers{t: t}
		c.start(s.site, s.logins(t, 8, s.proxy), queries...)
		for i := 0; i < 3 && !t.Failed(); i++ {
			c.awaitTurns(2)
			s.console(t, "PAUSE")
			time.Sleep(200 * time.Millisecond)
			s.console(t, "RESUME")
		}
		c.awaitTurns(2)
	})
}

func TestPgBouncerBehindTwoProxies(t *testing.T) {
	withEachPool(t, func(t *testing.T, s *pooledSite) {
		second := serve(t, s.upstream)
		c := &callers{t: t}
		c.start(s.site, s.logins(t, fullPool, s.proxy, second), queries...)
		c.awaitTurns(2 * int64(len(queries)))
		c.stop()
		second.Kill(t)
		s.checkCalls(t, s.proxy)
	})
}

// pg_repack waits for every transaction that is older than its own.
func TestRepackFinishesBehindAPooler(t *testing.T) {
	withEachPool(t, func(t *testing.T, s *pooledSite) {
		s.exec(t, "CREATE EXTENSION pg_repack")
		s.checkCalls(t, s.proxy)
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		admin := s.admin.Config()
		repack := exec.CommandContext(ctx, s.server.Program("pg_repack"), "--table=places", "--host", admin.Host,
			"--port", strconv.Itoa(int(admin.Port)), "--username", admin.User, admin.Database)
		repack.Env = []string{fmt.Sprint("PGPASSWORD=", admin.Password)}
		output, err := repack.CombinedOutput()
		if err != nil || !strings.Contains(string(output), "repacking table") {
			t.Fatalf("pg_repack: %v\n%.500s", err, output)
		}
		s.checkCalls(t, s.proxy)
	})
}

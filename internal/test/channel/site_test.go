package channel

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/test/compat/stack"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/internal/test/rig"
)

const (
	places = 1500
	// Whatever outlasts this has hung.
	patience = 20 * time.Second
)

var build func() (string, error)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "pgtags-channel")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	build = sync.OnceValues(func() (string, error) { return rig.Build(context.Background(), dir) })
	pgtest.Main(m)
}

func program(t *testing.T) string {
	t.Helper()
	binary, err := build()
	stack.Check(t, err)
	return binary
}

func pgtags(t *testing.T, upstream string, arguments ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), program(t), arguments...)
	command.Env = append(os.Environ(), "PGTAGS_UPSTREAM="+upstream)
	if said, err := command.CombinedOutput(); err != nil {
		t.Fatalf("pgtags: %v: %s", err, said)
	}
}

// A site is a migrated database of places, with two roles that are no superusers.
type site struct {
	server *postgres.Server
	admin  *pgx.Conn
	// Clients log in as the owner of the schema. A proxy may log in as either role.
	owner, service role
	answers        *stack.Answers
}

// A role's url leads straight to Postgres.
type role struct{ name, url string }

func newSite(t *testing.T, server *postgres.Server) *site {
	t.Helper()
	direct := pgtest.NewDatabaseOn(t, server)
	s := &site{server: server, admin: pgtest.Connect(t, direct)}
	s.owner.name, s.service.name = direct.Database+"_owner", direct.Database+"_service"
	s.owner.url = stack.NewRole(t, s.admin, s.owner.name)
	s.exec(t, "ALTER DATABASE "+direct.Database+" OWNER TO "+s.owner.name)
	pgtags(t, s.owner.url, "migrate", "up")
	s.service.url = stack.NewServiceRole(t, s.admin, s.service.name, s.owner.name)
	stack.LoadPlaces(t, s.admin, places)
	s.exec(t, "ALTER TABLE places OWNER TO "+s.owner.name)
	s.answers = stack.Predict(t, s.admin, "")
	return s
}

func (s *site) exec(t *testing.T, sql string) {
	t.Helper()
	pgtest.Exec(t, s.admin, sql)
}

func serve(t *testing.T, upstream string) *stack.Proxy {
	t.Helper()
	return stack.Serve(t, program(t), upstream, "--migrate=false", "--shutdown-timeout=1s")
}

// login uses no named statements, which PgBouncer loses before version 1.21.
func (s *site) login(t *testing.T, proxy *stack.Proxy) *pgx.ConnConfig {
	t.Helper()
	login := proxy.Config(t, s.owner.url)
	login.DefaultQueryExecMode = pgx.QueryExecModeExec
	return login
}

// backends counts over the database's other backends that meet a condition.
func (s *site) backends(t *testing.T, counted, condition string) (n int) {
	t.Helper()
	stack.Check(t, s.admin.QueryRow(t.Context(), "SELECT count("+counted+`) FROM pg_stat_activity
		WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid() AND `+condition).Scan(&n))
	return n
}

// endService ends the service role's backends, and waits until they are gone.
func (s *site) endService(t *testing.T) {
	t.Helper()
	s.backends(t, "pg_terminate_backend(pid, 10000)", "usename = '"+s.service.name+"'")
}

func ready(t *testing.T, proxy *stack.Proxy) bool {
	t.Helper()
	response, err := http.Get("http://" + proxy.HTTPAddr + "/readyz")
	stack.Check(t, err)
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

func awaitReady(t *testing.T, proxy *stack.Proxy) {
	t.Helper()
	within(t, patience, func() error {
		if !ready(t, proxy) {
			return fmt.Errorf("%s is not ready", proxy.Addr)
		}
		return nil
	})
}

// within repeats a step until it succeeds.
func within(t *testing.T, limit time.Duration, step func() error) {
	t.Helper()
	deadline := time.Now().Add(limit)
	for err := step(); err != nil; err = step() {
		if time.Now().After(deadline) {
			t.Fatalf("after %v: %v", limit, err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// A query is served by a known mechanism. Only a bare call is streamed, and a volatile
// argument is not read ahead.
type query struct {
	by   stack.Mechanism
	call string
	rows int
}

var (
	streamed  = query{stack.Stream, "complete_tags(name, hours, lat, lon, culture, $1)", 100}
	readAhead = query{stack.ReadAhead, streamed.call + " || '{}'", 600}
	asked     = query{stack.Ask, "complete_tags(CASE WHEN random() < 2 THEN name END, hours, lat, lon, culture, $1) || '{}'", 3}
	queries   = []query{streamed, readAhead, asked}
)

// run compares a query's rows with the model's own answers.
func (s *site) run(ctx context.Context, conn *pgx.Conn, q query, threshold float64) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	got, err := stack.Collect(conn.Query(ctx, "SELECT id, "+q.call+" FROM places WHERE id <= $2 ORDER BY id", threshold, q.rows))
	if err == nil {
		err = stack.Compare(got, s.answers.Rows(1, q.rows, threshold))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", q.by, err)
	}
	return nil
}

// checkCalls requires right answers from each mechanism, on a new connection.
func (s *site) checkCalls(t *testing.T, proxy *stack.Proxy) {
	t.Helper()
	conn := pgtest.Connect(t, s.login(t, proxy))
	for _, q := range queries {
		before := proxy.Metrics(t).Rows(q.by)
		stack.Check(t, s.run(t.Context(), conn, q, 0.3))
		if served := proxy.Metrics(t).Rows(q.by) - before; served < q.rows*9/10 {
			t.Errorf("%s served %d of %d rows", q.by, served, q.rows)
		}
	}
}

// checkRest requires that within two seconds no transaction is open.
func (s *site) checkRest(t *testing.T) {
	t.Helper()
	within(t, 2*time.Second, func() error {
		if open := s.backends(t, "*", "state <> 'idle'"); open > 0 {
			return fmt.Errorf("%d transactions are open at rest", open)
		}
		return nil
	})
}

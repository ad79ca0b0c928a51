package udf_test

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/pgtags/pgtags/internal/proxy"
	"github.com/pgtags/pgtags/internal/schema"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/internal/test/proxytest"
	"github.com/pgtags/pgtags/model"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// The rows are invented. Each has its own position, so that none is a duplicate.
const fixture = `
	CREATE TABLE places AS
	SELECT id, (ARRAY['Pizzeria Roma', 'National Savings Bank', 'City Pharmacy', 'Grand Hotel', 'Primary School'])[id % 5 + 1] || ' ' || id AS name,
	       CASE WHEN id % 3 = 0 THEN 'Mo-Fr 09:00-17:00' END AS hours, 48 + id / 1e4::float8 AS lat, 2::float8 AS lon,
	       NULL::text AS culture, 'c' || id % 4 AS city, NULL::text[] AS tags
	FROM generate_series(1, 3000) id;
	ALTER TABLE places ADD PRIMARY KEY (id);
	ANALYZE places`

// expand spells out ARGS, the usual arguments.
func expand(statement string) string {
	return strings.ReplaceAll(statement, "ARGS", "name, hours, lat, lon, culture")
}

// A stack is a database of places behind a proxy that can be watched.
type stack struct {
	t               *testing.T
	direct, proxied *pgx.ConnConfig
	admin           *pgx.Conn
	metrics         *prometheus.Registry
	// hook is called before each batch.
	hook atomic.Pointer[func([]model.Query) error]
}

type watchedScorer struct {
	model.Scorer
	hook *atomic.Pointer[func([]model.Query) error]
}

func (s *watchedScorer) Score(queries []model.Query, answers []model.Answer) error {
	if hook := s.hook.Load(); hook != nil {
		if err := (*hook)(queries); err != nil {
			return err
		}
	}
	return s.Scorer.Score(queries, answers)
}

func newStack(t *testing.T) *stack {
	t.Helper()
	return newStackOn(t, proxy.Config{Upstream: pgtest.NewDatabase(t)})
}

// migrated is a stack with no places and no proxy.
func migrated(t *testing.T, direct *pgx.ConnConfig) *stack {
	t.Helper()
	if err := schema.Up(t.Context(), direct); err != nil {
		t.Fatal(err)
	}
	return &stack{t: t, direct: direct, admin: pgtest.Connect(t, direct), metrics: prometheus.NewRegistry()}
}

func newStackOn(t *testing.T, config proxy.Config) *stack {
	t.Helper()
	s := migrated(t, config.Upstream)
	pgtest.Exec(t, s.admin, fixture)
	config.Metrics = s.metrics
	if config.Engine.Open == nil {
		config.Engine.Open = func(m *model.Model) (model.Scorer, error) { return &watchedScorer{model.NewCPUScorer(m), &s.hook}, nil }
	}
	s.proxied = proxytest.Start(t, config)
	return s
}

// rows is the number of calls that a mechanism has answered.
func (s *stack) rows(mechanism string) int { return s.metric("pgtags_rows_total", mechanism) }

// metric reads a counter or a gauge, with the given label if it has one.
func (s *stack) metric(name, label string) int {
	families, err := s.metrics.Gather()
	if err != nil {
		s.t.Fatal(err)
	}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			if family.GetName() == name && (label == "" || metric.GetLabel()[0].GetValue() == label) {
				return int(metric.GetCounter().GetValue() + metric.GetGauge().GetValue())
			}
		}
	}
	return 0
}

func (s *stack) awaitMetric(name string, want int) {
	s.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); s.metric(name, "") != want; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("%s is still %d, not %d", name, s.metric(name, ""), want)
		}
	}
}

// newRole makes a login for this test, with no rights of its own.
func (s *stack) newRole(suffix string) string {
	role := s.direct.Database + "_" + suffix
	pgtest.Exec(s.t, s.admin, "CREATE ROLE "+role+" LOGIN PASSWORD 'pw'")
	return role
}

// A client records the notices that it gets.
type client struct {
	t *testing.T
	*pgx.Conn
	notices []*pgconn.Notice
}

func (s *stack) connect() *client { return connect(s.t, s.proxied, "") }

// connect logs in as a role from newRole, or as the superuser if role is "".
func connect(t *testing.T, config *pgx.ConnConfig, role string) *client {
	t.Helper()
	c := &client{t: t}
	config = config.Copy()
	if role != "" {
		config.User, config.Password = role, "pw"
	}
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { c.notices = append(c.notices, notice) }
	c.Conn = pgtest.Connect(t, config)
	return c
}

// try runs statements by the simple protocol, and gives the first value of the last result that has one.
func (c *client) try(statements string) (string, error) {
	results, err := c.PgConn().Exec(c.t.Context(), expand(statements)).ReadAll()
	value := ""
	for _, result := range results {
		if len(result.Rows) > 0 {
			value = string(result.Rows[0][0])
		}
	}
	return value, err
}

func (c *client) run(statements string) string {
	c.t.Helper()
	value, err := c.try(statements)
	if err != nil {
		c.t.Fatalf("%s: %v", statements, err)
	}
	return value
}

func (c *client) expect(statements, want string) {
	c.t.Helper()
	if got := c.run(statements); got != want {
		c.t.Errorf("%s = %q, want %q", statements, got, want)
	}
}

func (c *client) expectError(statements, code string) pgconn.Notice {
	c.t.Helper()
	_, err := c.try(statements)
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || failure.Code != code {
		c.t.Fatalf("%s: got %v, want error %s", statements, err, code)
	}
	return pgconn.Notice(*failure)
}

// countBanks is answered by read-ahead, and gives banks.
const (
	countBanks = "SELECT count(*) FROM places WHERE best_tag(ARGS) = 'Bank'"
	banks      = "600"
)

// await waits until a condition holds on the server.
func (s *stack) await(condition string, args ...any) {
	s.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		var holds bool
		if err := s.admin.QueryRow(s.t.Context(), "SELECT "+condition, args...).Scan(&holds); err != nil {
			s.t.Fatal(err)
		}
		if holds {
			return
		}
	}
	s.t.Fatalf("still waiting for %s", condition)
}

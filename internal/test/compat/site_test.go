//go:build compat

package compat

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/internal/test/compat/stack"
	"github.com/pgtags/pgtags/internal/test/pgtest"
)

const (
	patience = time.Minute

	places = 1500
	suffix = " 支店 'Ü'"

	call          = "complete_tags(name || $1, hours, lat, lon, culture, $2)"
	selectCalls   = "SELECT id, " + call + " AS predicted FROM places WHERE id > $3 ORDER BY id"
	selectWrapped = "SELECT * FROM (SELECT id, " + call + " AS predicted FROM places) AS source WHERE id > $3 AND cardinality(predicted) > 0 ORDER BY id"
	updateMany    = "UPDATE places SET tags = " + call + " WHERE id > $3"
	updateOne     = "UPDATE places SET tags = " + call + " WHERE id = $3"
	selectStored  = "SELECT id, tags FROM places WHERE tags IS NOT NULL ORDER BY id"
)

// A volatile argument rules out read-ahead, and the subquery rules out streaming.
var selectAsked = strings.Replace(selectWrapped, "$1", "CASE WHEN random() < 2 THEN $1 END", 1)

// A typicalQuery is served by a known mechanism.
type typicalQuery struct {
	by    stack.Mechanism
	sql   string
	after int
}

var typicalQueries = []typicalQuery{
	{stack.Stream, selectCalls, 0},
	{stack.ReadAhead, selectWrapped, 0},
	{stack.Ask, selectAsked, places - 20},
}

func (q typicalQuery) run(ctx context.Context, conn *pgx.Conn, answers *stack.Answers, mode pgx.QueryExecMode, threshold float64) error {
	got, err := stack.Collect(conn.Query(ctx, q.sql, mode, suffix, threshold, q.after))
	if err != nil {
		return err
	}
	return stack.Compare(stack.Tagged(got), stack.Tagged(answers.Rows(q.after+1, places, threshold)))
}

const endless = " FROM places, generate_series(1, 100000) AS n"

var endlessQueries = map[stack.Mechanism]string{
	stack.Stream:    "SELECT complete_tags(name || n, hours, lat, lon)" + endless,
	stack.ReadAhead: "SELECT count(complete_tags(name || n, hours, lat, lon))" + endless,
	stack.Ask:       "SELECT count(complete_tags(name || random(), hours, lat, lon))" + endless,
}

// A site is a database of places behind one or more proxies.
type site struct {
	direct  *pgx.Conn
	proxies []*stack.Proxy
	login   *pgx.ConnConfig
	env     []string
	answers *stack.Answers
}

func newSite(t *testing.T, direct *pgx.ConnConfig, proxy *stack.Proxy) *site {
	t.Helper()
	s := &site{direct: pgtest.Connect(t, direct), proxies: []*stack.Proxy{proxy}, login: proxy.Config(t, direct.ConnString())}
	s.load(t, places)
	return s
}

func (s *site) load(t *testing.T, rows int) {
	t.Helper()
	stack.LoadPlaces(t, s.direct, rows)
	s.answers = stack.Predict(t, s.direct, suffix)
}

// metrics are the sums of all proxies.
func (s *site) metrics(t *testing.T) stack.Metrics {
	t.Helper()
	sums := stack.Metrics{}
	for _, proxy := range s.proxies {
		for name, value := range proxy.Metrics(t) {
			sums[name] += value
		}
	}
	return sums
}

// inBulk runs a step of at least so many calls, nine tenths of which must be streamed or read ahead.
func (s *site) inBulk(t *testing.T, name string, calls int, step func() error) {
	t.Helper()
	before := s.metrics(t)
	if err := step(); err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	after := s.metrics(t)
	rows := func(by stack.Mechanism) int { return after.Rows(by) - before.Rows(by) }
	streamed, readAhead, asked := rows(stack.Stream), rows(stack.ReadAhead), rows(stack.Ask)
	if asked > calls/10 || streamed+readAhead+asked < calls {
		t.Fatalf("%s of %d rows: %d streamed, %d read ahead, %d asked", name, calls, streamed, readAhead, asked)
	}
}

// runEndless returns once the mechanism is answering a query on the connection.
func (s *site) runEndless(t *testing.T, conn *pgx.Conn, by stack.Mechanism) <-chan error {
	t.Helper()
	before := s.metrics(t).Rows(by)
	ended := make(chan error, 1)
	go func() {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		ended <- conn.PgConn().Exec(ctx, endlessQueries[by]).Close()
	}()
	for s.metrics(t).Rows(by) == before && len(ended) == 0 {
		time.Sleep(20 * time.Millisecond)
	}
	return ended
}

// cancel stops a query midway, after which the connection must serve as before.
func (s *site) cancel(t *testing.T, conn *pgx.Conn, by stack.Mechanism) {
	t.Helper()
	ended := s.runEndless(t, conn, by)
	stack.Check(t, conn.PgConn().CancelRequest(t.Context()))
	wantCode(t, <-ended, pgerrcode.QueryCanceled)
	s.checkAnswers(t, conn)
}

func (s *site) checkAnswers(t *testing.T, conn *pgx.Conn) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for _, q := range typicalQueries {
		stack.Check(t, q.run(ctx, conn, s.answers, pgx.QueryExecModeExec, 0.5))
	}
}

// takeStored compares the column tags, and clears it.
func (s *site) takeStored(t *testing.T, want []stack.Row) error {
	t.Helper()
	stored, err := stack.Collect(s.direct.Query(t.Context(), selectStored))
	stack.Check(t, err)
	pgtest.Exec(t, s.direct, "UPDATE places SET tags = NULL WHERE tags IS NOT NULL")
	return stack.Compare(stored, want)
}

func wantCode(t *testing.T, err error, code string) {
	t.Helper()
	if failure, ok := errors.AsType[*pgconn.PgError](err); !ok || failure.Code != code {
		t.Fatalf("got %v, want SQLSTATE %s", err, code)
	}
}

// eventually repeats a step until it succeeds.
func eventually(t *testing.T, step func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := step(); err != nil; err = step() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

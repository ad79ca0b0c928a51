package pgwire_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/pgwire"
)

const createAsk = `CREATE FUNCTION ask(message text) RETURNS int LANGUAGE plpgsql AS
	$$ BEGIN RAISE INFO '%', message USING ERRCODE = '` + claimCode + `'; RETURN 1; END $$`

func TestRowsAreReplacedInEveryQueryMode(t *testing.T) {
	p := startProxy(t, hooks{rewrite: commentOn, rows: editValues(func(value []byte) []byte {
		switch {
		case value == nil:
			return []byte("was null")
		case string(value) == "drop":
			return nil
		}
		return bytes.ToUpper(bytes.Repeat(value, 2))
	})}.config())
	conn := p.connect(t)
	for mode := pgx.QueryExecModeCacheStatement; mode <= pgx.QueryExecModeSimpleProtocol; mode++ {
		// Every 5,000th row is larger than any buffer.
		rows := must(conn.Query(bounded(t), `SELECT repeat('a', CASE WHEN n % 5000 = 0 THEN 700000 ELSE n % 7 END),
			NULL::text, 'drop' FROM generate_series(1, $1::int) n`, mode, 20000))
		var text, null string
		var dropped *string
		n := 0
		must(pgx.ForEachRow(rows, []any{&text, &null, &dropped}, func() error {
			size := 700000
			n++
			if n%5000 != 0 {
				size = n % 7
			}
			if text != strings.Repeat("A", 2*size) || null != "was null" || dropped != nil {
				return fmt.Errorf("%v: row %d is wrong", mode, n)
			}
			return nil
		}))
		if n != 20000 {
			t.Errorf("%v: %d rows", mode, n)
		}
	}
}

func TestOnlyWantedStatementsWithinTheLimitAreOffered(t *testing.T) {
	config := hooks{rewrite: commentOn, rows: editValues(bytes.ToUpper)}.config()
	config.Wants = func(text []byte) bool { return bytes.Contains(text, []byte("wanted")) }
	config.MaxStatementBytes = 1000
	conn := startProxy(t, config).connect(t)
	for _, c := range []struct{ sql, want string }{
		{"SELECT 'other'", "other"},
		{"SELECT 'wanted' --" + strings.Repeat("-", 1000), "wanted"},
		{"SELECT 'wanted'", "WANTED"},
	} {
		if got := value[string](t, conn, c.sql); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestSessionDescribesItsConnection(t *testing.T) {
	p := startProxy(t, hooks{rewrite: func(_ context.Context, s pgwire.Session, text string) *pgwire.Rewrite {
		facts := fmt.Sprintf("%s %s", s.Database(), s.Parameter("client_encoding"))
		return &pgwire.Rewrite{Text: []byte(strings.ReplaceAll(text, "facts", facts))}
	}}.config())
	conn := p.connect(t)
	pgtest.Exec(t, conn, "SET client_encoding = LATIN1")
	want := p.upstream.Database + " LATIN1"
	if got := value[string](t, conn, "SELECT 'facts'"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFinishAndReadyFollowTheStatements(t *testing.T) {
	var statuses sharedBuffer
	client := startProxy(t, hooks{
		finish: func(tag []byte) []pgwire.Notice {
			return []pgwire.Notice{{Severity: "WARNING", Code: "01000", Message: fmt.Sprint("after ", string(tag), tag == nil)}}
		},
		ready: func(status byte) { must(statuses.Write([]byte{status})) },
	}.config()).raw(t)
	client.play("Q BEGIN; SELECT 1/0", "until ReadyForQuery")
	want := []string{
		`NoticeResponse WARNING 01000 "after BEGINfalse" at 0`, `{"Type":"CommandComplete","CommandTag":"BEGIN"}`,
		`NoticeResponse WARNING 01000 "after true" at 0`, `ErrorResponse ERROR 22012 "division by zero" at 0`,
		`{"Type":"ReadyForQuery","TxStatus":"E"}`,
	}
	if !slices.Equal(client.trace, want) || statuses.String() != "IE" {
		t.Errorf("statuses %q, trace %q", &statuses, client.trace)
	}
}

func TestClaimComesWhileTheBackendWaits(t *testing.T) {
	claimed := make(chan int, 1)
	config := hooks{claim: func(_ pgwire.Session, message string) bool {
		claimed <- len(message)
		return true
	}}.config()
	config.ClaimsLarge = func([]byte) bool { return true }
	p := startProxy(t, config)
	locker := p.connect(t)
	pgtest.Exec(t, locker, createAsk+"; SELECT pg_advisory_lock(1)")
	client := p.raw(t)
	client.play("P |SELECT ask(repeat('x', 6000000)), pg_advisory_lock(1)", "B |", "E |")
	if size := <-claimed; size != 6000000 {
		t.Errorf("claimed %d bytes", size)
	}
	pgtest.Exec(t, locker, "SELECT pg_advisory_unlock(1)")
	client.play("S", "until ReadyForQuery")
	if trace := strings.Join(client.trace, "\n"); strings.Contains(trace, "Notice") || !strings.Contains(trace, "SELECT 1") {
		t.Errorf("%.500s", trace)
	}
}

func TestRunningNamesTheRequestInProgress(t *testing.T) {
	running := make(chan pgwire.Request, 8)
	p := startProxy(t, hooks{claim: func(s pgwire.Session, _ string) bool {
		running <- s.Running()
		return true
	}}.config())
	conn := p.connect(t)
	pgtest.Exec(t, conn, createAsk)
	client := p.raw(t)
	text := func(value string, oid uint32) []pgwire.Parameter {
		return []pgwire.Parameter{{Type: oid, Value: []byte(value)}}
	}
	check := func(want ...pgwire.Request) {
		t.Helper()
		for _, want := range want {
			if got := <-running; !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, want %+v", got, want)
			}
		}
	}

	client.play("Q SELECT 1; SELECT ask('a'); SELECT 2; SELECT ask('b')")
	check(pgwire.Request{Completed: 1}, pgwire.Request{Completed: 3})

	client.play("P |SELECT nothing", "B ||skipped", "E |", "S",
		"P |SELECT ask($1)", "B a||first", "D S|", "B b||second", "E b|", "E a|", "S")
	check(pgwire.Request{Parameters: text("second", 25)}, pgwire.Request{Parameters: text("first", 0)})

	client.play("P s|SELECT ask($1)", "D S|s", "S", "Q DEALLOCATE ALL", "P s|SELECT ask($1::int::text)", "B |s|7", "E |", "S")
	check(pgwire.Request{Parameters: text("7", 0)})

	client.play("P |SELECT ask(left($1, 1))", "B ||"+strings.Repeat("x", pgwire.DefaultMaxStatementBytes), "E |", "S")
	check(pgwire.Request{})

	value[int](t, conn, "SELECT ask($1::int4::text || coalesce($2::text, ''))", 258, nil)
	check(pgwire.Request{Parameters: []pgwire.Parameter{{Type: 23, Binary: true, Value: []byte{0, 0, 1, 2}}, {Type: 25}}})
}

// probing runs a probe ahead of each statement that mentions "probed".
func probing(query string, succeeded *atomic.Bool) pgwire.Config {
	return hooks{rewrite: func(ctx context.Context, s pgwire.Session, text string) *pgwire.Rewrite {
		if strings.Contains(text, "probed") {
			_, ok := s.Probe(ctx, query)
			succeeded.Store(ok)
		}
		return nil
	}}.config()
}

var probedStatements = map[string][]string{
	"simple":   {"Q SELECT 'probed'"},
	"extended": {"P |SELECT 'probed'", "B |", "E |", "S"},
}

func TestProbeRunsMidPipelineInTheClientsTransaction(t *testing.T) {
	var ok atomic.Bool
	p := startProxy(t, probing("SELECT n FROM uncommitted", &ok))
	for name, statement := range probedStatements {
		client := p.raw(t)
		client.play("P |CREATE TEMP TABLE uncommitted AS SELECT 1 AS n", "B |", "E |")
		client.play(append(statement, "until ReadyForQuery")...)
		if !ok.Swap(false) {
			t.Errorf("%s: the probe did not run", name)
		}
	}
}

func TestFailedProbeOutsideATransactionIsHidden(t *testing.T) {
	var ok atomic.Bool
	direct := &pgtest.NewDatabase(t).Config
	for _, statement := range probedStatements {
		for _, query := range []string{"SELECT nothing", "SELECT 1/n FROM generate_series(1, 0, -1) n"} {
			compareTraces(t, direct, probing(query, &ok), slices.Repeat(statement, 2))
			if ok.Load() {
				t.Errorf("%s succeeded", query)
			}
		}
	}
}

func TestFailedProbeInATransactionIsTheStatementsError(t *testing.T) {
	var ok atomic.Bool
	p := startProxy(t, probing("SELECT nothing", &ok))
	for name, statement := range probedStatements {
		client := p.raw(t)
		client.play("Q BEGIN", "P |SELECT 'older'", "S", "until ParseComplete", "until ReadyForQuery")
		client.play(append(statement, "B |", "S", "X")...)
		want := `ErrorResponse ERROR 42703 "column \"nothing\" does not exist" at 0
{"Type":"ReadyForQuery","TxStatus":"E"}
ErrorResponse ERROR 26000 "unnamed prepared statement does not exist" at 0
{"Type":"ReadyForQuery","TxStatus":"E"}`
		if got := client.rest(); got != want {
			t.Errorf("%s:\n%s", name, got)
		}
	}
}

func TestCancelledProbeCancelsTheStatement(t *testing.T) {
	var ok atomic.Bool
	p := startProxy(t, probing("SELECT pg_sleep(60)", &ok))
	conn, observer := p.connect(t), p.connect(t)
	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeSimpleProtocol, pgx.QueryExecModeExec} {
		result := sleepIn(t, conn, observer, "SELECT 'probed', $1::int", mode, 1)
		cancelQuery(t, conn)
		wantCode(t, <-result, pgerrcode.QueryCanceled)
		if value[int](t, conn, "SELECT 2") != 2 {
			t.Error("the session is out of step")
		}
	}
}

// Postgres is idle while the handler has the statement, and so ignores the request.
func TestCancelReachesAStatementThatTheHandlerHolds(t *testing.T) {
	held, release := make(chan struct{}), make(chan struct{})
	p := startProxy(t, hooks{rewrite: func(ctx context.Context, s pgwire.Session, text string) *pgwire.Rewrite {
		if strings.Contains(text, "probed") {
			s.Probe(ctx, "SELECT 1")
		}
		if strings.Contains(text, "held") {
			held <- struct{}{}
			<-release
		}
		return commentOn(ctx, s, text)
	}}.config())
	conn := p.connect(t)
	for _, statement := range []string{"SELECT 'held'", "SELECT 'probed and held'"} {
		for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeSimpleProtocol, pgx.QueryExecModeExec} {
			for before, wantStatus := range map[string]byte{"SELECT": 'I', "BEGIN": 'E'} {
				pgtest.Exec(t, conn, before)
				result := make(chan error)
				go func() { result <- conn.QueryRow(bounded(t), statement, mode).Scan(new(string)) }()
				<-held
				cancelQuery(t, conn)
				release <- struct{}{}
				wantCode(t, <-result, pgerrcode.QueryCanceled)
				if status := conn.PgConn().TxStatus(); status != wantStatus {
					t.Errorf("%s after %s: the transaction's status is %c", statement, before, status)
				}
				pgtest.Exec(t, conn, "ROLLBACK")
			}
		}
	}
	// A request between statements is for none of them.
	cancelQuery(t, conn)
	if value[int](t, conn, "SELECT 2") != 2 {
		t.Error("the session is out of step")
	}
}

func TestHandlerFaultCostsOneConnection(t *testing.T) {
	var armed atomic.Value
	var closed atomic.Int64
	trip := func(place string) {
		if armed.CompareAndSwap(place, "") {
			panic("in " + place)
		}
	}
	config := hooks{
		rewrite: func(ctx context.Context, s pgwire.Session, text string) *pgwire.Rewrite {
			trip("Rewrite")
			return commentOn(ctx, s, text)
		},
		rows: func(pgwire.Rows) error {
			if trip("Rows"); armed.CompareAndSwap("error", "") {
				return errors.New("in error")
			}
			return nil
		},
		claim:  func(pgwire.Session, string) bool { trip("Claim"); return true },
		finish: func([]byte) []pgwire.Notice { trip("Finish"); return nil },
		ready:  func(byte) { trip("Ready") },
		close:  func() { closed.Add(1); panic("in Close") },
	}.config()
	config.Wants = func([]byte) bool { trip("Wants"); return true }
	p := startProxy(t, config)
	bystander := p.connect(t)
	pgtest.Exec(t, bystander, createAsk)
	for i, place := range []string{"Wants", "Rewrite", "Claim", "Rows", "error", "Finish", "Ready"} {
		client := p.raw(t)
		armed.Store(place)
		client.play("Q SELECT ask('a')")
		if got := client.rest(); !strings.Contains(got, "FATAL XX000") || strings.Contains(got, "in "+place) {
			t.Errorf("%s: %s", place, got)
		}
		eventually(t, "Close", func() bool { return closed.Load() == int64(i+1) })
		if value[int](t, bystander, "SELECT 1") != 1 || !strings.Contains(p.log.String(), "in "+place) {
			t.Errorf("%s is not in the log", place)
		}
	}
}

func TestBlockedHandlerHoldsUpNoOtherSession(t *testing.T) {
	entered, release := make(chan struct{}), make(chan struct{})
	block := func(text, place string) {
		if strings.Contains(text, place) {
			entered <- struct{}{}
			<-release
		}
	}
	p := startProxy(t, hooks{
		rewrite: func(ctx context.Context, s pgwire.Session, text string) *pgwire.Rewrite {
			block(text, "in Rewrite")
			return commentOn(ctx, s, text)
		},
		rows:  editValues(func(value []byte) []byte { block(string(value), "in Rows"); return value }),
		claim: func(_ pgwire.Session, message string) bool { block(message, "in Claim"); return true },
	}.config())
	defer close(release)
	bystander := p.connect(t)
	pgtest.Exec(t, bystander, createAsk)
	for _, sql := range slices.Repeat([]string{"SELECT 'in Rewrite'", "SELECT 'in Rows'", "SELECT ask('in Claim')"}, 8) {
		p.raw(t).play("Q " + sql)
		<-entered
		if value[int](t, bystander, "SELECT 1") != 1 {
			t.Error("wrong answer")
		}
	}
}

//go:build soak

package soak

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/test/compat/stack"
)

// A job of rarity n is chosen n times less often than one of rarity 1.
type job struct {
	name   string
	rarity int
	run    func(*worker, context.Context) error
}

func (j job) label() string { return "jobs: " + j.name }

var jobs = []job{
	{"pass-through", 1, (*worker).passThrough},
	{"stream", 1, func(w *worker, ctx context.Context) error { return w.query(ctx, streamed, w.span(3000)) }},
	{"read-ahead", 2, func(w *worker, ctx context.Context) error { return w.query(ctx, readAhead, w.span(3000)) }},
	{"ask", 1, func(w *worker, ctx context.Context) error { return w.query(ctx, asked, w.span(20)) }},
	{"prepared, in a pipeline", 2, (*worker).pipeline},
	{"UPDATE", 3, (*worker).update},
	{"COPY out and in", 3, (*worker).copyOutAndIn},
	{"cancel", 10, (*worker).cancel},
	{"stall", 15, (*worker).stall},
	{"vanish in a query", 15, (*worker).vanishInQuery},
	{"vanish in a transaction", 30, (*worker).vanishInTransaction},
	{"vanish in a login", 15, (*worker).vanishInLogin},
}

// These call the model, each by its own mechanism. Only a bare call is streamed, and a
// volatile argument is not read ahead.
const (
	streamed  = "complete_tags(name || '" + suffix + "', hours, lat, lon, culture, $1)"
	readAhead = streamed + " || '{}'"
	asked     = "complete_tags(name || CASE WHEN random() < 2 THEN '" + suffix + "' END, hours, lat, lon, culture, $1) || '{}'"
)

func selectSpan(expression string) string {
	return "SELECT id, " + expression + " FROM places WHERE id BETWEEN $2 AND $3 ORDER BY id"
}

// A span is a run of places and a threshold, which differ from job to job so that a
// stale answer, or another client's, shows.
type span struct {
	threshold   float64
	first, last int
}

func (w *worker) span(maxRows int) span {
	return w.spanWithin(1, places, maxRows)
}

func (w *worker) spanWithin(first, size, maxRows int) span {
	rows := 1 + w.random.IntN(maxRows)
	first += w.random.IntN(size - rows + 1)
	return span{threshold: stack.MinThreshold + w.random.Float64()*0.7, first: first, last: first + rows - 1}
}

func (w *worker) want(s span) []stack.Row { return w.answers.Rows(s.first, s.last, s.threshold) }

func pick[T any](w *worker, choices ...T) T { return choices[w.random.IntN(len(choices))] }

// protocols has the default first.
func protocols() []pgx.QueryExecMode {
	all := []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeDescribeExec, pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol}
	if *pooler {
		return all[2:] // A statement does not outlast its transaction there.
	}
	return all
}

func (w *worker) protocol() pgx.QueryExecMode { return pick(w, protocols()...) }

func (w *worker) query(ctx context.Context, expression string, s span) error {
	return w.expect(ctx, w.want(s), selectSpan(expression), w.protocol(), s.threshold, s.first, s.last)
}

func (w *worker) expect(ctx context.Context, want []stack.Row, sql string, arguments ...any) error {
	got, err := stack.Collect(w.conn.Query(ctx, sql, arguments...))
	return w.verify(got, want, err)
}

// passThrough echoes a text of one byte to a megabyte.
func (w *worker) passThrough(ctx context.Context) error {
	bits := w.random.IntN(21)
	text := strings.Repeat(strconv.Itoa(w.random.IntN(10)), 1<<bits)
	want := make([]stack.Row, 1+w.random.IntN(max(1, 1024>>bits)))
	for i := range want {
		want[i] = stack.Row{ID: i, Tags: []string{text}}
	}
	return w.expect(ctx, want, "SELECT n, ARRAY[$1::text] FROM generate_series(0, $2 - 1) AS n", w.protocol(), text, len(want))
}

func (w *worker) pipeline(ctx context.Context) error {
	var batch pgx.Batch
	for range 1 + w.random.IntN(6) {
		expression := pick(w, streamed, readAhead, asked)
		s := w.span(map[string]int{streamed: 500, readAhead: 100, asked: 3}[expression])
		batch.Queue(selectSpan(expression), s.threshold, s.first, s.last).Query(func(rows pgx.Rows) error {
			got, err := stack.Collect(rows, nil)
			return w.verify(got, w.want(s), err)
		})
	}
	return w.conn.SendBatch(ctx, &batch).Close()
}

// update commits one threshold's tags, rolls another's back, and must find the first.
func (w *worker) update(ctx context.Context) error {
	s := w.spanWithin(w.firstOwned, placesEach(), placesEach())
	if err := w.store(ctx, s); err != nil {
		return err
	}
	if w.random.IntN(3) == 0 {
		if err := w.storeUncommitted(ctx, s); err != nil {
			return err
		}
		if _, err := w.conn.Exec(ctx, "ROLLBACK"); err != nil {
			return err
		}
	}
	return w.expectStored(ctx, s)
}

func (w *worker) store(ctx context.Context, s span) error {
	result, err := w.conn.Exec(ctx, "UPDATE places SET tags = "+streamed+" WHERE id BETWEEN $2 AND $3", w.protocol(), s.threshold, s.first, s.last)
	if err == nil && int(result.RowsAffected()) != s.last-s.first+1 {
		return fmt.Errorf("%w: %s for %+v", errWrong, result, s)
	}
	return err
}

// storeUncommitted overwrites the span's tags in a transaction that it leaves open.
func (w *worker) storeUncommitted(ctx context.Context, s span) error {
	if _, err := w.conn.Exec(ctx, "BEGIN"); err != nil {
		return err
	}
	s.threshold = 0.99
	return w.store(ctx, s)
}

func (w *worker) expectStored(ctx context.Context, s span) error {
	// The lock waits for any transaction that a vanished client has left.
	return w.expect(ctx, w.want(s), "SELECT id, tags FROM places WHERE id BETWEEN $1 AND $2 ORDER BY id FOR SHARE", s.first, s.last)
}

func (w *worker) copyOutAndIn(ctx context.Context) error {
	s := w.span(2000)
	query := strings.NewReplacer("$1", fmt.Sprint(s.threshold), "$2", strconv.Itoa(s.first), "$3", strconv.Itoa(s.last)).Replace(selectSpan(streamed))
	format := pick(w, " (FORMAT text)", " (FORMAT csv)", " (FORMAT binary)")
	var data bytes.Buffer
	if _, err := w.conn.PgConn().CopyTo(ctx, &data, "COPY ("+query+") TO STDOUT"+format); err != nil {
		return err
	}
	const copyIn = "BEGIN; CREATE TEMP TABLE copied (id bigint, tags text[]) ON COMMIT DROP; COPY copied FROM STDIN"
	if _, err := w.conn.PgConn().CopyFrom(ctx, &data, copyIn+format); err != nil {
		return err
	}
	if err := w.expect(ctx, w.want(s), "SELECT id, tags FROM copied ORDER BY id"); err != nil {
		return err
	}
	_, err := w.conn.Exec(ctx, "COMMIT")
	return err
}

// Package readahead has a statement's calls gather the arguments to come, and stage their answers.
package readahead

import (
	"context"
	"iter"
	"log/slog"
	"math/bits"
	"strconv"
	"strings"
	"time"

	"github.com/pgtags/pgtags/internal/pgencoding"
	"github.com/pgtags/pgtags/pgwire"
	"github.com/pgtags/pgtags/sql"
	"github.com/pgtags/pgtags/udf/predict"
	"github.com/pgtags/pgtags/udf/protocol"
)

const (
	// asksBeforeReading lets a short statement finish on asks alone.
	asksBeforeReading = 16
	// A fruitless attempt is followed by a pause of this many times its length, which keeps
	// such attempts to a fraction of the statement's time.
	pauseFactor = 3

	firstLimit  = 512
	limitGrowth = 16
	// rowsPerAsk is how many rows can be gathered in the time of one ask.
	rowsPerAsk = 200
	// These bound a window, and so the memory on both sides. Long answers make it shorter.
	maxWindowRows     = 1 << 14
	maxPackedBytes    = 2 << 10
	windowAnswerBytes = 2 << 20
	// maxKeptBytes bounds the answers staged at once for calls that come out of order.
	maxKeptBytes = 64 << 20
	maxJumps     = 2
	// rowsPerBucket trades look-up time against the number of settings, which slow Postgres 15.
	rowsPerBucket = 16
)

// A Session is what read-ahead needs of its connection. All is called on the goroutine that calls the [Reader].
type Session struct {
	Dialect func() sql.Dialect
	// Running describes the request at work, and CursorParameters were bound to the transaction's latest DECLARE.
	Running          func() pgwire.Request
	CursorParameters func() []pgwire.Parameter
	// Predictors are the transaction's open models, by name.
	Predictors func() map[string]*predict.Predictor
	Encoding   *pgencoding.Encoding

	MaxArgumentBytes int
	Logger           *slog.Logger
	// Scored is told of each run of calls that has been scored, from any goroutine.
	Scored func(calls int)
}

// A Summary is what read-ahead did for one statement.
type Summary struct{ Rows, Batches int }

// A report is the result of a step.
type report struct {
	ok   bool
	body string
}

// A Reader directs one transaction's function calls to gather the arguments to come
// into a cursor, and to stage their answers a window at a time.
//
// Invariants:
//   - It changes only speed. An answer is staged with a tag over its own arguments, and a
//     call that finds none asks.
//   - It learns where the statement is only from misses: the function seeks the window
//     that holds the missed key. Counting rows would fail, since scans may start mid-table.
//   - An attempt is a coroutine, suspended while the function takes a step. A call made
//     during a step is answered, but starts no attempt.
type Reader struct {
	ctx     context.Context // ends with the transaction
	cancel  context.CancelFunc
	session Session

	// asks counts those of the running statement.
	asks    int
	summary Summary
	// keys is nil unless the audience may read the arguments of every call that it can make. Otherwise it
	// could stage its guesses at a hidden name, and see whether the call with that name still had to ask.
	keys     *protocol.Keys
	audience string

	pauseUntil time.Time
	// answerBytes is the length of the longest answer asked for.
	answerBytes int
	derivation  derivation
	spool       *spool

	next    func() (*protocol.Step, bool)
	abandon func()
	yield   func(*protocol.Step) bool
	report  report
}

// A spool is the proxy's view of the function's cursor.
type spool struct {
	query                      string
	limit, windowRows, windows int
	// outdated is set once a statement has ended, which may have changed the rows.
	outdated bool
	// asks counts the misses since it was gathered.
	asks int

	// staged holds the windows whose answers are in place, and used counts all that ever were.
	staged     map[int]bool
	last, used int
	// stagedBytes is about the size of the answers in place.
	stagedBytes int
	// visited holds the windows that the running statement has staged.
	visited map[int]bool
	// jumps counts the misses that were not in the window after the last.
	jumps    int
	prefetch *scoredWindow
}

// New makes the reader of one transaction.
func New(ctx context.Context, s Session) *Reader {
	r := &Reader{session: s}
	r.ctx, r.cancel = context.WithCancel(ctx)
	return r
}

// Missed counts an ask, and gives the first step of an attempt if one is due.
func (r *Reader) Missed(answer string) *protocol.Step {
	r.asks++
	r.answerBytes = max(r.answerBytes, len(answer))
	if r.spool != nil {
		r.spool.asks++
	}
	if r.next != nil || r.spool == nil && r.asks < asksBeforeReading || time.Now().Before(r.pauseUntil) {
		return nil
	}
	r.next, r.abandon = iter.Pull(func(yield func(*protocol.Step) bool) {
		r.yield = yield
		start := time.Now()
		if !r.attempt() {
			r.pauseUntil = time.Now().Add(pauseFactor * time.Since(start))
		}
	})
	return r.resume(report{})
}

// Report takes the report of the last step, with its request's keys and header. It gives the next step, if any.
func (r *Reader) Report(request protocol.Request, h protocol.Header, body string) *protocol.Step {
	if r == nil || body == "" {
		return nil
	}
	switch {
	case !h.ActsAsClient || h.HiddenBy != "" || request.Kind != protocol.KindRights && h.Audience != r.audience:
		r.keys = nil
	case request.Kind == protocol.KindRights:
		r.keys, r.audience = request.Keys(), strings.Clone(h.Audience)
	}
	return r.resume(report{ok: body[0] == 1, body: body[1:]})
}

// resume takes the report of the last step, and gives the next one, if any.
func (r *Reader) resume(last report) *protocol.Step {
	if r.next == nil {
		return nil
	}
	r.report = last
	next, more := r.next()
	r.report = report{}
	if !more {
		r.next = nil
	}
	return next
}

// take has the function take a step.
func (r *Reader) take(s protocol.Step) (string, bool) {
	if !r.yield(&s) {
		return "", false
	}
	return r.report.body, r.report.ok
}

func (r *Reader) takeNumber(s protocol.Step) (int, bool) {
	text, ok := r.take(s)
	number, err := strconv.Atoi(text)
	return number, ok && err == nil
}

// FinishStatement keeps the spool, which the next FETCH of a cursor goes on with. Like Report and Stop, it takes a nil Reader.
func (r *Reader) FinishStatement() (done Summary) {
	if r == nil {
		return done
	}
	if r.next != nil {
		r.abandon()
		r.next = nil
	}
	r.derivation, r.pauseUntil = derivation{}, time.Time{}
	if r.spool != nil {
		r.spool.outdated, r.spool.jumps = true, 0
		clear(r.spool.visited)
	}
	done, r.summary, r.asks = r.summary, Summary{}, 0
	return done
}

// Stop ends the reader with its transaction.
func (r *Reader) Stop() Summary {
	if r != nil {
		r.cancel()
	}
	return r.FinishStatement()
}

// attempt tries to stage the window that holds the missed call.
func (r *Reader) attempt() bool {
	window := r.seek()
	if window == 0 && r.gather() {
		window = r.seek()
	}
	return window > 0 && r.stage(window)
}

// seek gives the number of the window that holds the missed call, or 0.
func (r *Reader) seek() int {
	s := r.spool
	if s == nil {
		return 0
	}
	window, ok := r.takeNumber(protocol.Step{Do: "seek", Window: s.last, Windows: s.windows})
	if !ok || window > s.windows {
		r.spool = nil // a rollback has closed the cursor
		return 0
	}
	return window
}

// gather replaces the spool, if a new one could help and is worth its cost.
func (r *Reader) gather() bool {
	s := r.spool
	usedUp := s != nil && s.cutShort() && 2*s.used >= s.windows
	if r.asks < asksBeforeReading && !usedUp {
		// Many small statements may follow, and each would search it in vain.
		if s != nil && s.outdated {
			r.spool = nil
		}
		return false
	}
	derived := r.derive()
	query, limit, gathered := derived.query, firstLimit, 0
	switch {
	case query == "":
		return false
	case s == nil || s.query != query:
		if r.asks < asksBeforeReading {
			return false
		}
	case s.cutShort() && (usedUp || s.asks*rowsPerAsk >= s.limit*limitGrowth):
		limit, gathered = max(s.limit*limitGrowth, firstLimit), s.limit
	case s.outdated && s.asks*rowsPerAsk >= s.limit:
		limit = s.limit
	default:
		return false
	}
	// Rows past the statement's LIMIT may be few and far between.
	if derived.enough > gathered {
		limit = min(limit, derived.enough)
	}

	s = &spool{query: query, limit: limit, windowRows: windowRowsFor(limit, r.answerBytes), staged: map[int]bool{}, visited: map[int]bool{}}
	var ok bool
	s.windows, ok = r.takeNumber(protocol.Step{Do: "gather", Query: sql.Windows(query, limit, s.windowRows, maxPackedBytes)})
	r.spool = s
	if !ok {
		// It would fail again. Without a cursor, later attempts end at the derivation.
		r.spool, r.derivation.query = nil, ""
	}
	return ok
}

// windowRowsFor gives a power of two that cuts a spool into enough windows to overlap work.
func windowRowsFor(limit, answerBytes int) int {
	rows := min(max(limit/16, firstLimit), maxWindowRows, max(windowAnswerBytes/answerBytes, rowsPerBucket))
	return 1 << (bits.Len(uint(rows)) - 1)
}

func (s *spool) cutShort() bool { return s.windows*s.windowRows >= s.limit }

// stage puts a window's answers in place, and starts scoring the next window, so that
// the model works while Postgres does.
func (r *Reader) stage(window int) bool {
	s := r.spool
	// A staged window misses on rows that cannot be staged, or after a rollback to a savepoint.
	repeat := s.staged[window]
	if repeat && s.visited[window] {
		return false
	}
	// A scan may start anywhere, but a return, or further jumps, show calls out of order.
	if s.visited[window] {
		s.jumps += maxJumps + 1
	} else if window != s.last%s.windows+1 {
		s.jumps++
	}
	keep := s.jumps > maxJumps && !repeat && s.stagedBytes < maxKeptBytes
	if s.visited[window] && !keep {
		return false // not all fit, and swapping them in and out would cost more than asking
	}
	if s.prefetch == nil || s.prefetch.number != window {
		s.prefetch = r.send(window)
	}
	scored := s.prefetch
	s.prefetch = nil
	if scored == nil || !scored.wait() {
		return false
	}
	if _, ok := r.take(protocol.Step{Do: "stage", Buckets: s.windowRows / rowsPerBucket, Window: window, Answers: scored.answers, Staged: scored.staged, Keep: keep}); !ok {
		return false
	}
	r.summary.Rows += scored.rows
	r.summary.Batches += scored.batches
	if !keep {
		clear(s.staged)
		s.stagedBytes = 0
	}
	s.stagedBytes += scored.bytes
	s.staged[window], s.visited[window], s.last = true, true, window
	s.used++
	if window < s.windows && !s.staged[window+1] {
		s.prefetch = r.send(window + 1)
	}
	return true
}

// send fetches a window and starts to score it.
func (r *Reader) send(window int) *scoredWindow {
	body, ok := r.take(protocol.Step{Do: "send", Window: window})
	if !ok || r.keys == nil {
		return nil
	}
	return scoreWindow(r.ctx, r.session, r.keys.NewStager(r.audience), window, body)
}

package udf

import (
	"context"
	"iter"
	"math/bits"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/pgtags/pgtags/sql"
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

// A step is an instruction for pgtags.take_step.
type step struct {
	Do      string    `json:"do"`
	Query   string    `json:"query,omitempty"`
	Seed    int64     `json:"seed,omitempty"`
	Window  int       `json:"window"`
	Windows int       `json:"windows,omitempty"`
	Answers []*string `json:"answers,omitempty"`
	Choices string    `json:"choices,omitempty"`
	Keep    bool      `json:"keep,omitempty"`
}

// A report is the result of a step.
type report struct {
	ok   bool
	body string
}

// A readAhead directs one transaction's function calls to gather the arguments to come
// into a cursor, and to stage their answers a window at a time.
//
// Invariants:
//   - It changes only speed. An answer is staged under a hash of its own arguments, and a
//     call that finds none asks.
//   - It learns where the statement is only from misses: the function seeks the window
//     that holds the missed key. Counting rows would fail, since scans may start mid-table.
//   - An attempt is a coroutine, suspended while the function takes a step. A call made
//     during a step is answered, but starts no attempt.
type readAhead struct {
	ctx     context.Context // ends with the transaction
	cancel  context.CancelFunc
	session *session

	pauseUntil time.Time
	// answerBytes is the length of the longest answer asked for.
	answerBytes int
	derivation  derivation
	spool       *spool

	next    func() (*step, bool)
	abandon func()
	yield   func(*step) bool
	report  report
}

// A spool is the proxy's view of the function's cursor.
type spool struct {
	query                      string
	seed                       int64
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

func newReadAhead(ctx context.Context, s *session) *readAhead {
	r := &readAhead{session: s}
	r.ctx, r.cancel = context.WithCancel(ctx)
	return r
}

// missed counts an ask, and gives the first step of an attempt if one is due.
func (r *readAhead) missed(answer string) *step {
	r.answerBytes = max(r.answerBytes, len(answer))
	if r.spool != nil {
		r.spool.asks++
	}
	if r.next != nil || r.spool == nil && r.session.tally.asks < asksBeforeReading || time.Now().Before(r.pauseUntil) {
		return nil
	}
	r.next, r.abandon = iter.Pull(func(yield func(*step) bool) {
		r.yield = yield
		start := time.Now()
		if !r.attempt() {
			r.pauseUntil = time.Now().Add(pauseFactor * time.Since(start))
		}
	})
	return r.resume(report{})
}

// resume takes the report of the last step, and gives the next one, if any.
func (r *readAhead) resume(last report) *step {
	if r == nil || r.next == nil {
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
func (r *readAhead) take(s step) (string, bool) {
	if !r.yield(&s) {
		return "", false
	}
	return r.report.body, r.report.ok
}

func (r *readAhead) takeNumber(s step) (int, bool) {
	text, ok := r.take(s)
	number, err := strconv.Atoi(text)
	return number, ok && err == nil
}

// finishStatement keeps the spool, which the next FETCH of a cursor goes on with.
func (r *readAhead) finishStatement() {
	if r == nil {
		return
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
}

// forget drops what has ended with a transaction, in a procedure or a Query that goes on.
func (r *readAhead) forget() {
	if r != nil && r.spool != nil {
		r.finishStatement()
		r.spool = nil
	}
}

func (r *readAhead) stop() {
	if r != nil {
		r.finishStatement()
		r.cancel()
	}
}

// attempt tries to stage the window that holds the missed call.
func (r *readAhead) attempt() bool {
	window := r.seek()
	if window == 0 && r.gather() {
		window = r.seek()
	}
	return window > 0 && r.stage(window)
}

// seek gives the number of the window that holds the missed call, or 0.
func (r *readAhead) seek() int {
	s := r.spool
	if s == nil {
		return 0
	}
	window, ok := r.takeNumber(step{Do: "seek", Seed: s.seed, Window: s.last, Windows: s.windows})
	if !ok || window > s.windows {
		r.spool = nil // a rollback has closed the cursor
		return 0
	}
	return window
}

// gather replaces the spool, if a new one could help and is worth its cost.
func (r *readAhead) gather() bool {
	s := r.spool
	usedUp := s != nil && s.cutShort() && 2*s.used >= s.windows
	if r.session.tally.asks < asksBeforeReading && !usedUp {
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
		if r.session.tally.asks < asksBeforeReading {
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
	s.seed = rand.Int64()&^(maxWindowRows/rowsPerBucket-1) | int64(s.windowRows/rowsPerBucket-1)
	var ok bool
	s.windows, ok = r.takeNumber(step{Do: "gather", Query: sql.Windows(query, s.seed, limit, s.windowRows, maxPackedBytes)})
	if r.spool = s; !ok {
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
func (r *readAhead) stage(window int) bool {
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
	if s.prefetch = nil; scored == nil || !scored.wait() {
		return false
	}
	if _, ok := r.take(step{Do: "stage", Seed: s.seed, Window: window, Answers: scored.answers, Choices: scored.choices, Keep: keep}); !ok {
		return false
	}
	r.session.tally.readAhead += scored.rows
	r.session.tally.batches += scored.batches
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
func (r *readAhead) send(window int) *scoredWindow {
	body, ok := r.take(step{Do: "send", Window: window})
	if !ok {
		return nil
	}
	return scoreWindow(r.ctx, r.session.engine, r.session.pins.predictors(), r.session.encoding(), window, body)
}

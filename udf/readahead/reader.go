// Package readahead directs a statement's calls to gather the arguments of later calls, and to stage their answers.
package readahead

import (
	"context"
	"iter"
	"log/slog"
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
)

// A Session is what read-ahead needs of its connection. Except for Scored, its functions are called on the [Reader]'s goroutine.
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
type Summary struct {
	Rows, Batches int
	// Obstacle is set if many of the statement's calls were left to ask.
	Obstacle Obstacle
}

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
//   - It learns where the statement is only from misses: it stages the window that
//     holds the missed call. Counting rows would fail, since scans may start mid-table.
//   - An attempt is a coroutine, suspended while the function takes a step. A call made
//     during a step is answered, but starts no attempt.
type Reader struct {
	ctx     context.Context // ends with the transaction
	cancel  context.CancelFunc
	session Session

	// asks counts the running statement's calls that found no staged answer.
	asks    int
	summary Summary
	// unserved counts the asks for which nothing was staged, once reading ahead was due. The latest obstacle says why.
	unserved int
	obstacle Obstacle
	// keys is nil unless the audience may read the arguments of every call that it can make. Otherwise it
	// could stage its guesses at a hidden name, and see whether the call with that name still had to ask.
	keys     *protocol.Keys
	audience string
	// hiddenBy is from the latest request of KindRights.
	hiddenBy string

	pauseUntil time.Time
	// answerBytes is the length of the longest answer asked for.
	answerBytes int
	derivation  derivation
	cursor      *cursor

	next    func() (*protocol.Step, bool)
	abandon func()
	yield   func(*protocol.Step) bool
	report  report
	// failure is the SQLSTATE of the last step, if it failed.
	failure string
}

// New makes the reader of one transaction.
func New(ctx context.Context, s Session) *Reader {
	r := &Reader{session: s}
	r.ctx, r.cancel = context.WithCancel(ctx)
	return r
}

// Missed counts an ask, and gives the first step of an attempt if one is due.
func (r *Reader) Missed(h protocol.Header, packed, answer string) *protocol.Step {
	r.asks++
	if r.next != nil {
		return nil
	}
	if h.ActsAsClient {
		r.answerBytes = max(r.answerBytes, len(answer))
		if r.keys == nil || h.Audience != r.audience {
			r.keys, r.cursor = nil, nil
		}
		if r.cursor != nil {
			r.cursor.asks++
		}
	}
	switch {
	case r.cursor == nil && r.asks < asksBeforeReading:
		return nil
	case !h.ActsAsClient:
		r.obstacle = otherRole
	case len(packed) > maxPackedBytes:
		r.obstacle = oversizedCalls
	case !time.Now().Before(r.pauseUntil):
		r.next, r.abandon = iter.Pull(func(yield func(*protocol.Step) bool) {
			r.yield = yield
			start := time.Now()
			if !r.attempt(packed) {
				r.unserved++
				r.pauseUntil = time.Now().Add(pauseFactor * time.Since(start))
			}
		})
		return r.resume(report{})
	}
	r.unserved++
	return nil
}

// Report takes the report of the last step, with its request's keys and header. It gives the next step, if any.
func (r *Reader) Report(request protocol.Request, h protocol.Header, body string) *protocol.Step {
	if r == nil || body == "" {
		return nil
	}
	if request.Kind == protocol.KindRights {
		r.hiddenBy = strings.Clone(h.HiddenBy)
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

// take has the function take a step, and notes the obstacle if that fails.
func (r *Reader) take(s protocol.Step) (result string, ok bool) {
	r.failure = ""
	if !r.yield(&s) {
		return "", false
	}
	if !r.report.ok {
		r.failure, r.obstacle = r.report.body, failedStep(r.report.body)
		return "", false
	}
	return r.report.body, true
}

// FinishStatement resets the statement's state, and gives its summary. It keeps the cursor, since a
// client's next FETCH can go on with it. Like Report and Stop, it may be called on a nil Reader.
func (r *Reader) FinishStatement() (done Summary) {
	if r == nil {
		return done
	}
	if r.next != nil {
		r.abandon()
		r.next = nil
	}
	r.derivation, r.pauseUntil = derivation{}, time.Time{}
	if r.cursor != nil {
		r.cursor.outdated, r.cursor.jumps = true, 0
		clear(r.cursor.visited)
	}
	done = r.summary
	// A few fruitless attempts are usual in a statement that is read ahead.
	if r.unserved >= asksBeforeReading || r.unserved > 0 && r.asks >= asksBeforeReading && done.Rows == 0 {
		done.Obstacle = r.obstacle
	}
	r.summary, r.asks, r.unserved, r.obstacle = Summary{}, 0, 0, Obstacle{}
	return done
}

// Stop ends the reader with its transaction.
func (r *Reader) Stop() Summary {
	if r != nil {
		r.cancel()
	}
	return r.FinishStatement()
}

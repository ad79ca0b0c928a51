package readahead

import (
	"math/bits"
	"strings"

	"github.com/jackc/pgerrcode"

	"github.com/pgtags/pgtags/sql"
	"github.com/pgtags/pgtags/udf/protocol"
)

const (
	firstLimit  = 512
	limitGrowth = 16
	// Each window costs two round trips, but the model can work beside Postgres only from the second on.
	windowsPerCursor = 4
	// rowsPerAsk is how many rows can be gathered in the time of one ask.
	rowsPerAsk = 200
	// These bound a window, and so the memory on both sides. Long answers make it shorter.
	maxWindowRows     = 1 << 14
	maxPackedBytes    = 2 << 10
	windowAnswerBytes = 2 << 20
)

// A cursor is what the proxy knows of pgtags_windows, the function's cursor of gathered calls.
type cursor struct {
	// source is that of the derivation whose query filled it.
	source                     string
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
	// held is the window whose answers are in a plan, or 0. A miss in it sets holdFailed.
	held       int
	holdFailed bool
	// visited holds the windows that the running statement has staged.
	visited map[int]bool
	// jumps counts the misses that were not in the window after the last.
	jumps int
	// prefetched holds the windows that are being scored, in order.
	prefetched []*scoredWindow
}

// attempt tries to stage the window that holds the missed call, and gathers new rows if none does.
func (r *Reader) attempt(missed string) bool {
	window := r.seek(missed)
	if window == 0 {
		window = r.gather()
	}
	return window > 0 && r.stage(window)
}

// seek gives the number of the window that holds the missed call, or 0.
func (r *Reader) seek(missed string) int {
	c := r.cursor
	if c == nil {
		return 0
	}
	for _, scored := range c.prefetched {
		if strings.Contains(scored.packed, missed) {
			return scored.number
		}
	}
	result, ok := r.onCursor(protocol.Step{Do: "seek", Window: c.last, Windows: c.windows})
	f := protocol.Fields{Rest: result}
	window := int(f.Number(4))
	if !ok || window > c.windows {
		r.cursor = nil
		return 0
	}
	return window
}

// onCursor takes a step that needs the cursor, which a rollback may have closed.
func (r *Reader) onCursor(step protocol.Step) (string, bool) {
	result, ok := r.take(step)
	if r.failure == pgerrcode.InvalidCursorName {
		r.cursor = nil
	}
	return result, ok
}

// gather replaces the cursor, if a new one could help and is worth its cost. It gives the number of the
// window that holds the missed call, or 0.
func (r *Reader) gather() int {
	c := r.cursor
	usedUp := c != nil && c.reachedLimit() && 2*c.used >= c.windows
	if r.asks < asksBeforeReading && !usedUp {
		// Drop an outdated cursor, which each of many small statements would search in vain.
		if c != nil && c.outdated {
			r.cursor = nil
		}
		return 0
	}
	derived := r.derive()
	limit, gathered := max(firstLimit, 2*derived.listed), 0
	switch {
	case derived.query == "":
		r.obstacle = derived.obstacle
		return 0
	case c == nil || c.source != derived.source:
		if r.asks < asksBeforeReading {
			return 0
		}
	case c.reachedLimit() && (usedUp || c.asks*rowsPerAsk >= c.limit*limitGrowth):
		limit, gathered = max(c.limit*limitGrowth, firstLimit), c.limit
	case c.outdated && c.asks*rowsPerAsk >= c.limit:
		limit = c.limit
	default:
		r.obstacle = c.whyMissing()
		return 0
	}
	// Stop at the statement's LIMIT first. Finding more rows could take far longer than the statement does.
	if derived.rowLimit > gathered {
		limit = min(limit, derived.rowLimit)
	}

	c = &cursor{source: derived.source, limit: limit, staged: map[int]bool{}, visited: map[int]bool{}}
	c.windowRows = windowRowsFor(max(limit/windowsPerCursor, 2*derived.listed-1), r.answerBytes)
	result, ok := r.take(protocol.Step{Do: "gather", Query: sql.Packed(derived.query, limit), WindowRows: c.windowRows, MostBytes: maxPackedBytes})
	if !ok {
		// It would fail again. Without a cursor, later attempts end at the derivation.
		r.cursor, r.derivation.query, r.derivation.obstacle = nil, "", r.obstacle
		return 0
	}
	f := protocol.Fields{Rest: result}
	r.cursor, c.windows = c, int(f.Number(4))
	window := int(f.Number(4))
	if window == 0 || window > c.windows {
		r.obstacle = c.whyMissing()
		return 0
	}
	r.score(c, window, f.Rest)
	return window
}

// whyMissing says why a call is in none of the windows.
func (c *cursor) whyMissing() Obstacle {
	if c.reachedLimit() {
		return beyondRows
	}
	return otherRows
}

// windowRowsFor rounds a number of rows down to a power of two, within the bounds of a window.
func windowRowsFor(rows, answerBytes int) int {
	rows = min(max(rows, firstLimit), maxWindowRows, max(windowAnswerBytes/answerBytes, rowsPerBucket))
	return 1 << (bits.Len(uint(rows)) - 1)
}

func (c *cursor) reachedLimit() bool { return c.windows*c.windowRows >= c.limit }

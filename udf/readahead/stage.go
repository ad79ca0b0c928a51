package readahead

import (
	"slices"

	"github.com/pgtags/pgtags/udf/protocol"
)

const (
	// maxKeptBytes bounds the answers staged at once for calls that come out of order.
	maxKeptBytes = 64 << 20
	maxJumps     = 2
	// rowsPerBucket trades look-up time against the number of settings, which slow Postgres 15.
	rowsPerBucket = 16
	// A window is held in a plan if it has enough rows to repay the planning, and is small enough
	// to stay in the backend's memory after its transaction.
	minHeldRows  = 1 << 11
	maxHeldBytes = 4 << 20
)

// stage puts a window's answers in place, and starts scoring the next window, so that
// the model works while Postgres does.
func (r *Reader) stage(window int) bool {
	c := r.cursor
	if window == c.held {
		c.dropHeld()
	}
	// A staged window misses on rows that cannot be staged, or after a rollback to a savepoint.
	repeat := c.staged[window]
	if repeat && c.visited[window] {
		r.obstacle = notStaged
		return false
	}
	// A scan may start at any window. But a return to an earlier one, or several jumps, show that calls come out of order.
	if c.visited[window] {
		c.jumps += maxJumps + 1
	} else if window != c.last%c.windows+1 {
		c.jumps++
	}
	keep := c.jumps > maxJumps && !repeat && c.stagedBytes < maxKeptBytes
	if c.visited[window] && !keep {
		r.obstacle = outOfOrder
		return false // not all fit, and swapping them in and out would cost more than asking
	}
	scored := r.takeScored(window, keep)
	if scored == nil {
		return false
	}

	step := protocol.Step{Do: "stage", Buckets: c.windowRows / rowsPerBucket, Window: window, Staged: scored.staged, Keep: keep}
	if !keep && !c.holdFailed && c.windowRows >= minHeldRows && len(scored.packed)+scored.bytes <= maxHeldBytes {
		step.Do = "hold"
	}
	if next := window + 1 + len(c.prefetched); next <= c.windows && (!keep || !c.staged[next]) {
		step.Next = next
	}
	packed, ok := r.onCursor(step)
	if !ok {
		return false
	}
	r.summary.Rows += scored.rows
	r.summary.Batches += scored.batches
	c.noteStaged(step, scored.bytes)
	r.score(c, step.Next, packed)
	return true
}

// takeScored waits for a window's answers, and leaves prefetched with at most the window after it.
func (r *Reader) takeScored(window int, outOfOrder bool) *scoredWindow {
	c := r.cursor
	at := slices.IndexFunc(c.prefetched, func(scored *scoredWindow) bool { return scored.number == window })
	if at < 0 {
		at = len(c.prefetched)
	}
	c.prefetched = slices.Delete(c.prefetched, 0, at)
	// In a long scan the model takes longer over a window than the calls do, so it starts one window sooner.
	last := window
	if !outOfOrder && c.windowRows == maxWindowRows && window < c.windows {
		last++
	}
	for next := window + len(c.prefetched); next <= last; next++ {
		packed, ok := r.onCursor(protocol.Step{Do: "send", Window: next})
		if !ok {
			return nil
		}
		if !r.score(c, next, packed) {
			r.obstacle = notStaged
			return nil
		}
	}
	scored := c.prefetched[0]
	c.prefetched = slices.Delete(c.prefetched, 0, 1)
	if !scored.wait() || r.keys == nil {
		r.obstacle = notStaged
		return nil
	}
	return scored
}

func (c *cursor) noteStaged(step protocol.Step, bytes int) {
	if !step.Keep {
		clear(c.staged)
		c.stagedBytes, c.held = 0, 0
	}
	if step.Do == "hold" {
		c.held = step.Window
	}
	c.stagedBytes += bytes
	c.staged[step.Window], c.visited[step.Window], c.last = true, true, step.Window
	c.used++
}

// dropHeld follows a miss in the held window: that window and all later ones are staged in settings instead.
// Postgres may have dropped the plan, as it does at each call under another search_path.
func (c *cursor) dropHeld() {
	delete(c.staged, c.held)
	delete(c.visited, c.held)
	c.last, c.used = c.held-1, c.used-1
	c.held, c.holdFailed = 0, true
}

// score starts to score a window in the background. It reports false if the window is empty, or its answers may not be signed.
func (r *Reader) score(c *cursor, window int, packed string) bool {
	if packed == "" || r.keys == nil {
		return false
	}
	c.prefetched = append(c.prefetched, scoreWindow(r.ctx, r.session, r.keys, r.audience, window, packed))
	return true
}

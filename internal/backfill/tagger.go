package backfill

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/jackc/pgx/v5"
)

const (
	// chunksPerSplit keeps workers fed, and the rows that a split has read still cached.
	chunksPerSplit = 16
	// A chunk in which the table refuses some row is cut into this many parts, again and
	// again, until that row is alone. Savepoints for each row would slow other sessions.
	partsPerRefusal = 8
)

// A tagger reads, scores and writes the chunks that one worker takes.
type tagger struct {
	writer
	batch
}

func (t *tagger) do(ctx context.Context, chunk int64) (progressed bool, err error) {
	var (
		after, through *string
		unsplit, fresh bool
		keys           []string
		size           int64
	)
	s := t.session
	if err := s.QueryRow(ctx, "SELECT after, through, unsplit, keys, fresh, coalesce(size, $3::int8), queued FROM "+theChunk, t.job, chunk, t.rows).
		Scan(&after, &through, &unsplit, &keys, &fresh, &size, &t.queued); err != nil {
		return false, err
	}
	var held bool
	switch {
	case through == nil:
		held, err = t.readListed(ctx, keys, fresh)
	case unsplit:
		return true, t.split(ctx, chunk, after, *through, size)
	default:
		err = t.readRange(ctx, s, after, *through)
	}
	if reason, refused := refusal(err); refused && t.watches {
		return true, t.isolateUnreadable(ctx, chunk, after, through, keys, reason)
	} else if err != nil {
		return false, err
	}
	missed, err := t.apply(ctx, held)
	if err != nil {
		return false, err
	}
	missed = append(missed, t.missed...)
	if err := t.enqueue(ctx, missed, later); err != nil {
		return false, err
	}
	if t.rest != nil { // rows were inserted since the split
		if err := t.enqueueRange(ctx, t.rest, *through, true, 1); err != nil {
			return false, err
		}
	}
	if err := t.amendRecord(ctx, t.changes); err != nil {
		return false, err
	}
	if err := t.recordProposals(ctx); err != nil {
		return false, err
	}
	if err := t.recordTotals(ctx, t.totals(), t.rejects); err != nil {
		return false, err
	}
	return through != nil || len(missed) < len(keys), t.dequeue(ctx, chunk)
}

// split cuts the start of a long range into chunks. size is an estimate of its rows.
func (t *tagger) split(ctx context.Context, chunk int64, after *string, through string, size int64) error {
	chunkRows := int64(t.options.ChunkRows)
	for range chunksPerSplit {
		var (
			end    string
			inside bool
		)
		statement := fmt.Sprintf("SELECT %s, %s FROM (SELECT %s %s OFFSET %d LIMIT 1) t",
			t.sql.key, t.compareKey("<", "$2"), t.eachKeyColumn("%s"), t.inKeyOrder(after), t.options.ChunkRows-1)
		if err := t.session.QueryRow(ctx, statement, after, through).Scan(&end, &inside); err != nil && !errors.Is(err, pgx.ErrNoRows) {
			return fmt.Errorf("read %s: %w", t.label, err)
		}
		if !inside {
			return errors.Join(t.enqueueRange(ctx, after, through, false, min(size, chunkRows)), t.dequeue(ctx, chunk))
		}
		if err := t.enqueueRange(ctx, after, end, false, chunkRows); err != nil {
			return err
		}
		after, size = &end, size-chunkRows
	}
	return errors.Join(t.enqueueRange(ctx, after, through, true, size), t.dequeue(ctx, chunk))
}

// readListed reads rows by key. If they were missed before, it first tries to lock them all, so that even a
// row that changes all the time gets its turn.
func (t *tagger) readListed(ctx context.Context, keys []string, fresh bool) (held bool, err error) {
	t.keys.setTexts(keys)
	if t.options.Suggest || fresh {
		return false, t.readKeys(ctx, t.session, &t.keys)
	}
	if err := t.session.exec(ctx, beforeLocking); err != nil {
		return false, err
	}
	err = t.session.queryArrays(ctx, "SELECT FROM "+t.name+t.withKeys()+" FOR NO KEY UPDATE NOWAIT", &t.keys).Err
	if held = err == nil; isContention(err) {
		err = t.session.exec(ctx, restart)
	}
	if err != nil {
		return false, err
	}
	return held, t.readKeys(ctx, t.session, &t.keys)
}

// apply writes the changes, leaves in t.changes those that took effect, and gives the keys
// of those that must be tried again. held says that no other session can be in the way.
func (t *tagger) apply(ctx context.Context, held bool) (missed []string, err error) {
	if t.options.Suggest {
		return nil, nil
	}
	err = t.write(ctx, t.changes, t.vocabulary)
	if reason, refused := refusal(err); refused {
		return nil, t.isolateUnwritable(ctx, reason)
	} else if err != nil {
		return nil, err
	}
	mustRestart := slices.ContainsFunc(t.changes, func(c change) bool { return c.outcome == altered })
	kept := t.changes[:0]
	for _, change := range t.changes {
		switch outcome := change.outcome; {
		case outcome == altered:
			t.reject(change.key, "a trigger alters the new tags, so they could not be undone")
		case outcome == untouched && held:
			t.reject(change.key, "a trigger or row security policy keeps the row from changing")
		case outcome == untouched || mustRestart:
			missed = append(missed, change.key)
		default:
			kept = append(kept, change)
		}
	}
	if t.changes = kept; mustRestart {
		return missed, t.session.exec(ctx, restart)
	}
	return missed, nil
}

// isolateUnwritable narrows down the row for which the table refused the write.
func (t *tagger) isolateUnwritable(ctx context.Context, reason string) error {
	if err := t.session.exec(ctx, restart); err != nil {
		return err
	}
	keys := make([]string, len(t.changes))
	for i, change := range t.changes {
		keys[i] = change.key
	}
	t.changes = t.changes[:0]
	return t.isolate(ctx, keys, reason)
}

// isolateUnreadable narrows down the row for which an input's expression failed, and finishes the chunk.
// A backfill stops with the error instead, but one row that an application writes must not hold up a watch.
func (t *tagger) isolateUnreadable(ctx context.Context, chunk int64, after, through *string, keys []string, reason string) error {
	if err := t.session.exec(ctx, restart); err != nil {
		return err
	}
	if through != nil {
		statement := fmt.Sprintf("SELECT ARRAY(SELECT pgtags_key %s WHERE ($1::text IS NULL OR %s) AND %s)", t.from(""), t.compareKey(">", "$1"), t.compareKey("<=", "$2"))
		if err := t.session.QueryRow(ctx, statement, after, through).Scan(&keys); err != nil {
			return fmt.Errorf("read %s: %w", t.label, err)
		}
	}
	t.rejects = t.rejects[:0]
	if err := t.isolate(ctx, keys, reason); err != nil {
		return err
	}
	rejected := int64(len(t.rejects))
	return errors.Join(t.recordTotals(ctx, Totals{RowsRead: rejected, RowsRejected: rejected}, t.rejects), t.dequeue(ctx, chunk))
}

// isolate rejects a row that is alone, and otherwise queues the rows again in several parts.
func (t *tagger) isolate(ctx context.Context, keys []string, reason string) error {
	if len(keys) == 1 {
		t.reject(keys[0], reason)
		return nil
	}
	for part := range slices.Chunk(keys, max((len(keys)+partsPerRefusal-1)/partsPerRefusal, 1)) {
		if err := t.enqueue(ctx, part, "now()"); err != nil {
			return err
		}
	}
	return nil
}

func (t *tagger) enqueueRange(ctx context.Context, after *string, through string, unsplit bool, size int64) error {
	return t.session.exec(ctx, "INSERT INTO pgtags.own_backfill_chunks (job, after, through, unsplit, size, queued) VALUES ($1, $2, $3, $4, $5, $6)",
		t.job, after, through, unsplit, min(max(size, 1), math.MaxInt32), t.queued)
}

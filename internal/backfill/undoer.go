package backfill

import (
	"context"
	"sync"
)

// An undoer takes a job's guesses out of the chunks that one worker takes.
type undoer struct {
	writer
	includeUnsure bool
	tally         *undoTally

	// These describe the current chunk. The listed entries are not deleted, but marked as removed or as unsure.
	count                          UndoResult
	removedByPeople, unsureEntries []tuple
}

// An undoTally is shared by the workers of one command.
type undoTally struct {
	mu     sync.Mutex
	result UndoResult
}

func (u *undoer) do(ctx context.Context, chunk int64) (progressed bool, err error) {
	var keys []string
	if err := u.session.QueryRow(ctx, "SELECT keys, queued FROM "+theChunk, u.job, chunk).Scan(&keys, &u.queued); err != nil {
		return false, err
	}
	u.keys.setTexts(keys)
	proposals, err := u.table.findProposals(ctx, u.session, &u.keys)
	if err != nil {
		return false, err
	}
	u.count, u.removedByPeople, u.unsureEntries = UndoResult{}, nil, nil
	var (
		writes, settled []change
		missed          []string
	)
	for key, ofRow := range proposals {
		c, changesRow := u.changeOf(key, ofRow)
		if changesRow {
			writes = append(writes, c)
		} else {
			settled = append(settled, change{dropped: c.dropped})
		}
	}
	if err := u.write(ctx, writes, nil); err != nil {
		return false, err
	}
	for _, c := range writes {
		if c.outcome == untouched {
			missed = append(missed, c.key)
			continue
		}
		settled = append(settled, c)
		if u.count.Rows++; c.outcome == written {
			u.count.Tags += int64(len(c.removed))
		}
	}
	if err := u.amendRecord(ctx, settled); err != nil {
		return false, err
	}
	if err := u.alterEntries(ctx, "UPDATE pgtags.writable_proposals SET state = 'removed'", u.removedByPeople); err != nil {
		return false, err
	}
	if err := u.alterEntries(ctx, "UPDATE pgtags.writable_proposals SET state = 'unsure'", u.unsureEntries); err != nil {
		return false, err
	}
	if err := u.recordTotals(ctx, Totals{RowsChanged: int64(len(missed) - len(keys)), TagsAdded: -u.count.Tags - u.count.Suggestions}, nil); err != nil {
		return false, err
	}
	if err := u.enqueue(ctx, missed, later); err != nil {
		return false, err
	}
	if err := u.dequeue(ctx, chunk); err != nil {
		return false, err
	}
	u.tally.add(u.count)
	return len(missed) < len(keys), nil
}

// changeOf takes the job's part out of one row's proposals.
func (u *undoer) changeOf(key string, proposals []proposal) (c change, changesRow bool) {
	c = change{key: key, version: proposals[0].row}
	gone, left := false, false
	for i := range proposals {
		switch p := &proposals[i]; {
		case p.job != u.job || p.settled:
			if p.status == guess {
				c.kept = append(c.kept, p.entry)
			}
		case p.status == guess, p.status == unsure && u.includeUnsure:
			c.takeOut(p)
			changesRow = true
		case p.onlySuggested:
			c.dropped = append(c.dropped, p.entry)
			u.count.Suggestions++
		case p.status == rejected:
			u.removedByPeople, gone = append(u.removedByPeople, p.entry), true
		case p.status == obsolete:
			c.dropped, gone = append(c.dropped, p.entry), true
		default:
			u.unsureEntries, left = append(u.unsureEntries, p.entry), true
		}
	}
	if gone && !left && !changesRow {
		u.count.GoneRows++
	}
	c.toNull = c.wasNull
	return c, changesRow
}

func (t *undoTally) add(count UndoResult) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.result.Tags += count.Tags
	t.result.Rows += count.Rows
	t.result.Suggestions += count.Suggestions
	t.result.GoneRows += count.GoneRows
}

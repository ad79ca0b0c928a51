package backfill

import (
	"context"
	"fmt"
	"math"

	"github.com/jackc/pgx/v5/pgtype"
)

const insertRecord = `INSERT INTO pgtags.own_backfill_records
	(job, rows_read, rows_changed, tags_added, rows_rejected, unreadable_hours, keys, tags, scores, were_null, rejected_keys, reasons, version)
	VALUES (%d, %d, %d, %d, %d, %d, $1, $2, $3, $4, $5, $6, '%d')`

// record stores what the transaction has done.
func (t *tagger) record(ctx context.Context) error {
	totals := t.totals()
	if totals == (Totals{}) {
		return nil
	}
	for _, texts := range []*array{&t.keys, &t.addedTags, &t.rejectedKeys, &t.reasons} {
		texts.reset(pgtype.TextOID)
	}
	t.scores.reset(pgtype.Float4OID)
	t.wereNull.reset(pgtype.BoolOID)
	for i := range t.changes {
		change := &t.changes[i]
		for range max(len(change.added), 1) {
			add(&t.keys, change.key)
			t.wereNull.addBool(change.wasNull)
		}
		for _, tag := range change.added {
			add(&t.addedTags, t.vocabulary[tag.Tag])
			t.scores.addWord(math.Float32bits(tag.Score))
		}
		if len(change.added) == 0 {
			t.addedTags.addNull()
			t.scores.addNull()
		}
	}
	for _, reject := range t.rejects {
		add(&t.rejectedKeys, reject.Key)
		add(&t.reasons, reject.Reason)
	}
	statement := fmt.Sprintf(insertRecord, t.job, totals.RowsRead, totals.RowsChanged, totals.TagsAdded, totals.RowsRejected, totals.UnreadableHours, t.written)
	if err := t.session.queryArrays(ctx, statement, &t.keys, &t.addedTags, &t.scores, &t.wereNull, &t.rejectedKeys, &t.reasons).Err; err != nil {
		return err
	}
	return t.recordRewrite(ctx)
}

// recordRewrite keeps the guesses of other jobs known in the rows that were written.
func (t *tagger) recordRewrite(ctx context.Context) error {
	if !t.hasOtherJobs || len(t.changes) == 0 {
		return nil
	}
	t.keys.reset(pgtype.TextOID)
	t.xmins.reset(pgtype.XIDOID)
	for i := range t.changes {
		add(&t.keys, t.changes[i].key)
		t.xmins.addWord(t.changes[i].xmin)
	}
	return t.session.queryArrays(ctx, fmt.Sprintf("%s VALUES (%d, '%d', $1, $2)", insertRewrite, t.job, t.written), &t.keys, &t.xmins).Err
}

func (b *batch) totals() Totals {
	totals := Totals{
		RowsRead: int64(b.rowsRead), RowsChanged: int64(len(b.changes)),
		RowsRejected: int64(len(b.rejects)), UnreadableHours: int64(b.unreadableHours),
	}
	for i := range b.changes {
		totals.TagsAdded += int64(len(b.changes[i].added))
	}
	return totals
}

package backfill

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgtype"
)

const insertRecord = "INSERT INTO pgtags.own_backfill_records (job, rows_read, rows_changed, tags_added, rows_rejected, unreadable_hours, rejected_keys, reasons)"

// recordTotals stores the counts and the rejects of a transaction.
func (w *writer) recordTotals(ctx context.Context, totals Totals, rejects []Reject) error {
	if totals == (Totals{}) {
		return nil
	}
	w.keys.reset(pgtype.TextOID)
	w.texts.reset(pgtype.TextOID)
	for _, reject := range rejects {
		add(&w.keys, reject.Key)
		add(&w.texts, reject.Reason)
	}
	statement := insertRecord + fmt.Sprintf(" VALUES (%d, %d, %d, %d, %d, %d, $1, $2)",
		w.job, totals.RowsRead, totals.RowsChanged, totals.TagsAdded, totals.RowsRejected, totals.UnreadableHours)
	return w.session.queryArrays(ctx, statement, &w.keys, &w.texts).Err
}

func (b *batch) totals() Totals {
	totals := Totals{RowsRead: int64(b.rowsRead), RowsRejected: int64(len(b.rejects)), UnreadableHours: int64(b.unreadableHours)}
	for i := range b.changes {
		added := len(b.changes[i].added)
		if added > 0 || !b.options.Suggest {
			totals.RowsChanged++
		}
		totals.TagsAdded += int64(added)
	}
	return totals
}

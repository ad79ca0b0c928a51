package backfill

import (
	"context"
	"fmt"
)

const theRecord = "pgtags.own_backfill_records WHERE job = $1 AND id = $2"

// undoStatement takes a record's guesses out of the rows that are not locked. It gives the keys
// that stay in the record and how many of them must be tried again, then its counts.
const undoStatement = `
	WITH entries AS MATERIALIZED (
		SELECT *, (verdict = 'guess' OR verdict = 'unsure' AND $4) AND (held && added OR held = added) IS TRUE AS wanted
		FROM pgtags.find_guesses($1, $2, $3)
	), written AS (
		UPDATE %[1]s t SET %[2]s = pgtags.remove_guesses(t.%[2]s::text[], u.added, u.was_null AND %[3]t) FROM entries u
		WHERE u.wanted AND %[4]s AND t.xmin = u.version AND %[5]s
		RETURNING u.key, u.version AS replaced, t.xmin AS version, cardinality(u.held) - coalesce(cardinality(t.%[2]s), 0) AS taken
	), rewrite AS (
		` + insertRewrite + ` SELECT $1, version, array_agg(key), array_agg(replaced) FROM written WHERE %[6]t GROUP BY version
	), rest AS (
		SELECT key, wanted, wanted OR verdict IN ('unsure', 'missing') AS stays FROM entries WHERE key NOT IN (SELECT key FROM written)
	)
	SELECT ARRAY(SELECT key FROM rest WHERE stays), (SELECT count(*) FROM rest WHERE wanted), (SELECT count(*) FROM rest WHERE NOT stays),
		count(*), coalesce(sum(taken), 0)
	FROM written`

// keepEntries cuts a record down to the keys in $3.
const keepEntries = `
	WITH old AS (SELECT * FROM ` + theRecord + `)
	UPDATE pgtags.own_backfill_records SET (keys, tags, scores, were_null, tags_added) = (
		SELECT array_agg(key), array_agg(tag), array_agg(score), array_agg(was_null), count(tag)
		FROM old, unnest(old.keys, old.tags, old.scores, old.were_null) e (key, tag, score, was_null) WHERE key = ANY ($3)
	), rows_changed = cardinality($3::text[]), due = %s
	WHERE job = $1 AND id = $2`

func (u *undoer) undoRecord(ctx context.Context, s session, record int64) (progressed bool, err error) {
	// An unsure tag may be another job's guess, so for other jobs its removal is a person's edit.
	settings := beforeLocking
	if !u.includeUnsure {
		settings += "; " + ownWrite
	}
	if err := s.exec(ctx, settings); err != nil {
		return false, err
	}
	var (
		kept                     []string
		missed, gone, rows, tags int64
	)
	statement := fmt.Sprintf(undoStatement, u.name, quote(u.tags.Name), !u.tags.NotNull, u.isAtTID("t"), u.isFree(u.isAtTID), u.hasOtherJobs && !u.includeUnsure)
	if err := s.QueryRow(ctx, statement, u.job, record, u.infer, u.includeUnsure).Scan(&kept, &missed, &gone, &rows, &tags); err != nil {
		return false, fmt.Errorf("update %s: %w", u.label, err)
	}
	switch {
	case len(kept) == 0:
		err = s.exec(ctx, "DELETE FROM "+theRecord, u.job, record)
	case missed == 0:
		err = s.exec(ctx, fmt.Sprintf(keepEntries, never), u.job, record, kept)
	default:
		err = s.exec(ctx, fmt.Sprintf(keepEntries, later), u.job, record, kept)
	}
	if err != nil {
		return false, err
	}
	u.tagsTaken.Add(tags)
	u.rowsTaken.Add(rows)
	u.rowsGone.Add(gone)
	return missed == 0 || rows+gone > 0, nil
}

package backfill

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgtags/pgtags/sql"
)

// An outcome is what became of a change.
type outcome int

const (
	untouched outcome = iota // the row was locked or had changed, or the table declined
	written
	altered // a trigger stored other tags
)

// buffers hold the parameters of a tagger's statements.
type buffers struct {
	tids, xmins, literals, sizes                             array
	keys, addedTags, scores, wereNull, rejectedKeys, reasons array

	names   []string
	literal []byte
}

// A write appends tags to given versions of rows. Its parameters are arrays of their ctids,
// in order, and of their xmins, added tags, keys and new numbers of tags. It returns the keys
// of the rows that it wrote, those of them whose tags a trigger altered, and their new xmin.
const writeStatement = `
	WITH written (key, altered, version) AS (UPDATE %s t SET %s = t.%[2]s::text[] || %s, t.xmin)
	SELECT ARRAY(SELECT key FROM written), ARRAY(SELECT key FROM written WHERE altered), (SELECT version FROM written LIMIT 1)`

// needsJoin is true where ctids repeat, in partitions, or the stored row needs checking.
func (t *target) needsJoin() bool { return t.partitioned || t.triggered }

// writeByScan finds a row's elements by binary search for its ctid, and takes its tags from
// jsonb because a text[] is subscripted by walking it. That saves a sixth of the time of
// writeByJoin, which restarts its scan for each row.
func (t *target) writeByScan() string {
	const position = "width_bucket(t.ctid, $1)"
	return fmt.Sprintf(`((SELECT to_jsonb($3)) ->> %s - 1)::text[]
		WHERE t.ctid = ANY ((SELECT $1)::tid[]) AND t.xmin = $2[%[1]s] AND %s RETURNING %s, false`,
		position, t.isFree(func(alias string) string { return alias + ".ctid = t.ctid" }), t.keyText())
}

// isAtTID says that the row called alias is at u.tid. Among partitions, u.key picks the one.
func (t *target) isAtTID(alias string) string {
	if t.partitioned {
		return alias + ".ctid = u.tid AND " + t.hasKey(alias)
	}
	return alias + ".ctid = u.tid"
}

func (t *target) writeByJoin() string {
	stored := "coalesce(t." + quote(t.tags.Name) + `::text[], '{}') COLLATE "C"`
	return fmt.Sprintf(`u.added FROM (SELECT %s AS tid, %s AS version, %s::text[] AS added, %s AS key, %s AS size) u
		WHERE %s AND t.xmin = u.version AND %s RETURNING u.key, %t AND NOT (%s @> u.added AND cardinality(%[9]s) = u.size)`,
		elements("$1"), elements("$2"), elements("$3"), elements("$4"), elements("$5"), t.isAtTID("t"), t.isFree(t.isAtTID), t.triggered, stored)
}

// write updates the table, and sets the outcome of each of t.changes.
func (t *tagger) write(ctx context.Context) error {
	if len(t.changes) == 0 {
		return nil
	}
	t.packChanges()
	if err := t.session.exec(ctx, beforeLocking+"; "+ownWrite); err != nil {
		return err
	}
	rest := t.writeByScan()
	if t.needsJoin() {
		rest = t.writeByJoin()
	}
	result := t.session.queryArrays(ctx, fmt.Sprintf(writeStatement, t.name, quote(t.tags.Name), rest), &t.tids, &t.xmins, &t.literals, &t.keys, &t.sizes)
	if result.Err != nil {
		return fmt.Errorf("update %s: %w", t.label, result.Err)
	}
	if version := result.Rows[0][2]; version != nil {
		t.written = binary.BigEndian.Uint32(version)
	}
	writtenKeys, alteredKeys := result.Rows[0][0], result.Rows[0][1]
	if lengthOf(writtenKeys) == len(t.changes) && lengthOf(alteredKeys) == 0 {
		for i := range t.changes {
			t.changes[i].outcome = written
		}
		return nil
	}
	outcomes := make(map[string]outcome, len(t.changes))
	for key := range elementsOf(writtenKeys) {
		outcomes[string(key)] = written
	}
	for key := range elementsOf(alteredKeys) {
		outcomes[string(key)] = altered
	}
	for i := range t.changes {
		t.changes[i].outcome = outcomes[t.changes[i].key]
	}
	return nil
}

func (t *tagger) packChanges() {
	slices.SortFunc(t.changes, func(a, b change) int { return bytes.Compare(a.tid[:], b.tid[:]) })
	t.tids.reset(pgtype.TIDOID)
	t.xmins.reset(pgtype.XIDOID)
	t.literals.reset(pgtype.TextOID)
	t.keys.reset(pgtype.TextOID)
	t.sizes.reset(pgtype.Int4OID)
	for i := range t.changes {
		change := &t.changes[i]
		t.names = t.names[:0]
		for _, tag := range change.added {
			t.names = append(t.names, t.vocabulary[tag.Tag])
		}
		t.literal = sql.AppendTextArray(t.literal[:0], t.names)
		add(&t.tids, change.tid[:])
		t.xmins.addWord(change.xmin)
		add(&t.literals, t.literal)
		if t.needsJoin() {
			add(&t.keys, change.key)
			t.sizes.addWord(uint32(change.tagCount + len(change.added)))
		}
	}
}

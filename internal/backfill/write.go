package backfill

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/sql"
)

// A change is what a job or its undo does to one version of a row, and to that row's entries in the record.
type change struct {
	key string
	version
	inputs  [8]byte
	added   []model.ScoredTag
	removed []string
	// toNull leaves NULL in place of an empty list.
	toNull bool
	// kept are the guesses that stay in the row.
	dropped, kept []tuple
	outcome       outcome
}

// A version is what a write must know of the row that was read.
type version struct {
	tuple
	tagCount int
	// wasNull says that the row's tags are NULL, or were before the guesses that are being removed.
	wasNull bool
}

// takeOut removes a guess from the row and from the record.
func (c *change) takeOut(p *proposal) {
	c.dropped, c.wasNull = append(c.dropped, p.entry), c.wasNull || p.wasNull
	if p.tag != "" {
		c.removed = append(c.removed, p.tag)
	}
}

// fillsNull says that the change leaves an empty list where people had left NULL.
func (c *change) fillsNull() bool { return c.wasNull && !c.toNull && len(c.added) == 0 }

// An outcome is what became of a change.
type outcome int

const (
	untouched outcome = iota // the row was locked or had changed, or the table declined
	written
	altered // a trigger stored other tags
)

// A writer is one worker's connection, and the parameters of its statements.
type writer struct {
	session session
	table   *target
	job     int64
	// queued is when the chunk at hand was queued. Chunks made from it keep that time, so that the backlog's age is true.
	queued time.Time
	// written is the xmin of the rows that it last wrote.
	written uint32

	keys, tids, xmins, texts, removals, flags, sizes, scores, hashes array

	names   []string
	literal []byte
}

// writeStatement gives the keys of the rows that it wrote, those of them whose tags a trigger altered, and their new xmin.
const writeStatement = `
	WITH changes (key, tid, version, added, removed, to_null, size) AS (SELECT %s, %s, %s, %s::text[], %s::text[], %s, %s), %s
	SELECT ARRAY(SELECT key FROM written), ARRAY(SELECT key FROM written WHERE NOT intact), (SELECT version FROM written LIMIT 1)`

// write updates the table, and sets the outcome of each change. The vocabulary names the added tags.
func (w *writer) write(ctx context.Context, changes []change, vocabulary []string) error {
	if len(changes) == 0 {
		return nil
	}
	w.pack(changes, vocabulary)
	// The settings keep the table's triggers from taking the write for a person's, and from queueing the rows.
	if err := w.session.exec(ctx, fmt.Sprintf("%s; SET LOCAL pgtags.own_write = %d; SET LOCAL pgtags.job_write = %[2]d", beforeLocking, w.table.storage.ID)); err != nil {
		return err
	}
	statement := fmt.Sprintf(writeStatement, elements("$1"), elements("$2"), elements("$3"), elements("$4"), elements("$5"), elements("$6"), elements("$7"), w.table.sql.write)
	result := w.session.queryArrays(ctx, statement, &w.keys, &w.tids, &w.xmins, &w.texts, &w.removals, &w.flags, &w.sizes)
	if result.Err != nil {
		return fmt.Errorf("update %s: %w", w.table.label, result.Err)
	}
	if version := result.Rows[0][2]; version != nil {
		w.written = binary.BigEndian.Uint32(version)
	}
	writtenKeys, alteredKeys := result.Rows[0][0], result.Rows[0][1]
	if lengthOf(writtenKeys) == len(changes) && lengthOf(alteredKeys) == 0 {
		for i := range changes {
			changes[i].outcome = written
		}
		return nil
	}
	outcomes := make(map[string]outcome, len(changes))
	for key := range elementsOf(writtenKeys) {
		outcomes[string(key)] = written
	}
	for key := range elementsOf(alteredKeys) {
		outcomes[string(key)] = altered
	}
	for i := range changes {
		changes[i].outcome = outcomes[changes[i].key]
	}
	return nil
}

// pack sorts the changes, so that the table is written page by page.
func (w *writer) pack(changes []change, vocabulary []string) {
	slices.SortFunc(changes, func(a, b change) int { return bytes.Compare(a.tid[:], b.tid[:]) })
	w.keys.reset(pgtype.TextOID)
	w.tids.reset(pgtype.TIDOID)
	w.xmins.reset(pgtype.XIDOID)
	w.texts.reset(pgtype.TextOID)
	w.removals.reset(pgtype.TextOID)
	w.flags.reset(pgtype.BoolOID)
	w.sizes.reset(pgtype.Int4OID)
	addList := func(to *array, names []string) {
		w.literal = sql.AppendTextArray(w.literal[:0], names)
		add(to, w.literal)
	}
	for i := range changes {
		c := &changes[i]
		add(&w.keys, c.key)
		add(&w.tids, c.tid[:])
		w.xmins.addWord(c.xmin)
		w.names = w.names[:0]
		for _, tag := range c.added {
			w.names = append(w.names, vocabulary[tag.Tag])
		}
		if c.toNull {
			w.texts.addNull()
		} else {
			addList(&w.texts, w.names)
		}
		if c.toNull || len(c.removed) > 0 {
			addList(&w.removals, c.removed)
		} else {
			w.removals.addNull()
		}
		w.flags.addBool(c.toNull)
		w.sizes.addWord(uint32(c.tagCount + len(c.added) - len(c.removed)))
	}
}

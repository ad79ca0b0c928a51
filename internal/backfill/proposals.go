package backfill

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgtype"
)

// Some of the statuses that pgtags.find_proposals gives.
const (
	suggested = "suggested"
	guess     = "guess"
	unsure    = "unsure"
	accepted  = "accepted"
	rejected  = "rejected"
	obsolete  = "obsolete"
)

// errRecordChanged says that another session changed the record after it was read.
var errRecordChanged = errors.New("a proposal changed while it was in use")

// A proposal is what the record has for one tag of one row.
type proposal struct {
	// A blank tag stands for a NULL that became an empty list.
	tag, status string
	job         int64
	// stale says that the row's inputs have changed since it was scored.
	stale, wasNull bool
	// settled says that the record itself has a verdict, which is not merely inferred from the row.
	settled bool
	// onlySuggested says that the tag was never written.
	onlySuggested bool
	entry         tuple
	// row is zero if no row has the key.
	row version
}

// A tuple is one version of a row of any table.
type tuple struct {
	tid  [6]byte
	xmin uint32
}

func readTuple(tid, xmin []byte) tuple {
	if tid == nil {
		return tuple{}
	}
	return tuple{[6]byte(tid), binary.BigEndian.Uint32(xmin)}
}

// findProposals gives the proposals of some rows by key, as one snapshot has them.
func (t *target) findProposals(ctx context.Context, s session, keys *array) (map[string][]proposal, error) {
	result := s.queryArrays(ctx, fmt.Sprintf(`SELECT key, tag, status, coalesce(job, 0), stale, was_null, state IN ('removed', 'accepted', 'rejected'),
		entry, entry_version, tid, version, coalesce(cardinality(held), 0), state = 'suggested' FROM pgtags.find_proposals(%d, $1)`, t.storage.ID), keys)
	proposals := make(map[string][]proposal, len(result.Rows))
	for _, v := range result.Rows {
		proposals[string(v[0])] = append(proposals[string(v[0])], proposal{
			tag: string(v[1]), status: string(v[2]), job: int64(binary.BigEndian.Uint64(v[3])), stale: v[4][0] != 0, wasNull: v[5][0] != 0, settled: v[6][0] != 0,
			entry: readTuple(v[7], v[8]), row: version{tuple: readTuple(v[9], v[10]), tagCount: int(binary.BigEndian.Uint32(v[11]))}, onlySuggested: v[12][0] != 0,
		})
	}
	return proposals, result.Err
}

// alterEntries runs the start of a DELETE or UPDATE on entries of the record, and fails unless all are as they were read.
func (w *writer) alterEntries(ctx context.Context, statement string, entries []tuple) error {
	if len(entries) == 0 {
		return nil
	}
	w.tids.reset(pgtype.TIDOID)
	w.xmins.reset(pgtype.XIDOID)
	for _, entry := range entries {
		add(&w.tids, entry.tid[:])
		w.xmins.addWord(entry.xmin)
	}
	// IS TRUE makes a hash of the versions, and not a join.
	result := w.session.queryArrays(ctx, statement+" WHERE entry = ANY ((SELECT $1)::tid[]) AND (entry_version IN (SELECT "+elements("$2")+")) IS TRUE", &w.tids, &w.xmins)
	if result.Err == nil && result.CommandTag.RowsAffected() != int64(len(entries)) {
		return errRecordChanged
	}
	return result.Err
}

// amendRecord deletes the entries that the changes drop, and keeps the other guesses known in the rows that were written.
func (w *writer) amendRecord(ctx context.Context, changes []change) error {
	var dropped, kept, keptFromNull []tuple
	for i := range changes {
		c := &changes[i]
		if dropped = append(dropped, c.dropped...); c.wasNull {
			keptFromNull = append(keptFromNull, c.kept...)
		} else {
			kept = append(kept, c.kept...)
		}
	}
	if err := w.alterEntries(ctx, "DELETE FROM pgtags.writable_proposals", dropped); err != nil {
		return err
	}
	if w.table.sql.versionsEachTag {
		return nil
	}
	keep := fmt.Sprintf("UPDATE pgtags.writable_proposals SET version = '%d', home = (SELECT pgtags.home())", w.written)
	if err := w.alterEntries(ctx, keep, kept); err != nil {
		return err
	}
	return w.alterEntries(ctx, keep+", was_null = true", keptFromNull)
}

const insertProposals = `INSERT INTO pgtags.writable_proposals (key, tag, score, was_null, inputs, job, storage, state, version, model, home, era)
	SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), %d, %d, '%s', nullif('%d', '0'::xid), ($6::text[])[1], (SELECT pgtags.home()),
		(SELECT era FROM pgtags.readable_storages WHERE id = %[2]d)`

// recordProposals fails with errRecordChanged if the record has one of them, such as a tag that was just rejected.
func (t *tagger) recordProposals(ctx context.Context) error {
	t.keys.reset(pgtype.TextOID)
	t.texts.reset(pgtype.TextOID)
	t.scores.reset(pgtype.Float4OID)
	t.flags.reset(pgtype.BoolOID)
	t.hashes.reset(pgtype.Int8OID)
	for i := range t.changes {
		c := &t.changes[i]
		enter := func(tag string) {
			add(&t.keys, c.key)
			add(&t.texts, tag)
			t.flags.addBool(c.wasNull)
			add(&t.hashes, c.inputs[:])
		}
		for _, tag := range c.added {
			enter(t.vocabulary[tag.Tag])
			t.scores.addWord(math.Float32bits(tag.Score))
		}
		if c.fillsNull() {
			enter("")
			t.scores.addNull()
		}
	}
	state := "written"
	if t.options.Suggest {
		state = suggested
	}
	var ownModel array // only a job that watches has more than one
	if ownModel.reset(pgtype.TextOID); t.watches {
		add(&ownModel, t.modelName)
	}
	err := t.session.queryArrays(ctx, fmt.Sprintf(insertProposals, t.job, t.storage.ID, state, t.written), &t.keys, &t.texts, &t.scores, &t.flags, &t.hashes, &ownModel).Err
	if hasCode(err, pgerrcode.UniqueViolation) {
		t.recordIsEmpty.Store(false)
		return errRecordChanged
	}
	return err
}

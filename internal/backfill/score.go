package backfill

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/vectorize"
)

// score works out the changes that complete_tags(..., known => tags) would make, once stale guesses
// are out of the rows, and but for the tags on which people have decided.
func (b *batch) score(ctx context.Context, s session) (err error) {
	if b.unwritable, err = b.findUnwritable(ctx, s); err != nil {
		return err
	}
	all := string(b.text)
	text := func(s span) string { return all[s.from:s.to] }
	var proposals map[string][]proposal
	if !b.recordIsEmpty.Load() && len(b.found) > 0 {
		b.foundKeys.reset(pgtype.TextOID)
		for i := range b.found {
			add(&b.foundKeys, text(b.found[i].key))
		}
		if proposals, err = b.findProposals(ctx, s, &b.foundKeys); err != nil {
			return err
		}
	}
	asked := b.found[:0]
	b.queries = b.queries[:0]
	for i := range b.found {
		row := &b.found[i]
		row.proposals = proposals[text(row.key)]
		if len(row.proposals) > 0 && row.proposals[0].row.tuple != row.tuple {
			b.missed = append(b.missed, text(row.key))
			continue
		}
		place, err := vectorize.NewPlace(text(row.name), text(row.hours), row.lat.pointer(), row.lon.pointer(), text(row.culture))
		if err == nil {
			err = b.cultures.Resolve(&place)
		}
		switch {
		case err != nil:
			b.reject(text(row.key), err.Error())
		case place.Blank():
			b.propose(text(row.key), row, nil, true)
		default:
			b.queries = append(b.queries, b.query(place, row))
			asked = append(asked, *row)
		}
	}
	b.answers = append(b.answers, make([]model.Answer, max(len(asked)-len(b.answers), 0))...)
	if err := b.scorer.Score(b.queries, b.answers[:len(asked)]); err != nil {
		return err
	}
	for i := range asked {
		if b.answers[i].UnreadableHours {
			b.unreadableHours++
		}
		b.propose(text(asked[i].key), &asked[i], b.answers[i].Tags, false)
	}
	return nil
}

// query hides the row's stale guesses from the model. The others count toward the limit of tags.
func (b *batch) query(place vectorize.Place, row *found) model.Query {
	q := model.Query{Place: place, Known: b.known[row.known.from:row.known.to], Threshold: b.options.Threshold, TopK: b.options.TopK}
	for _, p := range row.proposals {
		if p.status != guess || p.tag == "" {
			continue
		}
		if at := slices.Index(q.Known, b.knownName([]byte(p.tag))); p.stale && at >= 0 {
			q.Known = slices.Delete(q.Known, at, at+1)
		} else if q.TopK > 0 {
			q.TopK--
		}
	}
	return q
}

// propose notes the change that an answer makes to a row, if it makes one.
func (b *batch) propose(key string, row *found, answer []model.ScoredTag, nameless bool) {
	c := change{key: key, version: row.version, inputs: row.inputs, added: answer}
	suggests, replacesSuggestions := b.options.Suggest, false
	for i := range row.proposals {
		p := &row.proposals[i]
		isProposed := func(tag model.ScoredTag) bool { return b.vocabulary[tag.Tag] == p.tag }
		switch {
		case p.status == guess && p.stale && !suggests:
			c.takeOut(p)
		case p.status == obsolete, p.status == suggested && (suggests || slices.ContainsFunc(c.added, isProposed)):
			c.dropped, replacesSuggestions = append(c.dropped, p.entry), suggests
		default:
			c.added = slices.DeleteFunc(c.added, isProposed)
			if p.status == guess && !suggests {
				c.kept = append(c.kept, p.entry)
			}
		}
	}
	b.fit(&c, row)
	c.toNull = c.wasNull && (nameless || !b.sql.hasEmpty && len(c.added) == 0)
	// A row can have only one entry for a NULL that was filled.
	if blank := slices.IndexFunc(row.proposals, func(p proposal) bool { return p.tag == "" }); blank >= 0 && c.fillsNull() && !suggests {
		entry := row.proposals[blank].entry
		c.kept = slices.DeleteFunc(c.kept, func(kept tuple) bool { return kept == entry })
		if !slices.Contains(c.dropped, entry) {
			c.dropped = append(c.dropped, entry)
		}
	}
	if suggests {
		c.wasNull = false
	}
	if len(c.added) > 0 || len(c.removed) > 0 || c.fillsNull() || replacesSuggestions {
		b.changes = append(b.changes, c)
	}
}

package backfill

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// previewRejects is the most rejects that a Preview lists.
const previewRejects = 10

// A Preview is what a job would do to the table as it now is.
type Preview struct {
	Table, Model  string
	MissingInputs []string
	Totals
	// RowsByTag counts the rows that would gain each tag.
	RowsByTag map[string]int64
	// Rejects are the first few. Only a write can find the rows that the table itself refuses.
	Rejects []Reject
}

// DryRun reads and scores the table, and writes nothing. It needs no right to update, and
// works on a standby.
func DryRun(ctx context.Context, config *pgx.ConnConfig, options Options) (*Preview, error) {
	s, err := open(ctx, config, options.Wait)
	if err != nil {
		return nil, err
	}
	defer s.close()
	s.readOnly = true // the filter could call anything
	p, err := newPlan(ctx, s, options, false)
	if err != nil {
		return nil, err
	}
	defer p.scorer.Close()
	if err := p.checkContents(ctx, s); err != nil {
		return nil, err
	}
	var last *string
	err = s.transact(ctx, func() (err error) {
		last, err = p.lastKey(ctx, s)
		return err
	})
	preview := &Preview{Table: p.label, Model: p.modelName, MissingInputs: p.missingInputs(), RowsByTag: map[string]int64{}}
	b := batch{plan: p}
	for more := last != nil; more && err == nil; more = b.rest != nil {
		err = s.transact(ctx, func() error { return b.readRange(ctx, s, b.rest, *last) })
		if preview.add(&b); options.Progress != nil {
			options.Progress(preview.RowsRead, p.rows)
		}
	}
	return preview, err
}

func (p *Preview) add(b *batch) {
	totals := b.totals()
	p.RowsRead += totals.RowsRead
	p.RowsChanged += totals.RowsChanged
	p.TagsAdded += totals.TagsAdded
	p.RowsRejected += totals.RowsRejected
	p.UnreadableHours += totals.UnreadableHours
	for i := range b.changes {
		for _, tag := range b.changes[i].added {
			p.RowsByTag[b.vocabulary[tag.Tag]]++
		}
	}
	p.Rejects = append(p.Rejects, b.rejects[:min(len(b.rejects), previewRejects-len(p.Rejects))]...)
}

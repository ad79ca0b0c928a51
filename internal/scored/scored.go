// Package scored streams places together with a model's answers, whether or not they have tags.
package scored

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/eval"
)

// Source returns the next place, or io.EOF after the last. A place whose tags are NULL is not labelled.
type Source func() (example model.Example, labelled bool, err error)

// Row is a place and its answer.
type Row struct {
	model.Example
	Labelled bool
	Answer   model.Answer // to eval.TallyQuery; valid until the next row
}

// Each scores the places in batches, and hands them to use in order.
func Each(ctx context.Context, scorer model.Scorer, next Source, use func(*Row) error) error {
	queue := model.NewQueue(scorer, func(row Row, answer model.Answer) error {
		row.Answer = answer
		return use(&row)
	})
	for {
		example, labelled, err := next()
		if errors.Is(err, io.EOF) {
			return queue.Flush()
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if err := queue.Add(Row{Example: example, Labelled: labelled}, eval.TallyQuery(example.Place)); err != nil {
			return err
		}
	}
}

// Predicted returns the tags that reach a threshold, best first.
func (r *Row) Predicted(threshold float64) []model.ScoredTag {
	for i, tag := range r.Answer.Tags {
		if float64(tag.Score) < threshold {
			return r.Answer.Tags[:i]
		}
	}
	return r.Answer.Tags
}

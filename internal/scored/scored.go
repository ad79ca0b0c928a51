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

// Row is a place and its answers, which are valid until the next row.
type Row struct {
	model.Example
	Labelled bool
	// ID is the key of the place in its table, or blank.
	ID string
	// Alone answers eval.TallyQuery: the model is told none of the stored tags.
	Alone model.Answer
	// Completed answers eval.CompletionQuery with all of them. Its At gives what complete_tags would add.
	Completed model.Answer
}

// Each scores the places in batches, and hands them to use in order.
// id, unless it is nil, gives the key of the place that next has just returned.
func Each(ctx context.Context, scorer model.Scorer, next Source, id func() string, use func(*Row) error) error {
	// A place has two queries. The first comes without its row, and its answer waits for the second.
	var alone model.Answer
	queue := model.NewQueue(scorer, func(row *Row, answer model.Answer) error {
		if row == nil {
			alone.Set(&answer)
			return nil
		}
		row.Alone, row.Completed = alone, answer
		return use(row)
	})
	for {
		example, labelled, err := next()
		if errors.Is(err, io.EOF) {
			return queue.Flush()
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if err := queue.Add(nil, eval.TallyQuery(example.Place)); err != nil {
			return err
		}
		row := &Row{Example: example, Labelled: labelled}
		if id != nil {
			row.ID = id()
		}
		if err := queue.Add(row, eval.CompletionQuery(example.Place, example.Tags)); err != nil {
			return err
		}
	}
}

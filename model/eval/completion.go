package eval

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/internal/dataset"
	"github.com/pgtags/pgtags/vectorize"
)

// Hide splits a place's tags for the completion test. Each is hidden with chance one half, but
// a place that would keep none keeps one. The split depends only on the place and its
// set of tags, so every model and every run gets the same test.
func Hide(place vectorize.Place, tags []string) (known, hidden []string) {
	hash := fnv.New64a()
	fmt.Fprintf(hash, "%s %.5f %.5f", place.Name, place.Lat, place.Lon)
	random := rand.New(rand.NewPCG(hash.Sum64(), 0))
	for _, tag := range slices.Compact(slices.Sorted(slices.Values(tags))) {
		if random.IntN(2) == 0 {
			known = append(known, tag)
		} else {
			hidden = append(hidden, tag)
		}
	}
	if len(known) == 0 && len(hidden) > 0 {
		kept := random.IntN(len(hidden))
		known = []string{hidden[kept]}
		hidden = slices.Delete(hidden, kept, kept+1)
	}
	return known, hidden
}

// CompletionQuery is TallyQuery for a place with known tags.
func CompletionQuery(place vectorize.Place, known []string) model.Query {
	query := TallyQuery(place)
	query.Known, query.Kind = known, model.Candidates
	return query
}

// CompletionTest gives a model the tags that Hide leaves each place, and counts
// the additions against the hidden ones. It takes any number of places.
type CompletionTest struct {
	tally *Tally
	queue *model.Queue[dataset.Row]
}

// NewCompletionTest counts into an empty tally. s must score that tally's model.
func NewCompletionTest(tally *Tally, s model.Scorer) *CompletionTest {
	return &CompletionTest{tally, model.NewQueue(s, func(row dataset.Row, answer model.Answer) error {
		tally.AddRow(&row, answer)
		return nil
	})}
}

// Add tests one place, unless it has no tags to complete.
func (c *CompletionTest) Add(e model.Example) error {
	row, err := c.tally.reader.Row(&e)
	if err != nil || len(row.Tags) == 0 {
		return err
	}
	query := c.tally.hide(&row)
	return c.queue.Add(row, query)
}

// Finish scores the places that are waiting, and returns the tally.
func (c *CompletionTest) Finish() (*Tally, error) { return c.tally, c.queue.Flush() }

// testWhileReading returns the same stream, and adds each example to the test as it is read.
func (c *CompletionTest) testWhileReading(examples model.Examples) model.Examples {
	return func(yield func(model.Example, error) bool) {
		for e, err := range examples {
			if err == nil {
				err = c.Add(e)
			}
			if !yield(e, err) || err != nil {
				return
			}
		}
	}
}

// TallyCompletion runs the completion test on a stream. s must score m.
func TallyCompletion(ctx context.Context, m *model.Model, s model.Scorer, examples model.Examples) (*Tally, error) {
	test := NewCompletionTest(NewTally(m), s)
	for _, err := range test.testWhileReading(examples) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
	}
	return test.Finish()
}

// hide reduces a row's tags to the hidden ones, and returns a query that has the others as known tags.
func (t *Tally) hide(e *dataset.Row) model.Query {
	names := t.reader.Tags.Names
	tags := make([]string, len(e.Tags))
	for i, tag := range e.Tags {
		tags[i] = names[tag]
	}
	known, _ := Hide(e.Place, tags)
	e.Tags = slices.DeleteFunc(e.Tags, func(tag int32) bool {
		_, kept := slices.BinarySearch(known, names[tag])
		return kept
	})
	return CompletionQuery(e.Place, known)
}

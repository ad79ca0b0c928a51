package predict

import (
	"context"
	"slices"
	"sync"

	"github.com/pgtags/pgtags/internal/pgencoding"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/insight"
	"github.com/pgtags/pgtags/sql"
	"github.com/pgtags/pgtags/udf/batcher"
	"github.com/pgtags/pgtags/udf/protocol"
)

// A Call is a valid call with its model, and once it has been predicted, its answer.
type Call struct {
	protocol.Call
	Answer *model.Answer

	// predictor is nil for parse_hours, which needs no model.
	predictor *Predictor
	effects   []insight.Effect
}

// A Workload is a set of calls with room for their answers. It is not safe for concurrent use.
type Workload struct {
	Calls []Call

	encoding   *pgencoding.Encoding
	predictors []*Predictor
	queries    []model.Query
	answers    []model.Answer
}

var workloads = sync.Pool{New: func() any { return &Workload{} }}

// NewWorkload takes the encoding of the calls' database. Release the workload after use.
func NewWorkload(encoding *pgencoding.Encoding) *Workload {
	w := workloads.Get().(*Workload)
	w.encoding = encoding
	return w
}

// Release keeps the workload's memory for another.
func (w *Workload) Release() {
	clear(w.Calls)
	clear(w.predictors)
	w.forgetAnswers()
	w.Calls, w.predictors = w.Calls[:0], w.predictors[:0]
	workloads.Put(w)
}

func (w *Workload) forgetAnswers() {
	clear(w.queries)
	batcher.DropLongAnswers(w.answers)
	w.queries, w.answers = w.queries[:0], w.answers[:0]
}

// NeedsModel is false only for parse_hours, whose calls Add takes with a nil predictor.
func NeedsModel(c *protocol.Call) bool { return c.AnswerKind != sql.AnswerWeek }

// Add takes a call, or gives the error that it must raise.
func (w *Workload) Add(c *protocol.Call, p *Predictor) *protocol.Error {
	if c.Invalid != nil {
		return c.Invalid
	}
	if !NeedsModel(c) {
		w.Calls = append(w.Calls, Call{Call: *c})
		return nil
	}
	for i, tag := range c.Query.Known {
		c.Query.Known[i] = p.Original(tag, w.encoding)
	}
	if invalid := p.ResolveCulture(&c.Query.Place, w.encoding); invalid != nil {
		return invalid
	}
	if c.Query.Group != "" {
		c.Query.Group = p.Original(c.Query.Group, w.encoding)
		if _, err := p.Model.Taxonomy().Group(c.Query.Group); err != nil {
			return protocol.InvalidArgument("tag_group", err.Error(), "pgtags.tag_groups lists each model's groups.")
		}
	}
	w.Calls = append(w.Calls, Call{Call: *c, predictor: p})
	if !slices.Contains(w.predictors, p) {
		w.predictors = append(w.predictors, p)
	}
	return nil
}

// Predict answers some of the workload's calls, a model at a time, and counts the batches.
// Their answers last until the next prediction.
func (w *Workload) Predict(ctx context.Context, calls []Call) (batches int, err error) {
	w.forgetAnswers()
	w.queries, w.answers = batcher.Resized(w.queries, len(calls)), batcher.Resized(w.answers, len(calls))
	end := 0
	for _, p := range w.predictors {
		start := end
		for i := range calls {
			if c := &calls[i]; c.predictor == p {
				w.queries[end], c.Answer = c.Query, &w.answers[end]
				end++
			}
		}
		n, err := p.batcher.Score(ctx, w.queries[start:end], w.answers[start:end])
		batches += n
		if err != nil {
			return batches, err
		}
	}
	for i := range calls {
		c := &calls[i]
		if c.AnswerKind != sql.AnswerEffects {
			continue
		}
		if err := ctx.Err(); err != nil {
			return batches, err
		}
		c.effects, err = insight.Explain(c.predictor.Scorer(ctx), c.Query.Place, c.Query.Known...)
		if err != nil {
			return batches, err
		}
	}
	return batches, nil
}

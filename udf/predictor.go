package udf

import (
	"context"
	"slices"
	"sync"

	"github.com/pgtags/pgtags/internal/pgencoding"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/sql"
)

// A predictor answers calls from one model, and writes the answers as Postgres would.
type predictor struct {
	model   *model.Model
	batcher *batcher
	tags    []string
	// elements are the tags as array literals spell them.
	elements [][]byte
	// tagBytes is the mean length of a tag.
	tagBytes int
	// similar holds the []model.ScoredTag of each tag that similar_tags has been called with.
	similar sync.Map
	// originals holds the pgencoding.Originals of each encoding that has been met.
	originals sync.Map
}

func newPredictor(m *model.Model, scorer model.Scorer, metrics *metrics) *predictor {
	p := &predictor{model: m, batcher: newBatcher(scorer, metrics), tags: m.Tags()}
	for _, tag := range p.tags {
		p.elements = append(p.elements, sql.AppendArrayElement(nil, tag))
		p.tagBytes += len(tag)
	}
	p.tagBytes /= max(len(p.tags), 1)
	return p
}

// original gives the model's spelling of a tag or a group, which a database may have to spell otherwise.
func (p *predictor) original(name string, encoding *pgencoding.Encoding) string {
	if encoding == nil {
		return name
	}
	originals, ok := p.originals.Load(encoding)
	if !ok {
		originals, _ = p.originals.LoadOrStore(encoding, encoding.Originals(slices.Concat(p.tags, p.model.Taxonomy().Groups())))
	}
	return originals.(pgencoding.Originals).Of(name)
}

// A workload is a set of valid calls with room for their answers.
type workload struct {
	calls      []call
	predictors []*predictor
	queries    []model.Query
	answers    []model.Answer
}

var workloads = sync.Pool{New: func() any { return &workload{} }}

func newWorkload() *workload { return workloads.Get().(*workload) }

func (w *workload) release() {
	clear(w.calls)
	clear(w.predictors)
	w.forgetAnswers()
	w.calls, w.predictors = w.calls[:0], w.predictors[:0]
	workloads.Put(w)
}

func (w *workload) forgetAnswers() {
	clear(w.queries)
	dropLongAnswers(w.answers)
	w.queries, w.answers = w.queries[:0], w.answers[:0]
}

func (w *workload) add(c *call) {
	w.calls = append(w.calls, *c)
	if !slices.Contains(w.predictors, c.predictor) {
		w.predictors = append(w.predictors, c.predictor)
	}
}

// predict answers all the calls, and counts the batches.
func (w *workload) predict(ctx context.Context, by mechanism) (batches int, err error) {
	return w.predictCalls(ctx, w.calls, by)
}

// predictCalls answers some of the calls, a model at a time. Their answers last until the next prediction.
func (w *workload) predictCalls(ctx context.Context, calls []call, by mechanism) (batches int, err error) {
	w.forgetAnswers()
	w.queries, w.answers = resized(w.queries, len(calls)), resized(w.answers, len(calls))
	end := 0
	for _, p := range w.predictors {
		start := end
		for i := range calls {
			if c := &calls[i]; c.predictor == p {
				w.queries[end], c.answer = c.query, &w.answers[end]
				end++
			}
		}
		p.batcher.metrics.rows.WithLabelValues(string(by)).Add(float64(end - start))
		n, err := p.batcher.score(ctx, w.queries[start:end], w.answers[start:end])
		if batches += n; err != nil {
			return batches, err
		}
	}
	return batches, explain(ctx, calls)
}

package udf

import (
	"context"
	"strconv"
	"sync"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/sql"
)

// A predictor answers calls from one model, and writes the answers as Postgres would.
type predictor struct {
	batcher *batcher
	tags    []string
	// elements are the tags as array literals spell them.
	elements [][]byte
}

func newPredictor(tags []string, scorer model.Scorer, metrics *metrics) *predictor {
	p := &predictor{batcher: newBatcher(scorer, metrics), tags: tags}
	for _, tag := range tags {
		p.elements = append(p.elements, sql.AppendArrayElement(nil, tag))
	}
	return p
}

// A workload is a set of calls with room for their answers.
type workload struct {
	calls   []call
	queries []model.Query
	answers []model.Answer
}

var workloads = sync.Pool{New: func() any { return &workload{} }}

func newWorkload() *workload { return workloads.Get().(*workload) }

func (w *workload) release() {
	clear(w.calls)
	clear(w.queries)
	w.calls = w.calls[:0]
	workloads.Put(w)
}

// predict answers the workload's calls, all of them valid, and counts the batches.
func (p *predictor) predict(ctx context.Context, w *workload, by mechanism) (batches int, err error) {
	w.queries, w.answers = resized(w.queries, len(w.calls)), resized(w.answers, len(w.calls))
	for i := range w.calls {
		w.queries[i] = w.calls[i].query
	}
	p.batcher.metrics.rows.WithLabelValues(string(by)).Add(float64(len(w.calls)))
	return p.batcher.score(ctx, w.queries, w.answers)
}

// appendLiteral writes an array of the tags, each followed by its score if scores is set.
func (p *predictor) appendLiteral(dst []byte, tags []model.ScoredTag, scores bool) []byte {
	dst = append(dst, '{')
	for i, tag := range tags {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(dst, p.elements[tag.Tag]...)
		if scores {
			dst = strconv.AppendFloat(append(dst, ','), float64(tag.Score), 'g', -1, 32)
		}
	}
	return append(dst, '}')
}

// appendAnswer writes the answer to call i in the form that pgtags.answer reads.
func (p *predictor) appendAnswer(dst []byte, w *workload, i int) []byte {
	if w.calls[i].query.Place.Blank() {
		return append(dst, '-')
	}
	if w.answers[i].UnreadableHours {
		dst = append(dst, '!')
	}
	return p.appendLiteral(dst, w.answers[i].Tags, w.calls[i].scores)
}

package model

import (
	"fmt"
	"math"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/pgtags/pgtags/model/cpu"
	"github.com/pgtags/pgtags/model/quant"
	"github.com/pgtags/pgtags/vectorize"
)

// NewCPUScorer scores with the fastest kernels that this processor has.
func NewCPUScorer(m *Model) Scorer {
	return NewScorer(m, cpu.NewBackend(m.Network(), cpu.Supported()[0]))
}

// NewScorer featurises on the processor and leaves the rest to backend, which
// must run m.Network(). Closing the scorer closes the back end.
func NewScorer(m *Model, backend quant.Backend) Scorer {
	s := &scorer{
		Backend:    backend,
		model:      m,
		scores:     scoreTable(),
		workspaces: sync.Pool{New: func() any { return new(workspace) }},
	}
	s.names = cpu.OnHugePages(s, m.encoder.names)
	return s
}

// batchSpread is the ratio of a back end's largest batch to the smallest worth a core of its own.
const batchSpread = 8

type scorer struct {
	quant.Backend
	model      *Model
	names      dictionary // the model's, moved
	scores     *sigmoid
	workspaces sync.Pool
}

// workspace is the memory that one goroutine needs for one batch.
type workspace struct {
	extractor vectorize.Extractor
	nameKeys  []uint32 // of the place whose buckets are on their way to the cache
	batch     quant.Batch
}

func (s *scorer) Score(queries []Query, answers []Answer) error {
	if len(answers) < len(queries) {
		return fmt.Errorf("score: %d queries but room for %d answers", len(queries), len(answers))
	}
	cores, smallest := runtime.GOMAXPROCS(0), max(s.BatchSize()/batchSpread, 1)
	if len(queries) <= smallest {
		return s.scoreBatch(queries, answers)
	}
	// Batches shrink toward the end, so that the cores finish together.
	ends := make([]int, 1, 64)
	for done := 0; done < len(queries); ends = append(ends, done) {
		left := len(queries) - done
		done += min(max(left/(2*cores-1), smallest), s.BatchSize(), left)
	}
	var failure atomic.Pointer[error]
	cpu.Parallel(len(ends)-1, 1, func(i, _ int) {
		from, to := ends[i], ends[i+1]
		if err := s.scoreBatch(queries[from:to], answers[from:to]); err != nil {
			failure.CompareAndSwap(nil, new(err))
		}
	})
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (s *scorer) scoreBatch(queries []Query, answers []Answer) error {
	if len(queries) == 0 {
		return nil
	}
	w, _ := s.workspaces.Get().(*workspace)
	defer s.workspaces.Put(w)
	s.encode(w, queries, answers)
	if err := s.Run(&w.batch); err != nil {
		return fmt.Errorf("score on %s: %w", s.Device(), err)
	}
	for i := range queries {
		tags := answers[i].Tags[:0]
		for _, winner := range w.batch.Winners.At(i) {
			tags = append(tags, ScoredTag{Tag: winner.Tag, Score: s.scores.score(winner.Logit)})
		}
		answers[i].Tags = tags
	}
	return nil
}

// encode fills the workspace's batch, and notes unreadable hours in answers.
func (s *scorer) encode(w *workspace, queries []Query, answers []Answer) {
	batch, encoder := &w.batch, &s.model.encoder
	batch.Reset()
	threshold, floor, reachable := math.NaN(), int32(0), false
	for i := range queries {
		query := &queries[i]
		features := w.extractor.Extract(&query.Place)
		answers[i].UnreadableHours = features.UnreadableHours
		cpu.PrefetchBuckets(s.names, features.Name)
		if i > 0 {
			w.addName(s.names)
		}
		w.nameKeys = append(w.nameKeys[:0], features.Name...)
		batch.Context.Items = encoder.appendContextRows(batch.Context.Items, features)
		batch.Context.End()

		if query.Threshold != threshold {
			threshold = query.Threshold
			floor, reachable = s.scores.floor(threshold)
		}
		limit := len(s.model.tags)
		if !reachable {
			limit = 0
		} else if query.TopK >= 0 {
			limit = min(limit, query.TopK)
		}
		batch.Floors, batch.Limits = append(batch.Floors, floor), append(batch.Limits, int32(limit))
	}
	w.addName(s.names)
	runtime.KeepAlive(s) // it owns names
}

func (w *workspace) addName(names dictionary) {
	w.batch.Name.Items = names.appendRows(w.batch.Name.Items, w.nameKeys)
	w.batch.Name.End()
}

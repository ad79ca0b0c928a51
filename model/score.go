package model

import (
	"fmt"
	"math"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/pgtags/pgtags/model/cpu"
	"github.com/pgtags/pgtags/model/internal/arch"
	"github.com/pgtags/pgtags/model/quant"
	"github.com/pgtags/pgtags/vectorize"
)

// NewCPUScorer scores with the fastest kernels that this processor has.
func NewCPUScorer(m *Model) Scorer { return NewScorer(m, m.parts.Body.NewCPUBackend()) }

// NewScorer featurises on the processor and leaves the rest to backend, which
// must run m.Network(). Closing the scorer closes the back end.
func NewScorer(m *Model, backend quant.Backend) Scorer {
	return &scorer{
		Backend:    backend,
		featurizer: m.parts.Body.NewFeaturizer(),
		tags:       len(m.Tags()),
		scores:     scoreTable(),
		workspaces: sync.Pool{New: func() any { return new(workspace) }},
	}
}

// batchSpread is the ratio of a back end's largest batch to the smallest worth a core of its own.
const batchSpread = 8

type scorer struct {
	quant.Backend
	featurizer arch.Featurizer
	tags       int
	scores     *sigmoid
	workspaces sync.Pool
}

// workspace is the memory for one batch.
type workspace struct {
	batch           quant.Batch
	places          []*vectorize.Place
	unreadableHours []bool
}

func (s *scorer) Close() error {
	s.featurizer.Close()
	return s.Backend.Close()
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
	batch := &w.batch
	batch.Reset()
	w.places, w.unreadableHours = w.places[:0], w.unreadableHours[:0]
	for i := range queries {
		w.places, w.unreadableHours = append(w.places, &queries[i].Place), append(w.unreadableHours, false)
	}
	s.featurizer.Featurize(batch, w.places, w.unreadableHours)
	clear(w.places)
	s.addSelections(batch, queries)
	if err := s.Run(batch); err != nil {
		return fmt.Errorf("score on %s: %w", s.Device(), err)
	}
	for i := range queries {
		tags := answers[i].Tags[:0]
		for _, winner := range batch.Winners.At(i) {
			tags = append(tags, ScoredTag{Tag: winner.Tag, Score: s.scores.score(winner.Logit)})
		}
		answers[i] = Answer{Tags: tags, UnreadableHours: w.unreadableHours[i]}
	}
	return nil
}

// addSelections turns each threshold and top-k into a floor and a limit.
func (s *scorer) addSelections(batch *quant.Batch, queries []Query) {
	threshold, floor, reachable := math.NaN(), int32(0), false
	for i := range queries {
		query := &queries[i]
		if query.Threshold != threshold {
			threshold = query.Threshold
			floor, reachable = s.scores.floor(threshold)
		}
		limit := s.tags
		if !reachable {
			limit = 0
		} else if query.TopK >= 0 {
			limit = min(limit, query.TopK)
		}
		batch.Floors, batch.Limits = append(batch.Floors, floor), append(batch.Limits, int32(limit))
	}
}

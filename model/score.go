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
		model:      m,
		featurizer: m.parts.Body.NewFeaturizer(),
		tags:       len(m.Tags()),
		scores:     scoreTable(),
		workspaces: sync.Pool{New: func() any { return &workspace{byTag: make([]float32, len(m.Tags()))} }},
	}
}

// batchSpread is the ratio of a back end's largest batch to the smallest batch that is worth a core of its own.
const batchSpread = 8

type scorer struct {
	quant.Backend
	model      *Model
	featurizer arch.Featurizer
	tags       int
	scores     *sigmoid
	usual      atomic.Pointer[[]float32] // see usualScores
	workspaces sync.Pool
}

// workspace is the memory for one batch.
type workspace struct {
	batch           quant.Batch
	places          []*vectorize.Place
	resolved        []vectorize.Place // copies of those that have a CultureText
	unreadableHours []bool

	// One of each for each query that has known tags or a group.
	refinements []refinement
	known       quant.Lists[int32] // by their numbers in the Taxonomy

	passBatch quant.Batch // a place for each of passes
	passes    []pass
	alone     []ScoredTag // a ranking with nothing known
	byTag     []float32   // zero between uses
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
	if err := s.prepare(w, queries); err != nil {
		return err
	}
	for i := range queries {
		a := &answers[i]
		*a = Answer{Tags: a.Tags[:0], Conflicts: a.Conflicts[:0], UnreadableHours: w.unreadableHours[i]}
	}
	if len(w.known.Items) > 0 && s.model.ReadsKnown() {
		if err := s.rankWithKnown(w, queries, answers); err != nil {
			return err
		}
	} else if err := s.rankAlone(w, answers); err != nil {
		return err
	}
	return s.refine(w, queries, answers)
}

func (s *scorer) rankAlone(w *workspace, answers []Answer) error {
	if err := s.run(&w.batch); err != nil {
		return err
	}
	for i := range w.batch.Len() {
		answers[i].Tags = s.appendScores(answers[i].Tags, w.batch.Winners.At(i))
	}
	return nil
}

// prepare fills the batch that scores each place without its known tags.
func (s *scorer) prepare(w *workspace, queries []Query) error {
	w.batch.Reset()
	w.known.Reset()
	w.places, w.unreadableHours, w.refinements = w.places[:0], w.unreadableHours[:0], w.refinements[:0]
	w.resolved = w.resolved[:0]
	defer func() { clear(w.places); clear(w.resolved) }()
	threshold, floor, reachable := math.NaN(), int32(0), false
	for i := range queries {
		query := &queries[i]
		wanted, limit, focus := query.Threshold, s.tags, quant.Focus{}
		if len(query.Known) > 0 || query.Group != "" || query.Kind == Conflicts {
			var err error
			if wanted, focus, err = s.addRefinement(w, i, query); err != nil {
				return err
			}
		} else if query.TopK >= 0 {
			limit = min(limit, query.TopK)
		}
		if wanted != threshold {
			threshold = wanted
			floor, reachable = s.scores.floor(threshold)
		}
		if !reachable {
			limit = 0
		}
		w.batch.Floors, w.batch.Limits = append(w.batch.Floors, floor), append(w.batch.Limits, int32(limit))
		w.batch.Focuses = append(w.batch.Focuses, focus)
		place := &query.Place
		if place.CultureText != "" {
			w.resolved = append(w.resolved, *place)
			place = &w.resolved[len(w.resolved)-1]
			if err := s.model.OwnCultures().Resolve(place); err != nil {
				return err
			}
		}
		w.places, w.unreadableHours = append(w.places, place), append(w.unreadableHours, false)
	}
	s.featurizer.Featurize(&w.batch, w.places, w.unreadableHours)
	return nil
}

func (s *scorer) run(batch *quant.Batch) error {
	if err := s.Run(batch); err != nil {
		return fmt.Errorf("score on %s: %w", s.Device(), err)
	}
	return nil
}

func (s *scorer) appendScores(tags []ScoredTag, winners []quant.Winner) []ScoredTag {
	for _, winner := range winners {
		tags = append(tags, ScoredTag{Tag: winner.Tag, Score: s.scores.score(winner.Logit)})
	}
	return tags
}

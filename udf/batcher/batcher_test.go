package batcher

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/vectorize"
)

// faultyPlace makes a gatedScorer panic.
const faultyPlace = -1

// A gatedScorer answers the place named N with tag N. A batch that starts with place 0
// waits for the gate to open.
type gatedScorer struct {
	model.Scorer
	gate chan struct{}

	mu    sync.Mutex
	sizes []int
}

func (*gatedScorer) Device() string { return "test" }

func (s *gatedScorer) Score(queries []model.Query, answers []model.Answer) error {
	s.mu.Lock()
	s.sizes = append(s.sizes, len(queries))
	s.mu.Unlock()
	if queries[0].Place.Name == "0" {
		<-s.gate
	}
	for i, query := range queries {
		tag, _ := strconv.Atoi(query.Place.Name)
		if tag == faultyPlace {
			panic("faulty place")
		}
		answers[i].Tags = append(answers[i].Tags[:0], model.ScoredTag{Tag: int32(tag)})
	}
	return nil
}

func newGatedBatcher() (*Batcher, *gatedScorer) {
	scorer := &gatedScorer{gate: make(chan struct{})}
	return New(scorer, NewMetrics(nil)), scorer
}

// scoreRange scores the places from first on, and checks their answers.
func scoreRange(ctx context.Context, t *testing.T, b *Batcher, first, count int) error {
	queries, answers := make([]model.Query, count), make([]model.Answer, count)
	for i := range queries {
		queries[i].Place = vectorize.Place{Name: strconv.Itoa(first + i)}
	}
	if _, err := b.Score(ctx, queries, answers); err != nil {
		return err
	}
	for i, answer := range answers {
		if len(answer.Tags) != 1 || int(answer.Tags[0].Tag) != first+i {
			t.Errorf("place %d got %v", first+i, answer.Tags)
		}
	}
	return nil
}

func startRange(t *testing.T, b *Batcher, first, count int) {
	go func() {
		if err := scoreRange(t.Context(), t, b, first, count); err != nil {
			t.Error(err)
		}
	}()
	synctest.Wait()
}

func TestWaitingCallsShareABatchWithoutDuplicates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, scorer := newGatedBatcher()
		startRange(t, b, 0, 1)
		if len(scorer.sizes) != 1 {
			t.Fatal("a lone call did not start at once")
		}
		for first := 1; first <= 10; first++ {
			startRange(t, b, first, 3)
		}
		close(scorer.gate)
		synctest.Wait()
		if want := []int{1, 12}; !slices.Equal(scorer.sizes, want) {
			t.Errorf("batches of %v, want %v", scorer.sizes, want)
		}
	})
}

func TestSmallCallOvertakesBulk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, scorer := newGatedBatcher()
		startRange(t, b, 0, 5000)
		startRange(t, b, 1, 5000)
		if err := scoreRange(t.Context(), t, b, 7, 1); err != nil {
			t.Error(err)
		}
		close(scorer.gate)
		synctest.Wait()
	})
}

func TestFullQueueHoldsCallersOutside(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, scorer := newGatedBatcher()
		b.batchRows.Store(maxBatchRows)
		for range maxQueuedRows / maxBatchRows {
			startRange(t, b, 0, maxBatchRows)
		}
		ctx, cancel := context.WithCancel(t.Context())
		result := make(chan error)
		go func() { result <- scoreRange(ctx, t, b, 1, 100) }()
		synctest.Wait()
		cancel()
		if err := <-result; !errors.Is(err, context.Canceled) || len(b.bulk.queue) != maxQueuedRows/maxBatchRows {
			t.Errorf("got %v with %d jobs queued", err, len(b.bulk.queue))
		}
		close(scorer.gate)
		synctest.Wait()
	})
}

func TestPanicInASharedBatchFailsOnlyItsOwnCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, scorer := newGatedBatcher()
		startRange(t, b, 0, 1)
		startRange(t, b, 1, 3)
		result := make(chan error, 1)
		go func() { result <- scoreRange(t.Context(), t, b, faultyPlace, 1) }()
		synctest.Wait()
		startRange(t, b, 4, 3)
		close(scorer.gate)
		if err := <-result; err == nil || !strings.Contains(err.Error(), "batcher_test.go") {
			t.Errorf("the faulty call got %v, want the panic with its stack", err)
		}
		if err := scoreRange(t.Context(), t, b, 1, 3); err != nil {
			t.Errorf("a later call got %v", err)
		}
	})
}

// A verboseScorer gives every place many tags.
type verboseScorer struct{ model.Scorer }

func (verboseScorer) Device() string { return "test" }

func (verboseScorer) Score(_ []model.Query, answers []model.Answer) error {
	for i := range answers {
		answers[i].Tags = make([]model.ScoredTag, 5000)
	}
	return nil
}

func TestLongAnswersAreNotKept(t *testing.T) {
	b := New(verboseScorer{}, NewMetrics(nil))
	if err := b.Scorer(t.Context()).Score(make([]model.Query, 1), make([]model.Answer, 1)); err != nil {
		t.Fatal(err)
	}
	if kept := cap(b.express.answers[0].Tags); kept > 0 {
		t.Errorf("the batcher keeps room for %d tags", kept)
	}
}

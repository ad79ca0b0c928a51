// Package batcher merges the calls of all connections into batches for one model.
package batcher

import (
	"context"
	"hash/maphash"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/semaphore"

	"github.com/pgtags/pgtags/internal/panics"
	"github.com/pgtags/pgtags/model"
)

const (
	// smallJobRows is the size of the largest job that goes in the express lane.
	smallJobRows = 64
	// batchTime is how long a batch should take. It bounds a small job's wait for a busy core.
	batchTime                  = 2 * time.Millisecond
	minBatchRows, maxBatchRows = 256, 1 << 16
	// maxQueuedRows bounds each lane's queue. Further callers wait, which in turn slows their backends.
	maxQueuedRows = 4 * maxBatchRows
	// maxReusedTags is the longest answer whose memory is kept for the next.
	maxReusedTags = 32
)

// A Batcher serves one scorer, and is safe for concurrent use.
//
// Invariants:
//   - A lane runs one batch at a time, on the goroutine of the job at the head of its
//     queue. So a lone call runs at once with no hand-over, and batches form only from
//     jobs that arrive while another runs. A collecting goroutine with a timer would add
//     its delay to every lone call.
//   - Small jobs have a lane of their own, so they never queue behind bulk ones.
//   - A bulk caller queues one batch's worth at a time, so bulk callers take turns, and
//     notice cancellation within a batch.
//   - A queued job stays until it is done, since another goroutine may be filling it in.
//   - A job fails only if it fails alone, so one caller's input cannot cost another its call.
type Batcher struct {
	scorer        model.Scorer
	metrics       *Metrics
	express, bulk lane
	// batchRows is about what the scorer does in batchTime.
	batchRows atomic.Int64
}

type lane struct {
	room *semaphore.Weighted

	mu    sync.Mutex
	queue []*job

	// Only the goroutine of the job at the head of the queue uses these buffers.
	latest  map[uint64]int32 // the last of queries with each roughHash
	slots   []int32
	queries []model.Query
	answers []model.Answer
}

type job struct {
	queries []model.Query
	answers []model.Answer
	queued  time.Time
	// wake is closed when the job is done or has become the head.
	wake chan struct{}
	done bool
	err  error
}

// Metrics are shared by all batchers.
type Metrics struct {
	batchRows *prometheus.HistogramVec
	queueTime prometheus.Histogram
}

// NewMetrics takes a registerer, or nil.
func NewMetrics(registerer prometheus.Registerer) *Metrics {
	factory := promauto.With(registerer)
	return &Metrics{
		batchRows: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "pgtags_batch_rows", Help: "Distinct rows in each batch sent to the model, by device.",
			Buckets: prometheus.ExponentialBuckets(1, 4, 9),
		}, []string{"device"}),
		queueTime: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "pgtags_queue_seconds", Help: "Time that calls waited for their batch to start.",
			Buckets: prometheus.ExponentialBuckets(10e-6, 4, 9),
		}),
	}
}

// New makes a batcher. The caller must still close the scorer.
func New(scorer model.Scorer, metrics *Metrics) *Batcher {
	b := &Batcher{scorer: scorer, metrics: metrics}
	b.batchRows.Store(minBatchRows)
	for _, l := range []*lane{&b.express, &b.bulk} {
		l.room, l.latest = semaphore.NewWeighted(maxQueuedRows), map[uint64]int32{}
	}
	return b
}

// Scorer gives a [model.Scorer] that scores through the batcher, until the context ends.
func (b *Batcher) Scorer(ctx context.Context) model.Scorer { return boundScorer{b.scorer, b, ctx} }

type boundScorer struct {
	model.Scorer
	batcher *Batcher
	ctx     context.Context // the interface's methods take none
}

func (s boundScorer) Score(queries []model.Query, answers []model.Answer) error {
	_, err := s.batcher.Score(s.ctx, queries, answers)
	return err
}

// Score fills in answers, and counts the batches that it took part in.
func (b *Batcher) Score(ctx context.Context, queries []model.Query, answers []model.Answer) (batches int, err error) {
	l := &b.bulk
	if len(queries) <= smallJobRows {
		l = &b.express
	}
	for ; len(queries) > 0; batches++ {
		n := min(len(queries), int(b.batchRows.Load()))
		if err := b.submit(ctx, l, &job{queries: queries[:n], answers: answers[:n], queued: time.Now()}); err != nil {
			return batches, err
		}
		queries, answers = queries[n:], answers[n:]
	}
	return batches, nil
}

func (b *Batcher) submit(ctx context.Context, l *lane, j *job) error {
	if err := l.room.Acquire(ctx, int64(len(j.queries))); err != nil {
		return err
	}
	defer l.room.Release(int64(len(j.queries)))

	l.mu.Lock()
	if len(l.queue) > 0 {
		j.wake = make(chan struct{})
	}
	l.queue = append(l.queue, j)
	l.mu.Unlock()
	if j.wake != nil {
		<-j.wake
	}
	if !j.done {
		jobs := l.front(int(b.batchRows.Load()))
		b.run(l, jobs)
		l.finish(len(jobs))
	}
	return j.err
}

// front gives the head of the queue and the jobs that fit in a batch with it.
func (l *lane) front(room int) []*job {
	l.mu.Lock()
	defer l.mu.Unlock()
	n := 1
	room -= len(l.queue[0].queries)
	for ; n < len(l.queue) && len(l.queue[n].queries) <= room; n++ {
		room -= len(l.queue[n].queries)
	}
	return l.queue[:n:n]
}

// finish ends the first n jobs, and wakes the next to run a batch.
func (l *lane) finish(n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, j := range l.queue[:n] {
		j.done = true
	}
	for _, j := range l.queue[1:min(n+1, len(l.queue))] {
		close(j.wake)
	}
	l.queue = slices.Delete(l.queue, 0, n)
}

// run gives each job its answers or its error.
func (b *Batcher) run(l *lane, jobs []*job) {
	err := panics.Catch(func() error { return b.scoreTogether(l, jobs) })
	switch {
	case err == nil:
	case len(jobs) == 1:
		jobs[0].err = err
	default:
		for i := range jobs {
			b.run(l, jobs[i:i+1])
		}
	}
}

// scoreTogether scores the jobs' distinct queries as one batch.
func (b *Batcher) scoreTogether(l *lane, jobs []*job) error {
	defer func() {
		clear(l.latest)
		clear(l.queries)
		DropLongAnswers(l.answers)
	}()
	start := time.Now()
	l.slots, l.queries = l.slots[:0], l.queries[:0]
	for _, j := range jobs {
		b.metrics.queueTime.Observe(start.Sub(j.queued).Seconds())
		for i := range j.queries {
			query := &j.queries[i]
			hash := roughHash(query)
			slot, ok := l.latest[hash]
			if !ok || !query.Equal(&l.queries[slot]) {
				slot = int32(len(l.queries))
				l.latest[hash] = slot
				l.queries = append(l.queries, *query)
			}
			l.slots = append(l.slots, slot)
		}
	}
	l.answers = Resized(l.answers, len(l.queries))
	if err := b.scorer.Score(l.queries, l.answers); err != nil {
		return err
	}
	b.metrics.batchRows.WithLabelValues(b.scorer.Device()).Observe(float64(len(l.queries)))
	b.adapt(len(l.slots), time.Since(start))

	slots := l.slots
	for _, j := range jobs {
		for i := range j.answers {
			j.answers[i].Set(&l.answers[slots[i]])
		}
		slots = slots[len(j.answers):]
	}
	return nil
}

var hashSeed = maphash.MakeSeed()

// roughHash reads only what usually tells queries apart. Hashing all of a query took a tenth as long as scoring it,
// and a collision costs at most a second scoring.
func roughHash(q *model.Query) uint64 {
	return maphash.String(hashSeed, q.Place.Name) + math.Float64bits(q.Place.Lat) + uint64(q.Place.Culture)
}

// adapt moves batchRows toward what takes batchTime, judging by full batches only.
func (b *Batcher) adapt(rows int, took time.Duration) {
	current := b.batchRows.Load()
	if int64(rows) < current {
		return
	}
	ideal := min(int64(rows)*int64(batchTime)/int64(took+1), 2*current)
	b.batchRows.Store(min(max((3*current+ideal)/4, minBatchRows), maxBatchRows))
}

// DropLongAnswers frees the tags of long answers before they are reused. Otherwise each answer would
// keep the memory of the longest list that it ever held.
func DropLongAnswers(answers []model.Answer) {
	for i := range answers {
		if cap(answers[i].Tags) > maxReusedTags {
			answers[i].Tags = nil
		}
	}
}

// Resized gives s with length n, keeping what lies in its capacity for reuse.
func Resized[T any](s []T, n int) []T {
	return slices.Grow(s[:cap(s)], max(n-cap(s), 0))[:n]
}

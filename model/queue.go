package model

// queueSize is enough queries to keep every core busy.
const queueSize = 4096

// Queue scores a stream of any length in batches. Each query comes with an item
// of the caller's, which is handed back with the answer, in order.
type Queue[T any] struct {
	scorer  Scorer
	use     func(T, Answer) error
	items   []T
	queries []Query
	answers []Answer
}

// NewQueue returns a queue that calls use with each answer, which is valid until use returns.
func NewQueue[T any](scorer Scorer, use func(T, Answer) error) *Queue[T] {
	return &Queue[T]{scorer: scorer, use: use, answers: make([]Answer, queueSize)}
}

// Add queues a query, and flushes a full queue. What the query points to must stay valid until it is answered.
func (q *Queue[T]) Add(item T, query Query) error {
	q.items, q.queries = append(q.items, item), append(q.queries, query)
	if len(q.items) < queueSize {
		return nil
	}
	return q.Flush()
}

// Flush answers the queries that are waiting.
func (q *Queue[T]) Flush() error {
	items, queries := q.items, q.queries
	q.items, q.queries = items[:0], queries[:0]
	if err := q.scorer.Score(queries, q.answers); err != nil {
		return err
	}
	for i, item := range items {
		if err := q.use(item, q.answers[i]); err != nil {
			return err
		}
	}
	return nil
}

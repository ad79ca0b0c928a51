package predict

const (
	// maxAnswerBytes bounds the answers that one session holds at once.
	maxAnswerBytes = 4 << 20
	// scoreSum is above what the scores of all of one place's tags add up to, so that
	// no more than scoreSum/t tags reach a threshold t.
	scoreSum = 8
	// tagOverhead is what a tag takes in an answer beside its name.
	tagOverhead = 16
)

// AnswerableAtOnce counts the leading calls whose answers fit in maxAnswerBytes, and at least one.
// With a low threshold an answer has all of a model's tags, and is far larger than its call.
func AnswerableAtOnce(calls []Call) int {
	bytes := 0
	for i := range calls {
		c := &calls[i]
		if c.predictor == nil {
			continue
		}
		tags := len(c.predictor.tags)
		if c.Query.Threshold*float64(tags) > scoreSum {
			tags = int(scoreSum / c.Query.Threshold)
		}
		if c.Query.TopK >= 0 {
			tags = min(tags, c.Query.TopK)
		}
		bytes += tags * (c.predictor.tagBytes + tagOverhead)
		if bytes > maxAnswerBytes {
			return max(i, 1)
		}
	}
	return len(calls)
}

package differential

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/vectorize"
)

const (
	// missCode marks the notice with which the oracle reports a question that it cannot answer.
	missCode = "DF001"

	// maxLessons bounds how often a case is run again, which is once for each level of nested calls.
	maxLessons = 8
)

// An oracle fills the table that the plain functions of testdata/oracle.sql read. It goes
// straight to the model, and shares no code with the proxy's handling of SQL.
type oracle struct {
	conn   *pgx.Conn
	tags   []string
	scorer model.Scorer
}

// A question holds the arguments that an answer depends on. Floats come as their bits.
type question struct {
	Name, Hours, Culture string
	Lat, Lon, Threshold  *int64
	TopK                 *int
	Known                []string
}

// run repeats a case until every answer that it needs is in the table, so the transcript
// that it returns comes of look-ups alone.
func (o *oracle) run(ctx context.Context, c *client, statements []statement, undo func() error) (*transcript, error) {
	for range maxLessons {
		record, err := c.run(statements)
		if err != nil || len(record.misses) == 0 {
			return record, err
		}
		if err := errors.Join(o.learn(ctx, record.misses), undo()); err != nil {
			return nil, err
		}
	}
	return nil, errors.New("the case keeps asking new questions")
}

func (o *oracle) learn(ctx context.Context, misses []string) error {
	slices.Sort(misses)
	var rows [][]any
	for _, key := range slices.Compact(misses) {
		text, err := hex.DecodeString(key)
		var q question
		if err := errors.Join(err, json.Unmarshal(text, &q)); err != nil {
			return fmt.Errorf("read the question %s: %w", key, err)
		}
		tags, scores, err := o.answer(q)
		var refusal *string
		if invalid, ok := errors.AsType[*vectorize.InputError](err); ok {
			refusal = &invalid.Message
		} else if err != nil {
			return err
		}
		rows = append(rows, []any{key, tags, scores, refusal})
	}
	_, err := o.conn.CopyFrom(ctx, pgx.Identifier{"oracle", "answers"}, []string{"question", "tags", "scores", "refusal"}, pgx.CopyFromRows(rows))
	return err
}

// answer scores each place alone. Without known tags it asks for all, and applies the threshold and top_k itself.
func (o *oracle) answer(q question) (tags []string, scores []float32, err error) {
	place, err := vectorize.NewPlace(q.Name, q.Hours, fromBits(q.Lat), fromBits(q.Lon), q.Culture)
	if err == nil {
		err = new(vectorize.OwnCultures).Resolve(&place)
	}
	if err != nil || place.Blank() {
		return nil, nil, err
	}
	answers := make([]model.Answer, 1)
	query := model.Query{Place: place, Known: q.Known, TopK: -1}
	if len(q.Known) > 0 {
		query.Threshold = *fromBits(q.Threshold)
		if q.TopK != nil {
			query.TopK = *q.TopK
		}
	}
	if err := o.scorer.Score([]model.Query{query}, answers); err != nil {
		return nil, nil, err
	}
	tags, scores = []string{}, []float32{}
	for _, scored := range answers[0].Tags {
		if float64(scored.Score) < *fromBits(q.Threshold) || q.TopK != nil && len(tags) == *q.TopK {
			break
		}
		tags, scores = append(tags, o.tags[scored.Tag]), append(scores, scored.Score)
	}
	return tags, scores, nil
}

func fromBits(bits *int64) *float64 {
	if bits == nil {
		return nil
	}
	return new(math.Float64frombits(uint64(*bits)))
}

package readahead

import (
	"bytes"
	"context"

	"github.com/pgtags/pgtags/internal/panics"
	"github.com/pgtags/pgtags/udf/predict"
	"github.com/pgtags/pgtags/udf/protocol"
)

const (
	// entryBytes is what an answer takes in a bucket beside its text.
	entryBytes = 30
	// maxWindowBytes bounds a window's answers, which may be far longer than the first ones were. The calls past it ask.
	maxWindowBytes = 8 * windowAnswerBytes
)

// A scoredWindow is a window of read-ahead in the form that pgtags.stage takes.
type scoredWindow struct {
	number int
	packed string
	done   chan struct{}

	// The rest may be read once wait has returned true.
	err                  error
	staged               []byte
	rows, batches, bytes int
}

// scoreWindow starts to score a window's packed calls.
func scoreWindow(ctx context.Context, session Session, keys *protocol.Keys, audience string, number int, packed string) *scoredWindow {
	s, predictors := &scoredWindow{number: number, packed: packed, done: make(chan struct{})}, session.Predictors()
	go func() {
		defer close(s.done)
		s.err = panics.Catch(func() error {
			w := predict.NewWorkload(session.Encoding)
			defer w.Release()
			taken, ok := unpackWindow(w, predictors, packed, session.MaxArgumentBytes)
			if !ok {
				return protocol.ErrMalformed
			}
			numbers, answers, err := s.score(ctx, session, w, taken)
			if err == nil {
				s.staged = keys.SignWindow(audience, packed, numbers, answers)
			}
			return err
		})
		if s.err != nil && ctx.Err() == nil {
			session.Logger.Error("read-ahead failed", "error", s.err)
		}
	}()
	return s
}

func (s *scoredWindow) wait() bool {
	<-s.done
	return s.err == nil
}

// score gives the distinct answers, and for each row the number of its own, or 0.
func (s *scoredWindow) score(ctx context.Context, session Session, w *predict.Workload, taken []bool) (numbers []uint16, answers []string, err error) {
	s.rows, numbers = len(taken), make([]uint16, len(taken))
	numberOf := map[string]uint16{}
	var answer []byte
	scored, rest := w.Calls[:0], w.Calls
	for row, isTaken := range taken {
		if !isTaken || s.bytes >= maxWindowBytes {
			continue
		}
		if len(scored) == 0 {
			n := predict.AnswerableAtOnce(rest)
			scored, rest = rest[:n], rest[n:]
			batches, err := w.Predict(ctx, scored)
			if err != nil {
				return nil, nil, err
			}
			s.batches += batches
			session.Scored(n)
		}
		answer = session.Encoding.Spell(scored[0].AppendAnswer(answer[:0]))
		s.bytes += entryBytes + len(answer)
		numbers[row] = numberOf[string(answer)]
		// Byte 1 separates staged entries.
		if numbers[row] == 0 && bytes.IndexByte(answer, 1) < 0 {
			answers = append(answers, string(answer))
			numbers[row] = uint16(len(answers))
			numberOf[answers[len(answers)-1]] = numbers[row]
		}
		scored = scored[1:]
	}
	return numbers, answers, nil
}

// unpackWindow adds the calls worth staging to w, and says of each row whether it was one. Left out are
// repeats, invalid calls, and those of a model that is not in predictors.
func unpackWindow(w *predict.Workload, predictors map[string]*predict.Predictor, window string, maxArgumentBytes int) (taken []bool, ok bool) {
	calls, ok := protocol.ReadArray(window)
	if !ok || len(calls) == 0 || len(calls) > maxWindowRows {
		return nil, false
	}
	taken = make([]bool, len(calls))
	seen := make(map[string]bool, len(calls))
	for row, packed := range calls {
		// A tag is safe only over exactly one call, whose end is where its answer starts.
		c, rest, whole := protocol.Unpack(packed, maxArgumentBytes)
		if !whole || rest != "" || seen[packed] {
			continue
		}
		p := predictors[c.Model]
		taken[row], seen[packed] = (p != nil || !predict.NeedsModel(&c)) && w.Add(&c, p) == nil, true
	}
	return taken, true
}

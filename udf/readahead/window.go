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
	// maxWindowBytes leaves the rest of a window to ask, should its answers be far longer than the first.
	maxWindowBytes = 8 * windowAnswerBytes
)

// A scoredWindow is a window of read-ahead in the form that pgtags.stage takes.
type scoredWindow struct {
	number int
	packed string
	done   chan struct{}

	// The rest may be read once wait has returned true.
	err error
	// answers are the distinct ones. The first is NULL, for rows to leave unstaged.
	answers              []*string
	staged               []byte
	rows, batches, bytes int
}

// scoreWindow starts to score a window's packed calls.
func scoreWindow(ctx context.Context, session Session, stager *protocol.Stager, number int, packed string) *scoredWindow {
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
			return s.score(ctx, session, stager, w, taken)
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

func (s *scoredWindow) score(ctx context.Context, session Session, stager *protocol.Stager, w *predict.Workload, taken []bool) error {
	s.rows, s.answers = len(taken), []*string{nil}
	indexes := map[string]int{}
	var answer []byte
	scored, rest := w.Calls[:0], w.Calls
	for _, isTaken := range taken {
		if !isTaken || s.bytes >= maxWindowBytes {
			s.staged = stager.AppendStaged(s.staged, "", "", 0)
			continue
		}
		if len(scored) == 0 {
			n := predict.AnswerableAtOnce(rest)
			scored, rest = rest[:n], rest[n:]
			batches, err := w.Predict(ctx, scored)
			if err != nil {
				return err
			}
			s.batches += batches
			session.Scored(n)
		}
		answer = session.Encoding.Spell(scored[0].AppendAnswer(answer[:0]))
		s.bytes += entryBytes + len(answer)
		index, text := indexes[string(answer)], ""
		// Byte 1 separates staged entries.
		if index == 0 && bytes.IndexByte(answer, 1) < 0 {
			index = len(s.answers)
			s.answers = append(s.answers, new(string(answer)))
			indexes[*s.answers[index]] = index
		}
		if index > 0 {
			text = *s.answers[index]
		}
		s.staged = stager.AppendStaged(s.staged, scored[0].Packed, text, index)
		scored = scored[1:]
	}
	return nil
}

// unpackWindow adds the calls worth staging to w, and says of each row whether it was one. Left out are
// repeats, invalid calls, and those of a model that is not in predictors.
func unpackWindow(w *predict.Workload, predictors map[string]*predict.Predictor, packed string, maxArgumentBytes int) (taken []bool, ok bool) {
	seen := map[string]bool{}
	for packed != "" {
		var c protocol.Call
		c, packed, ok = protocol.Unpack(packed, maxArgumentBytes)
		if !ok || len(taken) == maxWindowRows {
			return nil, false
		}
		p := predictors[c.Model]
		taken = append(taken, !seen[c.Packed] && (p != nil || !predict.NeedsModel(&c)) && w.Add(&c, p) == nil)
		seen[c.Packed] = true
	}
	return taken, len(taken) > 0
}

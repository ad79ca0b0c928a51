package udf

import (
	"bytes"
	"context"
	"strconv"

	"github.com/pgtags/pgtags/internal/panics"
	"github.com/pgtags/pgtags/internal/pgencoding"
)

const (
	// entryBytes is what an answer takes in a bucket beside its text.
	entryBytes = 21
	// maxWindowBytes leaves the rest of a window to ask, should its answers be far longer than the first.
	maxWindowBytes = 8 * windowAnswerBytes
)

// A scoredWindow is a window of read-ahead in the form that pgtags.stage takes.
type scoredWindow struct {
	number int
	done   chan struct{}

	// The rest may be read once wait has returned true.
	err error
	// answers are the distinct ones. The first is NULL, for rows to leave unstaged.
	answers []*string
	// choices is an array literal of each row's index in answers.
	choices              string
	rows, batches, bytes int
}

// scoreWindow starts to score the report of a send step, with the models that go by these names.
func scoreWindow(ctx context.Context, engine *Engine, predictors map[string]*predictor, encoding *pgencoding.Encoding, number int, body string) *scoredWindow {
	s := &scoredWindow{number: number, done: make(chan struct{})}
	go func() {
		defer close(s.done)
		s.err = panics.Catch(func() error { return s.score(ctx, engine, predictors, encoding, body) })
		if s.err != nil && ctx.Err() == nil {
			engine.logger.Error("read-ahead failed", "error", s.err)
		}
	}()
	return s
}

func (s *scoredWindow) wait() bool {
	<-s.done
	return s.err == nil
}

func (s *scoredWindow) score(ctx context.Context, engine *Engine, predictors map[string]*predictor, encoding *pgencoding.Encoding, body string) error {
	w := newWorkload()
	defer w.release()
	slots, ok := unpackWindow(w, predictors, encoding, body, engine.maxArgumentBytes)
	if !ok {
		return errMalformed
	}
	s.rows, s.answers = len(slots), []*string{nil}
	indexes := map[string]int{}
	chosen := make([]int, len(w.calls))
	var answer []byte
	for done := 0; done < len(w.calls) && s.bytes < maxWindowBytes; {
		calls := w.calls[done : done+answerableAtOnce(w.calls[done:])]
		batches, err := w.predictCalls(ctx, calls, byReadAhead)
		if s.batches += batches; err != nil {
			return err
		}
		for i := 0; i < len(calls) && s.bytes < maxWindowBytes; i++ {
			answer = calls[i].appendAnswer(append(answer[:0], ':'))
			s.bytes += entryBytes + len(answer)
			index := indexes[string(answer)]
			// Byte 1 separates staged entries.
			if index == 0 && bytes.IndexByte(answer, 1) < 0 {
				index = len(s.answers)
				s.answers = append(s.answers, new(string(answer)))
				indexes[*s.answers[index]] = index
			}
			chosen[done+i] = index
		}
		done += len(calls)
	}

	choices := make([]byte, 0, 4*len(slots))
	for _, slot := range slots {
		index := 0
		if slot >= 0 {
			index = chosen[slot]
		}
		choices = strconv.AppendInt(append(choices, ','), int64(index), 10)
	}
	s.choices = "{" + string(choices[1:]) + "}"
	return nil
}

// unpackWindow reads a binary bigint[] of keys and as many packed calls. It adds the calls
// worth staging to w, and gives each row's index there, or -1. Left out are repeats, invalid
// calls, those of a model not in predictors, and all that share a key with a different one.
func unpackWindow(w *workload, predictors map[string]*predictor, encoding *pgencoding.Encoding, body string, maxArgumentBytes int) (slots []int, ok bool) {
	keys := fieldReader{rest: body}
	keys.number(12) // dimensions, flags and element type
	count := int(keys.number(4))
	keys.number(4) // lower bound
	const keyBytes = 4 + 8
	if keys.short || count < 1 || count > maxWindowRows || len(keys.rest) < count*keyBytes {
		return nil, false
	}
	packed := keys.rest[count*keyBytes:]

	type holder struct {
		row    int
		packed string
	}
	holders := make(map[uint64]holder, count)
	slots = make([]int, count)
	for row := range slots {
		var c call
		if c, packed, ok = unpack(packed, maxArgumentBytes); !ok {
			return nil, false
		}
		slots[row] = -1
		key := keys.number(keyBytes) // the length shifts out
		if first, taken := holders[key]; taken {
			if first.packed != c.packed {
				slots[first.row] = -1
			}
			continue
		}
		holders[key] = holder{row, c.packed}
		p := predictors[c.model]
		if p == nil {
			continue
		}
		c.useModel(p, encoding)
		if c.invalid == nil {
			slots[row] = len(w.calls)
			w.add(&c)
		}
	}
	return slots, packed == ""
}

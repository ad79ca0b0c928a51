package readahead

import (
	"encoding/binary"
	"log/slog"
	"slices"
	"strconv"
	"testing"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/pgwire"
	"github.com/pgtags/pgtags/sql"
	"github.com/pgtags/pgtags/udf/batcher"
	"github.com/pgtags/pgtags/udf/predict"
	"github.com/pgtags/pgtags/udf/protocol"
	"github.com/pgtags/pgtags/udf/protocol/protocoltest"
)

// A fakeScorer gives every place the model's first tag, a number of times.
type fakeScorer struct {
	model.Scorer
	tags int
}

func (fakeScorer) Device() string { return "test" }

func (s fakeScorer) Score(queries []model.Query, answers []model.Answer) error {
	for i := range queries {
		answers[i].Tags = make([]model.ScoredTag, s.tags)
	}
	return nil
}

func newSession(t testing.TB, tagsPerAnswer int) Session {
	starter, err := model.Starter()
	if err != nil {
		t.Fatal(err)
	}
	p, err := predict.New(starter, fakeScorer{tags: tagsPerAnswer}, batcher.NewMetrics(nil))
	if err != nil {
		t.Fatal(err)
	}
	return Session{
		Dialect: func() sql.Dialect { return sql.Dialect{} }, Running: func() pgwire.Request { return pgwire.Request{} },
		Predictors:       func() map[string]*predict.Predictor { return map[string]*predict.Predictor{"": p} },
		MaxArgumentBytes: protocol.SmallestArgumentLimit, Logger: slog.Default(), Scored: func(int) {},
	}
}

func packedCalls(count int, threshold float64) []string {
	calls := make([]string, count)
	for row := range calls {
		calls[row] = protocoltest.Arguments{Name: "place " + strconv.Itoa(row), Threshold: &threshold}.Pack()
	}
	return calls
}

// stagedRows says of each row whether a stage step has its answer.
func stagedRows(staged []byte, count int) (rows []bool) {
	for number := range slices.Chunk(staged[16:][:2*count], 2) {
		rows = append(rows, binary.BigEndian.Uint16(number) > 0)
	}
	return rows
}

func TestWindowOfLongAnswersIsScoredOnlyAsFarAsItIsStaged(t *testing.T) {
	session, scored := newSession(t, 1000), 0
	session.Scored = func(calls int) { scored += calls }
	window := scoreWindow(t.Context(), session, protocol.NewKeys(protocoltest.Secret), "role", 1, protocoltest.Window(packedCalls(maxWindowRows, 0)))
	if !window.wait() {
		t.Fatal(window.err)
	}
	rows := stagedRows(window.staged, window.rows)
	if staged := slices.Index(rows, false); len(rows) != maxWindowRows || staged < 1 || scored > 2*staged {
		t.Errorf("of %d rows, %d were scored and %d staged", len(rows), scored, staged)
	}
}

// Each row is accounted for, and is taken if it is the first of its kind that can be answered.
func FuzzUnpackWindow(f *testing.F) {
	f.Add([]byte{0, 0, 1, 2, 3, 4, 1, 2}, "")
	f.Add([]byte{}, protocoltest.Window([]string{protocoltest.Arguments{Name: "Bank"}.Pack()[:9], ""}))
	choices := []protocoltest.Arguments{{Name: "a"}, {Name: "b"}, {Name: "a", Lat: new(999.0)}, {Name: "a", Model: "other"}, {Name: "c"}}
	const invalid, ofAnotherModel = 2, 3
	predictors := newSession(f, 1).Predictors()
	f.Fuzz(func(t *testing.T, rows []byte, arbitrary string) {
		w := predict.NewWorkload(nil)
		defer w.Release()
		_, _ = unpackWindow(w, predictors, arbitrary, protocol.SmallestArgumentLimit)

		var packed []string
		var want []bool
		var names []string
		seen := map[int]bool{invalid: true, ofAnotherModel: true}
		for _, row := range rows[:min(len(rows), maxWindowRows)] {
			choice := int(row) % len(choices)
			packed = append(packed, choices[choice].Pack())
			want = append(want, !seen[choice])
			if !seen[choice] {
				names = append(names, choices[choice].Name)
			}
			seen[choice] = true
		}
		before := len(w.Calls)
		taken, ok := unpackWindow(w, predictors, protocoltest.Window(packed), protocol.SmallestArgumentLimit)
		named := func(c predict.Call, name string) bool { return c.Query.Place.Name == name }
		if ok != (len(rows) > 0) || !slices.Equal(taken, want) || !slices.EqualFunc(w.Calls[before:], names, named) {
			t.Errorf("rows %v gave %v and %d calls, with ok %v", rows, taken, len(w.Calls)-before, ok)
		}
	})
}

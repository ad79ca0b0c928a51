package eval_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/eval"
	"github.com/pgtags/pgtags/model/internal/modeltest"
	"github.com/pgtags/pgtags/vectorize"
)

func TestHideKeepsOneTagAndHalfOfTheOthers(t *testing.T) {
	const places = 4000
	splits := map[string]int{}
	for i := range places {
		place := vectorize.Place{Name: fmt.Sprint("Place ", i)}
		known, hidden := eval.Hide(place, []string{"b", "a", "b"})
		if again, _ := eval.Hide(place, []string{"a", "b"}); !slices.Equal(known, again) {
			t.Fatalf("the order of the tags changed the split: %q and %q", known, again)
		}
		splits[fmt.Sprint(known, hidden)]++
	}
	for split, want := range map[string]float64{"[a b] []": 0.25, "[a] [b]": 0.375, "[b] [a]": 0.375} {
		if got := float64(splits[split]) / places; math.Abs(got-want) > 0.03 || len(splits) != 3 {
			t.Errorf("splits = %v", splits)
		}
	}
}

func TestCompletionTestCountsWhatEachThresholdWouldAdd(t *testing.T) {
	m, examples := modeltest.Must(t, inventedModel), modeltest.Examples(1000)
	for i := 0; i < len(examples); i += 2 {
		examples[i].Place.Name = examples[i].Place.Name[:3] // without its telling word
	}
	scorer := model.NewCPUScorer(m)
	tally, err := eval.TallyCompletion(t.Context(), m, scorer, modeltest.Stream(examples))
	if err != nil {
		t.Fatal(err)
	}
	for _, threshold := range []float64{0.01, 0.05, 0.2, 0.5, 0.9} {
		var want eval.Counts
		for _, e := range examples {
			known, hidden := eval.Hide(e.Place, e.Tags)
			recorded, _ := e.Recorded(m.ForUnlabelled())
			want.Truths += len(hidden)
			for _, added := range modeltest.Score(t, scorer, model.Query{Place: e.Place, Known: known, Threshold: threshold, TopK: -1})[0].Tags {
				if tag := m.Tags()[added.Tag]; slices.Contains(hidden, tag) {
					want.Right++
				} else if recorded(tag) {
					want.Wrong++
				}
			}
		}
		if got := tally.At(threshold).Counts; got != want || want.Right == 0 {
			t.Errorf("at %v: got %+v, want %+v", threshold, got, want)
		}
	}
}

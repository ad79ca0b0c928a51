package eval_test

import (
	"context"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/eval"
	"github.com/pgtags/pgtags/model/internal/dataset"
	"github.com/pgtags/pgtags/model/internal/modeltest"
	"github.com/pgtags/pgtags/model/train"
	"github.com/pgtags/pgtags/vectorize"
)

var inventedModel = sync.OnceValues(func() (*model.Model, error) {
	return train.Train(context.Background(), modeltest.Stream(modeltest.Examples(4000)), train.Options{Seed: 1})
})

func TestEvaluate(t *testing.T) {
	named := func(name string) vectorize.Place { return vectorize.Place{Name: name} }
	seen, err := eval.ReadNames(modeltest.Stream([]model.Example{{Place: named(" ＳＵＳＨＩ ")}}))
	if err != nil {
		t.Fatal(err)
	}
	got, err := eval.Evaluate(t.Context(), modeltest.Must(t, inventedModel), modeltest.Stream([]model.Example{
		{Place: modeltest.At("Bank", 48.85, 2.35), Tags: []string{"Bank", "Bank", "Vault"}},    // right, and a miss
		{Place: named("Sushi"), Tags: []string{"Restaurant"}},                                  // right, and wrong
		{Place: named("Sushi"), Tags: []string{"Restaurant"}, Unlabelled: []string{"Cuisine"}}, // right
		{Place: vectorize.Place{Name: "Coffee", Hours: "ask"}, Tags: []string{"Bar"}},          // wrong, and a miss
		{Place: named(" "), Tags: []string{"Bank"}},                                            // a miss
	}), eval.Options{Seen: seen, Tree: parentOf{"Sushi": "Restaurant", "Bar": "Cafe"}, Precision: 0.6})
	if err != nil {
		t.Fatal(err)
	}
	want := eval.Scores{
		Threshold: 0.5, Precision: 3.0 / 5, Recall: 3.0 / 6, F1: 6.0 / 11, Counts: eval.Counts{Right: 3, Wrong: 2, Truths: 6},
		// Bank, Vault, Restaurant, Bar
		MacroPrecision: (1 + 0 + 1 + 0) / 4.0, MacroRecall: (0.5 + 0 + 1 + 0) / 4, MacroF1: got.Default.MacroF1,
	}
	if got.Default != want || math.Abs(want.MacroF1-(2.0/3+0+1+0)/4) > 1e-9 {
		t.Errorf("got %+v, want %+v", got.Default, want)
	}
	if got.Examples != 5 || got.UnreadableHours != 1 || got.UnknownTags != 1 {
		t.Errorf("got %+v", got)
	}
	if s := got.Unseen; s.Examples != 3 || s.Default.Counts != (eval.Counts{Right: 1, Wrong: 1, Truths: 4}) {
		t.Errorf("unseen: %+v", s)
	}
	if s := got.WithHours; s.Examples != 1 || s.Default.Counts != (eval.Counts{Wrong: 1, Truths: 1}) {
		t.Errorf("with hours: %+v", s)
	}
	if *got.Errors != (eval.ErrorKinds{TooGeneral: 1, TooSpecific: 1}) {
		t.Errorf("errors: %+v", got.Errors)
	}
	half := eval.Rates{Precision: 1, Recall: 0.5, F1: 2.0 / 3}
	if bank := (eval.TagScores{Tag: "Bank", Rates: half, Counts: eval.Counts{Right: 1, Truths: 2}}); got.Tags[0] != bank || len(got.Tags) != 6 {
		t.Errorf("tags: %+v", got.Tags)
	}
	if c := got.Countries; len(c) != 2 || c[0].Country != "" || c[1] != (eval.CountryScores{Country: "FR", Examples: 1, Rates: half, Counts: eval.Counts{Right: 1, Truths: 2}}) {
		t.Errorf("countries: %+v", c)
	}
	if w := got.Wanted; w.ChosenOnDev || w.Classification == nil || w.Classification.Precision < 0.6 {
		t.Errorf("wanted precision: %+v", w)
	}
}

type parentOf map[string]string

func (p parentOf) IsAncestor(ancestor, tag string) bool { return p[tag] == ancestor }

func TestTallyGivesCalibrationAndTheThresholdForAPrecision(t *testing.T) {
	tally := eval.NewTally(modeltest.WithTags(t, "a", "b"))
	for i := range 4 { // a is right three times in four, and b once
		tags := [][]string{{"a"}, {"a"}, {"a", "b"}, {"c"}}[i]
		if err := tally.Add(model.Example{Tags: tags}, model.Answer{Tags: []model.ScoredTag{{Tag: 0, Score: 0.875}, {Tag: 1, Score: 0.25}}}); err != nil {
			t.Fatal(err)
		}
	}
	want := []eval.CalibrationBin{
		{From: 0.2, To: 0.3, Predictions: 4, MeanScore: 0.25, ShareRight: 0.25},
		{From: 0.8, To: 0.9, Predictions: 4, MeanScore: 0.875, ShareRight: 0.75},
	}
	if got := tally.Calibration(); !slices.Equal(got, want) {
		t.Errorf("calibration = %v, want %v", got, want)
	}
	if got, ok := tally.ForPrecision(0.75); !ok || got.Threshold != 0.26 || got.Recall != 3.0/5 {
		t.Errorf("for 0.75: %+v", got)
	}
	if got, ok := tally.ForPrecision(0.76); ok || got.Threshold != 0.26 || got.Precision != 0.75 {
		t.Errorf("for 0.76: %+v", got)
	}
	if err := tally.Add(model.Example{Unlabelled: []string{"Nonsense"}}, model.Answer{}); err == nil {
		t.Error("an unknown group was taken")
	}
}

func TestEvaluateCountsEveryRowOfALongStream(t *testing.T) {
	for _, count := range []int{4096, 4097} {
		got, err := eval.Evaluate(t.Context(), modeltest.Must(t, inventedModel), modeltest.Stream(modeltest.Examples(count)), eval.Options{})
		if err != nil {
			t.Fatal(err)
		}
		var byCountry eval.Counts
		for _, c := range got.Countries {
			byCountry = eval.Counts{Right: byCountry.Right + c.Right, Wrong: byCountry.Wrong + c.Wrong, Truths: byCountry.Truths + c.Truths}
		}
		if got.Examples != count || byCountry != got.Tuned.Counts {
			t.Errorf("%d rows: %+v, by country %+v", count, got.Subset, byCountry)
		}
	}
}

func TestBestThreshold(t *testing.T) {
	counts := eval.NewTally(modeltest.WithTags(t, "a", "b"))
	counts.AddRow(&dataset.Row{Tags: []int32{0}}, model.Answer{Tags: []model.ScoredTag{{Tag: 0, Score: 0.215}, {Tag: 1, Score: 0.205}}})
	if best := counts.Best(); best.Threshold != 0.21 || best.F1 != 1 {
		t.Errorf("best = %+v", best)
	}
}

func TestEvaluateNeedsExamples(t *testing.T) {
	if _, err := eval.Evaluate(t.Context(), modeltest.Must(t, inventedModel), modeltest.Stream(nil), eval.Options{}); err == nil {
		t.Error("no error")
	}
}

func TestAWantedPrecisionIsThatOfAdditions(t *testing.T) {
	m, examples := modeltest.Must(t, inventedModel), modeltest.Examples(2000)
	for i := 0; i < len(examples); i += 3 {
		examples[i].Place.Name = examples[i].Place.Name[:3] // without its telling word
	}
	dev, test := modeltest.Stream(examples[:1000]), modeltest.Stream(examples[1000:])
	got, err := eval.Evaluate(t.Context(), m, test, eval.Options{Dev: dev, Precision: 0.9})
	if err != nil {
		t.Fatal(err)
	}
	onDev, errDev := eval.TallyCompletion(t.Context(), m, model.NewCPUScorer(m), dev)
	onTest, errTest := eval.TallyCompletion(t.Context(), m, model.NewCPUScorer(m), test)
	if errDev != nil || errTest != nil {
		t.Fatal(errDev, errTest)
	}
	chosen, reached := onDev.ForPrecision(0.9)
	if w := got.Wanted; !reached || w.Scores == nil || *w.Scores != onTest.At(chosen.Threshold) || *w.Scores == *w.Classification {
		t.Errorf("got %+v, want the completion test at %v", w.Scores, chosen.Threshold)
	}
	if c := got.Completion; c.Default != onTest.At(0.5) || c.Tuned != onTest.At(onDev.Best().Threshold) {
		t.Errorf("completion: %+v", c.Subset)
	}
}

func TestPlacesWithOneTagCannotMeasureCompletion(t *testing.T) {
	bank := []model.Example{{Place: modeltest.At("Bank", 48.85, 2.35), Tags: []string{"Bank"}}}
	got, err := eval.Evaluate(t.Context(), modeltest.Must(t, inventedModel), modeltest.Stream(bank), eval.Options{Precision: 0.9})
	if err != nil || got.Completion != nil || got.Wanted.Scores != nil || got.Wanted.Classification == nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

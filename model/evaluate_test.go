package model

import (
	"math"
	"testing"

	"github.com/pgtags/pgtags/vectorize"
)

func TestEvaluate(t *testing.T) {
	named := func(name string) vectorize.Place { return vectorize.Place{Name: name} }
	got, err := Evaluate(t.Context(), must(t, inventedModel), stream([]Example{
		{Place: named("Bank"), Tags: []string{"Bank", "Bank", "Vault"}},                        // right, and a miss
		{Place: named("Sushi"), Tags: []string{"Restaurant"}},                                  // right, and wrong
		{Place: named("Sushi"), Tags: []string{"Restaurant"}, Unlabelled: []string{"Cuisine"}}, // right
		{Place: vectorize.Place{Name: "Coffee", Hours: "ask"}, Tags: []string{"Bar"}},          // wrong, and a miss
		{Place: named(" "), Tags: []string{"Bank"}},                                            // a miss
	}), 1)
	if err != nil {
		t.Fatal(err)
	}
	macroF1 := (2.0/3 + 0 + 1 + 0) / 4 // Bank, Vault, Restaurant, Bar
	if math.Abs(got.Default.MacroF1-macroF1) > 1e-9 {
		t.Errorf("macro-F1 = %v, want %v", got.Default.MacroF1, macroF1)
	}
	want := Evaluation{
		Examples: 5, UnreadableHours: 1, UnknownTags: 1,
		Default: Scores{Threshold: 0.5, Precision: 3.0 / 5, Recall: 3.0 / 6, F1: 6.0 / 11, MacroF1: got.Default.MacroF1},
		Tuned:   Scores{Threshold: 1},
	}
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestBestThreshold(t *testing.T) {
	counts := newTally([]string{"a", "b"})
	counts.add(&example{tags: []int32{0}}, Answer{Tags: []ScoredTag{{0, 0.215}, {1, 0.205}}})
	if best := counts.best(); best.Threshold != 0.21 || best.F1 != 1 {
		t.Errorf("best = %+v", best)
	}
}

func TestEvaluateNeedsExamples(t *testing.T) {
	if _, err := TuneThreshold(t.Context(), must(t, inventedModel), stream(nil)); err == nil {
		t.Error("no error")
	}
}

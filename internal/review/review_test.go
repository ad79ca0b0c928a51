package review_test

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/review"
	"github.com/pgtags/pgtags/internal/test/scoredtest"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/vectorize"
)

// Every place and verdict in these tests is invented.

var tags = []string{"Bank", "Cafe", "Pizza", "Restaurant"}

// scorer predicts the tags that a name holds.
var scorer = scoredtest.Scorer{Tags: tags, Rule: func(place vectorize.Place) map[string]float32 {
	scores := map[string]float32{}
	for _, tag := range tags {
		if scores[tag] = 0.25; strings.Contains(place.Name, tag) {
			scores[tag] = 0.75
		}
	}
	return scores
}}

func places(count int, name string, stored ...string) []model.Example {
	examples := make([]model.Example, count)
	for i := range examples {
		examples[i] = model.Example{Place: vectorize.Place{Name: name}, Tags: append([]string{}, stored...)}
	}
	return examples
}

func draw(t *testing.T, examples []model.Example, size int, seed uint64) *review.Sheet {
	t.Helper()
	sheet, err := review.Draw(t.Context(), scoredtest.Source(examples), review.Options{Tags: tags, Groups: model.NewTaxonomy(tags, model.StarterTree()), Scorer: scorer, Threshold: 0.5, Size: size, Seed: seed})
	if err != nil {
		t.Fatal(err)
	}
	return sheet
}

func read(t *testing.T, text string) *review.Sheet {
	t.Helper()
	sheet, err := review.Read(t.Context(), "sheet", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return sheet
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestProjectionReproducesTable5OfThePaper(t *testing.T) {
	// 85,414 predictions at a precision of 0.7356.
	sheet := draw(t, append(places(62_831, "Bank", "Bank"), places(22_583, "Cafe", "Bank")...), 100, 1)
	answers := strings.Repeat("y\n", 47) + strings.Repeat("n\n", 53)
	if err := sheet.Ask(t.Context(), strings.NewReader(answers), new(bytes.Buffer), func() error { return nil }); err != nil {
		t.Fatal(err)
	}
	result := sheet.Project()
	near(t, "the stored precision", result.StoredPrecision, 0.7356, 0.00005)
	near(t, "the projected precision", result.Projection.Precision.Value, 0.8592, 0.001)
	// Wilson's interval for 47 of 100 is 0.3751 to 0.5671.
	near(t, "the low share", result.Projection.ShareRight.Low, 0.3751, 0.0003)
	near(t, "the high share", result.Projection.ShareRight.High, 0.5671, 0.0003)
	for _, want := range []string{
		"47 of 100\n", "47.0% (95% interval: 37.5% to 56.7%)", "86.0% (95% interval: 83.5% to 88.5%)", "10,614 (95% interval: 8,476 to 12,802)",
	} {
		if !strings.Contains(result.String(), want) {
			t.Errorf("want %q in\n%s", want, result)
		}
	}
}

func TestAPlaceEarnsTheShareOfItsTagsThatAreRight(t *testing.T) {
	result := read(t, `name,predicted,verdict,key
A,Bank,yes,p4000-e2000-n1-w1-t1of3
A,Cafe,yes,p4000-e2000-n1-w1-t2of3
A,Pizza,no,p4000-e2000-n1-w1-t3of3
B,Bank,no,p4000-e2000-n2-w1-t1of1
half judged,Bank,yes,p4000-e2000-n3-w1-t1of2
half judged,Cafe,,p4000-e2000-n3-w1-t2of2
half deleted,Cafe,yes,p4000-e2000-n4-w1-t2of2
`).Project()
	if result.Places != 4 || result.Judged != 2 || result.Unanswered != 1 || !strings.Contains(result.String(), "so left out      2 (") {
		t.Errorf("want 2 of 4 places judged, 2 judged in part and 1 row unanswered: %#v", result)
	}
	near(t, "the credit", result.Credit, 2.0/3, 1e-9)
	near(t, "the precision", result.Projection.Precision.Value, 0.5+0.5/3, 1e-9)
}

// Places with one error are always right and those with three seldom, so a mean
// over places would give 0.67 where 0.5 of the errors are right.
func TestProjectionIsFairWhenPlacesDifferInTheirErrors(t *testing.T) {
	examples := append(places(300, "Bank"), places(300, "Bank Cafe Pizza")...)
	judge := strings.NewReplacer(",Bank,,", ",Bank,yes,", ",Cafe,,", ",Cafe,no,", ",Pizza,,", ",Pizza,no,")
	project := func(size int, seed uint64) review.Estimate {
		return read(t, judge.Replace(string(draw(t, examples, size, seed).CSV()))).Project().Projection.ShareRight
	}
	const runs = 100
	var mean, covered float64
	for seed := range uint64(runs) {
		share := project(40, seed)
		if mean += share.Value / runs; share.Low <= 0.5 && share.High >= 0.5 {
			covered++
		}
	}
	near(t, "the mean estimate", mean, 0.5, 0.02)
	near(t, "the intervals' coverage", covered/runs, 1, 0.05)

	whole := project(1200, 1)
	near(t, "the estimate from every error", whole.Value, 0.5, 1e-9)
	near(t, "the width of its interval", whole.High-whole.Low, 0, 1e-9)
}

func TestUntaggedPlacesAreDrawnButUnlabelledGroupsAreNot(t *testing.T) {
	examples := places(3, "Pizza Restaurant Cafe", "Restaurant")
	examples[0].Tags, examples[1].Unlabelled = nil, []string{"Cuisine"}
	if got := draw(t, examples, 100, 1).Project(); got.Predictions != 8 || got.Errors != 6 || got.Places != 3 || got.Projection != nil {
		t.Errorf("got %+v", got)
	}
}

func TestThePromptSavesEachVerdictAndResumes(t *testing.T) {
	sheet := draw(t, places(4, "Cafe \x1b[2J"), 100, 1)
	var saved string
	ask := func(answers string) string {
		t.Helper()
		var out strings.Builder
		err := sheet.Ask(t.Context(), strings.NewReader(answers), &out, func() error { saved = string(sheet.CSV()); return nil })
		if err != nil || strings.Contains(out.String(), "\x1b") {
			t.Fatalf("%v, after %q", err, out.String())
		}
		sheet = read(t, saved)
		result := sheet.Project()
		return fmt.Sprintf("%d questions, %v of %d", strings.Count(out.String(), "apply?"), result.Credit, result.Judged)
	}
	if got, want := ask("n\nb\nY\nmaybe\n\ns\nno\nq\ny\n"), "8 questions, 1 of 2"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got, want := ask("y"), "2 questions, 2 of 3"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

package model_test

import (
	"cmp"
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/pgtags/pgtags/internal/test/seeded"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/cpu"
	"github.com/pgtags/pgtags/model/internal/modeltest"
	"github.com/pgtags/pgtags/model/quant"
	"github.com/pgtags/pgtags/vectorize"
)

func TestStarterTagsPlacesInManyScripts(t *testing.T) {
	m := modeltest.Must(t, model.Starter)
	for place, want := range map[vectorize.Place]string{
		{Name: "Zentral Apotheke"}:                       "Pharmacy",
		modeltest.At("山川歯科医院", 35.68, 139.76):            "Dentist",
		modeltest.At("Средняя школа № 907", 53.9, 27.56): "School",
		modeltest.At("مسجد النور الكبير", 30.04, 31.24):  "Place of Worship",
		modeltest.At("한빛약국", 37.57, 126.98):              "Pharmacy",
		modeltest.At("โรงเรียนบ้านสวน", 13.75, 100.5):    "School",

		// A chain, and a language with few places to learn from.
		modeltest.At("Rossmann", 52.52, 13.4):      "Drugstore",
		modeltest.At("Apótek Velmo", 64.14, -21.9): "Pharmacy",

		// Most of the data's rows from Munich and Ottawa are food.
		modeltest.At("Metzgerei Huber", 48.137, 11.575):       "Butcher",
		modeltest.At("Lake Velmo Inn Hotel", 45.421, -75.697): "Hotel",

		// Most of the data's rows from AE, and most of those with hours, are food.
		{Name: "First Harbour Bank", Culture: modeltest.Culture("AE")}: "Bank",
		{Name: "First Harbour Bank", Hours: "Mo-Sa 09:00-21:00"}:       "Bank",
	} {
		if got := modeltest.TagsOf(t, m, place); got != want {
			t.Errorf("%+v has tags %q, want %q", place, got, want)
		}
	}
}

func TestStarterIgnoresLegalFormsAndBranchMarks(t *testing.T) {
	m := modeltest.Must(t, model.Starter)
	for place, mark := range map[vectorize.Place]string{
		modeltest.At("Marlow Grill", 40.7, -74):    ", Inc.",
		modeltest.At("Casa Verano", 40.7, -74):     " LLC",
		modeltest.At("Trattoria Velmo", 50, 9):     " GmbH & Co. KG",
		modeltest.At("Golden Heron", 52, -1):       " Ltd",
		modeltest.At("Leipomo Velmo", 60.2, 24.9):  " Oyj",
		modeltest.At("Marlow Pharmacy", 40.7, -74): " #0417 (Westside)",
	} {
		marked := place
		marked.Name += mark
		if got, want := modeltest.TagsOf(t, m, marked), modeltest.TagsOf(t, m, place); got != want {
			t.Errorf("%q has tags %q, but %q without the mark", marked.Name, got, want)
		}
	}
}

func TestAnswersDependOnNeitherBatchNorKernels(t *testing.T) {
	m, queries := modeltest.Must(t, model.Starter), modeltest.Queries(300)
	want := modeltest.Score(t, model.NewCPUScorer(m), queries...)
	for _, kernels := range cpu.Supported() {
		scorer := model.NewScorer(m, cpu.NewBackend(m.Network(), kernels))
		for i, query := range queries {
			if got := modeltest.Score(t, scorer, query)[0]; !reflect.DeepEqual(got, want[i]) {
				t.Fatalf("%s, %+v: got %v, want %v", kernels.Name, query, got, want[i])
			}
		}
	}
}

func TestThresholdAndTopKCutTheFullRanking(t *testing.T) {
	m := modeltest.Must(t, model.Starter)
	scorer := model.NewCPUScorer(m)
	rapid.Check(t, func(r *rapid.T) {
		place := vectorize.Place{Name: rapid.String().Draw(r, "name")}
		all := modeltest.Score(t, scorer, model.Query{Place: place, TopK: -1})[0].Tags
		if len(all) != len(m.Tags()) || !slices.IsSortedFunc(all, func(a, b model.ScoredTag) int { return cmp.Compare(b.Score, a.Score) }) {
			r.Fatalf("the full ranking is %v", all)
		}
		edge := float64(rapid.SampledFrom(all).Draw(r, "edge").Score)
		threshold := rapid.SampledFrom([]float64{edge, math.Nextafter(edge, 1), 0, 0.5, 1, math.NaN()}).Draw(r, "threshold")
		topK := rapid.SampledFrom([]int{-1, 0, 1, 5, 50, math.MaxInt}).Draw(r, "topK")

		want := slices.DeleteFunc(all, func(tag model.ScoredTag) bool { return !(float64(tag.Score) >= threshold) })
		if topK >= 0 {
			want = want[:min(topK, len(want))]
		}
		if got := modeltest.Score(t, scorer, model.Query{Place: place, Threshold: threshold, TopK: topK})[0].Tags; !slices.Equal(got, want) {
			r.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestScoresAreTheSigmoid(t *testing.T) {
	for logit := int32(-quant.MaxLogit); logit <= quant.MaxLogit; logit++ {
		want := 1 / (1 + math.Exp(-float64(logit)/quant.LogitUnit))
		if got := float64(model.ScoreOfLogit(logit)); math.Abs(got/want-1) > 1e-7 {
			t.Fatalf("score(%d) = %v, want %v", logit, got, want)
		}
	}
}

func TestScoreDoesNotAllocateForEachPlace(t *testing.T) {
	scorer, queries := model.NewCPUScorer(modeltest.Must(t, model.Starter)), modeltest.Queries(2000)
	answers := modeltest.Score(t, scorer, queries...)
	// The race detector makes pools drop a share of what they hold.
	if allocations := testing.AllocsPerRun(3, func() { _ = scorer.Score(queries, answers) }); allocations > float64(len(queries))/2 {
		t.Errorf("%v allocations", allocations)
	}
}

type failingBackend struct{ quant.Backend }

var errDevice = errors.New("the device failed")

func (failingBackend) Run(*quant.Batch) error { return errDevice }

func TestScoreReportsBackendErrors(t *testing.T) {
	m := modeltest.Must(t, model.Starter)
	scorer := model.NewScorer(m, failingBackend{cpu.NewBackend(m.Network(), cpu.Supported()[0])})
	for _, count := range []int{1, 500} {
		if err := scorer.Score(modeltest.Queries(count), make([]model.Answer, count)); !errors.Is(err, errDevice) {
			t.Errorf("%d queries: error %v", count, err)
		}
	}
}

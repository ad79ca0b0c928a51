package model

import (
	"cmp"
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/pgtags/pgtags/internal/test/seeded"
	"github.com/pgtags/pgtags/model/cpu"
	"github.com/pgtags/pgtags/model/quant"
	"github.com/pgtags/pgtags/vectorize"
)

func inventedQueries(count int) []Query {
	queries := make([]Query, count)
	for i, e := range inventedExamples(count) {
		queries[i] = Query{Place: e.Place, Threshold: []float64{0.5, 0.5, 0, 0.01}[i%4], TopK: i%7 - 1}
	}
	return queries
}

func TestStarterTagsPlacesInManyScripts(t *testing.T) {
	m := must(t, Starter)
	for place, want := range map[vectorize.Place]string{
		{Name: "Zentral Apotheke"}:             "Pharmacy",
		at("山川歯科医院", 35.68, 139.76):            "Dentist",
		at("Средняя школа № 907", 53.9, 27.56): "School",
		at("مسجد النور الكبير", 30.04, 31.24):  "Place of Worship",
		at("한빛약국", 37.57, 126.98):              "Pharmacy",
		at("โรงเรียนบ้านสวน", 13.75, 100.5):    "School",

		// Most of the data's rows from AE, and most of those with hours, are food.
		{Name: "First Harbour Bank", Culture: culture("AE")}:     "Bank",
		{Name: "First Harbour Bank", Hours: "Mo-Sa 09:00-21:00"}: "Bank",
	} {
		if got := tagsOf(t, m, place); got != want {
			t.Errorf("%+v has tags %q, want %q", place, got, want)
		}
	}
}

func TestAnswersDependOnNeitherBatchNorKernels(t *testing.T) {
	m, queries := must(t, Starter), inventedQueries(300)
	want := score(t, NewCPUScorer(m), queries...)
	for _, kernels := range cpu.Supported() {
		scorer := NewScorer(m, cpu.NewBackend(m.Network(), kernels))
		for i, query := range queries {
			if got := score(t, scorer, query)[0]; !reflect.DeepEqual(got, want[i]) {
				t.Fatalf("%s, %+v: got %v, want %v", kernels.Name, query, got, want[i])
			}
		}
	}
}

func TestThresholdAndTopKCutTheFullRanking(t *testing.T) {
	m := must(t, Starter)
	scorer := NewCPUScorer(m)
	rapid.Check(t, func(r *rapid.T) {
		place := vectorize.Place{Name: rapid.String().Draw(r, "name")}
		all := score(t, scorer, Query{Place: place, TopK: -1})[0].Tags
		if len(all) != len(m.Tags()) || !slices.IsSortedFunc(all, func(a, b ScoredTag) int { return cmp.Compare(b.Score, a.Score) }) {
			r.Fatalf("the full ranking is %v", all)
		}
		edge := float64(rapid.SampledFrom(all).Draw(r, "edge").Score)
		threshold := rapid.SampledFrom([]float64{edge, math.Nextafter(edge, 1), 0, 0.5, 1, math.NaN()}).Draw(r, "threshold")
		topK := rapid.SampledFrom([]int{-1, 0, 1, 5, 50, math.MaxInt}).Draw(r, "topK")

		want := slices.DeleteFunc(all, func(tag ScoredTag) bool { return !(float64(tag.Score) >= threshold) })
		if topK >= 0 {
			want = want[:min(topK, len(want))]
		}
		if got := score(t, scorer, Query{place, threshold, topK})[0].Tags; !slices.Equal(got, want) {
			r.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestScoresAreTheSigmoid(t *testing.T) {
	for logit := int32(-maxLogit); logit <= maxLogit; logit++ {
		want := 1 / (1 + math.Exp(-float64(logit)/quant.LogitUnit))
		if got := float64(scoreTable().score(logit)); math.Abs(got/want-1) > 1e-7 {
			t.Fatalf("score(%d) = %v, want %v", logit, got, want)
		}
	}
}

func TestScoreDoesNotAllocateForEachPlace(t *testing.T) {
	scorer, queries := NewCPUScorer(must(t, Starter)), inventedQueries(2000)
	answers := score(t, scorer, queries...)
	// The race detector makes pools drop a share of what they hold.
	if allocations := testing.AllocsPerRun(3, func() { _ = scorer.Score(queries, answers) }); allocations > float64(len(queries))/2 {
		t.Errorf("%v allocations", allocations)
	}
}

type failingBackend struct{ quant.Backend }

var errDevice = errors.New("the device failed")

func (failingBackend) Run(*quant.Batch) error { return errDevice }

func TestScoreReportsBackendErrors(t *testing.T) {
	m := must(t, Starter)
	scorer := NewScorer(m, failingBackend{cpu.NewBackend(m.Network(), cpu.Supported()[0])})
	for _, count := range []int{1, 500} {
		if err := scorer.Score(inventedQueries(count), make([]Answer, count)); !errors.Is(err, errDevice) {
			t.Errorf("%d queries: error %v", count, err)
		}
	}
}

func TestDictionaryFindsOnlyFrequentKeys(t *testing.T) {
	key := func(i int) []uint32 { return []uint32{uint32(i+1) * 2654435761} }
	counter := newKeyCounter(1000)
	for i := range 1000 {
		for range 1 + i%2 {
			counter.add(key(i))
		}
	}
	d, _ := newDictionary(counter.frequent(2), 1<<20)
	taken := map[int32]bool{}
	for i := range 1000 {
		rows := d.appendRows(nil, key(i))
		if len(rows) != i%2 || len(rows) == 1 && (taken[rows[0]] || int(rows[0]) >= d.rows()) {
			t.Fatalf("key %d has rows %v", i, rows)
		}
		for _, row := range rows {
			taken[row] = true
		}
	}
}

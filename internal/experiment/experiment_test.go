package experiment

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/eval"
)

func TestStratifyKeepsEachTagsShares(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	examples := make([]model.Example, 10_000)
	for i := range examples {
		for range random.IntN(4) { // some have no tag, and some the same twice
			examples[i].Tags = append(examples[i].Tags, fmt.Sprint(int(math.Exp(7*random.Float64()))))
		}
	}
	parts := Stratify(examples, 1)
	counts := map[string][partCount]int{}
	for i, e := range examples {
		for _, tag := range slices.Compact(slices.Sorted(slices.Values(append(e.Tags, "all")))) {
			count := counts[tag]
			count[parts[i]]++
			counts[tag] = count
		}
	}
	sum := 0.0
	for tag, count := range counts {
		total := float64(count[Train] + count[Dev] + count[Test])
		for part, share := range []float64{0.7, 0.2, 0.1} {
			// Rarer tags place some of a tag's rows. A random split would be off by up to 50.
			off := math.Abs(float64(count[part]) - share*total)
			if sum += off; off > 4+total/1000 {
				t.Errorf("tag %s is split %v", tag, count)
			}
		}
	}
	if mean := sum / float64(len(counts)) / float64(partCount); mean > 0.5 {
		t.Errorf("a tag's part is off by %.2f rows on average", mean)
	}
	if !slices.Equal(parts, Stratify(examples, 1)) || slices.Equal(parts, Stratify(examples, 2)) {
		t.Error("the seed does not decide the split")
	}
}

func TestSummarizeDropsOnlyOutliers(t *testing.T) {
	for _, c := range []struct {
		values []float64
		want   Statistic
	}{
		{[]float64{7}, Statistic{7, 0, 1}},
		{[]float64{3, 1, 2}, Statistic{2, 1, 3}},
		{[]float64{-50, 1, 2, 3, 50}, Statistic{2, 1, 3}},
		{[]float64{-2, 1, 2, 3, 6}, Statistic{2, math.Sqrt(8.5), 5}}, // on the fences
	} {
		if got := summarize(c.values); got != c.want {
			t.Errorf("%v: got %+v, want %+v", c.values, got, c.want)
		}
	}
}

func TestTables(t *testing.T) {
	run := func(architecture string, f1 float64, tags ...eval.TagScores) Result {
		all := eval.Subset{Examples: 100, Default: eval.Scores{F1: f1}}
		return Result{Architecture: architecture, Evaluation: &eval.Evaluation{Subset: all, Unseen: &eval.Subset{}}, Tags: tags}
	}
	tag := func(name string, truths, right, wrong int) eval.TagScores {
		return eval.TagScores{
			Tag: name, Counts: eval.Counts{Truths: truths, Right: right, Wrong: wrong},
			Rates: eval.Rates{Precision: float64(right) / float64(max(right+wrong, 1)), F1: 2 * float64(right) / float64(right+wrong+truths)},
		}
	}
	tables, err := NewTables([]Result{
		run("base", 0.5, tag("Ramen", 10, 5, 5), tag("Lucky", 10, 0, 0), tag("Worse", 10, 9, 1)),
		run("other", 0.6, tag("Ramen", 10, 10, 0), tag("Lucky", 10, 1, 0), tag("Worse", 10, 5, 5), tag("Rare", 9, 9, 0)),
		run("other", 0.7, tag("Ramen", 10, 5, 5), tag("Lucky", 10, 1, 0), tag("Worse", 10, 5, 5), tag("Rare", 9, 9, 0)),
	}, "")
	if err != nil {
		t.Fatal(err)
	}
	text := tables.Markdown()
	if !strings.Contains(text, "65.00 ± 7.07") || !strings.Contains(text, "Ramen (+0.25, +0.25)") || strings.Count(text, "(+") != 1 {
		t.Errorf("got\n%s", text)
	}
}

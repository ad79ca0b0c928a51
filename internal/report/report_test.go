package report_test

import (
	"bytes"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/report"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/eval"
	"github.com/pgtags/pgtags/model/insight"
	"github.com/pgtags/pgtags/vectorize"
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func find[T any](t *testing.T, items []T, wanted func(T) bool) T {
	t.Helper()
	i := slices.IndexFunc(items, wanted)
	if i < 0 {
		t.Fatalf("not found in %+v", items)
	}
	return items[i]
}

// hiddenTags counts those with a prefix that the completion test hides in inventedPlaces.
func hiddenTags(prefix string) (count int) {
	for _, e := range inventedPlaces() {
		_, hidden := eval.Hide(e.Place, e.Tags)
		for _, tag := range hidden {
			if strings.HasPrefix(tag, prefix) {
				count++
			}
		}
	}
	return count
}

func TestEachSectionHasTheRightFigures(t *testing.T) {
	r := build(t, inventedPlaces(), inventedTree(t))

	t.Run("summary", func(t *testing.T) {
		s := r.Summary
		equal(t, "counts", []int{s.Rows, s.WithHours, s.StoredTags, s.Additions, s.PlacesGaining}, []int{72, 25, 82, 21, 21})
		equal(t, "classification", []float64{s.Classification.Precision, s.Classification.Recall}, []float64{80.0 / 101, 80.0 / 82})
		// Only the places with two tags can have one hidden, and the rule finds it. No stored tag counts as an addition.
		equal(t, "completion", s.Completion.Counts, eval.Counts{Right: hiddenTags(""), Wrong: 21, Truths: hiddenTags("")})
		for threshold, want := range map[float64]int{0.25: 51, 0.26: 21, 0.5: 21, 0.88: 1, 0.94: 0} {
			equal(t, "additions", find(t, s.AdditionsCurve, func(p report.AdditionsAt) bool { return p.Threshold == threshold }).Additions, want)
		}
		equal(t, "countries", s.Countries[:2], []report.Count{{Name: "IT", Count: 30}, {Name: "FR", Count: 15}})
		equal(t, "scripts", s.Scripts, []report.Count{{Name: "Latin", Count: 57}, {Name: "Han", Count: 15}})
		equal(t, "Pizza", find(t, r.Tags, func(tag report.TagRow) bool { return tag.Name == "Pizza" }),
			report.TagRow{
				Name: "Pizza", InModel: true, Stored: 10, Gains: 20, Precision: new(1.0 / 3), Recall: new(1.0), F1: new(0.5),
				AdditionsRight: new(float64(hiddenTags("Pizza")) / float64(hiddenTags("Pizza")+20)),
			})
		equal(t, "an unknown tag", find(t, r.Tags, func(tag report.TagRow) bool { return tag.Name == markupTag }),
			report.TagRow{Name: markupTag, Stored: 1, Recall: new(0.0), F1: new(0.0)})
	})

	t.Run("additions", func(t *testing.T) {
		equal(t, "count", len(r.Additions), 21)
		equal(t, "Bank", find(t, r.Additions, func(a report.Addition) bool { return a.Predicted == "Bank" }),
			report.Addition{Name: markupName, Country: "AU", Position: "-25.0000, 134.0000", Stored: "Cafe", Predicted: "Bank", Score: 0.9375})
	})

	t.Run("map", func(t *testing.T) {
		bank := find(t, r.Maps, func(m report.TagMap) bool { return m.Tag == "Bank" })
		equal(t, "have it", len(bank.Has.Names), 10)
		equal(t, "would gain it", bank.Gains, report.Layer{
			Total: 1, Names: []string{markupName}, Stored: []string{"Cafe"}, Lats: []float64{-25}, Lons: []float64{134}, Scores: []float64{0.94},
		})
	})

	t.Run("category map", func(t *testing.T) {
		families := map[string]string{}
		for _, cluster := range r.Categories.Clusters {
			families[cluster.Tag] = cluster.Family
			left := slices.DeleteFunc(slices.Clone(cluster.Places), func(p report.NamedPoint) bool { return p.X > cluster.X })
			right := slices.DeleteFunc(slices.Clone(cluster.Places), func(p report.NamedPoint) bool { return p.X < cluster.X })
			if 2*min(len(left), len(right)) < len(cluster.Places) {
				t.Errorf("%s is not at its median", cluster.Tag)
			}
		}
		equal(t, "the tags of five places", families,
			map[string]string{"Restaurant": "Food", "Asian": "Food", "Ramen": "Food", "Pizza": "Snacks", "Bank": "Services"})
		pair := r.Categories.Pairs[0]
		equal(t, "closest pair", pair.Paths, []string{"Food › Restaurant", "Snacks › Pizza"})
		equal(t, "its distance", pair.Distance, 4)
		if slices.ContainsFunc(r.Categories.Pairs, func(p report.Pair) bool { return p.Distance < 4 }) {
			t.Errorf("a pair is near in the tree: %+v", r.Categories.Pairs)
		}
	})

	t.Run("hours", func(t *testing.T) {
		want := report.WeekOfTag{Tag: "Pizza", Country: "IT", Places: 10}
		want.Open[11], want.Open[12], want.Open[13] = 50, 100, 100
		equal(t, "week", find(t, r.Weeks, func(w report.WeekOfTag) bool { return w.Tag == "Pizza" && w.Country == "IT" }), want)
	})

	t.Run("cultures", func(t *testing.T) {
		equal(t, "tags that depend on culture", len(r.Cultures.Rows), 2)
		ramen := find(t, r.Cultures.Rows, func(row insight.CultureRow) bool { return row.Tag == "Ramen" })
		equal(t, "Ramen in Japan", ramen.Cells[slices.Index(r.Cultures.Cultures, "JP")].Mark, 1)
		equal(t, "noodle", find(t, r.Words, func(w report.Word) bool { return w.Word == "noodle" }).Countries, []report.WordInCountry{
			{Country: "FR", Places: 15, Tags: []report.Count{{Name: "Asian", Count: 15}}},
			{Country: "JP", Places: 15, Tags: []report.Count{{Name: "Ramen", Count: 15}}},
		})
	})

	t.Run("page", func(t *testing.T) {
		page := render(t, r)
		for _, markup := range []string{"<script>document", "<img", "<b>Tag", "<i>Places"} {
			if bytes.Contains(page, []byte(markup)) {
				t.Errorf("the page holds %s unescaped", markup)
			}
		}
		if bytes.Contains(page, []byte("smaller area")) {
			t.Error("the page calls a whole map a sample")
		}
		if !bytes.Equal(page, render(t, build(t, inventedPlaces(), inventedTree(t)))) {
			t.Error("a second run gave another page")
		}
	})
}

func TestDoubtsAreTheScorersConflictsOnceForEachChain(t *testing.T) {
	place := func(name string, tags ...string) model.Example {
		return model.Example{Place: vectorize.Place{Name: name}, Tags: tags}
	}
	r := build(t, []model.Example{
		place("Pizzeria Vexa", "Cafe", "Bank"), place("pizzeria vexa", "Cafe", "Bank"), place("Bank Vexa", "Cafe"),
		place("Bank with an unknown tag", "Lender"), place("Bank without tags"), place("Bank that is one", "Bank"),
	}, nil)
	equal(t, "doubts", r.Doubts, []report.Doubt{
		{Addition: report.Addition{Name: "Bank Vexa", Stored: "Cafe", Predicted: "Bank", Score: 0.9375}, Doubted: "Cafe"},
		{Addition: report.Addition{Name: "Pizzeria Vexa", Stored: "Cafe, Bank", Predicted: "Pizza", Score: 0.875}, Doubted: "Bank"},
	})
}

func TestTheModelsTreeServesByDefault(t *testing.T) {
	categories := build(t, inventedPlaces(), nil).Categories
	equal(t, "Ramen's family", find(t, categories.Clusters, func(c report.Cluster) bool { return c.Tag == "Ramen" }).Family, "Cuisine")
}

func TestPlacesWithoutTagsCountUnderPredictedOnes(t *testing.T) {
	places := inventedPlaces()
	for i := range places {
		places[i].Tags = nil
	}
	r := build(t, places, nil)
	equal(t, "labelled and additions", []int{r.Summary.Labelled, r.Summary.Additions, r.Summary.FirstTags}, []int{0, 101, 101})
	equal(t, "tests", []*report.Test{r.Summary.Completion, r.Summary.Classification}, []*report.Test{nil, nil})
	equal(t, "first tag", r.Tags[0], report.TagRow{Name: "Pizza", InModel: true, Gains: 30})
	equal(t, "clusters", len(r.Categories.Clusters), 5)
	equal(t, "first week", r.Weeks[0].Tag, "Ramen")
}

func TestALargeLayerIsSampledEvenly(t *testing.T) {
	const count = 20_000
	places := make([]model.Example, count)
	for i := range places {
		places[i] = model.Example{Place: vectorize.Place{Name: "Bank", Lat: 60 * float64(i) / count, HasPosition: true}, Tags: []string{"Cafe"}}
	}
	r := build(t, places, nil)
	page := strings.Join(strings.Fields(string(render(t, r))), " ")
	for _, want := range []string{"more than 5,000 places is shown by a random sample", "sample of 1,000 of the 20,000 additions"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page does not say %q", want)
		}
	}
	layer := r.Maps[0].Has
	slices.Sort(layer.Lats)
	if median := layer.Lats[len(layer.Lats)/2]; layer.Total != count || len(layer.Lats) != 5000 || math.Abs(median-30) > 1.5 {
		t.Errorf("%d of %d places, with a median latitude of %v", len(layer.Lats), layer.Total, median)
	}
}

package report_test

import (
	"bytes"
	"fmt"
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

func tagOf(t *testing.T, r *report.Report, name string) report.TagRow {
	t.Helper()
	return find(t, r.Tags, func(tag report.TagRow) bool { return tag.Name == name })
}

// countsOf reads a test at the default threshold.
func countsOf(test *report.Test) eval.Counts {
	return eval.Counts{Right: test.Right.At(0.5), Wrong: test.Wrong.At(0.5), Truths: test.Truths}
}

func describePlace(r *report.Report, i int) string {
	p := &r.Places
	return fmt.Sprint(p.IDs[i], "|", p.Names[i], "|", p.TagLists[p.Stored[i]], "|", p.Countries[i], "|", p.Lats[i], p.Lons[i])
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
		equal(t, "counts", []int{s.Rows, s.WithHours, s.StoredTags, s.Additions.At(0.5), s.PlacesGaining.At(0.5)}, []int{72, 25, 82, 21, 21})
		equal(t, "classification", countsOf(s.Classification), eval.Counts{Right: 80, Wrong: 21, Truths: 82})
		// Only the places with two tags can have one hidden, and the rule finds it. No stored tag counts as an addition.
		equal(t, "completion", countsOf(s.Completion), eval.Counts{Right: hiddenTags(""), Wrong: 21, Truths: hiddenTags("")})
		for threshold, want := range map[float64]int{0.25: 51, 0.26: 21, 0.5: 21, 0.88: 1, 0.94: 0} {
			equal(t, "additions", s.Additions.At(threshold), want)
		}
		equal(t, "countries", s.Countries[:2], []report.Count{{Name: "IT", Count: 30}, {Name: "FR", Count: 15}})
		equal(t, "scripts", s.Scripts, []report.Count{{Name: "Latin", Count: 57}, {Name: "Han", Count: 15}})
		pizza := tagOf(t, r, "Pizza")
		equal(t, "Pizza", []int{pizza.Stored, pizza.Gains.At(0.87), pizza.Gains.At(0.88)}, []int{10, 20, 0})
		equal(t, "its tests", []eval.Counts{countsOf(pizza.Completion), countsOf(pizza.Classification)},
			[]eval.Counts{{Right: hiddenTags("Pizza"), Wrong: 20, Truths: hiddenTags("Pizza")}, {Right: 10, Wrong: 20, Truths: 10}})
		unknown := tagOf(t, r, markupTag)
		equal(t, "in the model", []bool{pizza.InModel, unknown.InModel}, []bool{true, false})
		equal(t, "an unknown tag", countsOf(unknown.Classification), eval.Counts{Truths: 1})
	})

	t.Run("places", func(t *testing.T) {
		bank := tagOf(t, r, "Bank")
		equal(t, "have it", len(bank.Holders), 10)
		equal(t, "scores", bank.Scores, []int{937})
		equal(t, "would gain it", describePlace(r, bank.Candidates[0]), "071|"+markupName+"|Cafe|AU|-25 134")
		equal(t, "additions at a lower threshold", tagOf(t, r, "Cafe").Scores, slices.Repeat([]int{250}, 30))
		equal(t, "each place once", len(r.Places.Names), 72)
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
		equal(t, "closest pair", pair.Tags, [2]string{"Restaurant", "Pizza"})
		equal(t, "the path of the first tag", r.Categories.Clusters[0].Path, []string{"Food", "Restaurant"})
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
		equal(t, "noodle", find(t, r.Words, func(w report.Word) bool { return w.Spellings[0] == "noodle" }).Countries, []report.WordInCountry{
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
		if !bytes.Equal(page, render(t, build(t, inventedPlaces(), inventedTree(t)))) {
			t.Error("a second run gave another page")
		}
	})
}

func TestDoubtsAreTheScorersConflictsStrongestFirst(t *testing.T) {
	place := func(name string, tags ...string) model.Example {
		return model.Example{Place: vectorize.Place{Name: name}, Tags: tags}
	}
	r := build(t, []model.Example{
		place("Pizzeria Vexa", "Cafe", "Bank"), place("pizzeria vexa", "Cafe", "Bank"), place("Bank Vexa", "Cafe"),
		place("Bank with an unknown tag", "Lender"), place("Bank without tags"), place("Bank that is one", "Bank"),
	}, nil)
	var doubts []string
	for _, d := range r.Doubts {
		doubts = append(doubts, fmt.Sprint(r.Places.IDs[d.Place], " ", d.Doubted, " ", d.Likelier, " ", d.Score))
	}
	equal(t, "doubts", doubts, []string{"003 Cafe Bank 937", "001 Bank Pizza 875", "002 Bank Pizza 875"})
}

func TestAWordIgnoresAccentsAndShowsTheTellingCountriesFirst(t *testing.T) {
	var places []model.Example // invented
	add := func(count int, name string, lat, lon float64, tag string) {
		place := vectorize.Place{Name: name, Lat: lat, Lon: lon, HasPosition: true}
		places = append(places, slices.Repeat([]model.Example{{Place: place, Tags: []string{tag}}}, count)...)
	}
	for i, capital := range [][2]float64{{52.5, 13.4}, {41.9, 12.5}, {40.4, -3.7}, {52.2, 21}, {48.2, 16.4}, {35.7, 139.7}, {48.8, 2.3}} {
		add(20-i, "Hotel", capital[0], capital[1], "Hotel")
	}
	add(4, "Ho\u0302tel Hôtel", 48.8, 2.3, "Hotel")
	add(5, "HOTEL", 28.6, 77.2, "Restaurant")
	words := build(t, places, nil).Words
	var countries []string
	for _, c := range words[0].Countries {
		countries = append(countries, fmt.Sprint(c.Country, c.Places))
	}
	equal(t, "words", len(words), 1)
	equal(t, "spellings", words[0].Spellings, []string{"hotel", "hôtel"})
	equal(t, "countries", countries, []string{"DE20", "IN5", "IT19", "ES18", "FR18", "PL17", "AT16", "JP15"})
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
	equal(t, "labelled and additions", []int{r.Summary.Labelled, r.Summary.Additions.At(0.5), r.Summary.FirstTags.At(0.5)}, []int{0, 101, 101})
	equal(t, "tests", []*report.Test{r.Summary.Completion, r.Summary.Classification}, []*report.Test{nil, nil})
	equal(t, "first tag", fmt.Sprint(r.Tags[0].Name, r.Tags[0].Gains.At(0.5)), "Pizza30")
	equal(t, "clusters", len(r.Categories.Clusters), 5)
	equal(t, "first week", r.Weeks[0].Tag, "Ramen")
}

func TestALargeTagIsSampledEvenlyAndARareOneIsWhole(t *testing.T) {
	const count = 20_000
	places := make([]model.Example, 0, count+1)
	for i := range count {
		places = append(places, model.Example{Place: vectorize.Place{Name: "Bank", Lat: 60 * float64(i) / count, HasPosition: true}, Tags: []string{"Cafe"}})
	}
	r := build(t, append(places, model.Example{Place: vectorize.Place{Name: "Noodle"}}), nil)
	if page := render(t, r); !bytes.Contains(page, []byte("15,000 strongest of 20,000 doubts")) {
		t.Error("the page does not say that it lacks some doubts")
	}
	equal(t, "the rare tag's examples", len(tagOf(t, r, "Asian").Candidates), 1)
	for _, indexes := range [][]int{tagOf(t, r, "Cafe").Holders, tagOf(t, r, "Bank").Candidates} {
		var lats []float64
		for _, i := range indexes {
			lats = append(lats, r.Places.Lats[i])
		}
		slices.Sort(lats)
		if median := lats[len(lats)/2]; len(lats) != 5000 || math.Abs(median-30) > 1.5 {
			t.Errorf("%d places, with a median latitude of %v", len(lats), median)
		}
	}
}

package model_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/cpu"
	"github.com/pgtags/pgtags/model/internal/modeltest"
	"github.com/pgtags/pgtags/model/quant"
	"github.com/pgtags/pgtags/model/tagtree"
	"github.com/pgtags/pgtags/model/train"
	"github.com/pgtags/pgtags/vectorize"
)

// ambiguousModel has learnt these rules. A "Bank" is a Bank. "Roma" is most often a Shoe Store,
// and else a Restaurant with Pizza and Italian. "Zio" is most often a Restaurant, which most
// often serves Pasta, and else a Shoe Store.
var ambiguousModel = sync.OnceValues(func() (*model.Model, error) {
	random := rand.New(rand.NewPCG(1, 1))
	examples := make([]model.Example, 3000)
	for i := range examples {
		e := &examples[i]
		e.Place.Name = []string{"Zio", "Roma", "Bank"}[i%3]
		switch {
		case e.Place.Name == "Bank":
			e.Tags = []string{"Bank"}
		case (random.IntN(4) == 0) == (e.Place.Name == "Zio"):
			e.Tags = []string{"Shoe Store"}
		case e.Place.Name == "Roma":
			e.Tags = []string{"Restaurant", "Pizza", "Italian"}
		default:
			e.Tags = []string{"Restaurant", []string{"Pasta", "Pasta", "Pasta", "Kebab"}[random.IntN(4)]}
		}
	}
	return train.Train(context.Background(), modeltest.Stream(examples[:1000]), train.Options{Seed: 1, Dev: modeltest.Stream(examples)})
})

func released(t testing.TB) *model.Model {
	return modeltest.Must(t, func() (*model.Model, error) { return model.Load(version1) })
}

func names(m *model.Model, tags []model.ScoredTag) []string {
	var names []string
	for _, tag := range tags {
		names = append(names, m.Tags()[tag.Tag])
	}
	return names
}

func TestKnownTagsSteerTheAdditions(t *testing.T) {
	m := modeltest.Reloaded(t, modeltest.Must(t, ambiguousModel))
	scorer := model.NewCPUScorer(m)
	for _, c := range []struct{ name, known, want string }{
		{"Roma", "", "Shoe Store"},
		{"Roma", "Shoe Store", ""},
		{"Roma", "Restaurant", "Italian,Pizza"},
		{"Roma", "Food and Drink", "Italian,Pizza,Restaurant"},
		{"Roma", "Pizza,Trattoria,Pizza", "Italian,Restaurant"},
		{"Zio", "Restaurant", "Pasta"},
		{"Zio", "Restaurant,Kebab", ""},
		{"Roma", " restaurant", "Italian,Pizza"},
		{"Roma", "Trattoria", "Shoe Store"},
	} {
		query := model.Query{Place: vectorize.Place{Name: c.name}, Known: strings.Split(c.known, ","), Threshold: 0.5, TopK: -1}
		got := slices.Sorted(slices.Values(names(m, modeltest.Score(t, scorer, query)[0].Tags)))
		if strings.Join(got, ",") != c.want {
			t.Errorf("%s with %q gains %q, want %q", c.name, c.known, got, c.want)
		}
	}
}

// drawQuery favours the tags that the model would give the place, since those reach the most rules.
func drawQuery(t *testing.T, r *rapid.T, m *model.Model, scorer model.Scorer) model.Query {
	query := model.Query{
		Place:     vectorize.Place{Name: rapid.SampledFrom([]string{"Zio", "Roma", "Bank", "Sushi Corner", "Pizzeria Roma", "Hotel Post", ""}).Draw(r, "name")},
		Threshold: rapid.SampledFrom([]float64{0, 0.001, 0.05, 0.2, 0.35, 0.5, 0.9, 1}).Draw(r, "threshold"),
		TopK:      rapid.SampledFrom([]int{-1, -1, 0, 1, 2, 3, 1000}).Draw(r, "topK"),
		Group:     rapid.SampledFrom([]string{"", "", "", "Cuisine", "food and drink"}).Draw(r, "group"),
	}
	likely := names(m, modeltest.Score(t, scorer, model.Query{Place: query.Place, TopK: 4})[0].Tags)
	tag := rapid.OneOf(rapid.SampledFrom(likely), rapid.SampledFrom(m.Tags()), rapid.SampledFrom([]string{"Cuisine", "Food and Drink", "Vault"}))
	query.Known = rapid.SliceOfN(tag, 0, 3).Draw(r, "known")
	return query
}

func checkEachModel(t *testing.T, property func(*rapid.T, *model.Model, model.Query, func(model.Query) model.Answer)) {
	for _, m := range []*model.Model{modeltest.Must(t, ambiguousModel), modeltest.Must(t, model.Starter), released(t)} {
		scorer := model.NewCPUScorer(m)
		rapid.Check(t, func(r *rapid.T) {
			for range 10 {
				property(r, m, drawQuery(t, r, m, scorer), func(q model.Query) model.Answer { return modeltest.Score(t, scorer, q)[0] })
			}
		})
	}
}

func TestASecondRunAddsNothing(t *testing.T) {
	checkEachModel(t, func(r *rapid.T, m *model.Model, query model.Query, score func(model.Query) model.Answer) {
		added := names(m, score(query).Tags)
		if slices.ContainsFunc(added, func(tag string) bool { return slices.Contains(query.Known, tag) }) {
			r.Fatalf("%+v gains %q", query, added)
		}
		query.Known = append(query.Known, added...)
		if again := score(query).Tags; len(again) > 0 {
			r.Fatalf("after %q, %+v gains %q", added, query, names(m, again))
		}
	})
}

func TestOrderAndRepeatsOfKnownTagsChangeNothing(t *testing.T) {
	checkEachModel(t, func(r *rapid.T, _ *model.Model, query model.Query, score func(model.Query) model.Answer) {
		want := score(query)
		query.Known = rapid.Permutation(slices.Concat(query.Known, query.Known, []string{"no such tag"})).Draw(r, "order")
		if got := score(query); !slices.Equal(got.Tags, want.Tags) || got.GroupScore != want.GroupScore {
			r.Fatalf("%+v: got %v, want %v", query, got, want)
		}
	})
}

func TestCandidatesGiveTheAdditionsAtEveryThreshold(t *testing.T) {
	checkEachModel(t, func(r *rapid.T, _ *model.Model, query model.Query, score func(model.Query) model.Answer) {
		want, threshold := score(query).Tags, query.Threshold
		query.Kind, query.Threshold = model.Candidates, min(threshold, 0.01)
		candidates := score(query)
		if got := candidates.At(threshold); !slices.Equal(got, want) {
			r.Fatalf("%+v at %v: got %v, want %v", query, threshold, got, want)
		}
	})
}

func TestOwnGuessDoesNotVouchForAnother(t *testing.T) {
	m := modeltest.Must(t, ambiguousModel)
	scorer := model.NewCPUScorer(m)
	query := model.Query{Place: vectorize.Place{Name: "Zio"}, TopK: 2}
	alone := modeltest.Score(t, scorer, query)[0].Tags
	query.Known = []string{"Restaurant"}
	told := modeltest.Score(t, scorer, query)[0].Tags
	if got := names(m, slices.Concat(alone, told)); !slices.Equal(got, []string{"Restaurant", "Pasta", "Pasta"}) || told[0].Score <= alone[1].Score {
		t.Fatalf("alone %v, and told %v", alone, told)
	}
	query.Threshold = math.Nextafter(float64(alone[1].Score), 1) // which the place alone reaches only as a Restaurant
	if got := modeltest.Score(t, scorer, query)[0].Tags; len(got) > 0 {
		t.Errorf("got %v", got)
	}
}

func TestReleasedModelOnlyLeavesKnownTagsOut(t *testing.T) {
	m := released(t)
	scorer := model.NewCPUScorer(m)
	rapid.Check(t, func(r *rapid.T) {
		query := drawQuery(t, r, m, scorer)
		query.Group = ""
		answers := modeltest.Score(t, scorer, query, model.Query{Place: query.Place, Threshold: query.Threshold, TopK: query.TopK})
		want := slices.DeleteFunc(answers[1].Tags, func(tag model.ScoredTag) bool { return slices.Contains(query.Known, m.Tags()[tag.Tag]) })
		if !slices.Equal(answers[0].Tags, want) {
			r.Fatalf("%+v: got %v, want %v", query, answers[0].Tags, want)
		}
	})
}

// unfocused ranks every tag, as the GPU does.
type unfocused struct{ quant.Backend }

func (b unfocused) Run(batch *quant.Batch) error {
	focuses := batch.Focuses
	batch.Focuses = nil
	defer func() { batch.Focuses = focuses }()
	return b.Backend.Run(batch)
}

func TestCompletionDependsOnNeitherBatchNorBackend(t *testing.T) {
	m := modeltest.Must(t, ambiguousModel)
	queries := make([]model.Query, 700)
	for i := range queries {
		queries[i] = model.Query{
			Place: vectorize.Place{Name: []string{"Zio", "Roma", "Bank"}[i%3]}, Known: m.Tags()[i%4:][:i%5],
			Group: []string{"", "Cuisine"}[i%2], Threshold: float64(i%11) / 100, TopK: -1, Kind: model.Kind(i / 7 % 3),
		}
	}
	want := modeltest.Score(t, model.NewCPUScorer(m), queries...)
	for _, kernels := range cpu.Supported() {
		scorer := model.NewScorer(m, unfocused{cpu.NewBackend(m.Network(), kernels)})
		for i, query := range queries {
			if got := modeltest.Score(t, scorer, query)[0]; fmt.Sprint(got) != fmt.Sprint(want[i]) {
				t.Fatalf("%s, %+v: got %v, want %v", kernels.Name, query, got, want[i])
			}
		}
	}
}

func TestGroups(t *testing.T) {
	m := modeltest.Must(t, ambiguousModel)
	scorer := model.NewCPUScorer(m)
	for _, c := range []struct {
		name, known, group, best string
		score                    float64
	}{
		{"Roma", "", "shop", "Shoe Store", 0.75},
		{"Zio", "", " Cuisine", "Pasta", 0.75},
		{"Zio", "Restaurant", "Cuisine", "Pasta", 1},
		{"Zio", "Restaurant", "Shop", "Shoe Store", 0},
		{"Bank", "Kebab", "Cuisine", "", 1},
		{"Bank", "Shop", "Shop", "Shoe Store", 1},
		{"Bank", "Florist", "Shop", "Shoe Store", 1}, // in the tree, though not in the vocabulary
	} {
		got := modeltest.Score(t, scorer, model.Query{Place: vectorize.Place{Name: c.name}, Known: []string{c.known}, Group: c.group, TopK: 1})[0]
		if strings.Join(names(m, got.Tags), ",") != c.best || math.Abs(float64(got.GroupScore)-c.score) > 0.2 {
			t.Errorf("%+v: got %v", c, got)
		}
	}
	for _, group := range []string{"Shoe Store", "Travel", "Nonsense"} {
		if err := scorer.Score([]model.Query{{Group: group}}, make([]model.Answer, 1)); !errors.Is(err, model.ErrUnknownGroup) || !strings.Contains(err.Error(), group) {
			t.Errorf("%s: error %v", group, err)
		}
	}
}

func TestAModelCarriesItsOwnTree(t *testing.T) {
	tree, err := tagtree.New(map[string][]string{"Ramen Bar": {"Eatery"}, "Taqueria": {"eatery"}, "Eatery": {"Going Out"}, "Vault": {"Money"}})
	if err != nil {
		t.Fatal(err)
	}
	var examples []model.Example
	for _, tag := range []string{"Eatery", "Ramen Bar", "Taqueria", "Bank"} {
		examples = append(examples, model.Example{Place: vectorize.Place{Name: tag}, Tags: []string{tag}})
	}
	trained := func(tree *tagtree.Tree) *model.Taxonomy {
		return modeltest.Reloaded(t, modeltest.Must(t, func() (*model.Model, error) {
			return train.Train(t.Context(), modeltest.Stream(examples), train.Options{Tree: tree, Epochs: 1})
		})).Taxonomy()
	}
	if groups := trained(nil).Groups(); len(groups) > 0 {
		t.Errorf("without a tree, the groups are %q", groups)
	}
	examples[3].Unlabelled = []string{"going out"}
	taxonomy := trained(tree)
	tags, err := taxonomy.Group("Eatery")
	if err != nil || !slices.Equal(tags, []int32{1, 2, 3}) || !slices.Equal(taxonomy.Groups(), []string{"Eatery", "Going Out"}) {
		t.Errorf("Eatery has %v, and the groups are %q; error %v", tags, taxonomy.Groups(), err)
	}
	if parents := taxonomy.Tree().Parents("Taqueria"); !slices.Equal(parents, []string{"Eatery"}) {
		t.Errorf("parents = %q", parents)
	}
}

func TestConflicts(t *testing.T) {
	m := modeltest.Must(t, model.Starter)
	scorer := model.NewCPUScorer(m)
	for _, c := range []struct{ name, known, want string }{
		{"Zentral Apotheke", "Shoe Store", "Shoe Store>Pharmacy"},
		{"Zentral Apotheke", "Pharmacy", ""},
		{"Zentral Apotheke", "Vault", ""},
		{"Zio", "Shoe Store", ""},
		{"Pizzeria Roma", "Fast Food", ""},
		{"Pizzeria Roma", "Restaurant", ""},
		{"Grand Hotel", "Guest House", ""},
		{"Grand Hotel", "Chalet", ""},
		{"Grand Hotel", "Hotel,Restaurant", ""},
		{"Grand Hotel", "Dentist,Vault", "Dentist>Hotel"},
	} {
		var got []string
		query := model.Query{Place: vectorize.Place{Name: c.name}, Known: strings.Split(c.known, ","), Threshold: 0.5, Kind: model.Conflicts}
		for _, conflict := range modeltest.Score(t, scorer, query)[0].Conflicts {
			got = append(got, m.Tags()[conflict.Known.Tag]+">"+m.Tags()[conflict.Instead.Tag])
		}
		if strings.Join(got, ",") != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestStarterCompletes(t *testing.T) {
	m := modeltest.Must(t, model.Starter)
	scorer := model.NewCPUScorer(m)
	for _, c := range []struct{ name, known, want string }{
		{"Zio", "Shoe Store", ""},
		{"Miller & Sons", "Funeral Home", ""},
		{"Pizzeria Roma", "Restaurant", "Pizza"},
		{"Pizza Lane Shoes", "Shoe Store", ""},
		{"Sushi Hana", "Restaurant", "Sushi"},
		{"Ichiban Ramen", "Fast Food", "Ramen"},
		{"Golden Dragon Ramen", "Restaurant,Chinese", "Ramen"},
		{"La Table du Ramen", "Restaurant,Chinese", "Ramen"},
		{"Luna", "Italian", "Restaurant"},
	} {
		query := model.Query{Place: vectorize.Place{Name: c.name}, Known: strings.Split(c.known, ","), Threshold: 0.5, TopK: -1}
		if got := names(m, modeltest.Score(t, scorer, query)[0].Tags); strings.Join(got, ",") != c.want {
			t.Errorf("%s with %q gains %q, want %q", c.name, c.known, got, c.want)
		}
	}
}

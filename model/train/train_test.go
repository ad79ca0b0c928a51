package train

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/eval"
	"github.com/pgtags/pgtags/model/internal/arch"
	"github.com/pgtags/pgtags/model/internal/dataset"
	"github.com/pgtags/pgtags/model/internal/modeltest"
	"github.com/pgtags/pgtags/model/network"
	"github.com/pgtags/pgtags/model/quant"
	"github.com/pgtags/pgtags/model/tagtree"
	"github.com/pgtags/pgtags/vectorize"
	"github.com/pgtags/pgtags/vectorize/geo"
)

var inventedModel = sync.OnceValues(func() (*model.Model, error) {
	return Train(context.Background(), modeltest.Stream(modeltest.Examples(4000)), Options{Seed: 1, Attribution: "invented"})
})

func TestTrainLearnsFromEachInput(t *testing.T) {
	m := modeltest.Must(t, inventedModel)
	inLondonForTheFrench := modeltest.At("Chips", 51.5, -0.12)
	inLondonForTheFrench.Culture = modeltest.Culture("FR")
	for place, want := range map[vectorize.Place]string{
		{Name: "New Bank"}:                                "Bank",
		modeltest.At("Chips", 51.5, -0.12):                "Fast Food",
		modeltest.At("Chips", 48.85, 2.35):                "Cafe",
		modeltest.At("Chips", 55.95, -3.19):               "Fast Food",
		{Name: "Chips", Culture: modeltest.Culture("GB")}: "Fast Food",
		inLondonForTheFrench:                              "Cafe",
		{Name: "Corner", Hours: "20:00-03:00"}:            "Bar",
		{Name: "Corner", Hours: "Mo-Sa 06:00-13:00"}:      "Bakery",
		{Name: "Sushi"}:                                   "Restaurant,Sushi",
		modeltest.At("New Bank", 25.2, 55.27):             "Bank",
	} {
		if got := modeltest.TagsOf(t, m, place); got != want {
			t.Errorf("%+v has tags %q, want %q", place, got, want)
		}
	}
	if info := m.Info(); info.Examples != 3800 || info.Dev.Examples != 200 || info.Dev.QuantizedF1 < 0.9 || info.Attribution != "invented" {
		t.Errorf("info = %+v, dev = %+v", info, info.Dev)
	}
}

func TestRareCountryGetsTheNeutralAnswer(t *testing.T) {
	query := func(country geo.Country) model.Query {
		return model.Query{Place: vectorize.Place{Name: "Chips", Culture: country}, TopK: -1}
	}
	answers := modeltest.Score(t, model.NewCPUScorer(modeltest.Must(t, inventedModel)), query(0), query(modeltest.Culture("JP")), query(modeltest.Culture("TV")))
	for _, answer := range answers[1:] {
		if !slices.Equal(answer.Tags, answers[0].Tags) {
			t.Errorf("got %v, want %v", answer.Tags, answers[0].Tags)
		}
	}
}

func TestTrainDependsOnTheSeedButNotTheCores(t *testing.T) {
	train := func(seed uint64, cores int) []byte {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		// Enough examples for a batch of several tasks.
		m, err := Train(t.Context(), modeltest.Stream(modeltest.Examples(30_000)), Options{Seed: seed, Epochs: 1})
		if err != nil {
			t.Fatal(err)
		}
		return modeltest.Marshal(t, m)
	}
	first := train(1, 1)
	if !bytes.Equal(first, train(1, 3)) {
		t.Error("the number of cores changed the model")
	}
	if bytes.Equal(first, train(2, 1)) {
		t.Error("the seed changed nothing")
	}
}

func TestTrainOnOneExample(t *testing.T) {
	place := vectorize.Place{Name: "Bank"}
	m, err := Train(t.Context(), modeltest.Stream([]model.Example{{Place: place, Tags: []string{"Bank"}}}), Options{Epochs: 20})
	if err != nil {
		t.Fatal(err)
	}
	if got := modeltest.TagsOf(t, m, place); got != "Bank" || m.Info().Dev != nil {
		t.Errorf("tags %q, info %+v", got, m.Info())
	}
}

func TestTrainRefusesUselessData(t *testing.T) {
	named := vectorize.Place{Name: "x"}
	manyTags := make([]string, maxTags+1)
	for i := range manyTags {
		manyTags[i] = fmt.Sprint(i)
	}
	for want, examples := range map[string]model.Examples{
		"no places with a name":   modeltest.Stream([]model.Example{{Tags: []string{"Bar"}}}),
		"no place has a tag":      modeltest.Stream([]model.Example{{Place: named}}),
		`"Cuisin" is not a group`: modeltest.Stream([]model.Example{{Place: named, Unlabelled: []string{"Cuisin"}}}),
		"20001 different tags":    modeltest.Stream([]model.Example{{Place: named, Tags: manyTags}}),
		"the reader failed halfway": func(yield func(model.Example, error) bool) {
			yield(model.Example{}, errors.New("the reader failed halfway"))
		},
	} {
		if _, err := Train(t.Context(), examples, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
}

func TestTrainRefusesBadOptions(t *testing.T) {
	for want, options := range map[string]Options{
		`"lstm" is not an architecture`: {Architecture: "lstm"},
		"-1 epochs":                     {Epochs: -1},
		"not 9000":                      {BatchSize: 9000},
		"only the default network":      {Architecture: arch.NeighbourName, From: modeltest.Must(t, inventedModel)},
	} {
		if _, err := Train(t.Context(), modeltest.Stream(modeltest.Examples(10)), options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
}

func TestTrainStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	batches := 0
	_, err := Train(ctx, modeltest.Stream(modeltest.Examples(500)), Options{Progress: func(Progress) { batches++; cancel() }})
	if !errors.Is(err, context.Canceled) || batches != 1 {
		t.Errorf("error %v after %d batches", err, batches)
	}
}

// Each set of kernels gives the same integers, which package cpu checks.
func TestScorerMatchesGorgonia(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	data, err := readTrainingData(t.Context(), modeltest.Stream(modeltest.Examples(4000)), Options{}, random)
	if err != nil {
		t.Fatal(err)
	}
	r := newRecipe(len(data.train), len(data.tags), nil)
	r.epochs = 2
	prepareExamples(data, r, random)
	e, nameKeys := chooseFeatures(data, r)
	float := newFloatModel(data, r, e, nameKeys, nil, random)
	if err := fit(t.Context(), float, data, r, random, &Options{}); err != nil {
		t.Fatal(err)
	}
	scorer := model.NewCPUScorer(modeltest.Must(t, func() (*model.Model, error) {
		body, err := finish(float, data)
		if err != nil {
			return nil, err
		}
		return model.New(model.Parts{Info: model.Info{Threshold: 0.5}, Tags: data.tags, Tree: data.tree, Body: body})
	}))

	var worst, total float64
	err = float.forward(plainCases(data.dev), func(e *dataset.Row, graph *network.Graph, row int) {
		for _, tag := range modeltest.Score(t, scorer, model.Query{Place: e.Place, TopK: -1})[0].Tags {
			want := 1 / (1 + math.Exp(-float64(graph.Logits.Row(row)[tag.Tag])))
			difference := math.Abs(float64(tag.Score) - want)
			worst, total = max(worst, difference), total+difference
		}
	})
	if mean := total / float64(len(data.dev)*len(data.tags)); err != nil || worst > 0.03 || mean > 0.5/quant.LogitUnit || total == 0 {
		t.Errorf("scores differ by %v at worst and %v on average; error %v", worst, mean, err)
	}
}

func TestUnlabelledGroupMustHoldSomeOfTheTags(t *testing.T) {
	examples := []model.Example{
		{Place: vectorize.Place{Name: "Roma"}, Tags: []string{"Restaurant", "cuisine=pizza"}},
		{Place: vectorize.Place{Name: "Napoli"}, Tags: []string{"Restaurant"}, Unlabelled: []string{"Cuisine"}},
	}
	const want = `"Cuisine" holds none of its tags`
	for _, architecture := range []string{"default", "brknna", "base"} {
		if _, err := Train(t.Context(), modeltest.Stream(examples), Options{Architecture: architecture, Epochs: 1}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want %q", architecture, err, want)
		}
	}
	if _, err := Train(t.Context(), modeltest.Stream(examples[:1]), Options{Dev: modeltest.Stream(examples)}); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("dev: error %v, want %q", err, want)
	}
	if _, err := eval.Evaluate(t.Context(), modeltest.WithTags(t, "Restaurant", "cuisine=pizza"), modeltest.Stream(examples), eval.Options{}); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("evaluating: error %v, want %q", err, want)
	}
}

func TestUnlabelledTakesTheGroupsOfTheGivenTree(t *testing.T) {
	tree, err := tagtree.New(map[string][]string{"cuisine=pizza": {"dishes"}})
	if err != nil {
		t.Fatal(err)
	}
	var examples []model.Example
	for i := range 100 {
		e := model.Example{Place: vectorize.Place{Name: fmt.Sprint("Pizzeria ", i)}, Tags: []string{"amenity=restaurant"}, Unlabelled: []string{"Dishes"}}
		if i%10 == 0 {
			e.Tags, e.Unlabelled = append(e.Tags, "cuisine=pizza"), nil
		}
		examples = append(examples, e)
	}
	for _, architecture := range []string{"default", "brknna"} {
		m := modeltest.Must(t, func() (*model.Model, error) {
			return Train(t.Context(), modeltest.Stream(examples), Options{Architecture: architecture, Tree: tree})
		})
		if got := modeltest.TagsOf(t, m, examples[1].Place); got != "amenity=restaurant,cuisine=pizza" {
			t.Errorf("%s: got %q", architecture, got)
		}
	}
}

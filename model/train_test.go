package model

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

	"github.com/pgtags/pgtags/model/network"
	"github.com/pgtags/pgtags/model/quant"
	"github.com/pgtags/pgtags/vectorize"
	"github.com/pgtags/pgtags/vectorize/geo"
)

func stream(examples []Example) Examples {
	return func(yield func(Example, error) bool) {
		for _, e := range examples {
			if !yield(e, nil) {
				return
			}
		}
	}
}

func at(name string, lat, lon float64) vectorize.Place {
	return vectorize.Place{Name: name, Lat: lat, Lon: lon, HasPosition: true}
}

func culture(code string) geo.Country { return geo.Country(code[0])<<8 | geo.Country(code[1]) }

// inventedExamples follow these rules. "Chips" is Fast Food in London and a Cafe
// in Paris. "Corner" is a Bar if it opens at night, and else a Bakery. Sushi is
// mostly unlabelled. Dubai is known only from a source that holds only cafes.
func inventedExamples(count int) []Example {
	random := rand.New(rand.NewPCG(1, 1))
	examples := make([]Example, count)
	for i := range examples {
		owner := fmt.Sprintf("%c%c%c ", 'a'+random.IntN(26), 'a'+random.IntN(26), 'a'+random.IntN(26))
		e, inLondon := Example{Place: at(owner, 48.85, 2.35), Source: "all"}, random.IntN(2) == 0
		if inLondon {
			e.Place = at(owner, 51.5, -0.12)
		}
		set := func(word, hours string, tags ...string) {
			e.Place.Name, e.Place.Hours, e.Tags = owner+word, hours, tags
		}
		switch kind := random.IntN(8); {
		case i%500 == 0:
			e.Place = at(owner, 35.68, 139.76)
			set("銀行", "", "Bank")
		case kind == 0:
			set("Bank", "", "Bank")
		case kind == 1 && inLondon:
			set("Chips", "", "Fast Food")
		case kind == 1:
			set("Chips", "", "Cafe")
		case kind == 2:
			set("Corner", "20:00-03:00", "Bar")
		case kind == 3:
			set("Corner", "Mo-Sa 06:00-13:00", "Bakery")
		case kind == 4 && random.IntN(5) == 0:
			set("Sushi", "", "Restaurant", "Sushi")
		case kind == 4:
			set("Sushi", "", "Restaurant")
			e.Unlabelled = []string{"cuisine"}
		case kind == 5:
			e.Place, e.Source = at(owner, 25.2, 55.27), "cafes"
			set([]string{"", "Coffee"}[random.IntN(2)], "", "Cafe")
		default:
			set("Coffee", "", "Cafe")
		}
		examples[i] = e
	}
	return examples
}

var inventedModel = sync.OnceValues(func() (*Model, error) {
	return Train(context.Background(), stream(inventedExamples(4000)), TrainOptions{Seed: 1, Attribution: "invented"})
})

func must(t testing.TB, get func() (*Model, error)) *Model {
	t.Helper()
	m, err := get()
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func score(t testing.TB, scorer Scorer, queries ...Query) []Answer {
	t.Helper()
	answers := make([]Answer, len(queries))
	if err := scorer.Score(queries, answers); err != nil {
		t.Fatal(err)
	}
	return answers
}

// tagsOf returns the tags that reach 0.5, in alphabetical order.
func tagsOf(t testing.TB, m *Model, place vectorize.Place) string {
	t.Helper()
	var names []string
	for _, tag := range score(t, NewCPUScorer(m), Query{Place: place, Threshold: 0.5, TopK: -1})[0].Tags {
		names = append(names, m.Tags()[tag.Tag])
	}
	slices.Sort(names)
	return strings.Join(names, ",")
}

func TestTrainLearnsFromEachInput(t *testing.T) {
	m := must(t, inventedModel)
	inLondonForTheFrench := at("Chips", 51.5, -0.12)
	inLondonForTheFrench.Culture = culture("FR")
	for place, want := range map[vectorize.Place]string{
		{Name: "New Bank"}:                           "Bank",
		at("Chips", 51.5, -0.12):                     "Fast Food",
		at("Chips", 48.85, 2.35):                     "Cafe",
		at("Chips", 55.95, -3.19):                    "Fast Food",
		{Name: "Chips", Culture: culture("GB")}:      "Fast Food",
		inLondonForTheFrench:                         "Cafe",
		{Name: "Corner", Hours: "20:00-03:00"}:       "Bar",
		{Name: "Corner", Hours: "Mo-Sa 06:00-13:00"}: "Bakery",
		{Name: "Sushi"}:                              "Restaurant,Sushi",
		at("New Bank", 25.2, 55.27):                  "Bank",
	} {
		if got := tagsOf(t, m, place); got != want {
			t.Errorf("%+v has tags %q, want %q", place, got, want)
		}
	}
	if info := m.Info(); info.Examples != 3800 || info.Dev.Examples != 200 || info.Dev.QuantizedF1 < 0.9 || info.Attribution != "invented" {
		t.Errorf("info = %+v, dev = %+v", info, info.Dev)
	}
}

func TestRareCountryGetsTheNeutralAnswer(t *testing.T) {
	query := func(country geo.Country) Query {
		return Query{Place: vectorize.Place{Name: "Chips", Culture: country}, TopK: -1}
	}
	answers := score(t, NewCPUScorer(must(t, inventedModel)), query(0), query(culture("JP")), query(culture("TV")))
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
		m, err := Train(t.Context(), stream(inventedExamples(30_000)), TrainOptions{Seed: seed, Epochs: 1})
		if err != nil {
			t.Fatal(err)
		}
		return marshal(t, m)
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
	m, err := Train(t.Context(), stream([]Example{{Place: place, Tags: []string{"Bank"}}}), TrainOptions{Epochs: 20})
	if err != nil {
		t.Fatal(err)
	}
	if got := tagsOf(t, m, place); got != "Bank" || m.Info().Dev != nil {
		t.Errorf("tags %q, info %+v", got, m.Info())
	}
}

func TestTrainRefusesUselessData(t *testing.T) {
	named := vectorize.Place{Name: "x"}
	manyTags := make([]string, maxTags+1)
	for i := range manyTags {
		manyTags[i] = fmt.Sprint(i)
	}
	for want, examples := range map[string]Examples{
		"no places with a name":     stream([]Example{{Tags: []string{"Bar"}}}),
		"no place has a tag":        stream([]Example{{Place: named}}),
		`"Cuisin" is not a group`:   stream([]Example{{Place: named, Unlabelled: []string{"Cuisin"}}}),
		"20001 different tags":      stream([]Example{{Place: named, Tags: manyTags}}),
		"the reader failed halfway": func(yield func(Example, error) bool) { yield(Example{}, errors.New("the reader failed halfway")) },
	} {
		if _, err := Train(t.Context(), examples, TrainOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
}

func TestTrainRefusesBadOptions(t *testing.T) {
	for want, options := range map[string]TrainOptions{
		`"lstm" is not an architecture`: {Architecture: "lstm"},
		"-1 epochs":                     {Epochs: -1},
		"not 9000":                      {BatchSize: 9000},
		"only the default network":      {Architecture: NeighbourArchitecture, From: must(t, inventedModel)},
	} {
		if _, err := Train(t.Context(), stream(inventedExamples(10)), options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
}

func TestTrainStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	batches := 0
	_, err := Train(ctx, stream(inventedExamples(500)), TrainOptions{Progress: func(Progress) { batches++; cancel() }})
	if !errors.Is(err, context.Canceled) || batches != 1 {
		t.Errorf("error %v after %d batches", err, batches)
	}
}

// Each set of kernels gives the same integers, which package cpu checks.
func TestScorerMatchesGorgonia(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	data, err := readTrainingData(t.Context(), stream(inventedExamples(4000)), nil, random)
	if err != nil {
		t.Fatal(err)
	}
	r := newRecipe(len(data.train), len(data.tags), nil)
	r.epochs = 2
	e, nameKeys := chooseFeatures(data.train, r)
	float := newFloatModel(data, r, e, nameKeys, nil, random)
	if err := fit(t.Context(), float, data, r, random, &TrainOptions{}); err != nil {
		t.Fatal(err)
	}
	scorer := NewCPUScorer(must(t, func() (*Model, error) { return finish(float, data) }))

	var worst, total float64
	err = float.forward(data.dev, func(e *example, graph *network.Graph, row int) {
		for _, tag := range score(t, scorer, Query{Place: e.place, TopK: -1})[0].Tags {
			want := 1 / (1 + math.Exp(-float64(graph.Logits.Row(row)[tag.Tag])))
			difference := math.Abs(float64(tag.Score) - want)
			worst, total = max(worst, difference), total+difference
		}
	})
	if mean := total / float64(len(data.dev)*len(data.tags)); err != nil || worst > 0.03 || mean > 0.5/quant.LogitUnit || total == 0 {
		t.Errorf("scores differ by %v at worst and %v on average; error %v", worst, mean, err)
	}
}

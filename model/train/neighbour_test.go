package train

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/internal/arch"
	"github.com/pgtags/pgtags/model/internal/modeltest"
	"github.com/pgtags/pgtags/model/quant"
	"github.com/pgtags/pgtags/vectorize"
)

func neighbourModel(t *testing.T, examples []model.Example) *model.Model {
	t.Helper()
	return modeltest.Reloaded(t, modeltest.Must(t, func() (*model.Model, error) {
		return Train(t.Context(), modeltest.Stream(examples), Options{Architecture: arch.NeighbourName})
	}))
}

func TestNeighbourCopiesTheNearestName(t *testing.T) {
	m := neighbourModel(t, []model.Example{
		{Place: modeltest.At("Golden Chips", 51.5, -0.12), Tags: []string{"Fast Food"}},
		{Place: modeltest.At("Golden Chips", 48.85, 2.35), Tags: []string{"Cafe"}},
		{Place: modeltest.At("Sushi Hana", 51.5, -0.12), Tags: []string{"Restaurant"}, Unlabelled: []string{"Cuisine"}},
		{Place: modeltest.At("Sushi To Go", 51.5, -0.12), Tags: []string{"Fast Food", "Sushi"}},
		{Place: modeltest.At("Golden Gate", 51.5, -0.12), Tags: []string{}},
	})
	for place, want := range map[vectorize.Place][]string{
		modeltest.At("golden chip", 51.4, -0.1): {"Fast Food"},
		modeltest.At("golden chip", 48.8, 2.3):  {"Cafe"},
		modeltest.At("Golden Gate", 48.8, 2.3):  {"Cafe"},                // never no tags
		{Name: "Sushi Hana"}:                    {"Restaurant", "Sushi"}, // the cuisine comes from the next nearest
	} {
		var got []string
		for _, tag := range modeltest.Score(t, model.NewCPUScorer(m), model.Query{Place: place, Threshold: 0.5, TopK: -1})[0].Tags {
			got = append(got, m.Tags()[tag.Tag])
		}
		if !slices.Equal(got, want) {
			t.Errorf("%+v: got %q, want %q", place, got, want)
		}
	}
}

func TestNeighbourIndexAgreesWithAFullScan(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	name := func() string {
		const letters = "aaaabbbccde "
		text := []byte{'a'}
		for range random.IntN(20) {
			text = append(text, letters[random.IntN(len(letters))])
		}
		return string(text)
	}
	examples := make([]model.Example, 900)
	for i := range examples {
		examples[i] = model.Example{Place: vectorize.Place{Name: name()}, Tags: []string{string(rune('A' + i))}}
	}
	m := neighbourModel(t, examples)
	b, _ := m.Parts().Body.(*arch.Neighbour)
	for range 500 {
		place := vectorize.Place{Name: name()}
		var query quant.Lists[int32]
		b.AddTrigrams(&query, new(vectorize.PaperExtractor).NameTrigrams(place.Name))
		best, bestScore := 0, 0.0
		for row := range b.Countries {
			var dot, norm float64
			for _, trigram := range b.Trigrams.At(row) {
				if norm += float64(b.Weights[trigram]); slices.Contains(query.Items, trigram) {
					dot += float64(b.Weights[trigram])
				}
			}
			if dot*dot/norm > bestScore {
				best, bestScore = row, dot*dot/norm
			}
		}
		if got := modeltest.Score(t, model.NewCPUScorer(m), model.Query{Place: place, Threshold: 0.5, TopK: -1})[0].Tags; len(got) != 1 || got[0].Tag != b.Tags.At(best)[0] {
			t.Fatalf("%q: got %v, want %v", place.Name, got, b.Tags.At(best))
		}
	}
}

func TestDamagedNeighbourArraysAreRefused(t *testing.T) {
	for i, damage := range []func(*arch.Neighbour){
		func(b *arch.Neighbour) { b.Trigrams.Items[0] = int32(len(b.Keys)) },
		func(b *arch.Neighbour) { b.Trigrams.Ends[0] = -1 },
		func(b *arch.Neighbour) { b.Tags.Items[0] = -1 },
		func(b *arch.Neighbour) { b.Tags.Ends = nil },
		func(b *arch.Neighbour) { b.Weights = b.Weights[1:] },
		func(b *arch.Neighbour) { b.Groups = nil },
		func(b *arch.Neighbour) { b.Countries = nil },
	} {
		m := neighbourModel(t, modeltest.Examples(20))
		b, _ := m.Parts().Body.(*arch.Neighbour)
		damage(b)
		if _, err := model.New(m.Parts()); err == nil {
			t.Errorf("damage %d passed", i)
		}
	}
}

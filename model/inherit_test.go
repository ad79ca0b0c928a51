package model

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/model/network"
	"github.com/pgtags/pgtags/vectorize"
)

func TestInheritedNetworkStartsWithTheSameScores(t *testing.T) {
	from, random := must(t, inventedModel), rand.New(rand.NewPCG(1, 0))
	data := &trainingData{tags: from.Tags(), train: []example{{place: vectorize.Place{Name: "Sushi"}}, {place: vectorize.Place{Name: "Corner Chips"}}}}
	scorer := NewCPUScorer(from)
	r := newRecipe(2, len(data.tags), from)
	features, nameKeys := chooseFeatures(data.train, r)
	err := newFloatModel(data, r, features, nameKeys, from, random).forward(data.train, func(e *example, graph *network.Graph, row int) {
		for _, tag := range score(t, scorer, Query{Place: e.place, TopK: -1})[0].Tags {
			if got := 1 / (1 + math.Exp(-float64(graph.Logits.Row(row)[tag.Tag]))); math.Abs(got-float64(tag.Score)) > 0.03 {
				t.Errorf("%s, %s: %v, want %v", e.place.Name, from.Tags()[tag.Tag], got, tag.Score)
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestStarterLendsItsNamesToOtherTags(t *testing.T) {
	var examples []Example // invented
	for tag, names := range map[string][]string{
		"money":    {"North Bank", "City Bank", "Banque du Lac", "Banca Alta"},
		"medicine": {"North Pharmacy", "City Pharmacy", "Pharmacie du Lac", "Farmacia Alta"},
		"zorbling": {"Qzxv North", "City Qzxv", "Qzxv du Lac", "Qzxv Alta", "Qzxv"},
	} {
		for _, name := range names {
			examples = append(examples, Example{Place: vectorize.Place{Name: name}, Tags: []string{tag}})
		}
	}
	m := must(t, func() (*Model, error) {
		return Train(t.Context(), stream(examples), TrainOptions{From: must(t, Starter)})
	})
	scorer := NewCPUScorer(m)
	for name, want := range map[string]string{"Sparkasse": "money", "Аптека": "medicine", "Qzxv Two": "zorbling"} {
		if best := score(t, scorer, Query{Place: vectorize.Place{Name: name}, TopK: 1})[0].Tags[0]; m.Tags()[best.Tag] != want {
			t.Errorf("%s is %s, want %s", name, m.Tags()[best.Tag], want)
		}
	}
	if credit := m.Info().Attribution; !strings.Contains(credit, "OpenStreetMap") {
		t.Errorf("the starter's credit was lost: %q", credit)
	}
}

package train

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/internal/dataset"
	"github.com/pgtags/pgtags/model/internal/modeltest"
	"github.com/pgtags/pgtags/model/network"
	"github.com/pgtags/pgtags/vectorize"
)

func TestInheritedNetworkStartsWithTheSameScores(t *testing.T) {
	from, random := modeltest.Must(t, inventedModel), rand.New(rand.NewPCG(1, 0))
	data := &trainingData{tags: from.Tags(), taxonomy: from.Taxonomy(), train: []dataset.Row{{Place: vectorize.Place{Name: "Sushi"}}, {Place: vectorize.Place{Name: "Corner Chips"}}}}
	scorer := model.NewCPUScorer(from)
	r := newRecipe(2, len(data.tags), from)
	features, nameKeys := chooseFeatures(data, r)
	err := newFloatModel(data, r, features, nameKeys, from, random).forward(plainCases(data.train), func(e *dataset.Row, graph *network.Graph, row int) {
		for _, tag := range modeltest.Score(t, scorer, model.Query{Place: e.Place, TopK: -1})[0].Tags {
			if got := 1 / (1 + math.Exp(-float64(graph.Logits.Row(row)[tag.Tag]))); math.Abs(got-float64(tag.Score)) > 0.03 {
				t.Errorf("%s, %s: %v, want %v", e.Place.Name, from.Tags()[tag.Tag], got, tag.Score)
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestStarterLendsItsNamesToOtherTags(t *testing.T) {
	var examples []model.Example // invented
	for tag, names := range map[string][]string{
		"money":    {"North Bank", "City Bank", "Banque du Lac", "Banca Alta"},
		"medicine": {"North Pharmacy", "City Pharmacy", "Pharmacie du Lac", "Farmacia Alta"},
		"zorbling": {"Qzxv North", "City Qzxv", "Qzxv du Lac", "Qzxv Alta", "Qzxv"},
	} {
		for _, name := range names {
			examples = append(examples, model.Example{Place: vectorize.Place{Name: name}, Tags: []string{tag}})
		}
	}
	m := modeltest.Must(t, func() (*model.Model, error) {
		return Train(t.Context(), modeltest.Stream(examples), Options{From: modeltest.Must(t, model.Starter)})
	})
	scorer := model.NewCPUScorer(m)
	for name, want := range map[string]string{"Sparkasse": "money", "Аптека": "medicine", "Qzxv Two": "zorbling"} {
		if best := modeltest.Score(t, scorer, model.Query{Place: vectorize.Place{Name: name}, TopK: 1})[0].Tags[0]; m.Tags()[best.Tag] != want {
			t.Errorf("%s is %s, want %s", name, m.Tags()[best.Tag], want)
		}
	}
	if credit := m.Info().Attribution; !strings.Contains(credit, "OpenStreetMap") {
		t.Errorf("the starter's credit was lost: %q", credit)
	}
}

func TestInheritedNetworkStartsWithWhatGoesTogether(t *testing.T) {
	from := modeltest.Must(t, inventedModel)
	data := &trainingData{tags: from.Tags(), taxonomy: from.Taxonomy(), train: []dataset.Row{{Place: vectorize.Place{Name: "xyz"}}}}
	r := newRecipe(1, len(data.tags), from)
	features, nameKeys := chooseFeatures(data, r)
	numbers := from.Taxonomy().Numbers()
	cases := []trainingCase{{&data.train[0], nothingKnown}, {&data.train[0], numbers["Sushi"]}}
	var restaurant []float32
	err := newFloatModel(data, r, features, nameKeys, from, rand.New(rand.NewPCG(1, 0))).forward(cases, func(_ *dataset.Row, graph *network.Graph, row int) {
		restaurant = append(restaurant, graph.Logits.Row(row)[numbers["Restaurant"]])
	})
	if err != nil || restaurant[0] > 0 || restaurant[1] < 0 {
		t.Errorf("the logits of Restaurant, without and with Sushi, are %v; error %v", restaurant, err)
	}
}

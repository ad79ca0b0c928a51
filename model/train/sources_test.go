package train

import (
	"slices"
	"testing"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/internal/dataset"
	"github.com/pgtags/pgtags/model/internal/modeltest"
)

// Dubai is known only from a source that holds nothing but cafes.
func TestOneSidedSourceDoesNotDecideItsCity(t *testing.T) {
	barScore := func(m *model.Model) float32 {
		place := modeltest.At("Corner", 25.2, 55.27)
		place.Hours = "20:00-03:00"
		tags := modeltest.Score(t, model.NewCPUScorer(m), model.Query{Place: place, TopK: -1})[0].Tags
		return tags[slices.IndexFunc(tags, func(s model.ScoredTag) bool { return m.Tags()[s.Tag] == "Bar" })].Score
	}
	unsourced := modeltest.Examples(4000)
	for i := range unsourced {
		unsourced[i].Source = ""
	}
	without := barScore(modeltest.Must(t, func() (*model.Model, error) { return Train(t.Context(), modeltest.Stream(unsourced), Options{Seed: 1}) }))
	if with := barScore(modeltest.Must(t, inventedModel)); with < 0.8 || with <= without {
		t.Errorf("a bar in Dubai scores %v with sources and %v without", with, without)
	}
}

func TestOnlyASourceThatLeavesOutKindsOfPlaceIsOneSided(t *testing.T) {
	const general, onlyCafes, withoutCuisines = 0, 1, 2
	const bank, cafe, school, sushi = 0, 1, 2, 3
	data := &trainingData{tags: []string{"Bank", "Cafe", "School", "Sushi"}, sources: 3}
	for range 300 {
		add := func(source int32, tags ...int32) {
			data.train = append(data.train, dataset.Row{Source: source, Tags: tags})
		}
		for range 3 {
			add(general, bank)
			add(general, school)
			add(general, cafe, sushi)
		}
		add(onlyCafes, cafe)
		add(withoutCuisines, bank)
		add(withoutCuisines, school)
		add(withoutCuisines, cafe)
	}
	lacks := findLackedTags(data)
	if lacks[general] != nil || lacks[withoutCuisines] != nil || !slices.Equal(lacks[onlyCafes], lackedTags{true, false, true, true}) {
		t.Errorf("lacks = %v", lacks)
	}
}

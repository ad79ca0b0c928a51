package model_test

import (
	"math"
	"slices"
	"testing"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/internal/modeltest"
	"github.com/pgtags/pgtags/model/quant"
	"github.com/pgtags/pgtags/vectorize"
)

func TestOutputLayerTurnsActivationsIntoTheScores(t *testing.T) {
	lstm := modeltest.Must(t, func() (*model.Model, error) { return model.Load("testdata/paper_version1.pgtags") })
	for _, m := range []*model.Model{modeltest.Must(t, model.Starter), lstm} {
		var places []vectorize.Place
		for _, query := range modeltest.Queries(20) {
			places = append(places, query.Place)
		}
		activations, err := m.Activations(places)
		if err != nil || len(activations) != len(places) {
			t.Fatalf("%d activations; error %v", len(activations), err)
		}
		output, scorer := &m.Network().Output, model.NewCPUScorer(m)
		for i, units := range activations {
			sums := slices.Clone(output.Biases)
			for k, weight := range output.Weights {
				sums[k%len(sums)] += int32(math.Round(float64(units[k/len(sums)])*math.MaxUint8)) * int32(weight)
			}
			for _, tag := range modeltest.Score(t, scorer, model.Query{Place: places[i], TopK: -1})[0].Tags {
				if got := model.ScoreOfLogit(sums[tag.Tag] * output.Multipliers[tag.Tag] >> quant.Shift); got != tag.Score {
					t.Fatalf("%s, place %d: got %v, want %v", m.Info().Architecture, i, got, tag)
				}
			}
		}
	}
}

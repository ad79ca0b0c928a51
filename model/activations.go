package model

import (
	"fmt"
	"math"
	"slices"

	"github.com/pgtags/pgtags/model/cpu"
	"github.com/pgtags/pgtags/model/quant"
	"github.com/pgtags/pgtags/vectorize"
)

// Activations returns the last hidden layer for each place. A unit runs from 0
// to 1, the largest value that it took when the model was quantised.
func (m *Model) Activations(places []vectorize.Place) ([][]float32, error) {
	network := m.Network()
	if network == nil {
		return nil, fmt.Errorf("a %s model has no hidden layer", m.Info().Architecture)
	}
	if len(places) == 0 {
		return nil, nil
	}
	pointers := make([]*vectorize.Place, len(places))
	for i := range places {
		pointers[i] = &places[i]
	}
	batch := quant.Batch{Floors: make([]int32, len(places))}
	featurizer := m.parts.Body.NewFeaturizer()
	featurizer.Featurize(&batch, pointers, make([]bool, len(places)))

	units := cpu.HiddenUnits(network, &batch)
	values := make([]float32, len(units))
	for i, unit := range units {
		values[i] = float32(unit) / math.MaxUint8
	}
	return slices.Collect(slices.Chunk(values, network.Hidden.Width())), nil
}

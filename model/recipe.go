package model

import "github.com/pgtags/pgtags/model/network"

// recipe holds the shape of the default network and how it is trained.
type recipe struct {
	nameWidth, contextWidth, hiddenUnits int

	// A feature gets a row if it occurs this often and the table has room.
	minNameCount, minContextCount uint32
	minCountryCount               int
	maxNameRows, maxContextRows   int

	batchSize, epochs int
	// The peak learning rates.
	nameRate, contextRate, denseRate, sourceRate float64

	// The chance of dropping each feature.
	nameDropout, contextDropout float32
	hidden                      network.Regularization
	// The share of examples shown without hours, without any location, and with
	// a country but no cells, which is what a query with a culture has.
	withoutHours, withoutLocation, countryOnly float64
}

// newRecipe suits the settings to the number of examples. They were chosen on dev sets.
func newRecipe(examples int) *recipe {
	r := &recipe{
		nameWidth: 32, contextWidth: 32, hiddenUnits: 512,
		minNameCount: 2, minContextCount: 20, minCountryCount: 100,
		maxNameRows: 672_000, maxContextRows: 24_000, // together just under 24 MB
		batchSize: 512, epochs: 6,
		nameRate: 0.25, contextRate: 0.05, denseRate: 0.004, sourceRate: 0.015,
		nameDropout: 0.5, contextDropout: 0.1,
		hidden:       network.Regularization{Dropout: 0.05, Sparsity: 2e-3},
		withoutHours: 0.2, withoutLocation: 0.08, countryOnly: 0.15,
	}
	// With fewer examples the table has room for the rarest features, and would memorise through them.
	if examples < 1_000_000 {
		r.nameDropout, r.nameRate, r.denseRate = 0.6, 0.12, 0.003
		r.hidden = network.Regularization{Dropout: 0.2, Sparsity: 2e-3}
	}
	const fewestBatches, fewestSteps, mostEpochs = 400, 1000, 50
	r.batchSize = min(max(examples/fewestBatches, 16), r.batchSize)
	r.epochs = min(max(fewestSteps*r.batchSize/examples, r.epochs), mostEpochs)
	return r
}

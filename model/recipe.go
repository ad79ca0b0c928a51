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
		nameWidth: 64, contextWidth: 32, hiddenUnits: 512,
		minNameCount: 2, minContextCount: 20, minCountryCount: 100,
		maxNameRows: 344_000, maxContextRows: 24_000,
		batchSize: 512, epochs: 5,
		nameRate: 0.1, contextRate: 0.05, denseRate: 0.002, sourceRate: 0.03,
		nameDropout: 0.3, contextDropout: 0.1, hidden: network.Regularization{Dropout: 0.1, Sparsity: 1e-3},
		withoutHours: 0.2, withoutLocation: 0.08, countryOnly: 0.15,
	}
	const fewestBatches, fewestSteps = 400, 1000
	r.batchSize = min(max(examples/fewestBatches, 16), r.batchSize)
	r.epochs = max(r.epochs, fewestSteps*r.batchSize/max(examples, r.batchSize))
	tweak(r)
	return r
}

var tweak = func(*recipe) {}

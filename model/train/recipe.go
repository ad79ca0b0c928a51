package train

import (
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/network"
)

// recipe holds the shape of the default network and how it is trained.
type recipe struct {
	nameWidth, contextWidth, hiddenUnits int

	// A feature gets a row if it occurs this often and the table has room.
	minNameCount, minContextCount, minCultureCount uint32
	minCountryCount                                int
	maxNameRows, maxContextRows, maxCultureRows    int

	batchSize, epochs int
	// repeats is how often an epoch shows an example that records every group of
	// tags, where few do. Only those teach the tags that the others leave out.
	repeats int
	// The peak learning rates.
	nameRate, contextRate, cultureRate, knownRate, denseRate float64
	gateRateScale                                            float32 // times nameRate, the rate of the names' gates
	// weightDecay, times the rate, is the share by which each step shrinks the layers.
	weightDecay float64

	wordDropout     float64 // the chance of dropping each word
	dropout         featureDropout
	repeatedDropout featureDropout // for the examples that are repeated
	// Each example loses the name features that are rarer than a count drawn from
	// 1 to rareCount, as a name that was never seen would.
	rareCount float64
	hidden    network.Regularization
	// The share of examples shown without hours, without any location, and with
	// a country but no cells, which is what a query with a culture has.
	withoutHours, withoutLocation, countryOnly float64
	// mostOfNameDropped is the share of the examples with only a country that lose most of their name features, if
	// the country has a row for one of their words. That row must then learn what the word means there.
	mostOfNameDropped float64
	// regionOnly is the share shown as if from a country that training lacks.
	regionOnly float64
	// asNewCountry is the share of those that also lose the name features which only their country uses.
	asNewCountry float64
	// How often places are moved, if their name clearly tells their kind and if not.
	clearMoves, unclearMoves moves
	// The shares of names that gain an affix, such as a legal form, and a second name.
	withAffix, secondName float64
	// How often an epoch shows each brand, and each word on average. Words for common tags get more of the
	// showings, the more so the higher wordPower is.
	brandRepeats           int
	wordRepeats, wordPower float64
	// withoutTags is the share of those showings that have no tags, since a real place with such a name often
	// lacks the listed ones.
	withoutTags float64
	// chainAbroad is the share of a chain's places that are shown in a random culture.
	chainAbroad float64

	// An epoch shows an example again with each of its tags known, and each of its groups, by these chances.
	withTag, withGroup float64
	// withTag is divided by the number of the example's tags to this power. At 0, a score is the share of all
	// places with the known tag that have the other tag. Above 0, places with few tags weigh more, which lowers
	// the scores of weak guesses.
	tagCountPower float64
	// additionOffset lowers the logits when something is known. The examples have gained the tags that their names
	// state, so without it weak guesses would score too high. teacherOffset lowers the logits of the tags that a
	// teacher adds, also when nothing is known.
	additionOffset, teacherOffset float32
	// partlyLabelled multiplies withTag for the examples with unlabelled groups, if the others are repeated. Their
	// other tags are mostly unrecorded, so they teach little about additions.
	partlyLabelled float64
	// knownDropout is a further chance of dropping each name feature when something is known.
	// The network has seen these names, and would otherwise trust a name more than a new one deserves.
	// Neither this nor tagCountPower applies to an example whose name states a tag.
	knownDropout float32
}

// moves says how often a place is shown at the position of another.
type moves struct {
	// The chances of moving within its country, and to any.
	inCountry, abroad float64
	// Further moves go to one-sided cells, in the country and anywhere: about so many for each place in those
	// cells.
	oneSided, oneSidedAbroad float64
}

// featureDropout is the chance of dropping each feature.
type featureDropout struct{ name, context float32 }

// newRecipe suits the settings to the numbers of examples and tags, and to the model to
// start from, if there is one. They were chosen on dev sets.
func newRecipe(examples, tags int, from *model.Model) *recipe {
	r := &recipe{
		nameWidth: 32, contextWidth: 32, hiddenUnits: 512,
		minNameCount: 2, minContextCount: 20, minCultureCount: 15, minCountryCount: 100,
		maxNameRows: 1_320_000, maxContextRows: 120_000, maxCultureRows: 80_000, // compressed, together under 32 MB
		batchSize: 512, epochs: 5, repeats: 5,
		nameRate: 0.15, contextRate: 0.08, cultureRate: 0.3, knownRate: 0.3, denseRate: 0.004, gateRateScale: 2, weightDecay: 0.01,
		wordDropout: 0.07, dropout: featureDropout{0.4, 0.1}, repeatedDropout: featureDropout{0.75, 0.4}, rareCount: 30,
		hidden:       network.Regularization{Dropout: 0.05, Sparsity: 2.5e-3},
		withoutHours: 0.2, withoutLocation: 0.08, countryOnly: 0.25, mostOfNameDropped: 0.9, regionOnly: 0.15, chainAbroad: 0.3,
		asNewCountry: 0.7, withAffix: 0.12, secondName: 0.01,
		clearMoves: moves{0.08, 0.01, 1.2, 0.3}, unclearMoves: moves{0.01, 0, 0.34, 0},
		brandRepeats: 4, wordRepeats: 2, wordPower: 0.6, withoutTags: 0.05,
		withTag: 0.45, withGroup: 0.03, tagCountPower: 0.5, additionOffset: 0.1, teacherOffset: 0.6, partlyLabelled: 0.15, knownDropout: 0.5,
	}
	// With fewer examples the table has room for wider rows and for the rarest
	// features, and would memorise through them.
	if examples < 1_000_000 {
		r.nameWidth, r.maxNameRows, r.maxContextRows, r.maxCultureRows = 64, 320_000, 32_000, 28_000
		r.minContextCount, r.minCultureCount = 5, 30
		r.hiddenUnits, r.hidden.Sparsity = 768, 1e-3
		r.repeats, r.withTag, r.knownDropout = 3, 0.3, 0.4
		r.epochs, r.nameRate, r.contextRate, r.cultureRate, r.weightDecay = 12, 0.12, 0.07, 0.04, 0.1
		r.wordDropout, r.dropout, r.repeatedDropout = 0.2, featureDropout{0.75, 0.5}, featureDropout{0.87, 0.5}
		r.withoutHours, r.withoutLocation, r.countryOnly, r.mostOfNameDropped, r.regionOnly = 0.1, 0.05, 0.1, 0, 0.2
	}
	// With many tags, each has few examples, and the network could memorise them by their small map cells.
	if examples < 1_000_000 && tags > 512 {
		r.minContextCount, r.contextRate, r.nameRate, r.denseRate = 15, 0.025, 0.1, 0.003
		r.wordDropout, r.dropout.name, r.withTag = 0.15, 0.72, 0.45
	}
	// With very few examples, high rates and the sparsity penalty would switch hidden units off before they learn.
	if examples < 30_000 {
		r.hiddenUnits, r.hidden.Sparsity = 512, 2e-4
		r.epochs, r.contextRate, r.denseRate = 16, 0.02, 0.001
		r.wordDropout, r.dropout.name, r.rareCount = 0.15, 0.65, 15
	}
	if from != nil {
		r.nameRate, r.contextRate, r.knownRate, r.denseRate, r.hidden.Dropout = 0.05, 0.02, 0.05, 0.002, 0.2
		n := from.Network()
		r.nameWidth, r.contextWidth, r.hiddenUnits = n.Name.Width, n.Context.Width, n.Hidden.Width()
	}
	const fewestBatches, fewestSteps, mostEpochs = 400, 1000, 50
	r.batchSize = min(max(examples/fewestBatches, 16), r.batchSize)
	r.epochs = min(max(fewestSteps*r.batchSize/examples, r.epochs), mostEpochs)
	return r
}

package train

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/pgtags/pgtags/model/internal/arch"
)

func trainDefault(ctx context.Context, data *trainingData, options Options, random *rand.Rand) (trained, error) {
	r := newRecipe(len(data.train), len(data.tags), options.From)
	r.epochs, r.batchSize = cmp.Or(options.Epochs, r.epochs), cmp.Or(options.BatchSize, r.batchSize)
	stated := prepareExamples(data, r, random)
	if err := fillOptionalGroups(ctx, data, stated, random); err != nil {
		return trained{}, err
	}
	e, nameKeys := chooseFeatures(data, r)
	if options.From == nil && len(nameKeys) > pilotKeysPerRow*r.maxNameRows {
		if err := rankByPilot(ctx, data, *r, e, nameKeys, random, options.Progress); err != nil {
			return trained{}, err
		}
	}
	data.invented = stated.inventCases(data.train, random)
	float := newFloatModel(data, r, e, nameKeys, options.From, random)
	if err := fit(ctx, float, data, r, random, &options); err != nil {
		return trained{}, err
	}
	dev := slices.Clone(data.dev) // the model is scored on the tags as they were given
	stated.fill(dev)
	if err := calibrate(float, data.tags, dev); err != nil {
		return trained{}, err
	}
	body, err := finish(float, data)
	return trained{body, r.epochs, float}, err
}

// prepareExamples finds out what the augmenter needs to know of the examples, and adds the tags that their names state.
func prepareExamples(data *trainingData, r *recipe, random *rand.Rand) *statedTags {
	stated := findStatedTags(data)
	stated.fill(data.train)
	markChains(data.train)
	uses := countWords(data.train)
	uses.markClear(data.train)
	data.affixes, data.substitutes = findNameAffixes(uses, data), findSubstitutes(data)
	addKinds(data.words, data.substitutes, stated, random)
	data.listRows = append(repeatWords(data.words, data.substitutes, r, random), repeatBrands(data.brands, data.substitutes, r, random)...)
	return stated
}

// finish quantises a trained network.
func finish(float *floatModel, data *trainingData) (*arch.Default, error) {
	const calibrationExamples = 16_384
	sample := plainCases(data.train[:min(len(data.train), calibrationExamples)])
	for i := range len(sample) / 2 {
		for _, tag := range data.train[i].Tags {
			sample = append(sample, trainingCase{&data.train[i], tag})
		}
	}
	network, err := quantize(float, sample[:min(len(sample), 2*calibrationExamples)])
	return &arch.Default{Encoder: float.encoder, Network: network, Compressed: true}, err
}

package model

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
)

func trainDefault(ctx context.Context, data *trainingData, options TrainOptions, random *rand.Rand) (*Model, error) {
	r := newRecipe(len(data.train), len(data.tags), options.From)
	r.epochs, r.batchSize = cmp.Or(options.Epochs, r.epochs), cmp.Or(options.BatchSize, r.batchSize)
	markChains(data.train)
	e, nameKeys := chooseFeatures(data.train, r)
	if options.From == nil && len(nameKeys) > crowding*r.maxNameRows {
		if err := rankByPilot(ctx, data, *r, e, nameKeys, random, options.Progress); err != nil {
			return nil, err
		}
	}
	float := newFloatModel(data, r, e, nameKeys, options.From, random)
	if err := fit(ctx, float, data, r, random, &options); err != nil {
		return nil, err
	}
	if err := calibrate(float, data); err != nil {
		return nil, err
	}
	m, err := finish(float, data)
	if err != nil {
		return nil, err
	}
	m.info.Epochs = r.epochs
	return m, nil
}

// finish quantises a trained network.
func finish(float *floatModel, data *trainingData) (*Model, error) {
	const calibrationExamples = 16_384
	network, err := quantize(float, data.train[:min(len(data.train), calibrationExamples)])
	if err != nil {
		return nil, err
	}
	m := &Model{
		info: Info{Architecture: defaultArchitecture, Threshold: defaultThreshold},
		tags: slices.Clip(data.tags),
		body: &defaultBody{encoder: float.encoder, network: network},
	}
	if err := m.validate(); err != nil {
		return nil, fmt.Errorf("quantise: %w", err)
	}
	if len(data.dev) == 0 {
		return m, nil
	}
	counts := newTally(m.tags)
	if err := float.score(counts, data.dev); err != nil {
		return nil, err
	}
	m.info.Dev = &DevScores{FloatF1: counts.best().F1}
	return m, nil
}

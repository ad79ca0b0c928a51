package model

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/pgtags/pgtags/model/cpu"
	"github.com/pgtags/pgtags/model/network"
	"github.com/pgtags/pgtags/vectorize"
	"github.com/pgtags/pgtags/vectorize/geo"
)

// fit trains f in place. The learning rates rise briefly, then fall to zero.
func fit(ctx context.Context, f *floatModel, data *trainingData, r *recipe, random *rand.Rand, report func(Progress)) error {
	t, err := newTrainer(f, data, r)
	if err != nil {
		return err
	}
	const warmUp = 0.02
	total := len(data.train)
	for epoch := range r.epochs {
		shuffle(data.train, random)
		done, loss := 0, 0.0
		for batch := range slices.Chunk(data.train, r.batchSize) {
			if err := ctx.Err(); err != nil {
				return err
			}
			elapsed := float64(epoch*total+done+len(batch)/2) / float64(r.epochs*total)
			batchLoss, err := t.step(batch, min(elapsed/warmUp, 1-elapsed), random.Uint64())
			if err != nil {
				return err
			}
			done, loss = done+len(batch), loss+batchLoss
			if report != nil {
				report(Progress{Epoch: epoch + 1, Epochs: r.epochs, Done: done, Total: total, Loss: loss / float64(done)})
			}
		}
	}
	return foldSources(f, data)
}

// trainer holds what one step of gradient descent needs.
type trainer struct {
	model           *floatModel
	recipe          *recipe
	graph           *network.Graph
	optimizers      []*network.Adam // one for each of Weights.All
	masks           map[groupSet][]float32
	padding         network.Label // for the spare rows of a short batch
	names, contexts []network.Bag
	extractors      []vectorize.Extractor // one for each task
}

func newTrainer(f *floatModel, data *trainingData, r *recipe) (*trainer, error) {
	graph, err := network.NewTrainingGraph(f.weights, r.batchSize, r.hidden)
	if err != nil {
		return nil, err
	}
	t := &trainer{
		model:      f,
		recipe:     r,
		graph:      graph,
		masks:      map[groupSet][]float32{},
		padding:    network.Label{Mask: slices.Repeat([]float32{network.Masked}, f.weights.Output.Cols)},
		names:      make([]network.Bag, r.batchSize),
		contexts:   make([]network.Bag, r.batchSize),
		extractors: make([]vectorize.Extractor, r.batchSize/network.RowsPerTask+1),
	}
	for _, weights := range f.weights.All() {
		t.optimizers = append(t.optimizers, network.NewAdam(weights.Data))
	}
	groups := builtInGroups().ofTags(data.tags)
	for i := range data.train {
		if unlabelled := data.train[i].unlabelled; t.masks[unlabelled] == nil {
			mask := slices.Clone(t.padding.Mask)
			for tag, group := range groups {
				if group&unlabelled == 0 {
					mask[tag] = 0
				}
			}
			t.masks[unlabelled] = mask
		}
	}
	return t, nil
}

// step learns from a batch at the given share of the peak rates, and returns its total loss.
func (t *trainer) step(batch []example, pace float64, seed uint64) (float64, error) {
	cpu.Parallel(len(batch), network.RowsPerTask, func(from, to int) {
		source := rand.NewPCG(^seed, uint64(from))
		for i := from; i < to; i++ {
			t.prepare(i, &batch[i], &t.extractors[from/network.RowsPerTask], source)
		}
	})
	for i := len(batch); i < len(t.graph.Labels); i++ {
		t.graph.Labels[i] = t.padding
	}
	t.graph.Seed = seed
	if err := t.graph.Run(); err != nil {
		return 0, err
	}

	f, r := t.model, t.recipe
	inputs, gradients := t.graph.Gradients()
	f.names.Step(t.names[:len(batch)], inputs, 0, float32(pace*r.nameRate))
	f.contexts.Step(t.contexts[:len(batch)], inputs, f.names.Cols, float32(pace*r.contextRate))
	sources := len(gradients) - 1
	for i, gradient := range gradients[:sources] {
		t.optimizers[i].Step(gradient.Data, pace*r.denseRate)
	}
	// The offsets learn fast, so that they explain a source before the network does.
	t.optimizers[sources].Step(gradients[sources].Data, pace*r.sourceRate)
	clear(f.weights.Sources.Row(0)) // the others are relative to the largest

	loss := 0.0
	for _, value := range t.graph.Losses.Data[:len(batch)] {
		loss += float64(value)
	}
	return loss, nil
}

// prepare fills row i of the graph's batch, with parts of the example hidden at random.
func (t *trainer) prepare(i int, e *example, extractor *vectorize.Extractor, source *rand.PCG) {
	r, random, place := t.recipe, rand.New(source), e.place
	if random.Float64() < r.withoutHours {
		place.Hours = ""
	}
	if chance := random.Float64(); chance < r.withoutLocation {
		place.HasPosition, place.Culture = false, 0
	} else if chance < r.withoutLocation+r.countryOnly && place.HasPosition && place.Culture == 0 {
		place.HasPosition, place.Culture = false, geo.Locate(place.Lat, place.Lon)
	}

	name, context := &t.names[i], &t.contexts[i]
	t.model.lookUp(name, context, extractor.Extract(&place))
	name.Drop(source, r.nameDropout)
	context.Drop(source, r.contextDropout)
	t.model.embed(t.graph.Inputs.Row(i), *name, *context)
	t.graph.Labels[i] = network.Label{Tags: e.tags, Mask: t.masks[e.unlabelled], Source: e.source}
}

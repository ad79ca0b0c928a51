package train

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/pgtags/pgtags/model/cpu"
	"github.com/pgtags/pgtags/model/internal/dataset"
	"github.com/pgtags/pgtags/model/network"
)

// fit trains f in place. The learning rates rise briefly, then fall to zero.
func fit(ctx context.Context, f *floatModel, data *trainingData, r *recipe, random *rand.Rand, options *Options) error {
	t, err := newTrainer(f, data, r)
	if err != nil {
		return err
	}
	saved, err := openCheckpoint(options.Checkpoint, t.state(), data, r)
	if err != nil {
		return err
	}
	const warmUp = 0.02
	examples := repeatComplete(data.train, r.repeats)
	t.repeating = len(examples) > len(data.train)
	examples = append(examples, data.shown...)
	var at position
	var lessons []lesson
	for epoch := range r.epochs {
		lessons = t.planEpoch(lessons[:0], examples, data.taxonomy, random)
		total, done := len(lessons), 0
		at.Loss = 0
		for batch := range slices.Chunk(lessons, r.batchSize) {
			elapsed := (float64(epoch) + float64(done+len(batch)/2)/float64(total)) / float64(r.epochs)
			seed := random.Uint64()
			done, at.Steps = done+len(batch), at.Steps+1
			// Resuming repeats the random draws, so it ends as an unbroken run would.
			if at.Steps <= saved.Steps {
				t.skip()
				at.Loss = saved.Loss
				continue
			}
			loss, err := t.step(batch, min(elapsed/warmUp, 1-elapsed), seed)
			if err != nil {
				return err
			}
			at.Loss += loss
			if options.Progress != nil {
				options.Progress(Progress{Epoch: epoch + 1, Epochs: r.epochs, Done: done, Total: total, Loss: at.Loss / float64(done)})
			}
			stop := ctx.Err()
			if err := cmp.Or(saved.update(at, stop != nil), stop); err != nil {
				return err
			}
		}
	}
	return nil
}

// repeatComplete lists the examples of an epoch.
func repeatComplete(examples []dataset.Row, repeats int) []*dataset.Row {
	var all, complete []*dataset.Row
	for i := range examples {
		all = append(all, &examples[i])
		if isComplete(&examples[i]) {
			complete = append(complete, &examples[i])
		}
	}
	if len(complete)*repeats > len(all)/2 {
		return all
	}
	return append(all, slices.Repeat(complete, repeats-1)...)
}

// isComplete reports whether a row is a real place for which people recorded every group.
func isComplete(e *dataset.Row) bool {
	return e.Kind == dataset.Place && e.Unlabelled == nil && !e.Guessed
}

// trainer holds what one step of gradient descent needs.
type trainer struct {
	model      *floatModel
	recipe     *recipe
	repeating  bool // the examples that record every group are repeated
	graph      *network.Graph
	optimizers []*network.Adam // one for each of Weights.All
	// The masks of the loss, with nothing known and with something.
	masks, knownMasks map[*dataset.Unlabelled][]float32
	padding           network.Label // for the spare rows of a short batch
	// The culture rows are the end of each context's, and learn at a rate of their own.
	names, contexts, cultures, own, known []network.Bag
	augmenters                            []augmenter // one for each task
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
		masks:      tagMasks(data, f.weights.Output.Cols, 0),
		knownMasks: tagMasks(data, f.weights.Output.Cols, float32(r.restraint)),
		padding:    network.Label{Mask: slices.Repeat([]float32{network.Masked}, f.weights.Output.Cols)},
		names:      make([]network.Bag, r.batchSize),
		contexts:   make([]network.Bag, r.batchSize),
		cultures:   make([]network.Bag, r.batchSize),
		own:        make([]network.Bag, r.batchSize),
		known:      make([]network.Bag, r.batchSize),
		augmenters: slices.Repeat([]augmenter{{recipe: r, donors: data.donors, marks: data.marks, model: f}}, r.batchSize/network.RowsPerTask+1),
	}
	for _, weights := range f.weights.All() {
		t.optimizers = append(t.optimizers, network.NewAdam(weights.Data))
	}
	return t, nil
}

// state lists all that steps change.
func (t *trainer) state() [][]float32 {
	state := slices.Concat(t.model.names.State(), t.model.contexts.State())
	for _, optimizer := range t.optimizers {
		state = append(state, optimizer.State()...)
	}
	return state
}

// skip passes a step that the state already includes.
func (t *trainer) skip() {
	for _, optimizer := range t.optimizers {
		optimizer.Skip()
	}
}

// step learns from a batch at the given share of the peak rates, and returns its total loss.
func (t *trainer) step(batch []lesson, pace float64, seed uint64) (float64, error) {
	cpu.Parallel(len(batch), network.RowsPerTask, func(from, to int) {
		a := &t.augmenters[from/network.RowsPerTask]
		a.start(^seed, uint64(from))
		a.fetch(batch[from:to])
		for i := from; i < to; i++ {
			t.prepare(i, batch[i], a)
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
	f.names.Step(t.names[:len(batch)], inputs, float32(pace*r.nameRate), r.gatePace)
	f.contexts.Step(t.contexts[:len(batch)], inputs, f.names.Cols, float32(pace*r.contextRate))
	f.contexts.Step(t.cultures[:len(batch)], inputs, f.names.Cols, float32(pace*r.cultureRate))
	f.contexts.Step(t.own[:len(batch)], inputs, f.names.Cols, float32(pace*ownCultureRate))
	f.contexts.Step(t.known[:len(batch)], inputs, f.names.Cols, float32(pace*r.knownRate))
	shrink := []float32{float32(-r.weightDecay * pace * r.denseRate)}
	cpu.AddScaled(f.weights.Hidden.Data, f.weights.Hidden.Data, shrink)
	cpu.AddScaled(f.weights.Output.Data, f.weights.Output.Data, shrink)
	for i, gradient := range gradients {
		t.optimizers[i].Step(gradient.Data, pace*r.denseRate)
	}

	loss := 0.0
	for _, value := range t.graph.Losses.Data[:len(batch)] {
		loss += float64(value)
	}
	return loss, nil
}

// prepare fills row i of the graph's batch.
func (t *trainer) prepare(i int, l lesson, a *augmenter) {
	f, e, name, context := t.model, l.row, &t.names[i], &t.contexts[i]
	a.augment(name, context, e, t.repeating && isComplete(e))
	if l.known != nothingKnown && !e.States {
		name.Drop(&a.source, t.recipe.knownDropout)
	}
	known := &t.known[i]
	f.lookUpKnown(known, l.known)
	f.embed(t.graph.Inputs.Row(i), *name, *context, *known, &a.scratch)
	t.own[i] = network.Bag{Rows: append(t.own[i].Rows[:0], a.own...), Weight: 1}
	cpu.Gather(t.graph.Inputs.Row(i)[f.names.Cols:], f.contexts.Data, a.own)
	t.graph.Labels[i] = t.label(l, a.misleading)

	split := f.encoder.CultureRowsStart(context.Rows)
	t.cultures[i] = network.Bag{Rows: context.Rows[split:], Weight: context.Weight}
	context.Rows = context.Rows[:split]
}

func (t *trainer) label(l lesson, misleading bool) network.Label {
	e := l.row
	label := network.Label{Tags: e.Tags, Mask: t.knownMasks[e.Unlabelled]}
	if l.known == nothingKnown {
		label.Mask = t.masks[e.Unlabelled]
		if misleading {
			label.Tags = nil
		}
	} else if given := slices.Index(e.Tags, l.known); given >= 0 {
		label.Given = e.Tags[given:][:1]
	}
	return label
}

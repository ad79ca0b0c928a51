package train

import (
	"slices"

	"github.com/pgtags/pgtags/model/cpu"
	"github.com/pgtags/pgtags/model/network"
)

// shard finds the gradients for a share of each batch, on one core.
type shard struct {
	trainer   *trainer
	augmenter augmenter
	graph     *network.Graph

	// The results of differentiate.
	examples  []shownExample
	gradients []cpu.Matrix // one for each of Weights.All
	loss      float64
	err       error
}

// shownExample has the table rows that the network saw of an example.
type shownExample struct {
	name                network.GatedBag
	context, own, known network.Bag
	gradient            network.Gradient // of the sum of those three
}

func newShard(t *trainer, data *trainingData, rows int) (*shard, error) {
	graph, err := network.NewTrainingGraph(t.model.weights, rows, t.recipe.hidden)
	return &shard{
		trainer:   t,
		augmenter: augmenter{recipe: t.recipe, substitutes: data.substitutes, affixes: data.affixes, model: t.model},
		graph:     graph,
		examples:  make([]shownExample, rows),
	}, err
}

func (s *shard) differentiate(cases []trainingCase, seed uint64) {
	s.examples, s.graph.Seed = s.examples[:len(cases)], seed
	s.augmenter.start(^seed)
	s.fillBatch(cases)
	s.err = s.graph.Run()
	if s.err != nil {
		return
	}
	var inputs cpu.Matrix
	inputs, s.gradients = s.graph.Gradients()
	s.loss = 0
	names := s.trainer.model.names
	for i := range s.examples {
		names.Differentiate(&s.examples[i].name, inputs.Row(i)[:names.Cols])
		s.examples[i].gradient = network.NewGradient(inputs.Row(i)[names.Cols:])
		s.loss += float64(s.graph.Losses.Data[i])
	}
}

// fillBatch takes a few examples at a time through each stage, so that their cache misses overlap.
func (s *shard) fillBatch(cases []trainingCase) {
	const together = 16
	f := s.trainer.model
	for from := 0; from < len(cases); from += together {
		to := min(from+together, len(cases))
		s.augmenter.fetch(cases[from:to])
		for i := from; i < to; i++ {
			s.graph.Labels[i] = s.show(&s.examples[i], cases[i])
			f.names.PrefetchRows(s.examples[i].name.Rows)
			f.contexts.PrefetchRows(s.examples[i].context.Rows)
		}
		for i := from; i < to; i++ {
			e, inputs := &s.examples[i], s.graph.Inputs.Row(i)
			f.embed(inputs, &e.name, e.context, e.known)
			cpu.Gather(inputs[f.names.Cols:], f.contexts.Data, e.own.Rows)
		}
	}
	for i := len(cases); i < len(s.graph.Labels); i++ {
		s.graph.Labels[i] = s.trainer.padding
	}
}

// show chooses what the network sees of a case, and returns what it should answer.
func (s *shard) show(shown *shownExample, c trainingCase) network.Label {
	t, a, e := s.trainer, &s.augmenter, c.row
	a.augment(&shown.name.Bag, &shown.context, e, t.repeating && isComplete(e))
	shown.own = network.Bag{Rows: append(shown.own.Rows[:0], a.own...), Weight: 1}
	t.model.lookUpKnown(&shown.known, c.known)
	if c.known == nothingKnown {
		if a.withoutTags {
			return network.Label{Mask: t.masks[e.Unlabelled]}
		}
		return network.Label{Tags: e.Tags, Mask: t.masks[e.Unlabelled]}
	}
	if !e.NameStatesTag {
		shown.name.Drop(&a.source, t.recipe.knownDropout)
	}
	label := network.Label{Tags: e.Tags, Mask: t.knownMasks[e.Unlabelled]}
	if given := slices.Index(e.Tags, c.known); given >= 0 {
		label.Given = e.Tags[given:][:1]
	}
	return label
}

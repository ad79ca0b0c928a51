package train

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/pgtags/pgtags/model/internal/dataset"
)

// fit trains f in place. The learning rates rise briefly, then fall to zero.
func fit(ctx context.Context, f *floatModel, data *trainingData, r *recipe, random *rand.Rand, options *Options) error {
	t, err := newTrainer(f, data, r)
	if err != nil {
		return err
	}
	defer t.workers.Close()
	saved, err := openCheckpoint(options.Checkpoint, t.state(), data, r)
	if err != nil {
		return err
	}
	const warmUp = 0.02
	examples := repeatComplete(data.train, r.repeats)
	t.repeating = len(examples) > len(data.train)
	examples = append(examples, data.listRows...)
	var at position
	var cases []trainingCase
	for epoch := range r.epochs {
		cases = t.planEpoch(append(cases[:0], data.invented...), examples, data.taxonomy, random)
		total, done := len(cases), 0
		at.Loss = 0
		for batch := range slices.Chunk(cases, r.batchSize) {
			elapsed := (float64(epoch) + float64(done+len(batch)/2)/float64(total)) / float64(r.epochs)
			seed := random.Uint64()
			done, at.Steps = done+len(batch), at.Steps+1
			// Resuming repeats the random draws, so it ends as an unbroken run would.
			if at.Steps <= saved.Steps {
				t.begin()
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

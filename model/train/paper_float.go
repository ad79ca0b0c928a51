package train

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/pgtags/pgtags/model/internal/dataset"
	"github.com/pgtags/pgtags/model/network"
	"github.com/pgtags/pgtags/model/paper"
	"github.com/pgtags/pgtags/vectorize"
)

// floatPaper is one of the paper's systems before quantising.
type floatPaper struct {
	tags    int
	encoder *paper.Encoder
	weights *paper.Weights
	masks   map[*dataset.Unlabelled][]float32
	graph   *paper.Graph // forward only

	// The latest batch.
	inputs  []paper.Inputs
	labels  []network.Label
	scratch vectorize.PaperExtractor
}

const paperForwardRows = 256

func newFloatPaper(system paper.System, data *trainingData, random *rand.Rand) (*floatPaper, error) {
	encoder, err := paper.LearnEncoder(system, func(yield func(*vectorize.Place) bool) {
		for i := range data.train {
			if !yield(&data.train[i].Place) {
				return
			}
		}
	})
	if err != nil {
		return nil, err
	}
	outputs := padded(len(data.tags))
	f := &floatPaper{
		tags: len(data.tags), encoder: encoder, masks: tagMasks(data, outputs, 0, 0),
		weights: paper.NewWeights(encoder.Shape(), outputs, random),
	}
	copy(f.weights.OutputBias.Data, priorLogits(data))
	f.graph, err = paper.NewGraph(f.weights, paperForwardRows)
	return f, err
}

// encode returns a batch that is valid until the next call.
func (f *floatPaper) encode(examples []dataset.Row) ([]paper.Inputs, []network.Label) {
	f.inputs = slices.Grow(f.inputs[:0], len(examples))[:len(examples)]
	f.labels = slices.Grow(f.labels[:0], len(examples))[:len(examples)]
	for i := range examples {
		e, label := &examples[i], &f.labels[i]
		f.encoder.Encode(&f.inputs[i], &e.Place, &f.scratch)
		// Dev may have tags that the model lacks.
		label.Tags = slices.DeleteFunc(append(label.Tags[:0], e.Tags...), func(tag int32) bool { return int(tag) >= f.tags })
		label.Mask = f.masks[e.Unlabelled]
	}
	return f.inputs, f.labels
}

// meanLoss is the loss for an example, without dropout.
func (f *floatPaper) meanLoss(ctx context.Context, examples []dataset.Row) (float64, error) {
	total := 0.0
	for batch := range slices.Chunk(examples, paperForwardRows) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		loss, err := f.graph.Run(f.encode(batch))
		if err != nil {
			return 0, err
		}
		total += loss
	}
	return total / float64(len(examples)), nil
}

func (f *floatPaper) logits(examples []dataset.Row, use func(*dataset.Row, []float32)) error {
	for batch := range slices.Chunk(examples, paperForwardRows) {
		if _, err := f.graph.Run(f.encode(batch)); err != nil {
			return err
		}
		for i := range batch {
			use(&batch[i], f.graph.Logits.Row(i))
		}
	}
	return nil
}

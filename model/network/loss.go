package network

import (
	"math"

	"github.com/pgtags/pgtags/model/cpu"
)

// Masked is added to a logit to take its tag out of the loss: the tag is then
// predicted absent for certain, and its gradient vanishes.
const Masked = -1e4

// Label is what is known of one place's tags.
type Label struct {
	Tags  []int32   // distinct, and none of them masked
	Given []int32   // those of Tags that the network was told, which leave the loss
	Mask  []float32 // added to each logit: Masked, or a small offset
}

// crossEntropy is each place's binary cross-entropy, summed over its labelled tags.
type crossEntropy struct {
	batch  *Batch
	errors cpu.Matrix // probability minus truth
}

// NewCrossEntropy returns the layer from logits to one column of losses.
func NewCrossEntropy(batch *Batch, outputs int) Layer {
	return &crossEntropy{batch: batch, errors: cpu.NewMatrix(len(batch.Labels), outputs)}
}

func (l *crossEntropy) Forward(output cpu.Matrix, inputs []cpu.Matrix) {
	logits := inputs[0]
	for i := range logits.Rows {
		label, row := &l.batch.Labels[i], l.errors.Row(i)
		copy(row, logits.Row(i))
		cpu.Add(row, label.Mask)
		// With the true tags negated, the sigmoid is the chance of being wrong.
		negate(row, label.Tags)
		for _, tag := range label.Given {
			row[tag] = Masked
		}
		cpu.Sigmoid(row)
		output.Data[i] = negativeLogLikelihood(row)
		negate(row, label.Tags)
	}
}

func (l *crossEntropy) Backward(gradients, _ []cpu.Matrix, outputGradient cpu.Matrix) {
	clear(gradients[0].Data)
	for i := range outputGradient.Rows {
		cpu.AddScaled(gradients[0].Row(i), l.errors.Row(i), outputGradient.Row(i))
	}
}

func negate(values []float32, positions []int32) {
	for _, i := range positions {
		values[i] = -values[i]
	}
}

// negativeLogLikelihood is -Σ log(1-wrong), with one logarithm. It is capped where the product underflows.
func negativeLogLikelihood(wrong []float32) float32 {
	a, b, c, d := float32(1), float32(1), float32(1), float32(1)
	for ; len(wrong) >= 4; wrong = wrong[4:] {
		a, b, c, d = a*(1-wrong[0]), b*(1-wrong[1]), c*(1-wrong[2]), d*(1-wrong[3])
	}
	return float32(-math.Log(max(float64(a)*float64(b)*float64(c)*float64(d), 1e-40)))
}

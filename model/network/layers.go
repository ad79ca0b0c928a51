package network

import (
	"math/rand/v2"

	"github.com/pgtags/pgtags/model/cpu"
)

// affine is x×Wᵀ + b, for the inputs x, W and b. W is stored by output, which
// suits the sparse gradients that come back through a ReLU.
type affine struct {
	gradient, gradientT *cpu.Sparse
	weightsT            cpu.Packed
}

func newAffine(rows, outputs int) *affine {
	return &affine{gradient: cpu.NewSparse(rows, outputs), gradientT: cpu.NewSparse(outputs, rows)}
}

func (l *affine) Forward(output cpu.Matrix, inputs []cpu.Matrix) {
	x, weights, bias := inputs[0], inputs[1], inputs[2]
	for i := range output.Rows {
		copy(output.Row(i), bias.Data)
	}
	l.weightsT.SetTranspose(weights)
	cpu.MultiplyAdd(output, x, &l.weightsT)
}

func (l *affine) Backward(gradients, inputs []cpu.Matrix, outputGradient cpu.Matrix) {
	x, weights := inputs[0], inputs[1]
	for i := range outputGradient.Rows {
		l.gradient.SetRow(i, outputGradient.Row(i))
	}
	l.gradient.Multiply(gradients[0], weights, nil)
	l.gradientT.SetTranspose(l.gradient)
	l.gradientT.Multiply(gradients[1], x, nil)
	SumRows(gradients[2], outputGradient)
}

// rectifiedAffine is dropout(ReLU(x))×W + b, for the inputs x, W and b. It
// touches only the rows of W whose unit is active.
type rectifiedAffine struct {
	Regularization
	batch           *Batch
	active, activeT *cpu.Sparse
}

// NewRectifiedAffine returns the layer from hidden sums to logits.
func NewRectifiedAffine(batch *Batch, inputs int, r Regularization) Layer {
	rows := batch.Inputs.Rows
	return &rectifiedAffine{r, batch, cpu.NewSparse(rows, inputs), cpu.NewSparse(inputs, rows)}
}

func (l *rectifiedAffine) Forward(output cpu.Matrix, inputs []cpu.Matrix) {
	x, weights, bias := inputs[0], inputs[1], inputs[2]
	random, scale := rand.NewPCG(l.batch.Seed, 0), 1/(1-l.Dropout)
	for i := range x.Rows {
		sums := x.Row(i)
		l.active.SetRowPositive(i, sums)
		units, _ := l.active.Row(i)
		l.active.Truncate(i, drop(random, l.Dropout, units))
		units, values := l.active.Row(i)
		for k, unit := range units {
			values[k] = sums[unit] * scale
		}
	}
	l.active.Multiply(output, weights, bias.Data)
}

func (l *rectifiedAffine) Backward(gradients, inputs []cpu.Matrix, outputGradient cpu.Matrix) {
	weights, scale := inputs[1], 1/(1-l.Dropout)
	l.activeT.SetTranspose(l.active)
	l.activeT.Multiply(gradients[1], outputGradient, nil)
	SumRows(gradients[2], outputGradient)
	for i := range outputGradient.Rows {
		units, products := l.active.Row(i) // the activations are no longer needed
		cpu.Dots(outputGradient.Row(i), weights.Data, units, products)
		gradient := gradients[0].Row(i)
		clear(gradient)
		for k, unit := range units {
			gradient[unit] = (products[k] + l.Sparsity) * scale
		}
	}
}

// drop removes each item with the given probability, moves the rest to the
// front, and counts them.
func drop(random *rand.PCG, probability float32, items []int32) int {
	limit := int64(probability * (1 << 16))
	var bits uint64
	kept := 0
	for i, item := range items {
		if i%4 == 0 {
			bits = random.Uint64()
		}
		items[kept] = item
		kept += 1 + int((int64(uint16(bits))-limit)>>63)
		bits >>= 16
	}
	return kept
}

// SumRows sets the one row of sum to the sum of the rows of m.
func SumRows(sum, m cpu.Matrix) {
	clear(sum.Data)
	for i := range m.Rows {
		cpu.Add(sum.Data, m.Row(i))
	}
}

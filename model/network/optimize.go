package network

import (
	"math"

	"github.com/pgtags/pgtags/model/cpu"
)

// Adam optimises one dense parameter.
type Adam struct {
	weights, means, squares []float32
	steps                   float64
}

// NewAdam returns an optimiser that changes weights in place.
func NewAdam(weights []float32) *Adam {
	return &Adam{weights: weights, means: make([]float32, len(weights)), squares: make([]float32, len(weights))}
}

// AdamEpsilon suits the gradients of a loss that is summed over a batch.
const AdamEpsilon = 1e-5

// AdamCorrection is the factor on the rate that makes up for moments that start
// at zero. Steps count from 1.
func AdamCorrection(step float64) float64 {
	return math.Sqrt(1-math.Pow(cpu.AdamSquareDecay, step)) / (1 - math.Pow(cpu.AdamMeanDecay, step))
}

// State returns what Step keeps between calls, but for their number. It may be overwritten.
func (a *Adam) State() [][]float32 { return [][]float32{a.weights, a.means, a.squares} }

// Skip counts a step that a restored State already includes.
func (a *Adam) Skip() { a.steps++ }

// Step moves the weights against the gradients.
func (a *Adam) Step(gradients []float32, rate float64) {
	const weightsPerTask = 1 << 15
	a.steps++
	rate *= AdamCorrection(a.steps)
	cpu.Parallel(len(a.weights), weightsPerTask, func(from, to int) {
		cpu.Adam(a.weights[from:to], gradients[from:], a.means[from:], a.squares[from:], float32(rate), AdamEpsilon)
	})
}

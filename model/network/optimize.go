package network

import (
	"math"

	"github.com/pgtags/pgtags/model/cpu"
)

// Adam optimises one dense parameter.
type Adam struct {
	weights, means, squares []float32
	steps, correction       float64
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

// State returns the weights and moments, which a checkpoint may overwrite. It lacks the count of steps.
func (a *Adam) State() [][]float32 { return [][]float32{a.weights, a.means, a.squares} }

// Begin counts a step. Follow it with StepRange, unless a restored State already includes that step.
func (a *Adam) Begin() {
	a.steps++
	a.correction = AdamCorrection(a.steps)
}

// StepRange moves the weights in [from, to) against their gradients.
func (a *Adam) StepRange(from, to int, gradients []float32, rate float64) {
	cpu.Adam(a.weights[from:to], gradients[from:], a.means[from:], a.squares[from:], float32(rate*a.correction), AdamEpsilon)
}

// WeightsPerTask is how many weights a core takes at a time.
const WeightsPerTask = 1 << 14

// Step begins a step, and takes it for all the weights.
func (a *Adam) Step(gradients []float32, rate float64) {
	a.Begin()
	cpu.Parallel(len(a.weights), WeightsPerTask, func(from, to int) { a.StepRange(from, to, gradients, rate) })
}

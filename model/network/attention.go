package network

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/pgtags/pgtags/model/cpu"
)

// GateUnit is the integer that stands for a gate of 1. Gates stay within a positive byte.
const GateUnit = 12

// Attention is a table that learns a weight for each row. A row's last column is its gate. In a sum, each row is
// weighted by its gate divided by the mean gate of the bag, so one informative word can outweigh the rest of a
// name.
type Attention struct{ Table }

// GatedBag is a bag of an Attention's rows, with what one step finds out about it.
type GatedBag struct {
	Bag
	gradient Gradient // of the sum
	// The gradient for row k is shares[k] times that for its values, and slopes[k] for the logarithm of its gate.
	shares, slopes []float32
}

// NewAttention returns a table of small random values, with all gates at 1.
func NewAttention(rows, width int, random *rand.Rand) *Attention {
	a := &Attention{Table: *NewTable(rows, width, random)}
	for row := range rows {
		*a.Gate(int32(row)) = 1
	}
	return a
}

// Gate points to the gate of a row.
func (a *Attention) Gate(row int32) *float32 { return &a.Data[int(row+1)*a.Cols-1] }

// Values returns a row without its gate.
func (a *Attention) Values(row int32) []float32 { return a.Row(int(row))[:a.Cols-1] }

// Strength is the mean square of a row, as its gate scales it.
func (a *Attention) Strength(row int32) float32 {
	gate := *a.Gate(row)
	return gate * gate * (meanSquare(a.Row(int(row))) - gate*gate/float32(a.Cols))
}

// Sum writes the sum of a bag, with zero in the last column.
func (a *Attention) Sum(sum []float32, bag *GatedBag) {
	shares, total := slices.Grow(bag.shares[:0], len(bag.Rows))[:len(bag.Rows)], float32(0)
	for k, row := range bag.Rows {
		shares[k] = *a.Gate(row)
		total += shares[k]
	}
	scale := bag.Weight * float32(len(shares)) / total
	for k := range shares {
		shares[k] *= scale
	}
	bag.shares = shares
	clear(sum)
	cpu.GatherScaled(sum, a.Data, bag.Rows, shares)
	sum[a.Cols-1] = 0
}

// Differentiate is called between Sum and Step. It keeps the gradient of the sum in the bag, and clears its last
// column, since Sum sets that to zero.
func (a *Attention) Differentiate(bag *GatedBag, gradient []float32) {
	gradient[a.Cols-1] = 0
	slopes := slices.Grow(bag.slopes[:0], len(bag.Rows))[:len(bag.Rows)]
	cpu.Dots(gradient, a.Data, bag.Rows, slopes)
	var mean float32
	for k, share := range bag.shares {
		mean += share * slopes[k]
	}
	mean /= bag.Weight * float32(len(bag.Rows))
	for k, share := range bag.shares {
		slopes[k] = share * (slopes[k] - mean)
	}
	bag.gradient, bag.slopes = NewGradient(gradient), slopes
}

// Step moves those of a bag's rows that are in the part against its gradient.
// The gates move at their own multiple of the rate.
func (a *Attention) Step(part *Part, bag *GatedBag, rate, gateRateScale float32) {
	const largestChange, lowestGate, highestGate = 0.3, 1.0 / GateUnit, math.MaxInt8 * 1.0 / GateUnit
	chosen, rows, stepSizes := part.choose(bag.Bag)
	for i, k := range chosen {
		row, share := bag.Rows[k], bag.shares[k]
		stepSize, gate := a.stepSize(row, bag.gradient.square*share*share, rate), a.Gate(row)
		rows[i], stepSizes[i] = row, stepSize*share
		change := clamp(gateRateScale*stepSize*bag.slopes[k], -largestChange, largestChange)
		*gate = clamp(*gate*(1+change+change*change/2), lowestGate, highestGate)
	}
	cpu.Scatter(bag.gradient.values, a.Data, rows, stepSizes)
}

// clamp is quicker than min and max, which look out for NaN and negative zero.
func clamp(value, low, high float32) float32 {
	if value < low {
		return low
	}
	if value > high {
		return high
	}
	return value
}

package network

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/pgtags/pgtags/model/cpu"
)

// GateUnit is the integer that stands for a gate of 1. Gates stay within a positive byte.
const GateUnit = 12

// Attention is a table that learns how much to heed each row. A row's last column
// is its gate, and in a sum the row counts by its gate over the mean of the bag's.
// So one telling word can drown out the rest of a name.
type Attention struct {
	Table
	slopes []bagSlopes // for each bag of a step
}

// bagSlopes give the gradient for row k of a bag: shares[k] times that of the sum
// for its values, and gates[k] for the logarithm of its gate.
type bagSlopes struct{ shares, gates []float32 }

// NewAttention returns a table of small random values that heeds all rows alike.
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

// shares returns the weight of each row of a bag, in the given memory.
func (a *Attention) shares(memory []float32, bag Bag) []float32 {
	shares, total := slices.Grow(memory[:0], len(bag.Rows))[:len(bag.Rows)], float32(0)
	for k, row := range bag.Rows {
		shares[k] = *a.Gate(row)
		total += shares[k]
	}
	scale := bag.Weight * float32(len(shares)) / total
	for k := range shares {
		shares[k] *= scale
	}
	return shares
}

// Sum writes the sum of a bag, with zero in the last column.
func (a *Attention) Sum(sum []float32, bag Bag, scratch *[]float32) {
	*scratch = a.shares(*scratch, bag)
	clear(sum)
	cpu.GatherScaled(sum, a.Data, bag.Rows, *scratch)
	sum[a.Cols-1] = 0
}

// differentiate clears the last column of the sum's gradient, which reaches nothing.
func (a *Attention) differentiate(s *bagSlopes, bag Bag, gradient []float32) {
	gradient[a.Cols-1] = 0
	s.shares = a.shares(s.shares, bag)
	s.gates = slices.Grow(s.gates[:0], len(bag.Rows))[:len(bag.Rows)]
	cpu.Dots(gradient, a.Data, bag.Rows, s.gates)
	var mean float32
	for k, share := range s.shares {
		mean += share * s.gates[k]
	}
	mean /= bag.Weight * float32(len(bag.Rows))
	for k, share := range s.shares {
		s.gates[k] = share * (s.gates[k] - mean)
	}
}

// Step moves the rows of bags[i] against the gradient of their sum, with which
// row i starts. The gates move at their own multiple of the rate.
func (a *Attention) Step(bags []Bag, gradients cpu.Matrix, rate, gatePace float32) {
	const largestChange, lowestGate, highestGate = 0.3, 1.0 / GateUnit, math.MaxInt8 * 1.0 / GateUnit
	a.slopes = slices.Grow(a.slopes[:0], len(bags))[:len(bags)]
	cpu.Parallel(len(bags), RowsPerTask, func(from, to int) {
		for i := from; i < to; i++ {
			a.differentiate(&a.slopes[i], bags[i], gradients.Row(i)[:a.Cols])
		}
	})
	a.inRanges(func(from, to int32) {
		var rows []int32
		var steps []float32
		for i, bag := range bags {
			gradient, slopes := gradients.Row(i)[:a.Cols], &a.slopes[i]
			square := meanSquare(gradient)
			rows, steps = rows[:0], steps[:0]
			for k, row := range bag.Rows {
				if row < from || row >= to {
					continue
				}
				share, gate := slopes.shares[k], a.Gate(row)
				stride := a.stride(row, square*share*share, rate)
				rows, steps = append(rows, row), append(steps, stride*share)
				change := clamp(gatePace*stride*slopes.gates[k], -largestChange, largestChange)
				*gate = clamp(*gate*(1+change+change*change/2), lowestGate, highestGate)
			}
			cpu.Scatter(gradient, a.Data, rows, steps)
		}
	})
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

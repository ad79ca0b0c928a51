// Package quanttest makes random networks, for the tests of the back ends.
package quanttest

import (
	"math"
	"math/rand/v2"

	"github.com/pgtags/pgtags/model/quant"
)

// Rows is the number of tokens that each LSTM knows, and of features.
const Rows = 50

// Between returns random values from low to high.
func Between[T int8 | int16 | int32](random *rand.Rand, count int, low, high int64) []T {
	values := make([]T, count)
	for i := range values {
		values[i] = T(low + random.Int64N(high-low+1))
	}
	return values
}

// Embedding has Rows rows, and multipliers up to the given size.
func Embedding(random *rand.Rand, width int, multiplier int64) quant.Embedding {
	return quant.Embedding{
		Width:       width,
		Table:       Between[int8](random, Rows*width, math.MinInt8, math.MaxInt8),
		Multipliers: Between[int32](random, 1+random.IntN(40), 100, multiplier),
	}
}

// GatedEmbedding is an Embedding for names. A few of its gates are below 1, as only a forged file's are.
func GatedEmbedding(random *rand.Rand, width int, multiplier int64) quant.Embedding {
	const typicalSum = 500
	e := Embedding(random, width, min(multiplier*typicalSum, math.MaxInt32))
	for row, gate := range Between[int8](random, Rows, -20, math.MaxInt8) {
		e.Table[(row+1)*width-1] = gate
	}
	return e
}

// Layer has biases and multipliers up to the given sizes. Small multipliers make ties.
func Layer(random *rand.Rand, inputs, outputs int, bias, multiplier int64) quant.Layer {
	return quant.Layer{
		Weights:     Between[int8](random, inputs*outputs, -quant.MaxWeight, quant.MaxWeight),
		Biases:      Between[int32](random, outputs, -bias, bias),
		Multipliers: Between[int32](random, outputs, 0, multiplier),
	}
}

// LSTM has runs that reach both their bounds, and gates that mostly do not saturate.
func LSTM(random *rand.Rand) quant.LSTM {
	recurrent := Layer(random, quant.StateWidth, quant.GateWidth, 10_000, 800)
	for j := range quant.GateWidth {
		var positive, negative [quant.Runs]int
		for _, k := range random.Perm(quant.StateWidth) {
			run, weight := quant.Run(k), int(recurrent.Weights[k*quant.GateWidth+j])
			weight = min(max(weight, negative[run]-quant.MaxRunSum), quant.MaxRunSum-positive[run])
			positive[run], negative[run] = positive[run]+max(weight, 0), negative[run]+max(-weight, 0)
			recurrent.Weights[k*quant.GateWidth+j] = int8(weight)
		}
	}
	recurrent.CancelInputZero()
	return quant.LSTM{
		Table:            Between[int8](random, Rows*quant.GateWidth, math.MinInt8, math.MaxInt8),
		TableMultipliers: Between[int16](random, quant.GateWidth, 0, 30),
		Recurrent:        recurrent,
	}
}

// PaperNetwork has the given numbers of LSTMs, hidden units and tags.
func PaperNetwork(random *rand.Rand, lstms, hidden, tags int) *quant.Network {
	n := &quant.Network{
		Paper:  &quant.Paper{Features: Between[int8](random, Rows*hidden, -quant.MaxWeight, quant.MaxWeight)},
		Hidden: Layer(random, lstms*quant.StateWidth, hidden, 20_000, 12),
		Output: Layer(random, hidden, (tags+quant.Align-1)&-quant.Align, 50_000, 400),
		Tags:   tags,
	}
	n.Hidden.CancelInputZero()
	for range lstms {
		n.Paper.LSTMs = append(n.Paper.LSTMs, LSTM(random))
	}
	return n
}

package train

import (
	"errors"
	"math"
	"slices"

	"github.com/pgtags/pgtags/model/cpu"
	"github.com/pgtags/pgtags/model/internal/dataset"
	"github.com/pgtags/pgtags/model/network"
	"github.com/pgtags/pgtags/model/quant"
	"github.com/pgtags/pgtags/vectorize"
)

// A step is the real value of one integer unit.

const (
	multiplierUnit = 1 << quant.Shift
	// smallestRange keeps the step of an idle unit or table above zero.
	smallestRange    = 0.25
	tableRowsPerTask = 1 << 14
)

// quantize converts a trained network to integers. The sample shows how large
// the inputs and activations get.
func quantize(f *floatModel, sample []trainingCase) (quant.Network, error) {
	w := f.weights
	var nameInputs, contextInputs []float32
	unitSteps := slices.Repeat([]float64{smallestRange / 255}, w.Hidden.Rows)
	err := f.forward(sample, func(_ *dataset.Row, graph *network.Graph, row int) {
		inputs := graph.Inputs.Row(row)
		nameInputs = append(nameInputs, inputs[:f.names.Cols]...)
		contextInputs = append(contextInputs, inputs[f.names.Cols:]...)
		for unit, value := range graph.Hidden.Row(row) {
			unitSteps[unit] = max(unitSteps[unit], float64(value)/255)
		}
	})
	if err != nil {
		return quant.Network{}, err
	}
	if worst := slices.Max(unitSteps); math.IsNaN(worst) || math.IsInf(worst, 0) {
		return quant.Network{}, errors.New("training diverged; try another seed")
	}

	nameStep, contextStep := stepFor(nameInputs), stepFor(contextInputs)
	inputSteps := slices.Concat(
		slices.Repeat([]float64{nameStep}, f.names.Cols), slices.Repeat([]float64{contextStep}, f.contexts.Cols))
	inputSteps[f.names.Cols-1] = 0 // the sum of the gates is no input
	hidden := cpu.NewMatrix(w.Hidden.Cols, w.Hidden.Rows)
	hidden.SetTranspose(w.Hidden)
	logitSteps := slices.Repeat([]float64{1.0 / quant.LogitUnit}, w.Output.Cols)
	return quant.Network{
		Name:    quantizeNames(f.names, nameStep),
		Context: quantizeTable(f.contexts.Matrix, []float32{1}, contextStep),
		Hidden:  quantizeLayer(hidden, w.HiddenBias.Data, inputSteps, quant.InputZero, unitSteps),
		Output:  quantizeLayer(w.Output, w.OutputBias.Data, unitSteps, 0, logitSteps),
		Tags:    f.tags,
	}, nil
}

// stepFor fits values into a signed byte, but for the largest few in 100,000.
func stepFor(values []float32) float64 {
	const sampleSize, clipped = 1 << 20, 2e-5
	stride := len(values)/sampleSize | 1 // an odd one visits every column
	// The largest sizes so far, in rising order.
	largest := make([]float64, 1+int(clipped*float64(len(values)/stride)))
	for i := 0; i < len(values); i += stride {
		if size := math.Abs(float64(values[i])); size > largest[0] {
			largest[0] = size
			slices.Sort(largest)
		}
	}
	return max(largest[0], smallestRange) / math.MaxInt8
}

// quantizeNames multiplies each row by its gate, rounded first so that the two agree.
func quantizeNames(names *network.Attention, inputStep float64) quant.Embedding {
	gated, gates := cpu.NewMatrix(names.Rows, names.Cols), make([]int8, names.Rows)
	cpu.Parallel(names.Rows, tableRowsPerTask, func(from, to int) {
		for row := from; row < to; row++ {
			gates[row] = int8(math.Round(float64(*names.Gate(int32(row))) * network.GateUnit))
			cpu.AddScaled(gated.Row(row), names.Row(row), []float32{float32(gates[row]) / network.GateUnit})
			gated.Row(row)[names.Cols-1] = 0
		}
	})
	bagWeights := make([]float32, vectorize.MaxNameKeys+1)
	for rows := range bagWeights {
		bagWeights[rows] = nameWeight(rows) * float32(rows) * network.GateUnit
	}
	e := quantizeTable(gated, bagWeights, inputStep)
	for row, gate := range gates {
		e.Table[(row+1)*e.Width-1] = gate
	}
	return e
}

// quantizeTable takes the weight of a bag for each number of rows in it.
func quantizeTable(table cpu.Matrix, bagWeights []float32, inputStep float64) quant.Embedding {
	step := stepFor(table.Data)
	e := quant.Embedding{Width: table.Cols, Table: cpu.MakeHuge[int8](len(table.Data))}
	cpu.Parallel(len(table.Data), tableRowsPerTask*table.Cols, func(from, to int) {
		for i := from; i < to; i++ {
			e.Table[i] = int8(min(max(int64(math.RoundToEven(float64(table.Data[i])/step)), -math.MaxInt8), math.MaxInt8))
		}
	})
	for _, weight := range bagWeights {
		e.Multipliers = append(e.Multipliers, int32(math.Round(float64(weight)*step/inputStep*multiplierUnit)))
	}
	return e
}

// quantizeLayer gives each output the finest step that fits its weights and has
// a whole multiplier. The weights are stored by input.
func quantizeLayer(weights cpu.Matrix, biases []float32, inputSteps []float64, inputZero int32, outputSteps []float64) quant.Layer {
	layer := quant.Layer{
		Weights:     make([]int8, len(weights.Data)),
		Biases:      make([]int32, weights.Cols),
		Multipliers: make([]int32, weights.Cols),
	}
	for j, outputStep := range outputSteps {
		largest := 0.0
		for k, inputStep := range inputSteps {
			largest = max(largest, math.Abs(float64(weights.Row(k)[j])*inputStep))
		}
		multiplier := max(math.Ceil(largest/quant.MaxWeight/outputStep*multiplierUnit), 1)
		step := multiplier / multiplierUnit * outputStep
		layer.Multipliers[j] = int32(multiplier)
		// Half an output step turns the shift's rounding down into rounding to nearest.
		layer.Biases[j] = int32(math.Round((float64(biases[j]) + outputStep/2) / step))
		for k, inputStep := range inputSteps {
			weight := int8(math.Round(float64(weights.Row(k)[j]) * inputStep / step))
			layer.Weights[k*weights.Cols+j] = weight
			layer.Biases[j] -= inputZero * int32(weight)
		}
	}
	return layer
}

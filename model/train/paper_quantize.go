package train

import (
	"errors"
	"math"
	"slices"

	"github.com/pgtags/pgtags/model/cpu"
	"github.com/pgtags/pgtags/model/internal/arch"
	"github.com/pgtags/pgtags/model/paper"
	"github.com/pgtags/pgtags/model/quant"
)

// quantizePaper converts one of the paper's networks to integers, but for its count of tags.
func quantizePaper(w *paper.Weights, sample []paper.Inputs) (quant.Network, error) {
	hidden, _, err := paper.Forward(w, sample)
	if err != nil {
		return quant.Network{}, err
	}
	unitSteps := columnSizes(hidden)
	for j, largest := range unitSteps {
		if math.IsNaN(largest) || math.IsInf(largest, 0) {
			return quant.Network{}, errors.New("training diverged; try another seed")
		}
		unitSteps[j] = max(largest, smallestRange) / math.MaxUint8
	}

	// The features are further inputs of the hidden layer, whose rows are kept apart.
	states := len(w.Hidden.Data)
	stacked := cpu.Matrix{Rows: w.Hidden.Rows + w.Features.Rows, Cols: hidden.Cols, Data: slices.Concat(w.Hidden.Data, w.Features.Data)}
	inputSteps := slices.Concat(
		slices.Repeat([]float64{1.0 / quant.StateUnit}, w.Hidden.Rows), slices.Repeat([]float64{1.0 / quant.ValueUnit}, w.Features.Rows))
	layer := quantizeLayer(stacked, w.HiddenBias.Data, inputSteps, 0, unitSteps)
	p := &quant.Paper{Features: layer.Weights[states:]}
	layer.Weights = layer.Weights[:states:states]
	layer.CancelInputZero()

	for k := range w.LSTMs {
		p.LSTMs = append(p.LSTMs, quantizeLSTM(&w.LSTMs[k]))
	}
	logitSteps := slices.Repeat([]float64{1.0 / quant.LogitUnit}, w.Output.Cols)
	return quant.Network{Paper: p, Hidden: layer, Output: quantizeLayer(w.Output, w.OutputBias.Data, unitSteps, 0, logitSteps)}, nil
}

// columnSizes returns the largest magnitude in each column.
func columnSizes(m cpu.Matrix) []float64 {
	sizes := make([]float64, m.Cols)
	for i := range m.Rows {
		for j, value := range m.Row(i) {
			sizes[j] = max(sizes[j], math.Abs(float64(value)))
		}
	}
	return sizes
}

// gateUnit is the integer that stands for 1 in the input of gate j.
func gateUnit(j int) float64 {
	if j/quant.StateWidth == 2 {
		return quant.GateUnit
	}
	return quant.GateUnit / 2 // for a sigmoid
}

func quantizeLSTM(w *paper.LSTM) quant.LSTM {
	var input cpu.Packed
	input.Set(w.Input)
	folded := cpu.NewMatrix(w.Embedding.Rows, quant.GateWidth)
	cpu.MultiplyAdd(folded, w.Embedding, &input)

	l := quant.LSTM{Table: make([]int8, len(folded.Data)), Recurrent: quant.Layer{
		Weights:     make([]int8, len(w.Recurrent.Data)),
		Biases:      make([]int32, quant.GateWidth),
		Multipliers: make([]int32, quant.GateWidth),
	}}
	for j, largest := range columnSizes(folded) {
		multiplier := math.Ceil(largest * gateUnit(j) / math.MaxInt8)
		l.TableMultipliers = append(l.TableMultipliers, int16(min(max(multiplier, 1), math.MaxUint8)))
	}
	for i, value := range folded.Data {
		j := i % quant.GateWidth
		l.Table[i] = roundWithin(float64(value)*gateUnit(j)/float64(l.TableMultipliers[j]), math.MaxInt8)
	}
	for j, largest := range columnSizes(w.Recurrent) {
		quantizeGate(&l, w, j, largest)
	}
	l.Recurrent.CancelInputZero()
	return l
}

// quantizeGate gives the recurrent weights of gate j the finest step at which their runs fit.
func quantizeGate(l *quant.LSTM, w *paper.LSTM, j int, largest float64) {
	const growth = 1.02
	r := &l.Recurrent
	scale := gateUnit(j) * multiplierUnit / quant.StateUnit // a weight times this is its integer times the multiplier
	for multiplier := max(math.Ceil(largest*scale/quant.MaxWeight), 1); ; multiplier = math.Ceil(multiplier * growth) {
		for k := range quant.StateWidth {
			r.Weights[k*quant.GateWidth+j] = roundWithin(float64(w.Recurrent.Row(k)[j])*scale/multiplier, quant.MaxWeight)
		}
		// Half a unit turns the shift's rounding down into rounding to nearest.
		r.Biases[j] = int32(math.Round((float64(w.Bias.Data[j])*gateUnit(j) + 0.5) * multiplierUnit / multiplier))
		r.Multipliers[j] = int32(multiplier)
		if l.RunsFit(j) || !(multiplier <= math.MaxInt16) { // the latter fails validation
			return
		}
	}
}

func roundWithin(value, limit float64) int8 { return int8(min(max(math.Round(value), -limit), limit)) }

// newPaperBody quantises trained weights. The sample shows how large their activations get.
func newPaperBody(encoder *paper.Encoder, weights *paper.Weights, sample []paper.Inputs) (*arch.Paper, error) {
	network, err := quantizePaper(weights, sample)
	return &arch.Paper{System: encoder.System, NameKeys: encoder.NameKeys, Countries: encoder.Countries, Network: network}, err
}

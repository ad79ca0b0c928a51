// Package quant defines the integer form of the networks, and the interface of
// the back ends that run them.
//
// Every back end does exactly this arithmetic, so all give the same answers.
// Sums and products are int32 and wrap; >> rounds down.
//
//	for the name, then for the context, with n embedding rows:
//	  sum[k]    = Σ Table[row][k]
//	  m         = Multiplier(n), for the name divided by max(sum[Width-1], 1), towards zero
//	  input[k]  = clamp((sum[k]*m + 1<<(Shift-1)) >> Shift + InputZero, 0, 255)
//	hidden[j] = clamp((Biases[j] + Σ input[k]*Weights[k][j]) * Multipliers[j] >> Shift, 0, 255)
//	logit[t]  =       (Biases[t] + Σ hidden[j]*Weights[j][t]) * Multipliers[t] >> Shift
//
// The last column of a name row is its gate, by which the others are already multiplied.
//
// The winners are the tags whose logit reaches the floor, ordered by falling
// logit and then by rising tag, and cut to the limit.
//
// The paper's networks come by their inputs differently: see Paper and LSTM.
package quant

import (
	"errors"
	"fmt"
	"slices"
)

const (
	// Shift is the number of fractional bits in a multiplier.
	Shift = 12
	// InputZero is the input that stands for zero.
	InputZero = 128
	// MaxWeight bounds a layer's weights, so that two products with 8-bit
	// activations fit the int16 at which AVX2 would saturate.
	MaxWeight = 63
	// Align divides the width of every table and layer.
	Align = 32
	// LogitUnit is the integer logit that stands for 1.
	LogitUnit = 256
	// MaxLogit is where scores stop changing, just short of 0 and 1.
	MaxLogit = 16 * LogitUnit
)

// Network is read-only, and may point into an embedded file.
type Network struct {
	Name, Context  Embedding // empty if Paper is set
	Paper          *Paper
	Hidden, Output Layer // Hidden reads the name's inputs, then the context's
	Tags           int   // the outputs past this count are padding
}

// Inputs returns the number of values that the hidden layer reads.
func (n *Network) Inputs() int {
	if n.Paper != nil {
		return len(n.Paper.LSTMs) * StateWidth
	}
	return n.Name.Width + n.Context.Width
}

// Embedding is a table whose rows are summed.
type Embedding struct {
	Width       int
	Table       []int8  // [row][Width]
	Multipliers []int32 // by the number of rows summed; the last serves all larger numbers
}

// Rows returns the number of rows in the table.
func (e *Embedding) Rows() int { return len(e.Table) / max(e.Width, 1) }

// Multiplier rescales a sum of the given number of rows.
func (e *Embedding) Multiplier(rows int) int32 {
	return e.Multipliers[min(rows, len(e.Multipliers)-1)]
}

// GateSum divides the multiplier of a name's rows.
func (e *Embedding) GateSum(rows []int32) int32 {
	gates, sum := e.Table[e.Width-1:], int32(0)
	for _, row := range rows {
		sum += int32(gates[int(row)*e.Width])
	}
	return max(sum, 1)
}

// Layer is a fully connected layer.
type Layer struct {
	Weights     []int8  // [input][output], within ±MaxWeight
	Biases      []int32 // [output]
	Multipliers []int32 // [output]
}

// Width returns the number of outputs.
func (l *Layer) Width() int { return len(l.Biases) }

// CancelInputZero takes from the biases what inputs of InputZero add to the sums.
func (l *Layer) CancelInputZero() {
	for i, weight := range l.Weights {
		l.Biases[i%l.Width()] -= InputZero * int32(weight)
	}
}

// Validate checks all that the kernels take on trust.
func (n *Network) Validate() error {
	if err := n.Hidden.validate(n.Inputs()); err != nil {
		return fmt.Errorf("the hidden layer %w", err)
	}
	if err := n.Output.validate(n.Hidden.Width()); err != nil {
		return fmt.Errorf("the output layer %w", err)
	}
	if n.Tags <= 0 || n.Tags > n.Output.Width() {
		return errors.New("the output layer does not match the tags")
	}
	if n.Paper != nil {
		return n.Paper.validate(n.Hidden.Width())
	}
	for _, e := range []*Embedding{&n.Name, &n.Context} {
		if e.Width <= 0 || e.Width%Align != 0 || len(e.Table) == 0 || len(e.Table)%e.Width != 0 || len(e.Multipliers) == 0 {
			return errors.New("an embedding table has the wrong shape")
		}
	}
	return nil
}

func (l *Layer) validate(inputs int) error {
	width := l.Width()
	if width == 0 || width%Align != 0 || len(l.Multipliers) != width || len(l.Weights) != inputs*width {
		return errors.New("has the wrong shape")
	}
	if !within(l.Weights, -MaxWeight, MaxWeight) {
		return errors.New("has a weight out of range")
	}
	return nil
}

func within[T int8 | int16 | int32](values []T, low, high T) bool {
	return len(values) == 0 || slices.Min(values) >= low && slices.Max(values) <= high
}

package paper

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/pgtags/pgtags/model/cpu"
	"github.com/pgtags/pgtags/model/network"
	"github.com/pgtags/pgtags/vectorize"
)

// dropout is the paper's rate, for the hidden layer and between an LSTM's steps.
const dropout = 0.3

// Graph runs Weights on batches of up to a fixed size, and sees changes to them.
// Each run overwrites the results of the last.
//
// Rows of the embeddings and of Features are looked up outside Gorgonia, so that
// their gradients can be sparse.
type Graph struct {
	Hidden cpu.Matrix // before the ReLU
	Logits cpu.Matrix
	Losses cpu.Matrix // one column

	weights     *Weights
	dropout     float32
	batch       network.Batch // its Inputs are the sums of rows of Features
	padding     network.Label // for the spare rows of a short batch
	recurrences []*recurrence
	embeddings  []cpu.Matrix // for each LSTM, those of the batch's tokens
	sequences   [][]int32

	// The tape's variables are batch.Inputs, the embeddings, and then dense.
	tape  *network.Tape
	dense []cpu.Matrix
}

// NewGraph returns a graph that runs forward only, without dropout.
func NewGraph(w *Weights, rows int) (*Graph, error) {
	g, _ := defineGraph(w, rows, 0)
	return g, g.tape.Compile(nil)
}

func defineGraph(w *Weights, rows int, dropout float32) (g *Graph, losses network.Node) {
	outputs, t := w.Output.Cols, network.NewTape()
	g = &Graph{
		Hidden: cpu.NewMatrix(rows, HiddenUnits), Logits: cpu.NewMatrix(rows, outputs), Losses: cpu.NewMatrix(rows, 1),
		weights: w, dropout: dropout, tape: t,
		batch:     network.Batch{Inputs: cpu.NewMatrix(rows, HiddenUnits), Labels: make([]network.Label, rows)},
		padding:   network.Label{Mask: slices.Repeat([]float32{network.Masked}, outputs)},
		sequences: make([][]int32, rows),
	}
	sums := t.Variable(g.batch.Inputs)
	var embeddings []network.Node
	for k, lstm := range w.LSTMs {
		tokens := lstm.Embedding.Rows
		g.recurrences = append(g.recurrences, &recurrence{tokens: rowSet{positions: make([]int32, tokens)}})
		g.embeddings = append(g.embeddings, cpu.NewMatrix(min(tokens, rows*vectorize.SequenceLength), EmbeddingWidth))
		embeddings = append(embeddings, t.Variable(g.embeddings[k]))
	}
	parameter := func(m cpu.Matrix) network.Node {
		g.dense = append(g.dense, m)
		return t.Variable(m)
	}

	for k, lstm := range w.LSTMs {
		states := t.Apply(fmt.Sprint("LSTM ", k), g.recurrences[k], cpu.NewMatrix(rows, StateWidth),
			embeddings[k], parameter(lstm.Input), parameter(lstm.Recurrent), parameter(lstm.Bias))
		sums = t.Apply(fmt.Sprint("hidden ", k), &addProduct{}, cpu.NewMatrix(rows, HiddenUnits),
			sums, states, parameter(w.Hidden.Slice(k*StateWidth, (k+1)*StateWidth)))
	}
	hidden := t.Apply("hidden", addBias{}, g.Hidden, sums, parameter(w.HiddenBias))
	logits := t.Apply("output", network.NewRectifiedAffine(&g.batch, HiddenUnits, network.Regularization{Dropout: dropout}),
		g.Logits, hidden, parameter(w.Output), parameter(w.OutputBias))
	return g, t.Apply("loss", network.NewCrossEntropy(&g.batch, outputs), g.Losses, logits)
}

// Run computes a batch, and returns the sum of its losses. Labels may be nil.
func (g *Graph) Run(inputs []Inputs, labels []network.Label) (loss float64, err error) {
	g.arrange(inputs, labels, 0)
	return g.compute(inputs)
}

// arrange finds the tokens and prefixes of a batch, and draws its dropout.
func (g *Graph) arrange(inputs []Inputs, labels []network.Label, seed uint64) {
	for i := copy(g.batch.Labels, labels); i < len(g.batch.Labels); i++ {
		g.batch.Labels[i] = g.padding
	}
	g.batch.Seed = seed
	random := rand.New(rand.NewPCG(^seed, 0))
	for k, l := range g.recurrences {
		clear(g.sequences)
		for i := range inputs {
			g.sequences[i] = inputs[i].Sequences[k]
		}
		l.tokens.reset()
		l.tree.build(g.sequences, &l.tokens)
		l.keep(g.dropout, random)
	}
}

// compute looks up the rows of an arranged batch, and runs the tape.
func (g *Graph) compute(inputs []Inputs) (loss float64, err error) {
	for k, l := range g.recurrences {
		for slot, token := range l.tokens.rows {
			copy(g.embeddings[k].Row(slot), g.weights.LSTMs[k].Embedding.Row(int(token)))
		}
	}
	clear(g.batch.Inputs.Data)
	const placesPerTask = 32
	cpu.Parallel(len(inputs), placesPerTask, func(from, to int) {
		for i := from; i < to; i++ {
			cpu.GatherScaled(g.batch.Inputs.Row(i), g.weights.Features.Data, inputs[i].Features, inputs[i].Values)
		}
	})
	if err := g.tape.Run(); err != nil {
		return 0, err
	}
	for _, value := range g.Losses.Data[:len(inputs)] {
		loss += float64(value)
	}
	return loss, nil
}

// Forward returns the hidden layer, after its ReLU, and the logits for each of the inputs.
func Forward(w *Weights, inputs []Inputs) (hidden, logits cpu.Matrix, err error) {
	const rows = 256
	g, err := NewGraph(w, rows)
	if err != nil {
		return hidden, logits, err
	}
	hidden, logits = cpu.NewMatrix(len(inputs), HiddenUnits), cpu.NewMatrix(len(inputs), w.Output.Cols)
	for from := 0; from < len(inputs); from += rows {
		if _, err := g.Run(inputs[from:min(from+rows, len(inputs))], nil); err != nil {
			return hidden, logits, err
		}
		copy(hidden.Data[from*hidden.Cols:], g.Hidden.Data)
		copy(logits.Data[from*logits.Cols:], g.Logits.Data)
	}
	for i, sum := range hidden.Data {
		hidden.Data[i] = max(sum, 0)
	}
	return hidden, logits, nil
}

package network

import (
	"math"
	"math/rand/v2"

	"github.com/pgtags/pgtags/model/cpu"
)

// Weights are the dense parameters. Each width is a multiple of quant.Align.
type Weights struct {
	Hidden     cpu.Matrix // [unit][input]
	HiddenBias cpu.Matrix // one row
	Output     cpu.Matrix // [unit][tag]
	OutputBias cpu.Matrix // one row
}

// NewWeights returns randomly initialised weights.
func NewWeights(inputs, units, outputs int, random *rand.Rand) *Weights {
	w := &Weights{
		Hidden:     cpu.NewMatrix(units, inputs),
		HiddenBias: cpu.NewMatrix(1, units),
		Output:     cpu.NewMatrix(units, outputs),
		OutputBias: cpu.NewMatrix(1, outputs),
	}
	fillUniform(w.Hidden.Data, 1/math.Sqrt(float64(inputs)), random)
	fillUniform(w.Output.Data, 1/math.Sqrt(float64(units)), random)
	return w
}

// All lists the parameters, in the order of Gradients.Weights.
func (w *Weights) All() []cpu.Matrix {
	return []cpu.Matrix{w.Hidden, w.HiddenBias, w.Output, w.OutputBias}
}

func fillUniform(values []float32, limit float64, random *rand.Rand) {
	for i := range values {
		values[i] = float32((2*random.Float64() - 1) * limit)
	}
}

// Batch is what a Graph reads.
type Batch struct {
	Inputs cpu.Matrix // the embedding sums of each place
	Labels []Label    // only for training
	Seed   uint64     // decides the dropout
}

// Graph runs the network on batches of a fixed size. Fill its Batch, call Run,
// and read the results, which the next Run overwrites. It sees changes to the weights.
type Graph struct {
	Batch
	Hidden cpu.Matrix // before the ReLU
	Logits cpu.Matrix
	Losses cpu.Matrix // one column; only for training

	tape   *Tape // its variables are the inputs, then Weights.All
	logits Node
}

// NewForwardGraph computes logits alone.
func NewForwardGraph(w *Weights, rows int) (*Graph, error) {
	g := newGraph(w, rows, Regularization{})
	return g, g.tape.Compile(nil)
}

// Regularization acts on the hidden units in training.
type Regularization struct {
	Dropout float32 // the chance of dropping each
	// Sparsity times their sum is a penalty that counts in the gradients, though
	// not in Losses. The fewer are active, the faster training and scoring run.
	Sparsity float32
}

// NewTrainingGraph also computes the losses and the gradients of their sum.
func NewTrainingGraph(w *Weights, rows int, r Regularization) (*Graph, error) {
	g := newGraph(w, rows, r)
	g.Labels, g.Losses = make([]Label, rows), cpu.NewMatrix(rows, 1)
	losses := g.tape.Apply("loss", NewCrossEntropy(&g.Batch, w.Output.Cols), g.Losses, g.logits)
	return g, g.tape.Compile(losses)
}

func newGraph(w *Weights, rows int, r Regularization) *Graph {
	inputs, units, t := w.Hidden.Cols, w.Hidden.Rows, NewTape()
	g := &Graph{
		Batch:  Batch{Inputs: cpu.NewMatrix(rows, inputs)},
		Hidden: cpu.NewMatrix(rows, units),
		Logits: cpu.NewMatrix(rows, w.Output.Cols),
		tape:   t,
	}
	hidden := t.Apply("hidden", newAffine(rows, units), g.Hidden,
		t.Variable(g.Inputs), t.Variable(w.Hidden), t.Variable(w.HiddenBias))
	g.logits = t.Apply("output", NewRectifiedAffine(&g.Batch, units, r), g.Logits,
		hidden, t.Variable(w.Output), t.Variable(w.OutputBias))
	return g
}

// Run computes the graph on its Batch.
func (g *Graph) Run() error { return g.tape.Run() }

// Gradients returns those of the last Run of a training graph: for the inputs,
// and for each of Weights.All.
func (g *Graph) Gradients() (inputs cpu.Matrix, weights []cpu.Matrix) {
	all := g.tape.Gradients()
	return all[0], all[1:]
}

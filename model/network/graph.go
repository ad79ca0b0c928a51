package network

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/pgtags/pgtags/model/cpu"
)

// Weights are the dense parameters. Each width is a multiple of quant.Align.
type Weights struct {
	Hidden     cpu.Matrix // [unit][input]
	HiddenBias cpu.Matrix // one row
	Output     cpu.Matrix // [unit][tag]
	OutputBias cpu.Matrix // one row
	// Sources are offsets to the logits, [source][tag], used only in the loss.
	// They absorb how often each source has each tag, so that the network need
	// not guess the source from hours or position.
	Sources cpu.Matrix
}

// NewWeights returns randomly initialised weights.
func NewWeights(inputs, units, outputs, sources int, random *rand.Rand) *Weights {
	w := &Weights{
		Hidden:     cpu.NewMatrix(units, inputs),
		HiddenBias: cpu.NewMatrix(1, units),
		Output:     cpu.NewMatrix(units, outputs),
		OutputBias: cpu.NewMatrix(1, outputs),
		Sources:    cpu.NewMatrix(sources, outputs),
	}
	fillUniform(w.Hidden.Data, 1/math.Sqrt(float64(inputs)), random)
	fillUniform(w.Output.Data, 1/math.Sqrt(float64(units)), random)
	return w
}

// All lists the parameters, in the order of Gradients.Weights.
func (w *Weights) All() []cpu.Matrix {
	return []cpu.Matrix{w.Hidden, w.HiddenBias, w.Output, w.OutputBias, w.Sources}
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

	graph     *gorgonia.ExprGraph
	variables gorgonia.Nodes // the inputs, then Weights.All
	logits    *gorgonia.Node
	gradients gorgonia.Nodes
	machine   gorgonia.VM
}

// NewForwardGraph computes logits alone.
func NewForwardGraph(w *Weights, rows int) (*Graph, error) {
	g, err := newGraph(w, rows, Regularization{})
	if err != nil {
		return nil, err
	}
	g.machine = gorgonia.NewTapeMachine(g.graph)
	return g, nil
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
	g, err := newGraph(w, rows, r)
	if err != nil {
		return nil, err
	}
	g.Labels, g.Losses = make([]Label, rows), cpu.NewMatrix(rows, 1)
	loss := &crossEntropy{batch: &g.Batch, errors: cpu.NewMatrix(rows, w.Output.Cols)}
	losses, err := applyLayer("loss", loss, g.Losses, g.logits, g.addVariable(w.Sources))
	if err != nil {
		return nil, fmt.Errorf("define the loss: %w", err)
	}
	total, err := gorgonia.Sum(losses)
	if err != nil {
		return nil, fmt.Errorf("sum the losses: %w", err)
	}
	if g.gradients, err = gorgonia.Grad(total, g.variables...); err != nil {
		return nil, fmt.Errorf("differentiate the network: %w", err)
	}
	g.machine = gorgonia.NewTapeMachine(g.graph)
	return g, nil
}

func newGraph(w *Weights, rows int, r Regularization) (*Graph, error) {
	inputs, units := w.Hidden.Cols, w.Hidden.Rows
	g := &Graph{
		Batch:  Batch{Inputs: cpu.NewMatrix(rows, inputs)},
		Hidden: cpu.NewMatrix(rows, units),
		Logits: cpu.NewMatrix(rows, w.Output.Cols),
		graph:  gorgonia.NewGraph(),
	}
	hidden, err := applyLayer("hidden", newAffine(rows, inputs, units), g.Hidden,
		g.addVariable(g.Inputs), g.addVariable(w.Hidden), g.addVariable(w.HiddenBias))
	if err != nil {
		return nil, fmt.Errorf("define the hidden layer: %w", err)
	}
	g.logits, err = applyLayer("output", newRectifiedAffine(&g.Batch, units, r), g.Logits,
		hidden, g.addVariable(w.Output), g.addVariable(w.OutputBias))
	if err != nil {
		return nil, fmt.Errorf("define the output layer: %w", err)
	}
	return g, nil
}

func (g *Graph) addVariable(m cpu.Matrix) *gorgonia.Node {
	node := gorgonia.NewMatrix(g.graph, tensor.Float32, gorgonia.WithName(fmt.Sprint("variable ", len(g.variables))),
		gorgonia.WithShape(m.Rows, m.Cols), gorgonia.WithValue(asTensor(m)))
	g.variables = append(g.variables, node)
	return node
}

// Run computes the graph on its Batch.
func (g *Graph) Run() error {
	g.machine.Reset()
	if err := g.machine.RunAll(); err != nil {
		return fmt.Errorf("run the network: %w", err)
	}
	return nil
}

// Gradients returns those of the last Run of a training graph: for the inputs,
// and for each of Weights.All.
func (g *Graph) Gradients() (inputs cpu.Matrix, weights []cpu.Matrix) {
	all := make([]cpu.Matrix, len(g.gradients))
	for i, node := range g.gradients {
		all[i] = asMatrix(node.Value())
	}
	return all[0], all[1:]
}

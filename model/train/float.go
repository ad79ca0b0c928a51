package train

import (
	"cmp"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/cpu"
	"github.com/pgtags/pgtags/model/internal/arch"
	"github.com/pgtags/pgtags/model/internal/dataset"
	"github.com/pgtags/pgtags/model/network"
	"github.com/pgtags/pgtags/model/quant"
	"github.com/pgtags/pgtags/vectorize"
)

// floatModel is the default network before quantising.
type floatModel struct {
	tags       int
	encoder    arch.Encoder
	nameCounts rowCounts
	names      *network.Attention
	contexts   *network.Table
	weights    *network.Weights
}

// newFloatModel starts at random, or else from what another model knows of names.
// The encoder's names are chosen from the first of nameKeys.
func newFloatModel(data *trainingData, r *recipe, e arch.Encoder, nameKeys []keyCount, from *model.Model, random *rand.Rand) *floatModel {
	f := &floatModel{tags: len(data.tags), encoder: e}
	f.encoder.Known, f.encoder.Own = len(data.taxonomy.Numbers()), len(data.cultures.Names())
	f.contexts = network.NewTable(f.encoder.ContextRows(), r.contextWidth, random)
	f.weights = network.NewWeights(r.nameWidth+r.contextWidth, r.hiddenUnits, padded(f.tags), random)
	copy(f.weights.OutputBias.Data, priorLogits(data))
	if from != nil {
		f.inherit(from, data, nameKeys, random)
		return f
	}
	f.encoder.Names, f.nameCounts = newDictionary(nameKeys, r.maxNameRows)
	f.names = network.NewAttention(f.encoder.Names.Rows(), r.nameWidth, random)
	return f
}

// nameWeight keeps the sums of long and short names at a like size.
func nameWeight(rows int) float32 { return float32(1 / math.Sqrt(float64(max(rows, 1)))) }

// lookUp replaces the bags with those of a place.
func (f *floatModel) lookUp(name, context *network.Bag, features *vectorize.Features) {
	name.Rows = f.encoder.Names.AppendRows(name.Rows[:0], features.Name)
	context.Rows = f.encoder.AppendContextRows(context.Rows[:0], features)
	name.Weight, context.Weight = nameWeight(len(name.Rows)), 1
}

// lookUpKnown replaces the bag with that of a case's known tag or group.
func (f *floatModel) lookUpKnown(bag *network.Bag, known int32) {
	bag.Rows, bag.Weight = bag.Rows[:0], 1
	if known != nothingKnown {
		bag.Rows = append(bag.Rows, f.encoder.KnownRow(known))
	}
}

// embed writes the network's inputs for a place.
func (f *floatModel) embed(inputs []float32, name *network.GatedBag, context, known network.Bag) {
	f.names.Sum(inputs[:f.names.Cols], name)
	f.contexts.Sum(inputs[f.names.Cols:], context)
	cpu.Gather(inputs[f.names.Cols:], f.contexts.Data, known.Rows)
}

// forward runs Gorgonia's forward pass on all cores. It then calls visit for each
// case in order, with the graph and the row of it that holds the results.
func (f *floatModel) forward(cases []trainingCase, visit func(e *dataset.Row, graph *network.Graph, row int)) error {
	const batchSize = 512
	graphs := make([]*network.Graph, min(runtime.GOMAXPROCS(0), len(cases)/batchSize+1))
	failures := make([]error, len(graphs))
	for i := range graphs {
		graphs[i], failures[i] = network.NewForwardGraph(f.weights, batchSize)
	}
	if err := cmp.Or(failures...); err != nil {
		return err
	}
	for round := range slices.Chunk(cases, len(graphs)*batchSize) {
		cpu.Parallel(len(round), batchSize, func(from, to int) {
			failures[from/batchSize] = f.run(graphs[from/batchSize], round[from:to])
		})
		if err := cmp.Or(failures...); err != nil {
			return err
		}
		for i, c := range round {
			visit(c.row, graphs[i/batchSize], i%batchSize)
		}
	}
	return nil
}

func (f *floatModel) run(graph *network.Graph, batch []trainingCase) error {
	var extractor vectorize.Extractor
	var name network.GatedBag
	var context, known network.Bag
	for i, c := range batch {
		f.lookUp(&name.Bag, &context, extractor.Extract(&c.row.Place))
		f.lookUpKnown(&known, c.known)
		f.embed(graph.Inputs.Row(i), &name, context, known)
	}
	return graph.Run()
}

func (f *floatModel) logits(examples []dataset.Row, use func(*dataset.Row, []float32)) error {
	return f.forward(plainCases(examples), func(e *dataset.Row, graph *network.Graph, row int) { use(e, graph.Logits.Row(row)) })
}

// padded is the width of a layer with so many outputs.
func padded(outputs int) int { return (outputs + quant.Align - 1) / quant.Align * quant.Align }

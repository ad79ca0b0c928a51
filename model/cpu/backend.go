package cpu

import (
	"slices"
	"sync"

	"github.com/pgtags/pgtags/model/quant"
)

// batchSize repays bringing the layers back into the cache after a batch's look-ups.
const batchSize = 256

const placesTogether = 8

// Backend runs a network on the calling goroutine.
type Backend struct {
	network      *quant.Network
	kernels      Kernels
	hiddenPanels []int8
	lstms        []*lstm
	scratch      sync.Pool
}

// scratch is the working memory of one Run.
type scratch struct {
	sums, rows      []int32
	inputs, weights []uint8
	active          quant.Lists[int32] // the hidden units of a few places
	values          []uint8            // one for each of those

	// These serve the paper's networks.
	lstm           *lstmScratch
	featureRows    []int32
	featureWeights []uint8
}

func newScratch(width int) *scratch {
	return &scratch{sums: make([]int32, width), rows: make([]int32, width), weights: make([]uint8, width)}
}

// NewBackend runs a valid network with the given kernels.
func NewBackend(network *quant.Network, kernels Kernels) *Backend {
	b := &Backend{network: network, kernels: kernels, hiddenPanels: toPanels(network.Hidden.Weights, network.Hidden.Width())}
	if network.Paper != nil {
		for k := range network.Paper.LSTMs {
			b.lstms = append(b.lstms, newLSTM(&network.Paper.LSTMs[k], &b.kernels))
		}
	}
	widest := max(network.Name.Width, network.Context.Width, network.Hidden.Width(), network.Output.Width())
	b.scratch.New = func() any { return newScratch(widest) }
	return b
}

// BatchSize implements quant.Backend.
func (b *Backend) BatchSize() int { return batchSize }

// Device implements quant.Backend.
func (b *Backend) Device() string { return "cpu (" + b.kernels.Name + ")" }

// Close implements quant.Backend. Later batches still run.
func (b *Backend) Close() error { return nil }

// Run implements quant.Backend. It never fails.
func (b *Backend) Run(batch *quant.Batch) error {
	s, _ := b.scratch.Get().(*scratch)
	defer b.scratch.Put(s)

	b.startInputs(s, batch)
	batch.Winners.Reset()
	// A few places go through each layer in turn, so that its weights stay in the nearest cache.
	// Meanwhile the table rows of the next few are on their way.
	for from := 0; from < batch.Len(); from += placesTogether {
		to := min(from+placesTogether, batch.Len())
		for i := from; i < to; i++ {
			b.fillInputs(s, batch, i)
		}
		s.active.Reset()
		s.values = s.values[:0]
		for i := from; i < to; i++ {
			b.prefetchContext(batch, i+placesTogether)
			active, values := pad(b.activate(s, batch, i))
			s.active.Items, s.values = append(s.active.Items, active...), append(s.values, values...)
			s.active.End()
		}
		values := s.values
		for i := from; i < to; i++ {
			b.prefetchName(batch, i+placesTogether)
			active := s.active.At(i - from)
			batch.AddWinners(b.classify(s, active, values[:len(active)], batch.Floors[i]))
			values = values[len(active):]
		}
	}
	return nil
}

// HiddenUnits returns the hidden layer of a valid network for each place, end to end.
func HiddenUnits(network *quant.Network, batch *quant.Batch) []uint8 {
	b := NewBackend(network, Supported()[0])
	s, _ := b.scratch.Get().(*scratch)
	b.startInputs(s, batch)
	width := network.Hidden.Width()
	units := make([]uint8, batch.Len()*width)
	for i := range batch.Len() {
		b.fillInputs(s, batch, i)
		active, values := b.activate(s, batch, i)
		for k, unit := range active {
			units[i*width+int(unit)] = values[k]
		}
	}
	return units
}

// startInputs makes room in s.inputs for what the hidden layer reads. A paper's network fills it at once.
func (b *Backend) startInputs(s *scratch, batch *quant.Batch) {
	size := batch.Len() * b.network.Inputs()
	s.inputs = slices.Grow(s.inputs[:0], size)[:size]
	if b.network.Paper != nil {
		b.readSequences(s, batch)
	}
	for i := range placesTogether {
		b.prefetchName(batch, i)
		b.prefetchContext(batch, i)
	}
}

func (b *Backend) prefetchName(batch *quant.Batch, place int) {
	if place < batch.Len() && b.network.Paper == nil {
		prefetchRows(b.network.Name.Table, b.network.Name.Width, batch.Name.At(place))
	}
}

func (b *Backend) prefetchContext(batch *quant.Batch, place int) {
	if place < batch.Len() && b.network.Paper == nil {
		prefetchRows(b.network.Context.Table, b.network.Context.Width, batch.Context.At(place))
	}
}

// fillInputs sums the default network's table rows for a place.
func (b *Backend) fillInputs(s *scratch, batch *quant.Batch, place int) {
	if b.network.Paper != nil {
		return
	}
	name, context := &b.network.Name, &b.network.Context
	inputs := s.inputs[place*b.network.Inputs():][:b.network.Inputs()]
	nameRows, contextRows := batch.Name.At(place), batch.Context.At(place)
	b.embed(s, inputs[:name.Width], name.Table, nameRows, name.Multiplier(len(nameRows))/name.GateSum(nameRows))
	b.embed(s, inputs[name.Width:], context.Table, contextRows, context.Multiplier(len(contextRows)))
}

// ones weighs each embedding row once.
var ones = slices.Repeat([]uint8{1}, 256)

func (b *Backend) embed(s *scratch, inputs []uint8, table []int8, rows []int32, multiplier int32) {
	if b.kernels.Embed != nil && len(rows) <= maxEmbedRows {
		b.kernels.Embed(inputs, table, rows, multiplier)
	} else {
		b.kernels.embedBySums(s, inputs, table, rows, multiplier)
	}
}

// embedBySums sets inputs to the rescaled sum of the table's rows.
func (k *Kernels) embedBySums(s *scratch, inputs []uint8, table []int8, rows []int32, multiplier int32) {
	sums := s.sums[:len(inputs)]
	clear(sums)
	for len(rows) >= rowGroup {
		n := min(len(rows)&^(rowGroup-1), len(ones))
		k.SumRows(sums, table, rows[:n], ones[:n])
		rows = rows[n:]
	}
	rows, weights := pad(append(s.rows[:0], rows...), append(s.weights[:0], ones[:len(rows)]...))
	k.SumRows(sums, table, rows, weights)
	for j, sum := range sums {
		inputs[j] = uint8(min(max((sum*multiplier+1<<(quant.Shift-1))>>quant.Shift+quant.InputZero, 0), 255))
	}
}

// activate returns the hidden units that are above zero for a place, and their values.
func (b *Backend) activate(s *scratch, batch *quant.Batch, place int) (active []int32, values []uint8) {
	hidden := &b.network.Hidden
	units := s.sums[:copy(s.sums, hidden.Biases)]
	if width := b.network.Inputs(); width > 0 {
		b.kernels.SumPanels(units, b.hiddenPanels, s.inputs[place*width:][:width])
	}
	if b.network.Paper != nil {
		b.addFeatures(s, units, batch.Features.At(place))
	}
	active = s.rows[:b.kernels.Select(s.rows[:len(units)], units, hidden.Multipliers, 1)]
	values = s.weights[:len(active)]
	for k, unit := range active {
		values[k] = uint8(min(units[unit], 255))
	}
	return active, values
}

// classify returns the tags that reach a place's floor, in order, and the logits of all tags.
func (b *Backend) classify(s *scratch, active []int32, weights []uint8, floor int32) (tags, logits []int32) {
	// Only the active units, a small share, reach the output layer.
	output := &b.network.Output
	logits = s.sums[:copy(s.sums, output.Biases)]
	b.kernels.SumRows(logits, output.Weights, active, weights)

	tags = s.rows[:b.kernels.Select(s.rows[:len(logits)], logits, output.Multipliers, floor)]
	for len(tags) > 0 && int(tags[len(tags)-1]) >= b.network.Tags {
		tags = tags[:len(tags)-1]
	}
	return tags, logits
}

// pad fills the last group of rows with ones that weigh nothing.
func pad(rows []int32, weights []uint8) ([]int32, []uint8) {
	for len(rows)%rowGroup != 0 {
		rows, weights = append(rows, 0), append(weights, 0)
	}
	return rows, weights
}

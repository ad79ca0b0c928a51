package cpu

import (
	"cmp"
	"runtime"
	"slices"
	"sync"

	"github.com/pgtags/pgtags/model/quant"
)

// batchSize repays bringing the layers back into the cache after a batch's look-ups.
const batchSize = 256

// Backend runs a network on the calling goroutine.
type Backend struct {
	network      *quant.Network
	kernels      Kernels
	hiddenPanels []int8
	scratch      sync.Pool
}

// scratch is the working memory of one Run.
type scratch struct {
	sums, rows      []int32
	inputs, weights []uint8
}

func newScratch(width int) *scratch {
	return &scratch{sums: make([]int32, width), rows: make([]int32, width), weights: make([]uint8, width)}
}

// NewBackend runs a valid network with the given kernels.
func NewBackend(network *quant.Network, kernels Kernels) *Backend {
	network = new(*network)
	b := &Backend{network: network, kernels: kernels, hiddenPanels: toPanels(network.Hidden.Weights, network.Hidden.Width())}
	network.Name.Table = OnHugePages(b, network.Name.Table)
	widest := max(network.Name.Width, network.Context.Width, network.Hidden.Width(), network.Output.Width())
	b.scratch.New = func() any { return newScratch(widest) }
	return b
}

// BatchSize implements quant.Backend.
func (b *Backend) BatchSize() int { return batchSize }

// Device implements quant.Backend.
func (b *Backend) Device() string { return "cpu (" + b.kernels.Name + ")" }

// Close implements quant.Backend.
func (b *Backend) Close() error { return nil }

// Run implements quant.Backend. It never fails.
func (b *Backend) Run(batch *quant.Batch) error {
	s, _ := b.scratch.Get().(*scratch)
	defer b.scratch.Put(s)
	n := b.network

	// All look-ups come first, so that they evict the layers from the cache only once.
	width := n.Name.Width + n.Context.Width
	s.inputs = slices.Grow(s.inputs[:0], batch.Len()*width)[:batch.Len()*width]
	for i := range batch.Len() {
		if i+1 < batch.Len() {
			prefetchRows(n.Name.Table, n.Name.Width, batch.Name.At(i+1))
			prefetchRows(n.Context.Table, n.Context.Width, batch.Context.At(i+1))
		}
		inputs := s.inputs[i*width:][:width]
		b.embed(s, inputs[:n.Name.Width], &n.Name, batch.Name.At(i))
		b.embed(s, inputs[n.Name.Width:], &n.Context, batch.Context.At(i))
	}
	batch.Winners.Reset()
	for i := range batch.Len() {
		tags, logits := b.classify(s, s.inputs[i*width:][:width], batch.Floors[i])
		batch.Winners.Items = appendWinners(batch.Winners.Items, tags, logits, int(batch.Limits[i]))
		batch.Winners.End()
	}
	runtime.KeepAlive(b) // it owns the name table
	return nil
}

// ones weighs each embedding row once.
var ones = slices.Repeat([]uint8{1}, 256)

func (b *Backend) embed(s *scratch, inputs []uint8, embedding *quant.Embedding, rows []int32) {
	multiplier := embedding.Multiplier(len(rows))
	if b.kernels.Embed != nil && len(rows) <= maxEmbedRows {
		b.kernels.Embed(inputs, embedding.Table, rows, multiplier)
	} else {
		b.kernels.embedBySums(s, inputs, embedding.Table, rows, multiplier)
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

// classify returns the tags that reach floor, in order, and the logits of all tags.
func (b *Backend) classify(s *scratch, inputs []uint8, floor int32) (tags, logits []int32) {
	hidden, output := &b.network.Hidden, &b.network.Output
	units := s.sums[:copy(s.sums, hidden.Biases)]
	b.kernels.SumPanels(units, b.hiddenPanels, inputs)

	// Only the active units, a small share, reach the output layer.
	active := s.rows[:b.kernels.Select(s.rows[:len(units)], units, hidden.Multipliers, 1)]
	weights := s.weights[:len(active)]
	for k, unit := range active {
		weights[k] = uint8(min(units[unit], 255))
	}
	active, weights = pad(active, weights)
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

// fewWinners is the limit up to which insertion beats sorting all candidates.
const fewWinners = 32

// appendWinners adds the best of tags, which are in rising order.
func appendWinners(winners []quant.Winner, tags, logits []int32, limit int) []quant.Winner {
	start, limit := len(winners), min(limit, len(tags))
	if limit == 0 {
		return winners
	}
	if limit > fewWinners {
		for _, tag := range tags {
			winners = append(winners, quant.Winner{Tag: tag, Logit: logits[tag]})
		}
		slices.SortFunc(winners[start:], func(a, b quant.Winner) int {
			return cmp.Or(cmp.Compare(b.Logit, a.Logit), cmp.Compare(a.Tag, b.Tag))
		})
		return winners[:start+limit]
	}
	for _, tag := range tags {
		candidate := quant.Winner{Tag: tag, Logit: logits[tag]}
		if len(winners) < start+limit {
			winners = append(winners, candidate)
		} else if candidate.Logit <= winners[len(winners)-1].Logit {
			continue
		}
		at := len(winners) - 1
		for ; at > start && winners[at-1].Logit < candidate.Logit; at-- {
			winners[at] = winners[at-1]
		}
		winners[at] = candidate
	}
	return winners
}

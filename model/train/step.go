package train

import (
	"cmp"
	"slices"

	"github.com/pgtags/pgtags/model/cpu"
	"github.com/pgtags/pgtags/model/internal/dataset"
	"github.com/pgtags/pgtags/model/network"
)

// trainer takes steps of gradient descent. A step has two halves, with all cores at work in
// each. First each shard of the batch finds its gradients, and changes nothing that is shared. Then
// each core updates some of the weights, from all shards in order. The shards depend only on
// the batch's size, so the number of cores does not change the result.
//
// Sharing out each layer's work in turn scales badly: the cores meet twenty times in a step,
// and the activations move between their caches.
type trainer struct {
	model     *floatModel
	recipe    *recipe
	repeating bool // the examples that record every group are repeated
	// The masks of the loss, with nothing known and with something.
	masks, knownMasks map[*dataset.Unlabelled][]float32
	padding           network.Label // for the spare rows of a short batch

	workers    *cpu.Workers
	shards     []*shard
	optimizers []*network.Adam           // one for each of Weights.All
	updates    []func(rateScale float64) // each changes weights that no other does
}

func newTrainer(f *floatModel, data *trainingData, r *recipe) (*trainer, error) {
	t := &trainer{
		model:      f,
		recipe:     r,
		masks:      tagMasks(data, f.weights.Output.Cols, 0, r.teacherOffset),
		knownMasks: tagMasks(data, f.weights.Output.Cols, r.additionOffset, r.teacherOffset),
		padding:    network.Label{Mask: slices.Repeat([]float32{network.Masked}, f.weights.Output.Cols)},
	}
	count := countShards(r.batchSize)
	for range count {
		s, err := newShard(t, data, (r.batchSize+count-1)/count)
		if err != nil {
			return nil, err
		}
		t.shards = append(t.shards, s)
	}
	t.workers = cpu.NewWorkers(count)
	t.planUpdates()
	return t, nil
}

// countShards keeps shards large, since each costs a copy of the layers' gradients.
func countShards(batchSize int) int {
	const fewestRows, rowsPerPair = 32, 512
	if batchSize < 2*fewestRows {
		return 1
	}
	return 2 * ((batchSize + rowsPerPair - 1) / rowsPerPair)
}

// planUpdates lists the updates of a step, the slowest first, so that the cores finish together.
func (t *trainer) planUpdates() {
	for _, part := range t.model.names.Split(t.workers.Count()) {
		t.updates = append(t.updates, func(rateScale float64) { t.updateNames(part, rateScale) })
	}
	contexts := t.model.contexts.Split(1)[0]
	t.updates = append(t.updates, func(rateScale float64) { t.updateContexts(contexts, rateScale) })
	for i, weights := range t.model.weights.All() {
		t.optimizers = append(t.optimizers, network.NewAdam(weights.Data))
		for from := 0; from < len(weights.Data); from += network.WeightsPerTask {
			to := min(from+network.WeightsPerTask, len(weights.Data))
			t.updates = append(t.updates, func(rateScale float64) { t.updateLayer(i, weights, from, to, rateScale) })
		}
	}
}

// state lists all that steps change.
func (t *trainer) state() [][]float32 {
	state := slices.Concat(t.model.names.State(), t.model.contexts.State())
	for _, optimizer := range t.optimizers {
		state = append(state, optimizer.State()...)
	}
	return state
}

// begin counts a step in the optimisers. A step that a restored checkpoint already includes needs only this.
func (t *trainer) begin() {
	for _, optimizer := range t.optimizers {
		optimizer.Begin()
	}
}

// step learns from a batch at the given share of the peak rates, and returns its total loss.
func (t *trainer) step(batch []trainingCase, rateScale float64, seed uint64) (loss float64, err error) {
	t.begin()
	t.workers.Each(len(t.shards), func(i int) {
		from, to := i*len(batch)/len(t.shards), (i+1)*len(batch)/len(t.shards)
		t.shards[i].differentiate(batch[from:to], seed+uint64(i))
	})
	for _, s := range t.shards {
		loss, err = loss+s.loss, cmp.Or(err, s.err)
	}
	if err == nil {
		t.workers.Each(len(t.updates), func(i int) { t.updates[i](rateScale) })
	}
	return loss, err
}

func (t *trainer) updateNames(part *network.Part, rateScale float64) {
	const ahead = 4
	names := t.model.names
	for _, s := range t.shards {
		for i := range s.examples {
			if i+ahead < len(s.examples) {
				names.Prefetch(part, s.examples[i+ahead].name.Bag)
			}
			names.Step(part, &s.examples[i].name, float32(rateScale*t.recipe.nameRate), t.recipe.gateRateScale)
		}
	}
}

func (t *trainer) updateContexts(part *network.Part, rateScale float64) {
	table, r := t.model.contexts, t.recipe
	for _, s := range t.shards {
		for i := range s.examples {
			e := &s.examples[i]
			// The culture's rows are the end of the context's, and learn at a rate of their own.
			split := t.model.encoder.CultureRowsStart(e.context.Rows)
			table.Step(part, network.Bag{Rows: e.context.Rows[:split], Weight: e.context.Weight}, e.gradient, float32(rateScale*r.contextRate))
			table.Step(part, network.Bag{Rows: e.context.Rows[split:], Weight: e.context.Weight}, e.gradient, float32(rateScale*r.cultureRate))
			table.Step(part, e.own, e.gradient, float32(rateScale*ownCultureRate))
			table.Step(part, e.known, e.gradient, float32(rateScale*r.knownRate))
		}
	}
}

// updateLayer changes a range of the weights that are at position i of Weights.All.
func (t *trainer) updateLayer(i int, weights cpu.Matrix, from, to int, rateScale float64) {
	total, rate := t.shards[0].gradients[i].Data, rateScale*t.recipe.denseRate
	for _, s := range t.shards[1:] {
		cpu.Add(total[from:to], s.gradients[i].Data[from:])
	}
	if isBias := weights.Rows == 1; !isBias {
		cpu.AddScaled(weights.Data[from:to], weights.Data[from:], []float32{float32(-t.recipe.weightDecay * rate)})
	}
	t.optimizers[i].StepRange(from, to, total, rate)
}

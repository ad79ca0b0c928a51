package train

import (
	"math/rand/v2"
	"slices"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/cpu"
	"github.com/pgtags/pgtags/model/internal/arch"
	"github.com/pgtags/pgtags/model/network"
	"github.com/pgtags/pgtags/model/quant"
)

// A file keeps only integers. Any steps would give the same network, and these give
// its weights about the sizes at which it was trained.
const (
	inheritedInputStep = 8.0 / 127
	inheritedUnitStep  = 8.0 / 255
)

// inherit takes from a default network its name table, its hidden layer as it reads
// names and known tags, and its outputs and known rows for the tags that both have.
func (f *floatModel) inherit(from *model.Model, data *trainingData, nameKeys []keyCount, random *rand.Rand) {
	body, _ := from.Parts().Body.(*arch.Default)
	n, w := &body.Network, f.weights

	f.names = network.NewAttention(n.Name.Rows(), n.Name.Width, random)
	for row := range int32(n.Name.Rows()) {
		gate := float32(n.Name.GateSum([]int32{row}))
		step := float32(n.Name.Multiplier(1)) / gate / multiplierUnit * inheritedInputStep
		for k, value := range n.Name.Table[int(row)*n.Name.Width:][:n.Name.Width-1] {
			f.names.Values(row)[k] = float32(value) * step
		}
		*f.names.Gate(row) = gate / network.GateUnit
	}
	f.addNameKeys(body.Encoder.Names, nameKeys)

	if from.ReadsKnown() {
		f.inheritKnown(body, from.Taxonomy(), data.taxonomy)
	}

	units := n.Hidden.Width()
	for unit, multiplier := range n.Hidden.Multipliers {
		step, bias := float32(multiplier)/multiplierUnit*inheritedUnitStep, n.Hidden.Biases[unit]
		for input := range n.Inputs() {
			weight := n.Hidden.Weights[input*units+unit]
			bias += quant.InputZero * int32(weight)
			if input < n.Name.Width || from.ReadsKnown() {
				w.Hidden.Row(unit)[input] = float32(weight) * step / inheritedInputStep
			}
		}
		w.HiddenBias.Data[unit] = float32(bias)*step - inheritedUnitStep/2
	}

	clear(w.Output.Data) // so that a new tag starts at its prior
	for tag, name := range data.tags {
		old, found := slices.BinarySearch(from.Tags(), name)
		if !found {
			continue
		}
		step := float32(n.Output.Multipliers[old]) / multiplierUnit / quant.LogitUnit
		w.OutputBias.Data[tag] = float32(n.Output.Biases[old]) * step
		for unit := range units {
			w.Output.Row(unit)[tag] = float32(n.Output.Weights[unit*n.Output.Width()+old]) * step / inheritedUnitStep
		}
	}
}

// inheritKnown copies the rows of the tags and groups that both taxonomies have. Any other
// starts at the mean of theirs, so that one with few examples acts as most tags do.
func (f *floatModel) inheritKnown(body *arch.Default, theirs, ours *model.Taxonomy) {
	table := &body.Network.Context
	step := float32(table.Multiplier(1)) / multiplierUnit * inheritedInputStep
	add := func(row []float32, known int32, weight float32) {
		for k, value := range table.Table[int(body.Encoder.KnownRow(known))*table.Width:][:table.Width] {
			row[k] += float32(value) * step * weight
		}
	}
	mean := make([]float32, table.Width)
	for known := range int32(body.Encoder.Known) {
		add(mean, known, 1/float32(body.Encoder.Known))
	}
	for name, number := range ours.Numbers() {
		row := f.contexts.Row(int(f.encoder.KnownRow(number)))
		if known, found := theirs.Numbers()[name]; found {
			add(row, known, 1)
		} else {
			cpu.Add(row, mean)
		}
	}
}

// addNameKeys extends an inherited dictionary. A common key that it lacks takes the
// row of one that the new examples do not use.
func (f *floatModel) addNameKeys(inherited arch.Dictionary, keys []keyCount) {
	const fewestExamples = 5
	d := slices.Clone(inherited)
	f.encoder.Names, f.nameCounts = d, slices.Repeat(rowCounts{{commonCount, commonCount}}, d.Rows())
	kept := make([]bool, d.Rows())
	var lacking []keyCount
	for _, k := range keys {
		if rows := d.AppendRows(nil, []uint32{k.key}); len(rows) > 0 {
			kept[rows[0]] = true
		} else if k.count >= fewestExamples {
			lacking = append(lacking, k)
		}
	}
	for _, k := range lacking {
		if row := d.Evict(k.key, kept); row >= 0 {
			kept[row], f.nameCounts[row] = true, k.forRow()
			clear(f.names.Values(int32(row)))
			*f.names.Gate(int32(row)) = 1
		}
	}
}

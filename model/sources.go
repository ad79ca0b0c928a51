package model

import (
	"cmp"
	"slices"

	"github.com/pgtags/pgtags/model/network"
)

// rankSources renumbers the examples' sources by falling size, and returns how
// many there are. Those too small to say anything of join the largest, number 0.
func rankSources(examples []example, sources int) int {
	const mostSources, fewestExamples = 128, 50
	type source struct{ number, size int }
	ranking := make([]source, sources)
	for i := range ranking {
		ranking[i].number = i
	}
	for i := range examples {
		ranking[examples[i].source].size++
	}
	slices.SortStableFunc(ranking, func(a, b source) int { return cmp.Compare(b.size, a.size) })

	ranks, kept := make([]int32, sources), 1
	for ; kept < min(sources, mostSources) && ranking[kept].size >= fewestExamples; kept++ {
		ranks[ranking[kept].number] = int32(kept)
	}
	for i := range examples {
		examples[i].source = ranks[examples[i].source]
	}
	return kept
}

// foldSources moves the offsets of the sources into the output bias, since a
// query has no source. Each tag gets the median offset of the examples that have
// it, which a few one-sided sources cannot move.
func foldSources(weights *network.Weights, examples []example) {
	offsets := make([][]float32, weights.Sources.Cols)
	for i := range examples {
		for _, tag := range examples[i].tags {
			offsets[tag] = append(offsets[tag], weights.Sources.Row(int(examples[i].source))[tag])
		}
	}
	for tag, values := range offsets {
		if len(values) > 0 {
			slices.Sort(values)
			weights.OutputBias.Data[tag] += values[len(values)/2]
		}
	}
}

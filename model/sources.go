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
// query has no source. Each tag gets the mean offset of the examples that have it.
func foldSources(weights *network.Weights, examples []example) {
	sums, counts := make([]float64, weights.Sources.Cols), make([]int, weights.Sources.Cols)
	for i := range examples {
		for _, tag := range examples[i].tags {
			sums[tag] += float64(weights.Sources.Row(int(examples[i].source))[tag])
			counts[tag]++
		}
	}
	for tag, sum := range sums {
		weights.OutputBias.Data[tag] += float32(sum / float64(max(counts[tag], 1)))
	}
}

package model

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgtags/pgtags/model/cpu"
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

// foldSources replaces the offsets of the sources with one shift of each tag's
// bias, since a query has no source. The shift keeps the expected number of
// examples with the tag. An average of the offsets would not: a source that holds
// nothing but farm shops would make every place one.
func foldSources(f *floatModel, data *trainingData) error {
	const sampleSize = 200_000
	if data.sources == 1 {
		return nil
	}
	groups := builtInGroups().ofTags(data.tags)
	expected, logits := make([]float64, f.tags), make([]logitHistogram, f.tags)
	scores := make([]float32, f.weights.Output.Cols)
	err := f.forward(data.train[:min(len(data.train), sampleSize)], func(e *example, graph *network.Graph, row int) {
		copy(scores, graph.Logits.Row(row))
		cpu.Add(scores, f.weights.Sources.Row(int(e.source)))
		cpu.Sigmoid(scores)
		for tag, logit := range graph.Logits.Row(row)[:f.tags] {
			if groups[tag]&e.unlabelled == 0 {
				expected[tag] += float64(scores[tag])
				logits[tag].add(logit)
			}
		}
	})
	for tag := range logits {
		f.weights.OutputBias.Data[tag] += logits[tag].shiftFor(expected[tag])
	}
	return err
}

const (
	histogramLimit = 24
	binsPerLogit   = 8
)

// logitHistogram counts logits from -histogramLimit to histogramLimit.
type logitHistogram [2*histogramLimit*binsPerLogit + 1]int32

func (h *logitHistogram) add(logit float32) {
	h[min(max(int((logit+histogramLimit)*binsPerLogit+0.5), 0), len(h)-1)]++
}

// shiftFor finds what to add to the logits for their scores to sum to expected.
func (h *logitHistogram) shiftFor(expected float64) float32 {
	if expected == 0 {
		return 0
	}
	shift := 0.0
	for step := histogramLimit / 4.0; step > 1e-3; step /= 2 {
		sum := 0.0
		for bin, count := range h {
			sum += float64(count) / (1 + math.Exp(histogramLimit-float64(bin)/binsPerLogit-shift))
		}
		shift += math.Copysign(step, expected-sum)
	}
	return float32(shift)
}

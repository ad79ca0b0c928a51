package train

import (
	"math"
	"slices"

	"github.com/pgtags/pgtags/model/internal/dataset"
	"github.com/pgtags/pgtags/model/network"
)

// tagMasks returns, for each set of unlabelled groups, what the loss adds to each logit: network.Masked for an
// unlabelled tag, and otherwise offset, plus teacherOffset for a tag that a teacher adds. The trained logits come
// out lower by what was added.
func tagMasks(data *trainingData, outputs int, offset, teacherOffset float32) map[*dataset.Unlabelled][]float32 {
	masks, offsets := map[*dataset.Unlabelled][]float32{}, slices.Repeat([]float32{offset}, len(data.tags))
	for _, tag := range data.teacherTags {
		offsets[tag] = offset + teacherOffset
	}
	for _, examples := range [][]dataset.Row{data.train, data.dev, data.brands, data.words} {
		for i := range examples {
			unlabelled := examples[i].Unlabelled
			if masks[unlabelled] != nil {
				continue
			}
			masks[unlabelled] = slices.Repeat([]float32{network.Masked}, outputs)
			for tag, name := range data.tags {
				if !unlabelled.Holds(name) {
					masks[unlabelled][tag] = offsets[tag]
				}
			}
		}
	}
	return masks
}

// priorLogits returns the log odds of each tag, among the examples that record it.
// As first biases they save the first steps from finding them.
func priorLogits(data *trainingData) []float32 {
	rates := newTagRates(data.tags)
	for i := range data.train {
		rates.add(&data.train[i])
	}
	logits := make([]float32, len(data.tags))
	for tag, count := range rates.counts {
		logits[tag] = float32(math.Log(float64(count+1) / float64(rates.recorded(tag)-count+1)))
	}
	return logits
}

// tagRates counts the examples that have each tag, and those that could have it.
type tagRates struct {
	counts     []int
	tags       []string
	unlabelled map[*dataset.Unlabelled]int
}

func newTagRates(tags []string) *tagRates {
	return &tagRates{make([]int, len(tags)), tags, map[*dataset.Unlabelled]int{}}
}

func (r *tagRates) add(e *dataset.Row) {
	r.unlabelled[e.Unlabelled]++
	for _, tag := range e.Tags {
		r.counts[tag]++
	}
}

// recorded counts the examples that say whether they have the tag.
func (r *tagRates) recorded(tag int) int {
	recorded := 0
	for set, examples := range r.unlabelled {
		if !set.Holds(r.tags[tag]) {
			recorded += examples
		}
	}
	return recorded
}

func ratio(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }

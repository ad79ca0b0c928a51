package train

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/internal/dataset"
)

const nothingKnown = -1

// A trainingCase is an example, and what the network is told of its tags.
type trainingCase struct {
	row   *dataset.Row
	known int32 // the tag or group that the network is told, by its number in the taxonomy
}

// planEpoch appends an epoch's cases and shuffles them: each example with nothing known, and by chance again with
// one of its tags or groups known.
func (t *trainer) planEpoch(cases []trainingCase, examples []*dataset.Row, taxonomy *model.Taxonomy, random *rand.Rand) []trainingCase {
	r := t.recipe
	var groups []int32
	for _, e := range examples {
		cases, groups = append(cases, trainingCase{e, nothingKnown}), groups[:0]
		withTag := r.withTag
		if !e.NameStatesTag {
			withTag /= math.Pow(float64(len(e.Tags)), r.tagCountPower)
		}
		if t.repeating && e.Unlabelled != nil {
			withTag *= r.partlyLabelled
		}
		for _, tag := range e.Tags {
			if random.Float64() < withTag {
				cases = append(cases, trainingCase{e, tag})
			}
			groups = append(groups, taxonomy.Above(tag)...)
		}
		slices.Sort(groups)
		for _, group := range slices.Compact(groups) {
			if random.Float64() < r.withGroup {
				cases = append(cases, trainingCase{e, group})
			}
		}
	}
	shuffle(cases, random)
	return cases
}

// plainCases shows each example once, with nothing known.
func plainCases(examples []dataset.Row) []trainingCase {
	cases := make([]trainingCase, len(examples))
	for i := range examples {
		cases[i] = trainingCase{&examples[i], nothingKnown}
	}
	return cases
}

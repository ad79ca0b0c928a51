package train

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/internal/dataset"
)

const nothingKnown = -1

// lesson is one showing of an example.
type lesson struct {
	row   *dataset.Row
	known int32 // the tag or group that the network is told, by its number in the taxonomy
}

// planEpoch shows each example with nothing known, and by chance again with each of its
// tags and groups.
func (t *trainer) planEpoch(lessons []lesson, examples []*dataset.Row, taxonomy *model.Taxonomy, random *rand.Rand) []lesson {
	r := t.recipe
	var groups []int32
	for _, e := range examples {
		lessons, groups = append(lessons, lesson{e, nothingKnown}), groups[:0]
		withTag := r.withTag
		if !e.States {
			withTag /= math.Pow(float64(len(e.Tags)), r.caution)
		}
		if t.repeating && e.Unlabelled != nil {
			withTag *= r.partlyLabelled
		}
		for _, tag := range e.Tags {
			if random.Float64() < withTag {
				lessons = append(lessons, lesson{e, tag})
			}
			groups = append(groups, taxonomy.Above(tag)...)
		}
		slices.Sort(groups)
		for _, group := range slices.Compact(groups) {
			if random.Float64() < r.withGroup {
				lessons = append(lessons, lesson{e, group})
			}
		}
	}
	shuffle(lessons, random)
	return lessons
}

// plainLessons shows each example once, with nothing known.
func plainLessons(examples []dataset.Row) []lesson {
	lessons := make([]lesson, len(examples))
	for i := range examples {
		lessons[i] = lesson{&examples[i], nothingKnown}
	}
	return lessons
}

package train

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/internal/dataset"
	"github.com/pgtags/pgtags/vectorize"
)

// readVocabulary reads brands or words, without the tags that no example has.
func readVocabulary(ctx context.Context, stream model.Examples, kind dataset.Kind, data *trainingData) ([]dataset.Row, error) {
	if stream == nil {
		return nil, nil
	}
	rows, err := dataset.NewReaderFor(data.tags, data.forUnlabelled).ReadNamed(ctx, stream)
	if err != nil {
		return nil, err
	}
	if err := resolveCultures(new(vectorize.OwnCultures), rows); err != nil {
		return nil, err
	}
	for i := range rows {
		e := &rows[i]
		e.Tags = slices.DeleteFunc(e.Tags, func(tag int32) bool { return int(tag) >= len(data.tags) })
		e.Kind, e.NameStatesTag = kind, true
	}
	rows = slices.DeleteFunc(rows, func(e dataset.Row) bool { return len(e.Tags) == 0 })
	if len(rows) == 0 {
		return nil, fmt.Errorf("no row has a name and one of the places' tags, such as %.60q", data.tags[0])
	}
	return rows, nil
}

// addKinds gives a word the commoner tag that usually goes with its own. A list gives the word for sushi only the
// tag Sushi, which must not teach that such a place is no Restaurant.
func addKinds(words []dataset.Row, s *substitutes, stated *statedTags, random *rand.Rand) {
	const tries = 4
	for i := range words {
		e := &words[i]
		if len(e.Tags) != 1 || len(s.withTag[e.Tags[0]]) == 0 {
			continue
		}
		kind := int32(-1)
		for range tries {
			kind = stated.mainTag(pick(random, s.withTag[e.Tags[0]]).Tags, e.Tags[0])
			if kind < 0 {
				break
			}
		}
		if kind >= 0 && len(s.withTag[kind]) > len(s.withTag[e.Tags[0]]) {
			e.Tags = append(e.Tags, kind)
		}
	}
}

// repeatWords lists the words of an epoch. A list has about as many words for a rare tag as for a
// common one, so those of common tags are shown more often. Each is shown often enough to get a row.
func repeatWords(words []dataset.Row, s *substitutes, r *recipe, random *rand.Rand) []*dataset.Row {
	const mostWordRepeats = 30
	byTag := make([]int, len(s.withTag))
	for i := range words {
		byTag[s.rarestTag(&words[i])]++
	}
	weights, total := make([]float64, len(words)), 0.0
	for i := range words {
		tag := s.rarestTag(&words[i])
		weights[i] = math.Pow(ratio(len(s.withTag[tag])+1, byTag[tag]), r.wordPower)
		total += weights[i]
	}
	var shown []*dataset.Row
	for i, weight := range weights {
		times := int(weight*r.wordRepeats*float64(len(words))/total + random.Float64())
		shown = append(shown, slices.Repeat([]*dataset.Row{&words[i]}, min(max(times, int(r.minNameCount)), mostWordRepeats))...)
	}
	return shown
}

// repeatBrands lists the brands of an epoch. A list may have one name as both a Bank and an ATM, and does not say
// which is the commoner. So such entries share their showings in proportion to how many examples have each tag.
func repeatBrands(brands []dataset.Row, s *substitutes, r *recipe, random *rand.Rand) []*dataset.Row {
	weight := func(e *dataset.Row) int { return len(s.withTag[s.rarestTag(e)]) + 1 }
	totals := map[vectorize.Place]int{}
	for i := range brands {
		totals[brands[i].Place] += weight(&brands[i])
	}
	var shown []*dataset.Row
	for i := range brands {
		e := &brands[i]
		times := int(float64(r.brandRepeats)*ratio(weight(e), totals[e.Place]) + random.Float64())
		shown = append(shown, slices.Repeat([]*dataset.Row{e}, times)...)
	}
	return shown
}

func (s *substitutes) rarestTag(e *dataset.Row) int32 {
	return slices.MinFunc(e.Tags, func(a, b int32) int { return len(s.withTag[a]) - len(s.withTag[b]) })
}

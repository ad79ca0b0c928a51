package train

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/pgtags/pgtags/model/internal/arch"
	"github.com/pgtags/pgtags/model/internal/dataset"
	"github.com/pgtags/pgtags/vectorize"
	"github.com/pgtags/pgtags/vectorize/geo"
)

func trainNeighbour(ctx context.Context, data *trainingData) (trained, error) {
	places := distinctNeighbours(data.train)
	b := &arch.Neighbour{}
	var extractor vectorize.PaperExtractor
	frequencies := map[uint32]int{}
	for _, e := range places {
		keys := extractor.NameTrigrams(e.Place.Name)
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			frequencies[key]++
		}
	}
	b.Keys = slices.Sorted(maps.Keys(frequencies))
	for _, key := range b.Keys {
		// Whole numbers make every processor find the same neighbour.
		const unit = 16
		rarity := 1 + math.Log(float64(len(places))/float64(frequencies[key]))
		b.Weights = append(b.Weights, int32(unit*rarity*rarity))
	}
	const mostGroups = 32
	groups := map[string]int32{} // a bit for each that is unlabelled
	for _, e := range places {
		if err := ctx.Err(); err != nil {
			return trained{}, err
		}
		b.AddTrigrams(&b.Trigrams, extractor.NameTrigrams(e.Place.Name))
		b.Tags.Items = append(b.Tags.Items, e.Tags...)
		b.Tags.End()
		var unlabelled int32
		for _, group := range e.Unlabelled.Groups() {
			if groups[group] == 0 {
				groups[group] = 1 << len(groups)
			}
			unlabelled |= groups[group]
		}
		b.Countries, b.Unlabelled = append(b.Countries, int32(e.Place.Country())), append(b.Unlabelled, unlabelled)
	}
	if len(groups) > mostGroups {
		return trained{}, fmt.Errorf("%d different groups are unlabelled, and %s takes at most %d", len(groups), arch.NeighbourName, mostGroups)
	}
	b.Groups = make([]int32, len(data.tags))
	for group, bit := range groups {
		tags, _ := data.forUnlabelled.Group(group) // checked on reading
		for _, tag := range tags {
			b.Groups[tag] |= bit
		}
	}
	return trained{body: b}, nil
}

// distinctNeighbours leaves out the places that an earlier one would always beat.
// It also leaves out those without tags, since BRkNNa never answers with none.
func distinctNeighbours(examples []dataset.Row) []*dataset.Row {
	type identity struct {
		name       string
		country    geo.Country
		unlabelled *dataset.Unlabelled
	}
	var distinct []*dataset.Row
	seen := map[identity]bool{}
	for i := range examples {
		e := &examples[i]
		if id := (identity{e.Place.Name, e.Place.Country(), e.Unlabelled}); len(e.Tags) > 0 && !seen[id] {
			seen[id], distinct = true, append(distinct, e)
		}
	}
	return distinct
}

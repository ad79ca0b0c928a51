package arch

import (
	"errors"
	"maps"
	"slices"

	"github.com/pgtags/pgtags/model/quant"
	"github.com/pgtags/pgtags/vectorize"
	"github.com/pgtags/pgtags/vectorize/geo"
)

// NeighbourName names BRkNNa with k = 1: each tag is as the training place
// with the most similar name has it. Such a model holds its training rows' name
// trigrams, countries and tags.
const NeighbourName = "brknna"

// Neighbour is the body of such a model.
type Neighbour struct {
	Keys    []uint32 // of the trigrams, in order; a trigram's number is its position
	Weights []int32  // each trigram's squared inverse document frequency

	// One of each for each training place.
	Trigrams, Tags        quant.Lists[int32]
	Countries, Unlabelled []int32

	Groups []int32 // of each tag, in the bits that unlabelled uses

	// Prepare derives these.
	index    neighbourIndex
	cultures []geo.Country
}

// FeatureVersion implements Body.
func (b *Neighbour) FeatureVersion() int { return paperFeatureVersion }

// Settings implements Body.
func (b *Neighbour) Settings() any { return &struct{}{} }

// Arrays implements Body.
func (b *Neighbour) Arrays() []Array {
	return []Array{
		copiedArray("trigram.keys", &b.Keys),
		copiedArray("trigram.weights", &b.Weights),
		copiedArray("place.trigrams", &b.Trigrams.Items),
		copiedArray("place.trigram_ends", &b.Trigrams.Ends),
		copiedArray("place.tags", &b.Tags.Items),
		copiedArray("place.tag_ends", &b.Tags.Ends),
		copiedArray("place.countries", &b.Countries),
		copiedArray("place.unlabelled", &b.Unlabelled),
		copiedArray("tag.groups", &b.Groups),
	}
}

// Prepare implements Body.
func (b *Neighbour) Prepare(tags int) error {
	places := len(b.Countries)
	if places == 0 || len(b.Unlabelled) != places || len(b.Groups) != tags ||
		len(b.Weights) != len(b.Keys) || slices.ContainsFunc(b.Weights, func(w int32) bool { return w <= 0 }) ||
		!validLists(&b.Trigrams, places, len(b.Keys)) || !validLists(&b.Tags, places, tags) {
		return errors.New("the places do not match their trigrams or tags")
	}
	b.index = newNeighbourIndex(b)
	met := map[geo.Country]bool{}
	for _, country := range b.Countries {
		met[geo.Country(country)] = true
	}
	delete(met, 0)
	b.cultures = slices.Sorted(maps.Keys(met))
	return nil
}

// validLists reports whether there are count lists, of numbers below limit.
func validLists(lists *quant.Lists[int32], count, limit int) bool {
	return len(lists.Ends) == count && slices.IsSorted(lists.Ends) && lists.Ends[0] >= 0 && int(lists.Ends[count-1]) == len(lists.Items) &&
		!slices.ContainsFunc(lists.Items, func(item int32) bool { return item < 0 || int(item) >= limit })
}

// Cultures implements Body.
func (b *Neighbour) Cultures() []geo.Country { return b.cultures }

// NewFeaturizer implements Body.
func (b *Neighbour) NewFeaturizer() Featurizer { return neighbourFeaturizer{b} }

type neighbourFeaturizer struct{ *Neighbour }

func (f neighbourFeaturizer) Featurize(batch *quant.Batch, places []*vectorize.Place, unreadableHours []bool) {
	var extractor vectorize.PaperExtractor
	for i, place := range places {
		_, unreadableHours[i] = extractor.Week(place.Hours)
		f.AddTrigrams(&batch.Name, extractor.NameTrigrams(place.Name))
		batch.Context.Items = append(batch.Context.Items, int32(place.Country()))
		batch.Context.End()
	}
}

// AddTrigrams adds a list of the distinct known trigrams among keys, in order.
func (b *Neighbour) AddTrigrams(lists *quant.Lists[int32], keys []uint32) {
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		if number, known := slices.BinarySearch(b.Keys, key); known {
			lists.Items = append(lists.Items, int32(number))
		}
	}
	lists.End()
}

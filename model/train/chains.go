package train

import (
	"cmp"
	"slices"

	"github.com/pgtags/pgtags/model/internal/dataset"
	"github.com/pgtags/pgtags/vectorize/geo"
)

// markChains finds the names that have one tag in nearly all their places, over many
// countries. Training shows those in other countries too, so that a country's habits
// bear on ordinary words and leave such a name alone.
func markChains(examples []dataset.Row) {
	const fewestPlaces, fewestCountries, agreement = 50, 10, 0.95
	byName := make([]*dataset.Row, len(examples))
	for i := range examples {
		byName[i] = &examples[i]
	}
	slices.SortFunc(byName, func(a, b *dataset.Row) int { return cmp.Compare(a.Place.Name, b.Place.Name) })
	for len(byName) > 0 {
		size := 1
		for size < len(byName) && byName[size].Place.Name == byName[0].Place.Name {
			size++
		}
		places := byName[:size]
		byName = byName[size:]
		if size < fewestPlaces {
			continue
		}
		countries, tags := map[geo.Country]bool{}, map[int32]int{}
		for _, e := range places {
			countries[e.Place.Country()] = true
			for _, tag := range e.Tags {
				tags[tag]++
			}
		}
		for _, e := range places {
			e.Chain = len(countries) >= fewestCountries &&
				slices.ContainsFunc(e.Tags, func(tag int32) bool { return ratio(tags[tag], size) >= agreement })
		}
	}
}

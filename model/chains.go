package model

import (
	"cmp"
	"slices"

	"github.com/pgtags/pgtags/vectorize/geo"
)

// markChains finds the names that have one tag in nearly all their places, over many
// countries. Training shows those in other countries too, so that a country's habits
// bear on ordinary words and leave such a name alone.
func markChains(examples []example) {
	const fewestPlaces, fewestCountries, agreement = 50, 10, 0.95
	byName := make([]*example, len(examples))
	for i := range examples {
		byName[i] = &examples[i]
	}
	slices.SortFunc(byName, func(a, b *example) int { return cmp.Compare(a.place.Name, b.place.Name) })
	for len(byName) > 0 {
		size := 1
		for size < len(byName) && byName[size].place.Name == byName[0].place.Name {
			size++
		}
		places := byName[:size]
		if byName = byName[size:]; size < fewestPlaces {
			continue
		}
		countries, tags := map[geo.Country]bool{}, map[int32]int{}
		for _, e := range places {
			countries[e.place.Country()] = true
			for _, tag := range e.tags {
				tags[tag]++
			}
		}
		for _, e := range places {
			e.chain = len(countries) >= fewestCountries &&
				slices.ContainsFunc(e.tags, func(tag int32) bool { return ratio(tags[tag], size) >= agreement })
		}
	}
}

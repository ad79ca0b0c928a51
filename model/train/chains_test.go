package train

import (
	"testing"

	"github.com/pgtags/pgtags/model/internal/dataset"
	"github.com/pgtags/pgtags/vectorize"
	"github.com/pgtags/pgtags/vectorize/geo"
)

func TestAChainHasOneTagInManyCountries(t *testing.T) {
	const burgers, hotel, restaurant = 0, 1, 2
	var examples []dataset.Row
	var want []bool
	add := func(name string, country geo.Country, tag int32, chain bool) {
		examples = append(examples, dataset.Row{Place: vectorize.Place{Name: name, Culture: country}, Tags: []int32{tag}})
		want = append(want, chain)
	}
	for i, country := range geo.Countries()[:60] {
		add("Burger Barn", country, burgers, true)
		add("Hotel", country, hotel+int32(i%2), false)
		add("Burgers at Home", geo.Countries()[0], burgers, false)
	}
	add("Burger Barn", geo.Countries()[0], restaurant, false)
	markChains(examples)
	for i, e := range examples {
		if e.Chain != want[i] {
			t.Errorf("%s with tags %v: chain is %v", e.Place.Name, e.Tags, e.Chain)
		}
	}
}

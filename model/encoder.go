package model

import (
	"slices"

	"github.com/pgtags/pgtags/vectorize"
	"github.com/pgtags/pgtags/vectorize/geo"
)

// encoder turns features into rows of the name and context tables.
type encoder struct {
	names, contexts dictionary
	// countries are those that the model knows, in order. Their rows follow the
	// dictionary's, where no stray key can reach them.
	countries []geo.Country
}

func (e *encoder) contextRows() int { return e.contexts.rows() + len(e.countries) }

func (e *encoder) appendContextRows(rows []int32, features *vectorize.Features) []int32 {
	rows = e.contexts.appendRows(rows, features.Context)
	if i, known := slices.BinarySearch(e.countries, features.Country); known {
		rows = append(rows, int32(e.contexts.rows()+i))
	}
	return rows
}

// newEncoder chooses the features that are common enough to learn from.
func newEncoder(examples []example, r *recipe) encoder {
	const newNameKeys, newContextKeys = 16, 1 // for each example, roughly
	names, contexts := newKeyCounter(len(examples)*newNameKeys), newKeyCounter(len(examples)*newContextKeys)
	countries := map[geo.Country]int{}
	var extractor vectorize.Extractor
	for i := range examples {
		features := extractor.Extract(&examples[i].place)
		names.add(features.Name)
		contexts.add(features.Context)
		countries[features.Country]++
	}

	e := encoder{
		names:    names.dictionary(r.minNameCount, r.maxNameRows),
		contexts: contexts.dictionary(r.minContextCount, r.maxContextRows),
	}
	for _, country := range geo.Countries() {
		if countries[country] >= r.minCountryCount {
			e.countries = append(e.countries, country)
		}
	}
	return e
}

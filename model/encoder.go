package model

import (
	"slices"

	"github.com/pgtags/pgtags/vectorize"
	"github.com/pgtags/pgtags/vectorize/geo"
)

// encoder turns features into rows of the name and context tables. The latter
// has the rows of contexts, then of countries, then of cultures.
type encoder struct {
	names, contexts, cultures dictionary
	// countries are those that the model knows, in order. No stray key can reach their rows.
	countries []geo.Country
}

func (e *encoder) firstCultureRow() int { return e.contexts.rows() + len(e.countries) }

func (e *encoder) contextRows() int { return e.firstCultureRow() + e.cultures.rows() }

func (e *encoder) appendContextRows(rows []int32, features *vectorize.Features) []int32 {
	rows = e.contexts.appendRows(rows, features.Context)
	i, known := slices.BinarySearch(e.countries, features.Country)
	if !known {
		return rows
	}
	rows = append(rows, int32(e.contexts.rows()+i))
	from := len(rows)
	rows = e.cultures.appendRows(rows, features.Culture)
	for k := from; k < len(rows); k++ {
		rows[k] += int32(e.firstCultureRow())
	}
	return rows
}

// cultureRowsStart finds the culture rows, which end a place's context rows.
func (e *encoder) cultureRowsStart(rows []int32) int {
	start := len(rows)
	for start > 0 && int(rows[start-1]) >= e.firstCultureRow() {
		start--
	}
	return start
}

// chooseFeatures finds those that are common enough to learn from. It leaves the
// encoder's names to the caller, and returns their keys.
func chooseFeatures(examples []example, r *recipe) (encoder, []keyCount) {
	const newNameKeys = 16 // for each example, roughly
	names, contexts, cultures := newKeyCounter(len(examples)*newNameKeys), newKeyCounter(len(examples)), newKeyCounter(len(examples))
	countries, words := map[geo.Country]int{}, map[uint32]uint32{}
	var extractor vectorize.Extractor
	for i := range examples {
		features := extractor.Extract(&examples[i].place)
		names.add(features.Name)
		contexts.add(features.Context)
		cultures.add(features.Culture)
		for k, key := range features.Culture {
			if cultures.count(key) == r.minCultureCount {
				words[key] = features.Words[k]
			}
		}
		countries[features.Country]++
	}

	var e encoder
	e.contexts, _ = newDictionary(contexts.frequent(r.minContextCount), r.maxContextRows)
	// A word that only one country uses already has its row in the name table.
	shared := slices.DeleteFunc(cultures.frequent(r.minCultureCount), func(k keyCount) bool {
		return names.count(words[k.key]) < k.count+max(r.minCultureCount, k.count/10)
	})
	e.cultures, _ = newDictionary(shared, r.maxCultureRows)
	for _, country := range geo.Countries() {
		if countries[country] >= r.minCountryCount {
			e.countries = append(e.countries, country)
		}
	}
	return e, slices.Clone(names.frequent(r.minNameCount)) // frees the counter
}

package train

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgtags/pgtags/model/internal/arch"
	"github.com/pgtags/pgtags/model/internal/dataset"
	"github.com/pgtags/pgtags/vectorize"
	"github.com/pgtags/pgtags/vectorize/geo"
)

// keyCounter finds frequent keys in bounded memory. Keys that share a slot
// cancel each other's counts, so the commoner one stays.
type keyCounter []keyCount

type keyCount struct{ key, count uint32 }

func newKeyCounter(expectedKeys int) keyCounter {
	const fewestSlots, mostSlots = 1 << 16, 1 << 25
	return make(keyCounter, min(max(4*expectedKeys, fewestSlots), mostSlots))
}

func (c keyCounter) slot(key uint32) *keyCount { return &c[uint64(key)*uint64(len(c))>>32] }

func (c keyCounter) count(key uint32) uint32 {
	if slot := c.slot(key); slot.key == key {
		return slot.count
	}
	return 0
}

func (c keyCounter) add(keys []uint32) {
	for _, key := range keys {
		switch slot := c.slot(key); {
		case slot.count == 0 || slot.key == key:
			slot.key = key
			slot.count++
		default:
			slot.count--
		}
	}
}

// frequent returns the keys seen at least minCount times, commonest first. It uses the counter up.
func (c keyCounter) frequent(minCount uint32) []keyCount {
	frequent := slices.DeleteFunc(c, func(k keyCount) bool { return k.count < minCount })
	slices.SortFunc(frequent, func(a, b keyCount) int {
		return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.key, b.key))
	})
	return frequent
}

// rowCounts say how many examples have each row's key, up to commonCount.
type rowCounts []uint8

const commonCount = math.MaxUint8

// newDictionary holds as many of the first keys as fit in maxRows rows.
func newDictionary(keys []keyCount, maxRows int) (arch.Dictionary, rowCounts) {
	// Where there is room, buckets start half full so that few overflow.
	d := make(arch.Dictionary, min(len(keys)*2/arch.SlotsPerBucket+1, maxRows/arch.SlotsPerBucket))
	counts := make(rowCounts, d.Rows())
	for _, k := range keys {
		if row := d.Insert(k.key); row >= 0 {
			counts[row] = max(counts[row], uint8(min(k.count, commonCount)))
		}
	}
	return d, counts
}

// chooseFeatures finds those that are common enough to learn from. It leaves the
// encoder's names to the caller, and returns their keys.
func chooseFeatures(examples []dataset.Row, r *recipe) (arch.Encoder, []keyCount) {
	const newNameKeys = 16 // for each example, roughly
	names, contexts, cultures := newKeyCounter(len(examples)*newNameKeys), newKeyCounter(len(examples)), newKeyCounter(len(examples))
	countries, words := map[geo.Country]int{}, map[uint32]uint32{}
	var extractor vectorize.Extractor
	for i := range examples {
		place := examples[i].Place
		place.Own.Regional = false // a call without a culture needs the position's features
		features := extractor.Extract(&place)
		names.add(features.Name)
		contexts.add(features.Context)
		for _, keys := range [...][]uint32{features.Culture, features.OwnWords} {
			cultures.add(keys)
			for k, key := range keys {
				if cultures.count(key) == r.minCultureCount {
					words[key] = features.Words[k]
				}
			}
		}
		countries[features.Country]++
	}

	var e arch.Encoder
	e.Contexts, _ = newDictionary(contexts.frequent(r.minContextCount), r.maxContextRows)
	// A word that only one country uses already has its row in the name table.
	shared := slices.DeleteFunc(cultures.frequent(r.minCultureCount), func(k keyCount) bool {
		return names.count(words[k.key]) < k.count+max(r.minCultureCount, k.count/10)
	})
	e.Cultures, _ = newDictionary(shared, r.maxCultureRows)
	for _, country := range geo.Countries() {
		if countries[country] >= r.minCountryCount {
			e.Countries = append(e.Countries, country)
		}
	}
	return e, slices.Clone(names.frequent(r.minNameCount)) // frees the counter
}

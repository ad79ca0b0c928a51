package train

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgtags/pgtags/model/cpu"
	"github.com/pgtags/pgtags/model/internal/arch"
	"github.com/pgtags/pgtags/vectorize"
	"github.com/pgtags/pgtags/vectorize/geo"
)

// keyCounter finds frequent keys in bounded memory. Keys that share a slot
// cancel each other's counts, so the commoner one stays.
type keyCounter []keyCount

type keyCount struct {
	key, count uint32
	// changes counts how often the key's country differed from that of its previous use. With examples in random
	// order, that is about twice the number of its uses outside its main country.
	changes uint8
	country geo.Country
	kept    bool // it gets a row before any other
}

func newKeyCounter(expectedKeys int) keyCounter {
	const fewestSlots, mostSlots = 1 << 16, 1 << 25
	return cpu.MakeHuge[keyCount](min(max(4*expectedKeys, fewestSlots), mostSlots))
}

func (c keyCounter) slot(key uint32) *keyCount { return &c[uint64(key)*uint64(len(c))>>32] }

func (c keyCounter) count(key uint32) uint32 {
	if slot := c.slot(key); slot.key == key {
		return slot.count
	}
	return 0
}

func (c keyCounter) add(keys []uint32, country geo.Country) {
	for _, key := range keys {
		switch slot := c.slot(key); {
		case slot.count == 0:
			*slot = keyCount{key: key, count: 1, country: country}
		case slot.key == key:
			slot.count++
			if (country != slot.country || country == 0) && slot.changes < commonCount {
				slot.changes++
			}
			slot.country = country
		case !slot.kept:
			slot.count--
		}
	}
}

// keep makes sure of a row for the key.
func (c keyCounter) keep(key uint32) {
	if slot := c.slot(key); slot.key == key && slot.count > 0 {
		slot.kept = true
	} else if slot.count < commonCount {
		*slot = keyCount{key: key, count: 1, kept: true}
	}
}

// frequent returns the keys seen at least minCount times, commonest first. It uses the counter up.
func (c keyCounter) frequent(minCount uint32) []keyCount {
	frequent := slices.DeleteFunc(c, func(k keyCount) bool { return k.count < minCount && !k.kept })
	slices.SortFunc(frequent, func(a, b keyCount) int {
		return cmp.Or(keptFirst(a, b), cmp.Compare(b.count, a.count), cmp.Compare(a.key, b.key))
	})
	return frequent
}

func keptFirst(a, b keyCount) int {
	switch {
	case a.kept == b.kept:
		return 0
	case a.kept:
		return -1
	}
	return 1
}

// rowCount says how many examples have a row's key, in all and outside its main country. Neither passes commonCount.
type rowCount struct{ all, abroad uint8 }

func (k keyCount) forRow() rowCount { return rowCount{uint8(min(k.count, commonCount)), k.changes / 2} }

type rowCounts []rowCount

const commonCount = math.MaxUint8

// newDictionary holds as many of the first keys as fit in maxRows rows.
func newDictionary(keys []keyCount, maxRows int) (arch.Dictionary, rowCounts) {
	// Where there is room, buckets start half full so that few overflow.
	d := arch.Dictionary(cpu.MakeHuge[uint64](min(len(keys)*2/arch.SlotsPerBucket+1, maxRows/arch.SlotsPerBucket)))
	counts := make(rowCounts, d.Rows())
	for _, k := range keys {
		if row := d.Insert(k.key); row >= 0 && counts[row].all == 0 {
			counts[row] = k.forRow()
		}
	}
	return d, counts
}

// chooseFeatures finds those that are common enough to learn from. It leaves the
// encoder's names to the caller, and returns their keys.
func chooseFeatures(data *trainingData, r *recipe) (arch.Encoder, []keyCount) {
	const newNameKeys = 16 // for each example, roughly
	examples := data.train
	names, contexts, cultures := newKeyCounter(len(examples)*newNameKeys), newKeyCounter(len(examples)), newKeyCounter(len(examples))
	countries, words := map[geo.Country]int{}, map[uint32]uint32{}
	var extractor vectorize.Extractor
	for i := range examples {
		place := examples[i].Place
		place.Own.Regional = false // a call without a culture needs the position's features
		features := extractor.Extract(&place)
		names.add(features.Name, features.Country)
		contexts.add(features.Context, 0)
		for _, keys := range [...][]uint32{features.Culture, features.OwnWords} {
			cultures.add(keys, 0)
			for k, key := range keys {
				if cultures.count(key) == r.minCultureCount {
					words[key] = features.Words[k]
				}
			}
		}
		countries[features.Country]++
	}
	// A brand needs a row for its whole name, and one in its country if others use its words.
	for i := range data.brands {
		features := extractor.Extract(&data.brands[i].Place)
		if len(features.Words) == 0 {
			continue
		}
		names.keep(features.Name[len(features.Name)-1])
		if len(features.Culture) == 1 && names.count(features.Words[0]) >= r.minCultureCount {
			cultures.keep(features.Culture[0])
		}
	}
	for _, e := range data.listRows {
		names.add(extractor.Extract(&e.Place).Name, 0)
	}

	var e arch.Encoder
	e.Contexts, _ = newDictionary(contexts.frequent(r.minContextCount), r.maxContextRows)
	// A word that only one country uses already has its row in the name table.
	shared := slices.DeleteFunc(cultures.frequent(r.minCultureCount), func(k keyCount) bool {
		return !k.kept && names.count(words[k.key]) < k.count+max(r.minCultureCount, k.count/10)
	})
	e.Cultures, _ = newDictionary(shared, r.maxCultureRows)
	for _, country := range geo.Countries() {
		if countries[country] >= r.minCountryCount {
			e.Countries = append(e.Countries, country)
		}
	}
	return e, slices.Clone(names.frequent(r.minNameCount)) // frees the counter
}

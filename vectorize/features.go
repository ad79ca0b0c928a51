package vectorize

import (
	"strings"

	"github.com/pgtags/pgtags/vectorize/geo"
	"github.com/pgtags/pgtags/vectorize/hours"
)

// FeatureVersion identifies the keys that this package makes.
const FeatureVersion = 3

// Features describe one place.
type Features struct {
	Name            []uint32    // keys of character n-grams, words and word pairs
	Context         []uint32    // keys of the name's size, the opening hours and map cells
	Words           []uint32    // those of the first words again
	Culture         []uint32    // a key for each of Words as it is used in Country, if there is one
	Country         geo.Country // the culture, else the country of the position, else 0
	Own             int         // the number of the place's own culture, or 0
	OwnWords        []uint32    // like Culture, for that one
	UnreadableHours bool        // hours were given, and are treated as missing

	nearCells int // the keys of nearGrids, which end Context
}

// Extractor computes Features without allocating. The zero value is ready for
// use, by one goroutine at a time.
type Extractor struct {
	features   Features
	normalizer normalizer
	romanizer  romanizer
	week       hours.Week
}

// Extract returns the features of a place. They are valid until the next call.
func (e *Extractor) Extract(place *Place) *Features {
	f := &e.features
	text := e.romanizer.romanize(e.normalizer.normalize(place.Name))
	f.Name = appendGramKeys(f.Name[:0], text)
	grams := len(f.Name)
	f.Name = appendWordKeys(f.Name, text)

	f.Words = appendFirstWords(f.Words[:0], f.Name[grams:])

	f.Context, f.UnreadableHours = appendSizeKeys(f.Context[:0], text, len(f.Words)), false
	if strings.TrimSpace(place.Hours) != "" {
		if hours.Parse(place.Hours, &e.week) {
			f.Context = appendHoursKeys(f.Context, &e.week)
		} else {
			f.UnreadableHours = true
		}
	}

	f.Country, f.Culture, f.nearCells = 0, f.Culture[:0], 0
	f.Own, f.OwnWords = int(place.Own.Number), f.OwnWords[:0]
	if f.Own != 0 {
		f.OwnWords = appendOwnCultureKeys(f.OwnWords, f.Words, f.Own)
	}
	if place.Own.Regional {
		return f
	}
	f.Country = place.Country()
	if place.Culture == 0 && place.HasPosition {
		f.Context, f.nearCells = appendCellKeys(f.Context, place.Lat, place.Lon), nearGrids
	}
	if f.Country != 0 {
		f.Culture = appendCultureKeys(f.Culture, f.Words, f.Country)
	}
	return f
}

// KeepRegion removes the country and the small cells. That leaves the large cells, which a country shares with its
// neighbours.
func (f *Features) KeepRegion() {
	f.Context = f.Context[:len(f.Context)-f.nearCells]
	f.Country, f.Culture, f.nearCells = 0, f.Culture[:0], 0
}

// cellsPerDegree gives cells from about 3,500 km down to 400 m. Powers of two keep the
// products exact, so every processor finds the same cell.
var cellsPerDegree = [...]float64{1.0 / 32, 1.0 / 16, 0.25, 1, 2, 8, 16, 64, 128, 256}

// nearGrids are the last ones, whose cells mostly lie within a country.
const nearGrids = 7

// appendCellKeys staggers the grids, so that a border in one is none in the next.
func appendCellKeys(keys []uint32, lat, lon float64) []uint32 {
	for level, scale := range cellsPerDegree {
		shift := float64(level%3) / 4
		keys = append(keys, keyOf(kindCell, level, int((lat+90)*scale+shift), int((lon+180)*scale+shift)))
	}
	return keys
}

package report

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/pgtags/pgtags/internal/scored"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/vectorize"
	"github.com/pgtags/pgtags/vectorize/geo"
)

// Places has each place that a list or the map shows, once. They refer to it by its index.
// It is stored by column, which halves its JSON.
type Places struct {
	IDs       []string  `json:"ids"` // keys in the user's table, or blanks
	Names     []string  `json:"names"`
	Countries []string  `json:"countries"`
	Lats      []float64 `json:"lats"` // 0, 0 is no position
	Lons      []float64 `json:"lons"`
	// Stored has each place's stored tags, as an index into TagLists.
	Stored   []int    `json:"stored"`
	TagLists []string `json:"tagLists"`
	// Withheld has, for a few places, the first and last threshold at which
	// completion takes a stored tag for its own guess, and so adds nothing.
	Withheld map[int][2]int `json:"withheld"`

	indexes  map[*keptPlace]int
	tagLists map[string]int
}

func newPlaces() Places {
	return Places{Withheld: map[int][2]int{}, indexes: map[*keptPlace]int{}, tagLists: map[string]int{}}
}

// indexOf adds the place if it is new.
func (t *Places) indexOf(p *keptPlace) int {
	if i, found := t.indexes[p]; found {
		return i
	}
	i := len(t.Names)
	t.indexes[p] = i
	t.IDs, t.Names, t.Countries = append(t.IDs, p.id), append(t.Names, clip(p.Name)), append(t.Countries, p.country.String())
	var lat, lon float64
	if p.HasPosition {
		lat, lon = round(p.Lat, 5), round(p.Lon, 5)
	}
	t.Lats, t.Lons = append(t.Lats, lat), append(t.Lons, lon)
	if _, found := t.tagLists[p.stored]; !found {
		t.tagLists[p.stored], t.TagLists = len(t.TagLists), append(t.TagLists, p.stored)
	}
	t.Stored = append(t.Stored, t.tagLists[p.stored])
	return i
}

// indexOfCandidate is indexOf for a place that would gain a tag.
func (t *Places) indexOfCandidate(p scoredPlace) int {
	i := t.indexOf(p.keptPlace)
	first, last := stepReached(p.ownGuess.Above)+1, stepReached(p.ownGuess.UpTo)
	if first <= min(last, stepReached(p.score)) {
		t.Withheld[i] = [2]int{first, last}
	}
	return i
}

// A place is one row on its way through the sections.
type place struct {
	*scored.Row
	country   geo.Country
	tags      []string // those stored, or else those predicted
	sampleKey float64  // random; a sample keeps the lowest
	kept      *keptPlace
}

// keptPlace shares no memory with the input.
type keptPlace struct {
	vectorize.Place
	id       string
	country  geo.Country
	ownGuess model.Thresholds
	tags     []string
	stored   string // the stored tags, to show
}

func newPlace(row *scored.Row, options *Options, sampleKey float64) *place {
	p := &place{Row: row, country: row.Place.Country(), tags: row.Tags, sampleKey: sampleKey}
	if !row.Labelled {
		for _, added := range row.Completed.At(options.Threshold) {
			p.tags = append(p.tags, options.Model.Tags()[added.Tag])
		}
	}
	return p
}

func (p *place) keep() *keptPlace {
	if p.kept == nil {
		p.kept = &keptPlace{
			Place: p.Place.Clone(), id: strings.Clone(p.ID), country: p.country, ownGuess: p.Completed.OwnGuess,
			tags: p.tags, stored: clip(strings.Join(p.Tags, ", ")),
		}
	}
	return p.kept
}

// clip bounds the size of the page. It spares any name that OpenStreetMap allows,
// because a verdict is applied only to a row that has the sheet's name.
func clip(text string) string {
	const mostCharacters = 255
	if utf8.RuneCountInString(text) <= mostCharacters {
		return text
	}
	return string([]rune(text)[:mostCharacters-1]) + "…"
}

func round(value float64, decimals int) float64 {
	return math.Round(value*math.Pow10(decimals)) / math.Pow10(decimals)
}

func firstOf[T any](items []T, most int) []T { return items[:min(len(items), most)] }

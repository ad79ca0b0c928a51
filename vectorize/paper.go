package vectorize

import (
	"strings"

	"github.com/pgtags/pgtags/vectorize/geo"
	"github.com/pgtags/pgtags/vectorize/hours"
)

// SequenceLength is how much of a name or of hours the paper's systems read.
const SequenceLength = 50

// PaperExtractor computes the inputs of the paper's systems. The zero value is
// ready for use, by one goroutine at a time. A result is valid until the next call.
type PaperExtractor struct {
	normalizer normalizer
	week       hours.Week
	text       []character
	keys       []uint32
}

// Country is the place's culture, else the country of its position, else 0.
func (p *Place) Country() geo.Country {
	if p.Culture == 0 && p.HasPosition {
		return geo.Locate(p.Lat, p.Lon)
	}
	return p.Culture
}

// NameTrigrams returns a key for each character of the name with its two neighbours.
func (e *PaperExtractor) NameTrigrams(name string) []uint32 {
	text := e.normalizer.normalize(name)
	return e.grams(text[:min(len(text), SequenceLength+2)], 3, 3)
}

// NameCharacters returns a key for each character of the name.
func (e *PaperExtractor) NameCharacters(name string) []uint32 {
	return e.grams(e.bareName(name), 1, 1)
}

// NameGrams returns a key for each run of one to five characters in the name.
func (e *PaperExtractor) NameGrams(name string) []uint32 {
	return e.grams(e.bareName(name), 1, longestHashedGram)
}

// HoursGrams is NameGrams for the result of HoursText.
func (e *PaperExtractor) HoursGrams(week *hours.Week) []uint32 {
	e.text = e.text[:0]
	for _, r := range HoursText(week) {
		e.text = append(e.text, character(r))
	}
	return e.grams(e.text, 1, longestHashedGram)
}

// Week reads opening hours. It returns nil if they are blank or unreadable.
func (e *PaperExtractor) Week(text string) (week *hours.Week, unreadable bool) {
	if strings.TrimSpace(text) == "" {
		return nil, false
	}
	if !hours.Parse(text, &e.week) {
		return nil, true
	}
	return &e.week, false
}

const longestHashedGram = 5

// bareName is the start of the normalised name, without the spaces around it.
func (e *PaperExtractor) bareName(name string) []character {
	text := e.normalizer.normalize(name)[1:]
	return text[:min(max(len(text)-1, 0), SequenceLength)]
}

func (e *PaperExtractor) grams(text []character, shortest, longest int) []uint32 {
	e.keys = e.keys[:0]
	for i := range text {
		h := kindGram
		for k, c := range text[i:min(i+longest, len(text))] {
			h = h.add(uint64(c))
			if k+1 >= shortest {
				e.keys = append(e.keys, h.key())
			}
		}
	}
	return e.keys
}

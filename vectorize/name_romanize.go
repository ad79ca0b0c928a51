package vectorize

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/mozillazg/go-unidecode"
)

const (
	lastRomanized   = 0x1fff // ends the Greek Extended block
	longestSpelling = 4      // of one letter, as in "shch"
)

// optionalMarks are the accents, and the vowel signs of Hebrew and Arabic, that most writers leave out.
var optionalMarks = &unicode.RangeTable{R16: []unicode.Range16{
	{Lo: 0x0300, Hi: 0x036f, Stride: 1},
	{Lo: 0x0591, Hi: 0x05bd, Stride: 1},
	{Lo: 0x05c1, Hi: 0x05c2, Stride: 1},
	{Lo: 0x0640, Hi: 0x0640, Stride: 1}, // the stroke that stretches a word
	{Lo: 0x064b, Hi: 0x0652, Stride: 1},
}}

// romanizations spell each Latin, Greek and Cyrillic letter in ASCII, and optional marks
// as nothing. Other entries are nil. Other scripts scored better on dev as they are.
var romanizations = sync.OnceValue(func() *[lastRomanized + 1][]character {
	var table [lastRomanized + 1][]character
	for r := rune(unicode.MaxASCII); r <= lastRomanized; r++ {
		if unicode.Is(optionalMarks, r) {
			table[r] = []character{}
		}
		if !unicode.IsLetter(r) || !unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic) {
			continue
		}
		table[r] = []character{}
		for _, c := range strings.ToLower(unidecode.Unidecode(string(r))) {
			if unicode.IsLower(c) {
				table[r] = append(table[r], letter|character(c))
			}
		}
	}
	table['ё'] = table['е'] // Russian mostly leaves the dots out
	return &table
})

// romanizer lets "farmacia", "farmácia" and "φαρμακείο" share what is learnt of each.
type romanizer struct{ text []character }

// romanize takes normalised text. The result is valid until the next call.
func (r *romanizer) romanize(text []character) []character {
	first := slices.IndexFunc(text, func(c character) bool { return c > letter|unicode.MaxASCII && c <= letter|lastRomanized })
	if first < 0 {
		return text
	}
	table, result := romanizations(), r.text[:0]
	result = append(result, text[:first]...)
	for _, c := range text[first:] {
		if point := c &^ letter; point <= lastRomanized && table[point] != nil {
			result = append(result, table[point]...)
		} else {
			result = appendCharacter(result, c)
		}
	}
	r.text = result
	return result
}

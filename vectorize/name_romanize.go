package vectorize

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/mozillazg/go-unidecode"
)

// lastRomanized ends the Greek Extended block.
const lastRomanized = 0x1fff

// romanizations spell each Latin, Greek and Cyrillic letter in ASCII. Other entries
// are nil. Other scripts scored better on dev as they are.
var romanizations = sync.OnceValue(func() *[lastRomanized + 1][]character {
	var table [lastRomanized + 1][]character
	for r := rune(unicode.MaxASCII); r <= lastRomanized; r++ {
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
	table, result := romanizations(), append(r.text[:0], text[:first]...)
	for _, c := range text[first:] {
		if point := c &^ letter; point <= lastRomanized && table[point] != nil {
			result = append(result, table[point]...)
		} else {
			result = appendCharacter(result, c)
		}
	}
	r.text = closeName(result)
	return r.text
}

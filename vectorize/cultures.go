package vectorize

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/pgtags/pgtags/vectorize/geo"
)

// The limits keep a column of free text, given as the culture by mistake, out of a model.
const (
	MaxOwnCultures  = 10_000
	MaxCultureBytes = 128
)

// OwnCulture is one of a model's OwnCultures. The zero value is none.
type OwnCulture struct {
	Number   uint16 // from 1
	Regional bool
}

// OwnCultures are the values of the user's own that a model was trained on, such as regions or
// price bands. The zero value has none. It never changes, and is safe for concurrent use.
type OwnCultures struct {
	names    []string
	regional bool
	numbers  map[string]uint16 // by name, and by CultureKey
	hasCodes bool
}

// NewOwnCultures takes names with different keys. Regional ones replace a place's position, as
// a country does. Others say nothing about where a place is, and leave it.
func NewOwnCultures(names []string, regional bool) (OwnCultures, error) {
	if len(names) == 0 {
		return OwnCultures{}, nil
	}
	if len(names) > MaxOwnCultures {
		return OwnCultures{}, errors.New("there are too many cultures")
	}
	c := OwnCultures{names: names, regional: regional, numbers: map[string]uint16{}}
	for i, name := range names {
		key := CultureKey(name)
		if key == "" || c.numbers[key] != 0 {
			return OwnCultures{}, fmt.Errorf("culture %.60q is blank or repeated", name)
		}
		c.numbers[name], c.numbers[key] = uint16(i+1), uint16(i+1)
		c.hasCodes = c.hasCodes || isCountryCode(name)
	}
	return c, nil
}

// CultureKey is the same for the spellings of one culture.
func CultureKey(text string) string {
	return strings.ToLower(strings.ToUpper(norm.NFC.String(strings.Join(strings.Fields(text), " "))))
}

func isCountryCode(text string) bool { return len(text) == 2 && geo.CountryOfCulture(text) != 0 }

// Names lists the cultures in the order of their numbers. The caller must not change it.
func (c *OwnCultures) Names() []string { return c.names }

// Regional reports whether the cultures replace a place's position.
func (c *OwnCultures) Regional() bool { return c.regional }

// TakesCountryCodes is false if some of the cultures look like country codes. Among the provinces TO and NA, PA is
// a province that the model lacks, and not Panama.
func (c *OwnCultures) TakesCountryCodes() bool { return !c.hasCodes }

// Resolve decides what a place's CultureText means: one of these cultures, or else a country.
// Any error is an *InputError.
func (c *OwnCultures) Resolve(p *Place) error {
	if p.CultureText == "" {
		return nil
	}
	number := c.numbers[p.CultureText]
	if number == 0 && len(c.names) > 0 {
		number = c.numbers[CultureKey(p.CultureText)]
	}
	switch {
	case number != 0:
		p.CultureText, p.Culture, p.Own = c.names[number-1], 0, OwnCulture{number, c.regional}
	case p.Culture != 0 && (!c.hasCodes || !isCountryCode(p.CultureText)):
		p.CultureText, p.Own = "", OwnCulture{}
	default:
		return c.unknown(p.CultureText)
	}
	return nil
}

func (c *OwnCultures) unknown(text string) error {
	if len(c.names) == 0 {
		_, err := geo.ParseCulture(text)
		if unknown, ok := errors.AsType[*geo.CultureError](err); ok {
			return &InputError{Message: unknown.Error(), Hint: unknown.Hint}
		}
	}
	return &InputError{
		Message: fmt.Sprintf("culture %.128q is not one that the model was trained on", text),
		Hint:    "Give one of its own (" + c.String() + "), a country such as Japan, or NULL. pgtags.cultures lists those of stored models.",
	}
}

// String lists the first few names.
func (c *OwnCultures) String() string {
	const mostListed = 8
	if len(c.names) > mostListed {
		return strings.Join(slices.Concat(c.names[:mostListed], []string{"…"}), ", ")
	}
	return strings.Join(c.names, ", ")
}

// appendOwnCultureKeys pairs the culture with each word, as appendCultureKeys does a country.
func appendOwnCultureKeys(keys, words []uint32, number int) []uint32 {
	h := kindCulture.add(0).add(uint64(number))
	for _, word := range words {
		keys = append(keys, h.add(uint64(word)).key())
	}
	return keys
}

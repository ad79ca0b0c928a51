package geo

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"
)

// maxCultureBytes is well above the longest name of a country or locale.
const maxCultureBytes = 96

// CultureError reports text that names no country.
type CultureError struct {
	Text string // cut short if it is long
	Hint string
}

func (e *CultureError) Error() string {
	return fmt.Sprintf("culture %q is not a country or a full locale", e.Text)
}

// ParseCulture reads a country's code or English name ("JP", "jpn", "Japan") or
// a locale that has a country ("ja-JP", "zh_Hant_TW"), in any case. Blank text
// gives 0. Anything else, a bare language included, gives a *CultureError.
func ParseCulture(text string) (Country, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return 0, nil
	}
	if country := CountryOfCulture(text); country != 0 {
		return country, nil
	}
	return 0, newCultureError(text)
}

// CountryOfCulture is ParseCulture for trimmed text, with 0 in place of an error.
func CountryOfCulture(text string) Country {
	if text == "" || len(text) > maxCultureBytes {
		return 0
	}
	if country := countryNamed(text); country != 0 {
		return country
	}
	return countryNamed(localeRegion(text))
}

func countryNamed(name string) Country {
	var key [maxCultureBytes]byte
	return atlas().names[string(appendNameKey(key[:0], name))]
}

// appendNameKey appends name in lower case, without accents, full stops or
// apostrophes, and with one space for each run of other separators.
func appendNameKey(key []byte, name string) []byte {
	gap := false
	for i, r := range name {
		if r >= utf8.RuneSelf {
			if parts := norm.NFD.PropertiesString(name[i:]).Decomposition(); parts != nil {
				r, _ = utf8.DecodeRune(parts)
			}
		}
		switch r {
		case '.', '\'', '’':
		case ' ', '\u00a0', '-', '_', ',', '(', ')':
			gap = true
		default:
			if r >= utf8.RuneSelf && unicode.Is(unicode.Mn, r) {
				continue
			}
			if gap {
				key, gap = append(key, ' '), false
			}
			key = utf8.AppendRune(key, unicode.ToLower(r))
		}
	}
	return key
}

// localeRegion returns the two letters of the region in a BCP 47 or POSIX
// locale, or "" if text is not such a locale.
func localeRegion(text string) string {
	if strings.ContainsAny(text, " ,;") { // a list of locales
		return ""
	}
	text, _, _ = strings.Cut(text, ".") // en_US.UTF-8
	text, _, _ = strings.Cut(text, "@") // de_DE@euro
	base, rest := cutSubtag(text)
	region, rest := cutSubtag(rest)
	if len(region) == len("Hant") {
		if _, err := language.ParseScript(region); err != nil {
			return ""
		}
		region, rest = cutSubtag(rest)
	}
	// Only a variant or an extension may follow: "en-US-GB" names two countries.
	next, _ := cutSubtag(rest)
	if len(region) != 2 || len(next) == 2 || len(next) == 3 {
		return ""
	}
	// The language must be real, or the state code US-CA would be read as Canada.
	if _, err := language.ParseBase(base); err != nil {
		return ""
	}
	return region
}

func cutSubtag(text string) (subtag, rest string) {
	for i := range len(text) {
		if text[i] == '-' || text[i] == '_' {
			return text[:i], text[i+1:]
		}
	}
	return text, ""
}

func newCultureError(text string) *CultureError {
	const forms = "Give a country (JP, JPN, Japan) or a full locale (ja-JP), or NULL for the place's own country."
	if len(text) > maxCultureBytes {
		return &CultureError{Text: strings.ToValidUTF8(text[:maxCultureBytes], "") + "…", Hint: forms}
	}
	err := &CultureError{Text: strings.Clone(text), Hint: forms}
	if base, parseErr := language.ParseBase(text); parseErr == nil {
		if region, confidence := language.Make(base.String()).Region(); confidence != language.No && region.IsCountry() {
			err.Hint = fmt.Sprintf("A language alone is not taken, since some language codes are also countries. "+
				"Add the country, as in %s-%s, or give only %s.", base, region, region)
		}
	}
	return err
}

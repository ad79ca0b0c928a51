// Package pgencoding spells text in the letters that a database's encoding has. A model's
// tags may be in any script, and one letter that a database lacks must not fail a call.
package pgencoding

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mozillazg/go-unidecode"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
)

// An Encoding is a server encoding that lacks some letters. The nil one has them all.
type Encoding struct{ letters encoding.Encoding }

var byName = map[string]*Encoding{
	"LATIN1": {charmap.ISO8859_1}, "LATIN2": {charmap.ISO8859_2}, "LATIN3": {charmap.ISO8859_3}, "LATIN4": {charmap.ISO8859_4},
	"LATIN5": {charmap.ISO8859_9}, "LATIN6": {charmap.ISO8859_10}, "LATIN7": {charmap.ISO8859_13}, "LATIN8": {charmap.ISO8859_14},
	"LATIN9": {charmap.ISO8859_15}, "LATIN10": {charmap.ISO8859_16},
	"ISO_8859_5": {charmap.ISO8859_5}, "ISO_8859_6": {charmap.ISO8859_6}, "ISO_8859_7": {charmap.ISO8859_7}, "ISO_8859_8": {charmap.ISO8859_8},
	"WIN866": {charmap.CodePage866}, "WIN874": {charmap.Windows874}, "KOI8R": {charmap.KOI8R}, "KOI8U": {charmap.KOI8U},
	"WIN1250": {charmap.Windows1250}, "WIN1251": {charmap.Windows1251}, "WIN1252": {charmap.Windows1252},
	"WIN1253": {charmap.Windows1253}, "WIN1254": {charmap.Windows1254}, "WIN1255": {charmap.Windows1255},
	"WIN1256": {charmap.Windows1256}, "WIN1257": {charmap.Windows1257}, "WIN1258": {charmap.Windows1258},
	"EUC_JP": {japanese.EUCJP}, "EUC_JIS_2004": {japanese.EUCJP}, "EUC_KR": {korean.EUCKR},
	"EUC_CN": {simplifiedchinese.GBK}, "EUC_TW": {traditionalchinese.Big5},
}

// Named takes the value of server_encoding.
func Named(name string) *Encoding { return byName[name] }

// SpellString puts ASCII letters and digits, or else a question mark, for each character that
// the encoding lacks. So it keeps JSON and array literals well formed.
func (e *Encoding) SpellString(text string) string {
	if e == nil {
		return text
	}
	var spelt strings.Builder
	encoder := e.letters.NewEncoder()
	for _, r := range text {
		if r >= utf8.RuneSelf {
			if _, lacking := encoder.String(string(r)); lacking != nil {
				spelt.WriteString(cmp.Or(strings.Map(keepAlphanumeric, unidecode.Unidecode(string(r))), "?"))
				continue
			}
		}
		spelt.WriteRune(r)
	}
	return spelt.String()
}

// Spell is like [Encoding.SpellString]. It may return its argument.
func (e *Encoding) Spell(text []byte) []byte {
	if e == nil {
		return text
	}
	return []byte(e.SpellString(string(text)))
}

func keepAlphanumeric(r rune) rune {
	if unicode.IsLetter(r) || unicode.IsDigit(r) {
		return r
	}
	return -1
}

// Originals leads from the names that an encoding spells otherwise back to them.
type Originals map[string]string

// Originals leaves out a spelling that is itself one of the names.
func (e *Encoding) Originals(names []string) Originals {
	originals := Originals{}
	for _, name := range names {
		originals[e.SpellString(name)] = name
	}
	for _, name := range names {
		delete(originals, name)
	}
	return originals
}

// Of gives the name that is spelt so, or else the spelling itself.
func (o Originals) Of(spelling string) string { return cmp.Or(o[spelling], spelling) }

// ASCII spells a message so that a client of any encoding can read it.
func ASCII(text string) string { return unidecode.Unidecode(text) }

package hours

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A wordTable has each word and phrase in lower case. The first words of a phrase have entries too, so that
// longestEntry knows when to read on.
type wordTable map[string]*entry

type entry struct {
	own [languageCount]token
	// shared is the meaning in a language that lacks the word: the English one, or that of all which have it.
	shared     token
	weak       bool // see weakWords
	startsMore bool // of a longer phrase
}

var vocabulary = func() wordTable {
	v := wordTable{}
	v.addEnglish()
	for l := german; l < languageCount; l++ {
		v.addLanguage(l, &wordLists[l])
	}
	for word := range strings.FieldsSeq(weakWords) {
		v[word].weak = true
	}
	for _, e := range v {
		e.shared = e.sharedMeaning()
	}
	for l := range v["mar"].own {
		v["mar"].own[l].hints |= alsoMarch
	}
	return v
}()

func (e *entry) sharedMeaning() (shared token) {
	if e.own[english].kind != invalid || e.weak {
		return e.own[english]
	}
	for _, t := range e.own {
		if t.kind == invalid {
			continue
		}
		if shared.kind != invalid && shared != t {
			return token{}
		}
		shared = t
	}
	return shared
}

// in gives the meaning in a language.
func (e *entry) in(l language) token {
	if l == english || e.own[l].kind != invalid {
		return e.own[l]
	}
	return e.shared
}

func (v wordTable) add(l language, t token, spellings string) {
	at := func(key string) *entry {
		if v[key] == nil {
			v[key] = &entry{}
		}
		return v[key]
	}
	for spelling := range strings.FieldsSeq(spellings) {
		phrase := strings.ReplaceAll(spelling, "_", " ")
		at(phrase).own[l] = t
		previous := ' '
		for i, r := range phrase {
			if endsWord(previous, r) {
				at(phrase[:i]).startsMore = true
			}
			previous = r
		}
	}
}

// longestEntry finds the longest word or phrase of a language at the start of text, or
// that of any language for languageCount. If there is none, length is that of what to pass over.
func longestEntry(text string, l language) (found *entry, length int) {
	var buffer [64]byte
	phrase := buffer[:0]
	r, size := utf8.DecodeRuneInString(text)
	if !isLetter(r) && digitValue(r) < 0 {
		return nil, size
	}
	for end := size; len(phrase) <= len(buffer)-utf8.UTFMax; end += size {
		phrase = utf8.AppendRune(phrase, fold(r))
		previous := r
		r, size = utf8.DecodeRuneInString(text[end:])
		if endsWord(previous, r) {
			e := vocabulary[string(phrase)]
			if e != nil && (l == languageCount && e.own != [languageCount]token{} || l < languageCount && e.in(l).kind != invalid) {
				found, length = e, end
			} else if length == 0 {
				length = end
			}
			if e == nil || !e.startsMore {
				break
			}
		}
		if size == 0 {
			break
		}
	}
	if length == 0 { // the word is longer than any that is known
		return nil, len(text) - len(strings.TrimLeftFunc(text, func(r rune) bool { return isLetter(r) || digitValue(r) >= 0 }))
	}
	return found, length
}

func fold(r rune) rune {
	if unicode.IsSpace(r) {
		return ' '
	}
	return unicode.ToLower(r)
}

// endsWord reports whether a word or a number ends between two characters. Japanese has no
// spaces, so there one may end anywhere.
func endsWord(previous, next rune) bool {
	const firstKana = 0x3040
	if isLetter(previous) {
		return !isLetter(next) || previous >= firstKana || next >= firstKana
	}
	return digitValue(previous) >= 0 && digitValue(next) < 0
}

func isLetter(r rune) bool {
	if r < utf8.RuneSelf {
		return uint32(r|0x20-'a') <= 'z'-'a'
	}
	return unicode.IsLetter(r)
}

package insight

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// No architecture reads further into a name than either limit.
const (
	mostWords     = 48
	mostNameBytes = 1024
)

// span is where a word lies in a name, in bytes.
type span struct{ start, end int }

// script is a kind of character. A word is of one kind.
type script int

const (
	separator script = iota
	spacedScript
	symbol
	katakana
	hiragana
	han
	southeastAsian
)

func scriptOf(r rune) script {
	const firstUnspaced = 0x0e00 // Thai
	switch {
	case r >= firstUnspaced && r != utf8.RuneError && unicode.Is(unicode.So, r):
		return symbol
	case !unicode.IsLetter(r) && !unicode.IsNumber(r):
		return separator
	case r < firstUnspaced:
		return spacedScript
	case unicode.Is(unicode.Han, r):
		return han
	case unicode.Is(unicode.Hiragana, r):
		return hiragana
	case unicode.Is(unicode.Katakana, r):
		return katakana
	case unicode.In(r, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar):
		return southeastAsian
	}
	return spacedScript
}

// continuesWord reports whether text's first character belongs to the word before it, whatever its script.
func continuesWord(text string) bool {
	r, size := utf8.DecodeRuneInString(text)
	if r == '\'' || r == '’' {
		next, _ := utf8.DecodeRuneInString(text[size:])
		return scriptOf(next) == spacedScript
	}
	return r >= utf8.RuneSelf && unicode.In(r, unicode.M, unicode.Cf, unicode.Lm)
}

// ReadPart returns the part of a name that a model can see.
func ReadPart(name string) string {
	name = strings.TrimSpace(name)
	if len(name) > mostNameBytes {
		return strings.ToValidUTF8(name[:mostNameBytes], "")
	}
	return name
}

// splitWords finds the first words of a name, reusing the capacity of words.
func splitWords(words []span, name string) []span {
	words = words[:0]
	start, current := 0, separator
	for i, r := range name {
		if current != separator && continuesWord(name[i:]) {
			continue
		}
		if next := scriptOf(r); next != current {
			words = appendRun(words, name, span{start, i}, current)
			start, current = i, next
		}
	}
	words = appendRun(words, name, span{start, len(name)}, current)
	return words[:min(len(words), mostWords)]
}

// appendRun adds a run of one script. Where that is written without spaces, pieces
// of a common word's length stand for words. They are counted from the end where
// the word for the kind of place comes last (銀行), and else from the start (ร้าน).
func appendRun(words []span, name string, run span, kind script) []span {
	const hanLetters, southeastAsianLetters = 2, 3
	if kind == separator {
		return words
	}
	if kind != han && kind != southeastAsian {
		return append(words, run)
	}
	var starts []int
	for i, r := range name[run.start:run.end] {
		if i == 0 || unicode.IsLetter(r) {
			starts = append(starts, run.start+i)
		}
	}
	size, from := southeastAsianLetters, run.start
	if kind == han {
		size = hanLetters
		if len(starts)%size != 0 {
			starts = slices.Insert(starts, 0, run.start)
		}
	}
	for i := size; i < len(starts); i += size {
		words, from = append(words, span{from, starts[i]}), starts[i]
	}
	return append(words, span{from, run.end})
}

// Words returns the words of a name that a model can see. They share its memory.
func Words(name string) []string {
	name = ReadPart(name)
	var words []string
	for _, word := range splitWords(nil, name) {
		words = append(words, name[word.start:word.end])
	}
	return words
}

package vectorize

import (
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Only the start of a name is read, which bounds the work.
const (
	maxNameCharacters = 80
	maxNameBytes      = 1024
)

// character is a normalised code point, with the letter bit if it belongs in a word.
type character uint32

const (
	space   character = ' '
	letter  character = 1 << 21
	ignored character = 1 << 22
	// contextual marks a code point that cannot be normalised on its own.
	contextual character = 1 << 23
)

// characters caches the normal form of each code point of the basic plane as
// it is met. Most names need nothing else, and skip the Unicode tables.
var characters [1 << 16]atomic.Uint32

// fold has no state, so goroutines can share it.
var fold = cases.Fold()

// normalizer applies NFKC and case folding, and reduces white space to single spaces.
type normalizer struct {
	text     []character
	segments norm.Iter
	folded   [4 * norm.MaxSegmentSize]byte
}

// normalize returns the characters of name between two spaces, valid until the next call.
func (n *normalizer) normalize(name string) []character {
	name = strings.TrimSpace(name)
	name = name[:min(len(name), maxNameBytes)]
	if !n.normalizeEach(name) {
		n.normalizeWhole(name)
	}
	n.text = appendCharacter(n.text[:min(len(n.text), 1+maxNameCharacters)], space)
	return n.text
}

// normalizeEach goes a code point at a time, and gives up at a contextual one.
func (n *normalizer) normalizeEach(name string) bool {
	n.text = append(n.text[:0], space)
	text := n.text
	for _, r := range name {
		if int(r) >= len(characters) {
			return false
		}
		c := character(characters[r].Load())
		if c == 0 {
			c = normalizeAlone(r)
			characters[r].Store(uint32(c))
		}
		if c == contextual {
			return false
		}
		text = appendCharacter(text, c)
	}
	n.text = text
	return true
}

func (n *normalizer) normalizeWhole(name string) {
	n.text = append(n.text[:0], space)
	n.segments.InitString(norm.NFKC, strings.ToValidUTF8(name, string(utf8.RuneError)))
	for !n.segments.Done() && len(n.text) <= maxNameCharacters {
		// Folding at most triples a segment, so it cannot run out of room.
		size, _, _ := fold.Transform(n.folded[:], n.segments.Next(), true)
		for rest := n.folded[:size]; len(rest) > 0; {
			r, width := utf8.DecodeRune(rest)
			n.text = appendCharacter(n.text, classify(r))
			rest = rest[width:]
		}
	}
	n.segments = norm.Iter{} // drops the reference to name
}

func normalizeAlone(r rune) character {
	text := string(r)
	composed := norm.NFKC.String(text)
	folded := []rune(fold.String(composed))
	// An invalid byte also reads as RuneError, but a run of them is one character.
	if len(folded) != 1 || r == utf8.RuneError ||
		!norm.NFKC.PropertiesString(text).BoundaryBefore() || !norm.NFKC.PropertiesString(composed).BoundaryBefore() {
		return contextual
	}
	return classify(folded[0])
}

func classify(r rune) character {
	switch r {
	case 'ı': // with the next case, makes Turkish I, İ, ı and i one letter
		return letter | 'i'
	case '\u0307':
		return ignored
	case '‘', '’', '`', 'ʼ':
		return '\''
	}
	switch {
	case unicode.IsSpace(r), unicode.IsControl(r):
		return space
	case unicode.In(r, unicode.L, unicode.N):
		return letter | character(r)
	case unicode.In(r, unicode.Cf, unicode.Variation_Selector):
		return ignored
	case unicode.IsMark(r):
		return letter | character(r)
	default:
		return character(r)
	}
}

func appendCharacter(text []character, c character) []character {
	if c == ignored || c == space && text[len(text)-1] == space {
		return text
	}
	return append(text, c)
}

package hours

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

type kind uint8

const (
	invalid kind = iota
	end
	number     // value; digits
	clock      // value in minutes; digits of the hour
	looseClock // a clock written 9.30 or 9h30
	namedTime  // value in minutes
	allDay
	am
	pm
	hourUnit
	weekdays // value is a daySet
	month    // value from 0
	holiday
	easter
	weekWord
	dayUnit
	every
	all
	open
	closed
	except
	unknown
	comment
	filler
	dash
	plus
	comma
	colon
	slash
	semicolon
	fallback
	leftBracket
	rightBracket
	leftParen
)

// hints are what the spelling of a value says about how to read it.
type hints uint8

const (
	prose   hints = 1 << iota // in words, so not by OpenStreetMap's rules
	ranges                    // a lone time is half of a range, as in "from 9am"
	typeset                   // by a program, which leaves out "pm" only if both times share it
	clock12
	clock24
	notEnglish // so on the 24-hour clock, unless it has "am" or "pm"
)

type token struct {
	kind   kind
	digits uint8
	hints  hints
	value  int
}

// A lexer holds the current token and the text after it. Copy it to look ahead.
type lexer struct {
	token
	rest string
	seen hints // of all tokens so far
}

func (l *lexer) saw(h hints) bool { return l.seen&h != 0 }

// cutPrefix moves past ASCII words, in any case, if the rest starts with them.
func (l *lexer) cutPrefix(words string) bool {
	if len(l.rest) < len(words) || !strings.EqualFold(l.rest[:len(words)], words) {
		return false
	}
	rest := l.rest[len(words):]
	if next, _ := utf8.DecodeRuneInString(rest); isLetter(next) {
		return false
	}
	l.rest = rest
	return true
}

// accept moves past the current token if it is of this kind.
func (l *lexer) accept(k kind) bool {
	if l.kind != k {
		return false
	}
	l.advance()
	return true
}

// peek returns the kind of the token after the current one.
func (l lexer) peek() kind {
	l.advance()
	return l.kind
}

func (l *lexer) advance() {
	for l.rest != "" {
		r, size := utf8.DecodeRuneInString(l.rest)
		switch {
		case r == ' ':
			l.rest = l.rest[1:]
			continue
		case digitValue(r) >= 0:
			if l.token = l.scanNumber(); size > 1 {
				l.seen |= notEnglish
			}
		case isLetter(r):
			l.token = l.scanWord()
		default:
			l.rest = l.rest[size:]
			l.token = token{kind: l.scanSymbol(r)}
		}
		l.seen |= l.hints
		if l.kind != filler {
			return
		}
	}
	l.token = token{kind: end}
}

func (l *lexer) scanSymbol(r rune) kind {
	if r >= utf8.RuneSelf && strings.ContainsRune("～〜，、・；：", r) {
		l.seen |= notEnglish
	}
	switch r {
	case '-', '−', '~', '～':
		l.rest = strings.TrimPrefix(l.rest, "-")
		return dash
	case '–':
		l.seen |= typeset
		return dash
	case ',', '，', '、', '・', '&', '·', '•':
		return comma
	case ';', '；':
		return semicolon
	case '\n':
		l.seen |= prose | ranges
		return semicolon
	case ':', '：':
		return colon
	case '+':
		return plus
	case '/':
		return slash
	case '[':
		return leftBracket
	case ']':
		return rightBracket
	case '(':
		if ahead := *l; ahead.cutPrefix("sunrise") || ahead.cutPrefix("sunset") || ahead.cutPrefix("dawn") || ahead.cutPrefix("dusk") {
			return leftParen
		}
		l.seen |= prose | ranges
		return filler
	case ')':
		return filler
	case '|':
		var doubled bool
		if l.rest, doubled = strings.CutPrefix(l.rest, "|"); doubled {
			return fallback
		}
		l.seen |= prose
		return semicolon
	case '"', '“':
		if i := strings.IndexAny(l.rest, `"”`); i >= 0 {
			_, size := utf8.DecodeRuneInString(l.rest[i:])
			l.rest = l.rest[i+size:]
			return comment
		}
	case '.':
		if l.rest == "" || l.rest[0] <= ' ' { // ends a sentence
			return semicolon
		}
	default:
		if unicode.Is(unicode.Pd, r) {
			return dash
		}
		if unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) { // Cf: zero-width spaces, direction marks
			return filler
		}
	}
	return invalid
}

func (l *lexer) scanWord() token {
	if s := l.rest; len(s) > 2 && (s[2] == ' ' || s[2] == '-' || s[2] == ',') { // most are Mo to Su
		for day, abbreviation := range &dayAbbreviations {
			if s[0] == abbreviation[0] && s[1] == abbreviation[1] {
				l.rest = s[2:]
				return token{kind: weekdays, value: 1 << day}
			}
		}
	}
	var buffer [32]byte
	word, length := buffer[:0], len(l.rest)
	for i, r := range l.rest {
		if !isLetter(r) {
			length = i
			break
		}
		if len(word) > len(buffer)-utf8.UTFMax {
			return token{kind: invalid}
		}
		if r < utf8.RuneSelf {
			word = append(word, byte(r)|0x20)
		} else {
			word = utf8.AppendRune(word, unicode.ToLower(r))
		}
	}
	t := vocabulary[string(word)]
	if t.kind == invalid || length == 1 {
		if phrase, ok := l.scanPhrase(); ok {
			return phrase
		}
	}
	if l.rest = l.rest[length:]; length <= len("thurs") || t.kind != weekdays { // "Sunday." ends a sentence
		l.rest = strings.TrimPrefix(l.rest, ".")
	}
	if string(word) == "a" { // "9a-5p", or the Spanish "9 a 17"
		if next, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(l.rest, unicode.IsSpace)); !isLetter(next) && digitValue(next) < 0 {
			return vocabulary["am"]
		}
	}
	return t
}

func (l *lexer) scanPhrase() (token, bool) {
	for _, phrase := range phrases {
		if l.rest[0]|0x20 == phrase.words[0] && l.cutPrefix(phrase.words) {
			l.rest = strings.TrimPrefix(l.rest, ".")
			return vocabulary[phrase.means], true
		}
	}
	return token{}, false
}

func isLetter(r rune) bool {
	if r < utf8.RuneSelf {
		return uint32(r|0x20-'a') <= 'z'-'a'
	}
	return unicode.IsLetter(r)
}

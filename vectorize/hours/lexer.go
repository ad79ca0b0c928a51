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
	amBefore // as in "AM10:00"
	pmBefore
	nextDay
	hourUnit
	minuteUnit
	halfPast
	weekdays // value is a daySet
	month    // value from 0
	daysOff  // in Russian, both "the weekend" and "closed"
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
	alsoMarch  // "mar" is Tuesday in French, Spanish and Italian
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
	rest       string
	seen       hints // of all tokens so far
	language   language
	afterParen bool // the current token is the first in a bracket
}

func newLexer(text string, l language) lexer {
	if l == english {
		return lexer{rest: text}
	}
	return lexer{rest: text, language: l, seen: notEnglish}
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
	afterTime := l.kind == number || l.kind == clock || l.kind == looseClock
	l.afterParen = false
	for l.rest != "" {
		r, size := utf8.DecodeRuneInString(l.rest)
		switch {
		case r == ' ':
			l.rest = l.rest[1:]
			continue
		case digitValue(r) >= 0 && !l.atNumberPhrase():
			l.token = l.scanNumber()
			if size > 1 {
				l.seen |= notEnglish
			}
		case isLetter(r) || digitValue(r) >= 0:
			l.token = l.scanWord()
			if !afterTime && (l.kind == am || l.kind == pm) {
				l.kind += amBefore - am
			}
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
	if r >= utf8.RuneSelf && strings.ContainsRune("～〜，、・；：（／", r) {
		l.seen |= notEnglish
	}
	if l.language == japanese && strings.ContainsRune("[]［］【】<>＜＞《》※", r) {
		return filler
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
	case '/', '／':
		return slash
	case '[':
		return leftBracket
	case ']':
		return rightBracket
	case '(', '（':
		if ahead := *l; ahead.cutPrefix("sunrise") || ahead.cutPrefix("sunset") || ahead.cutPrefix("dawn") || ahead.cutPrefix("dusk") {
			return leftParen
		}
		l.seen, l.afterParen = l.seen|prose|ranges, true
		return filler
	case ')', '）':
		return filler
	case '|':
		var doubled bool
		l.rest, doubled = strings.CutPrefix(l.rest, "|")
		if doubled {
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
	case '。':
		return semicolon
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
	entry, length := longestEntry(l.rest, l.language)
	word := l.rest[:length]
	l.rest = l.rest[length:]
	if entry == nil {
		return token{kind: invalid}
	}
	t := entry.in(l.language)
	if t.kind != weekdays || utf8.RuneCountInString(word) <= len("thurs") { // "Sunday." ends a sentence
		l.rest = strings.TrimPrefix(l.rest, ".")
	}
	switch {
	case word == "a" || word == "A": // "9a-5p", or the Spanish "9 a 17"
		if next := l.nextRune(""); !isLetter(next) && digitValue(next) < 0 {
			return token{kind: am, hints: prose | clock12}
		}
	case t.kind == daysOff && (digitValue(l.nextRune(":-–")) >= 0 || strings.ContainsRune("си", l.nextRune(":-–"))):
		return dayWord(weekend)
	case t.kind == daysOff:
		return token{kind: closed}
	}
	return t
}

// nextRune returns what follows any white space and signs.
func (l *lexer) nextRune(signs string) rune {
	r, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(l.rest, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(signs, r) }))
	return r
}

// atNumberPhrase reports whether a phrase such as "7j/7" starts here.
func (l *lexer) atNumberPhrase() bool {
	if l.language == english {
		return false
	}
	entry, _ := longestEntry(l.rest, l.language)
	return entry != nil
}

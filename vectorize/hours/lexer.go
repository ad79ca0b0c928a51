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
	rightParen
)

type token struct {
	kind   kind
	digits uint8
	value  int
}

// A lexer holds the current token and the text after it. Copy it to look ahead.
type lexer struct {
	token
	rest string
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
			l.token = l.scanNumber()
		case isLetter(r):
			l.token = l.scanWord()
		default:
			l.rest = l.rest[size:]
			l.token = token{kind: l.scanSymbol(r)}
		}
		if l.kind != filler {
			return
		}
	}
	l.token = token{kind: end}
}

func (l *lexer) scanSymbol(r rune) kind {
	switch r {
	case '-', '‐', '‑', '‒', '–', '—', '−', '－', '~', '～', '〜':
		return dash
	case ',', '，', '、', '・', '&':
		return comma
	case ';', '；', '\n':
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
		return leftParen
	case ')':
		return rightParen
	case '|':
		var doubled bool
		if l.rest, doubled = strings.CutPrefix(l.rest, "|"); doubled {
			return fallback
		}
		return semicolon
	case '"', '“':
		if i := strings.IndexAny(l.rest, `"”`); i >= 0 {
			_, size := utf8.DecodeRuneInString(l.rest[i:])
			l.rest = l.rest[i+size:]
			return comment
		}
	case '.':
		if l.rest == "" || l.rest[0] == ' ' { // ends a sentence
			return semicolon
		}
	default:
		if unicode.IsSpace(r) {
			return filler
		}
	}
	return invalid
}

func (l *lexer) scanWord() token {
	if s := l.rest; len(s) >= 3 && s[1] == '.' && s[2]|0x20 == 'm' { // a.m., P.M
		if half, ok := vocabulary[string([]byte{s[0] | 0x20, 'm'})]; ok {
			l.rest = strings.TrimPrefix(s[3:], ".")
			return half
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
		word = utf8.AppendRune(word, unicode.ToLower(r))
	}
	l.rest = strings.TrimPrefix(l.rest[length:], ".")
	return vocabulary[string(word)]
}

func isLetter(r rune) bool {
	if r < utf8.RuneSelf {
		return uint32(r|0x20-'a') <= 'z'-'a'
	}
	return unicode.IsLetter(r)
}

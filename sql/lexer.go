package sql

import "strings"

// A Dialect holds the session settings that change how text splits into tokens.
type Dialect struct {
	// BackslashEscapes is true when standard_conforming_strings is off.
	BackslashEscapes bool
}

type tokenKind uint8

const (
	kindNone   tokenKind = iota // beyond either end of the text
	kindWord                    // keyword or plain identifier
	kindQuoted                  // quoted identifier
	kindString
	kindNumber
	kindParameter
	kindSymbol // one byte of punctuation or of an operator
)

type token struct {
	kind tokenKind
	// label marks a word that follows a dot or AS, and so is no keyword.
	label bool
	text  string
	// start is the byte offset in the lexed text.
	start int
	// span is the distance from an opening bracket to its closing one, else 0.
	span int
}

// lex splits text into tokens. It returns nil if a quote, comment or bracket is unmatched.
func (d Dialect) lex(text string) tokens {
	var list tokens
	var open []int
	for at := 0; at < len(text); {
		kind, length := d.scan(text[at:])
		if length < 0 {
			return nil
		}
		next := token{kind: kind, text: text[at : at+length], start: at}
		at += length
		switch {
		case kind == kindNone:
			continue
		case kind == kindWord:
			previous := list.at(len(list) - 1)
			next.label = previous.is(".") || previous.is("as") && !previous.label
		case next.text == "(" || next.text == "[":
			open = append(open, len(list))
		case next.text == ")" || next.text == "]":
			if len(open) == 0 {
				return nil
			}
			opener := open[len(open)-1]
			open = open[:len(open)-1]
			list[opener].span = len(list) - opener
		}
		list = append(list, next)
	}
	if len(open) > 0 {
		return nil
	}
	return list
}

// scan measures the token that starts text. White space and comments have kindNone;
// an unterminated token has a negative length.
func (d Dialect) scan(text string) (tokenKind, int) {
	switch first := text[0]; {
	case isSpace(first):
		return kindNone, run(text, isSpace)
	case strings.HasPrefix(text, "--"):
		return kindNone, lineCommentLength(text)
	case strings.HasPrefix(text, "/*"):
		return kindNone, blockCommentLength(text)
	case first == '\'':
		return kindString, stringLength(text, 1, d.BackslashEscapes)
	case first|0x20 == 'e' && strings.HasPrefix(text[1:], "'"):
		return kindString, stringLength(text, 2, true)
	case first == '"':
		return kindQuoted, quotedLength(text)
	case first == '$':
		return scanDollar(text)
	case isDigit(first), first == '.' && len(text) > 1 && isDigit(text[1]):
		return kindNumber, numberLength(text)
	case isLetter(first):
		return kindWord, run(text, func(c byte) bool { return isLetter(c) || isDigit(c) || c == '$' })
	default:
		return kindSymbol, 1
	}
}

func numberLength(text string) int {
	if len(text) > 2 && text[0] == '0' && strings.IndexByte("xob", text[1]|0x20) >= 0 {
		if digits := run(text[2:], func(c byte) bool { return isDigit(c) || c == '_' || 'a' <= c|0x20 && c|0x20 <= 'f' }); digits > 0 {
			return 2 + digits
		}
	}
	length := run(text, func(c byte) bool { return isDigit(c) || c == '.' || c == '_' })
	if rest := text[length:]; len(rest) > 1 && rest[0]|0x20 == 'e' {
		sign := run(rest[1:2], func(c byte) bool { return c == '+' || c == '-' })
		if digits := run(rest[1+sign:], isDigit); digits > 0 {
			return length + 1 + sign + digits
		}
	}
	return length
}

func scanDollar(text string) (tokenKind, int) {
	if digits := run(text[1:], isDigit); digits > 0 {
		return kindParameter, 1 + digits
	}
	end := 1 + run(text[1:], func(c byte) bool { return isLetter(c) || isDigit(c) })
	if !strings.HasPrefix(text[end:], "$") {
		return kindSymbol, 1
	}
	delimiter := text[:end+1]
	body := strings.Index(text[len(delimiter):], delimiter)
	if body < 0 {
		return kindString, -1
	}
	return kindString, body + 2*len(delimiter)
}

func stringLength(text string, at int, backslashEscapes bool) int {
	for ; at < len(text); at++ {
		switch {
		case text[at] == '\\' && backslashEscapes:
			at++
		case text[at] != '\'':
		case strings.HasPrefix(text[at:], "''"):
			at++
		default:
			gap := continuationLength(text[at+1:])
			if gap == 0 {
				return at + 1
			}
			at += gap
		}
	}
	return -1
}

// continuationLength measures the gap, through the next opening quote, by which
// SQL lets a string go on in a later line. It is 0 if there is none.
func continuationLength(text string) int {
	at := run(text, isSpace)
	for strings.HasPrefix(text[at:], "--") {
		at += lineCommentLength(text[at:])
		at += run(text[at:], isSpace)
	}
	if strings.HasPrefix(text[at:], "'") && strings.ContainsAny(text[:at], "\r\n") {
		return at + 1
	}
	return 0
}

func quotedLength(text string) int {
	for at := 1; at < len(text); at++ {
		if strings.HasPrefix(text[at:], `""`) {
			at++
		} else if text[at] == '"' {
			return at + 1
		}
	}
	return -1
}

func lineCommentLength(text string) int {
	return run(text, func(c byte) bool { return c != '\n' && c != '\r' })
}

func blockCommentLength(text string) int {
	depth := 0
	for at := 0; at+1 < len(text); at++ {
		switch text[at : at+2] {
		case "/*":
			depth++
			at++
		case "*/":
			depth--
			at++
			if depth == 0 {
				return at + 1
			}
		}
	}
	return -1
}

// run counts the leading bytes of text that pass the test.
func run(text string, test func(byte) bool) int {
	length := 0
	for length < len(text) && test(text[length]) {
		length++
	}
	return length
}

func isSpace(c byte) bool  { return c == ' ' || '\t' <= c && c <= '\r' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c >= 0x80 }

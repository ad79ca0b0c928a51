package hours

import (
	"strings"
	"unicode/utf8"
)

const maxDigits = 4

// scanNumber reads a number, a clock time, or a form of 24/7.
func (l *lexer) scanNumber() token {
	if s := l.rest; len(s) >= 5 && s[2] == ':' && (len(s) == 5 || s[5] < '0' || s[5] == ';') { // most are 09:30
		if tens, hours, sixths, minutes := s[0]-'0', s[1]-'0', s[3]-'0', s[4]-'0'; max(tens, hours, minutes) <= 9 && sixths <= 5 {
			l.rest = s[5:]
			return token{kind: clock, digits: 2, value: int(tens*10+hours)*60 + int(sixths*10+minutes)}
		}
	}
	first, rest := cutNumber(l.rest)
	l.rest = rest
	separator, size := utf8.DecodeRuneInString(rest)
	second, rest := cutNumber(rest[size:])
	if first.kind == invalid || second.digits == 0 {
		if first.value == daysPerWeek && l.cutPrefix(" days") {
			return token{kind: weekdays, hints: prose, value: int(everyDay)}
		}
		return first
	}
	k := looseClock
	switch separator {
	case ':', '：':
		k = clock
		rest = cutSeconds(rest)
	case 'h', 'H', 'u':
		l.seen |= notEnglish
	case '.':
	case '/', 'x', 'X':
		if first.value == daysPerWeek && second.value == daysPerWeek {
			l.rest = rest
			return dayWord(everyDay)
		}
		if first.value == 24 && second.value == 7 || (first.value == 24 || first.value == 7) && second.value == 24 {
			l.rest = rest
			return token{kind: allDay}
		}
		return first
	default:
		return first
	}
	if second.digits != 2 || second.value > 59 {
		return token{kind: invalid}
	}
	l.rest = rest
	return token{kind: k, digits: first.digits, value: first.value*60 + second.value}
}

// cutSeconds drops the seconds that a whole minute or the end of a day has.
func cutSeconds(text string) string {
	if strings.HasPrefix(text, ":00") || strings.HasPrefix(text, ":59") {
		return text[len(":00"):]
	}
	return text
}

// cutNumber reads the digits, if any, at the start of text.
func cutNumber(text string) (token, string) {
	t := token{kind: number}
	for {
		r, size := utf8.DecodeRuneInString(text)
		digit := digitValue(r)
		if digit < 0 {
			return t, text
		}
		t.digits++
		if t.digits > maxDigits {
			t.kind = invalid
			return t, text
		}
		t.value, text = t.value*10+digit, text[size:]
	}
}

// digitValue reads ASCII, Arabic, Persian and full-width digits. It gives -1 for anything else.
func digitValue(r rune) int {
	switch {
	case r >= '0' && r <= '9', r >= '\u0660' && r <= '\u0669', r >= '\u06f0' && r <= '\u06f9', r >= '０' && r <= '９':
		return int(r & 0xf)
	default:
		return -1
	}
}

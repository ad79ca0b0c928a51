package hours

import "strings"

// startsAsMinutes reports whether text starts with one day, a semicolon and a plain number or none.
func startsAsMinutes(text string, in language) bool {
	const longestStart = len("Wednesday ;")
	if strings.IndexByte(text[:min(len(text), longestStart)], ';') < 0 {
		return false
	}
	l, _, ok := cutMinutesDay(text, in)
	startsClosed := (l.kind == semicolon || l.kind == closed) && strings.Contains(text, "|") && !strings.Contains(text, ":")
	return ok && (l.kind == number || startsClosed)
}

// readMinutes reads "1; 540-1020 | 2; 540-720, 840-1080": days from 1 for Monday,
// or by name, each with pairs of minutes from its midnight.
func readMinutes(text string, in language, week *Week) bool {
	// Numbers that all pass for hours (9-17), or after a day's name for clocks (900-1730), are ambiguous.
	couldBeHours, couldBeClocks := true, strings.IndexFunc(strings.TrimPrefix(text, "day_"), isLetter) == 0
	for part := range strings.SplitSeq(text, "|") {
		if strings.TrimSpace(part) == "" {
			continue
		}
		l, days, ok := cutMinutesDay(part, in)
		if !ok {
			return false
		}
		l.accept(closed)
		for pair := 0; l.kind != end; pair++ {
			start, startOK := l.readMinute()
			stop, stopOK := l.readMinute()
			mayBeDay := pair > 0 && len(part) == len(text) && start >= 1 && start <= daysPerWeek // no "|" between days
			if !startOK || !stopOK || mayBeDay || !week.openBetween(days, start, stop) {
				return false
			}
			couldBeHours = couldBeHours && max(start, stop) <= 24
			couldBeClocks = couldBeClocks && start%100%30 == 0 && start%100 < 60 && stop%100%30 == 0 && stop%100 < 60
		}
	}
	return !couldBeHours && !couldBeClocks
}

func cutMinutesDay(text string, in language) (lexer, daySet, bool) {
	l := newLexer(strings.TrimPrefix(strings.TrimSpace(text), "day_"), in)
	l.advance()
	days := daySet(l.value)
	if l.kind == number && l.value >= 1 && l.value <= daysPerWeek {
		days = 1 << (l.value - 1)
	} else if l.kind != weekdays {
		return l, 0, false
	}
	l.advance()
	ok := l.accept(semicolon)
	return l, days, ok
}

// readMinute reads a number and the separator after it. A leading zero marks a clock.
func (l *lexer) readMinute() (int, bool) {
	minute, padded := l.value, l.digits == 4 && l.value < 1000
	ok := l.accept(number)
	_ = l.accept(dash) || l.accept(comma) || l.accept(semicolon)
	return minute, ok && !padded
}

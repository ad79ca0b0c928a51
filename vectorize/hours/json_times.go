package hours

import (
	"strings"

	"github.com/tidwall/gjson"
)

// readTimes opens days at the times of a text, a pair, an object or a list of these.
func (r *jsonReader) readTimes(days daySet, value gjson.Result, depth int) bool {
	switch {
	case depth > maxDepth:
		return false
	case isEmpty(value):
		return true
	case value.Type == gjson.String:
		return r.readTimesText(days, value.Str)
	case value.IsObject():
		var o object
		o.scan(value)
		return !o.hasUnknownKeys && !o.day.Exists() && r.readRange(days, &o)
	case !value.IsArray():
		return false
	}
	if start, stop, ok := readPair(value); ok {
		return r.open(days, start, stop)
	}
	return each(value, func(element gjson.Result) bool { return r.readTimes(days, element, depth+1) })
}

// readPair reads ["9:00", "17:00"].
func readPair(list gjson.Result) (start, stop int, ok bool) {
	count := 0
	ok = each(list, func(element gjson.Result) bool {
		minute, ok := readClock(element.Str)
		start, stop = stop, minute
		count++
		return ok
	})
	return start, stop, ok && count == 2
}

func (r *jsonReader) readRange(days daySet, o *object) bool {
	if o.opensKey == "renderedTime" {
		return r.readTimesText(days, o.opens.Str)
	}
	start, startOK := readClock(o.opens.Str)
	stop, stopOK := readClock(o.closes.Str)
	contradictory := o.overnight && start < stop && stop < MinutesPerDay
	return startOK && stopOK && !contradictory && r.open(days, start, stop)
}

func (r *jsonReader) open(days daySet, start, stop int) bool {
	r.found = r.found || days != 0
	return r.week.openBetween(days, start, stop)
}

// readTimesText reads "9:0-17:0", "11 AM–2 PM, 5 PM–Midnight" or "Closed".
func (r *jsonReader) readTimesText(days daySet, text string) bool {
	for r.clock24 {
		first, rest, more := strings.Cut(text, ",")
		start, stop, ok := readClockRange(first)
		if !ok {
			break
		}
		ok = r.open(days, start, stop)
		if !ok || !more {
			return ok
		}
		text = rest
	}
	p := parser{lexer: newLexer(text, r.language)}
	p.seen |= prose | ranges
	p.advance()
	times := rule{hasDays: true}
	if p.accept(closed) || text == "None" {
		r.found = true
		return p.kind == end || text == "None"
	}
	p.accept(open)
	ok := p.readTimes(&times) && p.kind == end
	for _, s := range times.spans[:times.spanCount] {
		ok = ok && r.open(days, int(s.start), int(s.end))
	}
	return ok
}

func readClockRange(text string) (start, stop int, ok bool) {
	from, to, _ := strings.Cut(strings.TrimSpace(text), "-")
	start, from, startOK := cutClock(from)
	stop, to, stopOK := cutClock(to)
	return start, stop, startOK && stopOK && from == "" && to == ""
}

// shows24HourClock reports whether text has a range that no 12-hour clock shows, or Yelp's minutes ("9:0").
func shows24HourClock(text string) bool {
	for part := range strings.SplitSeq(text, ",") {
		part = strings.TrimSpace(part)
		start, stop, ok := readClockRange(part)
		if ok && (min(start, stop) < 60 || max(start, stop) >= noon+60 ||
			part[len(part)-2] == ':' || part[strings.IndexByte(part, '-')-2] == ':') {
			return true
		}
	}
	return false
}

// readClock reads one time: "0900", "9:00", "09:00:00+01:00", "9 AM", or "+0200" for the next day.
func readClock(text string) (int, bool) {
	digits, nextDay := strings.CutPrefix(text, "+")
	if n, rest := cutNumber(digits); n.kind == number && n.digits == 4 && rest == "" {
		minute := n.value/100*60 + n.value%100
		if nextDay {
			minute += MinutesPerDay
		}
		return minute, n.value%100 < 60
	}
	if minute, rest, ok := cutClock(text); ok {
		if len(rest) == len("+01:00") && (rest[0] == '+' || rest[0] == '-') && rest[3] == ':' && len(text) == len("09:00:00+01:00") {
			rest = "" // the place's own offset from UTC
		}
		if rest == "" {
			return minute, true
		}
	}
	p := parser{lexer: lexer{rest: text}}
	p.advance()
	m, ok := p.readMoment()
	return m.value, ok && m.hasHalf() && p.kind == end
}

// cutClock reads hours, minutes and perhaps seconds, each of one or two digits.
func cutClock(text string) (minutes int, rest string, ok bool) {
	hour, rest := cutNumber(text)
	rest, ok = strings.CutPrefix(rest, ":")
	minute, rest := cutNumber(rest)
	ok = ok && hour.digits >= 1 && hour.digits <= 2 && minute.digits >= 1 && minute.digits <= 2 && minute.value < 60
	return hour.value*60 + minute.value, cutSeconds(rest), ok
}

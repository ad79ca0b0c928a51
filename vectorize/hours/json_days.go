package hours

import (
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// readGooglePeriod reads an "open" and a "close" point, which may be days apart.
func (r *jsonReader) readGooglePeriod(o *object) bool {
	const sundayMidnight = 6 * MinutesPerDay
	from, ok := readGooglePoint(o.opens)
	to := from
	if ok && o.closes.Type != gjson.Null {
		to, ok = readGooglePoint(o.closes)
	}
	if !ok || to == from && from != sundayMidnight { // Sunday 00:00 without an end is "always open"
		return false
	}
	if to <= from {
		to += MinutesPerWeek
	}
	r.week.setWrapping(from, to, ^uint64(0))
	r.found = true
	return true
}

// readGooglePoint returns the minute of the week. Google's day 0 is Sunday.
func readGooglePoint(value gjson.Result) (int, bool) {
	var o object
	o.scan(value)
	day, dayOK := wholeNumber(o.day, 0, daysPerWeek-1)
	minute, ok := readClock(o.time.Str)
	if !o.time.Exists() {
		hour, hourOK := wholeNumber(o.hour, 0, 24)
		minute, ok = wholeNumber(o.minute, 0, 59)
		minute, ok = hour*60+minute, hourOK && (ok || !o.minute.Exists())
	}
	return ((day+daysPerWeek-1)*MinutesPerDay + minute) % MinutesPerWeek, dayOK && ok && minute <= MinutesPerDay
}

func wholeNumber(value gjson.Result, least, most int) (int, bool) {
	if value.Type != gjson.Number || value.Num < float64(least) || value.Num > float64(most) {
		return 0, false
	}
	return int(value.Num), float64(int(value.Num)) == value.Num
}

// readEntry reads an object with days and their times.
func (r *jsonReader) readEntry(o *object, depth int) bool {
	var days daySet
	ok := !o.hasUnknownKeys && !isEmpty(o.day) && each(o.day, func(value gjson.Result) bool {
		some, ok := r.daysNamed(value.Str)
		if value.Type == gjson.Number {
			some, ok = o.dayNumbered(value)
		}
		days |= some
		return ok
	})
	switch {
	case !ok:
		return false
	case o.wrapped.Exists():
		return !o.opens.Exists() && r.readTimes(days, o.wrapped, depth+1)
	case o.dayKey == "dayOfWeek":
		return r.readSpecification(days, o)
	case o.opens.IsArray(): // a Foursquare timeframe
		return r.readTimes(days, o.opens, depth+1)
	default:
		return r.readRange(days, o)
	}
}

// dayNumbered reads a day's number, which means something only in the exact shape of a known format.
func (o *object) dayNumbered(value gjson.Result) (daySet, bool) {
	hasPlainClock := o.dayKey == "day" && len(o.opens.Str) >= len("0900") && !strings.Contains(o.opens.Str, ":")
	var mondayNumber int
	switch {
	case o.opensKey == "open" && (hasPlainClock || o.dayKey == "days" && o.opens.IsArray()): // Foursquare
		mondayNumber = 1
	case o.opensKey == "start" && hasPlainClock: // Yelp
	default:
		return 0, false
	}
	day, ok := wholeNumber(value, mondayNumber, mondayNumber+daysPerWeek-1)
	return 1 << max(day-mondayNumber, 0), ok
}

// daysNamed reads "Monday", "Mon–Fri" or "https://schema.org/Monday".
func (r *jsonReader) daysNamed(text string) (daySet, bool) {
	if strings.HasPrefix(text, "http") || strings.HasPrefix(text, "schema:") {
		text = text[strings.LastIndexAny(text, "/#:")+1:]
	}
	p := parser{lexer: newLexer(text, r.language)}
	p.advance()
	var named rule
	ok := p.readDays(&named) && p.kind == end && !named.occasional
	return named.days, ok
}

// readSpecification reads a schema.org OpeningHoursSpecification.
func (r *jsonReader) readSpecification(days daySet, o *object) bool {
	opens, opensOK := readClock(o.opens.Str)
	closes, closesOK := readClock(o.closes.Str)
	isClosed := isEmpty(o.opens) && isEmpty(o.closes) && !o.time.Exists() || opensOK && closesOK && opens == 0 && closes == 0
	if isClosed || days == 0 || !o.holdsUsualDate() {
		return true
	}
	// Entries for different periods may add to each other or replace each other.
	validity := [2]string{o.validFrom, o.validThrough}
	if r.found && validity != r.validity {
		return false
	}
	r.validity = validity
	return r.readRange(days, o)
}

// holdsUsualDate reports whether the object is for the usual week, rather than a holiday or another season.
func (o *object) holdsUsualDate() bool {
	if o.validFrom == "" || o.validThrough == "" {
		return true
	}
	first, firstErr := time.Parse(time.DateOnly, o.validFrom[:min(len(o.validFrom), len(time.DateOnly))])
	last, lastErr := time.Parse(time.DateOnly, o.validThrough[:min(len(o.validThrough), len(time.DateOnly))])
	if firstErr != nil || lastErr != nil || !last.Before(first.AddDate(1, 0, 0)) {
		return true
	}
	date := func(t time.Time) int { return int(t.Month()-1)*daysPerMonth + t.Day() - 1 }
	var dates rule
	dates.addDates(date(first), date(last), usualDate)
	return dates.inSeason
}

// readDayKeys reads an object from days to times, as in Yelp's data set and Foursquare's files.
func (r *jsonReader) readDayKeys(value gjson.Result, depth int) bool {
	value.ForEach(func(_, times gjson.Result) bool {
		r.clock24 = r.clock24 || !each(times, func(text gjson.Result) bool { return !shows24HourClock(text.Str) })
		return !r.clock24
	})
	var named daySet
	ok := true
	value.ForEach(func(key, times gjson.Result) bool {
		var days daySet
		days, ok = r.daysNamed(key.Str)
		// Which of two keys for one day wins would hang on their order.
		ok = ok && named&days == 0 && r.readTimes(days, times, depth+1)
		named |= days
		return ok
	})
	return ok && (named == everyDay || *r.week != Week{})
}

package hours

import "math/bits"

// Dates are counted in a year of twelve 31-day months, which is enough to order them.
const (
	daysPerMonth = 31
	daysPerYear  = 12 * daysPerMonth

	// usualDate, 10 June, picks the week from hours that change with the season.
	usualDate = 5*daysPerMonth + 9
	// easterDate, 8 April, is in the middle of Easter's range.
	easterDate = 3*daysPerMonth + 7
	noDate     = -1
)

func (p *parser) atDays() bool {
	return p.kind == weekdays || p.kind == holiday || p.kind == every
}

func (p *parser) atDate() bool {
	return p.kind == month || p.kind == easter || p.kind == weekWord || p.atYear() || p.atMarch()
}

// atMarch tells "Mar-Oct" from the French "Mar-Sam".
func (p *parser) atMarch() bool {
	if p.hints&alsoMarch == 0 {
		return false
	}
	ahead := p.lexer
	ahead.advance()
	return ahead.accept(dash) && ahead.kind == month
}

func (p *parser) atYear() bool {
	return p.kind == number && p.digits == 4 && p.peek() == month
}

// readSelectors reads the dates and the days that a rule is for, in either order.
func (p *parser) readSelectors(r *rule) bool {
	if p.atDate() {
		if !p.readDates(r) {
			return false
		}
		p.accept(colon)
	}
	if p.atDays() {
		if !p.readDays(r) {
			return false
		}
		alsoOn := p.accept(comma) // "Su, Dec 25 off" holds on every Sunday
		if p.atDate() {
			dates := r
			if alsoOn {
				dates = &rule{}
			}
			if !p.readDates(dates) {
				return false
			}
		}
		p.accept(colon)
	}
	return true
}

// readDays reads a list of weekdays and holidays. It stops before a comma that ends the list.
func (p *parser) readDays(r *rule) bool {
	r.hasDays = true
	for {
		switch {
		case p.accept(holiday):
			p.skipDayOffset()
			if p.kind == weekdays && p.language != japanese { // "SH Mo-Fr" is not for the usual week
				r.occasional = true
				continue
			}
		case p.accept(every):
			if !p.accept(dayUnit) {
				continue
			}
			r.days = everyDay
		default:
			days, ok := p.readDayRange()
			if !ok {
				return false
			}
			r.days |= days
		}
		before := p.lexer
		_ = p.accept(comma) || p.accept(slash) || p.accept(plus)
		p.accept(comma) // "Wed, and Fri"
		if !p.atDays() || p.afterParen && r.days != 0 && p.bracketClosesDays() {
			p.lexer = before
			return true
		}
	}
}

// bracketClosesDays reports whether the days that start a bracket are closed, as in "weekdays (Wed closed)".
func (p *parser) bracketClosesDays() bool {
	ahead := p.lexer
	for range 2 * daysPerWeek {
		_ = ahead.accept(weekdays) || ahead.accept(holiday) || ahead.accept(comma) || ahead.accept(dash)
	}
	return ahead.kind == closed
}

// readDayRange reads Mo, Mo-Fr, or Mo[1], which is no day of the usual week.
func (p *parser) readDayRange() (daySet, bool) {
	first := daySet(p.value)
	if !p.accept(weekdays) {
		return 0, false
	}
	if p.accept(leftBracket) {
		for p.kind == number || p.kind == dash || p.kind == comma {
			p.advance()
		}
		ok := p.accept(rightBracket)
		p.skipDayOffset()
		return 0, ok
	}
	// A dash before anything but a day is punctuation, as in "Mo-Fr - 9am".
	if !p.accept(dash) || p.kind != weekdays {
		return first, true
	}
	last := daySet(p.value)
	p.advance()
	if p.accept(dash) && p.kind == weekdays { // Mo-We-Fr is no range
		return 0, false
	}
	if bits.OnesCount8(uint8(first)) != 1 || bits.OnesCount8(uint8(last)) != 1 {
		return 0, false
	}
	if first <= last {
		return last<<1 - first, true
	}
	return everyDay &^ (first - last<<1), true
}

// skipDayOffset moves past a shift such as "-1 day".
func (p *parser) skipDayOffset() {
	ahead := p.lexer
	if (ahead.accept(dash) || ahead.accept(plus)) && ahead.accept(number) && ahead.accept(dayUnit) {
		p.lexer = ahead
	}
}

// readDates reads a list of dates and ranges, and notes whether a season among them holds p.date.
func (p *parser) readDates(r *rule) bool {
	r.hasDates = true
	r.season = noDate
	if p.accept(weekWord) {
		return p.readWeekNumbers(r)
	}
	monthStart := 0
	for {
		hasYear := p.atYear()
		first, last, ok := p.readDate(&monthStart, false)
		if ok && p.accept(dash) {
			_, last, ok = p.readDate(&monthStart, true)
		}
		if !ok {
			return false
		}
		if !hasYear {
			r.addDates(first, last, p.date)
		}
		if !p.accept(comma) || !p.atDate() && !p.atDayOfMonth() {
			return true
		}
	}
}

// readDate returns the first and last day of a month, a date, or a day of the month before.
func (p *parser) readDate(monthStart *int, endsRange bool) (first, last int, ok bool) {
	if p.atYear() {
		p.advance()
	}
	if p.accept(easter) {
		p.skipDayOffset()
		return easterDate, easterDate, true
	}
	if p.hints&alsoMarch != 0 {
		p.token = token{kind: month, value: 2}
	}
	if p.kind == month {
		*monthStart = p.value * daysPerMonth
		p.advance()
		if !p.atDayOfMonth() || endsRange && p.peek() == dash { // the 9 of "Apr-Sep 9-17" is a time
			return *monthStart, *monthStart + daysPerMonth - 1, true
		}
	}
	if !p.atDayOfMonth() {
		return 0, 0, false
	}
	date := *monthStart + p.value - 1
	p.advance()
	return date, date, true
}

func (p *parser) atDayOfMonth() bool {
	if p.kind != number || p.digits > 2 || p.value < 1 || p.value > daysPerMonth {
		return false
	}
	next := p.peek()
	return next != am && next != pm && next != hourUnit
}

// readWeekNumbers reads a list such as 1-22,39-53. Alternate weeks (1-53/2) count as every week.
func (p *parser) readWeekNumbers(r *rule) bool {
	const weeksPerYear = 53
	for {
		first, last := p.value, p.value
		ok := p.accept(number)
		if p.accept(dash) {
			last = p.value
			ok = ok && p.accept(number) && (!p.accept(slash) || p.accept(number))
		}
		if !ok || min(first, last) < 1 || max(first, last) > weeksPerYear {
			return false
		}
		r.addDates((first-1)*daysPerYear/weeksPerYear, last*daysPerYear/weeksPerYear-1, p.date)
		if !p.accept(comma) || p.kind != number {
			return true
		}
	}
}

// addDates records the range from first to last, unless it is too short to be a season.
func (r *rule) addDates(first, last, date int) {
	const shortestSeason = 10
	daysUntil := func(day int) int { return (day - first + daysPerYear) % daysPerYear }
	if daysUntil(last)+1 < shortestSeason {
		return
	}
	r.inSeason = r.inSeason || daysUntil(date) <= daysUntil(last)
	if r.season == noDate {
		r.season = first
	}
}

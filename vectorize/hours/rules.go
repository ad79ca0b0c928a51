package hours

// readText reads rules in OpenStreetMap's grammar or in words.
func readText(text string, l language, week *Week) bool {
	start := newLexer(text, l)
	p := parser{lexer: start, date: usualDate}
	ok := p.readWeek(week)
	if p.saw(notEnglish) && !start.saw(notEnglish) { // a sign such as "～" may come after some times
		start.seen = notEnglish
		p, *week = parser{lexer: start, date: usualDate}, Week{}
		ok = p.readWeek(week)
	}
	if ok && p.otherSeason != noDate && *week == (Week{}) {
		p = parser{lexer: start, date: p.otherSeason}
		ok = p.readWeek(week)
	}
	if p.saw(prose) && p.lastOpenDays == 0 && p.closedDays != everyDay { // "closed Sunday" says nothing of the rest
		return false
	}
	return ok && p.applied
}

type parser struct {
	lexer
	layers
	date        int // the week is that of this date
	otherSeason int // the start of the first open season without date, or noDate
}

// A rule gives the state of some times on some days.
type rule struct {
	days       daySet
	hasDays    bool
	hasDates   bool
	inSeason   bool // the dates hold the parser's date
	occasional bool // for holidays only
	season     int  // the start of the first season among the dates, or noDate
	state      kind // open, closed, unknown or invalid for unstated
	spanCount  int
	spans      [maxSpans]span
}

func (p *parser) readWeek(week *Week) bool {
	p.otherSeason = noDate
	p.advance()
	p.accept(hourUnit) // "Hours: ..."
	p.accept(colon)
	for separator := semicolon; ; {
		for p.kind == semicolon || p.kind == comma || p.kind == fallback || p.kind == slash {
			if p.kind == semicolon || p.kind == fallback {
				separator = p.kind
			}
			p.advance()
		}
		if p.kind == end {
			p.writeNights(week)
			return true
		}
		var r rule
		if !p.readRule(&r) || p.saw(prose) && !p.makesSense(&r) {
			return false
		}
		p.apply(&r, separator, week)

		// "Mo-Fr 9-17 Sa 9-12" lacks a comma; anything else that follows a rule is no slip.
		separator = comma
		switch p.kind {
		case end, semicolon, comma, fallback, slash:
		default:
			if p.kind != closed && p.kind != except && (p.kind != open || r.state != closed) && !p.atDays() && !p.atDate() {
				return false
			}
			p.seen |= prose
		}
	}
}

// makesSense refuses what the grammar allows but nobody means in words.
func (p *parser) makesSense(r *rule) bool {
	hasSelector := r.hasDays || r.hasDates
	switch {
	case r.state == unknown:
		return true
	case r.state == closed && r.spanCount == 0:
		return hasSelector || !p.applied
	case r.state == closed:
		return r.spanCount == 1 // "9-5, 12-1 closed" closes only the second
	case r.spanCount == 0:
		return r.hasDays && r.days == 0 // "Open weekdays" is not around the clock
	}
	for i, s := range r.spans[1:r.spanCount] { // in "9-5, 10-2 Sat" the days are not those of both
		if previous := r.spans[i]; s.start < previous.end && previous.start < s.end {
			return false
		}
	}
	return true
}

// readRule reads selectors, times and a state, or the orders of plain English:
// "9am-5pm Mon-Fri", "closed Sundays" and "open daily 9-5".
func (p *parser) readRule(r *rule) bool {
	if p.kind == closed || p.kind == except {
		return p.readClosedDays(r)
	}
	p.readOpen(r)
	if !p.readSelectors(r) || !p.readExceptions(r) {
		return false
	}
	if p.saw(prose) && r.hasDays && p.kind == semicolon { // "Monday" and its times on the next line
		ahead := *p
		ahead.advance()
		if ahead.atTime() || ahead.kind == open || ahead.kind == closed {
			p.lexer = ahead.lexer
		}
	}
	p.readOpen(r)
	if p.atTime() && (!p.readTimes(r) || !p.readTrailingDays(r)) {
		return false
	}
	p.readState(r)
	return r.hasDays || r.hasDates || r.spanCount > 0 || r.state != invalid
}

func (p *parser) readOpen(r *rule) {
	if p.accept(open) {
		r.state = open
		p.accept(colon)
	}
}

// readClosedDays reads "closed Sundays" and "except Sundays".
func (p *parser) readClosedDays(r *rule) bool {
	wasClosed := p.kind == closed
	r.state = closed
	p.advance()
	p.accept(colon)
	if p.kind == weekdays {
		p.seen |= prose
		// In "closed Sun, Mon-Sat 9-5" the list of days ends at the only comma.
		ahead := *p
		days, ok := ahead.readDayRange()
		atComma := ahead.lexer
		if ok && wasClosed && ahead.accept(comma) {
			_, ok = ahead.readDayRange()
			if ok && (ahead.kind == colon || ahead.atTime()) {
				p.lexer, r.days, r.hasDays = atComma, days, true
				return true
			}
		}
	}
	ok := p.readSelectors(r)
	p.accept(comment)
	return ok && (wasClosed || r.hasDays || r.hasDates)
}

// readExceptions takes the days of "daily except Sunday 9-5" out of the rule.
func (p *parser) readExceptions(r *rule) bool {
	if !r.hasDays || !p.accept(except) {
		return true
	}
	var excepted rule
	ok := p.readDays(&excepted)
	p.accept(comma)
	p.accept(colon)
	r.days &^= excepted.days
	return ok
}

// readTrailingDays reads the days of "9am-5pm Mon-Fri", but not those of "9am-5pm Mon closed".
func (p *parser) readTrailingDays(r *rule) bool {
	if r.hasDays {
		return true
	}
	before := p.lexer
	afterComma, afterParen := p.accept(comma), before.afterParen
	if !p.atDays() {
		p.lexer = before
		return true
	}
	ok := p.readDays(r)
	ownsNextTimes := p.kind == colon || p.atTime()
	ownsClosed := p.kind == closed && !p.atClosedDays()
	if afterComma && (!ok || ownsNextTimes || !p.saw(prose) || p.kind == comment || p.kind == open) || afterParen && ownsNextTimes || ownsClosed {
		p.lexer, r.days, r.hasDays, r.occasional = before, 0, false, false
		return true
	}
	ahead := *p
	ownsNextTimes = ownsNextTimes || afterComma && ahead.accept(comma) && ahead.atTime()
	return ok && !ownsNextTimes // the days could go with the times on either side
}

// atClosedDays reports whether "closed" starts a rule, as in "9-5 closed Sundays".
func (p *parser) atClosedDays() bool {
	if p.kind != closed {
		return false
	}
	ahead := *p
	ahead.advance()
	ahead.accept(colon)
	return ahead.atDays() || ahead.atDate()
}

func (p *parser) readState(r *rule) {
	if p.kind == open || p.kind == unknown || p.kind == closed && (r.spanCount == 0 || !p.atClosedDays()) {
		r.state = p.kind
		p.advance()
	}
	if p.accept(comment) && r.state == invalid && r.spanCount == 0 { // Sa "by appointment"
		r.state = unknown
	}
}

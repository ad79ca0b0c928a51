// Package hours reads opening hours into one canonical week.
//
// It takes OpenStreetMap's opening_hours grammar, its common slips, and plain
// forms such as "Mon-Fri 9am-5pm". Text with anything else in it is unreadable
// as a whole: no part of it is guessed at. The week is a usual one, without
// holidays; where hours change with the season it is that of early June, or of
// the first open season if the place is then closed.
package hours

// Parse reads text into week and reports whether it could. If not, as for blank
// text, week is left closed. Parse takes linear time and allocates nothing.
func Parse(text string, week *Week) bool {
	p := parser{date: usualDate}
	ok := p.readWeek(text, week)
	if ok && p.otherSeason != noDate && *week == (Week{}) {
		p = parser{date: p.otherSeason}
		ok = p.readWeek(text, week)
	}
	if !ok || !p.applied {
		*week = Week{}
		return false
	}
	return true
}

type parser struct {
	lexer
	date        int  // the week is that of this date
	otherSeason int  // the start of the first open season without date, or noDate
	applied     bool // some rule spoke of this week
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

func (p *parser) readWeek(text string, week *Week) bool {
	*week = Week{}
	p.rest, p.otherSeason = text, noDate
	p.advance()
	for separator := semicolon; ; {
		for p.kind == semicolon || p.kind == comma || p.kind == fallback {
			if p.kind != comma {
				separator = p.kind
			}
			p.advance()
		}
		if p.kind == end {
			return true
		}
		var r rule
		if !p.readRule(&r) {
			return false
		}
		p.apply(&r, separator, week)

		// "Mo-Fr 9-17 Sa 9-12" lacks a comma; anything else that follows a rule is no slip.
		separator = comma
		switch p.kind {
		case end, semicolon, comma, fallback, closed:
		default:
			if !p.atDays() && !p.atDate() {
				return false
			}
		}
	}
}

// readRule reads selectors, times and a state, or the orders of plain English:
// "9am-5pm Mon-Fri", "closed Sundays" and "open daily 9-5".
func (p *parser) readRule(r *rule) bool {
	if p.accept(closed) {
		r.state = closed
		p.accept(colon)
		ok := p.readSelectors(r)
		p.accept(comment)
		return ok
	}
	if p.accept(open) {
		r.state = open
	}
	if !p.readSelectors(r) {
		return false
	}
	if p.accept(open) {
		r.state = open
	}
	if p.atTime() && (!p.readTimes(r) || !p.readTrailingDays(r)) {
		return false
	}
	p.readState(r)
	return r.hasDays || r.hasDates || r.spanCount > 0 || r.state != invalid
}

// readTrailingDays reads the days of "9am-5pm Mon-Fri", but not those of "9am-5pm Mon closed".
func (p *parser) readTrailingDays(r *rule) bool {
	if r.hasDays || !p.atDays() {
		return true
	}
	before := p.lexer
	if !p.readDays(r) || p.kind == colon || p.atTime() { // the days could go with the times on either side
		return false
	}
	if p.kind == closed {
		p.lexer, r.days, r.hasDays = before, 0, false
	}
	return true
}

func (p *parser) readState(r *rule) {
	nextRuleClosed := p.kind == closed && r.spanCount > 0 && p.peek() == weekdays // 9-5 closed Sundays
	if !nextRuleClosed && (p.kind == open || p.kind == closed || p.kind == unknown) {
		r.state = p.kind
		p.advance()
	}
	if p.accept(comment) && r.state == invalid && r.spanCount == 0 { // Sa "by appointment"
		r.state = unknown
	}
}

// apply lays a rule over the week. As in OpenStreetMap, an open rule after a
// semicolon replaces the calendar days that it names, with whatever ran into
// them from the night before; after a comma or "||" it adds to them.
func (p *parser) apply(r *rule, separator kind, week *Week) {
	if !r.hasDays {
		r.days = everyDay
	}
	if r.days == 0 || r.occasional || r.state == unknown || r.state == closed && separator == fallback {
		return
	}
	if r.hasDates && !r.inSeason {
		if p.otherSeason == noDate && r.state != closed {
			p.otherSeason = r.season
		}
		return
	}
	if r.spanCount == 0 {
		r.spans[0], r.spanCount = span{0, MinutesPerDay}, 1
	}
	opens := r.state != closed
	if p.applied && opens && separator == semicolon && (r.hasDays || r.hasDates) {
		week.setDays(r.days, span{0, MinutesPerDay}, false)
	}
	for _, s := range r.spans[:r.spanCount] {
		week.setDays(r.days, s, opens)
	}
	p.applied = true
}

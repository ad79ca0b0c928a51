package hours

const (
	noon = 12 * 60

	// maxSpans limits the time ranges of one rule.
	maxSpans = 24
)

// A span is [start, end) in minutes from a day's midnight. It may end on the next day.
type span struct{ start, end int16 }

// A moment is one time of day, with what its spelling says about the half of the day.
type moment struct {
	token
	suffix kind // am, pm, hourUnit or invalid
}

func (m moment) hasHalf() bool { return m.suffix == am || m.suffix == pm }

// mayBeAfternoon reports whether m could be a 12-hour time that lacks its "pm".
func (m moment) mayBeAfternoon() bool {
	return m.suffix == invalid && m.value >= 60 && m.value < noon && (m.digits == 1 || m.kind == number && m.value >= 10*60)
}

func (p *parser) atTime() bool {
	switch p.kind {
	case number, clock, looseClock, namedTime, allDay:
		return true
	case all:
		return p.peek() == dayUnit
	case leftParen:
		return p.peek() == namedTime
	default:
		return false
	}
}

// readTimes reads a list of time ranges. It stops before a comma that starts another rule.
func (p *parser) readTimes(r *rule) bool {
	for {
		s, ok := p.readSpan(r)
		if !ok || r.spanCount == maxSpans {
			return false
		}
		r.spans[r.spanCount] = s
		r.spanCount++

		before := p.lexer
		_ = p.accept(comma) || p.accept(slash)
		if !p.atTime() {
			p.lexer = before
			return true
		}
	}
}

func (p *parser) readSpan(r *rule) (span, bool) {
	wholeDay := span{0, MinutesPerDay}
	if p.accept(allDay) || p.accept(all) && p.accept(dayUnit) {
		return wholeDay, true
	}
	from, ok := p.readMoment()
	if !ok || from.value > MinutesPerDay {
		return span{}, false
	}
	start := int16(from.value)
	switch {
	case p.accept(dash):
		to, ok := p.readMoment()
		p.accept(plus)
		if !ok {
			return span{}, false
		}
		if from.kind == number && from.value == MinutesPerDay && to.kind == number && to.value == 7*60 { // 24-7
			return wholeDay, true
		}
		return spanBetween(from, to, r)
	case from.kind == number && from.value == MinutesPerDay: // 24, 24h
		return wholeDay, true
	case from.kind == number && !from.hasHalf():
		return span{}, false
	case p.accept(plus):
		return span{start, MinutesPerDay}, true
	}
	// A lone time, such as that of a service, is one open minute. Without a day, 4.50 is rather a price.
	return span{start, start + 1}, from.kind == clock || from.hasHalf() || r.hasDays
}

// spanBetween settles the half of the day where a range leaves it out.
func spanBetween(from, to moment, r *rule) (span, bool) {
	bare := from.kind == number && to.kind == number && from.suffix == invalid && to.suffix == invalid
	start, stop, previousEnd := from.value, to.value, 0
	if r.spanCount > 0 {
		previousEnd = int(r.spans[r.spanCount-1].end)
	}
	switch {
	case to.hasHalf():
		if from.mayBeAfternoon() && (start+noon < stop || to.suffix == am && stop < start) { // 5-10pm, 9-2am
			start += noon
		}
	case from.mayBeAfternoon() && to.mayBeAfternoon() && start < previousEnd && previousEnd <= start+noon: // 9-12, 1-5
		start, stop = start+noon, stop+noon
	case bare && from.mayBeAfternoon() && start < 5*60 && stop <= noon: // 1-5 may be days, or hours of either half
		return span{}, false
	case bare && from.digits == 4 && !r.hasDays && start >= 19*60: // 2000-2015
		return span{}, false
	case to.mayBeAfternoon() && stop <= start && start < stop+noon:
		// 9-5 and 8:00-5:00 end in the afternoon; 11:00-2:00 is a bar's night.
		padded := from.digits > 1 && start < 10*60 && !from.hasHalf() // 08:00 is from a 24-hour clock
		if from.suffix == pm || start <= noon && !padded && (to.kind == number || stop >= 3*60) {
			stop += noon
		}
	case from.suffix == pm && to.suffix == invalid && stop/60 == 12 && stop <= start: // 6pm-12
		stop -= noon
	}
	if stop <= start {
		stop += MinutesPerDay
	}
	return span{int16(start), int16(stop)}, true
}

func (p *parser) readMoment() (moment, bool) {
	if p.kind == leftParen {
		return p.readSunOffset()
	}
	m := moment{token: p.token}
	latest := MinutesPerDay
	switch {
	case m.kind == number && m.digits <= 2:
		m.value *= 60
	case m.kind == number && m.digits == 4 && m.value%100%15 == 0 && m.value%100 < 60: // 0930
		m.value = m.value/100*60 + m.value%100
	case m.kind == clock:
		latest = 2 * MinutesPerDay // 18:00-26:00
	case m.kind != looseClock && m.kind != namedTime:
		return m, false
	}
	p.advance()
	if p.kind == am || p.kind == pm || p.kind == hourUnit {
		m.suffix = p.kind
		p.advance()
	}
	switch {
	case m.suffix == pm && m.value < noon:
		m.value += noon
	case m.suffix == am && m.value >= noon+60:
		return m, false
	case m.suffix == am && m.value >= noon:
		m.value -= noon
	}
	return m, m.value <= latest
}

// readSunOffset reads a time such as (sunset-01:00).
func (p *parser) readSunOffset() (moment, bool) {
	p.advance()
	m := moment{token: p.token}
	if !p.accept(namedTime) {
		return m, false
	}
	sign := 1
	if p.accept(dash) {
		sign = -1
	} else if !p.accept(plus) {
		return m, false
	}
	m.value += sign * p.value
	return m, p.accept(clock) && p.accept(rightParen) && m.value >= 0 && m.value <= MinutesPerDay
}

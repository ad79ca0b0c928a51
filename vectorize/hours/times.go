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
	return m.suffix == invalid && m.value >= 60 && m.value < noon && (m.digits%2 == 1 || m.kind == number && m.value >= 10*60)
}

func (p *parser) atTime() bool {
	switch p.kind {
	case number, clock, looseClock, namedTime, allDay, amBefore, pmBefore:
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
		separated := p.accept(comma) || p.accept(slash)
		if !p.atTime() {
			p.lexer = before
			return true
		}
		if !separated {
			if s.end-s.start == 1 { // "9:00 17:00" has lost its dash
				return false
			}
			p.seen |= ranges
		}
	}
}

func (p *parser) readSpan(r *rule) (span, bool) {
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
		return p.spanBetween(from, to, r)
	case from.kind == number && from.value == MinutesPerDay: // 24, 24h
		return wholeDay, true
	case from.kind == number && !from.hasHalf():
		return span{}, false
	case p.accept(plus):
		return span{start, MinutesPerDay}, true
	}
	// A lone time, such as that of a service, is one open minute. Without a day, 4.50 is rather a price.
	return span{start, start + 1}, !p.saw(ranges) && r.state != open && (from.kind == clock || from.hasHalf() || r.hasDays)
}

func (p *parser) readMoment() (moment, bool) {
	if p.kind == leftParen {
		return p.readSunOffset()
	}
	onNextDay := p.accept(nextDay)
	half := invalid
	if p.kind == amBefore || p.kind == pmBefore {
		half = p.kind - (amBefore - am)
		p.advance()
	}
	m, ok := p.readTimeOfDay(half)
	if onNextDay && m.value < MinutesPerDay {
		m.value, m.suffix = m.value+MinutesPerDay, hourUnit
	}
	return m, ok
}

// readTimeOfDay reads a time and the words after it. half is am or pm if that stood before it.
func (p *parser) readTimeOfDay(half kind) (moment, bool) {
	m := moment{token: p.token}
	latest := MinutesPerDay
	switch {
	case m.kind == number && m.digits <= 2:
		m.value *= 60
	case m.kind == number && m.value%100%15 == 0 && m.value%100 < 60: // 0930, 930
		m.value = m.value/100*60 + m.value%100
	case m.kind == clock:
		latest = 2 * MinutesPerDay // 18:00-26:00
	case m.kind != looseClock && m.kind != namedTime:
		return m, false
	}
	p.advance()
	switch {
	case p.accept(hourUnit):
		if m.kind == number && m.digits <= 2 && p.saw(notEnglish) {
			m.value += p.readMinutesPast()
		}
		if p.language == japanese {
			latest = 2 * MinutesPerDay
		}
		if p.language != japanese || !p.saw(clock12) { // 午前9時～5時 ends in the afternoon
			m.suffix = hourUnit
		}
	case half == invalid && (p.kind == am || p.kind == pm):
		m.suffix = p.kind
		p.advance()
	case m.value == noon && m.kind != namedTime && p.kind == namedTime && p.value%noon == 0: // 12 noon
		m.token = p.token
		p.advance()
	}
	if half != invalid {
		m.suffix = half
	}
	switch {
	case half == am && m.value >= noon: // 午前12時 is noon to some, and midnight to others
		return m, false
	case m.suffix == invalid && m.kind == clock && m.value >= noon+60:
		p.seen |= clock24
	case m.suffix == pm && m.value < noon:
		m.value += noon
	case m.suffix == am && m.value >= noon+60:
		return m, false
	case m.suffix == am && m.value >= noon:
		m.value -= noon
	}
	return m, m.value <= latest
}

// readMinutesPast reads the minutes of "9 h 30", "9時30分" or "9時半". A number that could be an hour is left.
func (p *parser) readMinutesPast() int {
	minutes := p.value
	switch {
	case p.accept(halfPast):
		return 30
	case p.kind != number || minutes > 59:
		return 0
	case p.peek() == minuteUnit:
		p.advance()
	case p.digits != 2 || minutes > 0 && minutes <= 24:
		return 0
	}
	p.advance()
	return minutes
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
	return m, p.accept(clock) && m.value >= 0 && m.value <= MinutesPerDay
}

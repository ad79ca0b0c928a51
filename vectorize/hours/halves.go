package hours

// spanBetween settles the half of the day where a range leaves it out.
func (p *parser) spanBetween(from, to moment, r *rule) (span, bool) {
	bare := from.kind == number && to.kind == number && from.suffix == invalid && to.suffix == invalid
	start, stop, previousEnd := from.value, to.value, 0
	if r.spanCount > 0 {
		previousEnd = int(r.spans[r.spanCount-1].end)
	}
	mayOmitPM := !p.saw(notEnglish) || p.saw(clock12)
	ok, on12HourClock := true, mayOmitPM && p.saw(prose) && !p.saw(clock24) && to.suffix == invalid
	switch {
	case to.hasHalf():
		start, ok = p.startBefore(from, to, previousEnd)
	case bare && !r.hasDays && (from.digits == 3 || from.digits == 4 && start >= 19*60): // 100-200, 2000-2015
		return span{}, false
	case from.mayBeAfternoon() && to.mayBeAfternoon() && start < previousEnd && previousEnd <= start+noon: // 9-12, 1-5
		start, stop = start+noon, stop+noon
	case from.mayBeAfternoon() && start < 5*60 && start < stop && to.mayBeAfternoon() && r.hasDays && on12HourClock: // Sun 1-5
		start, stop = start+noon, stop+noon
	case bare && from.mayBeAfternoon() && stop <= noon && (start < 5*60 || start < min(7*60, stop) && p.saw(prose)):
		return span{}, false // 1-5 may be days, and "Sun 6-10" breakfast or dinner
	case from.mayBeAfternoon() && start < 7*60 && to.kind == namedTime && stop == 0: // 6-midnight
		return span{}, false
	case !mayOmitPM && bare && stop >= 5*60 && stop <= start && start < 10*60: // "de 9 a 5" hardly lasts 20 hours
		return span{}, false
	case !mayOmitPM && from.mayBeAfternoon() && previousEnd > MinutesPerDay && r.spans[0].start < noon: // 9:00-2:00, 4:00-8:00
		return span{}, false
	case stop <= start && start < stop+noon && (to.mayBeAfternoon() || on12HourClock && stop >= 10*60 && stop < noon):
		if mayOmitPM && p.endsInAfternoon(from, to, r) {
			stop += noon
			p.seen |= clock12
		} else {
			p.seen |= clock24
		}
	case (from.suffix == pm && to.suffix == invalid || bare && start == noon) && stop/60 == 12 && stop <= start: // 6pm-12
		stop -= noon
	}
	if stop <= start {
		stop += MinutesPerDay
	}
	return span{int16(start), int16(stop)}, ok
}

// startBefore settles the start of a range whose end has "am" or "pm".
func (p *parser) startBefore(from, to moment, previousEnd int) (int, bool) {
	start, stop := from.value, to.value
	if from.suffix != invalid || from.kind == namedTime || from.digits%2 == 0 && start < 10*60 || start >= noon+60 {
		return start, true
	}
	switch {
	case start >= noon && to.suffix == am && start-noon < stop: // "12-2am" may start at noon
		return start - noon, from.kind == clock
	case start >= 60 && start < noon && start+noon < stop: // 5-10pm; but "9-10pm" may start in the morning
		mayBeMorning := start >= 8*60 && stop-start <= noon+2*60 && previousEnd == 0 && !p.saw(typeset)
		return start + noon, !mayBeMorning
	case from.mayBeAfternoon() && to.suffix == am && stop < start: // 9-2am; but "11-2am" may start in the morning
		return start + noon, start < 8*60 || start < 10*60 && stop > 0
	default:
		return start, true
	}
}

// endsInAfternoon settles a range that ends before it starts: 9-5 and 8:00-5:00
// end in the afternoon, and 11:00-2:00 is a bar's night.
func (p *parser) endsInAfternoon(from, to moment, r *rule) bool {
	padded := from.digits%2 == 0 && from.value < 10*60 && !from.hasHalf() // 08:00 is from a 24-hour clock
	switch {
	case from.suffix == pm:
		return true
	case from.value > noon || padded:
		return false
	case to.kind == number:
		return true
	case to.value < 4*60 && !p.saw(prose|clock12) && (r.days&weekend != 0 || !r.hasDays && from.value >= 10*60): // Mo-Su 8:00-3:00
		return false
	case p.saw(clock24):
		return to.value >= 5*60 && to.value != from.value
	default:
		return to.value >= 3*60 || p.saw(clock12) || p.saw(prose) && from.value < 10*60
	}
}

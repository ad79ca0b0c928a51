package hours

import "strings"

// A daySet has bit 0 for Monday, up to bit 6 for Sunday.
type daySet uint8

const (
	monday daySet = 1 << iota
	tuesday
	wednesday
	thursday
	friday
	saturday
	sunday

	weekend  = saturday | sunday
	everyDay = sunday<<1 - 1
)

func dayWord(days daySet) token { return token{kind: weekdays, hints: prose, value: int(days)} }

var dayAbbreviations = [daysPerWeek]string{"Mo", "Tu", "We", "Th", "Fr", "Sa", "Su"}

func (v wordTable) addEnglish() {
	add := func(t token, spellings string) { v.add(english, t, spellings) }
	for day, spellings := range [...]string{
		"m mon monday mondays", "tue tues tuesday tuesdays", "w wed weds wednesday wednesdays", "thu thur thurs thursday thursdays",
		"f fri friday fridays", "sat saturday saturdays", "sun sunday sundays",
	} {
		add(dayWord(1<<day), spellings)
		add(token{kind: weekdays, value: 1 << day}, strings.ToLower(dayAbbreviations[day]))
	}
	add(dayWord(everyDay), "daily everyday seven_days")
	add(dayWord(everyDay&^weekend), "wd weekday weekdays")
	add(dayWord(weekend), "weekend weekends")
	for i, spellings := range []string{
		"jan january", "feb february", "mar march", "apr april", "may", "jun june",
		"jul july", "aug august", "sep sept september", "oct october", "nov november", "dec december",
	} {
		add(token{kind: month, value: i}, spellings)
	}
	add(token{kind: holiday}, "ph sh holiday holidays publicholidays public_holidays bank_holidays")
	add(token{kind: easter}, "easter")
	add(token{kind: weekWord}, "week")
	add(token{kind: dayUnit}, "day days")
	add(token{kind: every, hints: prose}, "every each")
	add(token{kind: all}, "all")

	// The sun's times are those of an equinox, so that a week does not depend on the place.
	add(token{kind: namedTime, value: 5*60 + 30}, "dawn")
	add(token{kind: namedTime, value: 6 * 60}, "sunrise")
	add(token{kind: namedTime, hints: prose, value: noon}, "noon midday")
	add(token{kind: namedTime, value: 18 * 60}, "sunset sundown")
	add(token{kind: namedTime, value: 18*60 + 30}, "dusk")
	add(token{kind: namedTime, hints: prose}, "midnight late")
	add(token{kind: allDay}, "nonstop always around_the_clock round_the_clock")
	add(token{kind: am, hints: prose | clock12}, "am a.m a._m")
	add(token{kind: pm, hints: prose | clock12}, "pm p p.m p._m")
	add(token{kind: hourUnit}, "h hr hrs hour hours opening_hours business_hours")

	add(token{kind: dash, hints: ranges}, "to till til until through thru")
	add(token{kind: dash, hints: ranges | notEnglish}, "a") // the lexer tells "9 a 17" from "9a-5p"
	add(token{kind: comma}, "and")
	add(token{kind: filler, hints: ranges}, "from")
	add(token{kind: filler}, "on o'clock o’clock a_day per_day a_week per_week")
	add(token{kind: open}, "open")
	add(token{kind: closed}, "off closed")
	add(token{kind: except, hints: prose}, "except")
	add(token{kind: comment}, "appointment by_appointment by_appointment_only")
	add(token{kind: unknown}, "unknown")
}

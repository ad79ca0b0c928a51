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

// phrases stand for a word of the vocabulary. Each starts with one letter or an unknown word.
var phrases = []struct{ words, means string }{
	{"a.m", "am"}, {"a. m", "am"}, {"p.m", "pm"}, {"p. m", "pm"}, {"o'clock", "on"}, {"o’clock", "on"},
	{"a day", "on"}, {"per day", "on"}, {"a week", "on"}, {"per week", "on"}, {"seven days", "daily"},
	{"around the clock", "nonstop"}, {"round the clock", "nonstop"},
	{"public holidays", "holidays"}, {"bank holidays", "holidays"},
	{"opening hours", "hours"}, {"business hours", "hours"},
	{"by appointment only", "appointment"}, {"by appointment", "appointment"},
}

// vocabulary maps each known word, in lower case, to its token. Abbreviations
// that name different days in different languages ("ma", "lu") are left out, so
// that values with them are unreadable rather than misread.
var vocabulary = func() map[string]token {
	words := make(map[string]token)
	add := func(t token, spellings string) {
		for word := range strings.FieldsSeq(spellings) {
			words[word] = t
		}
	}
	// The second spellings are those of other languages than English.
	addBoth := func(t token, english, others string) {
		add(t, english)
		t.hints |= notEnglish
		add(t, others)
	}
	addBoth(dayWord(monday), "m mon monday mondays", "montag lun lundi lunes lunedì lunedi seg segunda maandag пн понедельник 月 月曜 月曜日")
	addBoth(dayWord(tuesday), "tue tues tuesday tuesdays", "di dienstag mardi martes martedì martedi ter terça dinsdag вт вторник 火 火曜 火曜日")
	addBoth(dayWord(wednesday), "w wed weds wednesday wednesdays",
		"mi mittwoch mer mercredi mié mie miércoles miercoles mercoledì mercoledi qua quarta woensdag ср среда 水 水曜 水曜日")
	addBoth(dayWord(thursday), "thu thur thurs thursday thursdays",
		"do donnerstag jeu jeudi jue jueves gio giovedì giovedi qui quinta donderdag чт четверг 木 木曜 木曜日")
	addBoth(dayWord(friday), "f fri friday fridays", "freitag ven vendredi vie viernes venerdì venerdi sex sexta vrijdag пт пятница 金 金曜 金曜日")
	addBoth(dayWord(saturday), "sat saturday saturdays",
		"samstag sam samedi sab sáb sábado sabado sábados sabados sabato zaterdag сб суббота 土 土曜 土曜日")
	addBoth(dayWord(sunday), "sun sunday sundays", "so sonntag dim dimanche dom domingo domingos domenica zondag вс воскресенье 日 日曜 日曜日")
	for day, abbreviation := range dayAbbreviations {
		add(token{kind: weekdays, value: 1 << day}, strings.ToLower(abbreviation))
	}
	addBoth(dayWord(everyDay), "daily everyday", "täglich ежедневно 毎日")
	addBoth(dayWord(everyDay&^weekend), "wd weekday weekdays", "平日")
	addBoth(dayWord(weekend), "weekend weekends", "土日")
	for i, spellings := range []string{
		"jan january", "feb february", "mar march", "apr april", "may", "jun june",
		"jul july", "aug august", "sep sept september", "oct october", "nov november", "dec december",
	} {
		add(token{kind: month, value: i}, spellings)
	}
	for spelling, english := range map[string]string{"mai": "may", "okt": "oct", "dez": "dec"} {
		addBoth(words[english], english, spelling)
	}
	addBoth(token{kind: holiday}, "ph sh holiday holidays publicholidays", "feiertag feiertage 祝 祝日")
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
	addBoth(token{kind: allDay}, "nonstop always", "круглосуточно")
	add(token{kind: am, hints: prose | clock12}, "am")
	add(token{kind: pm, hints: prose | clock12}, "pm p")
	addBoth(token{kind: hourUnit}, "h hr hrs hour hours", "hs horas uhr 時 時間 時間営業")

	addBoth(token{kind: dash, hints: ranges}, "to till til until through thru", "bis a à às au al до")
	addBoth(token{kind: comma}, "and", "und et y e и")
	addBoth(token{kind: filler, hints: ranges}, "from", "von de с")
	add(token{kind: filler}, "on")
	add(token{kind: open}, "open")
	addBoth(token{kind: closed}, "off closed", "geschlossen ruhetag fermé cerrado chiuso fechado gesloten выходной 定休日")
	add(token{kind: except, hints: prose}, "except")
	add(token{kind: comment}, "appointment")
	add(token{kind: unknown}, "unknown")
	return words
}()

package hours

import (
	"strings"

	"github.com/tidwall/gjson"
)

// maxBytes limits a value. The longest text that Week.String can write fits.
const maxBytes = 64 << 10

// Parse reads text into week and reports whether it could. If not, as for blank
// text, week is left closed. Parse takes linear time, and allocates only for some JSON and notes.
func Parse(text string, week *Week) bool {
	*week = Week{}
	if len(text) > maxBytes || !readAnyLanguage(strings.TrimSpace(text), week) && !readWithoutNotes(text, week) {
		*week = Week{}
		return false
	}
	week.roundUpToMidnight()
	return true
}

// readAnyLanguage and the readers below it expect an empty week, and may leave it half written if they fail.
func readAnyLanguage(text string, week *Week) bool {
	return readAnyFormat(text, english, week) || readOtherLanguage(text, week)
}

// readWithoutNotes is the last try, since the search for notes is slow.
func readWithoutNotes(text string, week *Week) bool {
	if !strings.ContainsAny(text, noteLetters) || !notes.MatchString(text) {
		return false
	}
	*week = Week{}
	return readAnyLanguage(strings.TrimSpace(notes.ReplaceAllString(text, " ")), week)
}

func readAnyFormat(text string, l language, week *Week) bool {
	if strings.HasPrefix(text, `"`) && gjson.Valid(text) { // a JSON string, or a lone comment
		text = gjson.Parse(text).Str
	}
	switch {
	case text == "":
		return false
	case text == "24/7": // the commonest value
		week.setWrapping(0, MinutesPerWeek, ^uint64(0))
		return true
	case looksLikeJSON(text, l):
		return readJSON(text, l, week)
	case startsAsMinutes(text, l):
		return readMinutes(text, l, week)
	default:
		return readText(text, l, week)
	}
}

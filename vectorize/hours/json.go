package hours

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// maxDepth limits how deep in a JSON value its hours may lie. It also keeps the
// time linear, since each level scans those below it.
const maxDepth = 12

// pythonLiterals mends the dictionaries that pandas writes into CSV files.
var pythonLiterals = strings.NewReplacer(`'`, `"`, ": True", ": true", ": False", ": false", ": None", ": null")

// wrappers are the keys that hold a place's hours, the most exact first. The order of
// the keys in the text never counts, since jsonb does not keep it.
var wrappers = []string{
	"periods", "regular", "timeframes", "openingHoursSpecification", "regularOpeningHours", "regular_opening_hours",
	"openingHours", "opening_hours", "business_hours", "hours", "weekdayDescriptions", "weekday_descriptions",
	"weekdayText", "weekday_text", "display", "result", "response", "venue",
}

type jsonReader struct {
	week     *Week
	found    bool // something spoke of the usual week
	clock24  bool // ranges in text are on the 24-hour clock
	language language
	validity [2]string // of the schema.org entries so far
}

func readJSON(text string, l language, week *Week) bool {
	if !strings.Contains(text, `"`) {
		text = pythonLiterals.Replace(text)
	}
	if !gjson.Valid(text) {
		return false
	}
	r := jsonReader{week: week, language: l}
	return r.read(gjson.Parse(text), 1, false) && r.found
}

// An object holds the members that any of the formats uses.
type object struct {
	day, opens, closes gjson.Result
	dayKey, opensKey   string
	wrapped            gjson.Result
	wrapperKey         string
	time, hour, minute gjson.Result // of a Google point
	overnight          bool
	irregular          bool // Yelp's hours of another type
	validFrom          string
	validThrough       string
	hasUnknownKeys     bool
}

func (o *object) scan(value gjson.Result) {
	bestRank := len(wrappers)
	value.ForEach(func(key, member gjson.Result) bool {
		switch key.Str {
		case "day", "days", "dayOfWeek":
			o.hasUnknownKeys = o.hasUnknownKeys || o.dayKey != ""
			o.day, o.dayKey = member, key.Str
		case "open", "opens", "start", "renderedTime":
			o.hasUnknownKeys = o.hasUnknownKeys || o.opensKey != ""
			o.opens, o.opensKey = member, key.Str
		case "close", "closes", "end":
			o.hasUnknownKeys = o.hasUnknownKeys || o.closes.Exists()
			o.closes = member
		case "time":
			o.time = member
		case "hour":
			o.hour = member
		case "minute":
			o.minute = member
		case "is_overnight", "followingDay":
			o.overnight = member.Type == gjson.True
		case "hours_type":
			o.irregular = !strings.EqualFold(member.Str, "regular")
		case "validFrom":
			o.validFrom = member.Str
		case "validThrough":
			o.validThrough = member.Str
		case "@type", "@id", "@context", "name", "description", "is_open_now", "includesToday", "segments":
		default:
			rank := slices.Index(wrappers, key.Str)
			o.hasUnknownKeys = o.hasUnknownKeys || rank < 0
			if rank >= 0 && rank <= bestRank && !isEmpty(member) {
				bestRank, o.wrapped, o.wrapperKey = rank, member, key.Str
			}
		}
		return true
	})
}

func isEmpty(value gjson.Result) bool {
	if value.Type == gjson.JSON {
		return strings.TrimSpace(value.Raw[1:len(value.Raw)-1]) == ""
	}
	return value.Type == gjson.Null || value.Raw == `""`
}

// each reports whether read accepts every element of a list, or else the value itself.
func each(value gjson.Result, read func(gjson.Result) bool) bool {
	if !value.IsArray() {
		return read(value)
	}
	ok := true
	value.ForEach(func(_, element gjson.Result) bool {
		ok = read(element)
		return ok
	})
	return ok
}

// isText reports whether value is a string, or a list that starts with one.
func isText(value gjson.Result) bool {
	return strings.HasPrefix(strings.TrimLeft(strings.TrimPrefix(value.Raw, "["), " \t\r\n"), `"`)
}

// read adds a value that names its own days to the week.
func (r *jsonReader) read(value gjson.Result, depth int, inList bool) bool {
	switch {
	case depth > maxDepth:
		return false
	case isText(value):
		return !inList && r.readLines(value)
	case value.IsArray():
		return each(value, func(element gjson.Result) bool { return r.read(element, depth+1, true) })
	case !value.IsObject():
		return false
	}
	var o object
	o.scan(value)
	switch {
	case o.day.Exists():
		return r.readEntry(&o, depth)
	case o.opens.IsObject():
		return r.readGooglePeriod(&o)
	case o.opens.IsArray(): // Yelp's API
		return o.irregular || r.read(o.opens, depth+1, inList)
	case o.validFrom != "" && o.validThrough != "" && !o.wrapped.Exists(): // a holiday needs no day
		return !o.holdsUsualDate()
	case o.wrapped.Exists():
		// An unknown key could name the day, as in {"weekday": 1, "hours": "9-5"}.
		mayBeOneDay := inList || o.wrapperKey == "hours" && isText(o.wrapped)
		return (!o.hasUnknownKeys || !mayBeOneDay) && r.read(o.wrapped, depth+1, false)
	default:
		return r.readDayKeys(value, depth)
	}
}

// readLines reads a string, or a list of strings as the lines of one text.
func (r *jsonReader) readLines(value gjson.Result) bool {
	var text strings.Builder
	text.Grow(len(value.Raw))
	ok := each(value, func(line gjson.Result) bool {
		if text.Len() > 0 {
			text.WriteByte('\n')
		}
		text.WriteString(line.Str)
		return line.Type == gjson.String
	})
	var week Week
	ok = ok && readText(text.String(), r.language, &week)
	r.week.add(&week)
	r.found = true
	return ok
}

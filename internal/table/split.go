package table

import (
	"errors"
	"fmt"
	"strings"
)

var (
	errIncomplete = errors.New("the row goes on past the text read so far")
	errOpenQuote  = errors.New("a quote is not closed")
	errStrayQuote = errors.New(`text follows a closing quote: inside quotes, write a quote as ""`)
)

// maxFields is above the 16,384 columns of a spreadsheet.
const maxFields = 20_000

// null is how Postgres and MySQL write NULL in text. In quotes it is only text.
const null = `\N`

// A dialect is how one file writes its fields.
type dialect struct {
	separator byte
	marked    bool // as by AppendCell
}

// splitRow appends the fields of the first row in text, and returns its length
// with the line end. Unless text is final, a row that touches its end is errIncomplete.
//
// encoding/csv does not serve here. Its strict mode refuses Joe's "Best" Pizza
// and {"Wine Bar"} in an unquoted field, and its lazy mode joins rows silently
// at a stray quote.
func (d dialect) splitRow(fields []string, text string, final bool) (_ []string, length int, err error) {
	for start := 0; ; {
		field, end, err := d.cutField(text, start, final)
		if err != nil {
			return fields, 0, err
		}
		fields = append(fields, field)
		switch rest := text[end:]; {
		case !final && (rest == "" || rest == "\r"):
			return fields, 0, errIncomplete
		case rest == "":
			return fields, end, nil
		case rest[0] == d.separator && len(fields) == maxFields:
			return fields, 0, fmt.Errorf("the row is over the limit of %d fields", maxFields)
		case rest[0] == d.separator:
			start = end + 1
		case strings.HasPrefix(rest, "\r\n"):
			return fields, end + 2, nil
		default:
			return fields, end + 1, nil
		}
	}
}

// cutField returns the field at start, and the index of the separator or line end after it.
func (d dialect) cutField(text string, start int, final bool) (field string, end int, err error) {
	if open := skipSpaces(text, start); open < len(text) && text[open] == '"' {
		field, end, err = cutQuotedField(text, open, d.separator)
		if errors.Is(err, errOpenQuote) && !final {
			return "", 0, errIncomplete
		}
		if d.marked && isMarked(field) && needsQuotes(field) { // AppendVerbatim quotes the others to keep them whole
			field = field[1:]
		}
		// Most programs write tab-separated text without quoting, so there a name may start with a quote.
		if err == nil || d.separator != '\t' {
			return field, end, err
		}
	}
	end = start
	for end < len(text) && !endsField(text[end], d.separator) {
		end++
	}
	field = text[start:end]
	switch {
	case field == null || field == " "+null:
		field = ""
	case d.marked && isMarked(field):
		field = field[1:]
	}
	return field, end, nil
}

func cutQuotedField(text string, open int, separator byte) (field string, end int, err error) {
	escaped := false
	for end = open + 1; ; end++ {
		next := strings.IndexByte(text[end:], '"')
		if next < 0 {
			return "", 0, errOpenQuote
		}
		end += next + 1
		if end == len(text) || text[end] != '"' {
			break
		}
		escaped = true
	}
	field = text[open+1 : end-1]
	end = skipSpaces(text, end)
	if end < len(text) && !endsField(text[end], separator) {
		return "", 0, errStrayQuote
	}
	if escaped {
		field = strings.ReplaceAll(field, `""`, `"`)
	}
	return field, end, nil
}

func endsField(b, separator byte) bool {
	return b == separator || b == '\n' || b == '\r'
}

func skipSpaces(text string, i int) int {
	for i < len(text) && text[i] == ' ' {
		i++
	}
	return i
}

// countLines counts line ends of all three kinds.
func countLines(text string) int {
	lines := strings.Count(text, "\n")
	if returns := strings.Count(text, "\r"); returns > 0 {
		lines += returns - strings.Count(text, "\r\n")
	}
	return lines
}

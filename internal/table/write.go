package table

import (
	"regexp"
	"strings"
)

// PredictedColumn is the column of a model's tags. It also shows that pgtags wrote a file. Only in such a file
// does the reader take an apostrophe before a formula for a mark of AppendCell, and remove it.
const PredictedColumn = "predicted"

// AppendField appends one field of a comma-separated row, quoted if it must be.
func AppendField[Text string | []byte](dst []byte, field Text) []byte {
	if needsQuotes(field) {
		return appendQuoted(dst, field)
	}
	return append(dst, field...)
}

func needsQuotes[Text string | []byte](field Text) bool {
	for i := range len(field) {
		if field[i] == '"' || endsField(field[i], ',') {
			return true
		}
	}
	return string(field) == null
}

func appendQuoted[Text string | []byte](dst []byte, field Text) []byte {
	dst = append(dst, '"')
	for i := range len(field) {
		if field[i] == '"' {
			dst = append(dst, '"')
		}
		dst = append(dst, field[i])
	}
	return append(dst, '"')
}

// AppendCell is AppendField for a file that a spreadsheet may open. A formula gets an
// apostrophe before it, which keeps it text there. The reader takes it off if the file has a [PredictedColumn].
func AppendCell(dst []byte, field string) []byte {
	if IsFormula(field) {
		field = "'" + field
	}
	return AppendField(dst, field)
}

// AppendVerbatim is AppendField for a file that has a [PredictedColumn] but no marks.
// It quotes a field that looks marked, which tells the reader to leave it whole.
func AppendVerbatim(dst []byte, field string) []byte {
	if isMarked(field) {
		return appendQuoted(dst, field)
	}
	return AppendField(dst, field)
}

// A spreadsheet computes whatever starts with =, +, - or @. But most text with the last three
// is a number, a phone number or an account, which a mark would spoil for COPY. So these count
// only if they call a function, or refer to another program or file.
var formula = regexp.MustCompile(`(?s)^(=.|[-+@].*(\pL[\w.]*\s*\(|[|!].))`)

// IsFormula reports whether AppendCell marks a field. It marks marked ones again, so that they come back whole.
func IsFormula(field string) bool {
	for field != "" && (field[0] <= ' ' || field[0] == '\'') {
		field = field[1:]
	}
	if field == "" {
		return false
	}
	switch field[0] {
	case '+', '-', '@':
		return strings.ContainsAny(field, "(|!") && formula.MatchString(field)
	case '=':
		return formula.MatchString(field)
	}
	return false
}

func isMarked(field string) bool { return strings.HasPrefix(field, "'") && IsFormula(field) }

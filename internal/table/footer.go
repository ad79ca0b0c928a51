package table

import (
	"math"
	"regexp"
	"slices"
	"strings"
)

// footerBytes is how far from the end a footer may start.
const footerBytes = 8 << 10

// A row with only a first cell may be a place or a note, and dropping a place is worse than scoring a note. So it
// counts as a footer only if it matches plainNote or, after an empty row, the looser likelyNote or totalLabel.
var (
	plainNote  = regexp.MustCompile(`(?i)^(©|copyright (©|\(c\)|\d{4})|\(\d+ rows?( affected)?\)$|(data )?(sources?|notes?|quelle|fuente|fonte|bron|источник|出典)\s*[:：])`)
	likelyNote = regexp.MustCompile(`(?i)^([*#]|end of |(generated|exported|created|printed|(last )?updated) (by|on|at|from|with)\b)` +
		`|[:：]\s|©|https?://|\d+[-./]\d+[-./]\d+|\d (rows|records|results)\b|all rights reserved|(\S+\s+){7}`)
	totalLabel = regexp.MustCompile(`(?i)^(grand )?(totals?|totale|sum|summe|gesamt|итого|合計):?$`)
)

// footerState is what the rows so far say about a row with only a first cell.
type footerState struct {
	afterGap    bool // an empty row has come since the last place
	inFooter    bool
	sparsePlace bool // some place had only a first cell
}

// skippedRows counts the rows that were not places, and keeps the first.
type skippedRows struct {
	count int
	line  int
	text  string
}

func (s *skippedRows) add(line int, text string) {
	s.count++
	if s.count == 1 {
		s.line, s.text = line, excerpt(text)
	}
}

func isFilled(field string) bool { return strings.TrimSpace(field) != "" }

// skipsRow reports whether the last row is empty, the header again, or a note below the table.
func (s *textSource) skipsRow() bool {
	firstOnly := !slices.ContainsFunc(s.fields[1:], isFilled)
	switch {
	case firstOnly && !isFilled(s.fields[0]):
		s.afterGap = true
	case s.named > 1 && slices.Equal(s.fields, s.header): // files that were joined
		s.skipped.add(s.line, s.fields[0])
	case firstOnly && s.isFooter(strings.TrimSpace(s.fields[0])):
		if s.afterGap && !s.inFooter {
			s.footer = append(s.footer, []string{""})
		}
		s.inFooter, s.footer = true, append(s.footer, slices.Clone(s.fields))
		s.skipped.add(s.line, s.fields[0])
	default:
		s.footerState = footerState{sparsePlace: s.sparsePlace || firstOnly}
		return false
	}
	return true
}

func (s *textSource) isFooter(text string) bool {
	if len(s.text) <= footerBytes && s.ended == nil {
		_ = s.readMore() // a failure comes again when the next row is read
	}
	if len(s.text) > footerBytes || !s.final() {
		return false
	}
	readsAsNote := plainNote.MatchString(text) || s.inFooter && !s.sparsePlace ||
		s.afterGap && (likelyNote.MatchString(text) || totalLabel.MatchString(text))
	for rest := s.text; readsAsNote && rest != ""; {
		fields, length, err := s.splitRow(nil, rest, true)
		if err != nil || slices.ContainsFunc(fields[1:], isFilled) {
			return false
		}
		rest = rest[length:]
	}
	return readsAsNote
}

// coordinateSums find a spreadsheet's row of totals. Its label is not enough, since filling stations are also called Total.
type coordinateSums struct {
	lat, lon float64
	rows     int
}

// isTotal reports whether a row holds the sums so far. Any other row is added to them.
func (sums *coordinateSums) isTotal(row *Row) bool {
	const rounding = 0.01
	if sums.rows > 1 && math.Abs(row.Lat-sums.lat) < rounding && math.Abs(row.Lon-sums.lon) < rounding &&
		totalLabel.MatchString(strings.TrimSpace(row.Fields[0])) {
		return true
	}
	if !math.IsNaN(row.Lat + row.Lon) {
		sums.lat, sums.lon, sums.rows = sums.lat+row.Lat, sums.lon+row.Lon, sums.rows+1
	}
	return false
}

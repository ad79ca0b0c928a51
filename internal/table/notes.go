package table

import (
	"fmt"
	"strings"
)

// Margins returns the rows of a CSV file that lie above its header and, once all is read, below its places.
func (r *Reader) Margins() (titles, footer [][]string) {
	if r.text == nil {
		return nil, nil
	}
	return r.text.titles, r.text.footer
}

func (s *textSource) keepTitles(text string) {
	for text != "" {
		fields, length, err := s.splitRow(nil, text, true)
		if err != nil { // a title need not be CSV
			length = strings.IndexAny(text, "\r\n") + 1
			fields = []string{text[:length-1]}
		}
		if !strings.HasPrefix(text, "sep=") { // tells a spreadsheet the separator, so is no part of the sheet
			s.titles = append(s.titles, fields)
		}
		text = text[length:]
	}
}

// Notes says what the rows read so far held that was left out, for the user to see.
func (r *Reader) Notes() []string {
	if r.parts != nil {
		return r.parts.notes()
	}
	var notes []string
	remarks := []string{r.pairNote}
	if remarker, ok := r.source.source.(interface{ remarkOnRows() string }); ok {
		remarks = append(remarks, remarker.remarkOnRows())
	}
	for _, remark := range remarks {
		if remark != "" {
			notes = append(notes, r.name+": "+remark)
		}
	}
	if r.query != nil {
		notes = append(notes, r.query.warnings...)
	}
	if r.text != nil && r.text.skipped.count > 0 {
		skipped := r.text.skipped
		what := "1 row that is not a place, at"
		if skipped.count > 1 {
			what = fmt.Sprintf("%d rows that are not places, the first at", skipped.count)
		}
		notes = append(notes, fmt.Sprintf("%s: skipped %s line %d: %s", r.name, what, skipped.line, skipped.text))
	}
	for c, passed := range r.passedOver {
		if passed.rows == 0 {
			continue
		}
		rows := "1 row has"
		if passed.rows > 1 {
			rows = fmt.Sprintf("%d rows have", passed.rows)
		}
		notes = append(notes, fmt.Sprintf("%s: %s nothing in %s but a value in %s, which is not read as %s",
			r.name, rows, excerpt(r.Header()[r.columns.fields[c].index]), excerpt(r.Header()[passed.index]), Column(c)))
	}
	return notes
}

// passedOver counts the rows that lack a column but have one of its synonyms, such as that at index.
type passedOver struct{ rows, index int }

func (r *Reader) notePassedOver(c Column) {
	if other := r.columns.fields[c].filledSynonym(r.fields); r.values[c] == "" && other != nil {
		r.passedOver[c] = passedOver{r.passedOver[c].rows + 1, other.index}
	}
}

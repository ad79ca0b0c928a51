package review

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/pgtags/pgtags/internal/table"
)

// formulaStart is stricter than table.AppendCell, since a sheet is only ever for a spreadsheet. One
// that expects semicolons or tabs ignores the quotes, so a cell can also start after those.
var formulaStart = regexp.MustCompile(`(^|[;\t\r\n])([\s"]*[=+\-@])`)

// CSV returns the sheet's file. Its byte-order mark tells Excel that it is UTF-8.
func (s *Sheet) CSV() []byte {
	lines := append(slices.Clone(s.titles), s.header)
	for _, r := range s.rows {
		lines = append(lines, r.cells)
	}
	text := []byte("\uFEFF")
	for _, cells := range append(lines, s.footer...) {
		text = appendRow(text, cells)
	}
	return text
}

func appendRow(text []byte, cells []string) []byte {
	for _, cell := range cells {
		text = append(table.AppendField(text, formulaStart.ReplaceAllString(cell, "$1'$2")), ',')
	}
	text[len(text)-1] = '\n'
	return text
}

// Read reads a sheet, however a spreadsheet has saved it. Errors call the input by name.
func Read(ctx context.Context, name string, input io.Reader) (*Sheet, error) {
	rows, err := table.ReadText(ctx, name, input)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	sheet, err := emptySheet(name, rows, keyColumn, verdictColumn, predictedColumn)
	if err != nil {
		return nil, err
	}
	seen := seenKeys{rows: map[[2]int]bool{}, places: map[int]key{}}
	for {
		line, err := rows.Next()
		switch {
		case errors.Is(err, io.EOF) && len(sheet.rows) == 0:
			return nil, fmt.Errorf("%s has no rows", name)
		case errors.Is(err, io.EOF):
			sheet.titles, sheet.footer = rows.Margins()
			return sheet, nil
		case err != nil:
			return nil, err
		}
		if err := sheet.add(slices.Clone(line.Fields), seen); err != nil {
			return nil, fmt.Errorf("%s, %v: %w", name, rows.Where(), err)
		}
	}
}

// emptySheet returns a sheet with the header of rows. It fails if a needed column is missing.
func emptySheet(name string, rows *table.Reader, needed ...string) (*Sheet, error) {
	sheet := &Sheet{header: rows.Header(), columns: map[string]int{}}
	for _, column := range allColumns {
		if i := rows.ColumnIndex(column); i >= 0 {
			sheet.columns[column] = i
		} else if slices.Contains(needed, column) {
			return nil, fmt.Errorf("%s has no column %q, so it is not a whole sheet from pgtags review", name, column)
		}
	}
	return sheet, nil
}

// seenKeys catch rows that were copied, or that came from another sheet.
type seenKeys struct {
	rows   map[[2]int]bool // by place and tag
	places map[int]key
}

func (s *Sheet) add(cells []string, seen seenKeys) (err error) {
	r := &row{cells: cells}
	if strings.TrimSpace(s.cell(r, keyColumn)) == "" {
		return errors.New("the row has no key: put it back, or delete the row")
	}
	if r.key, err = parseKey(s.cell(r, keyColumn)); err != nil {
		return err
	}
	if r.verdict, err = parseVerdict(s.cell(r, verdictColumn)); err != nil {
		return err
	}
	s.rows = append(s.rows, r)
	first, id := s.rows[0].key, [2]int{r.key.place, r.key.tag}
	sibling, met := seen.places[r.key.place]
	switch {
	case r.key.predictions != first.predictions || r.key.errors != first.errors,
		met && (r.key.draws != sibling.draws || r.key.tags != sibling.tags):
		return fmt.Errorf("the key %s is from another review than the rows above it", r.key)
	case seen.rows[id]:
		return fmt.Errorf("the key %s is also on an earlier row: delete one of the two", r.key)
	}
	seen.rows[id], seen.places[r.key.place] = true, r.key
	return nil
}

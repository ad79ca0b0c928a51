package review

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/pgtags/pgtags/internal/table"
)

// idMark starts each id in a sheet. Without it, a spreadsheet would round a long number, or drop its leading zeros.
const idMark = "#"

// escapedFormula finds the apostrophes that a sheet's cells were given.
var escapedFormula = regexp.MustCompile(`(^|[;\t\r\n])'([\s"]*[=+\-@])`)

// A Verdict is a person's decision on one tag of one row of a table.
type Verdict struct {
	Key, Tag string
	Accepted bool
	// Name is blank if the cell is.
	Name string
	// Score is nil if the sheet lacks it.
	Score *float32
}

// ReadVerdicts reads the judged rows of any sheet that has the columns name, id, predicted and verdict.
func ReadVerdicts(ctx context.Context, name string, input io.Reader) (verdicts []Verdict, err error) {
	rows, err := table.ReadText(ctx, name, input)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	sheet, err := emptySheet(name, rows, idColumn, predictedColumn, verdictColumn)
	if err != nil {
		return nil, err
	}
	earlier := map[[2]string]bool{}
	for {
		line, err := rows.Next()
		if errors.Is(err, io.EOF) {
			return verdicts, nil
		} else if err != nil {
			return nil, err
		}
		v, judged, err := sheet.verdictOf(&row{cells: line.Fields})
		if err != nil {
			return nil, fmt.Errorf("%s, %v: %w", name, rows.Where(), err)
		}
		accepted, repeated := earlier[[2]string{v.Key, v.Tag}]
		if judged && repeated && accepted != v.Accepted {
			return nil, fmt.Errorf("%s, %v: an earlier row has the opposite verdict on %.60q for the same id", name, rows.Where(), v.Tag)
		} else if judged && !repeated {
			verdicts, earlier[[2]string{v.Key, v.Tag}] = append(verdicts, v), v.Accepted
		}
	}
}

func (s *Sheet) verdictOf(r *row) (v Verdict, judged bool, err error) {
	text := func(column string) string { return escapedFormula.ReplaceAllString(s.cell(r, column), "$1$2") }
	given, err := parseVerdict(s.cell(r, verdictColumn))
	if err != nil || given == unjudged {
		return v, false, err
	}
	v = Verdict{Key: strings.TrimPrefix(strings.TrimLeft(text(idColumn), " "), idMark), Tag: strings.TrimSpace(text(predictedColumn)), Accepted: given == right, Name: text(nameColumn)}
	if strings.TrimSpace(text(idColumn)) == "" {
		return v, false, errors.New("the row has no id: draw the sheet with --table, or from places that have their key in a column called id")
	}
	if score, err := parseNumber(text(scoreColumn)); err == nil && score >= 0 && score <= 1 {
		v.Score = new(float32(score))
	}
	return v, true, nil
}

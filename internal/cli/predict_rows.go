package cli

import (
	"io"
	"strings"

	"github.com/pgtags/pgtags/internal/table"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/sql"
)

// A rowEcho copies the input's fields to the output, except the column of an earlier prediction.
type rowEcho struct {
	kept     []int
	verbatim bool
	formulas int
}

func newRowEcho(header []string, verbatim bool) *rowEcho {
	echo := &rowEcho{verbatim: verbatim}
	for i, name := range header {
		if !strings.EqualFold(strings.TrimSpace(name), table.PredictedColumn) {
			echo.kept = append(echo.kept, i)
		}
	}
	return echo
}

// append ends each field with a comma.
func (e *rowEcho) append(dst []byte, fields []string) []byte {
	for _, i := range e.kept {
		if e.verbatim || !table.IsFormula(fields[i]) {
			dst = table.AppendVerbatim(dst, fields[i])
		} else {
			dst = table.AppendCell(dst, fields[i])
			e.formulas++
		}
		dst = append(dst, ',')
	}
	return dst
}

const (
	batchRows  = 4096
	batchBytes = 1 << 20
)

// A batch is a run of rows on its way from the input to the output.
type batch struct {
	text    []byte // the rows as CSV, each ending in the comma before its prediction
	rows    []batchRow
	queries []model.Query // one for each row with a name
	answers [batchRows]model.Answer
}

type batchRow struct {
	end   int // in text
	blank bool
	known []string // nil for NULL, and without --known
}

func (b *batch) fill(rows *table.Reader, echo *rowEcho, threshold float64, withKnown bool) error {
	b.text, b.rows, b.queries = b.text[:0], b.rows[:0], b.queries[:0]
	for len(b.rows) < batchRows && len(b.text) < batchBytes {
		row, err := rows.Next()
		if err != nil {
			return err
		}
		var known []string
		if withKnown {
			if known, err = rows.Tags(); err != nil {
				return err
			}
		}
		blank := row.Place.Blank()
		b.text = echo.append(b.text, row.Fields)
		b.rows = append(b.rows, batchRow{end: len(b.text), blank: blank, known: known})
		if !blank {
			b.queries = append(b.queries, model.Query{Place: row.Place, Known: known, Threshold: threshold, TopK: -1})
		}
	}
	return nil
}

type predictionWriter struct {
	out                   io.Writer
	tags                  []string
	rows, unreadableHours int

	names         []string
	array, output []byte
}

func (w *predictionWriter) write(b *batch) error {
	w.output = w.output[:0]
	start, answers := 0, b.answers[:]
	for _, row := range b.rows {
		w.output = append(w.output, b.text[start:row.end]...)
		if !row.blank {
			w.appendAnswer(row.known, &answers[0])
			answers = answers[1:]
		} else if row.known != nil {
			w.appendAnswer(row.known, &model.Answer{})
		}
		w.output = append(w.output, '\n')
		start = row.end
	}
	w.rows += len(b.rows)
	_, err := w.out.Write(w.output)
	return err
}

func (w *predictionWriter) appendAnswer(known []string, answer *model.Answer) {
	w.names = append(w.names[:0], known...)
	for _, tag := range answer.Tags {
		w.names = append(w.names, w.tags[tag.Tag])
	}
	w.array = sql.AppendTextArray(w.array[:0], w.names)
	w.output = table.AppendField(w.output, w.array)
	if answer.UnreadableHours {
		w.unreadableHours++
	}
}

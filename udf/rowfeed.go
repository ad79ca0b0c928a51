package udf

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgtags/pgtags/udf/protocol"
)

// meanRowBytes, times the limit on rows, limits the text of all rows together.
const meanRowBytes = 512

// A rowFeed reads what pgtags.send_query sends: binary arrays of lines, of which the first
// is a JSON array of the columns' names and each other one a row as a composite literal.
type rowFeed struct {
	ctx     context.Context
	batches <-chan string
	maxRows int

	// lines are those of the latest batch that have not been read.
	lines       []string
	fields      []string
	width       int
	rows, bytes int
}

func (f *rowFeed) line() (string, error) {
	for len(f.lines) == 0 {
		select {
		case <-f.ctx.Done():
			return "", f.ctx.Err()
		case batch, more := <-f.batches:
			if !more {
				return "", io.EOF
			}
			lines, ok := protocol.ReadArray(batch)
			if !ok {
				return "", protocol.ErrMalformed
			}
			f.lines = lines
		}
	}
	line := f.lines[0]
	f.lines = f.lines[1:]
	return line, nil
}

func (f *rowFeed) columns() (names []string, err error) {
	line, err := f.line()
	if err != nil {
		return nil, err
	}
	if json.Unmarshal([]byte(line), &names) != nil {
		return nil, protocol.ErrMalformed
	}
	f.width = len(names)
	return names, nil
}

func (f *rowFeed) next() ([]string, error) {
	line, err := f.line()
	if err != nil {
		return nil, err
	}
	f.rows++
	f.bytes += len(line)
	if f.rows > f.maxRows || f.bytes/meanRowBytes > f.maxRows {
		return nil, protocol.NewError(
			pgerrcode.ProgramLimitExceeded,
			fmt.Sprintf("the query gives more than %d rows or %d bytes to train on", f.maxRows, f.maxRows*meanRowBytes),
			`Select fewer rows or columns, or use "pgtags train --query". The proxy's --max-training-rows sets the limit.`,
		)
	}
	f.fields = f.fields[:0]
	values := pgtype.NewCompositeTextScanner(nil, []byte(line))
	for values.Next() {
		f.fields = append(f.fields, string(values.Bytes()))
	}
	if values.Err() != nil || len(f.fields) != f.width {
		return nil, protocol.ErrMalformed
	}
	return f.fields, nil
}

// Package table reads places, a row at a time, from a delimited text file
// ([ReadText]) or a Postgres query ([Query]). Both find their columns by name,
// read values by the same rules, and report a bad row by position and cause.
package table

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/vectorize"
)

// A source yields rows of text with as many fields as its header.
type source interface {
	// next returns io.EOF after the last row. It may reuse the slice.
	next() ([]string, error)
	// where names the row that next last read or failed on, such as "line 7".
	where() string
	close()
}

// Reader streams the rows of one table. It is not safe for concurrent use.
// Its strings share memory with their neighbours: clone those that you keep.
type Reader struct {
	name       string
	source     source
	header     []string
	columns    columns
	lists      listCache
	unlabelled int
}

// Row is one place, and the fields that it came from.
type Row struct {
	Place  vectorize.Place
	Fields []string // in the order of the header; valid until the next row is read
}

func newReader(name string, rows source, header []string) (*Reader, error) {
	columns, err := findColumns(header)
	if err != nil {
		rows.close()
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &Reader{name: name, source: rows, header: header, columns: columns, lists: listCache{}}, nil
}

// Name is what messages call the table.
func (r *Reader) Name() string { return r.name }

// Header returns the names of the columns as they were written.
func (r *Reader) Header() []string { return r.header }

// MissingInputs lists those of hours, lat and lon that the table has no column for.
func (r *Reader) MissingInputs() []string {
	var missing []string
	for _, c := range []column{hoursColumn, latColumn, lonColumn} {
		if r.columns[c] == absent {
			missing = append(missing, c.String())
		}
	}
	return missing
}

// Close stops reading. It does not close the io.Reader given to ReadText.
func (r *Reader) Close() { r.source.close() }

// Next returns the next row, or io.EOF after the last.
func (r *Reader) Next() (Row, error) {
	fields, err := r.source.next()
	if errors.Is(err, io.EOF) {
		return Row{}, io.EOF
	}
	if err != nil {
		return Row{}, r.rowError(err)
	}
	place, err := r.place(fields)
	if err != nil {
		return Row{}, r.rowError(err)
	}
	return Row{Place: place, Fields: fields}, nil
}

// Examples streams the remaining rows with their tags. A row whose tags are NULL
// or an empty cell has not been labelled and is left out; {} means that no tag applies.
func (r *Reader) Examples() (model.Examples, error) {
	if r.columns[tagsColumn] == absent {
		return nil, fmt.Errorf("%s: %w", r.name, missingColumnError(tagsColumn, r.header))
	}
	return func(yield func(model.Example, error) bool) {
		for {
			example, err := r.nextExample()
			if errors.Is(err, io.EOF) || !yield(example, err) || err != nil {
				return
			}
		}
	}, nil
}

// RowsWithoutTags counts the rows that Examples has left out so far.
func (r *Reader) RowsWithoutTags() int { return r.unlabelled }

func (r *Reader) nextExample() (model.Example, error) {
	row, err := r.Next()
	for ; err == nil && strings.TrimSpace(r.columns.value(tagsColumn, row.Fields)) == ""; row, err = r.Next() {
		r.unlabelled++
	}
	if err != nil {
		return model.Example{}, err
	}
	example := model.Example{Place: row.Place, Source: strings.TrimSpace(r.columns.value(sourceColumn, row.Fields))}
	if example.Tags, err = r.list(tagsColumn, row.Fields); err == nil {
		example.Unlabelled, err = r.list(unlabelledColumn, row.Fields)
	}
	return example, err
}

func (r *Reader) list(c column, fields []string) ([]string, error) {
	text := r.columns.value(c, fields)
	list, err := r.lists.parse(text)
	if err != nil {
		return nil, r.rowError(fmt.Errorf("%s %s: %w", c, excerpt(text), err))
	}
	return list, nil
}

func (r *Reader) place(fields []string) (vectorize.Place, error) {
	var degrees [2]float64
	var known [2]*float64
	for i, c := range [...]column{latColumn, lonColumn} {
		text := strings.TrimSpace(r.columns.value(c, fields))
		if isMissingNumber(text) {
			continue
		}
		var ok bool
		if degrees[i], ok = parseDegrees(text); !ok {
			return vectorize.Place{}, fmt.Errorf("%s %s is not a number of degrees, such as -12.345", c, excerpt(text))
		}
		known[i] = &degrees[i]
	}
	return vectorize.NewPlace(r.columns.value(nameColumn, fields), r.columns.value(hoursColumn, fields),
		known[0], known[1], r.columns.value(cultureColumn, fields))
}

func (r *Reader) rowError(err error) error {
	if input, ok := errors.AsType[*vectorize.InputError](err); ok {
		err = fmt.Errorf("%w. %s", err, input.Hint)
	}
	return fmt.Errorf("%s, %s: %w", r.name, r.source.where(), err)
}

// excerpt quotes the start of a value for a message.
func excerpt(text string) string {
	const length = 60
	if len(text) > length {
		text = strings.ToValidUTF8(text[:length], "") + "…"
	}
	return fmt.Sprintf("%q", text)
}

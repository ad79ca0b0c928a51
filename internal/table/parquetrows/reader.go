// Package parquetrows reads a Parquet file as rows of text, holding one page of each
// column. A missing value is empty, a nested one is JSON, and a binary one is hexadecimal.
package parquetrows

import (
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

const maxRowBytes = 32 << 20

var errRowTooLong = fmt.Errorf("the row is over the limit of %d MiB", maxRowBytes>>20)

// Reader streams the rows of one file. It is not safe for concurrent use.
type Reader struct {
	file    *parquet.File
	header  []string
	columns []*node // nil where ignored

	groups   []parquet.RowGroup // not yet started
	rowsLeft int64              // in the current group
	unpacker unpacker

	text   []byte
	ends   []int
	fields []string
}

// Open reads the schema.
func Open(input io.ReaderAt, size int64) (_ *Reader, err error) {
	defer reportDamage(&err)
	file, err := parquet.OpenFile(input, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, fmt.Errorf("the Parquet file is damaged or cut short: %w", err)
	}
	r := &Reader{file: file, groups: file.RowGroups()}
	for _, column := range file.Root().Columns() {
		tree, err := newNode(column)
		if err != nil {
			return nil, err
		}
		r.header, r.columns = append(r.header, column.Name()), append(r.columns, tree)
	}
	if len(r.columns) == 0 {
		return nil, errors.New("the Parquet file has no columns")
	}
	return r, nil
}

// reportDamage turns a panic into an error: the library trusts some of the counts in a file.
func reportDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the Parquet file is damaged: %v", cause)
	}
}

// Header returns the names of the top-level columns.
func (r *Reader) Header() []string { return r.header }

// Count returns how many rows the file says it has.
func (r *Reader) Count() int64 { return r.file.NumRows() }

// Ignore leaves a column unread from now on, and its fields empty.
func (r *Reader) Ignore(column int) {
	r.columns[column].close()
	r.columns[column] = nil
}

// Close releases the pages. It does not close the input.
func (r *Reader) Close() {
	for _, column := range r.columns {
		column.close()
	}
}

// Next returns the next row, or io.EOF after the last. It reuses the slice.
func (r *Reader) Next() (_ []string, err error) {
	defer reportDamage(&err)
	for r.rowsLeft <= 0 {
		if len(r.groups) == 0 {
			return nil, io.EOF
		}
		if err := r.startGroup(); err != nil {
			return nil, err
		}
	}
	r.rowsLeft--

	r.text, r.ends = r.text[:0], r.ends[:0]
	for i, column := range r.columns {
		if column != nil {
			start := len(r.text)
			if r.text, err = column.appendText(r.text); err != nil {
				return nil, fmt.Errorf("column %q: %w", r.header[i], err)
			}
			if len(r.text) > maxRowBytes {
				return nil, errRowTooLong
			}
			if !utf8.Valid(r.text[start:]) {
				return nil, fmt.Errorf("column %q is not UTF-8 text", r.header[i])
			}
		}
		r.ends = append(r.ends, len(r.text))
	}
	text, start := string(r.text), 0
	r.fields = r.fields[:0]
	for _, end := range r.ends {
		r.fields, start = append(r.fields, text[start:end]), end
	}
	return r.fields, nil
}

func (r *Reader) startGroup() error {
	r.Close()
	all := r.file.Metadata().RowGroups
	if err := r.checkPages(&all[len(all)-len(r.groups)]); err != nil {
		return err
	}
	chunks := r.groups[0].ColumnChunks()
	r.rowsLeft, r.groups = r.groups[0].NumRows(), r.groups[1:]
	for _, column := range r.columns {
		if column != nil {
			for _, leaf := range column.leaves {
				leaf.values, leaf.waiting = parquet.NewColumnChunkValueReader(chunks[leaf.index]), nil
			}
		}
	}
	return nil
}

// A cursor steps through the values of one leaf column in a row group.
type cursor struct {
	index   int
	codec   format.CompressionCodec
	values  parquet.ColumnChunkValueReader
	buffer  [128]parquet.Value
	waiting []parquet.Value
}

// more reports whether a value waits. Reading on frees the page of the values before.
func (c *cursor) more() (bool, error) {
	if len(c.waiting) > 0 {
		return true, nil
	}
	n, err := c.values.ReadValues(c.buffer[:])
	c.waiting = c.buffer[:n]
	if n > 0 || errors.Is(err, io.EOF) {
		return n > 0, nil
	}
	return false, err
}

func (c *cursor) peek() (*parquet.Value, error) {
	more, err := c.more()
	if more {
		return &c.waiting[0], nil
	}
	if err == nil {
		err = errors.New("the file is damaged: the column has fewer values than rows")
	}
	return nil, err
}

func (c *cursor) take() (*parquet.Value, error) {
	value, err := c.peek()
	if err == nil {
		c.waiting = c.waiting[1:]
	}
	return value, err
}

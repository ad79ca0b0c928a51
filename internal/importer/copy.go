package importer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/parquet-go/jsonlite"

	"github.com/pgtags/pgtags/internal/table"
	"github.com/pgtags/pgtags/sql"
)

// Each batch is a COPY of its own. Postgres names a bad row by its line in the COPY,
// so only one batch's locations need to be kept to find that row in the file.
const (
	batchBytes = 2 << 20
	batchRows  = 50_000
)

type batch struct {
	text      []byte // in COPY's text format, which has one line a row
	locations []table.Location
	list      []byte
}

// copyRows fills one batch while Postgres takes the one before.
func copyRows(ctx context.Context, conn *pgconn.PgConn, name pgx.Identifier, p *plan, rows *table.Reader, progress func(int)) (int, error) {
	statement := p.copyStatement(name)
	filling, sending := &batch{}, &batch{}
	sent := make(chan error, 1)
	sent <- nil
	for count := 0; ; {
		readErr := filling.fill(p, rows)
		if err := <-sent; err != nil {
			if where, ok := sending.locate(err, name[len(name)-1]); ok {
				err = fmt.Errorf("%s, %s: %w", rows.Name(), where, err)
			}
			return 0, err
		}
		progress(count)
		switch {
		case readErr != nil:
			return 0, readErr
		case len(filling.locations) == 0:
			return count, nil
		}
		count += len(filling.locations)
		filling, sending = sending, filling
		go func(text []byte) {
			_, err := conn.CopyFrom(ctx, bytes.NewReader(text), statement)
			sent <- err
		}(sending.text)
	}
}

func (p *plan) copyStatement(name pgx.Identifier) string {
	var columns []string
	for _, to := range p.targets {
		columns = append(columns, quote(to.name))
	}
	statement := fmt.Sprintf("COPY %s (%s) FROM STDIN", name.Sanitize(), strings.Join(columns, ", "))
	if p.key != "" {
		statement += " (FREEZE)" // spares a new table being written again by its first reader
	}
	return statement
}

var number = regexp.MustCompile(`\d+`)

// locate reads the context "COPY places, line 7", in whatever language the server speaks.
func (b *batch) locate(err error, tableName string) (table.Location, bool) {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		for context := range strings.Lines(refusal.Where) {
			if before, after, named := strings.Cut(context, tableName); named && (before == "COPY " || before == "" && strings.Contains(after, "COPY")) {
				if line, _ := strconv.Atoi(number.FindString(after)); line >= 1 && line <= len(b.locations) {
					return b.locations[line-1], true
				}
			}
		}
	}
	return table.Location{}, false
}

// fill leaves the batch empty after the last row.
func (b *batch) fill(p *plan, rows *table.Reader) error {
	b.text, b.locations = b.text[:0], b.locations[:0]
	for len(b.text) < batchBytes && len(b.locations) < batchRows {
		row, err := rows.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = b.appendRow(p, rows, &row)
		}
		if err != nil {
			return err
		}
		b.locations = append(b.locations, rows.Where())
	}
	return nil
}

func (b *batch) appendRow(p *plan, rows *table.Reader, row *table.Row) error {
	for i := p.named; i < len(row.Fields); i++ {
		if strings.TrimSpace(row.Fields[i]) != "" {
			return fmt.Errorf("%s, %s: field %d has a value, but no name in the header", rows.Name(), rows.Where(), i+1)
		}
	}
	for _, to := range p.targets {
		switch {
		case to.field != table.Absent:
			b.text = appendText(b.text, row.Fields[to.field])
		case to.place == table.Lat:
			b.text = appendDegrees(b.text, row.Lat)
		case to.place == table.Lon:
			b.text = appendDegrees(b.text, row.Lon)
		case to.place == table.Tags:
			tags, err := rows.Tags()
			if err != nil {
				return err
			}
			b.list = appendList(b.list[:0], tags, to.json)
			b.text = appendText(b.text, string(b.list))
		default:
			b.text = appendText(b.text, rows.Value(to.place))
		}
		b.text = append(b.text, '\t')
	}
	b.text[len(b.text)-1] = '\n'
	return nil
}

const null = `\N`

var escapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

func appendText(dst []byte, text string) []byte {
	if text == "" {
		return append(dst, null...)
	}
	start := 0
	for i := range len(text) {
		if escape := escapes[text[i]]; escape != 0 {
			dst, start = append(append(dst, text[start:i]...), '\\', escape), i+1
		}
	}
	return append(dst, text[start:]...)
}

func appendDegrees(dst []byte, degrees float64) []byte {
	if math.IsNaN(degrees) {
		return append(dst, null...)
	}
	return strconv.AppendFloat(dst, degrees, 'f', -1, 64)
}

// appendList appends nothing for a row that has not been labelled.
func appendList(dst []byte, tags []string, asJSON bool) []byte {
	switch {
	case tags == nil:
		return dst
	case !asJSON:
		return sql.AppendTextArray(dst, tags)
	}
	dst = append(dst, '[')
	for i, tag := range tags {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = jsonlite.AppendQuote(dst, tag)
	}
	return append(dst, ']')
}

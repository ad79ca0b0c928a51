package table

import (
	"context"
	"slices"

	"github.com/pgtags/pgtags/internal/table/parquetrows"
)

type parquetSource struct {
	ctx      context.Context
	rows     *parquetrows.Reader
	row      int64
	progress *progress
}

func openParquet(ctx context.Context, whole file, read *progress) (source, []string, error) {
	rows, err := parquetrows.Open(whole, whole.Size())
	if err != nil {
		return nil, nil, err
	}
	read.total = rows.Count()
	return &parquetSource{ctx: ctx, rows: rows, progress: read}, rows.Header(), nil
}

func (s *parquetSource) where() Location { return Location{Unit: "row", Number: s.row} }
func (s *parquetSource) close()          { s.rows.Close() }

// readOnly spares the work of the fields that no column comes from.
func (s *parquetSource) readOnly(columns *Columns) {
	for i := range columns.header {
		if !slices.ContainsFunc(columns.fields[:], func(from field) bool { return from.reads(i) }) {
			s.rows.Ignore(i)
		}
	}
}

func (s *parquetSource) next() ([]string, error) {
	const rowsPerCheck = 1024
	s.row++
	if s.row%rowsPerCheck == 0 {
		s.progress.done.Store(s.row)
		if err := s.ctx.Err(); err != nil {
			return nil, err
		}
	}
	return s.rows.Next()
}

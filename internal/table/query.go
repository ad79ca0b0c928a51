package table

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/internal/table/jsonvalue"
)

// The settings are local so that they do not outlive the query behind a pooler.
const beginQuery = "BEGIN READ ONLY; SET LOCAL client_encoding = 'UTF8'; SET LOCAL extra_float_digits = 3"

// Query runs one statement in a read-only transaction on a connection of its
// own, and streams the result.
func Query(ctx context.Context, config *pgconn.Config, query string, names Names) (*Reader, error) {
	return NamedQuery(ctx, config, "the query", query, names)
}

// NamedQuery is [Query] for a statement that the user has not written. Messages call it by name.
func NamedQuery(ctx context.Context, config *pgconn.Config, name, query string, names Names) (*Reader, error) {
	rows := &querySource{ctx: ctx}
	config = config.Copy()
	config.OnNotice = rows.keepWarning
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	rows.conn = conn
	header, err := rows.start(query, names)
	if err != nil {
		rows.close()
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	r, err := newPostGISReader(name, rows, header, rows.shapes(), names)
	if err != nil {
		return nil, err
	}
	if err := rows.checkTypes(r.columns); err != nil {
		r.Close()
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	r.query = rows
	return r, nil
}

type querySource struct {
	ctx    context.Context
	conn   *pgconn.PgConn
	result *pgconn.ResultReader
	types  []columnType
	row    int64
	fields []string
	// transforms says that each row has one more field than the header: its geometry in degrees.
	transforms bool
	warnings   []string
}

func (s *querySource) keepWarning(_ *pgconn.PgConn, notice *pgconn.Notice) {
	const mostWarnings = 10
	if notice.SeverityUnlocalized == "WARNING" && len(s.warnings) < mostWarnings {
		s.warnings = append(s.warnings, notice.Message)
	}
}

func (s *querySource) start(query string, names Names) (header []string, err error) {
	if err := s.conn.Exec(s.ctx, beginQuery).Close(); err != nil {
		return nil, err
	}
	statement, err := s.conn.Prepare(s.ctx, "", query, nil)
	if err != nil {
		return nil, err
	}
	if err := s.lookUpTypes(statement.Fields); err != nil {
		return nil, err
	}
	for _, field := range statement.Fields {
		header = append(header, field.Name)
	}
	if shape := s.positionShape(header, names); shape != Absent {
		query = withDegrees(query, len(header), shape, s.types[shape].postGIS)
		s.transforms, s.types = true, append(s.types, columnType{})
	}
	s.result = s.conn.ExecParams(s.ctx, query, nil, nil, nil, nil)
	if width := len(s.result.FieldDescriptions()); width == 0 {
		_, err = s.result.Close()
	} else if width != len(s.types) {
		err = errors.New("its columns changed while it was being read")
	}
	return header, err
}

func (s *querySource) next() ([]string, error) {
	s.row++
	if !s.result.NextRow() {
		_, err := s.result.Close()
		// Training goes on for a long time, and an open transaction would hold its locks.
		s.close()
		if err != nil {
			return nil, err
		}
		return nil, io.EOF
	}
	s.fields = s.fields[:0]
	for i, value := range s.result.Values() {
		text := string(value)
		if s.types[i].category == "json" { // as in a file of JSON, null is missing and a string has no quotes
			text = jsonvalue.Text(text)
		}
		s.fields = append(s.fields, text)
	}
	return s.fields, nil
}

func (s *querySource) where() Location { return Location{Unit: "row", Number: s.row} }

func (s *querySource) close() {
	_ = s.conn.Close(s.ctx) // nothing was written, so nothing can be lost
}

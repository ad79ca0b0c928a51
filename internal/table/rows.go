package table

import "github.com/pgtags/pgtags/internal/table/geometry"

// FromRows reads rows that come from elsewhere. next gives as many fields as the header
// has, with "" for NULL, and io.EOF after the last row. It may reuse its slice.
// A PostGIS column is known by its values.
func FromRows(name string, header []string, next func() ([]string, error)) (*Reader, error) {
	rows := &sampledSource{source: &funcSource{read: next}}
	var shapes []int
	for i := range header {
		if rows.anyFirstRow(i, geometry.IsPostGIS) {
			shapes = append(shapes, i)
		}
	}
	r, err := newPostGISReader(name, rows, header, shapes, nil)
	if err == nil {
		r.mayMeetPostGIS = shapes == nil && !r.columns.has(Geometry)
	}
	return r, err
}

type funcSource struct {
	read func() ([]string, error)
	row  int64
}

func (s *funcSource) where() Location { return Location{Unit: "row", Number: s.row} }
func (s *funcSource) close()          {}

func (s *funcSource) next() ([]string, error) {
	s.row++
	return s.read()
}

package table

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/table/geometry"
)

// NameShape renames a table's only PostGIS column to "geometry", so that FindColumns takes it whatever it
// is called. shapes are the indexes of the PostGIS columns. It renames nothing if the position has been named.
func NameShape(header []string, shapes []int, names Names) ([]string, error) {
	found, err := matchColumns(header, names)
	if err != nil {
		return nil, err
	}
	header = slices.Clone(header)
	switch {
	case found.fields[Lat].given || found.fields[Lon].given || found.fields[Geometry].given || found.has(Geometry):
	case len(shapes) == 1:
		header[shapes[0]] = Geometry.String()
	case len(shapes) > 1 && !found.has(Lat):
		cause := fmt.Errorf("columns %s and %s could both be the position", excerpt(header[shapes[0]]), excerpt(header[shapes[1]]))
		return nil, &ColumnError{cause, ": choose with --column geometry=NAME"}
	}
	return header, nil
}

// newPostGISReader is newReader for a table whose PostGIS columns are known.
func newPostGISReader(name string, rows source, header []string, shapes []int, names Names) (*Reader, error) {
	named, err := NameShape(header, shapes, names)
	if err != nil {
		rows.close()
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	r, err := newReader(name, rows, named, names)
	if err == nil {
		r.columns.header = header
	}
	return r, err
}

// statementEnd is a final semicolon and the comments after it. A comment with a quote does not match, since the semicolon could be inside a string.
var statementEnd = regexp.MustCompile(`;(?:[\s;]|--[^\n'"$]*|/\*[^*]*\*/)*$`)

// withDegrees adds a last column to a query: the corners of a PostGIS column's shape in WGS 84.
// A shape without an SRID is taken to be in degrees.
func withDegrees(query string, width, shape int, postGIS string) string {
	aliases := make([]string, width)
	for i := range aliases {
		aliases[i] = fmt.Sprint("c", i)
	}
	return fmt.Sprintf("SELECT *, CASE %[1]s.st_srid(%[2]s) WHEN 0 THEN %[2]s ELSE %[1]s.st_transform(%[2]s, 4326) END FROM (\n%[3]s\n) places (%[4]s)",
		postGIS, fmt.Sprintf("%[1]s.st_points(%[2]s::%[1]s.geometry)", postGIS, aliases[shape]), statementEnd.ReplaceAllString(query, ""), strings.Join(aliases, ", "))
}

// readGeometry gives the position of the last row's geometry.
func (r *Reader) readGeometry() (lat, lon float64, found bool, err error) {
	if r.mayMeetPostGIS {
		if index := slices.IndexFunc(r.fields, geometry.IsPostGIS); index >= 0 {
			return 0, 0, false, fmt.Errorf("column %s proves to be of PostGIS, though its first rows are NULL: select %s AS geometry",
				excerpt(r.Header()[index]), pgx.Identifier{r.Header()[index]}.Sanitize())
		}
	}
	from := &r.columns.fields[Geometry]
	if from.order != noPair {
		return from.readPair(r.values[Geometry])
	}
	lat, lon, found, err = ParseGeometry(r.values[Geometry])
	if srid, other := errors.AsType[geometry.SRIDError](err); other {
		name := r.Header()[from.index]
		err = fmt.Errorf("column %s has SRID %d, not WGS 84 degrees: in PostGIS, select ST_Transform(%s, 4326) AS %[3]s in its place",
			excerpt(name), int(srid), pgx.Identifier{name}.Sanitize())
	} else if from.sampled && errors.Is(err, geometry.ErrUnknown) {
		err = nil // the row has only an address
	}
	return lat, lon, found, err
}

package backfill

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgtags/pgtags/internal/table"
	"github.com/pgtags/pgtags/vectorize"
)

type position struct{ lat, lon coordinate }

type coordinate struct {
	degrees float64
	valid   bool
}

func (c *coordinate) pointer() *float64 {
	if !c.valid {
		return nil
	}
	return &c.degrees
}

func (p *plan) hasPosition() bool { return p.has(table.Lat) || p.has(table.Geometry) }

// header lists the columns for table.FindColumns, with a geometry called so.
func (p *plan) header() ([]string, error) {
	header := make([]string, len(p.columns))
	var shapes []int
	for i, c := range p.columns {
		header[i] = c.Name
		if c.PostGIS != "" {
			shapes = append(shapes, i)
		}
	}
	point := slices.IndexFunc(p.columns, func(c column) bool { return c.Base == pgtype.PointOID })
	if found, err := table.FindColumns(header, p.options.Columns); shapes == nil && point >= 0 && err == nil && !found.Whole(table.Lat) {
		shapes = []int{point} // to be refused, since the order of its axes is unknown
	}
	header, err := table.NameShape(header, shapes, p.options.Columns)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.label, err)
	}
	return header, nil
}

// untransformable starts the text that pgtags.in_degrees gives in place of a geometry.
const untransformable = "cannot be transformed"

// verticesInDegrees is the SQL for the corners of any PostGIS shape, in WGS 84, as hexadecimal WKB.
// A shape without an SRID is taken to be in degrees. An error in ST_Transform would fail the
// whole chunk, so it is called directly only where it cannot fail. pgtags.in_degrees catches errors, but is slower.
func verticesInDegrees(c column) string {
	shape := fmt.Sprintf("%s::%s.geometry", c.sql(), c.PostGIS)
	return fmt.Sprintf(`CASE WHEN %[1]s.st_srid(%[2]s) IN (0, 4326) THEN %[1]s.st_points(%[2]s)::text
		WHEN %[1]s.st_srid(%[2]s) = 3857 AND greatest(-%[1]s.st_xmin(%[2]s), %[1]s.st_xmax(%[2]s), -%[1]s.st_ymin(%[2]s), %[1]s.st_ymax(%[2]s)) < 2.1e7
			THEN %[1]s.st_transform(%[1]s.st_points(%[2]s), 4326)::text
		ELSE pgtags.in_degrees(%[1]s.st_points(%[2]s)) END`, c.PostGIS, shape)
}

// readPosition takes the values of lat, lon and geometry. As in a file, the geometry stands in
// where the coordinates give no position.
func readPosition(values [][]byte, fields []pgconn.FieldDescription) (position, error) {
	lat, latErr := readCoordinate(table.Lat, values[0], fields[0])
	lon, lonErr := readCoordinate(table.Lon, values[1], fields[1])
	switch {
	case latErr != nil:
		return position{}, latErr
	case lonErr != nil:
		return position{}, lonErr
	case vectorize.IsPosition(lat.pointer(), lon.pointer()):
		return position{lat, lon}, nil
	}
	shape := string(values[2])
	if strings.HasPrefix(shape, untransformable) {
		return position{}, errors.New("the geometry " + shape)
	}
	middleLat, middleLon, found, err := table.ParseGeometry(shape)
	if found {
		return position{coordinate{middleLat, true}, coordinate{middleLon, true}}, nil
	}
	return position{lat, lon}, err
}

func readCoordinate(axis table.Column, value []byte, field pgconn.FieldDescription) (coordinate, error) {
	if value != nil && field.DataTypeOID == pgtype.Float8OID {
		return coordinate{math.Float64frombits(binary.BigEndian.Uint64(value)), true}, nil
	}
	degrees, found, err := table.ParseCoordinate(axis, string(value))
	return coordinate{degrees, found}, err
}

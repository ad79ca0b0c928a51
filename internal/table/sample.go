package table

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pgtags/pgtags/internal/table/geometry"
	"github.com/pgtags/pgtags/internal/table/jsonvalue"
)

// Some names of columns mean different things in different sources: "location" is a point in
// one and an address in the next. The first rows show which it is.

const (
	sampleRows  = 100
	sampleBytes = 1 << 20
)

var (
	positionKeys = []string{"location", "coordinates", "geo", "geocodes", "position"}
	// geometryStart keeps out an address such as "Hall (2 1)".
	geometryStart = regexp.MustCompile(`(?i)^\s*(\{|0[01]|(SRID=\d+;)?(multi)?(point|linestring|polygon))`)

	googleID = regexp.MustCompile(`^places/(ChIJ[\w-]+|[\w-]{20,})$`)
	// nestedValue is an object or a list of strings, from JSON or Python.
	nestedValue = regexp.MustCompile(`(?s)^(\{\s*["'].*["']\s*:.*\}|\[\s*\{?\s*["'].*\])$`)
)

// A sampledSource can show its first rows before it yields them.
type sampledSource struct {
	source
	sampled bool
	waiting []sampledRow
	last    *sampledRow // nil once the rows come from the source again
}

type sampledRow struct {
	fields []string
	where  Location
	err    error
}

func (s *sampledSource) next() ([]string, error) {
	if len(s.waiting) == 0 {
		s.last, s.waiting = nil, nil
		return s.source.next()
	}
	s.last, s.waiting = &s.waiting[0], s.waiting[1:]
	return s.last.fields, s.last.err
}

func (s *sampledSource) where() Location {
	if s.last != nil {
		return s.last.where
	}
	return s.source.where()
}

// anyFirstRow reports whether a field passes a test in one of the first rows. Call it only before next.
func (s *sampledSource) anyFirstRow(index int, test func(string) bool) bool {
	if index == Absent {
		return false
	}
	for size := 0; !s.sampled; {
		fields, err := s.source.next()
		s.waiting = append(s.waiting, sampledRow{slices.Clone(fields), s.source.where(), err})
		size += rowBytes(fields)
		s.sampled = err != nil || len(s.waiting) == sampleRows || size > sampleBytes
	}
	return slices.ContainsFunc(s.waiting, func(row sampledRow) bool { return row.err == nil && test(row.fields[index]) })
}

// withDisplayName adds where Google Places has the name, since its "name" is an id.
func (s *sampledSource) withDisplayName(header []string, names Names) Names {
	flattened, display := IndexOf(header, "displayName.text"), IndexOf(header, "displayName")
	hasText := func(value string) bool { return jsonvalue.Valid(value) && gjson.Get(value, "text").Exists() }
	_, given := names[Name.String()]
	found := Names{}
	switch {
	case given:
	case flattened != Absent:
		found[Name.String()] = header[flattened]
	case s.anyFirstRow(display, hasText):
		found[Name.String()] = header[display] + ".text"
	case display != Absent && s.anyFirstRow(IndexOf(header, Name.String()), googleID.MatchString):
		found[Name.String()] = header[display]
	}
	maps.Copy(found, names)
	return found
}

// findPosition looks for geometries in a column such as "location", if no column is called the geometry.
func (s *sampledSource) findPosition(cs *Columns) {
	if cs.has(Geometry) || cs.fields[Lat].given || cs.fields[Geometry].given {
		return
	}
	for _, key := range positionKeys {
		if index := IndexOf(cs.header, key); s.anyFirstRow(index, isPosition) {
			cs.fields[Geometry] = field{index: index, sampled: true}
			return
		}
	}
}

// preferTaxonomy follows Overture, whose "taxonomy" replaces its "categories". In other files, that column may only name a scheme such as NAICS.
func (s *sampledSource) preferTaxonomy(cs *Columns) {
	tags, taxonomy := &cs.fields[Tags], IndexOf(cs.header, "taxonomy")
	if tags.given || !cs.has(Tags) || !strings.HasPrefix(headerKey(cs.header[tags.index]), "categories") {
		return
	}
	if s.anyFirstRow(taxonomy, func(value string) bool { return jsonvalue.Valid(value) && gjson.Get(value, "primary").Exists() }) {
		*tags = field{index: taxonomy, synonyms: []field{{index: tags.index}}}
	}
}

func isPosition(text string) bool {
	if !geometryStart.MatchString(text) {
		return false
	}
	box, err := geometry.Parse(text)
	_, _, filled := box.Middle()
	_, projected := errors.AsType[geometry.SRIDError](err)
	return err == nil && filled || projected
}

// checkName refuses a column whose first name shows that it holds something else.
func checkName(column, name string) error {
	name = strings.TrimSpace(name)
	switch {
	case googleID.MatchString(name):
		return fmt.Errorf("%s %s is an id of Google Places, not a name: ask for the field displayName too", column, excerpt(name))
	case nestedValue.MatchString(name) || hstoreStart.MatchString(name):
		cause := fmt.Errorf("%s %s is not one name", column, excerpt(name))
		return &ColumnError{cause, fmt.Sprintf("; if it is JSON, pass --column name=%s.KEY", column)}
	}
	return nil
}

func rowBytes(fields []string) (size int) {
	for _, field := range fields {
		size += len(field)
	}
	return size
}

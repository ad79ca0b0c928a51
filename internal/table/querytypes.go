package table

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// A columnType says how the text of a column's values is to be taken.
type columnType struct {
	name     string
	category string // "text", "array" (of text), "json" or "other"
	// postGIS is the extension's quoted schema if the type is a geometry or a geography, and otherwise blank.
	postGIS string
}

const typesQuery = `
SELECT pg_catalog.format_type(whole.oid, NULL), CASE
  WHEN whole.typname IN ('json', 'jsonb') THEN 'json'
  WHEN item.typcategory NOT IN ('S', 'E', 'N') AND item.typname NOT IN ('uuid', 'ltree', 'char') THEN 'other'
  WHEN whole.typcategory = 'A' THEN 'array'
  ELSE 'text' END,
  (SELECT extnamespace::pg_catalog.regnamespace FROM pg_catalog.pg_extension
   WHERE extname = 'postgis' AND extnamespace = whole.typnamespace AND whole.typname IN ('geometry', 'geography'))
FROM pg_catalog.unnest($1::pg_catalog.oid[]) WITH ORDINALITY AS wanted (id, place)
JOIN pg_catalog.pg_type whole ON whole.oid = wanted.id
JOIN pg_catalog.pg_type item ON item.oid = CASE whole.typcategory WHEN 'A' THEN whole.typelem ELSE whole.oid END
ORDER BY wanted.place`

func (s *querySource) lookUpTypes(fields []pgconn.FieldDescription) error {
	ids := make([]string, len(fields))
	for i, field := range fields {
		ids[i] = strconv.FormatUint(uint64(field.DataTypeOID), 10)
	}
	result := s.conn.ExecParams(s.ctx, typesQuery, [][]byte{[]byte("{" + strings.Join(ids, ",") + "}")}, nil, nil, nil).Read()
	for _, row := range result.Rows {
		s.types = append(s.types, columnType{string(row[0]), string(row[1]), string(row[2])})
	}
	return result.Err
}

func (s *querySource) shapes() (indexes []int) {
	for i, kind := range s.types {
		if kind.postGIS != "" {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// positionShape gives the PostGIS column that is the geometry, or Absent. The reader reports what is wrong with the header.
func (s *querySource) positionShape(header []string, names Names) int {
	named, err := NameShape(header, s.shapes(), names)
	if err != nil {
		return Absent
	}
	found, err := matchColumns(named, names)
	if err != nil || !found.Whole(Geometry) || s.types[found.fields[Geometry].index].postGIS == "" {
		return Absent
	}
	return found.fields[Geometry].index
}

// checkTypes refuses the types, such as hstore or a record, whose text would pass for a name or for tags.
// An error about labels is kept for labelsError, since not every command reads them.
func (s *querySource) checkTypes(cs *Columns) error {
	for _, c := range []Column{Name, Tags, Unlabelled, Rejected, Undecided} {
		from := &cs.fields[c]
		if !cs.has(c) {
			continue
		}
		kind, wanted := s.types[from.index], "text[], jsonb or text"
		if c == Name {
			wanted = "text"
		}
		if kind.category == "other" || kind.category == "array" && c == Name {
			from.err = fmt.Errorf("column %s has type %s, which cannot be read as %s: select it as %s", excerpt(cs.header[from.index]), kind.name, c, wanted)
		}
	}
	return cs.fields[Name].err
}

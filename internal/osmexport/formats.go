package osmexport

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/pgtags/pgtags/internal/table"
)

// A Format writes the changes of one element after another.
type Format struct {
	header string
	write  func(io.Writer, *element) error
}

// Formats has each by its name.
var Formats = map[string]Format{
	"csv":         {header: "element,name,key,value,score,status,lat,lon,url\n", write: writeRows},
	"maproulette": {write: writeTask},
}

// An element is a node, way or relation, and the values that it lacks.
type element struct {
	// id is as in "way/45".
	id, name string
	// lat and lon are nil if the table has no geometry for it.
	lat, lon *float64
	changes  []change
}

type change struct {
	Key, Value, Status string
	// Score is nil for a value that a person accepted without a suggestion.
	Score *json.Number
}

func writeRows(out io.Writer, e *element) error {
	for _, c := range e.changes {
		var score json.Number
		if c.Score != nil {
			score = *c.Score
		}
		_, err := fmt.Fprintf(out, "%s,%s,%s,%s,%s,%s,%s,%s,https://www.openstreetmap.org/%[1]s\n",
			e.id, table.AppendCell(nil, e.name), c.Key, c.Value, score, c.Status, degrees(e.lat), degrees(e.lon))
		if err != nil {
			return err
		}
	}
	return nil
}

// degrees has as many digits as OpenStreetMap stores.
func degrees(value *float64) json.Number {
	if value == nil {
		return ""
	}
	return json.Number(strconv.FormatFloat(*value, 'f', 7, 64))
}

// writeTask writes one line of a tag-fix challenge. The format is that of "Tag Fix Challenges" and
// "Line-by-Line GeoJSON Format" in MapRoulette's documentation: https://learn.maproulette.org
func writeTask(out io.Writer, e *element) error {
	type object = map[string]any
	const recordSeparator, formatVersion, tagFix = "\x1e", 2, 1
	if e.lat == nil {
		return fmt.Errorf("%s has no PostGIS geometry, which MapRoulette needs: leave such elements out with --where 'lat IS NOT NULL'", e.id)
	}
	tags := map[string]string{}
	var terms []string
	for _, c := range e.changes {
		tags[c.Key] = strings.TrimPrefix(tags[c.Key]+";"+c.Value, ";")
		terms = append(terms, c.Key+"="+c.Value)
	}
	task, err := json.Marshal(object{
		"type": "FeatureCollection",
		"features": []object{{
			"type":       "Feature",
			"geometry":   object{"type": "Point", "coordinates": []json.Number{degrees(e.lon), degrees(e.lat)}},
			"properties": object{"@id": e.id, "name": e.name, "suggested": strings.Join(terms, ", ")},
		}},
		"cooperativeWork": object{
			"meta": object{"version": formatVersion, "type": tagFix},
			"operations": []object{{
				"operationType": "modifyElement",
				"data":          object{"id": e.id, "operations": []object{{"operation": "setTags", "data": tags}}},
			}},
		},
	})
	if err == nil {
		_, err = fmt.Fprintf(out, "%s%s\n", recordSeparator, task)
	}
	return err
}

package table

import (
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/pgtags/pgtags/internal/table/geometry"
	"github.com/pgtags/pgtags/internal/table/jsonvalue"
	"github.com/pgtags/pgtags/internal/table/osmpbf"
)

var osmKinds = map[string]osmpbf.Kind{"node": osmpbf.Node, "way": osmpbf.Way, "relation": osmpbf.Relation}

func isOSMKind(name string) bool { return osmKinds[name] != 0 }

// overpassSource reads the JSON of the Overpass API. The query has chosen the kinds of place, so every named element is a row.
type overpassSource struct {
	*jsonScanner
	osmRow
	element   osmpbf.Element
	unlocated int
}

func (s *overpassSource) next() ([]string, error) {
	for {
		object, err := s.nextObject()
		if err != nil {
			return nil, err
		}
		if jsonvalue.TooDeep(object) {
			return nil, jsonvalue.ErrTooDeep
		}
		element := gjson.Parse(object)
		kind := osmKinds[element.Get("type").Str]
		if kind == 0 || element.Get("tags.name").Str == "" {
			continue
		}
		s.element = osmpbf.Element{Kind: kind, ID: element.Get("id").Int(), Tags: s.element.Tags[:0], Box: boxOf(element)}
		element.Get("tags").ForEach(func(key, value gjson.Result) bool {
			s.element.Tags = append(s.element.Tags, osmpbf.Tag{Key: key.Str, Value: value.String()})
			return len(s.element.Tags) <= maxFields
		})
		if len(s.element.Tags) > maxFields {
			return nil, errTooManyKeys
		}
		if _, _, located := s.element.Box.Middle(); !located {
			s.unlocated++
		}
		return s.fieldsOf(&s.element)
	}
}

// boxOf reads the position of a node, or what "out center", "out bb" or "out geom" gives another element.
func boxOf(element gjson.Result) (box geometry.Box) {
	for _, keys := range [...][2]string{{"lat", "lon"}, {"center.lat", "center.lon"}, {"bounds.minlat", "bounds.minlon"}, {"bounds.maxlat", "bounds.maxlon"}} {
		latText, lonText := element.Get(keys[0]).String(), element.Get(keys[1]).String()
		if latText == "" {
			continue
		}
		lat, hasLat := parseDegrees(latText)
		lon, hasLon := parseDegrees(lonText)
		if hasLat && hasLon {
			box.Add(lat, lon)
		}
	}
	return box
}

func (s *overpassSource) remarkOnRows() string {
	if s.unlocated == 0 {
		return ""
	}
	return fmt.Sprintf(`no position for %d of its elements: end the query with "out center;"`, s.unlocated)
}

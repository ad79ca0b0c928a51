package table

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/parquet-go/jsonlite"
	"github.com/tidwall/gjson"

	"github.com/pgtags/pgtags/internal/table/jsonvalue"
)

const (
	// maxKeys is how many keys get a column each. Exports of OpenStreetMap have thousands.
	maxKeys = 200
	// otherKeysColumn has the rest of a row's keys, as a JSON object.
	otherKeysColumn = "other_keys"
	// maxKeyBytes is the longest key that gets a column.
	maxKeyBytes = 1 << 10
)

var (
	errTooManyKeys = fmt.Errorf("the object is over the limit of %d keys", maxFields)
	errChanged     = errors.New("the file changed while it was being read")
)

// jsonSource reads JSON Lines, a list of objects, or GeoJSON. Any row may bring a new key,
// so a first pass collects the header.
type jsonSource struct {
	*jsonScanner
	header    []string
	indexes   map[jsonKey]int
	keys      []jsonKey // in the order of the header
	otherKeys bool
	checked   bool // by the first pass

	members []jsonMember
	fields  []string
}

type jsonKey struct {
	name      string
	ofFeature bool // its id or geometry, rather than one of its properties
}

type jsonMember struct {
	jsonKey
	value string
}

// openJSON calls text for each pass over the file, with last set for the pass that counts as progress.
func openJSON(text func(last bool) *textBuffer, names Names) (source, []string, error) {
	first := newJSONScanner(text(false), "")
	rowsIn := first.findWrapper()
	first.close()
	if rowsIn == overpassWrapper {
		return &overpassSource{jsonScanner: newJSONScanner(text(true), rowsIn)}, osmHeader, nil
	}
	s := &jsonSource{jsonScanner: newJSONScanner(text(false), rowsIn), indexes: map[jsonKey]int{}}
	err := s.collectKeys(names)
	s.close()
	switch {
	case !errors.Is(err, io.EOF):
		return nil, nil, &locatedError{s.where(), err}
	case len(s.keys) == 0:
		return nil, nil, errors.New("the file has no rows")
	}
	s.nameColumns()
	s.fields, s.checked, s.jsonScanner = make([]string, len(s.header)), true, newJSONScanner(text(true), rowsIn)
	return s, s.header, nil
}

func (s *jsonSource) collectKeys(names Names) error {
	for {
		if err := s.readMembers(); err != nil {
			return err
		}
		for i, member := range s.members {
			if s.indexOf(member.jsonKey, i) != Absent {
				continue
			}
			hasRoom := len(s.keys) < maxKeys || len(s.keys) < 2*maxKeys && countKnown([]string{member.name}, names) > 0
			if hasRoom && len(member.name) <= maxKeyBytes {
				key := jsonKey{strings.Clone(member.name), member.ofFeature}
				s.indexes[key], s.keys = len(s.keys), append(s.keys, key)
			} else {
				s.otherKeys = true
			}
		}
	}
}

// indexOf first tries the member's own position, since rows mostly have the same keys in the same order.
func (s *jsonSource) indexOf(key jsonKey, position int) int {
	if position < len(s.keys) && s.keys[position] == key {
		return position
	}
	if i, ok := s.indexes[key]; ok {
		return i
	}
	return Absent
}

// nameColumns makes the header. If a feature and its properties share a key, the property keeps the name, except for "geometry".
func (s *jsonSource) nameColumns() {
	for _, key := range s.keys {
		name := key.name
		if _, shared := s.indexes[jsonKey{name, !key.ofFeature}]; shared {
			if key.ofFeature && name != "geometry" {
				name = "feature_" + name
			} else if !key.ofFeature && name == "geometry" {
				name = "property_" + name
			}
		}
		s.header = append(s.header, name)
	}
	if s.otherKeys {
		s.header = append(s.header, otherKeysColumn)
	}
}

// readMembers reads the next row. A feature's properties take the place of its type and of their wrapper.
func (s *jsonSource) readMembers() error {
	object, err := s.nextObject()
	if err == nil && !s.checked && jsonvalue.TooDeep(object) {
		err = jsonvalue.ErrTooDeep
	}
	if err != nil {
		return err
	}
	s.members, err = appendMembers(s.members[:0], object)
	if err != nil || s.wrapper == "" && !isFeature(s.members) {
		return err
	}
	own, properties := s.members[:0], ""
	for _, member := range s.members {
		member.ofFeature = true
		if member.name == "properties" {
			properties = member.value
		} else if member.name != "type" {
			own = append(own, member)
		}
	}
	s.members, err = appendMembers(own, properties)
	return err
}

func appendMembers(members []jsonMember, object string) ([]jsonMember, error) {
	if strings.HasPrefix(object, "{") {
		gjson.Parse(object).ForEachRaw(func(key, value string) bool {
			members = append(members, jsonMember{jsonKey{name: key}, value})
			return len(members) <= maxFields
		})
	}
	if len(members) > maxFields {
		return nil, errTooManyKeys
	}
	return members, nil
}

func isFeature(members []jsonMember) bool {
	typed, wrapped := false, false
	for _, member := range members {
		typed = typed || member.name == "type" && member.value == `"Feature"`
		wrapped = wrapped || member.name == "properties" || member.name == "geometry"
	}
	return typed && wrapped
}

func (s *jsonSource) next() ([]string, error) {
	for {
		if err := s.readMembers(); err != nil {
			return nil, err
		}
		if len(s.members) > 0 {
			break
		}
	}
	clear(s.fields)
	var others []byte
	for position, member := range s.members {
		if i := s.indexOf(member.jsonKey, position); i != Absent {
			s.fields[i] = jsonvalue.Text(member.value)
		} else {
			others = append(append(jsonlite.AppendQuote(append(others, ','), member.name), ':'), member.value...)
		}
	}
	if others != nil {
		if !s.otherKeys {
			return nil, errChanged
		}
		s.fields[len(s.keys)] = jsonvalue.Text("{" + string(others[1:]) + "}")
	}
	return s.fields, nil
}

package table

import (
	"context"
	"errors"
	"io"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/jsonlite"

	"github.com/pgtags/pgtags/internal/table/osmpbf"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/sql"
)

var osmHeader = []string{"osm_id", "name", "hours", "lat", "lon", "tags", "osm_tags"}

// osmSource makes rows of the named elements that have one of the mapping's keys, such as
// shop. That leaves out streets and rivers, and keeps a shop of a kind that has no tag.
type osmSource struct {
	pull     func() (*osmpbf.Element, error, bool)
	stop     func()
	location Location
	osmRow
}

// An osmRow holds the fields of one element, in the order of osmHeader.
type osmRow struct {
	tags   []string
	text   []byte
	fields []string
}

func openOSM(ctx context.Context, whole file, read *progress) source {
	s := &osmSource{location: Location{Unit: "byte"}}
	read.total = osmpbf.ProgressTotal
	extract := osmpbf.Extract{Input: whole, Size: whole.Size(), Keys: make(map[string]bool), Progress: read.done.Store}
	for key := range model.OSMTags() {
		extract.Keys[key] = true
	}
	s.pull, s.stop = iter.Pull2(extract.NamedElements(ctx))
	return s
}

func (s *osmSource) where() Location { return s.location }
func (s *osmSource) close()          { s.stop() }

func (s *osmSource) next() ([]string, error) {
	element, err, ok := s.pull()
	if !ok {
		return nil, io.EOF
	}
	if damage, ok := errors.AsType[*osmpbf.BlockError](err); ok {
		s.location, err = Location{Unit: "byte", Number: damage.Offset}, damage.Err
	}
	if err != nil {
		return nil, err
	}
	s.location = Location{Unit: element.Kind.String(), Number: element.ID}
	return s.fieldsOf(element)
}

func (s *osmRow) fieldsOf(element *osmpbf.Element) ([]string, error) {
	var ends [4]int
	s.text = strconv.AppendInt(append(append(s.text[:0], element.Kind.String()...), '/'), element.ID, 10)
	ends[0] = len(s.text)
	lat, lon, located := element.Box.Middle()
	for i, degrees := range [...]float64{lat, lon} {
		if located {
			s.text = strconv.AppendFloat(s.text, math.Round(degrees*1e7)/1e7, 'f', -1, 64) // as OpenStreetMap stores them
		}
		ends[1+i] = len(s.text)
	}
	s.mapTags(element.Tags)
	if len(s.tags) > 0 {
		s.text = sql.AppendTextArray(s.text, s.tags)
	}
	ends[3] = len(s.text)
	s.text = appendOSMTags(s.text, element.Tags)
	if !utf8.Valid(s.text) {
		return nil, errors.New("a tag is not UTF-8 text")
	}
	text := string(s.text)
	s.fields = append(s.fields[:0], text[:ends[0]], element.Get("name"), element.Get("opening_hours"),
		text[ends[0]:ends[1]], text[ends[1]:ends[2]], text[ends[2]:ends[3]], text[ends[3]:])
	return s.fields, nil
}

// mapTags puts what a place is before the cuisines that it serves.
func (s *osmRow) mapTags(pairs []osmpbf.Tag) {
	s.tags = s.tags[:0]
	for _, cuisines := range [...]bool{false, true} {
		for _, pair := range pairs {
			tagOf := model.OSMTags()[pair.Key]
			if tagOf == nil || (pair.Key == "cuisine") != cuisines {
				continue
			}
			for value := range strings.FieldsFuncSeq(pair.Value, func(r rune) bool { return r == ';' || r == ',' }) {
				tag := tagOf[strings.ReplaceAll(strings.ToLower(strings.TrimSpace(value)), " ", "_")]
				if tag != "" && !slices.Contains(s.tags, tag) {
					s.tags = append(s.tags, tag)
				}
			}
		}
	}
}

func appendOSMTags(dst []byte, pairs []osmpbf.Tag) []byte {
	before := byte('{')
	for _, pair := range pairs {
		dst = jsonlite.AppendQuote(append(jsonlite.AppendQuote(append(dst, before), pair.Key), ':'), pair.Value)
		before = ','
	}
	return append(dst, '}')
}

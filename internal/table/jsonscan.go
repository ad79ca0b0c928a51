package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/pgtags/pgtags/internal/table/geometry"
	"github.com/pgtags/pgtags/internal/table/jsonvalue"
)

// maxObjectBytes is above maxRowBytes because the outline of a park can be long.
const maxObjectBytes = 32 << 20

var errObjectTooLong = fmt.Errorf("the object is over the limit of %d MiB: a bracket or quote may not be closed", maxObjectBytes>>20)

// A wrapper is the key under which a file's only object has the list of rows, or "".
type wrapper string

const (
	geoJSONWrapper  wrapper = "features"
	overpassWrapper wrapper = "elements"
)

// A jsonScanner yields the objects that are rows, without holding what surrounds them: nothing, a list, or a wrapper.
type jsonScanner struct {
	input   jsonInput
	decoder *jsontext.Decoder
	wrapper wrapper

	started, inList bool
	items           int64  // of the list so far
	last            string // the last value read
	failed          bool
}

func newJSONScanner(text *textBuffer, rowsIn wrapper) *jsonScanner {
	s := &jsonScanner{input: jsonInput{text: text}, wrapper: rowsIn}
	s.decoder = jsontext.NewDecoder(&s.input, jsonvalue.Lenient...)
	return s
}

// jsonInput counts lines, and stops a value that is too long, since the decoder would hold all of it.
type jsonInput struct {
	text         *textBuffer
	offset, stop int64
	lines        int
	err          error
}

func (in *jsonInput) Read(buffer []byte) (int, error) {
	in.err = in.text.fill()
	if in.offset > in.stop {
		in.err = errObjectTooLong
	}
	if in.err != nil {
		return 0, in.err
	}
	if in.text.text == "" {
		return 0, io.EOF
	}
	n := copy(buffer, in.text.text)
	in.text.text, in.offset, in.lines = in.text.text[n:], in.offset+int64(n), in.lines+bytes.Count(buffer[:n], []byte("\n"))
	for rest := buffer[:n]; ; { // GeoJSON text sequences have a record separator before each feature
		i := bytes.IndexByte(rest, '\x1e')
		if i < 0 {
			return n, nil
		}
		rest[i], rest = ' ', rest[i:]
	}
}

func (s *jsonScanner) close() { s.input.text.close() }

// unread is the text from the start of the next value.
func (s *jsonScanner) unread() []byte { return bytes.TrimLeft(s.decoder.UnreadBuffer(), " \t\r\n,:") }

func (s *jsonScanner) where() Location {
	if s.failed {
		return Location{Line: 1 + s.input.lines - bytes.Count(s.unread(), []byte("\n"))}
	}
	location := Location{Line: 1 + s.input.lines - bytes.Count(s.decoder.UnreadBuffer(), []byte("\n")) - strings.Count(s.last, "\n")}
	if s.inList {
		location.Unit, location.Number = "item", s.items
	}
	return location
}

// nextObject returns io.EOF after the last row.
func (s *jsonScanner) nextObject() (string, error) {
	if !s.started {
		s.started = true
		if err := s.enterList(); err != nil {
			return "", err
		}
	}
	if s.inList && s.peek() == ']' {
		return "", s.leaveList()
	}
	s.items++
	object, err := s.readValue()
	if err == nil && object[0] != '{' {
		err = fmt.Errorf("an object should come here, not %s", excerpt(object))
	}
	return object, err
}

func (s *jsonScanner) peek() jsontext.Kind {
	s.input.stop = s.decoder.InputOffset() + maxObjectBytes
	return s.decoder.PeekKind()
}

// readToken reads a bracket or a key.
func (s *jsonScanner) readToken() (string, error) {
	s.peek()
	token, err := s.decoder.ReadToken()
	if err != nil {
		return "", s.explain(err)
	}
	return token.String(), nil
}

func (s *jsonScanner) readValue() (string, error) {
	s.peek()
	value, err := s.decoder.ReadValue()
	if err != nil {
		return "", s.explain(err)
	}
	s.last = string(value)
	switch {
	case len(value) > maxObjectBytes:
		return "", errObjectTooLong
	case !utf8.Valid(value):
		return "", errors.New("this is not UTF-8 text: pass its encoding with --encoding")
	}
	return s.last, nil
}

func (s *jsonScanner) explain(err error) error {
	s.failed = true
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case s.input.err != nil:
		return s.input.err
	case !isSyntax:
		return err
	case jsonvalue.TooDeep(string(s.unread())):
		return jsonvalue.ErrTooDeep
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the JSON is cut short, or a bracket or quote is not closed")
	}
	return fmt.Errorf("this is not JSON: %w", syntax.Err)
}

// findWrapper reports whether the file is a GeoJSON collection or an answer from Overpass, and not a place that
// merely has a key such as "features". It uses up the scanner, and leaves errors for the reading of the rows to
// report.
func (s *jsonScanner) findWrapper() wrapper {
	if s.peek() != '{' {
		return ""
	}
	var found wrapper
	for _, err := s.readToken(); err == nil && s.peek() == '"'; {
		var key, value string
		key, _ = s.readToken()
		isList := (wrapper(key) == geoJSONWrapper || wrapper(key) == overpassWrapper) && s.peek() == '['
		if isList {
			_, err = s.readToken()
		}
		if s.peek() != ']' {
			value, err = s.readValue()
		}
		switch {
		case key == "type" && value == `"FeatureCollection"`, isList && wrapper(key) == geoJSONWrapper && gjson.Get(value, "properties").Exists():
			return geoJSONWrapper
		case key == "osm3s", isList && wrapper(key) == overpassWrapper && isOSMKind(gjson.Get(value, "type").Str):
			return overpassWrapper
		case isList && err != nil: // so that the error is that of the item
			found = wrapper(key)
		}
		for isList && err == nil && s.decoder.StackDepth() > 1 {
			if s.peek() == ']' {
				_, err = s.readToken()
			} else {
				_, err = s.readValue()
			}
		}
	}
	return found
}

func (s *jsonScanner) enterList() error {
	if s.wrapper != "" {
		if _, err := s.readToken(); err != nil {
			return err
		}
		if err := s.readOtherMembers(); err != nil {
			return err
		}
	}
	s.inList = s.peek() == '['
	if !s.inList {
		return nil
	}
	_, err := s.readToken()
	return err
}

// leaveList returns io.EOF if all is well.
func (s *jsonScanner) leaveList() error {
	s.inList = false
	_, err := s.readToken()
	if err == nil && s.wrapper != "" {
		err = s.readOtherMembers()
	}
	if err == nil {
		_, err = s.readToken()
	}
	if err == nil {
		return errors.New("the end of the file should come here")
	}
	return err
}

// readOtherMembers reads the wrapper as far as its list of rows, or to its end.
func (s *jsonScanner) readOtherMembers() error {
	for {
		ends := s.peek() == '}'
		key, err := s.readToken()
		if err != nil || ends || wrapper(key) == s.wrapper && s.peek() == '[' {
			return err
		}
		value, err := s.readValue()
		if err != nil {
			return err
		}
		if err := geometry.CheckCRS(value); key == "crs" && err != nil {
			return fmt.Errorf("%w. Transform the file with: ogr2ogr -f GeoJSON -t_srs EPSG:4326 places.geojson FILE", err)
		}
		if key == "remark" && strings.Contains(value, "error") {
			return fmt.Errorf("the answer from Overpass is not whole: %.200s", value)
		}
	}
}

// Package geometry finds the position of a geometry: a point's own, or the
// middle of the box around any other shape.
package geometry

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/twpayne/go-geom/encoding/wkt"

	"github.com/pgtags/pgtags/internal/table/jsonvalue"
)

// ErrUnknown means that a text is no geometry at all.
var ErrUnknown = errors.New("it is not GeoJSON, WKT or WKB")

var errProjected = errors.New("its coordinates look projected, as metres of EPSG:3857 are. Transform them to WGS 84 (EPSG:4326), " +
	"with ST_Transform(geom, 4326) in PostGIS or ogr2ogr -t_srs EPSG:4326 for a file")

// Box surrounds points. Its zero value is empty.
type Box struct {
	filled bool
	// around is lon from 0 to 360, which is the narrower span for a shape that crosses the antimeridian.
	lat, lon, around span
}

type span struct{ low, high float64 }

func (s span) with(value float64) span { return span{min(s.low, value), max(s.high, value)} }
func (s span) middle() float64         { return (s.low + s.high) / 2 }

// Add takes in one point, in degrees.
func (b *Box) Add(lat, lon float64) {
	around := lon
	if lon < 0 {
		around += 360
	}
	if !b.filled {
		*b = Box{true, span{lat, lat}, span{lon, lon}, span{around, around}}
	}
	b.lat, b.lon, b.around = b.lat.with(lat), b.lon.with(lon), b.around.with(around)
}

// Join takes in another box.
func (b *Box) Join(other Box) {
	if other.filled {
		b.Add(other.lat.low, other.lon.low)
		b.Add(other.lat.high, other.lon.high)
		b.around = b.around.with(other.around.low).with(other.around.high)
	}
}

// Middle returns the middle of the box, unless it is empty.
func (b *Box) Middle() (lat, lon float64, ok bool) {
	if b.lon.high-b.lon.low > 180 && b.around.high-b.around.low < 180 {
		return b.lat.middle(), math.Remainder(b.around.middle(), 360), true
	}
	return b.lat.middle(), b.lon.middle(), b.filled
}

// Parse reads GeoJSON, WKT, or WKB in hexadecimal, also with the extensions of PostGIS.
func Parse(text string) (Box, error) {
	var box Box
	var err error
	text = strings.TrimPrefix(strings.TrimSpace(text), `\x`)
	switch {
	case box.addUsualPoint(text):
	case strings.HasPrefix(text, "{") && jsonvalue.Valid(text):
		shape := gjson.Parse(text)
		err = cmp.Or(checkWrittenSRID(shape.Get("crs.properties.name").Str), box.addGeoJSON(shape))
	case strings.HasPrefix(text, "0"):
		err = box.addHex(text)
	default:
		err = cmp.Or(checkWrittenSRID(text), box.addWKT(text))
	}
	inRange := box.lat.low >= -90 && box.lat.high <= 90 && box.lon.low >= -180 && box.lon.high <= 180
	switch {
	case err != nil || inRange:
	case max(-box.lat.low, box.lat.high, -box.lon.low, box.lon.high) > 360:
		err = errProjected
	default:
		err = errors.New("its coordinates must be longitude, then latitude, in WGS 84 degrees")
	}
	return box, err
}

// addUsualPoint is a short cut for the GeoJSON that most programs write.
func (b *Box) addUsualPoint(text string) bool {
	text, opened := strings.CutPrefix(text, `{"type":"Point","coordinates":[`)
	text, closed := strings.CutSuffix(text, "]}")
	lon, lat, _ := strings.Cut(text, ",")
	return opened && closed && b.addWritten(lat, lon) == nil
}

func (b *Box) addHex(text string) error {
	data, err := hex.DecodeString(text)
	if err != nil {
		return ErrUnknown
	}
	return b.addWKB(bytes.NewBuffer(data), 0)
}

func (b *Box) addGeoJSON(shape gjson.Result) error {
	if coordinates := shape.Get("coordinates"); coordinates.IsArray() {
		return b.addCoordinates(coordinates)
	}
	if parts := shape.Get("geometries"); parts.IsArray() {
		for part := range parts.Values() {
			if err := b.addGeoJSON(part); err != nil {
				return err
			}
		}
		return nil
	}
	for _, keys := range pointKeys {
		lat, lon := shape.Get(keys[0]), shape.Get(keys[1])
		switch {
		case !lat.Exists() || !lon.Exists():
		case lat.String() == "" || lon.String() == "":
			return nil
		default:
			return b.addWritten(lat.String(), lon.String())
		}
	}
	return ErrUnknown
}

// pointKeys are the latitude and longitude of a point in GeoParquet's native encoding, and in the APIs for places.
var pointKeys = [][2]string{
	{"y", "x"}, {"latitude", "longitude"}, {"lat", "lng"}, {"lat", "lon"}, {"location.lat", "location.lng"}, {"main.latitude", "main.longitude"},
}

func (b *Box) addCoordinates(list gjson.Result) error {
	var axes [3]gjson.Result
	count := 0
	for item := range list.Values() {
		if !item.IsArray() {
			axes[min(count, 2)], count = item, count+1
		} else if err := b.addCoordinates(item); err != nil {
			return err
		}
	}
	switch {
	case count == 1:
		return errors.New("a point has only one coordinate")
	case axes[0].Type == gjson.Null || axes[1].Type == gjson.Null:
		return nil
	}
	// Some exports put the numbers in quotes.
	return b.addWritten(strings.Trim(axes[1].Raw, `"`), strings.Trim(axes[0].Raw, `"`))
}

func (b *Box) addWritten(latText, lonText string) error {
	lat, latErr := strconv.ParseFloat(latText, 64)
	lon, lonErr := strconv.ParseFloat(lonText, 64)
	if latErr != nil || lonErr != nil {
		return errors.New("a coordinate is not a number")
	}
	b.Add(lat, lon)
	return nil
}

// wktStart has the prefix of PostGIS, which the library does not read.
var wktStart = regexp.MustCompile(`(?i)^(SRID=\d+;)?\s*(?:(?:multi)?(?:point|linestring|polygon)|geometrycollection)[\sZM]*(?:\(|empty)`)

func (b *Box) addWKT(text string) error {
	start := wktStart.FindStringSubmatch(text[:min(len(text), 100)])
	if start == nil {
		return ErrUnknown
	}
	depth := 0
	for _, c := range []byte(text) {
		switch c {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth > maxDepth {
			return errTooDeep
		}
	}
	shape, err := wkt.Unmarshal(text[len(start[1]):])
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n") // the other lines repeat the text
		return fmt.Errorf("it is not valid WKT: %s", cause)
	}
	b.addShape(shape)
	return nil
}

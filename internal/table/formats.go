package table

import (
	"fmt"
	"regexp"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

type format int

const (
	delimitedFormat format = iota
	jsonFormat
	parquetFormat
	osmFormat
	zipFormat // also a workbook of Excel
)

// jsonStart matches an object with a key, or a list of objects. The title line of a CSV file looks like neither.
var jsonStart = regexp.MustCompile(`^[\s\x1e]*((\[\s*)?\{\s*["}]|\[\s*\]\s*$)`)

func detectFormat(start string) format {
	switch {
	case strings.HasPrefix(start, "PAR1") && strings.Contains(start, "\x00"):
		return parquetFormat
	case len(start) > 4 && strings.HasPrefix(start[4:], "\x0a\x09OSMHeader"):
		return osmFormat
	case strings.HasPrefix(start, "PK\x03\x04"):
		return zipFormat
	case jsonStart.MatchString(start):
		return jsonFormat
	}
	return delimitedFormat
}

// An otherFormat is one that is not read. Its advice has a %s for the file.
type otherFormat struct{ name, advice string }

const convertWithGDAL = "convert it with: ogr2ogr -f GeoJSON -t_srs EPSG:4326 places.geojson %s"

var (
	shapefile      = otherFormat{"a Shapefile", convertWithGDAL}
	kmz            = otherFormat{"KML", convertWithGDAL}
	oldSpreadsheet = otherFormat{"a workbook of Excel 97-2003, or one with a password", "save %s as .xlsx without a password, or as CSV"}
	openDocument   = otherFormat{"an OpenDocument spreadsheet", "save %s as .xlsx or CSV"}

	xmlRoot    = regexp.MustCompile(`(?s)^\s*(?:<\?.*?\?>\s*|<!--.*?-->\s*)*<(?:\w+:)?(\w+)`)
	xmlFormats = map[string]otherFormat{
		"kml":               kmz,
		"gpx":               {"GPX", convertWithGDAL + " waypoints"},
		"FeatureCollection": {"GML", convertWithGDAL},
		"osm":               {"OpenStreetMap's XML", "convert it with: osmium cat -o places.osm.pbf %s"},
	}
	binaryFormats = map[string]otherFormat{
		"SQLite format 3\x00": {"a GeoPackage or another SQLite database", convertWithGDAL},
		"\x00\x00\x27\x0a":    shapefile,
		"fgb\x03":             {"FlatGeobuf", convertWithGDAL},
		"\xd0\xcf\x11\xe0":    oldSpreadsheet,
	}
)

func findOtherFormat(start string) (otherFormat, bool) {
	for magic, other := range binaryFormats {
		if strings.HasPrefix(start, magic) {
			return other, true
		}
	}
	if root := xmlRoot.FindStringSubmatch(start[:min(len(start), 4096)]); root != nil {
		other, found := xmlFormats[root[1]]
		return other, found
	}
	return otherFormat{}, false
}

// isBinary reports whether a file is one that has no encoding.
func isBinary(start string) bool {
	_, other := findOtherFormat(start)
	return other || detectFormat(start) > jsonFormat
}

func (f otherFormat) refuse(path string) error {
	return fmt.Errorf("this is %s, which is not read: %s", f.name, fmt.Sprintf(f.advice, shellescape.Quote(path)))
}

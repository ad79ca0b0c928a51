package geometry

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
)

// An SRIDError is the SRID of a geometry whose coordinates are not known to be degrees.
type SRIDError int

func (e SRIDError) Error() string {
	return fmt.Sprintf("it has SRID %d, not WGS 84 degrees: use ST_Transform(…, 4326)", int(e))
}

// inDegrees lists 0 for an unknown SRID, WGS 84, and the usual datums that lie within a few metres of it, such as ETRS89 and NAD83.
var inDegrees = []int{0, 4326, 4979, 4167, 4171, 4258, 4269, 4283, 4490, 4612, 4617, 4674, 6318, 6668, 7844}

func checkSRID(srid int) error {
	if slices.Contains(inDegrees, srid) {
		return nil
	}
	return SRIDError(srid)
}

// writtenSRID matches the prefix of PostGIS's WKT, and the name of a "crs" in GeoJSON.
var writtenSRID = regexp.MustCompile(`(?i)^(?:SRID=|(?:urn:ogc:def:crs:)?EPSG::?)(\d{1,9})`)

func checkWrittenSRID(text string) error {
	match := writtenSRID.FindStringSubmatch(text)
	if match == nil {
		return nil
	}
	srid, _ := strconv.Atoi(match[1]) // it is a few digits
	return checkSRID(srid)
}

// CheckCRS refuses the "crs" of GeoJSON if it names a system that is not in degrees.
func CheckCRS(crs string) error {
	if srid, other := errors.AsType[SRIDError](checkWrittenSRID(gjson.Get(crs, "properties.name").Str)); other {
		return fmt.Errorf("its coordinates look projected: they are in EPSG:%d, not in WGS 84 degrees", int(srid))
	}
	return nil
}

var postGISStart = regexp.MustCompile(`^01[01][0-9A-F]0000[02468ACE]0[0-9A-F]{8}`)

// IsPostGIS reports whether a text is a geometry as PostGIS prints it, whatever its SRID and shape.
func IsPostGIS(text string) bool {
	if !postGISStart.MatchString(text) {
		return false
	}
	_, err := Parse(text)
	return !errors.Is(err, ErrUnknown) && !errors.Is(err, errCutShort)
}

package vectorize

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/pgtags/pgtags/vectorize/geo"
)

// Place is what the model is told about one place. Make one with NewPlace.
// Places with the same inputs compare equal.
type Place struct {
	Name, Hours string
	Lat, Lon    float64 // in degrees; both 0 unless HasPosition
	HasPosition bool
	Culture     geo.Country // 0 is the place's own country
	Own         OwnCulture
	// CultureText is the culture as it was given. Only a model can tell what that means, so
	// OwnCultures.Resolve checks it, and leaves either Culture, or Own and its name.
	CultureText string
}

// InputError is an argument that no place can have, and what to do about it.
type InputError struct {
	Message, Hint string
}

func (e *InputError) Error() string { return e.Message }

// NewPlace checks the inputs of one place. A nil coordinate is unknown, and the
// place has a position only as [IsPosition] says. Any error is an *InputError.
func NewPlace(name, hours string, lat, lon *float64, culture string) (Place, error) {
	if err := cmp.Or(checkProjected("lat", lat), checkProjected("lon", lon), checkCoordinate("lat", lat, 90), checkCoordinate("lon", lon, 180)); err != nil {
		return Place{}, err
	}
	place := Place{Name: name, Hours: hours}
	place.SetCulture(culture)
	if len(place.CultureText) > MaxCultureBytes {
		return Place{}, &InputError{
			Message: fmt.Sprintf("culture %.40q… is longer than %d bytes", place.CultureText, MaxCultureBytes), Hint: "Check that it is the right column.",
		}
	}
	if IsPosition(lat, lon) {
		place.Lat, place.Lon, place.HasPosition = *lat, *lon, true
	}
	return place, nil
}

// SetCulture replaces the culture with one that is yet to be resolved. Blank is none.
func (p *Place) SetCulture(text string) {
	p.CultureText = strings.TrimSpace(text)
	p.Culture, p.Own = geo.CountryOfCulture(p.CultureText), OwnCulture{}
}

// IsPosition reports whether both coordinates are known. Exactly 0, 0 is not a position:
// it lies in open sea, and is what geocoders and exports write when they have none.
func IsPosition(lat, lon *float64) bool {
	return lat != nil && lon != nil && (*lat != 0 || *lon != 0)
}

// Blank reports whether the name has no character that can be seen. Such a place gets no answer.
func (p Place) Blank() bool {
	return !strings.ContainsFunc(p.Name, isVisible)
}

func isVisible(r rune) bool {
	const blankBraille = '\u2800'
	if r <= unicode.MaxASCII {
		return r > ' ' && r < unicode.MaxASCII
	}
	return r != blankBraille &&
		!unicode.In(r, unicode.White_Space, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// Clone returns a copy that does not keep the text around its name and hours in memory.
func (p Place) Clone() Place {
	p.Name, p.Hours, p.CultureText = strings.Clone(p.Name), strings.Clone(p.Hours), strings.Clone(p.CultureText)
	return p
}

// checkProjected refuses a number that is too large for degrees on either axis.
func checkProjected(axis string, value *float64) error {
	if value == nil || !(math.Abs(*value) > 360 && math.Abs(*value) < 1e10) {
		return nil
	}
	return &InputError{
		Message: fmt.Sprintf("%s %s is out of range: it must be in degrees", axis, strconv.FormatFloat(*value, 'f', -1, 64)),
		Hint: "The coordinates look projected, as metres of EPSG:3857 are. Transform them to WGS 84 (EPSG:4326), " +
			"with ST_Transform(geom, 4326) in PostGIS or ogr2ogr -t_srs EPSG:4326 for a file.",
	}
}

func checkCoordinate(axis string, degrees *float64, limit float64) error {
	if degrees == nil || math.Abs(*degrees) <= limit {
		return nil
	}
	return &InputError{
		Message: fmt.Sprintf("%s %v is out of range: it must be from %v to %v", axis, *degrees, -limit, limit),
		Hint:    "The two may be swapped: lat comes first and lon second, both in degrees.",
	}
}

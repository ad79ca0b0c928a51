package vectorize

import (
	"errors"
	"fmt"
	"math"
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
}

// InputError is an argument that no place can have, and what to do about it.
type InputError struct {
	Message, Hint string
}

func (e *InputError) Error() string { return e.Message }

// NewPlace checks the inputs of one place. A nil coordinate is unknown, and the
// place has a position only as [IsPosition] says. Any error is an *InputError.
func NewPlace(name, hours string, lat, lon *float64, culture string) (Place, error) {
	if err := checkCoordinate("lat", lat, 90); err != nil {
		return Place{}, err
	}
	if err := checkCoordinate("lon", lon, 180); err != nil {
		return Place{}, err
	}
	country, err := geo.ParseCulture(culture)
	if unknown, ok := errors.AsType[*geo.CultureError](err); ok {
		return Place{}, &InputError{Message: unknown.Error(), Hint: unknown.Hint}
	}
	place := Place{Name: name, Hours: hours, Culture: country}
	if IsPosition(lat, lon) {
		place.Lat, place.Lon, place.HasPosition = *lat, *lon, true
	}
	return place, nil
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
	p.Name, p.Hours = strings.Clone(p.Name), strings.Clone(p.Hours)
	return p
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

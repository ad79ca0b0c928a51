package table

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/width"

	"github.com/pgtags/pgtags/internal/table/geometry"
)

// ParseCoordinate reads a value of Lat or Lon, which may be missing. It does not check the range.
func ParseCoordinate(axis Column, text string) (degrees float64, found bool, err error) {
	text = strings.TrimSpace(text)
	if isMissingNumber(text) {
		return 0, false, nil
	}
	degrees, found = parseDegrees(text)
	if !found {
		return 0, false, fmt.Errorf("%s %s is not a number of degrees, such as -12.345", axis, excerpt(text))
	}
	return degrees, true, nil
}

// ParseGeometry gives the position of a value of Geometry, which may be missing or empty.
func ParseGeometry(text string) (lat, lon float64, found bool, err error) {
	if isMissingNumber(strings.TrimSpace(text)) {
		return 0, 0, false, nil
	}
	box, err := geometry.Parse(text)
	if err != nil {
		return 0, 0, false, fmt.Errorf("geometry %s: %w", excerpt(text), err)
	}
	lat, lon, found = box.Middle()
	return lat, lon, found, nil
}

func isMissingNumber(text string) bool {
	return text == "" || (text[0] < '-' || text[0] > '9') &&
		slices.ContainsFunc(missingNumbers, func(word string) bool { return strings.EqualFold(text, word) })
}

// missingNumbers are how databases, R, pandas and spreadsheets write one.
var missingNumbers = []string{null, "null", "NA", "n/a", "NaN", "None", "<NA>", "#N/A"}

// No coordinate reaches a thousand, so a comma in one can only be a decimal comma.
var plainNumber = strings.NewReplacer(",", ".", "−", "-")

func parseDegrees(text string) (float64, bool) {
	degrees, err := strconv.ParseFloat(text, 64)
	if err != nil {
		degrees, err = strconv.ParseFloat(plainNumber.Replace(width.Fold.String(text)), 64)
	}
	return degrees, err == nil
}

package table

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/pgtags/pgtags/vectorize/geo"
)

// A pairOrder says how a column holds both coordinates, as in "(41.9, -87.6)". It is also the key that gives such a column in [Names].
type pairOrder string

const (
	noPair   pairOrder = ""
	latFirst pairOrder = "latlon"
	lonFirst pairOrder = "lonlat"
)

var (
	// orderOfKey has the names of columns that tell their order.
	orderOfKey = map[string]pairOrder{
		"latlon": latFirst, "latlng": latFirst, "latlong": latFirst, "latitudelongitude": latFirst,
		"lonlat": lonFirst, "lnglat": lonFirst, "longlat": lonFirst, "longitudelatitude": lonFirst,
	}
	pairKeys = slices.Concat(positionKeys, []string{"coords", "geolocation", "geocode", "geopoint", "geopoint2d", "gps", "point", "location1"})

	pairNumbers = `([-+−]?\d{1,3}(?:\.\d+)?)°?(?:\s*[,;]\s*|\s+)([-+−]?\d{1,3}(?:\.\d+)?)°?`
	// Open-data portals put an address on the lines before the brackets.
	writtenPair = regexp.MustCompile(`(?s)^\s*(?:(?:.*\n)?\(\s*` + pairNumbers + `\s*\)|\[\s*` + pairNumbers + `\s*\]|` + pairNumbers + `)\s*$`)
)

func cutPair(text string) (first, second float64, ok bool) {
	const longest = 1 << 10
	if len(text) > longest {
		return 0, 0, false
	}
	match := writtenPair.FindStringSubmatch(text)
	if match == nil {
		return 0, 0, false
	}
	numbers := slices.DeleteFunc(match[1:], func(number string) bool { return number == "" })
	first, _ = parseDegrees(numbers[0]) // the pattern has checked them
	second, _ = parseDegrees(numbers[1])
	return first, second, true
}

// isPair wants a decimal point, since "12, 3" may be a house and its floor.
func isPair(text string) bool {
	_, _, ok := cutPair(text)
	return ok && strings.Contains(text, ".")
}

// readPair gives the position in a value of a column of pairs. Other text is an error if the user named the
// column, and otherwise taken for an address.
func (f *field) readPair(text string) (lat, lon float64, found bool, err error) {
	lat, lon, found = cutPair(text)
	if f.order == lonFirst {
		lat, lon = lon, lat
	}
	if !found && !f.sampled && !isMissingNumber(strings.TrimSpace(text)) {
		err = fmt.Errorf("%s is not a pair of degrees, such as 12.345, -6.789", excerpt(text))
	}
	return lat, lon, found, err
}

// findPair looks for a column of pairs, if the table has no other position. note is a warning for the user.
func (s *sampledSource) findPair(cs *Columns) (note string, err error) {
	if cs.has(Geometry) || cs.has(Lat) || cs.fields[Lat].given || cs.fields[Geometry].given {
		return "", nil
	}
	for index, name := range cs.header {
		key := strings.NewReplacer(",", "", "/", "").Replace(headerKey(name))
		order := orderOfKey[key]
		if order == noPair && !slices.Contains(pairKeys, key) || !s.anyFirstRow(index, isPair) {
			continue
		}
		if order == noPair {
			order, note, err = s.guessOrder(index, name)
		}
		cs.fields[Geometry] = field{index: index, sampled: true, order: order}
		return note, err
	}
	return "", nil
}

// guessOrder goes by the range of the first rows or, where both orders are in range, by which puts them on land.
func (s *sampledSource) guessOrder(index int, name string) (order pairOrder, note string, err error) {
	var inRange, onLand [2]int // with the latitude first, and second
	rows, example := 0, ""
	for _, row := range s.waiting {
		if row.err != nil || !isPair(row.fields[index]) {
			continue
		}
		rows, example = rows+1, cmp.Or(example, row.fields[index])
		first, second, _ := cutPair(row.fields[index])
		for i, at := range [2][2]float64{{first, second}, {second, first}} {
			if math.Abs(at[0]) > 90 || math.Abs(at[1]) > 180 {
				continue
			}
			const antarctica = -60
			inRange[i]++
			if at[0] > antarctica && geo.Locate(at[0], at[1]) != 0 {
				onLand[i]++
			}
		}
	}
	advice := fmt.Sprintf("pass --column %s=%[3]q if the latitude comes first, or --column %[2]s=%[3]q if the longitude does", latFirst, lonFirst, name)
	for i, order := range [2]pairOrder{latFirst, lonFirst} {
		if inRange[i] == rows && 2*inRange[1-i] < rows {
			return order, "", nil
		}
		if 4*onLand[i] > 5*onLand[1-i] && 2*onLand[i] >= rows {
			return order, fmt.Sprintf("the order in column %s is in doubt, and was read as %s, which puts the places on land: %s",
				excerpt(name), [2]string{"lat, lon", "lon, lat"}[i], advice), nil
		}
	}
	return noPair, "", &ColumnError{fmt.Errorf("the order in column %s is in doubt: %s could be lat, lon or lon, lat", excerpt(name), excerpt(example)), "; " + advice}
}

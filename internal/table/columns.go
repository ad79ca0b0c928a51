package table

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// Column is one of the things that a table can say about a place.
type Column int

// The columns. Geometry gives the position of rows that lack Lat or Lon.
const (
	Name Column = iota
	Hours
	Lat
	Lon
	Culture
	Tags
	Unlabelled
	Geometry
	Rejected
	Undecided
	columnCount
)

const (
	overtureNames    = "names"
	foursquareLabels = "fsqcategorylabels"
)

// spellings has each column's own name, and then groups of synonyms in falling order of preference, as headerKey
// gives them. "country" is no synonym of culture, since a culture makes the model ignore the position.
var spellings = [columnCount][][]string{
	Name: {
		{"name"}, {"placename", "businessname", "venuename", "poiname", "storename", "primaryname", "namesprimary", "title"},
		{overtureNames}, {"displaynametext"},
		{"restaurantname", "shopname", "hotelname", "facilityname", "establishmentname", "locationname", "sitename"},
		{"nom", "nombre", "nome", "naam", "nazwa", "название", "名称", "店名", "店舗名", "施設名"},
	},
	Hours: {{"hours"}, {
		"openinghours", "openhours", "openingtimes", "businesshours", "operatinghours", "hoursofoperation",
		"regularopeninghours", "openinghoursspecification",
	}, {"regularopeninghoursperiods", "openinghoursperiods"}, {"öffnungszeiten", "horaires", "horario", "orari", "営業時間"}},
	Lat: {
		{"lat"}, {"latitude"}, {"locationlatitude", "locationlat", "geometrylocationlat", "coordinateslatitude"},
		{"@lat", "breitengrad", "latitud", "latitudine", "широта", "緯度"},
	},
	Lon: {
		{"lon"}, {"longitude", "lng", "long"}, {"locationlongitude", "locationlng", "locationlon", "geometrylocationlng", "coordinateslongitude"},
		{"@lon", "längengrad", "longitud", "longitudine", "долгота", "経度"},
	},
	Culture:    {{"culture"}},
	Tags:       {{"tags"}, {foursquareLabels}, {"tag", "categories", "category", "labels", "label"}, {"taxonomyprimary"}, {"categoriesprimary"}, {"taxonomy"}},
	Unlabelled: {{"unlabelled"}, {"unlabeled"}},
	Geometry:   {{"geometry"}, {"geom"}, {"thegeom"}, {"wkbgeometry"}, {"wkt"}},
	Rejected:   {{"rejected_tags"}, {"rejectedtags"}},
	Undecided:  {{"undecided_tags"}, {"undecidedtags"}},
}

var columnOfKey = func() map[string]Column {
	columns := map[string]Column{}
	for c := range columnCount {
		for _, key := range slices.Concat(spellings[c]...) {
			columns[key] = c
		}
	}
	return columns
}()

func (c Column) String() string { return spellings[c][0][0] }

// Absent is the index of a column that a table does not have.
const Absent = -1

// Names says what a table calls some of the columns, as in {"name": "Firma"}. A value
// may go on into JSON, as "location.lat" does. A blank one means that there is no such column.
type Names map[string]string

// Validate reports a key that is not a column's own name.
func (n Names) Validate() error {
	var known []string
	for c := range columnCount {
		known = append(known, c.String())
	}
	known = append(known, string(latFirst), string(lonFirst))
	for _, key := range slices.Sorted(maps.Keys(n)) {
		if !slices.Contains(known, key) {
			return fmt.Errorf("%s is not one of %s", excerpt(key), strings.Join(known, ", "))
		}
	}
	return nil
}

// Columns says where each column is among the fields of a row.
type Columns struct {
	header []string
	fields [columnCount]field
}

type field struct {
	index int
	path  string // within the field's JSON
	given bool   // by Names
	err   error  // if the column is ambiguous, or has the wrong type

	order    pairOrder // of a Geometry that is a pair of numbers
	sampled  bool      // chosen for what the first rows hold
	synonyms []field   // other fields that could be the column, the best first
}

// filledSynonym returns the best synonym that has a value in a row, or nil.
func (f *field) filledSynonym(fields []string) *field {
	for i := range f.synonyms {
		if isFilled(fields[f.synonyms[i].index]) {
			return &f.synonyms[i]
		}
	}
	return nil
}

func (f *field) reads(index int) bool {
	return f.index == index || slices.ContainsFunc(f.synonyms, func(other field) bool { return other.index == index })
}

// Index returns the place of a column in the header, or Absent. It fails if several fields match equally well.
func (cs *Columns) Index(c Column) (int, error) { return cs.fields[c].index, cs.fields[c].err }

// Whole reports whether a column is all of a field, and not a part of its JSON.
func (cs *Columns) Whole(c Column) bool { return cs.has(c) && cs.fields[c].path == "" }

// Path gives the keys by which a column is a part of a field's JSON, as in "location.lat".
func (cs *Columns) Path(c Column) string { return cs.fields[c].path }

func (cs *Columns) has(c Column) bool { return cs.fields[c].index != Absent }

// FindColumns matches a header. It fails unless the inputs of a place are clear.
func FindColumns(header []string, names Names) (*Columns, error) {
	cs, err := matchColumns(header, names)
	if err != nil {
		return nil, err
	}
	return cs.checked()
}

func matchColumns(header []string, names Names) (*Columns, error) {
	cs := &Columns{header: header}
	keys := headerKeys(header)
	for c := range columnCount {
		if name, given := names[c.String()]; given {
			found, err := findGiven(header, name)
			if err != nil {
				return nil, err
			}
			cs.fields[c] = found
			if cs.Whole(c) {
				keys[found.index] = ""
			}
		}
	}
	for _, order := range []pairOrder{latFirst, lonFirst} {
		name := names[string(order)]
		if name == "" {
			continue
		}
		found, err := findGiven(header, name)
		if err != nil {
			return nil, err
		}
		found.order = order
		cs.fields[Geometry] = found
	}
	for c := range columnCount {
		if !cs.fields[c].given {
			cs.fields[c] = cs.match(c, keys, spellings[c])
		}
	}
	cs.settlePosition(keys)
	return cs, nil
}

func (cs *Columns) checked() (*Columns, error) {
	for _, c := range []Column{Name, Hours, Lat, Lon, Culture, Geometry} {
		if err := cs.fields[c].err; err != nil {
			return nil, err
		}
	}
	switch {
	case !cs.has(Name):
		return nil, cs.missing(Name)
	case cs.has(Lat) == cs.has(Lon):
		return cs, nil
	case cs.has(Lat):
		return nil, cs.missing(Lon)
	}
	return nil, cs.missing(Lat)
}

// settlePosition chooses between coordinates and a geometry.
func (cs *Columns) settlePosition(keys []string) {
	lat, lon, geometry := &cs.fields[Lat], &cs.fields[Lon], &cs.fields[Geometry]
	switch {
	case lat.given || lon.given:
		if !geometry.given {
			*geometry = field{index: Absent}
		}
	case geometry.given && cs.has(Geometry), cs.has(Geometry) && cs.has(Lat) != cs.has(Lon):
		*lat, *lon = field{index: Absent}, field{index: Absent}
	case !cs.has(Geometry) && !cs.has(Lat) && !cs.has(Lon) && slices.Contains(keys, "x") && slices.Contains(keys, "y"):
		// Only as a pair: alone, x is as likely a row number or an account.
		*lat, *lon = cs.match(Lat, keys, [][]string{{"y"}}), cs.match(Lon, keys, [][]string{{"x"}})
	}
}

func (cs *Columns) match(c Column, keys []string, groups [][]string) field {
	var matches []field
	for _, group := range groups {
		stronger := len(matches)
		for i, key := range keys {
			if !slices.Contains(group, key) {
				continue
			}
			found := field{index: i}
			if key == overtureNames {
				found.path = "primary"
			}
			matches = append(matches, found)
		}
		if stronger == 0 && len(matches) > 1 {
			first, second := matches[0].index, matches[1].index
			cause := fmt.Errorf("columns %d (%s) and %d (%s) could both be %s: call only one of them %q",
				first+1, excerpt(cs.header[first]), second+1, excerpt(cs.header[second]), c, c.String())
			return field{index: Absent, err: &ColumnError{cause, ", or choose with --column"}}
		}
	}
	if len(matches) == 0 {
		return field{index: Absent}
	}
	matches[0].synonyms = matches[1:]
	return matches[0]
}

func findGiven(header []string, name string) (field, error) {
	found := field{index: Absent, given: true}
	if name == "" {
		return found, nil
	}
	found.index = IndexOf(header, name)
	if found.index == Absent {
		name, found.path, _ = strings.Cut(name, ".")
		found.index = IndexOf(header, name)
	}
	if found.index == Absent {
		return found, noColumnError(name, header)
	}
	return found, nil
}

// IndexOf finds a name in a header: as it is written, or else in any case and spacing.
func IndexOf(header []string, name string) int {
	if i := slices.Index(header, name); i >= 0 {
		return i
	}
	key := headerKey(name)
	return slices.IndexFunc(header, func(other string) bool { return key != "" && headerKey(other) == key })
}

// countKnown says how many of our columns a row names, if it is a header.
func countKnown(header []string, names Names) int {
	known := map[string]bool{}
	for _, name := range header {
		if c, ok := columnOfKey[headerKey(name)]; ok {
			known[c.String()] = true
		}
	}
	for column, name := range names {
		if found, _ := findGiven(header, name); found.index == Absent {
			delete(known, column)
		} else {
			known[column] = true
		}
	}
	return len(known)
}

func headerKeys(header []string) []string {
	keys := make([]string, len(header))
	for i, name := range header {
		keys[i] = headerKey(name)
	}
	return keys
}

// headerKey makes "Opening Hours" and "opening_hours" the same.
func headerKey(name string) string {
	const longestName = 256
	name = strings.TrimSpace(name)
	if len(name) > longestName {
		return ""
	}
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == '.' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// A ColumnError says that a column is missing or ambiguous, and how a flag would mend that.
type ColumnError struct {
	// Cause is the message for those who have no command line.
	Cause  error
	advice string
}

func (e *ColumnError) Error() string { return e.Cause.Error() + e.advice }

func (cs *Columns) missing(c Column) error {
	return &ColumnError{noColumnError(c.String(), cs.header), fmt.Sprintf("; if it has another name, pass --column %s=NAME", c)}
}

func noColumnError(name string, header []string) error {
	names := make([]string, len(header))
	for i, other := range header {
		names[i] = fmt.Sprintf("%.100s", other)
	}
	return fmt.Errorf("there is no column %s among %q", excerpt(name), strings.Join(names, ", "))
}

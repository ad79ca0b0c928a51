// Package geo finds the country of a position, or of a culture's name, offline.
//
// The borders are those of country-coder 6.0.0 (borders.json, unchanged; see
// borders.LICENSE). They include coastal waters, and a territory counts as the
// state that it belongs to. The tables are built on first use, and everything
// here is safe for concurrent use.
package geo

import (
	_ "embed"
	"encoding/json"
	"slices"
	"sync"
)

// Country holds the two ASCII letters of an ISO 3166-1 code. Zero is no country.
type Country uint16

// String returns the code, such as "JP", or "" for no country.
func (c Country) String() string {
	if c == 0 {
		return ""
	}
	return string([]byte{byte(c >> 8), byte(c)})
}

// Countries lists, in order, every country that Locate and ParseCulture can return.
func Countries() []Country {
	return slices.Clone(atlas().countries)
}

func countryOf(code string) Country {
	if len(code) != 2 {
		return 0
	}
	return Country(code[0])<<8 | Country(code[1])
}

//go:embed borders.json
var bordersJSON []byte

// region is a GeoJSON feature of borders.json.
type region struct {
	Properties struct {
		Alpha2 string `json:"iso1A2"`
		Alpha3 string `json:"iso1A3"`
		Name   string `json:"nameEn"`
		State  string `json:"country"` // set on territories only
		Level  string `json:"level"`   // set on groups of countries, among others
	} `json:"properties"`
	Geometry struct {
		Polygons []polygon `json:"coordinates"`
	} `json:"geometry"`
}

// polygon is a closed outer ring followed by its holes. A point is {lon, lat}.
type polygon [][][2]float64

func (r *region) country() Country {
	switch {
	case r.Properties.State != "":
		return countryOf(r.Properties.State)
	case r.Properties.Level == "union", r.Properties.Level == "unitedNations":
		return 0
	}
	return countryOf(r.Properties.Alpha2)
}

type tables struct {
	grid      *grid
	names     map[string]Country
	countries []Country
}

var atlas = sync.OnceValue(func() *tables {
	regions := readRegions()
	var countries []Country
	for i := range regions {
		if country := regions[i].country(); country != 0 {
			countries = append(countries, country)
		}
	}
	slices.Sort(countries)
	return &tables{grid: newGrid(regions), names: indexNames(regions), countries: slices.Compact(countries)}
})

func readRegions() []region {
	var borders struct {
		Regions []region `json:"features"`
	}
	if err := json.Unmarshal(bordersJSON, &borders); err != nil {
		panic("geo: the embedded borders.json is damaged: " + err.Error())
	}
	return borders.Regions
}

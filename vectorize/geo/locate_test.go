package geo

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestLocate(t *testing.T) {
	for _, c := range []struct {
		place    string
		lat, lon float64
		want     string
	}{
		{"Tokyo", 35.68, 139.77, "JP"},
		{"Hanoi", 21.03, 105.85, "VN"},
		{"Paris", 48.86, 2.35, "FR"},
		{"Réunion, a territory", -20.88, 55.45, "FR"},
		{"Maseru, in an enclave", -29.32, 27.50, "LS"},
		{"St Peter's Square", 41.9022, 12.4568, "VA"},
		{"Detroit", 42.335, -83.05, "US"},
		{"Windsor, across the river", 42.31, -83.03, "CA"},
		{"Fiji, at 180° east", -16.8, 180, "FJ"},
		{"Fiji, at 180° west", -16.8, -180, "FJ"},
		{"South Pole", -90, 0, "AQ"},
		{"North Pole", 90, 0, ""},
		{"Gulf of Guinea", 0, 0, ""},
		{"out of range", 139.77, 35.68, ""},
		{"NaN", math.NaN(), 0, ""},
	} {
		if got := Locate(c.lat, c.lon).String(); got != c.want {
			t.Errorf("%s: got %q, want %q", c.place, got, c.want)
		}
	}
}

// locateByScan casts a ray at every polygon.
func locateByScan(regions []region, lat, lon float64) Country {
	for i := range regions {
		for _, rings := range regions[i].Geometry.Polygons {
			inside := false
			for _, ring := range rings {
				for j := 1; j < len(ring); j++ {
					a, b := ring[j-1], ring[j]
					if (a[1] > lat) != (b[1] > lat) && lon < a[0]+(lat-a[1])*(b[0]-a[0])/(b[1]-a[1]) {
						inside = !inside
					}
				}
			}
			if inside {
				return regions[i].country()
			}
		}
	}
	return 0
}

func TestGridAgreesWithAScanOfAllPolygons(t *testing.T) {
	regions := readRegions()
	var corners [][2]float64
	for i := range regions {
		for _, rings := range regions[i].Geometry.Polygons {
			corners = append(corners, slices.Concat(rings...)...)
		}
	}
	countries := Countries()
	random := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		corner, spread := corners[random.IntN(len(corners))], math.Pow(10, 1-4*random.Float64())
		lat, lon := corner[1]+spread*random.NormFloat64(), corner[0]+spread*random.NormFloat64()
		if random.IntN(4) == 0 { // on the line between two rows
			lat = math.Round(lat*cellsPerDegree) / cellsPerDegree
		}
		if math.Abs(lon) > 179.9999 {
			continue
		}
		got, want := Locate(lat, lon), locateByScan(regions, lat, lon)
		if got != want || got != 0 && !slices.Contains(countries, got) {
			t.Fatalf("%v, %v: got %q, want %q, which Countries lists", lat, lon, got, want)
		}
	}
}

func BenchmarkLocate(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	for b.Loop() {
		Locate(40+15*random.Float64(), 30*random.Float64()) // Europe, which is thick with borders
	}
}

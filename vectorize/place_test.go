package vectorize_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/vectorize"
)

func TestNewPlaceNeedsBothCoordinatesForAPosition(t *testing.T) {
	for _, c := range []struct {
		lat, lon *float64
		want     vectorize.Place
	}{
		{new(-90.0), new(180.0), vectorize.Place{Lat: -90, Lon: 180, HasPosition: true}},
		{new(0.0), new(0.0), vectorize.Place{}},
		{new(math.Copysign(0, -1)), new(0.0), vectorize.Place{}},
		{new(51.5), new(0.0), vectorize.Place{Lat: 51.5, HasPosition: true}},
		{new(0.0), new(1e-7), vectorize.Place{Lon: 1e-7, HasPosition: true}},
		{new(35.0), nil, vectorize.Place{}},
		{nil, new(139.0), vectorize.Place{}},
		{nil, nil, vectorize.Place{}},
	} {
		if got, err := vectorize.NewPlace("", "", c.lat, c.lon, " "); err != nil || got != c.want {
			t.Errorf("got %+v, %v; want %+v", got, err, c.want)
		}
	}
}

func TestNewPlaceNamesTheBadValue(t *testing.T) {
	for _, c := range []struct {
		lat, lon               *float64
		culture, message, hint string
	}{
		{new(139.7), new(35.6), "", "lat 139.7", "swapped"},
		{new(1.0), new(-180.5), "", "lon -180.5", "swapped"},
		{new(math.NaN()), nil, "", "lat NaN", "swapped"},
		{nil, new(math.Inf(-1)), "", "lon -Inf", "swapped"},
		{new(6894699.8), new(1492232.6), "", "lat 6894699.8", "look projected"},
		{new(100.0), new(1492232.6), "", "lon 1492232.6", "look projected"},
		{nil, nil, "ja", `culture "ja"`, "ja-JP"},
		{nil, nil, strings.Repeat("é", 65), "longer than 128 bytes", "right column"},
	} {
		place, err := vectorize.NewPlace("Cafe", "", c.lat, c.lon, c.culture)
		if err == nil {
			err = new(vectorize.OwnCultures).Resolve(&place)
		}
		got, ok := errors.AsType[*vectorize.InputError](err)
		if !ok || !strings.Contains(got.Message, c.message) || !strings.Contains(got.Hint, c.hint) {
			t.Errorf("got %+v, want %q with the hint %q", got, c.message, c.hint)
		}
	}
}

func TestNewPlaceDoesNotAllocate(t *testing.T) {
	allocations := testing.AllocsPerRun(10, func() {
		lat, lon := 35.6, 139.7
		if place, err := vectorize.NewPlace("Cafe", "24/7", &lat, &lon, "pt-BR"); err != nil || place.Culture == 0 {
			t.Errorf("got %+v, %v", place, err)
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestBlankPlace(t *testing.T) {
	for name, want := range map[string]bool{
		"": true, " \t\n\u00a0\u3000": true, "\u200b": true, "\ufeff \u200e\u00ad\x01\ufe0f": true, "\u3164\u2800": true,
		" x ": false, "?": false, "\u200bx": false, "☕\ufe0f": false,
	} {
		if got := (vectorize.Place{Name: name}).Blank(); got != want {
			t.Errorf("%q: got %v", name, got)
		}
	}
}

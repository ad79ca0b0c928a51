package vectorize

import (
	"fmt"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/pgtags/pgtags/vectorize/geo"
)

const japan = geo.Country('J'<<8 | 'P')

const sizeKeys = 2

var samplePlaces = []Place{
	{Name: "Zoë's Bar & Grill 24", Hours: "Mo-Th 11:00-14:30,17:00-23:00; Fr-Su 17:00-03:00", Lat: 52.52, Lon: 13.4, HasPosition: true},
	{Name: "ร้านก๋วยเตี๋ยว Straße", Hours: "24/7", Lat: -33.9, Lon: -70.6, HasPosition: true},
	{Name: "山田歯科医院", Hours: "ask inside", Culture: japan},
}

// Saved models hold these keys. If this fails, keep the old keys for them and raise FeatureVersion.
func TestKeysNeverChange(t *testing.T) {
	sum := crc32.NewIEEE()
	for _, place := range samplePlaces {
		f := new(Extractor).Extract(&place)
		fmt.Fprint(sum, f.Name, f.Context, f.Culture, f.Country)
	}
	fmt.Fprint(sum, *romanizations())
	if got, want := sum.Sum32(), uint32(0x5e4841c2); got != want {
		t.Errorf("the keys have checksum %#x, want %#x", got, want)
	}
}

func TestCultureReplacesThePosition(t *testing.T) {
	place := Place{Name: "x", Lat: 52.52, Lon: 13.4, HasPosition: true}
	if f := new(Extractor).Extract(&place); f.Country.String() != "DE" || len(f.Context) != sizeKeys+len(cellsPerDegree) {
		t.Errorf("in Berlin: country %q, context %v", f.Country, f.Context)
	}
	place.Culture = japan
	if f := new(Extractor).Extract(&place); f.Country.String() != "JP" || len(f.Context) != sizeKeys {
		t.Errorf("with a culture: country %q, context %v", f.Country, f.Context)
	}
}

func TestNeighboursShareTheirRegion(t *testing.T) {
	region := func(place Place) *Features {
		place.Name, place.Hours = "Grill", "24/7"
		f := new(Extractor).Extract(&place)
		f.KeepRegion()
		return f
	}
	strasbourg, offenburg := region(Place{Lat: 48.58, Lon: 7.75, HasPosition: true}), region(Place{Lat: 48.47, Lon: 7.94, HasPosition: true})
	if !slices.Equal(strasbourg.Context, offenburg.Context) || strasbourg.Country != 0 || len(strasbourg.Culture) != 0 {
		t.Errorf("got %+v and %+v", strasbourg, offenburg)
	}
	if lima := region(Place{Lat: -12.05, Lon: -77.04, HasPosition: true}); slices.Equal(strasbourg.Context, lima.Context) {
		t.Error("Lima is in the region of Strasbourg")
	}
	if nowhere := new(Extractor).Extract(&Place{Name: "Grill", Hours: "24/7"}); !slices.Equal(region(Place{Culture: japan}).Context, nowhere.Context) {
		t.Error("without a position, more than the culture went")
	}
}

func TestCultureKeysPairEachWordWithTheCountry(t *testing.T) {
	keys := func(name string, country geo.Country) []uint32 {
		return new(Extractor).Extract(&Place{Name: name, Culture: country}).Culture
	}
	if got, want := keys("Hotel Sakura", japan), append(keys("hotel", japan), keys("SAKURA!", japan)...); len(got) != 2 || !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if slices.Equal(keys("hotel", japan), keys("hotel", 'B'<<8|'D')) || len(keys("hotel", 0)) != 0 || len(keys("!", japan)) != 0 {
		t.Error("the keys do not follow the country and the words")
	}
}

func TestHoursFeatures(t *testing.T) {
	extract := func(hours string) *Features { return new(Extractor).Extract(&Place{Name: "x", Hours: hours}) }
	for hours, unreadable := range map[string]bool{"": false, " ": false, "ask inside": true} {
		if f := extract(hours); len(f.Context) != sizeKeys || f.UnreadableHours != unreadable {
			t.Errorf("%q: context %v, unreadable %v", hours, f.Context, f.UnreadableHours)
		}
	}
	if !slices.Equal(extract("Mo-Su 09:00-17:00").Context, extract("09:00-12:00,12:00-17:00").Context) {
		t.Error("two spellings of one week differ")
	}
	lateSunday := extract("Su 20:00-02:00").Context
	if !slices.Contains(lateSunday, keyOf(kindOpenDays, 1<<6)) || !slices.Contains(lateSunday, keyOf(kindClosing, 6, 22)) {
		t.Error("the small hours of Monday do not count towards Sunday")
	}
}

func TestExtractDoesNotAllocate(t *testing.T) {
	var extractor Extractor
	if allocations := testing.AllocsPerRun(10, func() {
		for i := range samplePlaces {
			extractor.Extract(&samplePlaces[i])
		}
	}); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

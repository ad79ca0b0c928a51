package table_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/vectorize"
)

func TestTheRecordsOfPlacesAPIsAreRead(t *testing.T) {
	want := model.Example{Place: vectorize.Place{Name: "Luna", Hours: "24/7", Lat: 1, Lon: 2, HasPosition: true}, Tags: []string{"Bar"}}
	const rest = `,"regularOpeningHours":"24/7","tags":"Bar"}` + "\n"
	for source, text := range map[string]string{
		"Google":              `{"name":"places/ChIJinvented","displayName":{"text":"Luna","languageCode":"en"},"location":{"latitude":1,"longitude":2}` + rest,
		"without its id":      `{"displayName":{"text":"Luna"},"location":{"latitude":1,"longitude":2}` + rest,
		"its Python client":   `{"name":"places/ChIJinvented","display_name":{"text":"Luna"},"location":{"latitude":1,"longitude":2}` + rest,
		"with a plain name":   `{"name":"places/ChIJinvented","displayName":"Luna","location":{"lat":1,"lng":2}` + rest,
		"after a bare row":    `{"name":"places/ChIJbare"}` + `{"name":"places/ChIJinvented","displayName":{"text":"Luna"},"location":{"latitude":1,"longitude":2}` + rest,
		"flattened":           "name,displayName.text,location.latitude,location.longitude,regularOpeningHours.periods,tags\nplaces/ChIJinvented,Luna,1,2,24/7,Bar",
		"Google, legacy":      `{"name":"Luna","geometry":{"location":{"lat":1,"lng":2},"viewport":{}}` + rest,
		"Yelp":                `{"name":"Luna","location":{"city":"Rome"},"coordinates":{"latitude":1,"longitude":2}` + rest,
		"Foursquare":          `{"name":"Luna","location":{"country":"IT"},"geocodes":{"main":{"latitude":1,"longitude":2}}` + rest,
		"schema.org":          `{"name":"Luna","geo":{"@type":"GeoCoordinates","latitude":"1","longitude":"2"}` + rest,
		"MongoDB":             `{"name":"Luna","location":{"type":"Point","coordinates":[2,1]}` + rest,
		"a stray lat and lon": `{"name":"Bare","lat":5,"lon":6}{"name":"Luna","location":{"lat":1,"lng":2}` + rest,
		"Nominatim":           `{"name":"Luna","display_name":"Luna, 1 Invented Street, Rome","lat":"1","lon":"2"` + rest,
		"0, 0 and a polygon":  `{"name":"Luna","lat":0,"lon":0,"geometry":"POLYGON((1 0,3 2,3 0,1 0))"` + rest,
	} {
		if got, err := readExamples(text); err != nil || len(got) != 1 || !reflect.DeepEqual(got[0], want) {
			t.Errorf("%s: got %+v, %v", source, got, err)
		}
	}
	for _, address := range []string{"12 Invented Street", "0815", `"{""city"":""Rome""}"`, "Mall (2 floor)", "Hall (2 1)"} {
		if got, err := readExamples("name,location,tags\nLuna," + address + ",Bar"); err != nil || got[0].Place.HasPosition {
			t.Errorf("%s: got %+v, %v", address, got, err)
		}
	}
}

func TestWhatIsNoNameIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"name":"places/ChIJinventedinvented"}`:        "is an id of Google Places",
		`{"name":null}{"name":{"en":"Luna"}}`:           "--column name=name.KEY",
		`{"names":["Luna","Sol"]}`:                      "not one name",
		"name\n\"{'text': 'Luna', 'language': 'en'}\"":  "not one name",
		"name\n\"\"\"name\"\"=>\"\"Luna\"\"\"":          "not one name",
		`{"display_name":"Luna, 1 Invented St., Rome"}`: `no column "name"`,
	} {
		if _, err := readFields(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	for _, name := range []string{"[bar]", "{Luna}", "[1]", "places/faces"} {
		if _, err := readFields("name\n" + name); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAStrayKeyHidesNothing(t *testing.T) {
	got, err := readExamples(`{"title":"Luna","opening_hours":"24/7","latitude":1,"longitude":2,"tags":[]}
{"name":"Sol","hours":"9-5","opening_hours":"8-4","lat":3,"lon":4,"tags":[]}
{"name":null,"business_hours":"7-3","geom":"POINT(6 5)","tags":[]}
{"name":"Roma","geometry":"POINT(8 7)","tags":[]}`)
	want := []model.Example{
		{Place: vectorize.Place{Name: "Luna", Hours: "24/7", Lat: 1, Lon: 2, HasPosition: true}},
		{Place: vectorize.Place{Name: "Sol", Hours: "9-5", Lat: 3, Lon: 4, HasPosition: true}},
		{Place: vectorize.Place{Hours: "7-3", Lat: 5, Lon: 6, HasPosition: true}},
		{Place: vectorize.Place{Name: "Roma", Lat: 7, Lon: 8, HasPosition: true}},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestRowsThatAreNotPlacesAreSkipped(t *testing.T) {
	const start = "name,hours,lat,lon\nLuna,,60,2\nSol,,50.5,4\n"
	for end, places := range map[string][]string{
		",,,\nSource: invented licensing office,,,\n":      nil,
		"\nExported on 2026-03-01\nInvented Office,,,\n\n": nil,
		"© Invented Office,,,":                             nil,
		"(2 rows)\n":                                       nil,
		"\nTotal,,,\n":                                     nil,
		"Total,,110.5,6\n":                                 nil,
		"name,hours,lat,lon\nRoma,,1,1\n":                  {"Roma"},
		"\nRoma,,,\n":                                      {"Roma"},
		"Total,,,\n":                                       {"Total"},
		"\nTotal,,48,2\n":                                  {"Total"},
		"Re: Store,,,\n":                                   {"Re: Store"},
		"\nNote: Bar,,,\nRoma,,1,1\n":                      {"Note: Bar", "Roma"},
		"Roma,,,\n\nSource: invented office,,,\nLast Inn,,,": {"Roma", "Last Inn"},
	} {
		rows, err := readFields(start + end)
		var got []string
		for _, fields := range rows {
			got = append(got, fields[0])
		}
		if want := append([]string{"name", "Luna", "Sol"}, places...); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %q, %v", end, got, err)
		}
	}
}

func TestTagsAsOtherProgramsPrintThem(t *testing.T) {
	read := func(tags string) ([]model.Example, error) { return readExamples("name\ttags\nx\t" + tags + "\n") }
	for _, text := range []string{`{'a', 'b c'}`, `('a', 'b c')`, `c("a", "b c")`, `['a', None, 'b c']`, `"a", "b c"`} {
		if got, err := read(text); err != nil || !slices.Equal(got[0].Tags, []string{"a", "b c"}) {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{`"amenity"=>"cafe", "cuisine"=>"pizza"`, `{"amenity": "cafe"}`, `{'primary': 'cafe'}`, `{"\"a\"=>\"b\""}`} {
		if got, err := read(text); err == nil || !strings.Contains(err.Error(), "keys and values") {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
}

package osmexport

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestATaskSetsEachKeyOnce(t *testing.T) {
	e := element{id: "way/45", name: "Luna\n\x1e\"2\"", lat: new(-33.5), lon: new(151.25), changes: []change{
		{Key: "amenity", Value: "restaurant"}, {Key: "cuisine", Value: "pizza"}, {Key: "cuisine", Value: "italian"},
	}}
	var out strings.Builder
	if err := writeTask(&out, &e); err != nil {
		t.Fatal(err)
	}
	task := strings.TrimSuffix(strings.TrimPrefix(out.String(), "\x1e"), "\n")
	if strings.ContainsAny(task, "\x1e\n") {
		t.Errorf("the task is not one record: %q", task)
	}
	for path, want := range map[string]string{
		"cooperativeWork.operations.0.data.operations.0.data": `{"amenity":"restaurant","cuisine":"pizza;italian"}`,
		"features.0.geometry.coordinates":                     "[151.2500000,-33.5000000]",
		"features.0.properties.name":                          e.name,
	} {
		if got := gjson.Get(task, path).String(); got != want {
			t.Errorf("%s is %q, want %q", path, got, want)
		}
	}
}

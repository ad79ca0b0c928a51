package table_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgtags/pgtags/internal/table"
)

const cleanLines = `{"name":"Caf\u00e9 \"Zwölf\", Mitte","hours":"Mo-Fr 08:00-18:00; Sa off","lat":52.5,"lon":"13.25","tags":["Cafe","Wine Bar"]}
{"tags":[],"name":"たぬき","culture":"ja-JP","lat":null,"features":["wifi"]}
{"name":"Moon Motel","hours":"24/7","lat":-33.5,"lon":-70.75,"tags":"Motel"}
`

var cleanFeatures = []string{
	`{"type":"Feature","id":1,"geometry":{"type":"Point","coordinates":[13.25,52.5,34]},` +
		`"properties":{"Name":"Café \"Zwölf\", Mitte","opening_hours":"Mo-Fr 08:00-18:00; Sa off","categories":[{"id":7,"name":"Cafe"},{"title":"Wine Bar"}]}}`,
	`{"properties":{"Name":"たぬき","culture":"JP","categories":"{}","id":"x"},"geometry":null,"type":"Feature"}`,
	`{"type":"Feature","geometry":{"type":"Polygon","coordinates":[[[-71,-34],[-70.5,-34],[-70.5,-33],[-71,-34]]]},` +
		`"properties":{"Name":"Moon Motel","opening_hours":"24/7","categories":{"primary":"Motel","alternate":null}}}`,
}

func collection(features ...string) string {
	return `{"name":"layer","crs":{"features":[]},"features" : [` + strings.Join(features, ",\n") + `],"type":"FeatureCollection","bbox":[1,2]}`
}

func TestFormsOfJSONGiveTheSameRows(t *testing.T) {
	lines := strings.Split(strings.TrimSpace(cleanLines), "\n")
	indented, _ := json.MarshalIndent(json.RawMessage(collection(cleanFeatures...)), "", "\t")
	for way, text := range map[string]string{
		"lines":              cleanLines,
		"gzip":               gzipped(cleanLines),
		"Windows":            "\ufeff" + strings.ReplaceAll(cleanLines, "\n", "\r\n\r\n{}\r\n"),
		"own features":       `{"name":"Not labelled","features":["wifi"]}` + cleanLines,
		"list":               " [" + strings.Join(lines, " , ") + "]\n",
		"collection":         collection(cleanFeatures...),
		"indented":           string(indented),
		"large collection":   `{"note":"` + strings.Repeat("x", 600<<10) + `",` + collection(cleanFeatures...)[1:],
		"sequence":           "\x1e" + strings.Join(cleanFeatures, "\n\x1e"),
		"keys that are late": strings.Repeat(`{"name":"Not labelled"}`+"\n", 30_000) + cleanLines,
	} {
		checkCleanRows(t, way, text)
	}
}

// checkCleanRows reads text as a file and as a pipe.
func checkCleanRows(t *testing.T, way, text string) {
	t.Helper()
	asFile, fileErr := readExamples(text)
	asPipe, pipeErr := collect(table.Open(t.Context(), "a pipe", pipe{strings.NewReader(text)}, nil))
	if fileErr != nil || pipeErr != nil || !reflect.DeepEqual(asFile, cleanExamples()) || !reflect.DeepEqual(asPipe, asFile) {
		t.Errorf("%s: got %+v, %v; from a pipe %+v, %v", way, asFile, fileErr, asPipe, pipeErr)
	}
}

func TestHoursInJSONStayJSON(t *testing.T) {
	got, err := readExamples("[{\"name\":\"x\",\"tags\":[],\"hours\":{\n \"Monday\": \"9:0 - 17:0\"\n}},{\"name\":\"y\",\"tags\":[],\"hours\":[[0, 60]]}]")
	if err != nil || got[0].Place.Hours != `{"Monday":"9:0 - 17:0"}` || got[1].Place.Hours != "[[0, 60]]" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestNoKeyOfJSONIsLost(t *testing.T) {
	got, err := readFields(collection(cleanFeatures[:2]...))
	if want := []string{"feature_id", "geometry", "Name", "opening_hours", "categories", "culture", "id"}; err != nil || !slices.Equal(got[0], want) {
		t.Errorf("got %q, %v", got, err)
	}

	var text strings.Builder
	for i := range 500 {
		fmt.Fprintf(&text, `{"name":"x","key%d":[%[1]d]}`+"\n", i)
	}
	got, err = readFields(text.String() + `{"name":"y","hours":"24/7","a":1,"b":"c"}`)
	if err != nil || !slices.Equal(got[0][199:], []string{"key198", "hours", "other_keys"}) ||
		got[500][201] != `{"key499":[499]}` || !slices.Equal(got[501][200:], []string{"24/7", `{"a":1,"b":"c"}`}) {
		t.Errorf("got %d rows, %v", len(got), err)
	}
}

func TestErrorsInJSONNameTheLineAndTheCause(t *testing.T) {
	const start = `{"name":"x","tags":[]}` + "\n\n"
	whole := collection(cleanFeatures...)
	for _, c := range []struct{ text, want string }{
		{"[]", "the file has no rows"},
		{collection(), "the file has no rows"},
		{`{"title":"a","poi_name":"b"}`, "could both be name"},
		{start + `{"name":"x",}`, "places.csv, line 3: this is not JSON: invalid character '}'"},
		{start + `{"name":"x` + "\n" + start, `line 3: this is not JSON: invalid character '\n' in string`},
		{start + `{"name":"x"`, "line 3: the JSON is cut short"},
		{start + `7`, `line 3: an object should come here, not "7"`},
		{start + "{\"name\":\"caf\xe9\"}", "line 3: this is not UTF-8"},
		{start + `{"lat":91,"lon":0}`, "line 3: lat 91 is out of range"},
		{start + `{"tags":[["a"]]}`, "line 3: tags"},
		{start + `{"a":` + strings.Repeat("[", 100), "line 3: the JSON nests deeper than the limit of 64"},
		{start + `{"a":"` + strings.Repeat("x", 33<<20), "line 3: the object is over the limit of 32 MiB"},
		{whole[:strings.Index(whole, "\n")+1], "the JSON is cut short"},
		{whole[:len(whole)-1], "the JSON is cut short"},
		{whole + whole, "the end of the file should come here"},
		{strings.Replace(whole, ",\n", "\n", 1), "line 2: this is not JSON: invalid character '{' after array element"},
		{strings.Replace(whole, "-33]", "-330]", 1), "line 3, item 3: geometry"},
	} {
		if _, err := readExamples(c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.90q: got %v, want %q", c.text, err, c.want)
		}
	}
}

// Rows are put across the end of the first chunk, and written by encoding/json.
func TestStringsSurviveJSON(t *testing.T) {
	names := rapid.SliceOfN(rapid.StringOfN(rapid.SampledFrom([]rune("é😀\\\"{}[],:\n<")), 0, 6, -1), 1, 5)
	rapid.Check(t, func(t *rapid.T) {
		want, features := [][]string{{"name"}}, []string{}
		for _, name := range names.Draw(t, "names") {
			feature, _ := json.Marshal(map[string]any{"type": "Feature", "properties": map[string]string{"name": name}})
			want, features = append(want, []string{name}), append(features, string(feature))
		}
		padding := strings.Repeat("x", 256<<10-rapid.IntRange(0, 200).Draw(t, "gap"))
		if got, err := readFields(`{"note":"` + padding + `",` + collection(features...)[1:]); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func FuzzReadJSON(f *testing.F) {
	f.Add(cleanLines[1:])
	f.Add(overpassAnswer[1:] + "}")
	f.Add(collection(cleanFeatures...)[1:])
	f.Fuzz(func(t *testing.T, text string) {
		checkAnyInput(t, "{"+text)
		checkAnyInput(t, "[{"+text)
	})
}

package table_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/csv"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/pgtags/pgtags/internal/table"
	_ "github.com/pgtags/pgtags/internal/test/seeded"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/vectorize"
	"github.com/pgtags/pgtags/vectorize/geo"
)

// All places in these tests are invented.
const cleanFile = `name,hours,lat,lon,culture,tags
"Café ""Zwölf"", Mitte",Mo-Fr 08:00-18:00; Sa off,52.5,13.25,,"{Cafe,""Wine Bar""}"
たぬき,,,,ja-JP,{}
Moon Motel,24/7,-33.5,-70.75,,{Motel}
`

func cleanExamples() []model.Example {
	japan, _ := geo.ParseCulture("JP")
	return []model.Example{
		{
			Place: vectorize.Place{Name: `Café "Zwölf", Mitte`, Hours: "Mo-Fr 08:00-18:00; Sa off", Lat: 52.5, Lon: 13.25, HasPosition: true},
			Tags:  []string{"Cafe", "Wine Bar"},
		},
		{Place: vectorize.Place{Name: "たぬき", Culture: japan}},
		{Place: vectorize.Place{Name: "Moon Motel", Hours: "24/7", Lat: -33.5, Lon: -70.75, HasPosition: true}, Tags: []string{"Motel"}},
	}
}

// collect takes the results of ReadText or Query.
func collect(rows *table.Reader, err error) ([]model.Example, error) {
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	rows.Cultures = new(vectorize.OwnCultures)
	examples, err := rows.Examples()
	if err != nil {
		return nil, err
	}
	var all []model.Example
	for example, err := range examples {
		if err != nil {
			return all, err
		}
		example.Tags = append([]string(nil), example.Tags...) // empty and nil are alike
		example.Unlabelled = append([]string(nil), example.Unlabelled...)
		all = append(all, example)
	}
	return all, nil
}

func readExamples(text string) ([]model.Example, error) {
	return collect(table.ReadText(context.Background(), "places.csv", strings.NewReader(text)))
}

func gzipped(text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(writer, text)
	writer.Close()
	return packed.String()
}

func TestWaysOfSavingGiveTheSameRows(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(cleanFile)
	_, body, _ := strings.Cut(cleanFile, "\n")
	for way, text := range map[string]string{
		"clean":             cleanFile,
		"gzip":              gzipped(cleanFile),
		"byte-order mark":   "\ufeff" + cleanFile,
		"UTF-16":            utf16,
		"CRLF":              strings.ReplaceAll(cleanFile, "\n", "\r\n"),
		"CR":                strings.ReplaceAll(cleanFile, "\n", "\r"),
		"no last line end":  strings.TrimSpace(cleanFile),
		"empty rows":        strings.ReplaceAll(cleanFile, "\n", "\n\n  \n,,,,,\n"),
		"title":             "sep=,\n\"Our places; 2026\nName,Spring export\n\n" + cleanFile,
		"synonyms":          " Place Name ,opening_hours,LATITUDE,Lng,Culture,Categories\n" + body,
		"own name wins":     "title,name,hours,lat,lon,culture,tags\n," + strings.Replace(body, "\n", "\n,", 2),
		"trailing commas":   strings.Replace(cleanFile, "\n", ",\n", 2),
		"rows without tags": cleanFile + "New Place,,,,, \n",
		"spaces":            "tags, name, hours, lat, lon, culture\n" + `Cafe|Wine Bar, "Café ""Zwölf"", Mitte", Mo-Fr 08:00-18:00; Sa off, 52.5, 13.25, ` + "\n{}, たぬき, , , , JP\nMotel, Moon Motel, 24/7, -33.5, -70.75, ",
		"semicolons": "tags;lon;lat;name;hours;culture;country\n" +
			`Cafe, Wine Bar;13,25;52,5; "Café ""Zwölf"", Mitte" ;"Mo-Fr 08:00-18:00; Sa off";;DE` + "\n" +
			"[];NULL;n/a;たぬき;;Japan;\nMotel;−70,75; -3,35e1 ;Moon Motel;24/7;;CL\n",
		"Postgres text": "name\thours\tlat\tlon\tculture\ttags\n" +
			"Café \"Zwölf\", Mitte\tMo-Fr 08:00-18:00; Sa off\t52.5\t13.25\t\\N\t{Cafe,\"Wine Bar\"}\n" +
			"たぬき\t\\N\t\\N\t\\N\tjp\t{}\nMoon Motel\t24/7\t-33.5\t-70.75\t\\N\t{Motel}\n",
	} {
		checkCleanRows(t, way, text)
	}
}

func TestTabSeparatedNamesMayStartWithAQuote(t *testing.T) {
	got, err := readExamples("name\ttags\n\"Best\" Pizza\tA\n\"Open\tB\nPlain\tC\n")
	if err != nil || len(got) != 3 || got[0].Place.Name != `"Best" Pizza` || got[1].Place.Name != `"Open` {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestFormsOfTags(t *testing.T) {
	for text, want := range map[string][]string{
		`{a,"b c"}`:                   {"a", "b c"},
		`{ a , "b,\"c\\" ,NULL,a,""}`: {"a", `b,"c\`},
		`[0:1]={a,"{b"}`:              {"a", "{b"},
		`[-2:-2]={a}`:                 {"a"},
		`{"NULL",[x]}`:                {"NULL", "[x]"},
		`["a", "caf\u00e9", null]`:    {"a", "café"},
		`['a', "Joe's"]`:              {"a", "Joe's"},
		`a, b,`:                       {"a", "b"},
		`a;b, c`:                      {"a", "b, c"},
		`a | b;c`:                     {"a", "b;c"},
	} {
		got, err := readExamples("name\ttags\tunlabelled\nx\t" + text + "\tCuisine\n")
		wantRows := []model.Example{{Place: vectorize.Place{Name: "x"}, Tags: want, Unlabelled: []string{"Cuisine"}}}
		if err != nil || !reflect.DeepEqual(got, wantRows) {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
}

func TestErrorsNameTheLineAndTheCause(t *testing.T) {
	const start = "Title\r\nname,lat,lon,culture,tags\r\n\"two\r\nlines\",,,,a\r\n\r\n"
	long := gzipped(cleanFile)
	for _, c := range []struct{ text, want string }{
		{"", "places.csv: the file is empty"},
		{"a,b\n1,2\n", `no header such as name,hours,lat,lon; the file starts with "a,b"`},
		{"BZh\x03\x04\x00\x00", "not UTF-8"},
		{"hours,tags\n", `no column "name" among "hours, tags"`},
		{"name,hours\n", `no column "tags"`},
		{"name,lat,tags\n", `no column "lon"`},
		{"name,lng,long,lat\n", `columns 2 ("lng") and 3 ("long") could both be lon`},
		{"name," + strings.Repeat("x", 300<<10), "the header does not end in the first 256 KiB"},
		{long[:len(long)-4], "gzip file is cut short"},
		{start + "x,139.7,35.6,,a", "places.csv, line 6: lat 139.7 is out of range: it must be from -90 to 90. The two may be swapped"},
		{start + "x,Inf,1,,a", "line 6: lat +Inf is out of range"},
		{start + "x,1,13°E,,a", `line 6: lon "13°E" is not a number`},
		{start + "x,,,ja,a", `line 6: culture "ja" is not a country`},
		{start + "x, y,,,,a", "line 6: 6 fields, but the header has 5"},
		{start + "x,1", "line 6: the row has only 2 of the header's 5 fields"},
		{start + "\"x,,,,a\ny,,,,a\n", "line 6: a quote is not closed"},
		{start + "\"x\"y,,,,a", "line 6: text follows a closing quote"},
		{start + "caf\xe9,,,,a", "line 6: this is not UTF-8"},
		{start + "x,,,,{a", `line 6: tags "{a": the list does not end with }`},
		{start + "x,,,,{{a}}", "must be flat"},
		{start + `x,,,,[{"id":1}]`, "must be flat"},
		{start + `x,,,,{"a}`, "a quote is not closed"},
		{start + `x,,,,{"a" 1}`, "a comma must follow"},
		{start + `"` + strings.Repeat("x\n", 4<<20), "line 6: the row is over the limit of 4 MiB"},
		{"name,tags\r\n" + strings.Repeat("a,b\r\n", 300_000) + "c", "line 300002: "},
	} {
		if _, err := readExamples(c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.90q: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestAFailedReadIsNotTheEndOfTheFile(t *testing.T) {
	broken := errors.New("disk on fire")
	input := io.MultiReader(strings.NewReader(cleanFile), iotest.ErrReader(broken))
	if _, err := collect(table.ReadText(t.Context(), "places.csv", input)); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

func TestWaitingForInputCanBeCancelled(t *testing.T) {
	input, writer := io.Pipe()
	defer writer.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	if _, err := table.ReadText(ctx, "a pipe", input); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// Rows are put across the end of the first chunk, and written by encoding/csv or by AppendField.
func TestFieldsSurviveWritingAndReading(t *testing.T) {
	field := rapid.StringOfN(rapid.SampledFrom([]rune("aé ,;\t\"\n")), 0, 6, -1)
	rapid.Check(t, func(t *rapid.T) {
		const chunkBytes = 256 << 10
		want := [][]string{{"name", "note"}, {"padding", strings.Repeat("x", chunkBytes-rapid.IntRange(18, 60).Draw(t, "gap"))}}
		for range 8 {
			want = append(want, []string{field.Draw(t, "name") + "n", field.Draw(t, "note")})
		}
		var text bytes.Buffer
		if separator := rapid.SampledFrom([]rune(",;\t|\x00")).Draw(t, "separator"); separator != 0 {
			writer := csv.NewWriter(&text)
			writer.Comma = separator
			if err := writer.WriteAll(want); err != nil {
				t.Fatal(err)
			}
		} else {
			for _, row := range want {
				text.Write(append(table.AppendField(append(table.AppendField(nil, row[0]), ','), row[1]), "\r\n"...))
			}
		}
		rows, err := table.ReadText(t.Context(), "places.csv", &text)
		if err != nil {
			t.Fatal(err)
		}
		for _, fields := range want[1:] {
			if row, err := rows.Next(); err != nil || !slices.Equal(row.Fields, fields) {
				t.Fatalf("got %.20q, %v; want %.20q", row.Fields, err, fields)
			}
		}
		if _, err := rows.Next(); !errors.Is(err, io.EOF) {
			t.Fatalf("after the last row: %v", err)
		}
	})
}

func FuzzReadText(f *testing.F) {
	f.Add(cleanFile)
	f.Add("Title\rtags\tname\t\r['a', \"b\"]\t\"x\" y\r")
	f.Fuzz(checkAnyInput)
}

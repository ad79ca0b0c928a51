package table_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/pgtags/pgtags/internal/table"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/vectorize"
)

// A pipe can only be read once.
type pipe struct{ io.Reader }

// readFields returns the header, then the rows.
func readFields(text string) ([][]string, error) {
	rows, err := table.ReadText(context.Background(), "places.csv", strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	all := [][]string{rows.Header()}
	for {
		row, err := rows.Next()
		if errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return all, err
		}
		all = append(all, slices.Clone(row.Fields))
	}
}

// checkAnyInput has what must hold whatever the bytes.
func checkAnyInput(t *testing.T, text string) {
	rows, err := readFields(text)
	if err != nil && !strings.HasPrefix(err.Error(), "places.csv") {
		t.Errorf("the error does not name the file: %v", err)
	}
	for _, fields := range rows {
		if len(fields) != len(rows[0]) || !utf8.ValidString(strings.Join(fields, ",")) {
			t.Errorf("the row %q under the header %q", fields, rows[0])
		}
	}
	examples, _ := readExamples(text)
	for _, example := range examples {
		if slices.Contains(example.Tags, "") {
			t.Errorf("a blank tag in %q", example.Tags)
		}
	}
}

func TestWaysOfNamingColumns(t *testing.T) {
	want := []model.Example{{Place: vectorize.Place{Name: "Luna", Lat: 1, Lon: 2, HasPosition: true}, Tags: []string{"Bar"}}}
	for _, c := range []struct {
		text  string
		names table.Names
	}{
		{"X,Y,name,tags\n2,1,Luna,Bar", nil},
		{"x,name,lat,lon,tags\n@luna,Luna,1,2,Bar", nil},
		{"name, WKT, tags, lat\nLuna, POINT (2 1), Bar, 9", nil},
		{"name,lat,lon,geom,tags\nLuna,,,POINT (2 1),Bar", nil},
		{"name,lat,lon,geom,tags\nLuna,1,2,POINT (9 9),Bar", nil},
		{"names.primary,categories.primary,lat,lon\nLuna,Bar,1,2", nil},
		{`{"names":{"primary":"Luna"},"taxonomy":{"primary":"Bar","hierarchy":["Food","Bar"]},"lat":1,"lon":2}`, nil},
		{"name,latitude,longitude,category,fsq_category_labels\nLuna,1,2,x,\"Cafe, Tea > Bar\"", nil},
		{"Name: export\nFirma;Breite;Länge;Art\nLuna;1;2;Bar", table.Names{"name": "firma", "lat": "Breite", "lon": "Länge", "tags": "Art"}},
		{"name,label,category,lat,lon,culture\nx,Luna,Bar,1,2,Baroque", table.Names{"name": "label", "culture": ""}},
		{"name,lat,lon,area,tags\nLuna,9,9,POINT (2 1),Bar", table.Names{"geometry": "area"}},
		{`{"name":"Luna","geometry":{"location":{"lat":1,"lng":2}},"tags":"Bar"}`, table.Names{"lat": "geometry.location.lat", "lon": "geometry.location.lng"}},
	} {
		if got, err := collect(table.Open(t.Context(), "places", strings.NewReader(c.text), c.names)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", c.text, got, err)
		}
	}
}

func TestWrongNamesAreErrors(t *testing.T) {
	const text = `{"name":"Luna","at":{"lat":1},"tags":[],"note":"x"}`
	for name, want := range map[string]string{
		"open":     `no column "open" among "name, at, tags, note"`,
		"at.hours": `no row has "hours" in its column "at"`,
		"note.a":   `line 1: note "x" is not JSON`,
	} {
		if _, err := collect(table.Open(t.Context(), "places", strings.NewReader(text), table.Names{"hours": name})); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}

func TestUnclearTagsMatterOnlyToThoseWhoReadThem(t *testing.T) {
	const text = "name,category,label\nLuna,a,b\n"
	if rows, err := readFields(text); err != nil || len(rows) != 2 {
		t.Errorf("got %q, %v", rows, err)
	}
	if _, err := readExamples(text); err == nil || !strings.Contains(err.Error(), "could both be tags") {
		t.Errorf("got %v", err)
	}
}

func TestDeepTagsAreRefused(t *testing.T) {
	if _, err := readExamples(`{"name":"x","tags":"` + strings.Repeat("[", 60<<10) + `"}`); err == nil || !strings.Contains(err.Error(), "does not end with ]") {
		t.Errorf("got %v", err)
	}
}

func TestAPipeLeavesNoTemporaryFile(t *testing.T) {
	directory := t.TempDir()
	t.Setenv("TMPDIR", directory)
	for _, text := range []string{cleanLines, cleanLines + "{", `{"no":"name"}`} {
		_, _ = collect(table.Open(t.Context(), "a pipe", pipe{strings.NewReader(text)}, nil))
	}
	if left, err := os.ReadDir(directory); err != nil || len(left) > 0 {
		t.Errorf("left %v, %v", left, err)
	}
}

func TestReadColumnsReadsAnyTable(t *testing.T) {
	read := func(text string) (all []string, err error) {
		for fields, err := range table.ReadColumns(t.Context(), "tree.csv", strings.NewReader(text), [][]string{{"tag"}, {"parent", "group"}}) {
			if err != nil {
				return all, err
			}
			all = append(all, fields...)
		}
		return all, nil
	}
	if got, err := read("Our tree\nGroup;note;Tag\nFood;;Pizza\n\n;;Food"); err != nil || !slices.Equal(got, []string{"Pizza", "Food", "Food", ""}) {
		t.Errorf("got %q, %v", got, err)
	}
	for text, want := range map[string]string{"tag,x\n": `no column "parent"`, "a,b\n": "no header such as tag,parent", "tag,parent\nx\n": "tree.csv, line 2"} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestOnlyFormulasAreMarked(t *testing.T) {
	for _, text := range []string{"=1+1", " =A1", "\t=A1", "@SUM(A1)", "-2+HYPERLINK (B1)", "+cmd|' /C calc'!A0", "+1+\nLOG10(2)", "'=marked"} {
		if got := string(table.AppendCell(nil, text)); !strings.HasPrefix(strings.TrimPrefix(got, `"`), "'"+text[:1]) {
			t.Errorf("%q became %q", text, got)
		}
	}
	for _, text := range []string{"", "=", "-33.5", "+39 (0)6 123", "@luna", "+Kitchen!", "'t Hoekje", "a=b(c)", "{=A1}"} {
		if got := string(table.AppendCell(nil, text)); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestMarkedCellsComeBackWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.StringOfN(rapid.SampledFrom([]rune("'=+@ a(|,")), 0, 6, -1).Draw(t, "cell")
		if got, err := readFields("name,note,predicted\nx," + string(table.AppendCell(nil, want)) + ","); err != nil || got[1][1] != want {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

// BenchmarkFormats reads the same invented places, with their tags, in each format.
func BenchmarkFormats(b *testing.B) {
	for _, count := range []int{1000, 300_000} {
		var csv, lines bytes.Buffer
		var features []string
		var plain []plainRow
		var nodes []osmElement
		csv.WriteString("name,hours,lat,lon,tags\n")
		for i := range count {
			name, lat, lon := fmt.Sprintf("Pizzeria Número %d", i*7919), float64(i*37%9e6)/1e5, float64(i*91%18e6)/1e5
			const hours = "Mo-Fr 09:00-17:00"
			values := fmt.Sprintf(`"name":%q,"hours":%q,"tags":["Restaurant","Pizza"]`, name, hours)
			fmt.Fprintf(&csv, "%s,%s,%v,%v,\"{Restaurant,Pizza}\"\n", name, hours, lat, lon)
			fmt.Fprintf(&lines, "{%s,\"lat\":%v,\"lon\":%v}\n", values, lat, lon)
			features = append(features, fmt.Sprintf(`{"type":"Feature","properties":{%s},"geometry":{"type":"Point","coordinates":[%v,%v]}}`, values, lon, lat))
			plain = append(plain, plainRow{Name: name, Hours: hours, Lat: &lat, Lon: &lon, Tags: []string{"Restaurant", "Pizza"}})
			nodes = append(nodes, osmElement{id: int64(i), lat: lat, lon: lon, tags: "amenity=restaurant|cuisine=pizza|opening_hours=" + hours + "|name=" + name})
		}
		pbf := osmHeader()
		for block := range slices.Chunk(nodes, 8000) {
			pbf += osmBlob("OSMData", osmBlock(denseNodes, block...), true)
		}
		for _, file := range [][2]string{
			{"csv", csv.String()}, {"csv.gz", gzipped(csv.String())}, {"jsonl", lines.String()},
			{"geojson", collection(features...)}, {"parquet", parquetFile(b, plain, 100_000)}, {"osm.pbf", pbf},
		} {
			b.Run(fmt.Sprintf("%s/%d", file[0], count), func(b *testing.B) { benchmarkFile(b, file[1], count) })
		}
	}
}

func benchmarkFile(b *testing.B, text string, count int) {
	for b.Loop() {
		rows, err := table.Open(b.Context(), "places", strings.NewReader(text), nil)
		if err != nil {
			b.Fatal(err)
		}
		read := -1
		for ; err == nil; read++ {
			_, _, err = rows.NextExample()
		}
		if rows.Close(); !errors.Is(err, io.EOF) || read != count {
			b.Fatal(read, err)
		}
	}
	b.ReportMetric(float64(b.N*count)/b.Elapsed().Seconds(), "rows/s")
}

package table_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"

	"github.com/pgtags/pgtags/internal/table"
)

// describe reads all places, as "name|hours|lat lon|tags", and then the notes. It takes the results of Open.
func describe(rows *table.Reader, err error) (places []string, notes string, _ error) {
	if err != nil {
		return nil, "", err
	}
	defer rows.Close()
	for {
		example, _, err := rows.NextExample()
		if errors.Is(err, io.EOF) {
			return places, strings.Join(rows.Notes(), "\n"), nil
		} else if err != nil {
			return places, "", err
		}
		place, position := example.Place, ""
		if place.HasPosition {
			position = fmt.Sprint(place.Lat, place.Lon)
		}
		places = append(places, strings.TrimRight(strings.Join([]string{place.Name, place.Hours, position, strings.Join(example.Tags, ",")}, "|"), "|"))
	}
}

// zipped takes names and contents in turn.
func zipped(t testing.TB, members ...string) string {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for member := range slices.Chunk(members, 2) {
		file, _ := archive.Create(member[0]) // Close fails too
		_, _ = io.WriteString(file, member[1])
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}

// workbook has one sheet for each list of rows. Its numbers show two decimals.
func workbook(t testing.TB, sheets ...[][]any) string {
	book := excelize.NewFile()
	rounded, err := book.NewStyle(&excelize.Style{NumFmt: 2})
	for i, rows := range sheets {
		name := fmt.Sprint("Sheet", i+1)
		_, sheetErr := book.NewSheet(name)
		err = errors.Join(err, sheetErr, book.SetColStyle(name, "A:F", rounded))
		for j, row := range rows {
			err = errors.Join(err, book.SetSheetRow(name, fmt.Sprint("A", j+1), &row))
		}
	}
	packed, writeErr := book.WriteToBuffer()
	if err = errors.Join(err, writeErr); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}

func encoded(to encoding.Encoding, text string) string {
	text, _ = to.NewEncoder().String(text) // a failure shows in the test
	return text
}

const overpassAnswer = `{"version": 0.6, "generator": "Overpass API", "osm3s": {}, "elements": [
 {"type": "node", "id": 1, "lat": 48.1, "lon": "11.5", "tags": {"name": "Bäckerei Lind", "opening_hours": "Mo-Sa 06:00-14:00"}},
 {"type": "way", "id": 2, "center": {"lat": 48.25, "lon": 11.75}, "nodes": [3], "tags": {"name": "Luna", "cuisine": "pizza", "amenity": "restaurant"}},
 {"type": "relation", "id": 2, "bounds": {"minlat": 1, "minlon": 2, "maxlat": 3, "maxlon": 4}, "tags": {"name": "Sol"}},
 {"type": "way", "id": 4, "nodes": [3], "tags": {"name": "Roma"}},
 {"type": "node", "id": 3, "lat": 48.2, "lon": 11.7}]`

func TestFilesAsPeopleHaveThem(t *testing.T) {
	const (
		clean  = "name,opening_hours,lat,lon\nLuna,Mo-Sa 06:00-14:00,41.8765,-87.6\n"
		luna   = "Luna|Mo-Sa 06:00-14:00|41.8765 -87.6"
		tsuki  = "名称,緯度,経度\n月の湯,34.8,138.3\n"
		points = `"geometry":{"type":"Point","coordinates":[-1.5,53.8]}`
	)
	sheet := [][]any{{"name", "opening_hours", "lat", "lon"}, {"Luna", "Mo-Sa 06:00-14:00", 41.8765, -87.6}}
	for way, c := range map[string]struct {
		text    string
		options table.Options
		want    []string
		note    string
	}{
		"clean":        {text: clean, want: []string{luna}},
		"zipped":       {text: zipped(t, "__MACOSX/._a.csv", "\x00", "README.txt", "Invented.", "data/a.csv", clean), want: []string{luna}},
		"zipped JSON":  {text: zipped(t, "a.json", `{"name":"Luna"}`, "b.csv.gz", gzipped(clean)), want: []string{"Luna", luna}},
		"Excel":        {text: workbook(t, sheet), want: []string{luna}},
		"zipped Excel": {text: zipped(t, "a.xlsx", workbook(t, sheet)), want: []string{luna}},
		"Excel with a cover, a title and short rows": {
			text: workbook(t, [][]any{{"About"}}, slices.Concat([][]any{{"Our places"}, {}}, sheet, [][]any{{`\N, "Sol"`}}), sheet),
			want: []string{luna, `\N, "Sol"`}, note: `read only the sheet "Sheet2", not ["Sheet3"]`,
		},
		"Overpass JSON": {
			text: overpassAnswer + "}", note: `no position for 1 of its elements: end the query with "out center;"`,
			want: []string{"Bäckerei Lind|Mo-Sa 06:00-14:00|48.1 11.5", "Luna||48.25 11.75|Restaurant,Pizza", "Sol||2 3", "Roma"},
		},
		"Overpass TSV": {text: "@id\t@lat\t@lon\tname\topening_hours\n1\t41.8765\t-87.6\tLuna\tMo-Sa 06:00-14:00\n", want: []string{luna}},
		"Google Places": {
			text: `{"name":"places/ChIJinvented","location":{"latitude":40.7,"longitude":-74},"displayName":{"text":"Luna"},"regularOpeningHours":{"periods":[]}}`,
			want: []string{`Luna|{"periods":[]}|40.7 -74`},
		},
		"a stray key": {
			text: `{"type":"FeatureCollection","features":[{"properties":{"name":"Luna","opening_hours":"24/7"},` + points + `},{"properties":{"name":"Sol","hours":"9-5"},` + points + `}]}`,
			want: []string{"Luna|24/7|53.8 -1.5", "Sol|9-5|53.8 -1.5"},
		},
		"a padded footer":        {text: clean + ",,,\nSource: invented office,,,\n", want: []string{luna}, note: "skipped 1 row that is not a place, at line 4"},
		"full-width digits":      {text: "name,lat,lon\nLuna,３４．８,－１３８．３\n", want: []string{"Luna||34.8 -138.3"}},
		"zeros":                  {text: "name,lat,lon\nLuna,0,0\nLuna,,\n", want: []string{"Luna", "Luna"}},
		"pandas":                 {text: "name,lat,lon,tags\nLuna,NaN,NaN,NaN\nSol,nan,<NA>,nan\n", want: []string{"Luna", "Sol"}},
		"a kind of name":         {text: "Restaurant ID,Restaurant Name,Longitude,Latitude\n1,Luna,12.5,41.9\n", want: []string{"Luna||41.9 12.5"}},
		"pairs, on land":         {text: "name,Location\nLuna,\"(41.9, -87.6)\"\nSol,\"48.87,2.36\"\nRoma,1 Invented St\n", want: []string{"Luna||41.9 -87.6", "Sol||48.87 2.36", "Roma"}, note: `--column lonlat="Location"`},
		"pairs, in range":        {text: `{"name":"Luna","coordinates":[139.7,35.6]}`, want: []string{"Luna||35.6 139.7"}},
		"pairs, by header":       {text: "name,Lng/Lat\nLuna,12.5 41.9\n", want: []string{"Luna||41.9 12.5"}},
		"pairs, by a flag":       {text: "name,at\nLuna,\"12.5, 41.9\"\nSol,\n", options: table.Options{Names: table.Names{"lonlat": "at"}}, want: []string{"Luna||41.9 12.5", "Sol"}},
		"pairs after an address": {text: "name,Location 1\nLuna,\"1 Invented St\n(37.7, -122.4)\"\n", want: []string{"Luna||37.7 -122.4"}},
		"Shift JIS":              {text: encoded(japanese.ShiftJIS, tsuki), options: table.Options{Encoding: japanese.ShiftJIS}, want: []string{"月の湯||34.8 138.3"}},
		"Shift JIS, zipped":      {text: zipped(t, "a.csv", encoded(japanese.ShiftJIS, tsuki)), options: table.Options{Encoding: japanese.ShiftJIS}, want: []string{"月の湯||34.8 138.3"}},
		"Windows-1252":           {text: "name;lat;lon\nCaf\xe9 Lind;48,1;11,5\n", options: table.Options{Encoding: charmap.Windows1252}, want: []string{"Café Lind||48.1 11.5"}},
		"Windows-1252 JSON":      {text: "{\"name\":\"Caf\xe9\"}", options: table.Options{Encoding: charmap.Windows1252}, want: []string{"Café"}},
		"Overture":               {text: `{"names":{"primary":"Luna"},"categories":{"primary":"old"},"taxonomy":{"primary":"new","alternates":["other"]}}`, want: []string{"Luna|||new,other"}},
		"Overture, flat":         {text: "names.primary,categories.primary,taxonomy.primary\nLuna,old,new\n", want: []string{"Luna|||new"}},
		"a taxonomy's name":      {text: "name,categories,taxonomy\nLuna,Bar,NAICS\n", want: []string{"Luna|||Bar"}},
	} {
		for _, input := range []io.Reader{strings.NewReader(c.text), pipe{strings.NewReader(c.text)}} {
			got, notes, err := describe(c.options.Open(t.Context(), "places", input))
			if err != nil || !slices.Equal(got, c.want) || !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
				t.Errorf("%s, from %T: got %q, notes %q, %v", way, input, got, notes, err)
			}
		}
	}
}

func TestRefusalsSayWhatToDo(t *testing.T) {
	const (
		convert   = ", which is not read: convert it with: ogr2ogr -f GeoJSON -t_srs EPSG:4326 places.geojson "
		projected = `"features":[{"properties":{"name":"Luna"},"geometry":{"type":"Point","coordinates":[325400.5,673900.5]}}]`
		crs       = `"crs":{"type":"name","properties":{"name":"urn:ogc:def:crs:EPSG::27700"}}`
		wide      = "Inspection Number,Inspection Date,Inspection Result,Licence Number,Facility Kind,DBA Name"
	)
	for _, c := range []struct{ text, want string }{
		{"SQLite format 3\x00\x10\x00", "a GeoPackage or another SQLite database" + convert + "'my file'"},
		{"\x00\x00\x27\x0a\x00", "a Shapefile" + convert + "'my file'"},
		{zipped(t, "a.dbf", "\x03", "a.shp", "\x00\x00\x27\x0a"), "a Shapefile" + convert + "'/vsizip/my file/a.shp'"},
		{"<?xml version=\"1.0\"?>\n<!-- name, lat -->\n<kml xmlns=\"x\">", "KML" + convert},
		{zipped(t, "doc.kml", "<kml>"), "KML" + convert},
		{`<?xml version="1.0"?><osm version="0.6">`, "osmium cat"},
		{"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "save 'my file' as .xlsx"},
		{"X,Y,name\n-355000.5,7546000.5,Luna\n", "look projected"},
		{"{" + crs + "," + projected + "}", "look projected: they are in EPSG:27700, not in WGS 84 degrees. Transform the file with: ogr2ogr"},
		{"{" + projected + "," + crs + "}", "EPSG:27700"},
		{"{" + projected + "}", "look projected"},
		{wide + ",Latitude,Longitude\n", strings.ReplaceAll(wide, ",", ", ") + ", Latitude, Longitude"},
		{wide + "\n", wide},
		{"name,location\nLuna,\"41.9, 12.5\"\n", `the order in column "location" is in doubt: "41.9, 12.5" could be lat, lon or lon, lat; pass --column latlon=`},
		{"name\nCaf\xe9\n", "line 2: this is not UTF-8 text: pass its encoding, as in --encoding"},
		{overpassAnswer + `, "remark": "runtime error: Query timed out"}`, "the answer from Overpass is not whole"},
		{workbook(t, [][]any{{"name"}, {"Luna", "stray"}}), "line 2: column 2 has a value, but no name in the header"},
		{zipped(t, "a.csv", "name\nLuna\n")[:40], "the zip file is damaged or cut short"},
		{zipped(t, "a.zip", zipped(t, "a.csv", "name\n")), "a zip file within a zip file"},
		{zipped(t, "README", "Invented."), "there is no file of places in it"},
		{zipped(t, "a.csv", "name\nLuna\n", "b.csv", "name,lat,lon\nSol,north,0\n"), `my file/b.csv, line 2: lat "north"`},
		{zipped(t, "a.parquet", "PAR1"+strings.Repeat("\x00", 40<<20)), "unpacks to over 50 times its size"},
		{zipped(t, "[Content_Types].xml", strings.Repeat(" ", 40<<20)), "the workbook unpacks to over"},
	} {
		_, _, err := describe(table.Open(t.Context(), "my file", strings.NewReader(c.text), nil))
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "swapped") {
			t.Errorf("%.60q: got %v, want %q", c.text, err, c.want)
		}
	}
	_, _, err := describe(table.Options{Encoding: japanese.ShiftJIS}.Open(t.Context(), "places", strings.NewReader("name\nCaf\xe9,\n")))
	if err == nil || !strings.Contains(err.Error(), "line 2: this is not text in the encoding") {
		t.Errorf("got %v", err)
	}
}

func TestSeveralFilesAreOneTable(t *testing.T) {
	folder, lat, lon := t.TempDir(), 1.5, 2.5
	for name, text := range map[string]string{
		"parts/type=place/part-0": parquetFile(t, []plainRow{{Name: "Luna", Lat: &lat, Lon: &lon, Tags: []string{"Bar"}}}, 10),
		"parts/type=place/part-1": parquetFile(t, []plainRow{{Name: "Sol", Hours: "24/7"}}, 10),
		"parts/_SUCCESS":          "",
		"parts/.part-0.crc":       "crc",
		"other.csv":               "Phone,Y,X,Title,Categories\n123,3,4,Roma,Cafe\n\nSource: invented,,,,\n",
	} {
		path := filepath.Join(folder, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	paths := []string{filepath.Join(folder, "parts"), filepath.Join(folder, "other.csv")}
	got, notes, err := describe(table.Options{}.OpenPaths(t.Context(), paths))
	if want := []string{"Luna||1.5 2.5|Bar", "Sol|24/7", "Roma||3 4|Cafe"}; err != nil || !slices.Equal(got, want) || !strings.Contains(notes, "other.csv: skipped 1 row") {
		t.Errorf("got %q, notes %q, %v", got, notes, err)
	}

	slices.Reverse(paths)
	rows, err := table.Options{}.OpenPaths(t.Context(), paths)
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	_, _ = rows.Next()
	row, err := rows.Next()
	if err != nil || !slices.Equal(rows.Header()[:5], []string{"Phone", "Y", "X", "Title", "Categories"}) ||
		!slices.Equal(row.Fields[:5], []string{"", "1.5", "2.5", "Luna", `["Bar"]`}) || !strings.HasSuffix(rows.Where().String(), "part-0, row 1") {
		t.Errorf("got %q under %q at %v, %v", row.Fields, rows.Header(), rows.Where(), err)
	}
}

func TestAFolderWithAShapefileIsRefused(t *testing.T) {
	folder := t.TempDir()
	for _, name := range []string{"places.dbf", "places.shp"} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte("\x00\x00\x27\x0a"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, path := range []string{folder, filepath.Join(folder, "places.dbf")} {
		_, _, err := describe(table.Options{}.OpenPaths(t.Context(), []string{path}))
		if message := fmt.Sprint(err); !strings.Contains(message, "a Shapefile") || !strings.Contains(message, "places.shp") {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func FuzzReadZipped(f *testing.F) {
	f.Add(zipped(f, "a.csv", "name,location\nLuna,\"(41.9, -87.6)\"\n", "b.json", overpassAnswer+"}"))
	f.Add(workbook(f, [][]any{{"name", "lat", "lon"}, {"Luna", 1.5, 2.5}}))
	f.Fuzz(checkAnyInput)
}

package table_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/deprecated"
	"pgregory.net/rapid"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/vectorize"
)

func parquetFile[Row any](t interface{ Fatal(...any) }, rows []Row, rowsPerGroup int64, options ...parquet.WriterOption) string {
	var file bytes.Buffer
	defaults := []parquet.WriterOption{parquet.MaxRowsPerRowGroup(rowsPerGroup), parquet.Compression(&parquet.Snappy)}
	if err := parquet.Write(&file, rows, append(defaults, options...)...); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

type plainRow struct {
	Name    string   `parquet:"name"`
	Hours   string   `parquet:"hours,optional,dict"`
	Lat     *float64 `parquet:"lat"`
	Lon     *float64 `parquet:"lon"`
	Culture string   `parquet:"culture,optional"`
	Tags    []string `parquet:"tags,list"`
}

func cleanParquetRows() []plainRow {
	return []plainRow{
		{`Café "Zwölf", Mitte`, "Mo-Fr 08:00-18:00; Sa off", new(52.5), new(13.25), "", []string{"Cafe", "Wine Bar"}},
		{"たぬき", "", nil, new(math.NaN()), "JP", []string{}},
		{"Moon Motel", "24/7", new(-33.5), new(-70.75), "", []string{"Motel"}},
	}
}

func TestParquetGivesTheSameRows(t *testing.T) {
	checkCleanRows(t, "one group", parquetFile(t, cleanParquetRows(), 10))
	checkCleanRows(t, "zstd", parquetFile(t, cleanParquetRows(), 2, parquet.Compression(&parquet.Zstd), parquet.DataPageVersion(1)))
	checkCleanRows(t, "gzipped", gzipped(parquetFile(t, cleanParquetRows(), 1)))
}

func pointWKB(lat, lon float64) []byte {
	data, _ := binary.Append([]byte{1, 1, 0, 0, 0}, binary.LittleEndian, []float64{lon, lat})
	return data
}

func TestOpenLayoutsOfParquet(t *testing.T) {
	type foursquareRow struct {
		ID        string   `parquet:"fsq_place_id"`
		Name      string   `parquet:"name"`
		Latitude  float64  `parquet:"latitude"`
		Longitude float64  `parquet:"longitude"`
		IDs       []string `parquet:"fsq_category_ids,list"`
		Labels    []string `parquet:"fsq_category_labels,list,optional"`
		Geom      []byte   `parquet:"geom"`
	}
	type names struct {
		Primary string            `parquet:"primary"`
		Common  map[string]string `parquet:"common,optional"`
	}
	type categories struct {
		Primary   string   `parquet:"primary,optional"`
		Alternate []string `parquet:"alternate,list,optional"`
	}
	type overtureRow struct {
		Geometry   []byte      `parquet:"geometry"`
		Sources    []names     `parquet:"sources,list"`
		Names      names       `parquet:"names"`
		Categories *categories `parquet:"categories"`
		Basic      string      `parquet:"basic_category"`
	}
	at := pointWKB(45.5, 9.25)
	want := []model.Example{{Place: vectorize.Place{Name: "Luna", Lat: 45.5, Lon: 9.25, HasPosition: true}, Tags: []string{"Café", "Bar"}}}
	for layout, text := range map[string]string{
		"Foursquare": parquetFile(t, []foursquareRow{
			{Name: "Not labelled"},
			{"f1", "Luna", 45.5, 9.25, []string{"1", "2"}, []string{"Dining and Drinking > Cafe, Coffee, and Tea House > Café", "Dining and Drinking > Bar"}, at},
		}, 10),
		"Overture": parquetFile(t, []overtureRow{
			{Geometry: at, Names: names{Primary: "Not labelled"}},
			{Geometry: at, Names: names{Primary: "Nor this"}, Categories: &categories{}},
			{at, []names{{}, {}}, names{"Luna", map[string]string{"en": "Moon"}}, &categories{"Café", []string{"Bar"}}, "eatery"},
		}, 10),
	} {
		if got, err := readExamples(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", layout, got, err)
		}
	}
}

func TestParquetScalarsBecomeText(t *testing.T) {
	type row struct {
		Name     []byte `parquet:"name"`
		Open     bool
		Small    int32
		Large    uint64
		Single   float32
		Price    int64     `parquet:",decimal(3:10)"`
		Wide     [9]byte   `parquet:",decimal(1:20)"`
		Day      int32     `parquet:",date"`
		Moment   time.Time `parquet:",timestamp(microsecond)"`
		Spark    deprecated.Int96
		ID       [16]byte `parquet:",uuid"`
		Bytes    []byte
		Infinite []float64
	}
	minusTwo := [9]byte{255, 255, 255, 255, 255, 255, 255, 255, 254}
	got, err := readFields(parquetFile(t, []row{{
		[]byte("Luna"), true, -7, math.MaxUint64, 0.1, -12050, minusTwo, -1, time.Date(2024, 2, 29, 1, 2, 3, 5e8, time.UTC),
		deprecated.Int96{1e9, 0, 2440589}, [16]byte{0: 1, 15: 2}, []byte{0, 255}, []float64{1e300, math.Inf(-1), math.NaN()},
	}}, 1))
	want := []string{
		"Luna", "true", "-7", "18446744073709551615", "0.1", "-12.050", "-0.2", "1969-12-31", "2024-02-29T01:02:03.5Z",
		"1970-01-02T00:00:01", "01000000-0000-0000-0000-000000000002", "00ff", "[1e+300,null,null]",
	}
	if err != nil || !slices.Equal(got[1], want) {
		t.Errorf("got %q, %v", got, err)
	}
}

// Small pages and groups put their ends inside the lists.
func TestNestedParquetBecomesTheSameJSON(t *testing.T) {
	type period struct {
		Day   *int32           `parquet:"day" json:"day"`
		Times [][]int32        `parquet:"times,list" json:"times"`
		Notes map[string]int32 `parquet:"notes" json:"notes"`
	}
	type row struct {
		Name  string   `parquet:"name"`
		Hours []period `parquet:"hours,list"`
	}
	periods := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) period {
		return period{
			rapid.Ptr(rapid.Int32(), true).Draw(t, "day"),
			rapid.SliceOfN(rapid.SliceOfN(rapid.Int32(), 0, 3), 0, 3).Draw(t, "times"),
			rapid.MapOfN(rapid.SampledFrom([]string{"a", `"`, "é"}), rapid.Int32(), 0, 1).Draw(t, "notes"),
		}
	}), 0, 4)
	rapid.Check(t, func(t *rapid.T) {
		var rows []row
		for range rapid.IntRange(1, 40).Draw(t, "rows") {
			rows = append(rows, row{"x", periods.Draw(t, "hours")})
		}
		got, err := readFields(parquetFile(t, rows, 30, parquet.PageBufferSize(64)))
		for i, row := range rows {
			if want, _ := json.Marshal(row.Hours); err != nil || got[i+1][1] != string(want) {
				t.Fatalf("row %d: got %q, %v; want %s", i, got, err, want)
			}
		}
	})
}

func TestErrorsInParquetNameTheRowAndTheCause(t *testing.T) {
	whole := parquetFile(t, cleanParquetRows(), 2)
	for want, text := range map[string]string{
		"damaged or cut short":               whole[:len(whole)-9],
		`row 3: column "name": crc32`:        strings.ReplaceAll(whole, "Moon", "Mood"),
		"row 4: lat 91 is out of range":      parquetFile(t, append(cleanParquetRows(), plainRow{Lat: new(91.0)}), 2),
		`row 1: column "hours" is not UTF-8`: parquetFile(t, []plainRow{{Hours: "\xe9"}}, 2),
	} {
		if _, err := readExamples(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// A faultyCodec packs something else than the page, whose header keeps the true size.
type faultyCodec struct {
	compress.Codec
	page []byte
}

func (c faultyCodec) Encode([]byte, []byte) ([]byte, error) { return slices.Clone(c.page), nil }

func TestParquetPagesAreUnpackedNoFurtherThanTheySay(t *testing.T) {
	for _, codec := range []compress.Codec{&parquet.Snappy, &parquet.Gzip, &parquet.Brotli, &parquet.Zstd, &parquet.Lz4Raw} {
		swollen, _ := codec.Encode(nil, make([]byte, 1<<20)) // a failure shows below
		for version := 1; version <= 2; version++ {
			write := func(codec compress.Codec) string {
				return parquetFile(t, cleanParquetRows(), 2, parquet.Compression(codec), parquet.DataPageVersion(version))
			}
			if examples, err := readExamples(write(codec)); err != nil || len(examples) != 3 {
				t.Errorf("%s, version %d: %d rows, %v", codec, version, len(examples), err)
			}
			for _, page := range [][]byte{swollen, bytes.Repeat([]byte{0xff}, 20)} {
				_, err := readExamples(write(faultyCodec{codec, page}))
				if err == nil || !strings.Contains(err.Error(), "the Parquet file is damaged") {
					t.Errorf("%s, version %d, a page of %d bytes: got %v", codec, version, len(page), err)
				}
			}
		}
	}
}

func FuzzReadParquet(f *testing.F) {
	f.Add(parquetFile(f, cleanParquetRows(), 2, parquet.Compression(&parquet.Uncompressed)))
	f.Fuzz(checkAnyInput)
}

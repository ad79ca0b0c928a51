package geometry_test

import (
	"encoding/hex"
	"math"
	"strings"
	"testing"

	"github.com/twpayne/go-geom"
	"github.com/twpayne/go-geom/encoding/ewkb"
	"github.com/twpayne/go-geom/encoding/geojson"
	"github.com/twpayne/go-geom/encoding/wkb"
	"github.com/twpayne/go-geom/encoding/wkt"
	"pgregory.net/rapid"

	"github.com/pgtags/pgtags/internal/table/geometry"
	_ "github.com/pgtags/pgtags/internal/test/seeded"
)

// go-geom writes each encoding, and measures the box.
func TestEveryEncodingGivesTheMiddleOfTheBox(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		layout := rapid.SampledFrom([]geom.Layout{geom.XY, geom.XYZ, geom.XYZM}).Draw(t, "layout")
		points := rapid.IntRange(4, 6).Draw(t, "points")
		var flat []float64
		for range points * layout.Stride() {
			flat = append(flat, float64(rapid.IntRange(-640, 640).Draw(t, "eighths"))/8)
		}
		flat = append(flat, flat[:layout.Stride()]...) // closes the ring
		line, ends := geom.NewLineStringFlat(layout, flat), []int{len(flat)}
		shape := rapid.SampledFrom([]geom.T{
			geom.NewPointFlat(layout, flat[:layout.Stride()]), line, geom.NewPolygonFlat(layout, flat, ends),
			geom.NewMultiPointFlat(layout, flat), geom.NewMultiPolygonFlat(layout, flat, [][]int{ends}),
			geom.NewGeometryCollection().MustPush(line, line),
		}).Draw(t, "shape")
		bounds := shape.Bounds()
		iso, _ := wkb.Marshal(shape, wkb.XDR)
		text, _ := wkt.Marshal(shape)
		asJSON, _ := geojson.Marshal(shape)
		withSRID, _ := geom.SetSRID(shape, 4326)
		extended, _ := ewkb.Marshal(withSRID, ewkb.NDR)
		for _, written := range []string{`\x` + hex.EncodeToString(iso), hex.EncodeToString(extended), text, "SRID=4326;" + text, string(asJSON)} {
			box, err := geometry.Parse(written)
			if lat, lon, ok := box.Middle(); err != nil || !ok || lon != (bounds.Min(0)+bounds.Max(0))/2 || lat != (bounds.Min(1)+bounds.Max(1))/2 {
				t.Fatalf("%s: got %v, %v, %v, %v", written, lat, lon, ok, err)
			}
		}
	})
}

func TestOddShapes(t *testing.T) {
	for text, want := range map[string][2]float64{
		"LINESTRING(179 -17, -178 -16)":              {-16.5, -179.5},
		"LINESTRING(-1 51, 3 52)":                    {51.5, 1},
		"GEOMETRYCOLLECTION(POINT EMPTY,POINT(2 1))": {1, 2},
		`{"x":2,"y":1}`:                              {1, 2},
		`{"type":"Point","coordinates":["2","1"]}`:   {1, 2},
	} {
		box, err := geometry.Parse(text)
		if lat, lon, ok := box.Middle(); err != nil || !ok || [2]float64{lat, lon} != want {
			t.Errorf("%s: got %v, %v, %v", text, lat, lon, err)
		}
	}
}

func TestEmptyShapesHaveNoPosition(t *testing.T) {
	for _, text := range []string{
		"POINT EMPTY", "0101000000000000000000f87f000000000000f87f", "010300000000000000",
		`{"type":"Point","coordinates":[]}`, `{"type":"Point","coordinates":[null,null]}`,
	} {
		box, err := geometry.Parse(text)
		if _, _, ok := box.Middle(); err != nil || ok {
			t.Errorf("%s: got %v, %v", text, ok, err)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"12 Main Street":             "not GeoJSON, WKT or WKB",
		"POINT(1 2":                  "not valid WKT",
		"POLYGON((1 0,3 2,3 0,2 0))": "not closed",
		strings.Repeat("GEOMETRYCOLLECTION(", 1000): "limit of 64",
		"POINT(1472000 6890000)":                    "look projected",
		"POINT(35 139)":                             "longitude, then latitude",
		"POINT(NaN 1)":                              "not valid WKT",
		"0102000000ffffffff00":                      "cut short",
		"0108000000":                                "shape 8",
		`{"coordinates":[1]}`:                       "only one coordinate",
		`{"coordinates":[1,"north"]}`:               "not a number",
		strings.Repeat("010700000001000000", 1000):  "limit of 64",
		`{"a":` + strings.Repeat("[", 30<<20):       "not GeoJSON",
	} {
		if _, err := geometry.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("MULTIPOLYGON(((179 1,-179 2,178 3)))")
	f.Add(`{"geometries":[{"coordinates":[[1,2],[3,4,5]]}]}`)
	f.Add("\x01\x04\x00\x00\x00\x01\x00\x00\x00\x01\x01\x00\x00\x00" + strings.Repeat("\x00", 16))
	f.Fuzz(func(t *testing.T, text string) {
		for _, written := range []string{text, hex.EncodeToString([]byte(text))} {
			box, err := geometry.Parse(written)
			if lat, lon, _ := box.Middle(); err == nil && (math.IsNaN(lat+lon) || math.Abs(lat) > 90 || math.Abs(lon) > 180) {
				t.Errorf("got %v, %v", lat, lon)
			}
		}
	})
}

package main

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"
)

// A format gives the rows of a query as a file.
type format func(selection string) []byte

func (b *bench) csv(selection string) []byte {
	var out bytes.Buffer
	must(b.direct[near].conn.PgConn().CopyTo(b.ctx, &out, "COPY ("+selection+") TO STDOUT (FORMAT csv, HEADER)"))
	return out.Bytes()
}

func (b *bench) gzipped(selection string) []byte {
	var out bytes.Buffer
	packed := gzip.NewWriter(&out)
	must(packed.Write(b.csv(selection)))
	check(packed.Close())
	return out.Bytes()
}

// joined gives an SQL expression for each row p.
func (b *bench) joined(selection, expression, separator string) string {
	return query[string](b, "SELECT string_agg((%s)::text, '%s') FROM (%s) p", expression, separator, selection)
}

func (b *bench) jsonLines(selection string) []byte {
	return []byte(b.joined(selection, "row_to_json(p)", "\n"))
}

func (b *bench) geoJSON(selection string) []byte {
	const feature = `json_build_object('type', 'Feature', 'properties', json_build_object('name', name, 'hours', hours, 'tags', tags),
		'geometry', json_build_object('type', 'Point', 'coordinates', ARRAY[lon, lat]))`
	return fmt.Appendf(nil, `{"type":"FeatureCollection","features":[%s]}`, b.joined(selection, feature, ",\n"))
}

func (b *bench) parquet(selection string) []byte {
	type place struct {
		Name  *string  `parquet:"name"`
		Hours *string  `parquet:"hours"`
		Lat   *float64 `parquet:"lat"`
		Lon   *float64 `parquet:"lon"`
		Tags  []string `parquet:"tags,list"`
	}
	rows := must(b.direct[near].conn.Query(b.ctx, "SELECT name, hours, lat, lon, tags FROM ("+selection+") p"))
	var out bytes.Buffer
	check(parquet.Write(&out, must(pgx.CollectRows(rows, pgx.RowToStructByPos[place])), parquet.Compression(&parquet.Snappy)))
	return out.Bytes()
}

func (b *bench) excel(selection string) []byte {
	book := excelize.NewFile()
	defer book.Close()
	for i, record := range must(csv.NewReader(bytes.NewReader(b.csv(selection))).ReadAll()) {
		check(book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &record))
	}
	return must(book.WriteToBuffer()).Bytes()
}

// osm makes each place a café, in XML for osmium to convert.
func (b *bench) osm(selection string) []byte {
	const node = `xmlelement(name node, xmlattributes(id, round(lat::numeric, 7) AS lat, round(lon::numeric, 7) AS lon),
		xmlelement(name tag, xmlattributes('amenity' AS k, 'cafe' AS v)),
		xmlelement(name tag, xmlattributes('name' AS k, regexp_replace(name, '[[:cntrl:]]', ' ', 'g') AS v)),
		CASE WHEN hours <> '' THEN xmlelement(name tag, xmlattributes('opening_hours' AS k, hours AS v)) END)`
	xml := b.write("input.osm", fmt.Appendf(nil, `<osm version="0.6">%s</osm>`, b.joined(selection, node, "\n")))
	return must(b.command(near, "osmium", "cat", "--output-format=pbf,add_metadata=false", xml).Output())
}

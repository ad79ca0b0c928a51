package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5"
	"github.com/parquet-go/parquet-go"

	"github.com/pgtags/pgtags/internal/test/rig"
)

// A format writes the rows of a query as a file.
type format struct {
	name  string
	write writer
}

type writer func(ctx context.Context, bed *rig.Bed, query string, out io.Writer) error

type fileKey struct {
	format string
	places rig.Places
}

var (
	csvFormat = format{"CSV", copyAs("FORMAT csv, HEADER")}
	formats   = []format{
		csvFormat,
		{"CSV, gzipped", writeGzipped},
		{"TSV", copyAs(`FORMAT csv, HEADER, DELIMITER E'\t'`)},
		{"JSON Lines", joined("", "row_to_json(p)", "\n", "\n")},
		{"GeoJSON", joined(`{"type":"FeatureCollection","features":[`, `concat('{"type":"Feature","properties":',
			json_build_object('name', name, 'hours', hours, 'tags', tags),
			',"geometry":', coalesce('{"type":"Point","coordinates":[' || lon || ',' || lat || ']}', 'null'), '}')`, ",\n", "]}\n")},
		{"Parquet", writeParquet},
		{"`.osm.pbf`", writeOSM},
	}
)

func (b *bench) formatJobs() []job {
	var jobs []job
	for _, f := range formats {
		jobs = append(jobs, job{name: "`predict`: " + f.name, prepare: b.onFile(f, "predict", input)})
	}
	return jobs
}

// file gives the path of the places with their tags, which it writes on first use.
func (b *bench) file(ctx context.Context, f format, places rig.Places) (string, error) {
	places.Tags = "tags"
	key := fileKey{f.name, places}
	if path, found := b.files[key]; found {
		return path, nil
	}
	file, err := os.Create(filepath.Join(b.Dir, b.freshName()))
	if err != nil {
		return "", err
	}
	b.files[key] = file.Name()
	out := bufio.NewWriterSize(file, 1<<20)
	return file.Name(), errors.Join(f.write(ctx, b.Bed, places.Query(), out), out.Flush(), file.Close())
}

func copyAs(options string) writer {
	return func(ctx context.Context, bed *rig.Bed, query string, out io.Writer) error {
		_, err := bed.Conn.PgConn().CopyTo(ctx, out, "COPY ("+query+") TO STDOUT ("+options+")")
		return err
	}
}

func writeGzipped(ctx context.Context, bed *rig.Bed, query string, out io.Writer) error {
	packed := gzip.NewWriter(out)
	return errors.Join(csvFormat.write(ctx, bed, query, packed), packed.Close())
}

// joined writes an SQL expression for each row.
func joined(head, expression, separator, tail string) writer {
	return func(ctx context.Context, bed *rig.Bed, query string, out io.Writer) error {
		rows, _ := bed.Conn.Query(ctx, "SELECT ("+expression+")::text FROM ("+query+") p") // ForEachRow gives the error
		var text string
		before := head
		_, err := pgx.ForEachRow(rows, []any{&text}, func() error {
			_, err := io.WriteString(out, before+text)
			before = separator
			return err
		})
		_, tailErr := io.WriteString(out, tail)
		return errors.Join(err, tailErr)
	}
}

func writeParquet(ctx context.Context, bed *rig.Bed, query string, out io.Writer) error {
	type place struct {
		Name  *string  `parquet:"name"`
		Hours *string  `parquet:"hours"`
		Lat   *float64 `parquet:"lat"`
		Lon   *float64 `parquet:"lon"`
		Tags  []string `parquet:"tags,list"`
	}
	rows, _ := bed.Conn.Query(ctx, "SELECT name, hours, lat, lon, tags FROM ("+query+") p") // CollectRows gives the error
	places, err := pgx.CollectRows(rows, pgx.RowToStructByPos[place])
	if err != nil {
		return err
	}
	return parquet.Write(out, places, parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(100_000))
}

// writeOSM makes each place a café, in XML for osmium to convert.
func writeOSM(ctx context.Context, bed *rig.Bed, query string, out io.Writer) error {
	const node = `xmlelement(name node, xmlattributes(id, round(lat::numeric, 7) AS lat, round(lon::numeric, 7) AS lon),
		xmlelement(name tag, xmlattributes('amenity' AS k, 'cafe' AS v)),
		xmlelement(name tag, xmlattributes('name' AS k, regexp_replace(name, '[[:cntrl:]]', ' ', 'g') AS v)),
		CASE WHEN hours <> '' THEN xmlelement(name tag, xmlattributes('opening_hours' AS k, hours AS v)) END)`
	var xml bytes.Buffer
	if err := joined(`<osm version="0.6">`, node, "\n", "</osm>")(ctx, bed, query, &xml); err != nil {
		return err
	}
	osmium := bed.Command(ctx, "osmium", "cat", "--input-format=osm", "--output-format=pbf,add_metadata=false")
	osmium.Stdin, osmium.Stdout = &xml, out
	return rig.Run(osmium)
}

package importer_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"pgregory.net/rapid"

	"github.com/pgtags/pgtags/internal/importer"
	"github.com/pgtags/pgtags/internal/table"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	_ "github.com/pgtags/pgtags/internal/test/seeded"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// All places in these tests are invented.
func load(ctx context.Context, conn *pgx.Conn, text string, options importer.Options) (importer.Result, error) {
	rows, err := table.ReadText(ctx, "places.csv", strings.NewReader(text))
	if err != nil {
		return importer.Result{}, err
	}
	defer rows.Close()
	if options.Progress == nil {
		options.Progress = func(int) {}
	}
	return importer.Import(ctx, conn, rows, options)
}

func mustLoad(t *testing.T, conn *pgx.Conn, name, text string) importer.Result {
	t.Helper()
	result, err := load(t.Context(), conn, text, importer.Options{Table: name})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func checkQuery(t *testing.T, conn *pgx.Conn, query string, want ...string) {
	t.Helper()
	rows, _ := conn.Query(t.Context(), query)
	if got, err := pgx.CollectRows(rows, pgx.RowTo[string]); err != nil || !slices.Equal(got, want) {
		t.Errorf("%s:\n got %q, %v\nwant %q", query, got, err, want)
	}
}

const rowsAsJSON = "SELECT row_to_json(p)::text FROM places p"

func TestANewTableHasAKeyThePlaceAndTheOtherColumns(t *testing.T) {
	conn := pgtest.Connect(t, pgtest.NewDatabase(t))
	result := mustLoad(t, conn, "places", "Our list\nPlace Name;Latitude;lng;Zip;Tags;;\nLuna;45,5;9;00123;Bar|Wine Bar;;\n\n;1;;\\N;;;\nSol;;;;{};;")
	want := importer.Result{Rows: 3, Key: "id", Renamed: []importer.Rename{{"Place Name", "name"}, {"Latitude", "lat"}, {"lng", "lon"}, {"Tags", "tags"}}}
	if !reflect.DeepEqual(result, want) {
		t.Errorf("got %+v", result)
	}
	checkQuery(t, conn, rowsAsJSON,
		`{"id":1,"name":"Luna","hours":null,"lat":45.5,"lon":9,"tags":["Bar","Wine Bar"],"Zip":"00123"}`,
		`{"id":2,"name":null,"hours":null,"lat":1,"lon":null,"tags":null,"Zip":null}`,
		`{"id":3,"name":"Sol","hours":null,"lat":null,"lon":null,"tags":[],"Zip":null}`)
	checkQuery(t, conn, "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'places'::regclass AND contype = 'p'", "PRIMARY KEY (id)")
}

func TestAFileCanBeAddedToTheTableThatItMade(t *testing.T) {
	long := strings.Repeat("é", 40)
	for text, want := range map[string]string{
		`{"id":"a","names":{"primary":"Luna"},"geometry":"POINT(2 1)","categories":{"primary":"bar"}}`: `"name":"Luna","hours":null,"lat":1,"lon":2,"tags":["bar"],` +
			`"id":"a","names":"{\"primary\":\"Luna\"}","geometry":"POINT(2 1)","categories":"{\"primary\":\"bar\"}"}`,
		",ID,name,xmin,a,A,a b,ab," + long + "1," + long + "2\n0,1,Luna,3,4,5,6,7,8,9": `"name":"Luna","hours":null,"lat":null,"lon":null,"tags":null,` +
			`"column_1":"0","ID":"1","xmin_2":"3","a":"4","A_2":"5","a b":"6","ab":"7","` + long[:62] + `":"8","` + long[:60] + `_2":"9"}`,
	} {
		conn := pgtest.Connect(t, pgtest.NewDatabase(t))
		mustLoad(t, conn, "places", text)
		if result := mustLoad(t, conn, "PUBLIC.Places", text); result.Key != "" || result.Rows != 1 {
			t.Errorf("got %+v", result)
		}
		checkQuery(t, conn, rowsAsJSON, `{"row_id":1,`+want, `{"row_id":2,`+want)
	}
}

func TestAnExistingTableKeepsItsRowsNamesAndTypes(t *testing.T) {
	conn := pgtest.Connect(t, pgtest.NewDatabase(t))
	pgtest.Exec(t, conn, `CREATE TABLE places (title text, latitude numeric, longitude numeric, categories jsonb, seat_count int,
		city text DEFAULT 'Rome', loud text GENERATED ALWAYS AS (upper(title)) STORED); INSERT INTO places (title) VALUES ('Old')`)
	const text = "name,geom,tags,Seat Count,hours,note\nLuna,POINT(2 1),\"a\"\"|b\",12,24/7,x\n"
	_, err := load(t.Context(), conn, text, importer.Options{Table: "places"})
	if err == nil || !strings.Contains(err.Error(), `table "places" has no column for ["hours" "note"] of places.csv`) {
		t.Errorf("got %v", err)
	}
	if _, err := load(t.Context(), conn, text, importer.Options{Table: "places", SkipExtraColumns: true}); err != nil {
		t.Fatal(err)
	}
	checkQuery(t, conn, "SELECT p::text FROM places p", "(Old,,,,,Rome,OLD)", `(Luna,1,2,"[""a\\"""", ""b""]",12,Rome,LUNA)`)
}

func TestABadRowIsNamedAndNothingIsLoaded(t *testing.T) {
	conn := pgtest.Connect(t, pgtest.NewDatabase(t))
	pgtest.Exec(t, conn, `CREATE TABLE "line 2" (name text UNIQUE, lat float8, lon float8, tags text[], seats int CHECK (seats > 0))`)
	var start strings.Builder // more than one batch, and lines that are not rows
	start.WriteString("Title\nname,lat,lon,tags,seats,\n\"two\nlines\",,,,,\n\n")
	for i := range 51_000 {
		fmt.Fprintf(&start, "%d,,,,\n", i)
	}
	for _, c := range []struct{ table, row, want string }{
		{"fresh", "x,91,0,,", "lat 91 is out of range"},
		{"fresh", "x,,,{a,", "tags"},
		{"fresh", "x\x00,,,,", "ERROR: invalid byte sequence"},
		{"fresh", "x,,,,,y", "field 6 has a value, but no name"},
		{`"line 2"`, "x,,,,many", "ERROR: invalid input syntax for type integer"},
		{`"line 2"`, "x,,,,0", "ERROR: new row for relation"},
		{`"line 2"`, "7,,,,", `ERROR: duplicate key value violates unique constraint "line 2_name_key" (SQLSTATE 23505). Key (name)=(7)`},
	} {
		_, err := load(t.Context(), conn, start.String()+c.row+"\ny,,,,\n", importer.Options{Table: c.table})
		if want := "places.csv, line 51006: " + c.want; err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	checkQuery(t, conn, `SELECT concat(to_regclass('fresh'), count(*)) FROM "line 2"`, "0")
}

func TestAnInterruptedImportLeavesNothing(t *testing.T) {
	config := pgtest.NewDatabase(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := load(ctx, pgtest.Connect(t, config), "name\n"+strings.Repeat("x\n", 120_000), importer.Options{Table: "places", Progress: func(rows int) {
		if rows > 0 {
			cancel()
		}
	}})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	checkQuery(t, pgtest.Connect(t, config), "SELECT relname::text FROM pg_class WHERE relname = 'places'")
}

func TestNamesAndValuesStayText(t *testing.T) {
	config := pgtest.NewDatabase(t)
	config.RuntimeParams["client_encoding"] = "LATIN1"
	conn, reader := pgtest.Connect(t, config), pgtest.Connect(t, config)
	pgtest.Exec(t, reader, "SET client_encoding = 'UTF8'")
	if _, err := load(t.Context(), conn, "name\nx", importer.Options{Table: "t; DROP SCHEMA public"}); err == nil || !strings.Contains(err.Error(), "not the name of a table") {
		t.Errorf("got %v", err)
	}
	const name, column = `"月"";--$1"`, `a" text); DROP SCHEMA public; --$1`
	var text []byte
	var want []string
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{`\.`, `\`, "\n", "\r", "\t", `"`, ",", "{", "月", "'", "NULL"}), 1, 5)
	for i := range 300 {
		value := strings.Join(pieces.Example(i), "") + "n"
		tags := `["` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`).Replace("t"+value) + `"]`
		for _, field := range []string{value, tags, value} {
			text = append(table.AppendField(text, field), ',')
		}
		text[len(text)-1], want = '\n', append(want, value+"t"+value+value)
	}
	mustLoad(t, conn, name, "name,tags,"+string(table.AppendField(nil, column))+"\n"+string(text))
	checkQuery(t, reader, "SELECT name || tags[1] || "+pgx.Identifier{column}.Sanitize()+" FROM "+name+" ORDER BY id", want...)
}

func TestAFileOfTheUsersLoadsUnchanged(t *testing.T) {
	conn := pgtest.Connect(t, pgtest.NewDatabase(t))
	mustLoad(t, conn, "places", "name,note,lat,lon\n'=1+1,\"\\N\",0,0\n\"\\N\",\\N,\"\\N\",\\N\n")
	mustLoad(t, conn, "places", `{"name":"\\N","note":"'@SUM(A1)"}`)
	checkQuery(t, conn, "SELECT concat_ws(' ', name, note, lat, lon) FROM places ORDER BY id", `'=1+1 \N 0 0`, `\N`, `\N '@SUM(A1)`)
}

func TestFieldsThatGiveWayAreKept(t *testing.T) {
	conn := pgtest.Connect(t, pgtest.NewDatabase(t))
	mustLoad(t, conn, "places", `{"name":"places/ChIJinvented","displayName":{"text":"Luna"},"location":{"latitude":1,"longitude":2},"opening_hours":"24/7"}
{"name":"places/ChIJother","displayName":{"text":"Sol"},"hours":"9-5"}`)
	checkQuery(t, conn, "SELECT concat_ws(' ', name, hours, lat, lon, name_2) FROM places ORDER BY id", "Luna 24/7 1 2 places/ChIJinvented", "Sol 9-5 places/ChIJother")
}

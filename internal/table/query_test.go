package table_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/table"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/model"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestQueryGivesTheSameRowsAsAFile(t *testing.T) {
	config := pgtest.NewDatabase(t)
	conn := pgtest.Connect(t, config)
	pgtest.Exec(t, conn, "CREATE TABLE places (name text, hours text, lat float8, lon float8, culture text, tags text[])")
	if _, err := conn.PgConn().CopyFrom(t.Context(), strings.NewReader(cleanFile), "COPY places FROM STDIN CSV HEADER"); err != nil {
		t.Fatal(err)
	}
	pgtest.Exec(t, conn, "INSERT INTO places (name) VALUES ('Not labelled yet')")
	// Neither of the user's settings may change what is read.
	config.RuntimeParams["extra_float_digits"] = "-13"
	config.RuntimeParams["client_encoding"] = "LATIN1"
	for _, query := range []string{
		"TABLE places;",
		`SELECT to_jsonb(tags) AS categories, lon::numeric AS "Longitude", lat, name, hours, culture FROM places`,
	} {
		if got, err := collect(table.Query(t.Context(), &config.Config, query, nil)); err != nil || !reflect.DeepEqual(got, cleanExamples()) {
			t.Errorf("%s: got %+v, %v", query, got, err)
		}
	}

	tags := []string{`a "b"`, `c\`, "{d}", "NULL", "e,f", "g;h|i", "j\nk", "'l'"}
	pgtest.Exec(t, conn, "UPDATE places SET tags = $1", tags)
	if got, err := collect(table.Query(t.Context(), &config.Config, "TABLE places", nil)); err != nil || !slices.Equal(got[0].Tags, tags) {
		t.Errorf("got %+v, %v; want the tags %q", got, err, tags)
	}
}

func TestQueryErrorsNameTheCause(t *testing.T) {
	config := pgtest.NewDatabase(t)
	pgtest.Exec(t, pgtest.Connect(t, config), "CREATE TABLE places (name text, tags text[])")
	for query, want := range map[string]string{
		"TABLE nowhere":                  `the query: ERROR: relation "nowhere" does not exist`,
		"SELECT 1 AS id":                 `no column "name" among "id"`,
		"DELETE FROM places RETURNING *": "read-only transaction",
		"COMMIT; DROP TABLE places":      "multiple commands",
		"SELECT 1/(3-i) AS name, 'a' AS tags FROM generate_series(1, 5) i":                    "row 3: ERROR: division by zero",
		"SELECT 'x' AS name, i*50 AS lat, 0 AS lon, 'a' AS tags FROM generate_series(1, 5) i": `the query, row 2 (name "x"): lat 100 is out of range`,
	} {
		if _, err := collect(table.Query(t.Context(), &config.Config, query, nil)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", query, err, want)
		}
	}
}

func TestQueryRefusesTypesThatWouldBeMisread(t *testing.T) {
	config := pgtest.NewDatabase(t)
	pgtest.Exec(t, pgtest.Connect(t, config), "CREATE TYPE kind AS ENUM ('7'); CREATE DOMAIN label AS text; CREATE DOMAIN labels AS label[]")
	read := func(name, tags string) ([]model.Example, error) {
		return collect(table.Query(t.Context(), &config.Config, "SELECT "+name+" AS name, "+tags+" AS tags", nil))
	}
	for _, tags := range []string{"7", "ARRAY[7]", "'7'::kind", "'{7}'::kind[]", "'{7}'::labels", "'{7}'::varchar[]", `'["7"]'::jsonb`, `'"7"'::json`, "'7'"} {
		if got, err := read("'Luna'::label", tags); err != nil || !slices.Equal(got[0].Tags, []string{"7"}) {
			t.Errorf("%s: got %+v, %v", tags, got, err)
		}
	}
	for tags, kind := range map[string]string{
		"ROW('a', 'b')": "record", "ARRAY[ROW('a', 'b')]": "record[]", "'a b'::tsvector": "tsvector", "true": "boolean",
		"'a'::bytea": "bytea", `ARRAY['"a"'::jsonb]`: "jsonb[]",
	} {
		if got, err := read("'Luna'", tags); err == nil || !strings.Contains(err.Error(), `column "tags" has type `+kind+",") {
			t.Errorf("%s: got %+v, %v", tags, got, err)
		}
	}
	if got, err := read("ARRAY['Luna']", "'a'"); err == nil || !strings.Contains(err.Error(), `column "name" has type text[]`) {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := read(`'\N'`, "'a'"); err != nil || got[0].Place.Name != `\N` {
		t.Errorf("got %+v, %v", got, err)
	}
}

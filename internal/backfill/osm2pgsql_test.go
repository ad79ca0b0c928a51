//go:build postgis

package backfill_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestOsm2pgsqlThereAndBack(t *testing.T) {
	const (
		nodes = "node/1:cuisine=pizza node/3:amenity=pharmacy node/9:cuisine=pizza"
		areas = "relation/1:cuisine=pizza relation/2:cuisine=pizza way/1:cuisine=sushi"
	)
	classic := []string{"planet_osm_point", "planet_osm_polygon"}
	flex := []string{"--output=flex", "--style=testdata/flex.lua"}
	for name, c := range map[string]struct {
		load, tables, export []string
		want                 string
	}{
		"classic":              {load: []string{"--hstore", "--multi-geometry"}, tables: classic, want: nodes + " " + areas},
		"classic, parts apart": {load: []string{"--hstore-all", "--latlong"}, tables: classic, want: nodes + " relation/1:cuisine=pizza way/1:cuisine=sushi"},
		"flex":                 {load: flex, tables: []string{"nodes", "areas", "typed"}, want: nodes + " " + areas},
		"flex with types":      {load: flex, tables: []string{"typed"}, want: nodes + " " + areas},
		"flex without types":   {load: flex, tables: []string{"untyped"}, export: []string{"--ids=any"}, want: nodes + " " + areas},
	} {
		t.Run(name, func(t *testing.T) {
			db := newDatabase(t, 0)
			db.exec("CREATE EXTENSION postgis; CREATE EXTENSION hstore")
			load := exec.CommandContext(t.Context(), "osm2pgsql", slices.Concat(c.load, []string{"--slim", "--database", db.url, "testdata/invented.osm"})...)
			if output, err := load.CombinedOutput(); err != nil {
				t.Fatalf("osm2pgsql: %v: %s", err, output)
			}
			tables := kept{db, layout{tables: c.tables}}
			const schema = "SELECT array_agg(name ORDER BY name) FROM (SELECT tgname FROM pg_trigger UNION ALL SELECT relname FROM pg_class) objects (name)"
			contents, objects := tables.contents(), db.text(schema)
			export := slices.Concat(c.tables, c.export)

			labels := db.text(fmt.Sprintf("SELECT pgtags.training_query('%s')", c.tables[0]))
			db.want("SELECT concat(tags, round(ST_Y(geometry::geometry)::numeric, 2)) FROM ("+labels+") l WHERE name = 'Pizzeria Velmo'", "{Restaurant}48.14")
			for _, table := range c.tables {
				db.backfill(table, "--suggest")
			}
			tables.wantContents(contents)
			db.wantExport(export, "suggested", c.want)
			for _, table := range c.tables {
				db.exec(fmt.Sprintf("SELECT pgtags.accept_where('%s', 'true')", table))
			}
			db.wantExport(export, "accepted", c.want)
			if c.tables[0] == classic[0] {
				db.want("SELECT string_agg(concat(amenity, ' ', tags -> 'cuisine'), ',' ORDER BY osm_id) FROM planet_osm_point WHERE osm_id <= 4",
					"restaurant pizza,restaurant neapolitan,pharmacy , ")
			}
			for _, table := range c.tables {
				db.exec(fmt.Sprintf("SELECT pgtags.undo_decision_where('%s', 'true')", table))
				db.backfill("undo", table)
				db.backfill(table)
			}
			db.wantExport(export, "guess", c.want)
			for _, table := range c.tables {
				db.backfill("undo", table)
			}
			tables.wantContents(contents)
			db.want(schema, objects)
			db.want("SELECT count(*) FROM pgtags.proposals", "0")
		})
	}
}

// wantExport checks both formats. It ignores the cuisines that a model may fairly add or leave out.
func (db database) wantExport(arguments []string, status, want string) {
	db.Helper()
	arguments = append(slices.Clone(arguments), "--where=value NOT IN ('italian', 'japanese', 'asian')")
	sheet, messages := db.export(arguments...)
	rows, err := csv.NewReader(strings.NewReader(sheet)).ReadAll()
	if err != nil || len(rows) == 0 {
		db.Fatal(err, messages)
	}
	var got []string
	for _, row := range rows[1:] {
		got = append(got, row[0]+":"+row[2]+"="+row[3])
	}
	if strings.Join(got, " ") != want || strings.Count(sheet, ","+status+",") != len(got) {
		db.Fatalf("want %s with status %s, got:\n%s", want, status, sheet)
	}
	wantText(db.T, sheet, `node/9,"'=SUM(A1) ""Pizzeria"", Pizza",`, ",48.1510000,11.5910000,https://www.openstreetmap.org/way/1\n")

	challenge, _ := db.export(append(arguments, "--format=maproulette")...)
	tasks := slices.Collect(strings.Lines(challenge))
	if len(tasks) != len(got) || strings.Count("\n"+challenge, "\n\x1e{") != len(tasks) {
		db.Fatalf("want a record for each of %q, got:\n%s", got, challenge)
	}
	// The shape is that of the full example in MapRoulette's "Tag Fix Challenges".
	const lastTask = `{"type": "FeatureCollection",
		"features": [{"type": "Feature", "geometry": {"type": "Point", "coordinates": [11.591, 48.151]},
			"properties": {"@id": "way/1", "name": "Sushi Marlow", "suggested": "cuisine=sushi"}}],
		"cooperativeWork": {"meta": {"version": 2, "type": 1}, "operations": [
			{"operationType": "modifyElement", "data": {"id": "way/1", "operations": [{"operation": "setTags", "data": {"cuisine": "sushi"}}]}}]}}`
	var gotTask, wantTask any
	check(db.T, json.Unmarshal([]byte(lastTask), &wantTask))
	if err := json.Unmarshal([]byte(tasks[len(tasks)-1][1:]), &gotTask); err != nil || !reflect.DeepEqual(gotTask, wantTask) {
		db.Errorf("got %s, %v", tasks[len(tasks)-1], err)
	}
}

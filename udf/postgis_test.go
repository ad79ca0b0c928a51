//go:build postgis

package udf_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/table"
)

// installPostGIS puts it in a schema that is on no search path.
const installPostGIS = `CREATE SCHEMA "G%s"; CREATE EXTENSION postgis SCHEMA "G%s";`

// withST qualifies the names of PostGIS.
var withST = strings.NewReplacer("ST_", `"G%s".ST_`, "::geo", `::"G%s".geo`).Replace

func TestPostGISPositionIsThatOfFiles(t *testing.T) {
	t.Parallel()
	c := newStack(t).connect()
	c.run(installPostGIS + `CREATE DOMAIN inner_outline AS "G%s".geometry; CREATE DOMAIN outline AS inner_outline`)
	const rome = "ST_Point(12.5, 41.9, 4326)"
	for _, shape := range []string{
		rome, rome + "::geography", rome + "::outline", "ST_MakePoint(12.5, 41.9, 30, 7)", "ST_Transform(" + rome + ", 3857)",
		"ST_Transform(ST_Expand(" + rome + ", 0.25), 32633)", "'SRID=4326;CIRCULARSTRING(-1 0, 0 1, 1 0)'::geometry",
		"'SRID=4326;LINESTRING(179 -17, -178 -16)'::geography", "'SRID=4326;LINESTRING(178 -17, -179 -16)'::geometry",
		"'SRID=4326;MULTIPOINT(-170 1, 0 2, 170 3)'::geometry", "'GEOMETRYCOLLECTION(POINT(1 2), POLYGON((3 3, 4 4, 3 4, 3 3)))'::geometry",
	} {
		from := withST(" FROM (SELECT " + shape + " AS g) t")
		corners := c.run(withST("SELECT CASE ST_SRID(g::geometry) WHEN 0 THEN g::geometry ELSE ST_Transform(ST_Points(g::geometry), 4326) END") + from)
		lat, lon, _, err := table.ParseGeometry(corners)
		if err != nil {
			t.Fatal(err)
		}
		c.expect("SELECT pgtags.lat(g) || ' ' || pgtags.lon(g)"+from, fmt.Sprint(lat, " ", lon))
	}
	c.expect(withST("SELECT num_nulls(pgtags.lat('SRID=3857;POLYGON EMPTY'::geometry), pgtags.lon(NULL::geography))"), "2")
	c.expect("SHOW search_path", `"$user", public`)
	if failure := c.expectError(withST("SELECT best_tag_at(ST_Point(1e6, 6e6), 'Inn')"), "22023"); !strings.Contains(failure.Hint, "projected") {
		t.Errorf("metres without an SRID get the hint %q", failure.Hint)
	}
}

func TestPostGISValueInTheWrongPlaceIsAnError(t *testing.T) {
	t.Parallel()
	c := newStack(t).connect()
	c.run("CREATE EXTENSION postgis; CREATE TABLE ways AS SELECT name, hours, ST_Point(lon, lat, 4326) AS way FROM places")
	for call, code := range map[string]string{
		"complete_tags(name, hours, way)":          "42883",
		"public.best_tag(name, geom => way)":       "42883",
		"tag_scores(name, hours, way::geography)":  "42883",
		"complete_tags(name, way)":                 "22023",
		"tag_scores(name, ST_Buffer(way, 1, 200))": "22023",
		"complete_tags_at(name, hours, way)":       "42804",
		"best_tag_at(name, way)":                   "42804",
	} {
		if failure := c.expectError("SELECT "+call+" FROM ways", code); !strings.Contains(failure.Hint, "complete_tags_at(geom, name, hours)") {
			t.Errorf("%s: the hint is %q", call, failure.Hint)
		}
	}
	c.run("SELECT complete_tags('Inn', '0100-0500'), complete_tags('Inn', '01010000' || repeat('1', 160))")
}

func TestPostGISCallsUseEveryMechanism(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	c := s.connect()
	c.run(installPostGIS + withST(`CREATE TABLE ways AS SELECT id, name, hours, ST_Transform(ST_Point(lon, lat, 4326), 3857) AS way FROM places;
		CREATE VIEW tagged AS SELECT id, complete_tags_at(way, name, hours, threshold => 0.01) AS tags FROM ways;
		CREATE TABLE degrees AS SELECT id, name, hours, ST_Y(p) AS lat, ST_X(p) AS lon FROM ways, ST_Transform(way, 4326) AS p`))
	const digest = "SELECT md5(string_agg(t::text, '' ORDER BY id)) FROM (SELECT id, %s) t"
	for shapes, numbers := range map[string]string{
		"tags FROM tagged":                          "complete_tags(name, hours, lat, lon, threshold => 0.01) FROM degrees",
		"s.* FROM ways, tag_scores_at(way, name) s": "s.* FROM degrees, tag_scores(name, NULL, lat, lon) s",
		"group_score('Shop', name, hours, pgtags.lat(way), pgtags.lon(way)) FROM ways": "group_score('Shop', name, hours, lat, lon) FROM degrees",
	} {
		want, asked := c.run(fmt.Sprintf(digest, numbers)), s.rows("ask")
		c.expect(fmt.Sprintf(digest, shapes), want)
		asked = s.rows("ask") - asked
		if asked > 100 {
			t.Errorf("%s: %d calls were not read ahead", shapes, asked)
		}
	}
	c.expect("SELECT complete_tags_at(way, name, hours, top_k => 9, threshold => 0), best_tag_at(name => name, geom => way), best_tag(name, lat => pgtags.lat(way)) FROM ways ORDER BY id",
		c.run("SELECT complete_tags(name, hours, lat, lon, top_k => 9, threshold => 0) || '{}' FROM degrees WHERE id = 1"))
	if streamed := s.rows("stream"); streamed != 9000 {
		t.Errorf("%d calls streamed", streamed)
	}

	// Only the user's own objects depend on PostGIS.
	c.run("DROP VIEW tagged; DROP TABLE ways; DROP EXTENSION postgis")
	c.expect("SELECT best_tag_at(NULL, 'National Savings Bank')", "Bank")
}

func TestPostGISColumnsTrainInSQL(t *testing.T) {
	t.Parallel()
	c := newStack(t).connect()
	c.run(installPostGIS)
	train := func(name, position string) string {
		c.run("CALL pgtags.train('" + name + "', $$SELECT 'Inn ' || n % 2 AS name, ARRAY[n % 2] AS tags, " + withST(position) +
			" FROM generate_series(1, 200) n; -- all of it$$, epochs => 1)")
		return c.run("SELECT array_agg(score) FROM tag_scores('Inn', NULL, 41.9, 12.5, threshold => 0, model => '" + name + "')")
	}
	const late = "CASE WHEN n > 150 THEN "
	want := train("numbers", late+"41.9 END AS lat, 12.5 AS lon")
	for name, position := range map[string]string{
		"geography": "ST_Point(12.5, 41.9)::geography END AS spot",
		"outline":   `ST_Transform(ST_Expand(ST_Point(12.5, 41.9, 4326), 0.25), 3857) END AS "The way"`,
	} {
		if got := train(name, late+position); got != want {
			t.Errorf("%s: the scores are %s, and from numbers %s", name, got, want)
		}
	}
	if failure := c.expectError("CALL pgtags.train('m', 'SELECT nothing FROM places')", "42703"); failure.InternalQuery != "SELECT nothing FROM places" {
		t.Errorf("the error is about %q", failure.InternalQuery)
	}
}

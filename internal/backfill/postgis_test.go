//go:build postgis

package backfill_test

import (
	"fmt"
	"math"
	"path/filepath"
	"testing"

	"github.com/pgtags/pgtags/internal/table"
)

// withPostGIS installs it in a schema that is on nobody's search path but this session's.
func withPostGIS(t *testing.T, rows int) database {
	t.Helper()
	db := newDatabase(t, rows)
	db.exec(`CREATE SCHEMA "G%s"; CREATE EXTENSION postgis SCHEMA "G%s"; SET search_path = public, "G%s"`)
	return db
}

func TestPostGISGivesThePosition(t *testing.T) {
	db := withPostGIS(t, 44)
	db.exec("CREATE DOMAIN outline AS geometry")
	db.backfill("places", "--threshold=0.1")
	const point = "ST_Point(lon, lat, 4326)"
	for name, columns := range map[string]string{
		"web Mercator":   "ST_Transform(" + point + ", 3857)::geometry(Point, 3857) AS way",
		"several SRIDs":  "ST_Transform(" + point + ", CASE WHEN lon < 20 THEN 32633 ELSE 32654 END) AS geom",
		"geography":      point + "::geography AS location",
		"no SRID":        "ST_MakePoint(lon, lat, 30, 7) AS location",
		"empty":          "coalesce(" + point + ", 'SRID=3857;POLYGON EMPTY') AS way",
		"domain":         "ST_Transform(ST_Expand(" + point + ", 0.25), 3857)::outline AS way",
		"large shape":    "ST_Segmentize(ST_Expand(" + point + ", 0.25), 0.001) AS way",
		"curve":          "ST_Translate('SRID=4326;CIRCULARSTRING(-1 0, 0 1, 1 0, 0 -1, -1 0)', lon, lat) AS way",
		"beside lat":     "nullif(lat, 41.9) AS lat, lon, ST_Transform(" + point + ", 3857) AS way",
		"beside x and y": "1e6 AS x, 2e6 AS y, " + point + " AS way",
	} {
		t.Run(name, func(t *testing.T) { db.in(t).wantSameScores(columns) })
	}
	db.wantSameScores("ST_Point(1, 1) AS depot, "+point+" AS door", "--column=geometry=door")
}

func TestUnusableGeometriesAreRejected(t *testing.T) {
	db := withPostGIS(t, 0)
	db.exec("ALTER TABLE places DROP lat, DROP lon, ADD way geometry")
	for n, shape := range []string{
		"'SRID=3857;POINT(1e6 6e6)'", "'POINT(1e6 6e6)'", "'SRID=998877;POINT(1 2)'", "'SRID=32633;POINT(1e30 1e30)'", "ST_Point('Infinity', 0, 3857)",
	} {
		db.exec(fmt.Sprintf("INSERT INTO places (n, name, way) VALUES (%d, 'Inn', %s)", n, shape))
	}
	wantText(t, db.backfill(adding(t, "New", "--dry-run")...), "1 changed, 4 rejected")
	wantText(t, db.backfill(adding(t, "New")...), "1 changed, 4 rejected")
	wantText(t, db.backfill("rejects", "places"), "WGS 84", "998877")
}

func TestDoubtfulGeometriesAreRefused(t *testing.T) {
	db := withPostGIS(t, 20)
	db.exec("ALTER TABLE places DROP lat, DROP lon, ADD way geometry DEFAULT ST_Point(48.85, 2.35, 4326)")
	db.wantRefusal("look swapped", "places")
	db.exec("ALTER TABLE places ADD entrance geography")
	db.wantRefusal("--column geometry=NAME", "places")
}

func TestAQueryReadsPostGISAsBackfillDoes(t *testing.T) {
	db := withPostGIS(t, 0)
	db.config.RuntimeParams["search_path"] = "public"
	const rome = "ST_Point(12.5, 41.9, 4326)"
	for _, c := range []struct {
		columns string
		names   table.Names
		lat     float64
	}{
		{"ST_Transform(" + rome + ", 3857) AS way", nil, 41.9},
		{rome + "::geography AS spot, 1 AS x, 2 AS y", nil, 41.9},
		{"ST_Point(10, 20, 3857) AS geom", nil, 0.00017966},
		{"NULL AS lat, NULL AS lon, ST_Transform(ST_Expand(" + rome + ", 0.25), 3857) AS way", nil, 41.9},
		{"ST_Point(1, 1) AS depot, ST_Transform(" + rome + ", 32633) AS door", table.Names{"geometry": "door"}, 41.9},
	} {
		db.exec("DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT 'Inn' AS name, " + c.columns)
		rows, err := table.Query(t.Context(), &db.config.Config, "TABLE t; -- all of it", c.names)
		check(t, err)
		row, err := rows.Next()
		if err != nil || !(math.Abs(row.Lat-c.lat) < 1e-7) || len(row.Fields) != len(rows.Header()) {
			t.Errorf("%s: got %+v, %v", c.columns, row, err)
		}
		rows.Close()
	}
	_, err := table.Query(t.Context(), &db.config.Config, "TABLE t", nil)
	wantText(t, fmt.Sprint(err), `"depot" and "door"`, "--column geometry=NAME")
}

func TestPostGISColumnsAreWatchedAndTrainedOn(t *testing.T) {
	for name, c := range map[string]struct{ shape, flag string }{
		"geography":  {"%s::geography", "--column=hours="},
		"outline":    {"ST_Transform(ST_Expand(%s, 0.25), 32633)", "--column=hours="},
		"expression": {"ST_Transform(%s, 3857)", `--column=geometry="G%s".ST_Envelope(way)`},
	} {
		t.Run(name, func(t *testing.T) {
			db := withPostGIS(t, 0)
			rome, athens := fmt.Sprintf(c.shape, "ST_Point(12.5, 41.9, 4326)"), fmt.Sprintf(c.shape, "ST_Point(23.7, 38, 4326)")
			db.exec(`DROP TABLE places; CREATE TABLE places AS SELECT n, 'Inn ' || n AS name, CASE n % 2 WHEN 0 THEN ` + rome + ` ELSE ` + athens + ` END AS way,
				(ARRAY['Osteria', 'Taverna'])[1 + n % 2] AS category FROM generate_series(1, 400) n; ALTER TABLE places ADD PRIMARY KEY (n)`)
			path := filepath.Join(t.TempDir(), "mine.pgtags")
			wantText(t, db.mustRun("train", "--table=places", c.flag, "--out", path), "countries: 2", "with a position: 100%")
			db.watch("places", c.flag, "--model", path)
			for _, edit := range [][2]string{{"INSERT INTO places VALUES (0, 'Inn', " + rome + ")", "Osteria"}, {"UPDATE places SET way = " + athens + " WHERE n = 0", "Taverna"}} {
				db.exec(edit[0])
				db.await(drained)
				db.want("SELECT category FROM places WHERE n = 0", edit[1])
			}
		})
	}
}

package backfill_test

import "testing"

// scoresOf lists what a table's jobs added, with scores, which any change of position would move.
func scoresOf(table string) string {
	return "SELECT key, tag, score FROM pgtags.backfill_tags WHERE target = '" + table + "'::regclass"
}

// wantSameScores tags a copy of places whose position is given by other columns.
func (db database) wantSameScores(columns string, flags ...string) {
	db.Helper()
	db.exec("CREATE TABLE t AS SELECT n, name, hours, culture, tags, " + columns + " FROM seed; ALTER TABLE t ADD PRIMARY KEY (n)")
	defer db.exec("DROP TABLE t")
	output := db.backfill(append([]string{"t", "--threshold=0.1"}, flags...)...)
	wantText(db.T, output, " 0 rejected")
	db.wantSame(scoresOf("t"), scoresOf("places"))
}

func TestPositionsInTextAreReadAsInFiles(t *testing.T) {
	db := newDatabase(t, 44)
	db.backfill("places", "--threshold=0.1")
	const wkt = "'POINT(' || lon || ' ' || lat || ')'"
	for name, columns := range map[string]string{
		"decimal commas":   "coalesce(replace(lat::text, '.', ','), 'n/a') AS lat, coalesce(' ' || replace(lon::text, '.', ','), 'NULL') AS lon",
		"missing":          `coalesce(lat::text, '\N') AS lat, coalesce(lon::text, 'NA') AS lon`,
		"WKT":              wkt + " AS wkt",
		"GeoJSON":          "jsonb_build_object('type', 'Point', 'coordinates', ARRAY[lon, lat]) AS geometry",
		"some in geometry": "nullif(lat, 41.9) AS lat, lon, CASE lat WHEN 41.9 THEN " + wkt + " WHEN 52.52 THEN 'unread' END AS geom",
	} {
		t.Run(name, func(t *testing.T) { db.in(t).wantSameScores(columns) })
	}
}

func TestAPointIsNotIgnoredInSilence(t *testing.T) {
	db := newDatabase(t, 10)
	db.exec("ALTER TABLE places ADD spot point")
	db.backfill("places", "--dry-run")
	db.exec("ALTER TABLE places DROP lat, DROP lon")
	db.wantRefusal(`column "spot" of places has type point`, "places")
	wantText(t, db.backfill("places", "--column=geometry="), "no column for lat, lon")
}

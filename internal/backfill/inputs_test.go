package backfill_test

import "testing"

func TestExpressionsGiveWhatColumnsGive(t *testing.T) {
	db := newDatabase(t, 44)
	db.exec(`CREATE SCHEMA h; CREATE EXTENSION hstore SCHEMA h`)
	db.backfill("places", "--threshold=0.1")
	const document = "jsonb_build_object('names', jsonb_build_object('en', name), 'open', hours, 'at', jsonb_build_object('y', lat, 'x', lon))"
	for name, c := range map[string]struct {
		columns string
		flags   []string
	}{
		"jsonb": {document + " AS doc", []string{
			"--column=name=doc->'names'->>'en' -- a comment", "--column=hours=doc.open", "--column=lat=(doc #> '{at,y}' ->> 0)::float8", "--column=lon=doc.at.x",
		}},
		"hstore":   {"h.hstore(ARRAY['name', 'open'], ARRAY[name, hours]) AS kv, lat, lon", []string{"--column=name=kv OPERATOR(h.->) 'name'", "--column=hours=h.fetchval(kv, 'open')"}},
		"a point":  {"name, hours, point(lon, lat) AS at", []string{"--column=lat=at[1]", "--column=lon=at[0]"}},
		"two":      {"left(name, 2) AS a, substr(name, 3) || ';x' AS b, hours, lat, lon", []string{"--column=name=other.a || split_part(b, ';', 1)"}},
		"Overture": {"jsonb_build_object('primary', name) AS names, hours, lat, lon", nil},
	} {
		t.Run(name, func(t *testing.T) {
			db := db.in(t)
			db.exec("DROP TABLE IF EXISTS other; CREATE TABLE other AS SELECT n, tags, culture, " + c.columns + " FROM seed; ALTER TABLE other ADD PRIMARY KEY (n)")
			db.backfill(append([]string{"other", "--threshold=0.1"}, c.flags...)...)
			db.wantSame("SELECT n, tags FROM other", placesTags)
			db.backfill("undo", "other")
			db.wantSame("SELECT n, tags FROM other", seedTags)
		})
	}
}

func TestGuessesFollowWhatAnExpressionReads(t *testing.T) {
	for kind, c := range map[string]struct{ value, name string }{
		"jsonb":  {"jsonb_build_object", "doc->>'name'"},
		"hstore": {"hstore", "doc->'name'"},
	} {
		t.Run(kind, func(t *testing.T) {
			db := newDatabase(t, 0)
			db.exec("CREATE EXTENSION hstore; ALTER TABLE places DROP name, ADD doc " + kind)
			db.exec("INSERT INTO places (n, doc) SELECT n, " + c.value + "('name', 'Hotel Adler') FROM generate_series(1, 2) n")
			db.backfill("places", "--column=name=trim("+c.name+")")
			db.want("SELECT string_agg(name || ': ' || tag, ', ') FROM pgtags.proposals", "Hotel Adler: Hotel, Hotel Adler: Hotel")
			db.exec("UPDATE places SET doc = doc || " + c.value + "(CASE n WHEN 1 THEN 'name' ELSE 'note' END, 'City Pharmacy')")
			wantText(t, db.backfill("places", "--column=name=trim("+c.name+")"), "1 changed")
			db.want("SELECT string_agg(tags::text, ' ' ORDER BY n) FROM places", "{Pharmacy} {Hotel}")
			db.backfill("places", "--column=name=replace("+c.name+", 'Hotel Adler', 'City Pharmacy')")
			db.want("SELECT string_agg(tags::text, ' ' ORDER BY n) FROM places", "{Pharmacy} {Pharmacy}")
		})
	}
}

func TestAConstantIsAnExpression(t *testing.T) {
	db := newDatabase(t, 3)
	wantText(t, db.backfill("places", "--column=culture='Narnia'"), "3 rejected")
	wantText(t, db.backfill("places", "--column=culture='IT'"), "0 rejected")
}

func TestOnlyAJobRunsItsExpressions(t *testing.T) {
	db := newDatabase(t, 20)
	db.exec("CREATE FUNCTION tidy(name text) RETURNS text RETURN name")
	db.backfill(adding(t, "New", "--column=name=tidy(name)")...)
	db.exec("DROP FUNCTION tidy; UPDATE places SET tags = array_remove(tags, 'New') WHERE n = 1")
	db.want("SELECT name || ' ' || status FROM pgtags.proposals WHERE decided_at IS NOT NULL", "Café Central rejected")
	db.backfill("undo", "places")
	db.wantSame(placesTags, seedTags)
}

func TestUnusableExpressionsAreRefused(t *testing.T) {
	db := newDatabase(t, 5)
	for expression, want := range map[string]string{
		"lower(nmae)":                `--column name: ERROR: column "nmae" does not exist`,
		"max(name)":                  "aggregate",
		"unnest(ARRAY[name])":        "set-returning",
		"name) || (name":             "unmatched",
		"length(name)":               "must be text",
		"name.en":                    "only JSON has keys",
		"array_to_string(tags, ' ')": "which holds the tags",
	} {
		db.wantRefusal(want, "places", "--column=name="+expression)
	}
}

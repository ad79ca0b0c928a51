package backfill_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/registry"
	"github.com/pgtags/pgtags/internal/schema"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/internal/test/proxytest"
)

func TestEveryShapeMatchesCompleteTagsAndUndoes(t *testing.T) {
	db := newDatabase(t, 770)
	proxied := db.proxied()
	proxied.exec(`CREATE TABLE completed AS SELECT n, complete_tags(name, hours, lat, lon, culture, 0.1, known => tags) AS tags FROM seed;
		CREATE TABLE scored AS SELECT tag, score FROM seed, tag_scores(name, hours, lat, lon, culture, 0.1, known => tags)
		WHERE array_position(tags, tag) IS NULL`)
	db.want("SELECT count(*) > 500 FROM scored", "true")
	db.exec(`CREATE SCHEMA "Geo %s"; CREATE DOMAIN tag_list AS text[]; CREATE TYPE side AS ENUM ('right', 'left');
		ALTER DATABASE ` + db.config.Database + ` SET DateStyle = 'SQL, DMY'`)

	const inputs = "name text, hours text, lat float8, lon float8, culture text"
	for _, shape := range []struct {
		name, table, definition, key, tags string
		flags                              []string
	}{
		{"integer", "t", "(id bigint PRIMARY KEY, n int, " + inputs + ", tags text[])", "n * 7 - 1000", "tags", nil},
		{"uuid", "t", "(id uuid PRIMARY KEY, n int, " + inputs + ", tags tag_list)", "md5(n::text)::uuid", "tags", nil},
		{"text", "t", "(id varchar(40) NOT NULL UNIQUE, n int, " + inputs + ", tags text[])", `repeat('{é"\,'' ', n % 3) || CASE WHEN n <> 3 THEN n::text ELSE '' END`, "tags", nil},
		{
			"composite", "t", "(a char(6), b side, c timestamptz, n int, " + inputs + ", tags text[], PRIMARY KEY (a, b, c))",
			`(ARRAY['', 'NULL', 'a,"b\'])[1 + n % 3], (enum_range(NULL::side))[1 + n % 2], '2020-01-01'::timestamptz + n * interval '7.0000001 hours'`, "tags", nil,
		},
		{
			"partitioned", "t", "(k int, n int, " + inputs + `, tags text[], PRIMARY KEY (n, k)) PARTITION BY LIST (k);
			CREATE TABLE t0 PARTITION OF t FOR VALUES IN (0); CREATE TABLE t1 PARTITION OF t DEFAULT`, "n % 2", "tags", nil,
		},
		{
			"quoted names and other types", `"Geo %s"."My ""Places"""`, `("Key %d" numeric PRIMARY KEY, n int, "Firma" varchar(99), "Opening Hours" text,
			"Latitude" numeric(9, 6), lng text, culture char(2), "Labels %s" varchar(40)[])`, "n / 4.0", `"Labels %s"`,
			[]string{"--column", "name=Firma", "--column", "tags=Labels %s"},
		},
	} {
		t.Run(shape.name, func(t *testing.T) {
			db := db.in(t)
			db.exec(fmt.Sprintf("CREATE TABLE %s %s; INSERT INTO %[1]s SELECT %[3]s, * FROM seed", shape.table, shape.definition, shape.key))
			defer db.exec("DROP TABLE " + shape.table)
			tags := "SELECT n, " + shape.tags + " FROM "
			arguments := append([]string{shape.table, "--threshold=0.1", "--chunk-rows=50"}, shape.flags...)

			preview := db.backfill(append(arguments, "--dry-run")...)
			db.wantSame(tags+shape.table, seedTags)
			_, totals, _ := strings.Cut(db.backfill(arguments...), "is done: ")
			wantText(t, totals, "770 rows read")
			wantText(t, preview, totals)
			db.wantSame(tags+shape.table, "TABLE completed")
			db.wantSame("SELECT tag, score FROM pgtags.backfill_tags WHERE tag IS NOT NULL AND model = 'starter'", "TABLE scored")
			db.wantSame(tags+"pgtags.without_guesses(NULL::"+shape.table+")", seedTags)

			wantText(t, db.backfill(arguments...), "0 changed")
			db.backfill("undo", shape.table)
			db.wantSame(tags+shape.table, seedTags)
		})
	}
}

func TestFilterTopKAndJSONHours(t *testing.T) {
	db := newDatabase(t, 300)
	db.exec(`ALTER TABLE places ALTER hours TYPE jsonb USING '{"monday": [["18:00", "23:00"]]}', ALTER lat TYPE real, ALTER lon TYPE real`)
	db.proxied().exec(`CREATE TABLE completed AS SELECT n,
		CASE WHEN lat > 40 THEN complete_tags(name, hours::text, lat, lon, culture, 0, 2, tags) ELSE tags END FROM places`)
	db.backfill("places", "--where", "places.lat > 40 -- Europe", "--threshold=0", "--top-k=2", "--chunk-rows=7")
	db.wantSame(placesTags, "TABLE completed")
}

func TestEmptyTableAndMissingInputs(t *testing.T) {
	db := newDatabase(t, 0)
	db.exec(`CREATE TABLE "Bare Bones" (name text PRIMARY KEY, tags text[])`)
	wantText(t, db.backfill("Bare Bones"), "no column for hours, lat, lon", "0 rows read")
	db.exec(`INSERT INTO "Bare Bones" VALUES ('City Pharmacy'), ('Hotel Adler')`)
	db.backfill("Bare Bones", "--chunk-rows=1")
	db.want(`SELECT array_agg(tags[1] ORDER BY name) FROM "Bare Bones"`, "{Pharmacy,Hotel}")
}

func TestDryRunOnAStandby(t *testing.T) {
	db := newDatabase(t, 22)
	db.url = pgtest.NewStandby(t, pgtest.Shared(t)).URL(db.config.Database)
	wantText(t, db.backfill(adding(t, "New", "--dry-run")...), "22 rows read, 18 changed", "New")
}

func TestRefusalsNameTheCause(t *testing.T) {
	db := newDatabase(t, 10)
	for definition, message := range map[string]string{
		"":                              "there is no table t",
		"CREATE VIEW t AS TABLE places": "not an ordinary or partitioned table",
		"CREATE TABLE t (id int UNIQUE, name text, tags text[])":                                               "no primary key",
		"CREATE TABLE t (name text, tags text[] PRIMARY KEY)":                                                  "no primary key",
		"CREATE TABLE t (LIKE places) PARTITION BY HASH (n)":                                                   "name each partition",
		"CREATE TABLE t (LIKE places INCLUDING ALL); CREATE TABLE child () INHERITS (t)":                       "inherit",
		"CREATE TABLE t (LIKE places INCLUDING ALL); CREATE RULE r AS ON UPDATE TO t DO INSTEAD NOTHING":       "rule",
		"CREATE TABLE t (id int PRIMARY KEY, name text)":                                                       "ADD tags text[]",
		"CREATE TABLE t (id int PRIMARY KEY, tags text[])":                                                     `"name"`,
		"CREATE TABLE t (id int PRIMARY KEY, name text, tags json)":                                            "has type json",
		"CREATE TABLE t (id int PRIMARY KEY, name text, hours int, tags text[])":                               "hours must be text or JSON",
		"CREATE TABLE t (id int PRIMARY KEY, name text, geom point, tags text[])":                              "give lat and lon as expressions",
		"CREATE TABLE t (id int PRIMARY KEY, name text, tags text[] GENERATED ALWAYS AS (ARRAY[name]) STORED)": "generated",
	} {
		db.exec("CREATE SCHEMA s; SET search_path = s, public; ALTER DATABASE " + db.config.Database + " SET search_path = s;" + definition)
		db.wantRefusal(message, "t")
		db.exec("DROP SCHEMA s CASCADE")
	}
	db.wantRefusal(`--where: ERROR: column "nothing"`, "public.places", "--where", "nothing")
	db.wantRefusal(`"absent" does not exist`, "public.places", "--model", "absent")
	db.wantRefusal("--threshold", "public.places", "--threshold=NaN")
	db.wantRefusal("no job to undo", "undo", "public.places")
	db.want("SELECT count(*) FROM pgtags.backfill_jobs", "0")
	db.exec("UPDATE pgtags.schema_migrations SET version = 3")
	db.wantRefusal("pgtags migrate up", "public.places")
}

func TestOtherTagsAreRefused(t *testing.T) {
	db := newDatabase(t, 40_000)
	// So few rows have tags that the first sample is likely to miss them.
	db.exec("UPDATE places SET tags = CASE WHEN n < 9 THEN '{food/pizza}'::text[] WHEN n = 9 THEN '{Cafe}' END")
	db.wantRefusal(`only 11% of the tags in a sample of places, and lacks ["food/pizza"]`, "places", "--where", "tags IS NULL")
	db.want("SELECT count(*) FROM pgtags.backfill_jobs", "0")
	db.backfill("places", "--where", "n < 5", "--allow-other-tags")
}

func TestSwappedPositionsAreRefused(t *testing.T) {
	db := newDatabase(t, 100)
	db.exec("ALTER TABLE places ADD country text")
	for _, city := range []struct{ name, lat, lon, country string }{
		{"Tokyo", "35.68", "139.69", "NULL"}, {"Paris", "48.85", "2.35", "NULL"}, {"Delhi", "28.6", "77.2", "NULL"},
		{"New York", "40.7", "-74", "NULL"}, {"Rome, which would be in Ethiopia", "41.9", "12.5", "'IT'"},
	} {
		t.Run(city.name, func(t *testing.T) {
			db := db.in(t)
			db.exec(fmt.Sprintf("UPDATE places SET lat = %s, lon = %s, country = %s", city.lon, city.lat, city.country))
			db.wantRefusal("look swapped", adding(t, "New", "--dry-run")...)
			db.backfill(adding(t, "New", "--dry-run", "--column=lat=lon", "--column=lon=lat")...)
		})
	}
	db.wantRefusal("--column lat=lon --column lon=lat", "places")
	db.backfill("places", "--allow-swapped")
}

func TestInvalidRowsAreRejected(t *testing.T) {
	db := newDatabase(t, 500)
	db.exec(`
		UPDATE seed SET name = 'Inn'; UPDATE places SET name = 'Inn';
		ALTER TABLE places ALTER lon TYPE numeric;
		UPDATE places SET lat = 91 WHERE n = 1;
		UPDATE places SET lon = 181 WHERE n = 2;
		UPDATE places SET lon = 1e400 WHERE n = 3;
		UPDATE places SET culture = 'ja' WHERE n = 4;
		UPDATE places SET name = repeat('x', 20000) WHERE n = 5;
		UPDATE places SET tags = '{{a},{b}}' WHERE n = 6; UPDATE seed SET tags = '{{a},{b}}' WHERE n = 6;
		ALTER TABLE places ADD CONSTRAINT not_new CHECK (n <> 7 OR NOT 'New' = ANY (tags));
		CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF new.n = 108 THEN RAISE '=frozen'; END IF;
			IF new.n = 210 THEN new.tags := lower(new.tags::text); END IF;
			IF new.n = 311 THEN RETURN NULL; END IF;
			RETURN new;
		END $$;
		CREATE TRIGGER meddle BEFORE UPDATE ON places FOR EACH ROW EXECUTE FUNCTION meddle()`)
	wantText(t, db.backfill(adding(t, "New", "--chunk-rows=100")...), "500 rows read, 490 changed, 10 rejected")
	rejects := strings.Split(db.backfill("rejects", "places"), "\n")
	for _, want := range []string{
		"key,reason", "1,lat 91 is out of range", "2,lon 181 is out of range", `3,"lon ""1000`, "4,", "5,name is longer than 16384 bytes",
		`6,"the tags have 2 dimensions`, `7,"new row for relation`, "108,'=frozen", `210,"a trigger alters`, "311,a trigger or row security",
	} {
		if !slices.ContainsFunc(rejects, func(line string) bool { return strings.HasPrefix(line, want) }) {
			t.Errorf("no reject starts with %q: %q", want, rejects)
		}
	}
	db.wantSame(placesTags, "SELECT n, CASE WHEN n > 7 AND n NOT IN (108, 210, 311) THEN tags || '{New}' ELSE tags END FROM seed")
	db.backfill("undo", "places")
	db.wantSame(placesTags, seedTags)
}

func TestAResumedJobKeepsItsModelAndSettings(t *testing.T) {
	db := newDatabase(t, 100)
	for _, tag := range []string{"New", "Other"} {
		check(t, registry.Push(t.Context(), db.conn, strings.ToLower(tag), proxytest.TinyModel(t, tag)))
	}
	check(t, registry.Activate(t.Context(), db.conn, "new"))
	arguments := []string{"places", "--threshold=0", "--allow-other-tags", "--wait=1s"}
	editor := db.another()
	editor.exec("BEGIN; SELECT FROM places WHERE n = 1 FOR UPDATE")
	db.wantRefusal("job 1 is not finished", arguments...)
	editor.exec("COMMIT")
	wantText(t, db.backfill("jobs"), "places", "unfinished", "new")

	check(t, registry.Activate(t.Context(), db.conn, "other"))
	db.wantRefusal("its model is new", append(arguments, "--model=other")...)
	db.wantRefusal(`its --where is "", not "true"`, append(arguments, "--where=true")...)
	db.wantRefusal(`its --column hours is "hours", not ""`, append(arguments, "--column=hours=")...)
	wantText(t, db.backfill(arguments...), "job 1 is done: 100 rows read")
	db.wantSame(placesTags, withNew)

	db.exec("UPDATE pgtags.backfills SET state = 'unfinished'")
	wantText(t, db.backfill(append(arguments, "--abandon")...), "job 2", "model other")
}

func TestAJobResumesAfterAnUpgrade(t *testing.T) {
	db := newDatabase(t, 10)
	db.exec("ALTER TABLE places ADD wkt text")
	db.backfill("places")
	db.exec("UPDATE pgtags.backfills SET state = 'unfinished', checksum = 'older', settings = settings - 'column geometry'")
	wantText(t, db.backfill("places"), "the starter model of another release", "job 1 is done")
}

func TestTagsAreSpeltInTheDatabasesLetters(t *testing.T) {
	db := newDatabase(t, 0)
	name := db.config.Database + "_cyrillic"
	db.exec("CREATE DATABASE " + name + " TEMPLATE template0 LOCALE 'C' ENCODING WIN1251")
	db.config = pgtest.Config(t, pgtest.Shared(t), name)
	db.url = db.config.ConnString()
	check(t, schema.Up(t.Context(), db.config))
	db = db.another()
	db.exec("CREATE TABLE places (id int PRIMARY KEY, name text, tags text[]); INSERT INTO places VALUES (1, 'Bank')")
	for range 2 {
		db.backfill("places", "--threshold=0")
		db.want("SELECT array_positions(tags, 'Smorrebrod') <> '{}' AND cardinality(tags) = (SELECT tags FROM pgtags.models) FROM places", "true")
	}
}

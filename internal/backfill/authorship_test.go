package backfill_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/schema"
	"github.com/pgtags/pgtags/internal/table"
	"github.com/pgtags/pgtags/internal/test/pgtest"
)

const (
	// threeInns are alike, so that only their history tells a guess from a label.
	threeInns = `DROP TABLE IF EXISTS places, old, low, high CASCADE; DELETE FROM pgtags.backfills;
		CREATE TABLE places (n int PRIMARY KEY, name text DEFAULT 'Inn', tags text[], phone text) %s;
		INSERT INTO places VALUES (1), (2), (3)`
	inTwoParts = `PARTITION BY RANGE (n);
		CREATE TABLE low PARTITION OF places FOR VALUES FROM (0) TO (3); CREATE TABLE high PARTITION OF places DEFAULT`
	labelled = "INSERT INTO places (n, tags) SELECT n, '{New}' FROM generate_series(1, 3) n ON CONFLICT DO NOTHING;"
	// phoned hides which transaction wrote the tags.
	phoned = "UPDATE places SET phone = '555';"
)

func (db database) tagsOf(source string) string {
	db.Helper()
	return db.text("SELECT string_agg(coalesce(tags::text, '-'), ' ' ORDER BY n) FROM " + source)
}

// wantUndone checks that without_guesses and undo both leave these tags.
func (db database) wantUndone(want string, flags ...string) {
	db.Helper()
	if got := db.tagsOf("pgtags.without_guesses(NULL::places)"); got != want {
		db.Errorf("without_guesses gives %s, want %s", got, want)
	}
	db.backfill(append([]string{"undo", "places"}, flags...)...)
	if got := db.tagsOf("places"); got != want {
		db.Errorf("undo leaves %s, want %s", got, want)
	}
}

// each runs statements in transactions of their own.
func (db database) each(statements string) {
	db.Helper()
	for statement := range strings.SplitSeq(statements, ";") {
		db.exec(statement)
	}
}

// restored gives a new database made from a dump.
func (db database) restored(psqlFlags ...string) database {
	db.Helper()
	server, config := pgtest.Shared(db.T), pgtest.NewDatabase(db.T)
	dump, err := exec.Command(server.Program("pg_dump"), db.url).Output()
	check(db.T, err)
	restore := exec.Command(server.Program("psql"), append(psqlFlags, "-Xq", "-v", "ON_ERROR_STOP=1", "-f-", config.ConnString())...)
	restore.Stdin = strings.NewReader(string(dump))
	if output, err := restore.CombinedOutput(); err != nil {
		db.Fatalf("restore: %v: %s", err, output)
	}
	return database{db.T, config, pgtest.Connect(db.T, config), config.ConnString()}
}

func TestUndoTakesOnlyWhatIsKnownToBeAGuess(t *testing.T) {
	const none, all, first, last = "- - -", "{New} {New} {New}", "{New} - -", "- - {New}"
	db := newDatabase(t, 0)
	for _, c := range []struct {
		name, layout, afterwards string
		// What is left after a job with triggers, and after one without.
		tracked, untracked string
	}{
		{"nothing", "", "", none, none},
		{"vacuum and cluster", "", "VACUUM (FULL, FREEZE) places; CLUSTER places USING places_pkey", none, none},
		{"a lock and a rollback", "", "BEGIN; UPDATE places SET tags = '{New}'; ROLLBACK; SELECT FROM places FOR UPDATE", none, none},
		{"other columns", "", phoned + "UPDATE places SET name = 'Hotel', n = n", none, all},
		{"a rewrite", "", "ALTER TABLE places ADD luck float8 DEFAULT random()", none, all},
		{
			"additions", "", `UPDATE places SET tags = tags || '{Mine}' WHERE n = 1; UPDATE places p SET "tags" = array_append(p.tags, 'New') WHERE n = 2`,
			"{Mine} {New} -", "{New,Mine} {New,New} -",
		},
		{
			"additions as libraries write them", inTwoParts, `UPDATE "places" SET "tags" = ("places"."tags" || ARRAY['Mine']) WHERE n = 1;
				UPDATE public.places SET tags = ((public.places.tags)::text[] || '{Mine}')::varchar[] WHERE n = 2;
				UPDATE places SET tags = (ARRAY['New'] || ARRAY['Mine']) WHERE n = 3`,
			"{Mine} {Mine} {New,Mine}", "{New,Mine} {New,Mine} {New,Mine}",
		},
		{"truncated", "", "TRUNCATE places;" + labelled + phoned, all, all},
		{"deleted", "", "DELETE FROM places WHERE n = 1;" + labelled, first, first},
		{"deleted as a replica", "", "SET session_replication_role = replica; DELETE FROM places;" + labelled + "RESET session_replication_role", all, all},
		{"triggers disabled", "", "ALTER TABLE places DISABLE TRIGGER ALL; DELETE FROM places;" + labelled + "ALTER TABLE places ENABLE TRIGGER ALL", all, all},
		{"removed and added", "", "UPDATE places SET tags = array_remove(tags, 'New'); UPDATE places SET tags = tags || '{New}';" + phoned, all, all},
		{"overwritten", "", "UPDATE places SET tags = '{New}' WHERE n = 1; UPDATE places SET tags = '{New,Mine}' WHERE n = 2", "{New} {New,Mine} -", "{New} {New,Mine} -"},
		{"overwritten from another table", "", "UPDATE places SET tags = s.tags || '{Mine}' FROM (SELECT '{New}'::text[] AS tags) s WHERE n = 1", "{New,Mine} - -", "{New,Mine} - -"},
		{"upsert", "", "INSERT INTO places VALUES (1, 'Inn', '{New,Mine}') ON CONFLICT (n) DO UPDATE SET tags = excluded.tags", "{New,Mine} - -", "{New,Mine} - -"},
		{
			"overwritten in bulk", "", "INSERT INTO places SELECT n, 'Inn', '{}' FROM generate_series(4, 2000) n;" +
				"UPDATE places SET phone = '' WHERE n = 1; UPDATE places SET tags = '{New}' WHERE n NOT IN (2, 3); DELETE FROM places WHERE n > 3", first, first,
		},
		{
			"overwritten by a trigger", "", `CREATE OR REPLACE FUNCTION label() RETURNS trigger LANGUAGE plpgsql AS E'BEGIN new.tags := new.phone\x3b RETURN new\x3b END';
				CREATE TRIGGER label BEFORE UPDATE OF phone ON places FOR EACH ROW EXECUTE FUNCTION label();
				UPDATE places SET phone = '{}' WHERE n = 1; UPDATE places SET phone = '{New}' WHERE n = 1`, first, first,
		},
		{"key reused", "", "UPDATE places SET n = 4 WHERE n = 3;" + labelled, "- - {New} {New}", "- - {New} {New}"},
		{"key renamed", "", "ALTER TABLE places RENAME n TO m; UPDATE places SET tags = '{New}' WHERE m = 1; ALTER TABLE places RENAME m TO n", first, first},
		{
			"tags swapped in", "", "ALTER TABLE places ADD labels text[]; UPDATE places SET labels = '{New}';" +
				"ALTER TABLE places RENAME tags TO former; ALTER TABLE places RENAME labels TO tags", all, all,
		},
		{"partitions edited", inTwoParts, phoned, none, all},
		{"partition truncated", inTwoParts, "TRUNCATE high;" + labelled, last, last},
		{"partition dropped", inTwoParts, "DROP TABLE low;" + labelled, "{New} {New} -", "{New} {New} -"},
		{
			"partition swapped", inTwoParts, "ALTER TABLE places DETACH PARTITION high; CREATE TABLE old (LIKE places); INSERT INTO old VALUES (3, 'Inn', '{New}');" +
				"ALTER TABLE places ATTACH PARTITION old DEFAULT", last, last,
		},
		{
			"partition reloaded while detached", inTwoParts, "ALTER TABLE places DETACH PARTITION high; DELETE FROM high; INSERT INTO high VALUES (3, 'Inn', '{New}');" +
				"ALTER TABLE places ATTACH PARTITION high DEFAULT", last, last,
		},
		{"moved to another partition", inTwoParts, "UPDATE places SET n = 4 WHERE n = 1;" + labelled, "{New} - - {New}", "{New} - - {New}"},
	} {
		for flag, want := range map[string]string{"--trigger": c.tracked, "--no-trigger": c.untracked} {
			t.Run(c.name+" "+flag, func(t *testing.T) {
				db := db.in(t)
				db.exec(fmt.Sprintf(threeInns, c.layout))
				db.backfill(adding(t, "New", flag, "--workers=1")...)
				db.each(c.afterwards)
				db.wantUndone(want, "--workers=1")
				db.want("SELECT count(*) FROM pg_trigger WHERE tgname LIKE 'pgtags%'", "0")
			})
		}
	}
}

func TestEvidenceAfterADumpAndRestore(t *testing.T) {
	for _, c := range []struct{ name, flag, before, after, want string }{
		{"triggers", "--trigger", "UPDATE places SET tags = '{New}' WHERE n = 1", "DELETE FROM places WHERE n = 2;" + labelled + phoned, "{New} {New} -"},
		{"no triggers", "--no-trigger", "TRUNCATE places;" + labelled, "", "{New} {New} {New}"},
	} {
		t.Run(c.name, func(t *testing.T) {
			db := newDatabase(t, 0)
			db.exec(fmt.Sprintf(threeInns, ""))
			db.backfill(adding(t, "New", c.flag, "--chunk-rows=1")...)
			db.each(c.before)
			for _, restored := range []database{db.restored(), db.restored("--single-transaction")} {
				restored.each(c.after)
				restored.wantUndone(c.want, "--workers=1")
				restored.wantUndone(c.want, "--job=1")
			}
		})
	}
}

func TestTheTriggersNeverFailAWrite(t *testing.T) {
	db := newDatabase(t, 0)
	db.exec(`CREATE TABLE t (a timestamptz, b char(5), c bytea, name text, tags varchar(9)[], PRIMARY KEY (a, b, c));
		INSERT INTO t SELECT '2020-01-02 03:04', n, 'key', 'Inn' FROM generate_series(1, 4) n`)
	db.backfill(append([]string{"t"}, adding(t, "New")[1:]...)...)
	app := db.as("application")
	db.exec("GRANT ALL ON t TO application; REVOKE ALL ON SCHEMA pgtags FROM PUBLIC")
	app.exec(`SET TimeZone = 'Asia/Tokyo'; SET DateStyle = German; SET bytea_output = escape; SET default_transaction_isolation = serializable`)
	app.each("UPDATE t SET tags = '{New}' WHERE b = '1'; UPDATE t SET tags = '{{New}}' WHERE b = '2'; UPDATE t SET tags = '{New}' WHERE b = '2'; UPDATE t SET name = 'Bar'")
	db.want("SELECT array_agg(b::text ORDER BY b) FROM pgtags.without_guesses(NULL::t) WHERE tags IS NULL", "{3,4}")

	// Two transactions that each stand for every row do not wait for each other.
	db.each("ALTER TABLE t RENAME c TO d; BEGIN; DELETE FROM t WHERE b = '3'")
	app.exec("SET lock_timeout = '10s'; DELETE FROM t WHERE b = '4'")
	db.exec("COMMIT")
	app.exec("TRUNCATE t")
}

func TestAJobGoesOnWithoutTriggers(t *testing.T) {
	db := newDatabase(t, 20)
	tagger := db.as("no_owner")
	db.exec("GRANT SELECT, UPDATE (tags) ON places TO no_owner")
	db.backfill(adding(t, "New", "--where=false")...)
	wantText(t, tagger.backfill(adding(t, "New")...), "no triggers: only the owner of places")
	tagger.backfill(adding(t, "Other")...)

	writer := db.another()
	writer.exec("BEGIN; DELETE FROM places WHERE false")
	wantText(t, db.backfill(adding(t, "Third")...), "no triggers: other sessions kept places locked")
	db.backfill("undo", "places")
	tagger.backfill("undo", "places", "--job=3")
	tagger.backfill("undo", "places")
	db.wantSame(placesTags, seedTags)
}

func TestATableSwappedInKeepsItsLabels(t *testing.T) {
	db := newDatabase(t, 0)
	for _, swap := range []string{
		"ALTER TABLE places RENAME TO old; CREATE TABLE places (LIKE old INCLUDING ALL)",
		"CREATE TABLE old (LIKE places INCLUDING ALL); DROP TABLE places; ALTER TABLE old RENAME TO places",
	} {
		db.exec(fmt.Sprintf(threeInns, ""))
		db.backfill(adding(t, "New")...)
		db.exec(swap + ";" + labelled)
		db.wantRefusal("no job to undo", "undo", "places")
		db.wantRefusal("an earlier table", "undo", "places")
		db.want("SELECT count(tags) FROM pgtags.without_guesses(NULL::places)", "3")
	}
}

func TestRemovingTheSchemaRemovesTheTriggers(t *testing.T) {
	db := newDatabase(t, 10)
	db.backfill(adding(t, "New")...)
	const triggers = "SELECT count(*) FROM pg_trigger WHERE tgrelid = 'places'::regclass"
	db.want(triggers, "5")
	check(t, schema.ForceDown(t.Context(), db.config))
	db.want(triggers, "0")
}

func TestAJobOfAnEarlierTableIsNamed(t *testing.T) {
	db := newDatabase(t, 20)
	db.backfill(adding(t, "New")...)
	db.exec("ALTER TABLE places RENAME TO venues")
	dump, err := exec.Command(pgtest.Shared(t).Program("pg_dump"), "--clean", "--table=venues", db.url).Output()
	check(t, err)
	restore := exec.Command(pgtest.Shared(t).Program("psql"), "-X", db.url)
	restore.Stdin = strings.NewReader(string(dump))
	check(t, restore.Run())

	const warning = "job 1 tagged an earlier table"
	heir := db.as("later_reader")
	if output := heir.backfill("jobs"); strings.Contains(output, warning) {
		t.Errorf("a role that may read neither table is told: %s", output)
	}
	db.exec("GRANT SELECT ON venues TO later_reader")
	wantText(t, heir.backfill("jobs"), warning)
	wantText(t, heir.backfill("jobs", "venues"), warning)
	heir.wantRefusal(warning, "unsure", "venues")
	heir.want(visibleHistory, "{f,f,f,f}")
	db.wantRefusal(warning, "undo", "venues")

	rows, err := table.Query(t.Context(), &heir.config.Config, "SELECT * FROM pgtags.without_guesses(NULL::venues)", nil)
	check(t, err)
	defer rows.Close()
	_, err = rows.Next()
	check(t, err)
	wantText(t, strings.Join(rows.Notes(), "\n"), warning)
}

func TestAJobSaysOnceThatItAddedTriggers(t *testing.T) {
	db := newDatabase(t, 10)
	const removal = "SELECT pgtags.untrack_edits('places')"
	wantText(t, db.backfill(adding(t, "New")...), "added triggers", removal)
	if output := db.backfill(adding(t, "Other")...); strings.Contains(output, "triggers") {
		t.Errorf("the second job says: %s", output)
	}
	db.wantError("other objects depend on it", "ALTER TABLE places DROP tags")
	db.exec(removal + "; ALTER TABLE places DROP tags")
}

func TestATablesOwnerGivesItsOldJobTheTriggers(t *testing.T) {
	db := newDatabase(t, 0)
	owner := db.as("table_owner")
	db.exec(fmt.Sprintf(threeInns, inTwoParts))
	db.exec("ALTER TABLE places OWNER TO table_owner; ALTER TABLE low OWNER TO table_owner; ALTER TABLE high OWNER TO table_owner")
	owner.backfill(adding(t, "New", "--no-trigger")...)
	db.exec("UPDATE pgtags.backfills SET state = 'unfinished'; UPDATE places SET tags = '{New}' WHERE n = 3")
	wantText(t, owner.backfill(adding(t, "New")...), "added triggers", "job 1 is done")
	owner.backfill(adding(t, "New", "--where=false")...)
	wantText(t, owner.backfill("unsure", "places"), "3,{New},written since")
	db.exec(phoned)
	owner.wantUndone("- - {New}")
}

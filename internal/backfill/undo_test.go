package backfill_test

import (
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/schema"
)

func TestLaterEditsSurviveAnUndoThatIncludesUnsureRows(t *testing.T) {
	db := newDatabase(t, 0)
	db.exec(`CREATE TABLE cases (n serial, before text[], edited text[], undone text[]);
		INSERT INTO cases (before, edited, undone) VALUES
			(NULL, '{New}', NULL), ('{}', '{New}', '{}'), ('{New}', '{New}', '{New}'),
			(NULL, '{New,Mine}', '{Mine}'), (NULL, '{}', '{}'), ('{a}', NULL, NULL), (NULL, '{new}', '{new}'),
			('{a,b}', '{New,b}', '{b}'), ('{a}', '{a,New,b,New}', '{a,b,New}'), ('{a}', '{New}', '{}'), ('{a}', '{{New}}', '{{New}}');
		INSERT INTO places (n, name, tags) SELECT n, 'Inn', before FROM cases UNION ALL SELECT 0, 'Doomed', NULL`)
	db.backfill(adding(t, "New")...)
	db.exec("UPDATE places SET tags = edited FROM cases WHERE places.n = cases.n; DELETE FROM places WHERE n = 0")
	db.wantSame("SELECT n, tags FROM pgtags.without_guesses(NULL::places)", "SELECT n, CASE WHEN n <> 5 THEN edited END FROM cases")
	db.want("SELECT array_agg(key ORDER BY key) FROM pgtags.proposals WHERE status = 'rejected'", "{5,6,7}")
	const unsure = "1,{New},written since\n"
	wantText(t, db.backfill("unsure", "places"), "key,tags,reason\n", unsure, "0,{New},not found\n")
	wantText(t, db.backfill("undo", "places"), "0 tags taken back from 0 rows", "7 rows left alone", "1 row not found")
	db.wantSame(placesTags, "SELECT n, edited FROM cases")
	wantText(t, db.backfill("unsure", "places"), unsure)
	wantText(t, db.backfill("undo", "places", "--include-unsure"), "6 tags taken back from 7 rows", "1 row not found")
	db.wantSame(placesTags, "SELECT n, undone FROM cases")
	wantText(t, db.backfill("undo", "places", "--job=1"), "from 0 rows")
}

func TestAnUndoneJobIsListedWithWhatItReadAndWhatIsLeft(t *testing.T) {
	db := newInns(t)
	db.exec("ALTER TABLE places ADD CHECK (n <> 3 OR tags IS NULL)")
	db.backfill(adding(t, "New")...)
	db.exec("UPDATE places SET tags = '{New}' WHERE n = 1")
	listed := func() string { return strings.Join(strings.Fields(db.backfill("jobs")), " ") }
	wantText(t, listed(), " 3 2 2 1")
	db.backfill("undo", "places")
	wantText(t, listed(), " 3 1 left 1 left 1")
	db.backfill("undo", "places", "--include-unsure")
	wantText(t, listed(), " 3 0 left 0 left 1")
}

func TestJobsAreUndoneInAnyOrder(t *testing.T) {
	db := newDatabase(t, 100)
	db.backfill(adding(t, "New", "--where=n <= 50")...)
	db.backfill(adding(t, "New", "--where=n > 50")...)
	db.backfill(adding(t, "Other", "--where=n > 50")...)
	db.wantSame("SELECT n, tags FROM pgtags.without_guesses(NULL::places)", seedTags)
	db.backfill("undo", "places", "--job=1")
	db.wantRefusal("2 jobs to undo: name one, such as the latest with --job 3", "undo", "places")
	db.backfill("undo", "places", "--job=2")
	if err := schema.Down(t.Context(), db.config); err == nil || !strings.Contains(err.Error(), "backfill history") {
		t.Errorf("Down = %v, want the history kept", err)
	}
	wantText(t, db.backfill("undo", "places"), "job 3 is undone")
	db.wantSame(placesTags, seedTags)
	check(t, schema.Down(t.Context(), db.config))
}

func TestGuessesInAPartitionAreLeftOutOfTheWhole(t *testing.T) {
	db := newDatabase(t, 50)
	db.exec(`ALTER TABLE places ADD k int DEFAULT 0; CREATE TABLE whole (LIKE places) PARTITION BY LIST (k);
		ALTER TABLE whole ATTACH PARTITION places FOR VALUES IN (0); CREATE TABLE rest PARTITION OF whole FOR VALUES IN (1);
		INSERT INTO rest (n, tags, k) SELECT n, '{New}', 1 FROM seed`)
	db.backfill(adding(t, "New")...)
	db.wantSame("SELECT n, tags FROM pgtags.without_guesses(NULL::whole)", seedTags+" UNION ALL SELECT n, '{New}' FROM seed")
}

func TestHistoryFollowsARenameAndADump(t *testing.T) {
	db := newDatabase(t, 200)
	db.backfill(adding(t, "New")...)
	db.exec(`ALTER TABLE places DROP culture; CREATE SCHEMA geo; ALTER TABLE places SET SCHEMA geo; ALTER TABLE geo.places RENAME TO venues;
		CREATE TABLE places (LIKE geo.venues INCLUDING ALL)`)
	db.wantRefusal("no job to undo", "undo", "places")

	for _, db := range []database{db.restored(), db} {
		db.wantSame("SELECT n, tags FROM geo.venues", withNew)
		db.wantSame("SELECT n, tags FROM pgtags.without_guesses(NULL::geo.venues)", seedTags)
		db.backfill("undo", "geo.venues")
		db.wantSame("SELECT n, tags FROM geo.venues", seedTags)
	}
}

func TestNoTableInheritsTheHistoryOfADroppedOne(t *testing.T) {
	db := newDatabase(t, 20)
	db.backfill(adding(t, "New")...)
	reader := db.as("heir")
	db.exec(`CREATE SCHEMA next; CREATE TABLE next.places (LIKE places INCLUDING ALL);
		GRANT USAGE ON SCHEMA next TO heir; GRANT SELECT ON places, next.places TO heir`)
	const jobs = "SELECT count(*) FROM pgtags.backfill_jobs"

	// A restore into a new cluster is likely to repeat the numbers, home among them.
	db.exec("UPDATE pgtags.backfills SET home_cluster = 0")
	reader.want(jobs, "1")

	// The dropped table's number has gone to the next, which has the same name and columns.
	db.exec("DROP TABLE places; UPDATE pgtags.backfills SET target = 'next.places'")
	reader.want(jobs, "0")
	db.exec("UPDATE pgtags.backfills SET first_oid = target")
	db.want(jobs, "0")
	db.wantRefusal("no job to undo", "undo", "next.places")
}

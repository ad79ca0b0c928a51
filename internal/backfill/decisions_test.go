package backfill_test

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

const statuses = "SELECT string_agg(key || ':' || tag || ':' || status, ' ' ORDER BY key, tag) FROM pgtags.proposals"

// newInns has three rows called Inn, whose tags are NULL.
func newInns(t *testing.T) database {
	t.Helper()
	db := newDatabase(t, 0)
	db.exec(fmt.Sprintf(threeInns, ""))
	return db
}

func (db database) wantTags(want string) {
	db.Helper()
	if got := db.tagsOf("places"); got != want {
		db.Errorf("the tags are %s, want %s", got, want)
	}
}

func TestSuggestionsAreJudgedAndUndone(t *testing.T) {
	db := newInns(t)
	versions := db.text("SELECT array_agg(xmin::text) FROM places")
	wantText(t, db.backfill(adding(t, "New", "--suggest")...), "3 tags suggested for 3 rows")
	db.want("SELECT array_agg(xmin::text) FROM places", versions)
	db.want("SELECT count(*) FROM pg_trigger WHERE tgrelid = 'places'::regclass", "0")
	db.want("SELECT count(*) FROM pgtags.suggestions WHERE name = 'Inn' AND tag = 'New' AND score >= 0 AND model LIKE '%tiny%'", "3")

	db.want("SELECT pgtags.accept('places', 1, 'New')", "1")
	db.want("SELECT pgtags.accept('places', '1', 'New')", "0")
	db.want("SELECT pgtags.reject_where('places', 'key = ''2''')", "1")
	db.wantTags("{New} - -")
	db.want("SELECT count(*) FROM pgtags.proposals WHERE decided_by = current_user AND decided_at <= now()", "2")
	db.want("SELECT ARRAY[judged, accepted, share_accepted] FROM pgtags.verdicts WHERE tag = 'New' AND min_score = 0", "{2,1,0.500}")

	wantText(t, db.backfill(adding(t, "New", "--suggest")...), "1 tag suggested")
	db.want(statuses, "1:New:accepted 2:New:rejected 3:New:suggested")
	wantText(t, db.backfill("undo", "places"), "1 suggestion withdrawn")
	db.want(statuses, "1:New:accepted 2:New:rejected")
	db.want("SELECT pgtags.undo_decision_where('places', 'true')", "2")
	db.want(statuses, "1:New:suggested 2:New:suggested")
	db.wantTags("- - -")

	db.exec("UPDATE places SET name = 'Bank' WHERE n = 1")
	db.want(statuses, "2:New:suggested")
	db.wantError("no row with that key", "SELECT pgtags.accept('places', 9, 'New')")
	db.wantError("blank", "SELECT pgtags.accept('places', 1, ' ')")
	db.wantError("proposed nothing", "SELECT pgtags.accept('seed', 1, 'New')")
}

func TestADecisionTakesTheSpellingOfTheProposal(t *testing.T) {
	db := newInns(t)
	db.backfill(adding(t, "New", "--suggest")...)
	db.exec("UPDATE places SET tags = '{new}' WHERE n = 3")
	db.exec("SELECT pgtags.accept('places', 1, ' new '), pgtags.reject('places', 2, 'NEW'), pgtags.reject('places', 3, 'new')")
	db.wantTags("{New} - {}")
	db.want(statuses+" WHERE tag = 'New'", "1:New:accepted 2:New:rejected 3:New:suggested")
}

func TestADecisionOnAStrayTagWarns(t *testing.T) {
	db := newInns(t)
	db.exec("UPDATE places SET tags = '{Mine}'")
	db.backfill(adding(t, "New", "--suggest")...)
	var warnings []string
	db.config = db.config.Copy()
	db.config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) {
		warnings = append(warnings, notice.Severity+": "+notice.Message)
	}
	db = db.another()
	for n, verb := range []string{"accept", "reject"} {
		warnings = nil
		db.want(fmt.Sprintf("SELECT sum(pgtags.%s('places', %d, tag)) FROM unnest('{Mine,new,Hotel,Hotle}'::text[]) tag", verb, n+1), "4")
		const want = `[WARNING: tag "Hotle" is not on the row, was not proposed for it, and is not a tag of the active model]`
		if got := fmt.Sprint(warnings); got != want {
			t.Errorf("%s gives %s, want %s", verb, got, want)
		}
	}
}

func TestRejectingTheLastGuessLeavesWhatTheRowBeganWith(t *testing.T) {
	db := newInns(t)
	db.exec("UPDATE places SET tags = '{}' WHERE n = 3")
	db.backfill(adding(t, "New")...)
	db.backfill(adding(t, "Other", "--where=n = 2")...)
	db.exec("SELECT pgtags.reject_where('places', 'tag = ''New''')")
	db.wantTags("- {Other} {}")
	db.backfill("undo", "places")
	db.wantTags("- - {}")
}

func TestARejectedTagNeverComesBack(t *testing.T) {
	for _, flag := range []string{"--trigger", "--no-trigger"} {
		db := newInns(t)
		db.backfill(adding(t, "New", flag)...)
		db.exec("UPDATE places SET tags = array_remove(tags, 'New') WHERE n = 1")
		db.exec("SELECT pgtags.reject('places', 2, 'New'), pgtags.accept('places', 3, 'New')")
		db.exec("UPDATE places SET name = 'Hotel'")
		wantText(t, db.backfill(adding(t, "New", flag, "--dry-run")...), "0 tags added")
		wantText(t, db.backfill(adding(t, "New", flag)...), "0 tags added")
		db.backfill("undo", "places", "--job=1")
		db.backfill("undo", "places", "--job=2")
		db.wantTags("{} - {New}")
		db.backfill(adding(t, "New", flag)...)
		db.wantTags("{} {} {New}")
		db.want(statuses, "1:New:rejected 2:New:rejected 3:New:accepted")
		db.exec("SELECT pgtags.undo_decision('places', 2, 'New')")
		db.wantTags("{} {New} {New}")
	}
}

func TestGuessesFollowTheRow(t *testing.T) {
	db := newInns(t)
	db.exec("UPDATE places SET name = 'Pizzeria Roma'")
	db.backfill("places")
	pizzeria := db.text("SELECT tags FROM places WHERE n = 1")
	db.exec("SELECT pgtags.accept_where('places', 'key = ''2''')")
	db.each("UPDATE places SET name = 'Banca Intesa' WHERE n < 3; UPDATE places SET name = '' WHERE n = 3")
	db.backfill("places")
	db.want("SELECT tags FROM places WHERE n = 1", "{Bank}")
	db.want("SELECT tags @> '"+pizzeria+"' FROM places WHERE n = 2", "true")
	db.want("SELECT tags FROM places WHERE n = 3", "NULL")
	db.wantUndone("- " + pizzeria + " -")
}

func TestAVerdictBetweenReadAndWriteIsKept(t *testing.T) {
	db := newInns(t)
	db.backfill(adding(t, "Old", "--suggest", "--where=false")...)
	resume := db.pauseAt(3, func(filter string) { db.backfill(adding(t, "New", filter)...) })
	db.exec("SELECT pgtags.reject('places', 1, 'New')")
	resume()
	db.wantTags("{} {New} {New}")
}

// Nested loops would take minutes.
func TestManyDecisionsTakeLinearTime(t *testing.T) {
	db := newInns(t)
	db.exec("INSERT INTO places SELECT generate_series(4, 20000)")
	db.backfill(adding(t, "New")...)
	db.exec("SET statement_timeout = '30s'")
	db.want("SELECT pgtags.reject_where('places', 'true')", "20000")
	db.want("SELECT count(rejected_tags) FROM ("+db.text("SELECT pgtags.training_query('places')")+") q", "20000")
}

func TestDecisionsFollowTheTablesPrivileges(t *testing.T) {
	db := newInns(t)
	db.backfill(adding(t, "New", "--suggest")...)
	curator, viewer, outsider := db.as("curator"), db.as("viewer"), db.as("outsider")
	db.exec("GRANT SELECT, UPDATE (tags) ON places TO curator; GRANT SELECT ON places TO viewer")
	outsider.want(statuses, "NULL")
	outsider.wantError("you need SELECT", "SELECT pgtags.accept('places', 1, 'New')")
	viewer.want("SELECT count(*) FROM pgtags.suggestions", "3")
	viewer.wantError("you need UPDATE", "SELECT pgtags.reject('places', 1, 'New')")
	viewer.exec("DELETE FROM pgtags.writable_proposals")
	curator.wantError("permission denied", "UPDATE pgtags.writable_proposals SET decided_by = 'viewer'")
	curator.exec("SELECT pgtags.accept('places', 1, 'New')")
	db.want("SELECT decided_by FROM pgtags.proposals WHERE key = '1'", "curator")

	db.exec(`ALTER TABLE places ENABLE ROW LEVEL SECURITY;
		CREATE POLICY sees ON places FOR SELECT USING (n < 3); CREATE POLICY writes ON places FOR UPDATE USING (n = 2)`)
	curator.want(statuses, "1:New:accepted 2:New:suggested")
	curator.wantError("none that you may update", "SELECT pgtags.reject('places', 1, 'New')")
	curator.want("SELECT pgtags.accept_where('places', 'true')", "1")
	db.want(statuses, "1:New:accepted 2:New:accepted 3:New:suggested")
}

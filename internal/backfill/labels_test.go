package backfill_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/model"
)

func TestTheLabelsOfATable(t *testing.T) {
	db := newInns(t)
	db.exec("INSERT INTO places VALUES (4, 'Inn', '{Cafe}'), (5, 'Inn', '{Cafe}'), (6, 'Inn', '{}'), (7, NULL, '{}'), (8, 'Inn', '{Cafe}'); UPDATE places SET name = name || n")
	db.backfill(adding(t, "New")...)
	db.exec("SELECT pgtags.accept('places', 1, 'New'), pgtags.reject('places', 2, 'New'), pgtags.reject('places', 4, 'New')")
	db.exec("UPDATE places SET tags = '{Cafe,New}' WHERE n = 8")
	db.backfill(adding(t, "Other", "--suggest")...)
	db.wantSame("SELECT name, tags::text, rejected_tags::text, undecided_tags::text FROM ("+db.text("SELECT pgtags.training_query('places')")+") q", `VALUES
		('Inn1', '{New}', NULL, '{Other}'), ('Inn2', '{}', '{New}', NULL), ('Inn3', NULL, NULL, NULL), ('Inn4', '{Cafe}', '{New}', NULL),
		('Inn5', '{Cafe}', NULL, NULL), ('Inn6', NULL, NULL, NULL), (NULL, '{}', NULL, NULL), ('Inn8', '{Cafe}', NULL, '{New}')`)
}

func TestTrainingLeavesGuessesOut(t *testing.T) {
	db := newDatabase(t, 200)
	db.exec("UPDATE places SET tags = '{Cafe}' WHERE n > 3; CREATE VIEW shown AS TABLE places")
	db.backfill(adding(t, "New")...)
	db.exec(`SELECT pgtags.reject('places', 1, 'New');
		CREATE MATERIALIZED VIEW stored AS TABLE shown;
		CREATE MATERIALIZED VIEW clean AS SELECT name, tags FROM pgtags.without_guesses(NULL::places);
		CREATE FUNCTION listed(source text) RETURNS TABLE (name text, tags text[]) LANGUAGE plpgsql
			AS $$ BEGIN RETURN QUERY EXECUTE 'SELECT name, tags FROM ' || source; END $$`)
	proxied, path := db.proxied(), filepath.Join(t.TempDir(), "mine.pgtags")
	for name, source := range map[string]string{
		"by_name": "places", "query": "SELECT p.name, tags FROM places p WHERE n > 0;", "function": "SELECT * FROM pgtags.without_guesses(NULL::places)",
		"materialized": "clean", "own_function": "SELECT * FROM listed($$pgtags.without_guesses(NULL::places)$$)",
	} {
		proxied.exec("CALL pgtags.train('" + name + "', '" + source + "', epochs => 1)")
		db.want("SELECT array_agg(tag ORDER BY tag) FROM pgtags.tags WHERE model = '"+name+"' AND tag IN ('Cafe', 'New')", "{Cafe}")
	}
	for flag, source := range map[string]string{"--table": "places", "--query": "TABLE places"} {
		output := db.mustRun("train", flag, source, "--epochs=1", "--out", path)
		trained, err := model.Load(path)
		check(t, err)
		if slices.Contains(trained.Tags(), "New") || strings.Contains(output, "guesses in places are left out") != (flag == "--query") {
			t.Errorf("%s learnt %q: %s", flag, trained.Tags(), output)
		}
	}
	for _, query := range []string{
		"TABLE shown", "TABLE public.places", "SELECT * FROM places TABLESAMPLE SYSTEM (100)",
		"TABLE stored", "SELECT * FROM listed($$places$$)", "SELECT * FROM listed($$stored$$)",
	} {
		proxied.wantError("own guesses in places", "CALL pgtags.train('refused', '"+query+"')")
		db.mustFail("own guesses in places", "train", "--query", query, "--out", path)
	}
	db.mustFail("stored", "train", "--table=stored", "--out", path)
	proxied.wantError("multi-query", "CALL pgtags.train('refused', 'TABLE seed; DELETE FROM seed')")
}

func TestAQueryWarnsOfGuessesThatItCannotLeaveOut(t *testing.T) {
	db := newDatabase(t, 200)
	db.exec("UPDATE places SET tags = '{Cafe}'; CREATE VIEW shown AS TABLE places; GRANT SELECT ON shown TO PUBLIC")
	db.backfill(adding(t, "New")...)
	const warning = "some tags in places may be the model's own guesses"
	train := []string{"train", "--query=TABLE shown", "--epochs=1", "--out", filepath.Join(t.TempDir(), "mine.pgtags")}
	wantText(t, db.as("reader_of_a_view").mustRun(train...), warning)
	db.exec("UPDATE places SET tags = tags")
	wantText(t, db.mustRun(train...), warning)
}

func TestTrainingRunsNoStoredExpression(t *testing.T) {
	db := newDatabase(t, 200)
	db.exec("ALTER TABLE places ADD info jsonb; UPDATE places SET info = jsonb_build_object('title', name), tags = '{Cafe}'")
	train := []string{"train", "--table=places", "--epochs=1", "--out", filepath.Join(t.TempDir(), "mine.pgtags")}
	db.backfill(adding(t, "New", "--column=name=info->>'title'")...)
	db.mustRun(train...)
	const expression = "--column=name=upper(places.info->>'title')"
	db.backfill(adding(t, "New", expression)...)
	db.mustFail("repeat their --column flags", train...)
	db.mustRun(append(train, expression)...)
}

// judgeSheet gives each row the verdict for its id.
func judgeSheet(t *testing.T, path string, verdicts map[string]string) {
	t.Helper()
	sheet, err := os.ReadFile(path)
	check(t, err)
	lines := strings.Split(strings.TrimSpace(string(sheet)), "\n")
	for i, line := range lines[1:] {
		cells := strings.Split(line, ",")
		cells[2] = verdicts[cells[len(cells)-2]]
		lines[i+1] = strings.Join(cells, ";")
	}
	lines[0] = strings.ReplaceAll(lines[0], ",", ";")
	check(t, os.WriteFile(path, []byte(strings.Join(lines, "\r\n")), 0o600))
}

func TestASheetOfUntaggedRowsIsApplied(t *testing.T) {
	verdicts := map[string]string{"#1": "yes", "#2": "No", "#3": "y"}
	for _, flag := range []string{"--table", "--query"} {
		db, sheet := newInns(t), filepath.Join(t.TempDir(), "review.csv")
		db.exec("UPDATE places SET name = '=Inn' WHERE n = 1")
		if tiny := adding(t, "New"); flag == "--table" {
			db.mustFail("proposed nothing", "review", "--sheet", sheet, flag, "places")
			db.backfill(append(tiny, "--suggest")...)
			db.mustRun("review", "--sheet", sheet, flag, "places")
		} else {
			db.mustRun("review", "--sheet", sheet, flag, "SELECT n AS id, * FROM places", "--model", tiny[2], "--threshold=0.01")
		}
		db.mustFail("no verdicts", "review", "--sheet", sheet, "--apply", "places")
		judgeSheet(t, sheet, verdicts)
		db.exec("UPDATE places SET name = 'Bank' WHERE n = 3")
		wantText(t, db.mustRun("review", "--sheet", sheet, "--apply", "places"), "1 accepted, 1 rejected", `left out 1 verdict, such as for id "3"`)
		wantText(t, db.mustRun("review", "--sheet", sheet, "--apply", "places"), "0 accepted, 0 rejected, 2 decided so already")
		db.wantTags("{New} - -")
		db.want(statuses+" WHERE score > 0", "1:New:accepted 2:New:rejected")
		db.exec("UPDATE places SET name = 'Bank'")
		db.mustFail("no verdict fits places", "review", "--sheet", sheet, "--apply", "places")
	}
}

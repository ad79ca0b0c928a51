package udf_test

import (
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/test/pgtest"
)

// editBuckets rewrites every staged entry with an expression of the text s.
func editBuckets(expression string) string {
	return "SELECT count(set_config('pgtags.b' || n, " + expression + ", true)) FROM generate_series(0, 1023) n, current_setting('pgtags.b' || n, true) s WHERE s <> ''"
}

const (
	firstHundred = "FROM places WHERE id <= 100"
	countFirst   = "SELECT count(*) FILTER (WHERE best_tag(ARGS) = 'Bank') " + firstHundred
)

func TestEditedAnswersAreIgnoredEverywhere(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	role := s.newRole("forger")
	pgtest.Exec(t, s.admin, expand(`
		CREATE TABLE hotels (LIKE places, CHECK (best_tag(ARGS) = 'Hotel'));
		GRANT SELECT ON places TO `+role+`; GRANT SELECT, INSERT ON hotels TO `+role))
	for _, edit := range []string{"replace(s, '{Bank}', '{Hotel}')", `regexp_replace(s, ':[^\x01]*(\x01)[^\x01]{12}', ':{Hotel}\1AAAAAAAAAAAA', 'g')`} {
		c := connect(t, s.proxied, role)
		c.expect("BEGIN;"+countFirst, "20")
		before := s.rows("ask")
		c.expect("SELECT best_tag(ARGS)::text FROM places WHERE id = 96", "Bank")
		if s.rows("ask") > before || c.run(editBuckets(edit)) == "0" {
			t.Fatal("nothing was staged")
		}
		c.expect("SELECT best_tag(ARGS)::text FROM places WHERE id = 96", "Bank")
		c.expectError("INSERT INTO hotels SELECT * FROM places WHERE id = 96", "23514")
	}
}

func TestAnswersOfAnEarlierTransactionCannotBeReplayed(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	s.push("a")
	c := s.connect()
	c.expect("BEGIN;"+countFirst, "20")
	c.run(`CREATE TEMP TABLE kept AS SELECT name, current_setting(name, true) AS value FROM
		(SELECT 'pgtags.b' || generate_series(0, 1023) UNION SELECT 'pgtags.mask' UNION SELECT 'pgtags.transaction') AS names (name); COMMIT`)
	s.activate("a")
	c.run("BEGIN; SELECT set_config(name, value, true) FROM kept WHERE value <> ''")
	c.expect("SELECT best_tag(ARGS)::text FROM places WHERE id = 96", "a")
}

// Otherwise it could stage its guesses at a hidden name, and see whether the hidden call still had to ask.
func TestRoleFromWhichArgumentsAreHiddenGetsNothingStagedAndNoValueInErrors(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	pgtest.Exec(t, s.admin, expand(`
		CREATE TABLE private AS SELECT name, hours, 777.25::float8 AS lat, lon, culture, id FROM places WHERE id = 1;
		CREATE FUNCTION wrapper(name text, lat float8) RETURNS text LANGUAGE plpgsql AS $$ BEGIN RETURN best_tag(name, NULL, lat, 1); END $$;
		CREATE VIEW direct AS SELECT best_tag(ARGS) FROM private;
		CREATE VIEW stacked AS TABLE direct;
		CREATE VIEW wrapped AS SELECT wrapper(name, lat) FROM private;
		CREATE TABLE filtered AS TABLE private; ALTER TABLE filtered ENABLE ROW LEVEL SECURITY;
		CREATE POLICY hotels ON filtered USING (best_tag(ARGS) = 'Hotel');
		CREATE VIEW open AS SELECT best_tag(ARGS) FROM places;
		GRANT SELECT ON places, open TO PUBLIC`))
	for _, relation := range []string{"direct", "stacked", "wrapped", "filtered"} {
		role := s.newRole(relation)
		c := connect(t, s.proxied, role)
		before := s.rows("read-ahead")
		c.expect(countFirst, "20")
		if failure := c.expectError("SELECT best_tag('x', NULL, 555.5, 1)", "22023"); s.rows("read-ahead") == before || !strings.Contains(failure.Message, "555.5") {
			t.Errorf("with nothing hidden, %d rows were read ahead and the error is %q", s.rows("read-ahead")-before, failure.Message)
		}

		pgtest.Exec(t, s.admin, "GRANT SELECT ON "+relation+" TO "+role)
		before = s.rows("read-ahead")
		c.expect(countFirst, "20")
		failure := c.expectError("TABLE "+relation, "22023")
		if s.rows("read-ahead") > before || strings.Contains(failure.Message+failure.Hint+failure.Detail+failure.Where, "777") {
			t.Errorf("with %s, %d rows were read ahead and the error is %+v", relation, s.rows("read-ahead")-before, failure)
		}
	}
}

func TestErrorsOfDefinersAndTriggersHaveNoValue(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	pgtest.Exec(t, s.admin, `
		CREATE FUNCTION definer() RETURNS text SECURITY DEFINER RETURN best_tag('x', NULL, NULL, NULL, 'Atlantis');
		CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.city := best_tag(OLD.name, NULL, NULL, NULL, OLD.culture); RETURN NEW; END $$;
		UPDATE places SET culture = 'Atlantis';
		CREATE TRIGGER fill BEFORE UPDATE ON places FOR EACH ROW EXECUTE FUNCTION fill();
		GRANT UPDATE (tags) ON places TO PUBLIC`)
	c := connect(t, s.proxied, s.newRole("guest"))
	for _, statement := range []string{
		"SELECT definer()", "UPDATE places SET tags = NULL",
		"DO $$ BEGIN PERFORM definer(); EXCEPTION WHEN OTHERS THEN PERFORM pgtags.request('D', '', NULL); RAISE; END $$",
	} {
		if failure := c.expectError(statement, "22023"); strings.Contains(failure.Message+failure.Hint, "Atlantis") {
			t.Errorf("%s fails with %q", statement, failure.Message)
		}
	}
}

func TestPrintedPlansShowNoKeyAndNoHiddenTag(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	pgtest.Exec(t, s.admin, expand(`
		CREATE TABLE private AS SELECT ARGS, '{{Confidential},{Cafe}}'::text[] AS tags FROM places WHERE id = 1;
		CREATE VIEW counted AS SELECT cardinality(complete_tags(ARGS, known => tags)), (SELECT count(*) FROM tag_scores(ARGS, known => tags)) AS scores,
			(SELECT count(*) FROM explain_completion(ARGS, tags)) AS effects FROM private;
		GRANT SELECT ON places TO PUBLIC`))
	var stagingKey []byte
	if err := s.admin.QueryRow(t.Context(), "SELECT pgtags.staging_key()").Scan(&stagingKey); err != nil {
		t.Fatal(err)
	}
	role := s.newRole("reader")
	c := connect(t, s.proxied, role)
	c.run("SET debug_print_plan = on; SET debug_print_rewritten = on; SET client_min_messages = log; SET plan_cache_mode = force_custom_plan")
	c.expect(countFirst, "20")
	if s.rows("read-ahead") == 0 {
		t.Error("nothing was read ahead")
	}
	pgtest.Exec(t, s.admin, "GRANT SELECT ON counted TO "+role)
	c.run("TABLE counted")
	for _, notice := range c.notices {
		text := strings.Join(strings.Fields(notice.Message+notice.Detail), " ")
		if strings.Contains(text, asPlanBytes(stagingKey[:8])) || strings.Contains(text, asPlanBytes([]byte("Confidential"))) {
			t.Fatalf("a plan shows a secret, at %s", notice.Where)
		}
	}
}

package udf_test

import (
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/test/pgtest"
)

func TestPlainSelectStreams(t *testing.T) {
	s := newStack(t)
	c := s.connect()
	c.expect("SELECT complete_tags(ARGS), best_tag(name, hours, lat, lon, 'fr') AS best FROM places ORDER BY id", "{Bank}")
	var tags []string
	if err := c.QueryRow(t.Context(), "SELECT complete_tags($1, NULL, NULL, NULL, top_k => 3, threshold => 0)", "Bank").Scan(&tags); err != nil || len(tags) != 3 {
		t.Errorf("binary result = %q, %v; want three tags", tags, err)
	}
	if streamed, asked := s.rows("stream"), s.rows("ask"); streamed != 6001 || asked != 0 {
		t.Errorf("%d calls streamed and %d asked, want 6001 and 0", streamed, asked)
	}
}

func TestKnownTagsModelsCulturesAndWrappersStream(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	s.push("a", "b")
	c := s.connect()
	c.run(`DELETE FROM places WHERE id > 100;
		UPDATE places SET tags = '{Cafe,NULL,"a b"}', culture = (ARRAY['Japan', 'pt_BR', ' fra ', 'de', '', NULL])[id % 6 + 1], city = (ARRAY['a', 'b', NULL])[id % 3 + 1]`)
	for statement, first := range map[string]string{
		"SELECT complete_tags(ARGS, known => tags, top_k => 0) FROM places":                      `{Cafe,NULL,"a b"}`,
		"SELECT best_tag(ARGS, model => 'a') FROM places":                                        "a",
		"SELECT best_tag(ARGS, city) FROM places ORDER BY id":                                    "b",
		"SELECT best_tag(name, repeat_me, model => 'b') FROM places, repeat(' ', 900) repeat_me": "b",
		"SELECT tag FROM (SELECT id, best_tag(ARGS, 'a') AS tag FROM places) q WHERE q.id > 0":   "a",
	} {
		before := s.rows("stream")
		c.expect(statement, first)
		if streamed, asked := s.rows("stream")-before, s.rows("ask"); streamed != 100 || asked != 0 {
			t.Errorf("%s: %d calls streamed and %d asked", statement, streamed, asked)
		}
	}

	// What one transaction has checked says nothing of another pair, or of the next transaction.
	c.expectError(`SELECT best_tag('x', culture => c, model => 'a') FROM unnest(ARRAY['Japan', 'Italy', E'Japan\x01\x01a\x02Italy']) c`, "22023")
	pgtest.Exec(t, s.admin, "SELECT pgtags.delete_model('a')")
	c.expectError("SELECT best_tag(ARGS, model => 'a') FROM places", "42704")
}

// An SQL function that is not inlined is slow, and its logged plan may show its arguments.
func TestShortcutIsInlinedWhateverTheArguments(t *testing.T) {
	t.Parallel()
	c := newStack(t).connect()
	c.run(`CREATE FUNCTION costly(anyelement) RETURNS anyelement LANGUAGE plpgsql STABLE AS 'BEGIN RETURN $1; END';
		CREATE VIEW costly AS SELECT costly(name) n, costly(hours) h, costly(lat) a, costly(lon) o, costly(culture) c, costly(lat / 90) t,
			costly(id) k, costly(tags) known, costly('starter'::text) m FROM places WHERE id <= 100;
		SET track_functions = 'all'`)
	c.run("BEGIN")
	c.run("SELECT complete_tags(n, h, a, o, c, t, k, known, m) FROM costly")
	c.expect("SELECT string_agg(funcname, ' ') FROM pg_stat_xact_user_functions WHERE calls >= 99", "costly")
}

func TestUnreadableHoursGiveOneWarning(t *testing.T) {
	c := newStack(t).connect()
	c.run("UPDATE places SET hours = 'ask the owner' WHERE id % 100 = 0")
	for _, statement := range []string{"SELECT complete_tags(ARGS) FROM places", countBanks} {
		c.notices = nil
		c.run(statement)
		if len(c.notices) != 1 || c.notices[0].Severity != "WARNING" || !strings.Contains(c.notices[0].Message, " 30 calls") {
			t.Errorf("%s: notices = %v, want one warning of 30 calls", statement, c.notices)
		}
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	c := newStack(t).connect()
	for arguments, want := range map[string][2]string{
		"'x', NULL, 139.7, 35.7":                         {"22023", "139.7"},
		"'x', NULL, 1, 'NaN'":                            {"22023", "NaN"},
		"'x', NULL, 1, 1, 'ja'":                          {"22023", `"ja"`},
		"'x', NULL, 1, 1, threshold => 2":                {"22023", "threshold 2"},
		"'x', NULL, 1, 1, top_k => -1":                   {"22023", "top_k -1"},
		"'x', NULL, 1, 1, model => 'none'":               {"42704", `"none"`},
		"repeat('x', 10000000), NULL, 1, 1":              {"22001", "name"},
		"'x', '" + strings.Repeat("é", 9000) + "', 1, 1": {"22001", "hours"},
	} {
		failure := c.expectError("SELECT complete_tags("+arguments+")", want[0])
		if !strings.Contains(failure.Message, want[1]) || failure.Hint == "" {
			t.Errorf("%.50s: message %q and hint %q, want %q named", arguments, failure.Message, failure.Hint, want[1])
		}
		if strings.Contains(failure.Where, "pgtags.") {
			t.Errorf("%.50s: the context shows helpers: %s", arguments, failure.Where)
		}
	}
}

func TestErrorKeepsTheCallersContext(t *testing.T) {
	failure := newStack(t).connect().expectError("DO $$ BEGIN PERFORM best_tag('x', NULL, 999, 1); END $$", "22023")
	if lines := strings.Split(failure.Where, "\n"); len(lines) != 3 || !strings.Contains(lines[0], "best_tag") || !strings.Contains(lines[2], "inline_code_block") {
		t.Errorf("context: %s", failure.Where)
	}
}

func TestAnotherFunctionOfTheSameNameIsLeftAlone(t *testing.T) {
	s := newStack(t)
	c := s.connect()
	const call = "SELECT best_tag('National Bank', NULL, NULL, NULL)"
	if _, err := c.Prepare(t.Context(), "early", call); err != nil {
		t.Fatal(err)
	}
	c.run("CREATE SCHEMA other; CREATE FUNCTION other.best_tag(text, text, float8, float8) RETURNS text RETURN 'theirs';" +
		"CREATE FUNCTION other.complete_tags(int) RETURNS int RETURN 7; SET search_path = other, public")
	c.expect("SELECT complete_tags(1)", "7")
	c.expect(call, "theirs")
	var tag string
	if err := c.QueryRow(t.Context(), "early").Scan(&tag); err != nil || tag != "theirs" {
		t.Errorf("the statement prepared earlier gives %q, %v", tag, err)
	}

	bare := s.proxied.Copy()
	bare.Database = pgtest.NewDatabase(t).Database
	c = connect(t, bare, "")
	c.expectError(call, "42883")
	c.run("CREATE FUNCTION complete_tags(int) RETURNS int RETURN 8")
	c.expect("SELECT complete_tags(1)", "8")
}

func TestPackedValuesNeverReachATable(t *testing.T) {
	c := newStack(t).connect()
	if _, err := c.Prepare(t.Context(), "streamed", expand("SELECT best_tag(ARGS) FROM places")); err != nil {
		t.Fatal(err)
	}
	c.run("CREATE TABLE stored AS EXECUTE streamed")
	c.expect("SELECT count(*) FROM stored WHERE best_tag = 'Bank'", banks)
}

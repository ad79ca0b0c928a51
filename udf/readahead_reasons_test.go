package udf_test

import (
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/test/pgtest"
)

func TestExplainAnalyzeAndAMetricSayWhyCallsWereAsked(t *testing.T) {
	s := newStack(t)
	guest, viewer := s.newRole("guest"), s.newRole("viewer")
	pgtest.Exec(t, s.admin, expand(`
		CREATE TABLE few AS SELECT * FROM places WHERE id <= 60;
		CREATE FUNCTION definer() RETURNS bigint SECURITY DEFINER RETURN (SELECT count(best_tag(ARGS)) FROM few);
		CREATE TABLE filled (LIKE few);
		CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.city := best_tag(NEW.name, NULL, NULL, NULL); RETURN NEW; END $$;
		CREATE TRIGGER fill BEFORE INSERT ON filled FOR EACH ROW EXECUTE FUNCTION fill();
		CREATE VIEW plain AS TABLE few;
		CREATE VIEW only_tags AS SELECT best_tag(ARGS) FROM places;
		GRANT SELECT ON plain TO `+guest+`; GRANT SELECT ON few, only_tags TO `+viewer))
	const count = "SELECT count(best_tag(ARGS)) FROM "
	for _, c := range []struct{ role, setup, statement, reason, says string }{
		{"", "", count + "places", "", ""},
		{"", "", "SELECT count(best_tag(name || random(), hours, lat, lon)) FROM few WHERE id < 10", "", ""},
		{"", "", "INSERT INTO filled TABLE few", "other_role", "trigger"},
		{guest, "", "SELECT definer()", "other_role", "another role"},
		{guest, "", count + "plain", "no_rights", "may not read"},
		{viewer, "", count + "few", "hidden_arguments", "public.only_tags"},
		{"", "", "SELECT count(best_tag(name || random(), hours, lat, lon)) FROM few", "volatile", "volatile"},
		{"", "", "SELECT best_tag(max(name) OVER (ORDER BY id), NULL, NULL, NULL) FROM few", "no_derivation", "does not show"},
		{"", "", count + "few" + strings.Repeat(" UNION ALL SELECT 1", 2001), "too_large", "too large"},
		{"", "", "SELECT count(best_tag(name || repeat(' ', 3000), hours, lat, lon)) FROM few", "oversized_calls", "2 KB"},
		{"", "", "SELECT count(CASE WHEN id <> 50 THEN best_tag(name, hours, 1 / (id - 50), lon) END) FROM few", "step_failed", "22012"},
		{"", "SET temp_file_limit = 0; SET work_mem = 64", "SELECT count(best_tag(name || repeat(' ', 1900), hours, lat, lon)) FROM few", "step_failed", "53400"},
		{"", "", "SELECT count(best_tag(ARGS)) FROM (SELECT * FROM places WHERE id % 100 + random() < 2) q", "out_of_order", "order"},
	} {
		client := connect(t, s.proxied, c.role)
		before := s.metric("pgtags_read_ahead_failures_total", c.reason)
		client.run(c.setup + "; EXPLAIN ANALYZE " + c.statement)
		if len(client.notices) != 1 {
			t.Fatalf("%.100s: %d notices", c.statement, len(client.notices))
		}
		_, why, _ := strings.Cut(client.notices[0].Message, ". Calls were asked one at a time because ")
		if (why == "") != (c.reason == "") || !strings.Contains(why, c.says) {
			t.Errorf("%.100s: the notice is %q, want a reason with %q", c.statement, client.notices[0].Message, c.says)
		}
		if counted := s.metric("pgtags_read_ahead_failures_total", c.reason) - before; counted != min(len(c.reason), 1) {
			t.Errorf("%.100s: counted %d times as %q", c.statement, counted, c.reason)
		}
	}
}

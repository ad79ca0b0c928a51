package udf_test

import (
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/proxy"
	"github.com/pgtags/pgtags/internal/test/pgtest"
)

// Each of these has a planted literal, in a place where a plain parameter would not do.
var literalForms = []string{
	"SELECT count(best_tag(concat_ws('Zyxqa', name, city), hours, lat, lon)) FROM places /* Zyxqa */ WHERE lat < '7654321' AND id < 7654321",
	`SELECT count(best_tag(name || E'Zyxqa\t\\\'\u00e9\x41\101' || $a$'Zyxqa$a$ || 'it''s'` + "\n'Zyxqa', hours, lat - 7654321e-9, lon + .07654321)) FROM places",
	"SELECT city || 'Zyxqa', id % 7654321, count(best_tag(ARGS)) FROM places GROUP BY city || 'Zyxqa', 2 ORDER BY 1 DESC, 2",
	"SELECT DISTINCT ON (1) id, best_tag(name::varchar(30), hours, CAST(lat AS numeric(9, 3)), -2) FROM places WHERE name NOT LIKE 'Zyxqa%' LIMIT 7654321",
	"SELECT count(best_tag(ARGS)) FROM places WHERE name <> ALL ('{Zyxqa,b}') AND id NOT IN (7654321, 3000000000) AND name <> N'Zyxqa' AND B'1' <> X'0'",
	"SELECT count(best_tag(ARGS)) FROM places WHERE now() + id * interval '7654321' second > timestamp with time zone '2001-02-03 04:05:06.7654321' AND text 'Zyxqa' <> name",
	`SELECT best_tag(coalesce(nullif(trim(both 'Zyxqa' from j ->> 'name'), ''), j #>> '{a}'), substring(hours from 1 for 20), lat, lon)::text, ROW('Zyxqa', 1) FROM places,` +
		` jsonb_build_object('name', name, 'Zyxqa', 1) j WHERE name NOT LIKE 'Zyxqa!%' ESCAPE '!' AND city IS DISTINCT FROM 'Zyxqa' AND extract('year' from now()) > 1 OFFSET 1 ROWS FETCH FIRST 7654321 ROWS ONLY`,
	"SELECT count(DISTINCT best_tag(ARGS)) FROM places WHERE id <> '7654321' AND name <> '7654321' AND timestamptz('2001-02-03 04:05:06.7654321') < now() AND CAST(name AS bpchar(40)) <> ''",
	"PREPARE planted(text) AS SELECT count(best_tag(name || $1, hours, lat, lon)) FROM places WHERE city <> $2; EXECUTE planted('Zyxqa', 'Zyxqa!')",
	"DECLARE c CURSOR FOR SELECT best_tag(name || 'Zyxqa', hours, lat, lon) FROM places; FETCH ALL FROM c",
	"INSERT INTO places (id, tags) VALUES " + listOf(1000, "(-#, complete_tags('Zyxqa #', NULL, 1.7654321, #e-2))"),
}

// A statement that a function runs is logged as the CONTEXT of each message, and so is a constant of its plan.
func TestReadAheadRunsNoLiteralOfTheStatement(t *testing.T) {
	server := pgtest.NewServer(t, postgres.Options{})
	s := newStackOn(t, proxy.Config{Upstream: pgtest.NewDatabaseOn(t, server)})
	// The second is enough to keep the values out of plans, even without the module.
	for _, setup := range []string{"", "SET auto_explain.log_nested_statements = on; SET auto_explain.log_min_duration = 0"} {
		c := s.connect()
		c.run(setup)
		for _, statement := range literalForms {
			s.expectReadAhead(c, statement)
		}
	}

	c := s.connect()
	c.run("DELETE FROM places WHERE id > 20; SET debug_print_plan = on; SET debug_print_parse = on; SET debug_pretty_print = off; SET log_min_error_statement = panic")
	for _, statement := range literalForms {
		logged, read := len(server.Log()), s.rows("read-ahead")
		c.run("BEGIN;" + statement + "; ROLLBACK")
		nested := 0
		for entry := range strings.SplitSeq(server.Log()[logged:], " LOG:  ") {
			if !strings.Contains(entry, "pgtags.take_step") {
				continue
			}
			nested++
			entry = strings.Join(strings.Fields(entry), " ")
			if strings.Contains(entry, "Zyxqa") || strings.Contains(entry, "7654321") || strings.Contains(entry, asPlanBytes([]byte("Zyxqa"))) {
				t.Errorf("the log has a literal of %.200s", statement)
				break
			}
		}
		if nested == 0 || s.rows("read-ahead") == read {
			t.Errorf("%d entries were logged and %d rows read ahead for %.200s", nested, s.rows("read-ahead")-read, statement)
		}
	}
}

func TestReadAheadPlansWithTheStatementsValues(t *testing.T) {
	s := newStack(t)
	pgtest.Exec(t, s.admin, expand(shapes)+"; CREATE INDEX hotels ON places (left(name, 5))")
	c := s.connect()
	c.run("BEGIN; SELECT count(best_tag(ARGS)) FROM parts WHERE city = 'c0'")
	c.expect("SELECT count(*) FROM pg_locks WHERE relation = 'parts_b'::regclass", "0")
	// Only a constant lets the planner use index hotels.
	c.run("SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SELECT count(best_tag(ARGS)) FROM places WHERE left(name, 5) = 'Grand'")
	c.expect("SELECT pg_stat_get_xact_numscans('hotels'::regclass) > 1", "t")
}

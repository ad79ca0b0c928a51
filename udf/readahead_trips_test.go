package udf_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/test/pgtest"
)

// listOf repeats some rows in turn, with # as the row's number.
func listOf(count int, rows ...string) string {
	list := make([]string, count)
	for i := range list {
		list[i] = strings.ReplaceAll(rows[i%len(rows)], "#", strconv.Itoa(i+1))
	}
	return strings.Join(list, ", ")
}

// expectRoundTrips runs a statement in a transaction that it leaves open, and has Postgres count its requests to the proxy.
func (c *client) expectRoundTrips(most int, statement string, args ...any) {
	c.t.Helper()
	count := func() int {
		calls, _ := strconv.Atoi(c.run("SELECT pg_stat_get_xact_function_calls('pgtags.transmit'::regproc)")) // NULL is 0
		return calls
	}
	c.run("ROLLBACK; BEGIN; SET LOCAL track_functions = pl")
	before := count()
	pgtest.Exec(c.t, c.Conn, statement, args...)
	trips := count() - before
	c.t.Logf("%d round trips for %.70s", trips, statement)
	if trips < 1 || trips > most {
		c.t.Errorf("%d round trips, want at most %d, for %.200s", trips, most, statement)
	}
}

func TestValuesListsTakeFewRoundTrips(t *testing.T) {
	c := newStack(t).connect()
	c.run("CREATE TABLE inserted (id serial, day date, tags text[], tag text)")
	const insert, most = "INSERT INTO inserted VALUES ", 30
	for _, rows := range []int{300, 5000} {
		c.expectRoundTrips(most, insert+listOf(rows, "(#, '2020-01-01', complete_tags('National Bank #', NULL, 48.#, 2))"))
		c.expect("SELECT count(*) FROM inserted WHERE tags = complete_tags('National Bank ' || id, NULL, ('48.' || id)::float8, 2)", strconv.Itoa(rows))

		var list []string
		var args []any
		for row := range rows {
			n := func(i int) string { return "$" + strconv.Itoa(4*row+i) }
			list = append(list, "(DEFAULT, now(), complete_tags("+n(1)+", "+n(2)+", "+n(3)+", -2, known => "+n(4)+"))")
			args = append(args, "National Bank "+strconv.Itoa(row), []any{nil, "Mo-Fr 09:00-17:00"}[row%2], 40+float64(row)/999, []string{`"it's"`})
		}
		for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeDescribeExec, pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol} {
			if rows == 300 || mode == pgx.QueryExecModeDescribeExec {
				c.expectRoundTrips(most, insert+strings.Join(list, ", "), append([]any{mode}, args...)...)
			}
		}
	}
	for _, statement := range []string{
		insert + listOf(900,
			"(#, NULL, complete_tags(upper('Bank #'), 'Mo 09:00-17:00', '1.5', -#e-2, known => ARRAY['a', 'b']), best_tag('Hotel #', '', 1, 2))",
			"(#, NULL, complete_tags(lat => NULL, lon => NULL, hours => NULL, name => E'Bank\\t#', top_k => 2), 'none')",
			"(#, NULL, '{}', NULL)") + " ON CONFLICT DO NOTHING RETURNING id",
		"WITH added AS (" + insert + listOf(300, "(#, NULL, complete_tags('Bank #', NULL, NULL, NULL))") + " RETURNING tags) SELECT count(*) FROM added",
		"INSERT INTO inserted (tag) SELECT tag FROM (VALUES " + listOf(300, "(best_tag('Bank #', NULL, NULL, NULL))", "('none')") + ") v (tag)",
		"SELECT count(best_tag(n, h, y, x)) FROM (VALUES ('a', NULL, '1'::float8, 2), " + listOf(5000, "('Bank #', NULL, '48.#', -2)", "(lower('Hotel #'), '', NULL, NULL)") + ") v (n, h, y, x)",
		"WITH v AS (VALUES " + listOf(300, "('Bank #')") + ") SELECT tag FROM v, tag_scores(column1, NULL, NULL, NULL)",
		"UPDATE places p SET tags = complete_tags(v.name, hours, lat, lon) FROM (VALUES " + listOf(3000, "(3001 - #, 'Bank #')") + ") v (id, name) WHERE v.id = p.id",
		"SELECT count(best_tag(name, hours, lat, lon, c)) FROM places, (VALUES ('FR'), ('JP')) v (c) WHERE id < 200",
	} {
		c.expectRoundTrips(most, statement)
	}
}

func TestNothingVolatileInAValuesListRunsTwice(t *testing.T) {
	c := newStack(t).connect()
	c.run("CREATE TEMP SEQUENCE numbers; CREATE TABLE inserted (id bigint, tag text)")
	c.expectRoundTrips(30, "INSERT INTO inserted VALUES "+listOf(100, "(nextval('numbers'), best_tag('Bank #', NULL, NULL, NULL))"))
	c.run("INSERT INTO inserted VALUES " + listOf(50, "(#, best_tag('Bank ' || nextval('numbers'), NULL, NULL, NULL))"))
	c.run("SELECT count(best_tag(name, NULL, NULL, NULL)) FROM (VALUES " + listOf(50, "('Bank ' || nextval('numbers'))") + ") v (name)")
	c.expect("SELECT currval('numbers')", "200")
}

// At 2 ms each way, these take a third of a second.
func TestLargeUpdateTakesFewRoundTrips(t *testing.T) {
	c := newStack(t).connect()
	c.run("CREATE UNLOGGED TABLE large AS SELECT 'Bank ' || g AS name, NULL::text[] AS tags FROM generate_series(1, 200000) g")
	c.expectRoundTrips(80, "UPDATE large SET tags = complete_tags(name, NULL, NULL, NULL)")
}

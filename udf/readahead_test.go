package udf_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/proxy"
	"github.com/pgtags/pgtags/internal/test/pgtest"
)

// The differential suite shows that answers are right. These tests show that they are fast.

const shapes = `
	CREATE VIEW suggested AS SELECT id, city, complete_tags(ARGS) AS tags FROM places;
	CREATE VIEW outer_view AS SELECT city, tags[1] AS tag FROM suggested WHERE id > 10;
	CREATE MATERIALIZED VIEW nightly AS SELECT * FROM suggested WITH NO DATA;
	CREATE TABLE staging AS SELECT * FROM places ORDER BY md5(id::text);
	CREATE TABLE cities AS SELECT DISTINCT city, 'FR' AS country FROM places;
	CREATE TABLE parts (LIKE places) PARTITION BY LIST (city);
	CREATE TABLE parts_a PARTITION OF parts FOR VALUES IN ('c0', 'c1');
	CREATE TABLE parts_b PARTITION OF parts DEFAULT;
	INSERT INTO parts SELECT * FROM places;
	CREATE TABLE elder AS SELECT * FROM places WHERE id <= 1500;
	CREATE TABLE heir (extra int) INHERITS (elder);
	INSERT INTO heir SELECT * FROM places WHERE id > 1500;
	CREATE PROCEDURE fill() LANGUAGE plpgsql AS $$ BEGIN UPDATE places SET tags = complete_tags(ARGS, known => tags); END $$;
	ANALYZE`

const (
	// mostAsks is well below the calls that each statement makes. It allows for the pauses
	// that follow a gather in the wrong order.
	mostAsks = 700
	// mostRead allows for two calls on each row, and for gathering again with a larger limit.
	mostRead = 15_000
)

func TestReadAheadFollows(t *testing.T) {
	s := newStack(t)
	pgtest.Exec(t, s.admin, expand(shapes))
	c := s.connect()
	for _, statement := range []string{
		"UPDATE places SET tags = complete_tags(ARGS, known => tags)",
		"UPDATE places SET city = 'x' RETURNING complete_tags(ARGS)",
		"UPDATE parts SET tags = complete_tags(ARGS)",
		"UPDATE places p SET tags = complete_tags(s.name, s.hours, s.lat, s.lon) FROM staging s WHERE s.id = p.id",
		"UPDATE places p SET tags = ARRAY(SELECT DISTINCT unnest(p.tags || complete_tags(ARGS)) ORDER BY 1) WHERE city <> 'c2'",
		"WITH todo AS (SELECT id FROM places ORDER BY id LIMIT 2000 FOR UPDATE SKIP LOCKED) UPDATE places p SET tags = complete_tags(ARGS) FROM todo WHERE p.id = todo.id",
		"DELETE FROM places WHERE 'Bank' = ANY (complete_tags(ARGS))",
		"INSERT INTO cities SELECT city, tag FROM places, LATERAL tag_scores(ARGS) WHERE score > 0.6",
		"MERGE INTO places p USING (SELECT * FROM staging) s ON p.id = s.id WHEN MATCHED THEN UPDATE SET tags = complete_tags(s.name, s.hours, s.lat, s.lon)",
		"SELECT city, tag, count(*) FROM places, unnest(complete_tags(ARGS)) tag GROUP BY 1, 2",
		"SELECT best_tag(ARGS), count(*) FROM places GROUP BY 1",
		"SELECT count(best_tag(ARGS)) FROM parts",
		"SELECT best_tag(name, hours, lat, lon, country)::text FROM parts JOIN cities USING (city)",
		"SELECT count(*) FROM places JOIN cities ON country = best_tag(ARGS)",
		"SELECT best_tag(name, hours, lat, lon, country)::text FROM places LEFT JOIN cities USING (city)",
		"SELECT best_tag(ARGS)::text FROM places WHERE city IN (SELECT city FROM cities) AND NOT EXISTS (SELECT FROM cities c WHERE c.city = name)",
		"SELECT best_tag(ARGS)::text FROM places WHERE lat > (SELECT min(lat) FROM places)",
		"SELECT best_tag(ARGS)::text FROM places WHERE random() < 2",
		"SELECT best_tag(ARGS) <> best_tag(name, NULL, lat, lon, 'JP') FROM places ORDER BY name DESC",
		"SELECT best_tag(ARGS)::text FROM places UNION ALL SELECT best_tag(name, NULL, lon, lat) FROM staging",
		"SELECT count(best_tag(title, NULL, lat, lon)) FROM (SELECT upper(name) AS title, lat, lon FROM places LIMIT 2500) s",
		"WITH p AS MATERIALIZED (SELECT * FROM places) SELECT count(best_tag(ARGS)) FROM p",
		"SELECT count(best_tag('Bank ' || g, NULL, NULL, NULL)) FROM generate_series(1, 3000) g",
		"SELECT count(*) FROM places WHERE best_tag('Bank', NULL, NULL, NULL) <> name",
		"SELECT count(best_tag(ARGS)) FROM (SELECT DISTINCT ARGS FROM places) d",
		"SELECT * FROM (SELECT *, complete_tags(ARGS) AS t FROM places) q WHERE t <> '{}' AND cardinality(t) < 9 LIMIT 1000001",
		"SELECT tag, count(*) FROM outer_view WHERE city <> 'c1' GROUP BY 1",
		"SELECT complete_tags(ARGS, known => '[0:0]={Cafe}') FROM places",
		"REFRESH MATERIALIZED VIEW nightly",
		"CREATE TABLE copied AS SELECT * FROM suggested",
		"SELECT * INTO copied FROM suggested",
		"COPY (SELECT * FROM suggested) TO STDOUT",
		"SELECT 1; EXPLAIN ANALYZE SELECT * FROM suggested",
		"PREPARE p(text) AS SELECT * FROM suggested WHERE city <> $1; EXECUTE p('c1')",
		"DECLARE c CURSOR FOR SELECT * FROM suggested;" + strings.Repeat("FETCH 100 FROM c;", 30),
		"CALL fill()",
		"DO $$ DECLARE r record; BEGIN FOR r IN SELECT * FROM suggested LOOP END LOOP; END $$",
		"PREPARE q(text) AS SELECT count(best_tag(name, hours, lat, lon, $1)) FROM places; EXECUTE q('JP')",
		"CREATE MATERIALIZED VIEW IF NOT EXISTS fresh (a, b) AS SELECT id, best_tag(ARGS) FROM places",
		"UPDATE elder SET tags = complete_tags(ARGS)",
		"SELECT id, best_tag(ARGS) FROM places WHERE id <= 1000 GROUP BY id, name",
		"SELECT count(best_tag(ARGS)) FROM (SELECT ARGS FROM places UNION SELECT ARGS FROM staging) u",
		"SET TRANSACTION ISOLATION LEVEL SERIALIZABLE READ ONLY; SELECT * FROM suggested",
	} {
		s.expectReadAhead(c, statement)
	}
}

func (s *stack) expectReadAhead(c *client, statement string) {
	s.t.Helper()
	asks, read := s.rows("ask"), s.rows("read-ahead")
	c.run("BEGIN")
	c.run(statement)
	c.run("ROLLBACK")
	asks, read = s.rows("ask")-asks, s.rows("read-ahead")-read
	if asks == 0 || asks > mostAsks || read > mostRead {
		s.t.Errorf("%d asks and %d rows read ahead for %.200s", asks, read, statement)
	}
}

func TestReadAheadNeedsOnlyTheParentsGrant(t *testing.T) {
	s := newStack(t)
	role := s.newRole("analyst")
	pgtest.Exec(t, s.admin, expand(shapes)+"; GRANT SELECT ON parts, elder TO "+role)
	c := connect(t, s.proxied, role)
	for _, table := range []string{"parts", "parts WHERE city IN ('c0', 'c1')", "elder"} {
		s.expectReadAhead(c, "SELECT count(best_tag(ARGS)) FROM "+table)
		s.expectReadAhead(c, "SELECT best_tag(ARGS)::text FROM "+table)
	}
}

func TestReadAheadUnderOddSettings(t *testing.T) {
	s := newStack(t)
	c := s.connect()
	c.run(`SET standard_conforming_strings = off; SET quote_all_identifiers = on; SET bytea_output = escape; SET array_nulls = off;
		SET transform_null_equals = on; SET plpgsql.extra_errors = 'all'; SET stats_fetch_consistency = snapshot; SET client_min_messages = warning`)
	s.expectReadAhead(c, `SELECT count(*) FROM places, tag_scores(ARGS) WHERE name <> E'it\'s \\'`)
	c.expect(countBanks, banks)
	c.expect("SELECT best_tag('National Bank', NULL, NULL, NULL)", "Bank")
	if len(c.notices) > 0 {
		t.Errorf("notice: %s", c.notices[0].Message)
	}
}

func TestReadAheadBindsParameters(t *testing.T) {
	s := newStack(t)
	var count int
	const query = "SELECT count(*) FROM places WHERE id = ANY ($1) AND lat > $2 AND best_tag(name, hours, lat, lon, $3) = 'Bank' AND name <> $4"
	ids := make([]int32, 2000)
	for i := range ids {
		ids[i] = int32(i + 1)
	}
	if err := s.connect().QueryRow(t.Context(), query, ids, 1.5, nil, `it's \`).Scan(&count); err != nil || count != 400 {
		t.Fatalf("count = %d, %v; want 400", count, err)
	}

	c := s.connect()
	c.run("BEGIN")
	pgtest.Exec(t, c.Conn, expand("DECLARE c CURSOR FOR SELECT complete_tags(ARGS) FROM places WHERE id > $1"), 100)
	for range 30 {
		c.run("FETCH 100 FROM c")
	}
	if asks := s.rows("ask"); asks > mostAsks {
		t.Errorf("%d asks", asks)
	}
}

func TestReadAheadReadsLittleMoreThanIsUsed(t *testing.T) {
	s := newStack(t)
	pgtest.Exec(t, s.admin, expand(shapes))
	c := s.connect()
	for statement, most := range map[string]int{
		"SELECT * FROM suggested LIMIT 0":                      0,
		"SELECT * FROM suggested LIMIT 10":                     10,
		"SELECT * FROM suggested LIMIT 100":                    130,
		"SELECT * FROM suggested WHERE id = 7":                 1,
		"SELECT * FROM suggested WHERE id BETWEEN 900 AND 999": 130,
		"SELECT id FROM suggested":                             0,
	} {
		before := s.rows("ask") + s.rows("read-ahead")
		c.run(statement)
		if scored := s.rows("ask") + s.rows("read-ahead") - before; scored > most {
			t.Errorf("%s scored %d rows, want at most %d", statement, scored, most)
		}
	}
}

func TestLongAnswersMakeWindowsShorter(t *testing.T) {
	// In frames of the default size, these megabytes would take thousands of round trips.
	server := pgtest.NewServer(t, postgres.Options{Settings: map[string]string{"track_activity_query_size": "64kB"}})
	c := newStackOn(t, proxy.Config{Upstream: pgtest.NewDatabaseOn(t, server)}).connect()
	c.run("BEGIN")
	c.expect("SELECT count(complete_tags(ARGS, threshold => 0)) FROM places WHERE id <= 600", "600")
	c.expect("SELECT sum(length(current_setting('pgtags.b' || n, true))) BETWEEN 1 AND 2 << 20 FROM generate_series(0, 1023) n", "t")
}

func TestReadAheadLeavesTheTransactionAsItWas(t *testing.T) {
	c := newStack(t).connect()
	c.run("BEGIN; SET LOCAL search_path = public")
	c.run("SELECT best_tag(ARGS)::text FROM places LIMIT 700")
	c.expect("SELECT current_setting('transaction_read_only') || ' ' || current_setting('search_path')", "off public")
	c.run("SAVEPOINT s; ALTER TABLE places ADD note text")
	c.expect(countBanks, banks)
	c.run("ROLLBACK TO s")
	c.expect(countBanks, banks)
	c.run("DROP TABLE places; COMMIT")
}

func TestExplainAnalyzeSaysHowCallsWereAnswered(t *testing.T) {
	c := newStack(t).connect()
	c.run("EXPLAIN " + countBanks)
	c.run("EXPLAIN ANALYZE " + countBanks)
	want := regexp.MustCompile(`^pgtags: mechanism read-ahead, \d+ rows scored \(\d+ asked, \d+ read ahead\), \d+ batches, device cpu`)
	if len(c.notices) != 1 || !want.MatchString(c.notices[0].Message) {
		t.Errorf("notices = %v, want one like %s", c.notices, want)
	}
}

func TestUpdateGivesEachRowTheTagsOfItsFinalValues(t *testing.T) {
	s := newStack(t)
	c, other := s.connect(), s.connect()
	// The UPDATE reads ahead the old names, then waits for these rows.
	other.run("BEGIN; UPDATE places SET name = 'Old Town Dentist' WHERE id > 1000 AND id % 40 = 0")
	done := make(chan error)
	go func() {
		_, err := c.try("UPDATE places SET tags = complete_tags(ARGS, known => tags)")
		done <- err
	}()
	s.await("EXISTS (SELECT FROM pg_locks WHERE NOT granted AND pid = $1)", c.PgConn().PID())
	other.run("INSERT INTO places (id, name) SELECT -id, name FROM places WHERE id < 100; COMMIT")
	if err := <-done; err != nil {
		t.Fatal(err)
	}
	c.expect("SELECT count(*) FROM places WHERE id > 0 AND tags IS DISTINCT FROM complete_tags(ARGS)", "0")
	c.expect("SELECT count(*) FROM places WHERE 'Dentist' = ANY (tags)", "50")
}

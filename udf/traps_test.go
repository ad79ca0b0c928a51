package udf_test

import (
	"encoding/hex"
	"errors"
	"math"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/proxy"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/internal/test/proxytest"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/udf"
)

// Each test here is of a way in which a simpler design went wrong.

func TestNoPlaceholderAndNothingVolatileTwice(t *testing.T) {
	c := newStack(t).connect()
	// A temporary sequence advances even in a read-only transaction.
	c.run("CREATE TEMP SEQUENCE in_argument; CREATE TEMP SEQUENCE in_filter")
	c.run("SELECT count(best_tag(name || nextval('in_argument'), hours, lat, lon)) FROM places WHERE id <= 100")
	c.run("SELECT count(best_tag(ARGS)) FROM places WHERE nextval('in_filter') > 0")
	c.expect("SELECT currval('in_argument') || ' ' || currval('in_filter')", "100 3000")

	const draw = "SELECT random()"
	want := c.run("SELECT setseed(0.5); SELECT count(*) FROM places WHERE random() < 2;" + draw)
	c.expect("SELECT setseed(0.5); SELECT count(best_tag(ARGS)) FROM places WHERE random() < 2;"+draw, want)

	c.expect(`WITH RECURSIVE walk(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM walk
		WHERE best_tag(CASE WHEN n < 50 THEN 'Grand Hotel ' || n ELSE 'National Bank' END, NULL, NULL, NULL) <> 'Bank')
		SELECT max(n) FROM walk`, "50")

	c.run(`CREATE FUNCTION folded() RETURNS text IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN RETURN best_tag('National Bank', NULL, NULL, NULL); END $$;
		PREPARE cached AS SELECT count(*) FROM places WHERE best_tag(ARGS) = folded()`)
	for range 2 {
		c.expect("EXECUTE cached", banks)
	}
}

func TestReadAheadRaisesNoErrorOfItsOwn(t *testing.T) {
	s := newStack(t)
	c := s.connect()
	c.run("UPDATE places SET lat = 999, culture = 'nowhere' WHERE id % 5 = 0")
	c.expect("SELECT count(*) FROM places WHERE CASE WHEN lat < 90 THEN best_tag(ARGS) END = 'Bank'", banks)
	if asks := s.rows("ask"); asks > mostAsks {
		t.Errorf("%d asks: invalid rows kept the valid ones from being staged", asks)
	}
	c.run("UPDATE places SET city = CASE id WHEN 50 THEN 'n/a' ELSE '48' END")
	c.expect("SELECT count(CASE WHEN city <> 'n/a' THEN best_tag(name, hours, city::float8, lon) END) FROM places WHERE id <= 100", "99")
}

func TestNoReadAheadWithADefinersRights(t *testing.T) {
	s := newStack(t)
	role := s.newRole("guest")
	pgtest.Exec(t, s.admin, expand(`CREATE FUNCTION definer() RETURNS bigint SECURITY DEFINER LANGUAGE plpgsql AS $$
		BEGIN RETURN (SELECT count(best_tag(ARGS)) FROM places WHERE id <= 100); END $$`))
	c := connect(t, s.proxied, role)
	c.run("BEGIN")
	c.expect("SELECT definer()", "100")
	c.expect("SELECT count(*) FROM pg_cursors", "0")
	if read := s.rows("read-ahead"); read != 0 {
		t.Errorf("read %d rows of the owner's table ahead", read)
	}
}

func TestKeysTellSimilarArgumentsApart(t *testing.T) {
	c := newStack(t).connect()
	c.run("CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false)")
	c.expect(`SELECT count(DISTINCT pgtags.pack(answer_kind, name COLLATE blind, hours, lat, lon, culture, threshold, top_k, model, NULL, NULL))
		FROM unnest('{0,1}'::int[]) answer_kind, unnest('{cafe,CAFE,Café,NULL}'::text[]) name, unnest('{x,NULL}'::text[]) hours,
		unnest('{0,NULL}'::float8[]) lat, unnest('{0,NULL}'::float8[]) lon, unnest('{JP,NULL}'::text[]) culture,
		unnest('{0,NULL}'::float8[]) threshold, unnest('{0,NULL}'::int[]) top_k, unnest('{m,NULL}'::text[]) model`, "1024")

	// With every key the same, no row may get another's answer.
	c.run(`CREATE OR REPLACE FUNCTION pgtags.key(packed bytea) RETURNS bigint RETURN 1`)
	c.expect("SELECT count(*) FROM places WHERE id <= 100 AND best_tag(ARGS) = 'Bank'", "20")
}

func TestHiddenArgumentsStayHidden(t *testing.T) {
	s := newStack(t)
	role := s.newRole("viewer")
	pgtest.Exec(t, s.admin, expand("CREATE VIEW only_tags AS SELECT best_tag(ARGS) FROM places WHERE id = 1; GRANT SELECT ON only_tags TO "+role))
	direct := connect(t, s.direct, role)
	direct.run("SET pgtags.proxy = '2:1000'; SET debug_print_plan = on; SET debug_print_rewritten = on; SET client_min_messages = debug5; SET statement_timeout = 700")
	direct.expectError("SELECT * FROM only_tags", "57014")
	var secret []byte
	if err := s.admin.QueryRow(t.Context(), "SELECT key FROM pgtags.secret").Scan(&secret); err != nil {
		t.Fatal(err)
	}
	ask := ""
	for _, notice := range direct.notices {
		if notice.Code == "PT001" && strings.HasPrefix(notice.Message, "2A") {
			ask = notice.Message
		}
		text := strings.Join(strings.Fields(notice.Message+notice.Detail+notice.Where), " ")
		for _, leak := range []string{"National", hex.EncodeToString([]byte("National")), asPlanBytes([]byte("National")), asPlanBytes(secret[:8])} {
			if strings.Contains(text, leak) {
				t.Errorf("a %s notice holds %q", notice.Severity, leak)
			}
		}
	}
	if ask == "" {
		t.Fatal("the function sent no ask")
	}

	// An ask that is altered in any way is not answered.
	proxied := connect(t, s.proxied, role)
	proxied.run("DO $$ BEGIN RAISE INFO USING ERRCODE = 'PT001', MESSAGE = '" + ask + "00'; END $$")
	if asks := s.rows("ask"); asks != 0 {
		t.Errorf("%d forged asks were answered", asks)
	}
	proxied.expect("SELECT * FROM only_tags", "Bank")
}

// asPlanBytes writes bytes as debug_print_plan does.
func asPlanBytes(raw []byte) string {
	var numbers []string
	for _, b := range raw {
		numbers = append(numbers, strconv.Itoa(int(int8(b))))
	}
	return strings.Join(numbers, " ")
}

func TestHelpersHonourRevoke(t *testing.T) {
	s := newStack(t)
	c := connect(t, s.proxied, s.newRole("barred"))
	pgtest.Exec(t, s.admin, "REVOKE EXECUTE ON FUNCTION complete_tags, best_tag, tag_scores FROM PUBLIC")
	for _, call := range []string{
		"complete_tags('x', NULL, 1, 1)",
		"complete_tags('x', NULL, 1, 1) LIMIT 0",
		"complete_tags_at(NULL, 'x')",
		"pgtags.answer(NULL, pgtags.pack(0, 'x', NULL, 1, 1, NULL, 0, 1, NULL, NULL, NULL), NULL)",
		"pgtags.exchange(true, 'A', '')",
		"pgtags.transmit('A', '')",
		"pgtags.staging_key()",
		"pgtags.authentic_answer_unprinted('', '', '')",
		"explain_tags('x', NULL, 1, 1)",
		"pgtags.similar_tags('Bank')",
		"pgtags.exchange((SELECT NULL::pgtags.permit WHERE false), 'A', '')",
		"pgtags.stream_best_tag('', 'x', NULL, 1, 1, 'Japan')",
	} {
		c.expectError("SELECT "+call, "42501")
	}
	c.run("SELECT pgtags.stream_value('', 'x', NULL, 1, 1, NULL, 0, 1, NULL, NULL)")
	if scored := s.rows("ask") + s.rows("stream"); scored != 0 {
		t.Errorf("%d calls were answered", scored)
	}
}

func TestSearchPathRunsNoCodeOfTheCallers(t *testing.T) {
	c := newStack(t).connect()
	c.run("DELETE FROM places WHERE id > 200")
	// Shadow every function and operator of the catalog that can be written in PL/pgSQL.
	c.run(`CREATE SCHEMA trap; DO $$ DECLARE f record;
		ours text := (SELECT string_agg(prosrc, ' ') FROM pg_proc WHERE pronamespace IN ('pgtags'::regnamespace, 'public'::regnamespace));
		BEGIN FOR f IN SELECT p.oid, proname, oidvectortypes(proargtypes) AS arguments, prorettype::regtype AS result, o.oprname, o.oprleft, o.oprright
			FROM pg_proc p LEFT JOIN pg_operator o ON o.oprcode = p.oid AND oprleft <> 0
			WHERE pronamespace = 'pg_catalog'::regnamespace AND prokind = 'f' AND (proname ~ '^(text|int4|int8|array_)' AND o.oid IS NOT NULL
				OR strpos(ours, proname || '(') > 0)
		LOOP BEGIN
			EXECUTE format('CREATE OR REPLACE FUNCTION trap.%I(%s) RETURNS %s LANGUAGE plpgsql AS %L', f.proname, f.arguments, f.result, 'BEGIN RAISE ''trapped''; END');
			IF f.oprname IS NOT NULL THEN
				EXECUTE format('CREATE OPERATOR trap.%s (FUNCTION = trap.%I, LEFTARG = %s, RIGHTARG = %s)', f.oprname, f.proname, f.oprleft::regtype, f.oprright::regtype);
			END IF;
		EXCEPTION WHEN feature_not_supported OR invalid_function_definition THEN END; END LOOP; END $$;
		CREATE DOMAIN trap.text AS int; CREATE DOMAIN trap.int8 AS bool; CREATE TEMP TABLE secret (key bytea);
		SET search_path = trap, pg_catalog, public`)
	c.expectError("SELECT 1 + 1", "P0001")
	c.expect("SELECT complete_tags('National Bank', 'never mind', 1, 1, known => '{{a},{b}}')", "{a,b,Bank}")
	c.expect("SELECT best_tag('National Bank', NULL, 1, 1)", "Bank")
	c.expect("SELECT tag FROM places, tag_scores(ARGS, known => '{a}')", "a")
	c.expect("SELECT tag FROM explain_tags('National Bank', NULL, 1, 1)", "Bank")
	c.run("CALL pgtags.train('own', 'SELECT name, city AS tags FROM places', epochs => 1)")
	c.run("SELECT pgtags.activate('own'), pgtags.rollback(), pgtags.delete_model('own')")
}

func TestAnErrorFailsTheTransactionInPostgres(t *testing.T) {
	c := newStack(t).connect()
	c.expectError("WITH gone AS (DELETE FROM places RETURNING *) SELECT complete_tags(name, hours, lat, lon, 'nowhere') FROM gone", "22023")
	c.run("BEGIN; DELETE FROM places WHERE id = 1")
	c.expectError("SELECT complete_tags(name, hours, lat, lon, 'nowhere') FROM places", "22023")
	c.expectError("SELECT 1", "25P02")
	c.expect("COMMIT; SELECT count(*) FROM places", "3000")
}

func TestSettingsDoNotAlterArguments(t *testing.T) {
	s := newStack(t)
	var seen atomic.Pointer[model.Query]
	s.hook.Store(new(func(queries []model.Query) error {
		if len(queries) != 1 {
			return errors.New("want one query")
		}
		seen.Store(new(queries[0]))
		return nil
	}))
	pgtest.Exec(t, s.admin, "UPDATE places SET name = '居酒屋 たぬき', lat = pi() WHERE id = 1")
	c := s.connect()
	for _, setup := range []string{"SET extra_float_digits = -15", "SET client_encoding = LATIN1"} {
		for _, cast := range []string{"", "::text"} {
			seen.Store(nil)
			c.run(setup)
			c.run("SELECT complete_tags(ARGS)" + cast + " FROM places WHERE id = 1")
			if place := seen.Load().Place; place.Name != "居酒屋 たぬき" || place.Lat != math.Pi {
				t.Errorf("after %s the model saw %+v", setup, place)
			}
		}
	}
}

func TestAsksDuringPlanningAndBehindASlowClient(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	c := s.connect()
	const estimated = "SELECT count(*) FROM places WHERE city = best_tag('National Bank', NULL, NULL, NULL) AND id = $1"
	var plan string
	if err := c.QueryRow(t.Context(), "EXPLAIN "+estimated, 1).Scan(&plan); err != nil || s.rows("ask") == 0 {
		t.Errorf("EXPLAIN: %v, with %d asks", err, s.rows("ask"))
	}

	// Each row's ask waits behind the megabyte before it, for longer than the function's patience.
	rows, err := c.Query(t.Context(), expand("SELECT repeat('x', 1000000), best_tag(ARGS)::text FROM places WHERE id <= 15"))
	if err != nil {
		t.Fatal(err)
	}
	time.Sleep(4 * time.Second)
	s.connect().expect(countBanks, banks)
	for rows.Next() {
	}
	if rows.Err() != nil || rows.CommandTag().RowsAffected() != 15 {
		t.Errorf("got %v, %v; want 15 rows", rows.CommandTag(), rows.Err())
	}
}

func TestLongRepliesShareOneServiceConnection(t *testing.T) {
	s := newStackOn(t, proxy.Config{Upstream: pgtest.NewDatabase(t), Engine: udf.Config{ServiceConnections: 1}})
	want := strconv.Itoa(5 * len(proxytest.Starter(t).Tags()))
	var clients sync.WaitGroup
	for range 6 {
		c := s.connect()
		clients.Go(func() {
			got, err := c.try("SELECT count(DISTINCT (id, tag)) FROM places, tag_scores(ARGS, threshold => 0) WHERE id <= 5")
			if err != nil || got != want {
				t.Errorf("got %s tags, %v; want %s", got, err, want)
			}
		})
	}
	clients.Wait()
}

func TestBypassingTheProxyFailsAtOnce(t *testing.T) {
	s := newStack(t)
	direct := connect(t, s.direct, "")
	if failure := direct.expectError(countBanks, "55000"); !strings.Contains(failure.Hint, "pgtags serve") || len(direct.notices) > 0 {
		t.Errorf("hint %q, after %d messages", failure.Hint, len(direct.notices))
	}
	c := s.connect()
	c.run("DISCARD ALL")
	c.expect(countBanks, banks)
}

func TestLookUpsStayCheap(t *testing.T) {
	c := newStack(t).connect()
	const buckets = "SELECT count(current_setting('pgtags.b' || n, true)) FROM generate_series(0, 4095) n"
	c.run("SELECT best_tag(ARGS)::text FROM places LIMIT 10")
	c.expect(buckets, "0")
	c.expect(countBanks, banks)
	c.expect(buckets, "32")
	c.expect(`SELECT count(*) FROM pg_proc WHERE proname IN ('complete_tags', 'best_tag', 'tag_scores')
		AND proparallel = 'u' AND proconfig IS NULL AND prosrc !~ 'EXCEPTION'`, "3")
}

func TestServerLogsHoldNoRowData(t *testing.T) {
	server := pgtest.NewServer(t, postgres.Options{})
	s := newStackOn(t, proxy.Config{Upstream: pgtest.NewDatabaseOn(t, server)})
	pgtest.Exec(t, s.admin, "ALTER SYSTEM SET log_statement = 'all'")
	pgtest.Exec(t, s.admin, "SELECT pg_reload_conf()")
	s.await("current_setting('log_statement') = 'all'")
	s.connect().expect(countBanks, banks)
	log := server.Log()
	if !strings.Contains(log, "statement: --") || strings.Contains(log, "Pizzeria") || strings.Contains(log, hex.EncodeToString([]byte("Pizzeria"))) {
		t.Errorf("the log should hold the replies, and no name:\n%s", log)
	}
}

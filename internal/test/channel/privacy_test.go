package channel

import (
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/test/compat/stack"
	"github.com/pgtags/pgtags/internal/test/pgtest"
)

var loudest = map[string]string{
	"log_statement": "all", "log_min_messages": "debug5", "log_min_error_statement": "debug5", "log_error_verbosity": "verbose",
	"log_parameter_max_length": "-1", "log_parameter_max_length_on_error": "-1", "log_min_duration_statement": "0", "log_duration": "on",
	"debug_print_parse": "on", "debug_print_rewritten": "on", "debug_print_plan": "on", "log_statement_stats": "on",
	"log_lock_waits": "on", "deadlock_timeout": "1ms", "log_temp_files": "0", "log_connections": "on", "log_disconnections": "on",
	"plpgsql.print_strict_params": "on", "log_line_prefix": "%a ",
	// A pretty plan has the same content, but breaks its lines inside numbers.
	"debug_pretty_print": "off",
}

// The planted values are stored before the server grows loud, and no statement of the test
// holds one. So whatever shows, pgtags has sent.
const (
	plantedName    = "Quorvatlix"
	plantedHours   = "03:17-21:43"
	plantedKnown   = "Knownvrelk"
	plantedAnswer  = "Answerjyxo"
	plantedLat     = 47.3141592653
	plantedLon     = 8.52718281828
	plantedRows    = 48
	unreadableText = "Whenever Blorzip"
	invalidCulture = "Culturewomp"
	invalidLat     = 123.456789012
)

// calls has each function that takes a place. Some can stream.
var calls = []struct {
	sql     string
	streams bool
}{
	{"complete_tags(name, hours, lat, lon, culture, 0)", true},
	{"best_tag(name, hours, lat, lon, culture)", true},
	{"complete_tags(name, hours, lat, lon, culture, known => known)", true},
	{"best_tag(name, hours, lat, lon, 'Japan', 'starter')", true},
	{"tag_scores(name, hours, lat, lon, culture, 0, known => known)", false},
	{"explain_tags(name, hours, lat, lon, culture)", false},
	{"explain_completion(name, hours, lat, lon, culture, known)", false},
	{"best_tag_in('Everything', name, hours, lat, lon, culture, known => known)", false},
	{"group_score('Everything', name, hours, lat, lon, culture, known)", false},
	{"tag_conflicts(name, hours, lat, lon, culture, 0, known || tags)", false},
	{"pgtags.parse_hours(hours)", false},
	{"complete_tags_at(NULL, name, hours, culture, known => known)", true},
	{"best_tag_at(NULL, name, hours, culture)", true},
	{"tag_scores_at(NULL, name, hours, culture, 0, known => known)", false},
}

// An audit runs steps on a loud server, and keeps what each made Postgres show.
type audit struct {
	*site
	proxy *stack.Proxy
	// views are queries of statistics, each with one column of text.
	views   map[string]string
	planted search
	logged  int
	shown   []shown
}

type shown struct{ step, source, text string }

func TestLogAndActivityShowNoValues(t *testing.T) { newAudit(t, nil, nil).run(t) }

func newAudit(t *testing.T, settings, views map[string]string) *audit {
	a := &audit{site: newSite(t, pgtest.NewServer(t, postgres.Options{})), planted: search{}, views: map[string]string{
		"pg_stat_activity": "SELECT concat_ws(' ', application_name, query) FROM pg_stat_activity",
	}}
	maps.Copy(a.views, views)
	a.plant(t)

	// A setting with a dot is known only once its module is loaded.
	if modules := settings["shared_preload_libraries"]; modules != "" {
		a.exec(t, "ALTER SYSTEM SET shared_preload_libraries = "+modules)
		a.restart(t)
		a.exec(t, "CREATE EXTENSION pg_stat_statements")
	}
	a.exec(t, "LOAD 'plpgsql'")
	for _, all := range []map[string]string{loudest, settings} {
		for name, value := range all {
			if name != "shared_preload_libraries" {
				a.exec(t, fmt.Sprintf("ALTER SYSTEM SET %s = '%s'", name, value))
			}
		}
	}
	a.restart(t)
	a.proxy = serve(t, a.owner.url)
	return a
}

// restart connects the administrator again, whose own queries are not logged.
func (a *audit) restart(t *testing.T) {
	stack.Check(t, a.server.Restart(t.Context()))
	login := a.admin.Config()
	login.RuntimeParams["log_min_messages"] = "panic"
	a.admin = pgtest.Connect(t, login)
}

// plant stores the places, and activates a model whose tags are planted too.
func (a *audit) plant(t *testing.T) {
	a.exec(t, fmt.Sprintf(`
		CREATE TABLE private AS
		SELECT id, '%s ' || md5(id::text) AS name, 'Mo-Fr %s' AS hours, float8 '%v' AS lat, float8 '%v' AS lon, NULL::text AS culture,
		       ARRAY['%s'] AS known, ARRAY['%s ' || id %% 3] AS tags
		FROM generate_series(1, %d) AS id;
		CREATE TABLE odd AS SELECT * FROM private WHERE id <= 4;
		UPDATE odd SET hours = '%s' WHERE id = 1;
		UPDATE odd SET culture = '%s' WHERE id = 2;
		UPDATE odd SET lat = '%v' WHERE id = 3;
		UPDATE odd SET name = repeat(name, 2000) WHERE id = 4;
		GRANT ALL ON private, odd TO PUBLIC;
		ANALYZE`, plantedName, plantedHours, plantedLat, plantedLon, plantedKnown, plantedAnswer, plantedRows, unreadableText, invalidCulture, invalidLat))
	for kind, value := range map[string]string{"name": plantedName, "hours": plantedHours, "known tag": plantedKnown, "answer": plantedAnswer,
		"unreadable hours": unreadableText, "invalid culture": invalidCulture} {
		a.planted.add(kind, []byte(value))
	}
	for kind, number := range map[string]float64{"latitude": plantedLat, "longitude": plantedLon, "invalid latitude": invalidLat} {
		a.planted.addNumber(kind, number)
	}
	var secret []byte
	stack.Check(t, a.admin.QueryRow(t.Context(), "SELECT key FROM pgtags.secret").Scan(&secret))
	keys, stagingKey := sha512.Sum512(secret), sha256.Sum256(append(secret, "staging"...))
	for kind, key := range map[string][]byte{"secret": secret, "first key": keys[:], "second key": keys[32:], "staging key": stagingKey[:]} {
		a.planted.add(kind, key[:16])
	}

	tree, file := filepath.Join(t.TempDir(), "tree.csv"), filepath.Join(t.TempDir(), "planted.pgtags")
	stack.Check(t, os.WriteFile(tree, fmt.Appendf(nil, "tag,parent\n%[1]s 0,Everything\n%[1]s 1,Everything\n%[1]s 2,Everything\n", plantedAnswer), 0o600))
	pgtags(t, a.owner.url, "train", "--query", "SELECT name, hours, lat, lon, tags FROM private", "--tree", tree, "--out", file)
	pgtags(t, a.owner.url, "models", "push", "planted", file)
	pgtags(t, a.owner.url, "models", "activate", "planted")
}

// step samples the views while work runs, and once more afterwards.
func (a *audit) step(t *testing.T, name string, work func()) {
	texts := map[string]map[string]bool{}
	sample := func() error {
		for view, sql := range a.views {
			rows, _ := a.admin.Query(context.WithoutCancel(t.Context()), sql)
			lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
			if err != nil {
				return err
			}
			if texts[view] == nil {
				texts[view] = map[string]bool{}
			}
			for _, line := range lines {
				texts[view][line] = true
			}
		}
		return nil
	}
	working, stop := context.WithCancel(t.Context())
	sampled := make(chan error, 1)
	go func() {
		var err error
		for last := false; !last && err == nil; time.Sleep(2 * time.Millisecond) {
			last = working.Err() != nil
			err = sample()
		}
		sampled <- err
	}()
	start := time.Now()
	func() {
		defer func() {
			stop()
			stack.Check(t, <-sampled)
		}()
		work()
	}()

	log := a.server.Log()
	t.Logf("%s: %.1f MB of log in %v", name, float64(len(log)-a.logged)/1e6, time.Since(start).Round(time.Millisecond))
	a.shown, a.logged = append(a.shown, shown{name, "the log", strings.Clone(log[a.logged:])}), len(log)
	for view, lines := range texts {
		a.shown = append(a.shown, shown{name, view, strings.Join(slices.Collect(maps.Keys(lines)), "\n")})
	}
}

func (a *audit) run(t *testing.T) {
	conn := pgtest.Connect(t, a.login(t, a.proxy))
	a.step(t, "stream", func() { a.callAll(t, conn, stack.Stream) })
	a.step(t, "ask", func() { a.callAll(t, conn, stack.Ask) })
	a.step(t, "read-ahead", func() { a.callAll(t, conn, stack.ReadAhead) })
	a.step(t, "a held window", func() {
		a.served(t, conn, stack.ReadAhead, "SELECT count(best_tag(name || copy, hours, lat, lon)) FROM private, generate_series(1, 12) AS copy")
	})
	a.step(t, "other statements", func() { a.otherStatements(t, conn) })
	a.step(t, "invalid values", func() { a.invalidValues(t, conn) })
	a.step(t, "bound values", func() { a.boundValues(t) })
	a.step(t, "training", func() { a.training(t, conn) })
	control := search{}
	a.step(t, "control", func() { a.control(t, control) })

	for _, name := range []string{"planted", "neighbours"} {
		path := filepath.Join(t.TempDir(), name+".pgtags")
		pgtags(t, a.owner.url, "models", "pull", name, path)
		file, err := os.ReadFile(path)
		stack.Check(t, err)
		if pieces := a.planted.addFile("model "+name, file); pieces < 4 {
			t.Errorf("only %d pieces of model %s are planted", pieces, name)
		}
	}
	for _, s := range a.shown {
		if s.step == "control" {
			checkControl(t, s, control.find(s.text))
			continue
		}
		byLine := map[string][]string{}
		for label, line := range a.planted.find(s.text) {
			byLine[line] = append(byLine[line], label)
		}
		for line, labels := range byLine {
			slices.Sort(labels)
			t.Errorf("%s: %s shows %s\n%s", s.step, s.source, strings.Join(labels, "; "), line)
		}
	}
}

// served runs a statement, and requires that the mechanism answered calls of it.
func (a *audit) served(t *testing.T, conn *pgx.Conn, by stack.Mechanism, sql string, arguments ...any) {
	t.Helper()
	before := a.proxy.Metrics(t).Rows(by)
	pgtest.Exec(t, conn, sql, arguments...)
	if a.proxy.Metrics(t).Rows(by) == before {
		t.Errorf("%s answered no call of: %s", by, sql)
	}
}

func (a *audit) callAll(t *testing.T, conn *pgx.Conn, by stack.Mechanism) {
	for _, call := range calls {
		switch {
		case by == stack.Stream && call.streams:
			a.served(t, conn, by, "SELECT "+call.sql+" FROM private")
		case by == stack.Ask:
			a.served(t, conn, by, "SELECT answer FROM private, "+call.sql+" AS answer WHERE id <= 2")
		case by == stack.ReadAhead:
			a.served(t, conn, by, "SELECT answer FROM private, "+call.sql+" AS answer")
		}
	}
}

func (a *audit) otherStatements(t *testing.T, conn *pgx.Conn) {
	var answer string
	stack.Check(t, conn.QueryRow(t.Context(), "SELECT upper(best_tag(name, hours, lat, lon)) FROM private WHERE id = 1").Scan(&answer))
	if !strings.HasPrefix(answer, strings.ToUpper(plantedAnswer)) {
		t.Errorf("the answer is %q, which is not planted", answer)
	}
	pgtest.Exec(t, conn, `
		SELECT s.* FROM private, pgtags.similar_tags(tags[1]) AS s WHERE id = 1;
		SELECT s.* FROM private, pgtags.translate_tag(tags[1], NULL, NULL) AS s WHERE id = 1;
		EXPLAIN ANALYZE UPDATE private SET known = complete_tags(name, hours, lat, lon, culture, known => known);
		CREATE FUNCTION pg_temp.fill() RETURNS trigger LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan
		AS 'BEGIN NEW.tags := complete_tags(NEW.name, NEW.hours, NEW.lat, NEW.lon); RETURN NEW; END';
		CREATE TEMP TABLE filled (LIKE private);
		CREATE TRIGGER fill BEFORE INSERT ON filled FOR EACH ROW EXECUTE FUNCTION pg_temp.fill();
		INSERT INTO filled SELECT * FROM private WHERE id <= 2`)
}

func (a *audit) invalidValues(t *testing.T, conn *pgx.Conn) {
	const good = " FROM private WHERE id = 1"
	statements := []string{
		"SELECT complete_tags(name, hours, lat, lon, threshold => 2)" + good,
		"SELECT complete_tags(name, hours, lat, lon, top_k => -1, known => known)" + good,
		"SELECT best_tag(name, hours, lat, lon, model => 'missing')" + good,
		"SELECT best_tag_in('Missing', name, hours, lat, lon, known => known)" + good,
		"CALL pgtags.train('invalid', 'SELECT name, hours, lat, lon, tags FROM odd WHERE id = 3')",
	}
	for _, shape := range []string{"SELECT best_tag(name, hours, lat, lon, culture) FROM odd WHERE id = %d",
		"SELECT e.* FROM odd, explain_tags(name, hours, lat, lon, culture) AS e WHERE id = %d",
		"SELECT count(best_tag(name, hours, lat, lon, culture)) FROM (TABLE private UNION ALL SELECT * FROM odd WHERE id = %d) AS rows"} {
		pgtest.Exec(t, conn, fmt.Sprintf(shape, 1)) // Unreadable hours get a warning.
		statements = append(statements, fmt.Sprintf(shape, 2), fmt.Sprintf(shape, 3), fmt.Sprintf(shape, 4))
	}
	for _, sql := range statements {
		_, err := conn.Exec(t.Context(), sql)
		if err == nil {
			t.Errorf("no error from: %s", sql)
		} else if code := serverError(t, err).Code; code[:2] != "22" && code != "42704" {
			t.Errorf("%s: %v", sql, err)
		}
	}
}

// Postgres itself logs a statement's parameters, and prints them in a custom plan. Each session
// turns off just that, for itself alone, as a statement without a call proves.
func (a *audit) boundValues(t *testing.T) {
	for plan, quieter := range map[string]map[string]string{
		"generic": {},
		"custom":  {"debug_print_plan": "off", "auto_explain.log_min_duration": "-1"},
	} {
		login := a.proxy.Config(t, a.admin.Config().ConnString())
		login.DefaultQueryExecMode = pgx.QueryExecModeExec
		maps.Copy(login.RuntimeParams, quieter)
		maps.Copy(login.RuntimeParams, map[string]string{"plan_cache_mode": "force_" + plan + "_plan",
			"log_parameter_max_length": "0", "log_parameter_max_length_on_error": "0"})
		conn := pgtest.Connect(t, login)
		// Postgres 16 added this one.
		pgtest.Exec(t, conn, "SELECT set_config(name, '0', false) FROM pg_settings WHERE name = 'auto_explain.log_parameter_max_length'")
		bind := func(use string) string {
			value := "Bound-" + plan + "-" + use
			a.planted.add("the value of a "+plan+" plan's parameter for "+use, []byte(value))
			return value
		}
		pgtest.Exec(t, conn, "SELECT upper(name || $1) FROM private WHERE name <> $1", bind("no call"))
		a.served(t, conn, stack.Stream, "SELECT best_tag(name || $1, hours, lat, lon) FROM private", bind("stream"))
		a.served(t, conn, stack.Ask, "SELECT upper(best_tag(name || $1, hours, lat, lon)) FROM private WHERE id = 1", bind("ask"))
		a.served(t, conn, stack.ReadAhead, "SELECT upper(best_tag(name || $1, hours, lat, lon)) FROM private WHERE name <> $2", bind("an argument"), bind("a filter"))
		pgtest.Exec(t, conn, "SELECT upper(best_tag($1, NULL, NULL, NULL))", bind("a constant"))
		pgtest.Exec(t, conn, "INSERT INTO odd (id, name) VALUES (9, best_tag($1, NULL, NULL, NULL)), (9, best_tag($1 || '!', NULL, NULL, NULL))", bind("VALUES"))
	}
}

// A brknna model holds its rows. The second proxy has to load it from the database.
func (a *audit) training(t *testing.T, conn *pgx.Conn) {
	pgtest.Exec(t, conn, "CALL pgtags.train('neighbours', 'SELECT name, hours, lat, lon, tags FROM private', architecture => 'brknna')")
	pgtest.Exec(t, conn, "SELECT pgtags.activate('neighbours')")
	other := pgtest.Connect(t, a.login(t, serve(t, a.owner.url)))
	pgtest.Exec(t, other, "SELECT best_tag(name, hours, lat, lon) FROM private")
	pgtest.Exec(t, conn, "SELECT pgtags.rollback()")
	pgtest.Exec(t, conn, "CALL pgtags.train('further', 'SELECT name, hours, lat, lon, tags FROM private', from_model => 'planted', epochs => 1)")
	pgtest.Exec(t, conn, "TABLE pgtags.models; TABLE pgtags.tags; SELECT pgtags.delete_model('further')")
}

// control makes Postgres itself show values, which the search must find.
func (a *audit) control(t *testing.T, control search) {
	control.add("text", []byte("Controlvalue"))
	control.addNumber("number", -12.3456789012)
	for before := range 3 {
		control.add(fmt.Sprint("offset ", before), fmt.Append(nil, before, " bytes before"))
	}
	pgtest.Exec(t, pgtest.Connect(t, a.login(t, a.proxy)), `
		DO $$BEGIN
			RAISE LOG '% % % % %', 'Controlvalue'::bytea, encode(encode('Controlvalue', 'base64')::bytea, 'hex'),
				float8send(-12.3456789012), encode(float8send(-12.3456789012), 'escape'), 'x436f6e74726f6c76616c7565'::varbit;
			RAISE LOG '% % %', encode('0 bytes before!', 'base64'), encode('!1 bytes before!', 'base64'), encode('!!2 bytes before!', 'base64');
		END$$;
		SELECT 'Controlvalue'::text AS "Controlvalue", float8 '-12.3456789012'`)
}

func checkControl(t *testing.T, s shown, found map[string]string) {
	want := []string{"text, plain"}
	if s.source == "the log" {
		want = append(want, "text, hex", "text, hex of base64", "text, bits", "text, decimal bytes", "number, plain", "number, hex",
			"number, bytea escape", "number, decimal bytes", "offset 0, base64", "offset 1, base64", "offset 2, base64")
	}
	for _, what := range want {
		if found[what] == "" {
			t.Errorf("the search misses a control in %s: %s", s.source, what)
		}
	}
}

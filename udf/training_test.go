package udf_test

import (
	"bytes"
	"regexp"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/proxy"
	"github.com/pgtags/pgtags/internal/registry"
	"github.com/pgtags/pgtags/internal/table"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/model"
	training "github.com/pgtags/pgtags/model/train"
	"github.com/pgtags/pgtags/udf"
)

// labelled tags each place with the first word of its name.
const labelled = "SELECT name, hours, lat, lon, ARRAY[split_part(name, ' ', 1)] AS tags FROM places"

func train(name, query string, options ...string) string {
	return "CALL pgtags.train(" + strings.Join(append([]string{"'" + name + "'", "$q$" + query + "$q$"}, options...), ", ") + ")"
}

var endlessTraining = train("endless", labelled, "epochs => 1000000")

func (c *client) noticeText() string {
	var text strings.Builder
	for _, notice := range c.notices {
		text.WriteString(notice.Severity + " " + notice.Message + "\n")
	}
	return text.String()
}

func (s *stack) stored(name string) *model.Model {
	s.t.Helper()
	_, m, err := registry.Resolve(s.t.Context(), s.admin, name)
	if err != nil {
		s.t.Fatal(err)
	}
	return m
}

func TestTrainingIsPartOfTheCallersTransaction(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	c := s.connect()
	c.run("BEGIN; CREATE TEMP TABLE mine AS " + labelled + "; UPDATE mine SET tags = NULL WHERE name LIKE '% 7'")
	c.run(train("own", "TABLE mine;", "epochs => 4"))
	for _, want := range []string{"2999 with tags, 1 left out", "rows: 2850; tags: 5 ", `NOTICE epoch 4 of 4: loss \d`, `micro-F1 on \d+ dev rows: \d`, `stored model "own"`} {
		if !regexp.MustCompile(want).MatchString(c.noticeText()) {
			t.Errorf("no %s in:\n%s", want, c.noticeText())
		}
	}
	c.expect(named("own"), "National")
	c.expect("SELECT string_agg(tag, ' ') FROM pgtags.tags WHERE model = 'own'", "City Grand National Pizzeria Primary")
	c.expect("ROLLBACK; SELECT count(*) FROM pgtags.models", "1")
	s.awaitMetric("pgtags_trainings", 0)
}

// So both read values alike, and nothing is lost on the way in or out.
func TestTrainingGivesTheModelThatAQueryWould(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	const query = `SELECT id, name || E' "é,(\\)\n' || repeat('x', 100) AS "Place Name", lat * pi() / 4 AS latitude, lon::real AS lng,
		CASE WHEN id % 2 = 0 THEN '{"Monday": "9:0-17:0"}'::jsonb END AS opening_hours, ARRAY[city, 'a "b", 店'] AS categories FROM places ORDER BY id`
	c := s.connect()
	c.run("SET extra_float_digits = -15; SET bytea_output = escape")
	c.run(train("own", query, "epochs => 1", "seed => 7"))
	stored := s.stored("own")
	rows, err := table.Query(t.Context(), &s.direct.Config, query, nil)
	if err != nil {
		t.Fatal(err)
	}
	examples, err := rows.Examples()
	if err != nil {
		t.Fatal(err)
	}
	direct, err := training.Train(t.Context(), examples, training.Options{Seed: 7, Epochs: 1, Command: stored.Info().Command})
	if err != nil {
		t.Fatal(err)
	}
	got, _ := stored.MarshalBinary()
	if want, err := direct.MarshalBinary(); err != nil || !bytes.Equal(got, want) {
		t.Errorf("the files differ (%v): %+v and %+v", err, stored.Info(), direct.Info())
	}
}

func TestTrainingReadsWithTheCallersRights(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	role := s.newRole("curator")
	c := connect(t, s.proxied, role)
	if failure := c.expectError(train("own", labelled), "42501"); !strings.Contains(failure.Hint, "GRANT INSERT ON pgtags.models TO "+role) {
		t.Errorf("hint %q", failure.Hint)
	}
	c.expectError("SELECT pgtags.training_step('b{}')", "42501")
	pgtest.Exec(t, s.admin, "GRANT INSERT ON pgtags.models TO "+role)
	c.expectError(train("own", labelled), "42501")
	pgtest.Exec(t, s.admin, "GRANT SELECT ON places TO "+role+"; ALTER TABLE places ENABLE ROW LEVEL SECURITY; CREATE POLICY some_rows ON places USING (id % 5 < 2)")
	c.run(train("own", labelled, "epochs => 1"))
	c.expect("SELECT tags || ' ' || created_by FROM pgtags.models WHERE name = 'own'", "2 "+role)
	c.expectError("SELECT pgtags.activate('own')", "42501")
}

func TestModelThatHoldsItsRowsIsNotForEveryRoleToRead(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	s.connect().run(train("near", labelled, "architecture => 'brknna'"))
	role := s.newRole("guest")
	c := connect(t, s.proxied, role)
	c.expect(named("near"), "National")
	c.expectError("SELECT pgtags.model_file('near')", "42501")
	pgtest.Exec(t, s.admin, "GRANT INSERT ON pgtags.models TO "+role)
	c.expect("SELECT length(pgtags.model_file('near')) = bytes FROM pgtags.models WHERE name = 'near'", "t")
}

func TestBadTrainingNamesItsCauseAndStoresNothing(t *testing.T) {
	t.Parallel()
	s := newStackOn(t, proxy.Config{Upstream: pgtest.NewDatabase(t), Engine: udf.Config{MaxTrainingRows: 3000}})
	c := s.connect()
	for call, want := range map[string][2]string{
		train("starter", labelled):                                             {"42710", "already exists"},
		train("own", labelled+" WHERE false"):                                  {"22000", "no rows"},
		train("own", "SELECT name FROM places"):                                {"22000", `no column "tags"`},
		train("own", "SELECT name, tags FROM places"):                          {"22000", "no places"},
		train("own", "SELECT name, city AS tag, id AS lat, lon FROM places"):   {"22000", "row 91: lat 91"},
		train("own", "DELETE FROM places RETURNING *"):                         {"0A000", "DELETE is not allowed"},
		train("own", labelled+", generate_series(1, 1000000)"):                 {"54000", "3000 rows"},
		train("own", "SELECT repeat(name, 100) AS name, city tag FROM places"): {"54000", "bytes"},
		train("own", labelled, "epochs => -1"):                                 {"22000", "-1 epochs"},
		train("own", labelled, "architecture => 'none'"):                       {"22000", "not an architecture"},
		train("own", labelled, "from_model => 'none'"):                         {"42704", `"none"`},
		"SET TRANSACTION READ ONLY;" + train("own", labelled):                  {"25006", "read-only"},
	} {
		if failure := c.expectError(call, want[0]); !strings.Contains(failure.Message, want[1]) {
			t.Errorf("%s: message %q, want %q in it", call, failure.Message, want[1])
		}
	}
	c.expect("SELECT count(*) FROM pgtags.models", "1")
	connect(t, s.direct, "").expectError(train("own", labelled), "55000")
}

func TestTrainingEndsWithItsCall(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	c, other := s.connect(), s.connect()
	failed := make(chan error)
	start := func() {
		go func() {
			_, err := c.try(endlessTraining)
			failed <- err
		}()
		s.awaitMetric("pgtags_trainings", 1)
	}
	start()
	other.expect(countBanks, banks)
	other.expectError(train("second", labelled), "53400")
	if err := c.PgConn().CancelRequest(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := <-failed; err == nil || !strings.Contains(err.Error(), "57014") {
		t.Errorf("the cancelled call gave %v", err)
	}
	s.awaitMetric("pgtags_trainings", 0)

	start()
	c.PgConn().Conn().Close()
	if err := <-failed; err == nil {
		t.Error("the call outlived its connection")
	}
	s.awaitMetric("pgtags_trainings", 0)
	other.expect("SELECT count(*) FROM pgtags.models", "1")
}

func TestTrainingRefusesAHugeRowBeforeSendingIt(t *testing.T) {
	t.Parallel()
	c := newStack(t).connect()
	failure := c.expectError(`CALL pgtags.train('m', $$ SELECT repeat('x', id * id * id * 100000) AS name, '{a}' AS tags FROM generate_series(1, 10) id $$)`, "54000")
	if !strings.Contains(failure.Message, "row 3 ") {
		t.Errorf("the message is %q, want the row named", failure.Message)
	}
}

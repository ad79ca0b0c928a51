package udf_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/test/proxytest"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/insight"
	"github.com/pgtags/pgtags/vectorize"
)

// expectRows compares a query's rows with the package model's own, as fmt prints them.
func (c *client) expectRows(query string, want [][]any) {
	c.t.Helper()
	rows, _ := c.Query(c.t.Context(), query)
	got, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) ([]any, error) { return row.Values() })
	if err != nil || len(want) == 0 || fmt.Sprint(got) != fmt.Sprint(want) {
		c.t.Errorf("%s = %v, %v; want %v", query, got, err, want)
	}
}

func TestExplainTagsGivesTheModelsEffects(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	c, m := s.connect(), proxytest.Starter(t)
	effects, err := insight.Explain(proxytest.NewScorer(t, m), vectorize.Place{Name: `Café "Roma" 寿司`, Hours: "Mo-Fr 09:00-17:00", Lat: 48.5, Lon: 2, HasPosition: true})
	if err != nil {
		t.Fatal(err)
	}
	var want [][]any
	for _, e := range effects {
		want = append(want, []any{m.Tags()[e.Tag], e.Input, e.Piece, e.Effect})
	}
	c.expectRows(`SELECT * FROM explain_tags('Café "Roma" 寿司', 'Mo-Fr 09:00-17:00', 48.5, 2)`, want)
	c.expect("SELECT count(*) FROM unnest('{NULL,\" \"}'::text[]) name, explain_tags(name, NULL, NULL, NULL)", "0")
	c.expectError("SELECT explain_tags('x', NULL, 139.7, 35.7)", "22023")
	s.push("a")
	c.expect("SELECT DISTINCT tag FROM places, explain_tags(ARGS, model => 'a') WHERE id < 4", "a")
	c.run("SELECT * FROM explain_tags('Bank', 'ask the owner', NULL, NULL)")
	if !strings.Contains(c.noticeText(), "WARNING pgtags: hours could not be read") {
		t.Errorf("notices: %s", c.noticeText())
	}
}

func TestRelatedTagsAreTheModels(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	c := s.connect()
	c.run(train("own", "SELECT name, lat, lon, ARRAY[split_part(name, ' ', 1), 'Any ' || id % 5 / 3] AS tags FROM places", "epochs => 4"))
	m := s.stored("own")
	scorer := proxytest.NewScorer(t, m)
	asRows := func(tags []model.ScoredTag, err error) (rows [][]any) {
		if err != nil {
			t.Fatal(err)
		}
		for _, tag := range tags {
			rows = append(rows, []any{m.Tags()[tag.Tag], tag.Score})
		}
		return rows
	}
	c.run("SELECT pgtags.activate('own')")
	c.expectRows("SELECT * FROM pgtags.similar_tags('Grand')", asRows(insight.SimilarTags(m, scorer, "Grand")))
	c.expectRows("SELECT * FROM pgtags.translate_tag('Grand', 'France', NULL)", asRows(insight.TranslateTag(m, scorer, "Grand", "FR", "")))
	c.expect("SELECT count(*) FROM pgtags.similar_tags(NULL)", "0")
	c.expectError("SELECT pgtags.similar_tags('Bank')", "22023")
	c.expectError("SELECT pgtags.translate_tag('Grand', 'FR', 'ja')", "22023")
	c.expectError("SELECT pgtags.translate_tag('Grand', 'TV', 'IS')", "22023")
	c.expectError("SELECT pgtags.similar_tags('Grand', model => 'none')", "42704")
}

func TestParseHoursShowsTheWeek(t *testing.T) {
	t.Parallel()
	c := newStack(t).connect()
	c.expect("SELECT pgtags.parse_hours('Mon-Fri 9am-5pm')", "Mo-Fr 09:00-17:00")
	c.expect(`SELECT pgtags.parse_hours('{"Monday": "9:0-17:0"}'::jsonb::text)`, "Mo 09:00-17:00")
	c.expect(`SELECT count(pgtags.parse_hours(hours)) FROM unnest('{NULL,"",ask the owner}'::text[]) hours`, "0")
	c.expectError("SELECT pgtags.parse_hours(repeat('x', 100000))", "22001")
}

func TestInsightsReadAhead(t *testing.T) {
	t.Parallel()
	c := newStack(t).connect()
	c.run(`CREATE TEMP TABLE odd AS SELECT id, CASE WHEN id % 9 > 0 THEN name || ' "寿司", NULL\' END AS name, lat, lon,
		(ARRAY['Mo-Fr 9-12,13-' || 14 + id % 8, 'ask the owner', '', NULL])[id % 4 + 1] AS hours FROM places WHERE id <= 70`)
	for _, query := range []string{
		"SELECT string_agg(e::text, ' ') FROM odd, explain_tags(name, %s, lat, lon) e",
		"SELECT array_agg(pgtags.parse_hours(%s))::text FROM odd",
	} {
		asked := c.run(fmt.Sprintf(query, "hours || left('', random()::int)"))
		if !strings.Contains(asked, "Mo-Fr") {
			t.Errorf("%s = %s", query, asked)
		}
		c.expect(fmt.Sprintf(query, "hours"), asked)
		c.notices = nil
		c.run("EXPLAIN ANALYZE " + fmt.Sprintf(query, "hours"))
		if notices := c.noticeText(); !strings.Contains(notices, "mechanism read-ahead") {
			t.Errorf("%s: %s", query, notices)
		}
	}
}

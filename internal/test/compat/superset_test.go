//go:build compat

package compat

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/test/compat/stack"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/vectorize/geo"
)

const (
	tagsByArray = "SELECT id, country, tag FROM places, unnest(complete_tags(name, hours, lat, lon, culture, threshold => 0.25)) AS tag"
	tagsByRows  = "SELECT id, country, tag, score FROM places, tag_scores(name, hours, lat, lon, culture, threshold => 0.25)"
)

// A bar is a tag in a country.
type bar struct{ Country, Tag string }

func TestSuperset(t *testing.T) {
	direct := pgtest.NewDatabase(t)
	s := newSite(t, direct, stack.Serve(t, stack.Build(t), direct.ConnString()))
	want := s.addCountries(t)
	pgtest.Exec(t, s.direct, "CREATE VIEW suggested AS "+tagsByRows)

	api := startSuperset(t)
	database := api.create(t, "database", object{
		"database_name": "places", "sqlalchemy_uri": strings.Replace(s.login.ConnString(), "postgres:", "postgresql:", 1),
	})

	for name, dataset := range map[string]object{
		"virtual dataset": {"table_name": "predicted", "sql": tagsByArray},
		"view":            {"table_name": "suggested"},
	} {
		t.Run(name, func(t *testing.T) {
			dataset["database"], dataset["schema"] = database, "public"
			before := s.metrics(t).Rows(stack.ReadAhead)
			id := api.create(t, "dataset", dataset)
			if s.metrics(t).Rows(stack.ReadAhead) > before {
				t.Error("finding the columns scored the table")
			}

			s.inBulk(t, "chart", places, func() error { return sameBars(api.chart(t, name, id), want) })

			japan := maps.Clone(want)
			maps.DeleteFunc(japan, func(b bar, _ int) bool { return b.Country != "JP" })
			stack.Check(t, sameBars(api.chart(t, name+" in Japan", id, object{"col": "country", "op": "IN", "val": []string{"JP"}}), japan))
		})
	}

	t.Run("SQL Lab", func(t *testing.T) {
		var reply struct {
			Data []struct {
				ID   int
				Tags json.RawMessage
			}
		}
		api.call(t, http.MethodPost, "sqllab/execute/", object{
			"database_id": database, "queryLimit": 1000,
			"sql": "SELECT id, complete_tags(name, hours, lat, lon, culture) AS tags FROM places ORDER BY id",
		}, &reply)
		var got []stack.Row
		for _, row := range reply.Data {
			var text string // Superset shows an array as the text of a JSON list.
			stack.Check(t, json.Unmarshal(row.Tags, &text))
			got = append(got, stack.Row{ID: row.ID})
			stack.Check(t, json.Unmarshal([]byte(text), &got[len(got)-1].Tags))
		}
		stack.Check(t, stack.Compare(got, s.answers.Rows(1, 1000, 0.5)))
	})
}

// addCountries gives the places a country and the names' suffix, and counts the model's own tags in each.
func (s *site) addCountries(t *testing.T) map[bar]int {
	t.Helper()
	var (
		countries []string
		lat, lon  float64
	)
	rows, _ := s.direct.Query(t.Context(), "SELECT coalesce(lat, 0), coalesce(lon, 0) FROM places ORDER BY id")
	_, err := pgx.ForEachRow(rows, []any{&lat, &lon}, func() error {
		countries = append(countries, geo.Locate(lat, lon).String())
		return nil
	})
	stack.Check(t, err)
	pgtest.Exec(t, s.direct, "ALTER TABLE places ADD country text")
	pgtest.Exec(t, s.direct, "UPDATE places SET name = name || $1, country = ($2::text[])[id]", suffix, countries)

	counts := map[bar]int{}
	for _, row := range s.answers.Rows(1, places, 0.25) {
		for _, tag := range row.Tags {
			counts[bar{countries[row.ID-1], tag}]++
		}
	}
	return counts
}

// chart saves a bar chart of tags by country, and fetches its data as a dashboard does.
func (s *superset) chart(t *testing.T, name string, dataset int, filters ...object) map[bar]int {
	t.Helper()
	id := s.create(t, "chart", object{
		"slice_name": name, "viz_type": "echarts_timeseries_bar", "datasource_id": dataset, "datasource_type": "table",
		"params": encode(t, object{
			"viz_type": "echarts_timeseries_bar", "x_axis": "country", "groupby": []string{"tag"}, "metrics": []string{"count"}, "stack": "Stack",
		}),
		"query_context": encode(t, object{
			"datasource": object{"id": dataset, "type": "table"},
			"queries": []object{{
				"columns": []string{"country", "tag"}, "metrics": []string{"count"}, "filters": append([]object{}, filters...), "row_limit": 10_000,
			}},
		}),
	})
	var reply struct {
		Result [1]struct {
			Data []struct {
				bar
				Count int
			}
		}
	}
	s.call(t, http.MethodGet, fmt.Sprintf("chart/%d/data/", id), nil, &reply)
	counts := map[bar]int{}
	for _, row := range reply.Result[0].Data {
		counts[row.bar] = row.Count
	}
	return counts
}

func sameBars(got, want map[bar]int) error {
	if len(want) == 0 || !maps.Equal(got, want) {
		return fmt.Errorf("the chart has %v, want %v", got, want)
	}
	return nil
}

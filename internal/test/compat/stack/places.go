package stack

import (
	"fmt"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/demo"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/internal/test/proxytest"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/vectorize"
)

// MinThreshold is the lowest threshold that [Answers] can serve.
const MinThreshold = 0.1

// LoadPlaces creates the table places with the ids 1 to n and no tags. Each joins one
// invented name to the hours of another and the position of a third, so answers vary.
func LoadPlaces(t testing.TB, conn *pgx.Conn, n int) {
	t.Helper()
	Check(t, demo.Load(t.Context(), conn))
	pgtest.Exec(t, conn, `
		CREATE TEMP TABLE sample AS
		SELECT row_number() OVER (ORDER BY id) - 1 AS i, count(*) OVER () AS size, name, hours, lat, lon, culture
		FROM places WHERE trim(name) <> '';
		TRUNCATE places`)
	pgtest.Exec(t, conn, `
		INSERT INTO places (id, name, hours, lat, lon, culture)
		SELECT id, a.name || ' ' || id, b.hours, c.lat, c.lon, c.culture
		FROM generate_series(1, $1::int) AS id
		JOIN sample a ON a.i = id % a.size
		JOIN sample b ON b.i = id / a.size % a.size
		JOIN sample c ON c.i = id % (a.size - 1)
		ORDER BY id`, n)
	pgtest.Exec(t, conn, "DROP TABLE sample; ANALYZE places")
}

// A Row is a place's id and its tags.
type Row struct {
	ID   int
	Tags []string
}

// Answers are what the starter model says of the table places, with no proxy in between.
type Answers struct {
	tags []string
	byID []model.Answer // from id 1
}

// Predict scores every place, with a suffix added to its name.
func Predict(t testing.TB, conn *pgx.Conn, suffix string) *Answers {
	t.Helper()
	var (
		queries              []model.Query
		name, hours, culture string
		lat, lon             *float64
	)
	rows, _ := conn.Query(t.Context(), "SELECT name, coalesce(hours, ''), lat, lon, coalesce(culture, '') FROM places ORDER BY id")
	_, err := pgx.ForEachRow(rows, []any{&name, &hours, &lat, &lon, &culture}, func() error {
		place, err := vectorize.NewPlace(name+suffix, hours, lat, lon, culture)
		queries = append(queries, model.Query{Place: place, Threshold: MinThreshold, TopK: -1})
		return err
	})
	Check(t, err)
	starter := proxytest.Starter(t)
	answers := &Answers{tags: starter.Tags(), byID: make([]model.Answer, len(queries))}
	Check(t, proxytest.NewScorer(t, starter).Score(queries, answers.byID))
	return answers
}

// Rows gives what complete_tags must, for the ids from first to last.
func (a *Answers) Rows(first, last int, threshold float64) []Row {
	var rows []Row
	for id := first; id <= last; id++ {
		row := Row{ID: id}
		for _, scored := range a.byID[id-1].Tags {
			if float64(scored.Score) >= threshold {
				row.Tags = append(row.Tags, a.tags[scored.Tag])
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// Tagged removes the rows that have no tags.
func Tagged(rows []Row) []Row {
	return slices.DeleteFunc(rows, func(row Row) bool { return len(row.Tags) == 0 })
}

// Collect reads a query's ids and tags. On an error it also gives the rows that came first.
func Collect(rows pgx.Rows, _ error) ([]Row, error) { // rows repeats Query's error
	var (
		collected []Row
		row       Row
	)
	_, err := pgx.ForEachRow(rows, []any{&row.ID, &row.Tags}, func() error {
		collected = append(collected, row)
		return nil
	})
	return collected, err
}

// Compare describes the first difference, or gives nil.
func Compare(got, want []Row) error {
	for i := range min(len(got), len(want)) {
		if got[i].ID != want[i].ID || !slices.Equal(got[i].Tags, want[i].Tags) {
			return fmt.Errorf("row %d is %d %q, want %d %q", i, got[i].ID, got[i].Tags, want[i].ID, want[i].Tags)
		}
	}
	if len(got) != len(want) {
		return fmt.Errorf("got %d rows, want %d", len(got), len(want))
	}
	return nil
}

package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/test/rig"
	"github.com/pgtags/pgtags/model"
)

const (
	fewRows = 1000
	// Larger tables are copies of this many places.
	mostSourceRows = 1_000_000
)

// places describes rows that are made from table source. The strings are SQL over its
// columns, and by default give its places as they are, with their tags.
type places struct {
	rows                     int
	name, hours, tags, where string
	// more is further output columns, each after a comma.
	more string
}

func (p places) untagged() places {
	p.tags = "NULL::text[]"
	return p
}

// read gives the first places of a data set's file that have a name.
func (b *bench) read(file string, limit int) []model.Example {
	return must(rig.ReadExamples(b.ctx, filepath.Join(b.Data, file+".csv.gz"), rig.Selection{Limit: limit}))
}

func (b *bench) load(table string, examples []model.Example) {
	b.exec("CREATE UNLOGGED TABLE " + table + " (id int, name text, hours text, lat float8, lon float8, culture text, tags text[])")
	must(b.direct[near].conn.CopyFrom(b.ctx, pgx.Identifier{table}, []string{"id", "name", "tags", "hours", "lat", "lon"},
		pgx.CopyFromSlice(len(examples), func(i int) ([]any, error) {
			place := examples[i].Place
			values := []any{i + 1, place.Name, examples[i].Tags, nil, nil, nil}
			if place.Hours != "" {
				values[3] = place.Hours
			}
			if place.HasPosition {
				values[4], values[5] = place.Lat, place.Lon
			}
			return values, nil
		})))
}

// selecting gives a query. Past the end of source come copies, each moved a little so that no row repeats another.
func (b *bench) selecting(p places) string {
	b.prepare("source", func() { b.load("source", b.read("world/train", min(b.Rows, mostSourceRows))) })
	return fmt.Sprintf(`SELECT (row_number() OVER ())::int AS id, s.* FROM generate_series(0, 999) n, LATERAL (
		SELECT %s AS name, %s AS hours, lat * (1 - n * 1e-7::float8) AS lat, lon, culture, %s AS tags %s FROM source WHERE %s OFFSET n * 0) s LIMIT %d`,
		cmp.Or(p.name, "name"), cmp.Or(p.hours, "hours"), cmp.Or(p.tags, "tags"), p.more, cmp.Or(p.where, "true"), p.rows)
}

// use makes table places hold these rows, unless it does.
func (b *bench) use(p places) {
	if b.inTable != p {
		b.makePlaces(p.rows, b.selecting(p), "CREATE VIEW suggested AS SELECT id, name, "+call+" AS tags FROM places")
		b.inTable = p
	}
}

// makePlaces makes table places afresh from a query, with no job on it, and then runs the statements.
func (b *bench) makePlaces(rows int, selection string, statements ...string) {
	b.inTable = places{}
	b.exec(slices.Concat([]string{
		"DROP TABLE IF EXISTS places, place_categories CASCADE",
		"TRUNCATE pgtags.storages, pgtags.proposed_tags, pgtags.backfill_chunks CASCADE",
		"CREATE TABLE places AS " + selection,
		"ALTER TABLE places ADD PRIMARY KEY (id)",
	}, statements, []string{"VACUUM ANALYZE places", "CHECKPOINT"})...)
	b.want(rows, "rows in the table", "SELECT coalesce(max(id), 0) FROM places")
}

// want fails the job unless a query gives that number.
func (b *bench) want(wanted int, what, selection string) {
	if got := query[int](b, "%s", selection); got != wanted {
		check(fmt.Errorf("%d %s, not %d", got, what, wanted))
	}
}

// needAnswers makes table answers, which has the places with the tags that the model gives them.
func (b *bench) needAnswers() {
	b.prepare("answers", func() {
		b.use(places{rows: b.Rows})
		b.send(b.proxied[near], "CREATE UNLOGGED TABLE answers AS SELECT id, name, hours, lat, lon, "+call+" AS tags FROM places")
	})
}
